//! The formulas on either side of a pass, for the points of one butterfly.

use ironwarp_kernels::scalar::DType;
use smallvec::SmallVec;

use crate::cuda::codegen::{self, Access, Arg, INLINED_COST, Joiner, Operands, Reg};
use crate::plan::transform::TransformPlan;
use crate::plan::{Nest, Source, Walk};
use crate::sys::cache::Key;

/// The results whose other inputs are loaded together.
const AT_ONCE: usize = 16;

/// Points of one line that lie `apart`. Together, those of all tasks fill the line.
pub(super) struct Points {
    /// Those of the first. Unless the line is whole, that is below `apart`.
    pub(super) coordinates: Vec<Reg>,
    pub(super) apart: usize,
    pub(super) count: usize,
    /// Whether the line exists.
    pub(super) live: Reg,
}

pub(super) struct Sides<'p> {
    pub(super) plan: TransformPlan<'p>,
    /// The plan's, in which a real part stands for both, if one access takes them.
    nest: Nest,
    operands: Operands,
    /// The operands of such parts.
    twins: SmallVec<[[usize; 2]; 4]>,
}

fn are_twins(re: &Walk, im: &Walk) -> bool {
    matches!(re.source, Source::Memory(DType::F32 | DType::F64))
        && (re.source, re.strides, re.address + re.source.size())
            == (im.source, im.strides, im.address)
        && re.address.is_multiple_of(2 * re.source.size())
        && re.strides.iter().all(|stride| stride % 2 == 0)
}

impl<'p> Sides<'p> {
    pub(super) fn new(plan: TransformPlan<'p>) -> Self {
        let (mut nest, mut twins) = (plan.nest.clone(), SmallVec::new());
        for side in [
            0..plan.loaded,
            plan.loaded + 2..nest.inputs,
            nest.inputs..nest.walks.len(),
        ] {
            for re in side.clone() {
                let walk = &mut nest.walks[re];
                if let Some(im) = side
                    .clone()
                    .find(|&im| are_twins(walk, &plan.nest.walks[im]))
                {
                    let whole = if walk.source.size() == 4 {
                        DType::ComplexF32
                    } else {
                        DType::ComplexF64
                    };
                    (walk.source, walk.strides) =
                        (Source::Memory(whole), walk.strides.map(|stride| stride / 2));
                    twins.push([re, im]);
                }
            }
        }
        Self {
            operands: Operands::new(&nest, (plan.axis() - 1, plan.axis()), |_, _| Access::Single),
            plan,
            nest,
            twins,
        }
    }

    /// `apart` is that of the points of each side.
    pub(super) fn describe(&self, key: &mut Key, apart: [usize; 2]) {
        key.add((
            self.plan.programs,
            self.plan.loaded,
            &self.operands,
            &self.twins,
        ));
        for (points, apart) in [self.plan.given, self.plan.kept].into_iter().zip(apart) {
            key.add((points / apart, points.div_ceil(apart)));
        }
    }

    pub(super) fn arguments(&self, argument: &mut impl FnMut(Arg, u64)) {
        argument(Arg::Named("given"), self.plan.given as u64);
        argument(Arg::Named("kept"), self.plan.kept as u64);
        (self.operands).arguments(&self.nest, self.plan.scalars, argument);
    }

    /// Whether each point exists and is below `limit`, which is the argument `name`. It ends where none can be.
    fn live(
        &self,
        joiner: &mut impl Joiner,
        points: &Points,
        (name, limit): (&'static str, usize),
    ) -> Vec<Reg> {
        let mut live = vec![points.live; points.count.min(limit / points.apart)];
        if !limit.is_multiple_of(points.apart) {
            let first = points.coordinates[self.plan.axis()];
            let position = joiner.advance(first, Reg::of(live.len() * points.apart), Reg::of(1));
            let is_below = joiner.call("Less_u64", &[position, joiner.named(name)])[0];
            live.push(joiner.call("BitAnd_bool", &[points.live, is_below])[0]);
        }
        live
    }

    fn addresses(
        &self,
        joiner: &mut impl Joiner,
        operand: usize,
        points: &Points,
        which: &[(usize, Reg)],
    ) -> Vec<Reg> {
        let (first, axis) = (
            self.operands.address(joiner, operand, &points.coordinates),
            self.plan.axis(),
        );
        let address = |&(nth, _): &(usize, Reg)| {
            self.operands
                .advance(joiner, operand, first, axis, Reg::of(nth * points.apart))
        };
        which.iter().map(address).collect()
    }

    /// The results of one program for some points, each with its number and whether it exists. `given` has
    /// the values of its first inputs.
    fn evaluate(
        &self,
        joiner: &mut impl Joiner,
        side: usize,
        (points, which): (&Points, &[(usize, Reg)]),
        given: &[Vec<Reg>],
    ) -> Vec<Vec<Reg>> {
        let (program, live) = (
            self.plan.programs[side],
            Vec::from_iter(which.iter().map(|own| own.1)),
        );
        if program.cost() * points.count > INLINED_COST {
            joiner.prefer_calls();
        }
        let mut loaded = vec![Vec::new(); self.nest.inputs];
        codegen::evaluate_elementwise(joiner, program, &live, |joiner, input| {
            if let Some(values) = given.get(input) {
                return values.clone();
            }
            let operand = input + side * self.plan.loaded;
            let twins = self.twins.iter().find(|twins| twins.contains(&operand));
            let (first, part) =
                twins.map_or((operand, 0), |&[re, _]| (re, usize::from(re != operand)));
            if loaded[first].is_empty() {
                let addresses = self.addresses(joiner, first, points, which);
                let load = |(address, &live)| match self.plan.nest.walks[first].source {
                    Source::Memory(dtype) => codegen::load(
                        joiner,
                        live,
                        address,
                        dtype.size(),
                        1 + usize::from(twins.is_some()),
                    ),
                    _ => vec![address],
                };
                loaded[first] = addresses.into_iter().zip(&live).map(load).collect();
            }
            loaded[first]
                .iter()
                .map(|parts: &Vec<Reg>| parts[part])
                .collect()
        })
    }

    pub(super) fn load(&self, joiner: &mut impl Joiner, points: &Points) -> Vec<[Reg; 2]> {
        let live = self.live(joiner, points, ("given", self.plan.given));
        let which = Vec::from_iter(live.into_iter().enumerate());
        let parts = self.evaluate(joiner, 0, (points, &which), &[]);
        let mut values = Vec::from_iter(parts[0].iter().zip(&parts[1]).map(|(&re, &im)| [re, im]));
        if let Some(&(nth, live)) = which.get(self.plan.given / points.apart) {
            let select = format!("Select_u{}", 8 * self.plan.steps.dtype.size());
            values[nth] =
                values[nth].map(|part| joiner.call(&select, &[live, part, Reg::of(0)])[0]);
        }
        values.resize(points.count, [Reg::of(0); 2]);
        values
    }

    pub(super) fn store(&self, joiner: &mut impl Joiner, points: &Points, values: &[[Reg; 2]]) {
        let live = self.live(joiner, points, ("kept", self.plan.kept));
        for which in Vec::from_iter(live.into_iter().enumerate()).chunks(AT_ONCE) {
            let parts = [0, 1].map(|part| which.iter().map(|own| values[own.0][part]).collect());
            let results = self.evaluate(joiner, 1, (points, which), &parts);
            let is_whole = self
                .twins
                .contains(&[self.nest.inputs, self.nest.inputs + 1]);
            for (nth, results) in results.chunks(1 + usize::from(is_whole)).enumerate() {
                let operand = self.nest.inputs + nth;
                let (size, addresses) = (
                    self.plan.nest.walks[operand].source.size(),
                    self.addresses(joiner, operand, points, which),
                );
                for (point, (address, &(_, live))) in addresses.into_iter().zip(which).enumerate() {
                    let elements = Vec::from_iter(results.iter().map(|all| all[point]));
                    codegen::store(joiner, live, address, size, &elements);
                }
            }
        }
    }
}

//! What goes in each hole of the kernels.

use ironwarp_kernels::scalar::DType;

use super::output::{address, live_pixels};
use super::source::{PLANE, of_words, padded, widens_bytes};
use super::{ImageLaunch, MATRIX, RATIOS};
use crate::cuda::codegen::{self, Arg, Joiner, Reg};
use crate::plan::image::{Fold, Positions, Work};

impl ImageLaunch<'_> {
    pub(super) fn fill(&self, joiner: &mut impl Joiner, hole: &str, given: &[Reg]) -> Vec<Reg> {
        let (plan, work) = (self.plan, &self.plan.method.work);
        match (hole, work) {
            ("plane", _) => self.plane(joiner, given[0]),
            ("constant", _) => vec![joiner.named("constant")],
            ("quad", _) => self.loads.quad(joiner, plan, given[0], given[1]),
            ("pixel" | "next pixel", _) => self.loads.pixel(joiner, plan, given[0], given[1]),
            ("word", _) => vec![self.loads.word(joiner, given[0], given[1])],
            ("staged", _) => {
                let offsets = (0..plan.planes[0].pixel as usize).map(|word| Reg::of(4 * word));
                let words = Vec::from_iter(
                    offsets.map(|offset| joiner.call("image_shared", &[given[0], offset])[0]),
                );
                if !widens_bytes(plan) {
                    return of_words(joiner, plan, &words);
                }
                padded(
                    &Vec::from_iter(
                        words
                            .iter()
                            .flat_map(|&word| joiner.call("image_split_bytes", &[word])),
                    ),
                    words.len(),
                )
            }
            (
                "weight",
                Work::Filter {
                    fold: Fold::Separable,
                    weights,
                    ..
                },
            ) if weights.is_empty() => {
                vec![Reg::Constant(u64::MAX >> (64 - 8 * self.working().size()))]
            }
            ("weight", _) => {
                let word = self.table.word(joiner, given[0], 1, 0);
                vec![if self.working().size() == 8 {
                    word
                } else {
                    joiner.call("Cast_u64_u32", &[word])[0]
                }]
            }
            ("outside", Work::Filter { taps, weights, .. }) if !weights.is_empty() => {
                self.fill(joiner, "weight", &[Reg::of(taps[0] + taps[1])])
            }
            ("outside", _) => self.fill(joiner, "constant", &[]),
            (
                "bits",
                &Work::Filter {
                    fold: Fold::Median(bits),
                    ..
                },
            ) => vec![Reg::Constant(bits.into())],
            ("ratios", _) => (0..2)
                .flat_map(|axis| self.ratio(joiner, axis, given[axis]))
                .collect(),
            ("positions", Work::Warp(_, positions)) => self.positions(joiner, positions, given),
            ("store", _) => {
                self.stores.store(joiner, plan, given);
                Vec::new()
            }
            _ => unreachable!("the kernel has no hole {hole}"),
        }
    }

    fn plane(&self, joiner: &mut impl Joiner, image: Reg) -> Vec<Reg> {
        let pixel = Reg::Constant(self.plan.planes[0].pixel.into());
        if self.plan.planes.len() == 1 {
            let [first, pitch, height, width, step] = PLANE.map(|name| joiner.named(name));
            return vec![
                joiner.call("image_advance", &[first, image, step])[0],
                pitch,
                height,
                width,
                pixel,
            ];
        }
        let [address, pitch, size] =
            [0, 1, 2].map(|field| self.table.word(joiner, image, 3, field));
        [
            &[address, pitch][..],
            &codegen::pack(joiner, &[size], 8),
            &[pixel],
        ]
        .concat()
    }

    fn ratio(&self, joiner: &mut impl Joiner, axis: usize, from: Reg) -> Vec<Reg> {
        let given = RATIOS[axis].map(|name| joiner.named(name));
        match self.plan.planes.len() {
            1 => given.into(),
            _ => joiner
                .call(
                    "image_ratio",
                    &[&[from][..], &joiner.divisor(("side", axis)), &given].concat(),
                )
                .into_vec(),
        }
    }

    fn positions(
        &self,
        joiner: &mut impl Joiner,
        positions: &Positions,
        place: &[Reg],
    ) -> Vec<Reg> {
        let (template, len) = match positions {
            Positions::Affine(_) => ("image_affine", 6),
            Positions::Perspective(_) => ("image_perspective", 9),
            Positions::Listed(_) => {
                let live = live_pixels(joiner, place[3]);
                let coordinate = |nth: usize| {
                    let number = self.plan.nest.walks.len() + nth % 2;
                    let across = joiner.argument(Arg::Step(number, 2));
                    let first = address(joiner, number, place, across);
                    let address = joiner.advance(first, Reg::of(nth / 2), across);
                    let value = codegen::load(joiner, live[nth / 2], address, DType::F32.size(), 1);
                    joiner.call("image_fixed", &value)[0]
                };
                return (0..8).map(coordinate).collect();
            }
        };
        let matrix = MATRIX[..len].iter().map(|name| joiner.named(name));
        let inputs = Vec::from_iter(matrix.chain([place[1], place[2]]));
        joiner.call(template, &inputs).into_vec()
    }
}

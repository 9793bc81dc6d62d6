//! A plan as the kernels see it, on one GPU.

use ironwarp_kernels::ops::product::RUN;
use ironwarp_kernels::scalar::DType;

use crate::cuda::codegen::{Header, Joiner, PRODUCT, Reg, WIDEST};
use crate::cuda::driver::{Multiprocessors, Target};
use crate::plan::{FoldedPlan, Gap, ProductPlan, Reducer, Walk};

/// A shorter sum of 16-bit floats is a chain, as on the CPU. This must depend on nothing else, or a
/// row's bits would depend on its batch.
const LEAST_TENSOR_DEPTH: usize = 16;

#[derive(Clone, Copy)]
pub(super) struct Problem<'p> {
    pub(super) plan: &'p ProductPlan<'p>,
    pub(super) factors: [Factor; 2],
    pub(super) gpu: Multiprocessors,
    /// With one, the outputs take the numbers of a state for each group of columns.
    pub(super) reducer: Option<&'static Reducer>,
    /// The side of the tiles, if those below the diagonal are also stored as their mirror images.
    pub(super) mirrored: Option<usize>,
}

/// One operand. Its *lines* are the left one's rows, or the right one's columns.
#[derive(Clone, Copy)]
pub(super) struct Factor {
    /// Leads to the place after the last term of each run.
    pub(super) walk: Walk,
    pub(super) lines: usize,
    /// In bytes.
    pub(super) line_step: isize,
    pub(super) term_step: isize,
    pub(super) gap: Option<Gap>,
    /// Whether the terms of a line lie closer together than the lines.
    pub(super) is_deep: bool,
    /// Whether those that lie closer can be read in whole, aligned accesses of the widest kind.
    pub(super) is_aligned: bool,
}

impl Factor {
    pub(super) fn size(&self) -> usize {
        self.walk.source.size()
    }

    /// The steps of the lines and the terms, where they are one element and so part of the kernel.
    pub(super) fn unit_steps(&self) -> [bool; 2] {
        [self.line_step, self.term_step].map(|step| step == self.size() as isize)
    }

    /// The steps of the lines and the terms, for the factor on this `side`.
    pub(super) fn steps(&self, joiner: &impl Joiner, side: usize) -> [Reg; 2] {
        [0, 1].map(|which| match self.unit_steps()[which] {
            true => Reg::of(self.size()),
            false => joiner.named(STEPS[side][which]),
        })
    }
}

/// The names of each factor's steps among a kernel's arguments.
pub(super) const STEPS: [[&str; 2]; 2] = [["left_line", "left_term"], ["right_line", "right_term"]];

impl<'p> Problem<'p> {
    pub(super) fn new(plan: &'p ProductPlan<'p>, gpu: Multiprocessors) -> Self {
        let factors = [0, 1].map(|side| {
            let (given, axis) = (plan.factors[side], plan.nest.rank - 2 + side);
            let even = factor(plan, given.walk, axis, given.depth_stride);
            let keeps_alignment =
                |gap: Gap| gap.elements * even.size() as isize % WIDEST as isize == 0;
            Factor {
                gap: given.gap,
                is_aligned: even.is_aligned && given.gap.is_none_or(keeps_alignment),
                ..even
            }
        });
        Self {
            plan,
            factors,
            gpu,
            reducer: None,
            mirrored: None,
        }
    }

    /// Whether it is a matrix times its own transpose, with sums so long that scattered stores don't show.
    pub(super) fn is_symmetric(&self) -> bool {
        const LEAST_DEPTH: usize = 512;
        let (plan, batches) = (self.plan, self.plan.nest.rank - 2);
        let [left, right] = [0, 1].map(|side| {
            let given = &plan.factors[side];
            let Walk {
                address,
                ref strides,
                ..
            } = given.walk;
            (
                address,
                &strides[..batches],
                strides[batches + side],
                given.depth_stride,
            )
        });
        left == right
            && plan.rows() == plan.columns()
            && plan.depth >= LEAST_DEPTH
            && plan.dtype().size() >= 4
            && plan.nest.inputs == 1
            && !plan.program.has_user_functions()
            && !self.needs_pipeline()
    }

    /// Whether only a block that copies its own factors can run it.
    pub(super) fn needs_pipeline(&self) -> bool {
        self.reducer.is_some() || self.factors.iter().any(|factor| factor.gap.is_some())
    }

    /// The sums that a thread folds.
    pub(super) fn group(&self) -> usize {
        FoldedPlan::GROUP_BYTES / self.wide().size()
    }

    /// The matrices, each run counting as one.
    pub(super) fn batches(&self) -> usize {
        self.plan.batches().iter().product()
    }

    /// The elements of the factor on this `side`, with a matrix that is broadcast counted once.
    pub(super) fn elements(&self, side: usize) -> usize {
        let (plan, factor) = (self.plan, &self.plan.factors[side]);
        let batches =
            (plan.batches().iter().zip(factor.walk.strides)).filter(|&(_, stride)| stride != 0);
        batches.map(|(extent, _)| extent).product::<usize>() * self.factors[side].lines * plan.depth
    }

    /// The terms of the longest run.
    pub(super) fn depth(&self) -> usize {
        self.plan.terms(self.plan.runs() - 1).len()
    }

    /// The type that sums are kept in. Narrower integers are its low bits.
    pub(super) fn wide(&self) -> DType {
        match self.plan.dtype() {
            DType::F16 | DType::Bf16 | DType::F32 => DType::F32,
            DType::F64 => DType::F64,
            DType::U64 | DType::I64 => DType::U64,
            _ => DType::U32,
        }
    }

    /// The type that tensor cores would take the factors as, if they may.
    pub(super) fn tensor_dtype(&self) -> Option<DType> {
        match self.plan.dtype() {
            _ if self.gpu.target == Target::Sm70 => None,
            DType::U8 | DType::I8 => Some(DType::I8),
            DType::F64 => Some(DType::F64),
            half @ (DType::F16 | DType::Bf16) if self.plan.depth >= LEAST_TENSOR_DEPTH => {
                Some(half)
            }
            _ => None,
        }
    }

    /// Makes the family's templates and the target's instructions available.
    pub(super) fn prepare(&self, joiner: &mut impl Joiner) {
        let header = match self.gpu.target {
            Target::Sm70 => None,
            Target::Sm80 => Some(Header::AMPERE),
            Target::Sm90a => Some(Header::HOPPER),
        };
        joiner.require(&PRODUCT, header);
    }

    /// An element of a factor, in the type of the sums.
    pub(super) fn widen(&self, joiner: &mut impl Joiner, element: Reg) -> Reg {
        match self.plan.dtype() {
            dtype if dtype.size() >= 4 => element,
            dtype => {
                let cast = format!("Cast_{}_{}", dtype.name(), self.wide().name());
                joiner.call(&cast, &[element])[0]
            }
        }
    }
}

/// The factor whose first terms `walk` leads to, and whose lines are the loop `axis`.
pub(super) fn factor(plan: &ProductPlan<'_>, mut walk: Walk, axis: usize, stride: isize) -> Factor {
    let (size, lines) = (walk.source.size() as isize, plan.nest.extents[axis]);
    let (line_step, term_step) = (if lines > 1 { walk.step(axis) } else { 0 }, stride * size);
    walk.address = (walk.address).wrapping_add_signed(plan.terms(0).end as isize * term_step);
    if plan.runs() > 1 {
        walk.strides[0] = RUN as isize * stride;
    }
    let is_deep = line_step == 0 || (term_step != 0 && term_step.abs() < line_step.abs());
    let (close, far, len) = match is_deep {
        true => (term_step, line_step, plan.depth),
        false => (line_step, term_step, lines),
    };
    let batches = (0..plan.nest.rank - 2).map(|axis| walk.step(axis));
    let mut bytes = batches.chain([walk.address as isize, far, len as isize * size]);
    Factor {
        walk,
        lines,
        line_step,
        term_step,
        gap: None,
        is_deep,
        is_aligned: close == size && bytes.all(|bytes| bytes % WIDEST as isize == 0),
    }
}

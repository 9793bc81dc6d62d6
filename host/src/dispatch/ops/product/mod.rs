//! Matrix products.

mod folded;
mod runs;

use ironwarp_kernels::reducers::Accumulator;
use ironwarp_kernels::scalar::{Arithmetic, DType, Scalar};

use super::summation::{Summation, store_formula_of};
use crate::cuda::{Entered, Gpu, GpuPlan};
use crate::dispatch::capture::HostStep;
use crate::dispatch::job::{Job, check_same_device, walk};
use crate::dispatch::offload::{Decision, Pass, panels};
use crate::dispatch::operation::{self, Operation};
use crate::dispatch::output::Output;
use crate::dispatch::temporary::Temporary;
use crate::memory::device::{Device, Offload};
use crate::memory::storage::Strided;
use crate::plan::layout::Layout;
use crate::plan::{Factor, Gap, ProductPlan, Source, Step, Value};
use crate::{ErrorKind, Result, cpu};

/// The code for products of one type. It is made where a product is built, so that a program holds
/// only the kernels that it uses.
pub(crate) struct Multiplier {
    factor: DType,
    on_cpu: unsafe fn(&ProductPlan<'_>),
    pub(crate) summation: Summation,
}

impl Multiplier {
    /// For factors of type `T` and sums of type `S`, which the sum tree keeps in `A`.
    pub(crate) const fn of<T: Arithmetic, S: Scalar, A: Accumulator>() -> &'static Self {
        &const {
            Self {
                factor: T::DTYPE,
                on_cpu: cpu::ops::product::multiply::<T>,
                summation: Summation::of::<S, A>(),
            }
        }
    }
}

/// The operands of a product.
pub(crate) struct Factors<'a> {
    /// The first term of each sum. They broadcast to the result's shape, and have fewer than
    /// `MAX_RANK` axes that are longer than 1.
    pub(crate) firsts: [Strided<'a>; 2],
    /// From one term to the next, in elements.
    pub(crate) strides: [isize; 2],
    pub(crate) gaps: [Option<Gap>; 2],
    /// The terms of each sum.
    pub(crate) depth: usize,
}

/// In each of these the job's first step is its input 0, which stands for the sums.
impl Job<'_> {
    /// Stores the job's result for each sum of products.
    ///
    /// # Safety
    /// Every term of `factors` can be read, and none is an element of `out`. Only a GPU gets gaps.
    pub(crate) unsafe fn multiply(
        &self,
        multiplier: &'static Multiplier,
        factors: &Factors<'_>,
        out: Output<'_>,
    ) -> Result<()> {
        let is_factor = |view: &Strided<'_>| view.source == Source::Memory(multiplier.factor);
        assert!(
            factors.firsts.iter().all(is_factor)
                && self.program.steps[0] == Step::Input(0, multiplier.summation.dtype)
                && self.program.size_of(self.program.results[0]) == out.source.size(),
            "an operand has another type"
        );
        if factors.depth == 0 {
            return multiplier.summation.store_empty(self, out);
        }
        // Panels copy a formula's inputs to the GPU, but not the host memory that it loads from.
        if out.device().offload().is_some() && self.program.has_loads() {
            // SAFETY: the two functions have the same requirements.
            return unsafe { self.multiply_before_formula(multiplier, factors, out) };
        }
        let Some(plan) = self.plan_product(factors, &[&out])? else {
            return Ok(());
        };
        if plan.runs() > 1 {
            // SAFETY: the plan is that of these operands, on the terms of this function.
            return unsafe { runs::multiply(multiplier, (self, &plan), &factors.firsts, out) };
        }
        operation::run(Product {
            device: out.view().device(),
            multiplier,
            factors: &factors.firsts,
            inputs: &self.inputs[1..],
            out: Some(out.view()),
            plan: &plan,
        })
    }

    /// [`Self::multiply`] in two passes, with the sums in a temporary.
    ///
    /// # Safety
    /// As for that.
    unsafe fn multiply_before_formula(
        &self,
        multiplier: &'static Multiplier,
        factors: &Factors<'_>,
        out: Output<'_>,
    ) -> Result<()> {
        let mut copy = Job::default();
        let sum = copy.input(self.inputs[0].0);
        copy.program.results.push(sum);
        let layout = Layout::packed(out.layout.shape())?;
        let mut room = Temporary::new(out.device(), &layout, multiplier.summation.dtype)?;
        // SAFETY: the terms can be read, and the temporary is new, so it holds none of them.
        let sums = room.written_by(layout, |sums| unsafe {
            copy.multiply(multiplier, factors, sums)
        })?;
        store_formula_of(&sums, self, out)
    }

    /// Where [`Self::multiply`] would run. The views need have no memory.
    pub(crate) fn decide_product(
        &self,
        factors: &Factors<'_>,
        out: &Strided<'_>,
    ) -> Result<Decision> {
        match self.plan_product(factors, &[out])? {
            Some(plan) if plan.runs() > 1 => runs::decide(&plan, out.device()),
            plan => Decision::of(out.device(), plan.as_ref().map(Pass::Product)),
        }
    }

    /// The plan that stores the job's result in the first output, or `None` if there is nothing to multiply. If
    /// its sums are cut, it still lacks the loop over their runs.
    fn plan_product(
        &self,
        factors: &Factors<'_>,
        outputs: &[&Strided<'_>],
    ) -> Result<Option<ProductPlan<'_>>> {
        let (out, shape) = (outputs[0], outputs[0].layout.shape());
        let factor = |side: usize| -> Result<Factor> {
            check_same_device(factors.firsts[side].device(), out.device())?;
            Ok(Factor {
                walk: walk(&factors.firsts[side], shape)?,
                depth_stride: factors.strides[side],
                gap: factors.gaps[side],
            })
        };
        self.check_device(out.device())?;
        let mut plan = ProductPlan {
            factors: [factor(0)?, factor(1)?],
            depth: factors.depth,
            program: &self.program,
            scalars: &self.scalars,
            nest: self.nest(shape)?,
        };
        if out.layout.len() == 0 || factors.depth == 0 {
            return Ok(None);
        }
        for out in outputs {
            plan.nest.walks.push(walk(out, shape)?);
        }
        plan.arrange();
        Ok(Some(plan))
    }
}

struct Product<'a> {
    device: &'a Device,
    multiplier: &'static Multiplier,
    factors: &'a [Strided<'a>],
    inputs: &'a [(&'a Strided<'a>, Value)],
    out: Option<&'a Strided<'a>>,
    plan: &'a ProductPlan<'a>,
}

// SAFETY: `plan_product` made the plan of these views, and found them all on the device. `multiply`
// checked their types, and requires factors that can be read and are apart from the `Output`.
unsafe impl<'a> Operation<'a> for Product<'a> {
    fn device(&self) -> &'a Device {
        self.device
    }

    fn reads(&self) -> impl Iterator<Item = &'a Strided<'a>> {
        let inputs = self.inputs.iter().map(|&(view, _)| view);
        self.factors.iter().chain(inputs)
    }

    fn writes(&self) -> impl Iterator<Item = &'a Strided<'a>> {
        self.out.into_iter()
    }

    unsafe fn run_on_cpu(self) -> Result<()> {
        // SAFETY: the function is that of the factors' type, and the host may use the operands.
        unsafe { (self.multiplier.on_cpu)(self.plan) };
        Ok(())
    }

    unsafe fn queue_on_gpu(self, on: &Entered<'_>) -> Result<()> {
        // SAFETY: the plan's addresses are those of the operands, which are ordered on the stream.
        unsafe { self.plan.queue(on) }
    }

    fn as_pass(&self) -> Result<Pass<'_>, &'static str> {
        Ok(Pass::Product(self.plan))
    }

    fn check_streamable(&self, _: &Gpu) -> Result<()> {
        Ok(())
    }

    unsafe fn stream(self, gpu: &'static Gpu) -> Result<()> {
        let is_optional = matches!(self.device.offload(), Some(Offload::IfFaster));
        // SAFETY: the plan is sound, and the host may use its operands.
        unsafe {
            match panels::Room::new(gpu, self.plan) {
                Err(error) if is_optional && error.kind() == ErrorKind::OutOfMemory => {
                    self.run_on_cpu()
                }
                room => room?.run(),
            }
        }
    }

    fn keep(self) -> HostStep {
        let (device, multiplier) = (self.device.clone(), self.multiplier);
        let ProductPlan {
            factors,
            depth,
            program,
            scalars,
            nest,
        } = self.plan.clone();
        let (program, scalars) = (program.clone(), scalars.to_vec());
        Box::new(move || {
            operation::run(Product {
                device: &device,
                multiplier,
                factors: &[],
                inputs: &[],
                out: None,
                plan: &ProductPlan {
                    factors,
                    depth,
                    program: &program,
                    scalars: &scalars,
                    nest: nest.clone(),
                },
            })
        })
    }
}

//! Fourier transforms.

use ironwarp_kernels::scalar::Scalar;

use crate::cuda::{Entered, Gpu, GpuPlan};
use crate::dispatch::capture::HostStep;
use crate::dispatch::job::{Job, check_same_device, walk};
use crate::dispatch::offload::{Decision, Pass, lines, streaming};
use crate::dispatch::operation::{self, Operation};
use crate::dispatch::output::Output;
use crate::memory::device::{Device, Offload};
use crate::memory::storage::Strided;
use crate::plan::layout::Layout;
use crate::plan::transform::{Steps, TransformPlan};
use crate::{Result, cpu};

/// Why one can't go through a GPU.
const LOADS: &str = "a transform's formula loads from addresses that it computes";

type OnCpu = unsafe fn(&TransformPlan<'_>) -> Result<()>;

/// A transform along one axis of an operand, which may lack the last points, to the first frequencies.
pub(crate) struct Transform {
    /// Both packed.
    pub(crate) operand: Layout,
    pub(crate) result: Layout,
    axis: usize,
    pub(crate) steps: Steps,
    on_cpu: OnCpu,
}

impl Transform {
    /// For parts of type `T`. The layouts differ only along `axis`, where neither is empty or longer than
    /// the steps' length.
    pub(crate) fn new<T: Scalar>(
        [operand, result]: [Layout; 2],
        axis: usize,
        steps: Steps,
    ) -> Self {
        let fits = |layout: &Layout| (1..=steps.len()).contains(&layout.shape()[axis]);
        assert!(steps.dtype == T::DTYPE && fits(&operand) && fits(&result));
        let on_cpu = cpu::ops::transform::transform::<T>;
        Self {
            operand,
            result,
            axis,
            steps,
            on_cpu,
        }
    }

    /// # Safety
    /// `table` holds the twiddle factors of the steps, and all else is as for a stage that encloses its operand.
    pub(crate) unsafe fn store(
        &self,
        jobs: [&Job<'_>; 2],
        table: &Strided<'_>,
        outputs: &[Output<'_>],
    ) -> Result<()> {
        let writes = Vec::from_iter(outputs.iter().map(|out| *out.view()));
        let Some(plan) = self.plan(jobs, table.address, &writes)? else {
            return Ok(());
        };
        check_same_device(table.device(), writes[0].device())?;
        let table = table.on(writes[0].device());
        let mut reads = vec![&table];
        (jobs[0].views().chain(jobs[1].views().skip(2))).for_each(|view| reads.push(view));
        operation::run(Transforming {
            device: writes[0].device(),
            reads: &reads,
            writes: &writes,
            plan: &plan,
            on_cpu: self.on_cpu,
        })
    }

    /// Where [`Self::store`] would run. The views need have no memory.
    pub(crate) fn decide(&self, jobs: [&Job<'_>; 2], outputs: &[Strided<'_>]) -> Result<Decision> {
        let (device, plan) = (outputs[0].device(), self.plan(jobs, 0, outputs)?);
        match plan.as_ref().map(as_pass).transpose() {
            Ok(pass) => Decision::of(device, pass),
            Err(reason) => Decision::of_unstreamed(device, reason),
        }
    }

    /// `None` if there are no lines.
    fn plan<'p>(
        &'p self,
        [before, after]: [&'p Job<'_>; 2],
        table: usize,
        outputs: &[Strided<'_>],
    ) -> Result<Option<TransformPlan<'p>>> {
        let (shape, device) = (outputs[0].layout.shape(), outputs[0].device());
        let (axis, given) = (
            self.axis + shape.len() - self.result.rank(),
            self.operand.shape()[self.axis],
        );
        before.check_device(device)?;
        after.check_device(device)?;
        let mut of_operand = shape.to_vec();
        of_operand[axis] = given;
        let mut nest = before.nest(&of_operand)?;
        let of_inputs = after.views().map(|view| walk(view, shape));
        for walk in of_inputs.chain(outputs.iter().map(|out| walk(out, shape))) {
            nest.walks.push(walk?);
        }
        if self.result.len() == 0 {
            return Ok(None);
        }
        nest.inputs += after.inputs.len();
        nest.extents[axis] = self.steps.len();
        nest.push_loop(1);
        nest.move_axis(axis, nest.rank - 1);
        let plan = TransformPlan {
            programs: [&before.program, &after.program],
            scalars: &after.scalars,
            loaded: before.inputs.len(),
            kept: shape[axis],
            steps: &self.steps,
            nest,
            given,
            table,
        };
        Ok(Some(plan.arranged()))
    }
}

fn as_pass<'p>(plan: &'p TransformPlan<'p>) -> Result<Pass<'p>, &'static str> {
    match plan.programs.iter().any(|program| program.has_loads()) {
        true => Err(LOADS),
        false => Ok(Pass::Transform(plan)),
    }
}

struct Transforming<'a> {
    device: &'a Device,
    reads: &'a [&'a Strided<'a>],
    writes: &'a [Strided<'a>],
    plan: &'a TransformPlan<'a>,
    on_cpu: OnCpu,
}

// SAFETY: `store` made the plan of these views, and found them all on the device. An `Output` may be written.
unsafe impl<'a> Operation<'a> for Transforming<'a> {
    fn device(&self) -> &'a Device {
        self.device
    }

    fn reads(&self) -> impl Iterator<Item = &'a Strided<'a>> {
        self.reads.iter().copied()
    }

    fn writes(&self) -> impl Iterator<Item = &'a Strided<'a>> {
        self.writes.iter()
    }

    unsafe fn run_on_cpu(self) -> Result<()> {
        // SAFETY: the plan's addresses are those of the operands, which the host may use.
        unsafe { (self.on_cpu)(self.plan) }
    }

    unsafe fn queue_on_gpu(self, on: &Entered<'_>) -> Result<()> {
        // SAFETY: the plan's addresses are those of the operands, which are ordered on the stream.
        unsafe { self.plan.queue(on) }
    }

    fn as_pass(&self) -> Result<Pass<'_>, &'static str> {
        as_pass(self.plan)
    }

    fn check_streamable(&self, gpu: &Gpu) -> Result<()> {
        self.as_pass()
            .map(drop)
            .map_err(|reason| streaming::refusal(gpu, reason))
    }

    unsafe fn stream(self, gpu: &'static Gpu) -> Result<()> {
        self.check_streamable(gpu)?;
        let is_optional = matches!(self.device.offload(), Some(Offload::IfFaster));
        // SAFETY: the plan is sound and loads nothing, and the host may use its operands.
        unsafe { lines::run(gpu, self.plan, is_optional.then_some(self.on_cpu)) }
    }

    fn keep(self) -> HostStep {
        let (device, on_cpu, plan) = (self.device.clone(), self.on_cpu, self.plan);
        let (programs, scalars, steps) = (
            plan.programs.map(Clone::clone),
            plan.scalars.to_vec(),
            plan.steps.clone(),
        );
        let TransformPlan {
            nest,
            loaded,
            given,
            kept,
            table,
            ..
        } = plan.clone();
        Box::new(move || {
            let plan = &TransformPlan {
                programs: programs.each_ref(),
                scalars: &scalars,
                nest: nest.clone(),
                steps: &steps,
                loaded,
                given,
                kept,
                table,
            };
            operation::run(Transforming {
                device: &device,
                reads: &[],
                writes: &[],
                plan,
                on_cpu,
            })
        })
    }
}

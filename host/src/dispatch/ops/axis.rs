//! Passes along lines: reductions, scans, compaction, histograms and formulas of whole rows.

use ironwarp_kernels::ops::axis::open::FOLD_WORDS;
use ironwarp_kernels::scalar::DType;

use crate::cuda::{Entered, GpuPlan};
use crate::dispatch::capture::HostStep;
use crate::dispatch::job::{Job, check_same_device, walk};
use crate::dispatch::offload::Pass;
use crate::dispatch::operation::{self, Operation};
use crate::dispatch::output::Output;
use crate::error::fail;
use crate::memory::device::{Device, Offload};
use crate::memory::storage::Strided;
use crate::plan::layout::{Layout, MAX_RANK};
use crate::plan::{AxisPlan, AxisWork, Lines, Program, Reducer, Source, Value};
use crate::{Result, cpu};

const ALL_AXES: u8 = u8::MAX;

/// In each of these the inputs broadcast to `layout`, and `along` has a bit for each axis that runs
/// along the lines.
impl Job<'_> {
    /// Folds each line, and stores `finish` of the result. `out` has an element for each line.
    pub(crate) fn reduce(
        &self,
        layout: &Layout,
        along: u8,
        (reducer, finish): (&'static Reducer, &Program),
        out: Output<'_>,
    ) -> Result<()> {
        check_result(&self.program, reducer.item);
        check_result(finish, out.source.dtype());
        let out = with_unit_axes(&out, layout, along)?;
        // SAFETY: `out` has one element of `finish`'s type for each line, and may be written.
        unsafe { self.along_lines(layout, along, AxisWork::Reduce { reducer, finish }, &out) }
    }

    /// How many of these reducers, from the first, can share a pass. That is at least one.
    pub(crate) fn reducers_in_one_pass(reducers: &[&Reducer], device: &Device) -> usize {
        if let Some(Offload::Always(_)) = device.offload() {
            return 1;
        }
        let mut words = 0;
        let fits = |reducer: &&&Reducer| {
            words += reducer.words();
            words <= FOLD_WORDS[FOLD_WORDS.len() - 1]
        };
        reducers.iter().take_while(fits).count()
    }

    /// [`Self::reduce`] of each result, with reducers that can share a pass.
    pub(crate) fn reduce_each(
        &self,
        layout: &Layout,
        along: u8,
        (reducers, finishes): (&[&'static Reducer], &[Program]),
        outputs: &[Output<'_>],
    ) -> Result<()> {
        if let [out] = *outputs {
            return self.reduce(layout, along, (reducers[0], &finishes[0]), out);
        }
        let mut views = Vec::new();
        for (nth, out) in outputs.iter().enumerate() {
            assert!(self.program.size_of(self.program.results[nth]) == reducers[nth].item.size());
            check_result(&finishes[nth], out.source.dtype());
            check_same_device(outputs[0].device(), out.device())?;
            views.push(with_unit_axes(out, layout, along)?);
        }
        let (outputs, work) = (
            &Vec::from_iter(&views),
            AxisWork::ReduceEach { reducers, finishes },
        );
        let plan = &(self.plan_outputs(layout, along, work, outputs)?).expect("some elements");
        operation::run(Axis {
            device: outputs[0].device(),
            inputs: &self.inputs,
            outputs,
            plan,
        })
    }

    /// Stores `finish` of each running result.
    pub(crate) fn scan(
        &self,
        layout: &Layout,
        along: u8,
        (reducer, finish): (&'static Reducer, &Program),
        out: Output<'_>,
    ) -> Result<()> {
        check_output(layout, &out)?;
        check_result(&self.program, reducer.item);
        check_result(finish, out.source.dtype());
        // SAFETY: `out` has the inputs' shape and `finish`'s type, and may be written.
        unsafe { self.along_lines(layout, along, AxisWork::Scan { reducer, finish }, &out) }
    }

    /// Stores the result of a program that has folds.
    pub(crate) fn store_lines(&self, layout: &Layout, along: u8, out: Output<'_>) -> Result<()> {
        check_output(layout, &out)?;
        check_result(&self.program, out.source.dtype());
        // SAFETY: `out` has the inputs' shape and the result's type, and may be written.
        unsafe { self.along_lines(layout, along, AxisWork::Store, &out) }
    }

    /// Adds 1 to the element of `counts` that each result names, if there is one. `counts` is a
    /// vector of `u64` that is not empty. With `finish`, a result is a byte's value, and names the
    /// element that this program gives for it as a `u64`.
    pub(crate) fn histogram(
        &self,
        layout: &Layout,
        finish: Option<&Program>,
        counts: Output<'_>,
    ) -> Result<()> {
        check_result(&self.program, DType::U32);
        check_result(finish.unwrap_or(&self.program), DType::U32);
        assert!(counts.source == Source::Memory(DType::U64) && counts.layout.is_contiguous());
        let (bins, first) = (counts.layout.len(), start_of(&counts)?);
        let work = AxisWork::Histogram { bins, finish };
        // SAFETY: that many `u64`s lie from `first`, and may be written.
        unsafe { self.along_lines(layout, ALL_AXES, work, &first) }
    }

    /// On the host, stores the second result wherever the first is set.
    ///
    /// # Safety
    /// `out` is a contiguous vector of the second result's type, with an element for each of those.
    pub(crate) unsafe fn compact(&self, layout: &Layout, out: Output<'_>) -> Result<()> {
        check_result(&self.program, DType::Bool);
        if out.layout.len() == 0 {
            return Ok(());
        }
        let first = start_of(&out)?;
        // SAFETY: this function requires room from `first` for every value that is kept.
        unsafe { self.along_lines(layout, ALL_AXES, AxisWork::Compact, &first) }
    }

    /// On a GPU, stores the second result wherever the first is set, until `out` is full. `count` gets
    /// the number of all those, or an estimate from `one_in` so many parts of the elements.
    ///
    /// `out` is a new vector of the second result's type, and `count` one `u64`.
    pub(crate) fn pack(
        &self,
        layout: &Layout,
        one_in: usize,
        (out, count): (Output<'_>, Output<'_>),
    ) -> Result<()> {
        let (device, room) = (out.device(), out.layout.len());
        check_result(&self.program, DType::Bool);
        assert!(device.is_gpu() && count.device() == device && layout.len() > 0);
        assert!(self.program.size_of(self.program.results[1]) == out.source.size());
        assert!(out.layout.is_contiguous() && out.address.is_multiple_of(4));
        assert!(count.source == Source::Memory(DType::U64) && count.layout.len() == 1);
        let rank_0 = Layout::packed(&[])?;
        let (first, count) = (out.part(rank_0), count.part(rank_0));
        let work = AxisWork::Pack { room, one_in };
        let mut plan = (self.plan_lines(layout, ALL_AXES, work, &first)?).expect("some elements");
        plan.lines.nest.walks.push(walk(&count, &[])?);
        operation::run(Axis {
            device,
            inputs: &self.inputs,
            outputs: &[&first, &count],
            plan: &plan,
        })
    }

    /// # Safety
    /// `out` is the output that `work` describes, and this thread has it to itself.
    unsafe fn along_lines(
        &self,
        layout: &Layout,
        along: u8,
        work: AxisWork<'_>,
        out: &Strided<'_>,
    ) -> Result<()> {
        let Some(plan) = self.plan_lines(layout, along, work, out)? else {
            return Ok(());
        };
        let (device, inputs) = (out.device(), &self.inputs);
        operation::run(Axis {
            device,
            inputs,
            outputs: &[out],
            plan: &plan,
        })
    }

    /// The plan that does `work` with the program's results along the axes whose bits are set in
    /// `along`, or `None` if there are no elements. The inputs and `out` broadcast to `layout`.
    pub(crate) fn plan_lines<'p>(
        &'p self,
        layout: &Layout,
        along: u8,
        work: AxisWork<'p>,
        out: &Strided<'_>,
    ) -> Result<Option<AxisPlan<'p>>> {
        self.plan_outputs(layout, along, work, &[out])
    }

    /// [`Self::plan_lines`] with one or more outputs, on one device.
    #[inline]
    pub(crate) fn plan_outputs<'p>(
        &'p self,
        layout: &Layout,
        along: u8,
        work: AxisWork<'p>,
        outputs: &[&Strided<'_>],
    ) -> Result<Option<AxisPlan<'p>>> {
        self.check_device(outputs[0].device())?;
        let mut nest = self.nest(layout.shape())?;
        for out in outputs {
            nest.walks.push(walk(out, layout.shape())?);
        }
        nest.find_tables(&self.program, &self.scalars);
        let any_order = match work {
            AxisWork::Reduce { reducer, .. } => reducer.any_order,
            other => matches!(other, AxisWork::Histogram { .. }),
        };
        Ok((layout.len() > 0).then(|| AxisPlan {
            program: &self.program,
            scalars: &self.scalars,
            lines: Lines::new(nest, along, any_order),
            work,
        }))
    }
}

/// Refuses an output whose shape is not that of the input.
pub(crate) fn check_output(layout: &Layout, out: &Strided<'_>) -> Result<()> {
    if !layout.has_shape_of(&out.layout) {
        fail!(
            Shape,
            "the input has shape {:?}, but the output has {:?}",
            layout.shape(),
            out.layout.shape()
        );
    }
    Ok(())
}

/// The output of a reduction of `layout`, with extent 1 along the lines.
#[inline]
pub(super) fn with_unit_axes<'a>(
    out: &Strided<'a>,
    layout: &Layout,
    along: u8,
) -> Result<Strided<'a>> {
    let mut kept = [1; MAX_RANK];
    for (axis, &extent) in layout.shape().iter().enumerate() {
        kept[axis] = if along >> axis & 1 == 1 { 1 } else { extent };
    }
    Ok(out.part(out.layout.reshape(&kept[..layout.rank()])?))
}

#[inline]
fn check_result(program: &Program, dtype: DType) {
    let size = program.size_of(program.results[0]);
    assert!(size == dtype.size(), "a result has another type");
}

/// The first element of a vector that has one, as a view of rank 0.
fn start_of<'a>(view: &Strided<'a>) -> Result<Strided<'a>> {
    Ok(view.part(view.layout.element(&[0])?))
}

struct Axis<'a> {
    device: &'a Device,
    inputs: &'a [(&'a Strided<'a>, Value)],
    outputs: &'a [&'a Strided<'a>],
    plan: &'a AxisPlan<'a>,
}

// SAFETY: `plan_lines` made the plan of these views, and found them all on the device.
// `along_lines` requires an output that fits the work.
unsafe impl<'a> Operation<'a> for Axis<'a> {
    fn device(&self) -> &'a Device {
        self.device
    }

    fn reads(&self) -> impl Iterator<Item = &'a Strided<'a>> {
        self.inputs.iter().map(|&(view, _)| view)
    }

    fn writes(&self) -> impl Iterator<Item = &'a Strided<'a>> {
        self.outputs.iter().copied()
    }

    unsafe fn run_on_cpu(self) -> Result<()> {
        // SAFETY: the plan's addresses are those of the operands, which the host may use.
        unsafe { cpu::ops::axis::axis(self.plan) };
        Ok(())
    }

    unsafe fn queue_on_gpu(self, on: &Entered<'_>) -> Result<()> {
        // SAFETY: the plan's addresses are those of the operands, which are ordered on the stream.
        unsafe { self.plan.queue(on) }
    }

    fn as_pass(&self) -> Result<Pass<'_>, &'static str> {
        match self.plan.work {
            AxisWork::ReduceEach { .. } => Err("it has several reductions"),
            _ => Ok(Pass::Lines(self.plan)),
        }
    }

    fn keep(self) -> HostStep {
        static NO_FINISH: Program = Program::EMPTY;
        let (device, plan) = (self.device.clone(), self.plan);
        let (program, scalars) = (plan.program.clone(), plan.scalars.to_vec());
        let (lines, work) = (plan.lines.clone(), plan.work.with_finish(&NO_FINISH));
        let finish = plan.work.finish().cloned().unwrap_or_default();
        let each = match plan.work {
            AxisWork::ReduceEach { reducers, finishes } => {
                Some((reducers.to_vec(), finishes.to_vec()))
            }
            _ => None,
        };
        Box::new(move || {
            let plan = &AxisPlan {
                program: &program,
                scalars: &scalars,
                lines: lines.clone(),
                work: match &each {
                    Some((reducers, finishes)) => AxisWork::ReduceEach { reducers, finishes },
                    None => work.with_finish(&finish),
                },
            };
            operation::run(Axis {
                device: &device,
                inputs: &[],
                outputs: &[],
                plan,
            })
        })
    }
}

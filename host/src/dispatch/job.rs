//! Where every operation ends: a program over views is checked, made a plan, and handed to the
//! back end of their device.

use ironwarp_kernels::functions;
use ironwarp_kernels::scalar::{DType, Scalar};
use smallvec::SmallVec;

use crate::api::device::Backend;
use crate::dispatch::capture;
use crate::dispatch::offload::{self, Pass};
use crate::error::fail;
use crate::memory::storage::{Storage, Strided};
use crate::plan::layout::{Layout, broadcast_together};
use crate::plan::{
    AxisPlan, AxisWork, Function, Lines, MAX_LOOPS, MapPlan, Nest, Program, Step, Usage, Value,
    Walk,
};
use crate::{Device, Element, Result};

/// A program under construction, with its inputs and scalars. Small ones don't allocate.
#[derive(Default)]
pub(crate) struct Job<'a> {
    pub(crate) program: Program,
    pub(crate) scalars: SmallVec<[u64; 8]>,
    /// Each with the step that reads it.
    pub(crate) inputs: SmallVec<[(&'a Strided<'a>, Value); 8]>,
}

impl<'a> Job<'a> {
    #[inline]
    pub(crate) fn push(&mut self, step: Step) -> Value {
        self.program.steps.push(step);
        (self.program.steps.len() - 1) as Value
    }

    #[inline]
    pub(crate) fn input(&mut self, input: &'a Strided<'a>) -> Value {
        let value = self.push(Step::Input(self.inputs.len() as u16, input.source.dtype()));
        self.inputs.push((input, value));
        value
    }

    #[inline]
    pub(crate) fn views(&self) -> impl Iterator<Item = &'a Strided<'a>> + Clone + '_ {
        self.inputs.iter().map(|&(view, _)| view)
    }

    #[inline]
    pub(crate) fn scalar<T: Element>(&mut self, value: T) -> Value {
        self.raw_scalar(value.to_register(), T::DTYPE)
    }

    #[inline]
    pub(crate) fn raw_scalar(&mut self, register: u64, dtype: DType) -> Value {
        self.scalars.push(register);
        self.push(Step::Scalar(self.scalars.len() as u16 - 1, dtype))
    }

    #[inline]
    pub(crate) fn call<F: functions::Function>(&mut self, arguments: &[Value]) -> Value {
        self.push(Step::call(Function::of::<F>(), arguments))
    }

    #[inline]
    pub(crate) fn cast<T: Scalar, U: Scalar>(&mut self, value: Value) -> Value {
        if T::DTYPE == U::DTYPE {
            value
        } else {
            self.call::<functions::Cast<T, U>>(&[value])
        }
    }

    /// A second program, whose result `build` gives. It shares this job's scalars.
    pub(crate) fn side_program(&mut self, build: impl FnOnce(&mut Self) -> Value) -> Program {
        let main = std::mem::take(&mut self.program);
        let result = build(self);
        self.program.results.push(result);
        std::mem::replace(&mut self.program, main)
    }

    /// The device of the first input, or the CPU if there are only scalars.
    pub(crate) fn device(&self) -> &'a Device {
        self.views()
            .next()
            .map_or(crate::memory::storage::HOST.device(), |input| {
                input.device()
            })
    }

    /// The packed layout of the shape that the inputs broadcast to.
    pub(crate) fn layout(&self) -> Result<Layout> {
        broadcast_together(self.views().map(|input| input.layout.shape()))
    }

    /// Refuses inputs that are not on `device`.
    #[inline]
    pub(crate) fn check_device(&self, device: &Device) -> Result<()> {
        self.views()
            .try_for_each(|input| check_same_device(input.device(), device))
    }

    /// Loops over `shape`, with the inputs broadcast to it.
    pub(crate) fn nest(&self, shape: &[usize]) -> Result<Nest> {
        let mut extents = [1; MAX_LOOPS];
        extents[..shape.len()].copy_from_slice(shape);
        let mut nest = Nest {
            rank: shape.len(),
            extents,
            walks: SmallVec::new(),
            inputs: self.inputs.len(),
        };
        for input in self.views() {
            nest.walks.push(walk(input, shape)?);
        }
        Ok(nest)
    }

    /// The plan that stores the program's results in the outputs, or `None` if there are no elements.
    /// The outputs have one shape.
    pub(crate) fn plan_map(&self, stores: &[(Value, &Strided<'_>)]) -> Result<Option<MapPlan<'_>>> {
        let (_, first) = stores[0];
        self.check_device(first.device())?;
        let shape = first.layout.shape();
        let mut nest = self
            .nest(shape)
            .map_err(|error| self.layout().err().unwrap_or(error))?;
        for &(_, output) in stores {
            check_same_device(output.device(), first.device())?;
            nest.walks.push(walk(output, shape)?);
        }
        if first.layout.len() == 0 {
            return Ok(None);
        }
        nest.follow_output();
        Ok(Some(MapPlan {
            program: &self.program,
            scalars: &self.scalars,
            nest,
        }))
    }

    /// Computes each value for every element, and stores it in its output.
    ///
    /// # Safety
    /// The caller has the outputs to itself, and they are of the values' types. An input that
    /// shares memory with one is that same view.
    pub(crate) unsafe fn store(&mut self, stores: &[(Value, &Strided<'_>)]) -> Result<()> {
        self.program.results.clear();
        stores
            .iter()
            .for_each(|&(value, _)| self.program.results.push(value));
        #[cfg(feature = "cuda")]
        if let (Backend::Cuda(stream), first) = (stores[0].1.device().backend(), stores[0].1) {
            let outputs = || stores.iter().map(|&(_, output)| output);
            let is_dense = |view: &Strided<'_>| {
                view.layout.is_contiguous()
                    && view.layout.has_shape_of(&first.layout)
                    && view.device() == first.device()
            };
            if first.layout.len() > 1 && self.views().all(is_dense) && outputs().all(is_dense) {
                let place = |view: &Strided<'_>| (view.source, view.address);
                let operands = self.views().map(place).chain(outputs().map(place));
                let plan = || Ok(self.plan_map(stores)?.expect("there are elements"));
                let on = enter(stream, self.views(), outputs())?;
                // SAFETY: as below.
                return unsafe {
                    crate::cuda::map_dense(
                        &on,
                        (&self.program, &self.scalars),
                        operands,
                        first.layout.len(),
                        plan,
                    )
                };
            }
        }
        let Some(plan) = self.plan_map(stores)? else {
            return Ok(());
        };
        let (device, outputs) = (
            stores[0].1.device(),
            stores.iter().map(|&(_, output)| output),
        );
        match device.backend() {
            // SAFETY: the views are valid, on this device, and the caller vouches for the rest.
            Backend::Cpu => unsafe {
                enter_host(self.views(), outputs)?;
                offload::run(device, Pass::Map(plan))?;
            },
            #[cfg(feature = "cuda")]
            Backend::Cuda(stream) => {
                let on = enter(stream, self.views(), outputs)?;
                // SAFETY: as above, and the buffers are not freed before the stream is done.
                unsafe { crate::cuda::map(&on, plan)? };
            }
        }
        Ok(())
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
        self.check_device(out.device())?;
        let mut nest = self.nest(layout.shape())?;
        nest.walks.push(walk(out, layout.shape())?);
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

    /// Runs [`Self::plan_lines`].
    ///
    /// # Safety
    /// The caller has `out` to itself, and it is what `work` expects.
    pub(crate) unsafe fn along_lines(
        &self,
        layout: &Layout,
        along: u8,
        work: AxisWork<'_>,
        out: &Strided<'_>,
    ) -> Result<()> {
        let Some(plan) = self.plan_lines(layout, along, work, out)? else {
            return Ok(());
        };
        match out.device().backend() {
            // SAFETY: the views are valid, on this device, and the caller vouches for the rest.
            Backend::Cpu => unsafe {
                enter_host(self.views(), [out])?;
                offload::run(out.device(), Pass::Lines(plan))?;
            },
            #[cfg(feature = "cuda")]
            // SAFETY: as above, and the buffers are not freed before the stream is done.
            Backend::Cuda(stream) => unsafe {
                crate::cuda::axis(&enter(stream, self.views(), [out])?, &plan)?
            },
        }
        Ok(())
    }
}

/// Enters `stream`, ordered after the work on other streams that conflicts with ours.
#[cfg(feature = "cuda")]
#[inline]
pub(crate) fn enter<'s, 'r, 'w>(
    stream: &'s std::sync::Arc<crate::cuda::Stream>,
    read: impl IntoIterator<Item = &'r Strided<'r>>,
    written: impl IntoIterator<Item = &'w Strided<'w>>,
) -> Result<crate::cuda::Entered<'s>> {
    let on = stream.enter()?;
    for_each_operand(read, written, |storage, usage| {
        let buffer = storage.cuda_buffer();
        buffer.map_or(Ok(()), |buffer| buffer.order(&on, usage))
    })?;
    Ok(on)
}

/// Waits for the queued copies that conflict with work on the host.
#[inline]
pub(crate) fn enter_host<'r, 'w>(
    read: impl IntoIterator<Item = &'r Strided<'r>>,
    written: impl IntoIterator<Item = &'w Strided<'w>>,
) -> Result<()> {
    for_each_operand(read, written, Storage::settle)
}

#[inline(always)]
fn for_each_operand<'r, 'w>(
    read: impl IntoIterator<Item = &'r Strided<'r>>,
    written: impl IntoIterator<Item = &'w Strided<'w>>,
    order: impl Fn(&Storage, Usage) -> Result<()>,
) -> Result<()> {
    let each = |view: &Strided<'_>, usage| {
        capture::check(view)?;
        order(view.storage.get(), usage)
    };
    read.into_iter()
        .try_for_each(|view| each(view, Usage::Read))?;
    written
        .into_iter()
        .try_for_each(|view| each(view, Usage::Write))
}

#[inline]
pub(crate) fn walk(view: &Strided<'_>, shape: &[usize]) -> Result<Walk> {
    let Some(strides) = view.layout.strides_over(shape) else {
        fail!(
            Shape,
            "shape {:?} does not broadcast to the output's {shape:?}",
            view.layout.shape()
        );
    };
    Ok(Walk {
        source: view.source,
        address: view.address,
        strides: std::array::from_fn(|axis| strides.get(axis).copied().unwrap_or(0)),
    })
}

#[inline]
pub(crate) fn check_same_device(a: &Device, b: &Device) -> Result<()> {
    if a != b {
        let (a, b) = (a.label(), b.label());
        fail!(
            DeviceMismatch,
            "the operands are on different devices, {a} and {b}; copy one with `to_device`"
        );
    }
    Ok(())
}

//! A program under construction, with the views and the scalars that it reads.

use ironwarp_kernels::functions;
use ironwarp_kernels::scalar::{DType, Scalar};
use smallvec::SmallVec;

use crate::Result;
use crate::error::fail;
use crate::memory::device::Device;
use crate::memory::storage::{HOST, Strided};
use crate::plan::layout::{Layout, broadcast_together};
use crate::plan::{Function, MAX_LOOPS, Nest, Program, Step, Value, Walk};

/// Each step gets arguments of the sizes that it reads, and each load a valid address, so running
/// a job needs no further proof. Small ones don't allocate.
#[derive(Default)]
pub(crate) struct Job<'a> {
    pub(crate) program: Program,
    pub(crate) scalars: SmallVec<[u64; 8]>,
    /// Each with the step that reads it.
    pub(crate) inputs: SmallVec<[(&'a Strided<'a>, Value); 8]>,
}

impl<'a> Job<'a> {
    /// # Safety
    /// The step's arguments have the types that it takes. If it loads, the addresses are those of
    /// its type on the job's device, and nothing writes them while the job runs.
    #[inline]
    pub(crate) unsafe fn push(&mut self, step: Step) -> Value {
        self.append(step)
    }

    #[inline]
    fn append(&mut self, step: Step) -> Value {
        self.program.steps.push(step);
        (self.program.steps.len() - 1) as Value
    }

    #[inline]
    pub(crate) fn input(&mut self, input: &'a Strided<'a>) -> Value {
        let value = self.append(Step::Input(self.inputs.len() as u16, input.source.dtype()));
        self.inputs.push((input, value));
        value
    }

    #[inline]
    pub(crate) fn views(&self) -> impl Iterator<Item = &'a Strided<'a>> + Clone + '_ {
        self.inputs.iter().map(|&(view, _)| view)
    }

    #[inline]
    pub(crate) fn scalar<T: Scalar>(&mut self, value: T) -> Value {
        self.raw_scalar(value.to_register(), T::DTYPE)
    }

    #[inline]
    pub(crate) fn raw_scalar(&mut self, register: u64, dtype: DType) -> Value {
        self.scalars.push(register);
        self.append(Step::Scalar(self.scalars.len() as u16 - 1, dtype))
    }

    #[inline]
    pub(crate) fn call<F: functions::Function>(&mut self, arguments: &[Value]) -> Value {
        let sizes = [size_of::<F::A>(), size_of::<F::B>(), size_of::<F::C>()];
        let fits = |(&value, size)| self.program.size_of(value) == size;
        assert!(
            arguments.iter().zip(sizes).all(fits),
            "an argument has another type"
        );
        self.append(Step::call(Function::of::<F>(), arguments))
    }

    #[inline]
    pub(crate) fn cast<T: Scalar, U: Scalar>(&mut self, value: Value) -> Value {
        if T::DTYPE == U::DTYPE {
            value
        } else {
            self.call::<functions::Cast<T, U>>(&[value])
        }
    }

    /// The same formula of other inputs, which have the same types.
    pub(crate) fn reading<'v>(&self, views: impl IntoIterator<Item = &'v Strided<'v>>) -> Job<'v> {
        let mut views = views.into_iter();
        let replaced = self.inputs.iter().map(|&(old, value)| {
            let new = views.next().filter(|new| new.source == old.source);
            (new.expect("each input has a view of its type"), value)
        });
        Job {
            program: self.program.clone(),
            scalars: self.scalars.clone(),
            inputs: replaced.collect(),
        }
    }

    /// The device of the first input, or the CPU if there are only scalars.
    pub(crate) fn device(&self) -> &'a Device {
        self.views()
            .next()
            .map_or(HOST.device(), |input| input.device())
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

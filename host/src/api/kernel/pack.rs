//! Checks arguments against their parameters, and lays them out as the kernel reads them.

use ironwarp_kernels::signature::{ArrayForm, Passing};
use smallvec::SmallVec;

use crate::dispatch::job::check_same_device;
use crate::error::fail;
use crate::memory::storage::Strided;
use crate::plan::layout::Layout;
use crate::plan::{Blocks, Usage};
use crate::{Device, Error, Result};

/// The arguments of one launch.
#[derive(Default)]
pub(super) struct Packed<'a> {
    bytes: SmallVec<[u8; 512]>,
    /// Where each argument ends.
    ends: SmallVec<[usize; 16]>,
    arrays: SmallVec<[(&'a Strided<'a>, Usage); 16]>,
}

impl<'a> Packed<'a> {
    #[inline]
    pub(super) fn value(&mut self, bytes: &[u8]) {
        self.bytes.extend_from_slice(bytes);
        self.ends.push(self.bytes.len());
    }

    /// Adds an array for the kernel `name`, which runs on `device` as `grid`.
    pub(super) fn array(
        &mut self,
        (name, device, grid): (&str, &Device, Blocks),
        view: &'a Strided<'a>,
        form: ArrayForm,
    ) -> Result<()> {
        let words = words(view, form, grid).map_err(|error| self.blame(name, error))?;
        self.add((name, device), view, form.is_written, &words)
    }

    /// Adds the address of an array of any layout.
    pub(super) fn address(
        &mut self,
        launch: (&str, &Device),
        view: &'a Strided<'a>,
        is_written: bool,
    ) -> Result<()> {
        self.add(launch, view, is_written, &[view.address as u64])
    }

    /// Adds the address and the length of a contiguous array, as two parameters.
    pub(super) fn slice(&mut self, launch: (&str, &Device), view: &'a Strided<'a>) -> Result<()> {
        let remedy = "pass its pointer and its strides";
        check_contiguous(&view.layout, remedy).map_err(|error| self.blame(launch.0, error))?;
        self.address(launch, view, false)?;
        self.value(&(view.layout.len() as u64).to_ne_bytes());
        Ok(())
    }

    fn add(
        &mut self,
        (name, device): (&str, &Device),
        view: &'a Strided<'a>,
        is_written: bool,
        words: &[u64],
    ) -> Result<()> {
        check_same_device(view.device(), device).map_err(|error| self.blame(name, error))?;
        self.value(bytemuck::cast_slice(words));
        let usage = if is_written {
            Usage::Write
        } else {
            Usage::Read
        };
        self.arrays.push((view, usage));
        Ok(())
    }

    /// Names the next argument in `error`.
    #[cold]
    fn blame(&self, name: &str, error: Error) -> Error {
        let position = self.ends.len();
        let cause = format_args!("argument {position} of the kernel {name}: {error}");
        Error::new(error.kind(), cause)
    }

    #[inline]
    pub(super) fn parameters(&self) -> SmallVec<[&[u8]; 16]> {
        let mut start = 0;
        let next = |&end: &usize| &self.bytes[std::mem::replace(&mut start, end)..end];
        self.ends.iter().map(next).collect()
    }

    #[inline]
    pub(super) fn arrays(&self) -> &[(&'a Strided<'a>, Usage)] {
        &self.arrays
    }
}

type Words = SmallVec<[u64; 17]>;
/// Each axis's extent, and its stride in elements.
type Axes = SmallVec<[(usize, isize); 8]>;

fn words(view: &Strided<'_>, form: ArrayForm, grid: Blocks) -> Result<Words> {
    let (layout, size) = (&view.layout, form.dtype.size());
    // A slice needs an aligned address even if it is empty.
    let address = if layout.len() == 0 {
        size
    } else {
        view.address
    };
    let mut words = Words::from_slice(&[address as u64]);
    let axes = item_axes(layout, form)?;
    if let Passing::Pointer | Passing::Slice = form.passing {
        check_contiguous(layout, "a `View` takes any strides")?;
    }
    match form.passing {
        Passing::Pointer => {}
        Passing::Slice => words.push(axes[0].0 as u64),
        Passing::Strided | Passing::PerThread | Passing::PerBlock => {
            check_reach(&axes, form.passing, grid)?;
            words.extend(axes.iter().map(|&(extent, _)| extent as u64));
            words.extend(
                axes.iter()
                    .map(|&(_, stride)| (stride * size as isize) as u64),
            );
        }
    }
    Ok(words)
}

fn check_contiguous(layout: &Layout, remedy: &str) -> Result<()> {
    if !layout.is_contiguous() {
        fail!(
            InvalidArgument,
            "it must be contiguous, but has shape {:?} and strides {:?}; {remedy}",
            layout.shape(),
            layout.strides()
        );
    }
    Ok(())
}

/// The axes along which the kernel's items lie.
fn item_axes(layout: &Layout, form: ArrayForm) -> Result<Axes> {
    let (mut axes, shape): (Axes, _) = (layout.axes().collect(), layout.shape());
    if let Some(lanes) = form.lanes {
        let is_run = |(extent, stride)| {
            extent == lanes && (stride == 1 || layout.is_contiguous() || lanes == 1)
        };
        if !axes.pop().is_some_and(is_run) {
            fail!(
                Shape,
                "an item of {lanes} elements needs a contiguous last axis of that extent, \
                 but the shape is {shape:?} and the strides are {:?}",
                layout.strides()
            );
        }
    }
    if form.rank == 1 && layout.is_contiguous() {
        let len = axes.iter().map(|&(extent, _)| extent).product();
        return Ok(Axes::from_slice(&[(len, form.lanes.unwrap_or(1) as isize)]));
    }
    // An image of one channel is a matrix too.
    if axes.len() == form.rank + 1 && axes[form.rank].0 == 1 {
        axes.pop();
    }
    let is_flat = matches!(form.passing, Passing::Pointer | Passing::Slice);
    if axes.len() != form.rank && !is_flat {
        fail!(
            Shape,
            "it must have {} axes of items, but shape {shape:?} has {}",
            form.rank,
            axes.len()
        );
    }
    Ok(axes)
}

/// Refuses a grid that would leave some of an output's items to no thread.
fn check_reach(axes: &Axes, passing: Passing, grid: Blocks) -> Result<()> {
    let (unit, per_block) = match passing {
        Passing::PerThread => ("threads", grid.threads),
        Passing::PerBlock => ("blocks", [1; 3]),
        _ => return Ok(()),
    };
    if axes.iter().any(|&(extent, _)| extent == 0) {
        return Ok(());
    }
    for (axis, letter) in ["x", "y", "z"].into_iter().enumerate() {
        let extent = axes.iter().rev().nth(axis).map_or(1, |&(extent, _)| extent);
        let reach = grid.blocks[axis] as usize * per_block[axis] as usize;
        if reach < extent {
            let shape: Vec<usize> = axes.iter().map(|&(extent, _)| extent).collect();
            fail!(
                Shape,
                "an output of shape {shape:?} needs {extent} {unit} along {letter}, but the grid has {reach}"
            );
        }
    }
    Ok(())
}

//! Flips and quarter turns, which are copies between views.

use ironwarp_kernels::scalar::DType;
use smallvec::SmallVec;

use super::{AsImageMut, ImageView, ImageViewMut, Pixel, Size, on_images};
use crate::Result;
use crate::api::array::Elements;
use crate::dispatch::job::check_same_device;
use crate::dispatch::output::Output;
use crate::dispatch::transfer;
use crate::error::during;
use crate::memory::storage::Strided;
use crate::plan::Source;
use crate::plan::layout::Layout;

/// A mirror image.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Flip {
    /// Left and right change places.
    Horizontal,
    /// Top and bottom change places.
    Vertical,
}

/// A rotation by right angles.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Turn {
    /// A quarter turn that takes the top row to the right column.
    Clockwise,
    /// A half turn.
    Half,
    /// A quarter turn that takes the top row to the left column.
    Counterclockwise,
}

/// The pixels as single integers, if their size and alignment allow it. Those are reversed and
/// transposed in wide accesses, which separate channels are not.
fn as_integers<'a>(pixels: &Strided<'a>) -> Option<Strided<'a>> {
    let (&channels, outer) = pixels.layout.shape().split_last()?;
    let size = channels * pixels.source.size();
    let dtype = [DType::U16, DType::U32, DType::U64]
        .into_iter()
        .find(|dtype| dtype.size() == size)?;
    let steps = (0..outer.len() - 1).map(|axis| pixels.step(axis));
    let strides =
        SmallVec::<[_; 4]>::from_iter(steps.clone().map(|step| step / size as isize).chain([1, 0]));
    let layout = Layout::strided(
        &SmallVec::<[_; 4]>::from_iter(outer.iter().copied().chain([1])),
        &strides,
    )
    .ok()?;
    steps
        .fold(pixels.address, |all, step| all | step as usize)
        .is_multiple_of(size)
        .then_some(Strided {
            source: Source::Memory(dtype),
            layout,
            ..*pixels
        })
}

/// Copies `source` with the axes in `reversed` backwards, and then transposed or not.
fn reorient<T: Pixel>(
    source: ImageView<'_, T>,
    out: ImageViewMut<'_, T>,
    reversed: &[usize],
    transposed: bool,
) -> Result<()> {
    let Size { width, height } = source.size();
    let size = if transposed {
        Size {
            width: height,
            height: width,
        }
    } else {
        source.size()
    };
    source.check("output", &out, size, source.channels())?;
    check_same_device(source.device(), out.device())?;
    let (from, to) = (source.raw(), out.raw());
    let (mut from, to) = as_integers(from)
        .zip(as_integers(to))
        .unwrap_or((*from, *to));
    for &axis in reversed {
        from = from.part(from.layout.flip(source.rows_axis() + axis)?);
    }
    if transposed {
        from = from.part(from.layout.permute(if source.rows_axis() == 0 {
            &[1, 0, 2]
        } else {
            &[0, 2, 1, 3]
        })?);
    }
    // SAFETY: `to` covers the same bytes as `out`, which is borrowed exclusively.
    transfer::copy(&from, unsafe { Output::new(&to) })
}

macro_rules! reading {
    ($receiver:tt $this:ident) => {
        /// Writes the mirror image to `out`, which has the same size and channels.
        pub fn flip_into(&self, out: &mut impl AsImageMut<T>, flip: Flip) -> Result<()> {
            let axis = usize::from(flip == Flip::Horizontal);
            during("flip_into", || {
                reorient(self.view(), out.as_image_mut(), &[axis], false)
            })
        }

        /// Writes the turned image to `out`, which has the same channels. A quarter turn swaps the
        /// width and the height.
        pub fn rotate_into(&self, out: &mut impl AsImageMut<T>, turn: Turn) -> Result<()> {
            let reversed: &[usize] = match turn {
                Turn::Clockwise => &[0],
                Turn::Half => &[0, 1],
                Turn::Counterclockwise => &[1],
            };
            during("rotate_into", || {
                reorient(
                    self.view(),
                    out.as_image_mut(),
                    reversed,
                    turn != Turn::Half,
                )
            })
        }
    };
}
on_images!(reading);

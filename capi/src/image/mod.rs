//! Images, which in C are arrays of shape `[height, width, channels]` with packed pixels.

pub mod color;
pub mod filters;
pub mod pointwise;
pub mod sampling;

use std::ffi::c_void;
use std::mem::MaybeUninit;

use ironwarp::{Image, ImageView, ImageViewMut, Pixel, Rect, Size};

use crate::array::create::is_read_only;
use crate::array::{Array, Output};
use crate::boundary::{Result, Status, answer, check_list, create, fail, given, guard, list};
use crate::device::{Device, chosen};
use crate::element::{Type, Typed, for_type};
use crate::reduce::Reduction;

const MAX_CHANNELS: usize = 4;

/// The pixels of the argument `name`.
#[inline(never)]
fn pixels<'a, T: Typed + Pixel>(array: &'a Array, name: &str) -> Result<ImageView<'a, T>> {
    Ok(ImageView::from_array(array.view(name)?)?)
}

#[inline(never)]
fn pixels_mut<T: Typed + Pixel>(output: Output<'_>) -> Result<ImageViewMut<'_, T>> {
    Ok(ImageViewMut::from_array(output.view()?)?)
}

/// The arguments `source` and `target`, which must be apart.
fn operands<'a>(
    source: Option<&'a Array>,
    target: Option<&'a Array>,
) -> Result<(&'a Array, Output<'a>)> {
    let source = given("source", source)?;
    Ok((source, Output::new("target", target, [("source", source)])?))
}

/// # Safety
/// `first` is null, or leads to `count` values.
unsafe fn per_channel<T: Copy>(name: &str, first: *const T, count: usize) -> Result<Vec<T>> {
    // SAFETY: this function requires `first` to lead to `count` values, or be null.
    unsafe { list(name, first, count, MAX_CHANNELS) }
}

/// Runs `body` with `source` and `target` as images of any two types, or with `same`, of one.
macro_rules! on_pixels {
    (same $source:ident, $target:ident, $T:ident => $body:expr) => {
        for_type!(pixel, "source", $source.element_type(), $T => {
            let $source = $crate::image::pixels::<$T>($source, "source")?;
            let $target = &mut $crate::image::pixels_mut::<$T>($target)?;
            Ok($body?)
        })
    };
    ($source:ident, $target:ident, $T:ident => $body:expr) => {
        for_type!(pixel, "source", $source.element_type(), $T => {
            let $source = $crate::image::pixels::<$T>($source, "source")?;
            for_type!(pixel, "target", $target.element_type(), U => {
                let $target = &mut $crate::image::pixels_mut::<U>($target)?;
                Ok($body?)
            })
        })
    };
}
use on_pixels;

/// A new image of zeros, whose rows may be padded.
///
/// An image is any array of shape `[height, width, channels]` or `[height, width]` whose pixels are
/// packed within each row. It has 1 to 4 channels of u8, u16, i16, f16, f32 or f64. Unless a function
/// says otherwise, its `target` has the source's size and any of those types, and is apart from
/// it. Results go to an integer type by rounding half to even and clamping.
///
/// An array of shape `[n, height, width, channels]` is a batch. A function does all of its images in one
/// pass, and its other images are batches as long.
#[unsafe(no_mangle)]
pub extern "C" fn iw_image_zeros(
    device: Option<&Device>,
    element_type: i32,
    width: usize,
    height: usize,
    channels: usize,
    out: Option<&mut MaybeUninit<*mut Array>>,
) -> Status {
    create("iw_image_zeros", out, || {
        for_type!(pixel, "element_type", Type::parse(element_type)?, T => {
            let image = Image::<T>::zeros(chosen(device)?, Size { width, height }, channels)?;
            // SAFETY: nothing else has the image.
            unsafe { Array::borrowing(image, false, |image| Ok(image.as_array())) }
        })
    })
}

/// An image over your memory, with rows `pitch_bytes` apart, by the rules of iw_array_wrap.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn iw_image_wrap(
    device: Option<&Device>,
    element_type: i32,
    data: *const c_void,
    width: usize,
    height: usize,
    channels: usize,
    pitch_bytes: usize,
    flags: u32,
    out: Option<&mut MaybeUninit<*mut Array>>,
) -> Status {
    create("iw_image_wrap", out, || {
        let (device, read_only) = (chosen(device)?.clone(), is_read_only(flags)?);
        let size = Size { width, height };
        // SAFETY: the header requires the pixels to outlive the array, and to be writable unless it
        // is read-only.
        for_type!(pixel, "element_type", Type::parse(element_type)?, T => unsafe {
            Array::borrowing(device, read_only, |device| {
                Ok(ImageView::from_raw_parts(device, data.cast::<T>(), size, channels, pitch_bytes)?.as_array())
            })
        })
    })
}

/// A view of a region of `image`, with as many axes.
#[unsafe(no_mangle)]
pub extern "C" fn iw_image_roi(
    image: Option<&Array>,
    x: usize,
    y: usize,
    width: usize,
    height: usize,
    out: Option<&mut MaybeUninit<*mut Array>>,
) -> Status {
    create("iw_image_roi", out, || {
        let image = given("image", image)?;
        let region = Rect {
            x,
            y,
            width,
            height,
        };
        for_type!(pixel, "image", image.element_type(), T => {
            image.part::<T>(|view| {
                let part = ImageView::from_array(view)?.roi(region)?.as_array();
                // An added axis would broadcast against other planes.
                if view.shape().len() == 2 { part.index_axis(2, 0) } else { Ok(part) }
            })
        })
    })
}

/// The distance between rows, in bytes.
#[unsafe(no_mangle)]
pub extern "C" fn iw_image_pitch(
    image: Option<&Array>,
    out: Option<&mut MaybeUninit<usize>>,
) -> Status {
    answer("iw_image_pitch", out, || {
        let image = given("image", image)?;
        for_type!(pixel, "image", image.element_type(), T => Ok(pixels::<T>(image, "image")?.pitch_bytes()))
    })
}

/// The IW_REDUCTION_MIN, MAX, MEAN or STD of each of the image's `channels`. It waits for them.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn iw_image_statistic(
    reduction: i32,
    image: Option<&Array>,
    channels: usize,
    results: *mut f64,
) -> Status {
    guard("iw_image_statistic", || {
        let (reduction, image) = (Reduction::parse(reduction)?, given("image", image)?);
        check_list("results", results, channels)?;
        let found = for_type!(pixel, "image", image.element_type(), T => {
            statistic(reduction, pixels::<T>(image, "image")?)?
        });
        if found.len() != channels {
            fail!(
                Shape,
                "`image` has {} channels, not {channels}",
                found.len()
            );
        }
        // SAFETY: the header requires room for `channels` values at `results`, which was checked,
        // and `found` has as many.
        unsafe { results.copy_from_nonoverlapping(found.as_ptr(), channels) };
        Ok(())
    })
}

fn statistic<T: Pixel + Into<f64>>(
    reduction: Reduction,
    image: ImageView<'_, T>,
) -> Result<Vec<f64>> {
    let extremes = match reduction {
        Reduction::Mean => return Ok(image.channel_mean()?),
        Reduction::Std => return Ok(image.channel_std()?),
        Reduction::Min => image.channel_min()?,
        Reduction::Max => image.channel_max()?,
        other => fail!(
            InvalidArgument,
            "{other:?} is not a statistic of images; use iw_reduce_into"
        ),
    };
    match extremes {
        Some(extremes) => Ok(extremes.into_iter().map(T::into).collect()),
        None => fail!(Shape, "`image` has no pixels"),
    }
}

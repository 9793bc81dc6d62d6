//! Filters. A window's sides are 1 to 65,535, and tap `side / 2` of each is on the pixel.

use ironwarp::{Filter, Size};
use strum::FromRepr;

use super::sampling::border_of;
use super::{on_pixels, operands};
use crate::array::Array;
use crate::boundary::{Result, Status, constant, fail, guard, list};
use crate::element::for_type;

const MAX_TAPS: usize = u16::MAX as usize;
/// Of a window whose taps are listed.
const MAX_AREA: usize = 1 << 20;

/// Which sample of a window to keep.
#[repr(C)]
#[derive(Clone, Copy, FromRepr)]
pub enum RankFilter {
    /// The lowest. NaN wins.
    Erosion = 1,
    /// The middle one, of a window with odd sides. NaN counts as the highest.
    Median = 2,
    /// The highest. NaN wins.
    Dilation = 3,
}

fn apply(
    source: Option<&Array>,
    filter: Filter<'_>,
    (border, value): (i32, f64),
    target: Option<&Array>,
) -> Result<()> {
    let ((source, target), border) = (operands(source, target)?, border_of(border, value)?);
    on_pixels!(source, target, T => source.filter_into(target, filter, border))
}

/// A separable filter of 1 to 65,535 taps each way, with an iw_border. The taps are not flipped, and
/// tap `count / 2` is on the pixel. Sobel's are -1, 0, 1 one way and 1, 2, 1 the other.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn iw_image_filter(
    source: Option<&Array>,
    across_count: usize,
    across: *const f64,
    down_count: usize,
    down: *const f64,
    border: i32,
    border_value: f64,
    target: Option<&Array>,
) -> Status {
    guard("iw_image_filter", || {
        // SAFETY: the header requires each list to have as many values as its count, or be null.
        let (across, down) = unsafe {
            (
                &list("across", across, across_count, MAX_TAPS)?,
                &list("down", down, down_count, MAX_TAPS)?,
            )
        };
        apply(
            source,
            Filter::Separable { across, down },
            (border, border_value),
            target,
        )
    })
}

/// The sum of a window of `width` by `height`, with a weight for each tap, row by row.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn iw_image_filter_weights(
    source: Option<&Array>,
    width: usize,
    height: usize,
    weights: *const f64,
    border: i32,
    border_value: f64,
    target: Option<&Array>,
) -> Status {
    guard("iw_image_filter_weights", || {
        // SAFETY: the header requires a weight for each tap, or null.
        let weights = unsafe { list("weights", weights, width.saturating_mul(height), MAX_AREA) }?;
        apply(
            source,
            Filter::Weights(Size { width, height }, &weights),
            (border, border_value),
            target,
        )
    })
}

/// The mean of a window of `width` by `height` around each pixel.
#[unsafe(no_mangle)]
pub extern "C" fn iw_image_box_blur(
    source: Option<&Array>,
    width: usize,
    height: usize,
    border: i32,
    border_value: f64,
    target: Option<&Array>,
) -> Status {
    guard("iw_image_box_blur", || {
        apply(
            source,
            Filter::Box(Size { width, height }),
            (border, border_value),
            target,
        )
    })
}

/// A Gaussian blur over a window whose `width` and `height` are odd.
#[unsafe(no_mangle)]
pub extern "C" fn iw_image_gaussian_blur(
    source: Option<&Array>,
    width: usize,
    height: usize,
    sigma: f64,
    border: i32,
    border_value: f64,
    target: Option<&Array>,
) -> Status {
    guard("iw_image_gaussian_blur", || {
        apply(
            source,
            Filter::Gaussian(Size { width, height }, sigma),
            (border, border_value),
            target,
        )
    })
}

/// The sample of a window of `width` by `height` that an iw_rank_filter picks. `mask` is null, or but for a median,
/// has a byte for each tap, row by row. Taps under a 0 don't count.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn iw_image_rank_filter(
    source: Option<&Array>,
    filter: i32,
    width: usize,
    height: usize,
    mask: *const u8,
    border: i32,
    border_value: f64,
    target: Option<&Array>,
) -> Status {
    guard("iw_image_rank_filter", || {
        let (window, len) = (
            Size { width, height },
            if mask.is_null() {
                0
            } else {
                width.saturating_mul(height)
            },
        );
        // SAFETY: the header requires a byte for each tap, or null.
        let flags = Vec::from_iter(
            unsafe { list("mask", mask, len, MAX_AREA) }?
                .iter()
                .map(|&byte| byte != 0),
        );
        let filter = match (
            constant("iw_rank_filter", filter, RankFilter::from_repr)?,
            mask.is_null(),
        ) {
            (RankFilter::Erosion, true) => Filter::Erosion(window),
            (RankFilter::Erosion, false) => Filter::MaskedErosion(window, &flags),
            (RankFilter::Median, true) => Filter::Median(window),
            (RankFilter::Median, false) => fail!(InvalidArgument, "a median takes no `mask`"),
            (RankFilter::Dilation, true) => Filter::Dilation(window),
            (RankFilter::Dilation, false) => Filter::MaskedDilation(window, &flags),
        };
        apply(source, filter, (border, border_value), target)
    })
}

//! Checks a filter, and chooses how it is computed. That depends on the window and the types, never on the device.

use std::marker::PhantomData;

use ironwarp_kernels::functions::{
    Cast, FallingKey, FromFallingKey, FromRisingKey, Function, Mul, Not, RisingKey,
};
use ironwarp_kernels::math::double;
use ironwarp_kernels::ops::image::{Fold as Folded, Working};
use ironwarp_kernels::scalar::{Arithmetic, DType, Exact, Scalar, Stored, cast};
use smallvec::SmallVec;

use super::Filter;
use super::wide::{Wide, by_formulas};
use crate::api::array::Elements;
use crate::api::image::conversions::{job_of, narrowed, outside, plainly, through};
use crate::api::image::{Pixel, Size, working};
use crate::dispatch::job::{Job, check_same_device};
use crate::dispatch::ops::image::{Imaging, Sources};
use crate::dispatch::output::Output;
use crate::dispatch::temporary::Temporary;
use crate::error::fail;
use crate::memory::storage::Strided;
use crate::plan::image::{Fold, Method, WIDEST_SEPARABLE, WIDEST_SUM, Work};
use crate::plan::layout::Layout;
use crate::sys::float_mode::in_default_mode;
use crate::{ArrayView, ArrayViewMut, Border, Result, cpu};

const LONGEST_SIDE: usize = u16::MAX as usize;
/// Of a window whose taps are visited one by one.
const MOST_TAPS: usize = 1 << 20;
/// Up to this side, a box has the bits of its chain of taps.
const CHAINED_BOX: usize = 63;
/// From so many taps on both axes together, running sums are faster than that chain, and formulas than an erosion's.
const SUMS_FROM: usize = 30;
const FORMULAS_FROM: usize = 72;

#[derive(Clone)]
#[expect(
    clippy::large_enum_variant,
    reason = "the usual one takes no allocation"
)]
pub(super) enum Way {
    Kernel(Imaging),
    /// Down the columns into a temporary, and then along the rows.
    Twice(Box<[Imaging; 2]>),
    Formulas(Wide, [usize; 2], Border),
}

/// A filter from `T` to `U`.
pub(super) struct Route<T, U>(pub(super) Way, PhantomData<fn(T) -> U>);

/// The taps down and across.
fn sides(Size { width, height }: Size) -> Result<[usize; 2]> {
    if width.min(height) == 0 {
        fail!(
            InvalidArgument,
            "a filter needs at least one tap along each axis, not {width}x{height}"
        );
    } else if width.max(height) > LONGEST_SIDE {
        fail!(
            TooLarge,
            "{width}x{height} taps are past the limit of {LONGEST_SIDE} along an axis"
        );
    }
    Ok([height, width])
}

fn odd_sides(name: &str, window: Size) -> Result<[usize; 2]> {
    let taps = sides(window)?;
    if taps.iter().any(|side| side.is_multiple_of(2)) {
        fail!(
            InvalidArgument,
            "{name} has an odd number of taps along each axis, not {window}"
        );
    }
    Ok(taps)
}

/// Those of a window whose taps are visited one by one, and may be `listed`.
fn visited(window: Size, listed: Option<(&str, usize)>) -> Result<[usize; 2]> {
    let taps @ [down, across] = sides(window)?;
    if down * across > MOST_TAPS {
        fail!(
            TooLarge,
            "{window} taps are past the limit of {MOST_TAPS} for this filter"
        );
    } else if let Some((name, len)) = listed.filter(|listed| listed.1 != down * across) {
        fail!(
            Shape,
            "a {window} window needs {} {name}, not {len}",
            down * across
        );
    }
    Ok(taps)
}

fn gaussian_taps(count: usize, sigma: f64) -> Vec<f64> {
    // Our own `exp`, so that the taps are the same on every host.
    let distances = (0..count).map(|tap| (tap as f64 - (count / 2) as f64) / sigma);
    let heights: Vec<f64> = distances.map(|z| double::exp(-0.5 * z * z)).collect();
    let total: f64 = heights.iter().sum();
    heights.iter().map(|height| height / total).collect()
}

/// Whether a box of bytes rounds to the same byte as its exact mean does. With an odd area, that is at least
/// `1 / (2 * area)` from a tie. A partial sum errs by half of its last place, and so do three roundings of factors.
fn chain_is_exact([down, across]: [usize; 2]) -> bool {
    let of_chain = |taps: usize| {
        (1..=taps)
            .map(|nth| (1u32 << ((256 * nth - 1) / taps).ilog2()) as usize)
            .sum::<usize>()
    };
    (down * across) % 2 == 1
        && 2 * down * across * (of_chain(down) + of_chain(across) + 3 * 256)
            < 1 << f32::MANTISSA_DIGITS
}

fn weighted<T: Scalar, W: Working, U: Scalar>(
    fold: Fold,
    taps: [usize; 2],
    weights: impl Iterator<Item = W>,
    border: Border,
) -> Imaging {
    let (extension, constant) = outside(border, |value| W::constant(value).to_register());
    let work = Work::Filter {
        fold,
        taps,
        weights: weights.map(W::to_register).collect(),
    };
    Imaging {
        method: Method {
            work,
            working: W::DTYPE,
            extension,
            constant,
        },
        conversions: through::<T, W, U>(),
        scalar: 0,
        on_cpu: cpu::ops::image::fold::<W>,
    }
}

fn separable<T: Scalar, W: Working, U: Scalar>(
    down: &[f64],
    across: &[f64],
    border: Border,
) -> Result<Way> {
    let taps = sides(Size {
        width: across.len(),
        height: down.len(),
    })?;
    let [down, across] =
        [down, across].map(|weights| weights.iter().map(|&weight| W::constant(weight)));
    let of_constant = |value: f64| {
        down.clone()
            .fold(W::START, |sum, weight| sum.with(weight, W::constant(value)))
    };
    let (beside, later) = match border {
        Border::Constant(value) => (
            of_constant(value),
            Border::Constant(cast(of_constant(value))),
        ),
        other => (W::START, other),
    };
    Ok(match taps[1] <= WIDEST_SEPARABLE {
        true => Way::Kernel(weighted::<T, W, U>(
            Fold::Separable,
            taps,
            down.chain(across).chain([beside]),
            border,
        )),
        false => Way::Twice(Box::new([
            weighted::<T, W, W>(Fold::Window, [taps[0], 1], down, border),
            weighted::<W, W, U>(Fold::Window, [1, taps[1]], across, later),
        ])),
    })
}

fn boxed<T: Scalar, W: Working + Arithmetic, U: Scalar>(
    taps @ [down, across]: [usize; 2],
    border: Border,
) -> Result<Way> {
    let (is_chained, byte) = (down.max(across) <= CHAINED_BOX, |value: f64| {
        f64::from(value as u8) == value
    });
    let are_bytes =
        T::DTYPE == DType::U8 && !matches!(border, Border::Constant(value) if !byte(value));
    let may_sum = !is_chained
        || (U::DTYPE == DType::U8 && down + across >= SUMS_FROM && chain_is_exact(taps));
    if are_bytes && may_sum && down.max(across) <= WIDEST_SUM {
        let ((extension, constant), share) = (
            outside(border, |value| value as u64),
            W::constant(1.0 / (down * across) as f64),
        );
        let mean = job_of::<u32>(|job, sum| {
            let factors = [job.cast::<u32, W>(sum), job.scalar(share)];
            let mean = job.call::<Mul<W>>(&factors);
            narrowed::<W, U>(job, mean)
        });
        return Ok(Way::Kernel(Imaging {
            method: Method {
                work: Work::Filter {
                    fold: Fold::Sums,
                    taps,
                    weights: SmallVec::new(),
                },
                working: DType::U32,
                extension,
                constant,
            },
            conversions: [job_of::<u8>(Job::cast::<u8, u32>).program, mean.program],
            scalar: share.to_register(),
            on_cpu: cpu::ops::image::sums,
        }));
    }
    let [down, across] = taps.map(|count| vec![1.0 / count as f64; count]);
    if is_chained {
        separable::<T, W, U>(&down, &across, border)
    } else {
        Ok(Way::Formulas(Wide::Mean, taps, border))
    }
}

/// A filter of keys of type `K`, which `Encode` and `Decode` convert.
fn keyed<T: Scalar, K: Folded + Ord, U: Scalar, Encode, Decode>(
    work: Work,
    border: Border,
) -> Imaging
where
    Encode: Function<A = T, B = (), C = ()>,
    Decode: Function,
{
    let key =
        |value: f64| Encode::call(T::from_exact_clamped(Exact::F64(value)), (), ()).to_register();
    let (extension, constant) = outside(border, key);
    let decode = job_of::<K>(|job, key| {
        let sample = job.call::<Decode>(&[key]);
        narrowed::<T, U>(job, sample)
    });
    Imaging {
        method: Method {
            work,
            working: K::DTYPE,
            extension,
            constant,
        },
        conversions: [
            job_of::<T>(|job, sample| job.call::<Encode>(&[sample])).program,
            decode.program,
        ],
        scalar: 0,
        on_cpu: cpu::ops::image::rank::<K>,
    }
}

/// An erosion keeps the largest of keys that fall. Bytes are their own keys.
fn ranked<T: Scalar, U: Scalar>(
    fold: Fold,
    taps: [usize; 2],
    mask: &[bool],
    is_falling: bool,
    border: Border,
) -> Way {
    let work = Work::Filter {
        fold,
        taps,
        weights: mask
            .iter()
            .map(|&counts| if counts { u64::MAX } else { 0 })
            .collect(),
    };
    Way::Kernel(match (const { size_of::<T>() }, is_falling) {
        (1, false) => keyed::<u8, u8, U, Cast<u8, u8>, Cast<u8, u8>>(work, border),
        (1, true) => keyed::<u8, u8, U, Not<u8>, Not<u8>>(work, border),
        (8, false) => keyed::<f64, u64, U, RisingKey<f64>, FromRisingKey<f64>>(work, border),
        (8, true) => keyed::<f64, u64, U, FallingKey<f64>, FromFallingKey<f64>>(work, border),
        (_, false) => keyed::<T, u32, U, RisingKey<T>, FromRisingKey<T>>(work, border),
        (_, true) => keyed::<T, u32, U, FallingKey<T>, FromFallingKey<T>>(work, border),
    })
}

impl<T: Pixel, U: Pixel> Route<T, U> {
    pub(super) fn new(filter: Filter<'_>, border: Border) -> Result<Self> {
        in_default_mode(|| Self::way(filter, border)).map(|way| Self(way, PhantomData))
    }

    fn way(filter: Filter<'_>, border: Border) -> Result<Way> {
        let is_falling = matches!(filter, Filter::Erosion(_) | Filter::MaskedErosion(..));
        match filter {
            Filter::Separable { across, down } => {
                working!(W for T, U => separable::<T, W, U>(down, across, border))
            }
            Filter::Weights(window, weights) => {
                let (taps, weights) = (
                    visited(window, Some(("weights", weights.len())))?,
                    weights.iter(),
                );
                Ok(Way::Kernel(
                    working!(W for T, U => weighted::<T, W, U>(Fold::Window, taps, weights.map(|&weight| cast(weight)), border)),
                ))
            }
            Filter::Box(window) => working!(W for T, U => boxed::<T, W, U>(sides(window)?, border)),
            Filter::Gaussian(window, sigma) => {
                let taps = odd_sides("a Gaussian", window)?;
                if !(sigma > 0.0 && sigma.is_finite()) {
                    fail!(
                        InvalidArgument,
                        "sigma is {sigma}, but must be positive and finite"
                    );
                }
                let [down, across] = &taps.map(|count| gaussian_taps(count, sigma));
                Self::way(Filter::Separable { across, down }, border)
            }
            Filter::Median(window) => {
                let taps = odd_sides("a median", window).and(visited(window, None))?;
                Ok(ranked::<T, U>(
                    Fold::Median(8 * size_of::<T>() as u32),
                    taps,
                    &[],
                    false,
                    border,
                ))
            }
            Filter::Erosion(window) | Filter::Dilation(window) => Ok(match sides(window)? {
                taps if taps[0] + taps[1] < FORMULAS_FROM => {
                    ranked::<T, U>(Fold::Separable, taps, &[], is_falling, border)
                }
                taps => Way::Formulas(
                    if is_falling {
                        Wide::Lowest
                    } else {
                        Wide::Highest
                    },
                    taps,
                    border,
                ),
            }),
            Filter::MaskedErosion(window, mask) | Filter::MaskedDilation(window, mask) => {
                let taps = visited(window, Some(("flags in its mask", mask.len())))?;
                if !mask.contains(&true) {
                    fail!(InvalidArgument, "the {window} mask has no tap that is set");
                }
                Ok(ranked::<T, U>(Fold::Window, taps, mask, is_falling, border))
            }
        }
    }

    /// # Safety
    /// As for [`Imaging::store`], of one source of `T` and a result of `U`. Only a [`Way::Kernel`] has a formula before it.
    pub(super) unsafe fn store(
        way: Way,
        sources: &Sources<'_>,
        after: &Job<'_>,
        outputs: &[Output<'_>],
    ) -> Result<()> {
        let source = &sources.images[0];
        // SAFETY: the requirements are the same. A temporary is packed, and has the source's shape and the type of its use.
        unsafe {
            match way {
                Way::Kernel(imaging) => imaging.store(sources, after, outputs),
                Way::Twice(passes) => {
                    let ([first, second], layout) =
                        (*passes, Layout::packed(source.layout.shape())?);
                    let mut between =
                        Temporary::new(outputs[0].device(), &layout, first.method.working)?;
                    let images =
                        &[between
                            .written_by(layout, |out| first.store_plainly(source, &[], out))?];
                    let between = Sources {
                        images,
                        formula: None,
                        ..*sources
                    };
                    second.store(&between, after, outputs)
                }
                Way::Formulas(wide, taps, border) => {
                    let result =
                        by_formulas::<T, U>(ArrayView::new(*source), wide, taps, border)?.eval()?;
                    let mut views = vec![result.raw()];
                    after.views().skip(1).for_each(|view| views.push(view));
                    let stores = Vec::from_iter(
                        after
                            .program
                            .results
                            .iter()
                            .copied()
                            .zip(outputs.iter().copied()),
                    );
                    after.reading(views).store(&stores)
                }
            }
        }
    }

    /// # Safety
    /// Both are images with one shape, of `T` and `U`, and are apart.
    pub(super) unsafe fn store_plainly(self, source: &Strided<'_>, out: Output<'_>) -> Result<()> {
        if let Way::Formulas(wide, taps, border) = self.0 {
            check_same_device(source.device(), out.device())?;
            return ArrayViewMut::new(*out).assign(by_formulas::<T, U>(
                ArrayView::new(*source),
                wide,
                taps,
                border,
            )?);
        }
        let sources = Sources::plain(source, &[]);
        // SAFETY: an image's pixels are packed, and the job takes `U`.
        unsafe { Self::store(self.0, &sources, &plainly(out.view()), &[out]) }
    }
}

//! Resizes: along each row of the source that is needed, and then between those.

use ironwarp_kernels::ops::image::{Pixel, Profile, Ratio, Scaling, Working, held, lerp};
use ironwarp_kernels::scalar::{DType, Scalar, cast};

use super::{Buffer, Ring, Strip, Writer, for_strips};
use crate::Result;
use crate::plan::image::{ImagePlan, Work};
use crate::simd::pixels::{Samples, pick_pixels, put_pixel};
use crate::simd::taps::{BLOCK, fold_taps};
use crate::simd::vectorized;

/// The output's columns in a strip, whose tables then stay in the cache.
const COLUMNS: usize = 4096;
/// The most filtered rows that a thread keeps.
const MOST_HELD: usize = 256;

/// # Safety
/// The plan is sound and in host memory, and is of this resize.
pub(crate) unsafe fn nearest(plan: &ImagePlan) -> Result<()> {
    let ([_, height, width, _], pixel) = (plan.shape(), plan.planes[0].pixel as usize);
    for_strips(plan, [COLUMNS, 4, 1], &|writer, strips| {
        let mut out = vec![0u64; (COLUMNS.min(width) * pixel).div_ceil(8)];
        for strip in strips {
            let plane = plan.plane(strip.image);
            let [down, across] = [
                Ratio::new(plane.size[0], height as u32),
                Ratio::new(plane.size[1], width as u32),
            ];
            let offsets = Vec::from_iter(
                strip
                    .columns
                    .clone()
                    .map(|x| across.nearest(x as u32) as usize * pixel),
            );
            let mut last = None;
            for row in strip.rows.clone() {
                let y = down.nearest(row as u32);
                // SAFETY: each centre lies in the source, and the row is of this thread's strip.
                unsafe {
                    if last.replace(y) != Some(y) {
                        pick_pixels(
                            pixel,
                            plane.at(y, 0) as *const u8,
                            &offsets,
                            out.as_mut_ptr().cast(),
                        );
                    }
                    writer.write(&strip, row, &out);
                }
            }
        }
    });
    Ok(())
}

/// # Safety
/// The plan is sound and in host memory. It is a resize from `T` through `W`, and not the nearest.
pub(crate) unsafe fn resize<T: Scalar, W: Working>(plan: &ImagePlan) -> Result<()> {
    let Work::Resize(profile) = plan.method.work else {
        unreachable!("it is a resize");
    };
    let ([_, height, width, channels], [rows, columns]) = (plan.shape(), plan.planes[0].size);
    let read = if profile == Profile::Bilinear {
        1
    } else {
        (rows as usize).div_ceil(height) * (columns as usize).div_ceil(width)
    };
    for_strips(
        plan,
        [
            COLUMNS,
            (8 * profile.radius() as usize).saturating_mul(read),
            2,
        ],
        &|writer, strips| {
            let mut out = Buffer::new(COLUMNS.min(width) * channels, W::START);
            for strip in strips {
                let out = &mut out[..(strip.columns.len() * channels).next_multiple_of(BLOCK)];
                // SAFETY: the plan is sound, and the strip is this thread's.
                unsafe {
                    match profile {
                        Profile::Bilinear => bilinear::<T, W>(plan, &strip, out, writer),
                        _ => filtered::<T, W>(plan, profile, &strip, out, writer),
                    }
                }
            }
        },
    );
    Ok(())
}

/// Whether `T` is an integer type.
pub(super) const fn is_integer<T: Scalar>() -> bool {
    matches!(T::DTYPE, DType::U8 | DType::U16 | DType::I16)
}

/// # Safety
/// As for [`resize`], and the strip is this thread's.
unsafe fn bilinear<T: Scalar, W: Working>(
    plan: &ImagePlan,
    strip: &Strip,
    out: &mut [W],
    writer: &mut Writer<'_>,
) {
    let ([_, height, width, channels], plane) = (plan.shape(), plan.plane(strip.image));
    let [down, across] = [
        Ratio::new(plane.size[0], height as u32),
        Ratio::new(plane.size[1], width as u32),
    ];
    let columns = Vec::from_iter(
        strip
            .columns
            .clone()
            .map(|x| across.neighbours::<W>(x as u32, plane.size[1])),
    );
    let inner = columns.partition_point(|&([left, _], _)| {
        (left as usize + 1) * channels + 4 <= plane.size[1] as usize * channels
    });
    let starts = Vec::from_iter(
        columns[..inner]
            .iter()
            .map(|&([left, _], share)| (left as usize * channels, share)),
    );
    let mut ring = Ring::new(2, out.len(), W::START);
    for row in strip.rows.clone() {
        let (rows, share) = down.neighbours(row as u32, plane.size[0]);
        // SAFETY: the neighbours lie in the source, and the ring's rows are padded.
        unsafe {
            let rows = rows.map(|y| {
                ring.row(y as usize, |_, to| {
                    blend_across::<T, W>(
                        Samples::new(plane, y, channels),
                        &starts,
                        &columns[inner..],
                        to,
                    )
                })
            });
            blend_down::<T, W>(rows, share, out);
            writer.write(strip, row, out);
        }
    }
}

vectorized! { @without_avx512
    /// # Safety
    /// The columns lie in the row, and `to` has room for one pixel more. The first are given by their first samples,
    /// and four samples exist from their second pixels on.
    unsafe fn blend_across<T: Scalar, W: Working>(row: Samples<T>, inner: &[(usize, W)], outer: &[([u32; 2], W)], mut to: *mut W) {
        // SAFETY: both pixels of each exist, and there is room.
        unsafe {
            for &(start, share) in inner {
                let (a, b): (Pixel<W>, Pixel<W>) = (row.four(start), row.four(start + row.channels));
                put_pixel(to, #[inline(always)] |i| lerp(a[i], b[i], share, is_integer::<T>()));
                to = to.add(row.channels);
            }
            for &([left, right], share) in outer {
                let (a, b): (Pixel<W>, Pixel<W>) = (row.pixel(left), row.pixel(right));
                put_pixel(to, #[inline(always)] |i| lerp(a[i], b[i], share, is_integer::<T>()));
                to = to.add(row.channels);
            }
        }
    }
}

vectorized! {
    /// # Safety
    /// The rows are as long as `out`.
    unsafe fn blend_down<T: Scalar, W: Working>(rows: [*const W; 2], share: W, out: &mut [W]) {
        for (nth, out) in out.iter_mut().enumerate() {
            // SAFETY: both values exist.
            *out = unsafe { lerp(*rows[0].add(nth), *rows[1].add(nth), share, is_integer::<T>()) };
        }
    }
}

vectorized! { @without_avx512
    /// Appends the weights of an output, and gives its taps.
    fn append_weights<W: Working>(scaling: Scaling, output: u32, weights: &mut Vec<W>) -> [u32; 2] {
        let taps = scaling.taps(output);
        let total: W = scaling.total(output, taps);
        for tap in taps[0]..taps[1] {
            weights.push(scaling.weight::<W>(output, tap) / total);
        }
        taps
    }
}

/// # Safety
/// As for [`bilinear`].
unsafe fn filtered<T: Scalar, W: Working>(
    plan: &ImagePlan,
    profile: Profile,
    strip: &Strip,
    out: &mut [W],
    writer: &mut Writer<'_>,
) {
    let ([_, height, width, channels], plane) = (plan.shape(), plan.plane(strip.image));
    let [down, across] = [(0, height), (1, width)].map(|(axis, to)| Scaling {
        profile,
        from: plane.size[axis],
        to: to as u32,
    });
    let (mut weights, mut of_row, mut taps) = (Vec::new(), Vec::new(), Vec::new());
    let columns = Vec::from_iter(
        strip
            .columns
            .clone()
            .map(|x| append_weights::<W>(across, x as u32, &mut weights)),
    );
    let range = plan
        .range()
        .unwrap_or([f64::NEG_INFINITY, f64::INFINITY])
        .map(cast);
    let mut ring = Ring::new(
        (down.most_taps() as usize).min(MOST_HELD),
        out.len(),
        W::START,
    );
    let mut earlier = out.to_vec();
    for row in strip.rows.clone() {
        of_row.clear();
        let [first, _] = append_weights::<W>(down, row as u32, &mut of_row);
        // SAFETY: the taps lie in the source, and the ring's rows are padded.
        unsafe {
            for (nth, some) in of_row.chunks(MOST_HELD).enumerate() {
                taps.clear();
                // The sums so far go on as a first tap, which changes no bit.
                if nth > 0 {
                    earlier.copy_from_slice(out);
                    taps.push((earlier.as_ptr(), W::constant(1.0)));
                }
                for (y, &weight) in (first + (nth * MOST_HELD) as u32..).zip(some) {
                    let make = |_, to| {
                        filter_across::<T, W>(
                            Samples::new(plane, y, channels),
                            &columns,
                            &weights,
                            range,
                            to,
                        )
                    };
                    taps.push((ring.row(y as usize, make), weight));
                }
                fold_taps(&taps, out, (std::ptr::null(), 0));
            }
            out.iter_mut().for_each(|sum| *sum = held(*sum, range));
            writer.write(strip, row, out);
        }
    }
}

vectorized! { @without_avx512
    /// # Safety
    /// As for [`blend_across`], and there is a weight for each tap.
    unsafe fn filter_across<T: Scalar, W: Working>(row: Samples<T>, columns: &[[u32; 2]], weights: &[W], range: [W; 2], to: *mut W) {
        let mut weights = weights.iter();
        for (nth, &[first, end]) in columns.iter().enumerate() {
            let mut sums = [W::constant(0.0); 4];
            // SAFETY: the pixels exist, and there is room.
            unsafe {
                for (x, &weight) in (first..end).zip(&mut weights) {
                    let pixel: Pixel<W> = row.pixel(x);
                    for i in 0..4 {
                        sums[i] = sums[i].with(weight, pixel[i]);
                    }
                }
                put_pixel(to.add(nth * row.channels), #[inline(always)] |i| held(sums[i], range));
            }
        }
    }
}

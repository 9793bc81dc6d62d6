//! Warps, a pixel at a time, with its channels in a vector.

use ironwarp_kernels::ops::image::{
    Edge, Plane, Profile, Working, affine, fixed, is_inside, perspective, sample,
};
use ironwarp_kernels::scalar::Scalar;

use super::resize::is_integer;
use super::{Buffer, for_strips};
use crate::Result;
use crate::plan::image::{ImagePlan, Positions, Work};
use crate::simd::pixels::{Samples, put_pixel};
use crate::simd::vectorized;

/// Those of a strip. At any angle, the next row then finds its source in the cache.
const COLUMNS: usize = 256;

/// # Safety
/// The plan is sound and in host memory. It is a warp from `T` through `W`.
pub(crate) unsafe fn warp<T: Scalar, W: Working>(plan: &ImagePlan) -> Result<()> {
    let Work::Warp(profile, positions) = &plan.method.work else {
        unreachable!("it is a warp");
    };
    let (channels, constant) = (
        plan.shape()[3],
        W::from_register(plan.method.constant.unwrap_or(0)),
    );
    for_strips(
        plan,
        [COLUMNS, 16 * profile.radius().pow(2) as usize, 1],
        &|writer, strips| {
            let (mut out, mut found) =
                (Buffer::new(COLUMNS * channels, W::START), [[0; 2]; COLUMNS]);
            for strip in strips {
                let (source, found) = (
                    (plan.plane(strip.image), plan.edge(), constant),
                    &mut found[..strip.columns.len()],
                );
                for row in strip.rows.clone() {
                    // SAFETY: the plan is sound, and the row is of this thread's strip.
                    unsafe {
                        locate(positions, [strip.image, row, strip.columns.start], found);
                        sample_each::<T, W>(*profile, source, channels, found, out.as_mut_ptr());
                        writer.write(&strip, row, &out);
                    }
                }
            }
        },
    );
    Ok(())
}

vectorized! { @without_avx512
    /// The positions of some pixels of a row, from the one at `first` on.
    ///
    /// # Safety
    /// Listed positions exist for those.
    unsafe fn locate(positions: &Positions, first: [usize; 3], found: &mut [[i64; 2]]) {
        let [image, y, left] = first;
        for (x, found) in (left..).zip(found) {
            *found = match positions {
                Positions::Affine(matrix) => affine(*matrix, y as u32, x as u32),
                Positions::Perspective(matrix) => perspective(*matrix, y as u32, x as u32),
                Positions::Listed(walks) => walks.each_ref().map(#[inline(always)] |walk| {
                    let offset = image as isize * walk.step(0) + y as isize * walk.step(1) + x as isize * walk.step(2);
                    // SAFETY: it exists.
                    fixed(unsafe { *(walk.address.wrapping_add_signed(offset) as *const f32) }.into())
                }),
            };
        }
    }
}

vectorized! { @without_avx512
    /// # Safety
    /// The plane holds `T`, and `to` has room for one pixel more.
    unsafe fn sample_each<T: Scalar, W: Working>(profile: Profile, source: (Plane, Edge, W), channels: usize, positions: &[[i64; 2]], to: *mut W) {
        let (plane, edge, constant) = source;
        let ([height, width], integers) = (plane.size, is_integer::<T>() && !edge.is_constant);
        for (nth, &position) in positions.iter().enumerate() {
            // SAFETY: a tap is inside, or is brought there.
            unsafe {
                let value = if profile == Profile::Bilinear && is_inside(profile, position, plane.size) {
                    sample(Profile::Bilinear, position, integers, #[inline(always)] |y, x| Samples::<T>::new(plane, y as u32, channels).pixel(x as u32))
                } else {
                    sample(profile, position, integers, #[inline(always)] |y, x| match edge.replaces(y, height) | edge.replaces(x, width) {
                        true => [constant; 4],
                        false => Samples::<T>::new(plane, edge.locate(y, height), channels).pixel(edge.locate(x, width)),
                    })
                };
                put_pixel(to.add(nth * channels), #[inline(always)] |i| value[i]);
            }
        }
    }
}

//! A filter, a resize or a warp of some images, with a formula on either side.

use ironwarp_kernels::ops::image::{Edge, Extension, Plane, Profile};
use ironwarp_kernels::scalar::DType;
use smallvec::SmallVec;

use super::{Nest, Program, Step, Walk};

/// The most taps across of [`Fold::Separable`], whose halo is then half of a GPU's block.
pub(crate) const WIDEST_SEPARABLE: usize = 511;
/// The longest side of [`Fold::Sums`], likewise.
pub(crate) const WIDEST_SUM: usize = 1023;

/// What a filter makes of the window around a pixel.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Fold {
    /// Down the columns, and then along the rows. The weights are those down, those across, and what the first
    /// make of the border's constant. Keys have none.
    Separable,
    /// With a weight for each tap, row by row.
    Window,
    /// Of keys that have so many bits.
    Median(u32),
    /// Of `u32`.
    Sums,
}

/// Where a warp finds each pixel of the output. Matrices are as the kernels take them.
#[derive(Clone, Copy)]
pub(crate) enum Positions {
    Affine([[i64; 3]; 2]),
    Perspective([[f64; 3]; 3]),
    /// The rows and the columns, as `f32`, over the nest's first three loops.
    Listed([Walk; 2]),
}

#[derive(Clone)]
pub(crate) enum Work {
    /// Tap `len / 2` of each axis is on the pixel. Weights are the bits of the working type.
    Filter {
        fold: Fold,
        taps: [usize; 2],
        weights: SmallVec<[u64; 16]>,
    },
    /// `Nearest` only moves its working type, which is the source's. The others read it as a float.
    Resize(Profile),
    Warp(Profile, Positions),
}

/// What is done, whatever the images.
#[derive(Clone)]
pub(crate) struct Method {
    pub(crate) work: Work,
    /// A float, or an unsigned key.
    pub(crate) working: DType,
    pub(crate) extension: Extension,
    /// The bits of the value of everything outside the image, which replaces the extension.
    pub(crate) constant: Option<u64>,
}

/// It is *sound* on the terms of a [`MapPlan`](super::MapPlan), where the planes can be read too, are apart
/// from the outputs, and are not empty. Nor is the nest.
///
/// Sides are at most [`Edge::LONGEST`], or below 2^31 for nearest and bilinear resizes.
#[derive(Clone)]
pub(crate) struct ImagePlan {
    pub(crate) method: Method,
    /// One for each image, or one for all.
    pub(crate) planes: SmallVec<[Plane; 1]>,
    /// In the latter case, the bytes from one image to the next.
    pub(crate) step: isize,
    /// Where a filter's first output is in its source. The column is a multiple of four.
    pub(crate) origin: [usize; 2],
    /// The first gives the working type from a sample, its only input. In the second, input 0 is the result.
    pub(crate) programs: [Program; 2],
    pub(crate) scalars: SmallVec<[u64; 8]>,
    /// That of the second: over images, rows, columns and channels.
    pub(crate) nest: Nest,
}

impl ImagePlan {
    /// That of the source.
    pub(crate) fn dtype(&self) -> DType {
        let input = self.programs[0]
            .steps
            .iter()
            .find(|step| matches!(step, Step::Input(..)));
        input.expect("the first program has an input").dtype()
    }

    pub(crate) fn shape(&self) -> [usize; 4] {
        std::array::from_fn(|axis| self.nest.extents[axis])
    }

    pub(crate) fn plane(&self, image: usize) -> Plane {
        let [only] = self.planes[..] else {
            return self.planes[image];
        };
        let address = only
            .address
            .wrapping_add_signed((self.step * image as isize) as i64);
        Plane { address, ..only }
    }

    pub(crate) fn edge(&self) -> Edge {
        let Method {
            work,
            extension,
            constant,
            ..
        } = &self.method;
        let is_far = match work {
            Work::Filter { taps, .. } => {
                (0..2).any(|axis| taps[axis] / 2 >= self.planes[0].size[axis] as usize)
            }
            _ => true,
        };
        Edge {
            extension: *extension as u32,
            is_constant: constant.is_some(),
            is_far: is_far && *extension != Extension::Clamp,
        }
    }

    /// The lowest and the highest sample of the source's type, if that is an integer.
    pub(crate) fn range(&self) -> Option<[f64; 2]> {
        match self.dtype() {
            DType::U8 => Some([0.0, u8::MAX.into()]),
            DType::U16 => Some([0.0, u16::MAX.into()]),
            DType::I16 => Some([i16::MIN.into(), i16::MAX.into()]),
            _ => None,
        }
    }
}

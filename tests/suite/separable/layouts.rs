//! Sizes at the edges of threads, blocks and the CPU's pieces, and images at odd places.

use ironwarp::{Border, Image, Pixel, Rect};

use crate::separable::model::Place::{Gap, Offset};
use crate::separable::model::{Case, PLAIN, Place, cases, size};
use test_support::{Outcome, Random, Sample, assert_bits, devices};

fn widths<T: Pixel + Sample>(
    widths: impl IntoIterator<Item = usize>,
    height: usize,
    case: Case,
) -> Outcome {
    let sizes = widths.into_iter().map(|width| size(width, height));
    sizes
        .map(|size| Case { size, ..case })
        .try_for_each(Case::check::<T, T>)
}

/// A GPU block has 8 rows, or 4 of `f64`.
fn heights<T: Pixel + Sample>() -> Outcome {
    (1..=19).try_for_each(|height| widths::<T>([13], height, PLAIN))
}

fn placed<T: Pixel + Sample, U: Pixel + Sample>(
    channels: usize,
    places: &[(Place, Place)],
) -> Outcome {
    for &(source, output) in places {
        for size in [size(1, 3), size(6, 3), PLAIN.size] {
            Case {
                size,
                channels,
                source,
                output,
                ..PLAIN
            }
            .check::<T, U>()?;
        }
    }
    Ok(())
}

fn offsets<T: Pixel + Sample, U: Pixel + Sample>(channels: usize) -> Outcome {
    let pairs = (0..16).map(|pair| (Offset(pair / 4), Offset(pair % 4)));
    placed::<T, U>(channels, &pairs.collect::<Vec<_>>())
}

fn pitches<T: Pixel + Sample>(channels: usize) -> Outcome {
    placed::<T, T>(
        channels,
        &[
            (Gap(0), Gap(0)),
            (Gap(2), Offset(3)),
            (Offset(1), Gap(4)),
            (Gap(1), Gap(3)),
        ],
    )
}

const RGB: Case = Case {
    channels: 3,
    ..PLAIN
};
const SHIFTED: Case = Case {
    source: Offset(1),
    output: Offset(3),
    ..PLAIN
};
const CONSTANT: Case = Case {
    border: Border::Constant(9.0),
    ..RGB
};

// With 5 taps, a GPU block stores 1016 samples of one channel, or 1008 of three. A piece of the
// CPU has 2048.
cases! {
    narrow_u8: widths::<u8>(1..=13, 19, PLAIN);
    narrow_rgb: widths::<u8>(1..=9, 19, RGB);
    narrow_f32: widths::<f32>(1..=13, 19, PLAIN);
    low_u8: heights::<u8>();
    low_f64: heights::<f64>();
    around_a_block_u8: widths::<u8>([1015, 1016, 1017, 1020, 1024, 1025], 19, PLAIN);
    around_a_block_rgb: widths::<u8>(335..=338, 19, RGB);
    around_a_block_f64: widths::<f64>([1016, 1017], 11, PLAIN);
    around_a_shifted_block: widths::<f32>(1012..=1017, 19, SHIFTED);
    around_a_piece: widths::<f32>(2046..=2051, 3, PLAIN);
    around_a_piece_rgb: widths::<u8>(681..=685, 3, CONSTANT);

    offsets_u8: offsets::<u8, u8>(1);
    offsets_rgb: offsets::<u8, u8>(3);
    offsets_u16: offsets::<u16, u16>(2);
    offsets_f32: offsets::<f32, f32>(1);
    offsets_f64: offsets::<f64, f64>(1);
    offsets_u8_to_f64: offsets::<u8, f64>(1);
    offsets_f64_to_u8: offsets::<f64, u8>(1);
    pitches_u8: pitches::<u8>(1);
    pitches_rgb: pitches::<u8>(3);
    pitches_i16: pitches::<i16>(1);
    pitches_f32: pitches::<f32>(3);

    huge_frame: widths::<u8>([1920], 270, RGB);
    huge_column: widths::<u8>([1], 600_000, PLAIN);
    huge_row: widths::<u8>([600_000], 1, PLAIN);
}

#[test]
fn a_region_is_filtered_as_an_image_of_its_own() -> Outcome {
    let (whole, part) = (size(50, 40), size(33, 29));
    let region = |x, y| Rect {
        x,
        y,
        width: part.width,
        height: part.height,
    };
    let samples = Random::new(3).patterns::<u8>(50 * 40 * 3);
    for device in devices() {
        let image = Image::from_slice(&device, &samples, whole, 3)?;
        let (source, window) = (image.roi(region(5, 3))?, size(5, 5));
        let mut alone = Image::<u8>::zeros(&device, part, 3)?;
        source
            .to_device(&device)?
            .box_blur_into(&mut alone, window, Border::Reflect101)?;
        let mut expected = image.to_device(&device)?;
        expected.roi_mut(region(11, 7))?.copy_from(&alone)?;

        let mut out = image.to_device(&device)?;
        source.box_blur_into(&mut out.roi_mut(region(11, 7))?, window, Border::Reflect101)?;
        assert_bits(&out.to_vec()?, &expected.to_vec()?, &device);
    }
    Ok(())
}

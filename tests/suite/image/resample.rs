//! The resizes that widen their filter.

use ironwarp::Interpolation::{self, Area, CatmullRom, Lanczos3, Triangle};
use ironwarp::Pixel;
use ironwarp::prelude::*;
use test_support::{Exact, Outcome, Sample, assert_bits, devices, for_types};

use super::harness::{Picture, Report, rounded, size};

const WIDENING: [Interpolation; 4] = [Triangle, CatmullRom, Lanczos3, Area];

fn check<T: Sample + Pixel, U: Sample + Pixel>(
    report: &mut Report,
    [from, to]: [Size; 2],
    channels: usize,
    interpolation: Interpolation,
) {
    let range = [f64::NEG_INFINITY, f64::INFINITY].map(|end| {
        if matches!(T::default().exact(), Exact::Int(_)) {
            rounded::<T>(end).converted()
        } else {
            end
        }
    });
    let picture = Picture::<T>::moderate(from, channels);
    report.check_near::<T, U>(
        &format!("{interpolation:?} to {to}"),
        &picture,
        &picture.raster().resampled(to, interpolation, range),
        &|source, out| source.resize_into(out, interpolation),
    );
}

fn any_sizes<T: Sample + Pixel>() -> Outcome {
    let sizes = [
        [size(301, 97), size(41, 35)],
        [size(13, 9), size(70, 37)],
        [size(50, 20), size(20, 50)],
        [size(7, 300), size(1, 1)],
    ];
    let mut report = Report::default();
    for (nth, interpolation) in WIDENING.into_iter().enumerate() {
        let turn = nth + T::NAME.bytes().map(usize::from).sum::<usize>();
        check::<T, T>(
            &mut report,
            sizes[turn % 4],
            1 + (turn + nth) % 4,
            interpolation,
        );
    }
    Ok(())
}
for_types!(any_sizes: u8 u16 i16 f16 f32 f64);

#[test]
fn bytes_to_floats_at_any_scale() {
    let mut report = Report::default();
    for interpolation in WIDENING {
        for sizes in [
            [size(700, 120), size(40, 7)],
            [size(5000, 3), size(5, 2)],
            [size(3, 2), size(90, 66)],
            [size(64, 64), size(63, 65)],
        ] {
            check::<u8, f32>(&mut report, sizes, 3, interpolation);
        }
    }
}

#[test]
fn without_races() {
    check::<u8, u8>(
        &mut Report::default(),
        [size(3000, 40), size(9, 5)],
        2,
        Triangle,
    );
}

fn row_to<T: Sample + Pixel>(
    device: &Device,
    row: &[T],
    width: usize,
    interpolation: Interpolation,
) -> Vec<T> {
    let mut out = Image::zeros(device, size(width, 1), 1).unwrap();
    Image::from_slice(device, row, size(row.len(), 1), 1)
        .unwrap()
        .resize_into(&mut out, interpolation)
        .unwrap();
    out.to_vec().unwrap()
}

#[test]
fn stripes_and_a_step_give_pillows_values() {
    for device in devices() {
        assert_eq!(
            row_to(&device, &[255u8, 0, 0].repeat(4), 4, Triangle),
            [96, 85, 85, 64]
        );
        assert_eq!(row_to(&device, &[255u8, 0, 0].repeat(4), 4, Area), [85; 4]);
        assert_eq!(
            row_to(&device, &[[0u8; 6], [255; 6]].concat(), 6, CatmullRom),
            [0, 0, 17, 238, 255, 255]
        );
    }
}

#[test]
fn bytes_stay_in_their_range_as_floats() -> Outcome {
    for (device, [from, to]) in devices().iter().flat_map(|device| {
        [[size(12, 1), size(6, 1)], [size(1, 12), size(1, 6)]].map(|sizes| (device, sizes))
    }) {
        let mut out = Image::<f32>::zeros(device, to, 1)?;
        Image::from_slice(device, &[[0u8; 6], [255; 6]].concat(), from, 1)?
            .resize_into(&mut out, CatmullRom)?;
        assert_eq!(
            out.as_array().round().eval()?.to_vec()?,
            [0.0, 0.0, 17.0, 238.0, 255.0, 255.0],
            "{from}"
        );
    }
    Ok(())
}

#[test]
fn the_same_size_changes_nothing_and_nan_stays_within_reach() {
    for (device, interpolation) in devices()
        .iter()
        .flat_map(|device| WIDENING.map(|kind| (device, kind)))
    {
        let mut row = Picture::<f32>::moderate(size(48, 1), 1).samples;
        assert_bits(
            &row_to(device, &row, 48, interpolation),
            &row,
            format!("{interpolation:?}"),
        );
        row[21] = f32::NAN;
        let spoilt = row_to(device, &row, 24, interpolation)
            .iter()
            .filter(|value| value.is_nan())
            .count();
        assert_eq!(
            spoilt,
            [2, 4, 6, 1][WIDENING
                .iter()
                .position(|&kind| kind == interpolation)
                .unwrap()]
        );
    }
}

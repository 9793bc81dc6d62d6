//! Colour conversions, and moves of channels and pixels.

use std::ffi::c_int;

use anyhow::{Result, ensure};
use ironwarp::ColorRange::{Full, Limited};
use ironwarp::ColorStandard::{Bt601, Bt709};
use ironwarp::{ColorRange, ColorStandard, Flip, Image, Pixel, Size, Turn};

use crate::common::npp::{Plane, format_of};
use crate::npp::comparison::{Lab, SIZE, map, with_npp};
use test_support::Sample;

const MATRICES: [(&str, ColorStandard, ColorRange); 4] = [
    ("BT.601 limited", Bt601, Limited),
    ("BT.601 full", Bt601, Full),
    ("BT.709 limited", Bt709, Limited),
    ("BT.709 full", Bt709, Full),
];
/// Y, U and V whose colours give away a matrix.
const PROBES: [[u8; 3]; 5] = [
    [16, 128, 128],
    [235, 128, 128],
    [100, 128, 128],
    [100, 178, 128],
    [100, 128, 178],
];
const BLOCK: Size = Size {
    width: 2,
    height: 2,
};

fn half(size: Size) -> Size {
    Size {
        width: size.width / 2,
        height: size.height / 2,
    }
}

fn grey_of<T: Pixel + Sample>(lab: &Lab) -> Result<()> {
    let rgb = lab.noise::<T>(3)?;
    // SAFETY: the images have one size, and the types and channels that the name says.
    let theirs = |out: &mut Image<T>| unsafe {
        map!(
            lab,
            format!("nppiRGBToGray_{}C1R_Ctx", format_of(&rgb)),
            &rgb,
            out
        )
    };
    lab.trial(&format!("grey, {}", T::NAME))
        .run(|out| rgb.gray_into(out, Bt601), theirs);
    Ok(())
}

#[test]
fn grey() -> Result<()> {
    with_npp(|lab| {
        grey_of::<u8>(lab)?;
        grey_of::<f32>(lab)?;
        let (rgb, weights) = (lab.noise::<u8>(3)?, [0.2126f32, 0.7152, 0.0722]);
        lab.trial("grey with BT.709 weights").run::<u8>(
            |out| rgb.gray_into(out, Bt709),
            // SAFETY: the images have one size and the name's channels, and the host reads the
            // weights during the call.
            |out| unsafe {
                map!(
                    lab,
                    "nppiColorToGray_8u_C3C1R_Ctx",
                    &rgb,
                    out,
                    weights.as_ptr()
                )
            },
        );
        Ok(())
    })
}

/// Notes the colours that `convert` gives blocks of the probes.
fn probe(lab: &Lab, operation: &str, convert: impl Fn([u8; 3], &mut Image<u8>) -> Result<()>) {
    let color = |yuv| -> Result<_> {
        let mut out = Image::zeros(lab.device(), BLOCK, 3)?;
        convert(yuv, &mut out)?;
        Ok(out.to_vec()?[..3].to_vec())
    };
    let colors: Result<Vec<_>> = PROBES.into_iter().map(color).collect();
    lab.note(format!(
        "{operation} | {PROBES:?} give {:?}",
        colors.map_err(|error| error.to_string())
    ));
}

#[test]
fn nv12() -> Result<()> {
    with_npp(|lab| {
        let (luma, chroma) = (
            lab.noise::<u8>(1)?,
            lab.between::<u8>(half(SIZE), 2, [16.0, 241.0])?,
        );
        for operation in ["NV12ToRGB", "NV12ToRGB_709HDTV", "NV12ToRGB_709CSC"] {
            let theirs = |luma: &Image<u8>, chroma: &Image<u8>, out: &mut Image<u8>| {
                let (y, uv, to) = (
                    Plane::source(luma)?,
                    Plane::source(chroma)?,
                    Plane::target(out)?,
                );
                ensure!(y.pitch == uv.pitch, "NPP takes one pitch for both planes");
                let planes = [y.first, uv.first];
                // SAFETY: the planes make a frame of the output's size.
                unsafe {
                    lab.npp.call(
                        &format!("nppi{operation}_8u_P2C3R_Ctx"),
                        (planes.as_ptr(), y.pitch, to.first, to.pitch, to.size),
                    )
                }
            };
            for (way, standard, range) in MATRICES {
                let ours =
                    |out: &mut Image<u8>| luma.nv12_to_rgb_into(out, &chroma, standard, range);
                lab.trial(operation)
                    .way(way)
                    .shape(SIZE, 3)
                    .run(ours, |out| theirs(&luma, &chroma, out));
            }
            probe(lab, operation, |[y, u, v], out| {
                let luma = Image::from_slice(lab.device(), &[y; 4], BLOCK, 1)?;
                theirs(
                    &luma,
                    &Image::from_slice(lab.device(), &[u, v], half(BLOCK), 2)?,
                    out,
                )
            });
        }
        Ok(())
    })
}

#[test]
fn yuyv() -> Result<()> {
    with_npp(|lab| {
        let frame = lab.between::<u8>(SIZE, 2, [16.0, 236.0])?;
        for operation in ["YUV422ToRGB", "YCbCr422ToRGB"] {
            // SAFETY: the images have one size, and the channels that the name says.
            let theirs = |frame: &Image<u8>, out: &mut Image<u8>| unsafe {
                map!(lab, format!("nppi{operation}_8u_C2C3R_Ctx"), frame, out)
            };
            for (way, standard, range) in MATRICES {
                let ours = |out: &mut Image<u8>| frame.yuyv_to_rgb_into(out, standard, range);
                lab.trial(operation)
                    .way(way)
                    .shape(SIZE, 3)
                    .run(ours, |out| theirs(&frame, out));
            }
            probe(lab, operation, |[y, u, v], out| {
                theirs(
                    &Image::from_slice(lab.device(), &[y, u, y, v].repeat(2), BLOCK, 2)?,
                    out,
                )
            });
        }
        Ok(())
    })
}

#[test]
fn channel_swap() -> Result<()> {
    with_npp(|lab| {
        // An order that is not its own inverse.
        let (rgb, order) = (lab.noise::<u8>(3)?, [1 as c_int, 2, 0]);
        lab.trial("channel swap").shape(SIZE, 3).run(
            |out| rgb.select_channels_into(out, &[1, 2, 0]),
            // SAFETY: the images have one size, and the host reads the order during the call.
            |out| unsafe {
                map!(
                    lab,
                    "nppiSwapChannels_8u_C3R_Ctx",
                    &rgb,
                    out,
                    order.as_ptr()
                )
            },
        );
        Ok(())
    })
}

#[test]
fn mirrors() -> Result<()> {
    with_npp(|lab| {
        let rgb = lab.noise::<u8>(3)?;
        for (axis, case) in
            (0 as c_int..).zip(["NPP_HORIZONTAL_AXIS", "NPP_VERTICAL_AXIS", "NPP_BOTH_AXIS"])
        {
            // SAFETY: the images have one size, and the channels that the name says.
            let theirs = |out: &mut Image<u8>| unsafe {
                map!(lab, "nppiMirror_8u_C3R_Ctx", &rgb, out, axis)
            };
            let trial = lab.trial("mirror").case(case).shape(SIZE, 3);
            let ours = |out: &mut Image<u8>| match axis {
                0 => rgb.flip_into(out, Flip::Vertical),
                1 => rgb.flip_into(out, Flip::Horizontal),
                _ => rgb.rotate_into(out, Turn::Half),
            };
            trial.run(ours, theirs);
        }
        Ok(())
    })
}

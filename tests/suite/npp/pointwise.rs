//! Operations on each sample by itself.

use std::ffi::c_int;

use anyhow::Result;
use ironwarp::{Array, Image, Pixel, Size, Threshold, f16};

use crate::common::npp::{Plane, format_of};
use crate::npp::comparison::{Lab, SIZE, map, with_npp};
use test_support::{Random, Sample};

/// `NppRoundMode`.
const ROUNDINGS: [(&str, c_int); 3] = [
    ("NPP_RND_NEAR", 0),
    ("NPP_RND_FINANCIAL", 1),
    ("NPP_RND_ZERO", 2),
];
/// `NPP_CMP_GREATER`.
const GREATER: c_int = 4;
/// `NPPI_OP_ALPHA_PLUS`.
const PLUS: c_int = 5;

#[test]
fn scale_and_bias() -> Result<()> {
    with_npp(|lab| {
        let (floats, npp) = (lab.noise::<f32>(1)?, &lab.npp);
        let (trial, ours) = (lab.trial("scale and bias, f32"), |out: &mut Image<f32>| {
            floats.scale_bias_into(out, 1.2, -10.0)
        });
        trial
            .case("MulC, AddC")
            .run(ours, |out| npp.scale_bias(&floats, out, 1.2, -10.0));
        trial
            .case("ColorTwist")
            .run(ours, |out| npp.twist(&floats, out, 1.2, -10.0));
        for (channels, cases) in [
            (1, ["C1 MulC, AddC", "C1 ColorTwist", "C1"]),
            (3, ["C3 MulC, AddC", "C3 ColorTwist", "C3"]),
        ] {
            let (bytes, trial) = (
                lab.noise::<u8>(channels)?,
                lab.trial("scale and bias, u8").shape(SIZE, channels),
            );
            // The bias is even, so that a tie goes the same way before and after it.
            let ours = |out: &mut Image<u8>| bytes.scale_bias_into(out, 1.25, 10.0);
            trial
                .case(cases[0])
                .run(ours, |out| npp.scale_bias_bytes(&bytes, out, (5, 2), 10));
            trial
                .case(cases[1])
                .run(ours, |out| npp.twist(&bytes, out, 1.25, 10.0));
            let trial = lab
                .trial("u8 to unit range")
                .case(cases[2])
                .shape(SIZE, channels);
            trial.run(
                |out| bytes.scale_bias_into(out, 1.0 / 255.0, 0.0),
                |out| npp.to_unit_range(&bytes, out),
            );
        }
        let unit = lab.between::<f32>(SIZE, 1, [0.0, 1.0])?;
        lab.trial("unit range to u8").run::<u8>(
            |out| unit.scale_bias_into(out, 255.0, 0.0),
            // SAFETY: the images have one size, and the types that the name says.
            |out| unsafe { map!(lab, "nppiScale_32f8u_C1R_Ctx", &unit, out, 0f32, 1f32) },
        );
        Ok(())
    })
}

/// On quarters, so that there are ties, which run past both ends of the type.
fn round_to<U: Pixel + Sample>(lab: &Lab, range: [f64; 2]) -> Result<()> {
    let mut quarters = lab.between::<f32>(SIZE, 1, range.map(|end| 4.0 * end))?;
    quarters.as_array_mut().update(|x| x.floor() * 0.25)?;
    let odd = [
        f32::NAN,
        f32::INFINITY,
        f32::NEG_INFINITY,
        -1.0,
        1e10,
        0.5,
        1.5,
        2.5,
    ];
    let size = Size {
        width: odd.len(),
        height: 1,
    };
    let (special, mut out) = (
        Image::from_slice(lab.device(), &odd, size, 1)?,
        Image::<U>::zeros(lab.device(), size, 1)?,
    );
    let (operation, name) = (
        format!("convert to {}", U::NAME),
        format!("nppiConvert_32f{}R_Ctx", format_of(&out)),
    );
    special.convert_into(&mut out)?;
    lab.note(format!("{operation} | {odd:?} | ours {:?}", out.to_vec()?));
    for (way, mode) in ROUNDINGS {
        // SAFETY: the images have one size, and the types that the name says.
        let theirs =
            |input: &Image<f32>, out: &mut Image<U>| unsafe { map!(lab, name, input, out, mode) };
        lab.trial(&operation).way(way).run(
            |out| quarters.convert_into(out),
            |out| theirs(&quarters, out),
        );
        if theirs(&special, &mut out).is_ok() {
            lab.note(format!(
                "{operation} | the same | {way} {:?}",
                out.to_vec()?
            ));
        }
    }
    Ok(())
}

fn narrow<T: Pixel + Sample>(lab: &Lab, name: &str) -> Result<()> {
    let input = lab.between::<T>(SIZE, 1, [-100.0, 400.0])?;
    // SAFETY: the images have one size, and the types that the name says.
    let theirs = |out: &mut Image<u8>| unsafe { map!(lab, name, &input, out) };
    lab.trial(&format!("convert {} to u8", T::NAME))
        .run(|out| input.convert_into(out), theirs);
    Ok(())
}

#[test]
fn conversions() -> Result<()> {
    with_npp(|lab| {
        round_to::<u8>(lab, [-20.0, 280.0])?;
        round_to::<u16>(lab, [-1000.0, 67000.0])?;
        round_to::<i16>(lab, [-34000.0, 34000.0])?;
        narrow::<u16>(lab, "nppiConvert_16u8u_C1R_Ctx")?;
        narrow::<i16>(lab, "nppiConvert_16s8u_C1R_Ctx")?;
        let floats = lab.noise::<f32>(1)?;
        for (way, mode) in ROUNDINGS {
            // SAFETY: the images have one size, and the types that the name says.
            let theirs = |out: &mut Image<f16>| unsafe {
                map!(lab, "nppiConvert_32f16f_C1R_Ctx", &floats, out, mode)
            };
            lab.trial("convert to f16")
                .way(way)
                .run(|out| floats.convert_into(out), theirs);
        }
        Ok(())
    })
}

fn limit<T: Pixel + Sample>(lab: &Lab) -> Result<()> {
    let (input, [zero, level, high]) = (lab.noise::<T>(1)?, [0.0, 100.0, 200.0].map(T::of));
    let name = |kind| format!("nppiThreshold_{kind}_{}R_Ctx", format_of(&input));
    lab.trial("threshold, truncate").case(T::NAME).run(
        |out| input.threshold_into(out, level, Threshold::Truncate),
        // SAFETY: the images have one size, and they and the constants have the name's type.
        |out| unsafe { map!(lab, name("GT"), &input, out, level) },
    );
    lab.trial("threshold, to zero inverted").case(T::NAME).run(
        |out| input.threshold_into(out, level, Threshold::ToZeroInverted),
        // SAFETY: the images have one size, and they and the constants have the name's type.
        |out| unsafe { map!(lab, name("GTVal"), &input, out, level, zero) },
    );
    lab.trial("clamp").case(T::NAME).run(
        |out| input.clamp_into(out, level, high),
        // SAFETY: the images have one size, and they and the constants have the name's type.
        |out| unsafe {
            map!(
                lab,
                name("LTValGTVal"),
                &input,
                out,
                level,
                level,
                high,
                high
            )
        },
    );
    Ok(())
}

#[test]
fn thresholds() -> Result<()> {
    with_npp(|lab| {
        limit::<u8>(lab)?;
        limit::<f32>(lab)?;
        let input = lab.noise::<u8>(1)?;
        lab.trial("threshold, binary").run(
            |out| input.threshold_into(out, 100, Threshold::Binary(255)),
            |out| {
                let (from, to) = (Plane::source(&input)?, Plane::target(out)?);
                let arguments = (
                    from.first, from.pitch, 100u8, to.first, to.pitch, to.size, GREATER,
                );
                // SAFETY: the images have one size, and the types that the name says.
                unsafe { lab.npp.call("nppiCompareC_8u_C1R_Ctx", arguments) }
            },
        );
        Ok(())
    })
}

fn difference<T: Pixel + Sample>(lab: &Lab, high: f64) -> Result<()> {
    let (first, second) = (
        lab.between::<T>(SIZE, 1, [0.0, high])?,
        lab.between::<T>(SIZE, 1, [0.0, high])?,
    );
    lab.trial(&format!("absolute difference, {}", T::NAME)).run(
        |out| first.abs_diff_into(out, &second),
        |out| {
            let (a, b, to) = (
                Plane::source(&first)?,
                Plane::source(&second)?,
                Plane::target(out)?,
            );
            let arguments = (
                a.first, a.pitch, b.first, b.pitch, to.first, to.pitch, to.size,
            );
            // SAFETY: the images have one size, and the type that the name says.
            unsafe {
                lab.npp
                    .call(&format!("nppiAbsDiff_{}R_Ctx", format_of(out)), arguments)
            }
        },
    );
    Ok(())
}

#[test]
fn absolute_differences() -> Result<()> {
    with_npp(|lab| {
        difference::<u8>(lab, 256.0)?;
        difference::<u16>(lab, 65536.0)?;
        difference::<f32>(lab, 256.0)
    })
}

#[test]
fn weighted_sums() -> Result<()> {
    with_npp(|lab| {
        let (first, second) = (lab.noise::<f32>(1)?, lab.noise::<f32>(1)?);
        lab.trial("weighted sum, f32")
            .way("AddWeighted")
            .run::<f32>(
                |out| first.weighted_sum_into(out, &second, [0.3, 0.7], 0.0),
                |out| {
                    out.copy_from(&second)?;
                    // SAFETY: the images have one size, and the type that the name says.
                    unsafe { map!(lab, "nppiAddWeighted_32f_C1IR_Ctx", &first, out, 0.3f32) }
                },
            );
        let (first, second) = (lab.noise::<u8>(1)?, lab.noise::<u8>(1)?);
        for (way, unit) in [
            ("AlphaCompC as 255ths", 255.0),
            ("AlphaCompC as 256ths", 256.0),
        ] {
            lab.trial("weighted sum, u8").way(way).run::<u8>(
                |out| first.weighted_sum_into(out, &second, [77.0 / unit, 178.0 / unit], 0.0),
                |out| {
                    let (a, b, to) = (
                        Plane::source(&first)?,
                        Plane::source(&second)?,
                        Plane::target(out)?,
                    );
                    let arguments = (
                        a.first, a.pitch, 77u8, b.first, b.pitch, 178u8, to.first, to.pitch,
                        to.size, PLUS,
                    );
                    // SAFETY: the images have one size, and the type that the name says.
                    unsafe { lab.npp.call("nppiAlphaCompC_8u_C1R_Ctx", arguments) }
                },
            );
        }
        Ok(())
    })
}

#[test]
fn look_up() -> Result<()> {
    with_npp(|lab| {
        let input = lab.noise::<u8>(1)?;
        let table = Array::from_vec(lab.device(), Random::new(1).patterns::<u8>(256))?;
        lab.trial("look-up").run::<u8>(
            |out| input.look_up_into(out, &table),
            // SAFETY: the images have one size, and the table has an entry for all of 8 bits.
            |out| unsafe {
                map!(
                    lab,
                    "nppiLUTPalette_8u_C1R_Ctx",
                    &input,
                    out,
                    table.as_ptr(),
                    8
                )
            },
        );
        Ok(())
    })
}

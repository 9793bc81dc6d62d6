//! The extremes, the mean and the standard deviation.

use anyhow::Result;
use ironwarp::{Array, Pixel};

use crate::common::npp::{Plane, format_of};
use crate::npp::comparison::{Lab, SIZE, with_npp};
use test_support::Sample;

fn compare<T: Pixel + Sample>(lab: &Lab, range: [f64; 2]) -> Result<()> {
    let image = lab.between::<T>(SIZE, 1, range)?;
    let (from, format, case) = (
        Plane::source(&image)?,
        format_of(&image),
        format!("{} in {range:?}", T::NAME),
    );
    let scratch = |operation| -> Result<_> {
        let mut bytes = 0usize;
        // SAFETY: `bytes` is a place for the answer.
        unsafe {
            lab.npp.call(
                &format!("nppi{operation}GetBufferHostSize_{format}R_Ctx"),
                (from.size, &raw mut bytes),
            )?
        };
        Ok(Array::<u8>::zeros(lab.device(), [bytes.max(1)])?)
    };

    let (mut buffer, mut extremes) = (scratch("MinMax")?, Array::<T>::zeros(lab.device(), [2])?);
    let first = extremes.as_mut_ptr();
    let arguments = (
        from.first,
        from.pitch,
        from.size,
        first,
        first.wrapping_add(1),
        buffer.as_mut_ptr(),
    );
    // SAFETY: the buffer has the size that NPP asked for, and there is room for both results.
    unsafe {
        lab.npp
            .call(&format!("nppiMinMax_{format}R_Ctx"), arguments)?
    };
    let ours = [image.channel_min()?, image.channel_max()?]
        .map(Option::unwrap_or_default)
        .concat();
    let [ours, theirs] = [ours, extremes.to_vec()?]
        .map(|values| values.iter().map(|x| x.exact().float()).collect::<Vec<_>>());
    lab.trial("minimum and maximum")
        .case(&case)
        .values(&ours, &theirs);

    let (mut buffer, mut moments) = (
        scratch("MeanStdDev")?,
        Array::<f64>::zeros(lab.device(), [2])?,
    );
    let first = moments.as_mut_ptr();
    let arguments = (
        from.first,
        from.pitch,
        from.size,
        buffer.as_mut_ptr(),
        first,
        first.wrapping_add(1),
    );
    // SAFETY: the buffer has the size that NPP asked for, and `moments` holds both results.
    unsafe {
        lab.npp
            .call(&format!("nppiMean_StdDev_{format}R_Ctx"), arguments)?
    };
    let (theirs, deviation, count) = (
        moments.to_vec()?,
        image.channel_std()?[0],
        image.as_array().len() as f64,
    );
    lab.trial("mean")
        .case(&case)
        .values(&image.channel_mean()?, &theirs[..1]);
    let trial = lab.trial("standard deviation").case(&case);
    trial
        .way("over n, as ours")
        .values(&[deviation], &theirs[1..]);
    trial
        .way("over n - 1")
        .values(&[deviation * (count / (count - 1.0)).sqrt()], &theirs[1..]);
    Ok(())
}

#[test]
fn of_bytes() -> Result<()> {
    with_npp(|lab| compare::<u8>(lab, [3.0, 250.0]))
}

#[test]
fn of_floats() -> Result<()> {
    with_npp(|lab| compare::<f32>(lab, [-100.0, 256.0]))
}

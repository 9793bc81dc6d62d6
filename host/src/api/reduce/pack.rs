//! The memory of a GPU's `filter`. Counting first would read the input twice, so the result is packed
//! into room for a guess of its length, and fitted afterwards.

use super::transposed::{is_transposed, unless_out_of_memory};
use crate::api::array::Elements;
use crate::dispatch::capture;
use crate::dispatch::job::Job;
use crate::dispatch::output::{Output, read_back};
use crate::plan::layout::Layout;
use crate::{Array, Element, Result};

/// Values of up to this many bytes get room for all. On an H200, copying those that are kept then
/// takes about as long as the wait for a sample would.
const UNSAMPLED_BYTES: usize = 64 << 20;
/// A sample has about this many bytes: some hundreds of chunks.
const SAMPLE_BYTES: usize = 8 << 20;
/// A result keeps spare room of up to one in so many of its elements.
const SPARE_ONE_IN: usize = 8;

/// The job's second result wherever its first is set. It is on a GPU, and `layout` is not empty.
pub(super) fn pack_uncounted<T: Element>(job: &mut Job<'_>, layout: &Layout) -> Result<Array<T>> {
    capture::refuse("reading a result on the host")?;
    if job.views().any(is_transposed)
        && let Some(packed) = unless_out_of_memory(pack_evaluated(job, layout))?
    {
        return Ok(packed);
    }
    pack_by_guess(job, layout)
}

/// Has a map store the flags and the values in row-major order first.
fn pack_evaluated<T: Element>(job: &mut Job<'_>, layout: &Layout) -> Result<Array<T>> {
    let (device, [flag, value]) = (job.device(), [0, 1].map(|nth| job.program.results[nth]));
    let mut flags = None;
    let values = Array::<T>::written_by(device, *layout, |values| {
        let store = |flags: Output<'_>| job.store(&[(flag, flags), (value, values)]);
        flags = Some(Array::<bool>::written_by(device, *layout, store)?);
        Ok(())
    })?;
    let mut evaluated = Job::default();
    let inputs = flags.iter().map(Array::raw).chain([values.raw()]);
    evaluated.program.results = inputs.map(|input| evaluated.input(input)).collect();
    pack_by_guess(&evaluated, layout)
}

fn pack_by_guess<T: Element>(job: &Job<'_>, layout: &Layout) -> Result<Array<T>> {
    let attempt = |room, one_in| pack::<T>(job, layout, room, one_in);
    let len = layout.len();
    let bytes = len.saturating_mul(size_of::<T>());
    let guess = if bytes <= UNSAMPLED_BYTES {
        len
    } else {
        // Odd, so that it does not keep step with rows whose length is a power of two.
        let (_, estimate) = attempt(0, (bytes / SAMPLE_BYTES) | 1)?;
        (estimate.saturating_add(estimate / 32 + len / 256)).min(len)
    };
    let count = match unless_out_of_memory(attempt(guess, 1))? {
        None => attempt(0, 1)?.1,
        Some((_, count)) if count > guess => count,
        Some((values, count)) if guess - count <= count / SPARE_ONE_IN => {
            return Ok(values.truncated(count));
        }
        Some((values, count)) => match unless_out_of_memory(values.truncated(count).to_array())? {
            Some(fitted) => return Ok(fitted),
            None => count,
        },
    };
    pack_counted(job, layout, count)
}

/// [`pack_uncounted`], where it is known to keep `count` elements.
pub(super) fn pack_counted<T: Element>(
    job: &Job<'_>,
    layout: &Layout,
    count: usize,
) -> Result<Array<T>> {
    Ok(pack(job, layout, count, 1)?.0)
}

/// An array of `room` elements and the count of [`Job::pack`], up to which they are written.
fn pack<T: Element>(
    job: &Job<'_>,
    layout: &Layout,
    room: usize,
    one_in: usize,
) -> Result<(Array<T>, usize)> {
    let (device, mut count) = (job.device(), 0u64);
    let values = Array::written_by(device, Layout::vector(room), |out| {
        count = read_back(device, |count| job.pack(layout, one_in, (out, count)), None)?;
        Ok(())
    })?;
    Ok((values, count as usize))
}

//! Copies from one device to another.

use super::staged;
use crate::Result;
use crate::dispatch::order::enter;
use crate::dispatch::output::Output;
use crate::memory::device::{Backend, Device};
use crate::memory::storage::{Storage, Strided};
use crate::plan::layout::Layout;
use crate::plan::{self, Direction, Usage};

/// Layouts that the driver can't copy are packed first, this many bytes at a time.
const STAGING_BYTES: usize = 32 << 20;
/// The copy engines move shorter rows so slowly that packing them first is faster.
const SHORTEST_ROW_BYTES: usize = 256;

/// Up to this size, the driver's own staging is as fast as ours.
const LARGEST_UNSTAGED: usize = 256 << 10;

/// # Safety
/// The views have one shape and type, and this thread has `to` to itself.
pub(super) unsafe fn copy(from: &Strided<'_>, to: &Strided<'_>) -> Result<()> {
    let (layout, size) = (&from.layout, from.source.size());
    if layout.len() == 0 {
        return Ok(());
    }
    let both_gpus = from.device().is_gpu() && to.device().is_gpu();
    if let Some(rows) = Rows::of(layout, &to.layout, size).filter(|_| !both_gpus) {
        // SAFETY: these are the rows of the two views, and `to` may be written.
        return unsafe { rows.copy(from, to) };
    }
    if layout.len().saturating_mul(size) > STAGING_BYTES {
        let axis = layout
            .shape()
            .iter()
            .position(|&extent| extent > 1)
            .unwrap_or(0);
        let extent = layout.shape()[axis];
        for half in [0..extent / 2, extent / 2..extent] {
            let from = from.part(layout.slice(axis, half.clone())?);
            // SAFETY: both halves are cut alike, and a part of `to` may be written.
            unsafe { copy(&from, &to.part(to.layout.slice(axis, half)?))? };
        }
        return Ok(());
    }
    let device = match layout.is_contiguous() {
        _ if both_gpus => &Device::cpu(),
        true => to.device(),
        false => from.device(),
    };
    let layout = Layout::packed(layout.shape())?;
    let storage = &Storage::new(device, &layout, from.source.dtype(), false)?;
    let staged = Strided::of(storage, from.source, layout);
    // SAFETY: `staged` is new, and is written before it is read. This thread has `to` to itself.
    unsafe {
        super::copy(from, Output::new(&staged))?;
        super::copy(&staged, Output::new(to))
    }
}

/// A copy of evenly spaced rows.
struct Rows {
    count: usize,
    bytes: usize,
    /// At the source and at the destination.
    pitches: (usize, usize),
}

impl Rows {
    fn of(from: &Layout, to: &Layout, size: usize) -> Option<Self> {
        let (mut len, mut count, mut pitches) = (1, 1, (0, 0));
        for ((extent, a), (_, b)) in from.axes().rev().zip(to.axes().rev()) {
            let times = |pitch: isize| pitch.wrapping_mul(count as isize);
            if extent == 1 || (count == 1 && a == len && b == len) {
                len *= extent as isize;
                continue;
            } else if count == 1 && a >= len && b >= len {
                pitches = (a, b);
            } else if count == 1 || (a, b) != (times(pitches.0), times(pitches.1)) {
                return None;
            }
            count *= extent;
        }
        let [bytes, from_pitch, to_pitch] =
            [len, pitches.0.max(len), pitches.1.max(len)].map(|n| n as usize * size);
        (count == 1 || bytes >= SHORTEST_ROW_BYTES).then_some(Self {
            count,
            bytes,
            pitches: (from_pitch, to_pitch),
        })
    }

    /// # Safety
    /// These are the rows of the two views, and the caller has `to` to itself.
    unsafe fn copy(&self, from: &Strided<'_>, to: &Strided<'_>) -> Result<()> {
        let (direction, host, device) = match to.device().is_gpu() {
            true => (Direction::Upload, from, to),
            false => (Direction::Download, to, from),
        };
        let Backend::Cuda(stream) = device.device().backend() else {
            unreachable!("one side is the host and the other a GPU");
        };
        let (on, usage, (host_pitch, device_pitch)) = match direction {
            Direction::Upload => (enter(stream, [], [to])?, Usage::Read, self.pitches),
            Direction::Download => (
                enter(stream, [from], [])?,
                Usage::Write,
                (self.pitches.1, self.pitches.0),
            ),
        };
        let rows = plan::Rows {
            host: host.address,
            host_pitch,
            device: device.address as u64,
            device_pitch,
            row_bytes: self.bytes,
            count: self.count,
        };
        if let Some(pinned) = host.storage.get().pinned_memory() {
            // SAFETY: the device's rows are ordered, and the array keeps the host away until the copy is done.
            return pinned.queue(&on, usage, || unsafe { on.start_copy(rows, direction) });
        }
        let span = host.address..host.address + (self.count - 1) * host_pitch + self.bytes;
        if self.count * self.bytes <= LARGEST_UNSTAGED
            || stream.gpu().address_of_pinned(span)?.is_some()
        {
            // SAFETY: the device's rows are ordered, and the host's stay borrowed until this has waited.
            return unsafe { on.copy(rows, direction) };
        }
        // On the host, so that no slot is ever held up by a long queue.
        on.finish()?;
        // SAFETY: the rows are those of the two views, and the work that conflicts has finished.
        unsafe { staged::copy(stream.gpu(), rows, direction) }
    }
}

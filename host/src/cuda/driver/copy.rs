//! Copies between the host and a device, and clearing device memory.

use std::ptr;

use cust::sys::{CUDA_MEMCPY2D, CUmemorytype};

use super::graph::Node;
use super::status::{Status, call};
use super::stream::Entered;
use crate::Result;
use crate::plan::{Direction, Rows};

/// The driver documents no limit on a copy's height. This stays within that of a grid.
const MAX_ROWS: usize = 65_535;

impl Rows {
    /// Cuts the rows into pieces that one driver call takes: a single row, or several whose
    /// pitches are at least a row and which span no more than `max_pitch`.
    fn pieces(mut self, max_pitch: usize) -> impl Iterator<Item = Self> {
        let narrow = self.host_pitch.min(self.device_pitch);
        let wide = self.host_pitch.max(self.device_pitch);
        let step = if self.row_bytes == 0 || self.count == 0 {
            self.count = 0;
            1
        } else if narrow < self.row_bytes {
            1
        } else if wide == self.row_bytes {
            self.row_bytes *= self.count;
            self.count = 1;
            1
        } else {
            (max_pitch / wide).clamp(1, MAX_ROWS)
        };
        (0..self.count).step_by(step).map(move |first| Self {
            host: self.host + first * self.host_pitch,
            device: self.device + (first * self.device_pitch) as u64,
            count: step.min(self.count - first),
            ..self
        })
    }

    fn describe(self, direction: Direction) -> CUDA_MEMCPY2D {
        let host = (
            CUmemorytype::CU_MEMORYTYPE_HOST,
            self.host as *mut u8,
            0,
            self.host_pitch,
        );
        let device = (
            CUmemorytype::CU_MEMORYTYPE_DEVICE,
            ptr::null_mut(),
            self.device,
            self.device_pitch,
        );
        let (from, to) = match direction {
            Direction::Upload => (host, device),
            Direction::Download => (device, host),
        };
        CUDA_MEMCPY2D {
            srcXInBytes: 0,
            srcY: 0,
            srcMemoryType: from.0,
            srcHost: from.1.cast(),
            srcDevice: from.2,
            srcArray: ptr::null_mut(),
            srcPitch: from.3,
            dstXInBytes: 0,
            dstY: 0,
            dstMemoryType: to.0,
            dstHost: to.1.cast(),
            dstDevice: to.2,
            dstArray: ptr::null_mut(),
            dstPitch: to.3,
            WidthInBytes: self.row_bytes,
            Height: self.count,
        }
    }
}

impl Entered<'_> {
    /// Copies `from` to the device.
    ///
    /// # Safety
    ///
    /// `to` has room for it, in memory of this GPU that has been ordered on `self` for writing.
    pub(crate) unsafe fn upload(&self, to: u64, from: &[u8]) -> Result<()> {
        let rows = Rows::one(from.as_ptr().expose_provenance(), to, from.len());
        // SAFETY: `from` is borrowed and only read, and this function requires room at `to`.
        unsafe { self.copy(rows, Direction::Upload) }
    }

    /// Clears `bytes` bytes without waiting, or while a graph is being recorded, adds that to it.
    ///
    /// # Safety
    ///
    /// As for [`Self::upload`].
    pub(crate) unsafe fn zero(&self, address: u64, bytes: usize) -> Result<()> {
        if bytes != 0 && self.is_recording() {
            self.record_node(Node::Zero { address, bytes });
            return Ok(());
        }
        // SAFETY: this function requires that many bytes of device memory that are ordered on this
        // stream.
        unsafe { self.zero_unrecorded(address, bytes) }
    }

    /// # Safety
    ///
    /// As for [`Self::upload`].
    pub(crate) unsafe fn zero_unrecorded(&self, address: u64, bytes: usize) -> Result<()> {
        if bytes != 0 {
            // SAFETY: this function requires that many bytes of device memory that are ordered on
            // this stream.
            unsafe { call!(cuMemsetD8Async(address, 0, bytes, self.stream().handle)) }?;
        }
        Ok(())
    }

    /// Copies rows, and waits for the stream. The driver may use pinned memory long after a call,
    /// and doesn't promise otherwise for pageable memory.
    ///
    /// # Safety
    ///
    /// Every row can be read at its source and written at its destination. The device's memory
    /// has been ordered on `self`.
    pub(crate) unsafe fn copy(&self, rows: Rows, direction: Direction) -> Result<()> {
        // SAFETY: the rows are valid during this call, which waits for the copy even if it fails.
        match unsafe { self.start_copy(rows, direction) } {
            Ok(()) => self.finish(),
            // Earlier pieces may be in flight.
            Err(error) => {
                let _ = self.drain();
                Err(error)
            }
        }
    }

    /// # Safety
    ///
    /// As for [`Self::copy`], until the stream has run it, and also after a failure.
    pub(crate) unsafe fn start_copy(&self, rows: Rows, direction: Direction) -> Result<()> {
        let mut pieces = rows.pieces(self.stream().gpu().max_pitch);
        // SAFETY: each piece is some of the rows, which stay valid until the stream has run it.
        Ok(pieces.try_for_each(|piece| unsafe { self.submit(piece, direction) })?)
    }

    /// # Safety
    ///
    /// As for [`Self::copy`], until the stream has finished.
    unsafe fn submit(&self, piece: Rows, direction: Direction) -> Status {
        let stream = self.stream().handle;
        let (host, device, bytes) = (piece.host as *mut _, piece.device, piece.row_bytes);
        // SAFETY: the stream is live, and this function requires both ends of the piece to outlast
        // the copy.
        unsafe {
            match (piece.count, direction) {
                (1, Direction::Upload) => call!(cuMemcpyHtoDAsync_v2(device, host, bytes, stream)),
                (1, Direction::Download) => {
                    call!(cuMemcpyDtoHAsync_v2(host, device, bytes, stream))
                }
                _ => call!(cuMemcpy2DAsync_v2(&piece.describe(direction), stream)),
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Each piece's offsets on the host and on the device, its bytes in a row, and its rows.
    fn cut(pitches: [usize; 2], row_bytes: usize, count: usize) -> Vec<(usize, u64, usize, usize)> {
        let [host_pitch, device_pitch] = pitches;
        let rows = Rows {
            host: 0,
            host_pitch,
            device: 0,
            device_pitch,
            row_bytes,
            count,
        };
        let summary = |piece: Rows| (piece.host, piece.device, piece.row_bytes, piece.count);
        rows.pieces(1 << 20).map(summary).collect()
    }

    #[test]
    fn rows_are_cut_to_what_the_driver_takes() {
        assert_eq!(cut([0, 0], 0, 5), []);
        assert_eq!(cut([4, 4], 4, 0), []);
        assert_eq!(cut([4, 4], 4, 100_000), [(0, 0, 400_000, 1)]);
        assert_eq!(
            cut([3, 4], 3, 65_537),
            [(0, 0, 3, 65_535), (196_605, 262_140, 3, 2)]
        );
        assert_eq!(cut([0, 4], 4, 2), [(0, 0, 4, 1), (0, 4, 4, 1)]);
        assert_eq!(cut([4, 1 << 21], 4, 2), [(0, 0, 4, 1), (4, 1 << 21, 4, 1)]);
        assert_eq!(cut([1 << 19, 4], 4, 3), [(0, 0, 4, 2), (1 << 20, 8, 4, 1)]);
    }
}

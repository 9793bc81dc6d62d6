//! Copies between pageable memory and a GPU, through page-locked chunks that several threads fill.

use std::ptr;

use ironwarp_kernels::scalar::DType;

use crate::Result;
use crate::cuda::{Entered, Gpu, GpuPlan};
use crate::dispatch::pipeline::{self, Stages};
use crate::plan::{Direction, MapPlan, Nest, Program, Rows};

/// From this size, a kernel moves the chunks of an aligned run. An H100's copy engines pause between
/// chunks and reach 33 GB/s, where kernels reach 45, but the kernel has to be compiled once.
const LEAST_FOR_A_KERNEL: usize = 32 << 20;
/// That of a kernel's widest accesses.
const ALIGNMENT: u64 = 16;

/// Rows, cut into chunks: some whole rows, or a part of one.
struct Staged {
    rows: Rows,
    direction: Direction,
    rows_per_chunk: usize,
    bytes_per_row: usize,
    /// What moves a chunk across the link, unless the copy engines do.
    kernel: Option<Program>,
}

impl Staged {
    fn new(rows: Rows, direction: Direction, chunk_bytes: usize) -> Self {
        let suits_a_kernel = rows.count == 1
            && rows.row_bytes >= LEAST_FOR_A_KERNEL
            && rows.device.is_multiple_of(ALIGNMENT);
        Self {
            rows,
            direction,
            rows_per_chunk: (chunk_bytes / rows.row_bytes).max(1),
            bytes_per_row: chunk_bytes.min(rows.row_bytes),
            kernel: suits_a_kernel.then(|| Program::copying([DType::U8])),
        }
    }

    fn across(&self) -> usize {
        self.rows.row_bytes.div_ceil(self.bytes_per_row)
    }

    fn chunks(&self) -> usize {
        self.across() * self.rows.count.div_ceil(self.rows_per_chunk)
    }

    fn chunk(&self, number: usize) -> Rows {
        let row = number / self.across() * self.rows_per_chunk;
        let (byte, all) = (number % self.across() * self.bytes_per_row, self.rows);
        Rows {
            host: all.host + row * all.host_pitch + byte,
            device: all.device + (row * all.device_pitch + byte) as u64,
            row_bytes: self.bytes_per_row.min(all.row_bytes - byte),
            count: self.rows_per_chunk.min(all.count - row),
            ..all
        }
    }

    /// Copies between the host's rows and the slot, where they are packed.
    fn copy_on_host(&self, rows: Rows, slot: usize) {
        for row in 0..rows.count {
            let (host, staged) = (
                rows.host + row * rows.host_pitch,
                slot + row * rows.row_bytes,
            );
            let (from, to) = match self.direction {
                Direction::Upload => (host, staged),
                Direction::Download => (staged, host),
            };
            // SAFETY: `copy` requires a valid row on the host, and the slot is this thread's.
            unsafe { ptr::copy_nonoverlapping(from as *const u8, to as *mut u8, rows.row_bytes) };
        }
    }
}

impl Stages for Staged {
    fn submit(&self, chunk: usize, slot: usize, on: &Entered<'_>) -> Result<()> {
        let rows = self.chunk(chunk);
        if self.direction == Direction::Upload {
            self.copy_on_host(rows, slot);
        }
        if let Some(program) = &self.kernel {
            let device = rows.device as usize;
            let ends = match self.direction {
                Direction::Upload => [slot, device],
                Direction::Download => [device, slot],
            };
            let plan = MapPlan {
                program,
                scalars: &[],
                nest: Nest::contiguous(DType::U8, ends, rows.row_bytes),
            };
            // SAFETY: `copy` requires valid rows on the device. Kernels can reach a slot, and the
            // pipeline waits before it reuses one.
            return unsafe { plan.queue(on) };
        }
        let staged = Rows {
            host: slot,
            host_pitch: rows.row_bytes,
            ..rows
        };
        // SAFETY: `copy` requires valid rows on the device, and the pipeline waits for the slot.
        unsafe { on.start_copy(staged, self.direction) }
    }

    fn collect(&self, chunk: usize, slot: usize) {
        if self.direction == Direction::Download {
            self.copy_on_host(self.chunk(chunk), slot);
        }
    }
}

/// Copies rows that are not empty, and waits for that.
///
/// # Safety
/// Every row can be read at its source and written at its destination. No queued work conflicts
/// with that.
pub(super) unsafe fn copy(gpu: &'static Gpu, rows: Rows, direction: Direction) -> Result<()> {
    let staged = Staged::new(
        rows,
        direction,
        pipeline::chunk_bytes(rows.count * rows.row_bytes),
    );
    pipeline::run(gpu, staged.chunks(), true, &staged)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn chunks_cover_each_byte_of_each_row_once() {
        for (row_bytes, count) in [(1, 1), (16, 1), (17, 1), (100, 3), (5, 7), (16, 4), (9, 2)] {
            let rows = Rows {
                host_pitch: 101,
                device_pitch: 128,
                count,
                ..Rows::one(0, 0, row_bytes)
            };
            let bytes = |rows: Rows| {
                (0..rows.count * rows.row_bytes).map(move |i| {
                    let (row, byte) = (i / rows.row_bytes, i % rows.row_bytes);
                    (
                        rows.host + row * 101 + byte,
                        rows.device as usize + row * 128 + byte,
                    )
                })
            };
            let staged = Staged::new(rows, Direction::Upload, 16);
            let chunks = (0..staged.chunks()).map(|number| staged.chunk(number));
            assert!(
                chunks
                    .clone()
                    .all(|chunk| chunk.count * chunk.row_bytes <= 16)
            );
            assert!(
                chunks.flat_map(bytes).eq(bytes(rows)),
                "{count} rows of {row_bytes}"
            );
        }
    }
}

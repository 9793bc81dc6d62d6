//! Measures a machine's rates, in about a tenth of a second.

use std::time::Instant;

use ironwarp_kernels::functions::Exp;
use ironwarp_kernels::scalar::DType;

use super::model::Rates;
use super::{Pass, streaming};
use crate::Result;
use crate::cpu;
use crate::cuda::{self, Gpu};
use crate::plan::{Function, MapPlan, Nest, Program, Step};
use crate::sys::allocation::HostBuffer;

/// Of the input, and of the output. Both together are past most caches.
const BYTES: usize = 16 << 20;
const TRIES: usize = 5;

/// A program of `f32` that takes `exp` of its input this many times.
fn exponentials(count: u16) -> Program {
    let calls = (0..count).map(|last| Step::call(Function::of::<Exp<f32>>(), &[last]));
    Program {
        steps: [Step::Input(0, DType::F32)]
            .into_iter()
            .chain(calls)
            .collect(),
        results: [count].into_iter().collect(),
    }
}

/// The least time of `program` on the CPU or through `gpu`, from `bytes` at `address` to the next
/// as many.
///
/// # Safety
/// The caller has that memory to itself, and it is initialised.
unsafe fn seconds(
    gpu: Option<&'static Gpu>,
    program: &Program,
    address: usize,
    bytes: usize,
) -> Result<f64> {
    let nest = Nest::contiguous(
        DType::F32,
        [address, address + bytes],
        bytes / size_of::<f32>(),
    );
    let mut least = f64::INFINITY;
    for _ in 0..TRIES {
        let (plan, start) = (
            MapPlan {
                program,
                scalars: &[],
                nest: nest.clone(),
            },
            Instant::now(),
        );
        // SAFETY: the plan covers the two runs of host memory, which the caller has to itself.
        unsafe {
            match gpu {
                Some(gpu) => streaming::run(gpu, &streaming::cut(gpu, Ok(Pass::Map(&plan)))?)?,
                None => cpu::ops::map::map(plan),
            }
        }
        least = least.min(start.elapsed().as_secs_f64());
    }
    Ok(least.max(1e-9))
}

pub(super) fn rates(gpu: &'static Gpu) -> Result<Rates> {
    let (pageable, pinned) = (
        HostBuffer::new(2 * BYTES, false)?,
        cuda::allocate_pinned(gpu, BYTES)?,
    );
    let (host, locked, gpu) = (pageable.address(), pinned.address(), Some(gpu));
    let (copy, heavy, bytes) = (&exponentials(0), &exponentials(4), BYTES as f64);
    let instructions = (BYTES / size_of::<f32>() * heavy.cost()) as f64;
    // SAFETY: both buffers are ours, and large enough.
    unsafe {
        // Pages that were never written would all be one page of zeros, in the cache.
        (host as *mut u8).write_bytes(0x3f, 2 * BYTES);
        Ok(Rates {
            instructions: instructions / seconds(None, heavy, host, BYTES)?,
            bytes: 2.0 * bytes / seconds(None, copy, host, BYTES)?,
            round_trips: 1.0 / seconds(gpu, copy, locked, 4096)?,
            link_bytes: bytes / 2.0 / seconds(gpu, copy, locked, BYTES / 2)?,
            staged_bytes: 2.0 * bytes / seconds(gpu, copy, host, BYTES)?,
        })
    }
}

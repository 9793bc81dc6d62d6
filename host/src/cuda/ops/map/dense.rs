//! Repeats of a pass over contiguous operands, without planning it again.
//!
//! For a small array, planning takes a fifth as long as the launch. The plan depends only on the
//! program, the length and each operand's place in a cache line, so it is kept under those.

use std::sync::Arc;

use smallvec::SmallVec;

use super::launch::{MapLaunch, Order};
use super::pattern::CACHE_LINE;
use crate::Result;
use crate::cuda::codegen::Arg;
use crate::cuda::driver::{Entered, Kernel};
use crate::cuda::ops::GpuPlan;
use crate::cuda::runtime::launch::{self, Arguments, Launch};
use crate::plan::{Blocks, MapPlan, Program, Source};
use crate::sys::cache::{Cache, Key};

/// Few, as each keeps its kernel loaded. `None` for a stencil, whose kernel depends on how far apart
/// its inputs are.
static PREPARED: Cache<Option<Prepared>> = Cache::new(64);

struct Prepared {
    kernel: Arc<Kernel>,
    grid: Blocks,
    /// The arguments before the operands' addresses, which the scalars follow.
    geometry: SmallVec<[u64; 4]>,
}

/// Queues a map of `len` contiguous elements, two or more, of each of `operands`: the
/// inputs and then the outputs, with their addresses. `plan` is called only if it is needed.
///
/// # Safety
/// As for [`GpuPlan::queue`](crate::cuda::GpuPlan::queue).
#[inline]
pub(crate) unsafe fn map_dense<'p>(
    on: &Entered<'_>,
    (program, scalars): (&Program, &[u64]),
    operands: impl Iterator<Item = (Source, usize)> + Clone,
    len: usize,
    plan: impl Fn() -> Result<MapPlan<'p>>,
) -> Result<()> {
    let mut key = Key::default();
    key.add((on.stream().gpu().ordinal(), len, program));
    for (source, address) in operands.clone() {
        let kind = if source == Source::Counter {
            1 + usize::from(address == 0)
        } else {
            0
        };
        key.add(4 * (address % CACHE_LINE) + kind);
    }
    let prepared = PREPARED.get_or_make(&key, || prepare(on, plan()?))?;
    let Some(prepared) = &*prepared else {
        // SAFETY: the two functions have the same requirements.
        return unsafe { plan()?.queue(on) };
    };

    let mut arguments = Arguments::new();
    prepared
        .geometry
        .iter()
        .for_each(|&value| arguments.push(value));
    operands.for_each(|(_, address)| arguments.push(address as u64));
    scalars.iter().for_each(|&value| arguments.push(value));
    // SAFETY: these are the arguments that planning would give, and this function requires the
    // operands to outlast the work.
    unsafe { launch::start_kernel(on, &prepared.kernel, prepared.grid, &arguments) }
}

#[cold]
fn prepare(on: &Entered<'_>, mut plan: MapPlan<'_>) -> Result<Option<Prepared>> {
    let launch = MapLaunch::new(&mut plan, on.stream().gpu().cache_bytes);
    if matches!(&launch.order, Order::Patches(patches) if !patches.form.shifts.is_empty()) {
        return Ok(None);
    }
    let (mut geometry, mut arguments) = (SmallVec::new(), 0);
    launch.arguments(&mut |name, value| {
        geometry.extend(matches!(name, Arg::Named(_)).then_some(value));
        arguments += 1;
    });
    Ok(Some(Prepared {
        kernel: launch::kernel(on, &launch, arguments)?,
        grid: launch.grid()?,
        geometry,
    }))
}

//! The launch of an elementwise pass. It is a pure function of the plan and the cache's size.

use ironwarp_kernels::ops::THREADS;
use ironwarp_kernels::ops::map::MapGrid;

use super::flat::FlatLaunch;
use super::geometry::PatchLaunch;
use super::pattern::CACHE_LINE;
use crate::Result;
use crate::cuda::codegen::{Arg, Joiner, Reg, divisor_arguments, floor_power_of_two};
use crate::cuda::runtime::launch::{Launch, linear_grid};
use crate::plan::{Blocks, MapPlan, Nest, Source, Walk};
use crate::sys::cache::Key;

/// About the most instructions of a thread's patches. It bounds registers and compile time.
const INSTRUCTIONS: usize = 1024;
/// With fewer elements than a GPU has threads, as in a border, each would only wait for its loads in turn.
const FEW_GATHERED: usize = 1 << 16;

pub(super) struct MapLaunch<'p> {
    plan: &'p MapPlan<'p>,
    pub(super) order: Order<'p>,
    pub(super) grid: MapGrid,
    /// How many equal parts of the body advance side by side.
    pub(super) streams: usize,
}

/// How threads find their elements.
pub(super) enum Order<'p> {
    Patches(PatchLaunch<'p>),
    /// For any layout that patches don't suit.
    Flat(FlatLaunch<'p>),
}

/// The turns of the loops among the first `axes` that come back to an input's cache lines only after
/// those have left the cache. Side by side, they read that input once.
fn streams(nest: &Nest, axes: usize, cache_bytes: usize) -> usize {
    let returns_late = |walk: &Walk, axis: usize| {
        let (mut elements, mut reach) = (1usize, 0usize);
        for inside in (axis + 1..nest.rank).filter(|&inside| walk.strides[inside] != 0) {
            elements *= nest.extents[inside];
            reach += nest.extents[inside] * walk.step(inside).unsigned_abs();
        }
        walk.step(axis).unsigned_abs() < CACHE_LINE
            && reach.min(elements.saturating_mul(CACHE_LINE / 2)) > cache_bytes / 4
    };
    let inputs =
        || (nest.walks[..nest.inputs].iter()).filter(|walk| walk.source != Source::Counter);
    let innermost = (0..axes).rfind(|&axis| inputs().any(|walk| returns_late(walk, axis)));
    innermost.map_or(1, |axis| nest.extents[..=axis].iter().product())
}

impl<'p> MapLaunch<'p> {
    /// The launch for a GPU with that much L2 cache. It may reorder the plan's loops.
    pub(super) fn new(plan: &'p mut MapPlan<'_>, cache_bytes: usize) -> Self {
        // The most elements of a thread.
        let budget = match plan.program.has_loads() && plan.nest.len() < FEW_GATHERED {
            true => 1,
            false => floor_power_of_two(INSTRUCTIONS / plan.program.cost()),
        };
        let (grid, outer_axes, order) = match super::patch::choose(plan, budget, cache_bytes) {
            Some(patches) => {
                let launch = PatchLaunch::new(plan, patches, budget);
                (launch.grid, launch.outer_axes(), Order::Patches(launch))
            }
            None => {
                let launch = FlatLaunch::new(plan, budget);
                (launch.grid, plan.nest.rank - 1, Order::Flat(launch))
            }
        };
        Self {
            plan,
            order,
            grid,
            streams: streams(&plan.nest, outer_axes, cache_bytes),
        }
    }

    pub(super) fn join_rim(&self, joiner: &mut impl Joiner, element: Reg) {
        match &self.order {
            Order::Patches(launch) => launch.join_rim(joiner, element),
            Order::Flat(launch) => launch.join_rim(joiner, element),
        }
    }

    pub(super) fn join_patches(&self, joiner: &mut impl Joiner, mut first: Reg) {
        if self.streams > 1 {
            let [value, magic, shift] = joiner.divisor(("streams", 0));
            let (unroll, length) = (self.grid.unroll.into(), joiner.named("stream_blocks"));
            let inputs = [first, value, magic, shift, Reg::Constant(unroll), length];
            first = joiner.call("interleave", &inputs)[0];
        }
        let mut patches = vec![(first, Reg::TRUE)];
        for nth in 1..self.grid.unroll as usize {
            let found = joiner.call("nth_patch", &[first, Reg::of(nth), joiner.named("patches")]);
            patches.push((found[0], found[1]));
        }
        match &self.order {
            Order::Patches(launch) => launch.join_patches(joiner, &patches),
            Order::Flat(launch) => launch.join_patches(joiner, &patches),
        }
    }
}

impl Launch for MapLaunch<'_> {
    #[inline]
    fn describe(&self, key: &mut Key) {
        let common = (self.grid.unroll, self.streams > 1, self.plan.program);
        match &self.order {
            Order::Patches(launch) => key.add(("map", &launch.form, common)),
            Order::Flat(launch) => key.add(("flat", &launch.form, common)),
        }
    }

    fn arguments(&self, argument: &mut impl FnMut(Arg, u64)) {
        argument(Arg::Named("rim"), self.grid.rim);
        argument(Arg::Named("patches"), self.grid.patches);
        if self.streams > 1 {
            let full_blocks = self.grid.patches / u64::from(THREADS * self.grid.unroll);
            argument(
                Arg::Named("stream_blocks"),
                full_blocks / self.streams as u64,
            );
            divisor_arguments(argument, ("streams", 0), self.streams, false);
        }
        match &self.order {
            Order::Patches(launch) => launch.arguments(argument),
            Order::Flat(launch) => launch.arguments(argument),
        }
    }

    fn join(&self, ptx: &mut impl Joiner) {
        let unroll = Reg::Constant(self.grid.unroll.into());
        let inputs = [ptx.named("rim"), ptx.named("patches"), unroll];
        ptx.fill_holes("map", &inputs, &mut |ptx, hole, given| {
            match hole {
                "patches" => self.join_patches(ptx, given[0]),
                _ => self.join_rim(ptx, given[0]),
            }
            Vec::new()
        });
    }

    fn grid(&self) -> Result<Blocks> {
        linear_grid(self.grid.blocks())
    }
}

//! Chooses how a nest is laid over the grid. This is a pure function of the plan and the cache's size.
//!
//! A thread takes patches of `rows` by `lanes` elements. Lanes lie along the innermost axis, and
//! rows along the one before it. A patch has several rows only where some operand is contiguous
//! across them, so that transposing is a matter of naming registers.

use ironwarp_kernels::ops::map::{MapGrid, TileShape};
use ironwarp_kernels::ops::{Divisor, THREADS};

use super::patch::{Body, Pattern, arrange, choose_access, fit_body, goes_by_planes, patch_size};
use crate::Result;
use crate::cuda::codegen::{Operands, floor_power_of_two};
use crate::plan::{MapPlan, Source, Walk};

/// Bytes that a thread should have in flight to fill the memory bus. On an H200, twice as many
/// cost 3%.
const IN_FLIGHT: usize = 16;
/// The elements of a thread that transposes with narrow stores. Measured on an H100.
const NARROW_TILE_ELEMENTS: usize = 16;
/// About the most instructions of a thread's patches. It bounds registers and compile time.
const INSTRUCTIONS: usize = 1024;

/// What a kernel assumes of a launch. Sizes, addresses and most strides are not part of it.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) struct MapForm {
    pub(super) lanes: usize,
    pub(super) rows: usize,
    pub(super) unroll: usize,
    /// If blocks cover rectangles of patches and not runs, the axis of their other side.
    pub(super) tiled: Option<usize>,
    /// Whether a patch's rows are all of their axis.
    pub(super) whole_rows: bool,
    /// Whether the body starts at another column in each row.
    pub(super) drifts: bool,
    /// Whether each four lanes of a patch take their random numbers from one block.
    pub(super) shares_blocks: bool,
    /// Whether indices need 64-bit division.
    pub(super) long: bool,
    pub(super) operands: Operands,
}

pub(super) struct MapLaunch<'p> {
    pub(super) plan: &'p MapPlan<'p>,
    pub(super) form: MapForm,
    pub(super) grid: MapGrid,
    /// Elements before the body, in each row.
    pub(super) head: usize,
    /// Patches across the body.
    pub(super) columns: usize,
    pub(super) tile: TileShape,
}

impl MapLaunch<'_> {
    /// Calls `start` with launches that between them cover the plan, on a GPU with that much L2 cache.
    pub(super) fn for_each(
        plan: &mut MapPlan<'_>,
        cache_bytes: usize,
        start: &mut dyn FnMut(&MapLaunch<'_>) -> Result<()>,
    ) -> Result<()> {
        let budget = floor_power_of_two(INSTRUCTIONS / plan.program.cost());
        let pattern = if goes_by_planes(plan, cache_bytes) {
            Pattern::Planes
        } else {
            arrange(&mut plan.nest, budget)
        };
        let nest = &mut plan.nest;
        let cross = nest.rank.saturating_sub(2);
        let (rows, lanes) = patch_size(nest, pattern, budget, plan.program.has_loads());

        // Rows that don't fill a patch get a launch of their own.
        let spare = nest.extents[cross] % rows;
        nest.extents[cross] -= spare;
        start(&MapLaunch::new(plan, pattern, rows, lanes, budget))?;
        if spare == 0 {
            return Ok(());
        }
        let nest = &mut plan.nest;
        let done = std::mem::replace(&mut nest.extents[cross], spare);
        nest.walks
            .iter_mut()
            .for_each(|walk| walk.skip(cross, done));
        nest.follow_output();
        Self::for_each(plan, cache_bytes, start)
    }
}

impl<'p> MapLaunch<'p> {
    fn new(
        plan: &'p MapPlan<'p>,
        pattern: Pattern,
        rows: usize,
        most_lanes: usize,
        budget: usize,
    ) -> Self {
        let nest = &plan.nest;
        let inner = nest.rank - 1;
        let widths = (0..=most_lanes.ilog2()).rev().map(|bits| 1 << bits);
        let single = Body {
            lanes: 1,
            head: 0,
            columns: nest.extents[inner],
            drifts: false,
        };
        let body = widths
            .take_while(|&lanes| lanes > 1)
            .find_map(|lanes| fit_body(nest, pattern, rows, lanes));
        let body = body.unwrap_or(single);

        let operands = Operands::new(nest, (inner.saturating_sub(1), inner), |walk, is_input| {
            choose_access(nest, walk, is_input, pattern, rows, body)
        });

        let tiled = match pattern {
            Pattern::Transposed => Some(inner - 1),
            Pattern::Channels { turned: true } => Some(inner - 2),
            _ => None,
        };
        let moving = |walk: &&Walk| walk.source != Source::Counter && walk.strides[inner] != 0;
        let loaded: usize = nest.walks[..nest.inputs]
            .iter()
            .filter(moving)
            .map(|walk| walk.source.size())
            .sum();
        let patch = rows * body.lanes;
        // Widening passes mostly write, and lose 1 to 3% if unrolled for their loads alone.
        let stored = nest.outputs()[0].source.size();
        let in_flight = patch
            * if loaded > 0 {
                loaded.max(stored / 2)
            } else {
                stored
            };
        let wanted = match tiled {
            None => IN_FLIGHT / in_flight,
            // Neighbouring tiles share the sectors at their edges, if rows start anywhere.
            Some(_) if body.lanes == 1 => NARROW_TILE_ELEMENTS / patch,
            Some(_) => 1,
        };
        let unroll = floor_power_of_two(wanted.min(budget / patch).min(8));

        let lines: usize = nest.extents[..inner].iter().product();
        let mut patches = lines / rows * body.columns;
        let mut tile = TileShape {
            row_bits: 0,
            run_bits: 0,
        };
        if let Some(axis) = tiled {
            let patch_rows = nest.extents[axis] / if axis == inner - 1 { rows } else { 1 };
            tile = tile_shape(pattern, patch_rows, body);
            let (tile_rows, tile_columns) = tile.extents();
            let tiles = patch_rows.div_ceil(tile_rows as usize)
                * body.columns.div_ceil(tile_columns as usize);
            patches = lines / rows / patch_rows * tiles * THREADS as usize;
        }
        let rim = lines * (nest.extents[inner] - body.columns * body.lanes);
        let grid = MapGrid {
            rim: rim as u64,
            patches: patches as u64,
            unroll: unroll as u32,
        };
        let long = nest.rank > 1 && grid.rim.max(grid.patches) >= Divisor::SHORT_LIMIT;
        let Body {
            lanes,
            head,
            columns,
            drifts,
        } = body;
        let starts_blocks = |input: usize| {
            let Walk {
                address, strides, ..
            } = nest.walks[input];
            strides[inner] == 1
                && (address + head).is_multiple_of(4)
                && strides[..inner].iter().all(|stride| stride % 4 == 0)
        };
        let mut mates = plan.program.block_inputs().peekable();
        let shares_blocks =
            mates.peek().is_some() && lanes >= 4 && !drifts && mates.all(starts_blocks);
        let form = MapForm {
            lanes,
            rows,
            unroll,
            tiled,
            whole_rows: matches!(pattern, Pattern::Channels { .. }),
            drifts,
            shares_blocks,
            long,
            operands,
        };
        Self {
            plan,
            form,
            grid,
            head,
            columns,
            tile,
        }
    }
}

/// A square of patches, unless the nest is thinner than that.
fn tile_shape(pattern: Pattern, patch_rows: usize, body: Body) -> TileShape {
    let bits = |count: usize| count.next_power_of_two().ilog2();
    let all = THREADS.ilog2();
    // Measured on an H100 and an H200. Narrow stores need a whole warp in one row.
    let (column_bits, run_bits) = match pattern {
        _ if body.lanes == 1 => (5, 5),
        Pattern::Channels { .. } => (3, 3),
        _ => (4, 2),
    };
    let row_bits = (all - bits(body.columns).min(column_bits)).min(bits(patch_rows));
    TileShape {
        row_bits,
        run_bits: run_bits
            .max(5u32.saturating_sub(row_bits))
            .min(all - row_bits),
    }
}

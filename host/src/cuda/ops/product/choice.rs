//! Which kernel runs a product. It is a pure function of the problem and the card: that of the
//! shortest time by a model. No choice changes a result's bits.

use ironwarp_kernels::scalar::DType;
use smallvec::SmallVec;

use super::problem::{Factor, Problem};
use super::tiles::Core::{self, Fma, Mma, Vector, Wgmma};
use super::tiles::Tile;
use super::{direct, hopper};
use crate::cuda::driver::Target;

/// The time of a block in nanoseconds, fitted to 36 shapes on an H200.
#[derive(Clone, Copy)]
pub(super) struct Times {
    /// For each term, where the multiprocessor has other blocks to overlap it with, and where not.
    shared: f32,
    alone: f32,
    fixed: f32,
}

/// The cost of a formula that only stores its sums, which `fixed` includes, and the nanoseconds of
/// each further instruction for one element.
const COPY: usize = 4;
const INSTRUCTION: f32 = 0.005;
/// The nanoseconds for an element that is copied by itself, and for packing a factor.
const SINGLE_COPY: f32 = 0.01;
const LAUNCH: f32 = 2000.0;
const PACKED_BYTE: f32 = 0.0005;

const fn tile(
    (core, size): (Core, usize),
    [warp, warps]: [[usize; 2]; 2],
    [steps, stages, resident]: [usize; 3],
    [shared, alone, fixed]: [f32; 3],
) -> (Tile, Times) {
    let tile = Tile {
        core,
        size,
        warp,
        warps,
        steps,
        stages,
        resident,
    };
    (
        tile,
        Times {
            shared,
            alone,
            fixed,
        },
    )
}

/// Those of two bytes serve one byte too. The times of `Vector`, and of `Fma` over eight, are estimates.
#[rustfmt::skip]
pub(super) static TILES: [(Tile, Times); 32] = [
    //               a warp's sums, warps   steps, stages, resident
    tile((Fma, 4),   [[32, 64], [4, 2]],    [32, 3, 2],  [80.0, 84.0, 1500.0]),
    tile((Fma, 4),   [[32, 64], [2, 2]],    [16, 3, 3],  [42.0, 49.0, 600.0]),
    tile((Fma, 4),   [[32, 64], [4, 1]],    [16, 3, 3],  [42.0, 49.0, 600.0]),
    tile((Fma, 4),   [[32, 64], [2, 1]],    [16, 3, 6],  [25.4, 46.0, 440.0]),
    tile((Fma, 4),   [[16, 32], [4, 2]],    [16, 4, 3],  [28.0, 30.0, 420.0]),
    tile((Fma, 4),   [[16, 32], [2, 1]],    [16, 4, 8],  [8.0, 14.3, 280.0]),
    tile((Fma, 4),   [[8, 16], [2, 2]],     [64, 5, 2],  [7.0, 7.6, 360.0]),
    tile((Fma, 4),   [[8, 16], [4, 1]],     [64, 5, 2],  [8.0, 8.4, 450.0]),
    tile((Fma, 8),   [[16, 32], [4, 2]],    [16, 3, 1],  [50.0, 55.0, 800.0]),
    tile((Fma, 8),   [[16, 32], [2, 1]],    [16, 3, 4],  [15.0, 26.0, 500.0]),
    tile((Fma, 8),   [[8, 16], [2, 2]],     [32, 4, 2],  [12.0, 13.0, 500.0]),
    tile((Fma, 8),   [[8, 16], [4, 1]],     [32, 4, 2],  [13.0, 14.0, 500.0]),
    tile((Vector, 4), [[32, 1], [1, 1]],    [8, 4, 1],   [0.7, 3.0, 300.0]),
    tile((Vector, 4), [[32, 1], [2, 1]],    [2, 2, 8],   [1.5, 20.0, 60.0]),
    tile((Vector, 8), [[32, 1], [1, 1]],    [8, 4, 1],   [1.4, 5.5, 300.0]),
    tile((Vector, 8), [[32, 1], [2, 1]],    [2, 2, 8],   [3.0, 40.0, 60.0]),
    tile((Mma, 8),   [[64, 32], [2, 4]],    [2, 4, 1],   [66.0, 66.0, 11200.0]),
    tile((Mma, 8),   [[32, 32], [4, 2]],    [4, 3, 2],   [34.15, 38.0, 700.0]),
    tile((Mma, 8),   [[32, 32], [2, 2]],    [4, 4, 2],   [17.9, 21.5, 660.0]),
    tile((Mma, 8),   [[32, 32], [2, 2]],    [4, 6, 2],   [19.4, 20.8, 760.0]),
    tile((Mma, 8),   [[16, 16], [2, 2]],    [8, 4, 4],   [7.3, 9.5, 440.0]),
    tile((Mma, 8),   [[16, 16], [1, 2]],    [8, 6, 4],   [5.3, 7.9, 620.0]),
    tile((Mma, 8),   [[16, 16], [2, 1]],    [8, 6, 4],   [5.4, 8.1, 590.0]),
    tile((Mma, 2),   [[64, 32], [2, 4]],    [4, 3, 1],   [12.8, 12.8, 1860.0]),
    tile((Mma, 2),   [[32, 32], [2, 2]],    [4, 6, 2],   [5.0, 5.0, 830.0]),
    tile((Mma, 2),   [[16, 16], [2, 2]],    [8, 4, 4],   [2.7, 3.0, 440.0]),
    tile((Mma, 2),   [[16, 16], [1, 2]],    [8, 8, 2],   [2.4, 2.4, 1310.0]),
    tile((Mma, 2),   [[16, 16], [2, 1]],    [8, 8, 2],   [2.5, 2.5, 1160.0]),
    tile((Mma, 2),   [[16, 16], [1, 1]],    [2, 2, 16],  [1.9, 10.4, 110.0]),
    tile((Wgmma, 2), [[16, 256], [8, 1]],   [4, 8, 1],   [9.8, 9.8, 2000.0]),
    tile((Wgmma, 2), [[16, 128], [8, 1]],   [4, 8, 1],   [5.3, 5.3, 1100.0]),
    tile((Wgmma, 2), [[16, 64], [8, 1]],    [4, 8, 1],   [3.9, 3.9, 740.0]),
];

pub(super) fn has_vector_tiles(dtype: DType) -> bool {
    matches!(dtype, DType::F32 | DType::F64)
}

/// The tiles for the problem's type.
pub(super) fn tiles<'p>(problem: &'p Problem<'p>) -> impl Iterator<Item = (Tile, Times)> {
    let tensor = problem.tensor_dtype().map(DType::size);
    TILES.iter().filter_map(move |&(tile, times)| {
        let size = match tile.core {
            Fma => Some(problem.wide().size()).filter(|_| tensor.is_none()),
            Vector => has_vector_tiles(problem.plan.dtype()).then_some(problem.wide().size()),
            Mma | Wgmma => tensor,
        };
        let size = size.filter(|size| tile.size == *size.max(&2))?;
        Some((Tile { size, ..tile }, times))
    })
}

pub(super) fn can_run(problem: &Problem<'_>, tile: &Tile) -> bool {
    let problem = &tile.adapted(*problem);
    let is_whole = |side: usize| {
        tile.copies_whole(&problem.factors[side]) || tile.packing(problem, side).is_some()
    };
    let has_kernel = match (tile.core, tile.warp, tile.steps) {
        (Wgmma, ..) => problem.gpu.target == Target::Sm90a && hopper::can_run(problem, tile),
        // Its registers hold only the copies of the widest kind.
        (Fma, [32, 64], 32) => problem.plan.dtype() == DType::F32 && (0..2).all(is_whole),
        _ => true,
    };
    let spans_gap = |factor: &Factor| factor.gap.is_some_and(|gap| gap.every % tile.depth() != 0);
    let splits_group = problem.reducer.is_some() && tile.sides()[1] < problem.group();
    has_kernel
        && !splits_group
        && !problem.factors.iter().any(spans_gap)
        && tile.shared_bytes(problem) <= problem.gpu.shared_bytes
}

fn time(problem: &Problem<'_>, tile: &Tile, times: Times) -> f32 {
    let terms = problem.depth().next_multiple_of(tile.depth()) as f32;
    let terms = if tile.size == 1 { terms / 2.0 } else { terms };
    let [height, width] = tile.sides();
    let formula =
        (height * width * problem.plan.program.cost().saturating_sub(COPY)) as f32 * INSTRUCTION;
    let (mut single_copies, mut packing) = (0.0, 0.0);
    for (side, factor) in problem.factors.iter().enumerate() {
        if tile.packing(problem, side).is_some() {
            let bytes = problem.elements(side) as f32 * factor.size() as f32;
            packing += LAUNCH + bytes * PACKED_BYTE;
        } else if !tile.copies_whole(factor) {
            single_copies += tile.sides()[side] as f32 * SINGLE_COPY;
        }
    }
    let block = |term: f32| match tile.core {
        // The copy engine sets the pace, and other warps run the formula meanwhile.
        Wgmma => {
            let share = (problem.plan.rows().min(height) + width) as f32 / (height + width) as f32;
            let slowness = 8.0 / hopper::storing_warps(problem, tile) as f32;
            (terms * term * share).max(formula * slowness) + times.fixed
        }
        Fma | Vector | Mma => terms * (term + single_copies) + formula + times.fixed,
    };
    let blocks = tile.count(problem).div_ceil(problem.gpu.count) as f32;
    packing + (blocks * block(times.shared)).max(block(times.alone))
}

/// `None` where each thread should load its own terms.
pub(super) fn choose(problem: &Problem<'_>) -> Option<Tile> {
    let mut timed: SmallVec<[_; 16]> = tiles(problem)
        .filter(|(tile, _)| tile.core != Vector || problem.plan.columns() == 1)
        .map(|(tile, times)| (tile, time(&tile.adapted(*problem), &tile, times)))
        .collect();
    // A check takes longer than an estimate, and the first mostly passes.
    let (tile, time) = loop {
        let best = (0..timed.len()).min_by(|&a, &b| timed[a].1.total_cmp(&timed[b].1))?;
        match timed.remove(best) {
            found if can_run(problem, &found.0) => break found,
            _ => {}
        }
    };
    (!direct::can_run(problem) || time < direct::time(problem)).then_some(tile)
}

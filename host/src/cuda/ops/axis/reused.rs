//! Packs the small inputs that a large pass reads again and again.
//!
//! They stay in a cache. But where a warp's elements lie apart, each of its loads takes many cache lines in turn.

use smallvec::smallvec;

use super::block::Pass;
use crate::Result;
use crate::cuda::ops::map;
use crate::cuda::runtime::queue::Queue;
use crate::plan::{MAX_LOOPS, Nest, Program, Source, Walk};

/// A copy repays its launch in a pass of so many elements, which reads each of its own so often.
const FEWEST_ELEMENTS: usize = 1 << 22;
const FEWEST_USES: usize = 16;
/// Along a shorter axis, a warp's elements lie apart in any case.
const SHORTEST_AXIS: usize = 8;
/// Those that fill a warp whose threads take several each.
const FEWEST_LINES: usize = 128;

/// The axis along which a warp's threads lie.
fn close_axis(pass @ Pass { lines, .. }: Pass<'_>) -> usize {
    match pass.goes_across() {
        true => lines.kept - 1,
        false => lines.nest.rank - 1,
    }
}

/// The extents of the loops over the distinct elements of `walk`.
fn own_extents(nest: &Nest, walk: Walk) -> [usize; MAX_LOOPS] {
    std::array::from_fn(|axis| match walk.strides[axis] {
        0 => 1,
        _ => nest.extents[axis],
    })
}

fn is_reused(nest: &Nest, walk: Walk) -> bool {
    let len: usize = own_extents(nest, walk)[..nest.rank].iter().product();
    len <= nest.len() / FEWEST_USES
}

/// Whether it goes over all pairs of small arrays. Threads that lie across the lines then share each load
/// along them, and never join their states within a warp.
pub(super) fn is_of_pairs(pass @ Pass { lines, .. }: Pass<'_>) -> bool {
    let nest = &lines.nest;
    let is_small = |&walk: &Walk| walk.source == Source::Counter || is_reused(nest, walk);
    nest.len() >= FEWEST_ELEMENTS
        && nest.extents[lines.kept - 1] >= FEWEST_LINES
        && lines.len() >= SHORTEST_AXIS
        && pass.has_plain_lines()
        && !pass.program.has_loads()
        && nest.walks[..nest.inputs].iter().all(is_small)
        && lines.lead().is_some()
}

/// The number of an input that should be packed.
pub(super) fn scattered_input(pass @ Pass { lines, .. }: Pass<'_>) -> Option<usize> {
    let nest = &lines.nest;
    if nest.len() < FEWEST_ELEMENTS {
        return None;
    }
    let axis = close_axis(pass);
    nest.walks[..nest.inputs].iter().position(|&walk| {
        matches!(walk.source, Source::Memory(_))
            && walk.strides[axis].unsigned_abs() > 1
            && nest.extents[axis] >= SHORTEST_AXIS
            && is_reused(nest, walk)
    })
}

/// Runs `body` with a packed copy of that input.
pub(super) fn with_packed(
    queue: &impl Queue,
    pass: Pass<'_>,
    input: usize,
    body: &dyn Fn(Pass<'_>) -> Result<()>,
) -> Result<()> {
    let (mut packed, close) = (pass.lines.nest.walks[input], close_axis(pass));
    let copy = Nest {
        extents: own_extents(&pass.lines.nest, packed),
        walks: smallvec![packed],
        ..pass.lines.nest
    };
    let mut len = 1;
    let others = (0..copy.rank).rev().filter(|&axis| axis != close);
    for axis in [close].into_iter().chain(others) {
        packed.strides[axis] = if copy.extents[axis] > 1 {
            len as isize
        } else {
            0
        };
        len *= copy.extents[axis];
    }
    queue.with_scratch(len * packed.source.size(), false, &mut |address| {
        let (mut nest, mut lines) = (copy.clone(), pass.lines.clone());
        packed.address = address;
        lines.nest.walks[input] = packed;
        nest.walks.push(packed);
        map::store(queue, &Program::copying([packed.source.dtype()]), nest)?;
        body(Pass {
            lines: &lines,
            ..pass
        })
    })
}

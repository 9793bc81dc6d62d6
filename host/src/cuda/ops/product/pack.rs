//! Copies a factor into scratch, in a layout that a kernel loads in its widest accesses.

use smallvec::smallvec;

use super::problem::{self, Factor, Problem};
use crate::Result;
use crate::cuda::codegen::WIDEST;
use crate::cuda::ops::map;
use crate::cuda::runtime::queue::Queue;
use crate::plan::{MAX_LOOPS, Nest, Program, Step, Walk};

/// Long rows start on a cache line, as the copy engine reads one at a time.
const CACHE_LINE: usize = 128;

/// Runs `body` with an aligned copy of the factor on this `side`. Its rows are padded with zeros:
/// before the first term, or after the last line.
pub(super) fn with_packed(
    queue: &impl Queue,
    problem: Problem<'_>,
    (side, is_deep): (usize, bool),
    body: &dyn Fn(Problem<'_>) -> Result<()>,
) -> Result<()> {
    let (plan, factor) = (problem.plan, problem.factors[side]);
    let (batches, size, dtype) = (plan.nest.rank - 2, factor.size(), plan.dtype());

    // The loops of the copy are the batches, the lines and the terms.
    let (mut source, mut extents) = (plan.factors[side].walk, plan.nest.extents);
    source.strides[batches] = source.strides[batches + side];
    source.strides[batches + 1] = plan.factors[side].depth_stride;
    (extents[batches], extents[batches + 1]) = (factor.lines, plan.depth);
    let (close, far) = (
        batches + usize::from(is_deep),
        batches + usize::from(!is_deep),
    );
    let padding = extents[close].next_multiple_of(WIDEST / size) - extents[close];
    let mut len = extents[close] + padding;
    if len * size > 8 * CACHE_LINE {
        len = len.next_multiple_of(CACHE_LINE / size);
    }
    let first = if is_deep { len - plan.depth } else { 0 };
    let mut strides = [0; MAX_LOOPS];
    strides[close] = 1;
    for axis in [far].into_iter().chain((0..batches).rev()) {
        if axis < batches && source.strides[axis] == 0 {
            extents[axis] = 1;
        } else {
            strides[axis] = len as isize;
            len = len.saturating_mul(extents[axis]);
        }
    }

    queue.with_scratch(len.saturating_mul(size), false, &mut |scratch| {
        let store = |program: &Program, extents, walks| {
            let nest = Nest {
                rank: batches + 2,
                extents,
                inputs: 0,
                walks,
            };
            map::store(queue, program, nest)
        };
        let at = |element: usize| Walk {
            address: scratch + element * size,
            strides,
            ..source
        };
        store(
            &Program::copying([dtype]),
            extents,
            smallvec![source, at(first)],
        )?;
        if padding > 0 {
            let zero = Program {
                steps: smallvec![Step::Scalar(0, dtype)],
                results: smallvec![0],
            };
            let (mut rim, end) = (extents, extents[close]);
            rim[close] = padding;
            store(
                &zero,
                rim,
                smallvec![at(if is_deep { first - padding } else { end })],
            )?;
        }

        let (mut walk, mut packed) = (at(first), problem);
        walk.strides[batches..].fill(0);
        walk.strides[batches + side] = strides[batches];
        packed.factors[side] = Factor {
            is_aligned: true,
            ..problem::factor(plan, walk, batches + side, strides[batches + 1])
        };
        body(packed)
    })
}

//! Cuts a large output along the seams of its formula's pads and rolls.
//!
//! Between seams, the formula is one of plain shifted views, and is as fast as those. Only the thin
//! borders compute their addresses.

use std::ops::Range;

use smallvec::SmallVec;

use super::{Formulas, Mapping, resolve};
use crate::api::expr::lower::{lower, store_values};
use crate::api::expr::node::{Node, Staged};
use crate::api::expr::split::Reals;
use crate::dispatch::job::Job;
use crate::dispatch::output::Output;
use crate::memory::device::Offload;
use crate::memory::storage::Strided;
use crate::plan::layout::MAX_RANK;
use crate::{ErrorKind, Result};

/// With fewer elements, more passes would cost more than the addresses do.
const FEWEST_ON_CPU: usize = 1 << 12;
const FEWEST_ON_GPU: usize = 1 << 23;
/// A GPU would write the same sectors twice, if a region had fewer elements side by side.
const SHORTEST_RUN_ON_GPU: usize = 32;
/// A border of at most this share of its axis is thin.
const THIN: usize = 8;
/// The most times that a region is cut again. Each time can reveal the seams of one more nested pad.
const DEPTH: usize = 6;

/// A box of the output, or two boxes at the ends of an axis, which then take one pass.
#[derive(Clone)]
struct Region {
    ranges: SmallVec<[Range<usize>; MAX_RANK]>,
    /// That axis, and the thickness of each box.
    ends: Option<(usize, usize)>,
    /// Whether its formula is worth resolving by itself.
    is_thick: bool,
}

impl Region {
    /// Its part of `view`, which broadcasts to the output's `shape`.
    fn of<'a>(&self, view: &Strided<'a>, shape: &[usize]) -> Result<Strided<'a>> {
        let mut part = view.part(view.layout.broadcast(shape)?);
        for (axis, range) in self.ranges.iter().enumerate() {
            part = part.part(part.layout.slice(axis, range.clone())?);
        }
        if let Some((axis, thickness)) = self.ends {
            let windows = part.layout.windows(axis, thickness)?;
            part = part.part(windows.step(axis, shape[axis] - thickness)?);
        }
        Ok(part)
    }

    fn of_each<'a>(
        &self,
        views: impl Iterator<Item = &'a Strided<'a>>,
        shape: &[usize],
    ) -> Result<Vec<Strided<'a>>> {
        views.map(|view| self.of(view, shape)).collect()
    }
}

pub(super) fn store(formulas: &Formulas, outputs: &[Output<'_>]) -> Result<()> {
    // The borders of host data can't go through a GPU, and that must fail before anything is written.
    let depth = match outputs[0].device().offload() {
        Some(Offload::Always(_)) => 0,
        _ => DEPTH,
    };
    // To reshape the output instead takes no addresses, and shows the pass a transposition.
    if let ([formula], [out]) = (formulas, outputs)
        && let Node::Stage(Staged::Viewed(view), operand, _) = &**formula
        && matches!(view.mapping, Mapping::Reshaped)
        && let Ok(layout) = out.layout.reshape(view.operand.shape())
    {
        let reshaped = out.part(layout);
        // SAFETY: these are the same elements, and nothing under a view reads them.
        let reshaped = unsafe { Output::new(&reshaped) };
        return store_from(operand, [0; MAX_RANK], &[reshaped], depth);
    }
    store_from(formulas, [0; MAX_RANK], outputs, depth)
}

/// Stores the elements of `formulas` from `origin` on.
fn store_from(
    formulas: &Formulas,
    origin: [usize; MAX_RANK],
    outputs: &[Output<'_>],
    depth: usize,
) -> Result<()> {
    let out = outputs[0].view();
    let (resolved, seams) = resolve::region(formulas, &origin, &out.layout, out.device());
    let reals = Reals::new(&resolved, outputs.iter().map(|out| out.view()));
    let mut job = Job::default();
    let values = lower(&reals.formulas, &[], &mut job)?;
    let (shape, is_gpu) = (out.layout.shape(), out.device().is_gpu());
    let fewest = if is_gpu { FEWEST_ON_GPU } else { FEWEST_ON_CPU };
    if seams.is_empty() || depth == 0 || out.layout.len() < fewest {
        // SAFETY: the views are those of `outputs`.
        return store_values(&mut job, &values, &unsafe { reals.outputs() });
    }
    for region in cut(out, &seams) {
        // SAFETY: these are some of an output's elements, as the two ends of an axis don't overlap.
        // A formula that reads an output gets this same part of it.
        let writable = |part| unsafe { Output::new(part) };
        let (whole, parts);
        if region.is_thick {
            whole = region.of_each(outputs.iter().map(|out| out.view()), shape)?;
            let parts = Vec::from_iter(whole.iter().map(writable));
            let start = |axis: usize| region.ranges.get(axis).map_or(0, |range| range.start);
            let origin = std::array::from_fn(|axis| origin[axis] + start(axis));
            match store_from(formulas, origin, &parts, depth - 1) {
                Ok(()) => continue,
                // Plain views can be more inputs than loads are. Nothing has been written then.
                Err(error) if error.kind() == ErrorKind::TooLarge => {}
                Err(error) => return Err(error),
            }
        }
        parts = region.of_each(reals.views.iter(), shape)?;
        let parts = Vec::from_iter(parts.iter().map(writable));
        let inputs = region.of_each(job.views(), shape)?;
        store_values(&mut job.reading(&inputs), &values, &parts)?;
    }
    Ok(())
}

/// Regions that cover `out`: the longest stretch between the seams of each axis, and what is around it.
fn cut(out: &Strided<'_>, seams: &[(usize, usize)]) -> Vec<Region> {
    let shape = out.layout.shape();
    let mut core = Region {
        ranges: shape.iter().map(|&extent| 0..extent).collect(),
        ends: None,
        is_thick: false,
    };
    let mut regions = Vec::new();
    for (axis, (extent, stride)) in out.layout.axes().enumerate() {
        let own = seams.iter().filter(|seam| seam.0 == axis);
        let stretch = longest_stretch(own.map(|seam| seam.1), extent);
        let is_scattered =
            out.device().is_gpu() && stretch.len() * stride.unsigned_abs() < SHORTEST_RUN_ON_GPU;
        if stretch.len() == extent || stretch.len() < extent / 4 || is_scattered {
            continue;
        }
        let sides = [0..stretch.start, stretch.end..extent];
        let (thickness, thin) = (sides[0].len().max(sides[1].len()), extent / THIN);
        if sides.iter().all(|side| !side.is_empty()) && thickness <= thin && shape.len() < MAX_RANK
        {
            let ends = Some((axis, thickness));
            regions.push(Region {
                ends,
                ..core.clone()
            });
            core.ranges[axis] = thickness..extent - thickness;
            continue;
        }
        for side in sides.into_iter().filter(|side| !side.is_empty()) {
            let mut region = core.clone();
            (region.is_thick, region.ranges[axis]) = (side.len() > thin, side);
            regions.push(region);
        }
        core.ranges[axis] = stretch;
    }
    core.is_thick = !regions.is_empty();
    regions.push(core);
    regions
}

fn longest_stretch(seams: impl Iterator<Item = usize>, extent: usize) -> Range<usize> {
    let mut bounds: SmallVec<[usize; 16]> = seams.chain([0, extent]).collect();
    bounds.sort_unstable();
    let stretches = bounds.windows(2).map(|pair| pair[0]..pair[1]);
    stretches.max_by_key(Range::len).unwrap_or(0..extent)
}

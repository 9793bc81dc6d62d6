//! Cuts a large output along the seams of its formula's pads and rolls.
//!
//! Between seams, the formula is one of plain shifted views, and is as fast as those. Only the thin
//! borders compute their addresses.

use std::ops::Range;

use smallvec::SmallVec;

use super::{Formulas, Mapping, resolve};
use crate::api::expr::lower::lower_noting;
use crate::api::expr::node::{Node, Staged};
use crate::api::expr::split::Reals;
use crate::dispatch::job::Job;
use crate::memory::device::Offload;
use crate::memory::storage::Strided;
use crate::plan::layout::MAX_RANK;
use crate::plan::{Step, Value};
use crate::{Device, ErrorKind, Result};

/// With fewer elements, more passes would cost more than the addresses do.
const FEWEST_ON_CPU: usize = 1 << 12;
const FEWEST_ON_GPU: usize = 1 << 23;
/// A GPU would write the same sectors twice, if a region had fewer elements side by side.
const SHORTEST_RUN_ON_GPU: usize = 32;
/// Nor does it gain by cutting rows of up to so many bytes, to spare so few loads.
const SHORT_ROW_ON_GPU: usize = 2048;
const FEW_LOADS: usize = 4;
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

/// All that the passes depend on of their device.
#[derive(Clone, Copy, Hash)]
pub(super) struct Rules {
    is_gpu: bool,
    depth: usize,
}

impl Rules {
    pub(super) fn of(device: &Device) -> Self {
        // The borders of host data can't go through a GPU, and that must fail before anything is written.
        let is_whole = matches!(device.offload(), Some(Offload::Always(_)));
        Self {
            is_gpu: device.is_gpu(),
            depth: if is_whole { 0 } else { DEPTH },
        }
    }
}

/// A job that stores `values` in `outputs`. No other pass has any of those elements.
pub(super) struct Pass<'p, 'j> {
    pub(super) job: &'p Job<'j>,
    /// The node of each of its scalars.
    pub(super) scalars: &'p [*const Node],
    pub(super) values: &'p [Value],
    pub(super) outputs: &'p [Strided<'p>],
}

type Take<'t> = &'t mut dyn FnMut(Pass<'_, '_>);

/// Gives `take` the passes that store `formulas` in `outputs`.
pub(super) fn plan(formulas: &Formulas, outputs: &[Strided<'_>], take: Take<'_>) -> Result<()> {
    let rules = Rules::of(outputs[0].device());
    // To reshape the output instead takes no addresses, and shows the pass a transposition.
    if let ([formula], [out]) = (formulas, outputs)
        && let Node::Stage(Staged::Viewed(view), operand, _) = &**formula
        && matches!(view.mapping, Mapping::Reshaped)
        && let Ok(layout) = out.layout.reshape(view.operand.shape())
    {
        return plan_from(operand, [0; MAX_RANK], &[out.part(layout)], rules, take);
    }
    plan_from(formulas, [0; MAX_RANK], outputs, rules, take)
}

/// The same for the elements of `formulas` from `origin` on.
fn plan_from(
    formulas: &Formulas,
    origin: [usize; MAX_RANK],
    outputs: &[Strided<'_>],
    Rules { is_gpu, depth }: Rules,
    take: Take<'_>,
) -> Result<()> {
    let (out, shape) = (&outputs[0], outputs[0].layout.shape());
    let (resolved, seams) = resolve::region(formulas, &origin, &out.layout, out.device());
    let reals = Reals::new(&resolved, outputs.iter());
    let (mut job, mut scalars) = (Job::default(), Vec::new());
    let values = lower_noting(&reals.formulas, &[], &mut job, Some(&mut scalars))?;
    let fewest = if is_gpu { FEWEST_ON_GPU } else { FEWEST_ON_CPU };
    if seams.is_empty() || depth == 0 || out.layout.len() < fewest {
        take(Pass {
            job: &job,
            scalars: &scalars,
            values: &values,
            outputs: &reals.views,
        });
        return Ok(());
    }
    let loads = (job.program.steps.iter()).filter(|step| matches!(step, Step::Load(..)));
    for region in cut(out, &seams, loads.count()) {
        if region.is_thick {
            let (parts, depth) = (region.of_each(outputs.iter(), shape)?, depth - 1);
            let start = |axis: usize| region.ranges.get(axis).map_or(0, |range| range.start);
            let origin = std::array::from_fn(|axis| origin[axis] + start(axis));
            match plan_from(formulas, origin, &parts, Rules { is_gpu, depth }, take) {
                Ok(()) => continue,
                // Plain views can be more inputs than loads are. No pass has been given then.
                Err(error) if error.kind() == ErrorKind::TooLarge => {}
                Err(error) => return Err(error),
            }
        }
        take(Pass {
            job: &job.reading(&region.of_each(job.views(), shape)?),
            outputs: &region.of_each(reals.views.iter(), shape)?,
            scalars: &scalars,
            values: &values,
        });
    }
    Ok(())
}

/// Regions that cover `out`: the longest stretch between the seams of each axis, and what is around it.
fn cut(out: &Strided<'_>, seams: &[(usize, usize)], loads: usize) -> Vec<Region> {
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
        // The core is cut again, by when it is known how many loads are left.
        let may_stay = (loads <= FEW_LOADS || !regions.is_empty()) && out.layout.rank() > 1;
        let run = stretch.len() * stride.unsigned_abs();
        let is_short_row = stride.abs() == 1 && run * out.source.size() <= SHORT_ROW_ON_GPU;
        let is_scattered =
            out.device().is_gpu() && (run < SHORTEST_RUN_ON_GPU || (is_short_row && may_stay));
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

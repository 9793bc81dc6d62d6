//! The kernel that counts by bin.

use super::geometry::AxisLaunch;
use crate::cuda::codegen::{Arg, Joiner, Ptx, Reg};

/// Up to this many bins are counted in shared memory first. Eight blocks of them fit an H100's
/// multiprocessor.
pub(super) const NEAR_BINS: usize = 4096;

impl AxisLaunch<'_> {
    pub(super) fn join_histogram(&self, ptx: &mut Ptx, near: bool) {
        let thread = self.locate_block(ptx);
        let (bins, table) = (
            ptx.named("bins"),
            ptx.argument(Arg::Address(self.pass.lines.nest.inputs)),
        );
        ptx.reserve_scratch(if near { NEAR_BINS } else { 1 });
        let (tally, near_bins) = if near {
            ("tally_near", bins)
        } else {
            ("tally_far", Reg::of(0))
        };
        let inputs = [
            thread.first,
            self.turn_step(),
            ptx.named("turns"),
            near_bins,
            table,
        ];
        ptx.skeleton("histogram", &inputs, &mut |ptx, _| {
            self.for_edges(ptx, &thread, &mut |ptx, edge| {
                let pieces = self.pieces(ptx, &thread, Reg::Given, 1, edge);
                for (live, &bin) in pieces.live().zip(&self.evaluate(ptx, &pieces)[0]) {
                    ptx.call(tally, &[live, bin, bins, table]);
                }
            });
        });
    }
}

//! Cuts a product's result into boxes, so that the memory for one of them is bounded.

use std::ops::Range;

use super::ProductPlan;
use crate::plan::MAX_LOOPS;

/// A long side of a panel is a multiple of this, so that kernels get whole and aligned tiles.
const TILE: usize = 128;

/// A grid of panels. Each is a product of its own, with whole sums.
pub(crate) struct Panels<'p> {
    whole: ProductPlan<'p>,
    /// Those of the first panel, which is the largest.
    extents: [usize; MAX_LOOPS],
    /// The loops that no panel has, as it takes one turn of each.
    peeled: Range<usize>,
}

impl<'p> Panels<'p> {
    /// Panels of at most `most_loops`, halved until the first `fits` or is a single element. The
    /// loops before `first_cut` stay whole.
    pub(crate) fn new(
        whole: ProductPlan<'p>,
        (first_cut, most_loops): (usize, usize),
        fits: impl Fn(&ProductPlan<'p>) -> bool,
    ) -> Self {
        let (rows, columns) = (whole.nest.rank - 2, whole.nest.rank - 1);
        let mut panels = Self {
            extents: whole.nest.extents,
            peeled: first_cut..first_cut + whole.nest.rank.saturating_sub(most_loops),
            whole,
        };
        panels.extents[panels.peeled.clone()].fill(1);
        while !fits(&panels.get(0)) {
            let extents = &mut panels.extents;
            // Batches first: a panel of fewer rows or columns reads a factor again.
            let batch = (first_cut..rows).find(|&axis| extents[axis] > 1);
            let axis = batch.unwrap_or(rows + usize::from(extents[columns] > extents[rows]));
            extents[axis] = match extents[axis].div_ceil(2) {
                _ if extents[axis] == 1 => break,
                half if half >= TILE => half.next_multiple_of(TILE),
                half => half,
            };
        }
        panels
    }

    /// How many times an operand's part changes, from before the first panel to the last. It is one of
    /// the whole's [`operands`](ProductPlan::operands).
    pub(crate) fn visits(&self, operand: usize) -> usize {
        let walk = self.whole.walks().nth(operand).expect("there is one");
        let counts = self.counts().zip(walk.strides).rev();
        let moving = counts.skip_while(|&(count, stride)| count == 1 || stride == 0);
        moving.map(|(count, _)| count).product()
    }

    /// How many panels lie along each loop of the whole.
    fn counts(&self) -> impl DoubleEndedIterator<Item = usize> + ExactSizeIterator {
        let extents = self.whole.nest.extents().iter().zip(self.extents);
        extents.map(|(whole, panel)| whole.div_ceil(panel))
    }

    /// In row-major order.
    pub(crate) fn iter(&self) -> impl Iterator<Item = ProductPlan<'p>> {
        (0..self.counts().product()).map(|number| self.get(number))
    }

    pub(crate) fn get(&self, mut number: usize) -> ProductPlan<'p> {
        let mut panel = self.whole.clone();
        for (axis, count) in self.counts().enumerate().rev() {
            let first = number % count * self.extents[axis];
            number /= count;
            panel.nest.extents[axis] = self.extents[axis].min(panel.nest.extents[axis] - first);
            panel.walks_mut().for_each(|walk| walk.skip(axis, first));
        }
        let Range { start, end } = self.peeled;
        for walk in panel.walks_mut() {
            walk.strides.copy_within(end.., start);
        }
        panel.nest.extents.copy_within(end.., start);
        panel.nest.rank -= end - start;
        panel
    }
}

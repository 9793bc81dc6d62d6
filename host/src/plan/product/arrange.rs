//! Finds the rows and the columns among the loops of a product's result.

use super::ProductPlan;

/// Past this extent a loop fills a kernel's tiles, and one that is nearer in the output is better.
const LONG_LOOP: usize = 256;

impl ProductPlan<'_> {
    /// Turns loops over the result's axes into as few batches as possible, the rows and the columns.
    ///
    /// The nest is not empty. If it has `MAX_RANK` loops, some factor does not move along one.
    pub(crate) fn arrange(&mut self) {
        let nest = &mut self.nest;
        // For now the factors are walks of the nest, so that only loops which suit them merge.
        let first_factor = nest.walks.len();
        nest.walks.extend(self.factors.map(|factor| factor.walk));
        if nest.len() > 1 {
            nest.follow_output();
        } else {
            nest.rank = 0;
        }
        // The first factor rests along the columns, and the second along the rows.
        for side in 0..2 {
            let [resting, moving] =
                [side, 1 - side].map(|factor| &nest.walks[first_factor + factor].strides);
            let merit = |&axis: &usize| (moving[axis] != 0, nest.extents[axis].min(LONG_LOOP));
            let fitting = (0..nest.rank - side).filter(|&axis| resting[axis] == 0);
            let axis = fitting.max_by_key(merit).unwrap_or_else(|| {
                nest.push_loop(1);
                nest.rank - 1
            });
            if axis != nest.rank - 1 - side {
                nest.move_axis(axis, nest.rank - 1 - side);
            }
        }
        for factor in self.factors.iter_mut().rev() {
            factor.walk = nest.walks.pop().expect("it was added");
        }
        let strides = nest.outputs()[0].strides;
        // A single row or column has stride 0, and stays what it is.
        if (1..strides[nest.rank - 1]).contains(&strides[nest.rank - 2]) {
            self.transpose();
        }
    }
}

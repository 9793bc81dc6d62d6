//! Axes that are picked by name, as in index notation.

use smallvec::SmallVec;

use super::{Layout, MAX_RANK};

/// A name for each axis of some layout.
pub(crate) type Labels = SmallVec<[u8; MAX_RANK]>;

impl Layout {
    /// An axis for each of `wanted`, which are distinct, where `labels` names the present ones.
    ///
    /// Axes that share a label give their diagonal, and a label that none has gives extent 1. An
    /// axis that is not wanted stays at index 0, so the result has memory only if that exists.
    pub(crate) fn select(&self, labels: &[u8], wanted: &[u8]) -> Self {
        Self::of_axes(wanted.iter().map(|label| {
            let named = self.axes().zip(labels).filter(|&(_, own)| own == label);
            let axes = named.map(|(axis, _)| axis);
            axes.reduce(|(extent, stride), (other, step)| (extent.min(other), stride + step))
                .unwrap_or((1, 0))
        }))
    }
}

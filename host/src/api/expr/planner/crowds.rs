//! Keeps views of views from multiplying a formula.
//!
//! Each stage of a stencil needs the one before at more places. A value that is needed at too many
//! is stored, so the steps of a pass stay within a fixed multiple of its nodes. So is a costly one that a view repeats.

use smallvec::{SmallVec, smallvec};

use super::cut::Cuts;
use crate::api::expr::node::view::places::{Place, Places};
use crate::api::expr::node::{Node, Operation};

/// The most elements of one value that are computed for an element of a pass.
const MOST_PLACES: usize = 32;

/// A pass more repays itself where a function of this cost would be repeated so often, for so many elements.
const COSTLY: u16 = 10;
const FEWEST_REPEATS: usize = 4;
const FEWEST_ELEMENTS: usize = 1 << 16;

impl Cuts<'_> {
    /// Those under views such as `windows`, which are larger than their operand.
    pub(super) fn store_repeated_values(&mut self) {
        let repeats = |len: usize, of: usize| len >= FEWEST_ELEMENTS && len / FEWEST_REPEATS >= of;
        let mut views = self.values.iter().filter_map(|value| value.node.as_view());
        if !views.any(|view| repeats(view.layout.len(), view.operand.len())) {
            return;
        }
        let mut is_costly = Vec::<bool>::new();
        for value in &self.values {
            let own = matches!(*value.node, Node::Call(Operation::Function(function), ..) if function.cost >= COSTLY);
            let inherited = value.arguments.iter().any(|&argument| is_costly[argument]);
            is_costly.push(!value.is_stored && (own || inherited));
        }
        // The length of each value's pass, as a view of the view may take only a part.
        let mut lens = vec![0; self.values.len()];
        self.roots
            .iter()
            .for_each(|&root| lens[root] = self.layout.len());
        for number in (0..self.values.len()).rev() {
            let (earlier, [value, ..]) = self.values.split_at_mut(number) else {
                unreachable!("the number is in range");
            };
            let len = if value.is_stored {
                value.layout.len()
            } else {
                lens[number]
            };
            for &argument in &value.arguments {
                let operand = &mut earlier[argument];
                let is_repeated = value.node.as_view().is_some()
                    && repeats(len.min(value.layout.len()), operand.layout.len());
                operand.is_stored |= is_repeated && is_costly[argument];
                lens[argument] = lens[argument].max(len);
            }
        }
    }

    /// A quick bound: a value has no more places than the roots and the nearest stages above it have together.
    fn may_be_crowded(&self) -> bool {
        let len = self.values.len();
        let mut counts = vec![1; len + self.roots.len()];
        let mut above = vec![SmallVec::<[usize; 4]>::new(); len];
        (self.roots.iter().zip(len..)).for_each(|(&root, number)| above[root].push(number));
        (self.values.iter().enumerate().rev()).any(|(number, value)| {
            let mut own = std::mem::take(&mut above[number]);
            counts[number] = own.iter().map(|&stage| counts[stage]).sum();
            if value.is_stored || matches!(*value.node, Node::Stage(..)) {
                own = smallvec![number];
            }
            for &argument in (value.arguments.iter()).filter(|&&it| self.values[it].node.is_deep())
            {
                for stage in &own {
                    if !above[argument].contains(stage) {
                        above[argument].push(*stage);
                    }
                }
                if above[argument].len() > MOST_PLACES {
                    return true;
                }
            }
            counts[number] > MOST_PLACES
        })
    }

    pub(super) fn store_crowded_values(&mut self) {
        if !self.may_be_crowded() {
            return;
        }
        let mut places = Places::default();
        let mut needed = vec![Vec::<Place>::new(); self.values.len()];
        for &root in &self.roots {
            needed[root] = vec![places.whole(self.values[root].layout.shape())];
        }
        for number in (0..self.values.len()).rev() {
            let (earlier, [value, ..]) = self.values.split_at_mut(number) else {
                unreachable!("the number is in range");
            };
            let mut own = std::mem::take(&mut needed[number]);
            value.is_stored |= own.len() > MOST_PLACES;
            if value.is_stored {
                own = vec![places.whole(value.layout.shape())];
            }
            if let Some(view) = value.node.as_view() {
                let read = |place| places.through(view, place).place;
                own = own.into_iter().filter_map(read).collect();
            }
            if value.node.encloses() {
                own = vec![places.whole(earlier[value.arguments[0]].layout.shape())];
            }
            for &argument in &value.arguments {
                let (of, known) = (&earlier[argument], &mut needed[argument]);
                // An array is read as it is, and a stage's operand gets a pass of its own.
                if of.is_stored || !of.node.is_deep() {
                    continue;
                }
                for place in &own {
                    let place = Places::within(of.layout.shape(), place);
                    if known.len() <= MOST_PLACES && !known.contains(&place) {
                        known.push(place);
                    }
                }
            }
        }
    }
}

//! Chooses the order in which an `einsum` multiplies its operands, two at a time.
//!
//! The order is part of the result's bits, so it depends on the subscripts and the shapes alone.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use rustc_hash::FxHashMap;

use super::subscripts::{BROADCAST, Extents};
use crate::plan::layout::MAX_RANK;

/// Every order of up to this many operands is considered, which takes about `3^n` steps.
const MOST_SEARCHED: usize = 8;
/// Sizes stop here, far past any array's, so that their sums can't overflow.
const VAST: i128 = 1 << 100;

/// Some labels, as a bit for each.
pub(super) type Set = u64;

pub(super) fn set_of(labels: &[u8]) -> Set {
    labels.iter().fold(0, |set, label| set | 1 << label) & !(1 << BROADCAST)
}

fn members(mut set: Set) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let lowest = (set != 0).then_some(set.trailing_zeros() as usize)?;
        set &= set - 1;
        Some(lowest)
    })
}

fn size_of(set: Set, extents: &Extents) -> i128 {
    let times = |size: i128, label: usize| size.saturating_mul(extents[label].max(1) as i128);
    members(set).fold(1, times).min(VAST)
}

fn has_too_many_axes(set: Set) -> bool {
    set.count_ones() as usize > MAX_RANK
}

/// One product. Its result is numbered after the operands and the earlier results.
pub(super) struct Pair {
    pub(super) operands: [usize; 2],
    /// The labels of its result.
    pub(super) kept: Set,
}

/// The products that leave one value, given the labels of each operand and of the output. Each label
/// is in at least two of those.
pub(super) fn order(operands: &[Set], output: Set, extents: &Extents) -> Vec<Pair> {
    let mut network = Network {
        values: operands.iter().copied().map(Some).collect(),
        uses: [0; _],
        pairs: Vec::new(),
    };
    (operands.iter().chain([&output])).for_each(|&set| network.count(set, 1));
    if operands.len() <= MOST_SEARCHED {
        let splits = cheapest_splits(operands, output, extents);
        network.follow(&splits, splits.len() - 1);
    } else {
        network.contract_greedily(extents);
    }
    network.pairs
}

/// For each group of operands, as a bit for each: the right half of its cheapest product, by the
/// count of multiplications. Of equal orders, that from left to right wins.
fn cheapest_splits(operands: &[Set], output: Set, extents: &Extents) -> Vec<usize> {
    let all = (1 << operands.len()) - 1;
    let labels = |group: usize| members(group as Set).fold(0, |set, nth| set | operands[nth]);
    let kept: Vec<Set> = (0..=all)
        .map(|group| labels(group) & (labels(all ^ group) | output))
        .collect();
    let (mut costs, mut splits) = (vec![0; all + 1], vec![0; all + 1]);
    for group in (1..=all).filter(|group| !group.is_power_of_two()) {
        let last = 1 << group.ilog2();
        let cost = |right: usize| {
            let left = group ^ right;
            costs[left] + costs[right] + size_of(kept[left] | kept[right], extents)
        };
        let rights = (last..group).filter(|right| right & group == *right);
        let right = rights.min_by_key(|&right| cost(right)).unwrap_or(last);
        let refusal = i128::from(has_too_many_axes(kept[group])) * 16 * VAST;
        (costs[group], splits[group]) = (cost(right) + refusal, right);
    }
    splits
}

struct Network {
    /// The labels of the operands and the results, until each is used.
    values: Vec<Option<Set>>,
    /// How many of those, and the output, have each label.
    uses: [isize; BROADCAST as usize],
    pairs: Vec<Pair>,
}

impl Network {
    fn count(&mut self, set: Set, change: isize) {
        members(set).for_each(|label| self.uses[label] += change);
    }

    /// The labels of a product that something else needs.
    fn kept_of(&self, [a, b]: [Set; 2]) -> Set {
        let ended = members(a & b).filter(|&label| self.uses[label] == 2);
        ended.fold(a | b, |kept, label| kept ^ 1 << label)
    }

    /// Gives the number of the result.
    fn contract(&mut self, operands: [usize; 2]) -> usize {
        let sets = operands.map(|number| self.values[number].take().expect("it is used once"));
        let kept = self.kept_of(sets);
        sets.into_iter().for_each(|set| self.count(set, -1));
        self.count(kept, 1);
        self.values.push(Some(kept));
        self.pairs.push(Pair { operands, kept });
        self.values.len() - 1
    }

    fn follow(&mut self, splits: &[usize], group: usize) -> usize {
        if group.is_power_of_two() {
            return group.ilog2() as usize;
        }
        let halves = [group ^ splits[group], splits[group]].map(|half| self.follow(splits, half));
        self.contract(halves)
    }

    /// Takes the product that frees the most memory each time, and outer products last.
    fn contract_greedily(&mut self, extents: &Extents) {
        // Operands with the same labels come first, so that few pairs are left to compare.
        let mut with_labels = FxHashMap::default();
        for mut number in 0..self.values.len() {
            while let Some(earlier) = with_labels.remove(&self.values[number]) {
                number = self.contract([earlier, number]);
            }
            with_labels.insert(self.values[number], number);
        }
        let (mut candidates, mut compared) = (BinaryHeap::new(), 0);
        loop {
            for right in compared..self.values.len() {
                for left in 0..right {
                    if let [Some(a), Some(b)] = [self.values[left], self.values[right]] {
                        let (kept, size) = (self.kept_of([a, b]), |set| size_of(set, extents));
                        let growth = size(kept) - size(a) - size(b);
                        let merit = (has_too_many_axes(kept), a & b == 0, growth, size(a | b));
                        candidates.push(Reverse((merit, [left, right])));
                    }
                }
            }
            compared = self.values.len();
            let Some(Reverse((_, pair))) = candidates.pop() else {
                return;
            };
            if pair.iter().all(|&number| self.values[number].is_some()) {
                self.contract(pair);
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The multiplications in the product of a chain of matrices with these sides.
    fn cost_of_chain(sides: &[usize]) -> i128 {
        let mut extents = [1; _];
        extents[..sides.len()].copy_from_slice(sides);
        let mut sets: Vec<Set> = (0..sides.len() - 1).map(|nth| 3 << nth).collect();
        let pairs = order(&sets, 1 | 1 << sets.len(), &extents);
        sets.extend(pairs.iter().map(|pair| pair.kept));
        let cost = |pair: &Pair| size_of(sets[pair.operands[0]] | sets[pair.operands[1]], &extents);
        pairs.iter().map(cost).sum()
    }

    #[test]
    fn a_short_chain_takes_the_least_work() {
        assert_eq!(cost_of_chain(&[10, 100, 5, 50]), 7500);
        assert_eq!(cost_of_chain(&[30, 35, 15, 5, 10, 20, 25]), 15_125);
    }

    #[test]
    fn a_long_chain_that_ends_in_a_vector_multiplies_no_two_matrices() {
        let sides = [vec![100; 20], vec![1]].concat();
        assert_eq!(cost_of_chain(&sides), 19 * 100 * 100);
    }
}

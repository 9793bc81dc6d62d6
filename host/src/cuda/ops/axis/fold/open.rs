//! Several reducers in one kernel. It sees their states as one row of words, and has a hole for each join.

use ironwarp_kernels::ops::axis::open::FOLD_WORDS;
use ironwarp_kernels::scalar::DType;

use super::Fold;
use crate::cuda::codegen::{Joiner, Reg, Tree};
use crate::cuda::ops::axis::holes::PLACE;
use crate::cuda::ops::axis::tiling::Tiling;

impl Fold<'_> {
    /// Joins the kernel, given the registers of its `Grid`.
    pub(super) fn join_open(self, tiling: &Tiling<'_>, joiner: &mut impl Joiner, grid: &[Reg]) {
        let width = tiling.block.width;
        let fits = |&room: &usize| width * self.words() <= room;
        let room = (FOLD_WORDS.into_iter().find(fits)).expect("the states fit a kernel");
        joiner.reserve_shared(tiling.block.shared_words(room / width));
        let dtypes = &self.dtypes().collect::<Vec<_>>().repeat(width);
        let name = format!("axis_open_fold_{room}");
        joiner.fill_holes(&name, grid, &mut |joiner, hole, given| {
            let states = match tiling.edge_of(hole) {
                Some(("load", edge)) => self.load(tiling, joiner, given, edge),
                Some(("join", _)) => {
                    let [left, right] =
                        [0, room].map(|at| from_words(joiner, dtypes, &given[at..]));
                    self.join_each(joiner, &left, &right)
                }
                Some(_) => {
                    let states = from_words(joiner, dtypes, &given[PLACE..]);
                    self.store(tiling, joiner, &given[..PLACE], &states);
                    return Vec::new();
                }
                None => return Vec::new(),
            };
            let mut words = to_words(joiner, dtypes, &states);
            words.resize(room, Reg::of(0));
            words
        });
    }

    /// Each side has the state of each reducer, for each line.
    fn join_each(self, joiner: &mut impl Joiner, left: &[Reg], right: &[Reg]) -> Vec<Reg> {
        let (mut joined, fields) = (Vec::new(), self.dtypes().count());
        for (left, right) in left.chunks(fields).zip(right.chunks(fields)) {
            for (reducer, its) in self.with_fields() {
                let sides = [&left[its.clone()], &right[its]].concat();
                joined.extend(Tree::new(reducer).call(joiner, "join", &sides));
            }
        }
        joined
    }
}

fn to_words(joiner: &mut impl Joiner, dtypes: &[DType], numbers: &[Reg]) -> Vec<Reg> {
    let mut words = Vec::new();
    for (dtype, &number) in dtypes.iter().zip(numbers) {
        match dtype.size() {
            8 => words.extend(joiner.call("axis_to_words", &[number])),
            _ => words.push(number),
        }
    }
    words
}

fn from_words(joiner: &mut impl Joiner, dtypes: &[DType], mut words: &[Reg]) -> Vec<Reg> {
    let number = |dtype: &DType| match words.split_off(..dtype.size() / 4) {
        Some(&[word]) => word,
        both => joiner.call("axis_from_words", both.expect("each number has its words"))[0],
    };
    dtypes.iter().map(number).collect()
}

//! Joins a reducer's templates into trees: over a thread's registers, and over threads.

use ironwarp_kernels::ops::THREADS;
use ironwarp_kernels::ops::axis::WARP;
use ironwarp_kernels::scalar::DType;

use super::{Joiner, Ptx, Reg, Regs, access};
use crate::plan::Reducer;

/// A reducer's state: a register for each of its numbers.
pub(in crate::cuda) type State = Regs;

/// The templates of one reducer.
pub(in crate::cuda) struct Tree {
    suffix: String,
    fields: Vec<(DType, u64)>,
    /// How many of them can differ between threads.
    varying: usize,
}

impl Tree {
    pub(in crate::cuda) fn new(reducer: &Reducer) -> Self {
        Self {
            suffix: format!("{}_{}", reducer.name, reducer.item.name()),
            fields: reducer.fields().collect(),
            varying: reducer.fields().count(),
        }
    }

    /// For threads that all have as many elements. A count then needs no exchange, and stays a
    /// constant for the compiler.
    pub(in crate::cuda) fn of_equal_shares(reducer: &Reducer) -> Self {
        let tree = Self::new(reducer);
        Self {
            varying: tree.varying - usize::from(reducer.counts),
            ..tree
        }
    }

    /// Calls the reducer's template for `action`.
    pub(in crate::cuda) fn call(&self, ptx: &mut Ptx, action: &str, inputs: &[Reg]) -> Regs {
        ptx.call(&format!("{action}_{}", self.suffix), inputs)
    }

    pub(in crate::cuda) fn identity(&self) -> State {
        self.fields
            .iter()
            .map(|&(_, identity)| Reg::Constant(identity))
            .collect()
    }

    pub(in crate::cuda) fn join(&self, ptx: &mut Ptx, left: &State, right: &State) -> State {
        self.call(ptx, "join", &[&left[..], right].concat())
    }

    /// The tree over a power of two of states.
    pub(in crate::cuda) fn fold(&self, ptx: &mut Ptx, states: &[State]) -> State {
        if let [only] = states {
            return only.clone();
        }
        let (left, right) = states.split_at(states.len() / 2);
        let (left, right) = (self.fold(ptx, left), self.fold(ptx, right));
        self.join(ptx, &left, &right)
    }

    /// The state before each of a power of two of `states`, which follow `before`.
    pub(in crate::cuda) fn prefixes(
        &self,
        ptx: &mut Ptx,
        before: State,
        states: &[State],
    ) -> Vec<State> {
        if states.len() == 1 {
            return vec![before];
        }
        let (left, right) = states.split_at(states.len() / 2);
        let left_total = self.fold(ptx, left);
        let middle = self.join(ptx, &before, &left_total);
        [
            self.prefixes(ptx, before, left),
            self.prefixes(ptx, middle, right),
        ]
        .concat()
    }

    /// `state` if `live`, and otherwise the identity.
    pub(in crate::cuda) fn only_if(&self, ptx: &mut Ptx, live: Reg, state: &State) -> State {
        if live == Reg::TRUE {
            return state.clone();
        }
        let select = |(&field, &(dtype, identity)): (&Reg, &(DType, u64))| {
            ptx.call(
                &format!("Select_{}", dtype.name()),
                &[live, field, Reg::Constant(identity)],
            )[0]
        };
        state.iter().zip(&self.fields).map(select).collect()
    }

    /// Registers that hold `count` states across the holes of a skeleton.
    pub(in crate::cuda) fn variables(&self, ptx: &mut Ptx, count: usize) -> Vec<State> {
        (0..count)
            .map(|_| self.fields.iter().map(|_| ptx.variable()).collect())
            .collect()
    }

    pub(in crate::cuda) fn assign(&self, ptx: &mut Ptx, variables: &[State], states: &[State]) {
        for (variable, state) in variables.iter().zip(states) {
            for ((&target, &source), (dtype, _)) in variable.iter().zip(state).zip(&self.fields) {
                ptx.assign(target, dtype.size(), source);
            }
        }
    }

    /// One level of the tree over threads: joins each of `states` with that of the thread whose
    /// index differs in `bit`, and returns the other thread's.
    ///
    /// The thread whose bit is clear has them in the right order. The other has the same result
    /// only if the reducer commutes. Every thread of the block must come here.
    pub(in crate::cuda) fn join_across(
        &self,
        ptx: &mut Ptx,
        states: &mut [State],
        bit: u32,
    ) -> Vec<State> {
        let sizes = || {
            self.fields[..self.varying]
                .iter()
                .map(|(dtype, _)| dtype.size())
        };
        let mut words = Vec::new();
        for (&field, size) in states.iter().flat_map(|state| state.iter().zip(sizes())) {
            words.extend(access::pack(ptx, &[field], size));
        }
        let mask = Reg::of(1 << bit);
        if 1 << bit < WARP {
            words
                .iter_mut()
                .for_each(|word| *word = ptx.call("shuffle", &[*word, mask])[0]);
        } else {
            let starts: Vec<Reg> = words
                .iter()
                .map(|_| ptx.reserve_scratch(THREADS as usize))
                .collect();
            for (&start, &word) in starts.iter().zip(&words) {
                ptx.call("share", &[start, word]);
            }
            ptx.call("barrier", &[]);
            words = starts
                .iter()
                .map(|&start| ptx.call("shared_by", &[start, mask])[0])
                .collect();
        }
        let mut words = &words[..];
        let mut others = Vec::new();
        for state in states {
            let mut field = |size: usize| {
                let own;
                (own, words) = words.split_at(size / 4);
                access::unpack(ptx, own, size, 1)[0]
            };
            let other: State = sizes()
                .map(&mut field)
                .chain(state[self.varying..].iter().copied())
                .collect();
            *state = self.join(ptx, state, &other);
            others.push(other);
        }
        others
    }
}

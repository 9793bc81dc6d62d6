//! Joins a reducer's templates into a tree over a thread's registers.

use ironwarp_kernels::scalar::DType;

use super::{Joiner, Reg, Regs};
use crate::plan::Reducer;

/// A reducer's state: a register for each of its numbers.
pub(in crate::cuda) type State = Regs;

/// The templates of one reducer.
pub(in crate::cuda) struct Tree {
    suffix: String,
    fields: Vec<(DType, u64)>,
}

impl Tree {
    pub(in crate::cuda) fn new(reducer: &Reducer) -> Self {
        Self {
            suffix: format!("{}_{}", reducer.name, reducer.item.name()),
            fields: reducer.fields().collect(),
        }
    }

    /// The name of the reducer's template for `action`.
    pub(in crate::cuda) fn name(&self, action: &str) -> String {
        format!("axis_{action}_{}", self.suffix)
    }

    /// Calls the reducer's template for `action`.
    pub(in crate::cuda) fn call(
        &self,
        joiner: &mut impl Joiner,
        action: &str,
        inputs: &[Reg],
    ) -> Regs {
        joiner.call(&self.name(action), inputs)
    }

    pub(in crate::cuda) fn identity(&self) -> State {
        self.fields
            .iter()
            .map(|&(_, identity)| Reg::Constant(identity))
            .collect()
    }

    fn join(&self, joiner: &mut impl Joiner, left: &State, right: &State) -> State {
        self.call(joiner, "join", &[&left[..], right].concat())
    }

    /// The tree over a power of two of states.
    pub(in crate::cuda) fn fold(&self, joiner: &mut impl Joiner, states: &[State]) -> State {
        if let [only] = states {
            return only.clone();
        }
        let (left, right) = states.split_at(states.len() / 2);
        let (left, right) = (self.fold(joiner, left), self.fold(joiner, right));
        self.join(joiner, &left, &right)
    }

    /// `state` if `live`, and otherwise the identity.
    pub(in crate::cuda) fn only_if(
        &self,
        joiner: &mut impl Joiner,
        live: Reg,
        state: &State,
    ) -> State {
        if live == Reg::TRUE {
            return state.clone();
        }
        let select = |(&field, &(dtype, identity)): (&Reg, &(DType, u64))| {
            joiner.call(
                &format!("Select_{}", dtype.name()),
                &[live, field, Reg::Constant(identity)],
            )[0]
        };
        state.iter().zip(&self.fields).map(select).collect()
    }
}

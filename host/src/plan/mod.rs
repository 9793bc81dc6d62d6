//! Validated work as plain data. The back ends run it, and know nothing of arrays or expressions.

mod axis;
pub(crate) mod layout;
mod nest;
mod program;
mod reducer;
mod separable;
mod user;

pub(crate) use axis::{AxisPlan, AxisWork, LONGEST_FOLDED_LINE, Lines};
pub(crate) use nest::{MAX_LOOPS, Nest, Source, Walk};
pub(crate) use program::{Function, Program, Step, Value};
pub(crate) use reducer::Reducer;
pub(crate) use separable::{FilterFunctions, MAX_TAPS, SeparablePlan};
pub(crate) use user::{Blocks, Panic, UserTemplate};

/// What some work does to an operand.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Usage {
    Read,
    /// Writing, with or without reading.
    Write,
}

/// An elementwise pass: the program's results go to the nest's outputs.
///
/// Whoever makes one vouches that every address that the nest reaches is valid until the work is
/// done, that no two elements of the outputs coincide, and that an input which shares memory with
/// an output walks it in the same way. The nest is not empty.
pub(crate) struct MapPlan<'p> {
    pub(crate) program: &'p Program,
    pub(crate) scalars: &'p [u64],
    pub(crate) nest: Nest,
}

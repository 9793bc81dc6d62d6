//! An elementwise pass.

use super::{Nest, Program};

/// The program's results go to the nest's outputs.
///
/// A plan is *sound* if its nest is not empty, every address that it reaches is valid until the work
/// is done, no two elements of the outputs coincide, and an input that shares memory with an output
/// walks it in the same way. The back ends require that.
pub(crate) struct MapPlan<'p> {
    pub(crate) program: &'p Program,
    pub(crate) scalars: &'p [u64],
    pub(crate) nest: Nest,
}

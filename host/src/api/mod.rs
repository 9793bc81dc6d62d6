//! What users call: types, the checks of their arguments, and docs.

pub(crate) mod array;
pub mod bindings;
pub mod blas;
pub(crate) mod device;
pub(crate) mod element;
pub(crate) mod explain;
pub(crate) mod expr;
pub(crate) mod foreign;
pub(crate) mod graph;
pub(crate) mod image;
pub(crate) mod interop;
pub mod kernel;
pub(crate) mod reduce;

//! The cases that hold on every device, with or without PTX.

mod arguments;
mod by_name;
mod cooperation;
mod executor;
mod functions;
mod panics;
mod refusals;
mod resources;

use std::fmt::Debug;

use ironwarp::{ErrorKind, Result};

/// Asserts that `outcome` is an error of this kind, whose text has each of `parts`.
#[track_caller]
pub fn refused(outcome: Result<impl Debug>, kind: ErrorKind, parts: &[&str]) {
    let error = outcome.expect_err("it should have failed");
    assert_eq!(error.kind(), kind, "{error}");
    for part in parts {
        assert!(
            error.to_string().contains(part),
            "{part:?} is not in: {error}"
        );
    }
}

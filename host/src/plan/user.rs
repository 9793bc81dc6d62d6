//! What both back ends know of users' kernels and functions.

use std::fmt::Display;

use crate::{Error, ErrorKind};

/// The shape of a launch. Each triple is x, y and z.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Blocks {
    pub(crate) blocks: [u32; 3],
    pub(crate) threads: [u32; 3],
    /// Dynamic shared memory for each block.
    pub(crate) shared_bytes: u32,
}

/// Where the PTX of a user's function is.
#[derive(Clone, Copy, Debug)]
pub(crate) enum UserTemplate {
    /// Among the pieces that the builder cut from the user's crate.
    In {
        file: &'static str,
        name: &'static str,
    },
    Missing,
}

/// A panic in a user's code.
pub(crate) struct Panic {
    /// The file, line and column. On the CPU, a later panic hook may keep it from us.
    pub(crate) location: Option<String>,
    /// The thread's place in its block, and the block's in the grid.
    pub(crate) thread: Option<([u32; 3], [u32; 3])>,
    pub(crate) message: String,
}

impl Panic {
    #[cold]
    pub(crate) fn into_error(self, device: impl Display) -> Error {
        let who = match self.thread {
            Some((thread, block)) => {
                let [thread, block] = [thread, block].map(<(u32, u32, u32)>::from);
                format!("thread {thread:?} of block {block:?}")
            }
            None => "a function".to_owned(),
        };
        let at = self
            .location
            .map_or(String::new(), |at| format!(" at {at}"));
        let cause = format_args!("{who} on {device} panicked{at}: {}", self.message);
        Error::new(ErrorKind::Panic, cause)
    }
}

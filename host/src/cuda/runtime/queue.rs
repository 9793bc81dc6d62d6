//! Where an operation sends its launches.

use super::launch::{self, Launch};
use super::scratch::with_scratch;
use crate::Result;
use crate::cuda::driver::{Entered, Multiprocessors, Target, TensorMap, TensorShape};

pub(super) const SMALL: Multiprocessors = Multiprocessors {
    count: 2,
    shared_bytes: 48 << 10,
    target: Target::Sm70,
};

/// A stream, or in tests, something that collects launches or runs them on the CPU.
pub(in crate::cuda) trait Queue {
    /// Runs `body` with the address of `bytes` bytes, which last for the launches that it starts.
    fn with_scratch(
        &self,
        bytes: usize,
        zeroed: bool,
        body: &mut dyn FnMut(usize) -> Result<()>,
    ) -> Result<()>;
    fn start(&self, launch: &impl Launch) -> Result<()>;

    /// Those of the GPU. Tests have a small one.
    fn multiprocessors(&self) -> Multiprocessors {
        SMALL
    }

    /// Of the GPU's L2 cache.
    fn cache_bytes(&self) -> usize {
        1 << 20
    }

    /// Only a GPU has a copy engine that reads it.
    fn tensor_map(&self, _: &TensorShape) -> Result<TensorMap> {
        Ok(TensorMap::default())
    }
}

/// The queue of one plan on a stream.
pub(in crate::cuda) struct OnStream<'a>(&'a Entered<'a>);

impl<'a> OnStream<'a> {
    /// # Safety
    /// It is given only launches of a plan whose addresses are on this GPU, and whose promises hold
    /// until the stream has run it.
    pub(in crate::cuda) unsafe fn new(on: &'a Entered<'a>) -> Self {
        Self(on)
    }
}

impl Queue for OnStream<'_> {
    fn with_scratch(
        &self,
        bytes: usize,
        zeroed: bool,
        body: &mut dyn FnMut(usize) -> Result<()>,
    ) -> Result<()> {
        with_scratch(self.0, bytes, zeroed, body)
    }

    fn start(&self, launch: &impl Launch) -> Result<()> {
        // SAFETY: the plan's memory outlasts the launch, and scratch is released in stream order.
        unsafe { launch::start(self.0, launch) }
    }

    fn multiprocessors(&self) -> Multiprocessors {
        self.0.stream().gpu().multiprocessors
    }

    fn cache_bytes(&self) -> usize {
        self.0.stream().gpu().cache_bytes
    }

    fn tensor_map(&self, shape: &TensorShape) -> Result<TensorMap> {
        let maps = self.0.stream().gpu().tensor_maps;
        maps.expect("only sm_90a asks for one").encode(shape)
    }
}

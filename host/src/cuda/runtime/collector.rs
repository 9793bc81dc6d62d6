//! A queue for tests, which joins kernels and runs none.

use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;

use super::launch::Launch;
use super::queue::{Queue, SMALL};
use crate::Result;
use crate::cuda::driver::{Multiprocessors, Target};

/// Collects kernels by their keys, and adds up memory.
#[derive(Default)]
pub(in crate::cuda) struct Collector {
    pub(in crate::cuda) modules: RefCell<BTreeMap<u64, String>>,
    pub(in crate::cuda) bytes: Cell<usize>,
    /// Whether a kernel is joined only when its key is new.
    keys_only: bool,
    /// The GPU's, where the oldest will not do.
    target: Option<Target>,
}

impl Queue for Collector {
    fn with_scratch(
        &self,
        bytes: usize,
        _: bool,
        body: &mut dyn FnMut(usize) -> Result<()>,
    ) -> Result<()> {
        self.bytes.set(self.bytes.get() + bytes);
        body(1 << 20)
    }

    fn start(&self, launch: &impl Launch) -> Result<()> {
        if self.keys_only && self.modules.borrow().contains_key(&launch.key()) {
            return Ok(());
        }
        let known = self
            .modules
            .borrow_mut()
            .insert(launch.key(), launch.source());
        assert!(
            known.is_none_or(|known| known == launch.source()),
            "two kernels have one key"
        );
        Ok(())
    }

    fn multiprocessors(&self) -> Multiprocessors {
        Multiprocessors {
            target: self.target.unwrap_or(SMALL.target),
            ..SMALL
        }
    }
}

impl Collector {
    pub(in crate::cuda) fn on(target: Target) -> Self {
        Self {
            target: Some(target),
            ..Self::default()
        }
    }

    pub(in crate::cuda) fn keys_only() -> Self {
        Self {
            keys_only: true,
            ..Self::default()
        }
    }
}

//! Runs whole launches with no GPU: the Rust kernel on the executor of blocks, and its holes on the
//! emulator.

use std::cell::RefCell;
use std::collections::HashMap;
use std::ops::Range;

use super::launch::Launch;
use super::queue::Queue;
use crate::Result;
use crate::cpu::executor::{Order, run_block};
use crate::cuda::codegen::emulator::Emulator;
use crate::plan::Blocks;

const GARBAGE: u128 = u128::from_ne_bytes([0xa5; 16]);

/// A queue over host memory. It panics at an access outside that, and at two stores to one byte.
pub(in crate::cuda) struct Emulated {
    memory: RefCell<Vec<Range<usize>>>,
}

impl Emulated {
    /// # Safety
    /// Nothing else uses `memory` while launches run, and they store only to what can be written.
    pub(in crate::cuda) unsafe fn over(memory: Vec<Range<usize>>) -> Self {
        Self {
            memory: RefCell::new(memory),
        }
    }
}

impl Queue for Emulated {
    fn with_scratch(
        &self,
        bytes: usize,
        zeroed: bool,
        body: &mut dyn FnMut(usize) -> Result<()>,
    ) -> Result<()> {
        // Atomics go past the emulator's checks, so a guard follows.
        let mut scratch = vec![GARBAGE; bytes.div_ceil(16) + 4];
        let all = bytemuck::cast_slice_mut::<_, u8>(&mut scratch);
        if zeroed {
            all[..bytes].fill(0);
        }
        let address = all.as_mut_ptr().expose_provenance();
        self.memory.borrow_mut().push(address..address + bytes);
        let result = body(address);
        self.memory.borrow_mut().pop();
        assert!(
            all[bytes..].iter().all(|&byte| byte == GARBAGE as u8),
            "a write past the scratch"
        );
        result
    }

    fn start(&self, launch: &impl Launch) -> Result<()> {
        let (mut arguments, memory) = (HashMap::new(), self.memory.borrow());
        launch.arguments(&mut |name, value| assert!(arguments.insert(name, value).is_none()));
        let grid = launch.grid()?;
        let shared_bytes = grid.shared_bytes + launch.joined().static_shared_bytes();
        let stored = RefCell::new(HashMap::new());
        let thread = || {
            let mut emulator = Emulator::new(arguments.clone(), memory.clone());
            launch.join(&mut emulator);
            for (address, byte) in emulator.stored {
                assert!(
                    memory.iter().any(|range| range.contains(&address)),
                    "a stray store"
                );
                assert!(
                    stored.borrow_mut().insert(address, byte).is_none(),
                    "stored twice"
                );
            }
        };
        // The GPU promises no order, so a kernel must not count on one.
        for block in (0..grid.blocks[0] as usize).rev() {
            let order = [Order::Forward, Order::Reversed][block % 2];
            run_block(
                Blocks {
                    shared_bytes,
                    ..grid
                },
                block,
                order,
                &thread,
            )?;
        }
        for (address, byte) in stored.into_inner() {
            // SAFETY: the byte is in the memory that launches may store to.
            unsafe { std::ptr::with_exposed_provenance_mut::<u8>(address).write(byte) };
        }
        Ok(())
    }
}

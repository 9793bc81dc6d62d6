//! Runs the blocks of a kernel on one OS thread, with barriers and warp operations.
//!
//! A block starts as a plain loop over its threads, on the OS thread's own stack. Most kernels never
//! leave that loop. The first thread that waits for others becomes the *driver*: the threads after it
//! are made coroutines, and it resumes them whenever it waits, and again once it has ended.

mod block;
// The condition is that of corosensei in Cargo.toml.
#[cfg_attr(
    not(any(
        all(target_arch = "x86_64", any(unix, windows)),
        all(target_arch = "aarch64", unix)
    )),
    path = "absent.rs"
)]
mod stacks;
#[cfg(test)]
mod tests;

use std::cell::{Cell, RefCell};
use std::ops::Range;
use std::panic::{self, AssertUnwindSafe, Location};
use std::ptr::NonNull;
use std::thread;

use ironwarp_kernels::arch::current::{self, Scheduler, Wait};
use ironwarp_kernels::signature::Place;

use self::block::{Block, Rules, UNSPECIFIED};
use self::stacks::{Coroutine, CoroutineResult, Stacks, Yielder};
use crate::cpu::panics;
use crate::plan::{Blocks, Panic};

/// The most stacks that a launch should use. Each takes two memory mappings, of which Linux allows
/// 65,530 by default. Blocks of 1,024 threads on each of 32 cores would use them all.
pub(crate) const MOST_STACKS: usize = 8192;

/// Runs threads in order from the given one, through the given number of blocks. It stops after any
/// thread that leaves the flag set, and returns the number of blocks that it has begun.
pub(crate) type ThreadLoop<'a> = &'a dyn Fn(&Place, usize, &Cell<bool>) -> usize;

/// Runs the blocks whose numbers are in these ranges, until a thread panics.
pub(crate) fn run(
    grid: Blocks,
    ranges: impl Iterator<Item = Range<usize>>,
    thread_loop: ThreadLoop<'_>,
) -> Result<(), Panic> {
    Executor::new(thread_loop, Rules::default()).launch(grid, |executor| {
        for mut numbers in ranges {
            while !numbers.is_empty() {
                let first = first_thread(grid, numbers.start);
                numbers.start += thread_loop(&first, numbers.len(), &executor.has_coroutines);
                if executor.has_coroutines.get() {
                    executor.block.borrow_mut().end();
                    executor.finish_block();
                }
            }
        }
    })
}

/// The order in which [`run_block`] gives threads their turns. A missing barrier may show in only one.
#[cfg(test)]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Order {
    Forward,
    Reversed,
}

/// Runs `body` as each thread of one block, more strictly than a GPU does.
///
/// Shared memory starts as garbage. It is an error if a thread ends while others wait for it, or if
/// a shuffle reads a lane that the block does not have.
#[cfg(test)]
pub(crate) fn run_block(
    grid: Blocks,
    number: usize,
    order: Order,
    body: &dyn Fn(),
) -> crate::Result<()> {
    let rules = Rules {
        is_strict: true,
        is_reversed: order == Order::Reversed,
    };
    let one_thread = |place: &Place, _, _: &Cell<bool>| {
        current::move_to(*place);
        body();
        1
    };
    current::spoil_shared();
    let outcome = Executor::new(&one_thread, rules).launch(grid, |executor| {
        let started = executor.start_coroutines(first_thread(grid, number), false);
        started.expect("there is memory for stacks");
        executor.finish_block();
    });
    outcome.map_err(|panic| panic.into_error("cpu"))
}

/// The number of threads or blocks with these extents.
pub(crate) fn count(extents: [u32; 3]) -> usize {
    extents.iter().map(|&extent| extent as usize).product()
}

/// The x, y and z of the thread or block with this number.
fn coordinates(number: usize, extents: [u32; 3]) -> [u32; 3] {
    let [width, height, _] = extents.map(|extent| extent as usize);
    if number < width {
        return [number as u32, 0, 0];
    }
    let row = number / width;
    [number % width, row % height, row / height].map(|coordinate| coordinate as u32)
}

fn first_thread(grid: Blocks, block: usize) -> Place {
    Place {
        thread: [0; 3],
        block: coordinates(block, grid.blocks),
        threads: grid.threads,
        blocks: grid.blocks,
    }
}

struct Executor<'a> {
    thread_loop: ThreadLoop<'a>,
    /// Whether the current block has left the plain loop. It is the flag that stops `thread_loop`,
    /// which so runs one thread in each coroutine, and none after the driver.
    has_coroutines: Cell<bool>,
    block: RefCell<Block>,
    /// By thread number. The driver has none, nor has a thread that has ended.
    coroutines: RefCell<Vec<Option<Coroutine<(), (), ()>>>>,
    /// Suspends the running thread. It is `None` while that is the driver.
    yielder: Cell<Option<NonNull<Yielder<(), ()>>>>,
    stacks: RefCell<Stacks>,
    /// Set once a panic has left a thread. No other runs on after that.
    has_failed: Cell<bool>,
    /// Whether the launch itself comes from a destructor, during a panic.
    began_unwinding: bool,
}

impl<'a> Executor<'a> {
    fn new(thread_loop: ThreadLoop<'a>, rules: Rules) -> Self {
        Self {
            thread_loop,
            has_coroutines: Cell::new(false),
            block: RefCell::new(Block::new(rules)),
            coroutines: RefCell::default(),
            yielder: Cell::new(None),
            stacks: RefCell::default(),
            has_failed: Cell::new(false),
            began_unwinding: thread::panicking(),
        }
    }

    /// Calls `blocks` with this executor as the scheduler. No coroutine is left when it returns.
    fn launch(&self, grid: Blocks, blocks: impl FnOnce(&Self)) -> Result<(), Panic> {
        current::in_launch(self, grid.shared_bytes as usize, || {
            panics::catch(|| blocks(self)).map_err(|mut panic| {
                let Place { thread, block, .. } = current::place();
                panic.thread = Some((thread, block));
                self.has_failed.set(true);
                for mut coroutine in self.coroutines.take().into_iter().flatten() {
                    coroutine.force_unwind();
                    self.stacks.borrow_mut().push(coroutine.into_stack());
                }
                panic
            })
        })
    }

    /// Makes coroutines of the threads from `first` on, but for `first` itself if it is the driver.
    #[cold]
    fn start_coroutines(&self, first: Place, is_driver: bool) -> Result<(), String> {
        let ([x, y, z], [width, height, _]) = (first.thread, first.threads);
        let (from, threads) = (
            (x + width * (y + height * z)) as usize,
            count(first.threads),
        );
        let mut stacks = self.stacks.borrow_mut();
        stacks.reserve(threads)?;
        self.has_coroutines.set(true);
        let mut block = self.block.borrow_mut();
        block.restart(first.threads, from, is_driver);
        let start = |number| {
            let thread = coordinates(number, first.threads);
            let body = move |yielder: &Yielder<(), ()>, ()| {
                self.yielder.set(Some(yielder.into()));
                (self.thread_loop)(&Place { thread, ..first }, 1, &self.has_coroutines);
            };
            // SAFETY: the body borrows only `self`, and `launch` ends or unwinds every coroutine
            // while it still borrows `self`.
            unsafe { Coroutine::with_stack_unchecked(stacks.pop(), body) }
        };
        let mut coroutines = self.coroutines.borrow_mut();
        coroutines.clear();
        coroutines.resize_with(from + usize::from(is_driver), || None);
        coroutines.extend(
            (from + usize::from(is_driver)..threads)
                .map(start)
                .map(Some),
        );
        Ok(())
    }

    /// Resumes coroutines until it is the driver's turn, or all threads have ended. A panic in one of
    /// them goes on through the driver.
    fn drive(&self) {
        let mut coroutines = self.coroutines.borrow_mut();
        let outcome = panic::catch_unwind(AssertUnwindSafe(|| {
            loop {
                let next = self.block.borrow_mut().next_turn();
                let Some(thread) = next else { break };
                let Some(coroutine) = &mut coroutines[thread] else {
                    break;
                };
                if let CoroutineResult::Return(()) = coroutine.resume(()) {
                    self.block.borrow_mut().end();
                    if let Some(ended) = coroutines[thread].take() {
                        self.stacks.borrow_mut().push(ended.into_stack());
                    }
                }
            }
        }));
        self.yielder.set(None);
        if let Err(payload) = outcome {
            self.has_failed.set(true);
            panic::resume_unwind(payload);
        }
    }

    fn finish_block(&self) {
        assert!(
            !self.has_failed.get(),
            "the kernel caught the panic of another thread"
        );
        self.drive();
        self.has_coroutines.set(false);
    }
}

impl Scheduler for Executor<'_> {
    fn wait(&self, wait: Wait) -> Result<u32, String> {
        // A destructor that waits during a panic must not switch threads: a second panic would abort.
        if self.has_failed.get() || (thread::panicking() && !self.began_unwinding) {
            return Ok(UNSPECIFIED);
        }
        let (place, yielder) = (current::place(), self.yielder.get());
        if !self.has_coroutines.get() {
            self.start_coroutines(place, true)?;
        }
        self.block.borrow_mut().arrive(wait, Location::caller());
        match yielder {
            // SAFETY: each coroutine sets its own yielder when it starts or resumes, and `drive`
            // clears it. So this one is on the stack that is running.
            Some(yielder) => unsafe { yielder.as_ref() }.suspend(()),
            None => self.drive(),
        }
        self.yielder.set(yielder);
        current::move_to(place);
        self.block.borrow_mut().result()
    }
}

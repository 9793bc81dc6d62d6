//! Which thread of a block runs next, and what its barrier or warp operation returns.
//!
//! The rules are those of PTX's `barrier.sync`, `bar.warp.sync`, `shfl.sync` and `vote.sync` with a
//! full mask: each waits until all threads that have not ended are at the same kind of operation.

use std::ops::Range;
use std::panic::Location;

use ironwarp_kernels::arch::Shuffle;
use ironwarp_kernels::arch::current::{GARBAGE, Wait};
use ironwarp_kernels::warp::WARP_SIZE;

use super::{coordinates, count};

/// What a shuffle reads from a lane that has ended or does not exist.
pub(super) const UNSPECIFIED: u32 = u32::from_ne_bytes([GARBAGE; 4]);

/// The warp operations in one turn of a warp. A long turn keeps its 32 stacks in the cache. The limit
/// lets a warp poll for what another has yet to write.
const OPERATIONS_PER_TURN: u32 = 64;

#[derive(Clone, Copy, Default)]
pub(super) struct Rules {
    /// Whether it is an error to wait for, or to read, a thread that is not there.
    pub(super) is_strict: bool,
    /// Whether warps and lanes take their turns from the last to the first.
    pub(super) is_reversed: bool,
}

/// Sets of a warp's lanes, with a bit for each.
#[derive(Clone, Copy)]
struct Warp {
    /// Those that have not ended.
    live: u32,
    /// Those of the live that are not waiting or running.
    ready: u32,
}

#[derive(Clone, Copy)]
struct Thread {
    /// Its latest operation.
    wait: Wait,
    location: &'static Location<'static>,
    result: u32,
}

/// An operation that can't complete.
struct Fault {
    /// The waiting thread that reports it.
    thread: usize,
    reason: String,
}

#[derive(Default)]
pub(super) struct Block {
    rules: Rules,
    extents: [u32; 3],
    threads: Vec<Thread>,
    warps: Vec<Warp>,
    /// The thread whose turn it is, and its warp.
    running: usize,
    warp: usize,
    /// The operations that this warp has completed in this turn.
    operations: u32,
    /// Why the running thread's operation has failed.
    failure: Option<String>,
}

impl Block {
    pub(super) fn new(rules: Rules) -> Self {
        Self {
            rules,
            ..Self::default()
        }
    }

    /// Begins a block whose threads before `first` have ended, and whose later ones have not started.
    pub(super) fn restart(&mut self, extents: [u32; 3], first: usize, first_is_running: bool) {
        let threads = count(extents);
        let unstarted = Thread {
            wait: Wait::Barrier,
            location: Location::caller(),
            result: 0,
        };
        self.threads.resize(threads, unstarted);
        self.warps.clear();
        self.warps
            .extend((0..threads).step_by(WARP_SIZE).map(|start| {
                let below = |end: usize| (1u64 << end.saturating_sub(start).min(WARP_SIZE)) - 1;
                let from = |first| (below(threads) & !below(first)) as u32;
                Warp {
                    live: from(first),
                    ready: from(first + usize::from(first_is_running)),
                }
            }));
        (self.extents, self.running) = (extents, first);
        self.rewind();
        if first_is_running {
            self.warp = first / WARP_SIZE;
        }
    }

    /// The running thread waits.
    #[inline]
    pub(super) fn arrive(&mut self, wait: Wait, location: &'static Location<'static>) {
        let thread = &mut self.threads[self.running];
        (thread.wait, thread.location) = (wait, location);
    }

    /// The running thread has ended.
    #[inline]
    pub(super) fn end(&mut self) {
        self.warps[self.running / WARP_SIZE].live &= !(1 << (self.running % WARP_SIZE));
    }

    /// What the running thread has waited for.
    #[inline]
    pub(super) fn result(&mut self) -> Result<u32, String> {
        let result = self.threads[self.running].result;
        self.failure.take().map_or(Ok(result), Err)
    }

    /// Picks the thread to run, after the last has arrived or ended. `None` means that all have ended.
    #[inline]
    pub(super) fn next_turn(&mut self) -> Option<usize> {
        if self.warps[self.warp].ready == 0 {
            match self.find_ready_warp() {
                Ok(true) => {}
                Ok(false) => return None,
                Err(Fault { thread, reason }) => {
                    (self.running, self.failure) = (thread, Some(reason));
                    return Some(thread);
                }
            }
        }
        let ready = &mut self.warps[self.warp].ready;
        let lane = if self.rules.is_reversed {
            ready.ilog2()
        } else {
            ready.trailing_zeros()
        };
        *ready &= !(1 << lane);
        self.running = self.warp * WARP_SIZE + lane as usize;
        Some(self.running)
    }

    /// Gives the turn to the warp that goes first.
    fn rewind(&mut self) {
        let last = self.warps.len() - 1;
        self.warp = if self.rules.is_reversed { last } else { 0 };
        self.operations = 0;
    }

    /// Completes what the current warp waits for, and moves to a warp that has a ready lane. Returns
    /// whether any thread is left.
    fn find_ready_warp(&mut self) -> Result<bool, Fault> {
        if self.complete_warp_operation()? && self.operations < OPERATIONS_PER_TURN {
            return Ok(true);
        }
        self.operations = 0;
        if self.next_ready_warp() {
            return Ok(true);
        }
        // No lane is ready and no warp operation is pending, so all live threads are at the barrier.
        let is_live = |&thread: &usize| self.is_live(thread);
        let Some(waiting) = (0..self.threads.len()).find(is_live) else {
            return Ok(false);
        };
        self.check_none_ended(waiting, 0..self.threads.len())?;
        for warp in &mut self.warps {
            warp.ready = warp.live;
        }
        self.rewind();
        Ok(self.warps[self.warp].ready != 0 || self.next_ready_warp())
    }

    /// Goes round the warps, ending with the current one, until one has a ready lane.
    fn next_ready_warp(&mut self) -> bool {
        let warps = self.warps.len();
        let step = if self.rules.is_reversed { warps - 1 } else { 1 };
        (0..warps).any(|_| {
            self.warp = (self.warp + step) % warps;
            self.warps[self.warp].ready != 0
        })
    }

    /// Releases the current warp, whose live lanes all wait, unless they are at the block's barrier.
    fn complete_warp_operation(&mut self) -> Result<bool, Fault> {
        let (start, live) = (self.warp * WARP_SIZE, self.warps[self.warp].live);
        let members = start..self.threads.len().min(start + WARP_SIZE);
        let waiting = members
            .clone()
            .filter(|thread| live >> (thread - start) & 1 == 1);
        let Some(first) = waiting.clone().next() else {
            return Ok(false);
        };
        let (wait, mut votes) = (self.threads[first].wait, 0);
        for thread in waiting.clone() {
            match (wait, self.threads[thread].wait) {
                (Wait::Barrier, Wait::Barrier) | (Wait::WarpBarrier, Wait::WarpBarrier) => {}
                (Wait::Shuffle(one, ..), Wait::Shuffle(other, ..)) if one == other => {}
                (Wait::Vote(_), Wait::Vote(vote)) => votes |= u32::from(vote) << (thread - start),
                _ => return Err(self.deadlock(first, thread)),
            }
        }
        if let Wait::Barrier = wait {
            return Ok(false);
        }
        self.check_none_ended(first, members)?;
        for thread in waiting {
            self.threads[thread].result = match self.threads[thread].wait {
                Wait::Shuffle(how, _, operand) => {
                    self.shuffled(thread, start + source_lane(how, thread - start, operand))?
                }
                _ => votes,
            };
        }
        self.warps[self.warp].ready = live;
        self.operations += 1;
        Ok(true)
    }

    /// The word that `thread` reads from `source`.
    fn shuffled(&self, thread: usize, source: usize) -> Result<u32, Fault> {
        match self.threads.get(source).map(|source| source.wait) {
            Some(Wait::Shuffle(_, word, _)) if self.is_live(source) => Ok(word),
            _ if self.rules.is_strict => {
                let lane = source % WARP_SIZE;
                let what = format!("reads lane {lane}, which the block is too small to have");
                Err(self.fault(thread, &what))
            }
            _ => Ok(UNSPECIFIED),
        }
    }

    fn is_live(&self, thread: usize) -> bool {
        self.warps[thread / WARP_SIZE].live >> (thread % WARP_SIZE) & 1 == 1
    }

    fn check_none_ended(&self, waiting: usize, mut awaited: Range<usize>) -> Result<(), Fault> {
        if self.rules.is_strict
            && let Some(ended) = awaited.find(|&thread| !self.is_live(thread))
        {
            let what = format!("is never reached by {}, which has ended", self.name(ended));
            return Err(self.fault(waiting, &what));
        }
        Ok(())
    }

    #[cold]
    fn deadlock(&self, thread: usize, other: usize) -> Fault {
        let (name, operation) = (self.name(other), self.operation(other));
        let what =
            format!("is never reached by {name} of the same warp, which waits in {operation}");
        self.fault(thread, &what)
    }

    #[cold]
    fn fault(&self, thread: usize, what: &str) -> Fault {
        let reason = format!("{} {what}", self.operation(thread));
        Fault { thread, reason }
    }

    fn name(&self, thread: usize) -> String {
        let [x, y, z] = coordinates(thread, self.extents);
        format!("thread ({x}, {y}, {z})")
    }

    fn operation(&self, thread: usize) -> String {
        let Thread { wait, location, .. } = self.threads[thread];
        let name = match wait {
            Wait::Barrier => "sync_threads",
            Wait::WarpBarrier => "sync_warp",
            Wait::Shuffle(Shuffle::Lane, ..) => "shuffle",
            Wait::Shuffle(Shuffle::Up, ..) => "shuffle_up",
            Wait::Shuffle(Shuffle::Down, ..) => "shuffle_down",
            Wait::Shuffle(Shuffle::Xor, ..) => "shuffle_xor",
            Wait::Vote(_) => "vote",
        };
        format!("the {name} at {location}")
    }
}

/// The lane that `lane` reads in a shuffle. Past either end of the warp, it reads itself.
fn source_lane(how: Shuffle, lane: usize, operand: u32) -> usize {
    let operand = operand as usize % WARP_SIZE;
    let source = match how {
        Shuffle::Lane => operand,
        Shuffle::Up => lane.wrapping_sub(operand),
        Shuffle::Down => lane + operand,
        Shuffle::Xor => lane ^ operand,
    };
    if source < WARP_SIZE { source } else { lane }
}

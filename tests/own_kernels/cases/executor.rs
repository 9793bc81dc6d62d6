//! What only the CPU does with threads that wait for each other. Some of these would hang a GPU.

use std::panic;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use ironwarp::ErrorKind::Panic;
use ironwarp::{Array, Device, Grid, Module, Result};
use ironwarp_kernels::{Output, kernel, shared_array, thread, warp};

use super::refused;

static CPU_ONLY: Module = Module::cpu_only();

const FIRST_WAIT_LINE: u32 = line!() + 5;
/// In block 1, the lanes of the second warp from 8 on make another operation than those before.
#[kernel]
fn disagrees(early: u32, late: u32) {
    let wait = |which| match which {
        0 => thread::sync_threads(),
        1 => warp::sync_warp(),
        2 => _ = warp::shuffle_up(0u32, 1),
        3 => _ = warp::shuffle_down(0u32, 1),
        _ => _ = warp::any(true),
    };
    let is_late = thread::block_idx_x() == 1 && thread::thread_idx_x() >= 40;
    wait(if is_late { late } else { early });
}

#[test]
fn lanes_at_different_operations_are_reported_with_both_lines() -> Result<()> {
    let names = [
        "sync_threads",
        "sync_warp",
        "shuffle_up",
        "shuffle_down",
        "vote",
    ];
    let line = |which| format!("{}:{}:", file!(), FIRST_WAIT_LINE + which);
    for (early, early_name) in (0..).zip(names) {
        for (late, late_name) in (0..).zip(names) {
            let launched =
                CPU_ONLY.launch::<disagrees>(&Device::cpu(), Grid::new(3, 64), (early, late));
            if early == late {
                launched?;
                continue;
            }
            let parts = [
                "thread (32, 0, 0) of block (1, 0, 0)",
                &format!("panicked at {}", line(early)),
                &format!("the {early_name} at {}", line(early)),
                "is never reached by thread (40, 0, 0) of the same warp",
                &format!("which waits in the {late_name} at {}", line(late)),
            ];
            refused(launched, Panic, &parts);
        }
    }
    Ok(())
}

#[kernel]
fn shuffle_in_a_branch() {
    if warp::lane_id() < 16 {
        warp::shuffle_xor(1u32, 1);
    }
    thread::sync_threads();
}

#[test]
fn a_shuffle_that_half_a_warp_skips_is_reported() {
    let launched = CPU_ONLY.launch::<shuffle_in_a_branch>(&Device::cpu(), Grid::new(1, (8, 8)), ());
    let parts = ["thread (0, 0, 0) of", "never reached by thread (0, 2, 0)"];
    refused(launched, Panic, &parts);
}

static GUARDS_MADE: AtomicUsize = AtomicUsize::new(0);
static GUARDS_DROPPED: AtomicUsize = AtomicUsize::new(0);

/// Waits at a barrier even when it is dropped by a panic.
struct Guard;

impl Drop for Guard {
    fn drop(&mut self) {
        thread::sync_threads();
        GUARDS_DROPPED.fetch_add(1, Relaxed);
    }
}

#[kernel]
fn guarded(who: usize) {
    GUARDS_MADE.fetch_add(1, Relaxed);
    let _guard = Guard;
    thread::sync_threads();
    assert!(thread::thread_idx_x() != who, "gave up");
    thread::sync_threads();
}

#[test]
fn a_panic_unwinds_every_thread_of_its_block() {
    for who in [0, 1, 50, 99] {
        let launched = CPU_ONLY.launch::<guarded>(&Device::cpu(), Grid::new(2, 100), (who,));
        refused(launched, Panic, &[&format!("thread ({who}, 0,"), "gave up"]);
        let counts = [&GUARDS_MADE, &GUARDS_DROPPED].map(|count| count.swap(0, Relaxed));
        assert_eq!(counts, [100, 100]);
    }
}

/// Each thread reads the index of the next lane.
#[kernel]
fn neighbours(mut out: Output<u32>) {
    out.set(warp::shuffle_down(thread::thread_idx_x() as u32, 1));
}

fn launch_neighbours() -> Result<Vec<u32>> {
    let mut out = Array::<u32>::zeros(&Device::cpu(), [3])?;
    CPU_ONLY.launch::<neighbours>(&Device::cpu(), Grid::new(1, 3), (&mut out,))?;
    out.to_vec()
}

const NEIGHBOURS: [u32; 3] = [1, 2, 0xa5a5_a5a5];

#[test]
fn a_lane_that_does_not_exist_gives_garbage() {
    assert_eq!(launch_neighbours().unwrap(), NEIGHBOURS);
}

#[test]
fn a_destructor_may_launch_during_a_panic() {
    struct Launches<'a>(&'a mut Vec<u32>);
    impl Drop for Launches<'_> {
        fn drop(&mut self) {
            *self.0 = launch_neighbours().unwrap_or_default();
        }
    }
    let mut seen = Vec::new();
    let outcome = panic::catch_unwind(panic::AssertUnwindSafe(|| {
        let _launches = Launches(&mut seen);
        panic::resume_unwind(Box::new(()));
    }));
    assert!(outcome.is_err());
    assert_eq!(seen, NEIGHBOURS);
}

#[kernel]
fn launches_another(mut out: Output<u32>) {
    thread::sync_threads();
    assert_eq!(launch_neighbours().unwrap(), NEIGHBOURS);
    out.set(warp::shuffle_xor(thread::thread_idx_x() as u32, 1));
}

#[test]
fn a_launch_inside_a_kernel_leaves_the_outer_block_as_it_was() -> Result<()> {
    let mut out = Array::<u32>::zeros(&Device::cpu(), [4])?;
    CPU_ONLY.launch::<launches_another>(&Device::cpu(), Grid::new(1, 4), (&mut out,))?;
    assert_eq!(out.to_vec()?, [1, 0, 3, 2]);
    Ok(())
}

/// The first warp polls for a number that the second writes.
#[kernel]
fn polls(mut out: Output<u32>) {
    let (flag, i) = (shared_array![u32; 1], thread::thread_idx_x());
    flag.set(0, 0);
    thread::sync_threads();
    if i == 63 {
        flag.set(0, 9);
    }
    while i < 32 && warp::any(flag.get(0) == 0) {}
    thread::sync_threads();
    out.set(flag.get(0));
}

#[test]
fn a_warp_that_polls_with_votes_lets_the_others_run() -> Result<()> {
    let mut out = Array::<u32>::zeros(&Device::cpu(), [64])?;
    CPU_ONLY.launch::<polls>(&Device::cpu(), Grid::new(1, 64), (&mut out,))?;
    assert_eq!(out.to_vec()?, [9; 64]);
    Ok(())
}

#[test]
fn outside_a_launch_a_thread_is_alone_in_its_block() {
    thread::sync_threads();
    assert_eq!(warp::shuffle(2.5f64, 0), 2.5);
    assert_eq!([warp::ballot(true), warp::ballot(false)], [1, 0]);
}

/// Blocks take tickets, and end in that order, as those of a one-pass scan do.
#[kernel]
fn in_turn(counters: &[ironwarp_kernels::atomic::AtomicU32]) {
    let (ticket, leads) = (shared_array![u32; 1], thread::thread_idx_x() == 0);
    if leads {
        ticket.set(0, counters[0].fetch_add(1, Relaxed));
    }
    thread::sync_threads();
    if leads {
        while counters[1].load(Relaxed) != ticket.get(0) {
            std::thread::yield_now();
        }
        counters[1].fetch_add(1, Relaxed);
    }
}

#[test]
fn a_block_that_has_begun_goes_on_however_many_workers_there_are() -> Result<()> {
    let workers = rayon::ThreadPoolBuilder::new()
        .num_threads(12)
        .build()
        .unwrap();
    let mut counters = Array::<u32>::zeros(&Device::cpu(), [2])?;
    workers.install(|| {
        CPU_ONLY.launch::<in_turn>(&Device::cpu(), Grid::new(48, 1024), (&mut counters,))
    })?;
    assert_eq!(counters.to_vec()?, [48, 48]);
    Ok(())
}

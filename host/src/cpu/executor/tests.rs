//! The strict mode. Users' launches are tested in `tests/own_kernels`.

use std::cell::RefCell;

use ironwarp_kernels::thread::{block_idx_x, sync_threads, thread_idx_x};
use ironwarp_kernels::{shared, shared_array, warp};

use super::{Order, run_block};
use crate::plan::Blocks;

const ORDERS: [Order; 2] = [Order::Forward, Order::Reversed];

fn grid(threads: u32) -> Blocks {
    Blocks {
        blocks: [4, 1, 1],
        threads: [threads, 1, 1],
        shared_bytes: 4 * threads,
    }
}

/// What `body` returns in each thread of block 3.
fn results(threads: u32, order: Order, body: impl Fn(usize) -> u32) -> Vec<u32> {
    let results = RefCell::new(vec![0; threads as usize]);
    let record = || {
        let result = body(thread_idx_x());
        results.borrow_mut()[thread_idx_x()] = result;
    };
    run_block(grid(threads), 3, order, &record).unwrap();
    results.into_inner()
}

#[track_caller]
fn assert_fails(threads: u32, parts: &[&str], body: impl Fn()) {
    for order in ORDERS {
        let error = run_block(grid(threads), 3, order, &body).unwrap_err();
        for part in parts {
            assert!(error.to_string().contains(part), "{part:?}: {error}");
        }
    }
}

#[test]
fn a_scan_through_shuffles_and_shared_memory_is_right_in_both_orders() {
    let scan = |i: usize| {
        let (totals, mut sum) = (shared::dynamic::<u32>(), (i * block_idx_x()) as u32);
        for distance in [1, 2, 4, 8, 16] {
            let below = warp::shuffle_up(sum, distance);
            sum += below * u32::from(warp::lane_id() >= distance);
        }
        if warp::lane_id() == 31 {
            totals.set(i / 32, sum);
        }
        sync_threads();
        sum + (0..i / 32).map(|warp| totals.get(warp)).sum::<u32>()
    };
    let expected: Vec<u32> = (0..256).map(|i| 3 * i * (i + 1) / 2).collect();
    for order in ORDERS {
        assert_eq!(results(256, order, scan), expected);
    }
}

#[test]
fn a_missing_barrier_reads_garbage_in_one_order() {
    let unguarded = |i: usize| {
        let (fixed, dynamic) = (shared_array![u32; 1], shared::dynamic::<u32>());
        if i == 0 {
            fixed.set(0, 7);
            dynamic.set(0, 7);
        }
        fixed.get(0) | dynamic.get(0)
    };
    assert_eq!(results(64, Order::Forward, unguarded), [7; 64]);
    assert_eq!(
        results(64, Order::Reversed, unguarded)[1..],
        [0xa5a5_a5a5; 63]
    );
}

#[test]
fn a_thread_that_ends_while_others_wait_is_an_error() {
    let ended = "is never reached by thread (40, 0, 0), which has ended";
    let place = format!("the sync_threads at {}:{}:", file!(), line!() + 3);
    assert_fails(64, &["of block (3, 0, 0)", &place, ended], || {
        if thread_idx_x() != 40 {
            sync_threads();
        }
    });
    assert_fails(64, &["thread (32, 0, 0) of", "the vote at", ended], || {
        if thread_idx_x() != 40 {
            warp::any(true);
        }
    });
}

#[test]
fn a_shuffle_from_past_the_block_is_an_error() {
    assert_fails(40, &["thread (39, 0, 0) of", "reads lane 8"], || {
        warp::shuffle_down(1u32, 1);
    });
}

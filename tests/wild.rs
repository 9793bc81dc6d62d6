//! Gathers and scatters by indices that are out of range. Any wait for a GPU may take their error, so these tests
//! have a process to themselves, and take turns.

use std::sync::{Mutex, PoisonError};

use ironwarp::ErrorKind::OutOfBounds;
use ironwarp::prelude::*;
use ironwarp::{Graph, Integer, Result};

use test_support::{Outcome, assert_fails, devices, gpus};

fn in_turn(devices: Vec<Device>, case: impl Fn(&Device) -> Outcome) -> Outcome {
    static TURN: Mutex<()> = Mutex::new(());
    let _turn = TURN.lock().unwrap_or_else(PoisonError::into_inner);
    devices.iter().try_for_each(case)
}

/// Runs `case` on each device, and on host data through each GPU.
fn on_each_device(case: impl Fn(&Device) -> Outcome) -> Outcome {
    let through = gpus().into_iter().map(|gpu| gpu.for_host_data());
    in_turn(devices().into_iter().chain(through).collect(), case)
}

fn waited(array: Result<Array<f32>>) -> Outcome {
    array?.to_vec().map(drop)
}

fn named<I: Integer>(wild: &[I]) -> Outcome {
    on_each_device(|device| {
        let table = Array::full(device, [100, 32], 1f32)?;
        for &index in wild {
            let mut ids = Array::<I>::zeros(device, [9, 7])?;
            ids.reshape_mut([63])?.slice_mut(59..60)?.fill(index)?;
            let rows = || table.gather(0, &ids);
            let quotes = [&format!("index {index},"), "position 59 ", "extent 100"];
            assert_fails(waited(rows().eval()), OutOfBounds, &quotes);
            assert_fails(waited(rows().sum_axis(1)), OutOfBounds, &quotes);
        }
        Ok(())
    })
}

#[test]
fn a_wild_index_is_named_with_its_position_and_the_extent() -> Outcome {
    named(&[100i64, -1, i64::MIN, i64::MAX, 1 << 32, 1 << 57])?;
    named(&[u64::MAX, 1 << 63])?;
    named(&[-128i8, 127])
}

#[test]
fn each_kind_of_pass_reports_wild_indices_once() -> Outcome {
    on_each_device(|device| {
        let table = Array::full(device, [64, 64], 1f32)?;
        let ids = Expr::<i64>::integers(device, [64, 64], .., 1).eval()?;
        let (rows, picks) = (|| table.gather(0, &ids), || table.gather_along(1, &ids));
        let passes: [&dyn Fn() -> Outcome; 8] = [
            &|| waited((rows() + 1.0).eval()),
            &|| waited(rows().sum_axis(1)),
            &|| waited(rows().softmax()),
            &|| waited(table.gather(1, &ids).eval()),
            &|| waited(picks().cumsum_axis(1)),
            &|| waited(picks().filter(ids.ne(0))),
            &|| waited((picks() + table.matmul(&table).gather(0, 0)).eval()),
            &|| picks().sum().map(drop),
        ];
        for pass in passes {
            assert_fails(pass(), OutOfBounds, &["extent 64"]);
            assert_eq!(table.sum()?, 4096.0);
        }
        Ok(())
    })
}

#[test]
fn a_late_wild_index_is_found_by_any_thread_and_after_a_search_is_settled() -> Outcome {
    const LEN: usize = 1 << 20;
    on_each_device(|device| {
        let (table, mut ids) = (
            Array::full(device, [3], true)?,
            Array::<u32>::zeros(device, [LEN])?,
        );
        ids.slice_mut(LEN - 2..LEN - 1)?.fill(3)?;
        let quotes = ["index 3,", &format!("position {} ", LEN - 2)];
        assert_fails(table.gather(0, &ids).any(), OutOfBounds, &quotes);
        assert!(table.gather(0, &ids % 3).all()?);
        Ok(())
    })
}

#[test]
fn elements_that_do_not_exist_are_not_wild() -> Outcome {
    on_each_device(|device| {
        // A thread loads zeros past the end, from which this formula makes -1.
        let (table, ids) = (
            Array::full(device, [1], 2f32)?,
            Array::full(device, [3, 1001], 1i32)?,
        );
        let picks = || table.gather(0, &ids - 1);
        assert_eq!(picks().sum()?, 6006.0);
        assert_eq!(picks().cumsum_axis(1)?.max()?, Some(2002.0));
        waited(picks().softmax())?;
        waited(picks().filter(ids.gt(0)))
    })
}

#[test]
fn a_slice_of_a_gather_skips_the_wild_indices_outside_it() -> Outcome {
    on_each_device(|device| {
        let (table, ids) = (
            Array::full(device, [4, 16], 5f32)?,
            Array::from_slice(device, &[9, 0, 1, -2])?,
        );
        waited(table.gather(0, &ids).slice(1..3)?.eval())?;
        assert_fails(
            waited(table.gather(0, &ids).slice(1..)?.eval()),
            OutOfBounds,
            &["index -2,", "position 3 "],
        );
        Ok(())
    })
}

#[test]
fn a_replay_reports_a_wild_index() -> Outcome {
    on_each_device(|device| {
        let arrays = (
            Array::full(device, [4], 5f32)?,
            Array::full(device, [], -7i32)?,
            Array::<f32>::zeros(device, [])?,
        );
        let mut graph = Graph::new(device, arrays);
        graph.capture(|(table, id, out)| out.assign(table.gather(0, &*id)))?;
        let outcome = graph.replay().and_then(|()| device.synchronize());
        assert_fails(
            outcome,
            OutOfBounds,
            &["index -7,", "position 0 ", "extent 4"],
        );
        graph.arrays_mut().1.fill(3)?;
        graph.replay()?;
        assert_eq!(graph.arrays().2.get([])?, 5.0);
        Ok(())
    })
}

#[test]
fn a_graph_reports_wild_scatters_and_offsets() -> Outcome {
    in_turn(devices(), |device| {
        for shape in [[100, 1], [100, 8], [9000, 1]] {
            let ids = Expr::<i64>::integers(device, [64], .., 1).eval()?;
            let mut graph = Graph::new(device, (Array::<f32>::zeros(device, shape)?, ids));
            let replay = |graph: &mut Graph<_>| graph.replay().and(device.synchronize());
            graph.capture(|(y, ids)| y.scatter_add(0, &*ids, 1.0))?;
            assert_fails(replay(&mut graph), OutOfBounds, &["index"]);
            assert!(graph.arrays().0.eq(0.0).all()?);
            graph.capture(|(y, ids)| y.segment_sum(&*ids).map(drop))?;
            assert_fails(replay(&mut graph), OutOfBounds, &["index"]);
        }
        Ok(())
    })
}

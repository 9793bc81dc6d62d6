//! Barriers, shared memory and warps. Those named `races` run under racecheck.

use ironwarp::ErrorKind::Panic;
use ironwarp::prelude::*;
use ironwarp::{Graph, Grid};

use super::refused;
use crate::kernels::cooperation::*;
use crate::{KERNELS, on_each_device};

#[test]
fn races_in_a_tiled_transpose() {
    on_each_device(|device| {
        let (rows, columns) = (37, 50);
        let x = Expr::index(device, [rows, columns]).cast::<f32>().eval()?;
        let mut out = Array::<f32>::zeros(device, [columns, rows])?;
        let grid = Grid::new((rows.div_ceil(TILE), columns.div_ceil(TILE)), (TILE, TILE));
        KERNELS.launch::<transpose>(device, grid, (&x, &mut out))?;
        let expected = (0..rows * columns).map(|i| (i % rows * columns + i / rows) as f32);
        assert_eq!(out.to_vec()?, expected.collect::<Vec<_>>());
        Ok(())
    });
}

#[test]
fn races_in_a_histogram() {
    on_each_device(|device| {
        let bytes: Vec<u8> = (0..3000u32).map(|i| (i * i % 200) as u8).collect();
        let (x, mut bins) = (
            Array::from_slice(device, &bytes)?,
            Array::<u32>::zeros(device, [200])?,
        );
        KERNELS.launch::<histogram>(
            device,
            Grid::new(32, 96).shared_bytes(800),
            (&x, &mut bins),
        )?;
        let mut expected = [0; 200];
        bytes
            .iter()
            .for_each(|&byte| expected[usize::from(byte)] += 1);
        assert_eq!(bins.to_vec()?, expected);
        Ok(())
    });
}

#[test]
fn races_in_warp_operations() {
    on_each_device(|device| {
        let mut out = Array::<u64>::zeros(device, [64, 8])?;
        KERNELS.launch::<warp_operations>(device, Grid::new(1, 64), (&mut out,))?;
        for (i, seen) in (0u64..).zip(out.to_vec()?.chunks(8)) {
            let (lane, fifth) = (i % 32, i / 32 * 32 + 5);
            let (up, down) = (
                if lane < 3 { i } else { i - 3 },
                if lane > 29 { i } else { i + 2 },
            );
            assert_eq!(
                seen[..4],
                [fifth << 33 | fifth, up, down, i ^ 17],
                "thread {i}"
            );
            assert_eq!(
                seen[4..],
                [0x4924_9249, i / 32, 1 - i / 32, i ^ 1],
                "thread {i}"
            );
        }
        Ok(())
    });
}

#[test]
fn races_in_sums_by_many_blocks() {
    let numbers: Vec<u32> = (0..40_001).map(|i| i * 7 % 1013).collect();
    on_each_device(|device| {
        let x = Array::from_slice(device, &numbers)?;
        for threads in [2, 64, 1024] {
            let runs = numbers.chunks(threads);
            let mut sums = Array::<u32>::zeros(device, [runs.len()])?;
            let grid = Grid::new(runs.len(), threads).shared_bytes(4 * threads);
            KERNELS.launch::<tree_sums>(device, grid, (&x, &mut sums))?;
            let expected: Vec<u32> = runs.map(|run| run.iter().sum()).collect();
            assert_eq!(sums.to_vec()?, expected, "{threads} threads");
        }
        Ok(())
    });
}

#[test]
fn shuffles_take_their_operand_modulo_32() {
    on_each_device(|device| {
        let mut out = Array::<u32>::zeros(device, [70 * 32, 4])?;
        KERNELS.launch::<shuffles>(device, Grid::new(70, 32), (&mut out,))?;
        let mut expected = Vec::new();
        for by in (0..70).map(|operand| operand % 32) {
            for i in 0..32 {
                let up = if i >= by { i - by } else { i };
                let down = if i + by < 32 { i + by } else { i };
                expected.extend([(i + by) % 32, up, down, i ^ by]);
            }
        }
        assert_eq!(out.to_vec()?, expected);
        Ok(())
    });
}

#[test]
fn nothing_waits_for_threads_that_have_ended_or_do_not_exist() {
    on_each_device(|device| {
        for (from, to) in [(0, 105), (1, 2), (9, 40), (32, 64), (63, 105), (104, 105)] {
            // Two blocks, one behind the other, of three warps and nine threads.
            let mut out = Array::<u32>::zeros(device, [6, 5, 7, 2])?;
            let grid = Grid::new((1, 1, 2), (7, 5, 3));
            KERNELS.launch::<survivors>(device, grid, (from, to, &mut out))?;
            let mut expected = [[0; 2]; 105];
            for (i, notes) in (from..).zip(&mut expected[from..to]) {
                let in_warp = (from..to).filter(|other| other / 32 == i / 32);
                let lanes: u32 = in_warp.map(|other| 1 << (other % 32)).sum();
                let mirror = (from + to - 1 - i) as u32;
                *notes = [if i % 2 == 0 { lanes } else { !lanes }, mirror];
            }
            let expected = expected.as_flattened().repeat(2);
            assert_eq!(out.to_vec()?, expected, "{from}..{to}");
        }
        Ok(())
    });
}

#[test]
fn a_graph_replays_barriers() {
    on_each_device(|device| {
        let arrays = (
            Array::<u32>::zeros(device, [128])?,
            Array::<u32>::zeros(device, [2])?,
        );
        let (mut graph, grid) = (Graph::new(device, arrays), Grid::new(2, 64));
        graph.capture(|(x, sums)| {
            x.update(|x| x + 1)?;
            KERNELS.launch::<tree_sums>(device, grid.shared_bytes(256), (&x, &mut *sums))
        })?;
        for sum in [64, 128] {
            graph.replay()?;
            assert_eq!(graph.arrays().1.to_vec()?, [sum; 2]);
        }
        Ok(())
    });
}

#[test]
fn an_access_past_dynamic_shared_memory_names_its_thread() {
    on_each_device(|device| {
        let mut bytes = [0u8; 128];
        bytes[70] = 10;
        let x = Array::from_slice(device, &bytes)?;
        let mut bins = Array::<u32>::zeros(device, [10])?;
        let grid = Grid::new(2, 64).shared_bytes(43);
        let launched = KERNELS.launch::<histogram>(device, grid, (&x, &mut bins));
        let parts = [
            "thread (6, 0, 0) of block (1, 0, 0)",
            "cooperation.rs:",
            "the len is 10 but the index is 10",
        ];
        refused(launched.and_then(|()| device.synchronize()), Panic, &parts);
        Ok(())
    });
}

#[test]
fn a_panic_holds_up_no_barrier() {
    on_each_device(|device| {
        let mut out = Array::<u32>::zeros(device, [256])?;
        let launched = KERNELS.launch::<deserter>(device, Grid::new(2, 128), (70, &mut out));
        refused(
            launched.and_then(|()| device.synchronize()),
            Panic,
            &["thread (70, 0, 0) of block (0, 0, 0)", "deserted"],
        );
        // The CPU stops the other threads instead.
        if device.is_gpu() {
            let expected: Vec<u32> = (0..256).map(|i| u32::from(i != 70)).collect();
            assert_eq!(out.to_vec()?, expected);
        }
        KERNELS.launch::<deserter>(device, Grid::new(2, 128), (256, &mut out))?;
        assert_eq!(out.to_vec()?, [1; 256]);
        Ok(())
    });
}

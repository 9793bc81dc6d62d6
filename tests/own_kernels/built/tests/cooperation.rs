//! Barriers, shared memory and warps. Those named `races` run under racecheck.

use ironwarp::ErrorKind::{Panic, Unavailable};
use ironwarp::Grid;
use ironwarp::prelude::*;

use crate::cases::refused;
use crate::kernels::cooperation::*;
use crate::{KERNELS, on_each_gpu};

#[test]
fn the_cpu_refuses_before_it_writes() -> ironwarp::Result<()> {
    let cpu = Device::cpu();
    let mut out = Array::<u64>::zeros(&cpu, [64, 8])?;
    let launched = KERNELS.launch::<warp_operations>(&cpu, Grid::new(1, 64), (&mut out,));
    refused(
        launched,
        Unavailable,
        &[
            "warp_operations has a barrier or a warp operation",
            "needs a GPU",
        ],
    );
    assert_eq!(out.max()?, Some(0));
    Ok(())
}

#[test]
fn races_in_a_tiled_transpose() {
    on_each_gpu(|gpu| {
        let (rows, columns) = (37, 50);
        let x = Expr::index(gpu, [rows, columns]).cast::<f32>().eval()?;
        let mut out = Array::<f32>::zeros(gpu, [columns, rows])?;
        let grid = Grid::new((rows.div_ceil(TILE), columns.div_ceil(TILE)), (TILE, TILE));
        KERNELS.launch::<transpose>(gpu, grid, (&x, &mut out))?;
        let expected = (0..rows * columns).map(|i| (i % rows * columns + i / rows) as f32);
        assert_eq!(out.to_vec()?, expected.collect::<Vec<_>>());
        Ok(())
    });
}

#[test]
fn races_in_a_histogram() {
    on_each_gpu(|gpu| {
        let bytes: Vec<u8> = (0..3000u32).map(|i| (i * i % 200) as u8).collect();
        let (x, mut bins) = (
            Array::from_slice(gpu, &bytes)?,
            Array::<u32>::zeros(gpu, [200])?,
        );
        KERNELS.launch::<histogram>(gpu, Grid::new(32, 96).shared_bytes(800), (&x, &mut bins))?;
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
    on_each_gpu(|gpu| {
        let mut out = Array::<u64>::zeros(gpu, [64, 8])?;
        KERNELS.launch::<warp_operations>(gpu, Grid::new(1, 64), (&mut out,))?;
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
fn a_panic_holds_up_no_barrier() {
    on_each_gpu(|gpu| {
        let mut out = Array::<u32>::zeros(gpu, [256])?;
        KERNELS.launch::<deserter>(gpu, Grid::new(2, 128), (70, &mut out))?;
        refused(
            gpu.synchronize(),
            Panic,
            &["thread (70, 0, 0) of block (0, 0, 0)", "deserted"],
        );
        assert_eq!(
            out.to_vec()?,
            (0..256).map(|i| u32::from(i != 70)).collect::<Vec<_>>()
        );
        Ok(())
    });
}

//! Launch bounds, and shared memory past 48 KiB.

use ironwarp::ErrorKind::TooLarge;
use ironwarp::Grid;
use ironwarp::prelude::*;

use super::refused;
use crate::kernels::resources::*;
use crate::{KERNELS, on_each_device};

#[test]
fn a_block_has_no_more_threads_than_its_kernel_states() {
    on_each_device(|device| {
        let mut out = Array::<u32>::zeros(device, [20, 50])?;
        for grid in [Grid::new((1, 20), FEW + 1), Grid::new((7, 2), (8, 13))] {
            let launched = KERNELS.launch::<number_in_few>(device, grid, (&mut out,));
            refused(launched, TooLarge, &["number_in_few", "at most 96 threads"]);
        }
        assert_eq!(out.to_vec()?, [0; 1000]);

        let expected: Vec<u32> = (0..1000).map(|i| i / 50 * 1000 + i % 50).collect();
        let grids = [
            Grid::new((1, 20), FEW),
            Grid::new((7, 2), (8, 12)),
            // These choose smaller blocks than usual.
            Grid::covering([20, 50]),
            Grid::covering([1, 20, 50]),
        ];
        for grid in grids {
            out.fill(0)?;
            KERNELS.launch::<number_in_few>(device, grid, (&mut out,))?;
            assert_eq!(out.to_vec()?, expected, "{grid:?}");
        }
        Ok(())
    });
}

#[test]
fn bounds_change_no_result() {
    on_each_device(|device| {
        let values: Vec<u32> = (0..50).map(|i| 2 * i * i + 1).collect();
        let x = Array::from_slice(device, &values)?;
        let (mut a, mut b) = (Array::zeros(device, [1024])?, Array::zeros(device, [1024])?);
        KERNELS.launch::<crowded>(device, Grid::new(1, 1024), (&x, &mut a))?;
        KERNELS.launch::<roomy>(device, Grid::new(8, 128), (&x, &mut b))?;
        assert_eq!(a.to_vec()?, b.to_vec()?);
        assert_eq!(a.get([0])?, stirred(&values));
        Ok(())
    });
}

#[test]
fn a_block_gets_more_than_48_kib_of_shared_memory() {
    on_each_device(|device| {
        let mut out = Array::<u32>::zeros(device, [128])?;
        let mut last_word = |bytes| {
            KERNELS.launch::<ends>(device, Grid::new(2, 64).shared_bytes(bytes), (&mut out,))?;
            out.get([64])
        };
        // Every GPU has 64 KiB. The second size is too much only with the kernel's own array.
        for bytes in [1024, 48 << 10, (64 << 10) - OWN_BYTES, 50 << 10] {
            assert_eq!(last_word(bytes)?, bytes as u32 / 4);
        }
        match device.is_gpu() {
            true => refused(last_word(227 << 10), TooLarge, &["ends", "232448 bytes"]),
            false => assert_eq!(last_word(227 << 10)?, 227 << 8),
        }
        assert_eq!(last_word(52 << 10)?, 52 << 8);
        Ok(())
    });
}

//! Launches that are refused, before anything is written.

use ironwarp::ErrorKind::{InvalidArgument, Shape, TooLarge};
use ironwarp::Grid;
use ironwarp::prelude::*;

use super::refused;
use crate::kernels::arguments::*;
use crate::{KERNELS, on_each_device};

#[test]
fn grids_are_checked() {
    on_each_device(|device| {
        let (x, mut y) = (
            Array::full(device, [100], 1.0f32)?,
            Array::<f32>::zeros(device, [100])?,
        );
        for (grid, kind, text) in [
            (
                Grid::new(3, 32),
                Shape,
                "needs 100 threads along x, but the grid has 96",
            ),
            (
                Grid::new(1, (10, 10)),
                Shape,
                "argument 2 of the kernel saxpy",
            ),
            (Grid::new((1, 0), 100), Shape, "needs 1 threads along y"),
            (Grid::new(100, 0), InvalidArgument, "is empty"),
            (Grid::new(1, 1025), TooLarge, "[1025, 1, 1] threads"),
            (Grid::new(4, (64, 32)), TooLarge, "1024 in all"),
            (Grid::new(100, (1, 1, 65)), TooLarge, "[1, 1, 65] threads"),
            (Grid::new(1 << 31, 1), TooLarge, "[2147483648, 1, 1] blocks"),
            (Grid::new((1, 65_536), 100), TooLarge, "65535"),
            (
                Grid::new(1, 100).shared_bytes(232_449),
                TooLarge,
                "232449 bytes",
            ),
        ] {
            refused(
                KERNELS.launch::<saxpy>(device, grid, (1.0, &x, &mut y)),
                kind,
                &[text],
            );
        }
        assert_eq!(y.to_vec()?, [0.0; 100]);

        let mut out = Array::<u64>::zeros(device, [3])?;
        let launched = KERNELS.launch::<first_indices>(device, Grid::new(2, 64), (&mut out,));
        refused(launched, Shape, &["needs 3 blocks along x"]);
        Ok(())
    });
}

#[test]
fn layouts_are_checked() {
    on_each_device(|device| {
        let grid = Grid::new(1, (8, 8));
        let (x, mut y) = (
            Array::<f32>::zeros(device, [2, 2])?,
            Array::<f32>::zeros(device, [4])?,
        );
        let launched = KERNELS.launch::<saxpy>(device, grid, (1.0, &x.t(), &mut y));
        refused(
            launched,
            InvalidArgument,
            &["argument 1", "contiguous", "strides [1, 2]"],
        );

        let mut counts = Array::<u32>::zeros(device, [2, 2, 2])?;
        let launched = KERNELS.launch::<visit>(device, grid, (&mut counts,));
        refused(launched, Shape, &["2 axes of items", "[2, 2, 2] has 3"]);

        let mut gray = Array::<u16>::zeros(device, [3, 3])?;
        let (rgba, planes) = (
            Array::<u8>::zeros(device, [3, 3, 4])?,
            Array::<u8>::zeros(device, [3, 3, 3])?,
        );
        for pixels in [rgba.view(), planes.permute([1, 2, 0])?] {
            let launched = KERNELS.launch::<to_gray>(device, grid, (&pixels, &mut gray));
            refused(launched, Shape, &["an item of 3 elements"]);
        }
        Ok(())
    });
}

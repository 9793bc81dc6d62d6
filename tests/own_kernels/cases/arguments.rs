//! Each kind of argument reaches the kernel, and each thread its own element.

use ironwarp::prelude::*;
use ironwarp::{Graph, Grid};

use crate::kernels::arguments::*;
use crate::{KERNELS, on_each_device};

#[test]
fn saxpy_agrees_with_a_loop_at_any_length() {
    on_each_device(|device| {
        for len in [0, 1, 255, 256, 257, 100_003] {
            let numbers: Vec<f32> = (0..len).map(|i| i as f32 / 7.0).collect();
            let (x, mut y) = (
                Array::from_slice(device, &numbers)?,
                Array::full(device, [len], 0.3f32)?,
            );
            let grid = Grid::covering([len]);
            KERNELS.launch::<saxpy>(device, grid, (1.1, &x, &mut y))?;
            // SAFETY: both have `len` elements.
            unsafe { KERNELS.launch_unsafe::<raw_saxpy>(device, grid, (2.5, &x, &mut y, len))? };
            let expected: Vec<f32> = numbers.iter().map(|x| 0.3 + 1.1 * x + 2.5 * x).collect();
            assert_eq!(y.to_vec()?, expected);
        }
        Ok(())
    });
}

#[test]
fn values_of_every_size_arrive_whole() {
    on_each_device(|device| {
        let mixed = Mixed {
            wide: 0.1,
            word: 70_000,
            bytes: [1, 2, 3, 4],
        };
        let mut out = Array::<f64>::zeros(device, [8])?;
        let arguments = (
            200,
            mixed,
            -300,
            [5, 6, 7],
            9 << 64 | 8,
            [0.0, 1.5],
            &mut out,
        );
        KERNELS.launch::<values>(device, Grid::new(1, 8), arguments)?;
        assert_eq!(
            out.to_vec()?,
            [200.0, 0.1, 70_000.0, 4.0, -300.0, 7.0, 9.0, 1.5]
        );
        Ok(())
    });
}

#[test]
fn any_grid_gives_each_element_to_one_thread_and_touches_no_other() {
    let grids = [
        Grid::covering([5, 7]),
        Grid::new((7, 5), 1),
        Grid::new(1, (7, 5)),
        Grid::new((3, 4, 5), (4, 2, 3)),
    ];
    on_each_device(|device| {
        for grid in grids {
            let mut counts = Array::<u32>::zeros(device, [7, 9])?;
            let mut inner = counts.slice_mut(1..6)?.slice_axis_mut(1, 1..8)?;
            KERNELS.launch::<visit>(device, grid, (&mut inner,))?;
            let is_inner = |i: usize| (1..6).contains(&(i / 9)) && (1..8).contains(&(i % 9));
            let expected: Vec<u32> = (0..63).map(|i| is_inner(i).into()).collect();
            assert_eq!(counts.to_vec()?, expected, "{grid:?}");
        }
        Ok(())
    });
}

#[test]
fn threads_know_their_places() {
    on_each_device(|device| {
        let mut out = Array::<u64>::zeros(device, [8, 9, 10, 6])?;
        KERNELS.launch::<places>(device, Grid::new((2, 3, 2), (5, 3, 4)), (&mut out,))?;
        for (i, seen) in (0u64..).zip(out.to_vec()?.chunks(6)) {
            let [z, y, x] = [i / 90, i / 10 % 9, i % 10];
            let lane = (x % 5 + 5 * (y % 3) + 15 * (z % 4)) % 32;
            assert_eq!(
                seen,
                [101 * z, 101 * y, 101 * x, 232, lane, device.is_gpu().into()]
            );
        }
        Ok(())
    });
}

#[test]
fn a_block_writes_its_own_element() {
    on_each_device(|device| {
        // The larger grid has more than 2^32 threads.
        let blocks = if device.is_gpu() { 4_200_000 } else { 30 };
        let mut out = Array::<u64>::zeros(device, [blocks])?;
        KERNELS.launch::<first_indices>(device, Grid::new(blocks + 2, 1024), (&mut out,))?;
        assert!(
            out.to_vec()?
                .into_iter()
                .eq((0..blocks as u64).map(|block| 1024 * block))
        );
        Ok(())
    });
}

#[test]
fn views_keep_their_strides() {
    on_each_device(|device| {
        let x = Array::from_slice(device, &[1, 2, 3, 4, 5, 6])?.into_shape([2, 3])?;
        let (mut out, grid) = (Array::<i32>::zeros(device, [3, 2])?, Grid::covering([3, 2]));
        KERNELS.launch::<copy_matrix>(device, grid, (&x.t(), &mut out))?;
        assert_eq!(out.to_vec()?, [1, 4, 2, 5, 3, 6]);
        KERNELS.launch::<copy_matrix>(device, grid, (&x.t().flip(0)?, &mut out))?;
        assert_eq!(out.to_vec()?, [3, 6, 2, 5, 1, 4]);
        Ok(())
    });
}

#[test]
fn images_keep_their_pitch_and_region() {
    on_each_device(|device| {
        let size = Size {
            width: 5,
            height: 4,
        };
        let samples: Vec<u8> = (0..60).collect();
        let rgb = Image::from_slice(device, &samples, size, 3)?;
        let region = rgb.roi(Rect {
            x: 1,
            y: 2,
            width: 3,
            height: 2,
        })?;
        let mut gray = Image::<u16>::zeros(device, region.size(), 1)?;
        KERNELS.launch::<to_gray>(device, Grid::covering([2, 3]), (&region, &mut gray))?;
        let expected = [11, 12, 13, 16, 17, 18].map(|pixel| 7 * 3 * pixel + 2 + 8);
        assert_eq!(gray.to_vec()?, expected);
        Ok(())
    });
}

#[test]
fn slices_hold_arrays_and_compare() {
    on_each_device(|device| {
        let triples =
            Array::from_slice(device, &[1u8, 2, 3, 1, 9, 3, 1, 2, 0])?.into_shape([3, 3])?;
        let wanted = Array::from_slice(device, &[1u8, 2])?;
        let mut found = Array::<bool>::zeros(device, [3])?;
        KERNELS.launch::<match_triples>(
            device,
            Grid::new(1, 32),
            (&triples, &wanted, &mut found),
        )?;
        assert_eq!(found.to_vec()?, [true, false, true]);
        Ok(())
    });
}

#[test]
fn an_unsafe_kernel_writes_anywhere() {
    on_each_device(|device| {
        let indices = Array::from_slice(device, &[4u32, 0, 3, 1, 5])?;
        let mut out = Array::full(device, [6], 10u32)?;
        // SAFETY: the indices differ.
        unsafe { KERNELS.launch_unsafe::<scatter>(device, Grid::new(1, 2), (&indices, &mut out))? };
        assert_eq!(out.to_vec()?, [11, 13, 10, 12, 10, 14]);
        Ok(())
    });
}

#[test]
fn atomics_lose_nothing() {
    on_each_device(|device| {
        let bytes: Vec<u8> = (0..200_000u32).map(|i| (i % 5) as u8).collect();
        let x = Array::from_slice(device, &bytes)?;
        let (mut bins, mut least) = (
            Array::<u32>::zeros(device, [5])?,
            Array::<i64>::zeros(device, [1])?,
        );
        let (mut single, mut double) = (
            Array::<f32>::zeros(device, [1])?,
            Array::<f64>::zeros(device, [1])?,
        );
        let arguments = (&x, &mut bins, &mut least, &mut single, &mut double);
        KERNELS.launch::<tally>(device, Grid::covering([bytes.len()]), arguments)?;
        assert_eq!(
            (bins.to_vec()?, least.to_vec()?),
            (vec![40_000; 5], vec![-4])
        );
        assert_eq!(
            (single.to_vec()?, double.to_vec()?),
            (vec![400_000.0], vec![100_000.0])
        );
        Ok(())
    });
}

#[test]
fn every_atomic_update_has_its_effect() {
    on_each_device(|device| {
        let mut narrow = Array::from_slice(device, &[0, -100, 255, 0, 1000])?;
        let mut wide = Array::from_slice(device, &[5u64, 0, 0, 1])?;
        KERNELS.launch::<updates>(device, Grid::new(4, 8), (&mut narrow, &mut wide))?;
        let narrow = narrow.to_vec()?;
        assert_eq!(narrow[..3], [-496, 15, 240]);
        // Every value that was swapped in is either swapped out, or the last.
        assert_eq!(narrow[3] + narrow[4], 1496);
        assert_eq!(
            wide.to_vec()?,
            [1 << 63, 0x5555_5555_5555_5555, 1 << 32 | 1, 1 << 32]
        );
        Ok(())
    });
}

#[test]
fn atomic_floats_load_and_store() {
    on_each_device(|device| {
        let (mut single, mut double) = (
            Array::full(device, [1], 3f32)?,
            Array::full(device, [1], -5f64)?,
        );
        KERNELS.launch::<halve>(device, Grid::new(1, 1), (&mut single, &mut double))?;
        assert_eq!((single.get([0])?, double.get([0])?), (1.5, -2.5));
        Ok(())
    });
}

#[test]
fn shared_arrays_are_distinct_and_need_no_gpu() {
    on_each_device(|device| {
        let mut out = Array::<i64>::zeros(device, [192, 4])?;
        KERNELS.launch::<notepads>(device, Grid::new(3, 64).shared_bytes(519), (&mut out,))?;
        let expected = (0..192).flat_map(|i| [-(i % 64), 7, (1 << 40) + i % 64, 64]);
        assert_eq!(out.to_vec()?, expected.collect::<Vec<_>>());
        Ok(())
    });
}

#[test]
fn scalar_math_agrees_with_the_standard_library() {
    on_each_device(|device| {
        let numbers = [-2.5, -0.7, 0.499_999_999_999_999_94, 1.5, 2.5, 1e22];
        let (x, mut out) = (
            Array::from_slice(device, &numbers)?,
            Array::<f64>::zeros(device, [6, 8])?,
        );
        KERNELS.launch::<scalar_math>(device, Grid::new(1, 6), (&x, &mut out))?;
        for (x, seen) in numbers.into_iter().zip(out.to_vec()?.chunks(8)) {
            assert_eq!(
                seen[..5],
                [
                    x.floor(),
                    x.ceil(),
                    x.trunc(),
                    x.round(),
                    x.round_ties_even()
                ]
            );
            assert_eq!(seen[5..7], [x.max(0.0).sqrt(), x.mul_add(x, x.min(0.1))]);
            assert!((seen[7] - x.sin()).abs() < 1e-15, "the sine of {x}");
        }
        Ok(())
    });
}

#[test]
fn a_graph_replays_a_launch() {
    on_each_device(|device| {
        let arrays = (
            Array::full(device, [3], 2.0f32)?,
            Array::<f32>::zeros(device, [3])?,
        );
        let mut graph = Graph::new(device, arrays);
        graph.capture(|(x, y)| {
            KERNELS.launch::<saxpy>(device, Grid::new(1, 3), (5.0, &x, &mut *y))
        })?;
        assert_eq!(graph.arrays().1.to_vec()?, [0.0; 3]);
        graph.replay()?;
        graph.replay()?;
        assert_eq!(graph.arrays().1.to_vec()?, [20.0; 3]);
        Ok(())
    });
}

#[test]
fn a_graph_keeps_launches_and_expressions_in_order() {
    const LEN: usize = 1 << 20;
    on_each_device(|device| {
        let zeros = || Array::<f32>::zeros(device, [LEN]);
        let mut graph = Graph::new(device, (zeros()?, zeros()?));
        graph.capture(|(x, y)| {
            for _ in 0..10 {
                // Reversed, so that each kernel begins with what the last one wrote at its end.
                x.assign(y.flip(0)? + 1.0)?;
                KERNELS.launch::<saxpy>(device, Grid::covering([LEN]), (1.0, &x, &mut *y))?;
            }
            Ok(())
        })?;
        graph.replay()?;
        graph.replay()?;
        let expected = (0..20).fold(0.0, |y, _| 2.0 * y + 1.0);
        assert!(graph.arrays().1.to_vec()?.iter().all(|&y| y == expected));
        Ok(())
    });
}

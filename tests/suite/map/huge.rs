//! Past 32-bit indices, and past the kernel cache. GPUs only.

use std::sync::{Mutex, PoisonError};
use std::thread;

use ironwarp::prelude::*;
use ironwarp::{ErrorKind, f16};

use test_support::{Outcome, Sample, assert_bits, gpus, skip};

const LEN: usize = (1 << 32) + 5;

/// Runs `test` on each GPU that has the memory, and never two such tests at once.
fn with_memory(test: impl Fn(&Device) -> Outcome) -> Outcome {
    static TURN: Mutex<()> = Mutex::new(());
    let _turn = TURN.lock().unwrap_or_else(PoisonError::into_inner);
    for gpu in gpus() {
        match test(&gpu) {
            Err(error) if error.kind() == ErrorKind::OutOfMemory => {
                skip(&format!("a huge test ({error})"))
            }
            outcome => outcome?,
        }
    }
    Ok(())
}

/// Checks the ends, the places where 31 and 32 bits run out, and a stretch in between.
#[track_caller]
fn assert_windows<T: Sample>(
    array: &Array<T>,
    expected: impl Fn(usize) -> T,
    case: &str,
) -> Outcome {
    for middle in [0usize, 1 << 30, 1 << 31, 3_000_000_019, 1 << 32] {
        let window = middle.saturating_sub(5000)..LEN.min(middle + 5000);
        let values: Vec<_> = window.clone().map(&expected).collect();
        let case = format!("{case}, {window:?} on {}", array.device());
        assert_bits(&array.slice(window)?.to_vec()?, &values, case);
    }
    assert_bits(&[array.get([LEN - 1])?], &[expected(LEN - 1)], case);
    Ok(())
}

#[test]
fn huge_fill_axpy_and_formula() -> Outcome {
    with_memory(|gpu| {
        let mut y = Array::<f16>::zeros(gpu, [LEN])?;
        assert_windows(&y, |_| f16::ZERO, "zeros")?;
        y.fill(f16::ONE)?;
        assert_windows(&y, |_| f16::ONE, "fill")?;
        let x = (Expr::index(gpu, [LEN]) % 251).cast::<f16>().eval()?;
        let x_at = |i| (i % 251) as f64;
        assert_windows(&x, |i| f16::of(x_at(i)), "index")?;
        blas::axpy(f16::of(2.0), &x, &mut y)?;
        assert_windows(&y, |i| f16::of(2.0 * x_at(i) + 1.0), "axpy")?;
        let reversed = x.flip(0)?;
        y.update(|y| y - reversed)?;
        assert_windows(
            &y,
            |i| f16::of(2.0 * x_at(i) + 1.0 - x_at(LEN - 1 - i)),
            "a flipped input",
        )
    })
}

#[test]
fn huge_strided_matrices() -> Outcome {
    const ROWS: usize = 70_001;
    const COLUMNS: usize = 65_539;
    with_memory(|gpu| {
        let at = |row: usize, column: usize| ((row * COLUMNS + column) % 251) as u8;
        let assert_rows =
            |matrix: &Array<u8>, expected: &dyn Fn(usize, usize) -> u8, case| -> Outcome {
                let (height, width) = (matrix.shape()[0], matrix.shape()[1]);
                for row in [0, 1, 32_767, 32_768, 65_533, 65_535, 65_536, height - 1] {
                    let values: Vec<_> = (0..width).map(|column| expected(row, column)).collect();
                    let actual = matrix.index_axis(0, row)?.to_vec()?;
                    assert_bits(&actual, &values, format!("{case}, row {row} on {gpu}"));
                }
                Ok(())
            };
        let mut wide = Array::full(gpu, [ROWS, 2 * COLUMNS + 1], 255u8)?;
        let numbers = (Expr::index(gpu, [ROWS, COLUMNS]) % 251).cast::<u8>();
        wide.slice_axis_mut(1, 1..)?
            .step_axis_mut(1, 2)?
            .assign(numbers)?;
        assert_rows(
            &wide,
            &|r, c| if c % 2 == 1 { at(r, c / 2) } else { 255 },
            "a stepped output",
        )?;
        let packed = wide.slice_axis(1, 1..)?.step_axis(1, 2)?.to_array()?;
        assert_rows(&packed, &at, "a stepped input")?;
        drop(wide);
        assert_rows(&packed.t().to_array()?, &|r, c| at(c, r), "a transpose")
    })
}

#[test]
fn huge_numbers_of_kernels_evict_each_other_safely() {
    const THREADS: u32 = 8;
    const KERNELS: u32 = 1100;
    // Each bit of `number` chooses an operation, so each number is another kernel.
    let check = |x: &Array<u32>, number: u32| -> Outcome {
        let (mut formula, mut expected) = (x.expr(), 5);
        for bit in 0..11 {
            (formula, expected) = match number >> bit & 1 {
                0 => (formula + 7, expected + 7),
                _ => (formula * 3, expected * 3),
            };
        }
        assert_eq!(
            formula.eval()?.get([0])?,
            expected,
            "kernel {number} on {}",
            x.device()
        );
        Ok(())
    };
    for gpu in gpus() {
        let x = &Array::full(&gpu, [1], 5).unwrap();
        thread::scope(|scope| {
            for first in 0..THREADS {
                // The first one again at the end, by when it has been evicted.
                let numbers = (first..KERNELS).step_by(THREADS as usize).chain([first]);
                scope.spawn(move || numbers.for_each(|number| check(x, number).unwrap()));
            }
        });
    }
}

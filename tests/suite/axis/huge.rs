//! The deepest trees, and indices past 32 bits.

use std::sync::{Mutex, PoisonError};

use ironwarp::ErrorKind;
use ironwarp::prelude::*;

use crate::axis::kinds::{self, Form, Kind, check_packed};
use crate::axis::report::{Report, everywhere, on, tests};
use test_support::{Outcome, gpus, skip};

fn on_gpus(kind: Kind<f32>, shape: &[usize], axis: usize) -> Outcome {
    let kinds = [kind];
    on(&gpus(), &|gpu, report| {
        check_packed((gpu, report), &kinds, shape, &[Form::Axis(&[axis])])
    })
}

tests! {
    huge_sum: on_gpus(kinds::sum(), &[(1 << 26) + 3], 0);
    huge_var: on_gpus(kinds::var(), &[(1 << 24) + 3], 0);
    huge_sum_of_many_rows: on_gpus(kinds::sum(), &[2100, 20_000], 1);
    huge_sum_of_many_columns: on_gpus(kinds::sum(), &[8200, 4096], 0);
    huge_sum_of_three_rows: on_gpus(kinds::sum(), &[3, 1 << 23], 1);
    huge_sum_of_three_columns: on_gpus(kinds::sum(), &[1 << 23, 3], 0);
    huge_scan_of_many_rows: on_gpus(kinds::cumsum(), &[600, 20_000], 1);
    huge_scan_of_three_columns: on_gpus(kinds::cumsum(), &[1 << 22, 3], 0);
}

#[test]
fn huge_scan_through_three_levels() -> Outcome {
    everywhere(|device, report| {
        let (kinds, shape) = ([kinds::cumsum::<f32>()], [(1 << 24) + 5]);
        check_packed((device, report), &kinds, &shape, &[Form::Axis(&[0])])
    })
}

#[test]
fn huge_norm_of_ones() -> Outcome {
    everywhere(|device, _| {
        let ones = Array::full(device, [100_000_000], 1.0f32)?;
        assert_eq!(blas::nrm2(&ones)?, 10_000.0);
        Ok(())
    })
}

/// Runs `test` on each GPU that has room for `len` bytes of 7, and never two such tests at once.
fn with_sevens(len: usize, test: fn(Array<u8>, &Report) -> Outcome) -> Outcome {
    static TURN: Mutex<()> = Mutex::new(());
    let _turn = TURN.lock().unwrap_or_else(PoisonError::into_inner);
    on(&gpus(), &|gpu, report| match Array::full(gpu, [len], 7) {
        Err(error) if error.kind() == ErrorKind::OutOfMemory => {
            skip(&format!("a huge test ({error})"));
            Ok(())
        }
        sevens => test(sevens?, report),
    })
}

#[test]
fn huge_vector_of_bytes() -> Outcome {
    const LEN: usize = (1 << 32) + 5;
    with_sevens(LEN, |mut x, report| {
        report.value("sum", 30_064_771_107, || x.sum());
        x.slice_mut(LEN - 2..)?.fill(9)?;
        let (rest, last) = (LEN as u64 - 2, LEN as u64 - 1);
        report.value("argmax", rest, || x.argmax_axis(0)?.get([]));
        report.value("count", rest, || Ok(x.lt(9).count()? as u64));
        report.bits("histogram", &[rest, 2], || {
            x.histogram(2, 6.0..=10.0)?.to_vec()
        });
        report.bits("filter", &[rest, last], || {
            Expr::index(x.device(), [LEN]).filter(x.gt(7))?.to_vec()
        });
        report.bits("take", &[9, 7], || {
            x.take(0, &Array::from_slice(x.device(), &[last, 3])?)?
                .to_vec()
        });
        Ok(())
    })
}

#[test]
fn huge_matrix_of_bytes() -> Outcome {
    const SIDE: usize = 65_540;
    with_sevens(SIDE * SIDE, |x, report| {
        let mut x = x.into_shape([SIDE, SIDE])?;
        x.slice_mut(SIDE - 1..)?
            .slice_axis_mut(1, SIDE - 1..)?
            .fill(9)?;
        let mut sums = vec![7 * SIDE as u64; SIDE];
        sums[SIDE - 1] += 2;
        report.bits("columns", &sums, || x.sum_axis(0)?.to_vec());
        report.bits("rows", &sums, || x.sum_axis(1)?.to_vec());
        let last = (SIDE * (SIDE - 1) - 1) as u64;
        report.value("argmax of rows with gaps", last, || {
            x.slice_axis(1, 1..)?.argmax_axis([0, 1])?.get([])
        });
        Ok(())
    })
}

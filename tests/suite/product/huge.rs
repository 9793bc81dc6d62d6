//! Results past 2^32 elements, and partial sums that take several panels. They need a GPU.

use ironwarp::ErrorKind;
use ironwarp::prelude::*;

use test_support::{Outcome, gpus, skip};

#[test]
fn huge_result_and_factor() -> Outcome {
    const SIDE: usize = (1 << 16) + 3;
    for gpu in gpus() {
        let mut out = match Array::<u8>::zeros(&gpu, [SIDE, SIDE]) {
            Err(error) if error.kind() == ErrorKind::OutOfMemory => {
                skip("a product of more than 2^32 elements, for lack of memory");
                continue;
            }
            out => out?,
        };
        let residues = |shape: [usize; 2], axis, modulus: u64| {
            (Expr::axis_index(&gpu, shape, axis) % modulus).cast::<u8>()
        };
        out.assign(residues([SIDE, 3], 0, 251).matmul(residues([3, SIDE], 1, 241)))?;
        let expected = residues([SIDE, 1], 0, 251) * residues([1, SIDE], 1, 241) * 3;
        assert_eq!(out.ne(expected).count()?, 0);

        let total = (0..SIDE).fold(0u8, |sum, i| sum.wrapping_add((i % 241) as u8));
        let sums = out.matmul(Array::full(&gpu, [SIDE, 1], 1)?.view()).eval()?;
        assert_eq!(sums.ne(residues([SIDE, 1], 0, 251) * 3 * total).count()?, 0);
    }
    Ok(())
}

#[test]
fn huge_partial_sums_take_panels() -> Outcome {
    const SIDE: usize = 6001;
    for gpu in gpus() {
        let index = |shape: [usize; 2], axis| Expr::axis_index(&gpu, shape, axis);
        let [rows, columns] = [index([SIDE, 1], 0) % 31, index([1, SIDE], 1) % 29]
            .map(|residues| residues.cast::<f32>().eval().unwrap());
        let (a, b) = (
            rows.broadcast([SIDE, 8200])?,
            columns.broadcast([8200, SIDE])?,
        );
        let mut out = (&rows - &columns).eval()?;
        out.update(|old| old + a.matmul(b))?;
        let expected = &rows - &columns + &rows * &columns * 8200.0;
        assert_eq!(out.ne(expected).count()?, 0);
    }
    Ok(())
}

//! The documented order, bit for bit, on either side of every run, warp, tile and chunk.

use ironwarp::f16;

use crate::axis::kinds::{self, Form, Kind, by_state, check_packed};
use crate::axis::model::Term;
use crate::axis::report::{everywhere, tests};
use test_support::{Outcome, for_types};

/// Past 32 chunks, a scan on the GPU looks back through two levels.
const TWO_LEVELS: usize = (1 << 18) + (1 << 14) + 1;

fn vectors<T: Term>(kinds: &[Kind<T>], longest: usize) -> Outcome {
    let edges = [2, 16, 32, 512, 1024, 4096, 8192, 16384, 65536];
    let lengths = edges.map(|edge| [edge - 1, edge, edge + 1]).concat();
    everywhere(|device, report| {
        let mut lengths = lengths.iter().chain([&longest]);
        lengths
            .try_for_each(|&len| check_packed((device, report), kinds, &[len], &[Form::Axis(&[0])]))
    })
}

tests! {
    vector_sum: vectors::<f32>(&[kinds::sum()], (1 << 20) + 1);
    vector_product: vectors::<f32>(&[kinds::product()], (1 << 20) + 1);
    vector_var: vectors::<f32>(&[kinds::var()], (1 << 20) + 1);
    vector_extremes: vectors::<f32>(&[kinds::min(), kinds::argmax()], (1 << 20) + 1);
    vector_cumsum: vectors::<f32>(&[kinds::cumsum()], (1 << 20) + 1);
    vector_f64: vectors::<f64>(&by_state(), TWO_LEVELS);
    vector_f16: vectors::<f16>(&[kinds::mean(), kinds::argmin()], 100_003);
    vector_i8: vectors::<i8>(&[kinds::sum(), kinds::argmax(), kinds::cumsum()], TWO_LEVELS);
}

fn along<T: Term>(kinds: &[Kind<T>], shape: &[usize], choices: &[&[usize]]) -> Outcome {
    let forms: Vec<_> = choices.iter().map(|axes| Form::Axis(axes)).collect();
    everywhere(|device, report| check_packed((device, report), kinds, shape, &forms))
}

fn matrix(shape: [usize; 2]) -> Outcome {
    along::<f32>(&by_state(), &shape, &[&[0], &[1]])
}

/// For shapes whose models take a while.
fn sums(shape: [usize; 2], axis: usize) -> Outcome {
    along::<f32>(&[kinds::sum(), kinds::cumsum()], &shape, &[&[axis]])
}

tests! {
    matrix_one_row: matrix([1, 700]);
    matrix_small: matrix([5, 7]);
    matrix_3_by_n: matrix([3, 20_001]);
    matrix_3_by_aligned_n: matrix([3, 16_384]);
    matrix_n_by_3: matrix([20_001, 3]);
    matrix_n_by_2: matrix([4097, 2]);
    matrix_n_by_4: matrix([8193, 4]);
    matrix_n_by_16: matrix([513, 16]);
    matrix_n_by_64: matrix([2049, 64]);
    matrix_15_by_n: matrix([15, 1026]);
    matrix_17_by_n: matrix([17, 4100]);
    matrix_square: matrix([256, 256]);
    matrix_odd: matrix([301, 299]);
    matrix_1001_by_999_down: sums([1001, 999], 0);
    matrix_1001_by_999_along: sums([1001, 999], 1);
    matrix_few_long_rows: sums([2, TWO_LEVELS], 1);
    matrix_few_long_aligned_rows: sums([3, TWO_LEVELS + 7], 1);
    matrix_rows_of_20000: sums([37, 20_000], 1);
    matrix_columns_of_three_passes: sums([70_001, 33], 0);
    matrix_long_narrow_columns: sums([300_001, 3], 0);
    matrix_f64: along::<f64>(&by_state(), &[1030, 66], &[&[0], &[1]]);
    matrix_f16: along::<f16>(&by_state(), &[520, 40], &[&[0], &[1]]);
    matrix_u8: along::<u8>(&kinds::of_elements()[2..], &[1030, 48], &[&[0], &[1]]);
    matrix_odd_u8: along::<u8>(&[kinds::sum(), kinds::max()], &[301, 299], &[&[0], &[1]]);
    middle_axis: along::<f32>(&by_state(), &[5, 1100, 12], &[&[1]]);
    outer_axes: along::<f32>(&by_state(), &[70, 5, 301], &[&[0, 2], &[2, 0]]);
    aligned_outer_axes: along::<f32>(&by_state(), &[70, 3, 256], &[&[0, 2]]);
    neighbouring_axes: along::<f32>(&by_state(), &[33, 17, 20], &[&[0, 1], &[1, 2]]);
    no_axes: along::<f32>(&by_state(), &[33, 20], &[&[]]);
    rank_0: along::<f32>(&kinds::of_floats(), &[], &[&[]]);
    rank_8: along::<f32>(&by_state(), &[2, 3, 2, 3, 4, 2, 3, 5], &[&[0, 2, 4, 6], &[7, 1, 3, 5]]);
    rank_8_all_or_none:
        along::<f32>(&by_state(), &[2, 3, 2, 3, 4, 2, 3, 5], &[&[], &[7, 6, 5, 4, 3, 2, 1, 0]]);
}

fn every_form<T: Term>(kinds: &[Kind<T>]) -> Outcome {
    let (strided, keeping) = (Form::AxisInto(&[0], 2), Form::AxisInto(&[1], 7));
    let forms = [Form::Whole, Form::Into, Form::Axis(&[1]), strided, keeping];
    everywhere(|device, report| check_packed((device, report), kinds, &[37, 50], &forms))
}

tests! {
    forms_of_sums: every_form::<f32>(&[kinds::sum(), kinds::product(), kinds::cumsum()]);
    forms_of_extremes: every_form::<f32>(&[kinds::min(), kinds::max()]);
    forms_of_positions: every_form::<f32>(&[kinds::argmin(), kinds::argmax()]);
    forms_of_moments: every_form::<f32>(&kinds::moments()[..3]);
    forms_of_sample_moments: every_form::<f32>(&kinds::moments()[3..]);
    forms_of_masks: every_form(&[kinds::any(), kinds::all(), kinds::count()]);
}

fn rows_and_columns<T: Term>(kinds: &[Kind<T>]) -> Outcome {
    along(kinds, &[40, 48], &[&[0], &[1]])
}

fn each_number<T: Term + ironwarp::Number>() -> Outcome {
    rows_and_columns(&kinds::of_numbers::<T>())
}
for_types!(each_number: numbers);

fn each_float<T: Term + ironwarp::Float>() -> Outcome {
    rows_and_columns(&kinds::moments::<T>())
}
for_types!(each_float: f16 bf16 f64);

tests! {
    bools: rows_and_columns(&kinds::of_elements::<bool>());
}

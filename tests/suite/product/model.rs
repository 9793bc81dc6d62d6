//! Products by their documented rules, in plain loops.

use ironwarp::Result;
use ironwarp::prelude::*;

use test_support::{Operand, Random, Sample};

const RUN: usize = 8192;

/// The sum of the products of `terms`, computed in `W`.
pub fn sum_of_products<T: Sample, W: Sample>(terms: &[[T; 2]]) -> W {
    fn tree<W: Sample>(sums: &[W]) -> W {
        match sums.split_at(sums.len().next_power_of_two() / 2) {
            ([], only) => only[0],
            (left, right) => tree(left).binary("+", tree(right)),
        }
    }
    let chain = |terms: &[[T; 2]]| {
        let add = |sum, [a, b]: &[T; 2]| a.converted::<W>().fused(b.converted(), sum);
        terms.iter().fold(W::of(0.0), add)
    };
    if terms.len() <= if size_of::<T>() <= 2 { 4 * RUN } else { RUN } {
        return chain(terms);
    }
    tree(&terms.rchunks(RUN).rev().map(chain).collect::<Vec<_>>())
}

/// The index of the element with this row-major number.
pub fn index_of(mut number: usize, shape: &[usize]) -> Vec<usize> {
    let mut index = vec![0; shape.len()];
    for (place, extent) in index.iter_mut().zip(shape).rev() {
        (*place, number) = (number % extent, number / extent);
    }
    index
}

/// The row-major number of the element at the end of `index`, where an axis of 1 is broadcast.
pub fn number_of(index: &[usize], shape: &[usize]) -> usize {
    let index = &index[index.len() - shape.len()..];
    (index.iter().zip(shape)).fold(0, |number, (place, extent)| {
        number * extent + place % extent
    })
}

/// The shape of `matmul`, and the row-major numbers of the terms of each of its sums.
fn terms_of_matmul(left: &[usize], right: &[usize]) -> (Vec<usize>, Vec<Vec<[usize; 2]>>) {
    let a = [&[1][..usize::from(left.len() == 1)], left].concat();
    let b = [right, &[1][..usize::from(right.len() == 1)]].concat();
    let from_end = |shape: &[usize], nth| *shape.iter().rev().nth(nth).unwrap_or(&1);
    let joint = |nth| match from_end(&a, nth) {
        1 => from_end(&b, nth),
        extent => extent,
    };
    let mut shape: Vec<_> = (2..a.len().max(b.len())).rev().map(joint).collect();
    let (batches, (m, k, n)) = (
        shape.len(),
        (from_end(&a, 1), from_end(&a, 0), from_end(&b, 0)),
    );
    let full = [&shape[..], &[m, n]].concat();
    let sum = |number| {
        let index = index_of(number, &full);
        let (batch, row, column) = (&index[..batches], index[batches], index[batches + 1]);
        let first_a = number_of(&[batch, &[row, 0]].concat(), &a);
        let first_b = number_of(&[batch, &[0, column]].concat(), &b);
        (0..k).map(|i| [first_a + i, first_b + i * n]).collect()
    };
    let sum = |number| if k == 0 { Vec::new() } else { sum(number) };
    let sums = (0..full.iter().product()).map(sum).collect();
    shape.extend((left.len() > 1).then_some(m));
    shape.extend((right.len() > 1).then_some(n));
    (shape, sums)
}

/// The shape and the elements of `matmul`, with sums in `W`.
pub fn matmul<T: Sample, W: Sample>(a: &Operand<T>, b: &Operand<T>) -> (Vec<usize>, Vec<W>) {
    let (shape, sums) = terms_of_matmul(&a.selection.shape, &b.selection.shape);
    let sum = |terms: &Vec<[usize; 2]>| {
        let terms = terms.iter().map(|&[i, j]| [a.values[i], b.values[j]]);
        sum_of_products(&terms.collect::<Vec<_>>())
    };
    (shape, sums.iter().map(sum).collect())
}

/// A view of any strides, whose sums of products are finite. Those of 16-bit floats are also exact
/// in `f32`, as tensor cores round in their own ways.
pub fn factor<T: Sample>(
    device: &Device,
    random: &mut Random,
    shape: &[usize],
) -> Result<Operand<T>> {
    let selection = Operand::<T>::input(device, random, shape)?.selection;
    let len = selection.parent_len();
    let values = match T::NAME {
        "f16" | "bf16" => {
            let small: Vec<T> = (-4..=4).map(|value| T::of(value.into())).collect();
            (0..len).map(|_| random.pick(&small)).collect()
        }
        "f32" | "f64" => random.between(-1.0, 1.0, len),
        _ => random.patterns(len),
    };
    Operand::new(device, selection, values)
}

/// A contiguous array of values between -1 and 1.
pub fn dense(device: &Device, seed: u64, shape: &[usize]) -> Result<Array<f32>> {
    let values = Random::new(seed).between(-1.0, 1.0, shape.iter().product());
    Array::from_vec(device, values)?.into_shape(shape)
}

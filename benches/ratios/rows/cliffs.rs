//! Awkward types and layouts on the GPU, which may miss a fast path and be far slower.
//!
//! The rates count each element that is needed once, so a step of 2 can't pass 2/3 of the copy rate.

use std::cell::RefCell;

use anyhow::Result;
use ironwarp::prelude::*;
use ironwarp::{AsView, f16};

use super::{F32, LEN, SIDE};
use crate::bench::Bench;
use crate::check::{self, Within, at};
use crate::common::work::Sample;
use crate::contest::Contest;
use crate::row::{Group, Row, Timing, peer};

/// The row that measures the card's copy rate. It runs whenever another cliff does.
pub const REFERENCE: &str = "cliffs/reference";

pub type Case = (&'static str, &'static str, fn(&Bench) -> Result<Timing>);

#[rustfmt::skip]
const CASES: &[Case] = &[
    ("reference", "Copy, 2^28", |b| copy_beside_the_driver(b, b.long(LEN))),
    ("copy-u8", "Copy of u8, 2^28", |b| copy(b, &vector::<u8>(b, LEN)?)),
    ("copy-f16", "Copy of f16, 2^28", |b| copy(b, &vector::<f16>(b, LEN)?)),
    ("copy-f64", "Copy of f64, 2^27", |b| copy(b, &vector::<f64>(b, LEN / 2)?)),
    ("add-f16", "x + y of f16, 2^28", |b| add(b, &vector::<f16>(b, LEN)?, &vector(b, LEN)?)),
    ("add-f64", "x + y of f64, 2^27", |b| add(b, &vector::<f64>(b, LEN / 2)?, &vector(b, LEN / 2)?)),

    ("offset-in", "Input off by 1", |b| offset::<f32>(b, 1, 0)),
    ("offset-out", "Output off by 1", |b| offset::<f32>(b, 0, 1)),
    ("offset-both", "Input off by 1, output by 3", |b| offset::<f32>(b, 1, 3)),
    ("offset-in-u8", "u8, input off by 1", |b| offset::<u8>(b, 1, 0)),
    ("offset-both-u8", "u8, input off by 5, output by 3", |b| offset::<u8>(b, 5, 3)),
    ("offset-in-f16", "f16, input off by 1", |b| offset::<f16>(b, 1, 0)),

    ("rows-odd", "Rows of 16383 out of 16384", |b| copy(b, &square::<f32>(b)?.slice_axis(1, 1..)?)),
    ("rows-odd-u8", "u8, rows of 16383 out of 16384", |b| copy(b, &square::<u8>(b)?.slice_axis(1, 1..)?)),
    ("rows-1001", "Rows of 1001 out of 1003", |b| copy(b, &tall::<f32>(b, 1003)?.slice_axis(1, ..1001)?)),
    ("rows-3", "Rows of 3 out of 4", |b| copy(b, &tall::<f32>(b, 4)?.slice_axis(1, ..3)?)),

    ("flip", "Reversed, 2^28", |b| copy(b, &vector::<f32>(b, LEN)?.flip(0)?)),
    ("flip-u8", "u8, reversed, 2^28", |b| copy(b, &vector::<u8>(b, LEN)?.flip(0)?)),
    ("flip-vertical", "Upside down, 16384²", |b| copy(b, &square::<f32>(b)?.flip(0)?)),
    ("flip-horizontal", "Mirrored, 16384²", |b| copy(b, &square::<f32>(b)?.flip(1)?)),
    ("flip-channels-u8", "u8, RGB to BGR", |b| copy(b, &tall::<u8>(b, 3)?.flip(1)?)),
    ("step-2", "Every 2nd element", |b| copy(b, &vector::<f32>(b, LEN)?.step_axis(0, 2)?)),
    ("step-3", "Every 3rd element", |b| copy(b, &vector::<f32>(b, LEN)?.step_axis(0, 3)?)),
    ("step-rows", "Every 2nd row, 16384²", |b| copy(b, &square::<f32>(b)?.step_axis(0, 2)?)),

    ("broadcast-row", "16384² plus a row", |b| plus_row(b, square(b)?)),
    ("broadcast-column", "16384² plus a column", |b| plus_column(b, square(b)?)),
    ("broadcast-row-1001", "Rows of 1001 plus a row", |b| plus_row(b, tall(b, 1001)?)),
    ("broadcast-outer", "A column plus a row, 16384²", outer),
    ("inner-3", "Rows of 3 plus a row", |b| plus_row(b, tall(b, 3)?)),
    ("inner-5", "Rows of 5 plus a row", |b| plus_row(b, tall(b, 5)?)),
    ("inner-8", "Rows of 8 plus a row", |b| plus_row(b, tall(b, 8)?)),
    ("inner-3-column", "Rows of 3 plus a column", |b| plus_column(b, tall(b, 3)?)),
    ("inner-8-column", "Rows of 8 plus a column", |b| plus_column(b, tall(b, 8)?)),

    ("transpose-u8", "Transpose of u8, 16384²", |b| copy(b, &square::<u8>(b)?.t())),
    ("transpose-f16", "Transpose of f16, 16384²", |b| copy(b, &square::<f16>(b)?.t())),
    ("transpose-f64", "Transpose of f64, 8192 x 16384", |b| copy(b, &matrix::<f64>(b, 8192, SIDE)?.t())),
    ("transpose-odd", "Transpose, 16381 x 16383", |b| copy(b, &matrix::<f32>(b, 16381, 16383)?.t())),
    ("transpose-odd-u8", "Transpose of u8, 16381 x 16383", |b| copy(b, &matrix::<u8>(b, 16381, 16383)?.t())),
    ("transpose-add", "x + the transpose of y, 16384²", |b| add(b, &square::<f32>(b)?, &square(b)?.t())),
    ("interleave", "3 planes to interleaved", |b| copy(b, &planes::<f32>(b)?.t())),
    ("interleave-u8", "u8, 3 planes to interleaved", |b| copy(b, &planes::<u8>(b)?.t())),
    ("deinterleave", "Interleaved to 3 planes", |b| copy(b, &tall::<f32>(b, 3)?.t())),
    ("deinterleave-u8", "u8, interleaved to 3 planes", |b| copy(b, &tall::<u8>(b, 3)?.t())),

    ("sum-u8", "Sum of u8, 2^28", |b| sum::<_, u64>(b, &vector::<u8>(b, LEN)?)),
    ("sum-f16", "Sum of f16, 2^28", |b| sum::<_, f32>(b, &vector::<f16>(b, LEN)?)),
    ("sum-reversed", "Sum, reversed, 2^28", |b| sum::<_, f32>(b, &vector::<f32>(b, LEN)?.flip(0)?)),
    ("sum-rows-odd", "Sum of rows of 16383 out of 16384", |b| sum::<_, f32>(b, &square::<f32>(b)?.slice_axis(1, 1..)?)),
    ("sum-transposed", "Sum of a transposed view, 16384²", |b| sum::<_, f32>(b, &square::<f32>(b)?.t())),

    ("stencil", "Five-point stencil, 16384²", stencil),
    ("uniform", "Uniform random numbers, 2^28", |b| generate(b, |device, len| Expr::uniform(device, [len], 7))),
    ("normal", "Normal random numbers, 2^28", |b| generate(b, |device, len| Expr::normal(device, [len], 7))),
    ("sin", "sin of 0 to 100, 2^28", |b| apply::<f32>(b, LEN, 100.0, |x| x.sin(), f64::sin)),
    ("exp-f64", "exp of f64, 2^27", |b| apply::<f64>(b, LEN / 2, 10.0, |x| x.exp(), f64::exp)),
];

pub fn rows() -> Vec<Row> {
    rows_of(CASES)
}

pub fn rows_of(cases: &[Case]) -> Vec<Row> {
    let row = |&(key, work, measure): &Case| Row::new(Group::Cliffs, key, work, measure);
    cases.iter().map(row).collect()
}

pub fn vector<T: Sample>(bench: &Bench, len: usize) -> Result<Array<T>> {
    bench.random([bench.long(len)])
}

fn matrix<T: Sample>(bench: &Bench, rows: usize, columns: usize) -> Result<Array<T>> {
    bench.random([bench.side(rows), bench.side(columns)])
}

fn square<T: Sample>(bench: &Bench) -> Result<Array<T>> {
    matrix(bench, SIDE, SIDE)
}

/// About 2^28 elements, in rows of `width`.
fn tall<T: Sample>(bench: &Bench, width: usize) -> Result<Array<T>> {
    bench.random([bench.long(LEN) / width.next_power_of_two(), width])
}

fn planes<T: Sample>(bench: &Bench) -> Result<Array<T>> {
    bench.random([3, bench.long(LEN / 4)])
}

pub fn copy_beside_the_driver(bench: &Bench, len: usize) -> Result<Timing> {
    let x = bench.random::<f32>([len])?;
    Contest::new(bench, 2 * F32 * x.len(), bench.output(x.shape())?)
        .ours(|out| out.assign(&x))
        .peer(peer::MEMCPY, |out| bench.gpu()?.copy(&x, out))
        .run(|out| check::elements(out, Within::EXACT, |i| at(&x, i)))
}

fn copy<T: Sample>(bench: &Bench, x: &impl AsView<T>) -> Result<Timing> {
    let x = x.as_view();
    copy_into(bench, x, bench.output(x.shape())?.view_mut())
}

fn copy_into<T: Sample>(
    bench: &Bench,
    x: ArrayView<'_, T>,
    out: ArrayViewMut<'_, T>,
) -> Result<Timing> {
    Contest::new(bench, 2 * size_of::<T>() * x.len(), out)
        .ours(|out| out.assign(x))
        .run(|out| check::elements(out, Within::EXACT, |i| at(&x, i)))
}

fn offset<T: Sample>(bench: &Bench, of_input: usize, of_output: usize) -> Result<Timing> {
    let len = bench.long(LEN);
    let (x, mut out) = (
        bench.random::<T>([of_input + len])?,
        bench.output([of_output + len])?,
    );
    copy_into(bench, x.slice(of_input..)?, out.slice_mut(of_output..)?)
}

/// `x + y`, broadcast.
pub fn add<T: Sample + Float>(
    bench: &Bench,
    x: &impl AsView<T>,
    y: &impl AsView<T>,
) -> Result<Timing> {
    let (x, y) = (x.as_view(), y.as_view());
    let out = bench.output((x + y).shape()?)?;
    let (wide_x, wide_y) = (x.broadcast(out.shape())?, y.broadcast(out.shape())?);
    let rounded_sum = |i: &[usize]| Ok(T::from_f64(at(&wide_x, i)? + at(&wide_y, i)?).into());
    Contest::new(bench, size_of::<T>() * (x.len() + y.len() + out.len()), out)
        .ours(|out| out.assign(x + y))
        .run(|out| check::elements(out, Within::EXACT, rounded_sum))
}

fn plus_row(bench: &Bench, x: Array<f32>) -> Result<Timing> {
    add(bench, &x, &bench.random([x.shape()[1]])?)
}

fn plus_column(bench: &Bench, x: Array<f32>) -> Result<Timing> {
    add(bench, &x, &bench.random([x.shape()[0], 1])?)
}

fn outer(bench: &Bench) -> Result<Timing> {
    let side = bench.side(SIDE);
    add::<f32>(bench, &bench.random([side, 1])?, &bench.random([side])?)
}

/// Random values average half of their span, less the half that integers lose.
fn sum<T: Sample, Wide: Element<Sum = Wide>>(bench: &Bench, x: &impl AsView<T>) -> Result<Timing> {
    let x = x.as_view();
    let mean = if T::SPAN > 1.0 {
        T::SPAN - 1.0
    } else {
        T::SPAN
    } / 2.0;
    let out = RefCell::new(Array::zeros(&bench.device, [])?);
    Contest::new(bench, size_of::<T>() * x.len(), 0.0f32)
        .ours(|_| x.cast::<Wide>().sum_into(&mut *out.borrow_mut()))
        .run(|_| {
            let found = out.borrow().cast::<f64>().sum()?;
            Within::Relative(1e-2).compare(found, f64::from(mean) * x.len() as f64)
        })
}

fn stencil(bench: &Bench) -> Result<Timing> {
    let (x, mut out) = (square::<f32>(bench)?, square::<f32>(bench)?);
    let inner = x.shape()[0] - 2;
    let shifted = |row, column| {
        x.slice(row..row + inner)?
            .slice_axis(1, column..column + inner)
    };
    let (up, down) = (shifted(0, 1)?, shifted(2, 1)?);
    let (left, centre, right) = (shifted(1, 0)?, shifted(1, 1)?, shifted(1, 2)?);
    let interior = out.slice_mut(1..=inner)?.slice_axis_mut(1, 1..=inner)?;
    Contest::new(bench, F32 * (x.len() + interior.len()), interior)
        .ours(|out| out.assign(0.6 * centre + 0.1 * (up + down + left + right)))
        .run(|out| {
            check::elements(out, Within::ROUNDING, |i| {
                let around = at(&up, i)? + at(&down, i)? + at(&left, i)? + at(&right, i)?;
                Ok(0.6 * at(&centre, i)? + 0.1 * around)
            })
        })
}

/// Random numbers have no closed form, but a prefix must equal the CPU's.
fn generate(bench: &Bench, numbers: fn(&Device, usize) -> Expr<'static, f32>) -> Result<Timing> {
    let len = bench.long(LEN);
    let prefix = numbers(&Device::cpu(), 1 << 16).eval()?;
    Contest::new(bench, F32 * len, bench.output([len])?)
        .ours(|out| out.assign(numbers(&bench.device, len)))
        .run(|out| {
            check::elements(&out.slice(..prefix.len())?, Within::EXACT, |i| {
                at(&prefix, i)
            })?;
            check::elements(out, Within::Absolute(10.0), |_| Ok(0.0))
        })
}

/// `function` of `len` values between 0 and `limit`.
fn apply<T: Sample + Float>(
    bench: &Bench,
    len: usize,
    limit: f64,
    function: fn(Expr<'_, T>) -> Expr<'_, T>,
    expected: fn(f64) -> f64,
) -> Result<Timing> {
    let x = (&vector::<T>(bench, len)? * T::from_f64(limit)).eval()?;
    Contest::new(
        bench,
        2 * size_of::<T>() * x.len(),
        bench.output(x.shape())?,
    )
    .ours(|out| out.assign(function(x.expr())))
    .run(|out| check::elements(out, Within::ROUNDING, |i| Ok(expected(at(&x, i)?))))
}

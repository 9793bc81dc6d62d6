//! Random views, each of a formula and of ndarray's copy of its elements.

use ironwarp::prelude::*;
use ironwarp::{Border, NewAxis, Result, s};
use ndarray::{ArrayD, Axis, Dimension, IxDyn, SliceInfoElem};

use test_support::{Outcome, Random, assert_bits};

pub type Model = ArrayD<i32>;

pub const BORDERS: [Border; 4] = [
    Border::Constant(-7.0),
    Border::Replicate,
    Border::Reflect,
    Border::Reflect101,
];

/// Different values from `first` on.
pub fn numbered(device: &Device, shape: &[usize], first: i32) -> Result<Array<i32>> {
    let values: Vec<i32> = (first..).take(shape.iter().product()).collect();
    Array::from_vec(device, values)?.into_shape(shape)
}

#[track_caller]
pub fn assert_is(actual: &Array<i32>, expected: &Model, case: &str) -> Outcome {
    let case = format!("{case} on {}", actual.device());
    assert_eq!(actual.shape(), expected.shape(), "{case}");
    let expected: Vec<i32> = expected.iter().copied().collect();
    assert_bits(&actual.to_vec()?, &expected, case);
    Ok(())
}

fn along(x: &Model, axis: usize, indices: impl Iterator<Item = usize>) -> Model {
    x.select(Axis(axis), &indices.collect::<Vec<_>>())
}

pub fn roll(x: &Model, axis: usize, shift: isize) -> Model {
    let extent = x.shape()[axis] as isize;
    along(
        x,
        axis,
        (0..extent).map(|i| (i - shift).rem_euclid(extent) as usize),
    )
}

pub fn pad(x: &Model, axis: usize, before: usize, after: usize, border: Border) -> Model {
    let extent = x.shape()[axis] as isize;
    if let Border::Constant(value) = border {
        let side = |width| {
            let mut shape = x.raw_dim();
            shape[axis] = width;
            Model::from_elem(shape, value as i32)
        };
        let (first, last) = (side(before), side(after));
        return ndarray::concatenate(Axis(axis), &[first.view(), x.view(), last.view()]).unwrap();
    }
    let source = |mut i: isize| {
        while !(0..extent).contains(&i) {
            i = match (border, i < 0) {
                (Border::Reflect, true) => -1 - i,
                (Border::Reflect, false) => 2 * extent - 1 - i,
                (Border::Reflect101, true) if extent > 1 => -i,
                (Border::Reflect101, false) if extent > 1 => 2 * extent - 2 - i,
                _ => i.clamp(0, extent - 1),
            };
        }
        i as usize
    };
    along(
        x,
        axis,
        (-(before as isize)..extent + after as isize).map(source),
    )
}

/// A formula, its elements, and how it was made.
#[derive(Clone)]
pub struct Pair<'a> {
    pub ours: Expr<'a, i32>,
    pub model: Model,
    pub steps: String,
}

impl Pair<'_> {
    /// One more random step, or the same pair where that step does not suit its shape.
    pub fn step(&self, random: &mut Random) -> Result<Self> {
        let (x, m, shape) = (&self.ours, &self.model, self.model.shape());
        let rank = shape.len();
        let axis = random.below(rank.max(1));
        let extent = shape.get(axis).copied().unwrap_or(0);
        let (may_grow, small) = (m.len() < 20_000 && rank < 6, random.below(4));
        let mut signed = |limit: usize| random.below(2 * limit + 1) as isize - limit as isize;
        let (shift, diagonal) = (signed(extent + 2), signed(3));
        // Mostly near the ends, so that few results are empty.
        let reach = shape.first().map_or(0, |&first| first.min(1 + first / 8));
        let (start, end, step) = (signed(reach).abs(), -signed(reach).abs(), signed(2));
        let kind = random.below(20);
        let (ours, model) = match kind {
            0..=2 if rank > 0 && step != 0 && end != 0 => {
                let mut items = vec![SliceInfoElem::from(..); rank];
                items[0] = ndarray::Slice::new(start, Some(end), step).into();
                let ours = if rank > 1 && shape[1] > 0 && small == 0 {
                    items.splice(1..2, [SliceInfoElem::NewAxis, SliceInfoElem::Index(-1)]);
                    x.slice(s![start..end;step, NewAxis, -1])?
                } else {
                    x.slice(s![start..end;step])?
                };
                (ours, m.slice(&items[..]).to_owned())
            }
            3 => {
                let mut order: Vec<usize> = (0..rank).collect();
                random.shuffle(&mut order);
                (x.permute(&order)?, m.clone().permuted_axes(order))
            }
            4 => (x.t(), m.t().to_owned()),
            5 if rank > 0 => (x.flip(axis)?, along(m, axis, (0..extent).rev())),
            6 if may_grow => {
                let (wider, mut shape) = (m.clone().insert_axis(Axis(axis)), shape.to_vec());
                shape.insert(axis, 1 + small);
                let ours = x.insert_axis(axis)?.broadcast(&shape)?;
                (ours, wider.broadcast(shape).unwrap().to_owned())
            }
            7 | 8 => {
                let (mut left, mut shape) = (m.len(), Vec::new());
                for _ in 0..small {
                    let factors: Vec<_> =
                        (1..=left.clamp(1, 99)).filter(|f| left % f == 0).collect();
                    shape.push(random.pick(&factors));
                    left /= shape.last().unwrap();
                }
                shape.push(left);
                random.shuffle(&mut shape);
                let model = Model::from_shape_vec(shape.clone(), m.iter().copied().collect());
                (x.reshape(shape)?, model.unwrap())
            }
            9..=11 if rank > 0 && may_grow => {
                let border = random.pick(&BORDERS[..if extent == 0 { 1 } else { 4 }]);
                let after = random.pick(&[0, 1, 2, 2 * extent + 1]);
                (
                    x.pad(axis, small, after, border),
                    pad(m, axis, small, after, border),
                )
            }
            12 | 13 if rank > 0 => (x.roll(axis, shift), roll(m, axis, shift)),
            14 if extent > small && may_grow => {
                let count = extent - small;
                let parts: Vec<_> = (0..=small).map(|i| along(m, axis, i..i + count)).collect();
                let parts: Vec<_> = parts.iter().map(|part| part.view()).collect();
                (
                    x.windows(axis, small + 1)?,
                    ndarray::stack(Axis(rank), &parts).unwrap(),
                )
            }
            15 if rank > 1 && small == 0 => {
                let shape = [&shape[..rank - 2], &[shape[rank - 2].min(shape[rank - 1])]].concat();
                let element = |i: IxDyn| m[&[i.slice(), &[i[rank - 2]]].concat()[..]];
                (x.diagonal()?, Model::from_shape_fn(shape, element))
            }
            15 if rank > 1 => {
                let element = |i: IxDyn| {
                    let above = i[rank - 1] as isize - i[rank - 2] as isize;
                    let is_kept = if small == 1 {
                        above <= diagonal
                    } else {
                        above >= diagonal
                    };
                    m[i] * i32::from(is_kept)
                };
                let ours = if small == 1 {
                    x.tril(diagonal)
                } else {
                    x.triu(diagonal)
                };
                (ours, Model::from_shape_fn(shape, element))
            }
            16 if rank > 0 && may_grow => {
                let count = 1 + small;
                if random.one_in(2) {
                    (
                        x.repeat(axis, count),
                        along(m, axis, (0..extent * count).map(|i| i / count)),
                    )
                } else {
                    let mut counts = vec![1; rank - axis];
                    counts[0] = count;
                    (
                        x.tile(counts),
                        along(m, axis, (0..extent * count).map(|i| i % extent)),
                    )
                }
            }
            17 if extent > 0 => {
                let mut model = along(m, axis, 1..extent);
                model.zip_mut_with(&along(m, axis, 0..extent - 1), |a, b| {
                    *a = a.wrapping_sub(*b)
                });
                (x.diff(axis), model)
            }
            18 if rank > 0 => {
                let mut model = roll(m, axis, diagonal);
                model.zip_mut_with(m, |a, b| *a ^= b.wrapping_mul(3));
                (x.roll(axis, diagonal) ^ (x * 3), model)
            }
            19 if extent > 0 => {
                let mut model = m.clone();
                model.zip_mut_with(&along(m, axis, 0..1), |a, b| *a = a.wrapping_add(*b));
                (x + x.slice_axis(axis, ..1)?, model)
            }
            _ => return Ok(self.clone()),
        };
        let steps = format!("{}, {kind} to {:?}", self.steps, model.shape());
        Ok(Self { ours, model, steps })
    }
}

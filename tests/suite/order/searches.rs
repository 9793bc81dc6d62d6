//! Searches, and what is built on them: distinct elements, membership and histograms.

use ironwarp::prelude::*;
use ironwarp::s;
use test_support::{Outcome, Random, Sample, assert_bits, devices, for_types, sort_order};

use super::{patterns, shaped};

fn places_on_either_side<T: Sample>() -> Outcome {
    let random = &mut Random::new(1);
    for len in [0, 1, 2, 255, 256, 257, 40_000] {
        let (mut table, mut queries) = (random.values::<T>(len), random.values::<T>(2000));
        table.sort_by(|a, b| sort_order(a.exact(), b.exact()));
        queries.extend(table.iter().rev().take(100));
        let places = |is_before: fn(std::cmp::Ordering) -> bool| {
            let place = |query: &T| {
                table.partition_point(|x| is_before(sort_order(x.exact(), query.exact())))
            };
            Vec::from_iter(queries.iter().map(|query| place(query) as u64))
        };
        for device in devices() {
            let (table, x) = (
                Array::from_slice(&device, &table)?,
                Array::from_slice(&device, &queries)?,
            );
            assert_bits(
                &table.search_sorted(&x).eval()?.to_vec()?,
                &places(|order| order.is_lt()),
                len,
            );
            assert_bits(
                &table.search_sorted_right(&x).eval()?.to_vec()?,
                &places(|order| order.is_le()),
                len,
            );
        }
    }
    Ok(())
}
for_types!(places_on_either_side: u8 i16 i64 f16 f32 f64);

#[test]
fn a_search_is_part_of_a_formula() -> Outcome {
    for device in devices() {
        let falling = Array::from_slice(&device, &[30, 20, 10])?;
        let (edges, x) = (falling.flip(0)?, shaped(&device, &[1, 3, 2, 4], &[2, 2])?);
        let mut y = Array::full(&device, [3, 2, 2], 100u64)?;
        y.update(|y| y + edges.search_sorted(x.t() * 10 - 5))?;
        assert_eq!(y.to_vec()?, [100, 101, 102, 103].repeat(3));
        y.assign(edges.search_sorted(&x * 10))?;
        assert_eq!(y.to_vec()?, [0, 2, 1, 3].repeat(3));
        assert_eq!(edges.search_sorted(25).sum()?, 2);
        let unsorted = falling.search_sorted(&x * 10).eval()?;
        assert!(unsorted.le(3).all()?);
    }
    Ok(())
}

fn distinct_elements<T: Sample>() -> Outcome {
    let random = &mut Random::new(2);
    for len in [0, 1, 9000] {
        let choices = random.values::<T>(300);
        let values = Vec::from_iter((0..len).map(|_| random.pick(&choices)));
        let order = |a: usize, b: usize| sort_order(values[a].exact(), values[b].exact());
        let mut first = Vec::from_iter(0..len);
        first.sort_by(|&a, &b| order(a, b));
        first.dedup_by(|a, b| order(*a, *b).is_eq());
        let inverse = Vec::from_iter(
            (0..len).map(|at| first.partition_point(|&other| order(other, at).is_lt()) as u64),
        );
        let mut counts = vec![0u64; first.len()];
        inverse.iter().for_each(|&nth| counts[nth as usize] += 1);
        for device in devices() {
            let x = shaped(&device, &values, &[1, len])?;
            let all = x.unique_all()?;
            assert_eq!(
                patterns(all.values.to_vec()?),
                patterns(first.iter().map(|&at| values[at]))
            );
            assert!(
                all.first
                    .to_vec()?
                    .into_iter()
                    .eq(first.iter().map(|&at| at as u64))
            );
            assert_eq!(
                (all.inverse.shape(), all.inverse.to_vec()?),
                (x.shape(), inverse.clone())
            );
            assert_eq!(all.counts.to_vec()?, counts);
            assert_eq!(
                patterns(x.unique()?.to_vec()?),
                patterns(all.values.to_vec()?)
            );
            assert_eq!(
                (
                    x.unique_counts()?.1.to_vec()?,
                    x.unique()?.search_sorted(&x).eval()?.to_vec()?
                ),
                (counts.clone(), inverse.clone())
            );
        }
    }
    Ok(())
}
for_types!(distinct_elements: bool i32 f32);

#[test]
fn zeros_are_in_a_set_and_nan_is_not() -> Outcome {
    for device in devices() {
        let x = Array::from_slice(&device, &[-0.0f32, f32::NAN, 2.0, 9.0, -7.0])?;
        let set = shaped(&device, &[2.0, f32::NAN, 0.0, 5.0], &[2, 2])?;
        assert_eq!(
            x.is_in(set.t())?.eval()?.to_vec()?,
            [true, false, true, false, false]
        );
        assert_eq!(x.is_in(set.slice(s![0, ..1])?)?.sum()?, 1);
        assert_eq!(x.is_in(set.slice(..0)?)?.eval()?.to_vec()?, [false; 5]);
        assert_eq!(x.filter(x.is_in(9.0)?)?.to_vec()?, [9.0]);
        let scalars = Expr::select(true, 3.0f32, 0.0).square();
        assert_eq!(x.filter(x.is_in(&scalars)?)?.to_vec()?, [9.0]);
        assert_eq!(x.is_in(scalars.broadcast([2, 3])?)?.sum()?, 1);
    }
    Ok(())
}

#[test]
fn histograms_count_and_weigh_by_edges_and_by_value() -> Outcome {
    let values = Random::new(3).values::<f32>(20_000);
    let edges = [f32::NEG_INFINITY, -1.0, 0.0, 0.0, 0.5, 3.0];
    let (mut counts, mut weights) = (vec![0u64; 5], vec![0u64; 5]);
    for (position, &x) in (0..).zip(&values) {
        if let Some(bin) =
            (0..5).find(|&bin| edges[bin] <= x && (x < edges[bin + 1] || (bin, x) == (4, 3.0)))
        {
            (counts[bin], weights[bin]) = (counts[bin] + 1, weights[bin] + position);
        }
    }
    for device in devices() {
        let (x, edges) = (
            Array::from_slice(&device, &values)?,
            Array::from_slice(&device, &edges)?,
        );
        let positions = || Expr::index(&device, [values.len()]);
        assert_eq!(x.histogram_edges(&edges)?.to_vec()?, counts);
        assert_eq!(
            x.histogram_edges_weighted(&edges, positions())?.to_vec()?,
            weights
        );
        for bins in [7, 30_000] {
            let halves = (x.histogram(bins, -1.0..=2.0)?.cast::<f64>() * 0.5).eval()?;
            assert_eq!(
                x.histogram_weighted(bins, -1.0..=2.0, 0.5f64)?.to_vec()?,
                halves.to_vec()?
            );
        }
        assert_eq!(
            (positions() % 3).cast::<i8>().bincount(4)?.to_vec()?,
            [6667, 6667, 6666, 0]
        );
        let mut out = Array::full(&device, [2], 9)?;
        positions()
            .lt(5)
            .cast::<u16>()
            .bincount_into(&mut out.flip_mut(0)?)?;
        assert_eq!(out.to_vec()?, [5, 19_995]);
    }
    Ok(())
}

//! Formulas over pads, rolls and slices of formulas, beside the same written by hand with views.

use anyhow::{Result, ensure};
use ironwarp::prelude::*;
use ironwarp::{Border, s};

use super::{F32, SIDE};
use crate::bench::Bench;
use crate::contest::Contest;
use crate::row::Group::Gpu;
use crate::row::{Row, Timing};

const BY_HAND: &str = "views by hand";

type Store = fn(&Array<f32>, &mut Array<f32>) -> ironwarp::Result<()>;

pub fn rows() -> Vec<Row> {
    let works: [(&str, &str, usize, Store, Store); 3] = [
        ("pad", "Five points over `pad`", 0, padded, |x, out| {
            five_points_by_hand(x, out, |last| [0, last])
        }),
        ("roll", "Five points over `roll`", 0, rolled, |x, out| {
            five_points_by_hand(x, out, |last| [last, 0])
        }),
        (
            "staged",
            "Five points of five points, by slices",
            4,
            staged,
            staged_by_hand,
        ),
    ];
    let sized = |(key, work, trimmed, ours, by_hand)| {
        [SIDE, SIDE / 4].map(|side| {
            let measure = move |bench: &Bench| compare(bench, side, trimmed, ours, by_hand);
            let (key, work) = (format!("views-{key}-{side}"), format!("{work}, {side}²"));
            Row::new(Gpu, key, work, measure).target(0.9, BY_HAND)
        })
    };
    works.into_iter().flat_map(sized).collect()
}

/// The result is `trimmed` elements shorter along each axis.
fn compare(
    bench: &Bench,
    side: usize,
    trimmed: usize,
    ours: Store,
    by_hand: Store,
) -> Result<Timing> {
    let side = bench.side(side);
    let x = bench.random([side; 2])?;
    let mut expected = bench.output([side - trimmed; 2])?;
    by_hand(&x, &mut expected)?;
    Contest::new(
        bench,
        2 * F32 * side * side,
        bench.output(expected.shape())?,
    )
    .ours(|out| ours(&x, out))
    .peer(BY_HAND, |out| Ok(by_hand(&x, out)?))
    .run(|out| {
        ensure!(out.eq(&expected).all()?, "the two ways differ");
        Ok(())
    })
}

/// Of what lies 0, 1 or 2 down and across, so that `at(1, 1)` is the centre.
fn five_points<'a>(
    at: impl Fn(usize, usize) -> ironwarp::Result<Expr<'a, f32>>,
) -> ironwarp::Result<Expr<'a, f32>> {
    Ok(at(0, 1)? + at(2, 1)? + at(1, 0)? + at(1, 2)? - 4.0 * at(1, 1)?)
}

fn of_slices<'a>(x: &Expr<'a, f32>, side: usize) -> ironwarp::Result<Expr<'a, f32>> {
    five_points(|i, j| x.slice(s![i..i + side, j..j + side]))
}

fn padded(x: &Array<f32>, out: &mut Array<f32>) -> ironwarp::Result<()> {
    let padded = (x.pad(0, 1, 1, Border::Replicate)).pad(1, 1, 1, Border::Replicate);
    out.assign(of_slices(&padded, x.shape()[0])?)
}

fn rolled(x: &Array<f32>, out: &mut Array<f32>) -> ironwarp::Result<()> {
    out.assign(five_points(|i, j| {
        Ok(match (i, j) {
            (1, 1) => x.expr(),
            (_, 1) => x.roll(0, 1 - i as isize),
            _ => x.roll(1, 1 - j as isize),
        })
    })?)
}

/// The interior, four edges and four corners. `beyond` gives what stands before the first index,
/// and after the last.
fn five_points_by_hand(
    x: &Array<f32>,
    out: &mut Array<f32>,
    beyond: fn(usize) -> [usize; 2],
) -> ironwarp::Result<()> {
    let last = x.shape()[0] - 1;
    let [before, after] = beyond(last);
    // The length of each part of an axis, and where its three shifts start.
    let parts = [
        (last - 1, [0, 1, 2]),
        (1, [before, 0, 1]),
        (1, [last - 1, last, after]),
    ];
    for (height, down) in parts {
        for (width, across) in parts {
            let at =
                |i: usize, j: usize| s![down[i]..down[i] + height, across[j]..across[j] + width];
            let formula = five_points(|i, j| Ok(x.slice(at(i, j))?.expr()))?;
            out.slice_mut(at(1, 1))?.assign(formula)?;
        }
    }
    Ok(())
}

fn staged(x: &Array<f32>, out: &mut Array<f32>) -> ironwarp::Result<()> {
    let side = out.shape()[0];
    out.assign(of_slices(&of_slices(&x.expr(), side + 2)?, side)?)
}

fn staged_by_hand(x: &Array<f32>, out: &mut Array<f32>) -> ironwarp::Result<()> {
    let side = out.shape()[0];
    let at = |i: usize, j: usize| Ok(x.slice(s![i..i + side, j..j + side])?.expr());
    out.assign(five_points(|i, j| five_points(|k, l| at(i + k, j + l)))?)
}

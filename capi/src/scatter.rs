//! Scatters, and the sums and counts of segments and bins.

use std::mem::MaybeUninit;

use strum::FromRepr;

use crate::array::{Array, Output};
use crate::boundary::{Result, Status, constant, create, given, guard};
use crate::element::for_type;
use crate::expr::Expr;

/// What a scatter does with an element and the values that are sent to it.
#[repr(C)]
#[derive(Clone, Copy, FromRepr)]
pub enum ScatterRule {
    /// The last value wins.
    Replace = 1,
    /// Of numbers. A sum of floats is rounded once, and has the same bits in any order. Integers wrap.
    Add = 2,
    /// As IW_BINARY_MINIMUM.
    Min = 3,
    /// As IW_BINARY_MAXIMUM.
    Max = 4,
}

/// Applies `values` by an iw_scatter_rule to the slices of `target` at `indices` along `axis`.
///
/// The values have the target's type, and are broadcast to the shape that iw_expr_gather would give.
/// The indices are of any integer type. It waits to check that none is negative or too large.
#[unsafe(no_mangle)]
pub extern "C" fn iw_scatter(
    rule: i32,
    axis: usize,
    indices: Option<&Expr>,
    values: Option<&Expr>,
    target: Option<&Array>,
) -> Status {
    guard("iw_scatter", || {
        scatter(rule, (axis, false), indices, values, target)
    })
}

/// As iw_scatter, but the inverse of iw_expr_gather_along: each value goes to the element with its
/// index along `axis`, and with its own other coordinates.
#[unsafe(no_mangle)]
pub extern "C" fn iw_scatter_along(
    rule: i32,
    axis: usize,
    indices: Option<&Expr>,
    values: Option<&Expr>,
    target: Option<&Array>,
) -> Status {
    guard("iw_scatter_along", || {
        scatter(rule, (axis, true), indices, values, target)
    })
}

fn scatter(
    rule: i32,
    (axis, is_along): (usize, bool),
    indices: Option<&Expr>,
    values: Option<&Expr>,
    target: Option<&Array>,
) -> Result {
    let rule = constant("iw_scatter_rule", rule, ScatterRule::from_repr)?;
    let indices = given("indices", indices)?.to_indices("indices")?;
    let values = given("values", values)?;
    let inputs = indices.inputs("indices").chain(values.inputs("values"));
    let target = Output::new("target", target, inputs)?;
    macro_rules! apply {
        ([$($class:tt)*] $slices:ident $along:ident) => {
            for_type!($($class)*, target.element_type(), T => {
                let (values, mut target) = (values.typed::<T>("values")?, target.view::<T>()?);
                for_type!(wide, "indices", indices.element_type(), I => {
                    let indices = indices.typed::<I>("indices")?;
                    match is_along {
                        false => target.$slices(axis, indices, values),
                        true => target.$along(axis, indices, values),
                    }
                })
            })
        };
    }
    Ok(match rule {
        ScatterRule::Replace => apply!([any] scatter scatter_along),
        ScatterRule::Add => apply!([numeric, "target"] scatter_add scatter_add_along),
        ScatterRule::Min => apply!([real, "target"] scatter_min scatter_min_along),
        ScatterRule::Max => apply!([real, "target"] scatter_max scatter_max_along),
    }?)
}

/// The sums of segments of the first axis, into `target` of the type that IW_REDUCTION_SUM gives.
///
/// Segment i is from `offsets[i]` to before `offsets[i + 1]`, and is added as by
/// IW_SCATTER_RULE_ADD. The offsets are of any integer type. It waits to check that they don't fall
/// or pass the axis.
#[unsafe(no_mangle)]
pub extern "C" fn iw_segment_sum(
    expr: Option<&Expr>,
    offsets: Option<&Expr>,
    target: Option<&Array>,
) -> Status {
    guard("iw_segment_sum", || {
        let terms = given("expr", expr)?.to_terms()?;
        let offsets = given("offsets", offsets)?.to_indices("offsets")?;
        let inputs = terms.inputs("expr").chain(offsets.inputs("offsets"));
        let target = Output::new("target", target, inputs)?;
        for_type!(sum, "expr", terms.element_type(), T => {
            let (terms, mut target) = (terms.typed::<T>("expr")?, target.view()?);
            for_type!(wide, "offsets", offsets.element_type(), I => {
                Ok(terms.segment_sum_into(offsets.typed::<I>("offsets")?, &mut target)?)
            })
        })
    })
}

/// How often each integer from 0 up occurs in `expr`, into `target`, a u64 vector.
///
/// It waits to check that `target` has an element for each. For weights, use IW_SCATTER_RULE_ADD
/// on zeros.
#[unsafe(no_mangle)]
pub extern "C" fn iw_bincount(expr: Option<&Expr>, target: Option<&Array>) -> Status {
    guard("iw_bincount", || {
        let expr = given("expr", expr)?;
        let mut target = Output::new("target", target, expr.inputs("expr"))?.view()?;
        for_type!(integer, "expr", expr.element_type(), T => {
            Ok(expr.typed::<T>("expr")?.bincount_into(&mut target)?)
        })
    })
}

/// As iw_histogram, but adds each element's weight to its bin, as IW_SCATTER_RULE_ADD does.
///
/// `weights` are broadcast to the shape of `expr`. The result has the type of their IW_REDUCTION_SUM.
#[unsafe(no_mangle)]
pub extern "C" fn iw_histogram_weighted(
    expr: Option<&Expr>,
    bins: usize,
    low: f64,
    high: f64,
    weights: Option<&Expr>,
    out: Option<&mut MaybeUninit<*mut Array>>,
) -> Status {
    create("iw_histogram_weighted", out, || {
        let (expr, weights) = (given("expr", expr)?, given("weights", weights)?.to_terms()?);
        for_type!(sum, "weights", weights.element_type(), W => {
            let weights = weights.typed::<W>("weights")?;
            Array::owning(for_type!(number, "expr", expr.element_type(), T => {
                expr.typed::<T>("expr")?.histogram_weighted(bins, low..=high, weights)
            })?)
        })
    })
}

/// A new u64 array that counts the numbers from each of `edges` to before the next.
///
/// The last bin includes its end, and NaN is in none. The edges have the type of `expr`. It waits to
/// check that they don't fall. Unless `weights` is null, it adds them as iw_histogram_weighted does.
#[unsafe(no_mangle)]
pub extern "C" fn iw_histogram_edges(
    expr: Option<&Expr>,
    edges: Option<&Expr>,
    weights: Option<&Expr>,
    out: Option<&mut MaybeUninit<*mut Array>>,
) -> Status {
    create("iw_histogram_edges", out, || {
        let (expr, edges) = (given("expr", expr)?, given("edges", edges)?);
        let weights = weights.map(Expr::to_terms).transpose()?;
        for_type!(number, "expr", expr.element_type(), T => {
            let (items, edges) = (expr.typed::<T>("expr")?, edges.typed::<T>("edges")?);
            match &weights {
                None => Array::owning(items.histogram_edges(edges)?),
                Some(weights) => for_type!(sum, "weights", weights.element_type(), W => {
                    Array::owning(items.histogram_edges_weighted(edges, weights.typed::<W>("weights")?)?)
                }),
            }
        })
    })
}

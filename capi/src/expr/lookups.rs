//! Gathers and searches, as nodes of a formula.

use std::mem::MaybeUninit;

use strum::FromRepr;

use super::{Expr, Formula};
use crate::boundary::{Result, Status, constant, create, given};
use crate::element::for_type;

/// Which place a search gives for a value that equals some elements.
#[repr(C)]
#[derive(Clone, Copy, FromRepr)]
pub enum Side {
    /// That of the first of them.
    Left = 1,
    /// The one after the last.
    Right = 2,
}

/// The elements of `table` at `indices` along `axis`, which their axes replace: NumPy's take.
///
/// The indices are of any integer type. They and the shapes are checked at evaluation. One that is
/// negative or too large reads nothing outside the table, and gives IW_ERROR_OUT_OF_BOUNDS: on the CPU
/// from the call that evaluates, and on a GPU from its next wait. The output may be written by then.
#[unsafe(no_mangle)]
pub extern "C" fn iw_expr_gather(
    table: Option<&Expr>,
    axis: usize,
    indices: Option<&Expr>,
    out: Option<&mut MaybeUninit<*mut Expr>>,
) -> Status {
    create("iw_expr_gather", out, || {
        gather(table, (axis, false), indices)
    })
}

/// As iw_expr_gather, for NumPy's take_along_axis: each index gives the element with that coordinate
/// along `axis`, and with its own others. The two have one rank, and broadcast along the other axes.
#[unsafe(no_mangle)]
pub extern "C" fn iw_expr_gather_along(
    table: Option<&Expr>,
    axis: usize,
    indices: Option<&Expr>,
    out: Option<&mut MaybeUninit<*mut Expr>>,
) -> Status {
    create("iw_expr_gather_along", out, || {
        gather(table, (axis, true), indices)
    })
}

fn gather(
    table: Option<&Expr>,
    (axis, is_along): (usize, bool),
    indices: Option<&Expr>,
) -> Result<Expr> {
    let table = given("table", table)?;
    let indices = given("indices", indices)?.to_indices("indices")?;
    let formula = for_type!(any, table.element_type(), T => {
        let table = table.typed::<T>("table")?;
        Formula::new(for_type!(wide, "indices", indices.element_type(), I => {
            let indices = indices.typed::<I>("indices")?;
            match is_along {
                false => table.gather(axis, indices),
                true => table.gather_along(axis, indices),
            }
        }))
    });
    Ok(Expr::of_factors(formula, &[table, &indices]))
}

/// For each of `values`, the place on an iw_side where it could be inserted in `sorted`, as a u64.
///
/// `sorted` is a vector of their type in IW_ORDER_ASCENDING. If it is in another order, each result
/// is some place from 0 to its length.
#[unsafe(no_mangle)]
pub extern "C" fn iw_expr_search_sorted(
    side: i32,
    sorted: Option<&Expr>,
    values: Option<&Expr>,
    out: Option<&mut MaybeUninit<*mut Expr>>,
) -> Status {
    create("iw_expr_search_sorted", out, || {
        let side = constant("iw_side", side, Side::from_repr)?;
        let (sorted, values) = (given("sorted", sorted)?, given("values", values)?);
        let places = for_type!(real, "sorted", sorted.element_type(), T => {
            let (sorted, values) = (sorted.typed::<T>("sorted")?, values.typed::<T>("values")?);
            match side {
                Side::Left => sorted.search_sorted(values),
                Side::Right => sorted.search_sorted_right(values),
            }
        });
        Ok(Expr::of_factors(Formula::new(places), &[sorted, values]))
    })
}

/// Whether each of `values` equals an element of `set`, which has their type and any shape.
///
/// NaN equals none. This call reads and sorts the set, so later changes to it have no effect.
#[unsafe(no_mangle)]
pub extern "C" fn iw_expr_is_in(
    values: Option<&Expr>,
    set: Option<&Expr>,
    out: Option<&mut MaybeUninit<*mut Expr>>,
) -> Status {
    create("iw_expr_is_in", out, || {
        let (values, set) = (given("values", values)?, given("set", set)?);
        let mask = for_type!(real, "values", values.element_type(), T => {
            values.typed::<T>("values")?.is_in(set.typed::<T>("set")?)?
        });
        Ok(Expr::of_factors(Formula::new(mask), &[values]))
    })
}

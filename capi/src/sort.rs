//! Sorts, the first elements of a sort, and quantiles.

use ironwarp::{Descending, Levels};
use strum::FromRepr;

use crate::array::{Array, Output};
use crate::boundary::{Result, Status, constant, given, guard, list};
use crate::element::for_type;
use crate::expr::Expr;
use crate::reduce::listed_axes;

/// The direction of a sort. In both, equal elements keep their order, and all keep their bits.
#[repr(C)]
#[derive(Clone, Copy, FromRepr)]
pub enum Order {
    /// -0 equals +0, and every NaN is above infinity.
    Ascending = 1,
    /// From the highest element down, so NaN comes first.
    Descending = 2,
}

impl Order {
    fn parse(code: i32) -> Result<Self> {
        constant("iw_order", code, Self::from_repr)
    }
}

/// Sorts each line of `expr` along `axis` in an iw_order, into `target` of the same shape and type.
#[unsafe(no_mangle)]
pub extern "C" fn iw_sort(
    order: i32,
    expr: Option<&Expr>,
    axis: usize,
    target: Option<&Array>,
) -> Status {
    guard("iw_sort", || {
        let (order, expr) = (Order::parse(order)?, given("expr", expr)?);
        let target = Output::new("target", target, expr.inputs("expr"))?;
        for_type!(real, "expr", expr.element_type(), T => {
            let (keys, mut target) = (expr.typed::<T>("expr")?, target.view()?);
            Ok(match order {
                Order::Ascending => keys.sort_axis_into(axis, &mut target),
                Order::Descending => keys.sort_axis_into(Descending(axis), &mut target),
            }?)
        })
    })
}

/// Where along `axis` each element of iw_sort comes from, into a u64 `target` of the same shape.
#[unsafe(no_mangle)]
pub extern "C" fn iw_argsort(
    order: i32,
    expr: Option<&Expr>,
    axis: usize,
    target: Option<&Array>,
) -> Status {
    guard("iw_argsort", || {
        let (order, expr) = (Order::parse(order)?, given("expr", expr)?);
        let mut target = Output::new("target", target, expr.inputs("expr"))?.view()?;
        for_type!(real, "expr", expr.element_type(), T => {
            let keys = expr.typed::<T>("expr")?;
            Ok(match order {
                Order::Ascending => keys.argsort_axis_into(axis, &mut target),
                Order::Descending => keys.argsort_axis_into(Descending(axis), &mut target),
            }?)
        })
    })
}

/// As iw_sort of `keys`, and puts `values` of any type in the same order.
///
/// The values are broadcast to the shape of the keys, which both outputs have.
#[unsafe(no_mangle)]
pub extern "C" fn iw_sort_pairs(
    order: i32,
    keys: Option<&Expr>,
    axis: usize,
    values: Option<&Expr>,
    sorted_keys: Option<&Array>,
    sorted_values: Option<&Array>,
) -> Status {
    guard("iw_sort_pairs", || {
        let order = Order::parse(order)?;
        let (keys, values) = (given("keys", keys)?, given("values", values)?);
        let inputs = || keys.inputs("keys").chain(values.inputs("values"));
        let to_keys = Output::new("sorted_keys", sorted_keys, inputs())?;
        let others = inputs().chain([to_keys.named()]);
        let to_values = Output::new("sorted_values", sorted_values, others)?;
        for_type!(real, "keys", keys.element_type(), K => {
            let (keys, to_keys) = (keys.typed::<K>("keys")?, &mut to_keys.view()?);
            for_type!(real, "values", values.element_type(), V => {
                let (values, to_values) = (values.typed::<V>("values")?, &mut to_values.view()?);
                Ok(match order {
                    Order::Ascending => keys.sort_pairs_axis_into(axis, values, to_keys, to_values),
                    Order::Descending => keys.sort_pairs_axis_into(Descending(axis), values, to_keys, to_values),
                }?)
            })
        })
    })
}

/// The first `k` elements of iw_sort and of iw_argsort, without a sort of each whole line.
///
/// IW_ORDER_DESCENDING gives the highest, and IW_ORDER_ASCENDING the lowest. `values` and the u64
/// `indices` have the shape of `expr`, with `k` along `axis`.
#[unsafe(no_mangle)]
pub extern "C" fn iw_top_k(
    order: i32,
    expr: Option<&Expr>,
    axis: usize,
    k: usize,
    values: Option<&Array>,
    indices: Option<&Array>,
) -> Status {
    guard("iw_top_k", || {
        let (order, expr) = (Order::parse(order)?, given("expr", expr)?);
        let values = Output::new("values", values, expr.inputs("expr"))?;
        let others = expr.inputs("expr").chain([values.named()]);
        let mut indices = Output::new("indices", indices, others)?.view()?;
        for_type!(real, "expr", expr.element_type(), T => {
            let (keys, mut values) = (expr.typed::<T>("expr")?, values.view()?);
            Ok(match order {
                Order::Ascending => keys.bottom_k_axis_into(axis, k, &mut values, &mut indices),
                Order::Descending => keys.top_k_axis_into(axis, k, &mut values, &mut indices),
            }?)
        })
    })
}

/// The quantile of a float `expr` along `axes`, at `level` from 0 to 1, by NumPy's default method.
///
/// `axis_count` may be IW_ALL_AXES. `target` lacks those axes, or keeps them with extent 1. The
/// result is NaN if any element is, or if there are none. The median is at level 0.5.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn iw_quantile(
    expr: Option<&Expr>,
    axis_count: usize,
    axes: *const usize,
    level: f64,
    target: Option<&Array>,
) -> Status {
    guard("iw_quantile", || {
        // SAFETY: the header requires `axes` to lead to `axis_count` values, or be null.
        let axes = unsafe { listed_axes(axis_count, axes)? };
        quantiles(expr, level, axes, target)
    })
}

/// As iw_quantile, at each of `levels`. `target` has a new first axis of extent `level_count`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn iw_quantiles(
    expr: Option<&Expr>,
    axis_count: usize,
    axes: *const usize,
    level_count: usize,
    levels: *const f64,
    target: Option<&Array>,
) -> Status {
    guard("iw_quantiles", || {
        // SAFETY: the header requires each list to lead to its count of values, or be null.
        let (levels, axes) = unsafe {
            let levels = list("levels", levels, level_count, usize::MAX)?;
            (levels, listed_axes(axis_count, axes)?)
        };
        quantiles(expr, levels, axes, target)
    })
}

fn quantiles(
    expr: Option<&Expr>,
    levels: impl Levels,
    axes: Option<Vec<usize>>,
    target: Option<&Array>,
) -> Result {
    let expr = given("expr", expr)?;
    let target = Output::new("target", target, expr.inputs("expr"))?;
    for_type!(float, "expr", expr.element_type(), T => {
        let (items, mut target) = (expr.typed::<T>("expr")?, target.view()?);
        Ok(match axes {
            None => items.quantile_into(levels, &mut target),
            Some(axes) => items.quantile_axis_into(axes, levels, &mut target),
        }?)
    })
}

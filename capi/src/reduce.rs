//! Reductions of formulas, and the other work along axes.

use std::convert::identity;
use std::ffi::c_void;
use std::mem::MaybeUninit;

use ironwarp::MAX_RANK;
use strum::FromRepr;

use crate::array::{Array, Output};
use crate::boundary::{Result, Status, check_list, constant, create, fail, given, guard, list};
use crate::element::{Type, Typed, for_type};
use crate::expr::Expr;

/// A way to combine elements. The result is of their type, unless another is given here.
#[repr(C)]
#[derive(Clone, Copy, Debug, FromRepr)]
#[allow(missing_docs)]
pub enum Reduction {
    /// Signed integers give i64. Unsigned ones and bool give u64.
    Sum = 1,
    /// Of numbers. It widens as SUM does.
    Product = 2,
    /// NaN wins. For this and the next three, no elements are an error.
    Min = 3,
    Max = 4,
    /// The first such position, in row-major order, as a u64.
    Argmin = 5,
    Argmax = 6,
    /// Of floats, down to SAMPLE_STD. MEAN also takes complex numbers, as SUM does.
    Mean = 7,
    Var = 8,
    /// With one less than the count as divisor.
    SampleVar = 9,
    Std = 10,
    SampleStd = 11,
    /// Of bool.
    Any = 12,
    /// Of bool.
    All = 13,
}

impl Reduction {
    pub(crate) fn parse(code: i32) -> Result<Self> {
        constant("iw_reduction", code, Self::from_repr)
    }
}

/// Calls `$form!` with the class of types and the three methods of `$reduction`.
macro_rules! by_reduction {
    ($reduction:expr, $form:ident) => {
        match $reduction {
            Reduction::Sum => $form!([any] sum sum_into sum_axis_into Some),
            Reduction::Product => $form!([number, "expr"] product product_into product_axis_into Some),
            Reduction::Min => $form!([real, "expr"] min min_into min_axis_into identity),
            Reduction::Max => $form!([real, "expr"] max max_into max_axis_into identity),
            Reduction::Argmin => $form!([real, "expr"] argmin argmin_into argmin_axis_into position),
            Reduction::Argmax => $form!([real, "expr"] argmax argmax_into argmax_axis_into position),
            Reduction::Mean => $form!([inexact, "expr"] mean mean_into mean_axis_into Some),
            Reduction::Var => $form!([float, "expr"] var var_into var_axis_into Some),
            Reduction::SampleVar => $form!([float, "expr"] sample_var sample_var_into sample_var_axis_into Some),
            Reduction::Std => $form!([float, "expr"] std std_into std_axis_into Some),
            Reduction::SampleStd => $form!([float, "expr"] sample_std sample_std_into sample_std_axis_into Some),
            Reduction::Any => $form!([mask, "expr"] any any_into any_axis_into Some),
            Reduction::All => $form!([mask, "expr"] all all_into all_axis_into Some),
        }
    };
}

fn position(index: Option<usize>) -> Option<u64> {
    index.map(|index| index as u64)
}

/// Where a result goes on the host.
struct Place(Type, *mut c_void);

impl Place {
    /// # Safety
    /// The place has room for a value of its type.
    unsafe fn store<T: Typed>(&self, result: Option<T>) -> Result {
        if self.0 != T::TYPE {
            return Err(self.0.is_not(T::TYPE, "result"));
        }
        let Some(result) = result else {
            fail!(Shape, "there are no elements");
        };
        // SAFETY: this function requires room for a value of the place's type, which was just found
        // to be `T`.
        unsafe { self.1.cast::<T>().write_unaligned(result) };
        Ok(())
    }
}

/// Combines all elements of `expr` by an iw_reduction, in one pass, and waits for the result.
///
/// `result` is on the host. `result_type` says what it points to, and must be the reduction's type.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn iw_reduce(
    reduction: i32,
    expr: Option<&Expr>,
    result_type: i32,
    result: *mut c_void,
) -> Status {
    guard("iw_reduce", || {
        let (reduction, expr) = (Reduction::parse(reduction)?, given("expr", expr)?);
        check_list("result", result.cast::<u8>(), 1)?;
        let place = Place(Type::parse(result_type)?, result);
        // The CPU has a faster way for plain arrays.
        if let (Reduction::Sum, Some(array)) = (reduction, expr.as_array()) {
            return for_type!(any, array.element_type(), T => {
                let sum = array.view::<T>("expr")?.sum()?;
                // SAFETY: the header requires `result` to have room for a value of `result_type`.
                unsafe { place.store(Some(sum)) }
            });
        }
        macro_rules! to_host {
            ([$($class:tt)*] $whole:ident $into:ident $axis_into:ident $as_option:expr) => {
                for_type!($($class)*, expr.element_type(), T => {
                    let found = $as_option(expr.typed::<T>("expr")?.$whole()?);
                    // SAFETY: the header requires `result` to have room for a value of
                    // `result_type`.
                    unsafe { place.store(found) }
                })
            };
        }
        by_reduction!(reduction, to_host)
    })
}

/// cbindgen can't write this value, so its settings repeat it.
const IW_ALL_AXES: usize = usize::MAX;

/// The argument `axes`, or `None` for all of them.
///
/// # Safety
/// Unless `count` is IW_ALL_AXES, `axes` is null or leads to `count` values.
pub(crate) unsafe fn listed_axes(count: usize, axes: *const usize) -> Result<Option<Vec<usize>>> {
    match count {
        IW_ALL_AXES => Ok(None),
        // SAFETY: this function requires `axes` to lead to `count` values, or be null.
        _ => Ok(Some(unsafe { list("axes", axes, count, MAX_RANK)? })),
    }
}

/// Combines the elements of `expr` along `axes` into `target`, without waiting.
///
/// `axis_count` may be IW_ALL_AXES. `target` lacks those axes, or keeps them with extent 1.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn iw_reduce_into(
    reduction: i32,
    expr: Option<&Expr>,
    axis_count: usize,
    axes: *const usize,
    target: Option<&Array>,
) -> Status {
    guard("iw_reduce_into", || {
        let (reduction, expr) = (Reduction::parse(reduction)?, given("expr", expr)?);
        let target = Output::new("target", target, expr.inputs("expr"))?;
        // SAFETY: the header requires `axes` to lead to `axis_count` values, or be null.
        let listed = unsafe { listed_axes(axis_count, axes)? };
        macro_rules! to_array {
            ([$($class:tt)*] $whole:ident $into:ident $axis_into:ident $as_option:expr) => {
                for_type!($($class)*, expr.element_type(), T => {
                    let (items, mut target) = (expr.typed::<T>("expr")?, target.view()?);
                    match &listed {
                        None => items.$into(&mut target)?,
                        Some(listed) => items.$axis_into(listed, &mut target)?,
                    }
                })
            };
        }
        by_reduction!(reduction, to_array);
        Ok(())
    })
}

/// The running sums of `expr` along `axis`, into `target` of the type that IW_REDUCTION_SUM gives.
#[unsafe(no_mangle)]
pub extern "C" fn iw_cumsum(expr: Option<&Expr>, axis: usize, target: Option<&Array>) -> Status {
    guard("iw_cumsum", || {
        let expr = given("expr", expr)?;
        let target = Output::new("target", target, expr.inputs("expr"))?;
        for_type!(real, "expr", expr.element_type(), T => {
            Ok(expr.typed::<T>("expr")?.cumsum_axis_into(axis, &mut target.view()?)?)
        })
    })
}

/// The softmax of a float `expr` along its last axis, into `target` of the same shape and type.
#[unsafe(no_mangle)]
pub extern "C" fn iw_softmax(expr: Option<&Expr>, target: Option<&Array>) -> Status {
    guard("iw_softmax", || {
        let expr = given("expr", expr)?;
        let target = Output::new("target", target, expr.inputs("expr"))?;
        for_type!(float, "expr", expr.element_type(), T => {
            Ok(expr.typed::<T>("expr")?.softmax_into(&mut target.view()?)?)
        })
    })
}

/// (expr - mean) / sqrt(variance + epsilon) * weight + bias along the last axis, into `target`.
#[unsafe(no_mangle)]
pub extern "C" fn iw_layer_norm(
    expr: Option<&Expr>,
    weight: Option<&Expr>,
    bias: Option<&Expr>,
    epsilon: f64,
    target: Option<&Array>,
) -> Status {
    guard("iw_layer_norm", || {
        let expr = given("expr", expr)?;
        let (weight, bias) = (given("weight", weight)?, given("bias", bias)?);
        let inputs = expr.inputs("expr").chain(weight.inputs("weight"));
        let target = Output::new("target", target, inputs.chain(bias.inputs("bias")))?;
        for_type!(float, "expr", expr.element_type(), T => {
            let (weight, bias) = (weight.typed::<T>("weight")?, bias.typed::<T>("bias")?);
            Ok(expr.typed::<T>("expr")?.layer_norm_into(weight, bias, epsilon, &mut target.view()?)?)
        })
    })
}

/// A new u64 array that counts the numbers in `bins` equal parts of `low` to `high`, both included.
#[unsafe(no_mangle)]
pub extern "C" fn iw_histogram(
    expr: Option<&Expr>,
    bins: usize,
    low: f64,
    high: f64,
    out: Option<&mut MaybeUninit<*mut Array>>,
) -> Status {
    create("iw_histogram", out, || {
        let expr = given("expr", expr)?;
        Array::owning(for_type!(number, "expr", expr.element_type(), T => {
            expr.typed::<T>("expr")?.histogram(bins, low..=high)?
        }))
    })
}

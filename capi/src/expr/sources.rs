//! The leaves of a formula: arrays, scalars, indices and random numbers.

use std::ffi::c_void;
use std::mem::{self, MaybeUninit};

use ironwarp::{Expr as Lazy, IntoExpr};
use strum::FromRepr;

use super::{Expr, Formula};
use crate::array::Array;
use crate::array::create::shape_of;
use crate::boundary::{Result, Status, check_list, constant, create, given};
use crate::device::{Device, chosen};
use crate::element::{Type, Typed, for_type, number};

/// How random numbers are spread.
#[repr(C)]
#[derive(Clone, Copy, FromRepr)]
pub enum Distribution {
    /// From 0 up to, but not including, 1.
    Uniform = 1,
    /// With mean 0 and variance 1.
    Normal = 2,
}

/// The elements of `array`.
#[unsafe(no_mangle)]
pub extern "C" fn iw_expr_array(
    array: Option<&Array>,
    out: Option<&mut MaybeUninit<*mut Expr>>,
) -> Status {
    create("iw_expr_array", out, || {
        let array = given("array", array)?;
        let formula = for_type!(any, array.element_type(), T => {
            let elements = array.view::<T>("array")?.into_expr();
            // SAFETY: only the lifetime changes, and the expression keeps the array.
            Formula::new(unsafe { mem::transmute::<Lazy<'_, T>, Lazy<'static, T>>(elements) })
        });
        Ok(Expr {
            formula,
            arrays: vec![array.clone()],
            factors: Vec::new(),
            is_bare: true,
        })
    })
}

/// A scalar of `element_type`: the nearest float to `value`, or an integer that equals it.
///
/// New scalars reuse a GPU's compiled kernel.
#[unsafe(no_mangle)]
pub extern "C" fn iw_expr_number(
    element_type: i32,
    value: f64,
    out: Option<&mut MaybeUninit<*mut Expr>>,
) -> Status {
    create(
        "iw_expr_number",
        out,
        || for_type!(any, Type::parse(element_type)?, T => scalar(number::<T>("value", value)?)),
    )
}

/// A scalar that is read from `value`, for what a double can't hold: 64-bit integers, and complex numbers.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn iw_expr_scalar(
    element_type: i32,
    value: *const c_void,
    out: Option<&mut MaybeUninit<*mut Expr>>,
) -> Status {
    create("iw_expr_scalar", out, || {
        let element_type = Type::parse(element_type)?;
        check_list("value", value.cast::<u8>(), 1)?;
        // SAFETY: the header requires a value of that type at `value`. Only a bool has invalid bit
        // patterns.
        unsafe {
            if element_type == Type::Bool {
                return scalar(value.cast::<u8>().read() != 0);
            }
            for_type!(numeric, "value", element_type, T => scalar(value.cast::<T>().read_unaligned()))
        }
    })
}

/// Each element's position in the row-major order of `shape`, as a u64.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn iw_expr_index(
    device: Option<&Device>,
    rank: usize,
    shape: *const usize,
    out: Option<&mut MaybeUninit<*mut Expr>>,
) -> Status {
    create("iw_expr_index", out, || {
        // SAFETY: the header requires `shape` to lead to `rank` values, or be null.
        let (device, shape) = (chosen(device)?, unsafe { shape_of(rank, shape)? });
        generated(Lazy::index(device, &shape))
    })
}

/// Random floats of an iw_distribution. Each depends only on `seed` and its position.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn iw_expr_random(
    device: Option<&Device>,
    element_type: i32,
    rank: usize,
    shape: *const usize,
    distribution: i32,
    seed: u64,
    out: Option<&mut MaybeUninit<*mut Expr>>,
) -> Status {
    create("iw_expr_random", out, || {
        // SAFETY: the header requires `shape` to lead to `rank` values, or be null.
        let (device, shape) = (chosen(device)?, unsafe { shape_of(rank, shape)? });
        let distribution = constant("iw_distribution", distribution, Distribution::from_repr)?;
        for_type!(float, "element_type", Type::parse(element_type)?, T => generated(match distribution {
            Distribution::Uniform => Lazy::<T>::uniform(device, &shape, seed),
            Distribution::Normal => Lazy::<T>::normal(device, &shape, seed),
        }))
    })
}

fn scalar<T: Typed>(value: T) -> Result<Expr> {
    Ok(Expr::new(Formula::new(value.into_expr()), &[]))
}

fn generated<T: Typed>(formula: Lazy<'static, T>) -> Result<Expr> {
    // Rust would report a bad shape only when it evaluates.
    formula.shape()?;
    Ok(Expr::new(Formula::new(formula), &[]))
}

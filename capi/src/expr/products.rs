//! Matrix products, as nodes of a formula.

use std::ffi::{CStr, c_char};
use std::mem::MaybeUninit;

use ironwarp::einsum;

use super::{Expr, Formula};
use crate::boundary::{Result, Status, check_list, create, fail, given, list};
use crate::element::for_type;

/// The most operands of iw_expr_einsum.
const MAX_OPERANDS: usize = 1024;

/// The matrix product of numbers of one type, over the last two axes.
///
/// As in NumPy, the other axes broadcast, and a vector is a row or a column as needed. Shapes are
/// checked at evaluation. The elementwise formula around a product runs in the product's own pass.
#[unsafe(no_mangle)]
pub extern "C" fn iw_expr_matmul(
    a: Option<&Expr>,
    b: Option<&Expr>,
    out: Option<&mut MaybeUninit<*mut Expr>>,
) -> Status {
    create("iw_expr_matmul", out, || {
        let (a, b) = (given("a", a)?, given("b", b)?);
        let formula = for_type!(numeric, "a", a.element_type(), T => {
            Formula::new(a.typed::<T>("a")?.matmul(b.typed::<T>("b")?))
        });
        Ok(Expr::of_factors(formula, &[a, b]))
    })
}

/// As iw_expr_matmul, with a wider result: f32 from f16 or bf16, and i32 from i8.
#[unsafe(no_mangle)]
pub extern "C" fn iw_expr_widening_matmul(
    a: Option<&Expr>,
    b: Option<&Expr>,
    out: Option<&mut MaybeUninit<*mut Expr>>,
) -> Status {
    create("iw_expr_widening_matmul", out, || {
        let (a, b) = (given("a", a)?, given("b", b)?);
        let formula = for_type!(narrow, "a", a.element_type(), T => {
            Formula::new(a.typed::<T>("a")?.widening_matmul(b.typed::<T>("b")?))
        });
        Ok(Expr::of_factors(formula, &[a, b]))
    })
}

/// NumPy's einsum, such as "hqd,hkd->hqk", of 1 to 1,024 operands of one numeric type.
///
/// The subscripts end in NUL. They and the shapes are checked here.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn iw_expr_einsum(
    subscripts: *const c_char,
    count: usize,
    operands: *const Option<&Expr>,
    out: Option<&mut MaybeUninit<*mut Expr>>,
) -> Status {
    create("iw_expr_einsum", out, || {
        check_list("subscripts", subscripts, 1)?;
        // SAFETY: the header requires text that ends in NUL, and `count` handles.
        let (subscripts, operands) = unsafe {
            let operands = list("operands", operands, count, MAX_OPERANDS)?;
            (CStr::from_ptr(subscripts).to_string_lossy(), operands)
        };
        let name = |position| format!("operands[{position}]");
        let named = operands.iter().enumerate();
        let named = named.map(|(position, &operand)| given(&name(position), operand));
        let operands = named.collect::<Result<Vec<_>>>()?;
        let Some(first) = operands.first() else {
            fail!(InvalidArgument, "`count` is 0, but einsum needs an operand");
        };
        let formula = for_type!(number, &name(0), first.element_type(), T => {
            let typed = operands.iter().enumerate();
            let typed = typed.map(|(position, operand)| operand.typed::<T>(&name(position)));
            let formula = einsum(&subscripts, typed.collect::<Result<Vec<_>>>()?);
            formula.shape()?;
            Formula::new(formula)
        });
        Ok(Expr::of_factors(formula, &operands))
    })
}

//! The elementwise operations, by number.

use std::mem::MaybeUninit;

use ironwarp::Expr as Lazy;
use strum::FromRepr;

use super::{Expr, Formula};
use crate::boundary::{Result, Status, constant, create, given};
use crate::element::{Type, for_type};

/// An operation on one operand. The first four take any number, and those after NOT take floats.
///
/// Complex numbers have NEG, SQUARE, RECIP, SQRT, IS_NAN, IS_FINITE, EXP and LOG, and the trigonometric
/// and hyperbolic functions with their inverses.
#[repr(C)]
#[derive(Clone, Copy, FromRepr)]
#[allow(missing_docs)]
pub enum Unary {
    Neg = 1,
    Abs = 2,
    Signum = 3,
    Square = 4,
    /// Of an integer or a bool.
    Not = 5,
    Recip = 6,
    Sqrt = 7,
    Cbrt = 8,
    Floor = 9,
    Ceil = 10,
    Trunc = 11,
    /// Halves go away from zero.
    Round = 12,
    RoundTiesEven = 13,
    /// Gives bool.
    IsNan = 14,
    /// Gives bool.
    IsFinite = 15,
    Exp = 16,
    Exp2 = 17,
    Expm1 = 18,
    Log = 19,
    Log2 = 20,
    Log10 = 21,
    Log1p = 22,
    Sin = 23,
    Cos = 24,
    Tan = 25,
    Asin = 26,
    Acos = 27,
    Atan = 28,
    Sinh = 29,
    Cosh = 30,
    Tanh = 31,
    Erf = 32,
    Sigmoid = 33,
    Asinh = 34,
    Acosh = 35,
    Atanh = 36,
    /// Gives bool.
    IsInfinite = 37,
    /// Gives bool. A NaN counts as positive.
    IsSignNegative = 38,
    NextUp = 39,
    NextDown = 40,
    /// Of complex numbers alone, down to ARG. All after this one give their parts' type.
    Conj = 41,
    Re = 42,
    Im = 43,
    Norm = 44,
    NormSqr = 45,
    Arg = 46,
}

/// An operation on two operands of one type.
///
/// Complex numbers have EQ, NE and POWI, and also ADD, SUB, MUL, DIV and POW, where b may be of their
/// parts' type.
#[repr(C)]
#[derive(Clone, Copy, FromRepr)]
#[allow(missing_docs)]
pub enum Binary {
    /// Numbers, down to REM. Integers wrap, and dividing one by 0 gives 0.
    Add = 1,
    Sub = 2,
    Mul = 3,
    Div = 4,
    Rem = 5,
    /// Any type, down to GE. NaN wins, and -0 is below +0.
    Minimum = 6,
    Maximum = 7,
    /// The comparisons give bool.
    Eq = 8,
    Ne = 9,
    Lt = 10,
    Le = 11,
    Gt = 12,
    Ge = 13,
    /// Integers and bool, down to XOR.
    And = 14,
    Or = 15,
    Xor = 16,
    /// Integers, down to SATURATING_MUL.
    Shl = 17,
    Shr = 18,
    SaturatingAdd = 19,
    SaturatingSub = 20,
    SaturatingMul = 21,
    /// Floats, down to LOG_ADD_EXP.
    Pow = 22,
    /// The exponent is an i32.
    Powi = 23,
    Atan2 = 24,
    Hypot = 25,
    Copysign = 26,
    LogAddExp = 27,
    /// Numbers, as is REM_FLOOR. It rounds down, as NumPy's // does.
    DivFloor = 28,
    RemFloor = 29,
    /// The complex number with these parts, which are f32 or f64.
    Complex = 30,
    /// The one with this norm and this angle.
    FromPolar = 31,
}

/// An operation on three operands.
#[repr(C)]
#[derive(Clone, Copy, FromRepr)]
pub enum Ternary {
    /// b where the bool a is set, and otherwise c.
    Select = 1,
    /// a * b + c, rounded once.
    MulAdd = 2,
    /// a, kept between b and c.
    Clamp = 3,
}

/// A way to change the element type.
#[repr(C)]
#[derive(Clone, Copy, FromRepr, PartialEq)]
pub enum Cast {
    /// On the way to an integer, floats truncate and clamp, NaN gives 0, and integers wrap.
    Plain = 1,
    /// On the way to an integer, values round half to even and clamp, and NaN gives 0.
    Saturating = 2,
}

/// `body`, with each operand as a formula of the first one's type, which must be in `class`.
macro_rules! typed {
    ($class:ident, $first:ident $(, $other:ident)* => $body:expr) => {
        typed!(@in $class, stringify!($first), $first.element_type(), T => {
            let $first = $first.typed::<T>(stringify!($first))?;
            $(let $other = $other.typed::<T>(stringify!($other))?;)*
            Formula::new($body)
        })
    };
    (@in any, $name:expr, $($rest:tt)*) => { for_type!(any, $($rest)*) };
    (@in $($rest:tt)*) => { for_type!($($rest)*) };
}

/// `body`, for a complex first operand and a second one of its parts' type.
macro_rules! mixed {
    ($first:ident, $second:ident => $body:expr) => {
        for_type!(complex, "a", $first.element_type(), T => {
            let $first = $first.typed::<T>("a")?;
            let $second = $second.typed::<<T as ironwarp::Storable>::Part>("b")?;
            Formula::new($body)
        })
    };
}

/// Applies an iw_unary to each element of `a`.
#[unsafe(no_mangle)]
pub extern "C" fn iw_expr_unary(
    operation: i32,
    a: Option<&Expr>,
    out: Option<&mut MaybeUninit<*mut Expr>>,
) -> Status {
    create("iw_expr_unary", out, || {
        let operation = constant("iw_unary", operation, Unary::from_repr)?;
        let a = given("a", a)?;
        Ok(Expr::new(unary(operation, a)?, &[a]))
    })
}

/// Applies an iw_binary to each pair of elements. Shapes broadcast as in NumPy, which is checked
/// at evaluation.
#[unsafe(no_mangle)]
pub extern "C" fn iw_expr_binary(
    operation: i32,
    a: Option<&Expr>,
    b: Option<&Expr>,
    out: Option<&mut MaybeUninit<*mut Expr>>,
) -> Status {
    create("iw_expr_binary", out, || {
        let operation = constant("iw_binary", operation, Binary::from_repr)?;
        let (a, b) = (given("a", a)?, given("b", b)?);
        Ok(Expr::new(binary(operation, a, b)?, &[a, b]))
    })
}

/// Applies an iw_ternary to each three elements.
#[unsafe(no_mangle)]
pub extern "C" fn iw_expr_ternary(
    operation: i32,
    a: Option<&Expr>,
    b: Option<&Expr>,
    c: Option<&Expr>,
    out: Option<&mut MaybeUninit<*mut Expr>>,
) -> Status {
    create("iw_expr_ternary", out, || {
        let operation = constant("iw_ternary", operation, Ternary::from_repr)?;
        let (a, b, c) = (given("a", a)?, given("b", b)?, given("c", c)?);
        let formula = match operation {
            Ternary::Select => typed!(any, b, c => Lazy::select(a.typed::<bool>("a")?, b, c)),
            Ternary::MulAdd => typed!(number, a, b, c => a.mul_add(b, c)),
            Ternary::Clamp => typed!(real, a, b, c => a.clamp(b, c)),
        };
        Ok(Expr::new(formula, &[a, b, c]))
    })
}

/// Converts `a` to `element_type` by an iw_cast. Types never mix in any other way.
#[unsafe(no_mangle)]
pub extern "C" fn iw_expr_cast(
    cast: i32,
    a: Option<&Expr>,
    element_type: i32,
    out: Option<&mut MaybeUninit<*mut Expr>>,
) -> Status {
    create("iw_expr_cast", out, || {
        let cast = constant("iw_cast", cast, Cast::from_repr)?;
        let (a, to) = (given("a", a)?, Type::parse(element_type)?);
        if a.element_type().is_complex() && !to.is_complex() {
            return Err(a
                .element_type()
                .is_not(format_args!("real for a cast to {to}"), "a"));
        }
        let to_integer = !to.is_complex()
            && !matches!(
                to,
                Type::Bool | Type::F16 | Type::Bf16 | Type::F32 | Type::F64
            );
        // The two differ only on the way to an integer, and each pair of types costs code.
        let formula = if cast == Cast::Saturating && to_integer {
            for_type!(integer, "element_type", to, U => typed!(real, a => a.saturating_cast::<U>()))
        } else {
            for_type!(any, to, U => typed!(any, a => a.cast::<U>()))
        };
        Ok(Expr::new(formula, &[a]))
    })
}

fn unary(operation: Unary, a: &Expr) -> Result<Formula> {
    Ok(match operation {
        Unary::Neg => typed!(numeric, a => -a),
        Unary::Abs => typed!(number, a => a.abs()),
        Unary::Signum => typed!(number, a => a.signum()),
        Unary::Square => typed!(numeric, a => a.square()),
        Unary::Not => typed!(bits, a => !a),
        Unary::Recip => typed!(inexact, a => a.recip()),
        Unary::Sqrt => typed!(inexact, a => a.sqrt()),
        Unary::Cbrt => typed!(float, a => a.cbrt()),
        Unary::Floor => typed!(float, a => a.floor()),
        Unary::Ceil => typed!(float, a => a.ceil()),
        Unary::Trunc => typed!(float, a => a.trunc()),
        Unary::Round => typed!(float, a => a.round()),
        Unary::RoundTiesEven => typed!(float, a => a.round_ties_even()),
        Unary::IsNan => typed!(inexact, a => a.is_nan()),
        Unary::IsFinite => typed!(inexact, a => a.is_finite()),
        Unary::Exp => typed!(inexact, a => a.exp()),
        Unary::Exp2 => typed!(float, a => a.exp2()),
        Unary::Expm1 => typed!(float, a => a.exp_m1()),
        Unary::Log => typed!(inexact, a => a.ln()),
        Unary::Log2 => typed!(float, a => a.log2()),
        Unary::Log10 => typed!(float, a => a.log10()),
        Unary::Log1p => typed!(float, a => a.ln_1p()),
        Unary::Sin => typed!(inexact, a => a.sin()),
        Unary::Cos => typed!(inexact, a => a.cos()),
        Unary::Tan => typed!(inexact, a => a.tan()),
        Unary::Asin => typed!(inexact, a => a.asin()),
        Unary::Acos => typed!(inexact, a => a.acos()),
        Unary::Atan => typed!(inexact, a => a.atan()),
        Unary::Sinh => typed!(inexact, a => a.sinh()),
        Unary::Cosh => typed!(inexact, a => a.cosh()),
        Unary::Tanh => typed!(inexact, a => a.tanh()),
        Unary::Erf => typed!(float, a => a.erf()),
        Unary::Sigmoid => typed!(float, a => a.sigmoid()),
        Unary::Asinh => typed!(inexact, a => a.asinh()),
        Unary::Acosh => typed!(inexact, a => a.acosh()),
        Unary::Atanh => typed!(inexact, a => a.atanh()),
        Unary::IsInfinite => typed!(float, a => a.is_infinite()),
        Unary::IsSignNegative => typed!(float, a => a.is_sign_negative()),
        Unary::NextUp => typed!(float, a => a.next_up()),
        Unary::NextDown => typed!(float, a => a.next_down()),
        Unary::Conj => typed!(complex, a => a.conj()),
        Unary::Re => typed!(complex, a => a.re()),
        Unary::Im => typed!(complex, a => a.im()),
        Unary::Norm => typed!(complex, a => a.norm()),
        Unary::NormSqr => typed!(complex, a => a.norm_sqr()),
        Unary::Arg => typed!(complex, a => a.arg()),
    })
}

fn binary(operation: Binary, a: &Expr, b: &Expr) -> Result<Formula> {
    let is_complex = a.element_type().is_complex();
    let is_mixed = is_complex && !b.element_type().is_complex();
    Ok(match operation {
        Binary::Add if is_mixed => mixed!(a, b => a + b.cast()),
        Binary::Sub if is_mixed => mixed!(a, b => a - b.cast()),
        Binary::Mul if is_mixed => mixed!(a, b => a.scale(b)),
        Binary::Div if is_mixed => mixed!(a, b => a.unscale(b)),
        Binary::Pow if is_mixed => mixed!(a, b => a.powc(b.cast())),
        Binary::Pow if is_complex => typed!(complex, a, b => a.powc(b)),
        Binary::Complex => typed!(component, a, b => Lazy::complex(a, b)),
        Binary::FromPolar => typed!(component, a, b => Lazy::from_polar(a, b)),
        Binary::Add => typed!(numeric, a, b => a + b),
        Binary::Sub => typed!(numeric, a, b => a - b),
        Binary::Mul => typed!(numeric, a, b => a * b),
        Binary::Div => typed!(numeric, a, b => a / b),
        Binary::Rem => typed!(number, a, b => a % b),
        Binary::Minimum => typed!(real, a, b => a.minimum(b)),
        Binary::Maximum => typed!(real, a, b => a.maximum(b)),
        Binary::Eq => typed!(any, a, b => a.eq(b)),
        Binary::Ne => typed!(any, a, b => a.ne(b)),
        Binary::Lt => typed!(real, a, b => a.lt(b)),
        Binary::Le => typed!(real, a, b => a.le(b)),
        Binary::Gt => typed!(real, a, b => a.gt(b)),
        Binary::Ge => typed!(real, a, b => a.ge(b)),
        Binary::And => typed!(bits, a, b => a & b),
        Binary::Or => typed!(bits, a, b => a | b),
        Binary::Xor => typed!(bits, a, b => a ^ b),
        Binary::Shl => typed!(integer, a, b => a << b),
        Binary::Shr => typed!(integer, a, b => a >> b),
        Binary::SaturatingAdd => typed!(integer, a, b => a.saturating_add(b)),
        Binary::SaturatingSub => typed!(integer, a, b => a.saturating_sub(b)),
        Binary::SaturatingMul => typed!(integer, a, b => a.saturating_mul(b)),
        Binary::Pow => typed!(float, a, b => a.powf(b)),
        Binary::Powi => typed!(inexact, a => a.powi(b.typed::<i32>("b")?)),
        Binary::Atan2 => typed!(float, a, b => a.atan2(b)),
        Binary::Hypot => typed!(float, a, b => a.hypot(b)),
        Binary::Copysign => typed!(float, a, b => a.copysign(b)),
        Binary::LogAddExp => typed!(float, a, b => a.ln_add_exp(b)),
        Binary::DivFloor => typed!(number, a, b => a.div_floor(b)),
        Binary::RemFloor => typed!(number, a, b => a.rem_floor(b)),
    })
}

//! Formulas whose element type is a value.

pub mod lookups;
pub mod operations;
pub mod products;
pub mod sources;
pub mod transforms;

use std::any::Any;
use std::mem::MaybeUninit;

use crate::array::{Array, Output};
use crate::boundary::{Result, Status, answer, create, free, given, guard};
use crate::element::{Type, Typed, for_type};

/// A formula over arrays, which computes nothing until it is evaluated.
///
/// It keeps its operands alive, so they may be freed first. Each evaluation reads the arrays anew.
pub struct Expr {
    formula: Formula,
    /// What the formula borrows, each once.
    arrays: Vec<Array>,
    /// Those of them that a product, transform, gather or search reads, and so not only at the position of a result.
    factors: Vec<Array>,
    /// Whether it is one array and nothing more.
    is_bare: bool,
}

/// An `ironwarp::Expr<'static, T>`.
struct Formula(Type, Box<dyn Any + Send + Sync>);

impl Formula {
    #[inline(never)]
    fn new<T: Typed>(formula: ironwarp::Expr<'static, T>) -> Self {
        Self(T::TYPE, Box::new(formula))
    }
}

impl Expr {
    /// `formula` borrows only what `operands` do.
    fn new(formula: Formula, operands: &[&Self]) -> Self {
        Self {
            formula,
            arrays: each_once(operands.iter().flat_map(|operand| &operand.arrays)),
            factors: each_once(operands.iter().flat_map(|operand| &operand.factors)),
            is_bare: false,
        }
    }

    /// As [`Self::new`], for a product, transform, gather or search.
    fn of_factors(formula: Formula, operands: &[&Self]) -> Self {
        let mut product = Self::new(formula, operands);
        product.factors.clone_from(&product.arrays);
        product
    }

    pub(crate) fn element_type(&self) -> Type {
        self.formula.0
    }

    /// The formula of the argument `name`, which must be of type `T`. It is used only while `self`,
    /// or an expression that has it as an operand, lives.
    #[inline(never)]
    pub(crate) fn typed<T: Typed>(&self, name: &str) -> Result<ironwarp::Expr<'static, T>> {
        match self.formula.1.downcast_ref::<ironwarp::Expr<'static, T>>() {
            Some(formula) => Ok(formula.clone()),
            None => Err(self.element_type().is_not(T::TYPE, name)),
        }
    }

    /// The same values in the type of their sum. What only adds them then needs code for fewer types.
    pub(crate) fn to_terms(&self) -> Result<Self> {
        for_type!(real, "expr", self.element_type(), T => self.widened::<T>())
    }

    /// The integer argument `name` as u64 or i64. Two types keep the code small, and let an error show
    /// any index as it was given.
    pub(crate) fn to_indices(&self, name: &str) -> Result<Self> {
        for_type!(integer, name, self.element_type(), T => self.widened::<T>())
    }

    fn widened<T: Typed + ironwarp::Element<Sum: Typed>>(&self) -> Result<Self> {
        let wide = self.typed::<T>("expr")?.cast::<T::Sum>();
        Ok(Self::new(Formula::new(wide), &[self]))
    }

    /// Its arrays, under the name of the argument.
    pub(crate) fn inputs<'a>(
        &'a self,
        name: &'a str,
    ) -> impl Iterator<Item = (&'a str, &'a Array)> {
        self.arrays.iter().map(move |array| (name, array))
    }

    pub(crate) fn as_array(&self) -> Option<&Array> {
        self.arrays.first().filter(|_| self.is_bare)
    }
}

fn each_once<'a>(arrays: impl Iterator<Item = &'a Array>) -> Vec<Array> {
    let mut arrays: Vec<_> = arrays.cloned().collect();
    arrays.sort_by_key(Array::identity);
    arrays.dedup_by_key(|array| array.identity());
    arrays
}

/// The iw_type of the expression's elements.
#[unsafe(no_mangle)]
pub extern "C" fn iw_expr_type(expr: Option<&Expr>, out: Option<&mut MaybeUninit<i32>>) -> Status {
    answer("iw_expr_type", out, || {
        Ok(given("expr", expr)?.element_type() as i32)
    })
}

/// Computes `expr` into a new array, on the device of its first input. Scalars alone give rank 0 on
/// the CPU. An elementwise formula takes one pass.
#[unsafe(no_mangle)]
pub extern "C" fn iw_expr_eval(
    expr: Option<&Expr>,
    out: Option<&mut MaybeUninit<*mut Array>>,
) -> Status {
    create("iw_expr_eval", out, || {
        let expr = given("expr", expr)?;
        for_type!(any, expr.element_type(), T => Array::owning(expr.typed::<T>("expr")?.eval()?))
    })
}

/// Computes `expr` into `target`, broadcast to its shape. The two have one type.
///
/// `expr` may read `target` itself, which works in place, or through a temporary array if it is in
/// an operand of a product, transform, gather or search. Any other overlap is an error.
#[unsafe(no_mangle)]
pub extern "C" fn iw_expr_assign(expr: Option<&Expr>, target: Option<&Array>) -> Status {
    guard("iw_expr_assign", || {
        let (expr, target) = (given("expr", expr)?, given("target", target)?);
        let others = expr.inputs("expr");
        let others = others.filter(|(_, input)| !input.is_same_as(target));
        let is_factor = expr.factors.iter().any(|factor| factor.is_same_as(target));
        let target = Output::new("target", Some(target), others)?;
        for_type!(any, expr.element_type(), T => {
            let (mut target, formula) = (target.view::<T>()?, expr.typed::<T>("expr")?);
            if !is_factor {
                return Ok(target.assign(formula)?);
            }
            // On the target's device, so that all of the work goes to its stream.
            let mut result = ironwarp::Array::zeros(target.device(), target.shape())?;
            result.assign(formula)?;
            Ok(target.copy_from(&result)?)
        })
    })
}

/// Frees the handle. Expressions that were built on it stay valid.
#[unsafe(no_mangle)]
pub extern "C" fn iw_expr_free(expr: Option<Box<Expr>>) {
    free("iw_expr_free", expr);
}

//! A user's scalar function as a step of an expression.

use std::any::TypeId;
use std::marker::PhantomData;
use std::sync::PoisonError;

use ironwarp_kernels::Elementwise;
use ironwarp_kernels::functions;
use ironwarp_kernels::scalar::DType;

use super::entries::field;
use super::{Module, Origin};
use crate::error::fail;
use crate::plan::{Function, UserTemplate};
use crate::simd::{self, Run};
use crate::{Element, Expr, Operand, Result, cpu};

/// About that of `exp`, for a function whose instructions can't be counted.
const UNKNOWN_COST: u16 = 16;

pub(crate) trait Untyped<'a, Inputs> {
    fn untyped(self) -> [Option<Expr<'a, ()>>; 3];
}

/// The arguments of [`Module::apply`]: one operand, or a tuple of two or three. Each is a scalar,
/// an array, a view or an expression. This trait is sealed.
pub trait Operands<'a, Inputs>: Untyped<'a, Inputs> {}

impl<'a, Inputs, X: Untyped<'a, Inputs>> Operands<'a, Inputs> for X {}

fn operand<'a, T: Element>(operand: impl Operand<'a, T>) -> Option<Expr<'a, ()>> {
    Some(operand.into_formula().untyped())
}

impl<'a, A: Element, X: Operand<'a, A>> Untyped<'a, (A,)> for X {
    fn untyped(self) -> [Option<Expr<'a, ()>>; 3] {
        [operand(self), None, None]
    }
}

impl<'a, A: Element, B: Element, X, Y> Untyped<'a, (A, B)> for (X, Y)
where
    X: Operand<'a, A>,
    Y: Operand<'a, B>,
{
    fn untyped(self) -> [Option<Expr<'a, ()>>; 3] {
        [operand(self.0), operand(self.1), None]
    }
}

impl<'a, A: Element, B: Element, C: Element, X, Y, Z> Untyped<'a, (A, B, C)> for (X, Y, Z)
where
    X: Operand<'a, A>,
    Y: Operand<'a, B>,
    Z: Operand<'a, C>,
{
    fn untyped(self) -> [Option<Expr<'a, ()>>; 3] {
        [operand(self.0), operand(self.1), operand(self.2)]
    }
}

/// `F` as the CPU's loops take it.
struct Step<F>(PhantomData<F>);

impl<F: Elementwise> functions::Function for Step<F> {
    const NAME: &'static str = F::NAME;
    const TYPES: &'static [DType] = &[];
    const COST: u16 = UNKNOWN_COST;
    type A = F::A;
    type B = F::B;
    type C = F::C;
    type Output = F::Output;

    #[inline(always)]
    fn call(a: F::A, b: F::B, c: F::C) -> F::Output {
        F::call(a, b, c)
    }
}

/// [`simd::apply`], with a panic made into an error.
///
/// # Safety
/// As for that.
unsafe fn apply<F: Elementwise>(runs: &[Run; 3], out: *mut u8, len: usize) {
    // SAFETY: this function requires runs and an `out` of `len` elements of `F`'s types.
    if let Err(panic) = cpu::panics::catch(|| unsafe { simd::apply::<Step<F>>(runs, out, len) }) {
        cpu::panics::abandon_pass(panic);
    }
}

impl Module {
    /// The `#[elementwise]` function named `F`, of each element of `operands`.
    ///
    /// It is a step like any other: shapes broadcast, and it is fused with the rest of the
    /// expression, on a GPU and on the CPU.
    ///
    /// ```
    /// # use ironwarp::{Array, Device, Module};
    /// #[ironwarp_kernels::elementwise]
    /// fn leaky(x: f32, slope: f32) -> f32 {
    ///     if x < 0.0 { slope * x } else { x }
    /// }
    ///
    /// static KERNELS: Module = Module::cpu_only();
    ///
    /// let x = Array::from_slice(&Device::cpu(), &[-4.0f32, 3.0])?;
    /// let y = KERNELS.apply::<leaky>((&x * 2.0, 0.25)) + 1.0;
    /// assert_eq!(y.eval()?.to_vec()?, [-1.0, 7.0]);
    /// # Ok::<(), ironwarp::Error>(())
    /// ```
    ///
    /// Evaluation reports a module that was not built from `F`. A panic in `F` comes back as one
    /// in a [kernel](Self::launch) does, and leaves the result's elements unspecified.
    pub fn apply<'a, F: Elementwise<Output: Element>>(
        &'static self,
        operands: impl Operands<'a, F::Inputs>,
    ) -> Expr<'a, F::Output> {
        // SAFETY: the function takes those inputs, and gives that output.
        unsafe { Expr::of_function(self.step::<F>(), operands.untyped()) }
    }

    fn step<F: Elementwise>(&'static self) -> Result<&'static Function> {
        let mut functions = self
            .functions
            .lock()
            .unwrap_or_else(PoisonError::into_inner);
        if let Some(&(_, known)) = functions.iter().find(|(key, _)| *key == TypeId::of::<F>()) {
            return Ok(known);
        }
        let (template, cost) = self.template(F::NAME, F::FINGERPRINT)?;
        let function = Function::of_user::<Step<F>>(template, cost, apply::<F>);
        // Once for each function of a module that lasts as long as the program.
        let function = Box::leak(Box::new(function));
        functions.push((TypeId::of::<F>(), function));
        Ok(function)
    }

    /// A function's template, and its cost.
    fn template(&self, name: &str, fingerprint: u64) -> Result<(UserTemplate, u16)> {
        self.check_takes_handles()?;
        let Origin::Built { templates, .. } = self.origin else {
            return Ok((UserTemplate::Missing, UNKNOWN_COST));
        };
        let Some(title) = (templates.lines())
            .filter_map(|line| line.strip_prefix("// @template "))
            .find(|title| field(title, "fingerprint=") == Some(fingerprint))
        else {
            fail!(
                InvalidArgument,
                "the module does not have this function {name}: it was built from another crate, \
                 or from other source"
            );
        };
        let template = UserTemplate::In {
            file: templates,
            name: title.split(' ').next().unwrap_or_default(),
        };
        Ok((template, field(title, "cost=").unwrap_or(UNKNOWN_COST)))
    }
}

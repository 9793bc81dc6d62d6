//! Operations on complex numbers. Each is a node with a rule, which builds the formulas of its result's
//! parts when the pass is lowered.

pub(super) mod arithmetic;
pub(super) mod elementary;
mod methods;
mod pair;

use std::sync::Arc;

use ironwarp_kernels::functions::{Cast, Select};

use super::Expr;
use super::node::{Operation, Parts, Rule};
use crate::{Error, ErrorKind, Storable};
pub(super) use pair::Pair;

/// The operation that is the scalar `$function`, unless `$T` is complex. It then has `$rule`, and gives
/// `$result`. Only the one that applies is compiled.
macro_rules! operation {
    ($T:ty, $function:ty) => {
        $crate::api::expr::Operation::Function($crate::plan::Function::of::<$function>())
    };
    ($T:ty, $function:ty, $result:ty => $rule:expr) => {
        if const { <$T as $crate::memory::typed::Typed>::DTYPE.is_complex() } {
            $crate::api::expr::Operation::Complex(
                <$result as $crate::memory::typed::Typed>::DTYPE,
                $rule,
            )
        } else {
            operation!($T, $function)
        }
    };
}
pub(super) use operation;

impl<'a, T> Expr<'a, T> {
    /// `operation` takes these, and gives `T`.
    #[inline]
    pub(super) fn of_terms<const N: usize>(operation: Operation, terms: [Expr<'a, ()>; N]) -> Self {
        let mut nodes = terms.into_iter().map(|term| term.node);
        Self::of_operation(operation, [nodes.next(), nodes.next(), nodes.next()])
    }
}

impl<'a, T: Storable> Expr<'a, T> {
    /// `rule` takes this complex number, and gives `U`.
    fn by_rule<U: Storable>(self, rule: Rule) -> Expr<'a, U> {
        Expr::of_terms(Operation::Complex(U::DTYPE, rule), [self.untyped()])
    }

    pub(super) fn selection() -> Operation {
        operation!(T, Select<T::Part>, T => |x| {
            let (mask, [a, b]) = (x[0].real::<bool>(), [1, 2].map(|nth| x[nth].pair::<T::Part>()));
            Pair::select(&mask, a, b).into()
        })
    }

    /// The number that has these parts. `T` is complex.
    pub(crate) fn of_parts([re, im]: [Expr<'a, T::Part>; 2]) -> Self {
        assert!(T::DTYPE.is_complex());
        Self::new(super::Node::complex(T::DTYPE, [re.node, im.node]))
    }

    /// The real and the imaginary part, for a pass that needs both. `T` is complex.
    pub(crate) fn to_parts(&self) -> [Expr<'a, T::Part>; 2] {
        assert!(T::DTYPE.is_complex());
        let rules: [Rule; 2] = [
            |x| x[0].real::<()>().into(),
            |x| x[0].pair::<T::Part>().im.into(),
        ];
        rules.map(|rule| self.clone().by_rule(rule))
    }

    /// The same, but those of an array are views, which a stage reads in place.
    pub(crate) fn to_halves(&self) -> [Expr<'a, T::Part>; 2] {
        match self.memory().filter(|_| T::DTYPE.is_complex()) {
            Some(_) => [0, 1].map(|nth| Expr::new(self.node.with_view(|view| view.halves()[nth]))),
            None => self.to_parts(),
        }
    }

    /// Those of an array, side by side along its last axis. `None` if it has no such axis of neighbours.
    pub(crate) fn to_interleaved(&self) -> Option<Expr<'a, T::Part>> {
        let view = self.memory().filter(|_| T::DTYPE.is_complex())?;
        let (&last, others) = view.layout.shape().split_last()?;
        let layout = view
            .interleaved()?
            .layout
            .reshape(&[others, &[2 * last]].concat())
            .ok()?;
        Some(Expr::new(
            self.node.with_view(|view| view.halves()[0].part(layout)),
        ))
    }

    /// With its parts exchanged. `T` is complex.
    pub(crate) fn swapped(self) -> Self {
        self.by_rule(|x| Parts {
            re: x[0].im.clone().expect("it is complex"),
            im: Some(Arc::clone(&x[0].re)),
        })
    }

    pub(super) fn converted<U: Storable>(self) -> Expr<'a, U> {
        if T::DTYPE == U::DTYPE {
            self.retyped()
        } else if const { U::DTYPE.is_complex() } {
            self.by_rule(|x| {
                let Pair { re, im } = x[0].pair::<T::Part>();
                Pair::new(re.cast::<U::Part>(), im.cast()).into()
            })
        } else if const { T::DTYPE.is_complex() } {
            let (from, to) = (T::DTYPE.name(), U::DTYPE.name());
            let cause = format_args!(
                "a cast from {from} to {to} would drop the imaginary part; use `re` or `norm`"
            );
            Expr::invalid(Error::new(ErrorKind::Type, cause))
        } else {
            Expr::of_terms(operation!(T, Cast<T::Part, U::Part>), [self.untyped()])
        }
    }
}

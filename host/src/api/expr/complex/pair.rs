//! The typed formulas of a number's parts, for rules to compute with.

use std::sync::Arc;

use ironwarp_kernels::scalar::cast;

use crate::api::expr::node::Parts;
use crate::{Element, Expr, Number, Operand};

/// A formula inside a rule. Its inputs last as long as those of the rule's arguments.
pub(super) type Real<P> = Expr<'static, P>;

/// 2^64. Below its reciprocal and above it, parts are scaled before they are combined.
const FAR: f64 = 18_446_744_073_709_551_616.0;

pub(super) fn number<P: Element>(value: f64) -> Real<P> {
    cast::<f64, P>(value).into_formula()
}

#[derive(Clone)]
pub(in crate::api::expr) struct Pair<P: 'static> {
    pub(super) re: Real<P>,
    pub(super) im: Real<P>,
}

impl<P: Element> Pair<P> {
    pub(super) fn new(re: Real<P>, im: Real<P>) -> Self {
        Self { re, im }
    }

    pub(super) fn select(mask: &Real<bool>, if_true: Self, if_false: Self) -> Self {
        let re = Expr::select(mask, if_true.re, if_false.re);
        Self::new(re, Expr::select(mask, if_true.im, if_false.im))
    }

    pub(super) fn is_zero(&self) -> Real<bool> {
        self.re.clone().eq(P::default()) & self.im.clone().eq(P::default())
    }
}

impl<P: Number> Pair<P> {
    pub(super) fn times(&self, factor: &Real<P>) -> Self {
        Self::new(&self.re * factor, &self.im * factor)
    }

    /// Times i.
    pub(super) fn turned(self) -> Self {
        Self::new(-self.im, self.re)
    }

    /// Times -i.
    pub(super) fn turned_back(self) -> Self {
        Self::new(self.im, -self.re)
    }

    /// `of` a power of four that keeps sums of its parts from overflowing, and from being subnormal.
    pub(super) fn scale(&self, of: fn(f64) -> f64) -> Real<P> {
        let larger = self.re.clone().abs().maximum(self.im.clone().abs());
        let [down, none, up] = [0.25, 1.0, FAR].map(|scale| number::<P>(of(scale)));
        let not_large = Expr::select(larger.clone().lt(number(1.0 / FAR)), up, none);
        Expr::select(larger.gt(number(FAR)), down, not_large)
    }
}

impl Parts {
    /// The real part, which is of type `P`.
    pub(in crate::api::expr) fn real<P>(&self) -> Real<P> {
        Expr::of_node(Arc::clone(&self.re))
    }

    /// Both, which are of type `P`. The second of a real number is 0.
    pub(in crate::api::expr) fn pair<P: Element>(&self) -> Pair<P> {
        let im = self
            .im
            .clone()
            .map_or_else(|| P::default().into_formula(), Expr::of_node);
        Pair::new(self.real(), im)
    }
}

impl<P> From<Pair<P>> for Parts {
    fn from(Pair { re, im }: Pair<P>) -> Self {
        Self {
            re: re.node,
            im: Some(im.node),
        }
    }
}

impl<P> From<Real<P>> for Parts {
    fn from(real: Real<P>) -> Self {
        Self {
            re: real.node,
            im: None,
        }
    }
}

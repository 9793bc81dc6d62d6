//! Sums and means, which reduce each part of a complex number by itself.

use ironwarp_kernels::scalar::{Scalar, Stored};

use super::axes::AxisSet;
use super::several::{self, Pending};
use super::{Reduction, kinds};
use crate::dispatch::capture;
use crate::dispatch::output::Output;
use crate::memory::storage::HOST;
use crate::plan::layout::Layout;
use crate::{Array, Element, Expr, Inexact, Result, Storable};

type OfPart<'a, T, S, U> = fn(Expr<'a, T>) -> Reduction<'a, 'static, S, U>;

/// A reduction of elements of type `T` to type `U`, through states of type `S`. Its methods are those of
/// a [`Reduction`].
pub(super) struct Linear<'a, T: Storable, S: 'static, U: Storable> {
    items: Expr<'a, T>,
    of_part: OfPart<'a, T::Part, S, U::Part>,
}

pub(super) fn sum<T: Storable>(items: Expr<'_, T>) -> Linear<'_, T, impl Scalar, T::Summed> {
    let of_part = kinds::sum::<T::Part>;
    Linear { items, of_part }
}

pub(super) fn mean<T: Inexact>(items: Expr<'_, T>) -> Linear<'_, T, impl Scalar, T> {
    let of_part = kinds::mean::<T::Part>;
    Linear { items, of_part }
}

impl<'a, T: Storable, S: Scalar, U: Storable<Part: Element>> Linear<'a, T, S, U> {
    #[inline(always)]
    fn real(self) -> Reduction<'a, 'static, S, U::Part> {
        (self.of_part)(self.items.retyped())
    }

    #[inline]
    pub(super) fn store(self, axes: Option<&[usize]>, out: Output<'_>) -> Result<()> {
        if const { !T::DTYPE.is_complex() } {
            return self.real().store(axes, out);
        }
        let all = Vec::from_iter(0..self.items.layout()?.rank());
        let parts = self
            .items
            .to_parts()
            .map(|part| Pending::new((self.of_part)(part)).0);
        let halves = out.halves();
        // SAFETY: each has half of the bytes of the `Output`.
        let outputs = halves.each_ref().map(|half| unsafe { Output::new(half) });
        several::store(&parts, axes.unwrap_or(&all), &outputs)
    }

    fn new_array(self, axes: Option<&[usize]>, keeps: bool) -> Result<Array<U>> {
        let layout = self.items.layout()?;
        let along = AxisSet::new(&layout, axes)?;
        let layout = Layout::packed(&match keeps {
            true => along.collapsed(&layout),
            false => along.removed(&layout),
        })?;
        let device = self.items.device().unwrap_or(HOST.device()).clone();
        Array::written_by(&device, layout, |out| self.store(axes, out))
    }

    #[inline]
    pub(super) fn along(self, axes: &[usize], keeps: bool) -> Result<Array<U>> {
        if const { T::DTYPE.is_complex() } {
            return self.new_array(Some(axes), keeps);
        }
        self.real().along(axes, keeps).map(Array::retyped)
    }

    #[inline]
    pub(super) fn of_all(self) -> Result<Option<U>> {
        if const { T::DTYPE.is_complex() } {
            capture::refuse("reading a result on the host")?;
            return self.new_array(None, false)?.get([]).map(Some);
        }
        Ok((self.real().of_all()?).map(|own| U::from_registers([own.to_register(), 0])))
    }
}

//! Every transform, as formulas around forward ones of complex numbers.

use ironwarp_kernels::scalar::DType;

use super::tables::{kept, roots, twiddles};
use crate::api::expr::Enclosing;
use crate::dispatch::job::Job;
use crate::dispatch::offload::Decision;
use crate::dispatch::ops::transform::Transform;
use crate::dispatch::output::Output;
use crate::error::fail;
use crate::memory::storage::Strided;
use crate::plan::layout::Layout;
use crate::plan::transform::{LONGEST_LINE, Steps};
use crate::sys::float_mode::in_default_mode;
use crate::{Complex, Component, Device, Expr, Result};

impl Enclosing for Transform {
    fn dtype(&self) -> DType {
        match self.steps.dtype {
            DType::F32 => DType::ComplexF32,
            _ => DType::ComplexF64,
        }
    }

    fn layouts(&self) -> [&Layout; 2] {
        [&self.operand, &self.result]
    }

    unsafe fn store(
        &self,
        jobs: [&Job<'_>; 2],
        tables: &[&Strided<'_>],
        outputs: &[Output<'_>],
    ) -> Result<()> {
        // SAFETY: the node's table is that of the steps, and the other requirements are the same.
        unsafe { Transform::store(self, jobs, tables[0], outputs) }
    }

    fn decide(&self, jobs: [&Job<'_>; 2], outputs: &[Strided<'_>]) -> Result<Decision> {
        Transform::decide(self, jobs, outputs)
    }
}

/// A formula with its packed layout. The axes that its methods take exist, and are not empty.
pub(super) struct Signal<'a, P> {
    pub(super) values: Expr<'a, Complex<P>>,
    pub(super) layout: Layout,
}

impl<'a, P: Component> Signal<'a, P> {
    /// `change` keeps the shape.
    pub(super) fn map(
        self,
        change: impl FnOnce(Expr<'a, Complex<P>>) -> Expr<'a, Complex<P>>,
    ) -> Self {
        Self {
            values: change(self.values),
            ..self
        }
    }

    /// The layout of `len` values that broadcast along `axis`.
    fn along(&self, axis: usize, len: usize) -> Result<Layout> {
        let mut shape = vec![1; self.layout.rank() - axis];
        shape[0] = len;
        Layout::packed(&shape)
    }

    /// The first `kept` frequencies of `len` points along `axis`. Those that it lacks are 0.
    pub(super) fn forward(self, axis: usize, len: usize, kept: usize) -> Result<Self> {
        if len > LONGEST_LINE {
            fail!(
                TooLarge,
                "axis {axis} needs a transform of {len} points, past the limit of {LONGEST_LINE}"
            );
        }
        let Some(steps) = Steps::new(len, P::DTYPE) else {
            return self.bluestein(axis, len, kept);
        };
        let mut shape = self.layout.shape().to_vec();
        shape[axis] = kept;
        let (layout, table) = (Layout::packed(&shape)?, twiddles::<P>(&steps));
        let stage = Transform::new::<P>([self.layout, layout], axis, steps);
        // SAFETY: the stage is for this layout and type, and the table is that of its steps.
        let values = unsafe { Expr::enclosed(stage, self.values, [table.untyped()]) };
        Ok(Self { values, layout })
    }

    /// Bluestein's algorithm, for any length: a convolution with a chirp, at a length that has steps.
    fn bluestein(self, axis: usize, len: usize, count: usize) -> Result<Self> {
        let padded =
            [1, 3, 5, 9, 15].map(|odd| odd * (2 * len - 1).div_ceil(odd).next_power_of_two());
        let padded = padded.into_iter().fold(usize::MAX, usize::min);
        let chirp_at =
            move |at: Expr<'static, u64>| roots::<P>(at.square() % (2 * len as u64), 2 * len);
        let chirp = |layout| {
            kept(("chirp", len), layout, move |device| {
                chirp_at(Expr::index(device, [len])).eval()
            })
        };
        let response = move |device: &Device| {
            let index = Expr::index(device, [padded]);
            let distance = (padded as u64 - &index).minimum(index);
            let filter = Expr::select(
                distance.clone().lt(len as u64),
                chirp_at(distance).conj(),
                Complex::default(),
            );
            let (values, layout) = (Expr::owning(filter.eval()?), Layout::vector(padded));
            (Signal { values, layout }
                .forward(0, padded, padded)?
                .values
                .scale(reciprocal::<P>(padded)))
            .eval()
        };
        let (before, after) = (
            chirp(self.along(axis, self.layout.shape()[axis])?),
            chirp(self.along(axis, count)?),
        );
        let response = kept(("response", len), self.along(axis, padded)?, response);
        let spectrum = self.map(|z| z * before).forward(axis, padded, padded)?;
        let spread = spectrum
            .map(|z| (z * response).swapped())
            .forward(axis, padded, count)?;
        Ok(spread.map(|z| z.swapped() * after))
    }

    /// Whether a frequency of `len` real points along `axis` is its own mirror image, and so real.
    fn is_real(&self, axis: usize, len: usize) -> Result<Expr<'a, bool>> {
        let layout = self.along(axis, len / 2 + 1)?;
        let index = Expr::made(layout, move |device| {
            Ok(Expr::index(device, layout.shape()))
        });
        let highest = if len.is_multiple_of(2) { len / 2 } else { 0 };
        Ok(index.clone().eq(0) | index.eq(highest as u64))
    }

    /// The frequencies up to half of `len`, where the values are real.
    pub(super) fn half_spectrum(self, axis: usize, len: usize) -> Result<Self> {
        let spectrum = self.forward(axis, len, len / 2 + 1)?;
        // Those meet no twiddle factor there, so their imaginary parts are 0 already.
        if len.is_power_of_two() {
            return Ok(spectrum);
        }
        let is_real = spectrum.is_real(axis, len)?;
        Ok(spectrum.map(|z| {
            let [re, im] = z.to_parts();
            Expr::complex(re, Expr::select(is_real, P::default(), im))
        }))
    }

    /// The reverse of that, divided by `total`, where the values have their parts exchanged.
    ///
    /// Each frequency stands for its mirror image too, which doubles the real part.
    pub(super) fn real_signal(self, axis: usize, len: usize, total: usize) -> Result<Expr<'a, P>> {
        let (is_real, half) = (self.is_real(axis, len)?, P::from_f64(0.5));
        let weighted = self.map(|z| {
            let [im, re] = z.to_parts();
            Expr::complex(
                Expr::select(&is_real, P::default(), im),
                Expr::select(is_real, &re * half, re),
            )
        });
        Ok(weighted.forward(axis, len, len)?.values.im() * (reciprocal::<P>(total) / half))
    }
}

pub(super) fn reciprocal<P: Component>(count: usize) -> P {
    in_default_mode(|| P::from_f64(1.0 / count as f64))
}

//! The methods that only complex numbers have. Their names are those of `num_complex`.

use super::{arithmetic, elementary};
use crate::api::expr::node::Operation;
use crate::api::expr::{Expr, on_operands};
use crate::memory::typed::Typed;
use crate::{Complex, Component, Operand};

impl<'a, P: Component> Expr<'a, Complex<P>> {
    /// The numbers with these real and imaginary parts.
    ///
    /// ```
    /// use ironwarp::{Complex, prelude::*};
    ///
    /// let x = Array::from_slice(&Device::best(), &[3.0f32, -3.0])?;
    /// let z = Expr::complex(&x, 4.0);
    /// assert_eq!(z.clone().norm().eval()?.to_vec()?, [5.0, 5.0]);
    /// assert_eq!(z.conj().scale(&x).eval()?.get([0])?, Complex::new(9.0, -12.0));
    /// # Ok::<(), ironwarp::Error>(())
    /// ```
    pub fn complex(re: impl Operand<'a, P>, im: impl Operand<'a, P>) -> Self {
        Self::of_parts([re.into_formula(), im.into_formula()])
    }

    /// `norm * e^(i * angle)`.
    ///
    /// ```
    /// # use ironwarp::{Complex, prelude::*};
    /// let angles = Array::from_slice(&Device::best(), &[std::f32::consts::FRAC_PI_2])?;
    /// let z = Expr::from_polar(2.0, &angles).eval()?;
    /// assert!((z.get([0])? - Complex::new(0.0, 2.0)).norm() < 1e-6);
    /// # Ok::<(), ironwarp::Error>(())
    /// ```
    #[doc(alias = "polar", alias = "cis")]
    pub fn from_polar(norm: impl Operand<'a, P>, angle: impl Operand<'a, P>) -> Self {
        let angle = angle.into_formula();
        Self::complex(angle.clone().cos(), angle.sin()).scale(norm)
    }
}

macro_rules! of_complex_numbers {
    ([$($receiver:tt)*] $this:ident) => {
        /// The real part. That of an array is a view, and copies nothing.
        ///
        /// ```
        /// # use ironwarp::{Complex, prelude::*};
        /// let z = Array::from_slice(&Device::best(), &[Complex::new(3.0f32, 4.0)])?;
        /// assert_eq!(z.re().eval()?.get([0])?, 3.0);
        /// # Ok::<(), ironwarp::Error>(())
        /// ```
        #[doc(alias = "real")]
        pub fn re($($receiver)*) -> Expr<'a, P> {
            let [re, _] = $this.into_formula().to_halves();
            re
        }

        /// The imaginary part. That of an array is a view, and copies nothing.
        ///
        /// ```
        /// # use ironwarp::{Complex, prelude::*};
        /// let z = Array::from_slice(&Device::best(), &[Complex::new(3.0f32, 4.0)])?;
        /// assert_eq!(z.im().eval()?.get([0])?, 4.0);
        /// # Ok::<(), ironwarp::Error>(())
        /// ```
        #[doc(alias = "imag")]
        pub fn im($($receiver)*) -> Expr<'a, P> {
            let [_, im] = $this.into_formula().to_halves();
            im
        }

        /// With the imaginary part negated.
        ///
        /// ```
        /// # use ironwarp::{Complex, prelude::*};
        /// let z = Array::from_slice(&Device::best(), &[Complex::new(3.0f32, 4.0)])?;
        /// assert_eq!(z.conj().eval()?.get([0])?, Complex::new(3.0, -4.0));
        /// # Ok::<(), ironwarp::Error>(())
        /// ```
        #[doc(alias = "conjugate")]
        pub fn conj($($receiver)*) -> Expr<'a, Complex<P>> {
            let [re, im] = $this.into_formula().to_parts();
            Expr::complex(re, -im)
        }

        /// The distance from 0, with no overflow or underflow on the way.
        ///
        /// ```
        /// # use ironwarp::{Complex, prelude::*};
        /// let z = Array::from_slice(&Device::best(), &[Complex::new(3.0f32, 4.0)])?;
        /// assert_eq!(z.norm().eval()?.get([0])?, 5.0);
        /// # Ok::<(), ironwarp::Error>(())
        /// ```
        #[doc(alias = "abs", alias = "absolute")]
        pub fn norm($($receiver)*) -> Expr<'a, P> {
            let [re, im] = $this.into_formula().to_parts();
            re.hypot(im)
        }

        /// `re² + im²`.
        ///
        /// ```
        /// # use ironwarp::{Complex, prelude::*};
        /// let z = Array::from_slice(&Device::best(), &[Complex::new(3.0f32, 4.0)])?;
        /// assert_eq!(z.norm_sqr().eval()?.get([0])?, 25.0);
        /// # Ok::<(), ironwarp::Error>(())
        /// ```
        pub fn norm_sqr($($receiver)*) -> Expr<'a, P> {
            let [re, im] = $this.into_formula().to_parts();
            re.square() + im.square()
        }

        /// The angle from the real axis, from -π to π.
        ///
        /// ```
        /// # use ironwarp::{Complex, prelude::*};
        /// let z = Array::from_slice(&Device::best(), &[Complex::new(0.0f32, 1.0)])?;
        /// assert!((z.arg().eval()?.get([0])? - std::f32::consts::FRAC_PI_2).abs() < 1e-6);
        /// # Ok::<(), ironwarp::Error>(())
        /// ```
        #[doc(alias = "angle", alias = "phase")]
        pub fn arg($($receiver)*) -> Expr<'a, P> {
            let [re, im] = $this.into_formula().to_parts();
            im.atan2(re)
        }

        /// Both parts times a real `factor`.
        ///
        /// ```
        /// # use ironwarp::{Complex, prelude::*};
        /// let z = Array::from_slice(&Device::best(), &[Complex::new(3.0f32, 4.0)])?;
        /// assert_eq!(z.scale(2.0).eval()?.get([0])?, Complex::new(6.0, 8.0));
        /// # Ok::<(), ironwarp::Error>(())
        /// ```
        pub fn scale($($receiver)*, factor: impl Operand<'a, P>) -> Expr<'a, Complex<P>> {
            let product = Operation::Complex(Complex::<P>::DTYPE, arithmetic::mul::<P>);
            Expr::of_terms(product, [$this.into_formula().untyped(), factor.into_formula().untyped()])
        }

        /// Both parts divided by a real `divisor`.
        ///
        /// ```
        /// # use ironwarp::{Complex, prelude::*};
        /// let z = Array::from_slice(&Device::best(), &[Complex::new(3.0f32, 4.0)])?;
        /// assert_eq!(z.unscale(2.0).eval()?.get([0])?, Complex::new(1.5, 2.0));
        /// # Ok::<(), ironwarp::Error>(())
        /// ```
        pub fn unscale($($receiver)*, divisor: impl Operand<'a, P>) -> Expr<'a, Complex<P>> {
            let quotient = Operation::Complex(Complex::<P>::DTYPE, arithmetic::div::<P>);
            Expr::of_terms(quotient, [$this.into_formula().untyped(), divisor.into_formula().untyped()])
        }

        /// `self` to a complex power, on the principal branch of [`ln`](Self::ln).
        ///
        /// ```
        /// # use ironwarp::{Complex, prelude::*};
        /// let z = Array::from_slice(&Device::best(), &[Complex::new(0.0f32, 1.0)])?;
        /// let power = z.powc(&z).eval()?.get([0])?;
        /// assert!((power.re - (-std::f32::consts::FRAC_PI_2).exp()).abs() < 1e-6);
        /// # Ok::<(), ironwarp::Error>(())
        /// ```
        pub fn powc($($receiver)*, exponent: impl Operand<'a, Complex<P>>) -> Expr<'a, Complex<P>> {
            let power = Operation::Complex(Complex::<P>::DTYPE, elementary::power::<P>);
            Expr::of_terms(power, [$this.into_formula().untyped(), exponent.into_formula().untyped()])
        }
    };
}
on_operands!(impl[P: Component] Complex<P>, of_complex_numbers);

//! Views of the parts of complex elements.

use super::{Array, ArrayView, ArrayViewMut, on_arrays};
use crate::{Complex, Component};

macro_rules! shared {
    ([$($receiver:tt)*] $this:ident) => {
        /// Views of the real and the imaginary parts. It copies nothing.
        ///
        /// ```
        /// # use ironwarp::{Complex, prelude::*};
        /// let mut z = Array::from_slice(&Device::best(), &[Complex::new(1.0f32, 2.0)])?;
        /// z.split_complex_mut().1.fill(5.0)?;
        /// let (re, im) = z.split_complex();
        /// assert_eq!((re.get([0])?, im.get([0])?), (1.0, 5.0));
        /// # Ok::<(), ironwarp::Error>(())
        /// ```
        pub fn split_complex($($receiver)*) -> (ArrayView<'a, P>, ArrayView<'a, P>) {
            $this.view().raw.halves().map(ArrayView::new).into()
        }
    };
}
on_arrays!(impl[P: Component] Complex<P>, shared);

impl<'a, P: Component> ArrayViewMut<'a, Complex<P>> {
    /// The mutable form of [`split_complex`](Self::split_complex).
    ///
    /// ```
    /// # use ironwarp::{Complex, prelude::*};
    /// let mut z = Array::from_slice(&Device::best(), &[Complex::new(1.0f32, 2.0)])?;
    /// let (mut re, im) = z.slice_mut(..1)?.split_complex_mut();
    /// re.assign(&im)?;
    /// assert_eq!(z.get([0])?, Complex::new(2.0, 2.0));
    /// # Ok::<(), ironwarp::Error>(())
    /// ```
    pub fn split_complex_mut(self) -> (ArrayViewMut<'a, P>, ArrayViewMut<'a, P>) {
        self.raw.halves().map(ArrayViewMut::new).into()
    }
}

impl<P: Component> Array<Complex<P>> {
    /// The mutable form of [`split_complex`](Self::split_complex).
    ///
    /// ```
    /// # use ironwarp::{Complex, prelude::*};
    /// let mut z = Array::from_slice(&Device::best(), &[Complex::new(1.0f32, 2.0)])?;
    /// let (mut re, im) = z.split_complex_mut();
    /// re.assign(&im)?;
    /// assert_eq!(z.get([0])?, Complex::new(2.0, 2.0));
    /// # Ok::<(), ironwarp::Error>(())
    /// ```
    pub fn split_complex_mut(&mut self) -> (ArrayViewMut<'_, P>, ArrayViewMut<'_, P>) {
        self.view_mut().split_complex_mut()
    }
}

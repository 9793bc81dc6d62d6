//! The notation of `slice`.

use std::ops::{
    Bound, Range, RangeBounds, RangeFrom, RangeFull, RangeInclusive, RangeTo, RangeToInclusive,
};

use crate::Result;
use crate::plan::layout::{Layout, Pick, Shifted};

/// Describes a [`slice`](crate::Array::slice) of several axes, in the notation of the ndarray crate.
///
/// | Item | Meaning |
/// |---|---|
/// | `1..4`, `..=2`, `..` | A range of the next axis. It is empty if it ends before it starts |
/// | `1..;2` | Every second element of that range |
/// | `1..4;-1` | That range from its end: 3, 2, 1 |
/// | `2` | One element, without its axis |
/// | [`NewAxis`] | A new axis of extent 1 |
///
/// Numbers are `usize`, `isize` or `i32`. A negative one counts from the end, and one outside its
/// axis is an error. Axes after the last item stay whole.
///
/// ```
/// use ironwarp::{NewAxis, prelude::*, s};
///
/// let x = Array::arange(&Device::best(), 0, 12, 1)?.into_shape([3, 4])?;
/// assert_eq!(x.slice(s![1.., 1..-1])?.to_vec()?, [5, 6, 9, 10]);
/// assert_eq!(x.slice(s![-1, ..;-2])?.to_vec()?, [11, 9]);
/// assert_eq!(x.slice(s![.., NewAxis])?.shape(), [3, 1, 4]);
/// # Ok::<(), ironwarp::Error>(())
/// ```
#[macro_export]
macro_rules! s {
    ($($item:expr $(; $step:expr)?),* $(,)?) => {{
        #[allow(clippy::reversed_empty_ranges, reason = "`1..-1` is not reversed here")]
        let slices = $crate::Slices::new([$($crate::SliceItem::new($item) $(.step($step))? .finish()),*]);
        slices
    }};
}

/// In [`s!`](crate::s), a new axis of extent 1.
///
/// ```
/// # use ironwarp::{NewAxis, prelude::*, s};
/// let x = Array::from_slice(&Device::best(), &[1, 2, 3])?;
/// assert_eq!(x.slice(s![.., NewAxis])?.shape(), [3, 1]);
/// # Ok::<(), ironwarp::Error>(())
/// ```
#[derive(Clone, Copy, Debug)]
pub struct NewAxis;

/// What [`s!`](crate::s) makes of `N` items.
///
/// ```
/// # use ironwarp::{Slices, prelude::*, s};
/// let x = Array::from_slice(&Device::best(), &[1, 2, 3, 4])?.into_shape([2, 2])?;
/// let last_column: Slices<2> = s![.., -1];
/// assert_eq!(x.slice(last_column)?.to_vec()?, [2, 4]);
/// # Ok::<(), ironwarp::Error>(())
/// ```
#[derive(Clone, Copy, Debug)]
pub struct Slices<const N: usize>([Pick; N]);

impl<const N: usize> Slices<N> {
    #[doc(hidden)]
    pub fn new(items: [SliceItem<()>; N]) -> Self {
        Self(items.map(|item| item.pick))
    }
}

pub(crate) trait Select {
    fn select(&self, layout: &Layout) -> Result<Shifted>;
}

/// The argument of [`slice`](crate::Array::slice): a range of the first axis, or [`s!`](crate::s).
/// This trait is sealed.
///
/// ```
/// # use ironwarp::{Slicing, prelude::*, s};
/// fn total(x: &Array<i32>, part: impl Slicing) -> ironwarp::Result<i64> {
///     x.slice(part)?.sum()
/// }
/// let x = Array::from_slice(&Device::best(), &[1, 2, 4])?;
/// assert_eq!((total(&x, 1..)?, total(&x, s![..;2])?), (6, 5));
/// # Ok::<(), ironwarp::Error>(())
/// ```
#[diagnostic::on_unimplemented(
    message = "`{Self}` does not describe a slice",
    note = "for negative bounds, steps, indices or several axes, write `ironwarp::s![1..-1, ..;2, 0]`"
)]
pub trait Slicing: Select {}

#[diagnostic::do_not_recommend]
impl<R: RangeBounds<usize>> Slicing for R {}
impl<R: RangeBounds<usize>> Select for R {
    #[inline]
    fn select(&self, layout: &Layout) -> Result<Shifted> {
        layout.slice(0, (self.start_bound(), self.end_bound()))
    }
}

impl<const N: usize> Slicing for Slices<N> {}
impl<const N: usize> Select for Slices<N> {
    fn select(&self, layout: &Layout) -> Result<Shifted> {
        layout.pick(&self.0)
    }
}

/// One item of `s!`, and what was written for it.
#[doc(hidden)]
pub struct SliceItem<W> {
    pick: Pick,
    written: W,
}

impl<W: Item> SliceItem<W> {
    pub fn new(written: W) -> Self {
        let pick = written.pick();
        Self { pick, written }
    }

    pub fn step(self, step: impl Position) -> Self
    where
        W: Span,
    {
        let pick = self.written.by(step.widened());
        Self { pick, ..self }
    }

    pub fn finish(self) -> SliceItem<()> {
        SliceItem {
            pick: self.pick,
            written: (),
        }
    }
}

#[diagnostic::on_unimplemented(message = "the numbers in `s!` are `usize`, `isize` or `i32`")]
trait Position: Copy {
    fn widened(self) -> i128;
}

#[diagnostic::on_unimplemented(message = "`{Self}` is not a range, an index or `NewAxis`")]
trait Item {
    fn pick(&self) -> Pick;
}

#[diagnostic::on_unimplemented(message = "only a range takes a step")]
trait Span {
    fn by(&self, step: i128) -> Pick;
}

impl Item for NewAxis {
    fn pick(&self) -> Pick {
        Pick::NewAxis
    }
}

macro_rules! positions {
    ($($number:ty),*) => {$(
        impl Position for $number {
            fn widened(self) -> i128 {
                self as i128
            }
        }

        impl Item for $number {
            fn pick(&self) -> Pick {
                Pick::Index(self.widened())
            }
        }
    )*};
}
positions!(usize, isize, i32);

fn stepped<P: Position>(range: &impl RangeBounds<P>, step: i128) -> Pick {
    let start = match range.start_bound() {
        Bound::Included(start) => start.widened(),
        _ => 0,
    };
    let end = range.end_bound().map(|end| end.widened());
    Pick::Range { start, end, step }
}

macro_rules! spans {
    ($([$($parameter:tt)*] $range:ty, $position:ty;)*) => {$(
        impl<$($parameter)*> Span for $range {
            fn by(&self, step: i128) -> Pick {
                stepped::<$position>(self, step)
            }
        }

        impl<$($parameter)*> Item for $range {
            fn pick(&self) -> Pick {
                self.by(1)
            }
        }
    )*};
}
spans! {
    [P: Position] Range<P>, P;
    [P: Position] RangeInclusive<P>, P;
    [P: Position] RangeFrom<P>, P;
    [P: Position] RangeTo<P>, P;
    [P: Position] RangeToInclusive<P>, P;
    [] RangeFull, usize;
}

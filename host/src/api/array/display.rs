//! Printing arrays, in the form that ndarray uses.

use std::fmt::{self, Debug, Display, Formatter};

use super::{Array, ArrayView, ArrayViewMut};
use crate::{Device, Storable};

/// From this many elements on, long axes show only their ends.
const ABRIDGED_FROM: usize = 500;
/// The longest of the last two axes, and of the others, that is then shown whole.
const WHOLE_INNER: usize = 11;
const WHOLE_OUTER: usize = 6;

type Show<T> = fn(&T, &mut Formatter<'_>) -> fmt::Result;

fn write_array<T: Storable>(
    view: ArrayView<'_, T>,
    f: &mut Formatter<'_>,
    show: Show<T>,
) -> fmt::Result {
    if view.is_empty() {
        return write!(f, "{}{}", "[".repeat(view.rank()), "]".repeat(view.rank()));
    }
    let abridge = view.len() >= ABRIDGED_FROM && !f.alternate();
    write_nested(view, f, show, abridge, 0)
}

fn write_nested<T: Storable>(
    view: ArrayView<'_, T>,
    f: &mut Formatter<'_>,
    show: Show<T>,
    abridge: bool,
    depth: usize,
) -> fmt::Result {
    // An `fmt::Error` would make `to_string` panic, and lose the cause.
    macro_rules! or_print {
        ($result:expr) => {
            match $result {
                Ok(value) => value,
                Err(error) => return write!(f, "<{error}>"),
            }
        };
    }
    // One download for all that is shown, unless most of it would be skipped.
    if view.device().is_gpu() && (!abridge || view.len() < ABRIDGED_FROM) {
        let on_host = or_print!(view.to_device(&Device::cpu()));
        return write_nested(on_host.view(), f, show, abridge, depth);
    }
    let Some(&extent) = view.shape().first() else {
        return show(&or_print!(view.get([])), f);
    };
    let whole = if view.rank() <= 2 {
        WHOLE_INNER
    } else {
        WHOLE_OUTER
    };
    let skipped = if abridge && extent > whole {
        whole / 2..extent - whole / 2
    } else {
        extent..extent
    };
    let separator = match view.rank() {
        1 => ", ".to_owned(),
        rank => format!(",{}{}", "\n".repeat(rank - 1), " ".repeat(depth + 1)),
    };
    f.write_str("[")?;
    for index in (0..skipped.start).chain(skipped.end..extent) {
        if index == skipped.end {
            write!(f, "{separator}...")?;
        }
        if index > 0 {
            f.write_str(&separator)?;
        }
        write_nested(
            or_print!(view.index_axis(0, index)),
            f,
            show,
            abridge,
            depth + 1,
        )?;
    }
    f.write_str("]")
}

macro_rules! printing {
    ($($array:ty),*) => {$(
        /// Nested brackets, as in ndarray. Large arrays are abridged unless `{:#}` is used, and
        /// other options apply to each element. Waits for the device.
        impl<T: Storable> Display for $array {
            fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
                write_array(self.view(), f, <T as Display>::fmt)
            }
        }

        impl<T: Storable> Debug for $array {
            fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
                write_array(self.view(), f, <T as Debug>::fmt)?;
                let (shape, strides, device) = (self.shape(), self.strides(), self.device().label());
                write!(f, ", shape={shape:?}, strides={strides:?}, device={device}")
            }
        }
    )*};
}
printing!(Array<T>, ArrayView<'_, T>, ArrayViewMut<'_, T>);

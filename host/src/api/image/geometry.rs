//! Sizes and regions, in pixels.

use std::fmt;
use std::ops::Range;

use crate::Result;
use crate::error::fail;

/// The extent of an image.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Size {
    /// Pixels in a row.
    pub width: usize,
    /// Rows.
    pub height: usize,
}

impl fmt::Display for Size {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}x{}", self.width, self.height)
    }
}

/// A region of an image.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Rect {
    /// Its first column.
    pub x: usize,
    /// Its first row.
    pub y: usize,
    /// Pixels in a row.
    pub width: usize,
    /// Rows.
    pub height: usize,
}

impl Rect {
    /// Its rows and columns, if it lies in an image of this size.
    pub(super) fn ranges_within(self, size: Size) -> Result<(Range<usize>, Range<usize>)> {
        let Self {
            x,
            y,
            width,
            height,
        } = self;
        let (rows, columns) = (y..y.saturating_add(height), x..x.saturating_add(width));
        if rows.end > size.height || columns.end > size.width {
            fail!(
                OutOfBounds,
                "the region of {width}x{height} at x {x}, y {y} is outside the {size} image"
            );
        }
        Ok((rows, columns))
    }
}

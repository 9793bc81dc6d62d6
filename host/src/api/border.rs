//! What lies beyond the edge of an image or an array.

/// What a filter or [`pad`](crate::Expr::pad) takes to lie beyond the edge of its source. The edge of
/// a region or a view counts as one, so elements outside it are never read.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub enum Border {
    /// This value, in every channel. A filter does not round or clamp it to the source's type, and
    /// `pad` converts it as [`cast`](crate::Expr::cast) does.
    Constant(f64),
    /// `a a a | a b c`.
    Replicate,
    /// `c b a | a b c`, as OpenCV's `BORDER_REFLECT` and NumPy's `symmetric`.
    Reflect,
    /// `c b | a b c`, as OpenCV's default, `BORDER_REFLECT_101`, and NumPy's `reflect`.
    Reflect101,
}

//! The library's one error type.

use std::fmt;

/// The result of every fallible call.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// What went wrong, for programs. People should read the [`Error`]'s text.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ErrorKind {
    /// Shapes or sizes that don't fit together.
    Shape,
    /// An axis, index, range or region outside the array or image.
    OutOfBounds,
    /// A file or a foreign tensor whose elements are of another type, or a type that it can't hold.
    Type,
    /// Any other argument that makes no sense.
    InvalidArgument,
    /// A size that overflows, or anything else past a documented limit.
    TooLarge,
    /// The host or the device has no memory left for the request.
    OutOfMemory,
    /// Operands that live on different devices.
    DeviceMismatch,
    /// The GPU that was asked for can't be used.
    Unavailable,
    /// The CUDA driver reported a failure.
    Driver,
    /// A file or stream could not be read or written, or its content is malformed.
    Io,
    /// Something that a [`Graph`](crate::Graph) can't capture or replay.
    Capture,
    /// One of your own [kernels or functions](crate::kernel) panicked.
    Panic,
    /// One that you made with [`Error::other`].
    Other,
    /// A matrix that is singular, not positive definite or not finite, or an iteration that did not converge.
    Numerical,
}

/// A failure, with the operation and the values that caused it.
#[derive(Clone)]
pub struct Error(Box<Details>);

#[derive(Clone)]
struct Details {
    kind: ErrorKind,
    operation: Option<&'static str>,
    cause: String,
}

impl Error {
    #[cold]
    pub(crate) fn new(kind: ErrorKind, cause: impl fmt::Display) -> Self {
        Self(Box::new(Details {
            kind,
            operation: None,
            cause: cause.to_string(),
        }))
    }

    /// Names the public call that failed. The outermost name wins.
    #[cold]
    pub(crate) fn during(mut self, operation: &'static str) -> Self {
        self.0.operation = Some(operation);
        self
    }

    /// Names a lazy call in the cause, as the call that evaluates it will be the operation.
    #[cold]
    pub(crate) fn of_lazy(mut self, call: &str) -> Self {
        self.0.cause = format!("in `{call}`, {}", self.0.cause);
        self
    }

    /// A failure of your own, to return from the closure of [`Graph::capture`](crate::Graph::capture)
    /// or [`Device::with_pinned`](crate::Device::with_pinned).
    ///
    /// ```
    /// use ironwarp::{Device, Error, ErrorKind};
    ///
    /// let parse = |_: &mut [u8]| "many".parse::<u8>().map_err(Error::other);
    /// let error = Device::best().with_pinned(&mut [0], parse).unwrap_err();
    /// assert_eq!(error.kind(), ErrorKind::Other);
    /// assert_eq!(error.to_string(), "invalid digit found in string");
    /// ```
    pub fn other(cause: impl fmt::Display) -> Self {
        Self::new(ErrorKind::Other, cause)
    }

    /// The class of the failure.
    pub fn kind(&self) -> ErrorKind {
        self.0.kind
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(operation) = self.0.operation {
            write!(f, "{operation}: ")?;
        }
        f.write_str(&self.0.cause)
    }
}

// `main` and `unwrap` print errors with `Debug`, so it reads well too.
impl fmt::Debug for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{self} ({:?})", self.0.kind)
    }
}

impl std::error::Error for Error {}

/// Runs `body`, and names `operation` in its error.
#[inline(always)]
pub(crate) fn during<T>(operation: &'static str, body: impl FnOnce() -> Result<T>) -> Result<T> {
    body().map_err(|error| error.during(operation))
}

/// Returns early with an error of the given kind and a formatted cause.
macro_rules! fail {
    ($kind:ident, $($cause:tt)*) => {
        return Err($crate::Error::new($crate::ErrorKind::$kind, format_args!($($cause)*)))
    };
}
pub(crate) use fail;

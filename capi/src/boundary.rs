//! What every call goes through: statuses, messages, panics, and checks of C's arguments.

use std::any::Any;
use std::cell::UnsafeCell;
use std::ffi::c_char;
use std::fmt::Display;
use std::mem::MaybeUninit;
use std::panic::{self, AssertUnwindSafe};
use std::sync::atomic::{AtomicBool, Ordering};
use std::{ptr, slice};

use ironwarp::{ErrorKind, bindings};

/// IW_OK or an iw_error. Later versions may add errors.
pub type Status = i32;

/// The status of a call that succeeded.
pub const IW_OK: Status = 0;

/// The class of a failure. iw_last_error() gives its cause.
#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub enum Code {
    /// A null or misaligned pointer, an unknown constant, or another value that makes no sense.
    InvalidArgument = 1,
    /// Shapes or sizes that don't fit together.
    Shape = 2,
    /// An axis, index, range or region outside the array.
    OutOfBounds = 3,
    /// A size that overflows, or is past a documented limit.
    TooLarge = 4,
    /// Element types that differ, or that the operation doesn't take.
    Type = 5,
    /// An output that shares memory with an input.
    Overlap = 6,
    /// An output that may not be written.
    ReadOnly = 7,
    /// Operands on different processors.
    DeviceMismatch = 8,
    /// The host or the GPU has no memory left.
    OutOfMemory = 9,
    /// The GPU can't be used: there is none, or no driver, or this is a forked child.
    Unavailable = 10,
    /// The CUDA driver reported a failure.
    Driver = 11,
    /// A defect in the library. The call's outputs may be partly written.
    Internal = 12,
    /// A matrix that is singular, not positive definite or not finite, or an iteration that did not converge.
    Numerical = 13,
}

pub(crate) enum Failure {
    Library(ironwarp::Error),
    Own(Box<(Code, String)>),
}

pub(crate) type Result<T = ()> = std::result::Result<T, Failure>;

impl Failure {
    #[cold]
    pub(crate) fn new(code: Code, cause: impl Display) -> Self {
        Self::Own(Box::new((code, cause.to_string())))
    }
}

impl From<ironwarp::Error> for Failure {
    fn from(error: ironwarp::Error) -> Self {
        Self::Library(error)
    }
}

/// Returns early with a failure of the given code and a formatted cause.
macro_rules! fail {
    ($code:ident, $($cause:tt)*) => {
        return Err($crate::boundary::Failure::new(
            $crate::boundary::Code::$code,
            format_args!($($cause)*),
        ))
    };
}
pub(crate) use fail;

const MESSAGE_BYTES: usize = 1024;

thread_local! {
    // It has no destructor, so it works in exit handlers, and leaves nothing to run after unloading.
    static MESSAGE: UnsafeCell<[u8; MESSAGE_BYTES]> = const { UnsafeCell::new([0; MESSAGE_BYTES]) };
}

/// The message of this thread's latest failure, in UTF-8, or "" if there was none. Never null.
///
/// The thread's next failure overwrites it. A call that succeeds leaves it alone.
#[unsafe(no_mangle)]
pub extern "C" fn iw_last_error() -> *const c_char {
    MESSAGE.with(|message| message.get().cast())
}

/// Runs the body of the function `name`, in the default floating-point mode, and gives its status.
#[inline(always)]
pub(crate) fn guard(name: &'static str, body: impl FnOnce() -> Result) -> Status {
    let mut body = Some(body);
    run(name, &mut || body.take().map_or(Ok(()), |body| body()))
}

fn run(name: &'static str, body: &mut dyn FnMut() -> Result) -> Status {
    silence_panics();
    bindings::in_default_mode(|| match panic::catch_unwind(AssertUnwindSafe(body)) {
        Ok(Ok(())) => IW_OK,
        Ok(Err(failure)) => report(name, failure),
        Err(payload) => report(name, defect(&*payload)),
    })
}

/// The hook belongs to our own copy of Rust's runtime, so a host that is written in Rust keeps its.
fn silence_panics() {
    static SILENCED: AtomicBool = AtomicBool::new(false);
    if !SILENCED.load(Ordering::Relaxed) && !SILENCED.swap(true, Ordering::Relaxed) {
        panic::set_hook(Box::new(|_| {}));
    }
}

#[cold]
fn defect(payload: &(dyn Any + Send)) -> Failure {
    let text = payload.downcast_ref::<String>().map(String::as_str);
    let text = text.or(payload.downcast_ref::<&str>().copied());
    let cause = format_args!("a defect in ironwarp: {}", text.unwrap_or("a panic"));
    Failure::new(Code::Internal, cause)
}

#[cold]
fn report(name: &'static str, failure: Failure) -> Status {
    let (code, text) = match failure {
        Failure::Own(own) => (own.0, format!("{name}: {}", own.1)),
        Failure::Library(error) => (
            code_of(error.kind()),
            bindings::renamed(error, name).to_string(),
        ),
    };
    let kept = &text.as_bytes()[..text.floor_char_boundary(MESSAGE_BYTES - 1)];
    MESSAGE.with(|message| {
        // SAFETY: only this thread has the buffer, and it is in here.
        let message = unsafe { &mut *message.get() };
        message[..kept.len()].copy_from_slice(kept);
        message[kept.len()] = 0;
    });
    code as Status
}

fn code_of(kind: ErrorKind) -> Code {
    match kind {
        ErrorKind::InvalidArgument => Code::InvalidArgument,
        ErrorKind::Type => Code::Type,
        ErrorKind::Shape => Code::Shape,
        ErrorKind::OutOfBounds => Code::OutOfBounds,
        ErrorKind::TooLarge => Code::TooLarge,
        ErrorKind::DeviceMismatch => Code::DeviceMismatch,
        ErrorKind::OutOfMemory => Code::OutOfMemory,
        ErrorKind::Unavailable => Code::Unavailable,
        ErrorKind::Driver => Code::Driver,
        ErrorKind::Numerical => Code::Numerical,
        _ => Code::Internal,
    }
}

/// The argument `name`, unless it is null.
#[inline]
pub(crate) fn given<T>(name: &str, argument: Option<T>) -> Result<T> {
    argument.ok_or_else(|| null(name))
}

#[cold]
fn null(name: &str) -> Failure {
    Failure::new(Code::InvalidArgument, format_args!("`{name}` is null"))
}

/// The body of the function `name`, which stores what `compute` gives in `out`.
#[inline(always)]
pub(crate) fn answer<T>(
    name: &'static str,
    out: Option<&mut MaybeUninit<T>>,
    compute: impl FnOnce() -> Result<T>,
) -> Status {
    guard(name, || {
        given("out", out)?.write(compute()?);
        Ok(())
    })
}

/// As [`answer`], for a new handle.
#[inline(always)]
pub(crate) fn create<T>(
    name: &'static str,
    out: Option<&mut MaybeUninit<*mut T>>,
    make: impl FnOnce() -> Result<T>,
) -> Status {
    answer(name, out, || Ok(Box::into_raw(Box::new(make()?))))
}

/// The body of a function that frees a handle. It has no status to give.
pub(crate) fn free<T>(name: &'static str, handle: Option<Box<T>>) {
    guard(name, || {
        drop(handle);
        Ok(())
    });
}

/// Refuses a pointer that can't lead to `count` values. With none, any will do.
pub(crate) fn check_list<T>(name: &str, first: *const T, count: usize) -> Result {
    if count == 0 {
        return Ok(());
    } else if first.is_null() {
        return Err(null(name));
    } else if !first.is_aligned() {
        let alignment = align_of::<T>();
        fail!(
            InvalidArgument,
            "`{name}`, {first:p}, is not aligned to {alignment} bytes"
        );
    }
    let bytes = count.checked_mul(size_of::<T>());
    let bytes = bytes.filter(|&bytes| isize::try_from(bytes).is_ok());
    if bytes.is_none_or(|bytes| first.addr().checked_add(bytes).is_none()) {
        fail!(TooLarge, "the size of {count} values at `{name}` overflows");
    }
    Ok(())
}

/// A copy of a short list, such as a shape. A count above `limit` is refused before any is read.
///
/// # Safety
/// `first` is null, or leads to `count` values.
pub(crate) unsafe fn list<T: Copy>(
    name: &str,
    first: *const T,
    count: usize,
    limit: usize,
) -> Result<Vec<T>> {
    if count > limit {
        fail!(
            TooLarge,
            "`{name}` has {count} values, past the limit of {limit}"
        );
    }
    check_list(name, first, count)?;
    let first = if count == 0 { ptr::dangling() } else { first };
    // SAFETY: `first` is aligned and not null, as just checked, and this function requires `count`
    // values there.
    Ok(unsafe { slice::from_raw_parts(first, count) }.to_vec())
}

/// The constant of the C enum `name` that has the value `code`.
pub(crate) fn constant<E>(name: &str, code: i32, from_repr: fn(usize) -> Option<E>) -> Result<E> {
    match usize::try_from(code).ok().and_then(from_repr) {
        Some(constant) => Ok(constant),
        None => fail!(InvalidArgument, "{code} is not an {name}"),
    }
}

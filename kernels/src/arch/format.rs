//! Takes `fmt::Arguments` apart without calling a formatting function.
//!
//! Its layout is the compiler's own. Where a sample shows another one, only messages with no
//! values are passed on.

use core::fmt::Arguments;
use core::slice;

use crate::mailbox::{Description, Piece, Writer, shape};

/// The bits of a placeholder's flags.
#[allow(missing_docs)]
pub mod flags {
    pub const FILL: u32 = (1 << 21) - 1;
    pub const PLUS: u32 = 1 << 21;
    pub const ALTERNATE: u32 = 1 << 23;
    pub const ZERO: u32 = 1 << 24;
    pub const DEBUG_LOWER_HEX: u32 = 1 << 25;
    pub const DEBUG_UPPER_HEX: u32 = 1 << 26;
    pub const WIDTH: u32 = 1 << 27;
    pub const PRECISION: u32 = 1 << 28;
    /// Two bits from here: left, right, centre, or the type's own choice.
    pub const ALIGNMENT_SHIFT: u32 = 29;
}

const DEFAULT_FLAGS: u32 = b' ' as u32 | 3 << flags::ALIGNMENT_SHIFT;
/// The codes of a template. Lower ones are the length of the text that follows.
const LONG_TEXT: u8 = 0x80;
const PLACEHOLDER: u8 = 0xc0;
/// The place of the one method in the table of a `dyn Debug`, in words.
const FIRST_METHOD: usize = 3;

/// A value with its formatting function, or a null pointer with a width or a precision.
#[derive(Clone, Copy)]
#[repr(C)]
struct Argument {
    value: *const u8,
    function: usize,
}

#[derive(Clone, Copy)]
#[repr(C)]
struct Parts {
    template: *const u8,
    arguments: *const Argument,
}

impl Parts {
    /// # Safety
    /// `Arguments` is at least as large.
    #[inline(always)]
    unsafe fn of(message: &Arguments<'_>) -> Self {
        // SAFETY: the caller's promise.
        unsafe { core::ptr::from_ref(message).cast::<Self>().read() }
    }

    /// The template's next number, of `BYTES` in little-endian order.
    ///
    /// # Safety
    /// There is one.
    #[inline(always)]
    unsafe fn take<const BYTES: usize>(&mut self) -> u32 {
        let mut number = 0;
        for byte in 0..BYTES {
            // SAFETY: the caller's promise.
            number |= u32::from(unsafe { self.template.add(byte).read() }) << (8 * byte);
        }
        self.template = self.template.wrapping_add(BYTES);
        number
    }

    /// Reads the options of the placeholder that starts with `code`, and finds its argument.
    ///
    /// # Safety
    /// The template is just past that code, and `next` follows the last argument that was used.
    #[inline(always)]
    unsafe fn placeholder(&mut self, code: u8, next: &mut usize) -> (Piece, Argument) {
        let has = |bit: u8| code >> bit & 1 == 1;
        let mut piece = Piece {
            flags: DEFAULT_FLAGS,
            ..Piece::default()
        };
        // SAFETY: the code says which fields follow, and they name arguments that exist.
        unsafe {
            if has(0) {
                piece.flags = self.take::<4>();
            }
            if has(1) {
                piece.width = self.take::<2>() as u16;
            }
            if has(2) {
                piece.precision = self.take::<2>() as u16;
            }
            if has(3) {
                *next = self.take::<2>() as usize;
            }
            let count = |at: u16| {
                let argument = self.arguments.add(at.into());
                (&raw const (*argument).function).cast::<u16>().read()
            };
            if has(4) {
                piece.width = count(piece.width);
            }
            if has(5) {
                piece.precision = count(piece.precision);
            }
            *next += 1;
            (piece, self.arguments.add(*next - 1).read())
        }
    }
}

/// Whether this compiler lays a sample out as expected. The optimiser finds the answer.
#[inline(always)]
fn layout_is_known() -> bool {
    const FLAGS: u32 =
        b'*' as u32 | flags::PLUS | flags::WIDTH | flags::PRECISION | 2 << flags::ALIGNMENT_SHIFT;
    let [a, b, c, d] = FLAGS.to_le_bytes();
    let expected = [1, b'=', PLACEHOLDER | 0b111, a, b, c, d, 9, 0, 3, 0, 0];
    let value = 1u64;
    let sample = format_args!("={value:*^+9.3}");
    if size_of::<Arguments<'_>>() != size_of::<Parts>() {
        return false;
    }
    // SAFETY: the sizes agree. Reading stops at the first byte that is not as expected.
    unsafe {
        let mut parts = Parts::of(&sample);
        expected
            .iter()
            .all(|&byte| parts.take::<1>() == u32::from(byte))
            && (*parts.arguments).value == (&raw const value).cast()
    }
}

/// Appends the pieces of `message`.
///
/// # Safety
/// What `describe` says of the formatting function at an address is true.
#[inline(always)]
pub unsafe fn write(
    writer: &mut Writer,
    message: &Arguments<'_>,
    describe: impl Fn(usize) -> Option<Description> + Copy,
) {
    if layout_is_known() {
        // SAFETY: the caller's promise.
        unsafe { walk::<true>(writer, message, describe) }
    } else {
        let text = message.as_str();
        writer.text(
            text.unwrap_or("<this compiler's messages can't be read>")
                .as_bytes(),
        );
    }
}

/// Only an `OUTER` message may hold another, as that of `assert_eq!` does. With recursion the
/// assembler could not size the stack.
///
/// # Safety
/// As for [`write`], and the layout is known.
#[inline(never)]
unsafe fn walk<const OUTER: bool>(
    writer: &mut Writer,
    message: &Arguments<'_>,
    describe: impl Fn(usize) -> Option<Description> + Copy,
) {
    if let Some(text) = message.as_str() {
        return writer.text(text.as_bytes());
    }
    // SAFETY: the caller's promise, and the compiler wrote the template.
    unsafe {
        let (mut parts, mut next) = (Parts::of(message), 0);
        loop {
            let code = parts.take::<1>() as u8;
            if code == 0 {
                return;
            } else if code >= PLACEHOLDER {
                let (piece, argument) = parts.placeholder(code, &mut next);
                match write_value(writer, piece, argument, describe) {
                    Some(nested) if OUTER => walk::<false>(writer, &*nested.cast(), describe),
                    Some(_) => writer.text(b"<Arguments>"),
                    None => {}
                }
            } else {
                let len = match code {
                    LONG_TEXT => parts.take::<2>() as usize,
                    short => short.into(),
                };
                writer.text(slice::from_raw_parts(parts.template, len));
                parts.template = parts.template.add(len);
            }
        }
    }
}

/// Appends one value, unless it is a message itself: then this returns its address.
///
/// # Safety
/// As for [`walk`], and `argument` holds a value.
#[inline(always)]
unsafe fn write_value(
    writer: &mut Writer,
    mut piece: Piece,
    mut argument: Argument,
    describe: impl Fn(usize) -> Option<Description>,
) -> Option<*const u8> {
    // SAFETY: the caller's promise. A wide pointer is an address, and then a length or a table.
    unsafe {
        let (kind, value) = loop {
            let Some(kind) = describe(argument.function) else {
                writer.text(b"<?>");
                return None;
            };
            let mut value = argument.value;
            for _ in 0..kind.references {
                value = value.cast::<*const u8>().read();
            }
            if kind.shape != shape::OBJECT {
                break (kind, value);
            }
            let [value, table] = value.cast::<[*const u8; 2]>().read();
            argument = Argument {
                value,
                function: table.cast::<usize>().add(FIRST_METHOD).read(),
            };
        };
        let [low, middle, high] = kind.count;
        let count = u32::from_le_bytes([low, middle, high, 0]) as usize;
        let (data, count) = match kind.shape {
            shape::NESTED => return Some(value),
            shape::SINGLE | shape::ARRAY => (value, count),
            shape::SLICE => (
                value.cast::<*const u8>().read(),
                value.cast::<usize>().add(1).read(),
            ),
            _ => {
                writer.text(slice::from_raw_parts(kind.name, count));
                return None;
            }
        };
        (piece.class, piece.size, piece.style) = (kind.class, kind.size, kind.style);
        piece.is_list = (kind.shape != shape::SINGLE && kind.class != b's').into();
        writer.piece(piece, data, count.wrapping_mul(kind.size.into()));
        None
    }
}

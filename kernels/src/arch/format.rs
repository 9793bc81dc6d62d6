//! Takes `fmt::Arguments` apart without calling a formatting function.
//!
//! Its layout is the compiler's own. Where a sample shows another one, only messages with no
//! values are passed on.

use core::fmt::Arguments;
use core::mem::MaybeUninit;
use core::ptr;

use super::current::rolled;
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
/// How many messages may lie within each other.
const MAX_DEPTH: usize = 4;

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
        // SAFETY: the caller has checked that `Arguments` is large enough, and `Parts` holds only
        // raw pointers, for which any bits are valid.
        unsafe { ptr::from_ref(message).cast::<Self>().read() }
    }

    /// The template's next number, of `BYTES` in little-endian order.
    ///
    /// # Safety
    /// The template has that many more bytes.
    #[inline(always)]
    unsafe fn take<const BYTES: usize>(&mut self) -> u32 {
        let mut number = 0;
        for byte in 0..BYTES {
            // SAFETY: the caller knows that the template has `BYTES` more bytes.
            number |= u32::from(unsafe { self.template.add(byte).read() }) << (8 * byte);
        }
        self.template = self.template.wrapping_add(BYTES);
        number
    }

    /// Reads the options of the placeholder that starts with `code` into `piece`, and finds its argument.
    ///
    /// # Safety
    /// The template is just past that code, and `next` follows the last argument that was used.
    #[inline(always)]
    unsafe fn placeholder(&mut self, code: u8, next: &mut u32, piece: &mut Piece) -> Argument {
        let has = |bit: u8| code >> bit & 1 == 1;
        (piece.flags, piece.width, piece.precision) = (DEFAULT_FLAGS, 0, 0);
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
                *next = self.take::<2>();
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
            self.arguments.add(*next as usize - 1).read()
        }
    }
}

/// Whether this compiler lays a sample out as expected. The optimiser folds it to a constant.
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
    describe: impl Fn(usize) -> Option<&'static Description> + Copy,
) {
    if !layout_is_known() {
        let text = message
            .as_str()
            .unwrap_or("<this compiler's messages can't be read>");
        return writer.text(text.as_bytes());
    }
    let mut walk = Walk {
        open: [MaybeUninit::uninit(); MAX_DEPTH],
        depth: 0,
        argument: Argument {
            value: ptr::from_ref(message).cast(),
            function: 0,
        },
    };
    let mut next = Next::Enter;
    loop {
        // SAFETY: the layout is known and `describe` is true. Each step runs only when the one
        // before has named it, and so has set the state that its `Next` variant describes.
        next = unsafe {
            match next {
                Next::Enter => walk.enter(writer),
                Next::Read => walk.read(writer),
                Next::Resolve => walk.resolve(writer, describe),
                Next::Copy => {
                    writer.flush();
                    Next::Read
                }
                Next::Stop => return,
            }
        };
    }
}

enum Next {
    /// The argument's value is a message.
    Enter,
    Read,
    /// The argument is a value, and the writer's piece has its options.
    Resolve,
    /// The writer has a piece and its data.
    Copy,
    Stop,
}

/// The state of taking a message apart. A kernel gets as many registers as the largest function
/// that it may call, so the work is cut into small steps that keep their state here.
struct Walk {
    /// A message may hold others, as that of `assert_eq!` does. Each has its next argument's number.
    open: [MaybeUninit<(Parts, u32)>; MAX_DEPTH],
    depth: usize,
    argument: Argument,
}

impl Walk {
    #[inline(never)]
    unsafe fn enter(&mut self, writer: &mut Writer) -> Next {
        // SAFETY: `Next::Enter` is only named when the argument points to an `Arguments`, which the
        // outermost message borrows.
        let message = unsafe { &*self.argument.value.cast::<Arguments<'_>>() };
        let text = match (message.as_str(), self.open.get_mut(self.depth)) {
            (None, Some(free)) => {
                // SAFETY: `write` walks only after `layout_is_known`, which compares the sizes.
                free.write((unsafe { Parts::of(message) }, 0));
                self.depth += 1;
                return Next::Read;
            }
            (text, _) => text.unwrap_or("<Arguments>"),
        };
        writer.hold_text(text.as_ptr(), text.len());
        Next::Copy
    }

    #[inline(never)]
    unsafe fn read(&mut self, writer: &mut Writer) -> Next {
        let Some(innermost) = self.open.get_mut(self.depth.wrapping_sub(1)) else {
            return Next::Stop;
        };
        // SAFETY: `enter` has initialised every entry below `depth`. The compiler wrote the
        // template, so each code is followed by the bytes that it announces.
        unsafe {
            let (parts, next) = innermost.assume_init_mut();
            let len = match parts.take::<1>() as u8 {
                0 => {
                    self.depth -= 1;
                    return Next::Read;
                }
                code @ PLACEHOLDER.. => {
                    self.argument = parts.placeholder(code, next, &mut writer.piece);
                    return Next::Resolve;
                }
                LONG_TEXT => parts.take::<2>() as usize,
                short => short.into(),
            };
            writer.hold_text(parts.template, len);
            parts.template = parts.template.add(len);
        }
        Next::Copy
    }

    #[inline(never)]
    unsafe fn resolve(
        &mut self,
        writer: &mut Writer,
        describe: impl Fn(usize) -> Option<&'static Description>,
    ) -> Next {
        let Some(kind) = describe(self.argument.function) else {
            writer.hold_text("<?>".as_ptr(), 3);
            return Next::Copy;
        };
        let [low, middle, high] = kind.count;
        let (mut value, mut count) = (
            self.argument.value,
            u32::from_le_bytes([low, middle, high, 0]) as usize,
        );
        // SAFETY: the description is true. A wide pointer is an address, and then a length or a table.
        unsafe {
            let mut followed = 0;
            while followed < kind.references.into() {
                value = value.cast::<*const u8>().read();
                followed = rolled(followed + 1);
            }
            match kind.shape {
                shape::SINGLE | shape::ARRAY => {}
                shape::SLICE => (value, count) = (*value.cast(), *value.cast::<usize>().add(1)),
                shape::NESTED => {
                    self.argument.value = value;
                    return Next::Enter;
                }
                shape::OBJECT => {
                    let [value, table] = value.cast::<[*const u8; 2]>().read();
                    let function = table.cast::<usize>().add(FIRST_METHOD).read();
                    self.argument = Argument { value, function };
                    return Next::Resolve;
                }
                _ => {
                    writer.hold_text(kind.name, count);
                    return Next::Copy;
                }
            }
        }
        let piece = &mut writer.piece;
        (piece.class, piece.size, piece.style) = (kind.class, kind.size, kind.style);
        piece.is_list = (kind.shape != shape::SINGLE && kind.class != b's').into();
        writer.data = (value, count.wrapping_mul(kind.size.into()));
        Next::Copy
    }
}

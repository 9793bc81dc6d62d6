//! How printed lines and panics reach the host: as messages in page-locked host memory.
//!
//! A message holds values, and the host formats them. `core::fmt` calls through pointers and needs
//! kilobytes of stack, and every kernel with a bounds check would pay for that.

use crate::arch::current::rolled;

/// The messages for printed lines, which are used in a ring.
pub const LINES: usize = 4096;
/// The room for one message's pieces.
pub const MESSAGE_BYTES: usize = 976;

/// The memory that both sides address. It starts out zeroed.
#[repr(C)]
#[allow(missing_docs)]
pub struct Mailbox {
    pub panic: Message,
    pub lines: [Message; LINES],
}

/// The counters with which threads claim messages. They are in device memory, where atomics are
/// fast.
#[repr(C)]
pub struct Counters {
    /// Not zero once a thread has taken the message for a panic. The host clears it.
    pub panic_is_taken: u64,
    /// How many lines may have been numbered so far. The host raises it as it reads.
    pub room: u64,
    /// The number of accepted lines. A refused line is counted too, until its thread subtracts it
    /// again.
    pub asked: u64,
    /// The number of the next line.
    pub next: u64,
}

/// One message.
#[repr(C, align(8))]
pub struct Message {
    /// The GPU sets this last, to 1 or [`Stray::POSTED`], and the host clears it.
    pub is_posted: u32,
    /// The bytes in use.
    pub len: u32,
    /// Not zero if some of the message did not fit.
    pub is_cut: u32,
    /// Not zero if a newline follows.
    pub ends_line: u32,
    /// The line and column of a panic. Its file is the first piece.
    pub position: [u32; 2],
    /// The panicking thread's place in its block.
    pub thread: [u32; 3],
    /// Its block's place in the grid.
    pub block: [u32; 3],
    /// [`Piece`]s, each followed by its data.
    pub bytes: [u8; MESSAGE_BYTES],
}

/// A gather's index that is out of range. It takes a panic's place in the mailbox, as the first bytes
/// of that message.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Stray {
    /// Its row-major position among the indices.
    pub position: u64,
    /// Its value, cast to `u64`.
    pub index: u64,
    /// The extent of the axis.
    pub extent: u64,
    /// Not zero if its type has a sign.
    pub is_signed: u64,
}

impl Stray {
    /// The [`Message::is_posted`] of a message that holds one.
    pub const POSTED: u32 = 2;
}

// SAFETY: all fields are integers, for which zero is a value.
unsafe impl bytemuck::Zeroable for Stray {}
// SAFETY: it is `repr(C)`, and its fields are integers of one size.
unsafe impl bytemuck::Pod for Stray {}

/// What a formatting function formats. The builder reads it from the function's name.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct Description {
    /// The references to follow to reach the value.
    pub references: u8,
    /// One of the constants of [`shape`].
    pub shape: u8,
    /// `i`, `u` or `f`; `h` for `f16`, `g` for `bf16`, `b` for `bool`, `c` for `char`, `s` for text.
    pub class: u8,
    /// The size of one number.
    pub size: u8,
    /// The letter that picks the trait in a format string, or a space for `Display`.
    pub style: u8,
    /// The length of an array, or of a type's name, in little-endian order.
    pub count: [u8; 3],
    /// The type's name, for [`shape::OTHER`].
    pub name: *const u8,
}

/// The values of [`Description::shape`].
pub mod shape {
    /// One number.
    pub const SINGLE: u8 = b'1';
    /// `[T; N]`.
    pub const ARRAY: u8 = b'a';
    /// `&[T]` or `&str`.
    pub const SLICE: u8 = b's';
    /// `&dyn Debug` or `&dyn Display`.
    pub const OBJECT: u8 = b'd';
    /// `fmt::Arguments`.
    pub const NESTED: u8 = b'n';
    /// Anything else.
    pub const OTHER: u8 = b'?';
}

/// The heading of some text or of one value.
#[derive(Clone, Copy, Debug, Default)]
#[repr(C)]
pub struct Piece {
    /// The fill, and the bits of [`crate::arch::format::flags`].
    pub flags: u32,
    /// The least number of characters, if the flags say so.
    pub width: u16,
    /// As in a format string, if the flags say so.
    pub precision: u16,
    /// The bytes of data that follow.
    pub len: u32,
    /// As in [`Description`].
    pub class: u8,
    /// As in [`Description`].
    pub size: u8,
    /// As in [`Description`].
    pub style: u8,
    /// Not zero for an array or a slice.
    pub is_list: u8,
}

// SAFETY: all fields are integers, for which zero is a value.
unsafe impl bytemuck::Zeroable for Piece {}
// SAFETY: it is `repr(C)`, and its integer fields fill its 16 bytes with no padding.
unsafe impl bytemuck::Pod for Piece {}

/// Fills a message. It never panics, as it runs in the panic handler.
pub struct Writer {
    message: *mut Message,
    /// Past the message's end once something has been cut.
    len: u32,
    /// What [`Self::flush`] appends next.
    pub(crate) piece: Piece,
    pub(crate) data: (*const u8, usize),
}

impl Writer {
    const ROOM: u32 = MESSAGE_BYTES as u32;

    /// # Safety
    /// The caller has the message to itself while the writer lives.
    #[inline(always)]
    pub unsafe fn new(message: *mut Message) -> Self {
        // SAFETY: `message` is valid, and no other thread uses it.
        unsafe { (*message).len = 0 };
        Self {
            message,
            len: 0,
            piece: Piece::default(),
            data: (core::ptr::null(), 0),
        }
    }

    /// Makes plain text the next piece.
    #[inline(always)]
    pub(crate) fn hold_text(&mut self, start: *const u8, len: usize) {
        self.piece = Piece {
            class: b's',
            style: b' ',
            ..Piece::default()
        };
        self.data = (start, len);
    }

    /// Appends the piece, with as much of its data as fits.
    ///
    /// # Safety
    /// The data can be read.
    #[inline(never)]
    pub(crate) unsafe fn flush(&mut self) {
        let (start, (data, len)) = (self.len + size_of::<Piece>() as u32, self.data);
        if start > Self::ROOM {
            self.len = Self::ROOM + 1;
            return;
        }
        let kept = len.min((Self::ROOM - start) as usize) as u32;
        let end = (start + kept + 3) & !3;
        // SAFETY: the caller makes `data` readable for `len` bytes. `start + kept` is at most
        // `ROOM`, so all writes lie in the message. `self.len` is a multiple of 4 here, which
        // aligns the heading.
        unsafe {
            let heading = (&raw mut (*self.message).bytes)
                .byte_add(self.len as usize)
                .cast::<Piece>();
            heading.write(Piece {
                len: kept,
                ..self.piece
            });
            (*self.message).len = end;
            self.len = end + u32::from((kept as usize) < len);
            let (room, mut copied) = (heading.add(1).cast::<u8>(), 0);
            while copied < kept {
                room.add(copied as usize)
                    .write(data.add(copied as usize).read());
                copied = rolled(copied + 1);
            }
        }
    }

    /// Appends plain text.
    #[inline(always)]
    pub fn text(&mut self, text: &[u8]) {
        self.hold_text(text.as_ptr(), text.len());
        // SAFETY: the data is `text`, which is borrowed for this call.
        unsafe { self.flush() }
    }

    /// Records whether all of it fitted.
    #[inline(always)]
    pub fn finish(&self) {
        // SAFETY: the caller of `new` gave the message to this writer for as long as it lives.
        unsafe { (*self.message).is_cut = (self.len > Self::ROOM).into() };
    }
}

//! How printed lines and panics reach the host: as letters in page-locked host memory.
//!
//! A letter holds values, and the host formats them. `core::fmt` calls through pointers and needs
//! kilobytes of stack, and every kernel with a bounds check would pay for that.

/// The letters for printed lines, which are used in a ring.
pub const LINES: usize = 4096;
/// The room for one letter's pieces.
pub const LETTER_BYTES: usize = 976;

/// The memory that both sides address. It starts out zeroed.
#[repr(C)]
#[allow(missing_docs)]
pub struct Mailbox {
    pub panic: Letter,
    pub lines: [Letter; LINES],
}

/// What threads compete for. It is in device memory, where a million of them can do so quickly.
#[repr(C)]
pub struct Counters {
    /// Not zero once a thread has taken the letter for a panic. The host clears it.
    pub panic_is_taken: u64,
    /// The lines that the ring has had room for in all. The host raises it as it reads.
    pub room: u64,
    /// The lines that got room, and for a moment those that are being refused.
    pub asked: u64,
    /// The number of the next line.
    pub next: u64,
}

/// One message.
#[repr(C)]
pub struct Letter {
    /// The GPU sets this last, and the host clears it.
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
    pub bytes: [u8; LETTER_BYTES],
}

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

// SAFETY: integers, with no padding between them.
unsafe impl bytemuck::Zeroable for Piece {}
// SAFETY: as above.
unsafe impl bytemuck::Pod for Piece {}

/// Fills a letter. It never panics, as it runs in the panic handler.
pub struct Writer {
    letter: *mut Letter,
    len: usize,
    is_cut: bool,
}

impl Writer {
    /// # Safety
    /// The caller has the letter to itself while the writer lives.
    #[inline(always)]
    pub unsafe fn new(letter: *mut Letter) -> Self {
        Self {
            letter,
            len: 0,
            is_cut: false,
        }
    }

    /// Appends `piece` with as many of the `len` bytes at `data` as fit.
    ///
    /// # Safety
    /// Those bytes can be read.
    #[inline(never)]
    pub(crate) unsafe fn piece(&mut self, mut piece: Piece, data: *const u8, len: usize) {
        let start = self.len + size_of::<Piece>();
        if self.is_cut || start > LETTER_BYTES {
            self.is_cut = true;
            return;
        }
        let kept = len.min(LETTER_BYTES - start);
        piece.len = kept as u32;
        // SAFETY: the caller's promise. All of it lies in the letter, and the heading is aligned.
        unsafe {
            let bytes = (&raw mut (*self.letter).bytes).cast::<u8>();
            bytes.add(self.len).cast::<Piece>().write(piece);
            for i in 0..kept {
                // Volatile, or the loop would be widened at the cost of every kernel's registers.
                bytes.add(start + i).write_volatile(data.add(i).read());
            }
        }
        self.is_cut = kept < len;
        self.len = (start + kept + 3) & !3;
    }

    /// Appends plain text.
    #[inline(always)]
    pub fn text(&mut self, text: &[u8]) {
        let piece = Piece {
            class: b's',
            style: b' ',
            ..Piece::default()
        };
        // SAFETY: it is a slice.
        unsafe { self.piece(piece, text.as_ptr(), text.len()) }
    }

    /// Records how much was written.
    #[inline(always)]
    pub fn finish(self) {
        // SAFETY: the promise of `new`.
        unsafe {
            (*self.letter).len = self.len as u32;
            (*self.letter).is_cut = self.is_cut.into();
        }
    }
}

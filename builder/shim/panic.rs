//! Reports a panic. ironwarp's host takes it as it takes those of its own kernels. Under any other
//! host, the first thread to panic prints the message and traps.
//!
//! `core::fmt` would cost every kernel with a bounds check its registers, so `printf` formats it.

use core::arch::asm;
use core::mem::MaybeUninit;
use core::panic::PanicInfo;

use ironwarp_kernels::arch::{gpu, post};
use ironwarp_kernels::mailbox::{MESSAGE_BYTES, Message, Piece};

unsafe extern "C" {
    fn vprintf(format: *const u8, arguments: *const u64) -> i32;
}

static mut PANICS: u64 = 0;
static mut MESSAGE: MaybeUninit<Message> = MaybeUninit::uninit();
/// A piece's text, with a NUL after it.
static mut TEXT: [u8; MESSAGE_BYTES + 1] = [0; MESSAGE_BYTES + 1];

#[panic_handler]
fn panic(panic: &PanicInfo<'_>) -> ! {
    let own = (&raw mut MESSAGE).cast::<Message>();
    let (message, counter) = post::panic_slot().unwrap_or((own, &raw mut PANICS));
    // SAFETY: the counter is only ever added to, and gives the message and `TEXT` to one thread.
    unsafe {
        if post::add(counter, 1) == 0 {
            post::record(message, panic);
            if message == own {
                print(own);
                gpu::trap()
            }
        }
        // A trap would end the first thread before it has printed.
        asm!("exit;", options(noreturn, nostack))
    }
}

/// # Safety
/// The message holds a panic, and no other thread uses it or `TEXT`.
#[inline(never)]
unsafe fn print(message: *const Message) {
    // SAFETY: each format takes as many words as it gets. The writer has put whole pieces in the
    // message's first `len` bytes, each with its data.
    unsafe {
        let Message {
            thread,
            block,
            position,
            len,
            ref bytes,
            ..
        } = *message;
        let place = [
            thread[0], thread[1], thread[2], block[0], block[1], block[2],
        ]
        .map(u64::from);
        let heading = c"thread (%llu, %llu, %llu) of block (%llu, %llu, %llu) panicked at ";
        vprintf(heading.as_ptr().cast(), place.as_ptr());
        let mut start = 0;
        while start < len as usize {
            let piece = bytes.as_ptr().add(start).cast::<Piece>();
            print_piece(&*piece, piece.add(1).cast());
            // The first is the name of the file.
            if start == 0 {
                vprintf(
                    c":%llu:%llu:\n".as_ptr().cast(),
                    position.map(u64::from).as_ptr(),
                );
            }
            start += size_of::<Piece>() + ((*piece).len as usize).next_multiple_of(4);
        }
        vprintf(c"\n".as_ptr().cast(), core::ptr::null());
    }
}

/// # Safety
/// The piece's data is at `data`, and no other thread uses `TEXT`.
#[inline(never)]
unsafe fn print_piece(piece: &Piece, data: *const u8) {
    let (text, len) = ((&raw mut TEXT).cast::<u8>(), piece.len as usize);
    // SAFETY: `TEXT` has room for any piece's data, and each format takes one word.
    unsafe {
        text.copy_from_nonoverlapping(data, len);
        text.add(len).write(0);
        let word = text.cast::<u64>().read_unaligned();
        let unused = 64u32.wrapping_sub(8 * piece.len) % 64;
        let is_whole = piece.is_list == 0 && len == piece.size.into() && len <= 8;
        let (format, word) = match (piece.class, len) {
            (b's', _) => (c"%s", text as u64),
            _ if !is_whole => (c"<?>", 0),
            (b'u', _) => (c"%llu", word << unused >> unused),
            (b'i', _) => (c"%lld", ((word << unused) as i64 >> unused) as u64),
            (b'f', 4) => (c"%g", f64::from(f32::from_bits(word as u32)).to_bits()),
            (b'f', _) => (c"%g", word),
            (b'b', _) => (if word as u8 == 0 { c"false" } else { c"true" }, 0),
            _ => (c"<?>", 0),
        };
        vprintf(format.as_ptr().cast(), &word);
    }
}

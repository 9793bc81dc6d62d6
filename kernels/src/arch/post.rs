//! Posts a GPU thread's lines and panics to the host.
//!
//! The builder defines the two tables that are named here, and the host fills the first.

use core::arch::asm;
use core::fmt::Arguments;
use core::panic::PanicInfo;
use core::sync::atomic::Ordering;

use super::{Update, current, format, gpu};
use crate::mailbox::{Counters, Description, LINES, Mailbox, Message, Stray, Writer};

macro_rules! address_of {
    ($table:literal) => {{
        let address: u64;
        // SAFETY: it only takes the address of a table, which the builder defines.
        unsafe {
            asm!(concat!("cvta.global.u64 {}, ", $table, ";"), out(reg64) address, options(pure, nomem, nostack));
        }
        core::ptr::with_exposed_provenance::<u8>(address as usize).cast()
    }};
}

/// `None` if something other than ironwarp loaded the PTX.
#[inline(always)]
fn mailbox() -> Option<(*mut Mailbox, *mut Counters)> {
    let table: *const [*mut u8; 2] = address_of!("ironwarp_mailbox");
    // SAFETY: the table holds two addresses, and does not change once a kernel runs.
    let [mailbox, counters] = unsafe { table.read() };
    (!mailbox.is_null()).then_some((mailbox.cast(), counters.cast()))
}

/// Returns what the counter was.
///
/// # Safety
/// It is in global memory, and threads only ever add to it.
#[inline(always)]
pub unsafe fn add(counter: *mut u64, amount: u64) -> u64 {
    // SAFETY: the counter is in global memory, and every write to it is an atomic addition.
    unsafe { current::update(counter, Update::Add, amount, Ordering::Relaxed) }
}

#[inline(always)]
fn describe(function: usize) -> Option<&'static Description> {
    #[repr(C)]
    struct Row(usize, Description);

    let mut row: *const Row = address_of!("ironwarp_formatters");
    // SAFETY: the table ends in a row for the null function.
    unsafe {
        while (*row).0 != 0 {
            if (*row).0 == function {
                return Some(&(*row).1);
            }
            row = row.add(1);
        }
    }
    None
}

/// # Safety
/// The message is this thread's, and `writer` is writing it.
#[inline(always)]
unsafe fn post(message: *mut Message, writer: &mut Writer, text: &Arguments<'_>) {
    // SAFETY: no other thread uses the message, and the builder's table describes each formatter
    // truly. The host reads nothing before the flag, which the fence orders last.
    unsafe {
        format::write(writer, text, describe);
        writer.finish();
        asm!("fence.acq_rel.sys;", "st.relaxed.sys.b32 [{}], 1;", in(reg64) &raw mut (*message).is_posted, options(nostack));
    }
}

/// Posts `stray`, unless a panic or another such index has come first.
#[inline(always)]
pub fn report_stray(stray: Stray) {
    let Some((message, counter)) = panic_slot() else {
        return;
    };
    // SAFETY: only the thread that finds the counter at zero writes the message, whose bytes are
    // aligned for it. The host reads nothing before the flag, which the fence orders last.
    unsafe {
        if add(counter, 1) == 0 {
            (&raw mut (*message).bytes).cast::<Stray>().write(stray);
            asm!("fence.acq_rel.sys;", "st.relaxed.sys.b32 [{}], {};", in(reg64) &raw mut (*message).is_posted, const Stray::POSTED, options(nostack));
        }
    }
}

/// Sends text to the host, unless the ring is full.
#[inline(never)]
pub fn print(text: Arguments<'_>, ends_line: bool) {
    let Some((mailbox, counters)) = mailbox() else {
        return;
    };
    // SAFETY: the mailbox and the counters live as long as the process. No more lines are numbered
    // than there was room for, so the host has finished with this line's message.
    unsafe {
        let asked = &raw mut (*counters).asked;
        if add(asked, 1) >= gpu::load_relaxed(&raw const (*counters).room as u64) {
            add(asked, u64::MAX);
            return;
        }
        let number = add(&raw mut (*counters).next, 1) as usize;
        let message = (&raw mut (*mailbox).lines)
            .cast::<Message>()
            .add(number % LINES);
        (*message).ends_line = ends_line.into();
        post(message, &mut Writer::new(message), &text);
    }
}

/// The message for a panic, and the counter that gives it to one thread. `None` if something other
/// than ironwarp loaded the PTX.
#[inline(always)]
pub fn panic_slot() -> Option<(*mut Message, *mut u64)> {
    let (mailbox, counters) = mailbox()?;
    // SAFETY: the mailbox and the counters live as long as the process, so their fields do too.
    Some(unsafe {
        (
            &raw mut (*mailbox).panic,
            &raw mut (*counters).panic_is_taken,
        )
    })
}

/// Writes where this thread has panicked, and why.
///
/// # Safety
/// The message is this thread's.
#[inline(always)]
pub unsafe fn record(message: *mut Message, panic: &PanicInfo<'_>) {
    // SAFETY: no other thread uses the message.
    unsafe {
        let (mut writer, place) = (Writer::new(message), current::place());
        ((*message).thread, (*message).block) = (place.thread, place.block);
        let location = panic.location();
        (*message).position = location.map_or([0; 2], |at| [at.line(), at.column()]);
        writer.text(location.map_or("", |at| at.file()).as_bytes());
        // A `PanicMessage` is that reference, and offers no way to it but formatting.
        let text: &Arguments<'_> = core::mem::transmute(panic.message());
        post(message, &mut writer, text);
    }
}

/// Records the first panic, and ends the thread. A trap would destroy the context. The GPU lets
/// barriers and shuffles go on without threads that have ended.
///
/// The library's templates have another handler, and so has the builder's shim for `cuda_std`.
#[cfg(not(any(feature = "entry-points", ironwarp_shim)))]
#[panic_handler]
fn panic(panic: &PanicInfo<'_>) -> ! {
    let Some((message, counter)) = panic_slot() else {
        // With no mailbox, a trap is the only way to report the panic.
        gpu::trap()
    };
    // SAFETY: only the thread that finds the counter at zero writes the message. `exit` never
    // returns.
    unsafe {
        if add(counter, 1) == 0 {
            record(message, panic);
        }
        asm!("exit;", options(noreturn, nostack))
    }
}

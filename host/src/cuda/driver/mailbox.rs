//! Receives the lines and panics of users' code, and gathers' bad indices, which count as panics.
//! `ironwarp_kernels::mailbox` has the layout.

use std::ffi::CStr;
use std::io::{self, Write};
use std::mem::offset_of;
use std::sync::atomic::{AtomicBool, AtomicU32, AtomicU64, AtomicUsize, Ordering};
use std::sync::{Mutex, OnceLock, PoisonError};

use cust::sys::{CUmodule, CUstream};
use ironwarp_kernels::mailbox::{self, Counters, LINES, Message, Stray};

use super::context::{Context, Current, Priority};
use super::host_memory::HostMemory;
use super::message;
use super::pool::Pool;
use super::status::{Status, call};
use crate::plan::gather::stray_error;
use crate::{Error, Result};

/// The variable through which a module finds the mailbox. The builder defines it.
pub(super) const SYMBOL: &CStr = c"ironwarp_mailbox";

/// A GPU's mailbox, made when code that can print or panic is first loaded. It is never freed.
#[derive(Default)]
pub(super) struct LazyMailbox {
    made: OnceLock<Mailbox>,
    making: Mutex<()>,
    /// How many panics have been taken out of it.
    panics: AtomicU64,
}

struct Mailbox {
    context: &'static Context,
    messages: HostMemory,
    /// The address of the [`Counters`].
    counters: u64,
    /// For our own small copies, which must wait for no kernel.
    stream: CUstream,
    /// The number of the next line. It changes only under `reading`.
    next: AtomicUsize,
    /// Whether the GPU is yet to be told of the lines that were read, and of the panic. Until then
    /// it would drop later ones unseen, so a failure to tell it is retried at the next wait.
    room_is_stale: AtomicBool,
    panic_is_stale: AtomicBool,
    /// It holds the last panic that was taken.
    reading: Mutex<Option<Error>>,
}

// SAFETY: the one raw field is a stream's handle, which the driver lets any thread use.
unsafe impl Send for Mailbox {}
// SAFETY: the driver lets several threads use a stream at once.
unsafe impl Sync for Mailbox {}

impl LazyMailbox {
    /// Tells `module`, which has the variable [`SYMBOL`], where the mailbox is.
    pub(super) fn connect(
        &self,
        current: &Current<'_>,
        context: &'static Context,
        pool: &Pool,
        module: CUmodule,
    ) -> Result<()> {
        let (mut variable, mut bytes) = (0, 0);
        // SAFETY: the module is live, the name ends in NUL, and the others are places for answers.
        let found = unsafe {
            call!(cuModuleGetGlobal_v2(
                &raw mut variable,
                &raw mut bytes,
                module,
                SYMBOL.as_ptr()
            ))
        };
        match found {
            // Someone else's PTX may hold the name in a comment, or for something else.
            Err(failure) if failure.code == NOT_FOUND => return Ok(()),
            Ok(()) if bytes != size_of::<[u64; 2]>() => return Ok(()),
            found => found?,
        }
        let mailbox = self.get_or_make(context, pool)?;
        let addresses = [mailbox.messages.address() as u64, mailbox.counters];
        // SAFETY: the variable is that large, and no kernel of the module has run.
        Ok(unsafe { mailbox.write(current, variable, &addresses) }?)
    }

    fn get_or_make(&self, context: &'static Context, pool: &Pool) -> Result<&Mailbox> {
        let _making = self.making.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(mailbox) = self.made.get() {
            return Ok(mailbox);
        }
        let mailbox = Mailbox::new(context, pool)?;
        Ok(self.made.get_or_init(|| mailbox))
    }

    /// The number of panics so far.
    #[inline]
    pub(super) fn panics(&self) -> u64 {
        self.panics.load(Ordering::SeqCst)
    }

    /// Prints the lines that have come, and reports a new panic.
    ///
    /// A message does not say whose it is. So a waiter whose stream has run users' code `since` there
    /// were that many panics also gets one that another waiter has taken.
    #[inline]
    pub(super) fn collect(&self, since: Option<u64>) -> Result<()> {
        // In this order, as a panic is counted before its message is cleared.
        let is_due = |mailbox: &Mailbox| {
            mailbox.has_messages() || since.is_some_and(|before| self.panics() > before)
        };
        match self.made.get() {
            Some(mailbox) if is_due(mailbox) => mailbox.collect(&self.panics, since),
            _ => Ok(()),
        }
    }

    /// Prints the lines that kernels posted before a failure, which may well explain it.
    #[cold]
    pub(super) fn print_pending(&self) {
        if let Some(mailbox) = self.made.get() {
            let _reading = mailbox.reading.lock();
            mailbox.print_lines();
        }
    }
}

const NOT_FOUND: u32 = cust::sys::CUresult::CUDA_ERROR_NOT_FOUND as u32;

/// # Safety
/// The message is one of a mailbox's.
unsafe fn is_posted<'a>(message: *mut Message) -> &'a AtomicU32 {
    // SAFETY: a mailbox is never freed, and the GPU's accesses to this word are atomic too.
    unsafe { AtomicU32::from_ptr(&raw mut (*message).is_posted) }
}

/// Reads a message if it has been posted, and then gives it up.
///
/// # Safety
/// It is one of a mailbox's, whose lock the caller holds.
unsafe fn take<R>(message: *mut Message, read: impl FnOnce(&Message) -> R) -> Option<R> {
    // SAFETY: the message is never freed, and the lock keeps other readers away. The GPU leaves a
    // posted message alone until a counter changes.
    unsafe {
        (is_posted(message).load(Ordering::Acquire) != 0).then(|| {
            let content = read(&*message);
            is_posted(message).store(0, Ordering::SeqCst);
            content
        })
    }
}

impl Mailbox {
    fn new(context: &'static Context, pool: &Pool) -> Result<Self> {
        let current = &context.make_current()?;
        let mut mailbox = Self {
            context,
            messages: HostMemory::new(context, size_of::<mailbox::Mailbox>())?,
            counters: 0,
            stream: current.create_stream(Priority::Normal)?,
            next: AtomicUsize::new(0),
            room_is_stale: AtomicBool::new(false),
            panic_is_stale: AtomicBool::new(false),
            reading: Mutex::new(None),
        };
        // Not from the pool, whose budget is for arrays.
        mailbox.counters = pool.making_room(current, || {
            let mut counters = 0;
            // SAFETY: `counters` is a place for the address.
            unsafe { call!(cuMemAlloc_v2(&raw mut counters, size_of::<Counters>())) }?;
            Ok(counters)
        })?;
        // SAFETY: both are new, and that large.
        unsafe {
            mailbox.all().write_bytes(0, 1);
            mailbox.write(current, mailbox.counters, &[0; size_of::<Counters>() / 8])?;
        }
        mailbox.set_counter(current, offset_of!(Counters, room), LINES)?;
        Ok(mailbox)
    }

    #[inline]
    fn all(&self) -> *mut mailbox::Mailbox {
        std::ptr::with_exposed_provenance_mut(self.messages.address())
    }

    #[inline]
    fn panic_message(&self) -> *mut Message {
        // SAFETY: a field of the allocation.
        unsafe { &raw mut (*self.all()).panic }
    }

    #[inline]
    fn next_line(&self) -> *mut Message {
        // SAFETY: an element of a field of the allocation.
        unsafe { &raw mut (*self.all()).lines[self.next.load(Ordering::Relaxed) % LINES] }
    }

    #[inline]
    fn has_messages(&self) -> bool {
        // SAFETY: they are ours.
        let is_set = |message| unsafe { is_posted(message) }.load(Ordering::SeqCst) != 0;
        let is_stale = self.room_is_stale.load(Ordering::Relaxed)
            | self.panic_is_stale.load(Ordering::Relaxed);
        is_stale || is_set(self.panic_message()) || is_set(self.next_line())
    }

    /// Copies to the device, and waits for that.
    ///
    /// # Safety
    /// `address` has room for `words`.
    unsafe fn write(&self, current: &Current<'_>, address: u64, words: &[u64]) -> Status {
        let (start, stream) = (words.as_ptr().cast(), self.stream);
        // SAFETY: this function requires room at `address`. The stream is ours, and `words`
        // outlives the wait.
        unsafe {
            call!(cuMemcpyHtoDAsync_v2(
                address,
                start,
                size_of_val(words),
                stream
            ))?;
            current.drain(stream)
        }
    }

    fn set_counter(&self, current: &Current<'_>, offset: usize, value: usize) -> Status {
        // SAFETY: the offset is that of a counter.
        unsafe { self.write(current, self.counters + offset as u64, &[value as u64]) }
    }

    #[cold]
    fn collect(&self, panics: &AtomicU64, since: Option<u64>) -> Result<()> {
        let current = self.context.make_current()?;
        let mut last = self.reading.lock().unwrap_or_else(PoisonError::into_inner);
        let update = |is_stale: &AtomicBool, offset, value| -> Result<()> {
            if is_stale.load(Ordering::Relaxed) {
                self.set_counter(&current, offset, value)?;
                is_stale.store(false, Ordering::Relaxed);
            }
            Ok(())
        };
        self.print_lines();
        let room = self.next.load(Ordering::Relaxed) + LINES;
        update(&self.room_is_stale, offset_of!(Counters, room), room)?;
        let count = |message: &Message| {
            panics.fetch_add(1, Ordering::SeqCst);
            if message.is_posted == Stray::POSTED {
                return stray_error(bytemuck::pod_read_unaligned(
                    &message.bytes[..size_of::<Stray>()],
                ));
            }
            message::panic(message).into_error(format_args!("cuda:{}", self.context.ordinal))
        };
        // SAFETY: the message is ours, and so is the lock.
        let panic = unsafe { take(self.panic_message(), count) };
        self.panic_is_stale
            .fetch_or(panic.is_some(), Ordering::Relaxed);
        let updated = update(
            &self.panic_is_stale,
            offset_of!(Counters, panic_is_taken),
            0,
        );
        if panic.is_some() {
            *last = panic;
        } else if since.is_none_or(|before| panics.load(Ordering::SeqCst) == before) {
            return updated;
        }
        updated.unwrap_or_else(|error| self.context.defer(error));
        last.clone().map_or(Ok(()), Err)
    }

    /// The caller holds the lock.
    fn print_lines(&self) {
        let (mut text, mut count) = (String::new(), 0);
        // SAFETY: the message is ours, and so is the lock.
        while let Some(line) = unsafe { take(self.next_line(), message::line) } {
            text += &line;
            count += 1;
            self.next.fetch_add(1, Ordering::Relaxed);
        }
        self.room_is_stale.fetch_or(count > 0, Ordering::Relaxed);
        // Not `print!`, which panics if the reader of a pipe has gone.
        let _ = io::stdout().write_all(text.as_bytes());
        if count == LINES {
            let notice = format!(
                "ironwarp: kernels printed {LINES} lines since the last wait; any more were dropped\n"
            );
            let _ = io::stderr().write_all(notice.as_bytes());
        }
    }
}

// This runs only when making one fails half way.
impl Drop for Mailbox {
    fn drop(&mut self) {
        if self.counters != 0 {
            // SAFETY: the memory is ours, and no module has been told of it.
            (self.context).release(|_| unsafe { call!(cuMemFree_v2(self.counters)) });
        }
        // SAFETY: the stream is ours, and is not used again.
        (self.context).release(|_| unsafe { call!(cuStreamDestroy_v2(self.stream)) });
    }
}

//! Orders a use of memory after the earlier work that conflicts with it.

use std::sync::Arc;

use super::capture;
use crate::Result;
use crate::cuda::{Entered, Stream};
use crate::memory::storage::{Storage, Strided};
use crate::plan::Usage;

/// Enters `stream`, ordered after the work on other streams that conflicts with ours.
#[inline]
pub(crate) fn enter<'s, 'r, 'w>(
    stream: &'s Arc<Stream>,
    read: impl IntoIterator<Item = &'r Strided<'r>>,
    written: impl IntoIterator<Item = &'w Strided<'w>>,
) -> Result<Entered<'s>> {
    let on = stream.enter()?;
    for_each_operand(read, written, |storage, usage| {
        let buffer = storage.cuda_buffer();
        buffer.map_or(Ok(()), |buffer| buffer.order(&on, usage))
    })?;
    Ok(on)
}

/// Waits for the queued copies that conflict with work on the host.
#[inline]
pub(crate) fn enter_host<'r, 'w>(
    read: impl IntoIterator<Item = &'r Strided<'r>>,
    written: impl IntoIterator<Item = &'w Strided<'w>>,
) -> Result<()> {
    for_each_operand(read, written, Storage::settle)
}

#[inline(always)]
fn for_each_operand<'r, 'w>(
    read: impl IntoIterator<Item = &'r Strided<'r>>,
    written: impl IntoIterator<Item = &'w Strided<'w>>,
    order: impl Fn(&Storage, Usage) -> Result<()>,
) -> Result<()> {
    let each = |view: &Strided<'_>, usage| {
        capture::check(view)?;
        order(view.storage.get(), usage)
    };
    read.into_iter()
        .try_for_each(|view| each(view, Usage::Read))?;
    written
        .into_iter()
        .try_for_each(|view| each(view, Usage::Write))
}

impl Strided<'_> {
    /// Waits until the host may use the elements, which are in its memory.
    #[cfg(feature = "ndarray")]
    pub(crate) fn lend_to_host(&self, usage: Usage) -> Result<()> {
        capture::refuse("reaching elements from the host")?;
        self.storage.get().settle(usage)
    }

    /// Whether the elements are a slice that the host may use now, which it waits for.
    pub(crate) fn is_host_slice(&self, usage: Usage) -> bool {
        self.layout.is_contiguous()
            && !self.device().is_gpu()
            && !capture::is_active()
            && self.storage.get().try_settle(usage)
    }
}

//! Host allocations that fail with an error instead of aborting.

use std::alloc::{self, Layout};
use std::mem::ManuallyDrop;

use crate::{Error, ErrorKind, Result};

/// A cache line, so that no vector access straddles two.
const ALIGNMENT: usize = 64;

/// The memory of an array on the CPU.
#[derive(Debug)]
pub(crate) struct HostBuffer {
    start: usize,
    layout: Layout,
    address: usize,
}

impl HostBuffer {
    pub(crate) fn new(bytes: usize, zeroed: bool) -> Result<Self> {
        // Aligned by hand: with a small alignment, the system hands out zeroed pages untouched.
        let padded = Layout::from_size_align(bytes.saturating_add(ALIGNMENT), 8);
        let layout = padded.map_err(|_| out_of_memory(bytes))?;
        // SAFETY: the size is not zero.
        let start = unsafe {
            if zeroed {
                alloc::alloc_zeroed(layout)
            } else {
                alloc::alloc(layout)
            }
        };
        if start.is_null() {
            return Err(out_of_memory(bytes));
        }
        let start = start.expose_provenance();
        prefer_huge_pages(start, bytes);
        Ok(Self {
            start,
            layout,
            address: start.next_multiple_of(ALIGNMENT),
        })
    }

    /// Takes over a vector's allocation.
    pub(crate) fn from_vec<T: Copy>(values: Vec<T>) -> Self {
        let mut values = ManuallyDrop::new(values);
        let layout = Layout::array::<T>(values.capacity()).expect("the vector has this layout");
        let start = values.as_mut_ptr().expose_provenance();
        Self {
            start,
            layout,
            address: start,
        }
    }

    pub(crate) fn address(&self) -> usize {
        self.address
    }
}

impl Drop for HostBuffer {
    fn drop(&mut self) {
        if self.layout.size() > 0 {
            // SAFETY: the global allocator gave `start` for this layout.
            unsafe { alloc::dealloc(self.start as *mut u8, self.layout) };
        }
    }
}

/// An empty vector with room for `len` elements.
pub(crate) fn vec_with_capacity<T>(len: usize) -> Result<Vec<T>> {
    let bytes = len.saturating_mul(size_of::<T>());
    let mut values = Vec::<T>::new();
    values
        .try_reserve_exact(len)
        .map_err(|_| out_of_memory(bytes))?;
    prefer_huge_pages(values.as_ptr().addr(), bytes);
    Ok(values)
}

fn out_of_memory(bytes: usize) -> Error {
    Error::new(
        ErrorKind::OutOfMemory,
        format_args!("out of memory on the host for {bytes} bytes"),
    )
}

/// Faulting in small pages takes longer than most passes over them.
fn prefer_huge_pages(start: usize, bytes: usize) {
    const HUGE_PAGE: usize = 2 << 20;
    let first = start.next_multiple_of(HUGE_PAGE);
    let end = (start + bytes) / HUGE_PAGE * HUGE_PAGE;
    if first < end {
        #[cfg(target_os = "linux")]
        // SAFETY: advice about our own pages, which changes no content. It may be refused.
        unsafe {
            libc::madvise(first as *mut libc::c_void, end - first, libc::MADV_HUGEPAGE);
        }
    }
}

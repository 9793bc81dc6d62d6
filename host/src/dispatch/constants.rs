//! Tables that depend on a size alone, such as twiddle factors. They are kept, within a bound.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::{panic, thread};

use ironwarp_kernels::scalar::DType;

use super::capture;
use crate::memory::device::Device;
use crate::memory::storage::Storage;
use crate::sys::per_process::PerProcess;
use crate::{Error, ErrorKind, Result};

/// Of all devices together. A larger table is made anew for each use.
const MOST_BYTES: usize = 256 << 20;
const MOST_TABLES: usize = 256;

/// What a table is of, its type, and its size.
pub(crate) type Name = (&'static str, DType, usize);

struct Kept {
    name: Name,
    storage: Arc<Storage>,
    bytes: usize,
}

/// The latest to be used is last.
fn kept() -> MutexGuard<'static, Vec<Kept>> {
    static KEPT: PerProcess<Mutex<Vec<Kept>>> = PerProcess::new();
    KEPT.get().lock().unwrap_or_else(PoisonError::into_inner)
}

/// Frees those of `device` that nothing else holds.
pub(crate) fn release(device: &Device) {
    let released = Vec::from_iter(kept().extract_if(.., |table| table.storage.device() == device));
    drop(released);
}

/// A table, and its bytes.
type Made = (Arc<Storage>, usize);

/// The table of this name in the memory of `device`, which must never be written. `make` gives it, on the
/// device that it is told.
pub(crate) fn get(
    device: &Device,
    name: Name,
    make: &(dyn Fn(&Device) -> Result<Made> + Sync),
) -> Result<Arc<Storage>> {
    let found = {
        let mut kept = kept();
        let is_it = |table: &Kept| table.name == name && table.storage.device() == device;
        kept.iter().rposition(is_it).map(|nth| {
            let storage = Arc::clone(&kept[nth].storage);
            kept[nth..].rotate_left(1);
            storage
        })
    };
    let storage = match found {
        Some(storage) => storage,
        None => {
            let (storage, bytes) = outside_capture(&|| make(&device.home()))?;
            keep(Kept {
                name,
                storage: Arc::clone(&storage),
                bytes,
            });
            storage
        }
    };
    capture::share(&storage);
    Ok(storage)
}

/// Only this thread's work is recorded, so another's runs at once.
fn outside_capture<R: Send>(work: &(dyn Fn() -> Result<R> + Sync)) -> Result<R> {
    if !capture::is_active() {
        return work();
    }
    thread::scope(|scope| {
        let helper = thread::Builder::new().spawn_scoped(scope, work).map_err(|error| {
            let cause = format_args!("no thread could start to make a table; run the work once before its capture: {error}");
            Error::new(ErrorKind::Capture, cause)
        })?;
        helper
            .join()
            .unwrap_or_else(|payload| panic::resume_unwind(payload))
    })
}

fn keep(table: Kept) {
    if table.bytes > MOST_BYTES {
        return;
    }
    let mut kept = kept();
    kept.push(table);
    let mut bytes = 0;
    let fit = kept.iter().rev().take(MOST_TABLES).take_while(|table| {
        bytes += table.bytes;
        bytes <= MOST_BYTES
    });
    let oldest = ..kept.len() - fit.count();
    let released = Vec::from_iter(kept.drain(oldest));
    drop(kept);
    drop(released);
}

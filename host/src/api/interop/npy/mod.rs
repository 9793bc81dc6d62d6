//! NumPy's `.npy` files, for every element type but [`bf16`](crate::bf16), which NumPy lacks.
//!
//! Reading takes format versions 1 to 3, either byte order, and C or Fortran order. The file's
//! type must be the one asked for: nothing is converted, and nothing is ever unpickled.
//!
//! ```
//! use ironwarp::{npy, prelude::*};
//!
//! let device = Device::best();
//! # let folder = tempfile::tempdir().unwrap();
//! # let path = folder.path().join("x.npy");
//! let x = Array::arange(&device, 0.0f32, 6.0, 1.0)?;
//! npy::save(&path, &x.reshape([2, 3])?.t())?;
//! let y: Array<f32> = npy::load(&device, &path)?;
//! assert_eq!(y.to_vec()?, [0.0, 3.0, 1.0, 4.0, 2.0, 5.0]);
//! # Ok::<(), ironwarp::Error>(())
//! ```

pub(super) mod header;
pub(super) mod replace;

use std::fmt::Debug;
use std::fs::File;
use std::io::{self, Read, Seek, Write};
use std::path::Path;

use header::Header;

use crate::error::{during, fail};
use crate::sys::allocation::vec_with_capacity;
use crate::{Array, ArrayView, AsView, Device, Error, ErrorKind, Result, Storable};

/// Elements are converted to and from bytes this many at a time.
const PIECE: usize = 1 << 15;

/// Reads the file at `path` into an array on `device`.
///
/// # Errors
///
/// [`ErrorKind::Type`] if it holds another type, and [`ErrorKind::Io`] if it can't be
/// read, is cut short or is not an `.npy` file. Each names the file.
pub fn load<T: Storable>(device: &Device, path: impl AsRef<Path>) -> Result<Array<T>> {
    about_file("npy::load", path.as_ref(), |path| {
        let mut file = File::open(path).map_err(io_error)?;
        let header = Header::read::<T>(&mut file)?;
        let (metadata, mut values) = (file.metadata().map_err(io_error)?, Vec::new());
        // A pipe has no length to check.
        if metadata.is_file() {
            let start = file.stream_position().map_err(io_error)?;
            header.check_held::<T>(metadata.len().saturating_sub(start))?;
            values = vec_with_capacity(header.layout.len())?;
        }
        read_array(device, &header, &mut file, values)
    })
}

/// As [`load`], from a stream. It reads nothing past the array, so another may follow.
pub fn read<T: Storable>(device: &Device, mut reader: impl Read) -> Result<Array<T>> {
    during("npy::read", || {
        let header = Header::read::<T>(&mut reader)?;
        read_array(device, &header, &mut reader, Vec::new())
    })
}

/// Writes an array or a view to `path`, in C order and little-endian. No extension is added.
///
/// The file is written beside `path` and then renamed, so a failure leaves any old one as it was.
pub fn save<T: Storable>(path: impl AsRef<Path>, array: &impl AsView<T>) -> Result<()> {
    about_file("npy::save", path.as_ref(), |path| {
        replace::file(path, |file| write_array(file, array.as_view()))
    })
}

/// As [`save`], to a stream, which it flushes.
pub fn write<T: Storable>(mut writer: impl Write, array: &impl AsView<T>) -> Result<()> {
    during("npy::write", || write_array(&mut writer, array.as_view()))
}

/// `values` is empty, and has whatever room is known to be needed.
pub(super) fn read_array<T: Storable>(
    device: &Device,
    header: &Header,
    reader: &mut dyn Read,
    mut values: Vec<T>,
) -> Result<Array<T>> {
    let (len, size) = (header.layout.len(), size_of::<T>());
    let mut bytes = Vec::new();
    while values.len() < len {
        let count = PIECE.min(len - values.len());
        bytes.clear();
        if append(reader, count * size, &mut bytes)? < count * size {
            header.check_held::<T>((values.len() * size + bytes.len()) as u64)?;
        }
        // Doubling, so that memory follows what has arrived and not what the header claims.
        if values.capacity() - values.len() < count {
            let more = values.len().clamp(count, len - values.len());
            if values.try_reserve_exact(more).is_err() {
                fail!(
                    OutOfMemory,
                    "out of memory on the host for shape {:?}",
                    header.layout.shape()
                );
            }
        }
        if header.is_big_endian {
            (bytes.chunks_exact_mut(size_of::<T::Part>())).for_each(<[u8]>::reverse);
        }
        values.extend(bytes.chunks_exact(size).map(from_little_endian::<T>));
    }
    let shape = header.layout.shape();
    if !header.is_column_major {
        return Array::from_vec(device, values)?.into_shape(shape);
    }
    let stored = ArrayView::from(&values[..]).reshape(header.layout.transpose().shape())?;
    stored.t().to_device(device)
}

#[inline(always)]
fn from_little_endian<T: Storable>(bytes: &[u8]) -> T {
    let (mut registers, size) = ([[0; 8]; 2], size_of::<T::Part>());
    for (register, part) in registers
        .iter_mut()
        .zip(bytes[..size_of::<T>()].chunks_exact(size))
    {
        register[..size].copy_from_slice(part);
    }
    T::from_registers(registers.map(u64::from_le_bytes))
}

pub(super) fn write_array<T: Storable>(
    writer: &mut dyn Write,
    array: ArrayView<'_, T>,
) -> Result<()> {
    let header = header::encode::<T>(array.shape())?;
    let packed;
    let values = match array.as_slice() {
        Some(values) => values,
        None => {
            packed = array.to_vec()?;
            &packed
        }
    };
    writer.write_all(&header).map_err(io_error)?;
    let size = size_of::<T>();
    let mut bytes = vec![0; PIECE.min(values.len()) * size];
    for piece in values.chunks(PIECE) {
        for (bytes, value) in bytes.chunks_exact_mut(size).zip(piece) {
            let parts = bytes.chunks_exact_mut(size_of::<T::Part>());
            for (part, register) in parts.zip(value.to_registers()) {
                part.copy_from_slice(&register.to_le_bytes()[..size_of::<T::Part>()]);
            }
        }
        writer
            .write_all(&bytes[..size_of_val(piece)])
            .map_err(io_error)?;
    }
    writer.flush().map_err(io_error)
}

/// Appends `count` bytes, or fewer if the stream ends, and says how many.
pub(super) fn append(reader: &mut dyn Read, count: usize, bytes: &mut Vec<u8>) -> Result<usize> {
    reader
        .take(count as u64)
        .read_to_end(bytes)
        .map_err(io_error)
}

pub(super) fn io_error(error: io::Error) -> Error {
    Error::new(ErrorKind::Io, error)
}

/// Runs `body`, and names `operation` and `path` in its error.
pub(super) fn about_file<R>(
    operation: &'static str,
    path: &Path,
    body: impl FnOnce(&Path) -> Result<R>,
) -> Result<R> {
    during(operation, || body(path).map_err(|error| about(path, error)))
}

/// Names the file or the array that `error` is about.
pub(super) fn about(subject: impl Debug, error: Error) -> Error {
    Error::new(error.kind(), format_args!("{subject:?}: {error}"))
}

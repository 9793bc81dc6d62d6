//! Writing an archive.

use std::cell::Cell;
use std::collections::HashSet;
use std::io::{Seek, Write};
use std::path::Path;

use ironwarp_kernels::scalar::DType;
use zip::CompressionMethod::{self, Deflated, Stored};
use zip::ZipWriter;
use zip::write::SimpleFileOptions;

use super::fuse::Fuse;
use crate::api::interop::npy::{about, about_file, header, io_error, replace, write_array};
use crate::error::{during, fail};
use crate::{Array, ArrayView, ArrayViewMut, AsView, Error, ErrorKind, Result, Storable};

/// A zip archive has 16 bits for the length of a name with its extension.
const LONGEST_NAME: usize = u16::MAX as usize - ".npy".len();

/// An array or a view, of any element type and on any device. This trait is sealed.
///
/// ```
/// # use ironwarp::{npz, prelude::*};
/// let x = Array::from_slice(&Device::best(), &[1.0f32, 2.0])?;
/// let (tail, large) = (x.slice(1..)?, x.gt(1.0).eval()?);
/// let arrays: [(&str, &dyn npz::AnyArray); 2] = [("tail", &tail), ("large", &large)];
/// # let mut bytes = Vec::new();
/// npz::write(&mut bytes, &arrays)?;
/// assert_eq!(npz::Reader::new(std::io::Cursor::new(bytes))?.dtype("large")?, "bool");
/// # Ok::<(), ironwarp::Error>(())
/// ```
pub trait AnyArray: Member {}

trait Member {
    fn element(&self) -> DType;
    fn write_npy(&self, writer: &mut dyn Write) -> Result<()>;
}

macro_rules! members {
    ($($array:ty),*) => {$(
        impl<T: Storable> AnyArray for $array {}
        impl<T: Storable> Member for $array {
            fn element(&self) -> DType {
                T::DTYPE
            }
            fn write_npy(&self, writer: &mut dyn Write) -> Result<()> {
                write_array(writer, self.as_view())
            }
        }
    )*};
}
members!(Array<T>, ArrayView<'_, T>, ArrayViewMut<'_, T>);

// So that `&x` works where `x` is already a reference.
impl<A: AnyArray> AnyArray for &A {}
impl<A: AnyArray> Member for &A {
    fn element(&self) -> DType {
        A::element(self)
    }
    fn write_npy(&self, writer: &mut dyn Write) -> Result<()> {
        A::write_npy(self, writer)
    }
}

/// Writes named arrays to `path`, as `numpy.savez` does. No extension is added.
///
/// The file is written beside `path` and then renamed, so a failure leaves any old one as it was.
///
/// # Errors
///
/// [`ErrorKind::InvalidArgument`] for a name that is repeated, has a NUL or is past 65,531 bytes,
/// [`ErrorKind::Type`] for `bf16`, and [`ErrorKind::Io`] if the file can't be written.
///
/// ```
/// # use ironwarp::{npz, prelude::*};
/// # let folder = tempfile::tempdir().unwrap();
/// # let path = folder.path().join("data.npz");
/// let x = Array::from_slice(&Device::best(), &[1.0f32, 2.0])?;
/// npz::save(&path, &[("x", &x)])?;
/// assert_eq!(npz::Reader::open(&path)?.shape("x")?, [2]);
/// # Ok::<(), ironwarp::Error>(())
/// ```
pub fn save(path: impl AsRef<Path>, arrays: &[(&str, &dyn AnyArray)]) -> Result<()> {
    about_file("npz::save", path.as_ref(), |path| {
        to_file(path, arrays, Stored)
    })
}

/// As [`save`], but compressed, as by `numpy.savez_compressed`.
///
/// ```
/// # use ironwarp::{npz, prelude::*};
/// # let folder = tempfile::tempdir().unwrap();
/// # let path = folder.path().join("data.npz");
/// let x = Array::<f32>::zeros(&Device::best(), [1000])?;
/// npz::save_compressed(&path, &[("x", &x)])?;
/// assert!(path.metadata().unwrap().len() < 1000);
/// # Ok::<(), ironwarp::Error>(())
/// ```
pub fn save_compressed(path: impl AsRef<Path>, arrays: &[(&str, &dyn AnyArray)]) -> Result<()> {
    about_file("npz::save_compressed", path.as_ref(), |path| {
        to_file(path, arrays, Deflated)
    })
}

/// As [`save`], to a stream, which it flushes. What a failure leaves there is no valid archive.
///
/// ```
/// # use ironwarp::{npz, prelude::*};
/// let x = Array::from_slice(&Device::best(), &[1.0f32, 2.0])?;
/// let mut bytes = Vec::new();
/// npz::write(&mut bytes, &[("x", &x)])?;
/// assert!(bytes.starts_with(b"PK"));
/// # Ok::<(), ironwarp::Error>(())
/// ```
pub fn write(mut writer: impl Write, arrays: &[(&str, &dyn AnyArray)]) -> Result<()> {
    during("npz::write", || to_stream(&mut writer, arrays, Stored))
}

/// As [`write()`], but compressed.
///
/// ```
/// # use ironwarp::{npz, prelude::*};
/// let x = Array::<f32>::zeros(&Device::best(), [1000])?;
/// let mut bytes = Vec::new();
/// npz::write_compressed(&mut bytes, &[("x", &x)])?;
/// assert!(bytes.len() < 1000);
/// # Ok::<(), ironwarp::Error>(())
/// ```
pub fn write_compressed(mut writer: impl Write, arrays: &[(&str, &dyn AnyArray)]) -> Result<()> {
    during("npz::write_compressed", || {
        to_stream(&mut writer, arrays, Deflated)
    })
}

type Arrays<'a> = &'a [(&'a str, &'a dyn AnyArray)];

fn to_file(path: &Path, arrays: Arrays<'_>, method: CompressionMethod) -> Result<()> {
    replace::file(path, |file| {
        if !file.metadata().map_err(io_error)?.is_file() {
            return to_stream(file, arrays, method);
        }
        // Seeking puts each size before its array, where readers that skip the directory need it.
        let is_blown = &Cell::new(false);
        fill(
            ZipWriter::new(Fuse::new(file, is_blown)),
            is_blown,
            arrays,
            method,
        )
    })
}

fn to_stream(writer: &mut dyn Write, arrays: Arrays<'_>, method: CompressionMethod) -> Result<()> {
    let is_blown = &Cell::new(false);
    fill(
        ZipWriter::new_stream(Fuse::new(writer, is_blown)),
        is_blown,
        arrays,
        method,
    )
}

fn fill(
    mut zip: ZipWriter<impl Write + Seek>,
    is_blown: &Cell<bool>,
    arrays: Arrays<'_>,
    method: CompressionMethod,
) -> Result<()> {
    let zip_error = |error| Error::new(ErrorKind::Io, error);
    // 64-bit sizes for every array, as NumPy writes.
    let options = SimpleFileOptions::default()
        .compression_method(method)
        .large_file(true);
    let mut add = |name: &str, array: &dyn AnyArray| {
        zip.start_file(format!("{name}.npy"), options)
            .map_err(zip_error)?;
        array.write_npy(&mut zip)
    };
    let add = |&(name, array): &_| add(name, array).map_err(|error| about(name, error));
    check(arrays)
        .and_then(|()| arrays.iter().try_for_each(add))
        .inspect_err(|_| is_blown.set(true))?;
    zip.finish().map_err(zip_error)?.flush().map_err(io_error)
}

/// Finds what is wrong with the last array before the first is written.
fn check(arrays: Arrays<'_>) -> Result<()> {
    let mut names = HashSet::new();
    for &(name, array) in arrays {
        if name.len() > LONGEST_NAME {
            let len = name.len();
            fail!(
                InvalidArgument,
                "a name has {len} bytes, past the limit of {LONGEST_NAME}"
            );
        }
        if name.contains('\0') {
            fail!(
                InvalidArgument,
                "the name {name:?} has a NUL, where NumPy would cut it"
            );
        }
        if !names.insert(name) {
            fail!(InvalidArgument, "two arrays are named {name:?}");
        }
        header::code_of(array.element()).map_err(|error| about(name, error))?;
    }
    Ok(())
}

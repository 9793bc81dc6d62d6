//! Reading an archive, within a limit on what it expands to.

use std::collections::HashSet;
use std::fmt;
use std::fs::File;
use std::io::{self, BufReader, Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};

use zip::CompressionMethod::{Deflated, Stored};
use zip::ZipArchive;
use zip::read::ZipFile;
use zip::result::ZipError;

use crate::api::interop::npy::header::{self, Header};
use crate::api::interop::npy::{about, about_file, append, io_error, read_array};
use crate::error::{during, fail};
use crate::sys::allocation::vec_with_capacity;
use crate::{Array, Device, Error, ErrorKind, Result, Storable};

/// What an archive may expand by, unless its reader is given a limit.
const DEFAULT_GROWTH: u64 = 4 << 30;
/// How many names a message lists.
const MOST_LISTED: usize = 20;

/// An open archive. An array is read only when it is asked for, as with `numpy.load`.
///
/// A small compressed file can hold huge arrays. So those that are loaded may together take at
/// most 4 GiB more than the archive itself, or what [`with_limit`](Self::with_limit) says.
///
/// ```
/// # use ironwarp::{npz, prelude::*};
/// # let x = Array::from_slice(&Device::best(), &[1.0f32, 2.0])?;
/// # let mut bytes = Vec::new();
/// # npz::write(&mut bytes, &[("x", &x)])?;
/// let mut archive = npz::Reader::new(std::io::Cursor::new(bytes))?;
/// let x: Array<f32> = archive.load(&Device::best(), "x")?;
/// assert_eq!(x.to_vec()?, [1.0, 2.0]);
/// # Ok::<(), ironwarp::Error>(())
/// ```
pub struct Reader<R = File> {
    zip: ZipArchive<BufReader<R>>,
    /// For messages.
    path: Option<PathBuf>,
    names: Vec<String>,
    limit: u64,
    /// The members that count against the limit, by index, and the sum of their sizes.
    counted: HashSet<usize>,
    expanded: u64,
}

impl Reader {
    /// Opens the file at `path`, and reads its list of arrays.
    ///
    /// # Errors
    ///
    /// [`ErrorKind::Io`] if it can't be read, is cut short or is not a zip archive. This and all
    /// later errors name the file.
    ///
    /// ```
    /// # use ironwarp::{npz, prelude::*};
    /// # let folder = tempfile::tempdir().unwrap();
    /// # let path = folder.path().join("data.npz");
    /// let x = Array::from_slice(&Device::best(), &[1.0f32, 2.0])?;
    /// npz::save(&path, &[("x", &x)])?;
    /// assert_eq!(npz::Reader::open(&path)?.names(), ["x"]);
    /// # Ok::<(), ironwarp::Error>(())
    /// ```
    pub fn open(path: impl AsRef<Path>) -> Result<Self> {
        about_file("npz::Reader::open", path.as_ref(), |path| {
            Self::list(File::open(path).map_err(io_error)?, Some(path.to_owned()))
        })
    }
}

impl<R: Read + Seek> Reader<R> {
    /// As [`open`](Reader::open), from the whole of a stream, such as a [`Cursor`](io::Cursor).
    ///
    /// ```
    /// # use ironwarp::{npz, prelude::*};
    /// let x = Array::from_slice(&Device::best(), &[1.0f32, 2.0])?;
    /// let mut bytes = Vec::new();
    /// npz::write(&mut bytes, &[("x", &x)])?;
    /// assert_eq!(npz::Reader::new(std::io::Cursor::new(bytes))?.names(), ["x"]);
    /// # Ok::<(), ironwarp::Error>(())
    /// ```
    pub fn new(reader: R) -> Result<Self> {
        during("npz::Reader::new", || Self::list(reader, None))
    }

    /// Sets how many bytes the loaded arrays may expand to in all, with their headers of about 128
    /// bytes. One that is loaded twice counts once. `u64::MAX` lifts the limit.
    ///
    /// ```
    /// # use ironwarp::{ErrorKind, npz, prelude::*};
    /// # let x = Array::from_slice(&Device::best(), &[1.0f32, 2.0])?;
    /// # let mut bytes = Vec::new();
    /// # npz::write(&mut bytes, &[("x", &x)])?;
    /// # let archive = npz::Reader::new(std::io::Cursor::new(bytes))?;
    /// let error = archive.with_limit(4).load::<f32>(&Device::best(), "x").unwrap_err();
    /// assert_eq!(error.kind(), ErrorKind::TooLarge);
    /// # Ok::<(), ironwarp::Error>(())
    /// ```
    #[must_use]
    pub fn with_limit(self, bytes: u64) -> Self {
        Self {
            limit: bytes,
            ..self
        }
    }

    /// The names of the arrays, in the archive's order. NumPy names those that were given without
    /// a keyword `arr_0`, `arr_1` and so on.
    ///
    /// ```
    /// # use ironwarp::{npz, prelude::*};
    /// # let x = Array::from_slice(&Device::best(), &[1.0f32, 2.0])?;
    /// # let mut bytes = Vec::new();
    /// # npz::write(&mut bytes, &[("x", &x)])?;
    /// # let mut archive = npz::Reader::new(std::io::Cursor::new(bytes))?;
    /// assert_eq!(archive.names(), ["x"]);
    /// # Ok::<(), ironwarp::Error>(())
    /// ```
    pub fn names(&self) -> Vec<String> {
        self.names.clone()
    }

    /// NumPy's name for an array's type, such as `"float32"` or `"bool"`. A type that can't be
    /// loaded has the file's code, such as `"<U2"`. Only the header is read.
    ///
    /// ```
    /// # use ironwarp::{npz, prelude::*};
    /// # let x = Array::from_slice(&Device::best(), &[1.0f32, 2.0])?;
    /// # let mut bytes = Vec::new();
    /// # npz::write(&mut bytes, &[("x", &x)])?;
    /// # let mut archive = npz::Reader::new(std::io::Cursor::new(bytes))?;
    /// assert_eq!(archive.dtype("x")?, "float32");
    /// # Ok::<(), ironwarp::Error>(())
    /// ```
    pub fn dtype(&mut self, name: &str) -> Result<String> {
        Ok(self.describe("npz::Reader::dtype", name)?.0)
    }

    /// An array's shape. Only the header is read.
    ///
    /// ```
    /// # use ironwarp::{npz, prelude::*};
    /// # let x = Array::from_slice(&Device::best(), &[1.0f32, 2.0])?;
    /// # let mut bytes = Vec::new();
    /// # npz::write(&mut bytes, &[("x", &x)])?;
    /// # let mut archive = npz::Reader::new(std::io::Cursor::new(bytes))?;
    /// assert_eq!(archive.shape("x")?, [2]);
    /// # Ok::<(), ironwarp::Error>(())
    /// ```
    pub fn shape(&mut self, name: &str) -> Result<Vec<usize>> {
        Ok(self.describe("npz::Reader::shape", name)?.1)
    }

    /// Reads the array called `name` onto `device`. After an error, the others can still be read.
    ///
    /// # Errors
    ///
    /// [`ErrorKind::InvalidArgument`] if there is none, [`ErrorKind::Type`] if it holds another
    /// type, [`ErrorKind::TooLarge`] if it would pass the limit, and [`ErrorKind::Io`] if it is
    /// damaged: its checksum is wrong, or it expands to more than the archive declares.
    ///
    /// ```
    /// # use ironwarp::{npz, prelude::*};
    /// # let x = Array::from_slice(&Device::best(), &[1.0f32, 2.0])?;
    /// # let mut bytes = Vec::new();
    /// # npz::write(&mut bytes, &[("x", &x)])?;
    /// # let mut archive = npz::Reader::new(std::io::Cursor::new(bytes))?;
    /// assert_eq!(archive.load::<f32>(&Device::best(), "x")?.to_vec()?, [1.0, 2.0]);
    /// assert!(archive.load::<i32>(&Device::best(), "x").is_err());
    /// # Ok::<(), ironwarp::Error>(())
    /// ```
    pub fn load<T: Storable>(&mut self, device: &Device, name: &str) -> Result<Array<T>> {
        self.with_member("npz::Reader::load", name, |this, index| {
            let size = this.zip.by_index_data(index).map_err(zip_error)?.size();
            let expanded = this.expanded_with(index, size)?;
            let mut member = open_member(&mut this.zip, index)?;
            // So the limit holds for the bytes that come out, even if `size` is a lie.
            let mut declared = member.by_ref().take(size);
            let header = Header::read::<T>(&mut declared)?;
            header.check_held::<T>(declared.limit())?;
            let values = vec_with_capacity(header.layout.len())?;
            let array = read_array(device, &header, &mut declared, values)?;
            // The checksum is tested only by a read at the end.
            io::copy(&mut declared, &mut io::sink()).map_err(io_error)?;
            if append(&mut member, 1, &mut Vec::new())? > 0 {
                fail!(Io, "it expands to more than its declared {size} bytes");
            }
            this.expanded = expanded;
            this.counted.insert(index);
            Ok(array)
        })
    }

    fn list(reader: R, path: Option<PathBuf>) -> Result<Self> {
        let mut reader = BufReader::new(reader);
        let len = reader.seek(SeekFrom::End(0)).map_err(|error| {
            let cause = format!("an archive is read from its end, which a pipe can't do: {error}");
            Error::new(ErrorKind::Io, cause)
        })?;
        reader.rewind().map_err(io_error)?;
        check_is_zip(&mut reader)?;
        let zip = ZipArchive::new(reader).map_err(|error| {
            let cause = format!("it is truncated, or the list at its end is damaged: {error}");
            Error::new(ErrorKind::Io, cause)
        })?;
        let mut names = Vec::new();
        for name in zip.file_names() {
            let name = name.map_err(zip_error)?;
            // Other programs list folders too.
            if !name.ends_with('/') {
                names.push(name.strip_suffix(".npy").unwrap_or(&name).to_owned());
            }
        }
        Ok(Self {
            zip,
            path,
            names,
            limit: len.saturating_add(DEFAULT_GROWTH),
            counted: HashSet::new(),
            expanded: 0,
        })
    }

    /// What counts against the limit, with one more member of `size` bytes.
    fn expanded_with(&self, index: usize, size: u64) -> Result<u64> {
        let is_counted = self.counted.contains(&index);
        let others = self.expanded - if is_counted { size } else { 0 };
        match others.checked_add(size) {
            Some(total) if total <= self.limit => Ok(total),
            _ => fail!(
                TooLarge,
                "it expands to {size} bytes, and those loaded before to {others}, past the limit \
                 of {} in all; raise that with `with_limit`",
                self.limit
            ),
        }
    }

    fn describe(&mut self, operation: &'static str, name: &str) -> Result<(String, Vec<usize>)> {
        self.with_member(operation, name, |this, index| {
            header::describe(&mut open_member(&mut this.zip, index)?)
        })
    }

    /// Runs `body` with the index of the array `name`, and says in its error where that is.
    fn with_member<V>(
        &mut self,
        operation: &'static str,
        name: &str,
        body: impl FnOnce(&mut Self, usize) -> Result<V>,
    ) -> Result<V> {
        let result = self
            .index_of(name)
            .and_then(|index| body(self, index).map_err(|error| about(name, error)));
        during(operation, || match &self.path {
            Some(path) => result.map_err(|error| about(path, error)),
            None => result,
        })
    }

    /// As in NumPy, the extension may be given, and a member may lack it.
    fn index_of(&self, name: &str) -> Result<usize> {
        let index = self.zip.index_for_name(&format!("{name}.npy"));
        let Some(index) = index.or_else(|| self.zip.index_for_name(name)) else {
            let count = self.names.len();
            let listed = &self.names[..count.min(MOST_LISTED)];
            let more = if count > MOST_LISTED { " and more" } else { "" };
            fail!(
                InvalidArgument,
                "it has no array {name:?}, but {listed:?}{more}"
            );
        };
        Ok(index)
    }
}

impl<R> fmt::Debug for Reader<R> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Reader")
            .field("path", &self.path)
            .field("names", &self.names)
            .field("limit", &self.limit)
            .finish_non_exhaustive()
    }
}

fn open_member<R: Read + Seek>(zip: &mut ZipArchive<R>, index: usize) -> Result<ZipFile<'_, R>> {
    let member = zip.by_index(index).map_err(zip_error)?;
    // Other methods may be there through another crate's features, and allocate what they are told.
    if !matches!(member.compression(), Stored | Deflated) {
        fail!(
            Io,
            "its compression is not deflate, the only one that NumPy writes; zip it again with that"
        );
    }
    Ok(member)
}

fn check_is_zip(reader: &mut dyn Read) -> Result<()> {
    let mut start = Vec::new();
    append(reader, header::MAGIC.len(), &mut start)?;
    match start[..] {
        [b'P'] | [b'P', b'K', ..] => Ok(()),
        [] => fail!(Io, "it is empty"),
        _ if start == header::MAGIC => fail!(Io, "it is an .npy file; read it with `npy::load`"),
        _ => fail!(
            Io,
            "it is not an .npz archive: it starts with \"{}\"",
            start.escape_ascii()
        ),
    }
}

fn zip_error(error: ZipError) -> Error {
    Error::new(ErrorKind::Io, error)
}

//! The header of an `.npy` file. ndarray-npy parses it; this decides what we accept, and says why not.

use std::fmt::Display;
use std::io::Read;

use ironwarp_kernels::scalar::DType;
use ndarray_npy::npy::header::{self as format, ParseHeaderError, ReadHeaderError};

use super::append;
use crate::error::fail;
use crate::plan::layout::Layout;
use crate::{Error, ErrorKind, Result, Storable};

pub(crate) const MAGIC: &[u8] = b"\x93NUMPY";
/// NumPy's own limit. The parser allocates whatever length it is told.
const LONGEST_TEXT: usize = 10_000;
/// How much of a header a message repeats.
const LONGEST_QUOTE: usize = 200;
const FORM: &str = "{'descr': '<f4', 'fortran_order': False, 'shape': (3,)}";

/// NumPy's name for each type, and its code without the byte order.
const TYPES: [(DType, &str, &str); 14] = [
    (DType::Bool, "bool", "b1"),
    (DType::U8, "uint8", "u1"),
    (DType::U16, "uint16", "u2"),
    (DType::U32, "uint32", "u4"),
    (DType::U64, "uint64", "u8"),
    (DType::I8, "int8", "i1"),
    (DType::I16, "int16", "i2"),
    (DType::I32, "int32", "i4"),
    (DType::I64, "int64", "i8"),
    (DType::F16, "float16", "f2"),
    (DType::F32, "float32", "f4"),
    (DType::F64, "float64", "f8"),
    (DType::ComplexF32, "complex64", "c8"),
    (DType::ComplexF64, "complex128", "c16"),
];

pub(crate) struct Header {
    /// The row-major layout of the array's shape.
    pub(crate) layout: Layout,
    pub(super) is_column_major: bool,
    pub(super) is_big_endian: bool,
}

impl Header {
    /// Reads up to the first element, which must be a `T`.
    pub(crate) fn read<T: Storable>(reader: &mut dyn Read) -> Result<Self> {
        let wanted = code_of(T::DTYPE)?;
        let header = read_header(reader)?;
        let (descriptor, code) = type_in(&header)?;
        if code != wanted {
            return other_type(descriptor, code, T::DTYPE.name());
        }
        Ok(Self {
            layout: Layout::packed(&header.shape)?,
            is_column_major: header.layout.is_fortran(),
            is_big_endian: descriptor.starts_with('>')
                || cfg!(target_endian = "big") && !descriptor.starts_with('<'),
        })
    }

    /// Refuses a file that has too few bytes after the header.
    pub(crate) fn check_held<T: Storable>(&self, held: u64) -> Result<()> {
        let needed = self.layout.len() as u128 * size_of::<T>() as u128;
        if u128::from(held) < needed {
            let (shape, name) = (self.layout.shape(), T::DTYPE.name());
            fail!(
                Io,
                "it is truncated: shape {shape:?} of {name} needs {needed} bytes, but {held} follow the header"
            );
        }
        Ok(())
    }
}

/// Reads a header of any type. Gives NumPy's name for it, or the file's code if we lack the type,
/// and the shape.
#[cfg(feature = "npz")]
pub(crate) fn describe(reader: &mut dyn Read) -> Result<(String, Vec<usize>)> {
    let header = read_header(reader)?;
    let (descriptor, code) = type_in(&header)?;
    let known = TYPES.iter().find(|(.., known)| *known == code);
    let name = known.map_or(descriptor, |(_, name, _)| name);
    Ok((name.to_owned(), header.shape))
}

/// The type's code, with the byte order and without.
fn type_in(header: &format::Header) -> Result<(&str, &str)> {
    let Some(descriptor) = header.type_descriptor.as_string() else {
        fail!(
            Io,
            "the header's dtype, {}, is not a string",
            header.type_descriptor
        );
    };
    let code = descriptor.strip_prefix(['<', '>', '=', '|']);
    Ok((descriptor, code.unwrap_or(descriptor)))
}

/// The header of a little-endian, row-major array.
pub(super) fn encode<T: Storable>(shape: &[usize]) -> Result<Vec<u8>> {
    let order = if size_of::<T>() == 1 { '|' } else { '<' };
    let header = format::Header {
        type_descriptor: format!("'{order}{}'", code_of(T::DTYPE)?)
            .parse()
            .map_err(malformed)?,
        layout: format::Layout::Standard,
        shape: shape.to_vec(),
    };
    header.to_bytes().map_err(malformed)
}

/// NumPy's code for a type, without the byte order.
pub(crate) fn code_of(dtype: DType) -> Result<&'static str> {
    let Some(&(.., code)) = TYPES.iter().find(|(known, ..)| *known == dtype) else {
        fail!(
            Type,
            "NumPy has no {}; use f32 in the file, and `cast`",
            dtype.name()
        );
    };
    Ok(code)
}

fn other_type<R>(descriptor: &str, code: &str, wanted: &str) -> Result<R> {
    if let Some((dtype, name, _)) = TYPES.iter().find(|(.., known)| *known == code) {
        let held = dtype.name();
        fail!(
            Type,
            "it holds {name} ({descriptor:?}), not {wanted}; read it as {held}, then `cast`"
        );
    }
    if code.starts_with('O') {
        fail!(
            Type,
            "it holds pickled Python objects, not {wanted}; save an array of numbers"
        );
    }
    fail!(
        Type,
        "it holds dtype {descriptor:?}, not {wanted}; only bool, and integers, floats and complex parts of up to 64 bits, can be read, under codes such as \"<f4\""
    );
}

/// Parses the header, once that is known to be safe.
fn read_header(reader: &mut dyn Read) -> Result<format::Header> {
    let mut bytes = Vec::new();
    append(reader, MAGIC.len(), &mut bytes)?;
    match bytes[..] {
        [] => fail!(Io, "it is empty"),
        _ if MAGIC.starts_with(&bytes) => {}
        [b'P', b'K', 3 | 5, ..] => fail!(
            Io,
            "it is a zip archive, such as an .npz; open it with `npz::Reader`, of the feature `npz`"
        ),
        [0x80, 2..=5, ..] => fail!(Io, "it is a Python pickle; write it with `numpy.save`"),
        _ => fail!(
            Io,
            "it is not an .npy file: it starts with \"{}\"",
            bytes.escape_ascii()
        ),
    }
    let length_bytes = match *append_all(reader, 2, &mut bytes)? {
        [1, 0] => 2,
        [2 | 3, 0] => 4,
        ref version => fail!(
            Io,
            "its format version is {}.{}, not 1.0 to 3.0",
            version[0],
            version[1]
        ),
    };
    let length = append_all(reader, length_bytes, &mut bytes)?
        .iter()
        .rfold(0, |high, &low| high << 8 | usize::from(low));
    if length > LONGEST_TEXT {
        fail!(
            Io,
            "its header claims {length} bytes, past the limit of {LONGEST_TEXT}"
        );
    }
    let start = bytes.len();
    if !is_flat(append_all(reader, length, &mut bytes)?) {
        return Err(unparsed(&bytes[start..]));
    }
    blank_long_suffixes(&mut bytes[start..]);
    format::Header::from_reader(&mut &bytes[..]).map_err(|error| match error {
        // The parser's own message lists the rules of its grammar, over several lines.
        ReadHeaderError::Parse(ParseHeaderError::DictParse(_)) => unparsed(&bytes[start..]),
        // The parser misspells this key.
        ReadHeaderError::Parse(ParseHeaderError::MissingKey(key)) if key == "shaper" => {
            bad_header("is malformed (missing key: shape)", &bytes[start..])
        }
        ReadHeaderError::Parse(cause) => {
            bad_header(format_args!("is malformed ({cause})"), &bytes[start..])
        }
        other => malformed(other),
    })
}

/// A plain array has two brackets: the dictionary's and the shape's. Counting them comes first, as
/// the parser recurses and backtracks at each.
fn is_flat(text: &[u8]) -> bool {
    let brackets = text.iter().filter(|byte| b"{[(".contains(byte));
    // As in `<M8[ns]`. Outside a string, the parser stops at the letter.
    let units_of_time = text
        .windows(3)
        .filter(|code| matches!(code, [b'M' | b'm', b'8', b'[']));
    brackets.count() - units_of_time.count() <= 2
}

/// Says what is wrong with a header that the parser can't take.
fn unparsed(header: &[u8]) -> Error {
    let text = String::from_utf8_lossy(header).replace('"', "'");
    if text.replace(' ', "").contains("'descr':[") {
        let cause = "it holds a structured array; save each field by itself";
        return Error::new(ErrorKind::Type, cause);
    }
    let outside_strings = text.split('\'').step_by(2);
    let name = outside_strings
        .flat_map(|part| part.split(|c: char| !c.is_ascii_alphanumeric() && !"._".contains(c)))
        .filter(|word| word.starts_with(char::is_alphabetic))
        .find(|word| !["True", "False", "None"].contains(word));
    match name {
        // With an odd number of quotes, there is no telling what is in a string.
        Some(name) if text.matches('\'').count().is_multiple_of(2) => bad_header(
            format_args!(
                "has `{name:.LONGEST_QUOTE$}` where only a plain number, string, True or False \
                 may stand, so the program that wrote it is at fault"
            ),
            header,
        ),
        _ => bad_header(format_args!("is not of the form {FORM}"), header),
    }
}

fn bad_header(fault: impl Display, header: &[u8]) -> Error {
    let text = String::from_utf8_lossy(header);
    let quote = text.trim_end_matches([' ', '\n']).chars();
    let quote: String = quote.take(LONGEST_QUOTE).collect();
    malformed(format_args!("its header {fault}: {quote:?}"))
}

/// Python 2 may write a shape as `(2L, 3L)`.
fn blank_long_suffixes(text: &mut [u8]) {
    for place in 1..text.len() {
        if text[place] == b'L' && text[place - 1].is_ascii_digit() {
            text[place] = b' ';
        }
    }
}

/// Appends exactly `count` bytes, and gives them.
fn append_all<'b>(reader: &mut dyn Read, count: usize, bytes: &'b mut Vec<u8>) -> Result<&'b [u8]> {
    if append(reader, count, bytes)? < count {
        fail!(
            Io,
            "it is truncated: it ends in its header, after {} bytes",
            bytes.len()
        );
    }
    Ok(&bytes[bytes.len() - count..])
}

fn malformed(cause: impl Display) -> Error {
    Error::new(ErrorKind::Io, cause)
}

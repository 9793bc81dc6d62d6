//! The table that tells a kernel which type each formatting function is for.
//!
//! A row is the function's address, and a `Description` of `ironwarp_kernels::mailbox`.

use crate::link::variable;
use crate::ptx::Item;

pub(crate) const TABLE: &str = "ironwarp_formatters";

/// Each trait of `core::fmt`, with its letter.
const STYLES: [(&str, u8); 9] = [
    ("Display", b' '),
    ("Debug", b'?'),
    ("LowerHex", b'x'),
    ("UpperHex", b'X'),
    ("Octal", b'o'),
    ("Binary", b'b'),
    ("LowerExp", b'e'),
    ("UpperExp", b'E'),
    ("Pointer", b'p'),
];

#[derive(Debug, Default, PartialEq)]
struct Description {
    references: u8,
    shape: u8,
    class: u8,
    size: u8,
    style: u8,
    count: usize,
    /// What is shown for a type whose values can't be.
    name: Option<String>,
}

/// The class and the size of a type that the host can format.
fn number(name: &str) -> Option<(u8, u8)> {
    Some(match name {
        "bool" => (b'b', 1),
        "char" => (b'c', 4),
        "usize" | "isize" => (name.as_bytes()[0], 8),
        "half::binary16::f16" => (b'h', 2),
        "half::bfloat::bf16" => (b'g', 2),
        "f32" => (b'f', 4),
        "f64" => (b'f', 8),
        _ => {
            let bits: u8 = name.strip_prefix(['i', 'u'])?.parse().ok()?;
            (name.as_bytes()[0], bits / 8)
        }
    })
}

/// From a path such as `<&[f32] as core::fmt::Debug>::fmt`.
fn describe(path: &str) -> Option<Description> {
    let inner = path.strip_prefix('<')?.strip_suffix(">::fmt")?;
    let (whole, style) = inner.rsplit_once(" as core::fmt::")?;
    let style = STYLES.iter().find(|&&(name, _)| name == style)?.1;
    let (mut referent, mut references) = (whole, 0u8);
    while let Some(rest) = referent.strip_prefix('&') {
        (referent, references) = (rest.trim_start_matches("mut "), references + 1);
    }
    let known = |references, shape, (class, size), count| Description {
        references,
        shape,
        class,
        size,
        style,
        count,
        name: None,
    };
    // The last reference to something unsized is the value that is read.
    let wide = |shape, item| Some(known(references.checked_sub(1)?, shape, item, 0));
    let is_address = referent.starts_with('*') && number(referent.rsplit(' ').next()?).is_some();
    let list = referent
        .strip_prefix('[')
        .and_then(|rest| rest.strip_suffix(']'));
    let described = match (referent, list.map(|list| (list, list.split_once("; ")))) {
        _ if style == b'p' && references > 0 => None,
        _ if is_address => Some(Description {
            style: b'p',
            ..known(references, b'1', (b'u', 8), 1)
        }),
        ("str", _) => wide(b's', (b's', 1)),
        ("dyn core::fmt::Debug" | "dyn core::fmt::Display", _) => wide(b'd', (0, 0)),
        ("core::fmt::Arguments", _) => Some(known(references, b'n', (0, 0), 0)),
        (_, Some((_, Some((item, len))))) => (number(item).zip(len.parse().ok()))
            .map(|(item, len): (_, usize)| known(references, b'a', item, len.min(0xff_ffff))),
        (_, Some((item, None))) => number(item).and_then(|item| wide(b's', item)),
        _ => number(referent).map(|item| known(references, b'1', item, 1)),
    };
    Some(described.unwrap_or_else(|| {
        let name = format!("<{referent}>");
        Description {
            shape: b'?',
            count: name.len(),
            name: Some(name),
            ..Description::default()
        }
    }))
}

pub(crate) fn is_formatter(function: &Item) -> bool {
    function
        .path()
        .is_some_and(|path| describe(&path).is_some())
}

/// Whether it is a method of `fmt::Write`.
pub(crate) fn is_writer(function: &Item) -> bool {
    (function.path()).is_some_and(|path| path.contains(" as core::fmt::Write>"))
}

/// The table of those `functions` that format, each with its address, after the names that it holds.
pub(crate) fn table<'m>(functions: impl Iterator<Item = (&'m Item, String)>) -> Vec<Item> {
    let (mut variables, mut words) = (Vec::new(), Vec::new());
    for (function, address) in functions {
        let Some(row) = function.path().and_then(|path| describe(&path)) else {
            continue;
        };
        let [low, middle, high, ..] = row.count.to_le_bytes();
        let (references, shape, class) = (row.references, row.shape, row.class);
        let packed = [
            references, shape, class, row.size, row.style, low, middle, high,
        ];
        let name = row.name.map_or("0".to_owned(), |text| {
            let symbol = format!("ironwarp_type_{}", variables.len());
            let bytes: Vec<String> = text.bytes().map(|byte| byte.to_string()).collect();
            let (len, bytes) = (bytes.len(), bytes.join(", "));
            let definition = format!(".global .align 1 .b8 {symbol}[{len}] = {{{bytes}}};\n");
            variables.push(variable(&symbol, definition));
            format!("generic({symbol})")
        });
        words.extend([address, format!("{:#x}", u64::from_le_bytes(packed)), name]);
    }
    words.extend(["0"; 3].map(str::to_owned));
    let (len, words) = (words.len(), words.join(", "));
    let definition = format!(".global .align 8 .u64 {TABLE}[{len}] = {{{words}}};\n");
    variables.push(variable(TABLE, definition));
    variables
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reads_types_from_paths() {
        for (kind, style, expected) in [
            ("usize", "Display", (0, '1', 'u', 8, ' ', 1)),
            ("&&mut i128", "LowerHex", (2, '1', 'i', 16, 'x', 1)),
            ("&str", "Debug", (0, 's', 's', 1, '?', 0)),
            ("&&[f32]", "Debug", (1, 's', 'f', 4, '?', 0)),
            ("&[u8; 3]", "Debug", (1, 'a', 'u', 1, '?', 3)),
            ("*const f32", "Debug", (0, '1', 'u', 8, 'p', 1)),
            ("&dyn core::fmt::Debug", "Debug", (0, 'd', '\0', 0, '?', 0)),
            ("core::fmt::Arguments", "Display", (0, 'n', '\0', 0, ' ', 0)),
        ] {
            let row = describe(&format!("<{kind} as core::fmt::{style}>::fmt")).unwrap();
            let [shape, class, style] = [row.shape, row.class, row.style].map(char::from);
            let found = (row.references, shape, class, row.size, style, row.count);
            assert_eq!(found, expected, "{kind}");
        }
    }

    #[test]
    fn other_types_are_named_and_never_read() {
        for kind in ["units::Metres", "[[u8; 2]; 2]", "[units::Metres]", "str"] {
            let row = describe(&format!("<{kind} as core::fmt::Debug>::fmt")).unwrap();
            assert_eq!((row.shape, row.references), (b'?', 0));
            assert_eq!(row.name.unwrap(), format!("<{kind}>"));
        }
        assert_eq!(describe("<u8 as core::clone::Clone>::clone"), None);
    }
}

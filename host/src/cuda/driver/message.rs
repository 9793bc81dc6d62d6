//! Formats the values that a GPU thread posted, as `core::fmt` would have.

use half::{bf16, f16};
use ironwarp_kernels::arch::format::flags;
use ironwarp_kernels::mailbox::{MESSAGE_BYTES, Message, Piece};

use crate::plan::Panic;

/// The text that a `print!` or `println!` asked for.
pub(super) fn line(message: &Message) -> String {
    formatted(message, 0) + if message.ends_line == 0 { "" } else { "\n" }
}

pub(super) fn panic(message: &Message) -> Panic {
    let file = pieces(message).next().unwrap_or_default();
    let [line, column] = message.position;
    Panic {
        location: Some(format!("{file}:{line}:{column}")),
        thread: Some((message.thread, message.block)),
        message: formatted(message, 1),
    }
}

fn formatted(message: &Message, first_piece: usize) -> String {
    let text: String = pieces(message).skip(first_piece).collect();
    text + if message.is_cut == 0 { "" } else { "[...]" }
}

/// An unsafe kernel could have written anything here, so every length is checked.
fn pieces(message: &Message) -> impl Iterator<Item = String> {
    let mut rest = &message.bytes[..MESSAGE_BYTES.min(message.len as usize)];
    std::iter::from_fn(move || {
        let (heading, after) = rest.split_at_checked(size_of::<Piece>())?;
        let piece: Piece = bytemuck::pod_read_unaligned(heading);
        let data = after.get(..piece.len as usize)?;
        rest = after
            .get(data.len().next_multiple_of(4)..)
            .unwrap_or_default();
        Some(render(piece, data))
    })
}

fn render(piece: Piece, data: &[u8]) -> String {
    if piece.class == b's' {
        return text(piece, &String::from_utf8_lossy(data));
    }
    let items = data.chunks_exact(piece.size.clamp(1, 16).into());
    let items: Vec<String> = items.map(|bytes| single(piece, bytes)).collect();
    if piece.is_list == 0 {
        items.concat()
    } else if has(piece, flags::ALTERNATE) && !items.is_empty() {
        format!("[\n    {},\n]", items.join(",\n    "))
    } else {
        format!("[{}]", items.join(", "))
    }
}

fn has(piece: Piece, flag: u32) -> bool {
    piece.flags & flag != 0
}

fn precision(piece: Piece) -> Option<usize> {
    has(piece, flags::PRECISION).then_some(piece.precision.into())
}

fn text(piece: Piece, text: &str) -> String {
    match piece.style {
        b'?' => format!("{text:?}"),
        _ => {
            let kept = text.chars().take(precision(piece).unwrap_or(usize::MAX));
            padded(piece, kept.collect(), false)
        }
    }
}

fn single(piece: Piece, bytes: &[u8]) -> String {
    let mut wide = [0; 16];
    wide[..bytes.len()].copy_from_slice(bytes);
    let (bits, unused) = (u128::from_le_bytes(wide), 128 - 8 * bytes.len());
    macro_rules! styled {
        ($value:expr, $($style:pat => $letter:literal),*) => {
            match (piece.style, precision(piece)) {
                $(($style, Some(digits)) => format!(concat!("{:.*", $letter, "}"), digits, $value),
                ($style, None) => format!(concat!("{:", $letter, "}"), $value),)*
            }
        };
    }
    macro_rules! float {
        ($value:expr) => {
            number(piece, styled!($value, b'e' => "e", b'E' => "E", b'?' => "?", _ => ""))
        };
    }
    match (piece.class, bytes.len(), radix(piece, bits)) {
        (b'b', ..) => text(
            Piece {
                style: b' ',
                ..piece
            },
            &(bits != 0).to_string(),
        ),
        (b'c', ..) => {
            let character = char::from_u32(bits as u32).unwrap_or(char::REPLACEMENT_CHARACTER);
            match piece.style {
                b'?' => format!("{character:?}"),
                _ => text(piece, &character.to_string()),
            }
        }
        (b'h', ..) => float!(f16::from_bits(bits as u16).to_f32()),
        (b'g', ..) => float!(bf16::from_bits(bits as u16).to_f32()),
        (b'f', 4, _) => float!(f32::from_bits(bits as u32)),
        (b'f', ..) => float!(f64::from_bits(bits as u64)),
        (.., Some(digits)) => number(piece, digits),
        (b'i', ..) => {
            let value = (bits << unused).cast_signed() >> unused;
            number(piece, styled!(value, b'e' => "e", b'E' => "E", _ => ""))
        }
        _ => number(piece, styled!(bits, b'e' => "e", b'E' => "E", _ => "")),
    }
}

/// An integer's digits, if they are not decimal.
fn radix(piece: Piece, bits: u128) -> Option<String> {
    let (prefix, digits) = match piece.style {
        b'?' if has(piece, flags::DEBUG_LOWER_HEX) => ("0x", format!("{bits:x}")),
        b'?' if has(piece, flags::DEBUG_UPPER_HEX) => ("0x", format!("{bits:X}")),
        b'x' | b'p' => ("0x", format!("{bits:x}")),
        b'X' => ("0x", format!("{bits:X}")),
        b'o' => ("0o", format!("{bits:o}")),
        b'b' => ("0b", format!("{bits:b}")),
        _ => return None,
    };
    let is_marked = has(piece, flags::ALTERNATE) || piece.style == b'p';
    Some(if is_marked {
        prefix.to_owned() + &digits
    } else {
        digits
    })
}

/// Adds the sign and the padding, which a format string can't take as arguments.
fn number(piece: Piece, mut digits: String) -> String {
    if has(piece, flags::PLUS) && !digits.starts_with(['-', 'N']) {
        digits.insert(0, '+');
    }
    if !has(piece, flags::ZERO) {
        return padded(piece, digits, true);
    }
    let unsigned = digits.trim_start_matches(['+', '-']);
    let is_marked = has(piece, flags::ALTERNATE) && radix(piece, 0).is_some() && unsigned.len() > 2;
    let is_float = matches!(piece.class, b'f' | b'g' | b'h');
    let start = digits.len() - unsigned.len() + if is_marked && !is_float { 2 } else { 0 };
    digits.insert_str(start, &"0".repeat(shortfall(piece, &digits)));
    digits
}

fn shortfall(piece: Piece, text: &str) -> usize {
    let width = if has(piece, flags::WIDTH) {
        piece.width.into()
    } else {
        0usize
    };
    width.saturating_sub(text.chars().count())
}

fn padded(piece: Piece, text: String, is_number: bool) -> String {
    let spare = shortfall(piece, &text);
    let before = match piece.flags >> flags::ALIGNMENT_SHIFT & 3 {
        1 => spare,
        2 => spare / 2,
        3 if is_number => spare,
        _ => 0,
    };
    let fill = char::from_u32(piece.flags & flags::FILL)
        .unwrap_or(' ')
        .to_string();
    fill.repeat(before) + &text + &fill.repeat(spare - before)
}

#[cfg(test)]
mod tests {
    use std::fmt::{self, Arguments, Debug};

    use ironwarp_kernels::arch::format;
    use ironwarp_kernels::mailbox::{Description, Writer, shape};

    use super::*;

    /// The formatting function of a message's first value.
    fn function(sample: Arguments<'_>) -> usize {
        // SAFETY: the layout that the code under test has checked: the template, and then the
        // arguments, each a value and a function.
        unsafe { (*std::mem::transmute::<Arguments<'_>, [*const [usize; 2]; 2]>(sample)[1])[1] }
    }

    /// Stands for the builder's table. The optimiser merges functions of equal code, so no two of
    /// these are for the same bits in the same style.
    fn describe(address: usize) -> Option<&'static Description> {
        let mut rows = Vec::new();
        macro_rules! rows {
        ($($value:expr, $shape:ident $class:literal $size:literal $count:literal: $($style:literal)*;)*) => {$($(
            rows.push((function(format_args!(concat!("{:", $style, "}"), std::hint::black_box($value))), Description {
                references: 0,
                shape: shape::$shape,
                class: $class,
                size: $size,
                style: $style.bytes().next().unwrap_or(b' '),
                count: [$count, 0, 0],
                name: std::ptr::null(),
            }));
        )*)*};
    }
        rows! {
            0i32, SINGLE b'i' 4 1: "" "?" "x" "X" "o" "b" "e";
            0u64, SINGLE b'u' 8 1: "" "?";
            0i128, SINGLE b'i' 16 1: "";
            0f32, SINGLE b'f' 4 1: "" "?" "e";
            0f64, SINGLE b'f' 8 1: "" "?" "E";
            f16::ONE, SINGLE b'h' 2 1: "";
            true, SINGLE b'b' 1 1: "";
            'a', SINGLE b'c' 4 1: "" "?";
            "", SLICE b's' 1 0: "" "?";
            [0f32; 3], ARRAY b'f' 4 3: "?";
            &[0i16][..], SLICE b'i' 2 0: "?";
            &0 as &dyn Debug, OBJECT 0 0 0: "?";
            format_args!(""), NESTED 0 0 0: "";
        }
        rows.into_iter()
            .find(|row| row.0 == address)
            .map(|row| &*Box::leak(Box::new(row.1)))
    }

    fn posted(text: Arguments<'_>) -> String {
        // SAFETY: a message is integers, this one is ours, and the table is true.
        unsafe {
            let mut message: Message = std::mem::zeroed();
            let mut writer = Writer::new(&raw mut message);
            format::write(&mut writer, &text, describe);
            writer.finish();
            line(&message)
        }
    }

    macro_rules! agree {
    ($value:expr, $($format:literal)*) => {$(
        assert_eq!(posted(format_args!($format, $value)), format!($format, $value), $format, $value);
    )*};
}

    #[test]
    fn integers_come_out_as_rust_formats_them() {
        for value in [0, 7, -7, 1200, i32::MIN, i32::MAX] {
            agree!(value, "{}" "a{:?}b" "{:+}" "{:6}" "{:<6}|" "{:é^7}" "{:06}" "{:+06}" "{:x}" "{:#X}"
            "{:#010x}" "{:+#012o}" "{:#b}" "{:#06x?}" "{:e}" "{:.1e}" "{0} {0:x}");
        }
        for value in [0, u64::MAX] {
            agree!(value, "{}" "{:>25?}");
        }
        for value in [-1, i128::MIN] {
            agree!(value, "{}");
        }
    }

    #[test]
    fn floats_come_out_as_rust_formats_them() {
        for value in [0.1, -0.0, 1e-40, -2.5, 3e38, f32::INFINITY, f32::NAN] {
            agree!(value, "{}" "{:?}" "{:.3}" "{:+.0}" "{:9.2}" "{:<9.2?}|" "{:09.2}" "{:+e}" "{:12.3e}");
            agree!(f64::from(value), "{}" "{:?}" "{:.20E}");
            agree!(f16::from_f32(value), "{}" "{:7.2}");
        }
    }

    #[test]
    fn text_and_lists_come_out_as_rust_formats_them() {
        for text in ["", "grün\n\"x\""] {
            agree!(text, "{}" "{:?}" "{:12}|" "{:>12.3}");
        }
        for (flag, character) in [(true, 'ß'), (false, '\'')] {
            agree!(flag, "{}" "{:^8}");
            agree!(character, "{}" "{:?}" "{:>3}");
        }
        agree!([1.0f32, -0.25, 3.5], "{:?}" "{:6.1?}" "{:#?}");
        for list in [&[][..], &[-1i16, 300]] {
            agree!(list, "{:?}" "{:04x?}" "{:#?}");
        }
    }

    #[test]
    fn widths_objects_and_inner_messages_are_followed() {
        let (value, width, digits, number) = (2.5f32, 9, 3, 41u64);
        let (object, inner): (&dyn Debug, _) = (&number, format_args!("<{value}>"));
        let message = format_args!("{value:width$.digits$}, {object:?}, {inner}.");
        assert_eq!(posted(message), "    2.500, 41, <2.5>.");
        assert_eq!(posted(format_args!("no values")), "no values");
    }

    #[test]
    fn what_cannot_be_sent_is_marked() {
        struct Unknown;
        impl fmt::Display for Unknown {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.write_str("never called")
            }
        }
        assert_eq!(posted(format_args!("a {} b", Unknown)), "a <?> b");

        let long = "x".repeat(2000);
        let kept = &long[..MESSAGE_BYTES - size_of::<Piece>()];
        assert_eq!(
            posted(format_args!("{} end", long.as_str())),
            format!("{kept}[...]")
        );
    }
}

//! The GPU's side of a message runs on the CPU too. What comes out must be what `format!` gives.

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

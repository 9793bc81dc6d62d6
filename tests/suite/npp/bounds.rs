//! How far our results may be from NPP's.

/// The largest difference of any sample, by operation. Where an operation is compared in several
/// ways, the closest counts. Samples run from 0 to 255 unless the test says otherwise.
#[rustfmt::skip]
pub const BOUNDS: &[(&str, f64)] = &[
    ("scale and bias, f32", 1e-4),
    ("scale and bias, u8", 1.0),
    ("u8 to unit range", 0.0),
    ("unit range to u8", 1.0),
    ("convert to u8", 0.0),
    ("convert to u16", 0.0),
    ("convert to i16", 0.0),
    ("convert to f16", 0.0),
    ("convert u16 to u8", 0.0),
    ("convert i16 to u8", 0.0),
    ("clamp", 0.0),
    ("threshold, truncate", 0.0),
    ("threshold, to zero inverted", 0.0),
    ("threshold, binary", 0.0),
    ("absolute difference, u8", 0.0),
    ("absolute difference, u16", 0.0),
    ("absolute difference, f32", 0.0),
    ("weighted sum, f32", 1e-4),
    ("weighted sum, u8", 1.0),
    ("look-up", 0.0),

    ("grey, u8", 1.0),
    ("grey, f32", 1e-4),
    ("grey with BT.709 weights", 1.0),
    // NPP's "YUV" has the matrix of analogue video, which is none of ours.
    ("NV12ToRGB", 30.0),
    ("NV12ToRGB_709HDTV", 33.0),
    ("NV12ToRGB_709CSC", 1.0),
    ("YUV422ToRGB", 30.0),
    ("YCbCr422ToRGB", 1.0),
    ("channel swap", 0.0),
    ("mirror", 0.0),

    ("minimum and maximum", 0.0),
    ("mean", 1e-6),
    ("standard deviation", 1e-6),

    ("Nearest resize", 0.0),
    ("Bilinear resize", 1.0),
    ("box, u8", 1.0),
    ("box, f32", 1e-4),
    ("Gaussian with NPP's taps", 1.0),
    ("Gaussian with our taps, u8", 2.0),
    ("Gaussian with our taps, f32", 1e-4),
    ("Sobel Horiz, u8 to i16", 0.0),
    ("Sobel Vert, u8 to i16", 0.0),
    ("Sobel Horiz, f32", 2e-4),
    ("Sobel Vert, f32", 2e-4),
];

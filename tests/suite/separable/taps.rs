//! Borders, channels and numbers of taps.

use ironwarp::Border;

use crate::separable::model::{BORDERS, Case, PLAIN, cases, size};
use test_support::Outcome;

/// Also on images that are smaller than the window, where a reflection folds more than once.
fn with_border(border: Border, channels: usize) -> Outcome {
    for (width, height) in [
        (37, 27),
        (1, 1),
        (2, 1),
        (1, 2),
        (2, 3),
        (3, 2),
        (1, 30),
        (30, 1),
    ] {
        let size = size(width, height);
        Case {
            size,
            channels,
            border,
            taps: [9, 7],
            ..PLAIN
        }
        .check::<f32, f32>()?;
    }
    Ok(())
}

fn with_taps(taps: [usize; 2], channels: usize, border: usize) -> Outcome {
    for size in [size(75, taps[1] + 20), size(3, 2)] {
        let border = BORDERS[border];
        Case {
            size,
            channels,
            border,
            taps,
            ..PLAIN
        }
        .check::<u8, f32>()?;
    }
    Ok(())
}

cases! {
    constant_1_channel: with_border(Border::Constant(-3.25), 1);
    constant_2_channels: with_border(Border::Constant(0.0), 2);
    constant_3_channels: with_border(Border::Constant(0.1), 3);
    constant_4_channels: with_border(Border::Constant(1e9), 4);
    replicate_1_channel: with_border(Border::Replicate, 1);
    replicate_2_channels: with_border(Border::Replicate, 2);
    replicate_3_channels: with_border(Border::Replicate, 3);
    replicate_4_channels: with_border(Border::Replicate, 4);
    reflect_1_channel: with_border(Border::Reflect, 1);
    reflect_2_channels: with_border(Border::Reflect, 2);
    reflect_3_channels: with_border(Border::Reflect, 3);
    reflect_4_channels: with_border(Border::Reflect, 4);
    reflect_101_1_channel: with_border(Border::Reflect101, 1);
    reflect_101_2_channels: with_border(Border::Reflect101, 2);
    reflect_101_3_channels: with_border(Border::Reflect101, 3);
    reflect_101_4_channels: with_border(Border::Reflect101, 4);

    one_tap: with_taps([1, 1], 1, 0);
    only_across: with_taps([7, 1], 3, 1);
    only_down: with_taps([1, 7], 2, 2);
    two_taps: with_taps([2, 2], 1, 3);
    even_taps: with_taps([4, 6], 3, 0);
    even_and_odd_taps: with_taps([10, 3], 4, 2);
    fifteen_taps: with_taps([15, 15], 3, 1);
    most_taps_across: with_taps([63, 2], 3, 3);
    most_taps_down: with_taps([2, 63], 1, 0);
    huge_most_taps: with_taps([63, 63], 4, 2);
    huge_widest_halo_between_blocks: Case { size: size(400, 9), channels: 4, taps: [63, 3], ..PLAIN }.check::<u8, u8>();
}

cases! {
    past_the_parameters_of_a_kernel: Case { size: size(1100, 3), taps: [511, 2], ..PLAIN }.check::<u8, f32>();
    a_tall_window: Case { taps: [2, 700], channels: 4, ..PLAIN }.check::<f64, f64>();
    in_two_passes: Case { taps: [512, 3], border: BORDERS[0], ..PLAIN }.check::<u8, u8>();
}

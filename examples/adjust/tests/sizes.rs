//! Resizing, and the note about a blank result.

use ironwarp::Size;

use super::*;

#[test]
fn a_side_that_is_left_out_keeps_the_proportions() {
    let folder = Folder::new();
    folder.save("in.png", &pattern());
    for (size, width, height) in [("24x", 24, 16), ("x3", 5, 3), ("7x90", 7, 90)] {
        folder.run(["in.png", "out.png"], &["--resize", size], 0, &[]);
        assert_eq!(folder.read("out.png").size, Size { width, height });
    }
    folder.run(
        ["in.png", "out.png"],
        &["--resize", "4000000000x"],
        1,
        &["too many"],
    );
    for size in ["x", "0x5", "640", "-1x2", "1x2x3"] {
        assert!(
            Options::try_parse_from(["adjust", "a", "b", "--resize", size]).is_err(),
            "{size}"
        );
    }
}

#[test]
fn hidden_colours_do_not_tint_a_resized_picture() {
    let folder = Folder::new();
    let half_hidden = image::RgbaImage::from_raw(2, 1, vec![200, 0, 0, 254, 0, 255, 0, 0]).unwrap();
    folder.save("in.png", &half_hidden.into());
    folder.run(
        ["in.png", "out.png"],
        &["--resize", "1x1", "--filter", "area"],
        0,
        &[],
    );
    assert_eq!(
        folder.read("out.png").samples,
        Samples::Bytes(vec![200, 0, 0, 127])
    );
}

#[test]
fn the_alpha_of_floats_does_not_overshoot() -> anyhow::Result<()> {
    let size = |width| ironwarp::Size { width, height: 1 };
    let edge = [[[0.5f32, 0.0]; 4], [[0.5, 1.0]; 4]].concat();
    let image =
        ironwarp::Image::from_slice(&ironwarp::Device::best(), edge.as_flattened(), size(8), 2)?;
    let large = crate::resize::resized(&image, 1.0, size(24), ironwarp::Interpolation::Lanczos3)?;
    assert_eq!(
        (
            large.channel_min()?.unwrap()[1],
            large.channel_max()?.unwrap()[1]
        ),
        (0.0, 1.0)
    );
    Ok(())
}

#[test]
fn a_result_that_is_wholly_black_or_white_gets_a_note() {
    let folder = Folder::new();
    folder.save("dim.png", &DynamicImage::ImageLumaA16(pixel(&[2000, 9])));
    folder.run(
        ["dim.png", "out.png"],
        &["--bias", "-10"],
        0,
        &["dim.png: the result is wholly black"],
    );
    folder.run(
        ["dim.png", "out.png"],
        &["--scale", "40"],
        0,
        &["wholly white"],
    );
    assert!(
        !folder
            .run(["dim.png", "out.png"], &["--bias", "-1"], 0, &[])
            .contains("wholly")
    );
}

//! The `image` crate's buffers.

use image::{ImageBuffer, Luma, Rgb, RgbImage};
use ironwarp::prelude::*;
use ironwarp::{ErrorKind, ImageView, ImageViewMut};

use crate::image::harness::size;
use test_support::{Outcome, assert_fails, devices};

#[test]
fn views_share_a_buffers_samples() -> Outcome {
    let mut buffer = RgbImage::from_fn(5, 2, |x, y| Rgb([x as u8, y as u8, 9]));
    let view = ImageView::try_from(&buffer)?;
    assert_eq!(
        (view.as_ptr(), view.size(), view.channels()),
        (buffer.as_ptr(), size(5, 2), 3)
    );
    ImageViewMut::try_from(&mut buffer)?.scale_bias(2.0, 1.0)?;
    assert_eq!(buffer[(4, 1)], Rgb([9, 3, 19]));
    Ok(())
}

#[test]
fn buffers_go_to_a_device_and_back() -> Outcome {
    for device in devices() {
        // Its vector is longer than its pixels.
        let buffer = ImageBuffer::<Luma<u16>, _>::from_raw(3, 2, (1000..1009).collect()).unwrap();
        let image = Image::from_buffer(&device, buffer)?;
        let back = image.to_buffer::<Luma<u16>>()?;
        assert_eq!((back.dimensions(), back[(2, 1)]), ((3, 2), Luma([1005])));
        assert_fails(
            image.to_buffer::<Rgb<u16>>(),
            ErrorKind::Shape,
            &["to_buffer", "1 channels", "RGB"],
        );
    }
    Ok(())
}

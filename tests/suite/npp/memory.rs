//! Our work on NPP's memory and NPP's on ours, with no copies and no waits between them.

use anyhow::Result;
use ironwarp::{ErrorKind, Image, ImageView, Rect, Size};

use crate::common::npp::NppImage;
use crate::npp::comparison::{Lab, with_npp};
use test_support::{assert_bits, assert_fails};

const SQUARE: Size = Size {
    width: 2048,
    height: 2048,
};
const ODD: Size = Size {
    width: 2047,
    ..SQUARE
};

fn whole(Size { width, height }: Size) -> Rect {
    Rect {
        x: 0,
        y: 0,
        width,
        height,
    }
}

fn filled(lab: &Lab, size: Size, value: f32) -> Result<NppImage> {
    let mut image = NppImage::new(&lab.npp, lab.device(), size)?;
    lab.npp.fill(&mut image.view_mut()?, value)?;
    Ok(image)
}

#[track_caller]
fn assert_all(image: ImageView<'_, f32>, value: f32) -> Result<()> {
    assert_bits(
        &image.to_vec()?,
        &vec![value; image.as_array().len()],
        image.size(),
    );
    Ok(())
}

fn six_from_one(size: Size) -> Result<()> {
    with_npp(|lab| {
        let (source, mut target) = (filled(lab, size, 1.0)?, filled(lab, size, 0.0)?);
        source
            .view()?
            .scale_bias_into(&mut target.view_mut()?, 5.0, 1.0)?;
        assert_all(target.view()?, 6.0)?;
        // The views so far have been dropped, and have freed nothing.
        assert_all(source.view()?, 1.0)
    })
}

#[test]
fn we_work_on_npps_images() -> Result<()> {
    six_from_one(SQUARE)
}

#[test]
fn we_work_on_npps_padded_images() -> Result<()> {
    six_from_one(ODD)
}

#[test]
fn pitches_may_differ() -> Result<()> {
    with_npp(|lab| {
        let wide = Size { width: 3000, ..ODD };
        let (source, mut target) = (filled(lab, ODD, 1.0)?, filled(lab, wide, -1.0)?);
        assert_ne!(source.view()?.pitch_bytes(), target.view()?.pitch_bytes());
        source
            .view()?
            .scale_bias_into(&mut target.view_mut()?.roi_mut(whole(ODD))?, 5.0, 1.0)?;
        let rest = Rect {
            x: ODD.width,
            width: wide.width - ODD.width,
            ..whole(ODD)
        };
        assert_all(target.view()?.roi(whole(ODD))?, 6.0)?;
        assert_all(target.view()?.roi(rest)?, -1.0)
    })
}

#[test]
fn npp_reads_and_writes_our_images() -> Result<()> {
    with_npp(|lab| {
        for size in [SQUARE, ODD] {
            let (mut ours, mut theirs) = (
                Image::zeros(lab.device(), size, 1)?,
                filled(lab, size, 0.0)?,
            );
            ours.fill(1.0)?;
            lab.npp
                .scale_bias(&ours, &mut theirs.view_mut()?, 5.0, 1.0)?;
            assert_all(theirs.view()?, 6.0)?;
            lab.npp.scale_bias(&theirs.view()?, &mut ours, 5.0, 1.0)?;
            ours.scale_bias(2.0, 0.0)?;
            assert_all(ours.view(), 62.0)?;
        }
        Ok(())
    })
}

#[test]
fn a_view_past_npps_allocation_is_refused() -> Result<()> {
    with_npp(|lab| {
        let image = filled(lab, SQUARE, 1.0)?;
        let (view, size) = (
            image.view()?,
            Size {
                height: 4096,
                ..SQUARE
            },
        );
        // SAFETY: no view comes of this, and none would be read.
        let tall = unsafe {
            ImageView::from_raw_parts(lab.device(), view.as_ptr(), size, 1, view.pitch_bytes())
        };
        assert_fails(tall, ErrorKind::OutOfBounds, &["allocation"]);
        Ok(())
    })
}

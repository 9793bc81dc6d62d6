//! The API as a first program uses it, with no more type annotations than a user would write.

use approx::assert_relative_eq;
use ironwarp::prelude::*;

use test_support::{Outcome, devices};

#[test]
fn arrays_and_views() -> Outcome {
    for dev in devices() {
        let x = Array::from_slice(&dev, &[1.0f32, 2.0, 3.0, 4.0, 5.0, 6.0])?;
        let mut y = Array::<f32>::zeros(&dev, [6])?;
        y.fill(1.0)?;
        blas::axpy(1.25, &x, &mut y)?;
        blas::axpy(2.0, &x.slice(1..4)?, &mut y.slice_mut(3..)?)?;
        let out: Vec<f32> = y.to_vec()?;
        assert_eq!(out, [2.25, 3.5, 4.75, 10.0, 13.25, 16.5], "{dev}");

        let owned: Array<f32> = Array::from_slice(&dev, &out)?.into_shape([2, 3])?;
        assert_eq!(owned.get([1, 0])?, 10.0, "{dev}");
        let m = x.reshape([2, 3])?;
        let corner = m.slice(1..)?.slice_axis(1, ..2)?;
        assert_eq!(corner.t().to_vec()?, [4.0, 5.0], "{dev}");
        assert_eq!(
            m.permute([1, 0])?.to_vec()?,
            [1.0, 4.0, 2.0, 5.0, 3.0, 6.0],
            "{dev}"
        );
        assert!(m.shape() == [2, 3] && m.insert_axis(1)?.shape() == [2, 1, 3]);

        let host = ArrayView::from_parts(&out, 5, [3], [-2])?;
        assert_eq!(host.to_vec()?, [16.5, 10.0, 3.5]);
        let mut buf = [0.0f32; 6];
        ArrayViewMut::from_parts(&mut buf, 0, [3], [2])?.fill(1.0)?;
        assert_eq!(buf, [1.0, 0.0, 1.0, 0.0, 1.0, 0.0]);
        dev.synchronize()?;
    }
    Ok(())
}

#[test]
fn expressions() -> Outcome {
    for dev in devices() {
        let xs = [-1.0f32, 0.5, 1.0, 2.0, 2.5, 3.0];
        let x = Array::from_slice(&dev, &xs)?;
        let mut y = Array::full(&dev, [6], 1.0)?;
        let t: Expr<'_, f32> = 1.23 * &x + &y;
        let z: Array<f32> = ((-(t.clone() * t)).exp() * &x + &y).eval()?;
        let zs = z.to_vec()?;
        for (x, z) in xs.iter().zip(&zs) {
            assert_relative_eq!(
                *z,
                (-(1.23 * x + 1.0).powi(2)).exp() * x + 1.0,
                max_relative = 1e-5
            );
        }
        let steps = x.slice(1..)? - x.slice(..5)?;
        assert_eq!(steps.eval()?.to_vec()?, [1.5, 0.5, 1.0, 0.5, 0.5], "{dev}");
        y.assign(&x * 2.0 + &z)?;
        y.update(|y| y * 0.5 + &x)?;
        let expected = [0, 1, 2, 3, 4, 5].map(|i| (xs[i] * 2.0 + zs[i]) * 0.5 + xs[i]);
        assert_eq!(y.to_vec()?, expected, "{dev}");
        let bytes: Array<u8> = (&x * 100.0).cast::<u8>().eval()?;
        assert_eq!(bytes.to_vec()?, [0, 50, 100, 200, 250, 255], "{dev}");
        let relu = Expr::select(x.expr().gt(0.0), &x, 0.0).eval()?;
        let same = x.maximum(0.0).eval()?;
        assert_eq!(relu.to_vec()?, [0.0, 0.5, 1.0, 2.0, 2.5, 3.0], "{dev}");
        assert_eq!(same.to_vec()?, relu.to_vec()?, "{dev}");
    }
    Ok(())
}

#[test]
fn reductions() -> Outcome {
    fn halved<T: Float>(x: &Array<T>) -> ironwarp::Result<T> {
        (x * T::from_f64(0.5)).sum()
    }

    for dev in devices() {
        let x = Array::from_slice(&dev, &[1.0f32, 2.0, 3.0, 4.0, 5.0, 6.0])?;
        let m = x.reshape([2, 3])?;
        let steps = x.slice(1..)? - x.slice(..5)?;
        let d: f32 = steps.square().sum()?;
        assert_eq!((halved(&x)?, d), (10.5, 5.0), "{dev}");
        let (top, at): (Option<f32>, Option<usize>) = (x.max()?, x.argmax()?);
        assert_eq!((top, at), (Some(6.0), Some(5)), "{dev}");
        let (mean, var, sample_var): (f32, f32, f32) = (x.mean()?, x.var()?, x.sample_var()?);
        assert_eq!(mean, 3.5, "{dev}");
        assert_relative_eq!(var, 35.0 / 12.0);
        assert_relative_eq!(sample_var, 3.5);
        let (mut columns, running): (Array<f32>, Array<f32>) = (m.sum_axis(0)?, x.cumsum_axis(0)?);
        assert_eq!(columns.to_vec()?, [5.0, 7.0, 9.0], "{dev}");
        assert_eq!(
            running.to_vec()?,
            [1.0, 3.0, 6.0, 10.0, 15.0, 21.0],
            "{dev}"
        );
        columns.fill(0.0)?;
        m.sum_axis_into(0, &mut columns)?;
        assert_eq!(columns.to_vec()?, [5.0, 7.0, 9.0], "{dev}");
        let bytes: Array<u8> = (&x * 100.0).cast::<u8>().eval()?;
        let total: u64 = bytes.sum()?;
        assert_eq!(total, 100 + 200 + 4 * 255, "{dev}");
    }
    Ok(())
}

#[test]
fn linear_algebra() -> Outcome {
    for dev in devices() {
        let x = Array::from_slice(&dev, &[1.0f32, 2.0, 3.0, 4.0, 5.0, 6.0])?;
        let mut y = Array::full(&dev, [6], 1.0)?;
        let all: (f32, f32, f32, Option<usize>) = (
            blas::dot(&x, &y)?,
            blas::nrm2(&x)?,
            blas::asum(&x)?,
            blas::iamax(&x)?,
        );
        assert_eq!(all, (21.0, 91f32.sqrt(), 21.0, Some(5)), "{dev}");
        blas::scal(2.0, &mut y)?;
        assert_eq!(y.to_vec()?, [2.0; 6], "{dev}");
        blas::copy(&x, &mut y)?;
        blas::swap(&mut y, &mut x.expr().eval()?)?;
        assert_eq!(y.to_vec()?, x.to_vec()?, "{dev}");
        blas::rot(&mut y, &mut x.expr().eval()?, 0.6, 0.8)?;
        assert_relative_eq!(y.get([4])?, 7.0);
        let (m, mut columns) = (x.reshape([2, 3])?, Array::zeros(&dev, [3])?);
        blas::gemv(1.0, &m.t(), &x.slice(..2)?, 0.0, &mut columns)?;
        assert_eq!(columns.to_vec()?, [9.0, 12.0, 15.0], "{dev}");
    }
    Ok(())
}

#[test]
fn images() -> Outcome {
    for dev in devices() {
        let size = Size {
            width: 5,
            height: 4,
        };
        let src = Image::from_slice(&dev, &[7u8; 5 * 4 * 3], size, 3)?;
        let mut dst = Image::<f32>::zeros(&dev, size, 3)?;
        src.scale_bias_into(&mut dst, 5.0, 1.0)?;
        dst.roi_mut(Rect {
            x: 1,
            y: 1,
            width: 2,
            height: 2,
        })?
        .fill(9.0)?;
        dst.scale_bias(0.5, 0.0)?;
        let (pitch, samples): (usize, Vec<f32>) = (dst.pitch_bytes(), dst.to_vec()?);
        let inside = |i: usize| (1..3).contains(&(i / 15)) && (3..9).contains(&(i % 15));
        let expected: Vec<_> = (0..60)
            .map(|i| if inside(i) { 4.5 } else { 18.0 })
            .collect();
        assert_eq!(samples, expected, "{dev}");
        assert!(pitch >= 5 * 3 * 4);
    }
    Ok(())
}

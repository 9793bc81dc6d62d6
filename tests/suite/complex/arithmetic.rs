//! Operators, sums and products.

use ironwarp::prelude::*;
use ironwarp::{Complex, ErrorKind, Keep, Numeric, Result, Storable, s};
use test_support::{Outcome, assert_fails, devices, for_types};

use super::{Part, assert_near, assert_parts, filled, widened};

fn values<T: Storable>(formula: Expr<'_, T>) -> Result<Vec<T>> {
    formula.eval()?.to_vec()
}

fn operators_are_num_complexs<P: Part>() -> Outcome {
    for device in devices() {
        let (z, w) = (
            filled::<P>(&device, 1, &[300])?,
            filled(&device, 2, &[300])?,
        );
        let (x, c) = (
            w.re().eval()?,
            Complex::new(P::from_f64(0.5), P::from_f64(-3.0)),
        );
        let (zs, ws) = (z.to_vec()?, w.to_vec()?);
        let check =
            |formula, model: &dyn Fn(Complex<P>, Complex<P>) -> Complex<P>, case| -> Outcome {
                let expected = Vec::from_iter(zs.iter().zip(&ws).map(|(&z, &w)| model(z, w)));
                assert_parts(
                    &values(formula)?,
                    &expected,
                    format_args!("{case} on {device}"),
                );
                Ok(())
            };
        check(
            (&z + &w) * -&z - w.conj(),
            &|z, w| (z + w) * -z - w.conj(),
            "complex",
        )?;
        check(
            (&z + x.cast()).scale(&x).unscale(c.im) - x.cast(),
            &|z, w| (z + w.re) * w.re / c.im - w.re,
            "real",
        )?;
        check(
            (c * &z).square() + c * &x,
            &|z, w| (c * z) * (c * z) + c * w.re,
            "scalars",
        )?;
        let select = |z: Complex<P>, w: Complex<P>| if z.norm_sqr() < w.re { z } else { c };
        check(Expr::select(z.norm_sqr().lt(&x), &z, c), &select, "select")?;
        assert!(z.eq(&z).all()? && z.ne(z.conj()).all()? && !z.eq(&w).any()?);
    }
    Ok(())
}
for_types!(operators_are_num_complexs: f32 f64);

#[test]
fn a_real_operand_still_settles_the_type_of_the_other() -> Outcome {
    let cpu = Device::cpu();
    let (bytes, x) = (
        Array::from_slice(&cpu, &[51u8])?,
        Array::full(&cpu, [1], 2.0f32)?,
    );
    let mut total = Array::zeros(&cpu, [1])?;
    total.update(|total| total + &x)?;
    let found = [
        (bytes.cast() / 255.0f32).eval()?.to_string(),
        (bytes.cast() * &x).eval()?.to_string(),
        (2.0f32 * bytes.cast()).eval()?.to_string(),
        bytes.cast().powf(2.0f32).eval()?.to_string(),
        total.to_string(),
    ];
    assert_eq!(found, ["[0.2]", "[102]", "[102]", "[2601]", "[2]"]);
    Ok(())
}

#[test]
fn division_neither_overflows_nor_underflows_on_the_way() -> Outcome {
    let (c, tiny) = (Complex::<f32>::new, f32::from_bits(1));
    let cases = [
        (c(3e25, 4e25), c(0.0, 5e25), c(0.8, -0.6)),
        (c(f32::MAX, f32::MAX), c(f32::MAX, f32::MAX), c(1.0, 0.0)),
        (c(3.0 * tiny, 4.0 * tiny), c(tiny, 2.0 * tiny), c(2.2, -0.4)),
        (c(1e30, 0.0), c(1e-8, 1e-8), c(5e37, -5e37)),
        (c(1.0, 1.0), c(f32::INFINITY, 1.0), c(0.0, 0.0)),
    ];
    for device in devices() {
        for (z, w, expected) in cases {
            let found = values(Array::full(&device, [1], z)? / w)?;
            assert_near(
                &found,
                &widened(&[expected]),
                1.0,
                format_args!("{z} / {w} on {device}"),
            );
        }
        let unbounded = values(Array::full(&device, [1], c(1.0, -1.0))? / c(0.0, 0.0))?;
        assert_eq!(unbounded, [c(f32::INFINITY, f32::NEG_INFINITY)]);
        let norms = Array::from_slice(&device, &[c(3e37, 4e37), c(3.0 * tiny, 4.0 * tiny)])?;
        assert_eq!(values(norms.norm())?, [3e37f32.hypot(4e37), 5.0 * tiny]);
    }
    Ok(())
}

fn sums_and_means_are_those_of_the_parts<P: Part>() -> Outcome {
    for device in devices() {
        let z = filled::<P>(&device, 3, &[37, 300])?;
        let (re, im) = z.split_complex();
        assert_eq!(z.sum()?, Complex::new(re.sum()?, im.sum()?));
        assert_eq!(
            z.t().conj().mean()?,
            Complex::new(re.t().mean()?, -im.t().mean()?)
        );
        let columns = z.mean_axis(Keep(0))?;
        assert_eq!(columns.shape(), [1, 300]);
        assert_eq!(values(columns.im())?, im.mean_axis(0)?.to_vec()?);
        assert_eq!(
            z.slice(..0)?.sum_axis(0)?.to_vec()?,
            [Complex::default(); 300]
        );

        // One part has none of the inputs that give the whole its shape.
        let one = P::from_f64(1.0);
        assert_eq!(Expr::complex(re, one).sum()?.im.to_f64(), 11100.0);
        let counts = Expr::complex(re, one).im().sum_axis(1)?;
        assert_eq!(
            (counts.device(), counts.get([36])?.to_f64()),
            (&device, 300.0)
        );
    }
    Ok(())
}
for_types!(sums_and_means_are_those_of_the_parts: f32 f64);

fn product<'a, T: Numeric>(a: &'a Array<T>, b: &'a Array<T>) -> Expr<'a, T> {
    a.matmul(b)
}

fn products_follow_numpys_rules<P: Part>() -> Outcome {
    let mut first = None;
    for device in devices() {
        let (a, b) = (
            filled::<P>(&device, 4, &[2, 5, 33])?,
            filled(&device, 5, &[33, 7])?,
        );
        let (left, right) = (widened(&a.to_vec()?), widened(&b.to_vec()?));
        let element = |nth: usize| {
            (0..33)
                .map(|k| left[nth / 7 * 33 + k] * right[k * 7 + nth % 7])
                .sum()
        };
        let whole = product(&a, &b).eval()?;
        assert_eq!(whole.shape(), [2, 5, 7]);
        assert_near(
            &whole.to_vec()?,
            &Vec::from_iter((0..70).map(element)),
            8.0,
            &device,
        );
        assert_parts(
            &whole.to_vec()?,
            first.get_or_insert(whole.to_vec()?),
            &device,
        );

        let same = |formula, part: ArrayView<'_, _>, case| -> Outcome {
            let found = Expr::eval(&formula)?;
            assert_eq!(found.shape(), part.shape(), "{case}");
            assert_parts(&found.to_vec()?, &part.to_vec()?, case);
            Ok(())
        };
        same(a.conj().conj().matmul(&b), whole.view(), "a formula")?;
        same(
            a.matmul(b.slice(s![.., 3])?),
            whole.slice(s![.., .., 3])?,
            "a column",
        )?;
        same(
            a.slice(s![1, 2, ..])?.matmul(&b),
            whole.slice(s![1, 2, ..])?,
            "a row",
        )?;
        same(
            a.slice(s![1, 2, ..])?.matmul(b.slice(s![.., 3])?),
            whole.slice(s![1, 2, 3])?,
            "vectors",
        )?;
        same(
            a.matmul(b.slice(s![.., ..0])?),
            whole.slice(s![.., .., ..0])?,
            "no columns",
        )?;
        let no_terms = a.slice(s![.., .., ..0])?.matmul(b.slice(..0)?);
        assert_eq!(values(no_terms)?, [Complex::default(); 70]);
        assert_fails(
            b.matmul(&b).eval(),
            ErrorKind::Shape,
            &["[33, 7] and [33, 7]"],
        );

        let (re, im) = b.split_complex();
        let gram = Expr::complex(re.t().matmul(re), im.t().matmul(re)).eval()?;
        assert_eq!(values(gram.im())?, values(im.t().matmul(re))?);
    }
    Ok(())
}
for_types!(products_follow_numpys_rules: f32 f64);

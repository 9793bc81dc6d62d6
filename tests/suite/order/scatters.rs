//! Scatters and sums of segments.

use ironwarp::Number;
use ironwarp::prelude::*;
use test_support::{Exact, Operand, Outcome, Random, Sample, assert_bits, devices, for_types};

use super::{patterns, shaped};

/// The indices, the destinations and their columns: a small table, one past the cache, few indices, and rows.
const SIZES: [[usize; 3]; 6] = [
    [5000, 7, 1],
    [30_000, 20_000, 1],
    [300, 70_000, 1],
    [3000, 40, 5],
    [20, 300, 3],
    [150, 12, 68],
];

/// Half of them are one.
fn skewed(random: &mut Random, len: usize, extent: usize) -> Vec<u32> {
    Vec::from_iter((0..len).map(|_| {
        if random.one_in(2) {
            extent as u32 / 2
        } else {
            random.below(extent) as u32
        }
    }))
}

type Call<T> = fn(&mut Array<T>, &Array<u32>, &Array<T>) -> Outcome;

/// `fold` gives what a destination becomes of its old value, which comes first, and of the others.
fn check<T: Sample>(
    make: impl Fn(&mut Random, usize) -> Vec<T>,
    call: Call<T>,
    fold: impl Fn(&[T]) -> T,
) -> Outcome {
    let random = &mut Random::new(1);
    for [len, extent, columns] in SIZES {
        let (ids, values, old) = (
            skewed(random, len, extent),
            make(random, len * columns),
            make(random, extent * columns),
        );
        let mut terms = Vec::from_iter(old.iter().map(|&old| vec![old]));
        for (at, &value) in values.iter().enumerate() {
            terms[ids[at / columns] as usize * columns + at % columns].push(value);
        }
        let expected = Vec::from_iter(terms.iter().map(|terms| {
            if terms.len() > 1 {
                fold(terms)
            } else {
                terms[0]
            }
        }));
        for device in devices() {
            let mut y = shaped(&device, &old, &[extent, columns])?;
            call(
                &mut y,
                &Array::from_slice(&device, &ids)?,
                &shaped(&device, &values, &[len, columns])?,
            )?;
            assert_bits(
                &y.to_vec()?,
                &expected,
                format!("{len} rows of {columns} into {extent} on {device}"),
            );
        }
    }
    Ok(())
}

fn the_last_lowest_or_highest_wins<T: Sample>() -> Outcome {
    let any = |random: &mut Random, len| random.values::<T>(len);
    let by = |name| {
        move |terms: &[T]| {
            terms
                .iter()
                .fold(terms[0], |best, &term| best.binary(name, term))
        }
    };
    check(
        any,
        |y, ids, values| y.scatter(0, ids, values),
        |terms| terms[terms.len() - 1],
    )?;
    check(
        any,
        |y, ids, values| y.scatter_min(0, ids, values),
        by("minimum"),
    )?;
    check(
        any,
        |y, ids, values| y.scatter_max(0, ids, values),
        by("maximum"),
    )
}
for_types!(the_last_lowest_or_highest_wins: u8 i64 f16 f32 f64);

fn integers_wrap<T: Sample + Number>() -> Outcome {
    let sum = |terms: &[T]| {
        terms
            .iter()
            .fold(T::default(), |sum, &term| sum.binary("+", term))
    };
    check(
        |random, len| random.patterns(len),
        |y, ids, values| y.scatter_add(0, ids, values),
        sum,
    )
}
for_types!(integers_wrap: i8 u64);

/// Floats of both signs that are multiples of 2^-60, and below 2^3.
fn spread<T: Sample>(random: &mut Random, len: usize) -> Vec<T> {
    let scales = if size_of::<T>() == 8 { 8 } else { 36 };
    let term =
        |x: f64| T::of((x * 2f64.powi(60 - random.below(scales) as i32)).round() / 2f64.powi(60));
    Random::new(len as u64)
        .between::<f64>(-7.0, 7.0, len)
        .into_iter()
        .map(term)
        .collect()
}

fn exact_sum<T: Sample>(terms: &[T]) -> T {
    let total: i128 = terms
        .iter()
        .map(|term| (term.exact().float() * 2f64.powi(60)) as i128)
        .sum();
    match size_of::<T>() {
        _ if !terms.is_empty()
            && terms
                .iter()
                .all(|term| term.pattern() == T::of(-0.0).pattern()) =>
        {
            terms[0]
        }
        2 => T::of(total as f64 / 2f64.powi(60)),
        _ => T::of(T::nearest(Exact::Int(total)).exact().float() / 2f64.powi(60)),
    }
}

fn floats_get_their_exact_sum_rounded<T: Sample + Number>() -> Outcome {
    check(
        spread::<T>,
        |y, ids, values| y.scatter_add(0, ids, values),
        exact_sum,
    )
}
for_types!(floats_get_their_exact_sum_rounded: floats);

fn two_terms_add_as_ieee_says<T: Sample + Number>() -> Outcome {
    let (mut a, mut b) = test_support::pairs::<T>();
    let random = &mut Random::new(2);
    a.extend(random.patterns::<T>(20_000));
    b.extend(random.patterns::<T>(20_000));
    let expected = Vec::from_iter(a.iter().zip(&b).map(|(a, &b)| a.binary("+", b)));
    for device in devices() {
        let mut y = Array::from_slice(&device, &a)?;
        y.scatter_add(
            0,
            Expr::index(&device, [a.len()]),
            Array::from_slice(&device, &b)?,
        )?;
        assert_bits(&y.to_vec()?, &expected, &device);
    }
    Ok(())
}
for_types!(two_terms_add_as_ieee_says: floats);

/// Rows of a few terms take a shortcut where their sizes allow, and single elements never do.
fn rows_and_elements_get_the_same_sums<T: Sample + Number>() -> Outcome {
    let random = &mut Random::new(5);
    let (bits, ulps_per_octave) = (
        8 * size_of::<T>(),
        T::of(2.0).pattern() - T::of(1.0).pattern(),
    );
    let octaves = (1 << (bits - 1)) / ulps_per_octave;
    let (mut ids, mut values) = (Vec::new(), Vec::new());
    for destination in 0..3000 {
        let (spread, lowest) = (
            1 + random.below(60) as u64,
            random.pick(&[0, octaves / 2, octaves - 9]),
        );
        let (count, signs) = (random.pick(&[1, 2, 5, 62, 63, 64]), random.pick(&[0, 1u64]));
        for any in random.patterns::<u64>(count) {
            let octave = (lowest + random.pick(&[0, spread, spread]))
                .min(octaves - 1 - u64::from(destination % 9 > 0));
            let fraction = random.pick(&[any, u64::MAX, 1, 0]) % ulps_per_octave;
            values.push(T::with_pattern(
                (any >> 63 & signs) << (bits - 1) | (octave * ulps_per_octave + fraction),
            ));
            ids.push(destination);
        }
    }
    for device in devices() {
        let (ids, x) = (
            Array::from_slice(&device, &ids)?,
            Array::from_slice(&device, &values)?,
        );
        let (mut single, mut rows) = (
            Array::full(&device, [3000], T::of(-0.0))?,
            Array::full(&device, [3000, 2], T::of(-0.0))?,
        );
        single.scatter_add(0, &ids, &x)?;
        rows.scatter_add(0, &ids, x.insert_axis(1)?)?;
        assert_bits(
            &rows.index_axis(1, 1)?.to_vec()?,
            &single.to_vec()?,
            &device,
        );
    }
    Ok(())
}
for_types!(rows_and_elements_get_the_same_sums: floats);

#[test]
fn small_terms_are_not_lost_and_destinations_stay_apart() -> Outcome {
    for device in devices() {
        let mut y = Array::<f32>::zeros(&device, [2])?;
        y.scatter_add(0, Expr::index(&device, [10_000]) % 2, 1.0)?;
        assert_eq!(y.to_vec()?, [5000.0, 5000.0]);
        y.fill(1.0)?;
        y.scatter_add(0, Array::<u8>::zeros(&device, [1 << 20])?, 2f32.powi(-40))?;
        assert_eq!(y.to_vec()?, [1.0 + 2f32.powi(-20), 1.0]);

        let x = Array::from_slice(
            &device,
            &[1e17f32, 1.0, f32::MAX, f32::MAX, f32::MIN, f32::NAN],
        )?;
        let sums = x.segment_sum(Array::from_slice(&device, &[0, 1, 2, 5, 6])?)?;
        assert_bits(&sums.to_vec()?, &[1e17, 1.0, f32::MAX, f32::NAN], &device);

        let odd = [0xffc0_1234, 0x8000_0000, 0].map(f32::from_bits);
        let mut y = Array::from_slice(&device, &odd)?;
        y.scatter_add(0, 2, 1.0)?;
        assert_eq!(patterns(y.to_vec()?), patterns([odd[0], odd[1], 1.0]));
    }
    Ok(())
}

#[test]
fn segments_of_any_length_get_their_exact_sums() -> Outcome {
    let random = &mut Random::new(3);
    for columns in [1, 3] {
        let mut offsets = vec![2];
        for len in (0..70).chain([0, 0, 1023, 1024, 1025, 33_000, 0]) {
            offsets.push(offsets[offsets.len() - 1] + len);
        }
        let rows = offsets[offsets.len() - 1] + 40;
        let values = spread::<f64>(random, rows * columns);
        let sum = |ends: &[usize], column| {
            exact_sum(&Vec::from_iter(
                (ends[0]..ends[1]).map(|row| values[row * columns + column]),
            ))
        };
        let expected = Vec::from_iter(
            offsets
                .windows(2)
                .flat_map(|ends| (0..columns).map(|column| sum(ends, column))),
        );
        for device in devices() {
            let offsets = Array::from_vec(&device, offsets.iter().map(|&at| at as i32).collect())?;
            let sums = shaped(&device, &values, &[rows, columns])?.segment_sum(&offsets)?;
            assert_eq!(sums.shape(), [offsets.len() - 1, columns]);
            assert_bits(&sums.to_vec()?, &expected, &device);
            let counts = Expr::index(&device, [rows])
                .lt(3)
                .segment_sum(offsets.slice(..4)?)?;
            assert_eq!(counts.to_vec()?, [0, 1, 0]);
        }
    }
    Ok(())
}

#[test]
fn any_axis_of_any_view_takes_slices_or_elements() -> Outcome {
    let random = &mut Random::new(4);
    for device in devices() {
        for round in 0..60 {
            let shape = random.shape();
            if shape.is_empty() || shape.contains(&0) {
                continue;
            }
            let (axis, len, is_along) =
                (random.below(shape.len()), random.below(9), round % 2 == 0);
            let of_values = [&shape[..axis], &[len], &shape[axis + 1..]].concat();
            let inner: usize = shape[axis + 1..].iter().product();
            let values = Operand::<i16>::input(&device, random, &of_values)?;
            let count = if is_along { values.values.len() } else { len };
            let ids = Vec::from_iter((0..count).map(|_| random.below(shape[axis]) as i64));
            let mut y = Operand::<i16>::output(&device, random, &shape)?;

            let mut expected = y.values.clone();
            for (at, &value) in values.values.iter().enumerate() {
                let index = ids[if is_along { at } else { at / inner % len }] as usize;
                expected[(at / inner / len * shape[axis] + index) * inner + at % inner] = value;
            }
            match is_along {
                true => y.view_mut().scatter_along(
                    axis,
                    shaped(&device, &ids, &of_values)?,
                    values.view(),
                )?,
                false => {
                    y.view_mut()
                        .scatter(axis, Array::from_slice(&device, &ids)?, values.view())?
                }
            }
            y.assert_written(&expected, format!("{len} along axis {axis}, {is_along}"));
        }
    }
    Ok(())
}

#[test]
fn indices_of_any_rank_and_values_are_broadcast() -> Outcome {
    for device in devices() {
        let mut y = Array::<i32>::zeros(&device, [2, 3])?;
        let ids = shaped(&device, &[2u8, 0, 2, 2], &[2, 2])?;
        y.scatter_add(1, &ids, shaped(&device, &[1, 10], &[2, 1, 1])?)?;
        assert_eq!(y.to_vec()?, [1, 0, 3, 10, 0, 30]);
        y.scatter_max_along(1, ids.slice(..1)?, 5)?;
        assert_eq!(y.to_vec()?, [5, 0, 5, 10, 0, 30]);
        y.scatter_add_along(0, shaped(&device, &[1, 1], &[2, 1])?, 1)?;
        y.scatter_min_along(1, shaped(&device, &[0, 1], &[2, 1])?, -1)?;
        assert_eq!(y.to_vec()?, [-1, 0, 5, 12, -1, 32]);
    }
    Ok(())
}

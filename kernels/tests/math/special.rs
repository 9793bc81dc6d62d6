//! Zeros, infinities, NaN and the ends of the range.

use crate::functions::{BINARY, UNARY, same};

const INF: f64 = f64::INFINITY;
const NAN: f64 = f64::NAN;

/// Each value with its neighbours, in both signs.
macro_rules! edges {
    ($float:ident, $($more:expr),*) => {{
        let whole = 1.0 / $float::EPSILON;
        let small = [0.0, $float::MIN_POSITIVE, $float::EPSILON, 0.5, 0.7, 1.0, 2.0, 3.0];
        let large = [whole, 2.0 * whole, $float::MAX, $float::NAN, $($more),*];
        (small.into_iter().chain(large))
            .flat_map(|x| [x.next_down(), x, x.next_up()])
            .flat_map(|x| [x, -x])
            .collect::<Vec<$float>>()
    }};
}

#[test]
fn edges_agree_with_std() {
    // The added values are where exponentials overflow or vanish, and where angles become rare.
    let single = edges!(
        f32, 88.722_84, 89.415_985, 103.972_08, 128.0, 149.0, 150.0, 131_072.0
    );
    let double = edges!(
        f64,
        709.782_712_893_384,
        710.475_860_073_943_9,
        745.133_219_101_941_1,
        1024.0,
        1074.0,
        1075.0,
        1_099_511_627_776.0
    );
    for f in UNARY.iter().chain(BINARY) {
        for &x in &single {
            single.iter().for_each(|&y| f.check_single(x, y));
        }
        for &x in &double {
            double.iter().for_each(|&y| f.check_double(x, y));
        }
    }
}

#[test]
fn limits_are_exact() {
    use std::f64::consts::FRAC_PI_2;
    for f in UNARY {
        let results = match f.name {
            "exp" | "exp2" => [1.0, 1.0, INF, 0.0],
            "exp_m1" => [0.0, -0.0, INF, -1.0],
            "ln" | "log2" | "log10" => [-INF, -INF, INF, NAN],
            "ln_1p" => [0.0, -0.0, INF, NAN],
            "sin" | "tan" | "asin" | "atanh" => [0.0, -0.0, NAN, NAN],
            "cos" => [1.0, 1.0, NAN, NAN],
            "acos" => [FRAC_PI_2, FRAC_PI_2, NAN, NAN],
            "atan" => [0.0, -0.0, FRAC_PI_2, -FRAC_PI_2],
            "sinh" | "asinh" | "cbrt" => [0.0, -0.0, INF, -INF],
            "cosh" => [1.0, 1.0, INF, INF],
            "acosh" => [NAN, NAN, INF, NAN],
            "tanh" | "erf" => [0.0, -0.0, 1.0, -1.0],
            "sigmoid" => [0.5, 0.5, 1.0, 0.0],
            name => panic!("no limits for {name}"),
        };
        for (x, want) in [0.0, -0.0, INF, -INF].into_iter().zip(results) {
            assert!(same((f.double)(x, 0.0), want), "{}({x})", f.name);
            assert!(
                same((f.single)(x as f32, 0.0), want as f32),
                "{}({x}f32)",
                f.name
            );
        }
    }
}

#[test]
fn special_pairs_are_exact() {
    let special = [0.0, -0.0, 1.0, -1.0, INF, -INF, NAN];
    let others = [0.5, -0.5, 2.0, -2.0, 3.0, -3.0];
    for f in BINARY {
        for a in special {
            // With 1, the others give results that are rounded, not special.
            let others = others.iter().filter(|_| a.abs() != 1.0);
            for (x, y) in special.iter().chain(others).flat_map(|&b| [(a, b), (b, a)]) {
                let want = (f.reference)(x, y);
                assert!(same((f.double)(x, y), want), "{}({x}, {y})", f.name);
                assert!(
                    same((f.single)(x as f32, y as f32), want as f32),
                    "{}({x}f32, {y})",
                    f.name
                );
            }
        }
    }
}

#[test]
fn every_nan_acts_alike() {
    let singles = [0x7f80_0001, 0xffc0_0000, 0x7fff_ffff, 0xffa5_5a5a].map(f32::from_bits);
    let doubles = [(0x7ff << 52) + 1, 0xfff8 << 48, u64::MAX >> 1, !2].map(f64::from_bits);
    for f in UNARY.iter().chain(BINARY) {
        for (single, double) in singles.into_iter().zip(doubles) {
            for a in [0.0, 1.0, -1.0, 3.0, INF, NAN] {
                let (first, second) = ((f.reference)(NAN, a), (f.reference)(a, NAN));
                assert!(same((f.double)(double, a), first), "{}(NaN, {a})", f.name);
                assert!(
                    same((f.single)(single, a as f32), first),
                    "{}(NaN, {a})",
                    f.name
                );
                if BINARY.iter().any(|binary| binary.name == f.name) {
                    assert!(same((f.double)(a, double), second), "{}({a}, NaN)", f.name);
                    assert!(
                        same((f.single)(a as f32, single), second),
                        "{}({a}, NaN)",
                        f.name
                    );
                }
            }
        }
    }
}

/// A product that underflows takes some processors a hundred cycles, and sets this flag.
#[test]
#[cfg(target_arch = "x86_64")]
fn results_that_vanish_come_with_no_underflow() {
    use std::arch::asm;
    use std::hint::black_box;

    const UNDERFLOW: u32 = 1 << 4;
    let underflows = |call: &dyn Fn() -> f64| {
        let mut status = 0u32;
        // SAFETY: only a sticky flag changes, and it changes no result.
        unsafe {
            asm!("stmxcsr [{}]", in(reg) &raw mut status);
            status &= !UNDERFLOW;
            asm!("ldmxcsr [{}]", in(reg) &raw const status);
            black_box(black_box(call)());
            asm!("stmxcsr [{}]", in(reg) &raw mut status);
        }
        status & UNDERFLOW != 0
    };
    assert!(underflows(&|| black_box(1e-200) * 1e-200));
    for name in ["exp", "exp2", "sigmoid", "powf"] {
        let f = UNARY.iter().chain(BINARY).find(|f| f.name == name).unwrap();
        for power in [-2000.0, -1e9] {
            let x = if name == "powf" { 2.0 } else { power };
            let single = || f64::from((f.single)(x as f32, power as f32));
            let double = || (f.double)(x, power);
            assert_eq!((single(), double()), (0.0, 0.0), "{name} at {power}");
            assert!(!underflows(&single) && !underflows(&double), "{name}");
        }
    }
}

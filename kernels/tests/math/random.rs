//! The generator's published vectors, the documented construction, and the distributions.

use std::f64::consts::{FRAC_1_SQRT_2, PI};

use ironwarp_kernels::math::random::*;

const COUNT: u64 = 200_000;

/// The vectors for Philox4x32-10 in Random123's `kat_vectors`.
#[test]
fn philox_known_answers() {
    assert_eq!(
        philox4x32([0; 4], [0; 2]),
        [0x6627e8d5, 0xe169c58d, 0xbc57ac4c, 0x9b00dbd8]
    );
    assert_eq!(
        philox4x32([!0; 4], [!0; 2]),
        [0x408f276d, 0x41c83b0e, 0xa20bc7c6, 0x6d5451fd]
    );
    assert_eq!(
        philox4x32(
            [0x243f6a88, 0x85a308d3, 0x13198a2e, 0x03707344],
            [0xa4093822, 0x299f31d0]
        ),
        [0xd16cfe09, 0x94fdcceb, 0x5001e420, 0x24126ea1]
    );
}

#[test]
fn construction_is_as_documented() {
    let seed = (2 << 32) + 1;
    for low in 0..1000 {
        let index = (3 << 32) + u64::from(low);
        let w = philox4x32([low, 3, 0, 0], [1, 2]).map(u64::from);
        let bits = w[0] + (w[1] << 32);
        assert_eq!(uniform_bits(seed, index), bits);
        assert_eq!(
            uniform_f64(seed, index),
            (bits >> 11) as f64 / 2f64.powi(53)
        );

        let w = philox4x32([low, 3, 1, 0], [1, 2]).map(u64::from);
        let u = ((w[0] + (w[1] << 32)) as f64 + 0.5) / 2f64.powi(64);
        let t = (((w[2] + (w[3] << 32)) as i64 >> 11) as f64 + 0.5) * PI / 2f64.powi(53);
        let want = (-2.0 * u.ln()).sqrt() * t.sin();
        assert!((normal_f64(seed, index) - want).abs() < 1e-14);
    }
}

#[test]
fn four_narrow_values_share_a_block_as_documented() {
    let seed = (2 << 32) + 1;
    for (low, place) in (0..1000).flat_map(|low| (0..4).map(move |place| (low, place))) {
        let index = 4 * ((3 << 32) + u64::from(low)) + place as u64;
        let word = philox4x32([low, 3, 2, 0], [1, 2])[place];
        assert_eq!(uniform_word(seed, index), word);
        assert_eq!(uniform_f32(seed, index), (word >> 8) as f32 / 2f32.powi(24));

        let w = philox4x32([low, 3, 3, 0], [1, 2]).map(|word| f64::from(word) / 2f64.powi(32));
        let (radius, angle) = ((-2.0 * w[place & 2].ln()).sqrt(), 2.0 * PI * w[place | 1]);
        let want = radius * [angle.sin(), angle.cos()][place % 2];
        assert!((f64::from(normal_f32(seed, index)) - want).abs() < 1e-4);
    }
}

/// The normal values depend on every rounding in `ln` and `sin`. This digest is of our own output:
/// it proves nothing about accuracy, but fails if a change there alters bits that users rely on.
#[test]
fn normal_bits_never_change() {
    let digest = (0..COUNT).fold(0u64, |digest, i| {
        let bits = normal_f64(1, i).to_bits() ^ u64::from(normal_f32(1, i).to_bits());
        digest.wrapping_mul(31).wrapping_add(bits)
    });
    assert_eq!(digest, 0x274c_db22_e5a0_0d68);
}

fn normal_cdf(x: f64) -> f64 {
    assert!(x.is_finite());
    0.5 * libm::erfc(-x * FRAC_1_SQRT_2)
}

/// Pearson's test that the pairs are uniform on the unit square, and so also independent.
fn assert_independent_uniforms(pair: impl Fn(u64) -> (f64, f64)) {
    let mut cells = [[0.0; 32]; 32];
    for (a, b) in (0..COUNT).map(pair) {
        assert!((0.0..1.0).contains(&a) && (0.0..1.0).contains(&b));
        cells[(a * 32.0) as usize][(b * 32.0) as usize] += 1.0;
    }
    let expected = COUNT as f64 / 1024.0;
    let chi_squared: f64 = cells
        .as_flattened()
        .iter()
        .map(|n: &f64| (n - expected).powi(2) / expected)
        .sum();
    // 1023 degrees of freedom have a standard deviation of 45.
    assert!((chi_squared - 1023.0).abs() < 4.0 * 45.0, "{chi_squared}");
}

#[test]
fn indices_seeds_and_streams_are_independent() {
    let draws: [fn(u64, u64) -> f64; 4] = [
        |seed, i| uniform_f32(seed, i).into(),
        uniform_f64,
        |seed, i| normal_cdf(normal_f32(seed, i).into()),
        |seed, i| normal_cdf(normal_f64(seed, i)),
    ];
    for draw in draws {
        assert_independent_uniforms(|i| (draw(0, 2 * i), draw(0, 2 * i + 1)));
        assert_independent_uniforms(|i| (draw(0, i), draw(0, i + (1 << 32))));
        assert_independent_uniforms(|i| (draw(0, 4 * i), draw(0, 4 * i + 2)));
        assert_independent_uniforms(|i| (draw(0, i), draw(1, i)));
    }
    assert_independent_uniforms(|i| (draws[0](5, i), draws[2](5, i)));
    assert_independent_uniforms(|i| (draws[1](5, i), draws[3](5, i)));
}

#[test]
fn normal_moments() {
    for draw in [|seed, i| normal_f32(seed, i).into(), normal_f64] {
        // Each power of a standard normal, with its mean and variance.
        for (power, mean, variance) in
            [(1, 0.0, 1.0), (2, 1.0, 2.0), (3, 0.0, 15.0), (4, 3.0, 96.0)]
        {
            let sample = (0..COUNT).map(|i| draw(9, i).powi(power)).sum::<f64>() / COUNT as f64;
            assert!(
                (sample - mean).abs() < 4.0 * (variance / COUNT as f64).sqrt(),
                "moment {power}: {sample}"
            );
        }
    }
}

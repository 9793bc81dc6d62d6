//! The constants of the butterflies, from Taylor's series in fixed point.

const ONE: i128 = 1 << 62;
const HALF_PI: i128 = 0x6487_ed51_10b4_611a;

/// The parts of `e^(-2πik / N)` for each `k`.
pub(super) const fn roots<const N: usize>() -> [[f64; 2]; N] {
    let (mut roots, mut k, n) = ([[0.0; 2]; N], 0, N as i128);
    while k < n {
        let quarters = (4 * k + n / 2) / n;
        let angle = HALF_PI * (4 * k - quarters * n) / n;
        // The terms, by their power of i.
        let (mut sums, mut term, mut power) = ([0; 4], ONE, 0);
        while term != 0 {
            sums[(quarters + power) as usize % 4] += term;
            power += 1;
            term = term * angle / ONE / power;
        }
        let (re, im) = (sums[0] - sums[2], sums[3] - sums[1]);
        roots[k as usize] = [re as f64 / ONE as f64, im as f64 / ONE as f64];
        k += 1;
    }
    roots
}

#[cfg(test)]
mod tests {
    use core::f64::consts::FRAC_1_SQRT_2;

    use super::*;

    #[test]
    fn roots_are_rounded_to_nearest() {
        assert_eq!(roots::<8>()[3], [-FRAC_1_SQRT_2; 2]);
        assert_eq!(roots::<12>()[11], [0.75f64.sqrt(), 0.5]);
        assert_eq!(
            roots::<4>(),
            [[1.0, 0.0], [0.0, -1.0], [-1.0, 0.0], [0.0, 1.0]]
        );
    }
}

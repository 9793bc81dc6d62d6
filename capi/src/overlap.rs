//! Whether two strided views share a byte.
//!
//! Comparing their ends is not enough: two columns of a matrix, or two regions side by side, lie
//! within each other's span. They meet exactly if some multiples of their strides add up to the
//! distance from the lowest byte of one to the highest byte of the other.

/// The general problem is NP-complete. Views that come from slicing take a few steps.
const MOST_STEPS: usize = 100_000;

/// The bytes that a view covers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Footprint<'a> {
    /// The address of the first element.
    pub(crate) first: usize,
    pub(crate) element_bytes: usize,
    pub(crate) shape: &'a [usize],
    /// In elements. Every element is inside the address space.
    pub(crate) strides: &'a [isize],
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Overlap {
    No,
    Yes,
    Unknown,
}

/// Up to `most` steps of `bytes` each.
#[derive(Clone, Copy)]
struct Term {
    bytes: u128,
    most: u128,
}

impl Footprint<'_> {
    fn terms(&self) -> impl Iterator<Item = Term> {
        let terms = self.shape.iter().zip(self.strides);
        terms
            .filter(|&(&extent, &stride)| extent > 1 && stride != 0)
            .map(|(extent, stride)| Term {
                bytes: (stride.unsigned_abs() * self.element_bytes) as u128,
                most: (extent - 1) as u128,
            })
    }

    /// The lowest and the highest byte.
    #[inline]
    fn ends(&self) -> (usize, usize) {
        let (mut low, mut high) = (self.first, self.first + self.element_bytes - 1);
        for (&extent, &stride) in self.shape.iter().zip(self.strides) {
            let span = (extent - 1) * stride.unsigned_abs() * self.element_bytes;
            if stride < 0 {
                low -= span;
            } else {
                high += span;
            }
        }
        (low, high)
    }

    pub(crate) fn overlap(&self, other: &Footprint<'_>) -> Overlap {
        if self.shape.contains(&0) || other.shape.contains(&0) {
            return Overlap::No;
        }
        let ((low, high), (other_low, other_high)) = (self.ends(), other.ends());
        if high < other_low || other_high < low {
            return Overlap::No;
        }
        let terms = merged(self.terms().chain(other.terms()).collect());
        // The bytes within the two elements come first, as a term of 1 would hide common divisors.
        let distance = other_high - low;
        let within = (self.element_bytes + other.element_bytes - 2).min(distance);
        let mut steps = MOST_STEPS;
        (0..=within)
            .map(|bytes| search(&terms, (distance - bytes) as u128, &mut steps))
            .find(|&overlap| overlap != Overlap::No)
            .unwrap_or(Overlap::No)
    }
}

/// Fewer terms that give the same sums, from long to short.
fn merged(mut terms: Vec<Term>) -> Vec<Term> {
    terms.sort_unstable_by_key(|term| term.bytes);
    let mut kept: Vec<Term> = Vec::new();
    for long in terms {
        let fills_its_gaps = |short: &&mut Term| {
            long.bytes.is_multiple_of(short.bytes) && long.bytes / short.bytes <= short.most + 1
        };
        match kept.iter_mut().find(fills_its_gaps) {
            Some(short) => short.most += long.bytes / short.bytes * long.most,
            None => kept.push(long),
        }
    }
    kept.reverse();
    kept
}

/// Whether multiples of `terms`, which go from long to short, add up to `total`.
fn search(terms: &[Term], total: u128, steps: &mut usize) -> Overlap {
    let Some((longest, rest)) = terms.split_first() else {
        return if total == 0 {
            Overlap::Yes
        } else {
            Overlap::No
        };
    };
    let divisor = terms.iter().fold(0, |all, term| gcd(all, term.bytes));
    if !total.is_multiple_of(divisor) {
        return Overlap::No;
    }
    let reach: u128 = rest.iter().map(|term| term.bytes * term.most).sum();
    let fewest = total.saturating_sub(reach).div_ceil(longest.bytes);
    for count in fewest..=longest.most.min(total / longest.bytes) {
        if *steps == 0 {
            return Overlap::Unknown;
        }
        *steps -= 1;
        match search(rest, total - count * longest.bytes, steps) {
            Overlap::No => {}
            decided => return decided,
        }
    }
    Overlap::No
}

fn gcd(a: u128, b: u128) -> u128 {
    if b == 0 { a } else { gcd(b, a % b) }
}

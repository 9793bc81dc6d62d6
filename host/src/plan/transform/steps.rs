//! How a length is factored, and where the twiddle factors of each step lie. Both depend on the length
//! and the precision alone, and fix the bits of a transform.

use ironwarp_kernels::scalar::DType;
use ironwarp_kernels::with_radices;
use smallvec::{SmallVec, smallvec};

macro_rules! listed {
    ($($radix:literal)*) => { &[$($radix),*] };
}
const RADICES: &[usize] = with_radices!(listed);
/// The most columns that a table of twiddle factors has. Past that, each is a product of two.
const MOST_FINE: usize = 1024;

type Radices = SmallVec<[u8; 16]>;

/// The steps of a transform, by decimation in frequency.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Steps {
    /// That of a part.
    pub(crate) dtype: DType,
    radices: Radices,
}

/// One of them. It has `done * rest` butterflies, each of which takes points that lie `rest` apart.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Step {
    pub(crate) radix: usize,
    /// The products of the earlier and of the later radices.
    pub(crate) done: usize,
    pub(crate) rest: usize,
    /// Result `k` of the butterfly at `j` is multiplied by row `k - 1` of the first at column
    /// `j % columns`, times the same row of the second at `j / columns`. The last step has neither.
    pub(crate) tables: [Option<Table>; 2],
}

/// Twiddle factors, in a row for each result but the first. Neighbouring butterflies take neighbouring
/// columns of a first table, so its axes are part, row and column. They share one column of a second, so
/// that has them in reverse.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Table {
    /// Among those of all steps.
    pub(crate) start: usize,
    pub(crate) columns: usize,
}

/// `count` radices of at most `largest` whose product is `len`, as even as can be. The largest is last.
fn factor(len: usize, count: u32, largest: usize) -> Option<Radices> {
    if count == 0 {
        return (len == 1).then(Radices::new);
    }
    let fits = |radix: usize| {
        radix <= largest && len.is_multiple_of(radix) && radix.saturating_pow(count) >= len
    };
    (RADICES[1..].iter().filter(|&&radix| fits(radix))).find_map(|&radix| {
        let mut radices = factor(len / radix, count - 1, radix)?;
        radices.push(radix as u8);
        Some(radices)
    })
}

impl Steps {
    /// `None` if `len`, which is not 0, has a prime factor with no butterfly.
    pub(crate) fn new(len: usize, dtype: DType) -> Option<Self> {
        let without = |left: usize, &radix: &usize| {
            let divided = |&left: &usize| left.is_multiple_of(radix).then_some(left / radix);
            std::iter::successors(Some(left), divided)
                .last()
                .unwrap_or(left)
        };
        if RADICES[1..].iter().fold(len, without) > 1 {
            return None;
        }
        // 32 points of `f64` would fill a GPU thread's registers.
        let largest = if dtype == DType::F32 { 32 } else { 31 };
        let mut radices = match len {
            ..16 => smallvec![len as u8],
            // In one step, a GPU's threads would each read a whole line.
            16 | 32 => factor(len, 2, largest)?,
            _ => (1..).find_map(|count| factor(len, count, largest))?,
        };
        radices.reverse();
        Some(Self { dtype, radices })
    }

    pub(crate) fn len(&self) -> usize {
        self.radices().product()
    }

    fn radices(&self) -> impl DoubleEndedIterator<Item = usize> + '_ {
        self.radices.iter().map(|&radix| radix.into())
    }

    pub(crate) fn list(&self) -> SmallVec<[Step; 4]> {
        let products = self.radices().rev().scan(1, |product, radix| {
            *product *= radix;
            Some(*product)
        });
        // It divides the `rest` of every step that is past it.
        let fine = products
            .take_while(|&product| product <= MOST_FINE)
            .last()
            .unwrap_or(1);
        let (mut done, mut rest, mut end) = (1, self.len(), 0);
        let step = |radix: usize| {
            rest /= radix;
            let tables = [rest.min(fine), rest / fine].map(|columns| {
                let start = end;
                (columns > 1).then(|| {
                    end += 2 * (radix - 1) * columns;
                    Table { start, columns }
                })
            });
            let step = Step {
                radix,
                done,
                rest,
                tables,
            };
            done *= radix;
            step
        };
        self.radices().map(step).collect()
    }

    /// The parts in all tables. At least 1, so that they have an address.
    pub(crate) fn table_len(&self) -> usize {
        let ends = self.list().into_iter().flat_map(|step| {
            let tables = step.tables.into_iter().flatten();
            tables.map(move |table| table.start + 2 * (step.radix - 1) * table.columns)
        });
        ends.max().unwrap_or(1)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_factors_are_few_and_even() {
        let radices = |len, dtype| Steps::new(len, dtype).map(|steps| steps.radices.to_vec());
        assert_eq!(radices(1024, DType::F32), Some(vec![32, 32]));
        assert_eq!(radices(1024, DType::F64), Some(vec![16, 8, 8]));
        assert_eq!(radices(1000, DType::F32), Some(vec![10, 10, 10]));
        assert_eq!(radices(31 << 3, DType::F32), Some(vec![31, 8]));
        assert_eq!(radices(32, DType::F32), Some(vec![8, 4]));
        assert_eq!(radices(37 << 3, DType::F32), None);
    }
}

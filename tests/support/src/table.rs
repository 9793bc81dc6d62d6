//! Checks many formulas with one kernel, as compiling one for each would take minutes.

use ironwarp::prelude::*;

use super::{Outcome, Random, Sample, same_bits};

/// Two columns that hold every pair of special values, and then some random pairs.
pub fn pairs<T: Sample>() -> (Vec<T>, Vec<T>) {
    let (specials, mut random) = (T::specials(), Random::new(1));
    let special = specials
        .iter()
        .flat_map(|&a| specials.iter().map(move |&b| (a, b)));
    special
        .chain(random.values::<T>(500).into_iter().zip(random.values(500)))
        .unzip()
}

struct Row<'a, T> {
    name: String,
    formula: Expr<'a, T>,
    /// What is wrong with this result for this element, if anything.
    complaint: Box<dyn Fn(usize, T) -> Option<String> + 'a>,
}

/// Formulas of rank 1 and of one length, each with what it must give.
#[derive(Default)]
pub struct Table<'a, T>(Vec<Row<'a, T>>);

impl<'a, T: Sample> Table<'a, T> {
    pub fn new() -> Self {
        Self(Vec::new())
    }

    /// Element `i` of `formula` has the bits of `expected(i)`.
    pub fn exact(&mut self, name: &str, formula: Expr<'a, T>, expected: impl Fn(usize) -> T + 'a) {
        self.judged(name, formula, move |i, actual| {
            (!same_bits(actual, expected(i))).then(|| format!("not {:?}", expected(i)))
        });
    }

    /// `complaint` gives `None` for each index and element of `formula`.
    pub fn judged(
        &mut self,
        name: &str,
        formula: Expr<'a, T>,
        complaint: impl Fn(usize, T) -> Option<String> + 'a,
    ) {
        let (name, complaint) = (name.to_owned(), Box::new(complaint));
        self.0.push(Row {
            name,
            formula,
            complaint,
        });
    }

    /// Evaluates every row, and reports all that are wrong. `inputs` describes an element's.
    #[track_caller]
    pub fn check(&self, device: &Device, inputs: &dyn Fn(usize) -> String) -> Outcome {
        let numbers = Expr::index(device, [self.0.len(), 1]);
        let mut stacked = self.0[0].formula.clone();
        for (number, row) in (0..).zip(&self.0).skip(1) {
            stacked = Expr::select(numbers.clone().eq(number), &row.formula, stacked);
        }
        let results = stacked.eval()?.to_vec()?;
        let mut report = String::new();
        for (row, results) in self
            .0
            .iter()
            .zip(results.chunks(results.len() / self.0.len()))
        {
            let describe = |(i, &actual): (usize, &T)| {
                let complaint = (row.complaint)(i, actual)?;
                Some(format!(
                    "\n  {} of {} is {actual:?}: {complaint}",
                    row.name,
                    inputs(i)
                ))
            };
            report.extend(results.iter().enumerate().filter_map(describe).take(3));
        }
        assert!(
            report.is_empty(),
            "{} results on {device}:{report}",
            T::NAME
        );
        Ok(())
    }
}

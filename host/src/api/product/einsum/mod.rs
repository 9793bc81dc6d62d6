//! Index notation, as a formula of products, sums and views.

mod order;
mod subscripts;
mod total;

use std::cmp::Reverse;

use super::contraction::{Contraction, Indices};
use crate::dispatch::ops::product::Multiplier;
use crate::error::fail;
use crate::plan::layout::{Labels, MAX_RANK};
use crate::{Expr, Number, Operand, Result};
use order::{Pair, Set, set_of};
use subscripts::{BROADCAST, Fitted, Subscripts};
use total::Total;

/// A sum of products in index notation, as NumPy's `einsum`. It is lazy.
///
/// Each term of `subscripts` has a letter for each axis of an operand, and the term after `->` has
/// those of the result. Other indices are summed over. With no `->`, the result has the indices that
/// occur once, in the order of their characters. An index that is repeated in a term takes a diagonal,
/// `...` stands for any number of axes, and an axis of extent 1 broadcasts.
///
/// ```
/// use ironwarp::einsum;
/// use ironwarp::prelude::*;
///
/// let a = Array::from_slice(&Device::best(), &[1, 2, 3, 4])?.into_shape([2, 2])?;
/// let x = Array::from_slice(a.device(), &[1, -1])?;
/// assert_eq!(einsum("ii", [&a]).eval()?.get([])?, 5);
/// assert_eq!(einsum("...j,j", [&a, &x]).eval()?.to_vec()?, [-1, -1]);
/// let y = einsum("ij,jk,k->i", [a.expr(), &a * 10, x.expr()]) + 1;
/// assert_eq!(y.eval()?.to_vec()?, [-29, -69]);
/// # Ok::<(), ironwarp::Error>(())
/// ```
///
/// Operands are multiplied two at a time, as by [`matmul`](Expr::matmul), in an order that keeps the
/// work small and depends only on the subscripts and the shapes. The last product is fused with the
/// formula around it. Every step gives elements of type `T`, so integers wrap.
///
/// Evaluation reports bad subscripts, with the position of the fault in characters from 0.
pub fn einsum<'a, T: Number>(
    subscripts: &str,
    operands: impl IntoIterator<Item = impl Operand<'a, T>>,
) -> Expr<'a, T> {
    let operands = operands.into_iter().map(Operand::into_formula);
    of_formulas(subscripts, operands.collect())
}

fn of_formulas<'a, T: Number>(subscripts: &str, operands: Vec<Expr<'a, T>>) -> Expr<'a, T> {
    match Subscripts::parse(subscripts, operands.len()) {
        Ok(subscripts) => Expr::deferred(operands, move |operands, layouts| {
            Ok(expand(operands, &Steps::new(subscripts.fit(layouts)?)?))
        }),
        Err(error) => Expr::invalid(error),
    }
}

/// How the result comes about. Values are numbered as for a [`Pair`].
struct Steps {
    /// Each operand's labels, and those that no other term has, which are summed first.
    operands: Vec<(Labels, Labels)>,
    /// The operands of each product, and the labels that it sums over.
    products: Vec<([usize; 2], Labels)>,
    /// The labels of each value.
    labels: Vec<Labels>,
    output: Labels,
}

impl Steps {
    fn new(fitted: Fitted) -> Result<Self> {
        let (inputs, output) = (fitted.inputs, fitted.output);
        // Every label, in the order of the output and then of the terms.
        let mut all = output.to_vec();
        let (mut seen, mut shared) = (set_of(&output), set_of(&output));
        for labels in &inputs {
            shared |= seen & set_of(labels);
            for &label in labels {
                all.extend((set_of(&[label]) & !seen != 0).then_some(label));
                seen |= set_of(&[label]);
            }
        }
        let listed = |set: Set| -> Labels {
            let members = all.iter().filter(|&label| set >> label & 1 == 1);
            members.copied().collect()
        };
        let mut sets: Vec<Set> = inputs.iter().map(|own| set_of(own) & shared).collect();
        let pairs = order::order(&sets, set_of(&output), &fitted.extents);

        // The product that sums over each label.
        let (mut ends, mut products) = ([usize::MAX; BROADCAST as usize], Vec::new());
        for (number, &Pair { operands, kept }) in pairs.iter().enumerate() {
            if kept.count_ones() as usize > MAX_RANK {
                fail!(
                    TooLarge,
                    "a product within the `einsum` has {} axes, which is past the limit of {MAX_RANK}",
                    kept.count_ones()
                );
            }
            let mut summed = listed(sets[operands[0]] & !kept);
            // As in the weights of a convolution, and so as its patches lie in their image.
            if let [Some(left), Some(right)] = operands.map(|number| inputs.get(number))
                && right.len() < left.len()
                && (set_of(left) | set_of(right)) & !shared == 0
            {
                summed.sort_by_key(|label| right.iter().position(|own| own == label));
            }
            summed
                .iter()
                .for_each(|&label| ends[usize::from(label)] = number);
            products.push((operands, summed));
            sets.push(kept);
        }
        // A new value has the axes that are summed next at its end, where they merge into one.
        let arranged = |&set: &Set| {
            let mut labels = listed(set);
            labels.sort_by_key(|&label| Reverse(ends[usize::from(label)]));
            labels
        };
        let mut labels: Vec<Labels> = sets.iter().map(arranged).collect();
        let mut operands = Vec::new();
        for (own, of_value) in inputs.into_iter().zip(&mut labels) {
            let alone = listed(set_of(&own) & !shared);
            if alone.is_empty() {
                of_value.clone_from(&own);
            }
            operands.push((own, alone));
        }
        Ok(Self {
            operands,
            products,
            labels,
            output,
        })
    }
}

fn expand<'a, T: Number>(operands: Vec<Expr<'a, T>>, steps: &Steps) -> Expr<'a, T> {
    let multiplier = Multiplier::of::<T, T, T::Accumulator>();
    let mut values = operands;
    for ((value, (labels, alone)), kept) in
        values.iter_mut().zip(&steps.operands).zip(&steps.labels)
    {
        if !alone.is_empty() {
            let total = Total {
                summation: &multiplier.summation,
                labels: labels.clone(),
                kept: kept.clone(),
                summed: alone.clone(),
            };
            *value = Expr::of_stage(total, [value.clone()]);
        }
    }
    for (pair, summed) in &steps.products {
        let [left, right] = pair.map(|number| values[number].clone());
        let operands = pair.map(|number| steps.labels[number].clone());
        let kept = &steps.labels[values.len()];
        values.push(if summed.is_empty() {
            aligned(left, &operands[0], kept) * aligned(right, &operands[1], kept)
        } else {
            let indices = Some(Indices {
                operands,
                kept: kept.clone(),
                summed: summed.clone(),
            });
            let contraction = Contraction {
                multiplier,
                indices,
            };
            Expr::of_stage(contraction, [left, right])
        });
    }
    let last = values.pop().expect("there is a term");
    aligned(last, &steps.labels[values.len()], &steps.output)
}

/// `value` with an axis for each of `wanted`, which has all of its labels but [`BROADCAST`]. It may
/// lack leading axes whose labels it does not have.
fn aligned<'a, T: Number>(value: Expr<'a, T>, labels: &Labels, wanted: &Labels) -> Expr<'a, T> {
    let mut axes = labels.iter().rev().zip(wanted.iter().rev());
    if labels.len() <= wanted.len() && axes.all(|(own, wanted)| own == wanted || *own == BROADCAST)
    {
        // A view would put a formula in a temporary.
        return value;
    }
    // SAFETY: only broadcast axes are left out, and they have extent 1.
    unsafe { value.selected(labels.clone(), wanted.clone()) }
}

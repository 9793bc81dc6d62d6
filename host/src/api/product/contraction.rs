//! The stage of every product: two operands, summed over some axes that they share.

use ironwarp_kernels::scalar::DType;
use smallvec::SmallVec;

use crate::api::expr::Stage;
use crate::dispatch::job::Job;
use crate::dispatch::offload::Decision;
use crate::dispatch::ops::product::{Factors, Multiplier};
use crate::dispatch::output::Output;
use crate::dispatch::temporary::Temporary;
use crate::error::fail;
use crate::memory::storage::Strided;
use crate::plan::layout::{Labels, Layout, MAX_RANK, broadcast_together};
use crate::plan::{Folding, Gap};
use crate::{Device, Result};

/// A product in index notation.
#[derive(Clone)]
pub(super) struct Indices {
    pub(super) operands: [Labels; 2],
    /// The result's axes, along which the operands broadcast.
    pub(super) kept: Labels,
    /// At least one. Both operands have them, and a sum takes its terms in their row-major order.
    pub(super) summed: Labels,
}

impl Indices {
    /// NumPy's rules for `matmul`, for ranks that are not 0.
    fn of_matmul([left, right]: [usize; 2]) -> Self {
        const ROW: u8 = MAX_RANK as u8;
        const COLUMN: u8 = ROW + 1;
        const DEPTH: u8 = ROW + 2;
        // Batches are counted from the last, as that is where broadcasting aligns them.
        let labelled = |rank: usize, last: &[u8]| {
            let mut labels = Labels::new();
            let batches = (0..rank.saturating_sub(2) as u8).rev();
            batches
                .chain(last.iter().copied())
                .for_each(|label| labels.push(label));
            labels
        };
        let (first, end) = (usize::from(left == 1), 1 + usize::from(right > 1));
        Self {
            operands: [
                labelled(left, &[ROW, DEPTH][first..]),
                labelled(right, &[DEPTH, COLUMN][..end]),
            ],
            kept: labelled(left.max(right), &[ROW, COLUMN][first..end]),
            summed: labelled(0, &[DEPTH]),
        }
    }

    fn layout(&self, operands: &[&Layout]) -> Result<Layout> {
        let kept = [0, 1].map(|side| operands[side].select(&self.operands[side], &self.kept));
        broadcast_together(kept.iter().map(Layout::shape))
    }

    /// The stride of a sum's terms in an operand and their gap, unless they are less even than that.
    fn spacing(&self, side: usize, operand: &Layout) -> Option<(isize, Option<Gap>)> {
        let terms = operand.select(&self.operands[side], &self.summed);
        if terms.rank() == 1 {
            return Some((terms.strides()[0], None));
        }
        if terms.len() == 0 {
            return Some((0, None));
        }
        let in_rows = |outer: usize| {
            let rows: usize = terms.shape()[..outer].iter().product();
            let every = terms.len() / rows;
            let &[pitch, stride] = terms.reshape(&[rows, every]).ok()?.strides() else {
                unreachable!("it has two axes");
            };
            let elements = pitch - stride * every as isize;
            Some((stride, (rows > 1).then_some(Gap { every, elements })))
        };
        (0..terms.rank()).find_map(in_rows)
    }

    fn depth(&self, operand: &Layout) -> usize {
        operand.select(&self.operands[0], &self.summed).len()
    }

    /// Whether a kernel reads the operand on this `side` as it is.
    fn is_read_in_place(&self, side: usize, operands: &[Strided<'_>; 2]) -> bool {
        /// The lines of a patch's tile lie along one axis, and fewer would leave much of it empty.
        const FEWEST_LINES: usize = 48;
        let view = &operands[side];
        let Some(gap) = self.spacing(side, &view.layout).map(|(_, gap)| gap) else {
            return false;
        };
        gap.is_none_or(|gap| {
            let [own, other] = [side, 1 - side].map(|side| {
                operands[side]
                    .layout
                    .select(&self.operands[side], &self.kept)
            });
            let mut axes = own.shape().iter().zip(other.shape());
            view.device().is_gpu()
                && gap.suits(view.source.dtype(), self.depth(&operands[0].layout))
                && axes.any(|(&own, &other)| own >= FEWEST_LINES && other == 1)
        })
    }

    /// A stride of 1 stands in for that of terms which are unevenly spaced.
    fn factors<'a>(&self, operands: [&Strided<'a>; 2]) -> Factors<'a> {
        let spacings = [0, 1].map(|side| {
            self.spacing(side, &operands[side].layout)
                .unwrap_or((1, None))
        });
        Factors {
            firsts: [0, 1].map(|side| {
                let operand = operands[side];
                operand.part(operand.layout.select(&self.operands[side], &self.kept))
            }),
            strides: spacings.map(|(stride, _)| stride),
            gaps: spacings.map(|(_, gap)| gap),
            depth: self.depth(&operands[0].layout),
        }
    }
}

/// The packed layout of `matmul` of operands with these shapes.
pub(crate) fn layout_of_matmul(left: &Layout, right: &Layout) -> Result<Layout> {
    let (a, b) = (left.shape(), right.shape());
    let (Some(columns), Some(rows)) = (a.last(), b.get(b.len().saturating_sub(2))) else {
        fail!(
            Shape,
            "shapes {a:?} and {b:?} have no matrix product, as one has rank 0; use `*` to scale"
        );
    };
    if columns != rows {
        fail!(
            Shape,
            "shapes {a:?} and {b:?} have no matrix product, as the inner sizes {columns} and {rows} differ"
        );
    }
    // From the last axis.
    let mut shape = SmallVec::<[usize; MAX_RANK]>::new();
    let from_end = |shape: &[usize], nth: usize| shape.iter().rev().nth(nth).copied();
    for extent in [from_end(b, 0).filter(|_| b.len() > 1), from_end(a, 1)]
        .into_iter()
        .flatten()
    {
        shape.push(extent);
    }
    for nth in 2..a.len().max(b.len()) {
        shape.push(match [a, b].map(|own| from_end(own, nth).unwrap_or(1)) {
            [1, extent] | [extent, 1] => extent,
            [extent, other] if extent == other => extent,
            _ => fail!(
                Shape,
                "shapes {a:?} and {b:?} have no matrix product, as their batches do not broadcast"
            ),
        });
    }
    shape.reverse();
    Layout::packed(&shape)
}

pub(super) struct Contraction {
    pub(super) multiplier: &'static Multiplier,
    /// They fit the operands' shapes. With none, the rules are those of `matmul`.
    pub(super) indices: Option<Indices>,
}

impl Contraction {
    fn indices(&self, operands: &[&Strided<'_>]) -> Indices {
        let of_matmul = || Indices::of_matmul([0, 1].map(|side| operands[side].layout.rank()));
        self.indices.clone().unwrap_or_else(of_matmul)
    }

    /// Gives `body` the operands, or copies of those whose terms are too uneven.
    fn with_factors<R>(
        &self,
        operands: &[&Strided<'_>],
        device: &Device,
        body: impl FnOnce(&Factors<'_>) -> Result<R>,
    ) -> Result<R> {
        let (mut indices, mut rooms) = (self.indices(operands), [None, None]);
        let mut views = [*operands[0], *operands[1]];
        for (side, room) in rooms.iter_mut().enumerate() {
            if indices.summed.len() > 1 && !indices.is_read_in_place(side, &views) {
                // In a copy with the summed axes last, the terms are neighbours.
                let labels = &indices.operands[side];
                let kept = indices.kept.iter().filter(|label| labels.contains(label));
                let order: Labels = kept.chain(&indices.summed).copied().collect();
                let from = views[side].part(views[side].layout.select(labels, &order));
                let packed = Temporary::new(device, &from.layout, from.source.dtype())?;
                views[side] = room.insert(packed).copy_of(&from)?;
                indices.operands[side] = order;
            }
        }
        body(&indices.factors(views.each_ref()))
    }
}

impl Stage for Contraction {
    fn dtype(&self) -> DType {
        self.multiplier.summation.dtype
    }

    fn layout(&self, operands: &[&Layout]) -> Result<Layout> {
        match &self.indices {
            Some(indices) => indices.layout(operands),
            None => layout_of_matmul(operands[0], operands[1]),
        }
    }

    unsafe fn store(
        &self,
        operands: &[&Strided<'_>],
        formula: &Job<'_>,
        out: Output<'_>,
    ) -> Result<()> {
        if out.layout.len() == 0 {
            return Ok(());
        }
        // SAFETY: the terms are elements of the operands or of their copies, none of which is in `out`.
        self.with_factors(operands, out.device(), |factors| unsafe {
            formula.multiply(self.multiplier, factors, out)
        })
    }

    fn folds(&self) -> bool {
        self.dtype().size() >= 4
    }

    unsafe fn fold(
        &self,
        operands: &[&Strided<'_>],
        formula: &Job<'_>,
        (lines, folding): ((&Layout, usize), Folding<'_>),
        out: Output<'_>,
    ) -> Result<bool> {
        // SAFETY: as in `store`, and the types are as this function requires.
        self.with_factors(operands, out.device(), |factors| unsafe {
            formula.fold_products(factors, lines, folding, out)
        })
    }

    fn decide(
        &self,
        operands: &[&Strided<'_>],
        formula: &Job<'_>,
        out: &Strided<'_>,
    ) -> Result<Decision> {
        let factors = self.indices(operands).factors([operands[0], operands[1]]);
        formula.decide_product(&factors, out)
    }
}

//! How a GPU gets at the operands of a pass over host memory, and the bytes that this moves.
//!
//! A kernel reads and writes page-locked memory across the link, so its upload, its arithmetic and
//! its download overlap by themselves, and it needs no memory on the GPU. An operand that is pinned
//! and packed is used where it lies. Any other is packed into a slot, in the order of the pass.

use std::ops::Range;

use smallvec::SmallVec;

use super::{Pass, tables};
use crate::plan::{AxisWork, Reducer, SLOT_BYTES, Source, Walk};

/// How the GPU gets at an operand.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Route {
    /// Where it lies: the address and the stride that the GPU uses.
    Direct(usize, isize),
    /// One element for the whole pass, copied to the slot.
    Single,
    Staged,
    /// An output that replaces this staged input in the slot.
    Over(usize),
}

/// The operands of a pass, and their routes.
pub(super) struct Routes<'p> {
    pub(super) pass: Pass<'p>,
    pub(super) routes: SmallVec<[Route; 6]>,
    /// The elements of a line. In a map, that is 1.
    pub(super) line: usize,
}

/// The bytes that a pass moves.
#[derive(Default)]
pub(super) struct Traffic {
    pub(super) up: usize,
    pub(super) down: usize,
    /// Of both, those that the host copies, with a weight for scattered elements.
    pub(super) staged: usize,
    /// Whether the copies and the arithmetic take turns, as for a product. Otherwise they overlap.
    pub(super) takes_turns: bool,
}

/// The stride of `walk` from each element to the next in row-major order, if that never changes.
fn even_stride(walk: &Walk, extents: &[usize]) -> Option<isize> {
    let mut axes = (0..extents.len()).rev().filter(|&axis| extents[axis] > 1);
    let Some(inner) = axes.next() else {
        return Some(1);
    };
    let (stride, mut span) = (walk.strides[inner], extents[inner]);
    for axis in axes {
        if stride.checked_mul(span as isize) != Some(walk.strides[axis]) {
            return None;
        }
        span *= extents[axis];
    }
    Some(stride)
}

impl<'p> Routes<'p> {
    /// `pinned` gives the GPU's address of host bytes that it can reach. The error says why the
    /// pass can't be cut.
    pub(super) fn new(
        pass: Pass<'p>,
        pinned: impl Fn(Range<usize>) -> Option<usize>,
    ) -> Result<Self, &'static str> {
        let line = match pass {
            _ if tables::of(pass).is_none() => return Err("it reads from computed addresses"),
            Pass::Map(_) => 1,
            Pass::Product(_) | Pass::Transform(_) => return Err("it goes in panels"),
            Pass::Lines(plan) => match plan.work {
                AxisWork::Pack { .. } | AxisWork::Histogram { .. } => {
                    return Err("it writes to computed addresses");
                }
                _ => plan.lines.len(),
            },
        };
        let (nest, routes) = (pass.nest(), SmallVec::new());
        let mut all = Self { pass, routes, line };
        for (operand, walk) in nest.walks.iter().enumerate() {
            let extents = all.extents_of(operand);
            let bytes = extents
                .iter()
                .product::<usize>()
                .saturating_mul(walk.source.size());
            let is_replaced = |&input: &usize| {
                let other = &nest.walks[input];
                all.routes[input] == Route::Staged
                    && (other.address, other.source) == (walk.address, walk.source)
                    && other.strides == walk.strides
            };
            let route = match (walk.source, even_stride(walk, extents)) {
                _ if all.is_packed(operand) => Route::Staged,
                (Source::Table { .. }, _) => Route::Staged,
                (Source::Counter, Some(stride)) => Route::Direct(walk.address, stride),
                (_, Some(0)) => Route::Single,
                (_, Some(1)) if let Some(address) = pinned(walk.address..walk.address + bytes) => {
                    Route::Direct(address, 1)
                }
                _ if operand < nest.inputs || all.is_reduced(operand) => Route::Staged,
                _ => (0..nest.inputs)
                    .find(is_replaced)
                    .map_or(Route::Staged, Route::Over),
            };
            all.routes.push(route);
        }
        Ok(all)
    }

    pub(super) fn work(&self) -> Option<AxisWork<'p>> {
        match self.pass {
            Pass::Lines(plan) => Some(plan.work),
            _ => None,
        }
    }

    pub(super) fn reducer(&self) -> Option<&'static Reducer> {
        match self.work()? {
            AxisWork::Reduce { reducer, .. } => Some(reducer),
            _ => None,
        }
    }

    /// Whether the operand gets only the elements that a compaction keeps.
    pub(super) fn is_packed(&self, operand: usize) -> bool {
        matches!(self.work(), Some(AxisWork::Compact)) && operand >= self.pass.nest().inputs
    }

    /// Whether a chunk depends on the totals of those before it, with `room` for staging in a slot.
    pub(super) fn carries(&self, room: usize) -> bool {
        match self.work() {
            Some(AxisWork::Scan { .. }) => self.staged_bytes(1, self.line) > room,
            work => matches!(work, Some(AxisWork::Compact)),
        }
    }

    /// Whether the operand has one element for each line.
    pub(super) fn is_reduced(&self, operand: usize) -> bool {
        self.reducer().is_some() && operand >= self.pass.nest().inputs
    }

    pub(super) fn extents_of(&self, operand: usize) -> &'p [usize] {
        match self.pass {
            Pass::Lines(plan) if self.is_reduced(operand) => {
                &plan.lines.nest.extents[..plan.lines.kept]
            }
            pass => pass.nest().extents(),
        }
    }

    /// The size of an element as the GPU sees it.
    fn size_of(&self, operand: usize) -> usize {
        self.pass.nest().walks[operand].source.dtype().size()
    }

    /// The room that an operand takes in a slot, for some lines of `len` elements.
    pub(super) fn room(&self, operand: usize, lines: usize, len: usize) -> usize {
        let elements = match self.routes[operand] {
            Route::Direct(..) | Route::Over(_) => 0,
            Route::Single => 1,
            Route::Staged if self.is_reduced(operand) => lines,
            Route::Staged => lines * len,
        };
        elements.saturating_mul(self.size_of(operand))
    }

    pub(super) fn staged_bytes(&self, lines: usize, len: usize) -> usize {
        let staged =
            (0..self.routes.len()).filter(|&operand| self.routes[operand] == Route::Staged);
        staged.fold(0, |bytes, operand| {
            bytes.saturating_add(self.room(operand, lines, len))
        })
    }

    pub(super) fn traffic(&self) -> Traffic {
        /// An element that is copied by itself takes about as long as this many bytes of a run.
        const SCATTERED: usize = 16;
        let (nest, mut traffic) = (self.pass.nest(), Traffic::default());
        for (operand, (walk, route)) in nest.walks.iter().zip(&self.routes).enumerate() {
            let (extents, size) = (self.extents_of(operand), self.size_of(operand));
            let (crossing, copied) = match route {
                Route::Single => (0, 0),
                Route::Direct(..) => (
                    if walk.source == Source::Counter {
                        0
                    } else {
                        size
                    },
                    0,
                ),
                _ if walk.strides[extents.len() - 1].abs() > 1 => (size, SCATTERED),
                _ => (size, size),
            };
            let is_read_twice = operand < nest.inputs && self.carries(SLOT_BYTES);
            let elements = extents.iter().product::<usize>() << usize::from(is_read_twice);
            let link = if operand < nest.inputs {
                &mut traffic.up
            } else {
                &mut traffic.down
            };
            *link = link.saturating_add(elements.saturating_mul(crossing));
            traffic.staged = traffic
                .staged
                .saturating_add(elements.saturating_mul(copied));
        }
        let tables = tables::of(self.pass).map_or(0, |tables| tables::bytes(&tables));
        traffic.up = traffic.up.saturating_add(tables);
        traffic
    }
}

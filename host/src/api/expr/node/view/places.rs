//! Which element of a value a pass needs, as arithmetic on the coordinates of the pass.
//!
//! Equal places are equal as data, wherever that is cheap to see. So a value that two chains of
//! views reach at the same element is computed once.

use rustc_hash::FxHashMap;
use smallvec::{SmallVec, smallvec};

use super::{Beyond, Mapping, View};
use crate::plan::layout::Layout;

/// A number that differs between the elements of a pass, by its position in [`Places`].
pub(crate) type Variable = usize;

/// `start` plus multiples of variables, modulo 2^64.
#[derive(Default, PartialEq, Eq, Hash)]
pub(crate) struct Sum {
    pub(crate) start: isize,
    /// In the order of the variables. No factor is 0.
    pub(crate) parts: SmallVec<[(Variable, isize); 2]>,
}

/// A coordinate for each axis of a value.
pub(crate) type Place = SmallVec<[Sum; 2]>;

// Unlike the derived one, this copies all parts at once.
impl Clone for Sum {
    fn clone(&self) -> Self {
        self.plus(0)
    }
}

impl Sum {
    pub(crate) fn constant(start: isize) -> Self {
        let parts = SmallVec::new();
        Self { start, parts }
    }

    pub(crate) fn plus(&self, constant: isize) -> Self {
        Self {
            start: self.start.wrapping_add(constant),
            parts: SmallVec::from_slice(&self.parts),
        }
    }

    /// Adds `factor * other`.
    pub(crate) fn add(mut self, factor: isize, other: &Self) -> Self {
        self.start = self.start.wrapping_add(factor.wrapping_mul(other.start));
        for &(variable, step) in &other.parts {
            let step = factor.wrapping_mul(step);
            match self.parts.binary_search_by_key(&variable, |part| part.0) {
                Ok(at) => self.parts[at].1 = self.parts[at].1.wrapping_add(step),
                Err(at) => self.parts.insert(at, (variable, step)),
            }
        }
        self.parts.retain(|part| part.1 != 0);
        self
    }

    /// The offset in `layout` of the element at `place`, whose last coordinates are its own.
    pub(crate) fn offset(layout: &Layout, place: &[Self]) -> Self {
        let axes = layout.strides().iter().rev().zip(place.iter().rev());
        axes.fold(Self::default(), |sum, (&stride, at)| sum.add(stride, at))
    }
}

/// What a variable is. Each goes from 0 to below its extent.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(crate) enum Term {
    /// A coordinate of the pass.
    Axis,
    /// `of - before`, clamped.
    Clamped { of: Sum, before: usize },
    /// `of`, which may be negative, mirrored at both ends. If `is_far`, more than once.
    Reflected {
        of: Sum,
        repeats_edge: bool,
        is_far: bool,
    },
    /// `(of + start) % extent`, where both are below the extent.
    Wrapped { of: Sum, start: usize },
    /// `of / divisor`.
    Quotient { of: Sum, divisor: usize },
}

/// How a view gets an element.
pub(crate) struct Read {
    /// `None` if it is the filler throughout.
    pub(crate) place: Option<Place>,
    /// It is the filler unless this sum, unsigned, is below this limit.
    pub(crate) condition: Option<(Sum, usize)>,
}

#[derive(Default)]
pub(crate) struct Places {
    /// Each with its extent. It depends only on earlier ones.
    pub(crate) variables: Vec<(Term, usize)>,
    numbers: FxHashMap<(Term, usize), Variable>,
    /// Values of a variable at which some view passes an edge. Between those it needs only strides.
    pub(crate) seams: Vec<(Variable, usize)>,
}

impl Places {
    /// Each element of `shape`, with a new variable for each axis.
    pub(crate) fn whole(&mut self, shape: &[usize]) -> Place {
        let axis = |&extent: &usize| {
            self.variables.push((Term::Axis, extent));
            self.variable(self.variables.len() - 1)
        };
        shape.iter().map(axis).collect()
    }

    /// The element of a value of `shape` that is broadcast to `place`.
    pub(crate) fn within(shape: &[usize], place: &[Sum]) -> Place {
        let mut own = Place::new();
        for (&extent, at) in shape.iter().zip(&place[place.len() - shape.len()..]) {
            own.push(if extent == 1 {
                Sum::default()
            } else {
                at.clone()
            });
        }
        own
    }

    /// What `view` reads for its element at `place`, which is [within](Self::within) its shape.
    pub(crate) fn through(&mut self, view: &View, mut place: Place) -> Read {
        let (shape, mut condition) = (view.operand.shape(), None);
        let filler = Read {
            place: None,
            condition: None,
        };
        if view.layout.len() == 0 || view.operand.len() == 0 {
            return filler;
        }
        match view.mapping {
            Mapping::Strided(ref sums) => {
                let substituted = |sum: &Sum| {
                    let add =
                        |total: Sum, &(axis, step): &(usize, _)| total.add(step, &place[axis]);
                    sum.parts.iter().fold(Sum::constant(sum.start), add)
                };
                place = sums.iter().map(substituted).collect();
            }
            Mapping::Reshaped => place = self.digits(&Sum::offset(&view.layout, &place), shape),
            Mapping::Padded {
                axis,
                before,
                beyond,
            } => {
                let (extent, inner) = (shape[axis], place[axis].plus(-(before as isize)));
                let (low, high) = self.range(&inner);
                place[axis] = if low >= 0 && high < extent as i128 {
                    inner
                } else if beyond == Beyond::Filler && (high < 0 || low >= extent as i128) {
                    return filler;
                } else {
                    self.mark_seams(&inner, 0);
                    self.mark_seams(&inner, extent);
                    condition = (beyond == Beyond::Filler).then(|| (inner.clone(), extent));
                    let widest = before.max(view.layout.shape()[axis] - extent - before);
                    let term = match beyond {
                        Beyond::Reflection { repeats_edge } => Term::Reflected {
                            of: inner,
                            repeats_edge,
                            is_far: widest >= extent + usize::from(repeats_edge),
                        },
                        _ => Term::Clamped {
                            of: place[axis].clone(),
                            before,
                        },
                    };
                    self.term(term, extent)
                };
            }
            Mapping::Rolled { axis, start } => {
                place[axis] = self.wrapped(place[axis].clone(), start, shape[axis]);
            }
            Mapping::Repeated { axis, count } => {
                place[axis] = self.quotient(&place[axis], count, shape[axis]);
            }
            Mapping::Tiled => {
                place.drain(..place.len() - shape.len());
                let tiled = view.layout.shape().iter().rev().zip(shape.iter().rev());
                for (at, (&whole, &extent)) in place.iter_mut().rev().zip(tiled) {
                    let tile = self.quotient(at, extent, whole / extent);
                    *at = at.clone().add(-(extent as isize), &tile);
                }
            }
            Mapping::Triangle { sign, diagonal } => {
                let depth = Sum::constant(sign * diagonal).add(sign, &place[0]);
                condition = Some((depth.add(-sign, &place[1]), isize::MAX as usize));
                place.clear();
            }
        }
        for (at, _) in place
            .iter_mut()
            .zip(shape)
            .filter(|(_, extent)| **extent == 1)
        {
            *at = Sum::default();
        }
        let place = Some(place);
        Read { place, condition }
    }

    fn variable(&self, variable: Variable) -> Sum {
        let parts = match self.variables[variable].1 {
            0 | 1 => SmallVec::new(),
            _ => smallvec![(variable, 1)],
        };
        Sum { start: 0, parts }
    }

    fn term(&mut self, term: Term, extent: usize) -> Sum {
        let number = self
            .numbers
            .entry((term, extent))
            .or_insert_with_key(|key| {
                self.variables.push(key.clone());
                self.variables.len() - 1
            });
        let number = *number;
        self.variable(number)
    }

    fn span(&self, (variable, step): (Variable, isize)) -> i128 {
        step as i128 * (self.variables[variable].1 as i128 - 1)
    }

    /// Bounds of `sum`, both included. Where it may have wrapped around, they say nothing.
    fn range(&self, sum: &Sum) -> (i128, i128) {
        let (least, most) = (isize::MIN as i128, isize::MAX as i128);
        let (mut low, mut high) = (sum.start as i128, sum.start as i128);
        for &part in &sum.parts {
            low += self.span(part).min(0);
            high += self.span(part).max(0);
            if low < least || high > most {
                return (least, most);
            }
        }
        (low, high)
    }

    /// Notes where `sum` passes between `edge - 1` and `edge`, along the variable that moves it most.
    fn mark_seams(&mut self, sum: &Sum, edge: usize) {
        let Some(&part) = sum.parts.iter().max_by_key(|&&part| self.span(part).abs()) else {
            return;
        };
        let ((low, high), span, step) = (self.range(sum), self.span(part), part.1 as i128);
        for start in [low - span.min(0), high - span.max(0)] {
            let seam = match step > 0 {
                true => (edge as i128 - start + step - 1).div_euclid(step),
                false => (start - edge as i128).div_euclid(-step) + 1,
            };
            if (1..self.variables[part.0].1 as i128).contains(&seam) {
                self.seams.push((part.0, seam as usize));
            }
        }
    }

    fn wrapped(&mut self, mut of: Sum, mut start: usize, extent: usize) -> Sum {
        // A roll of a roll is one roll.
        if let (0, &[(variable, 1)]) = (of.start, &of.parts[..])
            && let (
                Term::Wrapped {
                    of: first,
                    start: by,
                },
                period,
            ) = &self.variables[variable]
            && *period == extent
        {
            (of, start) = (first.clone(), (start + by) % extent);
        }
        let ((low, high), turn) = (self.range(&of), extent - start);
        if start == 0 || high < turn as i128 {
            of.plus(start as isize)
        } else if low >= turn as i128 {
            of.plus(-(turn as isize))
        } else {
            self.mark_seams(&of, turn);
            self.term(Term::Wrapped { of, start }, extent)
        }
    }

    /// `of / divisor`, which is below `extent`.
    fn quotient(&mut self, of: &Sum, divisor: usize, extent: usize) -> Sum {
        if extent == 1 {
            return Sum::default();
        }
        // Multiples of the divisor divide by themselves, if the rest never carries into them.
        let (by, mut whole, mut rest) = (divisor as isize, of.clone(), of.clone());
        whole.parts.retain(|part| part.1 % by == 0);
        rest.parts.retain(|part| part.1 % by != 0);
        let (low, high) = self.range(&rest);
        let [first, last] = [low, high].map(|bound| bound.div_euclid(by as i128));
        if divisor == 1 || first == last && self.range(of).0 > isize::MIN as i128 {
            whole.parts.iter_mut().for_each(|part| part.1 /= by);
            whole.start = first as isize;
            return whole;
        }
        let of = of.clone();
        self.term(Term::Quotient { of, divisor }, extent)
    }

    /// The coordinates in `shape` of a row-major position. Each is a difference of quotients, and
    /// those cancel in the address of an array whose axes continue each other.
    fn digits(&mut self, position: &Sum, shape: &[usize]) -> Place {
        let (mut inside, mut count) = (shape.iter().product::<usize>(), 1);
        let mut outer = Sum::default();
        let digit = |&extent: &usize| {
            (inside, count) = (inside / extent, count * extent);
            let quotient = self.quotient(position, inside, count);
            let digit = quotient.clone().add(-(extent as isize), &outer);
            outer = quotient;
            digit
        };
        shape.iter().map(digit).collect()
    }
}

//! Random strided views, each with a model of the elements that it picks.

use std::fmt;

use ironwarp::Result;
use ironwarp::Storable;
use ironwarp::prelude::*;

use super::{Random, Sample};

/// How one axis of a view is cut from an axis of its parent.
#[derive(Clone, Copy)]
struct Cut {
    start: usize,
    /// 1 where the view is broadcast.
    count: usize,
    step: usize,
    flipped: bool,
}

/// A way to get a view of some shape from a contiguous parent.
#[derive(Clone)]
pub struct Selection {
    pub shape: Vec<usize>,
    pub parent_shape: Vec<usize>,
    /// The parent's axis behind each of the view's.
    order: Vec<usize>,
    cuts: Vec<Cut>,
}

impl Selection {
    /// Permuted, offset, stepped and flipped at random. No element appears twice.
    pub fn distinct(random: &mut Random, shape: &[usize]) -> Self {
        Self::new(random, shape, false)
    }

    /// As [`Self::distinct`], and sometimes broadcast too.
    pub fn any(random: &mut Random, shape: &[usize]) -> Self {
        let broadcast = random.one_in(4);
        Self::new(random, shape, broadcast)
    }

    fn new(random: &mut Random, shape: &[usize], broadcast: bool) -> Self {
        let rank = shape.len();
        let mut order: Vec<_> = (0..rank).collect();
        match random.below(8) {
            0 => random.shuffle(&mut order),
            1 => order.rotate_left(rank.min(1)),
            2 => order.rotate_right(rank.min(1)),
            _ => {}
        }
        // Each kind is left out of most views, or none would take the fast paths.
        let [padded, stepped, flipped] = [2, 5, 5].map(|times| random.one_in(times));
        let mut parent_shape = vec![0; rank];
        let mut cuts = Vec::new();
        for (&extent, &axis) in shape.iter().zip(&order) {
            let mut sometimes = |allowed: bool| allowed && random.one_in(rank.div_ceil(2) + 1);
            let cut = Cut {
                start: usize::from(sometimes(padded)) + 2 * usize::from(sometimes(padded)),
                count: if sometimes(broadcast) { 1 } else { extent },
                step: 1 + usize::from(sometimes(stepped)) + usize::from(sometimes(stepped)),
                flipped: sometimes(flipped),
            };
            parent_shape[axis] = cut.start + cut.count * cut.step + usize::from(sometimes(padded));
            cuts.push(cut);
        }
        Self {
            shape: shape.to_vec(),
            parent_shape,
            order,
            cuts,
        }
    }

    pub fn parent_len(&self) -> usize {
        self.parent_shape.iter().product()
    }

    /// Where each element of the view is in the parent, both in row-major order.
    pub fn positions(&self) -> Vec<usize> {
        let position = |mut index: usize| {
            let mut position = 0;
            for (axis, cut) in self.cuts.iter().enumerate().rev() {
                let i = index % self.shape[axis] % cut.count;
                index /= self.shape[axis];
                let i = if cut.flipped { cut.count - 1 - i } else { i };
                let stride: usize = self.parent_shape[self.order[axis] + 1..].iter().product();
                position += (cut.start + i * cut.step) * stride;
            }
            position
        };
        (0..self.shape.iter().product()).map(position).collect()
    }

    pub fn view<'a, T: Storable>(&self, parent: &'a Array<T>) -> Result<ArrayView<'a, T>> {
        let mut view = parent.permute(&self.order)?;
        for (axis, cut) in self.cuts.iter().enumerate() {
            view = view.slice_axis(axis, cut.start..cut.start + cut.count * cut.step)?;
            view = view.step_axis(axis, cut.step)?;
            if cut.flipped {
                view = view.flip(axis)?;
            }
        }
        view.broadcast(&self.shape)
    }

    pub fn view_mut<'a, T: Storable>(
        &self,
        parent: &'a mut Array<T>,
    ) -> Result<ArrayViewMut<'a, T>> {
        let mut view = parent.permute_mut(&self.order)?;
        for (axis, cut) in self.cuts.iter().enumerate() {
            view = view.slice_axis_mut(axis, cut.start..cut.start + cut.count * cut.step)?;
            view = view.step_axis_mut(axis, cut.step)?;
            if cut.flipped {
                view = view.flip_mut(axis)?;
            }
        }
        Ok(view)
    }
}

/// A strided view of an array on a device, and the same elements in plain vectors.
pub struct Operand<T> {
    pub selection: Selection,
    pub parent: Array<T>,
    /// What the parent held at first.
    pub parent_values: Vec<T>,
    /// What the view held at first, in row-major order.
    pub values: Vec<T>,
}

impl<T: Sample> Operand<T> {
    pub fn new(device: &Device, selection: Selection, parent_values: Vec<T>) -> Result<Self> {
        let parent =
            Array::from_slice(device, &parent_values)?.into_shape(&selection.parent_shape)?;
        let values = selection
            .positions()
            .iter()
            .map(|&at| parent_values[at])
            .collect();
        Ok(Self {
            selection,
            parent,
            parent_values,
            values,
        })
    }

    /// [`Selection::any`] of [`Random::values`].
    pub fn input(device: &Device, random: &mut Random, shape: &[usize]) -> Result<Self> {
        let selection = Selection::any(random, shape);
        let values = random.values(selection.parent_len());
        Self::new(device, selection, values)
    }

    /// [`Selection::distinct`] of [`Random::values`].
    pub fn output(device: &Device, random: &mut Random, shape: &[usize]) -> Result<Self> {
        let selection = Selection::distinct(random, shape);
        let values = random.values(selection.parent_len());
        Self::new(device, selection, values)
    }

    pub fn view(&self) -> ArrayView<'_, T> {
        self.selection.view(&self.parent).unwrap()
    }

    pub fn view_mut(&mut self) -> ArrayViewMut<'_, T> {
        self.selection.view_mut(&mut self.parent).unwrap()
    }

    /// Asserts that the view now holds `expected`, and that the rest of the parent is untouched.
    #[track_caller]
    pub fn assert_written(&self, expected: &[T], case: impl fmt::Display) {
        let mut whole = self.parent_values.clone();
        for (at, &value) in self.selection.positions().into_iter().zip(expected) {
            whole[at] = value;
        }
        let case = format!("{case}; the parent of the output {self}");
        let actual = self
            .parent
            .to_vec()
            .unwrap_or_else(|error| panic!("{case}: {error}"));
        super::assert_bits(&actual, &whole, case);
    }
}

impl<T: Sample> fmt::Display for Operand<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let view = self.view();
        let offset = (view.as_ptr().addr() - self.parent.as_ptr().addr()) / size_of::<T>();
        let (shape, strides, device) = (view.shape(), view.strides(), view.device());
        write!(
            f,
            "({} {shape:?}, strides {strides:?}, offset {offset}, on {device})",
            T::NAME
        )
    }
}

//! Lazy gathers.
//!
//! A gather moves down to the inputs of its table's formula. Each becomes a load from
//! `index * step + start`, where `start` is a counter. So the result is an ordinary formula, with which
//! everything fuses.

mod stored;

use std::sync::Arc;

use ironwarp_kernels::functions::{InRange, MulAdd};
use ironwarp_kernels::scalar::cast;
use rustc_hash::FxHashMap;

use super::node::{Node, Operation};
use super::{Expr, Operand, on_operands};
use crate::cpu::strays;
use crate::error::fail;
use crate::memory::storage::Strided;
use crate::plan::layout::{Layout, broadcast_together};
use crate::plan::{Function, Source};
use crate::{Device, Integer, Result, Storable};

/// Which elements a gather takes.
#[derive(Clone, Copy)]
struct Gather {
    axis: usize,
    /// Whether the indices have the table's axes. Otherwise theirs replace `axis`.
    is_along: bool,
}

impl Gather {
    /// The packed layout of the result.
    fn layout(self, table: &Layout, indices: &Layout) -> Result<Layout> {
        let (axis, shape, of_indices) = (self.axis, table.shape(), indices.shape());
        let name = if self.is_along {
            "gather_along"
        } else {
            "gather"
        };
        table
            .check_axis(axis)
            .map_err(|error| error.of_lazy(name))?;
        let with = |middle: &[usize]| [&shape[..axis], middle, &shape[axis + 1..]].concat();
        let layout = if self.is_along {
            match broadcast_together([&with(&[1]), of_indices].into_iter()) {
                Ok(layout) if indices.rank() == table.rank() => layout,
                _ => fail!(
                    Shape,
                    "`gather_along` takes indices of the same rank as shape {shape:?}, which broadcast \
                     with it except along axis {axis}, but they have shape {of_indices:?}"
                ),
            }
        } else {
            Layout::packed(&with(of_indices))?
        };
        if shape[axis] == 0 && layout.len() > 0 {
            fail!(
                OutOfBounds,
                "every index of a gather is outside axis {axis} of shape {shape:?}"
            );
        }
        Ok(layout)
    }

    /// The formula of the result. `None` unless both operands are formulas of views, whose shapes are known.
    fn fused<'a, T: Storable, I: Integer>(
        self,
        table: &Expr<'a, T>,
        indices: &Expr<'a, I>,
    ) -> Option<Expr<'a, T>> {
        if table.has_stages() || indices.has_stages() {
            return None;
        }
        let ((job, of_table), (_, of_indices)) = (table.to_job().ok()?, indices.to_job().ok()?);
        let indices = indices.clone().cast::<u64>();
        let node = self.build(
            (&table.node, &of_table),
            (&indices.node, &of_indices),
            job.device(),
            check::<I>(),
        );
        Some(node.map_or_else(Expr::invalid, Expr::of_node))
    }

    /// `indices` gives `u64`, and `device` is the table's.
    fn build(
        self,
        (table, of_table): (&Arc<Node>, &Layout),
        (indices, of_indices): (&Arc<Node>, &Layout),
        device: &Device,
        check: &'static Function,
    ) -> Result<Arc<Node>> {
        let (axis, layout) = (self.axis, self.layout(of_table, of_indices)?);
        let (trailing, replacing) = match self.is_along {
            true => (0, 1),
            false => (of_table.rank() - axis - 1, of_indices.rank()),
        };
        let aligned =
            |own: &Layout| (0..trailing).try_fold(*own, |own, _| own.insert_axis(own.rank()));
        let indices = with_inputs(indices, &mut |input, view| {
            Ok(Arc::new(input.with_layout(aligned(&view.layout)?)))
        })?;
        // First, as the first input decides where the work runs.
        let positions = Arc::new(Node::counter(device, aligned(of_indices)?));
        let index = call(
            check,
            [positions, indices, scalar(of_table.shape()[axis] as u64)],
        );

        let mut is_first = true;
        with_inputs(table, &mut |input, view| {
            let mut strides = view.layout.broadcast(of_table.shape())?.strides().to_vec();
            let stride = strides[axis];
            strides.splice(axis..=axis, vec![0; replacing]);
            // One input always uses the index, so that it is checked.
            if !std::mem::take(&mut is_first) && stride == 0 {
                return Ok(Arc::new(input.with_layout(layout.with_strides(&strides))));
            }
            let size = view.source.size() as isize;
            strides.iter_mut().for_each(|stride| *stride *= size);
            let starts = input.counting(view.address, layout.with_strides(&strides));
            let arguments = [
                Arc::clone(&index),
                scalar((stride * size) as u64),
                Arc::new(starts),
            ];
            let address = call(Function::of::<MulAdd<u64>>(), arguments);
            // The checked index is below the extent, which is not 0 unless the result is empty. So each
            // address is that of an element of `view`, as a load requires.
            Ok(match view.source {
                Source::Memory(dtype) => Arc::new(Node::call(
                    Operation::Load(dtype),
                    [Some(address), None, None],
                )),
                _ => address,
            })
        })
    }

    fn of<'a, T: Storable, I: Integer>(
        self,
        table: Expr<'a, T>,
        indices: Expr<'a, I>,
    ) -> Expr<'a, T> {
        self.fused(&table, &indices).unwrap_or_else(|| {
            let stored = |part| stored::gather::<T::Part, I>(self, part, indices.clone());
            match T::DTYPE.is_complex() {
                true => Expr::of_parts(table.to_halves().map(stored)),
                false => stored(table.retyped()).retyped(),
            }
        })
    }
}

/// `indices` as they are if below `extent`. Any other is 0, and is reported as a gather's is.
pub(crate) fn checked_indices<'a, I: Integer>(
    indices: Expr<'a, I>,
    device: &Device,
    extent: u64,
) -> Result<Expr<'a, u64>> {
    let positions = Arc::new(Node::counter(device, indices.layout()?));
    let arguments = [positions, indices.cast::<u64>().node, scalar(extent)];
    Ok(Expr::of_node(call(check::<I>(), arguments)))
}

/// The function that checks an index that was an `I`.
fn check<I: Integer>() -> &'static Function {
    match cast::<I, i64>(I::BOTTOM) < 0 {
        true => &const { Function::with_loop::<InRange<i64>>(strays::check::<true>) },
        false => &const { Function::with_loop::<InRange<u64>>(strays::check::<false>) },
    }
}

fn call(function: &'static Function, arguments: [Arc<Node>; 3]) -> Arc<Node> {
    Arc::new(Node::call(
        Operation::Function(function),
        arguments.map(Some),
    ))
}

fn scalar(value: u64) -> Arc<Node> {
    value.into_formula().node
}

type Replace<'r> = &'r mut dyn FnMut(&Node, &Strided<'_>) -> Result<Arc<Node>>;

/// The formula `root`, which has no stages, with each input replaced. What it shares stays shared.
fn with_inputs(root: &Arc<Node>, replace: Replace<'_>) -> Result<Arc<Node>> {
    let mut built = FxHashMap::<*const Node, Arc<Node>>::default();
    let mut pending = vec![root];
    while let Some(&node) = pending.last() {
        let new_of = |node: &Arc<Node>| built.get(&Arc::as_ptr(node)).cloned();
        if let Some(argument) = node.arguments().find(|argument| new_of(argument).is_none()) {
            pending.push(argument);
            continue;
        }
        let new = match &**node {
            Node::View(view) | Node::Owned(view, _) => replace(node, view)?,
            Node::Call(operation, arguments, _) => {
                let arguments = arguments.each_ref().map(|it| it.as_ref().and_then(new_of));
                Arc::new(Node::call(*operation, arguments))
            }
            _ => Arc::clone(node),
        };
        built.insert(Arc::as_ptr(node), new);
        pending.pop();
    }
    Ok(Arc::clone(&built[&Arc::as_ptr(root)]))
}

macro_rules! gathers {
    ([$($receiver:tt)*] $this:ident) => {
        /// The elements at `indices` along `axis`, which the axes of `indices` replace: NumPy's `take`.
        ///
        /// It is lazy, and fuses with the formulas on both sides. An index that is negative or too large
        /// reads nothing outside the array, and is an [`OutOfBounds`](crate::ErrorKind::OutOfBounds)
        /// error. The CPU returns that from the call that evaluates the formula, and a GPU from its next
        /// wait. Any part of the output may have been written by then.
        ///
        /// ```
        /// # use ironwarp::prelude::*;
        /// let device = Device::best();
        /// let table = Array::from_slice(&device, &[0i32, 1, 10, 11, 20, 21])?.into_shape([3, 2])?;
        /// let ids = Array::from_slice(&device, &[2u8, 0, 2])?;
        /// assert_eq!(table.gather(0, &ids).sum_axis(0)?.to_vec()?, [40, 43]);
        /// # Ok::<(), ironwarp::Error>(())
        /// ```
        #[doc(alias = "index_select", alias = "embedding")]
        pub fn gather<I: Integer>($($receiver)*, axis: usize, indices: impl Operand<'a, I>) -> Expr<'a, T> {
            Gather { axis, is_along: false }.of($this.into_formula(), indices.into_formula())
        }

        /// For each element of `indices`, the element with that coordinate along `axis`, and with the
        /// same others: NumPy's `take_along_axis`.
        ///
        /// The two have one rank, and broadcast along the other axes. All else is as for
        /// [`gather`](Self::gather).
        ///
        /// ```
        /// # use ironwarp::prelude::*;
        /// let device = Device::best();
        /// let scores = Array::from_slice(&device, &[1, 2, 3, 4, 5, 6])?.into_shape([2, 3])?;
        /// let labels = Array::from_slice(&device, &[2, 0])?;
        /// assert_eq!(scores.gather_along(1, labels.insert_axis(1)?).eval()?.to_vec()?, [3, 4]);
        /// # Ok::<(), ironwarp::Error>(())
        /// ```
        #[doc(alias = "take_along_axis", alias = "take_along_dim")]
        pub fn gather_along<I: Integer>($($receiver)*, axis: usize, indices: impl Operand<'a, I>) -> Expr<'a, T> {
            Gather { axis, is_along: true }.of($this.into_formula(), indices.into_formula())
        }
    };
}
on_operands!(impl[T: Storable] T, gathers);

//! Filters, resizes and warps.

use ironwarp_kernels::ops::image::{Edge, Plane};
use smallvec::SmallVec;

use super::whole::{self, OnCpu};
use crate::Result;
use crate::dispatch::job::{Job, check_same_device, walk};
use crate::dispatch::output::Output;
use crate::memory::storage::Strided;
use crate::plan::image::{ImagePlan, Method, Work};
use crate::plan::{Nest, Program, Source, Walk};

/// A method, with the conversions to and from its working type.
#[derive(Clone)]
pub(crate) struct Imaging {
    pub(crate) method: Method,
    /// Each has one input and one result. The first has no scalars.
    pub(crate) conversions: [Program; 2],
    pub(crate) scalar: u64,
    pub(crate) on_cpu: OnCpu<ImagePlan>,
}

/// A value for images, rows, columns and channels, from those for the last `rank` axes: 2, 3 or 4.
pub(crate) fn on_four_axes<V: Copy>(values: &[V], rank: usize, absent: V) -> [V; 4] {
    match values[values.len() - rank..] {
        [height, width] => [absent, height, width, absent],
        [height, width, channels] => [absent, height, width, channels],
        ref all => all.try_into().expect("images have at most four axes"),
    }
}

/// The first image of `view`, and the bytes to the next. `None` unless its pixels are packed in their rows.
pub(crate) fn plane_of(view: &Strided<'_>) -> Option<(Plane, isize)> {
    let (rank, size) = (view.layout.rank(), view.source.size());
    let [images, height, width, channels] = on_four_axes(view.layout.shape(), rank, 1);
    let [step, down, across, within] = on_four_axes(view.layout.strides(), rank, 0);
    let bytes = |stride: isize, extent: usize| {
        if extent > 1 {
            stride * size as isize
        } else {
            0
        }
    };
    let plane = Plane {
        address: view.address as u64,
        pitch: bytes(down, height) as u64,
        size: [height, width].map(|side| side.min(u32::MAX as usize) as u32),
        pixel: (channels * size) as u32,
    };
    ((channels == 1 || within == 1) && (width == 1 || across == channels as isize))
        .then_some((plane, bytes(step, images)))
}

/// The walk of `view` over the four loops of outputs of `shape`, of which the last `rank` axes count.
pub(crate) fn walk_over_images(view: &Strided<'_>, shape: &[usize], rank: usize) -> Result<Walk> {
    let mut walk = walk(view, shape)?;
    let strides = on_four_axes(&walk.strides[..shape.len()], rank, 0);
    walk.strides = std::array::from_fn(|axis| strides.get(axis).copied().unwrap_or(0));
    Ok(walk)
}

/// What an [`Imaging`] reads.
pub(crate) struct Sources<'s> {
    /// One with as many axes as count of the outputs, or one image for each of theirs.
    pub(crate) images: &'s [Strided<'s>],
    /// A formula of their samples, whose scalars are the first of the outputs' job.
    pub(crate) formula: Option<&'s Program>,
    /// What the method reads besides.
    pub(crate) others: &'s [Strided<'s>],
    /// The outputs' axes that count.
    pub(crate) rank: usize,
}

impl<'s> Sources<'s> {
    /// One image or batch, as it is.
    pub(crate) fn plain(source: &'s Strided<'s>, others: &'s [Strided<'s>]) -> Self {
        Self {
            images: std::slice::from_ref(source),
            formula: None,
            others,
            rank: source.layout.rank(),
        }
    }
}

impl Imaging {
    /// In `after`, the first step and input 0 stand for the result.
    ///
    /// # Safety
    /// The images have packed pixels and the outputs' channels, suit the method, and are apart from the outputs. Those
    /// have one shape, and unless that is empty, nor are the images. Each conversion and formula takes the type that
    /// comes to it.
    pub(crate) unsafe fn store(
        self,
        sources: &Sources<'_>,
        after: &Job<'_>,
        outputs: &[Output<'_>],
    ) -> Result<()> {
        let (shape, rank) = (outputs[0].layout.shape(), sources.rank);
        let mut reads =
            SmallVec::<[&Strided<'_>; 4]>::from_iter(sources.images.iter().chain(sources.others));
        after.views().skip(1).for_each(|view| reads.push(view));
        let mut nest = Nest {
            rank: 4,
            extents: [1; _],
            walks: SmallVec::new(),
            inputs: after.inputs.len(),
        };
        nest.extents[..4].copy_from_slice(&on_four_axes(shape, rank, 1));
        for view in after.views() {
            nest.walks.push(walk_over_images(view, shape, rank)?);
        }
        for out in outputs {
            nest.walks.push(walk_over_images(out, shape, rank)?);
        }
        if nest.len() == 0 {
            return reads
                .iter()
                .try_for_each(|view| check_same_device(view.device(), outputs[0].device()));
        }
        let [widen, narrow] = self.conversions;
        nest.walks[0].source = Source::Memory(self.method.working);
        let packed = |view| plane_of(view).expect("the pixels are packed");
        let plan = ImagePlan {
            method: self.method,
            planes: sources.images.iter().map(|view| packed(view).0).collect(),
            step: if let [only] = sources.images {
                packed(only).1
            } else {
                0
            },
            origin: [0; 2],
            programs: [
                sources
                    .formula
                    .map(|formula| formula.then(&widen, [0; 2]))
                    .unwrap_or(widen),
                narrow.then(&after.program, [after.scalars.len(), 0]),
            ],
            scalars: after.scalars.iter().copied().chain([self.scalar]).collect(),
            nest,
        };
        // SAFETY: each piece is a sound plan of these views.
        in_pieces(plan, Edge::LONGEST, &mut |piece| unsafe {
            whole::run((piece, self.on_cpu), &reads, outputs)
        })
    }
}

/// Cuts a filter of images with a side past `longest`, which is over four times its taps. The sources of the pieces overlap.
pub(crate) fn in_pieces(
    plan: ImagePlan,
    longest: usize,
    run: &mut dyn FnMut(ImagePlan) -> Result<()>,
) -> Result<()> {
    let long_axis = (0..2).find(|&axis| plan.nest.extents[axis + 1] > longest);
    let (Work::Filter { taps, .. }, Some(axis)) = (&plan.method.work, long_axis) else {
        return run(plan);
    };
    let (len, margin, step) = (
        plan.nest.extents[axis + 1],
        taps[axis].next_multiple_of(4),
        (longest / 2) & !3,
    );
    (0..len).step_by(step).try_for_each(|first| {
        let (mut piece, start) = (plan.clone(), first.saturating_sub(margin));
        let plane = &mut piece.planes[0];
        let stride = [plane.pitch, plane.pixel.into()][axis];
        plane.address = plane
            .address
            .wrapping_add(stride.wrapping_mul(start as u64));
        plane.size[axis] = (len.min(first + step + margin) - start) as u32;
        (piece.origin[axis], piece.nest.extents[axis + 1]) = (first - start, step.min(len - first));
        piece
            .nest
            .walks
            .iter_mut()
            .for_each(|walk| walk.skip(axis + 1, first));
        in_pieces(piece, longest, run)
    })
}

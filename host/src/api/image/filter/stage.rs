//! A filter as a node of a formula.

use std::marker::PhantomData;

use ironwarp_kernels::scalar::DType;

use super::Filter;
use super::route::{Route, Way};
use crate::api::expr::Enclosing;
use crate::api::image::{Pixel, Size, image_shape};
use crate::dispatch::job::Job;
use crate::dispatch::offload::Decision;
use crate::dispatch::ops::image::{Sources, on_four_axes, plane_of};
use crate::dispatch::ops::whole::UNSTREAMED;
use crate::dispatch::output::Output;
use crate::dispatch::temporary::Temporary;
use crate::error::fail;
use crate::memory::storage::Strided;
use crate::plan::layout::Layout;
use crate::plan::{Source, Step};
use crate::{Border, Expr, Result};

/// An operand's formula runs for each tap that loads it, so one that costs more is stored first.
const FUSED_COST: usize = 24;

struct Filtering<T, U> {
    way: Way,
    layout: Layout,
    types: PhantomData<fn(T) -> U>,
}

pub(super) fn filter_image<'a, T: Pixel, U: Pixel>(
    x: Expr<'a, T>,
    filter: Filter<'_>,
    border: Border,
) -> Expr<'a, U> {
    x.lazily("filter_image", |layout| {
        if !(2..=4).contains(&layout.rank()) {
            fail!(Shape, "shape {:?} is not [height, width], [height, width, channels] or [n, height, width, channels]", layout.shape());
        }
        let [_, height, width, channels] = on_four_axes(layout.shape(), layout.rank(), 1);
        image_shape(Size { width, height }, channels)?;
        let stage = Filtering::<T, U> { way: Route::<T, U>::new(filter, border)?.0, layout, types: PhantomData };
        // SAFETY: the stage is for this layout and type.
        Ok(unsafe { Expr::enclosed(stage, x.clone(), []) })
    })
}

impl<T, U> Filtering<T, U> {
    /// The one image that the operand's formula reads, if the kernel can run that.
    fn fusable<'j>(&self, before: &Job<'j>, outputs: &[Output<'_>]) -> Option<Strided<'j>> {
        let (&[(input, _)], program) = (&before.inputs[..], &before.program) else {
            return None;
        };
        let is_plain = matches!(input.source, Source::Memory(_))
            && input.layout.has_shape_of(&self.layout)
            && plane_of(input).is_some();
        let is_short = program.cost() <= FUSED_COST && !program.has_loads() && !program.may_fail();
        let may_fuse =
            matches!(self.way, Way::Kernel(_)) || matches!(program.steps[..], [Step::Input(..)]);
        // Every view of an output in a pass starts where that does.
        (is_plain && is_short && may_fuse && outputs.iter().all(|out| out.address != input.address))
            .then_some(*input)
    }
}

impl<T: Pixel, U: Pixel> Enclosing for Filtering<T, U> {
    fn dtype(&self) -> DType {
        U::DTYPE
    }

    fn layouts(&self) -> [&Layout; 2] {
        [&self.layout; 2]
    }

    unsafe fn store(
        &self,
        [before, after]: [&Job<'_>; 2],
        _: &[&Strided<'_>],
        outputs: &[Output<'_>],
    ) -> Result<()> {
        let mut temporary;
        let (image, formula) = match self.fusable(before, outputs) {
            Some(image) => (image, Some(&before.program)),
            None => {
                temporary = Temporary::new(outputs[0].device(), &self.layout, T::DTYPE)?;
                let store = |out: Output<'_>| {
                    before
                        .reading(before.views())
                        .store(&[(before.program.results[0], out)])
                };
                (temporary.written_by(self.layout, store)?, None)
            }
        };
        let sources = Sources {
            images: &[image],
            formula,
            others: &[],
            rank: self.layout.rank(),
        };
        // SAFETY: the image has the outputs' shape and packed pixels, and is none of them. Its formula gives `T`.
        unsafe { Route::<T, U>::store(self.way.clone(), &sources, after, outputs) }
    }

    fn decide(&self, _: [&Job<'_>; 2], outputs: &[Strided<'_>]) -> Result<Decision> {
        Decision::of_unstreamed(outputs[0].device(), UNSTREAMED)
    }
}

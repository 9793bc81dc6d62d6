//! Products whose sums are cut into runs. A back end stores the sum of each run, and the library's
//! sum tree adds those.

use ironwarp_kernels::scalar::DType;

use super::{Multiplier, Product};
use crate::Result;
use crate::dispatch::job::{Job, walk};
use crate::dispatch::operation;
use crate::dispatch::output::Output;
use crate::dispatch::temporary::Temporary;
use crate::memory::storage::Strided;
use crate::plan::layout::{Layout, MAX_RANK};
use crate::plan::{Nest, Panels, ProductPlan, Program, Source, Walk};

/// The most that the runs' sums take at a time, unless those of one element need more.
const PARTIAL_BYTES: usize = 256 << 20;

/// Runs `plan`, which has no loop over its runs yet.
///
/// # Safety
/// It is the plan of `formula`, `factors` and `out`, and is otherwise sound.
pub(super) unsafe fn multiply(
    multiplier: &'static Multiplier,
    (formula, plan): (&Job<'_>, &ProductPlan<'_>),
    factors: &[Strided<'_>],
    out: Output<'_>,
) -> Result<()> {
    let (device, runs) = (out.view().device(), plan.runs());
    let dtype = match plan.sum_dtype() {
        DType::F16 | DType::Bf16 => DType::F32,
        other => other,
    };
    let most = PARTIAL_BYTES / dtype.size() / runs;
    let panels = Panels::new(plan, (0, MAX_RANK - 1), |panel| panel.nest.len() <= most);
    let layout_of =
        |panel: &ProductPlan<'_>| Layout::packed(&[&[runs], panel.nest.extents()].concat());
    let mut partials = Temporary::new(device, &layout_of(&panels.get(0))?, dtype)?;
    let (copy, mut sums) = (Program::copying([dtype]), None);
    for panel in panels.iter() {
        let partials = partials.written_by(layout_of(&panel)?, |partials| {
            operation::run(Product {
                device,
                multiplier,
                factors,
                inputs: &[],
                out: Some(partials.view()),
                plan: &plan_of_runs(&panel, &copy, &partials)?,
            })
        })?;
        let (nest, extents) = (&panel.nest, panel.nest.extents());
        let inputs = formula.views().zip(&nest.walks);
        let inputs = inputs.map(|(view, walk)| view.along(walk, extents));
        let inputs = inputs.collect::<Result<Vec<_>>>()?;
        let out = out.along(&nest.outputs()[0], extents)?;
        // SAFETY: these are some of the elements of the `Output`.
        let out = unsafe { Output::new(&out) };
        (multiplier.summation).store((&partials, 1), &formula.reading(&inputs), out, &mut sums)?;
    }
    Ok(())
}

/// The plan that has `copy` store the sums of a panel's runs in `partials`.
fn plan_of_runs<'p>(
    panel: &ProductPlan<'_>,
    copy: &'p Program,
    partials: &Strided<'_>,
) -> Result<ProductPlan<'p>> {
    let shape = partials.layout.shape();
    let sums = Walk {
        source: Source::Memory(partials.source.dtype()),
        address: 0,
        strides: Default::default(),
    };
    let mut factors = panel.factors;
    for factor in &mut factors {
        factor.walk.strides.rotate_right(1);
        factor.walk.strides[0] = 0;
    }
    Ok(ProductPlan {
        factors,
        depth: panel.depth,
        program: copy,
        scalars: &[],
        nest: Nest {
            rank: shape.len(),
            extents: std::array::from_fn(|axis| shape.get(axis).copied().unwrap_or(1)),
            walks: [sums, walk(partials, shape)?].into_iter().collect(),
            inputs: 1,
        },
    })
}

//! Products whose sums are cut into runs. A back end stores the sum of each run, and the library's
//! sum tree adds those.

use ironwarp_kernels::scalar::DType;

use super::{Multiplier, Product};
use crate::Result;
use crate::dispatch::job::{Job, walk};
use crate::dispatch::offload::{Decision, Estimate, Pass};
use crate::dispatch::operation;
use crate::dispatch::output::Output;
use crate::dispatch::temporary::Temporary;
use crate::memory::device::Device;
use crate::memory::storage::{HOST, Strided};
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
    let (device, dtype, panels) = (out.view().device(), partial_dtype(plan), panels_of(plan));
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

/// The decision for the first panel, with the times of all.
pub(super) fn decide(plan: &ProductPlan<'_>, device: &Device) -> Result<Decision> {
    let (dtype, first) = (partial_dtype(plan), panels_of(plan).get(0));
    let (copy, source) = (Program::copying([dtype]), Source::Memory(dtype));
    let partials = Strided::of(&HOST, source, layout_of(&first)?);
    let runs = plan_of_runs(&first, &copy, &partials)?;
    let mut decision = Decision::of(device, Some(Pass::Product(&runs)))?;
    let share = plan.nest.len() as f64 / first.nest.len() as f64;
    for estimate in decision.gpu.iter_mut().chain([&mut decision.cpu]) {
        *estimate = Estimate::new(estimate.time.as_secs_f64() * share, estimate.basis);
    }
    Ok(decision)
}

/// The type of a run's sum.
fn partial_dtype(plan: &ProductPlan<'_>) -> DType {
    match plan.sum_dtype() {
        DType::F16 | DType::Bf16 => DType::F32,
        other => other,
    }
}

fn panels_of<'p>(plan: &ProductPlan<'p>) -> Panels<'p> {
    let most = PARTIAL_BYTES / partial_dtype(plan).size() / plan.runs();
    // The runs take an axis.
    Panels::new(plan.clone(), (0, MAX_RANK - 1), |panel| {
        panel.nest.len() <= most
    })
}

/// That of a panel's partial sums.
fn layout_of(panel: &ProductPlan<'_>) -> Result<Layout> {
    Layout::packed(&[&[panel.runs()], panel.nest.extents()].concat())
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

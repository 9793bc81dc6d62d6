//! Passes along lines: which launches each kind of work takes.

mod block;
mod fold;
mod geometry;
mod histogram;
mod partials;
mod scan;
mod store;
#[cfg(test)]
mod tests;
mod thread;

use ironwarp_kernels::scalar::DType;

use crate::Result;
use crate::cuda::driver::Entered;
use crate::cuda::runtime::launch;
use crate::plan::{AxisPlan, AxisWork, Lines, Program, Reducer, Source, Walk};
use geometry::{AxisLaunch, Carry, Kind, Pass, Scanned};
pub(in crate::cuda) use partials::release_partials;

/// Where launches go. Tests have one that only collects them.
trait Queue {
    /// Memory for the launches that `body` starts.
    fn with_memory(
        &self,
        bytes: usize,
        zeroed: bool,
        body: &mut dyn FnMut(usize) -> Result<()>,
    ) -> Result<()>;
    fn start(&self, launch: &AxisLaunch<'_>) -> Result<()>;
}

/// A stream, for a plan whose promises hold.
struct Stream<'a>(&'a Entered<'a>);

impl Queue for Stream<'_> {
    fn with_memory(
        &self,
        bytes: usize,
        zeroed: bool,
        body: &mut dyn FnMut(usize) -> Result<()>,
    ) -> Result<()> {
        partials::with_partials(self.0, bytes, zeroed, body)
    }

    fn start(&self, launch: &AxisLaunch<'_>) -> Result<()> {
        // SAFETY: the launch is part of the plan, and partials are released in stream order.
        unsafe { launch::start(self.0, launch) }
    }
}

/// Queues the pass.
///
/// # Safety
/// The plan's addresses are on this GPU, and its promises hold until the stream has run it.
pub(crate) unsafe fn axis(on: &Entered<'_>, plan: &AxisPlan<'_>) -> Result<()> {
    run(&Stream(on), plan)
}

/// Queues a reduction that stops short of its result: the outputs get the numbers of each line's
/// state, as [`Reducer::fields`] lists them.
///
/// # Safety
/// As for [`axis`].
pub(crate) unsafe fn fold_to_states(
    on: &Entered<'_>,
    plan: &AxisPlan<'_>,
    reducer: &'static Reducer,
) -> Result<()> {
    let pass = Pass::of(plan);
    reduce(&Stream(on), pass, reducer, None, true)
}

fn run(queue: &impl Queue, plan: &AxisPlan<'_>) -> Result<()> {
    let pass = Pass::of(plan);
    match plan.work {
        AxisWork::Reduce { reducer, finish } => reduce(queue, pass, reducer, Some(finish), true),
        AxisWork::Scan { reducer, finish } => scan(queue, pass, reducer, Scanned::Running(finish)),
        AxisWork::Compact { reducer } => scan(queue, pass, reducer, Scanned::Compacted),
        AxisWork::Store => queue.start(&AxisLaunch::new(pass, Kind::Store)),
        AxisWork::Histogram { bins } => queue.start(
            &AxisLaunch::new(
                pass,
                Kind::Histogram {
                    near: bins <= histogram::NEAR_BINS,
                },
            )
            .with_bins(bins),
        ),
    }
}

/// A value for each chunk of each line. Along the last axis, its coordinate is the chunk.
fn walk_over_chunks(launch: &AxisLaunch<'_>, dtype: DType, address: usize) -> Walk {
    let Lines { nest, kept } = launch.pass.lines;
    let mut walk = Walk {
        source: Source::Memory(dtype),
        address,
        strides: Default::default(),
    };
    let across_first = launch.form.shape.across_first;
    let mut stride = if across_first { 1 } else { launch.chunks };
    for axis in (0..*kept).rev() {
        walk.strides[axis] = if nest.extents[axis] > 1 {
            stride as isize
        } else {
            0
        };
        stride *= nest.extents[axis];
    }
    walk.strides[nest.rank - 1] = if across_first { stride as isize } else { 1 };
    walk
}

/// The lines of a later pass, whose elements are this launch's chunks.
fn lines_of_chunks(launch: &AxisLaunch<'_>, inputs: &[Walk], outputs: &[Walk]) -> Lines {
    let mut lines = launch.pass.lines.clone();
    let Lines { nest, kept } = &mut lines;
    nest.walks = inputs.iter().chain(outputs).copied().collect();
    nest.inputs = inputs.len();
    nest.extents[nest.rank - 1] = launch.chunks;
    let order: smallvec::SmallVec<[usize; 16]> = (0..*kept).chain([nest.rank - 1]).collect();
    nest.reorder(&order);
    lines
}

/// `lines` with other walks after its inputs: more inputs, and then the outputs.
fn with_walks(lines: &Lines, inputs: &[Walk], outputs: &[Walk]) -> Lines {
    let mut lines = lines.clone();
    lines.nest.walks.truncate(lines.nest.inputs);
    lines
        .nest
        .walks
        .extend(inputs.iter().chain(outputs).copied());
    lines.nest.inputs += inputs.len();
    lines
}

/// Folds each chunk to a state, and those again, until a line is one chunk. The program gives
/// items if `lifts`, and otherwise states.
fn reduce(
    queue: &impl Queue,
    pass: Pass<'_>,
    reducer: &'static Reducer,
    finish: Option<&Program>,
    lifts: bool,
) -> Result<()> {
    let whole = AxisLaunch::new(
        pass,
        Kind::Fold {
            reducer,
            lifts,
            finish,
        },
    );
    if whole.chunks == 1 {
        return queue.start(&whole);
    }
    let dtypes = || reducer.fields().map(|(dtype, _)| dtype);
    queue.with_memory(
        whole.bytes_for_chunks(dtypes().map(DType::size).sum()),
        false,
        &mut |mut address| {
            let walk = |dtype: DType| {
                let start = address;
                address += whole.bytes_for_chunks(dtype.size());
                walk_over_chunks(&whole, dtype, start)
            };
            let states: smallvec::SmallVec<[Walk; 3]> = dtypes().map(walk).collect();
            let lines = &with_walks(pass.lines, &[], &states);
            queue.start(&whole.redirected(
                lines,
                Kind::Fold {
                    reducer,
                    lifts,
                    finish: None,
                },
            ))?;

            let lines = &lines_of_chunks(&whole, &states, pass.lines.nest.outputs());
            reduce(
                queue,
                Pass {
                    program: &Program::copying(dtypes()),
                    lines,
                    ..pass
                },
                reducer,
                finish,
                false,
            )
        },
    )
}

fn scan(
    queue: &impl Queue,
    pass: Pass<'_>,
    reducer: &'static Reducer,
    output: Scanned<'_>,
) -> Result<()> {
    let kind = |carry, output| Kind::Scan {
        reducer,
        carry,
        output,
    };
    let whole = AxisLaunch::new(pass, kind(Carry::None, output));
    if whole.chunks == 1 {
        return queue.start(&whole);
    }
    let size = reducer.item.size();
    if !whole.form.shape.across_first && !matches!(output, Scanned::Compacted) {
        let table = pass
            .lines
            .count()
            .saturating_mul(scan::table_bytes_per_line(&whole, reducer));
        let bytes = table.saturating_add(scan::TABLE_START);
        return queue.with_memory(bytes, true, &mut |address| {
            queue.start(
                &whole
                    .redirected(pass.lines, kind(Carry::LookBack, output))
                    .with_table(address),
            )
        });
    }
    // With many lines in a block, or a compaction's short chunks, looking back would cost more than
    // reading the input twice.
    queue.with_memory(whole.bytes_for_chunks(size), false, &mut |address| {
        let totals = walk_over_chunks(&whole, reducer.item, address);
        let lines = &with_walks(pass.lines, &[], &[totals]);
        queue.start(&whole.redirected(lines, kind(Carry::None, Scanned::Total)))?;

        let (program, lines) = (
            &Program::copying([reducer.item]),
            &lines_of_chunks(&whole, &[totals], &[totals]),
        );
        scan(
            queue,
            Pass {
                program,
                lines,
                ..pass
            },
            reducer,
            Scanned::Before,
        )?;

        let lines = &with_walks(pass.lines, &[totals], pass.lines.nest.outputs());
        queue.start(&whole.redirected(lines, kind(Carry::Given, output)))
    })
}

//! The tables of gathers over host data. Any chunk may read any of their elements, so they go to the
//! GPU's memory whole, unless they are pinned.

use std::cmp::Reverse;
use std::ops::Range;

use ironwarp_kernels::scalar::DType;

use super::Pass;
use crate::Result;
use crate::cuda::{Gpu, Lease};
use crate::dispatch::output::Output;
use crate::dispatch::transfer;
use crate::memory::device::Device;
use crate::memory::storage::{HOST, Storage, Strided};
use crate::plan::layout::Layout;
use crate::plan::{AxisPlan, Lines, MapPlan, Source, Step, Value};

/// The elements that a load may read.
#[derive(PartialEq)]
pub(super) struct Table {
    /// The counter of its addresses.
    input: usize,
    dtype: DType,
    address: usize,
    layout: Layout,
}

impl Table {
    fn span(&self) -> Range<usize> {
        let (below, above) = self.layout.reach();
        let at =
            |offset: i128| (self.address as i128 + offset * self.dtype.size() as i128) as usize;
        at(below)..at(above + 1)
    }
}

/// The table of each load. `None` unless all are those of gathers, whose checks give their extents.
pub(super) fn of(pass: Pass<'_>) -> Option<Vec<Table>> {
    let mut tables = Vec::new();
    for step in &pass.program().steps {
        if let Step::Load(dtype, address) = *step {
            let table = table_at(pass, dtype, address)?;
            if !tables.contains(&table) {
                tables.push(table);
            }
        }
    }
    Some(tables)
}

fn table_at(pass: Pass<'_>, dtype: DType, mut address: Value) -> Option<Table> {
    let (nest, scalars) = match pass {
        Pass::Map(plan) => (&plan.nest, plan.scalars),
        Pass::Lines(plan) => (&plan.lines.nest, plan.scalars),
        Pass::Product(_) | Pass::Transform(_) => return None,
    };
    let step = |value: Value| pass.program().steps[usize::from(value)];
    let scalar = |value: Value| match step(value) {
        Step::Scalar(number, _) => Some(scalars[usize::from(number)]),
        _ => None,
    };
    // Each with its stride in bytes.
    let mut axes = Vec::new();
    while let Some([index, by, start]) = step(address).as_displacement() {
        let Step::Call(check, [_, _, extent]) = step(index) else {
            return None;
        };
        axes.push((
            scalar(extent).filter(|_| check.checks_index())? as usize,
            scalar(by)? as isize,
        ));
        address = start;
    }
    let Step::Input(input, _) = step(address) else {
        return None;
    };
    let walk = &nest.walks[usize::from(input)];
    axes.extend((0..nest.rank).map(|axis| (nest.extents[axis], walk.step(axis))));
    axes.retain(|&(_, step)| step != 0);
    axes.sort_by_key(|&(_, step)| Reverse(step.unsigned_abs()));
    let in_elements = |(extent, step): (usize, isize)| (extent, step / dtype.size() as isize);
    let (shape, strides): (Vec<_>, Vec<_>) = axes.into_iter().map(in_elements).unzip();
    Some(Table {
        input: input.into(),
        dtype,
        address: walk.address,
        layout: Layout::strided(&shape, &strides).ok()?,
    })
    .filter(|_| !matches!(walk.source, Source::Memory(_)))
}

pub(super) fn bytes(tables: &[Table]) -> usize {
    let bytes = |table: &Table| table.layout.len().saturating_mul(table.dtype.size());
    tables.iter().map(bytes).fold(0, usize::saturating_add)
}

/// Gives `body` the same pass, with its tables where `gpu` reaches them.
///
/// # Safety
/// The pass is sound, [`of`] knows its tables, and the host may read those.
pub(super) unsafe fn on_gpu(
    gpu: &'static Gpu,
    pass: Pass<'_>,
    body: &dyn Fn(Pass<'_>) -> Result<()>,
) -> Result<()> {
    let tables = of(pass).expect("the pass has been cut");
    // A stream of its own, so that it waits for no other work.
    let device = Device::leasing(Lease::new(gpu)?);
    let (mut nest, mut copies) = (pass.nest().clone(), Vec::new());
    for (input, walk) in nest.walks.iter_mut().enumerate() {
        let own = || tables.iter().filter(|table| table.input == input);
        let spans = own().map(Table::span);
        let Some(span) = spans.reduce(|a, b| a.start.min(b.start)..a.end.max(b.end)) else {
            continue;
        };
        let start = if let Some(pinned) = gpu.address_of_pinned(span.clone())? {
            pinned
        } else {
            let copy = Storage::new(&device, &Layout::vector(span.len()), DType::U8, false)?;
            for table in own() {
                let source = Source::Memory(table.dtype);
                let at = |storage, address| Strided {
                    address,
                    ..Strided::of(storage, source, table.layout)
                };
                let to = at(&copy, copy.address() + (table.address - span.start));
                // SAFETY: the memory is new, and spans these elements. Any that coincide get one value.
                transfer::copy(&at(&HOST, table.address), unsafe { Output::new(&to) })?;
            }
            let start = copy.address();
            copies.push(copy);
            start
        };
        *walk = walk.to_counter();
        walk.address = start + (walk.address - span.start);
    }
    device.synchronize()?;
    match pass {
        Pass::Map(plan) => body(Pass::Map(&MapPlan { nest, ..*plan })),
        Pass::Lines(plan) => body(Pass::Lines(&AxisPlan {
            lines: Lines { nest, ..plan.lines },
            ..*plan
        })),
        Pass::Product(_) | Pass::Transform(_) => unreachable!("it goes in panels"),
    }
}

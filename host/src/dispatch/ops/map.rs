//! Elementwise passes.

use crate::cuda::{self, Entered, GpuPlan};
use crate::dispatch::capture::HostStep;
use crate::dispatch::job::{Job, check_same_device, walk};
use crate::dispatch::offload::Pass;
use crate::dispatch::operation::{self, Operation};
use crate::dispatch::output::Output;
use crate::memory::device::Device;
use crate::memory::storage::Strided;
use crate::plan::{MapPlan, Value};
use crate::{Result, cpu};

impl Job<'_> {
    /// Computes each value for every element, and stores it in its output. The outputs have one shape.
    pub(crate) fn store(&mut self, stores: &[(Value, Output<'_>)]) -> Result<()> {
        let (_, first) = stores[0];
        self.program.results.clear();
        for &(value, out) in stores {
            assert!(
                self.program.size_of(value) == out.source.size(),
                "an output has another type"
            );
            self.program.results.push(value);
        }
        let outputs = stores.iter().map(|(_, out)| out.view());
        let is_dense = |view: &Strided<'_>| {
            view.layout.is_contiguous()
                && view.layout.has_shape_of(&first.layout)
                && view.device() == first.device()
        };
        let device = first.view().device();
        if device.is_gpu()
            && first.layout.len() > 1
            && self.views().all(is_dense)
            && outputs.clone().all(is_dense)
        {
            return operation::run(DenseMap { job: self, stores });
        }
        let Some(plan) = self.plan_map(outputs)? else {
            return Ok(());
        };
        let inputs = &self.inputs;
        operation::run(Map {
            device,
            inputs,
            stores,
            plan,
        })
    }

    /// The plan that stores the program's results in `outputs`, or `None` if there are no elements.
    pub(crate) fn plan_map<'o>(
        &self,
        outputs: impl IntoIterator<Item = &'o Strided<'o>> + Clone,
    ) -> Result<Option<MapPlan<'_>>> {
        let first = outputs
            .clone()
            .into_iter()
            .next()
            .expect("a map has an output");
        self.check_device(first.device())?;
        let shape = first.layout.shape();
        let mut nest = self
            .nest(shape)
            .map_err(|error| self.layout().err().unwrap_or(error))?;
        for output in outputs {
            check_same_device(output.device(), first.device())?;
            nest.walks.push(walk(output, shape)?);
        }
        if first.layout.len() == 0 {
            return Ok(None);
        }
        nest.find_tables(&self.program, &self.scalars);
        nest.follow_output();
        Ok(Some(MapPlan {
            program: &self.program,
            scalars: &self.scalars,
            nest,
        }))
    }
}

struct Map<'a> {
    device: &'a Device,
    inputs: &'a [(&'a Strided<'a>, Value)],
    stores: &'a [(Value, Output<'a>)],
    plan: MapPlan<'a>,
}

// SAFETY: `plan_map` made the plan of these views, and found them all on the device. `store` checked
// the outputs' types, and an `Output` may be written.
unsafe impl<'a> Operation<'a> for Map<'a> {
    fn device(&self) -> &'a Device {
        self.device
    }

    fn reads(&self) -> impl Iterator<Item = &'a Strided<'a>> {
        self.inputs.iter().map(|&(view, _)| view)
    }

    fn writes(&self) -> impl Iterator<Item = &'a Strided<'a>> {
        self.stores.iter().map(|(_, out)| out.view())
    }

    unsafe fn run_on_cpu(self) -> Result<()> {
        // SAFETY: the plan's addresses are those of the operands, which the host may use.
        unsafe { cpu::ops::map::map(self.plan) };
        Ok(())
    }

    unsafe fn queue_on_gpu(self, on: &Entered<'_>) -> Result<()> {
        // SAFETY: the plan's addresses are those of the operands, which are ordered on the stream.
        unsafe { self.plan.queue(on) }
    }

    fn as_pass(&self) -> Result<Pass<'_>, &'static str> {
        Ok(Pass::Map(&self.plan))
    }

    fn keep(self) -> HostStep {
        keep(self.device, self.plan)
    }
}

fn keep(device: &Device, plan: MapPlan<'_>) -> HostStep {
    let (device, nest) = (device.clone(), plan.nest);
    let (program, scalars) = (plan.program.clone(), plan.scalars.to_vec());
    Box::new(move || {
        let plan = MapPlan {
            program: &program,
            scalars: &scalars,
            nest: nest.clone(),
        };
        operation::run(Map {
            device: &device,
            inputs: &[],
            stores: &[],
            plan,
        })
    })
}

/// A map over two or more contiguous elements of each operand. It has no plan yet, as a GPU caches
/// the launches of these and needs one only on a miss.
struct DenseMap<'a, 'j> {
    job: &'a Job<'j>,
    stores: &'a [(Value, Output<'a>)],
}

impl<'a> DenseMap<'a, '_> {
    fn outputs(&self) -> impl Iterator<Item = &'a Strided<'a>> + Clone + use<'a> {
        self.stores.iter().map(|(_, out)| out.view())
    }

    fn plan(&self) -> MapPlan<'a> {
        let plan = self.job.plan_map(self.outputs()).ok().flatten();
        plan.expect("the operands have one device and one shape, which is not empty")
    }
}

// SAFETY: `store` found one device and one shape for all operands, and checked the outputs' types.
// An `Output` may be written.
unsafe impl<'a> Operation<'a> for DenseMap<'a, '_> {
    fn device(&self) -> &'a Device {
        self.stores[0].1.view().device()
    }

    fn reads(&self) -> impl Iterator<Item = &'a Strided<'a>> {
        self.job.inputs.iter().map(|&(view, _)| view)
    }

    fn writes(&self) -> impl Iterator<Item = &'a Strided<'a>> {
        self.outputs()
    }

    unsafe fn run_on_cpu(self) -> Result<()> {
        // SAFETY: the plan's addresses are those of the operands, which the host may use.
        unsafe { cpu::ops::map::map(self.plan()) };
        Ok(())
    }

    #[inline]
    unsafe fn queue_on_gpu(self, on: &Entered<'_>) -> Result<()> {
        let (job, len) = (self.job, self.stores[0].1.layout.len());
        let place = |view: &Strided<'_>| (view.source, view.address);
        let operands = job.views().map(place).chain(self.outputs().map(place));
        let formula = (&job.program, &*job.scalars);
        // SAFETY: each operand has `len` contiguous elements, and is ordered on the stream.
        unsafe { cuda::map_dense(on, formula, operands, len, || Ok(self.plan())) }
    }

    fn as_pass(&self) -> Result<Pass<'_>, &'static str> {
        Err("its operands are on a GPU")
    }

    fn keep(self) -> HostStep {
        keep(self.device(), self.plan())
    }
}

//! Launches of users' kernels.

use std::sync::Arc;

use crate::cpu::ops::kernel::RunBlocks;
use crate::cuda::{Entered, Loaded};
use crate::dispatch::capture::HostStep;
use crate::dispatch::offload::Pass;
use crate::dispatch::operation::{self, Operation};
use crate::memory::device::Device;
use crate::memory::storage::Strided;
use crate::plan::{Blocks, Usage};
use crate::{Result, cpu};

/// A kernel, in the form that one back end runs.
#[derive(Clone, Copy)]
pub(crate) enum Code<'a> {
    Cpu(RunBlocks),
    Gpu {
        loaded: &'a Loaded,
        ptx: &'a str,
        name: &'a Arc<str>,
    },
}

/// Runs `code` once for each thread of `grid`, with the bytes of each parameter.
///
/// # Safety
/// The code is in `device`'s form, and is sound with these parameters on this grid. It touches only
/// `arrays`, which are on `device`, and this thread has those that it writes to itself.
#[inline]
pub(crate) unsafe fn launch(
    device: &Device,
    code: Code<'_>,
    grid: Blocks,
    parameters: &[&[u8]],
    arrays: &[(&Strided<'_>, Usage)],
) -> Result<()> {
    operation::run(Launch {
        device,
        code,
        grid,
        parameters,
        arrays,
    })
}

struct Launch<'a> {
    device: &'a Device,
    code: Code<'a>,
    grid: Blocks,
    parameters: &'a [&'a [u8]],
    arrays: &'a [(&'a Strided<'a>, Usage)],
}

impl<'a> Launch<'a> {
    fn arrays(&self, wanted: Usage) -> impl Iterator<Item = &'a Strided<'a>> {
        let chosen = self
            .arrays
            .iter()
            .filter(move |&&(_, usage)| usage == wanted);
        chosen.map(|&(view, _)| view)
    }

    fn cpu_code(&self) -> RunBlocks {
        match self.code {
            Code::Cpu(run) => run,
            Code::Gpu { .. } => unreachable!("the code is in its device's form"),
        }
    }
}

// SAFETY: `launch` requires a kernel that is sound on this grid, and touches only these arrays.
unsafe impl<'a> Operation<'a> for Launch<'a> {
    fn device(&self) -> &'a Device {
        self.device
    }

    fn reads(&self) -> impl Iterator<Item = &'a Strided<'a>> {
        self.arrays(Usage::Read)
    }

    fn writes(&self) -> impl Iterator<Item = &'a Strided<'a>> {
        self.arrays(Usage::Write)
    }

    unsafe fn run_on_cpu(self) -> Result<()> {
        // SAFETY: the kernel is sound with these parameters, whose arrays the host may use.
        unsafe { cpu::ops::kernel::launch(self.cpu_code(), self.grid, self.parameters) }
    }

    #[inline]
    unsafe fn queue_on_gpu(self, on: &Entered<'_>) -> Result<()> {
        let Code::Gpu { loaded, ptx, name } = self.code else {
            unreachable!("the code is in its device's form");
        };
        // SAFETY: the kernel is sound with these parameters, whose arrays are ordered on the stream.
        unsafe { loaded.launch(on, (ptx, name), self.grid, self.parameters) }
    }

    fn as_pass(&self) -> Result<Pass<'_>, &'static str> {
        Err("a kernel of your own may touch any element")
    }

    fn keep(self) -> HostStep {
        let (device, run, grid) = (self.device.clone(), self.cpu_code(), self.grid);
        let kept: Vec<Vec<u8>> = self.parameters.iter().map(|bytes| bytes.to_vec()).collect();
        Box::new(move || {
            let parameters: Vec<&[u8]> = kept.iter().map(Vec::as_slice).collect();
            operation::run(Launch {
                device: &device,
                code: Code::Cpu(run),
                grid,
                parameters: &parameters,
                arrays: &[],
            })
        })
    }
}

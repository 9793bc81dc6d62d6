//! Turns rustc's PTX of `cuda_std` kernels into the module that rust-cuda would have written.

use anyhow::{Result, ensure};

use super::{CudaBuilder, bounds, floats, formatting, indirect, remainder, repair, shared};
use crate::link::Symbols;
use crate::ptx::{Kind, Module};
use crate::toolchain::Target;
use crate::{barriers, kernels, ordering};

/// The driver defines them.
const SYSTEM_CALLS: [&str; 4] = ["__assertfail", "free", "malloc", "vprintf"];

pub(super) fn finish(mut module: Module, builder: &CudaBuilder, target: Target) -> Result<String> {
    for item in &mut module.items {
        if SYSTEM_CALLS.contains(&&*item.name) && item.kind == Kind::Missing {
            item.kind = Kind::Variable;
        } else if item.kind != Kind::Variable {
            remainder::make_exact(item);
            floats::apply(item, builder);
            repair::repair(item);
            if builder.release {
                bounds::trap_at_once(item);
            }
        }
        // The shim's and the allocator's are there for the kernels alone.
        let is_ours = item.name.starts_with("__nv") || item.name == "memcmp";
        item.is_exported &= !is_ours && item.path().is_none() && item.kind != Kind::Template;
    }
    shared::relocate(&mut module)?;
    barriers::allow_divergence(&mut module);
    ordering::strengthen(&mut module);

    let kept: Vec<_> = (module.items.iter().filter(|item| item.is_exported)).collect();
    let symbols = Symbols::of(&module).with_formatting();
    let mut heading = kernels::heading(&module, &symbols)?;
    let mut linked = symbols.link(&kept)?;
    indirect::make_direct(&mut linked);
    for kernel in &mut linked.roots {
        // Its calls through pointers may be those that format.
        if linked.formats && symbols.link(&[kernel])?.calls_through_pointers {
            formatting::make_room(kernel, &mut heading, target);
        }
    }
    let ptx = heading + &kernels::definitions(&linked);
    ensure!(
        target.capability() >= 80 || !ptx.contains("\tredux."),
        "`warp_reduce` needs `.arch(NvvmArch::Compute80)` or later"
    );
    Ok(ptx)
}

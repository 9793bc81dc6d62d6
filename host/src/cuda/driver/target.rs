//! The instructions that our kernels may use on a GPU.

use std::env;

use crate::Result;
use crate::error::fail;

/// Makes a GPU run the kernels of an older one, so that one card can test them all.
const VARIABLE: &str = "IRONWARP_TARGET";

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) enum Target {
    Sm70,
    /// With `cp.async` and `mma.sync`.
    Sm80,
    /// With `wgmma` and the copy engine. No later GPU has it.
    Sm90a,
}

impl Target {
    pub(super) fn of(capability: (u32, u32), has_tensor_maps: bool) -> Self {
        match capability {
            _ if has_tensor_maps => Self::Sm90a,
            (8.., _) => Self::Sm80,
            _ => Self::Sm70,
        }
    }
}

/// A GPU's compute capability, or the lower one that [`VARIABLE`] names.
pub(super) fn lowered(capability: (u32, u32)) -> Result<(u32, u32)> {
    let value = env::var_os(VARIABLE).unwrap_or_default();
    let value = value.to_string_lossy();
    Ok(match value.trim().to_ascii_lowercase().as_str() {
        "" | "sm_90a" => capability,
        "sm_80" => capability.min((8, 0)),
        "sm_70" => capability.min((7, 0)),
        _ => fail!(
            Unavailable,
            "{VARIABLE}={value:?} is not understood; use sm_70, sm_80 or sm_90a"
        ),
    })
}

//! Your own kernels and scalar functions, written in Rust.
//!
//! They live in a `no_std` crate that depends on `ironwarp-kernels`. The program's build script
//! compiles that crate with `ironwarp-build`, and [`include_kernels!`](crate::include_kernels) makes
//! a [`Module`] of the result.
//!
//! ```
//! use ironwarp::prelude::*;
//! use ironwarp::{Grid, Module};
//! use ironwarp_kernels::{Output, kernel, thread};
//!
//! #[kernel]
//! fn saxpy(a: f32, x: &[f32], mut y: Output<f32>) {
//!     if let Some(y) = y.get_mut() {
//!         *y += a * x[thread::index_1d()];
//!     }
//! }
//!
//! // With a build script, this is `ironwarp::include_kernels!("my_kernels")`.
//! static KERNELS: Module = Module::cpu_only();
//!
//! let device = Device::cpu();
//! let x = Array::from_slice(&device, &[1.0f32, 2.0, 3.0])?;
//! let mut y = Array::full(&device, [3], 1.0f32)?;
//! KERNELS.launch::<saxpy>(&device, Grid::covering([3]), (2.0, &x, &mut y))?;
//! assert_eq!(y.to_vec()?, [3.0, 5.0, 7.0]);
//! # Ok::<(), ironwarp::Error>(())
//! ```

mod arguments;
mod by_name;
mod entries;
mod function;
mod grid;
mod launch;
mod pack;

use std::any::TypeId;
use std::borrow::Cow;
use std::fmt;
use std::sync::{Mutex, OnceLock};

pub use arguments::{Argument, Arguments};
pub use by_name::RawArgument;
pub use function::Operands;
pub use grid::{Dim3, Grid};

use crate::cuda::Loaded;
use crate::error::{during, fail};
use crate::memory::device::Backend;
use crate::plan::Function;
use crate::{Device, Result};
use entries::Entries;

/// The kernels and functions of one crate, or the kernels of some PTX.
///
/// The driver compiles it once for each GPU, on first use.
pub struct Module {
    origin: Origin,
    entries: OnceLock<Result<Entries>>,
    /// The steps that [`Self::apply`] has made, by their handles.
    functions: Mutex<Vec<(TypeId, &'static Function)>>,
    loaded: Loaded,
}

enum Origin {
    /// What the builder wrote, whose comments can be trusted.
    Built {
        ptx: &'static str,
        templates: &'static str,
    },
    Text(Cow<'static, str>),
    CpuOnly,
}

/// The [`Module`] that the build script made of the crate with this name.
///
/// ```ignore
/// static KERNELS: ironwarp::Module = ironwarp::include_kernels!("my_kernels");
/// ```
#[macro_export]
macro_rules! include_kernels {
    ($name:literal) => {{
        const PTX: &str =
            ::core::include_str!(::core::concat!(::core::env!("OUT_DIR"), "/", $name, ".ptx"));
        const TEMPLATES: &str = ::core::include_str!(::core::concat!(
            ::core::env!("OUT_DIR"),
            "/",
            $name,
            ".templates"
        ));
        // SAFETY: these are the builder's files.
        unsafe { $crate::Module::built(PTX, TEMPLATES) }
    }};
}

impl Module {
    const fn new(origin: Origin) -> Self {
        Self {
            origin,
            entries: OnceLock::new(),
            functions: Mutex::new(Vec::new()),
            loaded: Loaded::new(),
        }
    }

    /// # Safety
    /// Both are as one run of the builder wrote them.
    #[doc(hidden)]
    pub const unsafe fn built(ptx: &'static str, templates: &'static str) -> Self {
        Self::new(Origin::Built { ptx, templates })
    }

    /// A module with no PTX, which runs any kernel or function on the CPU. It needs no build
    /// script, which suits the tests of a crate of kernels.
    pub const fn cpu_only() -> Self {
        Self::new(Origin::CpuOnly)
    }

    /// A module of PTX from any compiler, for [`launch_by_name`](Self::launch_by_name).
    ///
    /// # Errors
    ///
    /// The text is not PTX, or a kernel's parameters can't be read. The driver finds other faults
    /// when it compiles the module.
    pub fn from_ptx(text: impl Into<Cow<'static, str>>) -> Result<Self> {
        let module = Self::new(Origin::Text(text.into()));
        during("Module::from_ptx", || module.entries().map(drop))?;
        Ok(module)
    }

    /// Has the driver compile the kernels for `device` now, and not in their first launch. The CPU
    /// needs nothing.
    ///
    /// # Errors
    ///
    /// If the driver refuses the PTX, the error holds its log.
    pub fn load(&self, device: &Device) -> Result<()> {
        during("Module::load", || match device.backend() {
            Backend::Cpu => Ok(()),
            Backend::Cuda(stream) => self.loaded.load(&stream.enter()?, self.ptx()?),
        })
    }

    fn ptx(&self) -> Result<&str> {
        match &self.origin {
            Origin::Built { ptx, .. } => Ok(ptx),
            Origin::Text(ptx) => Ok(ptx),
            Origin::CpuOnly => fail!(
                Unavailable,
                "this module has no PTX; for a GPU, use `include_kernels!` and a build script"
            ),
        }
    }

    #[inline]
    fn entries(&self) -> Result<&Entries> {
        let entries = self.entries.get_or_init(|| Entries::read(self.ptx()?));
        entries.as_ref().map_err(Clone::clone)
    }

    /// Refuses a module from `from_ptx`, whose fingerprints can't be trusted.
    fn check_takes_handles(&self) -> Result<()> {
        if let Origin::Text(_) = self.origin {
            fail!(
                InvalidArgument,
                "a module from `from_ptx` takes no handles; use `include_kernels!`, or `launch_by_name`"
            );
        }
        Ok(())
    }
}

impl fmt::Debug for Module {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let kernels = self.entries().map(Entries::names).unwrap_or_default();
        let mut fields = f.debug_struct("Module");
        fields.field("kernels", &kernels).finish_non_exhaustive()
    }
}

//! The API of rust-cuda's `cuda_builder`, for kernels that are written with `cuda_std`.

mod arch;
mod bounds;
mod floats;
mod formatting;
mod indirect;
mod module;
mod remainder;
mod repair;
mod shared;
mod shim;

use std::path::{Path, PathBuf};
use std::{fmt, fs, io};

use anyhow::{Context, Result};

pub use arch::NvvmArch;

use crate::packaged::Names;

/// Compiles a crate of `cuda_std` kernels to PTX, as `cuda_builder` 0.3.0 does.
///
/// ```no_run
/// use ironwarp_build::{CudaBuilder, NvvmArch};
///
/// let builder = CudaBuilder::new("kernels").arch(NvvmArch::Compute75);
/// builder.copy_to("kernels.ptx").build().unwrap();
/// ```
///
/// Each field has a method of its name, or of the name that it gives.
///
/// ```
/// # use ironwarp_build::CudaBuilder;
/// let builder = CudaBuilder::new("kernels").fast_div(true);
/// assert!(builder.fast_div && !builder.fast_sqrt);
/// ```
#[derive(Clone, Debug)]
#[must_use = "nothing is compiled until `build` is called"]
pub struct CudaBuilder {
    path_to_crate: PathBuf,
    /// `false` turns on debug assertions and overflow checks, and a failed bounds check then gives
    /// its message. The code is optimised all the same.
    pub release: bool,
    /// `true` is an error: no current driver runs 32-bit PTX.
    pub nvptx_32: bool,
    /// Where [`copy_to`](Self::copy_to) puts the PTX.
    pub ptx_file_copy_path: Option<PathBuf>,
    /// Has no effect.
    pub generate_line_info: bool,
    /// Has no effect: the code is always optimised.
    pub nvvm_opts: bool,
    /// The oldest GPU to run on.
    pub arch: NvvmArch,
    /// Makes operations on `f32` take subnormal values for zero.
    pub ftz: bool,
    /// Makes the square root of `f32` approximate.
    pub fast_sqrt: bool,
    /// Makes the division of `f32` approximate, within 2 ULP.
    pub fast_div: bool,
    /// Lets a product that is only added be fused with that sum. It is on at first, but has no effect
    /// on a crate that also uses `ironwarp-kernels`, whose bits are fixed.
    pub fma_contraction: bool,
    /// What [`emit_llvm_ir`](Self::emit_llvm_ir) or its twin writes beside the PTX in `OUT_DIR`.
    pub emit: Option<EmitOption>,
    /// `true` is an error: OptiX needs NVVM's own PTX.
    pub optix: bool,
    /// Has no effect: `libm` is compiled as it is, so its results stay within its own bounds.
    pub override_libm: bool,
    /// Has no effect: statics stay in global memory.
    pub use_constant_memory_space: bool,
    /// Has no effect but a warning: the PTX has no line tables.
    pub debug: DebugInfo,
    /// More arguments for cargo, such as `--features`.
    pub build_args: Vec<String>,
    /// Where to write the LLVM IR of the linked module, as text.
    pub final_module_path: Option<PathBuf>,
}

/// The debug information that a [`CudaBuilder`] is asked for.
///
/// ```
/// # use ironwarp_build::{CudaBuilder, DebugInfo};
/// assert_eq!(CudaBuilder::new("kernels").debug, DebugInfo::None);
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs)]
pub enum DebugInfo {
    None,
    LineTables,
}

/// A form of the linked module that a [`CudaBuilder`] writes along with the PTX.
///
/// ```
/// # use ironwarp_build::{CudaBuilder, EmitOption};
/// let builder = CudaBuilder::new("kernels").emit_llvm_ir(true).emit_llvm_bitcode(true);
/// assert_eq!(builder.emit, Some(EmitOption::Bitcode)); // the last one counts
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum EmitOption {
    /// Text, in a `.ll` file.
    LlvmIr,
    /// A `.bc` file.
    Bitcode,
}

/// Why a [`CudaBuilder`] gave no PTX.
///
/// ```
/// # use ironwarp_build::{CudaBuilder, CudaBuilderError};
/// let built = CudaBuilder::new(".").optix(true).build();
/// assert!(matches!(built, Err(CudaBuilderError::Unsupported(_))));
/// ```
#[derive(Debug)]
#[non_exhaustive]
pub enum CudaBuilderError {
    /// The crate's folder is missing.
    CratePathDoesntExist(PathBuf),
    /// The PTX could not be written where `copy_to` said.
    FailedToCopyPtxFile(io::Error),
    /// The cause is on standard error, which cargo shows.
    BuildFailed,
    /// An option can't be had, for this reason.
    Unsupported(&'static str),
}

/// Each value is for the setter's example.
macro_rules! setters {
    ($($field:ident: $kind:ty = $value:expr),*) => {$(
        #[doc = concat!("Sets [`", stringify!($field), "`](field@Self::", stringify!($field), ").")]
        ///
        /// ```
        /// # use ironwarp_build::*;
        #[doc = concat!("let builder = CudaBuilder::new(\"kernels\").", stringify!($field), "(", stringify!($value), ");")]
        #[doc = concat!("assert_eq!(builder.", stringify!($field), ", ", stringify!($value), ");")]
        /// ```
        pub fn $field(mut self, $field: $kind) -> Self {
            self.$field = $field;
            self
        }
    )*};
}

impl CudaBuilder {
    /// For the library crate in this folder. A relative path starts at the build script's package.
    ///
    /// ```
    /// # use ironwarp_build::CudaBuilder;
    /// let builder = CudaBuilder::new("kernels");
    /// assert!(builder.release && builder.fma_contraction);
    /// ```
    pub fn new(path_to_crate_root: impl AsRef<Path>) -> Self {
        Self {
            path_to_crate: path_to_crate_root.as_ref().to_owned(),
            release: true,
            nvptx_32: false,
            ptx_file_copy_path: None,
            generate_line_info: true,
            nvvm_opts: true,
            arch: NvvmArch::default(),
            ftz: false,
            fast_sqrt: false,
            fast_div: false,
            fma_contraction: true,
            emit: None,
            optix: false,
            override_libm: true,
            use_constant_memory_space: false,
            debug: DebugInfo::None,
            build_args: Vec::new(),
            final_module_path: None,
        }
    }

    setters! {
        release: bool = false, nvptx_32: bool = false, generate_line_info: bool = false,
        nvvm_opts: bool = false, arch: NvvmArch = NvvmArch::Compute80, ftz: bool = true,
        fast_sqrt: bool = true, fast_div: bool = true, fma_contraction: bool = false,
        optix: bool = false, override_libm: bool = false, use_constant_memory_space: bool = true,
        debug: DebugInfo = DebugInfo::LineTables
    }

    /// Adds to [`build_args`](field@Self::build_args).
    ///
    /// ```
    /// # use ironwarp_build::CudaBuilder;
    /// let builder = CudaBuilder::new("kernels").build_args(&["--features", "wide"]);
    /// assert_eq!(builder.build_args, ["--features", "wide"]);
    /// ```
    pub fn build_args(mut self, args: &[impl AsRef<str>]) -> Self {
        (self.build_args).extend(args.iter().map(|word| word.as_ref().to_owned()));
        self
    }

    /// Whether to write the linked module as a `.ll` file too.
    ///
    /// ```
    /// # use ironwarp_build::{CudaBuilder, EmitOption};
    /// assert_eq!(CudaBuilder::new("kernels").emit_llvm_ir(true).emit, Some(EmitOption::LlvmIr));
    /// ```
    pub fn emit_llvm_ir(mut self, emit_llvm_ir: bool) -> Self {
        self.emit = emit_llvm_ir.then_some(EmitOption::LlvmIr);
        self
    }

    /// Whether to write the linked module as a `.bc` file too.
    ///
    /// ```
    /// # use ironwarp_build::{CudaBuilder, EmitOption};
    /// assert_eq!(CudaBuilder::new("kernels").emit_llvm_bitcode(true).emit, Some(EmitOption::Bitcode));
    /// ```
    pub fn emit_llvm_bitcode(mut self, emit_llvm_bitcode: bool) -> Self {
        self.emit = emit_llvm_bitcode.then_some(EmitOption::Bitcode);
        self
    }

    /// Copies the PTX to this file, and makes its folder if need be.
    ///
    /// ```
    /// # use ironwarp_build::CudaBuilder;
    /// let builder = CudaBuilder::new("kernels").copy_to("kernels.ptx");
    /// assert_eq!(builder.ptx_file_copy_path, Some("kernels.ptx".into()));
    /// ```
    pub fn copy_to(mut self, path: impl AsRef<Path>) -> Self {
        self.ptx_file_copy_path = Some(path.as_ref().to_owned());
        self
    }

    /// Sets [`final_module_path`](field@Self::final_module_path).
    ///
    /// ```
    /// # use ironwarp_build::CudaBuilder;
    /// let builder = CudaBuilder::new("kernels").final_module_path("kernels.ll");
    /// assert_eq!(builder.final_module_path, Some("kernels.ll".into()));
    /// ```
    pub fn final_module_path(mut self, path: impl AsRef<Path>) -> Self {
        self.final_module_path = Some(path.as_ref().to_owned());
        self
    }

    /// Compiles the crate, and returns the path of the PTX: that of `copy_to`, or else one in
    /// `OUT_DIR`. `ironwarp::include_kernels!` finds it by the crate's name either way.
    ///
    /// # Errors
    ///
    /// See [`CudaBuilderError`].
    ///
    /// ```
    /// # use ironwarp_build::CudaBuilder;
    /// let error = CudaBuilder::new("missing").build().unwrap_err();
    /// assert_eq!(error.to_string(), "there is no crate at missing");
    /// ```
    pub fn build(self) -> Result<PathBuf, CudaBuilderError> {
        if !self.path_to_crate.exists() {
            return Err(CudaBuilderError::CratePathDoesntExist(self.path_to_crate));
        } else if self.nvptx_32 {
            let reason = "`nvptx_32`: no current driver runs 32-bit PTX";
            return Err(CudaBuilderError::Unsupported(reason));
        } else if self.optix {
            let reason = "`optix`: OptiX takes only the PTX of NVIDIA's own compiler";
            return Err(CudaBuilderError::Unsupported(reason));
        }
        if self.debug != DebugInfo::None {
            println!("cargo::warning=`debug` has no effect: ironwarp-build writes no line tables");
        }
        let ptx = self.write_module().map_err(|cause| {
            eprintln!("error: {cause:#}");
            CudaBuilderError::BuildFailed
        })?;
        let Some(copy) = self.ptx_file_copy_path else {
            return Ok(ptx);
        };
        copy_file(&ptx, &copy).map_err(CudaBuilderError::FailedToCopyPtxFile)?;
        Ok(copy)
    }

    fn write_module(&self) -> Result<PathBuf> {
        // `cuda_builder` also works outside a build script.
        let own_folder = || std::path::absolute(self.path_to_crate.join("target/cuda-builder"));
        let out_dir = crate::out_dir().or_else(|_| own_folder())?;
        fs::create_dir_all(&out_dir)?;
        let name = Names::of(&self.path_to_crate.join("Cargo.toml"))?.library;
        if crate::is_docs_rs() {
            return crate::write_module(&out_dir, &name, "", "");
        }
        let beside_ptx = |extension| out_dir.join(format!("{name}.{extension}"));
        let mut extras = Vec::new();
        extras.extend((self.final_module_path.clone()).map(|path| (EmitOption::LlvmIr, path)));
        extras.extend(self.emit.map(|form| (form, beside_ptx(form.names().1))));
        let ptx = shim::compile(self, &crate::work_folder(&out_dir), &extras);
        let ptx = ptx.with_context(|| format!("building {name} with cuda_std"))?;
        crate::write_module(&out_dir, &name, &ptx, "")
    }
}

impl EmitOption {
    /// In rustc's `--emit`, and as the extension of the file.
    fn names(self) -> (&'static str, &'static str) {
        match self {
            Self::LlvmIr => ("llvm-ir", "ll"),
            Self::Bitcode => ("llvm-bc", "bc"),
        }
    }
}

/// Unlike `fs::copy`, it does not empty a file that is copied onto itself.
fn copy_file(from: &Path, to: &Path) -> io::Result<()> {
    to.parent().map_or(Ok(()), fs::create_dir_all)?;
    fs::write(to, fs::read(from)?)
}

impl fmt::Display for CudaBuilderError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::CratePathDoesntExist(path) => {
                write!(f, "there is no crate at {}", path.display())
            }
            Self::FailedToCopyPtxFile(cause) => write!(f, "the PTX could not be copied: {cause}"),
            Self::BuildFailed => f.write_str("the kernels did not build; the cause is above"),
            Self::Unsupported(reason) => write!(f, "there is no {reason}"),
        }
    }
}

impl std::error::Error for CudaBuilderError {}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_cannot_be_had_is_refused_before_any_work() {
        let refusal = |builder: CudaBuilder| builder.build().unwrap_err().to_string();
        assert!(refusal(CudaBuilder::new("no/such")).contains("no crate at no/such"));
        assert!(refusal(CudaBuilder::new(".").optix(true)).contains("`optix`"));
        assert!(refusal(CudaBuilder::new(".").nvptx_32(true)).contains("32-bit"));
    }
}

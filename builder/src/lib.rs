//! Compiles a crate of kernels to PTX, from the build script of the program that launches them.
//!
//! ```no_run
//! fn main() -> Result<(), ironwarp_build::Error> {
//!     ironwarp_build::Builder::new("kernels").build().map(drop)
//! }
//! ```
//!
//! The program then takes the result in with `ironwarp::include_kernels!`. This needs stable Rust
//! with the `rust-src` component, and no CUDA toolkit.
//!
//! [`CudaBuilder`] does the same for kernels that are written with rust-cuda's `cuda_std`.

mod barriers;
mod cargo;
mod compile;
mod cut;
mod formatters;
mod kernels;
mod launch_bounds;
mod link;
mod ordering;
mod packaged;
mod ptx;
mod rust_cuda;
mod sysroot;
mod toolchain;
mod unwind;
mod watch;

use std::path::{Path, PathBuf};
use std::{env, fmt, fs};

use anyhow::{Context, Result};

use cargo::{Library, Options};
use compile::Compiler;
use packaged::Names;
use ptx::Module;
pub use rust_cuda::{CudaBuilder, CudaBuilderError, DebugInfo, EmitOption, NvvmArch};
use toolchain::Target;

/// How to compile one crate for the GPU.
///
/// The build is always optimised, and overflow checks are off. It takes nothing from the flags,
/// profile and wrappers of the build that runs the script.
#[derive(Clone, Debug)]
#[must_use = "nothing is compiled until `build` is called"]
pub struct Builder {
    folder: PathBuf,
    target: String,
    features: Vec<String>,
    default_features: bool,
    name: Option<String>,
}

impl Builder {
    /// For the library crate in `folder`. A relative path starts at the build script's package.
    pub fn new(folder: impl AsRef<Path>) -> Self {
        Self {
            folder: folder.as_ref().to_owned(),
            target: "sm_70".to_owned(),
            features: Vec::new(),
            default_features: true,
            name: None,
        }
    }

    /// The oldest GPU that the PTX is for, such as `"sm_80"`. The default is `"sm_70"`, which runs
    /// on every GPU that ironwarp takes. Kernels for a target with a letter, such as `"sm_90a"`, may
    /// use that architecture's own instructions, and load on no other.
    pub fn target(mut self, target: impl Into<String>) -> Self {
        self.target = target.into();
        self
    }

    /// Turns on features of the crate. Give the program's dependency on it the same ones.
    pub fn features(mut self, features: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.features.extend(features.into_iter().map(Into::into));
        self
    }

    /// Whether the crate's default features are on, as they are at first.
    pub fn default_features(mut self, are_on: bool) -> Self {
        self.default_features = are_on;
        self
    }

    /// The name that `include_kernels!` takes. The default is the crate's, as Rust code spells it.
    pub fn name(mut self, name: impl Into<String>) -> Self {
        self.name = Some(name.into());
        self
    }

    /// Compiles the crate, and returns the path of its PTX in `OUT_DIR`. Cargo is told to run the
    /// script again only when the crate or one of its dependencies changes.
    ///
    /// # Errors
    ///
    /// The compiler's errors go to standard error as they are, and cargo shows them.
    pub fn build(&self) -> Result<PathBuf, Error> {
        self.build_in_script().map_err(Error)
    }

    fn build_in_script(&self) -> Result<PathBuf> {
        let out_dir = out_dir()?;
        if is_docs_rs() {
            let name = Names::of(&self.folder.join("Cargo.toml"))?.library;
            return write_module(&out_dir, self.name.as_ref().unwrap_or(&name), "", "");
        }
        let (library, mut module) = self.compile(&work_folder(&out_dir), &[])?;
        library.watched.announce();
        ordering::strengthen(&mut module);
        launch_bounds::declare(&mut module);
        let name = self.name.as_ref().unwrap_or(&library.root.name);
        let ptx = kernels::module(&module)?;
        // A function is joined with others into kernels that must run on later GPUs too.
        let portable = format!("sm_{}", Target::named(&self.target)?.capability());
        module.header = module.header.replace(&self.target, &portable);
        write_module(&out_dir, name, &ptx, &cut::user_templates(&module)?)
    }

    fn compile(&self, work: &Path, flags: &[&str]) -> Result<(Library, Module)> {
        let features = (self.features.iter()).map(|name| format!("--features={name}"));
        let defaults = (!self.default_features).then(|| "--no-default-features".to_owned());
        let options = Options {
            variant: "kernels",
            arguments: features.chain(defaults).collect(),
            flags: flags.iter().map(|&flag| flag.to_owned()).collect(),
            ..Options::default()
        };
        let compiler = Compiler::new(Target::named(&self.target)?, &[], work)?;
        let library = Library::compile(&compiler, &self.folder, &options)?;
        let mut module = Module::parse(&compiler.ptx_of(&library)?)?;
        barriers::allow_divergence(&mut module);
        Ok((library, module))
    }
}

fn out_dir() -> Result<PathBuf> {
    let out_dir = env::var_os("OUT_DIR").map(PathBuf::from);
    out_dir.context("OUT_DIR is not set: call this from a build script")
}

/// docs.rs has a compiler that we can't choose, and runs nothing. So its modules are empty.
fn is_docs_rs() -> bool {
    println!("cargo::rerun-if-env-changed=DOCS_RS");
    env::var_os("DOCS_RS").is_some()
}

/// Writes the two files that `include_kernels!` takes, and returns the path of the PTX.
fn write_module(out_dir: &Path, name: &str, ptx: &str, templates: &str) -> Result<PathBuf> {
    let write = |extension: &str, text: &str| {
        let path = out_dir.join(format!("{name}.{extension}"));
        fs::write(&path, text).with_context(|| format!("writing {}", path.display()))?;
        Ok(path)
    };
    write("templates", templates)?;
    write("ptx", ptx)
}

/// A folder of the outer build's target folder, so that all of its profiles compile `core` once.
/// Cargo locks only the folders of profiles, so the two builds never wait for each other.
fn work_folder(out_dir: &Path) -> PathBuf {
    let is_profile = |folder: &&Path| folder.join(".cargo-lock").is_file();
    let target = out_dir.ancestors().find(is_profile).and_then(Path::parent);
    target.unwrap_or(out_dir).join("ptx")
}

/// The templates that the `ironwarp` crate carries, from a checkout of it.
#[doc(hidden)]
pub fn own_templates(workspace: &Path) -> Result<Vec<(&'static str, String)>> {
    // Arrays stay in registers only if every loop over them is unrolled.
    let flags = ["-Cllvm-args=-unroll-threshold=50000"];
    let builder = Builder::new(workspace.join("kernels")).features(["entry-points"]);
    cut::own_templates(&builder.compile(&workspace.join("target/ptx"), &flags)?.1)
}

/// Why there is no PTX.
pub struct Error(anyhow::Error);

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:#}", self.0)
    }
}

// `main` and `unwrap` print errors with `Debug`, so it reads well too.
impl fmt::Debug for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl std::error::Error for Error {}

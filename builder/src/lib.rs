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

mod compile;
mod cut;
mod formatters;
mod kernels;
mod link;
mod ordering;
mod ptx;
mod toolchain;
mod unwind;
mod watch;

use std::path::{Path, PathBuf};
use std::{env, fmt, fs};

use anyhow::{Context, Result};

use ptx::Module;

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
    /// on every GPU that ironwarp takes.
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
        let out_dir = env::var_os("OUT_DIR").map(PathBuf::from);
        let out_dir = out_dir.context("OUT_DIR is not set: call this from a build script")?;
        let compiled = compile::compile(self, &work_folder(&out_dir))?;
        for path in &compiled.watched.files {
            println!("cargo::rerun-if-changed={}", path.display());
        }
        for variable in &compiled.watched.variables {
            println!("cargo::rerun-if-env-changed={variable}");
        }
        let mut module = Module::parse(&compiled.ptx)?;
        ordering::strengthen(&mut module);
        let name = self.name.as_ref().unwrap_or(&compiled.crate_name);
        let write = |extension: &str, text: String| {
            let path = out_dir.join(format!("{name}.{extension}"));
            fs::write(&path, text).with_context(|| format!("writing {}", path.display()))?;
            Ok(path)
        };
        write("templates", cut::user_templates(&module)?)?;
        write("ptx", kernels::module(&module)?)
    }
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
pub fn own_templates(workspace: &Path) -> Result<String> {
    let builder = Builder::new(workspace.join("kernels")).features(["entry-points"]);
    let compiled = compile::compile(&builder, &workspace.join("target/ptx"))?;
    cut::own_templates(&Module::parse(&compiled.ptx)?)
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

//! Compiles the standard library for the GPU, with rustc alone.
//!
//! Cargo's `-Zbuild-std` resolves the registry dependencies of all of `std`, which an offline or
//! vendored project does not have. `core` and `alloc` depend on none of them.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use crate::toolchain::{self, TRIPLE, Toolchain};

/// rustc wants a crate of this name. The real one would add nothing, as LTO leaves it out of the PTX.
const BUILTINS: &str =
    "#![feature(compiler_builtins)] #![compiler_builtins] #![no_builtins] #![no_std]";

pub(crate) struct Sysroot<'a> {
    pub(crate) folder: PathBuf,
    toolchain: &'a Toolchain,
    flags: &'a [String],
}

impl<'a> Sysroot<'a> {
    /// The one in `work` for this compiler and these flags, with `core` compiled.
    pub(crate) fn with_core(
        toolchain: &'a Toolchain,
        flags: &'a [String],
        work: &Path,
    ) -> Result<Self> {
        let folder = work.join(format!("sysroot-{}", toolchain.key(flags)));
        let sysroot = Self {
            folder,
            toolchain,
            flags,
        };
        sysroot.add("core")?;
        let builtins = sysroot.folder.join("builtins.rs");
        fs::write(&builtins, BUILTINS)?;
        sysroot.compile("compiler_builtins", &builtins, "2024")?;
        Ok(sysroot)
    }

    /// Compiles a crate of the standard library, unless that has been done.
    pub(crate) fn add(&self, name: &str) -> Result<()> {
        let package = self.toolchain.library.join("library").join(name);
        let manifest = fs::read_to_string(package.join("Cargo.toml"))?;
        let edition = (manifest.lines())
            .find_map(|line| line.strip_prefix("edition = "))
            .with_context(|| format!("the manifest of {name} has no edition"))?;
        self.compile(name, &package.join("src/lib.rs"), edition.trim_matches('"'))
    }

    fn compile(&self, name: &str, root: &Path, edition: &str) -> Result<()> {
        let libraries = self.folder.join("lib/rustlib").join(TRIPLE).join("lib");
        toolchain::build_once(&libraries.join(format!("lib{name}.rlib")), |rustc| {
            rustc
                .arg(root)
                .args(["--crate-name", name, "--edition", edition])
                .args(["--crate-type=rlib", "--target", TRIPLE, "--cap-lints=allow"])
                .args(["-Zforce-unstable-if-unmarked", "-Clinker-plugin-lto"])
                .args(self.flags)
                .arg("--sysroot")
                .arg(&self.folder);
        })
        .with_context(|| format!("compiling `{name}` for the GPU{}", self.toolchain.advice()))
    }
}

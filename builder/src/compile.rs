//! Runs rustc's NVPTX back end in two steps: cargo compiles libraries, and rustc links them to PTX.
//!
//! Every path is one that cargo has reported or that we have chosen, as the layout of cargo's
//! folders changes between releases.

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result};

use crate::cargo::{Artifact, Library};
use crate::sysroot::Sysroot;
use crate::toolchain::{self, TRIPLE, Target, Toolchain};

/// The compiler for one GPU target. While it lives, no other build uses its folder.
pub(crate) struct Compiler {
    pub(crate) toolchain: Toolchain,
    /// Other flags would make cargo start afresh, so each target has its own.
    pub(crate) folder: PathBuf,
    /// For every crate that is compiled for the GPU.
    pub(crate) flags: Vec<String>,
    /// Cargo's own lock ends before we have read what it wrote.
    _lock: File,
}

impl Compiler {
    /// Compiles `core` and these other crates of the standard library, if `work` lacks them.
    pub(crate) fn new(target: Target, standard: &[&str], work: &Path) -> Result<Self> {
        let toolchain = Toolchain::find()?;
        let mut flags = vec![
            format!("-Ctarget-cpu={}", target.name),
            format!("-Ctarget-feature=+ptx{}", target.ptx_version),
            // The names of formatting functions then hold their types.
            "-Csymbol-mangling-version=v0".to_owned(),
            // These outrank a manifest's settings for single packages.
            "-Copt-level=3".to_owned(),
            "-Cdebuginfo=0".to_owned(),
            "-Ccodegen-units=1".to_owned(),
            "-Cpanic=abort".to_owned(),
            // The host's build of the crate shows its warnings.
            "-Awarnings".to_owned(),
            // Panic locations end up in the PTX.
            format!("--remap-path-prefix={}=rust", toolchain.library.display()),
        ];
        if target.capability() >= 100 {
            // LLVM would pair operations into `f32x2` ones, which some drivers fuse despite `.rn`.
            flags.extend(["-Cno-vectorize-slp", "-Cno-vectorize-loops"].map(str::to_owned));
        }

        let folder = work.join(target.name);
        fs::create_dir_all(&folder).with_context(|| format!("making {}", folder.display()))?;
        let lock = File::create(folder.join("lock"))?;
        lock.lock().context("locking the folder of GPU builds")?;

        let sysroot = Sysroot::with_core(&toolchain, &flags, &folder)?;
        standard.iter().try_for_each(|name| sysroot.add(name))?;
        let sysroot = format!("--sysroot={}", sysroot.folder.display());
        flags.push(sysroot);
        Ok(Self {
            toolchain,
            folder,
            flags,
            _lock: lock,
        })
    }

    /// The PTX of one library, as rustc writes it.
    pub(crate) fn ptx_of(&self, library: &Library) -> Result<String> {
        let root = self.folder.join("root.rs");
        fs::write(&root, "#![no_std] extern crate kernels;")?;
        let mut rustc = self.linker(&root, &[library]);
        add_extern(&mut rustc, "kernels", &library.root);
        self.link(rustc)
    }

    /// The command that links the crate at `root`, which may use the crates of `libraries`.
    pub(crate) fn linker(&self, root: &Path, libraries: &[&Library]) -> Command {
        let mut rustc = toolchain::rustc();
        rustc
            .arg(root)
            .args(["--crate-name=linked", "--edition=2024", "--target", TRIPLE])
            .args(["--crate-type=staticlib", "-Clto=fat"])
            .args(&self.flags);
        let folders: BTreeSet<&Path> = (libraries.iter())
            .flat_map(|library| library.artifacts())
            .flat_map(|artifact| &artifact.files)
            .filter_map(|file| file.parent())
            .collect();
        for folder in folders {
            rustc.arg(joined("-Ldependency=", folder));
        }
        rustc
    }

    /// Runs a command of [`Self::linker`], and returns the PTX.
    pub(crate) fn link(&self, mut rustc: Command) -> Result<String> {
        // `asm=PATH` would end at a comma in the path. Without `link`, LTO sees no other crate.
        rustc
            .arg("--emit=asm,link")
            .arg("--out-dir")
            .arg(&self.folder);
        if let Err(error) = toolchain::run(&mut rustc) {
            // LLVM does not say which.
            let advice = match error.to_string().contains("unsupported library call") {
                true => ", which lacks a function: most likely a cast between a float and a 128-bit integer".to_owned(),
                false => self.toolchain.advice(),
            };
            return Err(error.context(format!("linking for the GPU{advice}")));
        }
        fs::read_to_string(self.linked("s")).context("reading the PTX")
    }

    /// The file that [`Self::link`] writes with this extension.
    pub(crate) fn linked(&self, extension: &str) -> PathBuf {
        self.folder.join("linked").with_extension(extension)
    }
}

/// Lets the crate that `rustc` compiles use `artifact` by this name.
pub(crate) fn add_extern(rustc: &mut Command, name: &str, artifact: &Artifact) {
    for file in &artifact.files {
        rustc.arg(joined(&format!("--extern={name}="), file));
    }
}

fn joined(start: &str, path: &Path) -> OsString {
    let mut argument = OsString::from(start);
    argument.push(path);
    argument
}

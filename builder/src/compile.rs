//! Runs rustc's NVPTX back end on a crate, through a cargo of its own.

use std::env;
use std::fs::{self, File};
use std::path::{self, Path};
use std::process::{Command, Stdio};

use anyhow::{Context, Result, bail, ensure};
use serde_json::Value;

use crate::Builder;
use crate::toolchain::{self, TRIPLE, Toolchain};
use crate::watch::Watched;

/// Set here and not in a manifest, where `abort` would defeat `catch_unwind` on the host.
const PROFILE: [&str; 10] = [
    "inherits='release'",
    "panic='abort'",
    "lto='fat'",
    "codegen-units=1",
    "opt-level=3",
    "debug=false",
    "debug-assertions=false",
    "overflow-checks=false",
    "incremental=false",
    "strip=false",
];

/// The starts of the variables that describe the outer build. Those that say where crates come from
/// are kept, and so is the job server.
const OUTER_SETTINGS: [&str; 9] = [
    "CARGO_BUILD_",
    "CARGO_CFG_",
    "CARGO_FEATURE_",
    "CARGO_INCREMENTAL",
    "CARGO_PROFILE_",
    "CARGO_TARGET_DIR",
    "CARGO_UNSTABLE_",
    "CLIPPY_",
    "RUSTFLAGS",
];

pub(crate) struct Compiled {
    /// As rustc wrote it.
    pub(crate) ptx: String,
    pub(crate) crate_name: String,
    pub(crate) watched: Watched,
}

/// Compiles the builder's crate, with `work` as cargo's target folder.
pub(crate) fn compile(builder: &Builder, work: &Path) -> Result<Compiled> {
    let manifest = path::absolute(builder.folder.join("Cargo.toml"))?;
    ensure!(
        manifest.is_file(),
        "there is no crate of kernels: {} is missing",
        manifest.display()
    );
    let version = toolchain::ptx_version(&builder.target)?;
    let toolchain = Toolchain::find()?;
    let flags = [
        format!("-Ctarget-cpu={}", builder.target),
        format!("-Ctarget-feature=+ptx{version}"),
        // The names of formatting functions then hold their types.
        "-Csymbol-mangling-version=v0".to_owned(),
        // These outrank a manifest's settings for single packages.
        "-Copt-level=3".to_owned(),
        "-Cdebuginfo=0".to_owned(),
        // The host's build of the crate shows its warnings.
        "-Awarnings".to_owned(),
        // Panic locations end up in the PTX.
        format!("--remap-path-prefix={}=rust", toolchain.library.display()),
    ];

    // Other flags would make cargo start again from `core`, so each target has its own folder.
    let work = work.join(&builder.target);
    fs::create_dir_all(&work).with_context(|| format!("making {}", work.display()))?;
    // Cargo's own lock ends before we have read what it wrote.
    let lock = File::create(work.join("lock"))?;
    lock.lock().context("locking the folder of GPU builds")?;

    let mut cargo = isolated_cargo(&work);
    cargo
        .args(["rustc", "--lib", "--profile=ptx", "-Zbuild-std=core"])
        .args(["--target", TRIPLE, "--crate-type=staticlib", "--quiet"])
        .arg("--message-format=json-render-diagnostics")
        .args(PROFILE.map(|setting| format!("--config=profile.ptx.{setting}")))
        .args(
            builder
                .features
                .iter()
                .map(|name| format!("--features={name}")),
        )
        .args((!builder.default_features).then_some("--no-default-features"))
        .arg("--manifest-path")
        .arg(&manifest)
        .arg("--")
        .arg("--emit=asm")
        // This outranks cargo's configuration, which is meant for the host.
        .env("CARGO_ENCODED_RUSTFLAGS", flags.join("\x1f"));
    let finished = cargo.output().context("starting cargo")?;
    ensure!(
        finished.status.success(),
        "{} did not compile for the GPU; the compiler's errors are above{}",
        builder.folder.display(),
        toolchain.advice()
    );

    let messages: Vec<Value> = String::from_utf8_lossy(&finished.stdout)
        .lines()
        .filter_map(|line| serde_json::from_str::<Value>(line).ok())
        .collect();
    // It depends on all the others.
    let is_crate = |message: &&Value| message["reason"] == "compiler-artifact";
    let root = messages
        .iter()
        .rfind(is_crate)
        .context("cargo built nothing")?;
    let name = root["target"]["name"].as_str();
    let archive = Path::new(
        root["filenames"][0]
            .as_str()
            .context("cargo named no output")?,
    );
    Ok(Compiled {
        ptx: ptx_of(archive).with_context(|| {
            format!("the PTX is gone; delete {} to start afresh", work.display())
        })?,
        crate_name: name.context("cargo named no crate")?.replace('-', "_"),
        watched: Watched::of(&messages, archive, &toolchain.library)?,
    })
}

/// The PTX that rustc wrote along with `archive`.
///
/// Cargo keeps the outputs of each set of dependencies and features under a hash, which it does not
/// tell. It copies the current archive out of there, whether or not it had to build it.
fn ptx_of(archive: &Path) -> Result<String> {
    let wanted = fs::read(archive)?;
    for entry in fs::read_dir(archive.with_file_name("deps"))? {
        let entry = entry?;
        let (path, name) = (entry.path(), entry.file_name());
        let unit = (name.to_str()).and_then(|name| name.strip_prefix("lib")?.strip_suffix(".a"));
        if let Some(unit) = unit
            && entry.metadata()?.len() == wanted.len() as u64
            && fs::read(&path)? == wanted
        {
            return Ok(fs::read_to_string(
                path.with_file_name(format!("{unit}.s")),
            )?);
        }
    }
    bail!("{} is a copy of no build", archive.display())
}

/// A cargo that shares no flag, wrapper or lock with the one that is running us.
fn isolated_cargo(work: &Path) -> Command {
    let mut cargo = Command::new(env::var_os("CARGO").unwrap_or_else(|| "cargo".into()));
    for (name, _) in env::vars_os() {
        let text = name.to_string_lossy();
        if OUTER_SETTINGS.iter().any(|start| text.starts_with(start)) {
            cargo.env_remove(&name);
        }
    }
    cargo
        .env("CARGO_TARGET_DIR", work)
        .env("CARGO_BUILD_BUILD_DIR", work)
        // Empty and not unset, to outrank configuration files too.
        .env("RUSTC_WRAPPER", "")
        .env("RUSTC_WORKSPACE_WRAPPER", "")
        // The target and `-Zbuild-std` are unstable.
        .env("RUSTC_BOOTSTRAP", "1")
        .stderr(Stdio::inherit());
    cargo
}

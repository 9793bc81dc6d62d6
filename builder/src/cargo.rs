//! Compiles a crate and its dependencies to libraries for the GPU, through a cargo of its own.

use std::env;
use std::ffi::OsString;
use std::path::{self, Path, PathBuf};
use std::process::{Command, Output};

use anyhow::{Context, Result, bail, ensure};
use serde_json::Value;

use crate::compile::Compiler;
use crate::packaged;
use crate::toolchain::TRIPLE;
use crate::watch::{self, Watched};

/// Set here and not in a manifest, where `abort` would defeat `catch_unwind` on the host.
const PROFILE: [&str; 8] = [
    "inherits='release'",
    "panic='abort'",
    "lto='fat'",
    "codegen-units=1",
    "opt-level=3",
    "debug=false",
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

/// What a crate's build takes besides the compiler.
#[derive(Clone, Default)]
pub(crate) struct Options {
    /// The name of cargo's target folder. Builds with other flags would rebuild each other's crates.
    pub(crate) variant: &'static str,
    /// For cargo.
    pub(crate) arguments: Vec<String>,
    /// For rustc.
    pub(crate) flags: Vec<String>,
    pub(crate) variables: Vec<(&'static str, OsString)>,
    /// Debug assertions and overflow checks.
    pub(crate) checks: bool,
    /// Where cargo starts to look for its configuration, if not in the build script's package.
    pub(crate) start_in: Option<PathBuf>,
}

/// One compiled crate, by cargo's message.
pub(crate) struct Artifact {
    /// As Rust code spells it.
    pub(crate) name: String,
    pub(crate) manifest: PathBuf,
    /// Whether it is from neither a registry nor git, and so may change at any time.
    pub(crate) is_local: bool,
    pub(crate) files: Vec<PathBuf>,
}

impl Artifact {
    fn read(message: &Value) -> Option<Self> {
        let files = message["filenames"].as_array()?.iter();
        Some(Self {
            name: message["target"]["name"].as_str()?.replace('-', "_"),
            manifest: message["manifest_path"].as_str()?.into(),
            is_local: message["package_id"].as_str()?.starts_with("path+"),
            files: files.filter_map(Value::as_str).map(PathBuf::from).collect(),
        })
    }

    fn is_for_gpu(&self) -> bool {
        (self.files.iter()).any(|file| file.iter().any(|part| part == TRIPLE))
    }
}

/// Takes the library of `manifest` out of `artifacts`. Cargo lists them as they finish.
pub(crate) fn take(artifacts: &mut Vec<Artifact>, manifest: &Path) -> Result<Artifact> {
    let wanted = manifest.canonicalize()?;
    let is_wanted = |found: &Artifact| {
        found.is_for_gpu()
            && found
                .manifest
                .canonicalize()
                .is_ok_and(|path| path == wanted)
    };
    let position = artifacts.iter().position(is_wanted);
    Ok(artifacts.remove(position.context("cargo built no library")?))
}

/// A compiled crate, with all that it depends on.
pub(crate) struct Library {
    pub(crate) root: Artifact,
    pub(crate) dependencies: Vec<Artifact>,
    pub(crate) watched: Watched,
}

impl Library {
    pub(crate) fn artifacts(&self) -> impl Iterator<Item = &Artifact> {
        self.dependencies.iter().chain([&self.root])
    }

    /// The GPU's build of the dependency with this name. A macro may use the host's build too.
    pub(crate) fn find(&self, name: &str) -> Option<&Artifact> {
        (self.dependencies.iter()).find(|found| found.name == name && found.is_for_gpu())
    }

    /// The crate in `folder`.
    pub(crate) fn compile(compiler: &Compiler, folder: &Path, options: &Options) -> Result<Self> {
        let manifest = path::absolute(folder.join("Cargo.toml"))?;
        ensure!(
            manifest.is_file(),
            "there is no crate of kernels: {} is missing",
            manifest.display()
        );
        let library = match packaged::is_packaged(&manifest)? {
            true => packaged::compile(compiler, &manifest, options),
            false => Self::compile_in_place(compiler, &manifest, options),
        };
        library.with_context(|| format!("{} did not compile for the GPU", folder.display()))
    }

    /// The crate of `manifest`, with its workspace's lock file and patches.
    pub(crate) fn compile_in_place(
        compiler: &Compiler,
        manifest: &Path,
        options: &Options,
    ) -> Result<Self> {
        let mut cargo = isolated_cargo(compiler, options);
        cargo
            .args(["rustc", "--lib", "--crate-type=rlib", "--profile=ptx"])
            .args(["--target", TRIPLE, "--message-format=json", "--color=never"])
            // Cargo then passes on what build scripts print.
            .arg("-vv")
            .args(PROFILE.map(|setting| format!("--config=profile.ptx.{setting}")))
            .args(
                ["debug-assertions", "overflow-checks"]
                    .map(|check| format!("--config=profile.ptx.{check}={}", options.checks)),
            )
            .args(&options.arguments)
            .arg("--manifest-path")
            .arg(manifest)
            // The crate itself then gets all optimisations before it is linked.
            .args(["--", "-Clto=fat"]);
        let finished = cargo.output().context("starting cargo")?;
        let printed = String::from_utf8_lossy(&finished.stdout);
        let variables = watch::variables_of_scripts(&printed, &compiler.folder)?;
        let messages: Vec<Value> = (printed.lines())
            .filter_map(|line| serde_json::from_str(line).ok())
            .collect();
        if !finished.status.success() {
            bail!("{}", report(&messages, &finished, compiler));
        }

        let is_artifact = |message: &&Value| message["reason"] == "compiler-artifact";
        let artifacts = messages.iter().filter(is_artifact).map(Artifact::read);
        let mut dependencies: Vec<_> = (artifacts.collect::<Option<_>>())
            .context("cargo's message about a crate can't be read")?;
        let root = take(&mut dependencies, manifest)?;
        Ok(Self {
            watched: Watched::of(&root, &dependencies, variables, &compiler.folder)?,
            root,
            dependencies,
        })
    }
}

/// Shows the errors of a failed build, and returns what to add to them.
fn report(messages: &[Value], finished: &Output, compiler: &Compiler) -> String {
    let mut has_compiled = false;
    // `-vv` also gives the warnings of every dependency.
    for diagnostic in messages.iter().map(|message| &message["message"]) {
        if let Some(text) = diagnostic["rendered"].as_str()
            && diagnostic["level"] != "warning"
        {
            eprint!("{text}");
            has_compiled = true;
        }
    }
    if has_compiled {
        let advice = compiler.toolchain.advice();
        return format!("the compiler's errors are above{advice}");
    }
    // Before cargo's own error stand all the commands that it ran.
    let log = String::from_utf8_lossy(&finished.stderr);
    let error = log[log.find("\nerror").unwrap_or(0)..].trim();
    let is_unfetched = ["offline", "no matching package", "directory source"];
    if is_unfetched.iter().any(|sign| error.contains(sign)) {
        return format!(
            "{error}\nTo build offline, make the crate a member of your workspace, or add \
             `--sync` and its manifest to `cargo vendor`: see \"Offline\" in ironwarp's docs/building.md"
        );
    }
    error.to_owned()
}

/// A cargo that shares no flag, wrapper or lock with the one that is running us.
pub(crate) fn isolated_cargo(compiler: &Compiler, options: &Options) -> Command {
    let mut cargo = Command::new(env::var_os("CARGO").unwrap_or_else(|| "cargo".into()));
    for (name, _) in env::vars_os() {
        let text = name.to_string_lossy();
        if OUTER_SETTINGS.iter().any(|start| text.starts_with(start)) {
            cargo.env_remove(&name);
        }
    }
    if let Some(folder) = &options.start_in {
        cargo.current_dir(folder);
    }
    let work = compiler.folder.join(options.variant);
    let flags = [&compiler.flags[..], &options.flags].concat();
    cargo
        .env("CARGO_TARGET_DIR", &work)
        .env("CARGO_BUILD_BUILD_DIR", &work)
        // This outranks cargo's configuration, which is meant for the host.
        .env("CARGO_ENCODED_RUSTFLAGS", flags.join("\x1f"))
        // Cargo lists the sources in this folder by relative paths, and all others by whole ones.
        .env("CARGO_BUILD_DEP_INFO_BASEDIR", &compiler.folder)
        // Empty and not unset, to outrank configuration files too.
        .env("RUSTC_WRAPPER", "")
        .env("RUSTC_WORKSPACE_WRAPPER", "")
        // The target is unstable.
        .env("RUSTC_BOOTSTRAP", "1")
        .envs(options.variables.iter().cloned());
    cargo
}

//! Checks that the compiler can build for the GPU, and says what to run if it can't.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use anyhow::{Context, Result, bail, ensure};

pub(crate) const TRIPLE: &str = "nvptx64-nvidia-cuda";
/// The release that is tested. The GPU target is unstable, so later ones are tried but not promised.
const TESTED: (u32, u32) = (1, 95);

/// Each target, with the oldest version of PTX from 7.0 on that has it.
const TARGETS: [(&str, u32); 28] = [
    ("sm_70", 70),
    ("sm_72", 70),
    ("sm_75", 70),
    ("sm_80", 70),
    ("sm_86", 71),
    ("sm_87", 74),
    ("sm_88", 90),
    ("sm_89", 78),
    ("sm_90", 78),
    ("sm_90a", 80),
    ("sm_100", 86),
    ("sm_100a", 86),
    ("sm_100f", 88),
    ("sm_101", 86),
    ("sm_101a", 86),
    ("sm_101f", 88),
    ("sm_103", 88),
    ("sm_103a", 88),
    ("sm_103f", 88),
    ("sm_110", 90),
    ("sm_110a", 90),
    ("sm_110f", 90),
    ("sm_120", 87),
    ("sm_120a", 87),
    ("sm_120f", 88),
    ("sm_121", 88),
    ("sm_121a", 88),
    ("sm_121f", 88),
];

/// The oldest GPU that some PTX is for.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Target {
    pub(crate) name: &'static str,
    pub(crate) ptx_version: u32,
}

impl Target {
    pub(crate) fn named(wanted: &str) -> Result<Self> {
        let Some((name, ptx_version)) = TARGETS.into_iter().find(|&(name, _)| name == wanted)
        else {
            let names = TARGETS.map(|(name, _)| name).join(", ");
            bail!("there is no target {wanted:?}; choose from {names}");
        };
        Ok(Self { name, ptx_version })
    }

    /// 90 for `sm_90` and `sm_90a`.
    pub(crate) fn capability(self) -> u32 {
        let digits = self.name.trim_matches(|c: char| !c.is_ascii_digit());
        digits.parse().expect("every target has a number")
    }
}

pub(crate) struct Toolchain {
    /// All that `rustc --version` says.
    version: String,
    release: (u32, u32),
    /// The source of the standard library.
    pub(crate) library: PathBuf,
}

impl Toolchain {
    pub(crate) fn find() -> Result<Self> {
        let version = ask_rustc(&["--version"])?;
        let toolchain = Self {
            release: release(&version)?,
            version,
            library: PathBuf::from(ask_rustc(&["--print=sysroot"])?).join("lib/rustlib/src/rust"),
        };
        toolchain.check()?;
        // Some distributions build LLVM without this back end.
        ask_rustc(&["--print=target-cpus", "--target", TRIPLE])
            .with_context(|| format!("this compiler has no back end for GPUs: {}", mend()))?;
        Ok(toolchain)
    }

    fn check(&self) -> Result<()> {
        let (major, minor) = self.release;
        ensure!(
            self.release >= TESTED,
            "Rust {major}.{minor} is too old for kernels: {}",
            mend()
        );
        ensure!(
            self.library.join("library/core").is_dir(),
            "the standard library's source is missing: run `rustup component add rust-src`"
        );
        Ok(())
    }

    /// Part of a folder's name, which differs for any other compiler or `inputs`.
    pub(crate) fn key(&self, inputs: impl Hash) -> String {
        let mut hasher = DefaultHasher::new();
        (&self.version, inputs).hash(&mut hasher);
        format!("{:016x}", hasher.finish())
    }

    /// What to add to the news that the build failed.
    pub(crate) fn advice(&self) -> String {
        let (major, minor) = self.release;
        if self.release == TESTED {
            return String::new();
        }
        format!(
            ". Rust {major}.{minor} is newer than any that was tested, so if the errors are not in your own code, {}",
            mend()
        )
    }
}

fn mend() -> String {
    let tested = format!("{}.{}.0", TESTED.0, TESTED.1);
    format!(
        "run `rustup toolchain install {tested} --component rust-src && rustup override set {tested}`"
    )
}

/// The compiler of the outer build, which here takes unstable flags.
pub(crate) fn rustc() -> Command {
    let mut rustc = Command::new(env::var_os("RUSTC").unwrap_or_else(|| "rustc".into()));
    rustc.env("RUSTC_BOOTSTRAP", "1");
    rustc
}

/// Unless `output` exists, has rustc write it, with the arguments that `describe` adds.
pub(crate) fn build_once(output: &Path, describe: impl FnOnce(&mut Command)) -> Result<()> {
    if output.exists() {
        return Ok(());
    }
    // An interrupted build must leave nothing under the final name.
    let drafts = output.with_file_name("drafts");
    let draft = drafts.join(output.file_name().unwrap_or_default());
    fs::create_dir_all(&drafts).with_context(|| format!("making {}", drafts.display()))?;
    let mut rustc = rustc();
    describe(&mut rustc);
    run(rustc.arg("-o").arg(&draft))?;
    Ok(fs::rename(draft, output)?)
}

fn ask_rustc(arguments: &[&str]) -> Result<String> {
    run(rustc().args(arguments))
}

/// What rustc prints. An error holds its complaints.
pub(crate) fn run(rustc: &mut Command) -> Result<String> {
    let answer = rustc.output().context("starting rustc")?;
    let complaint = String::from_utf8_lossy(&answer.stderr);
    ensure!(answer.status.success(), "rustc failed: {complaint}");
    Ok(String::from_utf8(answer.stdout)?.trim_end().to_owned())
}

/// From a line such as `rustc 1.95.0 (59807616e 2026-04-14)`.
fn release(version: &str) -> Result<(u32, u32)> {
    let mut numbers = version.split([' ', '.']).skip(1).map(str::parse);
    match (numbers.next(), numbers.next()) {
        (Some(Ok(major)), Some(Ok(minor))) => Ok((major, minor)),
        _ => bail!("the compiler is {version:?}, and not a rustc: {}", mend()),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn toolchain(version: &str) -> Toolchain {
        Toolchain {
            version: version.to_owned(),
            release: release(version).unwrap(),
            library: env!("CARGO_MANIFEST_DIR").into(),
        }
    }

    #[test]
    fn each_fault_comes_with_its_command() {
        let fault = |version| toolchain(version).check().unwrap_err().to_string();
        let install = "`rustup toolchain install 1.95.0 --component rust-src &&";
        assert!(fault("rustc 1.88.0 (6b00bc388 2025-06-23)").contains(install));
        assert!(fault("rustc 1.95.0").contains("`rustup component add rust-src`"));
        assert!(
            toolchain("rustc 1.101.0-nightly")
                .advice()
                .contains(install)
        );
        assert_eq!(toolchain("rustc 1.95.1").advice(), "");
        assert!(release("gcc version 15").is_err());
    }

    #[test]
    fn an_unknown_target_lists_the_known_ones() {
        let error = Target::named("sm_61").unwrap_err().to_string();
        assert!(error.contains("\"sm_61\"; choose from sm_70, "), "{error}");
    }
}

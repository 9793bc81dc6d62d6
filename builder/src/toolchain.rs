//! Checks that the compiler can build for the GPU, and says what to run if it can't.

use std::env;
use std::path::PathBuf;
use std::process::Command;

use anyhow::{Context, Result, bail, ensure};

pub(crate) const TRIPLE: &str = "nvptx64-nvidia-cuda";
/// The release that is tested. The GPU target is unstable, so later ones are tried but not promised.
const TESTED: (u32, u32) = (1, 95);

/// Each target, with the oldest version of PTX from 7.0 on that has it.
const TARGETS: [(&str, u32); 10] = [
    ("sm_70", 70),
    ("sm_72", 70),
    ("sm_75", 70),
    ("sm_80", 70),
    ("sm_86", 71),
    ("sm_87", 74),
    ("sm_89", 78),
    ("sm_90", 78),
    ("sm_100", 86),
    ("sm_120", 87),
];

pub(crate) fn ptx_version(target: &str) -> Result<u32> {
    let Some(&(_, version)) = TARGETS.iter().find(|&&(name, _)| name == target) else {
        let names = TARGETS.map(|(name, _)| name).join(", ");
        bail!("there is no target {target:?}; choose from {names}");
    };
    Ok(version)
}

pub(crate) struct Toolchain {
    release: (u32, u32),
    /// The source of the standard library.
    pub(crate) library: PathBuf,
}

impl Toolchain {
    pub(crate) fn find() -> Result<Self> {
        let toolchain = Self {
            release: release(&ask_rustc(&["--version"])?)?,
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

fn ask_rustc(arguments: &[&str]) -> Result<String> {
    let rustc = env::var_os("RUSTC").unwrap_or_else(|| "rustc".into());
    let answer = Command::new(rustc).args(arguments).output();
    let answer = answer.context("starting rustc")?;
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
        let error = ptx_version("sm_61").unwrap_err().to_string();
        assert!(error.contains("\"sm_61\"; choose from sm_70, "), "{error}");
    }
}

//! Finds what a GPU build read, so that cargo repeats it when any of that changes.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use crate::cargo::Artifact;

pub(crate) struct Watched {
    files: BTreeSet<PathBuf>,
    /// Those that the source reads with `env!`, and those that build scripts name.
    variables: BTreeSet<String>,
}

impl Watched {
    /// For a build in `work` whose scripts named `variables`.
    pub(crate) fn of(
        root: &Artifact,
        dependencies: &[Artifact],
        variables: BTreeSet<String>,
        work: &Path,
    ) -> Result<Self> {
        // Beside the root's library, cargo documents a rule with the sources of all local crates.
        let library = root.files.first();
        let rule = library
            .context("cargo named no output")?
            .with_extension("d");
        let text = fs::read_to_string(&rule).with_context(|| format!("reading {}", rule.display()));
        let files = prerequisites(&text?).into_iter().collect();
        let mut watched = Self { files, variables };
        for artifact in dependencies.iter().chain([root]) {
            // A crate from a registry or from git changes only along with a lock file.
            if artifact.is_local && !artifact.manifest.starts_with(work) {
                watched.add_manifests(&artifact.manifest);
            }
            let rules = artifact.files.iter().filter_map(|file| rustc_rule(file));
            rules.for_each(|rule| watched.variables.extend(variables_in(&rule)));
        }
        // The others are the build's own.
        watched.files.retain(|file| file.is_absolute());
        Ok(watched)
    }

    /// Tells the cargo that runs this build script.
    pub(crate) fn announce(&self) {
        for path in &self.files {
            println!("cargo::rerun-if-changed={}", path.display());
        }
        for variable in &self.variables {
            println!("cargo::rerun-if-env-changed={variable}");
        }
    }

    /// The package's manifest, and those of its workspace with the lock file.
    fn add_manifests(&mut self, manifest: &Path) {
        for folder in manifest.ancestors().skip(1) {
            let files = ["Cargo.toml", "Cargo.lock"].map(|name| folder.join(name));
            let is_workspace = files[1].is_file();
            self.files
                .extend(files.into_iter().filter(|file| file.is_file()));
            if is_workspace {
                break;
            }
        }
    }
}

/// Only rustc's own rule names the variables. It writes `NAME.d` along with `libNAME.rmeta`.
fn rustc_rule(file: &Path) -> Option<String> {
    let name = file.file_name()?.to_str()?;
    let name = name.strip_prefix("lib")?.strip_suffix(".rmeta")?;
    fs::read_to_string(file.with_file_name(format!("{name}.d"))).ok()
}

/// The variables that build scripts have named in `work`, with those in what cargo has just `printed`.
/// Cargo shows a script's output only when it runs it, so they are kept in a file.
pub(crate) fn variables_of_scripts(printed: &str, work: &Path) -> Result<BTreeSet<String>> {
    let file = work.join("variables");
    let known = fs::read_to_string(&file).unwrap_or_default();
    let known = known.lines().map(str::to_owned);
    let all: BTreeSet<String> = known.chain(variables_in(printed)).collect();
    let text: String = all.iter().flat_map(|name| [name, "\n"]).collect();
    fs::write(&file, text).with_context(|| format!("writing {}", file.display()))?;
    Ok(all)
}

/// The files after the colon of a rule for `make`, in which a backslash protects a space.
fn prerequisites(rule: &str) -> Vec<PathBuf> {
    let line = rule.lines().next().unwrap_or_default().replace("\\ ", "\0");
    let files = line.split(' ').skip(1).filter(|file| !file.is_empty());
    files.map(|file| file.replace('\0', " ").into()).collect()
}

/// From rustc's rule, or from lines of build scripts after their package's name in brackets.
/// Cargo sets some itself, and would take a change in the outer build's for one of these.
fn variables_in(rule: &str) -> impl Iterator<Item = String> {
    rule.lines()
        .filter_map(|line| {
            let starts = [
                "# env-dep:",
                "] cargo:rerun-if-env-changed=",
                "] cargo::rerun-if-env-changed=",
            ];
            starts
                .iter()
                .find_map(|start| Some(line.split_once(start)?.1))?
                .split('=')
                .next()
        })
        .filter(|name| !name.starts_with("CARGO") && *name != "OUT_DIR")
        .map(str::to_owned)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reads_rules_with_spaces_and_variables() {
        let rule = "/a\\ b/lib.a: /a\\ b/lib.rs /c.rs\n\n# env-dep:TILE=16\n# env-dep:UNSET\n\
            # env-dep:CARGO_PKG_NAME=x\n[k 0.1.0] cargo::rerun-if-env-changed=ROWS\n";
        assert_eq!(
            prerequisites(rule),
            ["/a b/lib.rs", "/c.rs"].map(PathBuf::from)
        );
        assert_eq!(
            variables_in(rule).collect::<Vec<_>>(),
            ["TILE", "UNSET", "ROWS"]
        );
    }
}

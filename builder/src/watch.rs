//! Finds what a GPU build read, so that cargo repeats it when any of that changes.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use serde_json::Value;

#[derive(Default)]
pub(crate) struct Watched {
    pub(crate) files: BTreeSet<PathBuf>,
    /// Those that the source reads with `env!`, and those that build scripts name.
    pub(crate) variables: BTreeSet<String>,
}

impl Watched {
    /// From cargo's messages about the build that gave `archive`.
    pub(crate) fn of(messages: &[Value], archive: &Path, library: &Path) -> Result<Self> {
        let mut watched = Self::default();
        let rule = archive.with_extension("d");
        let text = fs::read_to_string(&rule).with_context(|| format!("reading {}", rule.display()));
        watched.files.extend(prerequisites(&text?));

        // A crate from a registry or from git changes only along with a lock file.
        let is_local = |artifact: &&Value| {
            artifact["manifest_path"].is_string()
                && (artifact["package_id"].as_str()).is_some_and(|id| id.starts_with("path+"))
        };
        for artifact in messages.iter().filter(is_local) {
            let manifest = Path::new(artifact["manifest_path"].as_str().unwrap_or_default());
            if !manifest.starts_with(library) {
                watched.add_manifests(manifest);
            }
        }
        if let Some(rules) = archive.parent().map(|folder| folder.join("deps")) {
            watched.add_variables(&rules)?;
        }
        // What a build script printed lies beside its folder.
        for out_dir in messages
            .iter()
            .filter_map(|message| message["out_dir"].as_str())
        {
            let printed = fs::read(Path::new(out_dir).with_file_name("output")).unwrap_or_default();
            watched
                .variables
                .extend(variables(&String::from_utf8_lossy(&printed)));
        }
        // The standard library comes with the compiler, and the build's own files with the build.
        let work = archive.ancestors().nth(3).unwrap_or(archive);
        let is_input = |file: &PathBuf| !file.starts_with(library) && !file.starts_with(work);
        watched.files.retain(is_input);
        Ok(watched)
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

    /// Only rustc's own rules name the variables.
    fn add_variables(&mut self, folder: &Path) -> Result<()> {
        for entry in fs::read_dir(folder)? {
            let path = entry?.path();
            if path.extension().is_some_and(|extension| extension == "d") {
                self.variables.extend(variables(&fs::read_to_string(path)?));
            }
        }
        Ok(())
    }
}

/// The files after the colon of a rule for `make`, in which a backslash protects a space.
fn prerequisites(rule: &str) -> Vec<PathBuf> {
    let line = rule.lines().next().unwrap_or_default().replace("\\ ", "\0");
    let files = line.split(' ').skip(1).filter(|file| !file.is_empty());
    files.map(|file| file.replace('\0', " ").into()).collect()
}

/// From rustc's rule or a build script's output. Cargo sets some itself,
/// and would take a change in the outer build's for one of these.
fn variables(rule: &str) -> impl Iterator<Item = String> {
    rule.lines()
        .filter_map(|line| {
            let starts = [
                "# env-dep:",
                "cargo:rerun-if-env-changed=",
                "cargo::rerun-if-env-changed=",
            ];
            starts
                .iter()
                .find_map(|start| line.strip_prefix(start))?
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
            # env-dep:CARGO_PKG_NAME=x\ncargo::rerun-if-env-changed=ROWS\n";
        assert_eq!(
            prerequisites(rule),
            ["/a b/lib.rs", "/c.rs"].map(PathBuf::from)
        );
        assert_eq!(
            variables(rule).collect::<Vec<_>>(),
            ["TILE", "UNSET", "ROWS"]
        );
    }
}

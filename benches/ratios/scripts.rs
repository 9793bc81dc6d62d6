//! Runs the peers in `benches/peers/`, each in a process of its own.
//!
//! A script takes the keys of rows as arguments. For each it prints lines of `key`, `peer` and
//! either microseconds or the reason why there are none, separated by tabs.

use std::path::{Path, PathBuf};
use std::process::{self, Command, Output};
use std::thread::{self, JoinHandle};
use std::{env, fs};

use anyhow::{Context, Result, anyhow, ensure};

use crate::common::library::{scripts, toolkits};
use crate::row::{Outcome, Row, peer};

/// Gives the command that runs a script, from the scripts' folder and a scratch folder.
type Prepare = fn(&Path, &Path) -> Result<Command>;

const SCRIPTS: [(&[&str], Prepare); 6] = [
    (&[peer::CUB], |folder, scratch| {
        compile(folder, scratch, "cub_peer")
    }),
    (&[peer::CUB_SORT], |folder, scratch| {
        compile(folder, scratch, "cub_sort_peer")
    }),
    (
        &[
            peer::PYTORCH,
            peer::PYTORCH_DETERMINISTIC,
            peer::TORCH_COMPILE,
        ],
        |folder, _| python(folder, "torch", "pytorch_peer.py"),
    ),
    (&[peer::CUPY, peer::CUPY_FUSE], |folder, _| {
        python(folder, "cupy", "cupy_peer.py")
    }),
    (&[peer::OPENCV], |folder, _| {
        python(folder, "cv2", "opencv_peer.py")
    }),
    (&[peer::NUMPY], |folder, _| {
        python(folder, "numpy", "numpy_sort_peer.py")
    }),
];

struct Script {
    peers: &'static [&'static str],
    command: Result<Command>,
}

pub struct Scripts {
    scratch: PathBuf,
    preparing: Vec<JoinHandle<Script>>,
    prepared: Vec<Script>,
}

impl Scripts {
    /// Starts to prepare, in the background, the scripts that `rows` need.
    pub fn prepare(rows: &[Row]) -> Result<Self> {
        let folder = scripts()?;
        let scratch = env::temp_dir().join(format!("ironwarp-ratios-{}", process::id()));
        fs::create_dir(&scratch).with_context(|| format!("creating {}", scratch.display()))?;
        let preparing = SCRIPTS
            .into_iter()
            .filter(|(peers, _)| rows.iter().any(|row| needs(row, peers)))
            .map(|(peers, prepare)| {
                let (folder, scratch) = (folder.clone(), scratch.clone());
                thread::spawn(move || Script {
                    peers,
                    command: prepare(&folder, &scratch),
                })
            })
            .collect();
        Ok(Self {
            scratch,
            preparing,
            prepared: Vec::new(),
        })
    }

    pub fn wait_until_prepared(&mut self) {
        let joined = self.preparing.drain(..).map(JoinHandle::join);
        self.prepared
            .extend(joined.map(|script| script.expect("preparing doesn't panic")));
    }

    /// Runs the scripts one after another, and adds their times to `outcomes`.
    pub fn run(mut self, outcomes: &mut [Outcome]) {
        self.wait_until_prepared();
        for Script { peers, command } in self.prepared.drain(..) {
            let wanted = outcomes.iter().filter(|outcome| needs(&outcome.row, peers));
            let keys = wanted.map(|outcome| &outcome.row.key);
            let output = command.and_then(|mut command| Ok(command.args(keys).output()?));
            for Outcome { row, timing } in outcomes.iter_mut() {
                let Ok(timing) = timing else { continue };
                for &peer in peers.iter().filter(|peer| row.has_peer(peer)) {
                    let time = match &output {
                        Ok(output) => reported(output, &row.key, peer),
                        Err(reason) => Err(anyhow!("{reason:#}")),
                    };
                    timing.peers.push((peer.into(), time));
                }
            }
        }
    }
}

impl Drop for Scripts {
    fn drop(&mut self) {
        // A leftover in the temporary folder is no reason to lose the table.
        let _ = fs::remove_dir_all(&self.scratch);
    }
}

fn needs(row: &Row, peers: &[&str]) -> bool {
    peers.iter().any(|peer| row.has_peer(peer))
}

/// The seconds that a script printed for a row and a peer.
fn reported(output: &Output, key: &str, peer: &str) -> Result<f64> {
    let (printed, start) = (
        String::from_utf8_lossy(&output.stdout),
        format!("{key}\t{peer}\t"),
    );
    let text = printed.lines().find_map(|line| line.strip_prefix(&start));
    let text = text.with_context(|| format!("the script gave no time ({})", ending(output)))?;
    let microseconds: f64 = text.parse().map_err(|_| anyhow!("{key}: {text}"))?;
    Ok(microseconds / 1e6)
}

/// How a process ended, and its last complaint.
fn ending(output: &Output) -> String {
    let complaints = String::from_utf8_lossy(&output.stderr);
    let last = complaints.lines().rfind(|line| !line.trim().is_empty());
    format!("{}; {}", output.status, last.unwrap_or("no message"))
}

fn succeed(command: &mut Command) -> Result<()> {
    let program = command.get_program().display().to_string();
    let output = command
        .output()
        .with_context(|| format!("starting {program}"))?;
    ensure!(output.status.success(), "{program}: {}", ending(&output));
    Ok(())
}

fn compile(folder: &Path, scratch: &Path, name: &str) -> Result<Command> {
    let in_toolkit = toolkits()
        .map(|toolkit| toolkit.join("bin/nvcc"))
        .find(|nvcc| nvcc.is_file());
    let program = scratch.join(name);
    let mut nvcc = Command::new(in_toolkit.unwrap_or("nvcc".into()));
    nvcc.args(["-O3", "-std=c++17", "-arch=native", "-o"]);
    succeed(
        nvcc.arg(&program)
            .arg(folder.join(name).with_extension("cu")),
    )?;
    Ok(Command::new(program))
}

/// The trial import also brings the package's files into memory while other rows run.
fn python(folder: &Path, package: &str, script: &str) -> Result<Command> {
    succeed(Command::new("python3").args(["-c", &format!("import {package}")]))?;
    let mut command = Command::new("python3");
    command.arg(folder.join(script));
    Ok(command)
}

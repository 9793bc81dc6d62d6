//! Checks joined kernels with NVIDIA's assembler, which needs no GPU.

use std::io::ErrorKind;
use std::process::Command;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::{env, fs, process};

/// Asserts that `source` assembles for the oldest and the newest target with no local memory, and
/// calls nothing but the rare paths of the math functions. Returns `false` without `ptxas`.
pub(super) fn assembles_cleanly(what: &str, source: &str) -> bool {
    for call in source.lines().filter(|line| line.starts_with("\tcall")) {
        assert!(call.contains("_rare_"), "{what}: {call}");
    }
    assemble(what, source).is_some_and(|reports| {
        for usage in reports.lines().filter(|line| line.contains("stack frame")) {
            let clean = "0 bytes stack frame, 0 bytes spill stores, 0 bytes spill loads";
            assert_eq!(usage.trim(), clean, "{what}: {reports}\n{source}");
        }
        assert!(reports.contains("stack frame"), "{what}: {reports}");
        true
    })
}

/// Asserts that `source` assembles, and returns the assembler's reports.
pub(super) fn assemble(what: &str, source: &str) -> Option<String> {
    static FILES: AtomicUsize = AtomicUsize::new(0);
    let name = format!(
        "ironwarp-{}-{}.ptx",
        process::id(),
        FILES.fetch_add(1, Ordering::Relaxed)
    );
    let path = env::temp_dir().join(name);
    let object = path.with_extension("cubin");
    fs::write(&path, source).unwrap();
    let mut reports = String::new();
    let own = source
        .lines()
        .find_map(|line| line.strip_prefix(".target "));
    let targets: &[&str] = match own.unwrap_or_default() {
        "sm_90a" => &["sm_90a"],
        "sm_90" => &["sm_90"],
        "sm_80" => &["sm_80", "sm_90"],
        _ => &["sm_75", "sm_90"],
    };
    for &target in targets {
        let mut ptxas = Command::new("ptxas");
        ptxas
            .args(["--verbose", "--gpu-name", target, "--output-file"])
            .args([&object, &path]);
        let output = match ptxas.output() {
            Err(error) if error.kind() == ErrorKind::NotFound => {
                fs::remove_file(&path).unwrap();
                assert!(
                    env::var_os("IRONWARP_REQUIRE_PTXAS").is_none(),
                    "ptxas is not on PATH"
                );
                eprintln!("skipped {what}: ptxas is not on PATH");
                return None;
            }
            output => output.unwrap(),
        };
        reports += &String::from_utf8_lossy(&output.stderr);
        assert!(
            output.status.success(),
            "{what}, kept as {}: {reports}",
            path.display()
        );
    }
    [path, object]
        .into_iter()
        .for_each(|file| fs::remove_file(file).unwrap());
    Some(reports)
}

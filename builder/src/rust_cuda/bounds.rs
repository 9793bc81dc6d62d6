//! Keeps bounds checks from taking a kernel's registers, and so the GPU's threads.
//!
//! On an H200, the tiled product among rust-cuda's examples took 1.8 times as long with checks that
//! report their values, and 1.25 times as long with LLVM's strength reduction.

use std::collections::BTreeMap;

use crate::ptx::{self, Instruction, Item};

const FAILURE: &str = "9panicking18panic_bounds_check";

fn is_failure(line: &str) -> bool {
    ptx::callee(line).is_some_and(|name| name.ends_with(FAILURE))
}

/// Makes a failed check a plain trap, as it is under NVVM.
pub(super) fn trap_at_once(function: &mut Item) {
    // The assembler drops the moves to the call's parameters, and all that only they needed.
    let lines = function.text.split_inclusive('\n');
    function.text = (lines.map(|line| if is_failure(line) { "\ttrap;\n" } else { line })).collect();
}

/// Whether a kernel checks bounds, and has a loop that loads a tile and waits at a barrier.
///
/// Strength reduction gives each address and each checked index a counter of its own. That pays
/// where a loop's loads can be issued together, which a barrier rules out.
pub(super) fn checks_tiles(kernel: &Item) -> bool {
    let lines: Vec<&str> = kernel.text.lines().collect();
    let loads_tile = |span: std::ops::Range<usize>| {
        let has = |start| {
            lines[span.clone()]
                .iter()
                .any(|line| line.starts_with(start))
        };
        lines[span.start].ends_with(':') && has("\tbarrier.") && has("\tld.global")
    };
    lines.iter().any(|line| is_failure(line)) && jumps(&lines).into_iter().any(loads_tile)
}

/// The lines that each branch or return may skip or repeat.
fn jumps(lines: &[&str]) -> Vec<std::ops::Range<usize>> {
    let labels: BTreeMap<&str, usize> = (lines.iter().enumerate())
        .filter_map(|(position, line)| Some((line.trim().strip_suffix(':')?, position)))
        .collect();
    let span = |(from, line): (usize, &&str)| {
        let instruction = Instruction::parse(line)?;
        match instruction.name() {
            "bra" => match labels.get(instruction.operands) {
                Some(&to) => Some(from.min(to)..from.max(to)),
                None => Some(0..lines.len()),
            },
            "brx" => Some(0..lines.len()),
            "ret" => Some(from..lines.len()),
            _ => None,
        }
    };
    lines.iter().enumerate().filter_map(span).collect()
}

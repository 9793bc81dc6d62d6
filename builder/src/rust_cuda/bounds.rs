//! Keeps bounds checks from taking a kernel's registers, and so the GPU's threads.
//!
//! On an H200, the tiled product among rust-cuda's examples took 1.8 times as long with checks that
//! report their values, and 1.25 times as long with LLVM's strength reduction.

use crate::barriers::jumps;
use crate::ptx::{self, Item};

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

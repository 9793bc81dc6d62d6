//! Mends the barriers that LLVM may have copied into both sides of a branch.
//!
//! `bar.sync` is undefined unless all threads of a warp are at the same instruction, and rustc does
//! not tell LLVM so. `barrier.sync` has no such rule, but the assembler may have to gather the
//! threads for it. So the first form stays only where every thread must come by exactly once.

use std::cell::LazyCell;
use std::collections::HashMap;
use std::mem::replace;

use crate::ptx::{Instruction, Kind, Module};

const ALIGNED: [&str; 4] = ["bar.sync", "bar.red", "bar.arrive", "bar.cta."];

pub(crate) fn allow_divergence(module: &mut Module) {
    for item in (module.items.iter_mut()).filter(|item| item.text.contains("bar")) {
        // A function may be called from both sides.
        let is_entry = matches!(item.kind, Kind::Kernel | Kind::Template);
        let lines: Vec<&str> = item.text.split_inclusive('\n').collect();
        let next = LazyCell::new(|| successors(&lines));
        let mend = |(position, line): (usize, &&str)| {
            let mended = unaligned(line);
            let may_stay = mended != *line && is_entry && !line.trim_start().starts_with('@');
            match may_stay && is_passed_once(&next, position) {
                true => (*line).to_owned(),
                false => mended,
            }
        };
        item.text = lines.iter().enumerate().map(mend).collect();
    }
}

/// Whether every way through a function takes the line at `position`, and none takes it twice.
fn is_passed_once(next: &[Vec<usize>], position: usize) -> bool {
    // The lines that a thread can come to from `start`, without going on from `position`.
    let reached_from = |start: usize| {
        let (mut reached, mut pending) = (vec![false; next.len() + 1], vec![start]);
        while let Some(line) = pending.pop() {
            if !replace(&mut reached[line], true) && line != position && line < next.len() {
                pending.extend(&next[line]);
            }
        }
        reached
    };
    !reached_from(0)[next.len()] && !reached_from(position + 1)[position]
}

/// For each line, those that may run after it. The function's end counts as one past the last.
fn successors(lines: &[&str]) -> Vec<Vec<usize>> {
    // Inline assembly may use one label in several scopes.
    let mut labels = HashMap::<&str, Vec<usize>>::new();
    for (position, line) in lines.iter().enumerate() {
        if let Some(label) = line.trim().strip_suffix(':') {
            labels.entry(label).or_default().push(position);
        }
    }
    let after = |line: usize| {
        let Some(instruction) = Instruction::parse(lines[line]) else {
            return vec![line + 1];
        };
        let mut next = match instruction.name() {
            "bra" | "brx" => match labels.get(instruction.operands) {
                Some(targets) => targets.clone(),
                None => (0..=lines.len()).collect(),
            },
            "ret" => vec![lines.len()],
            _ => return vec![line + 1],
        };
        next.extend((!instruction.guard.is_empty()).then_some(line + 1));
        next
    };
    (0..lines.len()).map(after).collect()
}

fn unaligned(line: &str) -> String {
    let mut line = line.to_owned();
    if line.contains("barrier.") {
        line = line.replace(".aligned", "");
    }
    for form in ALIGNED {
        for space in ["\t", " ", "{", ";"] {
            line = line.replace(
                &format!("{space}{form}"),
                &format!("{space}barrier{}", &form[3..]),
            );
        }
    }
    line
}

#[cfg(test)]
mod tests {
    use super::*;

    fn mended(head: &str, body: &str) -> String {
        let mut module = Module::parse(&format!("{head}\n{{\n{body}\tret;\n}}\n")).unwrap();
        allow_divergence(&mut module);
        module.items.remove(0).text
    }

    #[test]
    fn a_barrier_that_some_threads_may_skip_or_repeat_allows_that() {
        let copied = "\t@%p1 bra $L1;\n\tbar.sync 0;\n\tret;\n$L1:\n\tbarrier.sync.aligned 0;\n";
        let looped = "$L1:\n\tbar.red.popc.u32 %r1, 0, %p2;\n\t@%p1 bra $L1;\n";
        let plain = "\tbar.sync 0;\n\tbar.warp.sync -1;\n";
        for (head, body, expected) in [
            (
                ".entry k()",
                copied,
                "barrier.sync 0;\n\tret;\n$L1:\n\tbarrier.sync 0;",
            ),
            (".entry k()", looped, "\tbarrier.red.popc.u32"),
            (".func f()", plain, "\tbarrier.sync 0;\n\tbar.warp.sync -1;"),
        ] {
            let text = mended(head, body);
            assert!(text.contains(expected), "{text}");
        }
    }

    #[test]
    fn one_that_all_threads_pass_once_stays() {
        let after = "\t@%p1 bra $L1;\n\tst.u32 [%rd1], 1;\n$L1:\n\tbar.sync 0;\n";
        // LLVM often puts a rare side after the return.
        let out_of_line = "\t@%p1 bra $L2;\n$L1:\n\tbar.sync 0;\n\tret;\n$L2:\n\tbra.uni $L1;\n";
        for body in [after, out_of_line] {
            assert!(mended(".entry k()", body).contains(body), "{body}");
        }
    }
}

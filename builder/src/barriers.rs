//! Mends the barriers that LLVM may have copied into both sides of a branch.
//!
//! `bar.sync` is undefined unless all threads of a warp are at the same instruction, and rustc does
//! not tell LLVM so. `barrier.sync` has no such rule, but the assembler may have to gather the
//! threads for it. So the first form stays only where every thread must come by exactly once.

use std::collections::BTreeMap;

use crate::ptx::{Instruction, Kind, Module};

const ALIGNED: [&str; 4] = ["bar.sync", "bar.red", "bar.arrive", "bar.cta."];

pub(crate) fn allow_divergence(module: &mut Module) {
    for item in (module.items.iter_mut()).filter(|item| item.text.contains("bar")) {
        // A function may be called from both sides.
        let is_entry = matches!(item.kind, Kind::Kernel | Kind::Template);
        let lines: Vec<&str> = item.text.split_inclusive('\n').collect();
        let jumps = jumps(&lines);
        let mend = |(position, line): (usize, &&str)| {
            let is_passed_once = is_entry && !jumps.iter().any(|span| span.contains(&position));
            match is_passed_once {
                true => (*line).to_owned(),
                false => unaligned(line),
            }
        };
        item.text = lines.iter().enumerate().map(mend).collect();
    }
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

/// The lines that each branch or return may skip or repeat.
pub(crate) fn jumps(lines: &[&str]) -> Vec<std::ops::Range<usize>> {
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
        let body = "\t@%p1 bra $L1;\n\tst.u32 [%rd1], 1;\n$L1:\n\tbar.sync 0;\n";
        assert!(mended(".entry k()", body).contains(body));
    }
}

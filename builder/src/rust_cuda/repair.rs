//! Mends the inline PTX of `cuda_std` that no assembler takes as it is published.

use std::fmt::Write;

use crate::ptx::{Instruction, Item};

/// What it declares anew for each question about an address.
const PREDICATE: &str = "\t.reg .pred p;\n";
/// The starts and the ends of the lines that lack their semicolon.
const UNENDED_STARTS: [&str; 5] = [
    "\tbrkpt",
    "\tcvta.",
    "\tisspacep.",
    "\tnanosleep",
    "\tpmevent",
];
const UNENDED_ENDS: [&str; 3] = ["smem_size", "%laneid", "%clock64"];

pub(super) fn repair(item: &mut Item) {
    let mut text: String = item
        .text
        .lines()
        .map(|line| repaired(line) + "\n")
        .collect();
    if text.contains(PREDICATE) {
        text = text.replace(PREDICATE, "");
        text = text.replacen("\n{\n", &format!("\n{{\n{PREDICATE}"), 1);
    }
    item.text = text;
}

fn repaired(line: &str) -> String {
    let lacks_end = UNENDED_STARTS.iter().any(|start| line.starts_with(start))
        || UNENDED_ENDS.iter().any(|end| line.ends_with(end));
    let line = match lacks_end && !line.ends_with(';') {
        true => format!("{line};"),
        false => line.to_owned(),
    };
    let Some(instruction) = Instruction::parse(&line) else {
        return line;
    };
    let mut operands = instruction.operands.to_owned();
    let mut words: Vec<&str> = instruction.opcode.split('.').collect();
    match words[..] {
        ["nanosleep"] => words.push("u32"),
        // It takes only a constant.
        ["pmevent"] if operands.starts_with('%') => {
            let mut cases = "\t{ .reg .pred %event;".to_owned();
            for n in 0..8 {
                let _ = write!(
                    cases,
                    " setp.eq.u32 %event, {operands}, {n}; @%event pmevent {n};"
                );
            }
            return cases + " }";
        }
        ["ld" | "st" | "fence" | "atom", ..] => {}
        _ => return line,
    }
    for word in &mut words {
        *word = match *word {
            "acqrel" => "acq_rel",
            "gl" | "device" => "gpu",
            "block" => "cta",
            "system" => "sys",
            other => other,
        };
    }
    if let ["atom", .., operation, kind] = &mut words[..] {
        // PTX's own `inc` and `dec` take a bound.
        if operands.ends_with(']') {
            operands += if *operation == "inc" { ", 1" } else { ", -1" };
            *operation = "add";
        }
        *kind = match (*operation, *kind) {
            ("and" | "or" | "xor" | "exch" | "cas", "u32" | "s32" | "f32") => "b32",
            ("and" | "or" | "xor" | "exch" | "cas", "u64" | "s64" | "f64") => "b64",
            ("add", "s64") => "u64",
            (_, other) => other,
        };
    }
    let (opcode, operands) = (&*words.join("."), &*operands);
    Instruction {
        opcode,
        operands,
        ..instruction
    }
    .to_string()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_published_mistake_is_mended() {
        for (published, valid) in [
            ("mov.u32 %r1, %laneid", "mov.u32 %r1, %laneid;"),
            ("nanosleep %r1", "nanosleep.u32 %r1;"),
            ("fence.sc.gl;", "fence.sc.gpu;"),
            (
                "ld.acquire.block.u32 %r1, [%rd1];",
                "ld.acquire.cta.u32 %r1, [%rd1];",
            ),
            (
                "atom.acqrel.gpu.or.f32 %r1, [%rd1], %r2;",
                "atom.acq_rel.gpu.or.b32 %r1, [%rd1], %r2;",
            ),
            (
                "atom.relaxed.sys.dec.s64 %rd2, [%rd1];",
                "atom.relaxed.sys.add.u64 %rd2, [%rd1], -1;",
            ),
            (
                "atom.inc.u32 %r1, [%rd1], 9;",
                "atom.inc.u32 %r1, [%rd1], 9;",
            ),
            ("membar.gl;", "membar.gl;"),
        ] {
            assert_eq!(repaired(&format!("\t{published}")), format!("\t{valid}"));
        }
    }
}

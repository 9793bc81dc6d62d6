//! Moves `cuda_std`'s shared statics, which rustc can only put in global memory.
//!
//! Within a function, LLVM follows a static's address from register to register, and uses global
//! accesses through it. Wherever the address leaves the function's registers, it is a generic one.
//! So the static's address becomes generic from the start. Then an access through a register that
//! *may* derive from it becomes generic, which is right for any memory. One through a register that
//! *must* point into it becomes shared, which is faster. Such a register gets a twin that holds the
//! address within shared memory, and the assembler drops whichever of the two is not needed.

use std::collections::BTreeSet;

use anyhow::{Result, ensure};

use crate::link::DYNAMIC_SHARED;
use crate::ptx::{self, Instruction, Item, Kind, Module};

/// As the shim's attribute names them.
const STATIC_PREFIX: &str = "__nvvm_shared_";
const DYNAMIC: &str = "_Zcuda_std_dyn_shared";
/// The modifiers that stand before a state space.
const LEADING: [&str; 10] = [
    "weak", "volatile", "relaxed", "acquire", "release", "acq_rel", "cta", "cluster", "gpu", "sys",
];

fn is_symbol(word: &str) -> bool {
    word.starts_with(STATIC_PREFIX) || word == DYNAMIC
}

pub(super) fn relocate(module: &mut Module) -> Result<()> {
    // The linker defines ours.
    module.items.retain(|item| item.name != DYNAMIC);
    for item in &mut module.items {
        if is_symbol(&item.name) {
            // As in CUDA, it starts out with no value.
            let declaration = item.text.split([';', '=']).next().unwrap_or_default();
            item.text = format!(
                "{};\n",
                declaration.trim_end().replacen(".global", ".shared", 1)
            );
            item.is_exported = false;
        } else if ptx::names(&item.text).any(is_symbol) {
            ensure!(
                item.kind != Kind::Variable,
                "the constant or static {} holds an address in shared memory, which each block has its own of: take it in the kernel",
                item.title()
            );
            item.text = rewritten(item).replace(DYNAMIC, DYNAMIC_SHARED);
        }
    }
    Ok(())
}

/// An instruction that computes an address from other values.
struct Step<'a> {
    name: &'a str,
    result: &'a str,
    inputs: Vec<&'a str>,
}

impl<'a> Step<'a> {
    /// Every write of a 64-bit register is one. A load, or what we can't read, has no inputs.
    fn all_in(line: &'a str) -> Vec<Self> {
        let is_wide = |word: &&str| word.starts_with("%rd");
        let words = |text: &'a str| {
            text.split([',', ' ', '\t', '{', '}', ';', '|'])
                .filter(|word| !word.is_empty())
        };
        let (name, results, inputs) = match Instruction::parse(line) {
            Some(instruction) => {
                let operands = instruction.operands;
                let end = if operands.starts_with('{') { '}' } else { ',' };
                let (results, inputs) = operands.split_once(end).unwrap_or_default();
                let inputs = if operands.contains('[') { "" } else { inputs };
                // What a user converts to another space is no generic address.
                let is_other_space = instruction.opcode.starts_with("cvta.")
                    && !instruction.opcode.contains(".global");
                (
                    instruction.name(),
                    results,
                    if is_other_space { "" } else { inputs },
                )
            }
            None => ("", line, ""),
        };
        let step = |result| Self {
            name,
            result,
            inputs: words(inputs).collect(),
        };
        words(results).filter(is_wide).map(step).collect()
    }
}

/// What is known of a function's registers.
struct Pointers<'a> {
    may: BTreeSet<&'a str>,
    must: BTreeSet<&'a str>,
    /// Those that may hold some other address, and so are no mere offset.
    foreign: BTreeSet<&'a str>,
}

impl<'a> Pointers<'a> {
    fn of(function: &'a str) -> Self {
        let steps: Vec<Step<'a>> = function.lines().flat_map(Step::all_in).collect();
        let mut known = Self {
            may: BTreeSet::new(),
            must: BTreeSet::new(),
            foreign: BTreeSet::new(),
        };
        let mut has_changed = true;
        while std::mem::take(&mut has_changed) {
            for step in &steps {
                if step.inputs.iter().any(|input| known.may(input)) {
                    has_changed |= known.may.insert(step.result);
                }
                if known.may_be_foreign(step) {
                    has_changed |= known.foreign.insert(step.result);
                }
            }
        }
        // From the top down, so that a pointer which a loop advances counts.
        known.must.clone_from(&known.may);
        has_changed = true;
        while std::mem::take(&mut has_changed) {
            for step in &steps {
                has_changed |= !known.stays_inside(step) && known.must.remove(step.result);
            }
        }
        known
    }

    fn may(&self, word: &str) -> bool {
        is_symbol(word) || self.may.contains(word)
    }

    fn must(&self, word: &str) -> bool {
        is_symbol(word) || self.must.contains(word)
    }

    fn is_offset(&self, word: &str) -> bool {
        let is_number = word.starts_with(|c: char| c == '-' || c.is_ascii_digit());
        is_number || (word.starts_with("%rd") && !self.may(word) && !self.foreign.contains(word))
    }

    /// Whatever is loaded may be an address, until it is scaled or masked.
    fn may_be_foreign(&self, step: &Step<'_>) -> bool {
        let addends = match (step.name, &step.inputs[..]) {
            ("shl" | "shr" | "mul" | "cvt" | "div" | "rem" | "bfe", _) => return false,
            ("and", [_, mask]) if mask.parse::<u32>().is_ok() => return false,
            (_, []) => return true,
            ("mad", [_, _, addend @ ..]) => addend,
            ("selp", [choices @ .., _]) => choices,
            (_, all) => all,
        };
        !addends.iter().all(|word| self.is_offset(word))
    }

    /// Whether the step's result points into shared memory.
    fn stays_inside(&self, step: &Step<'_>) -> bool {
        let is_offset = |base, offset| self.must(base) && self.is_offset(offset);
        match (step.name, &step.inputs[..]) {
            ("mov" | "cvta", &[a]) => self.must(a),
            ("selp", &[a, b, _]) => self.must(a) && self.must(b),
            ("add" | "or", &[a, b]) => is_offset(a, b) || is_offset(b, a),
            ("sub", &[a, b]) => is_offset(a, b),
            ("mad", &[a, b, base]) => self.must(base) && !self.may(a) && !self.may(b),
            _ => false,
        }
    }
}

fn rewritten(function: &Item) -> String {
    let pointers = Pointers::of(&function.text);
    let text = ptx::replace_instructions(&function.text, |instruction| {
        match instruction.operands.split_once('[') {
            Some((_, address)) => access(instruction, address.split(['+', ']']).next()?, &pointers),
            None => Some(twin(instruction, &pointers) + &generic(instruction, &pointers)),
        }
    });
    match text
        .lines()
        .find(|line| line.starts_with("\t.reg .b64 %rd<"))
    {
        Some(line) => text.replacen(line, &format!("{line}\n{}", twin_of(line)), 1),
        None => text,
    }
}

fn twin_of(register: &str) -> String {
    register.replace("%rd", "%shared")
}

/// The line that computes the twin of the instruction's result, if that has one.
fn twin(instruction: Instruction<'_>, pointers: &Pointers<'_>) -> String {
    let mut operands = instruction.operands.split(", ").peekable();
    if !operands.peek().is_some_and(|result| pointers.must(result)) {
        return String::new();
    }
    let renamed = |word: &str| {
        if pointers.must(word) {
            twin_of(word)
        } else {
            word.to_owned()
        }
    };
    let operands = &*operands.map(renamed).collect::<Vec<_>>().join(", ");
    let opcode = if instruction.name() == "cvta" {
        "mov.b64"
    } else {
        instruction.opcode
    };
    format!(
        "{}\n",
        Instruction {
            opcode,
            operands,
            ..instruction
        }
    )
}

/// The instruction, for a static whose address is generic.
fn generic(instruction: Instruction<'_>, pointers: &Pointers<'_>) -> String {
    let source = instruction.operands.rsplit(' ').next().unwrap_or_default();
    let opcode = match instruction.opcode {
        _ if is_symbol(source) => "cvta.shared.u64",
        "cvta.global.u64" | "cvta.to.global.u64" if pointers.may(source) => "mov.b64",
        other => other,
    };
    Instruction {
        opcode,
        ..instruction
    }
    .to_string()
}

/// An instruction with an address that starts at `base`, if it must change.
fn access(instruction: Instruction<'_>, base: &str, pointers: &Pointers<'_>) -> Option<String> {
    let mut words: Vec<&str> = instruction.opcode.split('.').collect();
    let is_other_space =
        |word: &&str| word.starts_with("shared") || ["param", "local", "const"].contains(word);
    let is_access = matches!(words[0], "ld" | "st" | "atom" | "red");
    if !is_access || words.iter().any(is_other_space) || !pointers.may(base) {
        return None;
    }
    words.retain(|&word| word != "global" && word != "nc");
    let mut operands = instruction.operands.to_owned();
    if pointers.must(base) {
        let leading = words[1..].iter().take_while(|word| LEADING.contains(word));
        words.insert(1 + leading.count(), "shared");
        operands = operands.replace("[%rd", "[%shared");
    }
    let (opcode, operands) = (&*words.join("."), &*operands);
    Some(
        Instruction {
            opcode,
            operands,
            ..instruction
        }
        .to_string(),
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    fn relocated(rest: &str) -> Result<Module> {
        let tile = ".visible .global .align 4 .b8 __nvvm_shared_0[8] = {1};\n";
        let mut module = Module::parse(&format!("{tile}{rest}"))?;
        relocate(&mut module).map(|()| module)
    }

    #[test]
    fn accesses_are_shared_generic_or_left_alone() {
        let module = relocated(
            ".entry k()\n{\n\tcvta.to.global.u64 %rd1, %rd0;\n\tmov.b64 %rd2, __nvvm_shared_0;\n\
             $L1:\n\tld.global.b64 %rd3, [%rd2+4];\n\tshl.b64 %rd9, %rd3, 2;\n\tadd.s64 %rd2, %rd2, %rd9;\n\t@%p1 bra $L1;\n\
             \tselp.b64 %rd4, %rd1, %rd2, %p2;\n\tld.global.nc.b32 %r1, [%rd4];\n\
             \tcvta.global.u64 %rd5, %rd2;\n\tatom.relaxed.gpu.add.u32 %r2, [%rd5], 1;\n\
             \tst.global.b32 [__nvvm_shared_0+4], %r1;\n\tst.global.b64 [%rd1], %rd5;\n\
             \tld.global.b32 %r3, [%rd3];\n}\n",
        )
        .unwrap();
        assert_eq!(
            module.items[0].text,
            ".shared .align 4 .b8 __nvvm_shared_0[8];\n"
        );
        let text = &module.items[1].text;
        for expected in [
            "cvta.to.global.u64 %rd1, %rd0;",
            "cvta.shared.u64 %rd2, __nvvm_shared_0;",
            "mov.b64 %shared2, __nvvm_shared_0;",
            "ld.shared.b64 %rd3, [%shared2+4];",
            "add.s64 %shared2, %shared2, %rd9;",
            "\tld.b32 %r1, [%rd4];",
            "mov.b64 %rd5, %rd2;",
            "atom.relaxed.gpu.shared.add.u32 %r2, [%shared5], 1;",
            "st.shared.b32 [__nvvm_shared_0+4], %r1;",
            "st.global.b64 [%rd1], %rd5;",
            "ld.global.b32 %r3, [%rd3];",
        ] {
            assert!(text.contains(expected), "{expected} is not in {text}");
        }
    }

    #[test]
    fn a_distance_within_shared_memory_does_not_make_an_access_shared() {
        for sum in [
            "sub.s64 %rd4, %rd2, %rd3;\n\tadd.s64 %rd5, %rd4, %rd1",
            "sub.s64 %rd4, %rd1, %rd3;\n\tadd.s64 %rd5, %rd2, %rd4",
        ] {
            let kernel = format!(
                ".entry k()\n{{\n\tcvta.to.global.u64 %rd1, %rd0;\n\tmov.b64 %rd2, __nvvm_shared_0;\n\
                 \tld.b64 %rd3, [%rd0];\n\t{sum};\n\tst.global.b32 [%rd5], 1;\n}}\n"
            );
            let text = &relocated(&kernel).unwrap().items[1].text;
            assert!(text.contains("\tst.b32 [%rd5], 1;"), "{text}");
        }
    }

    #[test]
    fn an_address_in_a_static_is_refused() {
        let error = relocated(".global .u64 TILES[1] = {generic(__nvvm_shared_0)};\n");
        assert!(error.err().unwrap().to_string().contains("TILES holds"));
    }
}

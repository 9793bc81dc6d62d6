//! Applies the builder's options to float instructions.

use std::collections::BTreeMap;

use super::CudaBuilder;
use crate::ptx::{self, Instruction, Item};

/// Those that take `.ftz` before their type.
const FLUSHING: [&str; 12] = [
    "abs", "add", "div", "fma", "max", "min", "mul", "neg", "rcp", "setp", "sqrt", "sub",
];

/// Spells the types in inline assembly so that [`apply`] leaves it alone, and then restores them.
pub(super) fn shield_inline(ptx: &str) -> String {
    let each = |piece: &str| match piece.split_once("// end inline asm") {
        Some((inline, _)) => {
            inline.replace(".f32", ".F32").replace(".f64", ".F64") + &piece[inline.len()..]
        }
        None => piece.to_owned(),
    };
    ptx.split_inclusive("// begin inline asm")
        .map(each)
        .collect()
}

pub(super) fn apply(function: &mut Item, builder: &CudaBuilder) {
    let mut mentions = BTreeMap::<&str, u32>::new();
    for word in function.text.split([',', ' ', ';', '{', '}']) {
        *mentions.entry(word).or_default() += 1;
    }
    function.text = ptx::replace_instructions(&function.text, |instruction| {
        let result = instruction.operands.split(',').next()?;
        let opcode = &*relaxed(
            instruction.opcode,
            mentions.get(result) == Some(&2),
            builder,
        );
        Some(
            Instruction {
                opcode,
                ..instruction
            }
            .to_string(),
        )
    });
    function.text = function
        .text
        .replace(".F32", ".f32")
        .replace(".F64", ".f64");
}

fn relaxed(opcode: &str, is_used_once: bool, builder: &CudaBuilder) -> String {
    let mut words: Vec<&str> = opcode.split('.').collect();
    match words[..] {
        // The assembler fuses only what has no rounding mode. A product with a second use keeps its
        // own: math functions recover its rounding error, and add that later.
        ["mul", "rn", "f32" | "f64"] if builder.fma_contraction && is_used_once => {
            _ = words.remove(1)
        }
        ["add" | "sub", "rn", "f32" | "f64"] if builder.fma_contraction => _ = words.remove(1),
        ["div", "rn", "f32"] if builder.fast_div => words[1] = "full",
        ["rcp", "rn", "f32"] if builder.fast_div => words[1] = "approx",
        ["sqrt", "rn", "f32"] if builder.fast_sqrt => words[1] = "approx",
        _ => {}
    }
    if builder.ftz && words.contains(&"f32") && !words.contains(&"ftz") {
        let last = words.len() - 1;
        if FLUSHING.contains(&words[0]) {
            words.insert(last, "ftz");
        } else if words[0] == "cvt" && !opcode.contains("bf16") {
            words.insert(last - 1, "ftz");
        }
    }
    words.join(".")
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::ptx::Module;

    fn opcodes(builder: CudaBuilder) -> String {
        let ptx = ".entry k()\n{\n\tmul.rn.f32 %r1, %r0, %r0;\n\tmul.rn.f32 %r2, %r1, %r1;\n\
            \tadd.rn.f32 %r3, %r2, %r0;\n\tdiv.rn.f32 %r4, %r3, %r0;\n\tsqrt.rn.f32 %r5, %r4;\n\
            \tcvt.f64.f32 %rd1, %r5;\n\tdiv.rn.f64 %rd2, %rd1, %rd1;\n\
            \t// begin inline asm\n\tadd.rn.f32 %r6, %r5, %r5;\n\t// end inline asm\n}\n";
        let kernel = &mut Module::parse(&shield_inline(ptx)).unwrap().items[0];
        apply(kernel, &builder);
        let instructions = kernel.text.lines().filter_map(Instruction::parse);
        instructions
            .map(|found| format!("{} ", found.opcode))
            .collect()
    }

    #[test]
    fn each_option_changes_its_own_instructions() {
        let builder = CudaBuilder::new(".");
        assert_eq!(
            opcodes(builder.clone().fast_div(true)),
            "mul.rn.f32 mul.f32 add.f32 div.full.f32 sqrt.rn.f32 cvt.f64.f32 div.rn.f64 add.rn.f32 "
        );
        assert_eq!(
            opcodes(builder.fma_contraction(false).ftz(true).fast_sqrt(true)),
            "mul.rn.ftz.f32 mul.rn.ftz.f32 add.rn.ftz.f32 div.rn.ftz.f32 sqrt.approx.ftz.f32 \
             cvt.ftz.f64.f32 div.rn.f64 add.rn.f32 "
        );
    }
}

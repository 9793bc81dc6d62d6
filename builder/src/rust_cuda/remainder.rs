//! Makes `%` of floats exact, as it is in Rust and under NVVM.
//!
//! LLVM writes `x - trunc(x / y) * y`, which is wrong whenever the quotient rounds to another whole
//! number. Its `fma` becomes a call of `fmod`. By a power of two it multiplies instead, which is
//! exact unless the quotient overflows.

use std::collections::BTreeMap;

use crate::ptx::{self, Instruction, Item};

/// The instruction that writes each register, unless several do.
struct Writers<'a>(BTreeMap<&'a str, Option<Instruction<'a>>>);

/// A register or a constant's magnitude, and whether it is negated.
type Signed = (String, bool);

impl<'a> Writers<'a> {
    fn of(function: &'a str) -> Self {
        let mut writers = BTreeMap::new();
        for instruction in function.lines().filter_map(Instruction::parse) {
            let entry = writers.entry(instruction.operands.split(',').next().unwrap_or_default());
            entry
                .and_modify(|one| *one = None)
                .or_insert(Some(instruction));
        }
        Self(writers)
    }

    /// The opcode that gave `register`, and its inputs.
    fn get(&self, register: &str) -> Option<(&'a str, Vec<&'a str>)> {
        let instruction = (*self.0.get(register)?)?;
        Some((
            instruction.opcode,
            instruction.operands.split(", ").skip(1).collect(),
        ))
    }

    /// What `operand` is a copy or the negation of.
    fn origin(&self, operand: &str) -> Signed {
        let constant = match operand.split_at_checked(2) {
            Some(("0f", hex)) => u32::from_str_radix(hex, 16)
                .ok()
                .map(|bits| f32::from_bits(bits).into()),
            Some(("0d", hex)) => u64::from_str_radix(hex, 16).ok().map(f64::from_bits),
            _ => None,
        };
        match (constant, self.get(operand)) {
            (Some(value), _) => (value.abs().to_string(), value.is_sign_negative()),
            (_, Some(("mov.b32" | "mov.b64" | "neg.f32" | "neg.f64", inputs)))
                if inputs.len() == 1 =>
            {
                let is_neg = self
                    .get(operand)
                    .is_some_and(|(opcode, _)| opcode.starts_with("neg"));
                let (origin, is_negated) = self.origin(inputs[0]);
                (origin, is_negated ^ is_neg)
            }
            _ => (operand.to_owned(), false),
        }
    }

    /// Whether `whole * y + x` is the remainder of `x` by `y`.
    fn is_remainder(&self, [whole, y, x]: [&str; 3]) -> Option<bool> {
        let [whole, y, x] = [whole, y, x].map(|operand| self.origin(operand));
        let ("cvt.rzi.f32.f32" | "cvt.rzi.f64.f64", quotient) = self.get(&whole.0)? else {
            return None;
        };
        let (opcode, inputs) = self.get(quotient[0])?;
        let [dividend, divisor] = match (opcode, &inputs[..]) {
            ("div.rn.f32" | "div.rn.f64", &[a, b]) => [a, b],
            ("rcp.rn.f32" | "rcp.rn.f64", &[b]) => ["0f3F800000", b],
            _ => return None,
        }
        .map(|operand| self.origin(operand));
        let subtracts = whole.1 ^ y.1 ^ x.1 ^ dividend.1 ^ divisor.1;
        Some(subtracts && dividend.0 == x.0 && divisor.0 == y.0)
    }
}

pub(super) fn make_exact(function: &mut Item) {
    let writers = Writers::of(&function.text);
    function.text = ptx::replace_instructions(&function.text, |instruction| {
        let (bits, name) = match instruction.opcode {
            "fma.rn.f32" => ("b32", "__nv_fmodf"),
            "fma.rn.f64" => ("b64", "__nv_fmod"),
            _ => return None,
        };
        let [result, a, b, x] = instruction.operands.split(", ").collect::<Vec<_>>()[..] else {
            return None;
        };
        let is_divisor =
            |&(whole, y): &(&str, &str)| writers.is_remainder([whole, y, x]) == Some(true);
        let (_, y) = [(a, b), (b, a)].into_iter().find(is_divisor)?;
        Some(format!(
            "\t{{\n\t.param .{bits} x;\n\t.param .{bits} y;\n\t.param .{bits} rest;\n\
             \tst.param.{bits} [x], {x};\n\tst.param.{bits} [y], {y};\n\
             \tcall (rest), {name}, (x, y);\n\tld.param.{bits} {result}, [rest];\n\t}}"
        ))
    });
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::ptx::Module;

    #[test]
    fn only_a_remainder_becomes_a_call() {
        for (quotient, last, is_call) in [
            ("div.rn.f32 %r3, %r1, %r2", "%r5, %r2, %r1", true),
            (
                "div.rn.f32 %r3, %r1, 0f40400000",
                "%r4, 0fC0400000, %r1",
                true,
            ),
            ("rcp.rn.f32 %r3, %r2", "%r5, %r2, 0f3F800000", true),
            ("div.rn.f32 %r3, %r1, %r2", "%r4, %r2, %r1", false),
            ("div.rn.f32 %r3, %r1, %r2", "%r5, %r2, %r7", false),
            ("div.rn.f32 %r3, %r1, %r2", "%r5, %r7, %r1", false),
        ] {
            let ptx = format!(
                ".entry k()\n{{\n\t{quotient};\n\tcvt.rzi.f32.f32 %r4, %r3;\n\tneg.f32 %r5, %r4;\n\
                 \tfma.rn.f32 %r6, {last};\n}}\n"
            );
            let kernel = &mut Module::parse(&ptx).unwrap().items[0];
            make_exact(kernel);
            assert_eq!(kernel.text.contains("__nv_fmodf"), is_call, "{ptx}");
        }
    }
}

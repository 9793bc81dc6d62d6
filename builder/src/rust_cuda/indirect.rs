//! Turns each call through a pointer into a choice among direct calls.
//!
//! The assembler gives a kernel the registers of every function whose real address it can reach. So
//! one `println!` would cost all kernels with a bounds check the 255 that formatting a float takes.
//! Addresses are plain numbers instead, and a function for each signature compares them.

use std::collections::BTreeMap;
use std::fmt::Write;

use crate::link::Linked;
use crate::ptx::{self, Instruction, Item, Kind};

/// The declarations of a function's result and parameters, with `_` for each name.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
struct Signature {
    result: Option<String>,
    parameters: Vec<String>,
}

impl Signature {
    /// From the head of a function, or from a `.callprototype`.
    fn read(head: &str) -> Self {
        let declarations = |list: &str| -> Vec<String> {
            let list = list.rsplit('(').next().unwrap_or_default();
            let nameless = |one: &str| ptx::replace_names(one.trim(), |_| Some("_".to_owned()));
            list.split(',')
                .map(nameless)
                .filter(|one| !one.is_empty())
                .collect()
        };
        let mut lists = head.rsplit(')').skip(1).map(declarations);
        Self {
            parameters: lists.next().unwrap_or_default(),
            result: lists.next().and_then(|mut list| list.pop()),
        }
    }
}

pub(super) fn make_direct(linked: &mut Linked) {
    let mut switches = BTreeMap::<Signature, String>::new();
    for item in linked.roots.iter_mut().chain(&mut linked.functions) {
        let (mut text, mut switch) = (String::new(), String::new());
        for line in item.text.lines() {
            if let Some((_, prototype)) = line.split_once(".callprototype") {
                let next = format!("ironwarp_switch_{}", switches.len());
                switch.clone_from(switches.entry(Signature::read(prototype)).or_insert(next));
                continue;
            }
            let call = Instruction::parse(line).and_then(|call| direct(call, &switch));
            text = text + call.as_deref().unwrap_or(line) + "\n";
        }
        item.text = text;
    }
    for (signature, name) in switches {
        let cases = linked.functions.iter().filter_map(|function| {
            let address = linked.callees.get(&function.name)?;
            (Signature::read(&function.prototype()) == signature)
                .then_some((&*function.name, &**address))
        });
        let text = switch(&name, &signature, cases);
        linked.functions.push(Item {
            name,
            kind: Kind::Function,
            text,
            is_exported: false,
        });
    }
}

/// From `call (r), %rd1, (a, b), prototype;`, makes `call (r), switch, (%rd1, a, b);`.
fn direct(call: Instruction<'_>, switch: &str) -> Option<String> {
    let (result, rest) = call
        .operands
        .split_once('%')
        .filter(|_| call.name() == "call")?;
    let (pointer, rest) = rest.split_once(", (")?;
    let arguments = rest.split_once(')')?.0;
    let comma = if arguments.is_empty() { "" } else { ", " };
    let operands = &*format!("{result}{switch}, (%{pointer}{comma}{arguments})");
    Some(Instruction { operands, ..call }.to_string())
}

/// A function that passes its other parameters to the one of `cases` whose address is its first.
fn switch<'a>(
    name: &str,
    signature: &Signature,
    cases: impl Iterator<Item = (&'a str, &'a str)>,
) -> String {
    let named = |declaration: &str, name: &str| declaration.replace('_', name);
    let (mut head, mut scope, mut arguments) = (String::new(), String::new(), Vec::new());
    for (n, declaration) in signature.parameters.iter().enumerate() {
        let (given, passed) = (format!("given{n}"), format!("passed{n}"));
        let _ = write!(head, ", {}", named(declaration, &given));
        let _ = write!(
            scope,
            "\t{};\n{}",
            named(declaration, &passed),
            copy(declaration, &given, &passed)
        );
        arguments.push(passed);
    }
    let (mut result, mut returned, mut after) = (String::new(), "", String::new());
    if let Some(declaration) = &signature.result {
        result = format!("({}) ", named(declaration, "result"));
        let _ = writeln!(scope, "\t{};", named(declaration, "returned"));
        (returned, after) = ("(returned), ", copy(declaration, "returned", "result"));
    }

    let mut text = format!(
        ".func {result}{name}(.param .b64 pointer{head})\n{{\n\t.reg .pred %other;\n\
         \t.reg .b16 %word8, %word16;\n\t.reg .b32 %word32;\n\t.reg .b64 %word64, %pointer;\n\
         \tld.param.b64 %pointer, [pointer];\n"
    );
    let arguments = arguments.join(", ");
    for (callee, address) in cases {
        let _ = write!(
            text,
            "\tsetp.ne.b64 %other, %pointer, {address};\n\t@%other bra $L{address};\n\
             \t{{\n{scope}\tcall {returned}{callee}, ({arguments});\n{after}\t}}\n\tret;\n$L{address}:\n"
        );
    }
    text + "\ttrap;\n}\n"
}

/// Copies a parameter that is declared as `.param .b32 _` or as `.param .align 4 .b8 _[12]`.
fn copy(declaration: &str, from: &str, to: &str) -> String {
    let numbers = declaration.split(|c: char| !c.is_ascii_digit());
    let (step, bytes): (usize, usize) = match numbers.flat_map(str::parse).collect::<Vec<_>>()[..] {
        [alignment, 8, bytes] => (alignment.min(8), bytes),
        [bits] => (bits / 8, bits / 8),
        _ => unreachable!("LLVM writes no parameter as `{declaration}`"),
    };
    let bits = 8 * step;
    let one = |at| {
        format!(
            "\tld.param.b{bits} %word{bits}, [{from}+{at}];\n\tst.param.b{bits} [{to}+{at}], %word{bits};\n"
        )
    };
    (0..bytes).step_by(step).map(one).collect()
}

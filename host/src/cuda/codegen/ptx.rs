//! Writes the text of a joined module.

use std::ffi::CStr;
use std::fmt::Write;
use std::mem::take;
use std::vec::IntoIter;

use rustc_hash::FxHashMap;

use super::templates::{self, Header, Index, Template};
use super::{Arg, Fill, Joiner, Reg, Regs};
use crate::Result;
use crate::error::fail;
use crate::plan::UserTemplate;

/// The name of every joined kernel.
pub(crate) const ENTRY: &CStr = c"ironwarp";
/// ISA 7.0 allows 4 KiB of parameters. More arguments than this go in a device buffer.
pub(crate) const MAX_PARAMETERS: usize = 500;
/// The array that templates take for the block's shared memory.
const SHARED: &str = "shared_words";
/// Starts a line that gives the result of the code before it in fewer instructions.
const FROM_SM_80: &str = "\t// @sm_80 ";
/// Under [`Joiner::prefer_calls`], templates of more bytes than this become functions.
const LONG_TEMPLATE: usize = 600;

macro_rules! emit {
    ($text:expr, $($line:tt)*) => {
        writeln!($text, $($line)*).expect("a string takes any text")
    };
}

/// A module in the making.
pub(crate) struct Ptx {
    slots: FxHashMap<Arg, usize>,
    /// Tables and functions, which precede the kernel.
    definitions: Vec<String>,
    /// The templates that have become functions.
    functions: Vec<String>,
    body: String,
    values: usize,
    shared_words: u32,
    /// The lines between the kernel's parameters and its body.
    directives: String,
    prefers_calls: bool,
    waits_first: bool,
    has_tensor_maps: bool,
    header: Header,
    family: Option<&'static Index>,
    /// The pieces of the files that users' functions came from.
    user_pieces: FxHashMap<&'static str, Template>,
    /// A user's function that has no template.
    missing: Option<&'static str>,
}

impl Ptx {
    pub(in crate::cuda) fn new(arguments: &[Arg]) -> Self {
        Self {
            slots: arguments
                .iter()
                .enumerate()
                .map(|(slot, &name)| (name, slot))
                .collect(),
            definitions: Vec::new(),
            functions: Vec::new(),
            body: String::new(),
            values: 0,
            shared_words: 0,
            directives: String::new(),
            prefers_calls: false,
            waits_first: false,
            has_tensor_maps: false,
            header: Header::own(),
            family: None,
            user_pieces: FxHashMap::default(),
            missing: None,
        }
    }

    fn has_table(&self) -> bool {
        self.slots.len() > MAX_PARAMETERS
    }

    /// A register for [`Self::assign`], which carries a value out of a hole.
    fn variable(&mut self) -> Reg {
        self.values += 1;
        Reg::Value(self.values - 1)
    }

    fn assign(&mut self, variable: Reg, size: usize, source: Reg) {
        let Reg::Value(number) = variable else {
            panic!("{variable:?} is not a variable");
        };
        let bits = if size == 8 { "64" } else { "32" };
        self.connect(&format!("%v{bits}_{number}"), bits, source);
    }

    /// Makes each thread begin by waiting for the stream's earlier kernels, and for their writes.
    ///
    /// It never lets the next kernel in ahead of time: that may be another library's, and its
    /// waiting blocks would keep other streams off the GPU.
    pub(in crate::cuda) fn wait_for_earlier_kernels(&mut self) {
        self.header = self.header.with(Header::GRID_DEPENDENCIES);
        self.waits_first = true;
    }

    #[cfg(test)]
    pub(in crate::cuda) fn static_shared_bytes(&self) -> u32 {
        4 * self.shared_words
    }

    pub(in crate::cuda) fn has_dynamic_shared_memory(&self) -> bool {
        self.shared_words == 0 && self.body.contains(SHARED)
    }

    /// Refuses a kernel that lacks one of its functions.
    pub(crate) fn check(&self) -> Result<()> {
        if let Some(name) = self.missing {
            fail!(
                Unavailable,
                "the module of the function {name} has no PTX; for a GPU, use `include_kernels!` and a build script"
            );
        }
        Ok(())
    }

    /// Lets the module use the instructions of `target`.
    pub(in crate::cuda) fn raise_target(&mut self, target: Header) {
        self.header = self.header.with(target);
    }

    pub(crate) fn finish(self) -> String {
        let mut module = self.header.text();
        self.definitions
            .iter()
            .for_each(|definition| emit!(module, "\n{definition}"));
        let (align, shared_align) = match self.has_tensor_maps {
            true => (64, 1024),
            false => (8, 16),
        };
        if self.has_dynamic_shared_memory() {
            emit!(
                module,
                "\n.extern .shared .align {shared_align} .b32 {SHARED}[];"
            );
        }
        let bytes = 8 * if self.has_table() {
            1
        } else {
            self.slots.len()
        };
        let entry = ENTRY.to_string_lossy();
        emit!(
            module,
            "\n.visible .entry {entry}(.param .align {align} .b8 arguments[{bytes}])"
        );
        module += &self.directives;
        let values = self.values + 1;
        emit!(
            module,
            "{{\n.reg .b32 %v32_<{values}>;\n.reg .b64 %v64_<{values}>;"
        );
        if self.shared_words > 0 {
            emit!(
                module,
                ".shared .align 16 .b32 {SHARED}[{}];",
                self.shared_words
            );
        }
        if self.waits_first {
            emit!(module, "griddepcontrol.wait;");
        }
        if self.has_table() {
            emit!(
                module,
                ".reg .b64 %table;\nld.param.b64 %table, [arguments];"
            );
        }
        module += &self.body;
        module += "ret;\n}\n";
        match self.header.includes(Header::AMPERE) {
            true => module.replace(FROM_SM_80, "\t"),
            false => module,
        }
    }

    fn piece(&self, name: &str) -> Template {
        *self
            .user_pieces
            .get(name)
            .or_else(|| self.family?.get(name))
            .unwrap_or_else(|| templates::get(name))
    }

    /// Looks a template up, and defines what it needs.
    fn prepare(&mut self, name: &str, inputs: &[Reg]) -> Template {
        let template = self.piece(name);
        assert_eq!(
            template.inputs().count(),
            inputs.len(),
            "the inputs of {name}"
        );
        for helper in template.helpers() {
            let helper = self.piece(helper).body;
            if !self.definitions.iter().any(|known| known == helper) {
                self.definitions.push(helper.to_owned());
            }
        }
        template
    }

    /// Sets the register `target` from `source`.
    fn connect(&mut self, target: &str, bits: &str, source: Reg) {
        let has_table = self.has_table();
        let text = &mut self.body;
        match source {
            Reg::Constant(value) => emit!(text, "\tmov.b{bits} {target}, {value:#x};"),
            Reg::Value(number) => emit!(text, "\tmov.b{bits} {target}, %v{bits}_{number};"),
            Reg::Past(_) => unreachable!("only a load takes a table's addresses"),
            Reg::Argument(slot) if has_table => {
                emit!(text, "\tld.global.b{bits} {target}, [%table+{}];", 8 * slot)
            }
            Reg::Argument(slot) => emit!(
                text,
                "\tld.param.b{bits} {target}, [arguments+{}];",
                8 * slot
            ),
        }
    }

    /// Appends a template's line, connecting it if it is a port. Outputs go to consecutive values.
    fn copy_line(&mut self, line: &str, inputs: &[Reg], first_output: usize) {
        let moved = line.strip_prefix("\tmov.b").and_then(|rest| {
            let (bits, operands) = rest.strip_suffix(';')?.split_once(' ')?;
            Some((bits, operands.split_once(", ")?))
        });
        let port =
            |operand: &str, prefix: &str| operand.strip_prefix(prefix)?.parse::<usize>().ok();
        if let Some((bits, (target, source))) = moved {
            if let Some(input) = port(source, "%in_") {
                return self.connect(target, bits, inputs[input]);
            } else if let Some(output) = port(target, "%out_") {
                return emit!(
                    self.body,
                    "\tmov.b{bits} %v{bits}_{}, {source};",
                    first_output + output
                );
            }
        }
        self.body.push_str(line);
        self.body.push('\n');
    }

    /// Appends a call of the template, which is defined as a function on first use.
    fn call_as_function(
        &mut self,
        name: &str,
        template: &Template,
        inputs: &[Reg],
        first_output: usize,
    ) {
        let list = |widths: &mut dyn Iterator<Item = &str>,
                    item: &dyn Fn(usize, &str) -> String| {
            widths
                .enumerate()
                .map(|(port, bits)| item(port, bits))
                .collect::<Vec<_>>()
                .join(", ")
        };
        if !self.functions.iter().any(|known| known == name) {
            self.functions.push(name.to_owned());
            let outputs = list(&mut template.outputs(), &|port, bits| {
                format!(".reg .b{bits} %out_{port}")
            });
            let inputs = list(&mut template.inputs(), &|port, bits| {
                format!(".reg .b{bits} %in_{port}")
            });
            let body = template.body;
            self.definitions.push(format!(
                ".func ({outputs}) call_{name}({inputs})\n{{\n{body}\nret;\n}}"
            ));
        }
        let first_input = self.values;
        self.values += inputs.len();
        for (port, (bits, &input)) in template.inputs().zip(inputs).enumerate() {
            self.connect(&format!("%v{bits}_{}", first_input + port), bits, input);
        }
        let outputs = list(&mut template.outputs(), &|port, bits| {
            format!("%v{bits}_{}", first_output + port)
        });
        let inputs = list(&mut template.inputs(), &|port, bits| {
            format!("%v{bits}_{}", first_input + port)
        });
        emit!(self.body, "\tcall ({outputs}), call_{name}, ({inputs});");
    }
}

impl Joiner for Ptx {
    fn call(&mut self, name: &str, inputs: &[Reg]) -> Regs {
        let template = self.prepare(name, inputs);
        let outputs = self.values..self.values + template.outputs().count();
        self.values = outputs.end;
        // A function can't see the kernel's shared memory.
        let is_worth_a_call =
            || template.body.len() > LONG_TEMPLATE && !template.body.contains(SHARED);
        if self.prefers_calls && outputs.len() == 1 && is_worth_a_call() {
            self.call_as_function(name, &template, inputs, outputs.start);
        } else {
            template
                .body
                .lines()
                .for_each(|line| self.copy_line(line, inputs, outputs.start));
        }
        outputs.map(Reg::Value).collect()
    }

    fn fill_holes(&mut self, name: &str, inputs: &[Reg], fill: Fill<'_, Self>) {
        let template = self.prepare(name, inputs);
        let (mut hole, mut given, mut taken) = ("", Vec::new(), None::<IntoIter<Reg>>);
        for line in template.body.lines() {
            let Some(marker) = line.strip_prefix("\t// @") else {
                let is_open =
                    !given.is_empty() || taken.as_ref().is_some_and(|left| left.len() > 0);
                assert!(
                    !(is_open && line.contains("$L")),
                    "{name} branches within the hole {hole}"
                );
                self.copy_line(line, inputs, 0);
                continue;
            };
            let (action, rest) = marker.split_once(' ').unwrap_or((marker, ""));
            let (bits, register) = rest.split_once(' ').unwrap_or_default();
            match action {
                "hole" => hole = rest,
                // Copied out, as the registers of the templates in the hole would shadow it.
                "give" => {
                    emit!(
                        self.body,
                        "\tmov.b{bits} %v{bits}_{}, {register};",
                        self.values
                    );
                    given.push(self.variable());
                }
                "fill" => {
                    let values = fill(self, hole, &take(&mut given));
                    taken = (!values.is_empty()).then(|| values.into_iter());
                }
                _ => {
                    if let Some(values) = &mut taken {
                        let value = values.next().expect("a value for each that the hole takes");
                        self.connect(register, bits, value);
                    }
                }
            }
        }
    }

    fn reserve_shared(&mut self, words: u32) -> Reg {
        self.shared_words += words;
        Reg::Constant((self.shared_words - words).into())
    }

    fn limit_registers(&mut self, limit: usize) {
        emit!(self.directives, ".maxnreg {limit}");
    }

    fn bound_launch(&mut self, threads: usize, blocks: usize) {
        emit!(
            self.directives,
            ".maxntid {threads}\n.minnctapersm {blocks}"
        );
    }

    fn require(&mut self, family: &'static Index, target: Option<Header>) {
        self.family = Some(family);
        self.header = target.map_or(self.header, |target| target.with(self.header));
    }

    fn align_for_tensor_maps(&mut self) {
        self.has_tensor_maps = true;
    }

    fn form_clusters(&mut self, blocks: usize) {
        self.header = self.header.with(Header::CLUSTERS);
        emit!(self.directives, ".reqnctapercluster {blocks}");
    }

    fn call_user(
        &mut self,
        (name, template): (&'static str, UserTemplate),
        live: Reg,
        inputs: &[Reg],
    ) -> Reg {
        let UserTemplate::In { file, name } = template else {
            self.missing = Some(name);
            return Reg::of(0);
        };
        if !self.user_pieces.contains_key(name) {
            self.user_pieces.extend(templates::pieces(file));
        }
        let template = self.piece(name);
        self.header = template
            .header()
            .map_or(self.header, |its| its.with(self.header));
        if live == Reg::TRUE || template.is_straight() {
            return self.call(name, inputs)[0];
        }
        // An element that does not exist is loaded as zeros, at which it might panic or never end.
        let (result, size) = (
            self.variable(),
            if template.outputs().eq(["64"]) { 8 } else { 4 },
        );
        self.branch(live, &mut |ptx, exists| {
            let value = if exists {
                ptx.call(name, inputs)[0]
            } else {
                Reg::of(0)
            };
            ptx.assign(result, size, value);
        });
        result
    }

    fn argument(&self, name: Arg) -> Reg {
        Reg::Argument(
            *self
                .slots
                .get(&name)
                .unwrap_or_else(|| panic!("no argument {name:?}")),
        )
    }

    fn prefer_calls(&mut self) {
        self.prefers_calls = true;
    }
}

//! Reads rustc's PTX as a list of definitions.

use std::fmt::{self, Write};

use anyhow::{Context, Result, ensure};

/// The `FORMAT` of `ironwarp_kernels::arch` that this builder serves.
const FORMAT: &str = "1";
const TEMPLATE_PREFIX: &str = "template_";

/// What a definition is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Kind {
    Kernel,
    Template,
    Function,
    Variable,
    /// Declared, and defined nowhere.
    Missing,
}

#[derive(Clone, Debug)]
pub(crate) struct Item {
    pub(crate) name: String,
    pub(crate) kind: Kind,
    /// With one space between words, and a tab before each line that was indented.
    pub(crate) text: String,
    /// Whether the host may ask the driver for it by name. The text does not say.
    pub(crate) is_exported: bool,
}

impl Item {
    /// The name in Rust, if it is mangled.
    pub(crate) fn path(&self) -> Option<String> {
        // LLVM tells apart two symbols of one name by a suffix.
        let symbol = self.name.split("_$_").next()?;
        let path = rustc_demangle::try_demangle(symbol).ok()?;
        Some(format!("{path:#}"))
    }

    /// The name for messages.
    pub(crate) fn title(&self) -> String {
        self.path().unwrap_or_else(|| self.short_name().to_owned())
    }

    pub(crate) fn short_name(&self) -> &str {
        match self.kind {
            Kind::Template => &self.name[TEMPLATE_PREFIX.len()..],
            _ => &self.name,
        }
    }

    /// The number that the attributes leave in an entry point.
    pub(crate) fn fingerprint(&self) -> Option<&str> {
        let mut lines = self.text.lines();
        lines.find_map(|line| line.strip_prefix("\t// @fingerprint "))
    }

    /// A function's declaration.
    pub(crate) fn prototype(&self) -> String {
        let head = self.text.split("\n{\n").next().unwrap_or_default();
        format!("{head};\n")
    }
}

pub(crate) struct Module {
    /// The directives that start it.
    pub(crate) header: String,
    pub(crate) items: Vec<Item>,
}

impl Module {
    pub(crate) fn parse(ptx: &str) -> Result<Self> {
        let clean = without_noise(ptx)?;
        for format in clean
            .lines()
            .filter_map(|line| line.strip_prefix("\t// @format "))
        {
            ensure!(
                format == FORMAT,
                "this ironwarp-build is for format {FORMAT}, and this ironwarp-kernels has format {format}: run `cargo update ironwarp ironwarp-build`"
            );
        }
        let (mut header, mut items) = (String::new(), Vec::new());
        let mut lines = clean.split_inclusive('\n');
        while let Some(first) = lines.next() {
            let directives = [".version", ".target", ".address_size"];
            if directives.iter().any(|start| first.starts_with(start)) {
                header += first;
                continue;
            }
            let unlinked = first.trim_start_matches(".visible ");
            let mut text = unlinked.trim_start_matches(".weak ").to_owned();
            let (mut has_body, mut last) = (false, first);
            while last != "}\n" && (has_body || !last.ends_with(";\n")) {
                last = lines.next().context("the PTX ends inside a definition")?;
                has_body |= last == "{\n";
                text += last;
            }
            let name = defined_name(first).with_context(|| format!("no name in: {first}"))?;
            let kind = match has_body {
                true if text.starts_with(".entry") => Kind::Kernel,
                true if name.starts_with(TEMPLATE_PREFIX) => Kind::Template,
                true => Kind::Function,
                false if text.starts_with(".extern") => Kind::Missing,
                // A prototype.
                false if text.starts_with(".func") => continue,
                false => Kind::Variable,
            };
            items.push(Item {
                name: name.to_owned(),
                kind,
                text,
                is_exported: unlinked != first,
            });
        }
        Ok(Self { header, items })
    }

    pub(crate) fn of_kind(&self, kind: Kind) -> impl Iterator<Item = &Item> {
        self.items.iter().filter(move |item| item.kind == kind)
    }

    /// What follows a directive of the header.
    pub(crate) fn directive(&self, name: &str) -> &str {
        let mut lines = self.header.lines();
        lines
            .find_map(|line| line.strip_prefix(name))
            .unwrap_or_default()
            .trim()
    }
}

/// A line that holds one instruction, such as `@%p1 ld.global.b32 %r1, [%rd1+4];`.
#[derive(Clone, Copy)]
pub(crate) struct Instruction<'a> {
    /// The predicate with the space after it, if there is one.
    pub(crate) guard: &'a str,
    /// With its modifiers.
    pub(crate) opcode: &'a str,
    pub(crate) operands: &'a str,
}

impl<'a> Instruction<'a> {
    pub(crate) fn parse(line: &'a str) -> Option<Self> {
        let code = line.trim().strip_suffix(';')?;
        let start = code
            .strip_prefix('@')
            .map_or(Some(0), |_| Some(code.find(' ')? + 1))?;
        let (guard, code) = code.split_at(start);
        let (opcode, operands) = code.split_once(' ').unwrap_or((code, ""));
        let is_single = opcode.starts_with(|c: char| c.is_ascii_lowercase()) && !code.contains(';');
        is_single.then_some(Self {
            guard,
            opcode,
            operands,
        })
    }

    /// The opcode without its modifiers.
    pub(crate) fn name(&self) -> &'a str {
        self.opcode.split('.').next().unwrap_or_default()
    }
}

/// As a line, without its end.
impl fmt::Display for Instruction<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let space = if self.operands.is_empty() { "" } else { " " };
        write!(
            f,
            "\t{}{}{space}{};",
            self.guard, self.opcode, self.operands
        )
    }
}

/// `text`, with what `rewrite` gives in the place of some of its instructions.
pub(crate) fn replace_instructions(
    text: &str,
    mut rewrite: impl FnMut(Instruction<'_>) -> Option<String>,
) -> String {
    let each = |line: &str| {
        let new = Instruction::parse(line).and_then(&mut rewrite);
        new.unwrap_or_else(|| line.to_owned()) + "\n"
    };
    text.lines().map(each).collect()
}

/// The name in the first line of a definition.
fn defined_name(line: &str) -> Option<&str> {
    let after_result = match line.split_once(".func (") {
        Some((_, rest)) => rest.split_once(')')?.1,
        None => line,
    };
    let head = after_result.split(['(', '[', '=', ';']).next()?;
    head.split_whitespace().last()
}

/// Drops blank lines, rustc's comments, and the function numbers in labels, which would change
/// all over the file whenever a template is added.
fn without_noise(ptx: &str) -> Result<String> {
    let (mut clean, mut is_inline) = (String::new(), false);
    for line in ptx.lines() {
        // A user's lines may start with a brace, as only the end of a function should.
        if line.ends_with(" inline asm") {
            is_inline = line.contains("// begin");
        }
        let code = match line.split_once("//") {
            Some((code, comment)) if !comment.starts_with(" @") => code,
            _ => line,
        };
        let words: Vec<&str> = code.split_whitespace().collect();
        if !words.is_empty() {
            let indent = if is_inline || code.starts_with(char::is_whitespace) {
                "\t"
            } else {
                ""
            };
            writeln!(clean, "{indent}{}", words.join(" "))?;
        }
    }
    Ok(replace_names(&clean, |name| {
        match name.strip_prefix("$L__BB") {
            Some(numbers) => Some(format!("$L{}", numbers.split_once('_')?.1)),
            None => name
                .starts_with("__local_depot")
                .then(|| "__local_depot".to_owned()),
        }
    }))
}

/// The words of `text` that may be symbols, with their offsets: not registers, instructions with
/// modifiers, or those modifiers.
fn located_names(text: &str) -> impl Iterator<Item = (usize, &str)> {
    let is_part = |c: char| c.is_ascii_alphanumeric() || matches!(c, '_' | '$' | '%' | '.');
    let mut next = 0;
    text.split_inclusive(move |c| !is_part(c))
        .filter_map(move |piece| {
            let start = next;
            next += piece.len();
            let word = piece.trim_end_matches(|c| !is_part(c));
            let starts_well = word.starts_with(|c: char| c != '%' && !c.is_ascii_digit());
            (starts_well && !word.contains('.')).then_some((start, word))
        })
}

pub(crate) fn names(text: &str) -> impl Iterator<Item = &str> {
    located_names(text).map(|(_, name)| name)
}

/// `text`, with each name for which `replace` gives another.
pub(crate) fn replace_names(text: &str, mut replace: impl FnMut(&str) -> Option<String>) -> String {
    let (mut result, mut copied) = (String::new(), 0);
    for (start, name) in located_names(text) {
        if let Some(new) = replace(name) {
            result = result + &text[copied..start] + &new;
            copied = start + name.len();
        }
    }
    result + &text[copied..]
}

/// The function that a line calls by name.
pub(crate) fn callee(line: &str) -> Option<&str> {
    let operands = line.strip_prefix("\tcall")?.split_once(' ')?.1;
    let rest = match operands.strip_prefix('(') {
        Some(results) => results.split_once("), ")?.1,
        None => operands,
    };
    rest.split([',', ';'])
        .next()
        .filter(|name| !name.starts_with('%'))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_brace_in_inline_assembly_does_not_end_the_function() {
        let ptx =
            ".entry k()\n{\n\t// begin inline asm\n\t{\nexit;\n}\n\t// end inline asm\n\tret;\n}\n";
        let text = &Module::parse(ptx).unwrap().items[0].text;
        assert_eq!(text, ".entry k()\n{\n\t{\n\texit;\n\t}\n\tret;\n}\n");
    }

    #[test]
    fn kernels_of_another_format_are_refused() {
        let error = Module::parse(".entry k()\n{\n\t// @format 0\n}\n")
            .err()
            .unwrap();
        assert!(
            error
                .to_string()
                .contains("has format 0: run `cargo update"),
            "{error}"
        );
    }
}

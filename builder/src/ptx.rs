//! Reads rustc's PTX as a list of definitions.

use std::fmt::Write;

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
            let name = name.to_owned();
            items.push(Item { name, kind, text });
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
    let mut clean = String::new();
    for line in ptx.lines() {
        let code = match line.split_once("//") {
            Some((code, comment)) if !comment.starts_with(" @") => code,
            _ => line,
        };
        let words: Vec<&str> = code.split_whitespace().collect();
        if !words.is_empty() {
            let indent = if code.starts_with(char::is_whitespace) {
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

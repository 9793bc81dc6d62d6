//! The library's imports point only downward, and sibling modules form no cycle.
//!
//! This reads tokens, so it sees the paths in macros too. It follows each path through re-exports to
//! the module that defines the item. Test modules may import anything, and a module may import its
//! ancestors and descendants. A method call has no path, and is not seen.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;
use std::{env, fs};

use proc_macro2::{Delimiter, TokenStream, TokenTree};

/// From the top. A module imports only those of later rows.
const LAYERS: [&[&str]; 9] = [
    &["prelude"],
    &["api"],
    &["dispatch"],
    &["memory"],
    &["cpu", "cuda"],
    &["plan"],
    &["simd"],
    &["sys"],
    &["error"],
];

/// Siblings that may import each other, by their parent.
const CYCLES: [(&str, &[&str]); 1] = [
    // `Float` has operators with arrays and expressions, and each of those is made from the other.
    ("api", &["array", "element", "expr"]),
];

type Names = Vec<String>;

#[derive(Default)]
struct Module {
    /// Every path in it, as written.
    paths: Vec<Names>,
    /// What each name that it imports stands for.
    imports: BTreeMap<String, Names>,
}

/// The modules, by their paths from the root.
#[derive(Default)]
struct Crate(BTreeMap<Names, Module>);

fn is(token: Option<&TokenTree>, text: &str) -> bool {
    match token {
        Some(TokenTree::Ident(word)) => word == text,
        Some(TokenTree::Punct(mark)) => text.starts_with(mark.as_char()),
        _ => false,
    }
}

/// Adds the paths that the `use` tree or path at the start of `tokens` names, each with the name that
/// it would bind. Gives the tokens after it.
fn take_paths<'t>(
    mut tokens: &'t [TokenTree],
    mut path: Names,
    found: &mut Vec<(String, Names)>,
) -> &'t [TokenTree] {
    while let [TokenTree::Ident(name), rest @ ..] = tokens {
        if *name != "self" || path.is_empty() {
            path.push(name.to_string());
        }
        tokens = rest;
        if !(is(rest.first(), ":") && is(rest.get(1), ":")) {
            break;
        }
        tokens = &rest[2..];
        if let [TokenTree::Group(list), rest @ ..] = tokens {
            let list: Vec<_> = list.stream().into_iter().collect();
            for tree in list.split(|token| is(Some(token), ",")) {
                take_paths(tree, path.clone(), found);
            }
            return rest;
        }
    }
    let alias = tokens.get(1).filter(|_| is(tokens.first(), "as"));
    let name = alias.map(ToString::to_string).or(path.last().cloned());
    found.extend(name.map(|name| (name, path)));
    tokens
}

impl Crate {
    fn read_file(&mut self, source: &impl Fn(&str) -> Option<String>, module: &Names) {
        let stem = module.join("/");
        let names = match module.is_empty() {
            true => vec!["lib.rs".to_owned()],
            false => vec![format!("{stem}.rs"), format!("{stem}/mod.rs")],
        };
        let text = names.iter().find_map(|name| source(name));
        let text = text.unwrap_or_else(|| panic!("none of {names:?} can be read"));
        self.read(source, module, text.parse().unwrap());
    }

    fn read(&mut self, source: &impl Fn(&str) -> Option<String>, at: &Names, code: TokenStream) {
        self.0.entry(at.clone()).or_default();
        let tokens: Vec<_> = code.into_iter().collect();
        let (mut rest, mut is_test) = (&tokens[..], false);
        while let [first, after @ ..] = rest {
            match (first, after) {
                (_, [TokenTree::Ident(name), body, more @ ..]) if is(Some(first), "mod") => {
                    let child = [&at[..], &[name.to_string()]].concat();
                    match body {
                        _ if is_test => {}
                        TokenTree::Group(body) => self.read(source, &child, body.stream()),
                        _ => self.read_file(source, &child),
                    }
                    (rest, is_test) = (more, false);
                }
                (TokenTree::Ident(word), _) => {
                    let (is_use, mut found) = (*word == "use", Vec::new());
                    rest = take_paths(if is_use { after } else { rest }, Vec::new(), &mut found);
                    let module = self.0.get_mut(at).unwrap();
                    for (name, path) in found.into_iter().filter(|(_, path)| path.len() > 1) {
                        module.imports.extend(is_use.then(|| (name, path.clone())));
                        module.paths.push(path);
                    }
                    is_test &= *word == "pub";
                }
                (TokenTree::Group(group), _) => {
                    let is_attribute = group.delimiter() == Delimiter::Bracket;
                    is_test |= is_attribute && group.to_string().replace(' ', "") == "[cfg(test)]";
                    self.read(source, at, group.stream());
                    rest = after;
                }
                _ => rest = after,
            }
        }
    }

    /// The module that `path`, written in `from`, ends in, and whether the path names that module.
    fn resolve(&self, from: &Names, path: &[String]) -> (Names, bool) {
        let mut at = from.clone();
        for name in path {
            let child = [&at[..], std::slice::from_ref(name)].concat();
            match (name.as_str(), self.0[&at].imports.get(name)) {
                ("crate", _) => at.clear(),
                ("super", _) => drop(at.pop()),
                ("self", _) => {}
                _ if self.0.contains_key(&child) => at = child,
                (_, Some(import)) if import[0] != *name => match self.resolve(&at, import) {
                    (module, true) => at = module,
                    item => return item,
                },
                _ => return (at, false),
            }
        }
        (at, true)
    }

    /// A line for each import that points up or sideways, or that is part of a cycle.
    fn faults(&self) -> Vec<String> {
        // Between the two siblings that hold the ends of an import, with one such import.
        let mut edges = BTreeMap::<(Names, Names), String>::new();
        for (from, module) in &self.0 {
            for path in &module.paths {
                let (to, _) = self.resolve(from, path);
                if let Some(fork) = from.iter().zip(&to).position(|(a, b)| a != b) {
                    let example = format!("{} imports {}", from.join("::"), path.join("::"));
                    edges.insert((from[..=fork].to_vec(), to[..=fork].to_vec()), example);
                }
            }
        }
        let is_allowed = |module: &Names| {
            let (name, parent) = module.split_last().unwrap();
            (CYCLES.iter()).any(|(of, names)| *of == parent.join("::") && names.contains(&&**name))
        };
        edges.retain(|(from, to), _| !(is_allowed(from) && is_allowed(to)));
        let reaches = |start: &Names, goal: &Names| {
            let (mut seen, mut next) = (BTreeSet::new(), vec![start]);
            while let Some(at) = next.pop() {
                let targets = edges.keys().filter(|(from, _)| from == at);
                next.extend(targets.map(|(_, to)| to).filter(|&to| seen.insert(to)));
            }
            seen.contains(goal)
        };
        let row = |name: &String| {
            let row = LAYERS.iter().position(|row| row.contains(&&**name));
            row.unwrap_or_else(|| panic!("the module {name} is in no layer"))
        };
        let fault = |((from, to), example): (&(Names, Names), &String)| match (&from[..], &to[..]) {
            ([from], [to]) => (row(to) <= row(from)).then(|| format!("not downward: {example}")),
            _ => reaches(to, from).then(|| format!("in a cycle: {example}")),
        };
        edges.iter().filter_map(fault).collect()
    }
}

/// The faults of the library, once `code` is added to its file `name`. `None` for a copy of this
/// test that runs without cargo, and so without the sources.
fn faults_with(name: &str, code: &str) -> Option<Vec<String>> {
    let Some(package) = env::var_os("CARGO_MANIFEST_DIR") else {
        eprintln!("skipped: not run by cargo");
        return None;
    };
    let folder = PathBuf::from(package).join("src");
    let source = |file: &str| {
        let text = fs::read_to_string(folder.join(file)).ok()?;
        Some(text + if file == name { code } else { "" })
    };
    let mut library = Crate::default();
    library.read_file(&source, &Vec::new());
    Some(library.faults())
}

#[test]
fn imports_point_downward_and_form_no_cycle() {
    let faults = faults_with("", "").unwrap_or_default();
    assert!(faults.is_empty(), "\n{}", faults.join("\n"));
}

#[test]
fn planted_imports_are_found() {
    let planted = [
        (
            "plan/nest.rs",
            "use crate::{Result, Device};",
            "not downward: plan::nest imports crate::Device",
        ),
        (
            "cpu/pool.rs",
            "macro_rules! m { () => { $crate::cuda::trim }; }",
            "not downward: cpu::pool imports crate::cuda::trim",
        ),
        (
            "cuda/driver/pool.rs",
            "use super::Gpu;",
            "in a cycle: cuda::driver::pool imports super::Gpu",
        ),
    ];
    for (file, code, fault) in planted {
        let Some(faults) = faults_with(file, code) else {
            return;
        };
        assert!(faults.iter().any(|found| found == fault), "{faults:?}");
    }
}

//! Gathers what some entry points need, and defines the symbols that the kernels crate leaves open.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Result, bail, ensure};

use crate::formatters;
use crate::ptx::{self, Item, Kind, Module};

/// The host fills it in when it loads the module, and finds it by this name.
pub(crate) const MAILBOX: &str = "ironwarp_mailbox";
pub(crate) const DYNAMIC_SHARED: &str = "ironwarp_dynamic_shared";
/// The array's size follows, and then what makes the name unique.
const SHARED_PREFIX: &str = "ironwarp_shared_";

/// A module's functions and variables, by name.
pub(crate) struct Symbols<'m> {
    module: &'m Module,
    /// Each item's position, and what it names: a symbol's position, and whether it is called.
    uses: Vec<Vec<(usize, bool)>>,
    positions: BTreeMap<&'m str, usize>,
    /// See [`Self::with_formatting`].
    allows_formatting: bool,
}

/// Which of the functions whose address is taken may be called through it.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Callable {
    None,
    /// One that formats takes a `Formatter`, which can't exist without a `dyn Write`.
    AllButFormatters,
    All,
}

impl Callable {
    fn includes(self, function: &Item) -> bool {
        self == Self::All || (self == Self::AllButFormatters && !formatters::is_formatter(function))
    }
}

/// Entry points, and all that they need.
pub(crate) struct Linked {
    pub(crate) roots: Vec<Item>,
    /// Each follows those that it names.
    pub(crate) variables: Vec<Item>,
    pub(crate) functions: Vec<Item>,
    pub(crate) calls_through_pointers: bool,
    /// Whether it runs `core::fmt`.
    pub(crate) formats: bool,
    /// The name and the address of each function that may be called through a pointer.
    pub(crate) callees: BTreeMap<String, String>,
}

impl<'m> Symbols<'m> {
    pub(crate) fn of(module: &'m Module) -> Self {
        let positions: BTreeMap<&str, usize> = (module.items.iter().enumerate())
            .map(|(position, item)| (item.name.as_str(), position))
            .collect();
        let uses_of = |item: &Item| {
            let mut uses = Vec::new();
            for line in item
                .text
                .lines()
                .skip(usize::from(item.kind != Kind::Variable))
            {
                let found = ptx::names(line).filter_map(|name| {
                    let position = *positions.get(name)?;
                    let is_entry =
                        matches!(module.items[position].kind, Kind::Kernel | Kind::Template);
                    (!is_entry).then_some((position, ptx::callee(line) == Some(name)))
                });
                uses.extend(found);
            }
            uses
        };
        Self {
            uses: module.items.iter().map(uses_of).collect(),
            module,
            positions,
            allows_formatting: false,
        }
    }

    /// Lets kernels run `core::fmt`. Every function's address is then a plain number, and the
    /// caller must resolve the calls through them with [`Linked::callees`].
    pub(crate) fn with_formatting(mut self) -> Self {
        self.allows_formatting = true;
        self
    }

    /// The positions of `roots` and of all that they reach.
    fn reach(&self, roots: &[&Item], callable: Callable) -> BTreeSet<usize> {
        let mut open: Vec<usize> = roots
            .iter()
            .map(|root| self.positions[&*root.name])
            .collect();
        let mut reached = BTreeSet::new();
        while let Some(position) = open.pop() {
            if reached.insert(position) {
                let is_needed = |&&(used, is_called): &&(usize, bool)| {
                    let item = &self.module.items[used];
                    is_called || item.kind != Kind::Function || callable.includes(item)
                };
                open.extend(
                    self.uses[position]
                        .iter()
                        .filter(is_needed)
                        .map(|&(used, _)| used),
                );
            }
        }
        reached
    }

    /// Refuses `roots` if they need something that is defined nowhere.
    ///
    /// Messages take the addresses of formatting functions, but never call them, and the driver would
    /// take minutes to compile them. So a function that can't be called is left out, and its address
    /// becomes a plain number.
    pub(crate) fn link(&self, roots: &[&Item]) -> Result<Linked> {
        let items = &self.module.items;
        let mut callable = Callable::None;
        let mut reached = self.reach(roots, callable);
        let calls_through_pointers =
            (reached.iter()).any(|&position| items[position].text.contains(".callprototype"));
        if calls_through_pointers {
            callable = Callable::AllButFormatters;
            reached = self.reach(roots, callable);
            let mut needed = reached.iter().map(|&position| &items[position]);
            if let Some(writer) = needed.find(|item| formatters::is_writer(item)) {
                ensure!(
                    self.allows_formatting,
                    "it formats text with {}, which the GPU's stack is too small for and its driver takes minutes to compile; `println!` and panics have the host do that",
                    writer.title()
                );
                callable = Callable::All;
                reached = self.reach(roots, callable);
            }
        }

        let mut addresses = BTreeMap::new();
        for &user in &reached {
            for &(used, is_called) in &self.uses[user] {
                let (user, item) = (&items[user], &items[used]);
                if item.kind == Kind::Missing {
                    let (missing, user) = (item.title(), user.title());
                    bail!("{missing} is called by {user}, but the GPU has no such function");
                } else if item.kind == Kind::Function && !is_called {
                    let address = match callable.includes(item) && !self.allows_formatting {
                        true => item.name.clone(),
                        false => (16 * (used + 1)).to_string(),
                    };
                    addresses.insert(item.name.as_str(), (item, address));
                }
            }
        }

        let mut linked = Linked {
            roots: Vec::new(),
            variables: Vec::new(),
            functions: Vec::new(),
            calls_through_pointers,
            formats: callable == Callable::All,
            callees: (addresses
                .values()
                .filter(|(item, _)| callable.includes(item)))
            .map(|(item, address)| (item.name.clone(), address.clone()))
            .collect(),
        };
        for item in reached.into_iter().map(|position| &items[position]) {
            let list = match item.kind {
                Kind::Variable => &mut linked.variables,
                Kind::Function => &mut linked.functions,
                _ => &mut linked.roots,
            };
            list.push(with_addresses(item, &addresses));
        }
        linked.define_open_symbols(addresses.into_values());
        Ok(linked)
    }
}

fn with_addresses(item: &Item, addresses: &BTreeMap<&str, (&Item, String)>) -> Item {
    let rewrite = |line: &str| {
        if line.starts_with(".func") || ptx::callee(line).is_some() {
            return line.to_owned();
        }
        ptx::replace_names(line, |name| Some(addresses.get(name)?.1.clone()))
    };
    Item {
        text: item.text.split_inclusive('\n').map(rewrite).collect(),
        name: item.name.clone(),
        kind: item.kind,
        is_exported: item.is_exported,
    }
}

pub(crate) fn variable(name: &str, text: String) -> Item {
    Item {
        name: name.to_owned(),
        kind: Kind::Variable,
        text,
        is_exported: false,
    }
}

impl Linked {
    pub(crate) fn code(&self) -> impl Iterator<Item = &Item> {
        self.roots.iter().chain(&self.functions)
    }

    fn define_open_symbols<'m>(&mut self, addresses: impl Iterator<Item = (&'m Item, String)>) {
        let open: BTreeSet<String> = (self.code().flat_map(|item| ptx::names(&item.text)))
            .filter(|name| name.starts_with("ironwarp_"))
            .map(str::to_owned)
            .collect();
        for name in &open {
            let shared = name
                .strip_prefix(SHARED_PREFIX)
                .and_then(|rest| rest.split('_').next());
            let text = if name == MAILBOX {
                format!(".visible .global .align 8 .u64 {name}[2];\n")
            } else if name == DYNAMIC_SHARED {
                format!(".extern .shared .align 16 .b8 {name}[];\n")
            } else if let Some(Ok(bytes)) = shared.map(str::parse::<usize>) {
                format!(".shared .align 16 .b8 {name}[{}];\n", bytes.max(1))
            } else {
                continue;
            };
            self.variables.push(variable(name, text));
        }
        if open.contains(formatters::TABLE) {
            self.variables.extend(formatters::table(addresses));
        }
    }

    /// Whether threads wait for each other in it.
    pub(crate) fn cooperates(&self) -> bool {
        let instructions = ["\tbarrier.", "\tbar.", "\tshfl.", " vote."];
        (self.code()).any(|item| instructions.iter().any(|start| item.text.contains(start)))
    }

    pub(crate) fn shares_memory(&self) -> bool {
        (self.variables.iter()).any(|item| item.text.contains(".shared "))
    }
}

//! The kernels that a text of PTX defines.

use std::sync::Arc;

use rustc_hash::FxHashMap;

use crate::Result;
use crate::error::fail;

pub(super) struct Entry {
    pub(super) name: Arc<str>,
    /// The bytes of each parameter.
    pub(super) sizes: Vec<usize>,
    /// The most threads of a block, if it states that.
    pub(super) max_threads: Option<usize>,
    /// From the builder's comment, which a `#[kernel]` has.
    pub(super) fingerprint: Option<u64>,
}

pub(super) struct Entries(FxHashMap<Arc<str>, Entry>);

impl Entries {
    pub(super) fn read(ptx: &str) -> Result<Self> {
        let code = without_comments(ptx);
        // The driver would take some other texts for binaries, and trust the offsets in them.
        if !code.trim_start().starts_with(".version") {
            fail!(
                InvalidArgument,
                "the text is not PTX: it does not start with `.version`"
            );
        }
        if ptx.contains('\0') {
            fail!(InvalidArgument, "the text is not PTX: it holds a NUL");
        }
        let mut entries = FxHashMap::default();
        let starts = code.split(".entry").skip(1);
        for definition in starts.filter(|rest| rest.starts_with(char::is_whitespace)) {
            let entry = Entry::read(definition.trim_start())?;
            entries.insert(Arc::clone(&entry.name), entry);
        }
        for comment in ptx
            .lines()
            .filter_map(|line| line.strip_prefix("// @kernel "))
        {
            let name = comment.split(' ').next().unwrap_or_default();
            if let Some(entry) = entries.get_mut(name) {
                entry.fingerprint = field(comment, "fingerprint=");
            }
        }
        Ok(Self(entries))
    }

    pub(super) fn names(&self) -> Vec<&str> {
        let mut names: Vec<&str> = self.0.keys().map(|name| &**name).collect();
        names.sort_unstable();
        names
    }

    #[inline]
    pub(super) fn get(&self, name: &str) -> Result<&Entry> {
        let Some(entry) = self.0.get(name) else {
            fail!(
                InvalidArgument,
                "the module has no kernel named {name:?}; it has {:?}",
                self.names()
            );
        };
        Ok(entry)
    }
}

/// The value of `key` in one of the builder's comments.
pub(super) fn field<T: std::str::FromStr>(comment: &str, key: &str) -> Option<T> {
    let mut words = comment.split(' ');
    words.find_map(|word| word.strip_prefix(key))?.parse().ok()
}

impl Entry {
    /// From the text that starts at its name.
    fn read(definition: &str) -> Result<Self> {
        let is_end = |c: char| c.is_whitespace() || "({;".contains(c);
        let (name, rest) = definition.split_at(definition.find(is_end).unwrap_or(0));
        let list = rest.trim_start().strip_prefix('(').unwrap_or(")");
        let parameters = list.split(')').next().unwrap_or_default().split(',');
        let size = |parameter: &str| match parameter_size(parameter) {
            Some(size) => Ok(size),
            None => fail!(
                InvalidArgument,
                "the size of `{parameter}`, a parameter of the kernel {name}, is not known"
            ),
        };
        let parameters = parameters.map(str::trim).filter(|text| !text.is_empty());
        Ok(Self {
            name: name.into(),
            sizes: parameters.map(size).collect::<Result<_>>()?,
            max_threads: max_threads(rest),
            fingerprint: None,
        })
    }

    /// Refuses arguments of other sizes than the parameters.
    #[inline]
    pub(super) fn check_sizes(&self, given: &[&[u8]]) -> Result<()> {
        let (name, wanted) = (&self.name, self.sizes.len());
        if given.len() != wanted {
            let given = given.len();
            fail!(
                InvalidArgument,
                "the kernel {name} takes {wanted} arguments, not {given}"
            );
        }
        for (position, (bytes, &size)) in given.iter().zip(&self.sizes).enumerate() {
            if bytes.len() != size {
                fail!(
                    InvalidArgument,
                    "argument {position} of the kernel {name} has {size} bytes, not {}",
                    bytes.len()
                );
            }
        }
        Ok(())
    }
}

/// From a directive such as `.maxntid 16, 16, 1` before a kernel's body. Only the product counts.
fn max_threads(definition: &str) -> Option<usize> {
    let (_, rest) = definition
        .split(['{', ';'])
        .next()?
        .split_once(".maxntid")?;
    let mut extents = rest.split('.').next()?.split(',');
    extents.try_fold(1usize, |all, extent| {
        all.checked_mul(extent.trim().parse().ok()?)
    })
}

/// From a declaration such as `.param .align 8 .b8 name[16]`.
fn parameter_size(declaration: &str) -> Option<usize> {
    let (head, count) = match declaration.split_once('[') {
        Some((head, rest)) => (head, rest.strip_suffix(']')?.trim().parse().ok()?),
        None => (declaration, 1usize),
    };
    let mut words = head
        .split('.')
        .filter_map(|word| word.split_whitespace().next());
    let bits = words.find_map(|word| match word {
        "f16x2" => Some(32),
        _ => word
            .strip_prefix(['b', 'u', 's', 'f'])?
            .parse::<usize>()
            .ok(),
    })?;
    count.checked_mul(bits / 8)
}

/// Strings go too, as the name of a source file may look like a comment.
fn without_comments(mut ptx: &str) -> String {
    let mut code = String::with_capacity(ptx.len());
    while let Some(start) = ptx.find(['/', '"']) {
        let (before, rest) = ptx.split_at(start);
        code += before;
        let spans = [("//", "\n"), ("/*", "*/"), ("\"", "\"")];
        let span = spans
            .iter()
            .find_map(|(open, close)| Some((rest.strip_prefix(open)?, close)));
        code.push(if span.is_some() { ' ' } else { '/' });
        ptx = match span {
            Some((inside, close)) => inside.split_once(close).map_or("", |(_, after)| after),
            None => &rest[1..],
        };
    }
    code + ptx
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reads_the_parameters_that_compilers_write() {
        let ptx = "// @kernel a fingerprint=12\n.version 8.0\n\
            .file 1 \"/*.cu\"\n/* .entry hidden() */\n\
            .visible .entry a(\n.param .u64 .ptr.global.align 16 p, // one, two\n\
            .param .align 8 .b8 q[24],\n.param .f32 r, .param .s16 u8)\n.maxntid 8, 2, 1\n.minnctapersm 3\n{ret;}\n\
            .entry b\n{ call f, (x); }\n.entry c(){}";
        let entries = Entries::read(ptx).unwrap();
        assert_eq!(entries.names(), ["a", "b", "c"]);
        let [a, b, c] = ["a", "b", "c"].map(|name| entries.get(name).unwrap());
        assert_eq!((&*a.sizes, a.fingerprint), (&[8, 24, 4, 2][..], Some(12)));
        assert_eq!((a.max_threads, b.max_threads), (Some(16), None));
        assert_eq!((b.sizes.len(), c.sizes.len(), b.fingerprint), (0, 0, None));
    }
}

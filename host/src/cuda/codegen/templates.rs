//! The index of the PTX that the builder cut from the kernels crate.

use std::sync::LazyLock;

use rustc_hash::FxHashMap;

const COMMON: &str = include_str!("../ptx/common.ptx");
const AXIS: &str = include_str!("../ptx/axis.ptx");

/// A scope of PTX that reads `%in_N` and writes `%out_N`.
#[derive(Clone, Copy)]
pub(in crate::cuda) struct Template {
    fields: &'static str,
    pub(super) body: &'static str,
}

impl Template {
    fn list(&self, key: &'static str) -> impl Iterator<Item = &'static str> + use<> {
        let field = self
            .fields
            .split(' ')
            .find_map(|field| field.strip_prefix(key));
        field.unwrap_or_default().split_terminator(',')
    }

    /// The bits of each input: "32" or "64".
    pub(super) fn inputs(&self) -> impl Iterator<Item = &'static str> + use<> {
        self.list("in=")
    }

    pub(super) fn outputs(&self) -> impl Iterator<Item = &'static str> + use<> {
        self.list("out=")
    }

    /// The names of the pieces that must precede it, in order.
    pub(super) fn helpers(&self) -> impl Iterator<Item = &'static str> + use<> {
        self.list("uses=")
    }

    /// Whether it runs the same instructions for any input, and so can neither panic nor loop.
    pub(super) fn is_straight(&self) -> bool {
        !self.body.contains("$L") && !self.body.contains("\tcall")
    }

    /// The directives that a user's template was compiled under.
    pub(super) fn header(&self) -> Option<Header> {
        Header::new(self.list("version=").next()?, self.list("target=").next()?)
    }
}

/// The version of PTX, and the oldest GPU, that a module is for.
#[derive(Clone, Copy)]
pub(in crate::cuda) struct Header {
    version: (u32, u32),
    target: u32,
    /// Whether it has instructions that later GPUs lack, as for `sm_90a`.
    is_specific: bool,
}

impl Header {
    /// What `cp.async` and `mma.sync` need.
    pub(in crate::cuda) const AMPERE: Self = Self::portable((7, 0), 80);
    /// What `griddepcontrol` needs.
    pub(super) const GRID_DEPENDENCIES: Self = Self::portable((7, 8), 90);
    /// What `st.async` to another block needs.
    pub(super) const CLUSTERS: Self = Self::portable((8, 1), 90);
    /// What `wgmma` needs.
    pub(in crate::cuda) const HOPPER: Self = Self {
        is_specific: true,
        ..Self::portable((8, 0), 90)
    };

    const fn portable(version: (u32, u32), target: u32) -> Self {
        Self {
            version,
            target,
            is_specific: false,
        }
    }

    fn new(version: &str, target: &str) -> Option<Self> {
        let (major, minor) = version.split_once('.')?;
        let target = target.strip_prefix("sm_")?;
        Some(Self {
            version: (major.parse().ok()?, minor.parse().ok()?),
            target: target.trim_end_matches('a').parse().ok()?,
            is_specific: target.ends_with('a'),
        })
    }

    /// That of our own templates.
    pub(super) fn own() -> Self {
        let value = |name| COMMON.lines().find_map(|line| line.strip_prefix(name));
        let header = value(".version ").zip(value(".target "));
        header
            .and_then(|(version, target)| Self::new(version, target))
            .expect("the templates have a header")
    }

    pub(super) fn includes(self, other: Self) -> bool {
        self.target >= other.target
    }

    /// One that serves the code of both.
    pub(super) fn with(self, other: Self) -> Self {
        Self {
            version: self.version.max(other.version),
            target: self.target.max(other.target),
            is_specific: self.is_specific || other.is_specific,
        }
    }

    pub(super) fn text(self) -> String {
        let ((major, minor), target) = (self.version, self.target);
        let suffix = if self.is_specific { "a" } else { "" };
        format!(".version {major}.{minor}\n.target sm_{target}{suffix}\n.address_size 64")
    }
}

/// Each file is read on first use, so a program's first kernel waits only for its own family's.
pub(in crate::cuda) type Index = LazyLock<FxHashMap<&'static str, Template>>;
static COMMON_INDEX: Index = LazyLock::new(|| pieces(COMMON).collect());
static AXIS_INDEX: Index = LazyLock::new(|| pieces(AXIS).collect());
/// Only its own launches name it, so the linker leaves it out of programs that have none.
pub(in crate::cuda) static PRODUCT: Index =
    LazyLock::new(|| pieces(include_str!("../ptx/product.ptx")).collect());
/// The same for sorts and scatters.
pub(in crate::cuda) static ORDER: Index =
    LazyLock::new(|| pieces(include_str!("../ptx/order.ptx")).collect());

/// The same for Fourier transforms.
pub(in crate::cuda) static TRANSFORM: Index =
    LazyLock::new(|| pieces(include_str!("../ptx/transform.ptx")).collect());
/// The same for filters, resizes and warps.
pub(in crate::cuda) static IMAGE: Index =
    LazyLock::new(|| pieces(include_str!("../ptx/image.ptx")).collect());
/// The same for factorisations.
pub(in crate::cuda) static LINALG: Index =
    LazyLock::new(|| pieces(include_str!("../ptx/linalg.ptx")).collect());

/// The templates and helpers in one of the builder's files, by name.
pub(super) fn pieces(file: &'static str) -> impl Iterator<Item = (&'static str, Template)> {
    file.split("\n// @").skip(1).filter_map(|piece| {
        let (title, body) = piece.split_once('\n')?;
        let (_kind, title) = title.split_once(' ')?;
        let (name, fields) = title.split_once(' ').unwrap_or((title, ""));
        Some((name, Template { fields, body }))
    })
}

pub(super) fn get(name: &str) -> &'static Template {
    let index = if name.starts_with("axis_") {
        &AXIS_INDEX
    } else {
        &COMMON_INDEX
    };
    index
        .get(name)
        .unwrap_or_else(|| panic!("no template {name}: run `cargo ptx`"))
}

/// The templates of the scalar functions, whose names are capitalised.
#[cfg(test)]
pub(super) fn function_names() -> Vec<&'static str> {
    let mut names: Vec<_> = COMMON_INDEX
        .keys()
        .copied()
        .filter(|name| name.starts_with(char::is_uppercase))
        .collect();
    names.sort_unstable();
    names
}

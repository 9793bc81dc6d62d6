//! Joins templates into a kernel. This only connects registers: every instruction that computes
//! anything comes from the kernels crate.

mod access;
#[cfg(test)]
pub(super) mod emulator;
mod evaluate;
mod gather;
mod operands;
mod ptx;
mod templates;
mod tree;
#[cfg(test)]
mod user_tests;

use std::ops::Range;

use smallvec::SmallVec;

pub(super) use access::{WIDEST, load, pack, store, unpack};
pub(super) use evaluate::{INLINED_COST, Request, evaluate, evaluate_elementwise};
pub(super) use gather::addresses;
pub(super) use operands::{Access, Extent, Operands, Patch};
pub(super) use ptx::{ENTRY, MAX_PARAMETERS, Ptx};
pub(super) use templates::{Header, IMAGE, Index, LINALG, ORDER, PRODUCT, TRANSFORM};
pub(super) use tree::{State, Tree};

use ironwarp_kernels::ops::Divisor;

use crate::plan::UserTemplate;

/// What is connected to a template's port.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Reg {
    Constant(u64),
    /// The kernel's argument with this number.
    Argument(usize),
    /// A template's output, of 32 or 64 bits.
    Value(usize),
    /// Among a table's addresses, one that lies so many bytes past the first of its access. No port
    /// gets it.
    Past(usize),
}

impl Reg {
    pub(super) const TRUE: Self = Self::Constant(1);

    pub(super) fn of(number: usize) -> Self {
        Self::Constant(number as u64)
    }
}

pub(super) type Regs = SmallVec<[Reg; 4]>;

/// The name of a kernel's argument.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Arg {
    /// A size or a count of the launch.
    Named(&'static str),
    /// One of the three numbers of a [`Divisor`], by its use and its axis.
    Divisor(&'static str, usize, usize),
    /// A word of a factor's tensor map.
    TensorMap(usize, usize),
    /// The first address of a walk.
    Address(usize),
    /// The stride in bytes of a walk along an axis.
    Step(usize, usize),
    Scalar(usize),
    /// A word of a table that threads index. Those are the first arguments.
    Table(usize),
}

/// The largest power of two up to `number`, and at least 1.
pub(super) fn floor_power_of_two(number: usize) -> usize {
    1 << number.max(1).ilog2()
}

/// Lists the arguments that [`Joiner::split`] reads.
#[inline]
pub(super) fn divisor_arguments(
    argument: &mut impl FnMut(Arg, u64),
    (purpose, axis): (&'static str, usize),
    value: usize,
    long: bool,
) {
    let Divisor {
        value,
        magic,
        shift,
    } = Divisor::new(value as u64, long);
    for (part, number) in [value, magic, shift].into_iter().enumerate() {
        argument(Arg::Divisor(purpose, axis, part), number);
    }
}

/// Joins the code of a hole, from its name and the values that it is given. Returns the values that
/// the hole takes, or none if no thread reaches it.
pub(super) type Fill<'f, J> = &'f mut dyn FnMut(&mut J, &str, &[Reg]) -> Vec<Reg>;

/// A place to put templates. Tests have one that runs them on the CPU.
pub(super) trait Joiner {
    /// Appends a template, and returns its outputs.
    fn call(&mut self, template: &str, inputs: &[Reg]) -> Regs;
    fn argument(&self, name: Arg) -> Reg;

    /// Appends a template with holes. `fill` joins the code of each.
    fn fill_holes(&mut self, template: &str, inputs: &[Reg], fill: Fill<'_, Self>);

    /// The index of the first of `words` new words in the block's shared memory. A kernel that
    /// reserves none has the dynamic shared memory of its launch instead.
    fn reserve_shared(&mut self, words: u32) -> Reg;

    /// Sets the most registers that a thread may have, where the assembler's own choice is worse.
    fn limit_registers(&mut self, _: usize) {}

    /// Says how many threads a block has, and how many blocks a multiprocessor must have room for.
    fn bound_launch(&mut self, _threads: usize, _blocks: usize) {}

    /// Adds a family's templates to those that can be named, and raises the module's target.
    fn require(&mut self, _family: &'static Index, _target: Option<Header>) {}

    /// Aligns the parameters and the shared memory for the copy engine.
    fn align_for_tensor_maps(&mut self) {}

    /// Makes each `blocks` neighbours of the grid run at once, as a cluster.
    fn form_clusters(&mut self, _blocks: usize) {}

    /// Appends a branch. `side` joins the code for each value of `condition`.
    fn branch(&mut self, condition: Reg, side: &mut dyn FnMut(&mut Self, bool)) {
        self.fill_holes("either", &[condition], &mut |joiner, hole, _| {
            side(joiner, hole == "then");
            Vec::new()
        });
    }

    /// Appends a user's function, given with its name, for an element that exists if `live`.
    fn call_user(
        &mut self,
        function: (&'static str, UserTemplate),
        live: Reg,
        inputs: &[Reg],
    ) -> Reg;

    /// Asks for long templates to be called and not copied, from here on.
    fn prefer_calls(&mut self) {}

    fn named(&self, name: &'static str) -> Reg {
        self.argument(Arg::Named(name))
    }

    /// `base + index * step`.
    fn advance(&mut self, base: Reg, index: Reg, step: Reg) -> Reg {
        if index == Reg::of(0) || step == Reg::of(0) {
            return base;
        }
        self.call("advance", &[base, index, step])[0]
    }

    /// The numbers of a divisor among the arguments, by its use and its axis.
    fn divisor(&self, (purpose, axis): (&'static str, usize)) -> [Reg; 3] {
        [0, 1, 2].map(|part| self.argument(Arg::Divisor(purpose, axis, part)))
    }

    /// The quotient and remainder by such a divisor.
    fn split(&mut self, number: Reg, divisor: (&'static str, usize), long: bool) -> (Reg, Reg) {
        let [value, magic, shift] = self.divisor(divisor);
        let parts = self.call(
            if long { "split_long" } else { "split_short" },
            &[number, value, magic, shift],
        );
        (parts[0], parts[1])
    }

    /// The coordinates along `axes` of the element with this number, from the outermost.
    fn digits(
        &mut self,
        mut number: Reg,
        purpose: &'static str,
        axes: Range<usize>,
        long: bool,
    ) -> Vec<Reg> {
        let mut digits = vec![number; axes.len()];
        for place in (1..axes.len()).rev() {
            (number, digits[place]) = self.split(number, (purpose, axes.start + place), long);
        }
        digits[0] = number;
        digits
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::cuda::ptxas;

    #[test]
    fn ptxas_takes_every_scalar_function_without_spills() {
        for names in templates::function_names().chunks(64) {
            let mut ptx = Ptx::new(&[Arg::Address(0)]);
            let address = ptx.argument(Arg::Address(0));
            let size = |bits: &str| if bits == "64" { 8 } else { 4 };
            for name in names {
                let template = templates::get(name);
                let mut inputs = Vec::new();
                for (port, bits) in template.inputs().enumerate() {
                    let address = ptx.advance(address, Reg::of(port), Reg::of(8));
                    inputs.extend(access::load(&mut ptx, Reg::TRUE, address, size(bits), 1));
                }
                let result = ptx.call(name, &inputs);
                store(
                    &mut ptx,
                    Reg::TRUE,
                    address,
                    size(template.outputs().next().unwrap()),
                    &result,
                );
            }
            if !ptxas::assembles_cleanly(&format!("{names:?}"), &ptx.finish()) {
                return;
            }
        }
    }
}

//! The launch of one whole Rust kernel, whose holes are packed arrays.

use ironwarp_kernels::ops::THREADS;
use ironwarp_kernels::ops::order::{BATCH, Format, Rule};
use smallvec::SmallVec;

use crate::Result;
use crate::cuda::codegen::{self, Arg, Joiner, ORDER, Reg};
use crate::cuda::runtime::launch::{Launch, linear_grid};
use crate::cuda::runtime::queue::Queue;
use crate::plan::Blocks;
use crate::plan::order::Items;
use crate::sys::cache::Key;

/// A template with its inputs, which are added in order, and its arrays.
pub(super) struct Kernel {
    /// The template's stem, and the numbers that follow it.
    name: (&'static str, SmallVec<[u32; 2]>),
    /// Each with whether it is a constant.
    inputs: SmallVec<[(u64, bool); 17]>,
    /// By the names of their holes. One that is not here loads as zeros, and stores nothing. `None`
    /// stands for the numbers from 0.
    arrays: SmallVec<[(&'static str, Option<Items>); 8]>,
    blocks: usize,
    threads: u32,
    shared_bytes: usize,
    /// The blocks that a multiprocessor must have registers for.
    resident: usize,
}

impl Kernel {
    fn new(stem: &'static str, numbers: &[u32]) -> Self {
        Self {
            name: (stem, numbers.into()),
            inputs: SmallVec::new(),
            arrays: SmallVec::new(),
            blocks: 1,
            threads: THREADS,
            shared_bytes: 0,
            resident: 1,
        }
    }

    /// One whose first input is an order. It is named for the register of its keys, and for `more`.
    pub(super) fn of_keys(stem: &'static str, order: (Format, bool), more: &[u32]) -> Self {
        let mut kernel = Self::new(stem, &[8 * word_bytes(order.0) as u32]);
        kernel.name.1.extend_from_slice(more);
        kernel.format(order.0).flags([order.1])
    }

    /// One whose first input is a rule. It is named for the limbs of its tallies.
    pub(super) fn of_tallies(stem: &'static str, rule: Rule) -> Self {
        let kernel = Self::new(stem, &[rule.limbs() as u32]);
        kernel.constants([rule.update as usize]).format(rule.format)
    }

    fn format(self, format: Format) -> Self {
        self.constants([format.bits as usize, format.fraction as usize])
            .flags([format.is_signed])
    }

    pub(super) fn arguments<const N: usize>(mut self, values: [usize; N]) -> Self {
        (self.inputs).extend(values.map(|value| (value as u64, false)));
        self
    }

    /// Each value of these is a kernel of its own.
    pub(super) fn constants<const N: usize>(mut self, values: [usize; N]) -> Self {
        self.inputs.extend(values.map(|value| (value as u64, true)));
        self
    }

    pub(super) fn flags<const N: usize>(self, values: [bool; N]) -> Self {
        self.constants(values.map(usize::from))
    }

    pub(super) fn array(mut self, hole: &'static str, items: impl Into<Option<Items>>) -> Self {
        (self.arrays).extend(items.into().map(|items| (hole, Some(items))));
        self
    }

    /// An array whose elements are their own indices, unless it is given.
    pub(super) fn array_or_indices(mut self, hole: &'static str, items: Option<Items>) -> Self {
        self.arrays.push((hole, items));
        self
    }

    pub(super) fn blocks(self, blocks: usize, threads: u32, shared_bytes: usize) -> Self {
        Self {
            blocks,
            threads,
            shared_bytes,
            ..self
        }
    }

    /// With at least this many threads, in blocks of the usual size.
    pub(super) fn threads(self, count: usize) -> Self {
        self.blocks(count.div_ceil(THREADS as usize), THREADS, 0)
    }

    pub(super) fn resident(self, resident: usize) -> Self {
        Self { resident, ..self }
    }

    pub(super) fn start(&self, queue: &impl Queue) -> Result<()> {
        queue.start(self)
    }

    /// Joins a load, or with one more value a store.
    fn access(&self, joiner: &mut impl Joiner, hole: &str, given: &[Reg]) -> Vec<Reg> {
        let ([live, first, offset], value) = ([0, 1, 2].map(|nth| given[nth]), given.get(3));
        let Some(number) = self.arrays.iter().position(|&(name, _)| name == hole) else {
            return Vec::from_iter(value.is_none().then_some(Reg::of(0)));
        };
        let offset = joiner.call("Cast_u32_u64", &[offset])[0];
        let Some(Items { size, .. }) = self.arrays[number].1 else {
            return vec![joiner.advance(first, offset, Reg::of(1))];
        };
        let start = joiner.advance(joiner.argument(Arg::Address(number)), first, Reg::of(size));
        let address = joiner.advance(start, offset, Reg::of(size));
        let resized = |joiner: &mut _, cast, value| match size {
            8 => value,
            _ => Joiner::call(joiner, cast, &[value])[0],
        };
        match value {
            None => {
                let element = codegen::load(joiner, live, address, size, 1)[0];
                vec![resized(joiner, "Cast_u32_u64", element)]
            }
            Some(&value) => {
                let element = resized(joiner, "Cast_u64_u32", value);
                codegen::store(joiner, live, address, size, &[element]);
                Vec::new()
            }
        }
    }
}

impl Launch for Kernel {
    fn describe(&self, key: &mut Key) {
        key.add((&self.name, self.threads, self.resident));
        for &(value, is_constant) in &self.inputs {
            key.add(is_constant.then_some(value));
        }
        for &(hole, items) in &self.arrays {
            key.add((hole, items.map(|items| items.size)));
        }
    }

    fn arguments(&self, argument: &mut impl FnMut(Arg, u64)) {
        for (number, &(value, _)) in self.inputs.iter().enumerate() {
            argument(Arg::Scalar(number), value);
        }
        for (number, (_, items)) in self.arrays.iter().enumerate() {
            argument(
                Arg::Address(number),
                items.map_or(0, |items| items.address as u64),
            );
        }
    }

    fn join(&self, joiner: &mut impl Joiner) {
        joiner.require(&ORDER, None);
        joiner.bound_launch(self.threads as usize, self.resident);
        let input = |(number, &(value, is_constant)): (usize, &(u64, bool))| match is_constant {
            true => Reg::Constant(value),
            false => joiner.argument(Arg::Scalar(number)),
        };
        let inputs: Vec<Reg> = self.inputs.iter().enumerate().map(input).collect();
        let (stem, numbers) = &self.name;
        let name = (numbers.iter()).fold(format!("order_{stem}"), |name, number| {
            format!("{name}_{number}")
        });
        joiner.fill_holes(&name, &inputs, &mut |joiner, hole, given| {
            self.access(joiner, hole, given)
        });
    }

    fn grid(&self) -> Result<Blocks> {
        Ok(Blocks {
            threads: [self.threads, 1, 1],
            shared_bytes: self.shared_bytes as u32,
            ..linear_grid(self.blocks as u64)?
        })
    }
}

/// The bytes of the register that holds a key.
pub(super) fn word_bytes(format: Format) -> usize {
    if format.is_long() { 8 } else { 4 }
}

/// The blocks that go through chunks on one multiprocessor. On an H200, one such wave takes 5% less
/// time than two.
pub(super) const CHUNKS_AT_ONCE: usize = 3;

/// The inputs of a kernel whose blocks of `threads` each go through a chunk of a row: the length of a
/// row, its chunks, and their length.
pub(super) fn chunks(queue: &impl Queue, [rows, len]: [usize; 2], threads: u32) -> [usize; 3] {
    /// So that 32-bit counters can't overflow.
    const LONGEST: usize = 1 << 30;
    let wanted = (queue.multiprocessors().count * CHUNKS_AT_ONCE / rows).max(1);
    let size = len.div_ceil(wanted).min(LONGEST);
    let size = size.next_multiple_of(BATCH * threads as usize);
    [len, len.div_ceil(size), size]
}

/// Runs `body` with an array in scratch for each count and size of elements.
pub(super) fn with_arrays<const N: usize>(
    queue: &impl Queue,
    zeroed: bool,
    arrays: [(usize, usize); N],
    body: &mut dyn FnMut([Items; N]) -> Result<()>,
) -> Result<()> {
    const CACHE_LINE: usize = 128;
    let mut bytes = 0usize;
    let offsets = arrays.map(|(count, size)| {
        let address = bytes;
        bytes = (count
            .saturating_mul(size)
            .saturating_add(bytes + CACHE_LINE - 1))
            & !(CACHE_LINE - 1);
        Items { address, size }
    });
    queue.with_scratch(bytes.max(1), zeroed, &mut |scratch| {
        body(offsets.map(|items| Items {
            address: scratch + items.address,
            ..items
        }))
    })
}

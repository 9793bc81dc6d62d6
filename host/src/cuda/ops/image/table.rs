//! Words that threads index: among a kernel's parameters, or if they are too many, in scratch memory.

use ironwarp_kernels::ops::THREADS;

use crate::Result;
use crate::cuda::codegen::{self, Arg, IMAGE, Joiner, MAX_PARAMETERS, Reg};
use crate::cuda::runtime::launch::{Launch, linear_grid};
use crate::cuda::runtime::queue::Queue;
use crate::plan::Blocks;
use crate::sys::cache::Key;

/// Each is another kernel, and a longer one takes longer to launch.
const SIZES: [usize; 4] = [0, 32, 128, 390];

#[derive(Clone, Copy)]
pub(super) enum Table<'w> {
    /// Padded to a size.
    Parameters(&'w [u64], usize),
    At(usize),
}

impl<'w> Table<'w> {
    /// Runs `body` with a table of `words`, for a launch that has so many `others` arguments.
    pub(super) fn with(
        queue: &impl Queue,
        words: &'w [u64],
        others: usize,
        body: &mut dyn FnMut(Self) -> Result<()>,
    ) -> Result<()> {
        let fits =
            |&size: &usize| size >= words.len() && (size == 0 || size + others <= MAX_PARAMETERS);
        if let Some(size) = SIZES.into_iter().find(fits) {
            return body(Self::Parameters(words, size));
        }
        // A copy from the host would wait, and could not be part of a graph.
        queue.with_scratch(size_of_val(words), false, &mut |address| {
            for (nth, words) in words.chunks(THREADS as usize).enumerate() {
                queue.start(&Fill {
                    words,
                    address: address + nth * size_of::<[u64; THREADS as usize]>(),
                })?;
            }
            body(Self::At(address))
        })
    }

    /// What a kernel depends on.
    pub(super) fn kind(&self) -> Option<usize> {
        match *self {
            Self::Parameters(_, size) => Some(size),
            Self::At(_) => None,
        }
    }

    /// They must be the launch's first.
    pub(super) fn arguments(&self, argument: &mut impl FnMut(Arg, u64)) {
        match *self {
            Self::Parameters(words, size) => (0..size)
                .for_each(|nth| argument(Arg::Table(nth), words.get(nth).copied().unwrap_or(0))),
            Self::At(address) => argument(Arg::Named("table"), address as u64),
        }
    }

    /// A field of the `nth` entry of `size` words.
    pub(super) fn word(
        &self,
        joiner: &mut impl Joiner,
        nth: Reg,
        size: usize,
        field: usize,
    ) -> Reg {
        if let Self::Parameters(..) = self {
            return joiner.call("image_argument", &[nth, Reg::of(size), Reg::of(field)])[0];
        }
        let first = joiner.advance(joiner.named("table"), Reg::of(field), Reg::of(8));
        let address = joiner.call("image_advance", &[first, nth, Reg::of(8 * size)])[0];
        codegen::load(joiner, Reg::TRUE, address, 8, 1)[0]
    }
}

/// A block that stores its parameters.
struct Fill<'w> {
    words: &'w [u64],
    address: usize,
}

impl Fill<'_> {
    fn table(&self) -> Table<'_> {
        Table::Parameters(self.words, THREADS as usize)
    }
}

impl Launch for Fill<'_> {
    fn describe(&self, key: &mut Key) {
        key.add("table");
    }

    fn arguments(&self, argument: &mut impl FnMut(Arg, u64)) {
        self.table().arguments(argument);
        argument(Arg::Address(0), self.address as u64);
        argument(Arg::Named("words"), self.words.len() as u64);
    }

    fn join(&self, joiner: &mut impl Joiner) {
        joiner.require(&IMAGE, None);
        let nth = joiner.call("image_thread", &[])[0];
        let (word, live) = (
            self.table().word(joiner, nth, 1, 0),
            joiner.call("Less_u32", &[nth, joiner.named("words")])[0],
        );
        let address = joiner.call(
            "image_advance",
            &[joiner.argument(Arg::Address(0)), nth, Reg::of(8)],
        )[0];
        codegen::store(joiner, live, address, 8, &[word]);
    }

    fn grid(&self) -> Result<Blocks> {
        linear_grid(1)
    }
}

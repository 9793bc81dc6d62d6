//! Lines cut into chunks, and a launch over them.

use std::hash::Hash;

use ironwarp_kernels::ops::Divisor;
use ironwarp_kernels::scalar::DType;
use smallvec::SmallVec;

use super::block::{Block, Pass, access, packs_lines};
use crate::Result;
use crate::cuda::codegen::{Access, Arg, Joiner, Operands, Reg, divisor_arguments};
use crate::cuda::runtime::launch::{Launch, linear_grid};
use crate::plan::{Blocks, Lines, Source, Walk};
use crate::sys::cache::Key;

/// A thread's whole lines, one after another in memory.
const PACKED: Access = Access::Interleaved {
    back_rows: false,
    back_lanes: false,
    aligned: true,
};

/// A pass, and the chunks that its blocks take.
pub(super) struct Tiling<'p> {
    pub(super) pass: Pass<'p>,
    pub(super) block: Block,
    pub(super) turns: usize,
    /// The elements between one run of a thread and its next.
    pub(super) turn_step: usize,
    /// The chunks of a line, each of which has a block.
    pub(super) chunks: usize,
    /// Whether indices need 64-bit division.
    pub(super) long: bool,
    pub(super) operands: Operands,
}

impl<'p> Tiling<'p> {
    pub(super) fn new(pass: Pass<'p>, block: Block, turns: usize) -> Self {
        let lines = pass.lines;
        let (across, along) = (lines.kept - 1, lines.nest.rank - 1);
        let (axes, count) = match block.shape.across_first {
            true => ((along, across), block.width),
            false => ((across, along), block.piece),
        };
        let choose = |walk: &Walk, is_input| match access(lines, walk, is_input, axes.1, count) {
            Access::Single if block.shape.across_first && !pass.is_small => {
                let is_one_piece = block.is_whole && block.piece == lines.len();
                if is_one_piece && block.width > 1 && packs_lines(lines, walk, block.width) {
                    PACKED
                } else if block.piece.is_power_of_two()
                    && access(lines, walk, is_input, along, block.piece) == Access::Lanes
                {
                    Access::Rows
                } else {
                    Access::Single
                }
            }
            access => access,
        };
        Self {
            pass,
            block,
            turns,
            turn_step: block.shape.turn_step() as usize,
            chunks: lines.len().div_ceil(block.turn_len() * turns),
            long: lines.nest.rank > 2
                && lines.count().max(lines.len()) as u64 >= Divisor::SHORT_LIMIT,
            operands: Operands::new(&lines.nest, axes, choose),
        }
    }

    /// The same chunks, of lines that have other walks.
    pub(super) fn over<'q>(&self, lines: &'q Lines) -> Tiling<'q>
    where
        'p: 'q,
    {
        Tiling::new(Pass { lines, ..self.pass }, self.block, self.turns)
    }

    /// Room for a value of `size` bytes for each chunk of each line, in whole cache lines.
    pub(super) fn bytes_for_chunks(&self, size: usize) -> usize {
        let values = self.pass.lines.count() * self.chunks;
        values.div_ceil(128).saturating_mul(128 * size)
    }

    /// A value for each chunk of each line. Along the last axis, its coordinate is the chunk.
    pub(super) fn walk_over_chunks(&self, dtype: DType, address: usize) -> Walk {
        let Lines { nest, kept } = self.pass.lines;
        let mut walk = Walk {
            source: Source::Memory(dtype),
            address,
            strides: Default::default(),
        };
        let across_first = self.block.shape.across_first;
        let mut stride = if across_first { 1 } else { self.chunks };
        for axis in (0..*kept).rev().filter(|&axis| nest.extents[axis] > 1) {
            walk.strides[axis] = stride as isize;
            stride *= nest.extents[axis];
        }
        walk.strides[nest.rank - 1] = if across_first { stride as isize } else { 1 };
        walk
    }

    /// The lines of a later pass, whose elements are these chunks.
    pub(super) fn lines_of_chunks(&self, inputs: &[Walk], outputs: &[Walk]) -> Lines {
        let mut lines = self.pass.lines.clone();
        let Lines { nest, kept } = &mut lines;
        nest.walks = inputs.iter().chain(outputs).copied().collect();
        nest.inputs = inputs.len();
        nest.extents[nest.rank - 1] = self.chunks;
        let order: SmallVec<[usize; 16]> = (0..*kept).chain([nest.rank - 1]).collect();
        nest.reorder(&order);
        lines
    }

    /// These lines with other walks after their inputs: more inputs, and then the outputs.
    pub(super) fn lines_with(&self, inputs: &[Walk], outputs: &[Walk]) -> Lines {
        let mut lines = self.pass.lines.clone();
        let nest = &mut lines.nest;
        nest.walks.truncate(nest.inputs);
        nest.walks.extend(inputs.iter().chain(outputs).copied());
        nest.inputs += inputs.len();
        lines
    }

    /// The registers of a kernel's `BlockShape`.
    pub(super) fn shape(&self, joiner: &impl Joiner) -> [Reg; 3] {
        let Block {
            shape, flexible, ..
        } = self.block;
        let along_bits = match flexible {
            true => joiner.named("along_bits"),
            false => Reg::Constant(shape.along_bits.into()),
        };
        [
            along_bits,
            Reg::of(shape.across_first.into()),
            Reg::of(self.block.run()),
        ]
    }

    /// The turns, if they are part of the kernel. One that loops has them as an argument, unless there
    /// is only one: the loop's registers would cost a `gemv` of short columns 16%. A plain line and a
    /// small pass keep one kernel for any length.
    fn constant_turns<K: AxisKernel>(&self) -> Option<usize> {
        let is_fitted = !self.pass.is_small && !self.pass.is_one_plain_line();
        (!K::LOOPS || (self.turns == 1 && is_fitted)).then_some(self.turns)
    }

    /// The registers of a kernel's `Grid`. Without a number, the block goes by its index.
    pub(super) fn grid<K: AxisKernel>(
        &self,
        joiner: &mut impl Joiner,
        block: Option<Reg>,
    ) -> Vec<Reg> {
        let turns = (self.constant_turns::<K>()).map_or_else(|| joiner.named("turns"), Reg::of);
        let mut grid = vec![block.unwrap_or_else(|| joiner.call("axis_block", &[])[0])];
        grid.extend(self.shape(joiner));
        grid.extend(joiner.divisor(("block", 0)));
        grid.extend([turns, joiner.named("lines"), joiner.named("len")]);
        grid.push(Reg::of(self.block.has_inside.into()));
        grid
    }
}

/// One of the kernels that work along lines. Its hash tells its variants apart.
pub(super) trait AxisKernel: Hash {
    const NAME: &'static str;
    /// Whether it loops over its turns. Otherwise they are unrolled.
    const LOOPS: bool;

    /// Joins the kernel, and fills its holes.
    fn join(&self, tiling: &Tiling<'_>, joiner: &mut impl Joiner);

    /// Lists its own arguments.
    fn arguments(&self, _: &Tiling<'_>, _: &mut impl FnMut(&'static str, usize)) {}

    /// The chunks of each line that get a block.
    fn chunks(&self, tiling: &Tiling<'_>) -> usize {
        tiling.chunks
    }

    /// Its grid, where that is not a block for each chunk of each group of lines.
    fn own_grid(&self) -> Option<Blocks> {
        None
    }
}

impl<K: AxisKernel> Launch for (&Tiling<'_>, K) {
    fn describe(&self, key: &mut Key) {
        let (tiling, kernel) = self;
        let form = (
            tiling.block,
            tiling.pass.lines.kept,
            tiling.long,
            tiling.constant_turns::<K>(),
            (!tiling.block.flexible).then_some(tiling.turn_step),
            &tiling.operands,
        );
        key.add((K::NAME, form, kernel, tiling.pass.program));
    }

    fn arguments(&self, argument: &mut impl FnMut(Arg, u64)) {
        let (tiling, kernel) = self;
        let (lines, block) = (tiling.pass.lines, tiling.block);
        let mut named = |name, value: usize| argument(Arg::Named(name), value as u64);
        named("lines", lines.count() / block.width);
        named("len", lines.len());
        named("turns", tiling.turns);
        named("turn_step", tiling.turn_step);
        named("along_bits", block.shape.along_bits as usize);
        kernel.arguments(tiling, &mut named);
        let minor = match block.shape.across_first {
            true => block.groups(lines),
            false => tiling.chunks,
        };
        divisor_arguments(argument, ("block", 0), minor, false);
        for axis in (1..lines.nest.rank).filter(|&axis| axis != lines.kept) {
            divisor_arguments(
                argument,
                ("axis", axis),
                lines.nest.extents[axis],
                tiling.long,
            );
        }
        (tiling.operands).arguments(&lines.nest, tiling.pass.scalars, argument);
    }

    fn join(&self, joiner: &mut impl Joiner) {
        self.1.join(self.0, joiner);
    }

    fn grid(&self) -> Result<Blocks> {
        let (tiling, kernel) = self;
        let blocks = tiling.block.groups(tiling.pass.lines) * kernel.chunks(tiling);
        (kernel.own_grid()).map_or_else(|| linear_grid(blocks as u64), Ok)
    }
}

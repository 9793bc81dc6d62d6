//! The arguments and the body of an elementwise kernel.

use super::geometry::MapLaunch;
use crate::Result;
use crate::cuda::codegen::{self, Arg, Extent, Joiner, Patch, Reg, divisor_arguments};
use crate::cuda::runtime::cache::Key;
use crate::cuda::runtime::launch::{Launch, linear_grid};
use crate::plan::Blocks;

impl Launch for MapLaunch<'_> {
    #[inline]
    fn describe(&self, key: &mut Key) {
        key.add(("map", &self.form, self.plan.program));
    }

    fn arguments(&self, argument: &mut impl FnMut(Arg, u64)) {
        let (nest, form) = (&self.plan.nest, &self.form);
        let inner = nest.rank - 1;
        let width = self.columns * form.lanes;
        let mut named = |name, value: usize| argument(Arg::Named(name), value as u64);
        named("rim", self.grid.rim as usize);
        named("patches", self.grid.patches as usize);
        named("head", self.head);
        named("width", width);

        let mut body = nest.extents;
        body[inner] = self.columns;
        if nest.rank > 1 {
            body[inner - 1] /= form.rows;
        }
        if let Some(side) = form.tiled {
            named("row_bits", self.tile.row_bits as usize);
            named("run_bits", self.tile.run_bits as usize);
            let (rows, columns) = self.tile.extents();
            for (axis, side, [tile, limit]) in
                [(side, rows, TILE_ROWS), (inner, columns, TILE_COLUMNS)]
            {
                named(tile, side as usize);
                named(limit, body[axis]);
                body[axis] = body[axis].div_ceil(side as usize);
            }
        }
        for (axis, &count) in body[..nest.rank].iter().enumerate().skip(1) {
            divisor_arguments(argument, ("body", axis), count, form.long);
            if form.lanes > 1 {
                let extent = nest.extents[axis] - if axis == inner { width } else { 0 };
                divisor_arguments(argument, ("rim", axis), extent, form.long);
            }
        }
        form.operands.arguments(nest, self.plan.scalars, argument);
    }

    fn join(&self, ptx: &mut impl Joiner) {
        let inputs = [
            ptx.named("rim"),
            ptx.named("patches"),
            Reg::of(self.form.unroll),
        ];
        ptx.fill_holes("map", &inputs, &mut |ptx, hole, given| {
            match hole {
                "patches" => self.join_patches(ptx, given[0]),
                _ => self.join_rim(ptx, given[0]),
            }
            Vec::new()
        });
    }

    fn grid(&self) -> Result<Blocks> {
        linear_grid(self.grid.blocks())
    }
}

/// The names of a tile's side and of the body's, in patches.
const TILE_ROWS: [&str; 2] = ["tile_rows", "patch_rows"];
const TILE_COLUMNS: [&str; 2] = ["tile_columns", "patch_columns"];

impl MapLaunch<'_> {
    fn digits(&self, joiner: &mut impl Joiner, index: Reg, purpose: &'static str) -> Vec<Reg> {
        joiner.digits(index, purpose, 0..self.form.operands.rank, self.form.long)
    }

    /// The first column of the body in the row at `outer`.
    fn head(&self, joiner: &mut impl Joiner, outer: &[Reg]) -> Reg {
        if !self.form.drifts {
            return joiner.named("head");
        }
        let output = self.plan.nest.inputs;
        let size = self.form.operands.forms[output].source.size();
        let row = self.form.operands.address(joiner, output, outer);
        joiner.call(
            "head_of_row",
            &[row, Reg::of(size), Reg::of(self.form.lanes)],
        )[0]
    }

    pub(super) fn join_rim(&self, joiner: &mut impl Joiner, element: Reg) {
        if self.form.lanes == 1 {
            return;
        }
        let inner = self.form.operands.rank - 1;
        let mut coordinates = self.digits(joiner, element, "rim");
        let head = self.head(joiner, &coordinates[..inner]);
        coordinates[inner] = joiner.call(
            "rim_column",
            &[coordinates[inner], head, joiner.named("width")],
        )[0];
        self.compute(joiner, &[Patch::at(coordinates, Reg::TRUE)], Extent::ONE);
    }

    pub(super) fn join_patches(&self, joiner: &mut impl Joiner, first: Reg) {
        let mut patches = vec![self.locate(joiner, first, Reg::TRUE)];
        for nth in 1..self.form.unroll {
            let found = joiner.call("nth_patch", &[first, Reg::of(nth), joiner.named("patches")]);
            patches.push(self.locate(joiner, found[0], found[1]));
        }
        self.compute(
            joiner,
            &patches,
            Extent {
                rows: self.form.rows,
                lanes: self.form.lanes,
            },
        );
    }

    fn locate(&self, joiner: &mut impl Joiner, index: Reg, mut live: Reg) -> Patch {
        let inner = self.form.operands.rank - 1;
        let mut coordinates;
        if let Some(side) = self.form.tiled {
            let found = joiner.call(
                "locate_in_tile",
                &[index, joiner.named("row_bits"), joiner.named("run_bits")],
            );
            coordinates = self.digits(joiner, found[0], "body");
            for (axis, offset, [tile, limit]) in
                [(side, found[1], TILE_ROWS), (inner, found[2], TILE_COLUMNS)]
            {
                let wanted = joiner.advance(offset, coordinates[axis], joiner.named(tile));
                let checked = joiner.call("within", &[wanted, joiner.named(limit), live]);
                (coordinates[axis], live) = (checked[0], checked[1]);
            }
        } else {
            coordinates = self.digits(joiner, index, "body");
        }
        if self.form.whole_rows {
            coordinates[inner - 1] = Reg::of(0);
        } else if self.form.rows > 1 {
            coordinates[inner - 1] =
                joiner.advance(Reg::of(0), coordinates[inner - 1], Reg::of(self.form.rows));
        }
        if self.form.lanes > 1 {
            let head = self.head(joiner, &coordinates[..inner]);
            coordinates[inner] = joiner.advance(head, coordinates[inner], Reg::of(self.form.lanes));
        }
        Patch::at(coordinates, live)
    }

    /// Loads all, computes, and then stores.
    fn compute<J: Joiner>(&self, joiner: &mut J, patches: &[Patch], extent: Extent) {
        let operands = &self.form.operands;
        // A patch that doesn't exist stands in for one that does, so it is loaded all the same.
        let readable: Vec<Patch> = patches
            .iter()
            .map(|patch| Patch::at(patch.coordinates.clone(), Reg::TRUE))
            .collect();
        // In a tile that one is another thread's, which a pass in place may have written already.
        // A user's function must not see such values.
        let is_real = |patch: &Patch| self.form.tiled.map_or(Reg::TRUE, |_| patch.live);
        let live: Vec<Reg> = (patches.iter())
            .flat_map(|patch| std::iter::repeat_n(is_real(patch), extent.len()))
            .collect();
        let results =
            codegen::evaluate_elementwise(joiner, self.plan.program, &live, |joiner, input| {
                let load = |patch| operands.load(joiner, input, patch, extent);
                let mut values: Vec<Reg> = readable.iter().flat_map(load).collect();
                let is_mate = || self.plan.program.block_inputs().any(|mate| mate == input);
                if self.form.shares_blocks && extent.lanes >= 4 && is_mate() {
                    values.chunks_mut(4).for_each(|four| four.fill(four[0]));
                }
                values
            });
        for (output, values) in (self.plan.nest.inputs..).zip(results) {
            for (patch, values) in patches.iter().zip(values.chunks(extent.len())) {
                operands.store(joiner, output, patch, extent, values);
            }
        }
    }
}

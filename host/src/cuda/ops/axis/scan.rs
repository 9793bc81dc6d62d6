//! Running sums: one launch whose blocks look back, or three where that would cost more.
//!
//! Other reducers share a few kernels, which have a hole for each join.

use std::hash::{Hash, Hasher};
use std::mem::discriminant;

use ironwarp_kernels::ops::axis::scan::{RUN_ACROSS, RUN_ALONG, TURNS_ACROSS, turns_at_once};
use ironwarp_kernels::ops::axis::{look_back, lookback_table, open};
use ironwarp_kernels::reducers::{Reducer as _, Sum};

use super::block::{Block, CACHE_LINE_THREADS, Pass, most_lines};
use super::fold::Fold;
use super::holes::{PLACE, padded};
use super::tiling::{AxisKernel, Tiling};
use crate::Result;
use crate::cuda::codegen::{Joiner, Reg, Tree};
use crate::cuda::runtime::queue::Queue;
use crate::plan::{Lines, Program, Reducer, Walk};

/// The words that a thread holds. With half as many, an H100 loses 4% or more.
const HELD_WORDS: usize = 64;
/// The turns of a thread in a small pass, whose kernel so compiles in a quarter of the time.
const SMALL_TURNS: usize = 4;
/// A single line of this many elements takes all its turns even so, or it would lose a fifth.
const LONG_LINE: usize = 1 << 22;
/// With more registers a thread, only one block would fit a multiprocessor. Programs of up to the
/// light cost can do with that many. Others may spill, which pays only where blocks wait for each
/// other and sums take one word.
const REGISTERS: usize = 128;
const LIGHT_COST: usize = 16;
/// The bytes before the look-back table's entries, which hold the counter of tickets.
const TABLE_START: usize = 128;

/// Where a chunk learns the sum before it.
#[derive(Clone, Copy)]
enum Carry {
    None,
    /// From the last input, by chunk.
    Given,
    /// From the blocks before it, through the table at this address.
    LookBack(usize),
}

// The address is an argument, and no part of the kernel.
impl Hash for Carry {
    fn hash<H: Hasher>(&self, state: &mut H) {
        discriminant(self).hash(state);
    }
}

#[derive(Hash)]
struct Scan<'p> {
    reducer: &'static Reducer,
    carry: Carry,
    /// What running sums go through. Without it, the kernel stores the sum before each element.
    finish: Option<&'p Program>,
}

pub(super) fn run(
    queue: &impl Queue,
    pass: Pass<'_>,
    reducer: &'static Reducer,
    finish: Option<&Program>,
) -> Result<()> {
    let whole = tiling(pass, reducer);
    let scan = |carry| Scan {
        reducer,
        carry,
        finish,
    };
    if whole.chunks == 1 {
        queue.start(&(&whole, scan(Carry::None)))
    } else if whole.block.shape.across_first {
        // With many lines in a block, looking back would cost more than reading the input twice.
        with_sums_before_chunks(queue, &whole, (reducer, None), &mut |lines| {
            queue.start(&(&whole.over(lines), scan(Carry::Given)))
        })
    } else {
        let table = (pass.lines.count()).saturating_mul(table_bytes_per_line(&whole, reducer));
        queue.with_scratch(table.saturating_add(TABLE_START), true, &mut |address| {
            queue.start(&(&whole, scan(Carry::LookBack(address))))
        })
    }
}

/// [`run`] for an aligned subtree of a longer line. `start` has the sum before it.
pub(super) fn run_from(
    queue: &impl Queue,
    pass: Pass<'_>,
    (reducer, start): (&'static Reducer, Walk),
    finish: Option<&Program>,
) -> Result<()> {
    let (whole, carry) = (tiling(pass, reducer), Carry::Given);
    let mut scan = |lines: &Lines| {
        queue.start(&(
            &whole.over(lines),
            Scan {
                reducer,
                carry,
                finish,
            },
        ))
    };
    match whole.chunks {
        1 => scan(&whole.lines_with(&[start], pass.lines.nest.outputs())),
        _ => with_sums_before_chunks(queue, &whole, (reducer, Some(start)), &mut scan),
    }
}

/// Sums each chunk and scans the totals, from `start` if there is one.
/// `body` gets the lines with those as their last input.
pub(super) fn with_sums_before_chunks(
    queue: &impl Queue,
    whole: &Tiling<'_>,
    (reducer, start): (&'static Reducer, Option<Walk>),
    body: &mut dyn FnMut(&Lines) -> Result<()>,
) -> Result<()> {
    let bytes = whole.bytes_for_chunks(reducer.item.size());
    queue.with_scratch(bytes, false, &mut |address| {
        let totals = &[whole.walk_over_chunks(reducer.item, address)];
        let lines = &whole.lines_with(&[], totals);
        queue.start(&(&whole.over(lines), Fold::to_states(reducer)))?;

        let program = &Program::copying([reducer.item]);
        let lines = &whole.lines_of_chunks(totals, totals);
        let later = whole.pass.later(program, lines);
        match start {
            Some(start) => run_from(queue, later, (reducer, start), None)?,
            None => run(queue, later, reducer, None)?,
        }

        body(&whole.lines_with(totals, whole.pass.lines.nest.outputs()))
    })
}

/// The type of its state, if it has no kernels of its own.
fn open_state(reducer: &Reducer) -> Option<&'static str> {
    let (state, _) = reducer.fields().next()?;
    (reducer.name != Sum::<f32>::NAME).then(|| state.name())
}

fn tiling<'p>(pass: Pass<'p>, reducer: &Reducer) -> Tiling<'p> {
    let (lines, is_open) = (pass.lines, open_state(reducer).is_some());
    let most = if is_open {
        1
    } else {
        most_lines(reducer.words())
    };
    // Scattered stores would cost more than scattered loads.
    let output = &lines.nest.outputs()[0];
    let (block, mut turns) = if lines.lie_side_by_side() || lines.lie_side_by_side_in(output) {
        (Block::across_lines(pass, most), TURNS_ACROSS)
    } else if let Some(block) = Block::tiny_lines(pass, most) {
        (block, 1)
    } else {
        let block = Block::along_line(pass, RUN_ALONG, pass.is_one_plain_line());
        let held = (HELD_WORDS / reducer.words()).min(4 * pass.budget());
        let is_long = block.ragged && lines.len() >= LONG_LINE;
        let (turns, least) = match pass.is_small && !is_long {
            true => (SMALL_TURNS.min(held / block.run()), 1),
            false => (held / block.run(), CACHE_LINE_THREADS),
        };
        let turns = if is_open { open::TURNS_ALONG } else { turns };
        (block.fitted(lines, turns, least).flexible_for(pass), turns)
    };
    if !block.ragged && !pass.is_small && (!is_open || block.shape.across_first) {
        turns = turns.min(block.turns_for_line(lines));
    }
    Tiling::new(pass, block, turns)
}

fn table_bytes_per_line(tiling: &Tiling<'_>, reducer: &Reducer) -> usize {
    // A launch with more chunks than this is refused.
    let entries = lookback_table::entries(tiling.chunks.min(i32::MAX as usize) as u32);
    entries as usize * 2 * reducer.item.size()
}

impl Scan<'_> {
    /// The sum before `chunk`, for each of the thread's lines.
    fn carry(
        &self,
        tiling: &Tiling<'_>,
        joiner: &mut impl Joiner,
        chunk: &[Reg],
        total: Reg,
    ) -> Vec<Reg> {
        let tree = Tree::new(self.reducer);
        match self.carry {
            Carry::None => tree.identity().repeat(tiling.block.width),
            Carry::Given => tiling.load_for_chunk(joiner, chunk),
            Carry::LookBack(_) => {
                let lines = 1 << tiling.block.shape.across_bits();
                assert_eq!(lines, 1, "a block that looks back has one line");
                let table =
                    joiner.advance(joiner.named("table"), chunk[0], joiner.named("table_step"));
                let slot = joiner.reserve_shared(look_back::SHARED_WORDS);
                let inputs = [table, joiner.named("chunks"), chunk[1], total, slot];
                let Some(state) = open_state(self.reducer) else {
                    return tree.call(joiner, "look_back", &inputs).to_vec();
                };
                let (name, mut before) = (format!("axis_open_look_back_{state}"), Vec::new());
                let inputs = [&inputs[..], &tree.identity()].concat();
                joiner.fill_holes(&name, &inputs, &mut |joiner, hole, given| {
                    if hole == "join" {
                        return tree.call(joiner, "join", given).to_vec();
                    }
                    before = given.to_vec();
                    Vec::new()
                });
                before
            }
        }
    }
}

impl AxisKernel for Scan<'_> {
    const NAME: &'static str = "scan";
    const LOOPS: bool = false;

    fn join(&self, tiling: &Tiling<'_>, joiner: &mut impl Joiner) {
        let (Block { shape, width, .. }, tree) = (tiling.block, Tree::new(self.reducer));
        let words = self.reducer.words();
        let looks_back = matches!(self.carry, Carry::LookBack(_));
        let is_light = !shape.across_first && tiling.pass.program.cost() <= LIGHT_COST;
        if is_light || (looks_back && words == 1) {
            joiner.limit_registers(REGISTERS);
        }
        let ticket = looks_back.then(|| {
            let slot = joiner.reserve_shared(1);
            joiner.call("axis_ticket", &[joiner.named("tickets"), slot])[0]
        });
        let mut inputs = tiling.grid::<Self>(joiner, ticket);
        inputs.extend([
            Reg::of(self.finish.is_some().into()),
            joiner.reserve_shared(tiling.block.shared_words(words)),
            joiner.named("turn_step"),
            joiner.named("nothing"),
        ]);

        // The variant may have room for longer runs and more turns than the launch has.
        let (variant, run, turns) = match shape.across_first {
            true => (format!("scan_across_{width}"), RUN_ACROSS, TURNS_ACROSS),
            false => (
                format!("scan_along_{}", tiling.turns),
                RUN_ALONG,
                tiling.turns,
            ),
        };
        let (used, room, identity) = (tiling.block.run() * width, run * width, tree.identity()[0]);
        let name = match open_state(self.reducer) {
            Some(state) if shape.across_first => format!("axis_open_scan_across_{state}"),
            Some(state) => format!("axis_open_scan_along_{state}"),
            None => tree.name(&variant),
        };
        joiner.fill_holes(&name, &inputs, &mut |joiner, hole, given| {
            if hole == "join" {
                return tree.call(joiner, "join", given).to_vec();
            }
            let (place, values) = given.split_at(PLACE);
            match tiling.edge_of(hole) {
                Some(("load", edge)) => {
                    let pieces = tiling.pieces(joiner, place, tiling.turns, edge);
                    let mut items =
                        padded(&tiling.evaluate(joiner, &pieces)[0], used, room, identity);
                    items.resize(turns * room, identity);
                    return items;
                }
                Some(("carry", _)) => return self.carry(tiling, joiner, place, values[0]),
                Some((_, edge)) => {
                    let turns = turns_at_once(tiling.turns, self.reducer.item.size());
                    let pieces = tiling.pieces(joiner, place, turns, edge);
                    let by_turn = values.chunks(room).take(turns);
                    let sums: Vec<Reg> = by_turn.flat_map(|sums| &sums[..used]).copied().collect();
                    match self.finish {
                        Some(finish) => tiling.finish(joiner, (finish, 0), &pieces, &sums),
                        None => tiling.store(joiner, 0, &pieces, &sums),
                    }
                }
                None => {}
            }
            Vec::new()
        });
    }

    fn arguments(&self, tiling: &Tiling<'_>, named: &mut impl FnMut(&'static str, usize)) {
        if let Carry::LookBack(address) = self.carry {
            named("tickets", address);
            named("table", address + TABLE_START);
            named("table_step", table_bytes_per_line(tiling, self.reducer));
            named("chunks", tiling.chunks);
        }
        (self.reducer.fields()).for_each(|(_, identity)| named("nothing", identity as usize));
    }
}

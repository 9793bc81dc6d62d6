//! Separable filters, in one launch with no temporary image.

use ironwarp_kernels::ops::separable::{LANES, SPAN, SeparableGrid};

use super::GpuPlan;
use crate::Result;
use crate::cuda::codegen::{self, Arg, Joiner, Reg, WIDEST, divisor_arguments, template_name};
use crate::cuda::driver::Entered;
use crate::cuda::runtime::cache::Key;
use crate::cuda::runtime::launch::{self, Launch};
use crate::plan::{Blocks, Function, SeparablePlan, Walk};

const WIDTH: usize = LANES as usize;
/// The bytes of a block's column in shared memory. More rows read less halo, but fewer blocks fit.
const COLUMN_BYTES: usize = 32;

impl GpuPlan for &SeparablePlan<'_> {
    unsafe fn queue(self, on: &Entered<'_>) -> Result<()> {
        // SAFETY: the launch touches only the plan's two images, which outlast the work.
        unsafe { launch::start(on, &SeparableLaunch::new(self)) }
    }
}

struct SeparableLaunch<'p> {
    plan: &'p SeparablePlan<'p>,
    rows: usize,
    halo: [usize; 2],
    /// Samples by which the grid starts early, so that stores are aligned.
    shift: usize,
    across: usize,
    wide_loads: bool,
    wide_stores: bool,
}

/// A thread's first row and sample of the output, and whether it stores them.
#[derive(Clone, Copy)]
struct Place {
    row: Reg,
    sample: Reg,
    stores: Reg,
}

impl Launch for SeparableLaunch<'_> {
    fn describe(&self, key: &mut Key) {
        let plan = self.plan;
        key.add((
            "filter",
            plan.source.source,
            plan.output.source,
            plan.functions.working,
            plan.channels,
        ));
        key.add((
            plan.across.len(),
            plan.down.len(),
            plan.extension,
            plan.constant.is_some(),
            self.wide_loads,
            self.wide_stores,
        ));
    }

    fn arguments(&self, argument: &mut impl FnMut(Arg, u64)) {
        let plan = self.plan;
        argument(
            Arg::Named("origin"),
            ((self.halo[0] + self.shift) as u64).wrapping_neg(),
        );
        argument(Arg::Named("samples"), plan.samples() as u64);
        argument(Arg::Named("constant"), plan.constant.unwrap_or(0));
        divisor_arguments(argument, ("block", 0), self.across, false);
        for (name, len) in [("height", plan.height), ("width", plan.width)] {
            argument(Arg::Named(name), len as u64);
            divisor_arguments(
                argument,
                (name, 0),
                plan.extension.period(len as u64).value as usize,
                true,
            );
        }
        for (number, walk) in [plan.source, plan.output].iter().enumerate() {
            argument(Arg::Address(number), walk.address as u64);
            argument(Arg::Step(number, 0), walk.step(0) as u64);
        }
        for (number, &tap) in plan.down.iter().chain(plan.across).enumerate() {
            argument(Arg::Scalar(number), tap);
        }
    }

    fn join(&self, ptx: &mut impl Joiner) {
        let mut inputs = ptx.divisor(("block", 0)).to_vec();
        inputs.extend([
            ptx.named("origin"),
            Reg::of(self.halo[0]),
            Reg::of(self.halo[1]),
            Reg::of(self.rows),
        ]);
        let found = ptx.call("locate_in_filter", &inputs);
        let place = Place {
            row: found[0],
            sample: found[1],
            stores: found[2],
        };
        // With room for the reads of the threads in the halo, whose results are dropped.
        let samples = self.halo[0] + self.rows * SPAN as usize + self.halo[1];
        ptx.reserve_shared((samples * self.words()) as u32);

        let taps = self.plan.down.len();
        let top = offset(ptx, place.row, -((taps / 2) as isize));
        let in_rows = all_inside(ptx, top, self.rows + taps - 1, "height", Reg::TRUE);
        let inside = all_inside(ptx, place.sample, WIDTH, "samples", in_rows);
        let left = offset(ptx, place.sample, -(self.halo[1] as isize));
        let is_needed = ptx.call("Less_i64", &[left, ptx.named("samples")])[0];
        ptx.branch(is_needed, &mut |ptx, is_needed| {
            if is_needed {
                ptx.branch(inside, &mut |ptx, inside| {
                    self.filter_columns(ptx, top, place.sample, inside)
                });
            }
        });
        ptx.call("barrier", &[]);
        self.filter_rows(ptx, place);
    }

    fn grid(&self) -> Result<Blocks> {
        launch::linear_grid((self.across * self.plan.height.div_ceil(self.rows)) as u64)
    }
}

fn offset(ptx: &mut impl Joiner, index: Reg, by: isize) -> Reg {
    ptx.advance(index, Reg::of(1), Reg::Constant(by as u64))
}

fn all_inside(
    ptx: &mut impl Joiner,
    first: Reg,
    count: usize,
    len: &'static str,
    also: Reg,
) -> Reg {
    ptx.call("all_inside", &[first, Reg::of(count), ptx.named(len), also])[0]
}

fn call(ptx: &mut impl Joiner, function: &Function, inputs: &[Reg]) -> Reg {
    ptx.call(&template_name(function), inputs)[0]
}

impl<'p> SeparableLaunch<'p> {
    fn new(plan: &'p SeparablePlan<'p>) -> Self {
        let halo = plan.reach().map(|samples| samples.next_multiple_of(WIDTH));
        let first = |walk: &Walk| walk.address / walk.source.size();
        let shift = first(&plan.output) % WIDTH;
        let is_wide = |walk: &Walk| {
            let unit = WIDTH.min(WIDEST / walk.source.size());
            first(walk) % unit == shift % unit && walk.strides[0] % unit as isize == 0
        };
        let stored = SeparableGrid::stored(halo.map(|samples| samples as u32)) as usize;
        Self {
            plan,
            rows: COLUMN_BYTES / plan.functions.working.size(),
            halo,
            shift,
            across: (shift + plan.samples()).div_ceil(stored),
            wide_loads: is_wide(&plan.source),
            wide_stores: is_wide(&plan.output),
        }
    }

    /// Words of a working value.
    fn words(&self) -> usize {
        self.plan.functions.working.size() / 4
    }

    /// The inputs of the templates for shared memory, for the `nth` four words from a thread's
    /// sample in `row`, less the left halo.
    fn in_shared(&self, row: usize, sample: usize, nth: usize) -> [Reg; 2] {
        [
            (row * SPAN as usize + sample) * self.words() + 4 * nth,
            WIDTH * self.words(),
        ]
        .map(Reg::of)
    }

    fn address(&self, ptx: &mut impl Joiner, operand: usize, row: Reg, sample: Reg) -> Reg {
        let size = [self.plan.source, self.plan.output][operand].source.size();
        let column = ptx.advance(ptx.argument(Arg::Address(operand)), sample, Reg::of(size));
        ptx.advance(column, row, ptx.argument(Arg::Step(operand, 0)))
    }

    /// `sum + weight * value`, where there may be no sum yet.
    fn accumulate(&self, ptx: &mut impl Joiner, sum: &mut Option<Reg>, weight: usize, value: Reg) {
        let (functions, weight) = (&self.plan.functions, ptx.argument(Arg::Scalar(weight)));
        *sum = Some(match *sum {
            None => call(ptx, functions.multiply, &[weight, value]),
            Some(sum) => call(ptx, functions.multiply_add, &[weight, value, sum]),
        });
    }

    /// The index that stands for `index` along an axis, and whether that is itself.
    fn extend(
        &self,
        ptx: &mut impl Joiner,
        index: Reg,
        axis: &'static str,
        channels: usize,
    ) -> (Reg, Reg) {
        let mut inputs = vec![
            Reg::of(self.plan.extension as usize),
            index,
            Reg::of(channels),
            ptx.named(axis),
        ];
        inputs.extend(ptx.divisor((axis, 0)));
        let found = ptx.call("extend", &inputs);
        (found[0], found[1])
    }

    /// A thread's samples of a row, where all exist.
    fn load_inside(&self, ptx: &mut impl Joiner, address: Reg) -> Vec<Reg> {
        let size = self.plan.source.source.size();
        let samples = match self.wide_loads {
            true => codegen::load(ptx, Reg::TRUE, address, size, WIDTH),
            false if size < 4 => codegen::load_unaligned(ptx, Reg::TRUE, address, size, WIDTH),
            false => (0..WIDTH)
                .flat_map(|lane| {
                    let address = offset(ptx, address, (lane * size) as isize);
                    codegen::load(ptx, Reg::TRUE, address, size, 1)
                })
                .collect(),
        };
        samples
            .into_iter()
            .map(|sample| call(ptx, self.plan.functions.widen, &[sample]))
            .collect()
    }

    /// The same near an edge, given the extended `columns`.
    fn load_extended(&self, ptx: &mut impl Joiner, row: Reg, columns: &[(Reg, Reg)]) -> Vec<Reg> {
        let (row, row_exists) = self.extend(ptx, row, "height", 1);
        let load = |&(column, column_exists): &(Reg, Reg)| {
            let address = self.address(ptx, 0, row, column);
            let sample = codegen::load(ptx, Reg::TRUE, address, self.plan.source.source.size(), 1);
            let value = call(ptx, self.plan.functions.widen, &sample);
            if self.plan.constant.is_none() {
                return value;
            }
            let exists = ptx.call("BitAnd_bool", &[row_exists, column_exists])[0];
            ptx.call(
                &format!("Select_{}", self.plan.functions.working.name()),
                &[exists, value, ptx.named("constant")],
            )[0]
        };
        columns.iter().map(load).collect()
    }

    /// Reads each row from `top` once, and leaves the block's rows in shared memory.
    fn filter_columns(&self, ptx: &mut impl Joiner, top: Reg, sample: Reg, inside: bool) {
        let (taps, size) = (self.plan.down.len(), self.plan.functions.working.size());
        let extended = |lane: usize| {
            let sample = offset(ptx, sample, lane as isize);
            self.extend(ptx, sample, "width", self.plan.channels)
        };
        let columns: Vec<_> = (0..if inside { 0 } else { WIDTH }).map(extended).collect();
        let start = self.address(ptx, 0, top, sample);
        let mut sums = vec![[None; WIDTH]; self.rows];
        for read in 0..self.rows + taps - 1 {
            let values = if inside {
                let address = ptx.advance(start, Reg::of(read), ptx.argument(Arg::Step(0, 0)));
                self.load_inside(ptx, address)
            } else {
                let row = offset(ptx, top, read as isize);
                self.load_extended(ptx, row, &columns)
            };
            for (row, sums) in sums
                .iter_mut()
                .enumerate()
                .filter(|&(row, _)| (row..row + taps).contains(&read))
            {
                sums.iter_mut()
                    .zip(&values)
                    .for_each(|(sum, &value)| self.accumulate(ptx, sum, read - row, value));
            }
        }
        for (row, sums) in sums.iter().enumerate() {
            let sums: Vec<Reg> = sums.iter().flatten().copied().collect();
            for (nth, words) in codegen::pack(ptx, &sums, size).chunks(4).enumerate() {
                ptx.call(
                    "share_four",
                    &[&self.in_shared(row, self.halo[0], nth), words].concat(),
                );
            }
        }
    }

    fn filter_rows(&self, ptx: &mut impl Joiner, place: Place) {
        let plan = self.plan;
        let (size, out_size) = (plan.functions.working.size(), plan.output.source.size());
        let whole = if self.wide_stores {
            all_inside(ptx, place.sample, WIDTH, "samples", place.stores)
        } else {
            Reg::of(0)
        };
        let partial = ptx.call("Less_bool", &[whole, place.stores])[0];
        let start = self.address(ptx, 1, place.row, place.sample);
        for row in 0..self.rows {
            let mut sums = [None; WIDTH];
            for first in (0..self.halo[0] + WIDTH + self.halo[1]).step_by(WIDTH) {
                let words: Vec<Reg> = (0..self.words())
                    .flat_map(|nth| ptx.call("shared_four", &self.in_shared(row, first, nth)))
                    .collect();
                for (sample, value) in (first..).zip(codegen::unpack(ptx, &words, size, WIDTH)) {
                    for (lane, sum) in sums.iter_mut().enumerate() {
                        let from_first_tap =
                            (sample + plan.reach()[0]).checked_sub(self.halo[0] + lane);
                        let tap = from_first_tap
                            .filter(|distance| distance % plan.channels == 0)
                            .map(|distance| distance / plan.channels);
                        if let Some(tap) = tap.filter(|&tap| tap < plan.across.len()) {
                            self.accumulate(ptx, sum, plan.down.len() + tap, value);
                        }
                    }
                }
            }
            let results: Vec<Reg> = sums
                .iter()
                .flatten()
                .map(|&sum| call(ptx, plan.functions.narrow, &[sum]))
                .collect();
            let address = ptx.advance(start, Reg::of(row), ptx.argument(Arg::Step(1, 0)));
            let row = offset(ptx, place.row, row as isize);
            let [whole, partial] =
                [whole, partial].map(|live| all_inside(ptx, row, 1, "height", live));
            codegen::store(ptx, whole, address, out_size, &results);
            for (lane, &result) in results.iter().enumerate() {
                let sample = offset(ptx, place.sample, lane as isize);
                let (live, address) = (
                    all_inside(ptx, sample, 1, "samples", partial),
                    offset(ptx, address, (lane * out_size) as isize),
                );
                codegen::store(ptx, live, address, out_size, &[result]);
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use ironwarp_kernels::ops::separable::Extension;

    use super::*;
    use crate::cuda::ptxas;
    use crate::plan::{FilterFunctions, MAX_TAPS, Source};
    use crate::{Element, Float};

    fn assemble<T: Element, W: Float>(
        channels: usize,
        taps: usize,
        extension: Extension,
        address: usize,
    ) {
        let walk = |address| Walk {
            source: Source::Memory(T::DTYPE),
            address,
            strides: [1 << 14; _],
        };
        let plan = SeparablePlan {
            source: walk(address),
            output: walk(1 << 20),
            height: 100,
            width: 100,
            channels,
            across: &vec![0; taps],
            down: &vec![0; taps],
            extension,
            constant: (extension == Extension::Clamp).then_some(0),
            functions: FilterFunctions::of::<T, W, T>(),
        };
        ptxas::assembles_cleanly(
            &format!("{taps} taps of {:?}", T::DTYPE),
            &SeparableLaunch::new(&plan).source(),
        );
    }

    #[test]
    fn ptxas_takes_filters_without_spills() {
        assemble::<u8, f32>(1, 5, Extension::Mirror, 0);
        assemble::<u8, f32>(3, 5, Extension::Reflect, 1);
        assemble::<f32, f32>(1, 4, Extension::Clamp, 4);
        assemble::<f64, f64>(2, 9, Extension::Mirror, 0);
        assemble::<u16, f32>(4, MAX_TAPS, Extension::Clamp, 0);
    }
}

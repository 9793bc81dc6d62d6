//! The formula of a quad's results, with its other inputs and its stores.

use ironwarp_kernels::functions::SaturatingCast;
use smallvec::SmallVec;

use super::source::alignment;
use crate::cuda::codegen::{self, Arg, INLINED_COST, Joiner, Reg};
use crate::plan::image::ImagePlan;
use crate::plan::{Function, Source, Step, Walk};

/// How a quad lies in one operand.
#[derive(Clone, Copy, Hash)]
enum Access {
    /// As one run of samples, which is aligned to so many bytes.
    Packed(usize),
    /// As one such run for each channel.
    Planar(usize),
    /// At any strides. Whether each axis has one.
    Single([bool; 4]),
}

#[derive(Hash)]
pub(super) struct Stores {
    /// Of each walk.
    accesses: SmallVec<[(Source, Access); 4]>,
    /// Whether a row's last quad lacks pixels.
    is_ragged: bool,
    /// Whether the GPU has sm_80's instructions, of which one makes bytes of two floats.
    pub(super) is_recent: bool,
}

pub(super) fn walk_arguments(number: usize, walk: &Walk, argument: &mut impl FnMut(Arg, u64)) {
    argument(Arg::Address(number), walk.address as u64);
    (0..4).for_each(|axis| argument(Arg::Step(number, axis), walk.step(axis) as u64));
}

pub(super) fn arguments(plan: &ImagePlan, argument: &mut impl FnMut(Arg, u64)) {
    (plan.nest.walks.iter().enumerate().skip(1))
        .for_each(|(number, walk)| walk_arguments(number, walk, argument));
    (plan.scalars.iter().enumerate())
        .for_each(|(number, &scalar)| argument(Arg::Scalar(number), scalar));
}

/// The address of a pixel in the walk with this number, where `across` is its step along a row.
pub(super) fn address(joiner: &mut impl Joiner, number: usize, place: &[Reg], across: Reg) -> Reg {
    let steps = [
        joiner.argument(Arg::Step(number, 0)),
        joiner.argument(Arg::Step(number, 1)),
        across,
    ];
    // The row comes last, as only that changes in a thread.
    [0, 2, 1]
        .into_iter()
        .fold(joiner.argument(Arg::Address(number)), |base, axis| {
            joiner.call("image_advance", &[base, place[axis], steps[axis]])[0]
        })
}

/// Whether each pixel of a quad is among the first `count`.
pub(super) fn live_pixels(joiner: &mut impl Joiner, count: Reg) -> [Reg; 4] {
    [0, 1, 2, 3].map(|pixel| joiner.call("Less_u32", &[Reg::of(pixel), count])[0])
}

impl Stores {
    pub(super) fn new(plan: &ImagePlan, is_recent: bool) -> Self {
        let shape = plan.shape();
        let access = |walk: &Walk| {
            let (size, stride) = (walk.source.size(), |axis: usize| {
                if shape[axis] > 1 {
                    walk.strides[axis]
                } else {
                    0
                }
            });
            let aligned = |run: usize, axes: &[usize]| {
                let steps = axes
                    .iter()
                    .map(|&axis| (stride(axis) * size as isize) as u64);
                Some(alignment(
                    steps.chain([walk.address as u64, (4 * run * size) as u64]),
                ))
                .filter(|&bytes| bytes >= 4 && matches!(walk.source, Source::Memory(_)))
            };
            let wide = match stride(2) {
                across if across == shape[3] as isize && (shape[3] == 1 || stride(3) == 1) => {
                    aligned(shape[3], &[0, 1]).map(Access::Packed)
                }
                1 => aligned(1, &[0, 1, 3]).map(Access::Planar),
                _ => None,
            };
            (
                walk.source,
                wide.unwrap_or(Access::Single([0, 1, 2, 3].map(|axis| stride(axis) != 0))),
            )
        };
        Self {
            accesses: plan.nest.walks.iter().map(access).collect(),
            is_ragged: !shape[2].is_multiple_of(4),
            is_recent,
        }
    }

    /// That of each sample of the quad at `place`, pixel by pixel. Those that must be equal are one register.
    fn addresses(
        &self,
        joiner: &mut impl Joiner,
        number: usize,
        place: &[Reg],
        channels: usize,
    ) -> Vec<Reg> {
        let (source, access) = self.accesses[number];
        let (size, step) = (source.size(), |axis: usize| {
            joiner.argument(Arg::Step(number, axis))
        });
        let [across, within] = match access {
            Access::Packed(_) => [channels * size, size].map(Reg::of),
            Access::Planar(_) => [Reg::of(size), step(3)],
            Access::Single(moves) => {
                [2, 3].map(|axis| if moves[axis] { step(axis) } else { Reg::of(0) })
            }
        };
        let first = match access {
            Access::Single([false, false, false, _]) => joiner.argument(Arg::Address(number)),
            _ => address(joiner, number, place, across),
        };
        let starts = Vec::from_iter(
            (0..channels).map(|channel| joiner.advance(first, Reg::of(channel), within)),
        );
        (0..4 * channels)
            .map(|nth| joiner.advance(starts[nth % channels], Reg::of(nth / channels), across))
            .collect()
    }

    /// The samples of each wide access, by their positions in the quad.
    fn runs(&self, number: usize, channels: usize) -> Vec<Vec<usize>> {
        let (source, access) = self.accesses[number];
        let (bytes, order): (_, Vec<usize>) = match access {
            Access::Packed(bytes) => (bytes, (0..4 * channels).collect()),
            Access::Planar(bytes) => (
                bytes,
                (0..4 * channels)
                    .map(|nth| nth % 4 * channels + nth / 4)
                    .collect(),
            ),
            Access::Single(_) => return Vec::new(),
        };
        order
            .chunks(bytes / source.size())
            .map(<[_]>::to_vec)
            .collect()
    }

    fn load(
        &self,
        joiner: &mut impl Joiner,
        number: usize,
        place: &[Reg],
        live: &[Reg],
    ) -> Vec<Reg> {
        let (mut values, source) = (
            self.addresses(joiner, number, place, live.len() / 4),
            self.accesses[number].0,
        );
        let (addresses, runs) = (values.clone(), self.runs(number, live.len() / 4));
        if !self.is_ragged && !runs.is_empty() {
            for run in runs {
                let loaded = codegen::load(
                    joiner,
                    Reg::TRUE,
                    addresses[run[0]],
                    source.size(),
                    run.len(),
                );
                run.iter()
                    .zip(loaded)
                    .for_each(|(&nth, value)| values[nth] = value);
            }
        } else if let Source::Memory(dtype) = source {
            for (nth, &address) in addresses.iter().enumerate() {
                values[nth] = match addresses[..nth]
                    .iter()
                    .position(|&earlier| earlier == address)
                {
                    Some(earlier) => values[earlier],
                    None => codegen::load(joiner, live[nth], address, dtype.size(), 1)[0],
                };
            }
        }
        values
    }

    /// Fills the hole "store", which is given a place, a count and a quad.
    pub(super) fn store(&self, joiner: &mut impl Joiner, plan: &ImagePlan, given: &[Reg]) {
        let (channels, (place, quad), mut program) =
            (plan.shape()[3], given.split_at(4), plan.programs[1].clone());
        let pixels = if self.is_ragged {
            live_pixels(joiner, place[3])
        } else {
            [Reg::TRUE; 4]
        };
        let live = Vec::from_iter((0..4 * channels).map(|nth| pixels[nth / channels]));
        let outputs = program.results.len();
        if let Step::Call(last, [floats, ..]) = program.steps[usize::from(program.results[0])]
            && self.is_recent
            && last == Function::of::<SaturatingCast<f32, u8>>()
        {
            program.results.push(floats);
        }
        if program.cost() * live.len() > INLINED_COST {
            joiner.prefer_calls();
        }
        let results =
            codegen::evaluate_elementwise(joiner, &program, &live, |joiner, input| match input {
                0 => quad
                    .chunks(4)
                    .flat_map(|pixel| &pixel[..channels])
                    .copied()
                    .collect(),
                _ => self.load(joiner, input, place, &live),
            });
        for (nth, values) in results[..outputs].iter().enumerate() {
            let number = plan.nest.inputs + nth;
            let (addresses, runs) = (
                self.addresses(joiner, number, place, channels),
                self.runs(number, channels),
            );
            let (size, floats) = (
                self.accesses[number].0.size(),
                results.get(outputs).filter(|_| nth == 0),
            );
            for run in &runs {
                let of_run = |values: &[Reg]| Vec::from_iter(run.iter().map(|&nth| values[nth]));
                let (size, elements) = match floats {
                    Some(floats) => (
                        4,
                        of_run(floats)
                            .chunks(4)
                            .map(|four| joiner.call("image_narrow_bytes", four)[0])
                            .collect(),
                    ),
                    None => (size, of_run(values)),
                };
                codegen::store(joiner, pixels[3], addresses[run[0]], size, &elements);
            }
            let one_by_one = |joiner: &mut _| {
                (0..values.len()).for_each(|nth| {
                    codegen::store(joiner, live[nth], addresses[nth], size, &values[nth..=nth])
                });
            };
            if runs.is_empty() {
                one_by_one(joiner);
            } else if self.is_ragged {
                joiner.branch(pixels[3], &mut |joiner, is_whole| {
                    if !is_whole {
                        one_by_one(joiner)
                    }
                });
            }
        }
    }
}

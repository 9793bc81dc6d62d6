//! Loads of the source's pixels, and the formula that makes working values of them.

use ironwarp_kernels::functions::Cast;
use ironwarp_kernels::scalar::DType;

use crate::cuda::codegen::{self, Joiner, Reg, WIDEST};
use crate::plan::image::{ImagePlan, Work};
use crate::plan::{Function, Step};

/// The arguments of a batch's first image, and the bytes to the next.
pub(super) const PLANE: [&str; 5] = ["source", "pitch", "source height", "source width", "step"];

/// The largest power of two that divides all of `numbers`, up to the widest access.
pub(super) fn alignment(numbers: impl IntoIterator<Item = u64>) -> usize {
    1 << numbers
        .into_iter()
        .fold(WIDEST as u64, |all, number| all | number)
        .trailing_zeros()
}

/// Pixels of `channels` values, each padded to four.
pub(super) fn padded(values: &[Reg], channels: usize) -> Vec<Reg> {
    let pixels = values.chunks(channels);
    pixels
        .flat_map(|pixel| (0..4).map(|channel| pixel.get(channel).copied().unwrap_or(Reg::of(0))))
        .collect()
}

#[derive(Hash)]
pub(super) struct Loads {
    /// That of every row.
    alignment: usize,
    /// Whether a row's last quad may lack pixels.
    is_ragged: bool,
    /// Whether the GPU converts integers as fast as sm_80 does.
    is_recent: bool,
}

impl Loads {
    pub(super) fn new(plan: &ImagePlan, is_recent: bool) -> Self {
        let places = plan
            .planes
            .iter()
            .flat_map(|plane| [plane.address, plane.pitch]);
        let quad = 4 * u64::from(plan.planes[0].pixel);
        Self {
            alignment: alignment(places.chain([plan.step as u64, quad])),
            is_recent,
            is_ragged: matches!(plan.method.work, Work::Filter { .. })
                && !plan.planes[0].size[1].is_multiple_of(4),
        }
    }

    /// The word at an address in a row, of which `wanted` bytes exist, or more. The rest is garbage.
    pub(super) fn word(&self, joiner: &mut impl Joiner, address: Reg, wanted: Reg) -> Reg {
        if self.alignment >= 4 {
            let live = joiner.call("Less_u32", &[Reg::of(0), wanted])[0];
            return joiner.call("load_4", &[live, address])[0];
        }
        let both = joiner.call("image_straddle", &[address, wanted]);
        let [low, high] = [0, 2].map(|nth| joiner.call("load_4", &[both[nth + 1], both[nth]])[0]);
        joiner.call("image_funnel", &[low, high, address])[0]
    }

    pub(super) fn quad(
        &self,
        joiner: &mut impl Joiner,
        plan: &ImagePlan,
        address: Reg,
        count: Reg,
    ) -> Vec<Reg> {
        let (pixel, mut words) = (plan.planes[0].pixel as usize, Vec::new());
        let (count, unit) = if self.is_ragged {
            (count, 4)
        } else {
            (Reg::of(4), self.alignment.max(4))
        };
        for offset in (0..4 * pixel).step_by(unit) {
            let address = joiner.advance(address, Reg::of(offset), Reg::of(1));
            if unit > 4 {
                words.extend(joiner.call(&format!("load_{unit}"), &[Reg::TRUE, address]));
            } else {
                let wanted =
                    joiner.call("image_left", &[count, Reg::of(pixel), Reg::of(offset)])[0];
                words.push(self.word(joiner, address, wanted));
            }
        }
        of_words(joiner, plan, &words)
    }

    pub(super) fn pixel(
        &self,
        joiner: &mut impl Joiner,
        plan: &ImagePlan,
        address: Reg,
        live: Reg,
    ) -> Vec<Reg> {
        let (size, pixel) = (plan.dtype().size(), plan.planes[0].pixel as usize);
        let (unit, mut samples) = (
            alignment([self.alignment as u64, pixel as u64]).max(size),
            Vec::new(),
        );
        for offset in (0..pixel).step_by(unit) {
            let address = joiner.advance(address, Reg::of(offset), Reg::of(1));
            samples.extend(codegen::load(joiner, live, address, size, unit / size));
        }
        if unit == 1 && self.is_recent && widens_bytes(plan) {
            samples
                .iter_mut()
                .for_each(|byte| *byte = joiner.call("image_widen_byte", &[*byte])[0]);
            return padded(&samples, pixel);
        }
        widened(joiner, plan, samples)
    }
}

/// Whether the first formula only makes `f32` of bytes.
pub(super) fn widens_bytes(plan: &ImagePlan) -> bool {
    matches!(plan.programs[0].steps[..], [_, Step::Call(only, _)] if only == Function::of::<Cast<u8, f32>>())
}

/// The quad whose samples are packed in `words`.
pub(super) fn of_words(joiner: &mut impl Joiner, plan: &ImagePlan, words: &[Reg]) -> Vec<Reg> {
    let channels = plan.shape()[3];
    if widens_bytes(plan) {
        let values = Vec::from_iter(
            words
                .iter()
                .flat_map(|&word| joiner.call("image_widen_bytes", &[word])),
        );
        return padded(&values, channels);
    }
    let samples = codegen::unpack(joiner, words, plan.dtype().size(), 4 * channels);
    widened(joiner, plan, samples)
}

fn widened(joiner: &mut impl Joiner, plan: &ImagePlan, samples: Vec<Reg>) -> Vec<Reg> {
    let live = vec![Reg::TRUE; samples.len()];
    let mut values =
        codegen::evaluate_elementwise(joiner, &plan.programs[0], &live, |_, _| samples.clone())
            .remove(0);
    if plan.method.working == DType::U8 && matches!(plan.method.work, Work::Filter { .. }) {
        values
            .iter_mut()
            .for_each(|key| *key = joiner.call("Cast_u8_u32", &[*key])[0]);
    }
    padded(&values, plan.shape()[3])
}

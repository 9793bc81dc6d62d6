//! A case that compares every device with a plain loop, bit for bit.

use ironwarp::{Array, Border, ImageView, ImageViewMut, Pixel, Size};

use test_support::{Exact, Filter, Outcome, Random, Sample, assert_bits, devices};

pub const BORDERS: [Border; 4] = [
    Border::Constant(7.5),
    Border::Replicate,
    Border::Reflect,
    Border::Reflect101,
];
/// What lies around an output.
const UNTOUCHED: f64 = 77.0;

pub fn size(width: usize, height: usize) -> Size {
    Size { width, height }
}

/// Where an image lies in its buffer, in samples.
#[derive(Clone, Copy, Debug)]
pub enum Place {
    /// Every row starts this far after a multiple of 16.
    Offset(usize),
    /// The rows have this gap between them.
    Gap(usize),
}

impl Place {
    /// The first sample and the pitch. There is a spare row above, as there is one below.
    fn locate(self, row: usize) -> (usize, usize) {
        let (offset, pitch) = match self {
            Self::Offset(offset) => (offset, (offset + row + 1).next_multiple_of(16)),
            Self::Gap(gap) => (0, row + gap),
        };
        (pitch.next_multiple_of(16) + offset, pitch)
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Case {
    pub size: Size,
    pub channels: usize,
    /// How many across, and how many down.
    pub taps: [usize; 2],
    pub border: Border,
    pub source: Place,
    pub output: Place,
}

/// Tall enough for a GPU block that touches no edge.
pub const PLAIN: Case = Case {
    size: Size {
        width: 37,
        height: 27,
    },
    channels: 1,
    taps: [5, 5],
    border: Border::Reflect101,
    source: Place::Offset(0),
    output: Place::Offset(0),
};

impl Case {
    /// Checks random samples and taps.
    pub fn check<T: Pixel + Sample, U: Pixel + Sample>(self) -> Outcome {
        let len = self.size.width * self.size.height * self.channels;
        let lowest = T::of(-100.0).exact().float();
        self.check_samples::<T, U>(&Random::new(len as u64).between(lowest, 256.0, len))
    }

    /// Checks the output's pixels and everything around them.
    pub fn check_samples<T: Pixel + Sample, U: Pixel + Sample>(self, samples: &[T]) -> Outcome {
        // Lopsided, so that a flip shows, and with a sum near 1, so that few results are clamped.
        let mut random = Random::new(1);
        let [across, down] = self
            .taps
            .map(|len| random.between::<f64>(-0.3 / len as f64, 2.3 / len as f64, len));
        let results = self.by_loop::<T, U>(samples, &across, &down);
        // A float that is read from outside the source spoils the result, whatever its weight.
        let source = self.embed(self.source, samples, T::of(f64::NAN));
        let expected = self.embed(self.output, &results, U::of(UNTOUCHED));

        let (Size { width, height }, row) = (self.size, self.size.width * self.channels);
        let shape = [height, width, self.channels];
        for device in devices() {
            let source = Array::from_slice(&device, &source)?;
            let (first, pitch) = self.source.locate(row);
            let rows = source
                .slice(first..first + height * pitch)?
                .reshape([height, pitch])?;
            let image = ImageView::from_array(rows.slice_axis(1, ..row)?.reshape(shape)?)?;

            let mut buffer = Array::full(&device, [expected.len()], U::of(UNTOUCHED))?;
            let (first, pitch) = self.output.locate(row);
            let rows = buffer
                .slice_mut(first..first + height * pitch)?
                .reshape_mut([height, pitch])?;
            let mut out =
                ImageViewMut::from_array(rows.slice_axis_mut(1, ..row)?.reshape_mut(shape)?)?;

            image.separable_filter_into(&mut out, &across, &down, self.border)?;
            let case = format!(
                "{self:?} of {} on {device}, from {first} with pitch {pitch}",
                T::NAME
            );
            assert_bits(&buffer.to_vec()?, &expected, case);
        }
        Ok(())
    }

    fn embed<T: Copy>(self, place: Place, samples: &[T], around: T) -> Vec<T> {
        let row = self.size.width * self.channels;
        let (first, pitch) = place.locate(row);
        let mut buffer = vec![around; first + (self.size.height + 1) * pitch + 4];
        for (to, from) in buffer[first..].chunks_mut(pitch).zip(samples.chunks(row)) {
            to[..row].copy_from_slice(from);
        }
        buffer
    }

    fn by_loop<T: Sample, U: Sample>(self, samples: &[T], across: &[f64], down: &[f64]) -> Vec<U> {
        let filter = Filter {
            size: self.size,
            channels: self.channels,
            across,
            down,
            border: self.border,
            is_double: size_of::<T>() == 8 || size_of::<U>() == 8,
        };
        let samples: Vec<f64> = samples.iter().map(|x| x.converted()).collect();
        let rounded = |sum: f64| match U::default().exact() {
            Exact::Int(_) => U::of(sum.round_ties_even()),
            Exact::Float(_) => U::of(sum),
        };
        filter.sums(&samples).into_iter().map(rounded).collect()
    }
}

/// Makes a test of each line, so that their kernels compile in parallel and fail one by one.
macro_rules! cases {
    ($($name:ident: $body:expr;)*) => {$(
        #[test]
        fn $name() -> test_support::Outcome {
            $body
        }
    )*};
}
pub(crate) use cases;

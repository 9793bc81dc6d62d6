//! Whole launches on the CPU's executor, beside each instruction set of the CPU back end, and what the
//! assembler makes of them.

use std::ops::Range;

use ironwarp_kernels::math::random;
use ironwarp_kernels::scalar::{Scalar, cast};

use super::transform;
use crate::Result;
use crate::cpu::ops::transform::transform_with;
use crate::cuda::ptxas;
use crate::cuda::runtime::collector::Collector;
use crate::cuda::runtime::emulated::Emulated;
use crate::plan::transform::{Steps, TransformPlan};
use crate::plan::{Nest, Program, Source, Walk};
use crate::simd::transform::Kernels;

#[derive(Clone, Copy, Debug)]
struct Case {
    lines: usize,
    /// The length, and the points that are given and kept.
    points: [usize; 3],
    /// Whether the input's and the output's lines lie side by side.
    across: [bool; 2],
}

impl Case {
    fn rows(lines: usize, len: usize) -> Self {
        Self {
            lines,
            points: [len; 3],
            across: [false; 2],
        }
    }

    /// Gives `run` a plan and its memory, and returns the output's bits. Any numbers will do as twiddle factors.
    fn output<T: Scalar>(
        self,
        run: impl FnOnce(&TransformPlan<'_>, Vec<Range<usize>>) -> Result<()>,
    ) -> Vec<u64> {
        let [len, given, kept] = self.points;
        let (steps, program) = (
            Steps::new(len, T::DTYPE).unwrap(),
            Program::copying([T::DTYPE; 2]),
        );
        let lens = [
            2 * self.lines * given,
            2 * self.lines * kept,
            steps.table_len(),
        ];
        let mut arrays = [0, 1, 2].map(|seed| {
            let len = lens[seed as usize];
            Vec::from_iter(
                (0..len as u64).map(|nth| cast::<f64, T>(random::uniform_f64(seed, nth) - 0.5)),
            )
        });
        let memory = arrays.each_mut().map(|array| {
            let start = array.as_mut_ptr().expose_provenance();
            start..start + size_of_val(&array[..])
        });
        let mut nest = Nest::contiguous(T::DTYPE, [0; 2], self.lines);
        nest.push_loop(len);
        nest.walks.insert_many(0, [0, 1].map(|_| nest.walks[0]));
        nest.walks.extend([0, 1].map(|_| nest.walks[0]));
        (nest.inputs, nest.walks[2].strides, nest.walks[3].strides) =
            (4, Default::default(), Default::default());
        for (side, points) in [given, kept].into_iter().enumerate() {
            let strides = if self.across[side] {
                [1, self.lines]
            } else {
                [points, 1]
            };
            for part in 0..2 {
                nest.walks[4 * side + part] = Walk {
                    source: Source::Memory(T::DTYPE),
                    address: memory[side].start + part * size_of::<T>(),
                    strides: std::array::from_fn(|axis| {
                        strides.get(axis).map_or(0, |&own| 2 * own as isize)
                    }),
                };
            }
        }
        let (programs, table) = ([&program; 2], memory[2].start);
        let plan = TransformPlan {
            programs,
            scalars: &[],
            nest,
            loaded: 2,
            given,
            kept,
            steps: &steps,
            table,
        };
        run(&plan, memory.into()).unwrap();
        arrays[1].iter().map(|part| part.to_register()).collect()
    }

    fn check<T: Scalar>(self) {
        // SAFETY: the plan is sound, and only this test has its memory.
        let expected =
            self.output::<T>(|plan, memory| transform(&unsafe { Emulated::over(memory) }, plan));
        assert!(
            expected != self.output::<T>(|_, _| Ok(())),
            "{self:?} wrote nothing"
        );
        for kernels in Kernels::available::<T>() {
            // SAFETY: the plan is sound, and the processor has these kernels.
            let found = self.output::<T>(|plan, _| unsafe { transform_with(plan, kernels) });
            assert!(found == expected, "{self:?} with {} lanes", kernels.lanes);
        }
    }
}

#[test]
fn one_pass_has_the_cpus_bits() {
    for len in [1, 2, 7, 16, 31, 60, 17 * 19, 23 * 2, 29 * 13, 11 * 14, 1024] {
        Case::rows(3, len).check::<f32>();
    }
    Case::rows(70, 64).check::<f32>();
    Case::rows(2, 9 * 10 * 12).check::<f64>();
    Case::rows(1, 3125).check::<f32>();
}

#[test]
fn lines_may_lie_side_by_side_and_be_cut_short() {
    for across in [[false, false], [false, true], [true, false], [true, true]] {
        Case {
            lines: 19,
            points: [60, 31, 60],
            across,
        }
        .check::<f32>();
        Case {
            lines: 9,
            points: [64, 64, 33],
            across,
        }
        .check::<f64>();
    }
}

#[test]
fn several_passes_have_the_cpus_bits() {
    Case {
        lines: 1,
        points: [9000, 4100, 8999],
        across: [false; 2],
    }
    .check::<f32>();
    Case {
        lines: 3,
        points: [1280, 1280, 641],
        across: [false, true],
    }
    .check::<f32>();
    Case::rows(2, 2187).check::<f64>();
}

#[test]
fn lines_that_the_cpu_cuts_into_bands_have_the_same_bits() {
    Case {
        lines: 2,
        points: [33_750, 13_001, 33_740],
        across: [false; 2],
    }
    .check::<f64>();
    Case {
        lines: 2,
        points: [1 << 16, 100, 40_001],
        across: [true; 2],
    }
    .check::<f32>();
}

#[test]
fn ptxas_takes_every_radix_without_spills() {
    let queue = Collector::default();
    for len in [
        1,
        6 * 7,
        1024,
        1000,
        11 * 13,
        17 * 19,
        23 * 29,
        31 * 15,
        9 * 14 * 12,
        1 << 16,
    ] {
        Case::rows(1, len).output::<f32>(|plan, _| transform(&queue, plan));
        Case::rows(1, len).output::<f64>(|plan, _| transform(&queue, plan));
    }
    for source in queue.modules.into_inner().values() {
        if !ptxas::assembles_cleanly("a transform", source) {
            break;
        }
    }
}

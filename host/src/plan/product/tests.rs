use std::collections::BTreeMap;

use super::*;
use crate::plan::Source;

static NO_PROGRAM: Program = Program::EMPTY;

/// A product of bytes, with these strides for the two factors and the output.
fn plan(extents: &[usize], strides: [&[isize]; 3], depth: usize) -> ProductPlan<'static> {
    let walk = |address, strides: &[isize]| Walk {
        source: Source::Memory(DType::U8),
        address,
        strides: std::array::from_fn(|axis| *strides.get(axis).unwrap_or(&0)),
    };
    let factor = |side: usize, depth_stride| Factor {
        walk: walk((side + 1) << 28, strides[side]),
        depth_stride,
        gap: None,
    };
    ProductPlan {
        factors: [factor(0, 1), factor(1, -7)],
        depth,
        program: &NO_PROGRAM,
        scalars: &[],
        nest: Nest {
            rank: extents.len(),
            extents: std::array::from_fn(|axis| *extents.get(axis).unwrap_or(&1)),
            walks: [walk(0, &[]), walk(3 << 28, strides[2])]
                .into_iter()
                .collect(),
            inputs: 1,
        },
    }
}

/// By the address of each result: those of its first and last terms in each factor.
type Sums = BTreeMap<usize, [[usize; 2]; 2]>;

fn add_sums(plan: &ProductPlan<'_>, sums: &mut Sums) {
    for mut number in 0..plan.nest.len() {
        let (mut at, mut run) = (plan.clone(), 0);
        for (axis, extent) in plan.nest.extents().iter().enumerate().rev() {
            (run, number) = (number % extent, number / extent);
            at.walks_mut().for_each(|walk| walk.skip(axis, run));
        }
        let terms = plan.terms(if plan.runs() > 1 { run } else { 0 });
        let ends = at.factors.map(
            |Factor {
                 walk, depth_stride, ..
             }| {
                let address = |term| {
                    walk.address
                        .wrapping_add_signed(term as isize * depth_stride)
                };
                [terms.start, terms.end - 1].map(address)
            },
        );
        assert_eq!(sums.insert(at.nest.walks[1].address, ends), None);
    }
}

fn sums_of<'p>(plans: impl IntoIterator<Item = ProductPlan<'p>>) -> Sums {
    let mut sums = Sums::new();
    (plans.into_iter()).for_each(|plan| add_sums(&plan, &mut sums));
    sums
}

#[test]
fn batches_that_share_a_factor_become_rows_or_columns() {
    type Sizes = &'static [usize];
    let cases: [(Sizes, [&[isize]; 3], Sizes); 8] = [
        (&[2, 3, 4], [&[15, 5, 0], &[0, 0, 1], &[12, 4, 1]], &[6, 4]),
        (&[2, 3], [&[15, 5], &[0, 0], &[3, 1]], &[6, 1]),
        (
            &[2, 3, 4],
            [&[16, 5, 0], &[0, 0, 1], &[12, 4, 1]],
            &[2, 3, 4],
        ),
        (&[2, 1, 4], [&[0, 0, 0], &[4, 0, 1], &[4, 0, 1]], &[1, 8]),
        (&[2, 3, 4], [&[0, 5, 0], &[4, 0, 1], &[4, 8, 1]], &[3, 8]),
        (&[3, 4], [&[5, 0], &[0, 1], &[-1, 3]], &[4, 3]),
        (&[3], [&[5], &[1], &[1]], &[3, 1, 1]),
        (&[], [&[], &[], &[]], &[1, 1]),
    ];
    for (extents, strides, expected) in cases {
        let loose = plan(extents, strides, 5);
        let mut arranged = loose.clone();
        arranged.arrange();
        assert_eq!(arranged.nest.extents(), expected, "{strides:?}");
        let ([first, second], rank) = (arranged.factors, arranged.nest.rank);
        assert_eq!(
            [first.walk.strides[rank - 1], second.walk.strides[rank - 2]],
            [0, 0]
        );
        let unordered = |plan| {
            let mut sums = sums_of([plan]);
            sums.values_mut().for_each(|ends| ends.sort_unstable());
            sums
        };
        assert_eq!(unordered(arranged), unordered(loose), "{strides:?}");
    }
}

#[test]
fn panels_have_each_sum_once() {
    let whole = plan(
        &[2, 3, 300, 7],
        [&[9000, 3000, 5, 0], &[0, 40, 0, 1], &[6300, 2100, 7, 1]],
        5,
    );
    let expected = sums_of([whole.clone()]);
    for (most, loops) in [(0, 4), (50, 3), (2000, 4), (5000, 4), (usize::MAX, 2)] {
        let panels = Panels::new(whole.clone(), (0, loops), |panel| panel.nest.len() <= most);
        let fits =
            |panel: ProductPlan<'_>| panel.nest.len() <= most.max(1) && panel.nest.rank == loops;
        assert!(panels.iter().all(fits), "{most}");
        assert_eq!(sums_of(panels.iter()), expected, "{most}");
        for factor in 0..2 {
            let mut parts: Vec<_> = (panels
                .iter()
                .map(|panel| panel.factors[factor].walk.address))
            .collect();
            parts.dedup();
            assert_eq!(panels.visits(factor), parts.len(), "{most}");
        }
    }
}

#[test]
fn short_sums_have_the_same_runs() {
    for depth in [4 * RUN + 1, 5 * RUN + 1, 9 * RUN + 77, 12 * RUN] {
        let runs = depth.div_ceil(RUN);
        let whole = plan(
            &[runs, 2, 3],
            [&[0, 1 << 20, 0], &[0, 0, 1], &[6, 3, 1]],
            depth,
        );
        let (first, others) = whole.with_short_sums();
        assert!(first.runs() > 1 && first.depth <= 5 * RUN);
        assert_eq!(sums_of([first].into_iter().chain(others)), sums_of([whole]));
    }
}

#[test]
fn a_relocated_factor_is_packed_in_the_order_of_its_memory() {
    let mut plan = plan(&[2, 3, 4], [&[0, 9, 0], &[-100, 0, 1], &[12, 4, 1]], 5);
    let operands: Vec<_> = plan.operands().collect();
    assert!(operands.iter().map(Operand::len).eq([15, 40, 24]));
    plan.relocate(&operands[1], 64);
    let Factor {
        walk, depth_stride, ..
    } = plan.factors[1];
    assert_eq!(
        (walk.address, &walk.strides[..3], depth_stride),
        (64, &[20, 0, 1][..], 4)
    );
}

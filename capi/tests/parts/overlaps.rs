//! The search for overlap, against lists of every byte.

use std::collections::BTreeSet;

use proptest::collection::vec;
use proptest::prelude::*;

use crate::overlap::{Footprint, Overlap};

fn bytes(view: Footprint<'_>) -> BTreeSet<usize> {
    let mut found: Vec<_> = (view.first..view.first + view.element_bytes).collect();
    for (&extent, &stride) in view.shape.iter().zip(view.strides) {
        let step = stride * view.element_bytes as isize;
        let along =
            |byte: usize| (0..extent as isize).map(move |i| byte.strict_add_signed(i * step));
        found = found.into_iter().flat_map(along).collect();
    }
    found.into_iter().collect()
}

type Parts = (usize, usize, (Vec<usize>, Vec<isize>));

fn parts() -> impl Strategy<Value = Parts> {
    let axes = vec((0..6usize, -20..20isize), 0..4).prop_map(|axes| axes.into_iter().unzip());
    (10_000..10_100usize, 0..4usize, axes)
}

fn footprint((first, power, (shape, strides)): &Parts) -> Footprint<'_> {
    Footprint {
        first: *first,
        element_bytes: 1 << power,
        shape,
        strides,
    }
}

proptest! {
    #![proptest_config(ProptestConfig { failure_persistence: None, ..ProptestConfig::with_cases(5000) })]

    #[test]
    fn small_views_are_decided_exactly(a in parts(), b in parts()) {
        let (a, b) = (footprint(&a), footprint(&b));
        let expected = if bytes(a).is_disjoint(&bytes(b)) { Overlap::No } else { Overlap::Yes };
        prop_assert_eq!(a.overlap(&b), expected);
    }
}

#[test]
fn huge_slices_of_one_array_are_decided() {
    const N: usize = 1 << 20;
    const ROW: isize = N as isize;
    let floats = |offset: usize, shape, strides| Footprint {
        first: (1 << 30) + 4 * offset,
        element_bytes: 4,
        shape,
        strides,
    };
    let even = floats(0, &[N * N], &[2]);
    assert_eq!(even.overlap(&floats(1, &[N * N], &[4])), Overlap::No);
    assert_eq!(even.overlap(&floats(2, &[N * N], &[4])), Overlap::Yes);
    let left = floats(0, &[N, N / 2], &[ROW, 1]);
    let from_column = |x| floats(x, &[N / 2, N], &[1, ROW]);
    assert_eq!(left.overlap(&from_column(N / 2)), Overlap::No);
    assert_eq!(left.overlap(&from_column(N / 2 - 1)), Overlap::Yes);
    let odd_rows_on_the_right = floats(N + N / 2, &[N / 2, N / 2], &[2 * ROW, 1]);
    assert_eq!(left.overlap(&odd_rows_on_the_right), Overlap::No);
}

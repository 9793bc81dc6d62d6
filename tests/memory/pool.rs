//! Statistics, the limit, and giving memory back.

use ironwarp::prelude::*;
use ironwarp::{ErrorKind, Pool};
use rayon::prelude::*;

use crate::take_turn;
use test_support::{Outcome, assert_fails, gpus};

const MIB: usize = 1 << 20;

/// Limits a pool until it is dropped.
struct Limited(Pool);

impl Limited {
    fn new(gpu: &Device, bytes: usize) -> ironwarp::Result<Self> {
        let pool = gpu.pool().unwrap();
        pool.trim()?;
        pool.set_limit(Some(bytes))?;
        Ok(Self(pool))
    }
}

impl Drop for Limited {
    fn drop(&mut self) {
        self.0.set_limit(None).unwrap();
    }
}

#[test]
fn statistics_follow_arrays_and_a_trim_gives_the_rest_back() -> Outcome {
    let _turn = take_turn();
    assert!(Device::cpu().pool().is_none() && Device::auto().pool().is_none());
    for gpu in gpus() {
        let pool = gpu.pool().unwrap();
        pool.trim()?;
        let x = Array::from_slice(&gpu.new_stream()?, &vec![1u8; 100 * MIB])?;
        drop(Array::<u8>::zeros(&gpu, [50 * MIB])?);
        let stats = pool.stats()?;
        assert_eq!(
            (stats.in_use, stats.peak, stats.limit),
            (100 * MIB, 150 * MIB, None)
        );
        assert!(
            stats.reserved >= 150 * MIB && (1..=64 * MIB).contains(&stats.staging),
            "{stats:?}"
        );
        assert_eq!(x.sum()?, 100 * MIB as u64);
        drop(x);
        pool.trim()?;
        let stats = pool.stats()?;
        assert_eq!(
            (stats.in_use, stats.peak, stats.reserved, stats.staging),
            (0, 0, 0, 0)
        );
    }
    Ok(())
}

#[test]
fn the_limit_refuses_only_what_would_pass_it() -> Outcome {
    let _turn = take_turn();
    for gpu in gpus() {
        let _limited = Limited::new(&gpu, 64 * MIB)?;
        let x = Array::full(&gpu, [40 * MIB], 1u8)?;
        let quotes = ["eval", "41943040 more bytes", "limit of 67108864"];
        assert_fails((&x + 1).eval(), ErrorKind::OutOfMemory, &quotes);
        assert_eq!(x.sum()?, 40 * MIB as u64);
        // The scratch memory that the sum left is freed to make room.
        let rest = Array::<u8>::zeros(&gpu, [24 * MIB])?;
        drop((x, rest));
        Array::<u8>::zeros(&gpu, [64 * MIB])?;
    }
    Ok(())
}

#[test]
fn huge_host_data_passes_through_a_small_pool() -> Outcome {
    const LEN: usize = 1 << 30;
    let _turn = take_turn();
    for gpu in gpus() {
        let (limited, through) = (Limited::new(&gpu, 256 * MIB)?, gpu.for_host_data());
        let before = |i: usize| (i % 1_000_003) as f32;
        let mut values: Vec<f32> = (0..LEN).into_par_iter().map(before).collect();
        assert_fails(
            Array::from_slice(&gpu, &values),
            ErrorKind::OutOfMemory,
            &["limit"],
        );

        let mut view = ArrayViewMut::from(&mut values[..]).on_mut(&through)?;
        view.update(|x| (&x * 0.5 + 3.0).sqrt() + x)?;
        let (sum, last_peak) = (view.sum()?, view.flip(0)?.argmax()?);
        let after = |i: usize| (before(i) * 0.5 + 3.0).sqrt() + before(i);
        assert!(
            values
                .par_iter()
                .enumerate()
                .all(|(i, &value)| value == after(i))
        );
        assert_eq!(sum, ArrayView::from(&values[..]).sum()?);
        assert_eq!(last_peak, Some(LEN % 1_000_003));
        let stats = limited.0.stats()?;
        assert!(
            stats.reserved <= 256 * MIB && stats.staging <= 64 * MIB,
            "{stats:?}"
        );
    }
    Ok(())
}

#[test]
fn a_filter_keeps_little_spare_room_and_does_without_any() -> Outcome {
    let _turn = take_turn();
    // The shorter line starts with room for all, and the longer one with that of a sample.
    let cases = [8 * MIB, 32 * MIB].map(|len| [1, 2, 1024].map(|one_in| (len, one_in)));
    for gpu in gpus() {
        for &(len, one_in) in cases.as_flattened() {
            let index = Expr::index(&gpu, [len]);
            let (kept, bytes) = (len / one_in, 8 * len / one_in);
            for limit in [1024 * MIB, bytes + MIB + MIB / 8] {
                let pool = Limited::new(&gpu, limit)?;
                let found = index.clone().filter((&index % one_in as u64).eq(0))?;
                pool.0.trim()?;
                let held = pool.0.stats()?.in_use;
                assert!(
                    (bytes..=bytes + bytes / 8).contains(&held),
                    "{held} for {bytes}"
                );
                assert_eq!(found.len(), kept);
                assert_eq!(found.get([kept - 1])?, (len - one_in) as u64);
            }
        }
    }
    Ok(())
}

#[test]
fn products_hold_few_temporaries() -> Outcome {
    type Formula = for<'a> fn(Expr<'a, f32>, Expr<'a, f32>) -> Expr<'a, f32>;
    const SIDE: usize = 1024;
    let _turn = take_turn();
    for gpu in gpus() {
        let (mut x, w) = (
            Array::<f32>::zeros(&gpu, [SIDE, SIDE])?,
            Array::zeros(&gpu, [SIDE, SIDE])?,
        );
        let pool = gpu.pool().unwrap();
        let mut temporaries = |formula: Formula| {
            pool.trim()?;
            let before = pool.stats()?.in_use;
            x.update(|x| formula(x, w.expr()))?;
            pool.stats()
                .map(|stats| (stats.peak - before) / (4 * SIDE * SIDE))
        };
        assert_eq!(temporaries(|x, w| (x + w.clone().matmul(w)).tanh())?, 0);
        assert_eq!(temporaries(|x, w| x.matmul(w))?, 1);
        assert_eq!(
            temporaries(|x, w| (0..20).fold(x, |x, _| x.matmul(&w).tanh()))?,
            2
        );
        assert_eq!(
            temporaries(|x, w| (0..20).fold(x, |x, _| w.clone().matmul(&w) + x))?,
            2
        );
    }
    Ok(())
}

#[test]
fn a_product_of_host_data_may_be_larger_than_the_limit() -> Outcome {
    let _turn = take_turn();
    let index = |shape| Expr::index(&Device::cpu(), shape).cast::<i32>().eval();
    for gpu in gpus() {
        let _limited = Limited::new(&gpu, 8 * MIB)?;
        for (a, b) in [([1500, 1100], [1100, 1300]), ([3, 700_001], [700_001, 5])] {
            let (a, b, through) = (index(a)?, index(b)?, gpu.for_host_data());
            let streamed = a.on(&through)?.matmul(&b).eval()?;
            assert!(streamed.to_vec()? == a.matmul(&b).eval()?.to_vec()?);
        }
    }
    Ok(())
}

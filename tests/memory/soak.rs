//! Many threads doing every kind of work at once. `IRONWARP_SOAK_SECONDS` says for how long.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::time::{Duration, Instant};
use std::{env, fs, thread};

use ironwarp::Graph;
use ironwarp::prelude::*;

use crate::take_turn;
use test_support::{Outcome, Random, devices};

const THREADS: u64 = 16;
/// Memory is read after each. The first ones fill the caches and the pools.
const ROUNDS: u32 = 6;
const LONGEST: usize = 1 << 20;

/// One piece of work whose result is `2 * i + offset` at each `i`. `ramp` holds each `i`.
fn work(device: &Device, ramp: &Array<u32>, random: &mut Random) -> Outcome {
    let (len, offset) = (
        random.pick(&[100, 40_000, LONGEST]),
        random.below(1000) as u32,
    );
    let stream = if random.one_in(2) {
        device.new_stream()?
    } else {
        device.clone()
    };
    let (shared, mut values) = (ramp.slice(..len)?, (0..len as u32).collect::<Vec<_>>());
    let in_place = |values: &mut [u32], host: &Device| {
        ArrayViewMut::from(values)
            .on_mut(host)?
            .update(|x| x * 2 + offset)
    };
    match random.below(7) {
        0 => values = (shared.on(&stream)? * 2 + offset).eval()?.to_vec()?,
        1 => {
            let mut x = Array::from_slice(&stream, &values)?;
            x.on_mut(device)?.update(|x| x + shared + offset)?;
            x.copy_to_slice(&mut values)?;
        }
        2 => in_place(&mut values, &device.for_host_data())?,
        3 => in_place(&mut values, &Device::auto())?,
        4 => device.with_pinned(&mut values, |values| {
            in_place(values, &device.for_host_data())
        })?,
        5 => {
            let mut host = Array::pinned(device, [len])?;
            host.copy_from(&(shared.on(&stream)? * 2 + offset).eval()?)?;
            values = host.to_vec()?;
        }
        _ => {
            let mut graph = Graph::new(&stream, Array::full(device, [len], offset)?);
            graph.capture(|x| x.update(|x| x + Expr::index(device, [len]).cast::<u32>()))?;
            graph.replay().and_then(|()| graph.replay())?;
            values = graph.into_arrays().to_vec()?;
        }
    }
    assert!(
        values
            .iter()
            .copied()
            .eq((0..len as u32).map(|i| 2 * i + offset))
    );
    let sum = (len * (len - 1) / 2) as u64;
    assert_eq!(shared.on(&stream)?.sum()?, sum);
    let streamed = ArrayView::from(&values[..])
        .on(&device.for_host_data())?
        .sum()?;
    assert_eq!(streamed, 2 * sum + len as u64 * u64::from(offset));
    Ok(())
}

/// The process's resident bytes, where the system says, less what the allocator is only keeping.
fn resident() -> usize {
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    // SAFETY: it only gives back free memory.
    unsafe {
        libc::malloc_trim(0);
    }
    let status = fs::read_to_string("/proc/self/status").unwrap_or_default();
    let line = status.lines().find_map(|line| line.strip_prefix("VmRSS:"));
    line.map_or(0, |line| {
        line.trim_end_matches("kB").trim().parse::<usize>().unwrap() << 10
    })
}

#[test]
fn huge_mixed_work_on_sixteen_threads_is_right_and_leaks_nothing() -> Outcome {
    let _turn = take_turn();
    let seconds = env::var("IRONWARP_SOAK_SECONDS").map_or(2, |value| value.parse().unwrap());
    let device = &devices().pop().unwrap();
    let (ramp, done) = (
        &Array::arange(device, 0, LONGEST as u32, 1)?,
        &AtomicUsize::new(0),
    );
    let mut readings = Vec::new();
    for round in 0..ROUNDS {
        let end = Instant::now() + Duration::from_secs(seconds) / ROUNDS;
        let worker = move |seed| {
            let random = &mut Random::new(seed + THREADS * u64::from(round));
            while Instant::now() < end {
                work(device, ramp, random).unwrap();
                done.fetch_add(1, Relaxed);
            }
        };
        thread::scope(|scope| {
            (0..THREADS).for_each(|seed| drop(scope.spawn(move || worker(seed))))
        });
        if let Some(pool) = device.pool() {
            print!("{:?}, ", pool.stats()?);
            pool.trim()?;
            let stats = pool.stats()?;
            assert_eq!((stats.in_use, stats.staging), (4 * LONGEST, 0));
            assert!(stats.reserved <= 64 << 20, "{stats:?}");
        }
        readings.push(resident());
        println!(
            "{} MiB resident after {} pieces of work",
            resident() >> 20,
            done.load(Relaxed)
        );
    }
    assert!(readings[5] <= readings[2] + (64 << 20), "{readings:?}");
    Ok(())
}

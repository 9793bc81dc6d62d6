//! Steps the heat equation over MPI ranks, each with a strip of the plate on a device of its own.
//!
//! ```sh
//! cargo build --release && mpirun -n 2 target/release/heat-mpi
//! ```

use std::error::Error;
use std::f64::consts::PI;
use std::mem::swap;
use std::ops::Range;
use std::panic::{AssertUnwindSafe, catch_unwind};

use clap::Parser;
use ironwarp::prelude::*;
use ironwarp::{Border, Result, s};
use mpi::Threading;
use mpi::point_to_point::send_receive_into;
use mpi::topology::SimpleCommunicator;
use mpi::traits::{Communicator, Destination, Source};

type Outcome<T = ()> = Result<T, Box<dyn Error>>;

/// The share of each neighbour's difference that flows in one step. Above 0.25 it is unstable.
const DIFFUSION: f64 = 0.2;

/// Cools a plate whose edges are held at 0.
#[derive(Clone, Copy, Parser)]
struct Options {
    /// Points along each side.
    #[arg(long, default_value_t = 2048, value_parser = clap::value_parser!(u32).range(3..))]
    size: u32,
    /// Steps in time.
    #[arg(long, default_value_t = 200)]
    steps: u32,
}

/// The GPU numbered as this rank is on its node. Failing that, the first GPU, or else the CPU.
fn choose_device(world: &SimpleCommunicator) -> Device {
    let local_rank = world.split_shared(world.rank()).rank();
    Device::cuda(local_rank as usize).unwrap_or_else(|_| Device::best())
}

/// This rank's share of the rows between the plate's first and last, which never change.
fn own_rows(world: &SimpleCommunicator, size: usize) -> Outcome<Range<usize>> {
    let (rank, ranks, inner) = (world.rank() as usize, world.size() as usize, size - 2);
    if ranks > inner {
        return Err(format!("more ranks ({ranks}) than inner rows ({inner}): raise --size").into());
    }
    Ok(1 + inner * rank / ranks..1 + inner * (rank + 1) / ranks)
}

/// The angle from one point to the next of the sine wave that lies along each axis.
fn wave_angle(size: usize) -> f64 {
    PI * (1 + size / 64) as f64 / (size - 1) as f64
}

/// These rows at the start, with a halo: one more row above them, and one below.
fn first_strip(device: &Device, size: usize, rows: &Range<usize>) -> Result<Array<f64>> {
    let wave = (Expr::index(device, [size, 1]).cast::<f64>() * wave_angle(size)).sin();
    let wave = wave.slice(s![1..-1])?.pad(0, 1, 1, Border::Constant(0.0));
    (wave.t() * wave.slice(s![rows.start - 1..rows.end + 1])?).eval()
}

/// One pass over the strip, which reads the halo and doesn't write it.
fn step(now: &Array<f64>, next: &mut Array<f64>) -> Result<()> {
    let vertical = now.slice(s![..-2, 1..-1])? + now.slice(s![2.., 1..-1])?;
    let neighbours = vertical + now.slice(s![1..-1, ..-2])? + now.slice(s![1..-1, 2..])?;
    let new = (1.0 - 4.0 * DIFFUSION) * now.slice(s![1..-1, 1..-1])? + DIFFUSION * neighbours;
    next.slice_mut(s![1..-1, 1..-1])?.assign(new)
}

/// Fills the halo with the neighbours' edges. They go through the host, so any MPI will do.
fn exchange_edges(world: &SimpleCommunicator, strip: &mut Array<f64>) -> Result<()> {
    let (rank, last) = (world.rank(), strip.shape()[0] - 1);
    let mut sides = [(rank - 1, 1, 0), (rank + 1, last - 1, last)];
    // Pairs of ranks then meet at once, and not one after another down the plate.
    if rank % 2 == 0 {
        sides.reverse();
    }
    for (neighbour, edge, halo) in sides {
        if (0..world.size()).contains(&neighbour) {
            let neighbour = world.process_at_rank(neighbour);
            let ours = strip.index_axis(0, edge)?.to_vec()?;
            let mut theirs = vec![0.0; ours.len()];
            send_receive_into(&ours[..], &neighbour, &mut theirs[..], &neighbour);
            strip.index_axis_mut(0, halo)?.copy_from_slice(&theirs)?;
        }
    }
    Ok(())
}

/// The waves keep their shape, and shrink by a known factor at each step.
fn compare_with_closed_form(points: &[f64], first_row: usize, options: Options) -> Outcome {
    let (size, steps) = (options.size as usize, f64::from(options.steps));
    let angle = wave_angle(size);
    let decay = (1.0 - 8.0 * DIFFUSION * (angle / 2.0).sin().powi(2)).powf(steps);
    // Each step rounds a few times, and the error of the first sines grows with their angle.
    let tolerance = f64::EPSILON * (4.0 * steps + size as f64);
    for (index, point) in points.iter().enumerate() {
        let (y, x) = (first_row + index / size, index % size);
        let exact = decay * (y as f64 * angle).sin() * (x as f64 * angle).sin();
        if point.is_nan() || (point - exact).abs() > tolerance {
            return Err(format!("[{y}, {x}] is {point}, but the closed form is {exact}").into());
        }
    }
    Ok(())
}

/// FNV-1a of the plate's bits. Each rank carries on from the one above, so none holds the whole.
fn print_checksum(world: &SimpleCommunicator, points: &[f64]) {
    let rank = world.rank();
    let so_far: u64 = match rank {
        0 => 0xcbf2_9ce4_8422_2325,
        _ => world.process_at_rank(rank - 1).receive().0,
    };
    let bytes = points.iter().flat_map(|point| point.to_le_bytes());
    let checksum = bytes.fold(so_far, |hash, byte| {
        (hash ^ u64::from(byte)).wrapping_mul(0x100_0000_01b3)
    });
    if rank + 1 < world.size() {
        world.process_at_rank(rank + 1).send(&checksum);
    } else {
        println!("The plate matches the closed form. Checksum: {checksum:016x}");
    }
}

fn simulate(world: &SimpleCommunicator, options: Options) -> Outcome {
    let (device, size) = (choose_device(world), options.size as usize);
    let rows = own_rows(world, size)?;
    println!("Rank {}: rows {rows:?} on {device}", world.rank());

    let mut now = first_strip(&device, size, &rows)?;
    let mut next = now.to_array()?;
    for _ in 0..options.steps {
        step(&now, &mut next)?;
        swap(&mut now, &mut next);
        exchange_edges(world, &mut now)?;
    }

    // The plate's first and last rows are in the halos of the outer ranks.
    let start = if rows.start == 1 { 0 } else { 1 };
    let end = rows.len() + if rows.end == size - 1 { 2 } else { 1 };
    let points = now.slice(s![start..end])?.to_vec()?;
    compare_with_closed_form(&points, rows.start - 1 + start, options)?;
    print_checksum(world, &points);
    Ok(())
}

fn main() {
    let options = Options::parse();
    // The library has threads, but only this one calls MPI.
    let (universe, _) =
        mpi::initialize_with_threading(Threading::Funneled).expect("MPI starts once");
    let world = universe.world();
    // A rank that just returned or unwound would leave the others waiting for it.
    let message = match catch_unwind(AssertUnwindSafe(|| simulate(&world, options))) {
        Ok(Ok(())) => return,
        Ok(Err(error)) => format!("Rank {}: {error}\n", world.rank()),
        Err(_) => format!("Rank {} panicked\n", world.rank()),
    };
    // In one write, so that the lines of several ranks don't mix.
    eprint!("{message}");
    world.abort(1);
}

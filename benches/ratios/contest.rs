//! Checks ironwarp and the peers in this process on one piece of work, then times them in turns.

use std::hint::black_box;
use std::time::{Duration, Instant};

use anyhow::{Result, anyhow};
use ironwarp::{Array, ArrayViewMut, Complex, Component, Device, Image, Pixel};

use crate::bench::Bench;
use crate::common::driver::Gpu;
use crate::common::timing::{median, wall_time};
use crate::common::work::{HostMemory, Sample};
use crate::row::Timing;

/// A time is the median of this many samples. The scripts in `peers/` use the same numbers.
const SAMPLES: usize = 15;
const LAUNCHES_BETWEEN_EVENTS: usize = 5;
const CALLS_FOR_OVERHEAD: usize = 1000;
const SECONDS_PER_CPU_SAMPLE: f64 = 2e-3;
/// The most calls before a sample. A large L3 cache fills over several passes.
const CPU_LEAD_IN_CALLS: usize = 8;
const LONGEST_LEAD_IN: Duration = Duration::from_millis(10);

/// Where a contender leaves its result.
pub trait Output {
    /// Makes sure that a contender who writes nothing fails the check.
    fn poison(&mut self) -> ironwarp::Result<()>;
}

impl<T: Sample> Output for Array<T> {
    fn poison(&mut self) -> ironwarp::Result<()> {
        self.fill(T::POISON)
    }
}

impl<T: Sample> Output for ArrayViewMut<'_, T> {
    fn poison(&mut self) -> ironwarp::Result<()> {
        self.fill(T::POISON)
    }
}

impl<T: Sample + Pixel> Output for Image<T> {
    fn poison(&mut self) -> ironwarp::Result<()> {
        self.fill(T::POISON)
    }
}

impl<P: Component> Output for Array<Complex<P>> {
    fn poison(&mut self) -> ironwarp::Result<()> {
        self.fill(Complex::new(P::from_f64(f64::NAN), P::default()))
    }
}

impl Output for f32 {
    fn poison(&mut self) -> ironwarp::Result<()> {
        *self = f32::POISON;
        Ok(())
    }
}

impl Output for Array<u64> {
    fn poison(&mut self) -> ironwarp::Result<()> {
        self.fill(u64::MAX)
    }
}

impl<T> Output for Option<T> {
    fn poison(&mut self) -> ironwarp::Result<()> {
        *self = None;
        Ok(())
    }
}

/// Does the work a given number of times, so that the loop is compiled with the call inside it.
type Repeat<'a, O> = Box<dyn FnMut(&mut O, usize) -> Result<()> + 'a>;
type Reset<'a, O> = Box<dyn Fn(&mut O) -> ironwarp::Result<()> + 'a>;

struct Contender<'a, O> {
    /// `None` for ironwarp.
    peer: Option<&'static str>,
    /// Whether it is called with the GPU's context current, which peers need.
    in_context: bool,
    repeat: Repeat<'a, O>,
}

#[derive(Clone, Copy)]
enum Clock<'a> {
    /// Events on the GPU's stream, around a few launches.
    Events(&'a Gpu),
    /// The host's clock, around many launches and the wait for them.
    Overhead(&'a Gpu),
    /// The same, around as many calls as take a while.
    Host(&'a Gpu),
    Cpu,
}

pub struct Contest<'a, O> {
    clock: Clock<'a>,
    bytes: Option<usize>,
    out: O,
    reset: Reset<'a, O>,
    longest_sampling: Duration,
    contenders: Vec<Contender<'a, O>>,
}

impl<'a, O: Output + 'a> Contest<'a, O> {
    /// Work on the CPU that moves `bytes` and writes `out`.
    pub fn on_cpu(bytes: usize, out: O) -> Self {
        Self {
            clock: Clock::Cpu,
            bytes: Some(bytes),
            out,
            reset: Box::new(O::poison),
            longest_sampling: Duration::MAX,
            contenders: Vec::new(),
        }
    }

    /// Work on the GPU that moves `bytes` and writes `out`.
    pub fn new(bench: &'a Bench, bytes: usize, out: O) -> Self {
        let clock = bench.gpu().map_or(Clock::Cpu, Clock::Events);
        Self {
            clock,
            ..Self::on_cpu(bytes, out)
        }
    }

    /// Work on the GPU that is so small that the call is all of its cost.
    pub fn per_call(bench: &'a Bench, out: O) -> Self {
        let clock = bench.gpu().map_or(Clock::Cpu, Clock::Overhead);
        Self {
            clock,
            bytes: None,
            ..Self::on_cpu(0, out)
        }
    }

    /// Work of both the host and the GPU that moves `bytes`, if any, and writes `out`.
    pub fn from_host(bench: &'a Bench, bytes: usize, out: O) -> Self {
        let clock = bench.gpu().map_or(Clock::Cpu, Clock::Host);
        Self {
            clock,
            bytes: Some(bytes).filter(|&bytes| bytes > 0),
            ..Self::on_cpu(0, out)
        }
    }

    /// For work in place: restores the output before each check.
    pub fn starting_from(mut self, reset: impl Fn(&mut O) -> ironwarp::Result<()> + 'a) -> Self {
        self.reset = Box::new(reset);
        self
    }

    /// Takes fewer samples if they would take longer than `limit`.
    pub fn sampling_for_at_most(mut self, limit: Duration) -> Self {
        self.longest_sampling = limit;
        self
    }

    pub fn ours(self, mut call: impl FnMut(&mut O) -> ironwarp::Result<()> + 'a) -> Self {
        self.enter(None, move |out| Ok(call(out)?))
    }

    /// Makes the context current for all contenders so far, as a thread that uses CUDA has it.
    pub fn in_context(mut self, wanted: bool) -> Self {
        self.contenders
            .iter_mut()
            .for_each(|contender| contender.in_context |= wanted);
        self
    }

    pub fn peer(self, name: &'static str, call: impl FnMut(&mut O) -> Result<()> + 'a) -> Self {
        self.enter(Some(name), call)
    }

    /// A peer on the CPU. It gets the output's memory once per sample, and so pays for no checks.
    pub fn slice_peer(mut self, name: &'static str, call: impl Fn(&mut [f32]) + 'a) -> Self
    where
        O: HostMemory,
    {
        let repeat = move |out: &mut O, calls| {
            let memory = out.memory();
            (0..calls).for_each(|_| call(black_box(memory)));
            Ok(())
        };
        self.contenders.push(Contender {
            peer: Some(name),
            in_context: false,
            repeat: Box::new(repeat),
        });
        self
    }

    fn enter(
        mut self,
        peer: Option<&'static str>,
        mut call: impl FnMut(&mut O) -> Result<()> + 'a,
    ) -> Self {
        let repeat = move |out: &mut O, calls| (0..calls).try_for_each(|_| call(black_box(out)));
        self.contenders.push(Contender {
            peer,
            in_context: peer.is_some(),
            repeat: Box::new(repeat),
        });
        self
    }

    /// A peer that is missing or fails `check` is reported. If ironwarp fails it, so does the row.
    pub fn run(mut self, check: impl Fn(&O) -> Result<()>) -> Result<Timing> {
        let (clock, out) = (self.clock, &mut self.out);
        let (mut entered, mut peers) = (Vec::new(), Vec::new());
        for mut contender in self.contenders {
            (self.reset)(out)?;
            let checked = clock.call(&mut contender, out, 1).and_then(|()| check(out));
            match (checked, contender.peer) {
                (Ok(()), _) => {
                    let calls = clock.warm_up(&mut contender, out)?;
                    entered.push((contender, calls, Vec::new()));
                }
                (Err(error), Some(peer)) => peers.push((peer.to_owned(), Err(error))),
                (Err(error), None) => return Err(error),
            }
        }
        let start = Instant::now();
        // In turns, so that a drift of the clocks or the temperature touches all alike.
        for _ in 0..SAMPLES {
            for (contender, calls, samples) in &mut entered {
                samples.push(clock.sample(contender, out, *calls)?);
            }
            if start.elapsed() > self.longest_sampling {
                break;
            }
        }
        let mut ours = Err(anyhow!("the row has no call of ours"));
        for (contender, _, samples) in entered {
            match contender.peer {
                Some(peer) => peers.push((peer.to_owned(), Ok(median(samples)))),
                None => ours = Ok(median(samples)),
            }
        }
        Ok(Timing {
            bytes: self.bytes,
            ours: ours?,
            peers,
            ..Timing::default()
        })
    }
}

impl Clock<'_> {
    fn call<O>(self, contender: &mut Contender<'_, O>, out: &mut O, calls: usize) -> Result<()> {
        match self {
            Self::Events(gpu) | Self::Overhead(gpu) | Self::Host(gpu) if contender.in_context => {
                gpu.in_context(|| (contender.repeat)(out, calls))
            }
            _ => (contender.repeat)(out, calls),
        }
    }

    /// Gives the number of calls in a sample.
    fn warm_up<O>(self, contender: &mut Contender<'_, O>, out: &mut O) -> Result<usize> {
        let mut calls = match self {
            Self::Events(_) => LAUNCHES_BETWEEN_EVENTS,
            Self::Overhead(_) => CALLS_FOR_OVERHEAD,
            Self::Host(_) | Self::Cpu => 1,
        };
        loop {
            let seconds = self.sample(contender, out, calls)? * calls as f64;
            if !matches!(self, Self::Host(_) | Self::Cpu) || seconds >= SECONDS_PER_CPU_SAMPLE {
                return Ok(calls);
            }
            calls *= 2;
        }
    }

    /// Seconds per call.
    fn sample<O>(self, contender: &mut Contender<'_, O>, out: &mut O, calls: usize) -> Result<f64> {
        // Not timed. It takes the caches and the threads over from the last contender, and keeps
        // the GPU busy until the first timed launch arrives.
        let lead_in_calls = match self {
            Self::Cpu => CPU_LEAD_IN_CALLS,
            _ => 1,
        };
        let start = Instant::now();
        for _ in 0..lead_in_calls {
            self.call(contender, out, 1)?;
            if start.elapsed() > LONGEST_LEAD_IN {
                break;
            }
        }
        let timed = || self.call(contender, out, calls);
        let seconds = match self {
            Self::Events(gpu) => gpu.time(timed),
            Self::Overhead(gpu) | Self::Host(gpu) => wall_time(&gpu.device, timed),
            Self::Cpu => wall_time(&Device::cpu(), timed),
        };
        Ok(seconds? / calls as f64)
    }
}

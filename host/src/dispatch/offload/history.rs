//! What is known of this machine's speed, and the choice that follows. No driver calls, no clock.
//!
//! Rates are right to a factor of two or three, which settles most choices. The rest are settled by
//! timing the caller's own runs on both sides, which costs little as both give the same bits.

use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;

use super::model::{Rates, Work};
use super::routes::Traffic;
use super::{Basis, Decision, Estimate, Reason};

/// About what it costs, in seconds, to start the driver, to measure the rates, and to compile.
const STARTING: f64 = 0.4;
const MEASURING: f64 = 0.1;
const COMPILING: f64 = 0.02;
/// Work that takes the CPU less than this never counts towards starting the driver.
const WORTH_A_DRIVER: f64 = 1e-3;
/// A side is timed if its estimate is within this factor of the other's: by rates, and by runs.
const DOUBT: f64 = 3.0;
const DOUBT_OF_RUNS: f64 = 1.5;
/// An estimate comes from this many of the latest runs.
const RUNS: usize = 9;
/// A trial takes that many runs, but at least and at most this long. Threads and clocks take the
/// first millisecond to reach their pace.
const TRIAL_SECONDS: [f64; 2] = [2e-3, 0.15];
/// A close call is tried again after this many runs, and then after four times as many each time.
const FIRST_RETRIAL: u64 = 256;
/// Past this many classes, all are forgotten.
const CLASSES: usize = 4096;

/// What the estimates of a pass's time depend on.
pub(super) struct Task {
    /// The same for passes that share their kernels.
    pub(super) formula: u64,
    /// The same for passes of one formula that take about as long.
    pub(super) class: u64,
    pub(super) work: Work,
    pub(super) traffic: Traffic,
}

/// The timed runs of one class on one side.
#[derive(Default)]
struct Runs {
    /// The first pays for page faults, slots and compiling, and is not kept.
    has_run: bool,
    /// For each instruction, the oldest first.
    seconds: SmallVec<[f64; RUNS]>,
    /// The runs and the seconds of its trial.
    tried: (usize, f64),
}

impl Runs {
    fn is_complete(&self) -> bool {
        let (runs, seconds) = self.tried;
        (runs >= RUNS && seconds >= TRIAL_SECONDS[0]) || seconds >= TRIAL_SECONDS[1]
    }

    /// Below the median, since a run can only be disturbed into being slower.
    fn seconds_for(&self, work: Work) -> Option<f64> {
        let mut sorted = self.seconds.clone();
        sorted.sort_by(f64::total_cmp);
        Some(sorted.get(sorted.len() / 3)? * work.instructions)
    }

    fn add(&mut self, work: Work, seconds: f64) {
        if self.seconds.len() == RUNS {
            self.seconds.remove(0);
        }
        if self.has_run {
            self.seconds.push(seconds / work.instructions);
            self.tried = (self.tried.0 + 1, self.tried.1 + seconds);
        }
        self.has_run = true;
    }
}

/// The runs of one class.
#[derive(Default)]
struct Class {
    /// On the CPU, and through the GPU.
    sides: [Runs; 2],
    calls: u64,
}

pub(super) enum Verdict {
    Decided(Decision),
    /// Start the driver, set [`History::rates`], and ask again.
    Measure,
}

#[derive(Default)]
pub(super) struct History {
    pub(super) rates: Option<Rates>,
    classes: FxHashMap<u64, Class>,
    compiled: FxHashSet<u64>,
    /// What the GPU might have saved so far. A set-up is paid for once this covers it, so at worst
    /// the caller loses twice its cost.
    forgone: f64,
}

impl History {
    pub(super) fn estimates(&self, task: &Task) -> [Estimate; 2] {
        let (rates, basis) = match self.rates {
            Some(rates) => (rates, Basis::MeasuredRates),
            None => (Rates::assumed(), Basis::AssumedRates),
        };
        let (modelled, class) = (
            [
                rates.on_cpu(task.work),
                rates.on_gpu(task.work, &task.traffic),
            ],
            self.classes.get(&task.class),
        );
        [0, 1].map(
            |side| match class.and_then(|class| class.sides[side].seconds_for(task.work)) {
                Some(seconds) => Estimate::new(seconds, Basis::TimedRuns),
                None => Estimate::new(modelled[side], basis),
            },
        )
    }

    /// The most that the GPU might save. Assumed rates mostly overestimate its speed already.
    fn saving(&self, [cpu, gpu]: [Estimate; 2]) -> f64 {
        let doubt = if self.rates.is_some() { DOUBT } else { 1.25 };
        cpu.time.as_secs_f64() - gpu.time.as_secs_f64() / doubt
    }

    pub(super) fn choose(&self, task: &Task, is_started: bool) -> Verdict {
        let estimates @ [cpu, gpu] = self.estimates(task);
        let decided = |uses_gpu, reason| {
            Verdict::Decided(Decision {
                uses_gpu,
                reason,
                cpu,
                gpu: Some(gpu),
            })
        };
        let never = Class::default();
        let runs = &self.classes.get(&task.class).unwrap_or(&never).sides;
        if !runs[1].has_run {
            let unless = |is_paid: bool, cost: f64| if is_paid { 0.0 } else { cost };
            let setup = unless(is_started, STARTING)
                + unless(self.rates.is_some(), MEASURING)
                + unless(self.compiled.contains(&task.formula), COMPILING);
            let saving = self.saving(estimates);
            if saving <= 0.0 {
                return decided(false, Reason::Faster);
            } else if !is_started && cpu.time.as_secs_f64() < WORTH_A_DRIVER {
                return decided(false, Reason::Small);
            } else if self.forgone + saving < setup {
                return decided(false, Reason::NotRepaid);
            } else if self.rates.is_none() {
                return Verdict::Measure;
            }
        }
        let leader = usize::from(gpu.time < cpu.time);
        let other = &runs[1 - leader];
        let [best, worst] = [leader, 1 - leader].map(|side| estimates[side].time.as_secs_f64());
        // A trial's first runs are slow, so they end it only if they are far behind the other side.
        let is_new = other.seconds.len() < RUNS || other.tried.0 > 0;
        let doubt = if is_new { DOUBT } else { DOUBT_OF_RUNS };
        let is_close = worst < doubt * best || other.seconds.len() == 1;
        if is_close && runs[leader].is_complete() && !other.is_complete() {
            return decided(leader == 0, Reason::Trial);
        }
        decided(leader == 1, Reason::Faster)
    }

    /// Notes that `decision` was carried out in `seconds`, and says whether it is likely to stay.
    pub(super) fn add(&mut self, task: &Task, decision: &Decision, seconds: f64) -> bool {
        if self.classes.len() >= CLASSES {
            (self.classes, self.compiled) = Default::default();
        }
        if decision.reason == Reason::NotRepaid {
            self.forgone += self.saving(self.estimates(task)).max(0.0);
        } else if decision.uses_gpu && self.compiled.insert(task.formula) {
            self.forgone = 0.0;
        }
        let (class, side) = (
            self.classes.entry(task.class).or_default(),
            usize::from(decision.uses_gpu),
        );
        class.sides[side].add(task.work, seconds);
        class.calls += 1;
        let calls = class.calls;
        if calls >= FIRST_RETRIAL && calls.is_power_of_two() && calls.ilog2().is_multiple_of(2) {
            class.sides[1 - side].tried = (0, 0.0);
        }
        decision.reason == Reason::Faster && class.sides[side].is_complete()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Runs a task that the rates put at `modelled` seconds on each side, and that really takes
    /// `real`. Gives each call's decision, and whether the driver ended up started.
    fn simulate(
        modelled: [f64; 2],
        real: [f64; 2],
        calls: usize,
        mut is_started: bool,
    ) -> (Vec<Decision>, bool) {
        let rates = Rates::assumed();
        let task = Task {
            formula: 1,
            class: 1,
            work: Work {
                instructions: modelled[0] * rates.instructions,
                bytes: 0.0,
            },
            traffic: Traffic {
                up: (modelled[1] * rates.link_bytes) as usize,
                ..Traffic::default()
            },
        };
        let (mut history, mut decisions) = (History::default(), Vec::new());
        while decisions.len() < calls {
            match history.choose(&task, is_started) {
                Verdict::Measure => (history.rates, is_started) = (Some(rates), true),
                Verdict::Decided(decision) => {
                    history.add(&task, &decision, real[usize::from(decision.uses_gpu)]);
                    decisions.push(decision);
                }
            }
        }
        (decisions, is_started)
    }

    #[test]
    fn small_work_never_starts_the_driver() {
        let (decisions, is_started) = simulate([5e-4, 1e-5], [5e-4, 1e-5], 10_000, false);
        assert!(
            !is_started
                && decisions
                    .iter()
                    .all(|decision| decision.reason == Reason::Small)
        );
    }

    #[test]
    fn the_driver_starts_once_it_would_have_been_repaid() {
        let (decisions, _) = simulate([0.11, 0.01], [0.11, 0.01], 8, false);
        let first = decisions.iter().position(|decision| decision.uses_gpu);
        assert_eq!((decisions[0].reason, first), (Reason::NotRepaid, Some(5)));
        assert!(simulate([2.0, 0.1], [2.0, 0.1], 1, false).0[0].uses_gpu);
    }

    #[test]
    fn timed_runs_overrule_wrong_rates_and_then_the_choice_stays() {
        for (modelled, real) in [
            ([3e-3, 2e-3], [3e-3, 4e-3]),
            ([3e-3, 2e-3], [1e-3, 2e-3]),
            ([2e-3, 3e-3], [4e-3, 3e-3]),
            ([1e-3, 3e-3], [9e-3, 3e-3]),
            ([9e-3, 1e-3], [9e-3, 3e-2]),
        ] {
            let (decisions, _) = simulate(modelled, real, 250, true);
            let is_right = |decision: &Decision| decision.uses_gpu == (real[1] < real[0]);
            assert!(
                decisions[200..].iter().all(is_right),
                "{modelled:?} and {real:?}"
            );
        }
    }

    #[test]
    fn a_close_call_is_tried_again_ever_more_rarely() {
        let (decisions, _) = simulate([3e-3, 2e-3], [3e-3, 2.5e-3], 5000, true);
        let on_cpu = (200..5000).filter(|&call| !decisions[call].uses_gpu);
        assert!(
            on_cpu.eq([256, 1024, 4096]
                .into_iter()
                .flat_map(|first| first..first + RUNS))
        );
    }

    #[test]
    fn a_hopeless_side_is_never_tried() {
        assert!(
            simulate([1e-3, 1e-2], [1e-3, 1e-2], 1000, true)
                .0
                .iter()
                .all(|decision| !decision.uses_gpu)
        );
        assert!(
            simulate([1.0, 1e-2], [1.0, 1e-2], 100, true)
                .0
                .iter()
                .all(|decision| decision.uses_gpu)
        );
    }
}

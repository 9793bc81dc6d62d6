//! Prints the outcomes as Markdown.

use std::collections::BTreeSet;

use crate::common::timing::microseconds;
use crate::row::{Goal, Group, Outcome, Timing, peer};
use crate::rows::compilations::{CALLS, MOST_KERNELS};

pub fn print(outcomes: &[Outcome]) {
    let group = |group| -> Vec<&Outcome> {
        outcomes
            .iter()
            .filter(|outcome| outcome.row.group == group)
            .collect()
    };
    ratios(
        "Data on the GPU: 2^28 f32 unless stated",
        &group(Group::Gpu),
    );
    ratios(
        "Matrix products on the GPU: m x n x k",
        &group(Group::Products),
    );
    ratios(
        "Order and scatter on the GPU: 2^26 f32 unless stated",
        &group(Group::Order),
    );
    ratios(
        "Transforms on the GPU: 2^26 `Complex<f32>` unless stated",
        &group(Group::Transforms),
    );
    ratios("Linear algebra on the GPU", &group(Group::Linalg));
    ratios("Images on the GPU: u8", &group(Group::Images));
    let (counted, timed): (Vec<_>, Vec<_>) =
        (group(Group::Cliffs).into_iter()).partition(|outcome| kernels(outcome).is_some());
    ratios("Cliffs on the GPU: 2^28 f32 unless stated", &timed);
    compilations(&counted);
    rates(&group(Group::Rates));
    crate::lengths::print(outcomes);
    ratios("Data on the host", &group(Group::Host));
    ratios("CPU back end", &group(Group::Cpu));
    problems(outcomes);
}

fn ratios(title: &str, outcomes: &[&Outcome]) {
    if outcomes.is_empty() {
        return;
    }
    println!("\n### {title}\n");
    let mut timings = outcomes.iter().flat_map(|outcome| &outcome.timing);
    let has_products = timings.any(|timing| timing.operations.is_some());
    // A cell of the column that only a table with products has.
    let optional = |text: &str| match has_products {
        true => format!(" |{text}"),
        false => String::new(),
    };
    let (heading, empty) = (optional(" TFLOP/s"), optional(""));
    println!("| Work | Ours, µs | GB/s{heading} | Peer | Peer, µs | Ratio | Target | |");
    println!(
        "|---|--:|--:|{}---|--:|--:|--:|---|",
        "--:|".repeat(has_products.into())
    );
    for Outcome { row, timing } in outcomes {
        let Ok(timing) = timing else {
            println!("| {} | |{empty} | | | | | FAILED |", row.work);
            continue;
        };
        let rate =
            rate(timing.bytes, timing.ours).map_or(String::new(), |rate| format!("{rate:.0}"));
        let teraflops = (timing.operations).map_or(String::new(), |count| {
            format!(" {:.1}", count as f64 / timing.ours / 1e12)
        });
        let (time, teraflops) = (microseconds(timing.ours), optional(&teraflops));
        let (ours, ditto) = (
            format!("{} | {time} | {rate}{teraflops}", row.work),
            format!("| |{empty}"),
        );
        let mut compared: Vec<String> = row
            .goals
            .iter()
            .filter_map(|goal| comparison(goal, timing))
            .collect();
        if compared.is_empty() {
            compared.push("| | | |".into());
        }
        for (line, compared) in compared.iter().enumerate() {
            println!(
                "| {} | {compared} |",
                if line == 0 { &ours } else { &ditto }
            );
        }
    }
}

/// The last five cells of a line. A peer that has neither a time nor a target gets no line.
fn comparison(goal: &Goal, timing: &Timing) -> Option<String> {
    let times = goal
        .peers
        .iter()
        .filter_map(|&peer| Some((peer, time_of(timing, peer)?)));
    let Some((peer, seconds)) = times.min_by(|a, b| a.1.total_cmp(&b.1)) else {
        return Some(format!(
            "{} | | | {:.2} | not run",
            goal.peers[0], goal.target?
        ));
    };
    let ratio = seconds / timing.ours;
    let verdict = match goal.target {
        Some(target) if ratio >= target => format!("{target:.2} | met"),
        Some(target) => format!("{target:.2} | MISSED"),
        None => "|".into(),
    };
    Some(format!(
        "{peer} | {} | {ratio:.3} | {verdict}",
        microseconds(seconds)
    ))
}

fn kernels(outcome: &Outcome) -> Option<usize> {
    outcome.timing.as_ref().ok()?.kernels
}

fn compilations(outcomes: &[&Outcome]) {
    if outcomes.is_empty() {
        return;
    }
    println!("\n### Kernels compiled in {CALLS} calls on matrices of random sizes\n");
    println!("| Work | Kernels | Target | |");
    println!("|---|--:|--:|---|");
    for outcome in outcomes {
        let count = kernels(outcome).unwrap_or_default();
        let verdict = if count <= MOST_KERNELS {
            "met"
        } else {
            "MISSED"
        };
        println!(
            "| {} | {count} | {MOST_KERNELS} | {verdict} |",
            outcome.row.work
        );
    }
}

fn rates(outcomes: &[&Outcome]) {
    if outcomes.is_empty() {
        return;
    }
    let mut timings = outcomes.iter().flat_map(|outcome| &outcome.timing);
    let copy_rate = timings.find_map(|timing| rate(timing.bytes, time_of(timing, peer::MEMCPY)?));
    println!("\n### Beside the copy rate: f32 unless stated\n");
    if let Some(copy_rate) = copy_rate {
        println!("The driver copies 1 GiB at {copy_rate:.0} GB/s, counting reads and writes.\n");
    }
    println!("| Work | µs | GB/s | Of the copy rate |");
    println!("|---|--:|--:|--:|");
    for Outcome { row, timing } in outcomes {
        let Ok(timing) = timing else {
            println!("| {} | | | FAILED |", row.work);
            continue;
        };
        let rate = rate(timing.bytes, timing.ours).unwrap_or(f64::NAN);
        let share = copy_rate.map_or(String::new(), |copy| format!("{:.2}", rate / copy));
        println!(
            "| {} | {} | {rate:.0} | {share} |",
            row.work,
            microseconds(timing.ours)
        );
    }
}

/// Why rows failed and peers are missing, with each reason once.
fn problems(outcomes: &[Outcome]) {
    let mut problems = BTreeSet::new();
    for Outcome { row, timing } in outcomes {
        match timing {
            Ok(timing) => problems.extend(timing.peers.iter().filter_map(|(peer, time)| {
                Some(format!("{peer} was not timed: {:#}", time.as_ref().err()?))
            })),
            Err(error) => problems.extend([format!("{} FAILED: {error:#}", row.name())]),
        }
    }
    if !problems.is_empty() {
        println!();
    }
    problems.iter().for_each(|problem| println!("- {problem}"));
}

pub fn time_of(timing: &Timing, peer: &str) -> Option<f64> {
    let (_, time) = timing.peers.iter().find(|(name, _)| name == peer)?;
    time.as_ref().ok().copied()
}

/// In GB/s.
pub fn rate(bytes: Option<usize>, seconds: f64) -> Option<f64> {
    Some(bytes? as f64 / seconds / 1e9)
}

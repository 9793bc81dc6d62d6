//! Every driver call of the library fails in turn. `sweep` says what has to hold then.

mod automatic;
mod fatal;
mod panics;
pub mod scenarios;
mod sweep;

use std::collections::BTreeSet;
use std::{env, fs, path::Path};

use crate::child::{self, Driver};
use sweep::Scenario;

/// Memory that is not known to be pinned is staged.
const PINNED_OR_NOT: [&str; 1] = ["cuPointerGetAttributes"];
/// The watching thread only wakes the task, which then asks for itself.
const WATCHER: [&str; 1] = ["cuEventQuery"];

macro_rules! scenarios {
    ($($name:ident $(spares $spares:ident)?,)*) => {
        const ALL: &[Scenario] = &[$(scenarios!(@ $name $($spares)?)),*];
        $(
            #[test]
            fn $name() {
                let scenario = scenarios!(@ $name $($spares)?);
                let printed = child::run(Driver::Mock("devices=4"), None, || sweep::sweep(scenario));
                let counts = printed.iter().flat_map(|all| all.lines());
                counts.filter(|line| line.ends_with("trials")).for_each(|line| println!("{line}"));
            }
        )*
    };
    (@ $name:ident) => { Scenario { run: scenarios::$name, spares: &[] } };
    (@ $name:ident $spares:ident) => { Scenario { run: scenarios::$name, spares: &$spares } };
}

scenarios! {
    opening,
    allocation,
    small_copies,
    staged_copies,
    between_gpus,
    pinned_arrays,
    locked_slices spares PINNED_OR_NOT,
    expressions,
    reductions,
    filters,
    products,
    streams,
    callers_streams,
    events spares WATCHER,
    graphs,
    own_kernels,
    exports,
    imports,
    streamed spares PINNED_OR_NOT,
}

/// The functions that the library calls, other than in its unit tests.
fn called_in(folder: &Path) -> BTreeSet<String> {
    let mut names = BTreeSet::new();
    for file in fs::read_dir(folder).unwrap() {
        let path = file.unwrap().path();
        let source = fs::read_to_string(&path).unwrap();
        let sites = source.split("call!(").skip(1);
        let checks = ["check(\"", "check_code(\""].map(|start| source.split(start).skip(1));
        for site in sites.chain(checks.into_iter().flatten()) {
            let name = site.trim_start().split(['(', '"']).next().unwrap();
            if !path.ends_with("tests.rs") {
                names.insert(name.trim_end_matches("_v2").to_owned());
            }
        }
    }
    names
}

#[test]
fn the_scenarios_reach_every_driver_function() {
    /// The sweep reaches these through a first failure. The last one is never traced.
    const UNTRACED: [&str; 4] = [
        "cuCtxSynchronize",
        "cuDevicePrimaryCtxRelease",
        "cuMemPoolDestroy",
        "cuThreadExchangeStreamCaptureMode",
    ];
    let Some(workspace) = env::var_os("CARGO_MANIFEST_DIR") else {
        let test = "faults::the_scenarios_reach_every_driver_function";
        return child::skip(test, "not run by cargo");
    };
    child::run(Driver::Mock("devices=100"), None, || {
        let mut missed = called_in(&Path::new(&workspace).join("host/src/cuda/driver"));
        assert!(missed.contains("cuInit") && missed.contains("cuGraphLaunch"));
        println!("{} functions", missed.len());
        for (number, &scenario) in ALL.iter().enumerate() {
            for call in sweep::rehearse(scenario, 2 * number).0 {
                missed.remove(call.trim_end_matches("_v2"));
            }
        }
        missed.retain(|name| !UNTRACED.contains(&&**name));
        assert_eq!(missed, BTreeSet::new());
    });
}

#[test]
fn every_scenario_runs_on_the_oldest_driver() {
    child::run(Driver::Mock("devices=100 version=11020"), None, || {
        for (number, &scenario) in ALL.iter().enumerate() {
            let (calls, _) = sweep::rehearse(scenario, 2 * number);
            // The one function of ours that NVIDIA dates later.
            assert!(!calls.contains(&"cuGetProcAddress"));
        }
    });
}

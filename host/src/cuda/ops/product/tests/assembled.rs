//! The choice of kernels, and what NVIDIA's assembler makes of them.

use std::cell::RefCell;
use std::collections::BTreeMap;

use ironwarp_kernels::scalar::DType::{self, Bf16, F16, F32, F64, I8, I32, U16, U64};

use super::super::problem::Problem;
use super::super::{Core, choice, run};
use super::{Case, candidates, card, kernels};
use crate::cuda::driver::{Multiprocessors, Target};
use crate::cuda::ptxas;
use crate::cuda::runtime::collector::Collector;
use crate::plan::Program;
use crate::{Array, Device, bf16};

const ADDRESSES: [usize; 3] = [1 << 40, 2 << 40, 3 << 40];

/// The modules of all kernels that can run the case.
fn modules(case: Case, program: &Program, target: Target) -> RefCell<BTreeMap<u64, String>> {
    let (plan, queue) = (case.plan(ADDRESSES, program), Collector::default());
    let problem = Problem::new(&plan, card(target));
    for tile in kernels(case.dtypes, card(target)) {
        run(&queue, problem, tile).unwrap();
    }
    queue.modules
}

fn assemble(dtypes: [DType; 2], program: &Program, target: Target) {
    let case = Case {
        are_deep: [false; 2],
        ..Case::new(dtypes, [512; 3])
    };
    for source in modules(case, program, target).into_inner().values() {
        let what = format!("{dtypes:?} for {target:?}");
        let Some(report) = ptxas::assemble(&what, source) else {
            return;
        };
        assert!(report.contains(" 0 bytes spill stores"), "{what}: {report}");
        assert!(!report.contains("serialized"), "{what}: {report}");
    }
}

#[test]
fn every_tile_assembles_for_its_target() {
    for (dtypes, target) in [
        ([F32, F32], Target::Sm90a),
        ([F64, F64], Target::Sm80),
        ([I8, I32], Target::Sm90a),
        ([U64, U64], Target::Sm70),
    ] {
        assemble(dtypes, &Program::copying([dtypes[1]]), target);
    }
}

#[test]
fn a_formula_with_a_call_leaves_the_tensor_cores_running() {
    let [sums, other] = [0; 2].map(|_| Array::<bf16>::zeros(&Device::cpu(), [1]).unwrap());
    let formula = (sums.sin() + &other).tanh();
    assemble(
        [Bf16; 2],
        &formula.to_job().unwrap().0.program,
        Target::Sm90a,
    );
}

#[test]
fn every_type_has_its_templates_and_a_tile_on_every_card() {
    let small = |target| Multiprocessors {
        shared_bytes: 48 << 10,
        ..card(target)
    };
    for dtype in [F16, Bf16, F32, F64, I8, U16, I32, U64] {
        let program = Program::copying([dtype]);
        for target in [Target::Sm70, Target::Sm80, Target::Sm90a] {
            let case = Case::new([dtype; 2], [64; 3]);
            assert!(modules(case, &program, target).into_inner().len() >= 4);
            let plan = case.plan(ADDRESSES, &program);
            assert!(candidates(&Problem::new(&plan, small(target))).count() > 0);
        }
    }
}

#[test]
fn each_class_of_shapes_gets_its_kind_of_kernel() {
    let chosen = |dtype, batches, sizes| {
        let (case, program) = (
            Case {
                batches,
                ..Case::new([dtype; 2], sizes)
            },
            Program::copying([dtype]),
        );
        let plan = case.plan(ADDRESSES, &program);
        choice::choose(&Problem::new(&plan, card(Target::Sm90a)))
            .map(|tile| (tile.core, tile.sides()))
    };
    assert_eq!(chosen(F32, 1, [4096; 3]), Some((Core::Fma, [128, 128])));
    assert_eq!(
        chosen(F32, 1, [16, 4096, 4096]),
        Some((Core::Fma, [16, 32]))
    );
    assert_eq!(chosen(F32, 1 << 20, [3; 3]), None);
    assert_eq!(
        chosen(F32, 1, [1 << 20, 1, 32]),
        Some((Core::Vector, [64, 1]))
    );
    assert_eq!(
        chosen(F64, 1, [4096, 1, 4096]),
        Some((Core::Vector, [32, 1]))
    );
    assert_eq!(chosen(F64, 1, [4096; 3]), Some((Core::Mma, [128, 64])));
    assert_eq!(chosen(F64, 1, [8192; 3]), Some((Core::Mma, [128, 128])));
    assert_eq!(chosen(Bf16, 1, [4096; 3]), Some((Core::Wgmma, [128, 256])));
    assert_eq!(chosen(Bf16, 1 << 20, [3; 3]), None);
    // However small the matrices, as a row must have the bits that it has in a large one.
    assert_eq!(
        chosen(Bf16, 1 << 20, [1, 1, 16]),
        Some((Core::Mma, [16, 16]))
    );
}

//! Joins users' functions, from files that the builder wrote.

use std::{env, fs};

use super::*;
use crate::cuda::ptxas;

/// Each function in every way that one is joined, with those of all the files in one kernel.
#[test]
#[ignore = "needs the builder's files: scripts/check-kernels runs it"]
fn ptxas_takes_users_functions() {
    let paths = env::var_os("IRONWARP_TEMPLATES").expect("IRONWARP_TEMPLATES lists the files");
    let files = env::split_paths(&paths).map(|path| &*fs::read_to_string(path).unwrap().leak());
    let of_file = |file| templates::pieces(file).map(move |(name, piece)| (file, name, piece));
    let mut functions: Vec<_> = files.flat_map(of_file).collect();
    functions.retain(|(_, _, piece)| piece.header().is_some());
    assert!(!functions.is_empty());

    for as_calls in [false, true] {
        let mut ptx = Ptx::new(&[Arg::Address(0), Arg::Named("live")]);
        if as_calls {
            ptx.prefer_calls();
        }
        let address = ptx.argument(Arg::Address(0));
        let size = |bits: &str| if bits == "64" { 8 } else { 4 };
        for &(file, name, template) in &functions {
            for live in [Reg::TRUE, ptx.named("live")] {
                let inputs: Vec<Reg> = (template.inputs())
                    .flat_map(|bits| access::load(&mut ptx, live, address, size(bits), 1))
                    .collect();
                let result = ptx.call_user((name, UserTemplate::In { file, name }), live, &inputs);
                store(
                    &mut ptx,
                    live,
                    address,
                    size(template.outputs().next().unwrap()),
                    &[result],
                );
            }
        }
        let source = ptx.finish();
        // Either would leave other threads waiting, or the result unwritten.
        assert!(!source.contains("exit;") && !source.contains("trap;"));
        assert_eq!(source.contains("call_user_"), as_calls);
        ptxas::assemble("users' functions", &source).expect("ptxas is on PATH");
    }
}

//! What can be checked of the PTX with no GPU.

use std::process::Command;
use std::{env, fs};

use crate::{PTX, WITH_OTHER_OPTIONS, devices};

fn kernel(name: &str) -> &'static str {
    let (_, rest) = PTX.split_once(&format!(".entry {name}(")).unwrap();
    rest.split_once("\n}\n").unwrap().0
}

#[test]
fn shared_memory_takes_shared_accesses() {
    for name in ["checked_product", "block_sums", "around_a_barrier"] {
        let text = kernel(name);
        assert!(
            text.contains("ld.shared") && text.contains("st.shared"),
            "{text}"
        );
        let generic = ["\tld.b", "\tld.v2", "\tld.v4", "\tst.b", "\tst.volatile.b"];
        assert!(!generic.iter().any(|start| text.contains(start)), "{text}");
    }
    assert!(kernel("count_in_shared").contains("atom.relaxed.cta.shared.add.f32"));
}

#[test]
fn a_copied_barrier_is_not_an_aligned_one() {
    let text = kernel("around_a_barrier");
    assert!(
        text.contains("barrier.sync") && !text.contains("bar.sync"),
        "{text}"
    );
}

#[test]
fn the_linked_module_is_written_where_it_is_asked_for() {
    let text = include_str!(concat!(env!("OUT_DIR"), "/final/module.ll"));
    assert!(text.contains("ptx_kernel void @arithmetic("));
    let bitcode = include_bytes!(concat!(env!("OUT_DIR"), "/cuda_std_kernels.bc"));
    assert!(bitcode.starts_with(b"BC"));
}

#[test]
fn ptxas_takes_it_and_any_block_has_the_registers() {
    if Command::new("ptxas").arg("--version").output().is_err() {
        assert!(
            env::var_os("IRONWARP_REQUIRE_PTXAS").is_none(),
            "ptxas is missing"
        );
        return devices::skip("ptxas");
    }
    let folder = tempfile::tempdir().unwrap();
    let assemble = |ptx: &str| {
        fs::write(folder.path().join("module.ptx"), ptx).unwrap();
        let mut ptxas = Command::new("ptxas");
        ptxas
            .args(["-v", "-arch=sm_90", "module.ptx"])
            .current_dir(&folder);
        let finished = ptxas.output().unwrap();
        let log = String::from_utf8(finished.stderr).unwrap();
        assert!(finished.status.success(), "{log}");
        log
    };
    assemble(WITH_OTHER_OPTIONS);
    let log = assemble(PTX);
    for (name, most) in [
        ("saxpy", 16),
        ("tiled_product", 32),
        ("checked_product", 32),
        ("fail", 32),
        ("report", 64),
    ] {
        let (_, rest) = log.split_once(&format!("entry function '{name}'")).unwrap();
        let used = rest
            .split_once("Used ")
            .unwrap()
            .1
            .split(' ')
            .next()
            .unwrap();
        assert!(used.parse::<u32>().unwrap() <= most, "{name} takes {used}");
    }
}

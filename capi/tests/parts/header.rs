//! The committed header.

use std::path::PathBuf;
use std::{env, fs};

const HEADER: &str = include_str!("../../include/ironwarp.h");

#[test]
fn the_header_is_current() {
    let Some(folder) = env::var_os("CARGO_MANIFEST_DIR").map(PathBuf::from) else {
        return eprintln!("skipped: not run by cargo");
    };
    let mut generated = Vec::new();
    cbindgen::Builder::new()
        .with_config(cbindgen::Config::from_file(folder.join("cbindgen.toml")).unwrap())
        .with_src(folder.join("src/lib.rs"))
        .generate()
        .unwrap()
        .write(&mut generated);
    if env::var_os("IRONWARP_REGENERATE").is_some() {
        fs::write(folder.join("include/ironwarp.h"), generated).unwrap();
    } else {
        assert!(
            generated == HEADER.as_bytes(),
            "stale header: run this test with IRONWARP_REGENERATE=1"
        );
    }
}

#[test]
fn the_header_has_the_packages_version() {
    let parts = env!("CARGO_PKG_VERSION").split('.');
    let number = parts.fold(0, |number, part| {
        100 * number + part.parse::<u32>().unwrap()
    });
    assert!(HEADER.contains(&format!("#define IW_VERSION {number}\n")));
}

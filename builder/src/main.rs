//! `cargo ptx`: regenerates the PTX templates that the `ironwarp` crate carries.

use std::fs;
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};

const FOLDER: &str = "host/src/cuda/ptx";

fn main() -> Result<()> {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let check = match arguments.as_slice() {
        [] => false,
        [flag] if flag == "--check" => true,
        _ => bail!("usage: cargo ptx [--check]"),
    };
    let workspace = Path::new(env!("CARGO_MANIFEST_DIR"))
        .join("..")
        .canonicalize()?;
    ensure!(
        workspace.join("kernels/Cargo.toml").is_file(),
        "this program works only in a checkout of ironwarp"
    );

    for (family, templates) in ironwarp_build::own_templates(&workspace)? {
        let file = format!("{FOLDER}/{family}.ptx");
        let path = workspace.join(&file);
        if fs::read_to_string(&path).is_ok_and(|old| old == templates) {
            println!("{file} is up to date");
        } else {
            ensure!(!check, "{file} is not what kernels/ gives: run `cargo ptx`");
            fs::write(&path, templates).with_context(|| format!("writing {file}"))?;
            println!("wrote {file}");
        }
    }
    Ok(())
}

//! `cargo ptx`: regenerates the PTX templates that the `ironwarp` crate carries.

use std::fs;
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};

const TEMPLATES: &str = "host/src/cuda/templates.ptx";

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

    let templates = ironwarp_build::own_templates(&workspace)?;
    let path = workspace.join(TEMPLATES);
    let current = fs::read_to_string(&path).is_ok_and(|old| old == templates);
    if current {
        println!("{TEMPLATES} is up to date");
    } else {
        ensure!(
            !check,
            "{TEMPLATES} is not what kernels/ gives: run `cargo ptx`"
        );
        fs::write(&path, templates).with_context(|| format!("writing {TEMPLATES}"))?;
        println!("wrote {TEMPLATES}");
    }
    Ok(())
}

//! The `RUSTC_WRAPPER` of a rust-cuda build. It gives crates what `rustc_codegen_nvvm` and the
//! compiler of 2021 gave them. An edited crate root goes to rustc through a pipe, so no file changes.

use std::error::Error;
use std::ffi::OsString;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode, Stdio};
use std::{env, fs};

fn main() -> Result<ExitCode, Box<dyn Error>> {
    let mut arguments: Vec<OsString> = env::args_os().skip(1).collect();
    let mut rustc = Command::new(arguments.remove(0));
    let is_for_gpu = arguments.iter().any(|word| word == "nvptx64-nvidia-cuda");
    let is_source = |word: &OsString| word.to_string_lossy().ends_with(".rs");
    let mut edited = None;
    if let Some(position) = arguments.iter().position(is_source).filter(|_| is_for_gpu) {
        let root = PathBuf::from(&arguments[position]);
        edited = edit(&root, &arguments)?;
        if edited.is_some() {
            arguments[position] = "-".into();
            // As for a doctest, rustc then finds modules beside the root, and names it in errors.
            rustc.env("UNSTABLE_RUSTDOC_TEST_PATH", root);
            rustc.env("UNSTABLE_RUSTDOC_TEST_LINE", "0");
            rustc.stdin(Stdio::piped());
        }
        // Our edits would trip a crate's `deny`. The host's build of the crate has its lints.
        if !arguments.iter().any(|word| word == "--cap-lints") {
            rustc.arg("--cap-lints=allow");
        }
        // It would need a linker. The `rlib` beside it is all that we read.
        if let Some(position) = arguments.iter().position(|word| word == "cdylib") {
            arguments.drain(position - 1..=position);
        }
    }
    let mut child = rustc.args(arguments).spawn()?;
    if let Some((text, mut pipe)) = edited.zip(child.stdin.take()) {
        pipe.write_all(text.as_bytes())?;
    }
    Ok(ExitCode::from(u8::from(!child.wait()?.success())))
}

/// The text to compile in the place of `root`, if it is `cuda_std` or may use its macros. The
/// lines of a user's crate keep their numbers.
fn edit(root: &Path, arguments: &[OsString]) -> Result<Option<String>, Box<dyn Error>> {
    let mut text = fs::read_to_string(root)?;
    let is_from_2021 = text.contains("register_attr");
    let uses_cuda_std = |word: &OsString| word.to_string_lossy().contains("libcuda_std");
    if !is_from_2021 && !arguments.iter().any(uses_cuda_std) {
        return Ok(None);
    }
    if is_from_2021 {
        text = without_register_attr(&text);
    }
    if arguments.iter().any(|word| word == "cuda_std") {
        let float = with_true_log2(&fs::read_to_string(root.with_file_name("float.rs"))?);
        for (name, body) in [("io", include_str!("io.rs")), ("float", &float)] {
            let module = format!("pub mod {name}");
            text = text.replace(&format!("{module};"), &format!("{module} {{\n{body}\n}}"));
        }
        text += "\npub use core::{assert_eq, assert_ne};";
        // It drops the message. The shim has one that does not.
        text = text.replace("#[panic_handler]", "");
    }
    let asm = if is_from_2021 { ", asm" } else { "" };
    text += &format!("\n#[macro_use(nvvm_internal{asm})] extern crate nvvm_internal;\n");
    // Cargo learns only from this that the root is a source.
    let name = root.file_name().unwrap_or_default();
    text += &format!("const _: &[u8] = include_bytes!({name:?});\n");
    Ok(Some(text))
}

/// Rust has since removed both the feature and the attribute of that name.
fn without_register_attr(text: &str) -> String {
    let text = text.replace("register_attr(", "allow(");
    let mut pieces = text.split("register_attr");
    let first = pieces.next().unwrap_or_default().to_owned();
    pieces.fold(first, |text, rest| {
        text + rest.strip_prefix(',').unwrap_or(rest)
    })
}

/// As published, `GpuFloat::log2` gives the logarithm to base 10.
fn with_true_log2(text: &str) -> String {
    let mut functions: Vec<String> = text.split("fn ").map(str::to_owned).collect();
    for function in functions
        .iter_mut()
        .filter(|body| body.starts_with("log2("))
    {
        *function = function.replace("log10()", "log2()");
    }
    functions.join("fn ")
}

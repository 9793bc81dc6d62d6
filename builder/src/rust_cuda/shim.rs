//! Compiles a crate together with the shim, whose source is in `shim/`.
//!
//! | File | Compiled as | Stands in for |
//! |---|---|---|
//! | `wrapper.rs` | A program that cargo calls for rustc | The compiler of 2021 |
//! | `attributes.rs` | A proc macro | The attributes of `rustc_codegen_nvvm` |
//! | `io.rs` | A module of `cuda_std` | Its printing and assertions |
//! | `lib.rs` and the rest | The root of the link | libdevice and NVVM's own functions |

use std::env::consts::{DLL_PREFIX, DLL_SUFFIX, EXE_SUFFIX};
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use super::{CudaBuilder, EmitOption, bounds, copy_file, floats, module};
use crate::cargo::{Library, Options};
use crate::compile::{Compiler, add_extern};
use crate::ptx::Module;
use crate::{packaged, toolchain};

macro_rules! sources {
    ($($name:literal),*) => { &[$(($name, include_str!(concat!("../../shim/", $name)))),*] };
}

const SOURCES: &[(&str, &str)] = sources![
    "attributes.rs",
    "io.rs",
    "lib.rs",
    "libdevice.rs",
    "nvvm.rs",
    "panic.rs",
    "special.rs",
    "wrapper.rs"
];

/// The finished PTX of the builder's crate. Each of `extras` is written to its path.
pub(super) fn compile(
    builder: &CudaBuilder,
    work: &Path,
    extras: &[(EmitOption, PathBuf)],
) -> Result<String> {
    let target = builder.arch.target()?;
    let compiler = Compiler::new(target, &["alloc"], work)?;
    let (shim, mut options) = prepare(&compiler, builder).context("compiling the shim")?;

    let [kernels, _] = ironwarp_kernels::FOLDERS.map(|folder| packaged::quoted(Path::new(folder)));
    let needs = format!("ironwarp-kernels.path = {kernels}\nlibm = \"0.2.16\"\n");
    let support = packaged::dependencies(&compiler, &needs, &options);
    let support = support.context("compiling what the shim depends on")?;

    options.arguments.clone_from(&builder.build_args);
    options.checks = !builder.release;
    let library = Library::compile(&compiler, &builder.path_to_crate, &options)?;
    library.watched.announce();

    // A second copy would bring a second `memcmp`.
    let own_copy = library.find("ironwarp_kernels");
    let ours = own_copy.or(support.find("ironwarp_kernels"));
    let (ours, libm) = (ours.zip(support.find("libm"))).context("cargo built too little")?;
    let link = |more: &[String]| {
        let mut rustc = compiler.linker(&shim.join("lib.rs"), &[&library, &support]);
        rustc.args(&options.flags).args(more);
        add_extern(&mut rustc, "kernels", &library.root);
        add_extern(&mut rustc, "ironwarp_kernels", ours);
        add_extern(&mut rustc, "libm", libm);
        Module::parse(&floats::shield_inline(&compiler.link(rustc)?))
    };
    let emit = |(form, _): &(EmitOption, _)| format!("--emit={}", form.names().0);
    let mut linked = link(&extras.iter().map(emit).collect::<Vec<_>>())?;
    if linked.items.iter().any(bounds::checks_tiles) {
        // LLVM has the switch only for a whole module. Both have the same items in the same order.
        let unreduced = link(&["-Cllvm-args=-disable-lsr".to_owned()])?;
        for (item, other) in linked.items.iter_mut().zip(unreduced.items) {
            if item.name == other.name && bounds::checks_tiles(item) {
                *item = other;
            }
        }
    }
    for (form, path) in extras {
        copy_file(&compiler.linked(form.names().1), path)
            .with_context(|| format!("writing {}", path.display()))?;
    }

    let mut builder = builder.clone();
    builder.fma_contraction &= own_copy.is_none();
    module::finish(linked, &builder, target)
}

/// Writes the shim and compiles its tools. Returns its folder, and what makes cargo use it.
fn prepare(compiler: &Compiler, builder: &CudaBuilder) -> Result<(PathBuf, Options)> {
    // The name is in the flags, so another shim makes cargo compile everything again.
    let folder = (compiler.folder).join(format!("shim-{}", compiler.toolchain.key(SOURCES)));
    let wrapper = folder.join(format!("wrapper{EXE_SUFFIX}"));
    let attributes = folder.join(format!("{DLL_PREFIX}nvvm_internal{DLL_SUFFIX}"));
    if !wrapper.exists() {
        fs::create_dir_all(&folder)?;
        for (name, text) in SOURCES {
            fs::write(folder.join(name), text)?;
        }
    }
    toolchain::build_once(&attributes, |rustc| {
        rustc
            .arg(folder.join("attributes.rs"))
            .arg("--edition=2024");
        rustc.args(["--crate-type=proc-macro", "--crate-name=nvvm_internal"]);
    })?;
    toolchain::build_once(&wrapper, |rustc| {
        rustc.arg(folder.join("wrapper.rs")).arg("--edition=2024");
    })?;

    let mut flags = vec![
        format!("--extern=nvvm_internal={}", attributes.display()),
        format!("-Ldependency={}", folder.display()),
        // Crates count on `cuda_builder` for this.
        "-Zcrate-attr=no_std".to_owned(),
        // A `match` over shared arrays would become a global table of their addresses.
        "-Cjump-tables=no".to_owned(),
        "--cfg=ironwarp_shim".to_owned(),
        "-Aexplicit_builtin_cfgs_in_flags".to_owned(),
    ];
    let features = builder.arch.features();
    flags.extend(features.map(|name| format!("--cfg=target_feature={name:?}")));
    let options = Options {
        variant: "cuda_std",
        flags,
        variables: vec![
            ("RUSTC_WRAPPER", wrapper.into()),
            ("CUDA_ARCH", builder.arch.variable().into()),
        ],
        // As with `cuda_builder`, the crate's own `.cargo` applies.
        start_in: Some(builder.path_to_crate.clone()),
        ..Options::default()
    };
    Ok((folder, options))
}

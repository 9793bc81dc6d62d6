use std::env;
use std::path::PathBuf;

use cuda_builder::{CudaBuilder, CudaBuilderError, NvvmArch};

fn main() -> Result<(), CudaBuilderError> {
    let out_dir = PathBuf::from(env::var_os("OUT_DIR").unwrap());
    let mut builder = CudaBuilder::new("kernels");
    if cfg!(feature = "git") {
        builder = (builder.arch(NvvmArch::Compute80)).build_args(&["--features", "git"]);
    }
    (builder.clone().release(false).fma_contraction(false))
        .ftz(true)
        .fast_div(true)
        .fast_sqrt(true)
        .emit_llvm_bitcode(true)
        .final_module_path(out_dir.join("final/module.ll"))
        .copy_to(out_dir.join("other_options.ptx"))
        .build()?;
    (builder.build_args(&["--features", "all"]).build()).map(drop)
}

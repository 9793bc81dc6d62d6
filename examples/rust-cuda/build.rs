use std::env;
use std::path::PathBuf;

use cuda_builder::CudaBuilder;

fn main() {
    let out_dir = PathBuf::from(env::var_os("OUT_DIR").unwrap());
    CudaBuilder::new("kernels")
        .copy_to(out_dir.join("kernels.ptx"))
        .build()
        .unwrap();
}

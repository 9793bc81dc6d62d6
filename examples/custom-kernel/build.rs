fn main() {
    ironwarp_build::Builder::new("kernels").build().unwrap();
}

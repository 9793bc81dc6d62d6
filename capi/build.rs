//! Sets how the shared library is linked.

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    if std::env::var("CARGO_CFG_TARGET_OS").is_ok_and(|os| os == "linux") {
        // Without a name, programs would record the path that they were linked with.
        println!("cargo::rustc-link-arg-cdylib=-Wl,-soname,libironwarp_capi.so");
        // Pinning on first use comes too late if that use is in a library's destructor.
        println!("cargo::rustc-link-arg-cdylib=-Wl,-z,nodelete");
    }
}

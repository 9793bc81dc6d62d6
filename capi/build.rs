//! Sets how the shared library is linked.

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    println!("cargo::rerun-if-env-changed=IRONWARP_SONAME");
    if std::env::var("CARGO_CFG_TARGET_OS").is_ok_and(|os| os == "linux") {
        // Without a name, programs would record the path that they were linked with.
        // `capi/install` asks for a versioned one. Cargo makes no link of such a name, so with that
        // as the default, a program linked in the target folder would not start.
        let soname = std::env::var("IRONWARP_SONAME");
        let soname = soname.as_deref().unwrap_or("libironwarp_capi.so");
        println!("cargo::rustc-link-arg-cdylib=-Wl,-soname,{soname}");
        // Pinning on first use comes too late if that use is in a library's destructor.
        println!("cargo::rustc-link-arg-cdylib=-Wl,-z,nodelete");
    }
}

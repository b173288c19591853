fn main() {
    println!("cargo::rustc-cdylib-link-arg=-Wl,-soname,libheddle.so.1");
    // Devices and their threads outlive the library that first used them.
    println!("cargo::rustc-cdylib-link-arg=-Wl,-z,nodelete");
    println!("cargo::rerun-if-changed=build.rs");
}

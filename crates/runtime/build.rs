fn main() {
    println!("cargo::rustc-cdylib-link-arg=-Wl,-soname,libheddle.so.1");
    // Calls among the entry points stay here, even where libgomp comes first in the order of lookup.
    println!("cargo::rustc-cdylib-link-arg=-Wl,-Bsymbolic");
    // Devices and their threads outlive the library that first used them.
    println!("cargo::rustc-cdylib-link-arg=-Wl,-z,nodelete");
    println!("cargo::rerun-if-changed=build.rs");
}

//! libLLVM exports Polly's copy of isl, so libisl must come first when the tests are linked. Cargo
//! puts a crate's libraries before those of its dependencies.

fn main() {
    println!("cargo::rustc-link-lib=isl");
    println!("cargo::rerun-if-changed=build.rs");
}

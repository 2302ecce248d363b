//! libisl must come before libLLVM when the tests are linked, as for those of the `loops` crate.

fn main() {
    println!("cargo::rustc-link-lib=isl");
    println!("cargo::rerun-if-changed=build.rs");
}

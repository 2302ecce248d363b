//! Compiles the C++ shim against the LLVM that llvm-sys links.

use std::{env, fs, process::Command};

fn main() {
    let major = (19..=22)
        .find(|major| env::var_os(format!("CARGO_FEATURE_LLVM{major}")).is_some())
        .expect("turn on one of the features llvm19 to llvm22");
    let prefix_variable = format!("LLVM_SYS_{major}1_PREFIX");
    let llvm_config = env::var(&prefix_variable)
        .map_or(format!("llvm-config-{major}"), |prefix| format!("{prefix}/bin/llvm-config"));
    let flags = Command::new(&llvm_config).arg("--cxxflags").output().expect("llvm-config runs");

    let mut build = cc::Build::new();
    build.cpp(true).warnings(false).opt_level(1).define("NDEBUG", None).flag("-fno-rtti");
    for flag in String::from_utf8_lossy(&flags.stdout).split_whitespace() {
        build.flag(flag);
    }
    let files = fs::read_dir("shim").expect("shim/ exists").flatten().map(|entry| entry.path());
    build.files(files.filter(|path| path.extension().is_some_and(|ending| ending == "cpp")));
    build.compile("llvmr_shim");

    println!("cargo::rerun-if-changed=shim");
    println!("cargo::rerun-if-env-changed={prefix_variable}");
}

//! Compiles the C++ shim against the LLVM that llvm-sys links.

use std::{env, fs, path::PathBuf, process::Command};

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
    build.include("shim").file(join_sources());
    build.compile("llvmr_shim");

    println!("cargo::rerun-if-changed=shim");
    println!("cargo::rerun-if-env-changed={prefix_variable}");
}

/// Writes a file that includes all of the shim. Nearly all of the time goes on LLVM's headers,
/// which are then read once. So a name or macro that is local to one file must not be in another.
fn join_sources() -> PathBuf {
    let entries = fs::read_dir("shim").expect("shim/ exists").flatten();
    let names = entries.map(|entry| entry.file_name().to_string_lossy().into_owned());
    let mut sources: Vec<String> = names.filter(|name| name.ends_with(".cpp")).collect();
    sources.sort();
    let text: String = sources.iter().map(|name| format!("#include \"{name}\"\n")).collect();
    let joined = PathBuf::from(env::var_os("OUT_DIR").expect("cargo sets it")).join("shim.cpp");
    fs::write(&joined, text).expect("OUT_DIR is writable");
    joined
}

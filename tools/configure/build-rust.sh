# Run by src/Makevars, in src: makes rust/build/libllvmr.a for the LLVM feature given.
# A release tarball has its crates in vendor.tar.xz, and needs no network. A checkout fetches the
# versions in Cargo.lock.
set -eu
feature=$1
cd rust
mkdir -p build
target=${LLVMR_CARGO_TARGET_DIR:-$PWD/build/target}

set -- --locked
if [ -f vendor.tar.xz ]; then
    tar -xJf vendor.tar.xz -C build
    export CARGO_HOME="$PWD/build/home"
    set -- "$@" --offline --config 'source.crates-io.replace-with="vendored"' \
        --config 'source.vendored.directory="build/vendor"'
fi

# cargo would otherwise join make's job server, or use every CPU.
unset MAKEFLAGS
rustc --version
cargo build "$@" --jobs 2 --release --target-dir "$target" \
    --package llvmr-bridge --no-default-features --features "llvmr-ir/$feature"
cp "$target/release/libllvmr.a" build/
# Only the standard library has debug information, and that is a third of the size.
strip -S build/libllvmr.a

# What `configure` looks for. Each function sets a variable, or stops and says what to install.

OLDEST_RUST=88
LLVM_MAJORS="22 21 20 19"

missing() {
    cat >&2 <<EOF
------------------------------------------------------------------------
llvmr needs $1.
  Debian, Ubuntu: $2
  Fedora:         $3
  Homebrew:       $4
${5:-}
------------------------------------------------------------------------
EOF
    exit 1
}

find_rust() {
    for candidate in cargo "${CARGO_HOME:-$HOME/.cargo}/bin/cargo"; do
        cargo=$(command -v "$candidate") || continue
        version=$(PATH="$(dirname "$cargo"):$PATH" rustc --version 2>/dev/null) || continue
        if [ "$(echo "$version" | cut -d. -f2)" -ge $OLDEST_RUST ]; then
            echo "using $("$cargo" --version)"
            echo "using $version"
            return
        fi
    done
    missing "cargo and rustc 1.$OLDEST_RUST or later" "apt install rustup; rustup default stable" \
        "dnf install cargo" "brew install rust" "Or see https://www.rust-lang.org/tools/install"
}

# Whether $1 is the llvm-config of a supported LLVM that has its headers and shared library.
try_llvm() {
    llvm_config=$(command -v "$1") || return
    llvm_major=$("$llvm_config" --version 2>/dev/null | cut -d. -f1)
    case " $LLVM_MAJORS " in *" $llvm_major "*) ;; *) return 1 ;; esac
    [ -f "$("$llvm_config" --includedir)/llvm/IR/Module.h" ] || return
    "$llvm_config" --link-shared --libs >/dev/null 2>&1 || return
    echo "using LLVM $("$llvm_config" --version) from $llvm_config"
}

find_llvm() {
    hint="Set LLVM_CONFIG to the path of llvm-config if LLVM is somewhere else."
    if [ -n "${LLVM_CONFIG:-}" ]; then
        try_llvm "$LLVM_CONFIG" && return
        hint="LLVM_CONFIG is '$LLVM_CONFIG', which is not the llvm-config of such an LLVM."
    else
        for major in $LLVM_MAJORS; do
            for candidate in "llvm-config-$major" "/usr/lib64/llvm$major/bin/llvm-config" \
                "/opt/homebrew/opt/llvm@$major/bin/llvm-config" \
                "/usr/local/opt/llvm@$major/bin/llvm-config"; do
                try_llvm "$candidate" && return
            done
        done
        for candidate in llvm-config /opt/homebrew/opt/llvm/bin/llvm-config \
            /usr/local/opt/llvm/bin/llvm-config; do
            try_llvm "$candidate" && return
        done
    fi
    missing "LLVM 19 to 22, with its headers and shared library" \
        "apt install llvm-22-dev clang-22" "dnf install llvm-devel clang" "brew install llvm@22" "$hint"
}

# LLVM reads the bitcode of a clang that is no newer than itself.
find_clang() {
    for candidate in "$("$llvm_config" --bindir)/clang" "clang-$llvm_major" clang; do
        clang=$(command -v "$candidate") || continue
        if [ "$("$clang" -dumpversion | cut -d. -f1)" -le "$llvm_major" ]; then
            echo "using $clang"
            return
        fi
    done
    clang=
    echo "clang $llvm_major was not found: install it to use compileToIR() and the package analyses."
}

# isl has these two functions from 0.23. A compiler that has its own root, as conda's does, finds
# the system's library only by its full path.
find_isl() {
    scratch=$(mktemp -d)
    cat > "$scratch/isl.c" <<EOF
void isl_set_dim_min_val(void), isl_set_dim_max_val(void);
int main(void) { isl_set_dim_min_val(); isl_set_dim_max_val(); return 0; }
EOF
    link="$("$R_HOME/bin/R" CMD config CC) $("$R_HOME/bin/R" CMD config LDFLAGS)"
    hint="Set ISL_LIBS, as in '-L/path/lib -lisl', if it is somewhere else."
    if [ -n "${ISL_LIBS:-}" ]; then
        set -- "$ISL_LIBS"
        hint="ISL_LIBS is '$ISL_LIBS', which does not link such an isl."
    else
        set -- -lisl "-L/opt/homebrew/lib -lisl" "-L/usr/local/lib -lisl" \
            /usr/lib/"$(uname -m)"-linux-gnu/libisl.so /usr/lib64/libisl.so
    fi
    for isl_libs in "$@"; do
        if $link "$scratch/isl.c" -o "$scratch/isl" $isl_libs >/dev/null 2>&1; then
            rm -r "$scratch"
            echo "using isl from $isl_libs"
            return
        fi
    done
    rm -r "$scratch"
    missing "the isl library, version 0.23 or later" "apt install libisl-dev" \
        "dnf install isl-devel" "brew install isl" "$hint"
}

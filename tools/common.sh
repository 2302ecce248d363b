# Sourced by the scripts in this folder. They keep what they build in a cache, not in the checkout.
set -euo pipefail
root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
cache=${LLVMR_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/llvmr}
mkdir -p "$cache/library"
export PATH="$PATH:${CARGO_HOME:-$HOME/.cargo}/bin" LANG=C.UTF-8

step() { printf '\n== %s\n' "$*" >&2; }

# Copies the files that git does not ignore into the folder $1.
copy_sources() {
    mkdir -p "$1"
    (cd "$root" && git ls-files -z --cached --others --exclude-standard |
        tar --null --ignore-failed-read -T - -cf -) | tar -xf - -C "$1"
}

# Installs the checkout into the cache's library, unless that is up to date, and puts it on R's path.
install_checkout() {
    export R_LIBS="$cache/library${R_LIBS:+:$R_LIBS}"
    local sources="$cache/sources/llvmr" stamp
    rm -rf "$sources"
    copy_sources "$sources"
    stamp=$(cd "$sources" && find . -type f -exec cksum {} + | sort | cksum)
    if [ "$stamp" != "$(cat "$cache/library/stamp" 2>/dev/null)" ]; then
        step "Installing llvmr (a few minutes the first time)"
        LLVMR_CARGO_TARGET_DIR="$cache/target" R CMD INSTALL --library="$cache/library" "$sources" >&2
        echo "$stamp" > "$cache/library/stamp"
    fi
}

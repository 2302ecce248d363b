# Stands in for the compilers while R builds a package, and makes bitcode instead of objects.
#
# Usage: sh compiler.sh DRIVER [COMPILER...] -- ARGUMENTS..., where DRIVER is gcc or g++ (clang's
# two modes), and COMPILER is the command that R would run, with any options that are part of it.
# Each source gets a folder under $LLVMR_UNITS with the files `source` (its path), `log`, and
# `unit.bc` if it compiled; a Fortran source has `unit.h`, its C prototypes, instead. The object
# that make expects is left empty, and a source that fails does not stop the build.

driver=$1
shift

compiler=
while [ "${1#-}" = "$1" ] && [ $# -gt 0 ]; do
  compiler="$compiler $1"
  shift
done

compiling=false linking=false separated=false source= output= standard= previous=
for argument; do
  shift
  if [ "$separated:$argument" = false:-- ]; then
    separated=true
    continue
  fi
  set -- "$@" "$argument"
  case $previous in
    -o) output=$argument ;;
    -include | -MT | -MF) ;;
    *)
      case $argument in
        -c) compiling=true ;;
        -shared | -dynamiclib) linking=true ;;
        -std=* | --std=* | -ansi) standard=$argument ;;
        -*) ;;
        *.c | *.cc | *.cpp | *.cxx | *.C | *.[mM] | *.mm | *.[fF] | *.[fF]9[05]) source=$argument ;;
      esac
      ;;
  esac
  previous=$argument
done

if $linking; then
  : > "${output:-a.out}"
  exit
fi

case $driver:$source in
  gcc: | gcc:*.[cm]) language=c family=gnu version_macro=__STDC_VERSION__ ;;
  *) language=c++ family=gnu++ version_macro=__cplusplus ;;
esac

run_clang() {
  "$LLVMR_CLANG" "--driver-mode=$driver" "$@"
}

# Runs a command without the options that only GCC has.
without_refused_options() {
  command=$1 previous=
  shift
  for argument; do
    shift
    case $previous:$argument in
      # An option and its separate value cannot be tried one by one.
      -X*:* | -mllvm:* | *:-mllvm | *:-framework | *:--param | *:--sysroot | *:--include)
        set -- "$@" "$argument"
        ;;
      *:-[fm]* | *:--*)
        if run_clang "$argument" -fsyntax-only -x $language /dev/null > /dev/null 2>&1; then
          set -- "$@" "$argument"
        fi
        ;;
      *) set -- "$@" "$argument" ;;
    esac
    previous=$argument
  done
  $command "$@"
}

# A build may probe the compiler or make a program of its own, and then needs real machine code.
case $compiling:$source in
  false:* | *: | *:conftest.* | */CMakeFiles/*)
    without_refused_options run_clang "$@" -Wno-everything
    exit
    ;;
esac

# Also makes the modules that later Fortran files use.
emit_prototypes() {
  $compiler "$@" -w -fsyntax-only -fdump-tree-original-lineno=stdout -fdump-fortran-global \
    > "$unit/unit.h" 2> "$unit/log" || rm -f "$unit/unit.h"
}

unit=$(mktemp -d "$LLVMR_UNITS/XXXXXXXX") || exit
case $source in
  *.[fF] | *.[fF]9[05]) emit_prototypes "$@" ;;
esac

# Drop the options that only shape or instrument machine code, or choose warnings.
previous=
for argument; do
  shift
  case $previous:$argument in
    # The directives are ignored, which leaves a team of one thread: see openmp/omp.h.
    *:-fopenmp | *:-fopenmp=*) set -- "$@" -D_OPENMP=201511 ;;
    -o:* | *:-o | *:-fopenmp* | *:-Xclang | *:-Xpreprocessor | *:-flto* | *:-fvisibility*) ;;
    -Xclang:* | -Xpreprocessor:*) set -- "$@" "$previous" "$argument" ;;
    # GCC only warns of a C standard for a C++ file, as when $(CC) compiles one.
    *:-std=c[0-9]* | *:-std=gnu[0-9]*) [ $language = c++ ] || set -- "$@" "$argument" ;;
    *:-Wp,*_FORTIFY_SOURCE*) ;;
    *:-Wp,*) set -- "$@" "$argument" ;;
    *:-O* | *:-g* | *:-W* | *:-pedantic* | *:-pipe | *:-specs=* | *:-f*-prefix-map=*) ;;
    *:-mtune=* | *:-fno-plt | *:-f*-sections | *:-fstack-* | *:-fcf-protection* | *:-fplugin*) ;;
    *:-fsanitize* | *:-ftrivial-auto-var-init* | *:-finstrument-* | *:-fprofile-*) ;;
    *:-ftest-coverage | *:--coverage | *:-p | *:-pg) ;;
    *) set -- "$@" "$argument" ;;
  esac
  previous=$argument
done

# The standard that R's compiler takes by default, which need not be clang's.
default_standard() {
  $compiler -dM -E -x $language /dev/null 2> /dev/null |
    sed -n "s/^#define $version_macro 20\([1-9][0-9]\)..L\$/-std=$family\1/p"
}

emit_bitcode() {
  eval 'run_clang "$@"' "$LLVMR_FLAGS" '-o "$unit/unit.bc"'
}

compile() {
  emit_bitcode "$@" > "$unit/log" 2>&1 && return
  grep -q -E 'error: (unknown|unsupported|invalid) (argument|option|value)' "$unit/log" &&
    without_refused_options emit_bitcode "$@" > "$unit/log" 2>&1 && return
  # For C23 clang has no way to allow old C, such as a call to an undeclared function.
  case $language:$standard in
    c:*=gnu2? | c:*=c2?) without_refused_options emit_bitcode "$@" -std=gnu17 > /dev/null 2>&1 ;;
  esac
}

case $source in
  *.[fF] | *.[fF]9[05]) ;;
  *)
    if [ -z "$standard" ] && [ -n "$compiler" ]; then
      standard=$(default_standard)
      set -- $standard "$@"
    fi
    compile "$@"
    ;;
esac
case $source in
  /*) printf '%s' "$source" ;;
  *) printf '%s/%s' "$(pwd -P)" "$source" ;;
esac > "$unit/source"

name=${source##*/}
: > "${output:-${name%.*}.o}"

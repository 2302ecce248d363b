# Stands in for the compilers while R builds a package, and makes bitcode instead of objects.
#
# Usage: sh compiler.sh DRIVER ARGUMENTS..., where DRIVER is gcc or g++ (clang's two modes).
# Each source gets a folder under $LLVMR_UNITS with the files `source` (its path), `log`, and
# `unit.bc` if it compiled. The object that make expects is left empty, and a source that fails
# does not stop the build.

driver=--driver-mode=$1
shift

compiling=false linking=false source= output= previous=
for argument; do
  case $previous in
    -o) output=$argument ;;
    -include | -MT | -MF) ;;
    *)
      case $argument in
        -c) compiling=true ;;
        -shared | -dynamiclib) linking=true ;;
        -*) ;;
        *.c | *.cc | *.cpp | *.cxx | *.C | *.m | *.mm | *.[fF] | *.[fF]9[05]) source=$argument ;;
      esac
      ;;
  esac
  previous=$argument
done

if $linking; then
  : > "${output:-a.out}"
  exit
fi

# A build may probe the compiler or make a program of its own, and then needs real machine code.
case $compiling:$source in
  false:* | *: | *:conftest.* | */CMakeFiles/*) exec "$LLVMR_CLANG" "$driver" "$@" -Wno-everything ;;
esac

# Drop the options that only shape machine code or warnings; many of them are GCC's own.
previous=
for argument; do
  shift
  case $previous:$argument in
    -o:* | *:-o | *:-fopenmp* | *:-Xclang | *:-Xpreprocessor | *:-flto* | *:-fvisibility*) ;;
    -Xclang:* | -Xpreprocessor:*) set -- "$@" "$previous" "$argument" ;;
    *:-Wp,*) set -- "$@" "$argument" ;;
    *:-O* | *:-g* | *:-W* | *:-pedantic*) ;;
    *) set -- "$@" "$argument" ;;
  esac
  previous=$argument
done

unit=$(mktemp -d "$LLVMR_UNITS/XXXXXXXX") || exit
case $source in
  *.[fF] | *.[fF]9[05]) : > "$unit/log" ;;
  *) eval '"$LLVMR_CLANG" "$driver" "$@"' "$LLVMR_FLAGS" '-o "$unit/unit.bc"' > "$unit/log" 2>&1 ;;
esac
case $source in
  /*) printf '%s' "$source" ;;
  *) printf '%s/%s' "$(pwd -P)" "$source" ;;
esac > "$unit/source"

name=${source##*/}
: > "${output:-${name%.*}.o}"

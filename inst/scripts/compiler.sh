# Stands in for the compilers while R builds a package, and makes bitcode instead of objects.
#
# Usage: sh compiler.sh DRIVER [COMPILER...] -- ARGUMENTS..., where DRIVER is gcc or g++ (clang's
# two modes), and COMPILER is the command that R would run, with any options that are part of it.
# The object that make expects is left empty, and a source that fails does not stop the build.
# Each source gets a folder under $LLVMR_UNITS with these files:
#
#   source    its path
#   command   one line with all but the files that decides the output; written before compiling
#   log       the compiler's messages, after the list of folders that clang searches
#   headers   the files that clang read, as a rule for make
#   unit.bc   the bitcode, if it compiled
#   unit.dump instead, for Fortran: what gfortran prints of its routines
#
# $LLVMR_OFFERS/NAME.1, NAME.2 and so on hold the commands whose output the cache has, for sources
# called NAME. Such a command is not run: NAME.1.taken is made in place of the folder.

driver=$1
shift

compiler=
while [ "${1#-}" = "$1" ] && [ $# -gt 0 ]; do
  compiler="$compiler $1"
  shift
done

compiling=false linking=false separated=false source= output= rules= standard= previous=
for argument; do
  shift
  if [ "$separated:$argument" = false:-- ]; then
    separated=true
    continue
  fi
  set -- "$@" "$argument"
  case $previous in
    -o) output=$argument ;;
    -MF) rules=$argument ;;
    -include | -MT | -MQ) ;;
    *)
      case $argument in
        -c) compiling=true ;;
        -shared | -dynamiclib) linking=true ;;
        -std=* | --std=* | -ansi) standard=$argument ;;
        -Wp,-MD,* | -Wp,-MMD,*) rules=${argument#-Wp,*,} ;;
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
  *:*.[fF] | *:*.[fF]9[05]) language=fortran ;;
  *) language=c++ family=gnu++ version_macro=__cplusplus ;;
esac

run_clang() {
  "$LLVMR_CLANG" "--driver-mode=$driver" "$@"
}

# Runs a command without the options that only GCC has.
without_refused_options() {
  action=$1 previous=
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
  $action "$@"
}

# A build may probe the compiler or make a program of its own, and then needs real machine code.
case $compiling:$source in
  false:* | *: | *:conftest.* | */CMakeFiles/*)
    [ $language = fortran ] && language=c++
    without_refused_options run_clang "$@" -Wno-everything
    exit
    ;;
esac

# Sets `answer` to the line that a function prints. It runs once in a build for each compiler.
ask_once() {
  question="$1 $language$compiler: "
  while IFS= read -r answer; do
    case $answer in
      "$question"*)
        answer=${answer#"$question"}
        return
        ;;
    esac
  done < "$LLVMR_ANSWERS"
  answer=$($1)
  printf '%s\n' "$question$answer" >> "$LLVMR_ANSWERS"
}

# The standard that R's compiler takes by default, which need not be clang's.
default_standard() {
  $compiler -dM -E -x $language /dev/null 2> /dev/null |
    sed -n "s/^#define $version_macro 20\([1-9][0-9]\)..L\$/-std=$family\1/p"
}

compiler_version() {
  $compiler --version 2>&1 | cksum
}

native_processor() {
  for option in -march=native -mcpu=native; do
    run_clang $option -dM -E -x c /dev/null 2> /dev/null
  done | cksum
}

# Leaves what make expects, and ends.
finish() {
  [ -z "$rules" ] || : > "$rules"
  : > "${output:-${name%.*}.o}"
  exit
}

cd -P . || exit
name=${source##*/} machine=
if [ $language = fortran ]; then
  ask_once compiler_version
  machine=$answer
else
  if [ -z "$standard" ] && [ -n "$compiler" ]; then
    ask_once default_standard
    standard=$answer
    set -- $standard "$@"
  fi
  case "$* $LLVMR_FLAGS" in
    *=native*) ask_once native_processor && machine=$answer ;;
  esac
fi

# The words of `command` are parted by tabs. The first is the working folder.
command=$PWD
for argument in "$driver$compiler" "$machine" "$CPATH" "$C_INCLUDE_PATH" "$CPLUS_INCLUDE_PATH" \
  "$OBJC_INCLUDE_PATH" "$OBJCPLUS_INCLUDE_PATH" "$CCC_OVERRIDE_OPTIONS" "$SDKROOT" "$@"; do
  command="$command	$argument"
done

count=1
while offer=$LLVMR_OFFERS/$name.$count && [ -f "$offer" ]; do
  IFS= read -r offered < "$offer"
  if [ "$offered" = "$command" ] && [ ! -e "$offer.taken" ]; then
    : > "$offer.taken"
    finish
  fi
  count=$((count + 1))
done

unit=$(mktemp -d "$LLVMR_UNITS/XXXXXXXX") || exit
printf '%s' "$command" > "$unit/command"
case $source in
  /*) printf '%s' "$source" ;;
  *) printf '%s/%s' "$PWD" "$source" ;;
esac > "$unit/source"

# gfortran's list of external names has gaps if the file has or uses a module. This prints further
# lines of that list, from the dump of its symbols.
list_external_names() {
  $compiler "$@" -w -fsyntax-only -fdump-fortran-original 2> /dev/null | awk -F "'" '
    sub(/^procedure name = /, "") { print "name=" $0 }
    /^ *symtree: / { name = $4; label = /binding_label/ ? $6 : "" }
    /^ *attributes: .PROCEDURE/ && !/DUMMY|ABSTRACT|POINTER/ {
      if (label != "") print "name=" label ", sym_name=" name ", binding_label=" label
      else if (/SUBROUTINE|EXTERNAL/ && !/(MODULE|INTERNAL)-PROC|INTRINSIC|GENERIC|BIND/)
        print "name=" name
    }'
}

# This also makes the modules that later Fortran files use.
if [ $language = fortran ]; then
  $compiler "$@" -w -fsyntax-only -fdump-tree-original-lineno=stdout -fdump-fortran-global \
    > "$unit/unit.dump" 2> "$unit/log" || rm -f "$unit/unit.dump"
  if [ -f "$unit/unit.dump" ] && grep -q -i -w -E 'module|use|include' "$source"; then
    list_external_names "$@" >> "$unit/unit.dump"
  fi
  finish
fi

# Drop the options that only shape or instrument machine code, choose warnings, or list headers.
previous=
for argument; do
  shift
  case $previous:$argument in
    # The directives are ignored, which leaves a team of one thread: see openmp/omp.h.
    *:-fopenmp | *:-fopenmp=*) set -- "$@" -D_OPENMP=201511 ;;
    -o:* | *:-o | *:-fopenmp* | *:-Xclang | *:-Xpreprocessor | *:-flto* | *:-fvisibility*) ;;
    -M[FTQ]:* | *:-M[FTQ]* | *:-MD | *:-MMD | *:-MP | *:-Wp,-MD,* | *:-Wp,-MMD,*) ;;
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

run_with_flags() {
  eval 'run_clang "$@"' "$LLVMR_FLAGS" '-fno-color-diagnostics -MF "$unit/headers" -MT unit'
}

emit_bitcode() {
  run_with_flags "$@" -MD -Xclang -v -o "$unit/unit.bc"
}

# Those that are missing too.
list_headers() {
  run_with_flags "$@" -M -MG
}

compile() {
  emit_bitcode "$@" > "$unit/log" 2>&1 && return
  grep -q -E 'error: (unknown|unsupported|invalid) (argument|option|value)' "$unit/log" &&
    without_refused_options emit_bitcode "$@" > "$unit/log" 2>&1 && return
  # For C23 clang has no way to allow old C, such as a call to an undeclared function.
  case $language:$standard in
    c:*=gnu2? | c:*=c2?) without_refused_options emit_bitcode "$@" -std=gnu17 > /dev/null 2>&1 ;;
    *) false ;;
  esac
}

compile "$@" || [ -f "$unit/headers" ] || without_refused_options list_headers "$@" > /dev/null 2>&1
finish

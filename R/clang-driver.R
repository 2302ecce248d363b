#' Compile C and C++ to IR
#'
#' `compileToIR()` compiles source files, or all the native code of an R package, with clang and
#' links the result into one module. The module keeps the names of parameters and the source
#' lines, and its routines can be called.
#'
#' A package is built as `R CMD INSTALL` of the running R would build it: with its `configure`
#' script, `src/Makevars` or `src/Makefile`, your own `Makevars`, the C and C++ standards that R
#' would choose, and the headers of its `LinkingTo` packages, which must be installed.
#' **This runs the package's `configure` and make files.** They run on a copy, so the source is
#' never changed, but give them the same trust as when you install the package.
#'
#' Code that newer compilers refuse, such as a call to an undeclared function, still compiles.
#' Options that only GCC has are dropped. Fortran files are left out, with a warning.
#'
#' Where R would compile with OpenMP, `_OPENMP` is defined, so the same code is compiled and
#' checked. It runs on one thread, as under `OMP_THREAD_LIMIT=1`.
#'
#' Files are compiled in parallel. The option `llvmr.jobs` sets how many at once; the default is
#' [parallelly::availableCores()]. Those of a package are kept in a [cache][clearBuildCache], and
#' compiled again only when they or their headers change.
#'
#' @param source Paths of C or C++ files, or the path of one package: its source folder or its
#'   `.tar.gz` file.
#' @param flags Further arguments for clang, one in each element, such as
#'   `c("-DN=3", "-I/opt/include")`.
#' @param optimize The level of optimisation, from 0 to 3. At 0 the IR follows the source closely,
#'   and is still fit to be optimised later, as the JIT does.
#' @return A `Module`. If a file does not compile, an error of class `LLVMBuildError` shows clang's
#'   message.
#' @seealso [checkPackage()] and [analyzePackage()], which go on when a file does not compile.
#' @examples
#' module <- compileToIR(system.file("examples", "convolve.c", package = "llvmr"))
#' convolve <- as(module$kernel, "function")
#' convolve(c(1, 2, 3), c(0.5, 0.5))
#' @export
compileToIR <- function(source, flags = character(), optimize = 0) {
  build <- buildIR(source, flags, optimize)
  failed <- build$skipped[build$skipped$reason != "fortran", ]
  if (nrow(failed) > 0L) {
    reports <- paste0(failed$file, ":\n", failed$message, collapse = "\n")
    abortLLVM("LLVMBuildError", paste0("Could not compile ", reports), files = failed$file)
  }
  if (nrow(build$skipped) > 0L) {
    warning("Fortran files are left out: ", toString(build$skipped$file), ".", call. = FALSE)
  }
  build$module
}

# Compiles files or a package, and goes on past those that fail. The result has:
# - module: the linked Module. In a package, its debug information has paths such as "src/init.c".
# - sources: the full paths that were given; package: whether that is a package.
# - name: the name of the package, or of the first file.
# - root: the folder that relative paths start from. A package's is the copy that was built, which
#   lasts until the function with frame `scope` returns.
# - units: a data frame with a row for each source that the build compiled: source (from `root`),
#   bitcode (a path, or NA) and fortranDump (the path of what R's Fortran compiler printed of its
#   routines, or NA). These files last as long as `root`.
# - skipped: what is not in the module, as a data frame: file,
#   reason ("failed" or "fortran"), message.
buildIR <- function(source, flags = character(), optimize = 0, scope = parent.frame()) {
  source <- checkSources(source, deparse(substitute(source)))
  linkBuild(compileSources(source, clangFlags(flags, optimize), scope))
}

# All of buildIR() but the module. A package's build also has `key`, unless the cache is off.
compileSources <- function(source, flags, scope) {
  force(flags)
  build <- if (isPackagePath(source)) {
    buildPackage(source, flags, scope)
  } else {
    buildFiles(source, flags, localWorkspace(scope))
  }
  described <- describeUnits(build$units, build$root)
  list(
    sources = source,
    package = isPackagePath(source),
    name = build$name,
    root = build$root,
    units = described$units,
    skipped = rbind(build$skipped, described$skipped),
    key = build$key
  )
}

linkBuild <- function(build) {
  c(list(module = linkBitcodeFiles(stats::na.omit(build$units$bitcode), build$name)), build)
}

checkSources <- function(source, argument) {
  if (!is.character(source) || length(source) == 0L || anyNA(source)) {
    abortArgument(argument, "one or more paths", source)
  }
  absent <- source[!file.exists(source)]
  if (length(absent) > 0L) {
    abortLLVM("LLVMFileError", paste0("There is no file or folder '", absent[[1L]], "'."))
  }
  source <- unique(normalizePath(source))
  other <- source[dir.exists(source) | !grepl("\\.(c|cc|cpp|cxx|C)$", source)]
  if (length(other) > 0L && !isPackagePath(source)) {
    abortLLVM("LLVMArgumentError", paste0(
      "The source must be C or C++ files, or one package's folder or .tar.gz file, not '",
      other[[1L]], "'."
    ))
  }
  source
}

isPackagePath <- function(source) {
  length(source) == 1L && (dir.exists(source) || grepl("\\.(tar|tar\\.(gz|bz2|xz)|tgz)$", source))
}

clangFlags <- function(flags, optimize) {
  if (!is.character(flags) || anyNA(flags)) {
    abortArgument("flags", "strings, not NA", flags)
  }
  if (!is.numeric(optimize) || length(optimize) != 1L || !optimize %in% 0:3) {
    abortArgument("optimize", "0, 1, 2 or 3", optimize)
  }
  # -O0 would forbid later optimisation and drop the alias information. Lifetime markers would
  # send every early return through shared clean-up blocks.
  unoptimized <- c("-O3", "-Xclang", "-disable-llvm-passes", "-Xclang", "-disable-lifetime-markers")
  serialOpenMP <- paste0("-I", system.file("openmp", package = "llvmr", mustWork = TRUE))
  c(
    "-emit-llvm", "-g", "-fno-discard-value-names", "-fPIC", "-fno-semantic-interposition",
    # Old C: these also lift the warnings that clang has turned into errors.
    "-Wno-everything", "-fcommon",
    # Keep calls to the C library as they are written.
    "-U_FORTIFY_SOURCE",
    if (optimize == 0) unoptimized else paste0("-O", optimize),
    flags,
    if (!any(grepl("^-fopenmp(=|$)", flags))) serialOpenMP
  )
}

buildFiles <- function(files, flags, workspace) {
  queue <- file.path(workspace, "queue")
  drivers <- ifelse(endsWith(files, ".c"), "gcc", "g++")
  include <- paste0("-I", R.home("include"))
  writeBin(c(rbind(drivers, "--", include, "-DNDEBUG", "-c", "-o", nullfile(), files)), queue)
  runCompilers(
    "xargs", c("-0", "-n", "8", "-P", buildJobs(), "sh", compilerScript()),
    flags, workspace,
    stdin = queue
  )
  list(
    name = basename(files[[1L]]), root = getwd(), units = compiledUnits(workspace),
    skipped = skippedFiles()
  )
}

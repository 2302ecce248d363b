#' Native symbols for JIT code
#'
#' JIT code finds a routine that it only declares in the engine's other modules, among the symbols
#' given to `llvmAddSymbol()`, in the process (R's C API, the C and maths libraries, BLAS), and then
#' in the libraries of loaded packages, in LAPACK and in the C compiler's support libraries. So
#' `llvmAddSymbol()` is needed only to give an address another name. A missing symbol is an
#' `ExecutionEngineError` for the routines that can reach it.
#'
#' A library stays loaded for as long as compiled code uses it, even after [dyn.unload()].
#'
#' @param ...,.syms Names of symbols; or `name = address`, where the address is another symbol's
#'   name, an external pointer, or comes from [getNativeSymbolInfo()] or [getPointerToFunction()].
#'   They hold for all code that is compiled afterwards.
#' @param id A symbol's name.
#' @param dll The path, name or `DLLInfo` of a library to look in.
#' @param libs Paths of shared libraries.
#' @return `dlsym()` gives an address of class `NativeSymbol`.
#' @examples
#' llvmAddSymbol(cosine = dlsym("cos"))
#' mod <- parseIR(I(c(
#'   "declare double @cosine(double)",
#'   "define double @f(double %x) { %y = call double @cosine(double %x) ret double %y }"
#' )))
#' run(mod$f, 0)
#' @eval rdCompatibility()
#' @export
llvmAddSymbol <- function(..., .syms = list(...)) {
  if (inherits(.syms, "NativeSymbolInfo") || !is.list(.syms)) .syms <- list(.syms)
  .syms <- do.call(c, lapply(.syms, function(x) if (is.character(x)) as.list(x) else list(x)))
  names <- c(names(.syms), character(length(.syms)))[seq_along(.syms)]
  for (i in which(!nzchar(names))) {
    symbol <- .syms[[i]]
    names[[i]] <- checkString(if (is.list(symbol)) symbol[["name"]] else symbol, "names(.syms)")
  }
  addresses <- lapply(.syms, symbolAddress)
  native(.Call(C_register_symbols, names, addresses))
  # An address of JIT code keeps its engine alive.
  process$symbols <- c(process$symbols, Filter(isJitAddress, addresses))
  invisible(`names<-`(addresses, names))
}

isJitAddress <- function(address) native(.Call(C_keeps_something, address))

symbolAddress <- function(symbol) {
  if (is.character(symbol)) {
    dlsym(symbol)
  } else if (!inherits(symbol, "NativeSymbolInfo")) {
    symbol
  } else if (inherits(symbol$address, "RegisteredNativeSymbol")) {
    native(.Call(C_registered_address, symbol$name, symbol$dll[["name"]]))
  } else {
    symbol$address
  }
}

nativeSymbol <- function(pointer) {
  structure(native(.Call(C_as_native_symbol, pointer)), class = "NativeSymbol")
}

#' @rdname llvmAddSymbol
#' @export
dlsym <- function(id, dll = NULL) {
  address <- if (!is.null(dll)) native(.Call(C_find_symbol_in, id, libraryPath(dll)))
  if (is.null(dll)) address <- native(.Call(C_find_symbol, id, symbolLibraries()))
  if (is.null(address)) {
    abortLLVM("ExecutionEngineError", paste0("The symbol `", id, "` was not found."), symbol = id)
  }
  structure(address, class = "NativeSymbol")
}

libraryPath <- function(dll) {
  if (is.character(dll) && length(dll) == 1L && dll %in% names(getLoadedDLLs())) {
    dll <- getLoadedDLLs()[[dll]]
  }
  path.expand(if (inherits(dll, "DLLInfo")) dll[["path"]] else checkString(dll))
}

#' @rdname llvmAddSymbol
#' @export
llvmLoadDLL <- function(libs) {
  if (!is.character(libs) || anyNA(libs)) abortArgument("libs", "paths", libs)
  for (path in normalizePath(libs, mustWork = FALSE)) native(.Call(C_load_library, path))
  invisible(rep(TRUE, length(libs)))
}

# The files to search for symbols that the process does not have; the latest library first.
symbolLibraries <- function() {
  paths <- rev(vapply(getLoadedDLLs(), .subset2, "", "path", USE.NAMES = FALSE))
  lapack <- c("liblapack.so.3", "libRlapack.so", "libRlapack.dylib")
  c(paths[startsWith(paths, "/")], lapack, "libatomic.so.1")
}

abortMissingSymbol <- function() {
  abortLLVM("ExecutionEngineError", "The code called a routine that nothing defines.")
}

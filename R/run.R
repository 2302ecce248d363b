#' Call a routine from R
#'
#' `run()` and `.llvm()` compile a routine and call it. `makeRFunction()` and `as(fun, "function")`
#' give an R function that is about as cheap to call as C. Its arguments are the routine's
#' parameters (`var1`, `var2` and so on where they have no name) and then `...`, for `.all` and the
#' other options. It keeps one engine, and compiles again after [saveRDS()] or a move to another
#' process.
#'
#' | Type | Takes | Gives |
#' |---|---|---|
#' | float, double, `long double` | The first element of a numeric or logical vector | double |
#' | i8, i16, i32 | The same, truncated; it must fit. `NA` only for i32 | integer |
#' | i64 and other widths | The same | double, or integer below 32 bits |
#' | i1, `bool` | A logical or a number, not `NA` | logical |
#' | `_Complex`, `std::complex`, `Rcomplex` | A complex or real number | complex |
#' | `StringType`, `char *` | A string, in UTF-8, or `NULL` | character, empty for null |
#' | `SEXPType` | Any R object, unchanged | The R object |
#' | Other pointers | A vector or matrix, an external pointer or `NULL` | An external pointer |
#' | Struct | A list, by name or by position | A list, named if the fields are |
#' | Union | A list of one member, as in `list(i = 1)` | A list of all members |
#' | Array, SIMD vector | A vector of that length; for `char`s also a string | A vector |
#' | void | | `NULL` |
#'
#' An `unsigned` of 32 bits or more is read as a double. A `long double` is rounded to the nearest
#' double.
#'
#' An R error in the routine is an ordinary error, and so is a C++ exception that it lets out. As
#' in C, the routine answers for staying within the vectors that it is given.
#'
#' @section Pointers:
#' A vector is passed without a copy if it has the pointee's type and the routine provably only
#' reads it. If the routine may write, it gets a copy, which `.all = TRUE` returns. A vector of
#' another type is converted, as is a list for a pointer to structs, strings or R objects. A raw
#' vector is passed as it is. So is any vector for `void *`, and for a pointer to i8 that no debug
#' information shows to be `bool *`, `signed char *` or the like. A complex vector for
#' `double *` is passed as its parts, in pairs. A copy of an integer vector for `unsigned *`
#' comes back as doubles if an element is too large for R's integers.
#'
#' R aligns a vector to 8 bytes. Where the pointee's type or an `align` attribute asks for more, the
#' routine gets an aligned copy, unless `.duplicate` is `FALSE`. The compiled code itself assumes no
#' more than 8 bytes, so SIMD loads and stores are safe on any of R's vectors.
#'
#' @section Structs by value:
#' A routine from [compileToIR()] is called as its source declares it. Structs, unions and complex
#' numbers go in registers or in memory as the ABI says, on x86-64 and arm64. That takes debug
#' information: without it the arguments are those of the IR, less an `sret` pointer if you wish.
#'
#' * Names in the list are matched first, and the other elements fill the other fields in order.
#'   For a struct that is passed in memory, a list that names no field at all goes by position.
#' * A bit-field takes a number in its range. A base class or an anonymous struct is one field.
#' * A union's value without a name is for its anonymous or else its widest member. Its pointers
#'   come back as external pointers.
#' * A raw vector can stand for a whole struct. A field of a type that R lacks is a raw vector.
#' * A C++ object that needs its copy constructor or destructor is an `LLVMUnsupportedError`.
#'
#' A routine that is only declared is looked up as [llvmAddSymbol()] describes, and must be declared
#' with its true types. On x86-64 it takes and returns structs as C does; elsewhere a struct by
#' value is an error.
#'
#' @param .x,func A `Function`.
#' @param ...,.args The arguments, which are matched by position. `run()` also takes the options.
#' @param .ee An [ExecutionEngine()], whose globals keep their values between calls. Without one,
#'   every call of `run()` starts with fresh globals, and the module is compiled again only if it
#'   has changed.
#' @param .all Whether to return the pointer arguments too, as the routine left them.
#' @param .duplicate Which vectors to copy first: a logical per argument or for all, positions or
#'   names. With `FALSE` the routine writes into your vector, and all variables that share it.
#' @param .ffi Unused.
#' @param .asPointer Whether a string or R object is returned as an external pointer.
#' @return The routine's result. With `.all`, a list of `value`, `inputs` (the vectors and pointers
#'   given), and then each such argument or string that has a name in the call.
#' @examples
#' fun <- Function("double_first", VoidType, list(x = DoublePtrType))
#' ir <- IRBuilder(fun)
#' ir$createStore(ir$binOp(FMul, ir$createLoad(fun$x), 2), fun$x)
#' ir$createReturn()
#' .llvm(fun, x = c(21, 5), .all = TRUE)$x
#'
#' fast <- as(fun, "function")
#' fast(c(1, 2), .all = TRUE)$inputs
#'
#' run(declareFunction(list(DoubleType, DoubleType), "cbrt", Module()), 27)
#' @name run
NULL

#' @rdname run
#' @export
.llvm <- function(.x, ..., .args = list(...), .ee = NULL, .all = FALSE, .duplicate = NULL,
                  .ffi = TRUE, .asPointer = FALSE) {
  if (!is.list(.args)) abortArgument(".args", "a list", .args)
  routine <- native(.Call(C_ready_routine, .x, .ee))
  if (is.null(routine)) routine <- compileRoutine(.x, .ee)
  if (missing(.all) && missing(.duplicate) && missing(.asPointer)) {
    return(.Call(C_invoke, routine, .args, FALSE, NULL, FALSE))
  }
  invoke(routine, .args, .all, .duplicate, .ffi, .asPointer)
}

#' @rdname run
#' @export
.llvmCallFunction <- .llvm

compileRoutine <- function(fun, engine) {
  if (is.null(engine)) engine <- native(.Call(C_own_engine, fun))
  compiling(engine, .Call(C_compile_routine, fun, engine, symbolLibraries()))
}

invoke <- function(routine, args, .all = FALSE, .duplicate = NULL, .ffi = TRUE,
                   .asPointer = FALSE) {
  withInputs <- checkFlag(.all)
  copies <- if (!is.null(.duplicate)) whichToCopy(.duplicate, args)
  result <- .Call(C_invoke, routine, args, withInputs, copies, checkFlag(.asPointer))
  if (!withInputs) {
    return(result)
  }
  after <- `names<-`(result[[2L]], names(args))
  role <- result[[3L]]
  isNamed <- seq_along(args) %in% which(!names(args) %in% c("", "value", "inputs"))
  c(list(value = result[[1L]], inputs = after[role == "pointer"]), after[isNamed & role != "other"])
}

abortThrown <- function(what) {
  abortLLVM("ExecutionEngineError", paste0("The code threw a C++ exception: ", what))
}

whichToCopy <- function(duplicate, args) {
  if (is.logical(duplicate) && !anyNA(duplicate) && length(duplicate) %in% c(1L, length(args))) {
    return(rep_len(duplicate, length(args)))
  }
  known <- if (is.character(duplicate)) names(args) else seq_along(args)
  if (!is.atomic(duplicate) || length(duplicate) > length(args) || !all(duplicate %in% known)) {
    abortArgument(".duplicate", "logicals, or positions or names of arguments", duplicate)
  }
  seq_along(args) %in% match(duplicate, known)
}

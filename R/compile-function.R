#' Compile an R function to native code
#'
#' `compileFunction()` gives a function with the same arguments and the same results as `f`, whose
#' loops and vector arithmetic take about twice the time of C. It needs no annotation and no C
#' compiler. `vignette("compiling")` is a short tour, and [compilable] lists what `f` may use.
#'
#' Code is made at the first call, for the types of the arguments, and kept. Other types, a changed
#' helper or a redefined base function lead to new code. Global variables are read at each call.
#'
#' Results are [identical()] to those of `f`, with the same errors, warnings, output and random
#' numbers. The code at first assumes the common case: no overflow, no index out of range, no
#' recycling. When that turns out wrong, it is compiled again without that assumption and the call
#' starts over, printing nothing twice. Each wrong assumption costs a new start, so such a call may
#' do all its work several times. Later calls reuse what it learnt.
#'
#' What cannot be compiled raises an `LLVMUnsupportedError` with the fields `expression`, `line`
#' and `reason`. That includes an active binding, and a generic to which you have added a method for
#' plain numbers, such as a `mean.numeric()`.
#'
#' The function can be saved, put in a package or sent to a worker; it compiles again there.
#' Compiled functions call each other directly.
#'
#' @section Where it differs from R:
#' * The arguments that `f` mentions are evaluated before it starts, unless they are written as
#'   calls to `stop()`, `warning()`, `print()` and the like, or both they and `f` may draw random
#'   numbers.
#' * An S3 or S4 method for a class attribute is called again if the call starts over.
#' * A variable that becomes an active binding after the code was made is read once for each call.
#' * The result is invisible only if every way out of `f` makes it so.
#' * Changes to global variables by `<<-` are made when the call ends, by an error or otherwise.
#' * A condition has R's message, but its call may be another.
#' * Where `NA` meets `NaN` in arithmetic, R itself does not say which results.
#' * From R 4.6, R's interpreter and its byte code can differ in the last digit of `exp()`, `cos()`
#'   and the like of a single number near zero. Compiled code agrees with the byte code.
#' * Recursion goes as deep as `getOption("expressions")`, though R may run out of stack sooner.
#'
#' Calls may nest 400 deep, and number 500,000. Beyond that comes an `LLVMLimitError`.
#'
#' @param f An R function.
#' @param fastMath Whether to allow reassociation of floating-point arithmetic, sums in double
#'   rather than extended precision, fused multiply-add, and vector maths routines. The last digits
#'   of results may then differ from R's. Indices and `NA` are still checked.
#' @param object,x A compiled function, or for `print()` also its summary.
#' @param ... Not used.
#' @returns A function of class `CompiledFunction`.
#'
#'   `summary()` and [getModule()] describe the code that was made last, so they need a call first.
#'   `summary()` gives a list of data frames: `variables` with their inferred types, `loops` and
#'   whether each was vectorised, and `delegated`, the expressions that R itself evaluates.
#'   `getModule()` gives the optimised IR.
#' @examples
#' convolveWith <- function(signal, weights) {
#'   out <- numeric(length(signal) + length(weights) - 1)
#'   for (i in seq_along(signal)) {
#'     for (j in seq_along(weights)) {
#'       out[i + j - 1] <- out[i + j - 1] + signal[i] * weights[j]
#'     }
#'   }
#'   out
#' }
#' fast <- compileFunction(convolveWith)
#' x <- rnorm(1000)
#' identical(fast(x, c(0.25, 0.5, 0.25)), convolveWith(x, c(0.25, 0.5, 0.25)))
#' summary(fast)
#' @export
compileFunction <- function(f, fastMath = FALSE) {
  if (!is.function(f)) abortArgument("f", "a function", f)
  if (is.primitive(f)) {
    abortLLVM("LLVMArgumentError", "`f` is a primitive: it is native code already.", argument = "f")
  }
  f <- sourceOf(f)
  state <- list(format = 1L, f = f, fastMath = checkFlag(fastMath))
  compiler <- newCompiler(state, list())
  forcing <- askCompiler(compiler, .Call(C_forced_parameters, compiler$pointer))
  scope <- new.env(parent = topenv(), size = 1L)
  scope$.site <- .Call(C_new_site, state)
  wrapper <- as.function(c(formals(f), wrapperBody(f, forcing)), scope)
  structure(compiler::cmpfun(wrapper), class = c("CompiledFunction", "function"))
}

siteOf <- function(compiled) environment(compiled)$.site

stateOf <- function(site) {
  state <- .Call(C_site_state, site)
  if (!identical(state$format, 1L)) {
    abortLLVM("LLVMStaleHandleError", "this function was saved by a later version of llvmr.")
  }
  state
}

sourceOf <- function(f) if (inherits(f, "CompiledFunction")) stateOf(siteOf(f))$f else f

abortUnsupported <-
  function(reason, expression, line = NA_integer_, class = "LLVMUnsupportedError") {
  message <- paste0(
    "cannot compile `", showCode(expression), "`", if (!is.na(line)) paste(" at line", line),
    ": ", reason, "."
  )
  abortLLVM(class, message, expression = expression, line = line, reason = reason)
}

showCode <- function(code) {
  lines <- deparse(code, nlines = 2L)
  paste0(trimws(strtrim(lines[[1L]], 80L)), if (length(lines) > 1L) " ...")
}

# Called from C, when no code fits, or the code can warn, or it has just failed an assumption.
# A call that starts over is the same up to where it had got, so that many warnings are muffled.
runCompiled <- function(site, arguments, code, failure) {
  outcome <- environment()
  outputs <- signalled <- 0
  run <- NULL
  muffleRepeats <- function(warning) {
    .Call(C_save_seed, run)
    count <<- count + 1
    if (count <= signalled || hushed > 0) tryInvokeRestart("muffleWarning")
  }
  noteHush <- function(hush) hushed <<- hushed + hush$change
  # Conditions take their call from the nearest frame, so that is made to look like the user's.
  call <- sys.call(-1L)
  if (!is.name(call[[1L]])) call[[1L]] <- quote(f)
  caller <- list(function(...) .Call(C_run_compiled, code, site, arguments, outputs, outcome))
  names(caller) <- as.character(call[[1L]])
  for (i in which(vapply(call, identical, NA, quote(...)))) call[[i]] <- quote(.)
  for (attempt in seq_len(200L)) {
    if (is.list(failure)) {
      outputs <- max(outputs, failure$outputs)
      code <- recompile(site, code, failure)
    } else if (is.null(code) || isFALSE(failure)) {
      code <- specialise(site, arguments)
    }
    count <- hushed <- 0
    value <- withCallingHandlers(eval(call, caller), warning = muffleRepeats, LLVMHush = noteHush)
    if (is.null(failure)) {
      return(value)
    }
    signalled <- max(signalled, count)
  }
  abortLLVM("LLVMLimitError", "the types of the function's values keep changing.")
}

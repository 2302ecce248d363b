#' Compile an R function to native code
#'
#' `compileFunction()` takes any closure, and gives one that does just the same, with its hot code
#' running natively. It needs no annotation and no C compiler. `vignette("compiling")` is a short
#' tour, and [compilable] lists what has native code.
#'
#' The function runs as R's byte code, so values, visibility, conditions, output, side effects,
#' random numbers and lazy evaluation are R's own. Its loops and its body are *regions*. A region is
#' compiled, for the types that its variables then have, once R has spent about as long in it as
#' compiling takes; a loop can turn native in the middle of its first run. Its first code is made in
#' about a millisecond, and LLVM optimises what goes on running. A statement that has no native code
#' is evaluated by R, in place. A region that would gain nothing, or turns out slower, is byte code.
#'
#' Native code handles the common case of each operation. At an overflow, an `NA` in a condition, an
#' index out of range and the like, R takes over, and no effect happens twice.
#'
#' Functions that it calls are compiled too, as copies, if they are yours or its own package's.
#' The function can be saved, put in a package or sent to a worker; it compiles again there.
#'
#' `compileEnvironment()` does this in place to every closure in `env`: the global environment, say,
#' or a package's namespace from its `.onLoad()`, where registered S3 methods are replaced as well.
#' It leaves alone active bindings, promises in a function's frame, and S4 functions.
#'
#' `evalCompiled()` is [eval()] for a script's own loops. Like `eval()`, it prints no values.
#'
#' @section Threads:
#' A loop, an apply call or an expression on whole vectors runs on several threads if its iterations
#' are proved independent and the work pays for it. A nest of loops may also run in an order that
#' suits the memory better. The result is `identical()` for any number of threads: doubles are added
#' in R's order, and a warning or an error is the first in the loop's order, with the state before
#' it. A loop that draws random numbers, or needs R for strings or other objects, stays on one
#' thread. [summary()][summary.CompiledFunction] says which loops were shared, and why not others.
#'
#' @section Options:
#' `options(llvmr.threads = )` is the most threads to use, from the next call on. The default is the
#' cores that the process may use, by its affinity and its CPU quota. It is at most the environment
#' variable `OMP_THREAD_LIMIT`, at most 2 under `R CMD check`, and 1 in a forked child such as a
#' worker of [parallel::mclapply()]. A value that is no whole number from 1 up is an error when you
#' compile, and gives the default if you set it later.
#'
#' `options(llvmr.threshold = )` scales how long a region must run before it is compiled. The
#' default is 1. With 0 every region is compiled at its first entry, whether or not it gains, which
#' is for tests; with `Inf` none is.
#'
#' @section Where it differs from R:
#' It is byte code, as from [compiler::cmpfun()] or R's own JIT. Like those, it does not notice if
#' an operator such as `+` or `if` is redefined, for it or a function that it calls, after it was
#' made. What inspects the code itself can tell: [compiler::disassemble()], the class that
#' [sys.function()] has, and [debug()] or [Rprof()], which see no calls within native code.
#' [trace()] takes no function with an S3 class, so `unclass()` it first. R's debugging variable
#' `R_CHECK_CONSTANTS` must be unset.
#'
#' A range such as `1:n + 1L` may stay compact where R would expand it, which shows only in the
#' bytes from [serialize()]. Where `NA` meets `NaN` in arithmetic, R itself does not say which
#' results. If memory runs out on a small allocation, a variable that native code has just assigned
#' may keep its earlier value. The attributes of a factor's elements may be in another order.
#' Native recursion needs less stack, so it may go deeper than R's before it fails.
#'
#' Native code finds the S3 methods of the calls in your code. It does not look for one that R's own
#' functions would call within themselves on a plain vector, such as your `unique.character()`.
#' If R finishes a method that native code began, [sys.calls()] lacks the generic's call.
#'
#' @param f An R function.
#' @param fastMath Whether to allow reassociation of floating-point arithmetic, sums in double
#'   rather than extended precision, fused multiply-add, and vector maths routines. The last digits
#'   of results may then differ from R's, and from call to call as regions turn native, but not with
#'   the number of threads. Indices and `NA` are still checked.
#' @param env,envir An environment.
#' @param expr A call or an expression vector, as from [quote()] or [parse()]. A loop or a block in
#'   braces may also be written as it is.
#' @returns `compileFunction()` gives a function of class `CompiledFunction`, which
#'   [summary()][summary.CompiledFunction] and [getModule()] describe. `compileEnvironment()` gives
#'   the names of the functions that it compiled, invisibly. `evalCompiled()` gives the last value.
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
#'
#' total <- 0
#' evalCompiled(for (i in 1:1e7) total <- total + sqrt(i))
#' total
#' @export
compileFunction <- function(f, fastMath = FALSE) {
  if (!is.function(f)) abortArgument("f", "a function", f)
  if (is.primitive(f)) {
    abortLLVM("LLVMArgumentError", "`f` is a primitive: it is native code already.", argument = "f")
  }
  checkFlag(fastMath)
  checkCompilerOptions()
  f <- inCurrentFormat(f)
  # This loads much of base and stats, once. Each forked worker would otherwise do so for itself.
  builtinFunctions()
  unit <- newUnit(fastMath, environment(f))
  compiled <- compiledClosure(f, unit)
  if (!isS4(f)) class(compiled) <- unique(c("CompiledFunction", oldClass(f), "function"))
  compiled
}

checkCompilerOptions <- function() {
  threshold <- getOption("llvmr.threshold", 1)
  if (!is.numeric(threshold) || length(threshold) != 1L || !isTRUE(threshold >= 0)) {
    abortArgument("options(llvmr.threshold)", "a number from 0 up", threshold)
  }
  threads <- getOption("llvmr.threads", 1L)
  if (!is.numeric(threads) || length(threads) != 1L || !isTRUE(threads >= 1 && threads %% 1 == 0)) {
    abortArgument("options(llvmr.threads)", "a whole number from 1 up", threads)
  }
}

#' @rdname compileFunction
#' @export
compileEnvironment <- function(env = globalenv(), fastMath = FALSE) {
  if (!is.environment(env)) abortArgument("env", "an environment", env)
  if (identical(env, baseenv()) || identical(env, .BaseNamespaceEnv)) {
    message <- "`env` cannot be base, which the compiler itself runs on."
    abortLLVM("LLVMArgumentError", message, argument = "env")
  }
  checkFlag(fastMath)
  checkCompilerOptions()
  originals <- Filter(Negate(is.null), sapply(names(env), closureIn, env, simplify = FALSE))
  # All are compiled before any is replaced, so that an interrupt leaves `env` as it was.
  compiled <- lapply(originals, function(f) {
    result <- compileFunction(f, fastMath)
    # A class of the function's own says how it prints and dispatches.
    if (is.object(f) && !inherits(f, "CompiledFunction")) class(result) <- class(f)
    result
  })
  for (name in names(compiled)) {
    for (home in homesOf(name, env)) {
      isCopy <- identical(closureIn(name, home), originals[[name]])
      if (isCopy) replaceBinding(name, compiled[[name]], home)
    }
  }
  invisible(sort(as.character(names(compiled))))
}

# A namespace's promises only load its functions. Any others are the user's to force.
closureIn <- function(name, env) {
  if (!exists(name, env, inherits = FALSE) || bindingIsActive(name, env)) {
    return(NULL)
  }
  isLoaded <- isNamespace(env) || startsWith(environmentName(env), "package:") ||
    isMethodsTable(env)
  f <- if (isLoaded) env[[name]] else .Call(C_peek_function, as.name(name), env, FALSE)
  if (typeof(f) == "closure" && !isS4(f)) f
}

isMethodsTable <- function(env) any(vapply(methodsTables(), identical, NA, env))

methodsTables <- function() {
  homes <- c(globalenv(), lapply(loadedNamespaces(), asNamespace))
  Filter(is.environment, lapply(homes, `[[`, ".__S3MethodsTable__."))
}

# The environments that may have a copy of a binding in `env`.
homesOf <- function(name, env) {
  if (!isNamespace(env)) {
    return(list(env))
  }
  attached <- paste0("package:", environmentName(env))
  isMethod <- name %in% getNamespaceInfo(env, "S3methods")[, 3L]
  c(env, if (attached %in% search()) as.environment(attached), if (isMethod) methodsTables())
}

replaceBinding <- function(name, value, env) {
  if (bindingIsLocked(name, env)) {
    .Call(C_replace_locked, as.name(name), value, env)
  } else {
    assign(name, value, env)
  }
}

#' @rdname compileFunction
#' @export
evalCompiled <- function(expr, envir = parent.frame(), fastMath = FALSE) {
  written <- substitute(expr)
  isWrittenOut <- is.call(written) && is.name(written[[1L]]) &&
    as.character(written[[1L]]) %in% c("{", "for", "while", "repeat")
  script <- if (isWrittenOut) written else expr
  if (!is.environment(envir)) abortArgument("envir", "an environment", envir)
  checkCompilerOptions()
  unit <- newUnit(checkFlag(fastMath), envir)
  srcrefs <- if (is.expression(script)) attr(script, "srcref")
  parts <- if (is.expression(script)) as.list(script) else list(script)
  # Each part is compiled when its turn comes, since those before it may define an operator.
  compilePart <- function(at) {
    code <- parts[[at]]
    if (!is.call(code)) {
      return(code)
    }
    tryCatch(byteCompileScript(code, envir, unit, srcrefs[[at]]), error = function(error) code)
  }
  # One eval() runs them all, for return() and on.exit(). A call before each part fills it in.
  fillIn <- function(at) .Call(C_replace_part, expr, 2L * at, compilePart(at))
  expr <- vector("expression", 2L * length(parts))
  for (at in seq_along(parts)) expr[[2L * at - 1L]] <- as.call(list(fillIn, at))
  eval(expr, envir)
}

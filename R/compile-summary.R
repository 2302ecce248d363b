# The compiler behind the code that was made last.
lastCompiler <- function(compiled, argument) {
  site <- siteOf(compiled)
  if (typeof(site) != "externalptr") {
    abortArgument(argument, "a function from compileFunction()", compiled)
  }
  known <- .Call(C_specialisations, site, NULL)
  variant <- environment(compiled)$.latest
  if (length(known) == 0L && !is.null(variant)) {
    return(lastCompiler(variant, argument))
  }
  if (length(known) == 0L) {
    abortLLVM(
      "LLVMArgumentError",
      paste0("`", argument, "` has no code yet. Call it once, so that the types are known.")
    )
  }
  known[[1L]]$compiler
}

setOldClass(c("CompiledFunction", "function"))

setMethod("getModule", "CompiledFunction", function(obj, ...) {
  compiler <- lastCompiler(obj, "obj")
  askCompiler(compiler, .Call(C_compiled_module, compiler$pointer))
})

#' @rdname compileFunction
#' @export
summary.CompiledFunction <- function(object, ...) {
  compiler <- lastCompiler(object, "object")
  report <- askCompiler(compiler, .Call(C_compiler_report, compiler$pointer))
  places <- function(places, ...) {
    data.frame(line = places$line, expression = vapply(places$expression, showCode, ""), ...)
  }
  summary <- list(
    variables = data.frame(within = report$functions, name = report$variables, type = report$types),
    loops = places(report$loops, vectorised = report$vectorised),
    delegated = places(report$delegated)
  )
  structure(summary, class = "CompiledFunctionSummary")
}

#' @rdname compileFunction
#' @export
print.CompiledFunctionSummary <- function(x, ...) {
  titles <- c(variables = "Variables", loops = "Loops", delegated = "Evaluated by R")
  for (part in names(titles)[vapply(x[names(titles)], nrow, 0L) > 0L]) {
    cat(titles[[part]], ":\n", sep = "")
    print(x[[part]], right = FALSE, row.names = FALSE)
  }
  invisible(x)
}

#' @rdname compileFunction
#' @export
print.CompiledFunction <- function(x, ...) {
  print(sourceOf(x))
  cat("<compiled by llvmr", if (stateOf(siteOf(x))$fastMath) ", with fast maths", ">\n", sep = "")
  invisible(x)
}

#' What compileFunction() compiles
#'
#' @description
#' A compiled function works on logical, integer and double scalars, vectors and matrices, and on
#' lists of them. It may use any control flow, its own and other functions, closures, `<<-`,
#' recursion, named and default arguments, and `...`.
#'
#' Values with names, dimnames or a class, strings, and arrays of three or more dimensions give the
#' same results as in R, but R's own functions work on them. A loop that takes them an element at a
#' time is then slower than in plain R. `summary()` of the compiled function shows where.
#'
#' A function that is defined in compiled code cannot be returned to R or handed to a function that
#' R evaluates. Compiled code does not change an environment, a Reference Class object or an
#' external pointer, except for variables by `<<-`.
#' @eval rdCompilable()
#' @seealso [compileFunction()]
#' @name compilable
NULL

rdCompilable <- function() {
  table <- as.data.frame(native(.Call(C_compilable_functions)))
  code <- paste0(
    "\\verb{", gsub("([%{}])", "\\\\\\1", table$name), "}", ifelse(table$native, "", "\u2020")
  )
  items <- tapply(code, factor(table$group, unique(table$group)), paste, collapse = ", ")
  c(
    "@section Base functions:",
    "R itself evaluates those marked \u2020, and the less common uses of the others. That costs",
    "about a microsecond a call, which matters only for short vectors in tight loops.",
    "\\describe{", paste0("\\item{", names(items), "}{", items, "}"), "}"
  )
}

#' Optimise IR in place
#'
#' You need not optimise before running: an engine optimises its own copy. Use `Optimize()` to
#' read, analyse or save optimised IR.
#'
#' By default each routine is tidied by itself: stack slots become registers, instructions are
#' combined, common subexpressions removed and blocks merged. Calls and loops stay. With `level`,
#' LLVM's full pipeline runs, tuned for the host, with inlining and vectorisation; every routine and
#' global still stays in the module. With `pipeline`, exactly those passes run.
#'
#' The module is verified first. One without a data layout gets the host's. Handles to instructions
#' that the passes remove become stale.
#'
#' @param obj A `Module`, or a `Function` to optimise alone.
#' @param execEngine Unused.
#' @param mgr,passManager A pass manager to run in place of the default.
#' @param level 0 to 3, as in `clang -O`.
#' @param pipeline Passes in the notation of LLVM's `opt -passes`, such as `"sroa,instcombine"` or
#'   `"default<Os>"`.
#' @param ... Unused.
#' @return `TRUE`, invisibly.
#' @examples
#' mod <- parseIR(I("define i32 @f(i32 %x) {\n %y = mul i32 %x, 1\n ret i32 %y\n}"))
#' Optimize(mod, level = 3)
#' showModule(mod)
#' @export
Optimize <- function(obj, execEngine = NULL, mgr = passManager, level = NULL, pipeline = NULL,
                     passManager = NULL, ...) {
  if (!is.null(pipeline)) {
    native(.Call(C_run_pipeline, obj, pipeline, FALSE))
  } else if (!is.null(mgr)) {
    if (!is(mgr, "PassManagerBase")) abortArgument("mgr", "a pass manager", mgr)
    run(mgr, obj)
  } else if (is.null(level)) {
    native(.Call(C_run_pipeline, obj, tidyingPipeline, FALSE))
  } else {
    if (!is.numeric(level) || !isTRUE(level %in% 0:3)) abortArgument("level", "0, 1, 2 or 3", level)
    native(.Call(C_run_pipeline, obj, sprintf("default<O%d>", level), TRUE))
  }
  invisible(TRUE)
}

tidyingPipeline <- "mem2reg,instcombine,reassociate,gvn,simplifycfg"

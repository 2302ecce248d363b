# A module from lines of IR.
irModule <- function(...) parseIR(I(c(...)))

# A routine whose result is `body(ir, <parameters>)`.
routine <- function(result, parameters, body, module = Module()) {
  fun <- Function("f", result, parameters, module)
  ir <- IRBuilder(Block(fun, "entry"))
  value <- do.call(body, c(list(ir), unname(fun[])))
  createReturn(ir, if (!isVoidType(result)) value)
  fun
}

# Runs `code` in a new R process with llvmr attached; gives its exit status and output.
inNewProcess <- function(code, timeout = 120) {
  script <- withr::local_tempfile(fileext = ".R")
  writeLines(c("library(llvmr)", deparse(substitute(code))), script)
  processx::run(
    file.path(R.home("bin"), "Rscript"), c("--vanilla", script),
    env = c("current", R_LIBS = paste(.libPaths(), collapse = ":"), R_TESTS = ""),
    error_on_status = FALSE, timeout = timeout
  )
}

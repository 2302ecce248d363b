# The clang that `configure` found, whose bitcode this LLVM can read.
clangPath <- function() {
  recorded <- system.file("clang-path", package = "llvmr")
  candidates <- c(
    Sys.getenv("LLVMR_CLANG"), if (nzchar(recorded)) readLines(recorded),
    paste0("clang-", llvmVersion()[["major"]])
  )
  found <- Find(nzchar, Sys.which(candidates[nzchar(candidates)]))
  if (is.null(found)) {
    abortLLVM("LLVMBuildError", paste0(
      "clang was not found. Install clang ", llvmVersion()[["major"]],
      ", or give its path in the environment variable LLVMR_CLANG."
    ))
  }
  unname(found)
}

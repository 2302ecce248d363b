# The oracle is a run with no cache.
skip_on_cran()

# An empty cache, and a clang that notes its work. Gives a function that names the sources that
# have been compiled since its last call.
localCache <- function(scope = parent.frame()) {
  log <- withr::local_tempfile(lines = character(), .local_envir = scope)
  clang <- withr::local_tempfile(.local_envir = scope, lines = c(
    "#!/bin/sh",
    sprintf('case " $* " in *" -MD "*) printf "%%s\\n" "$@" >> %s ;; esac', shQuote(log)),
    paste("exec", shQuote(clangPath()), '"$@"')
  ))
  Sys.chmod(clang, "755")
  folder <- withr::local_tempdir(.local_envir = scope)
  withr::local_envvar(R_USER_CACHE_DIR = folder, LLVMR_CLANG = clang, .local_envir = scope)
  function() {
    on.exit(file.create(log))
    sort(grep("\\.(c|cpp)$", readLines(log), value = TRUE))
  }
}

cacheFiles <- function() {
  list.files(tools::R_user_dir("llvmr", "cache"), recursive = TRUE, full.names = TRUE)
}

uncached <- function(code) withr::with_options(list(llvmr.cache = FALSE), code)

put <- function(root, file, ...) {
  dir.create(dirname(file.path(root, file)), showWarnings = FALSE, recursive = TRUE)
  writeLines(c(...), file.path(root, file))
}

# A routine that is balanced if COUNT is 1.
countingCode <- function(...) c(..., append(leakyCode, "  UNPROTECT(COUNT);", 3L))

expectBalanced <- function(...) expect_identical(checkPackage(...)$rule, character())

expectLeak <- function(...) expect_identical(checkPackage(...)$rule, "protect-imbalance")

test_that("only what has changed is compiled, for any analysis and in any folder", {
  compiled <- localCache()
  root <- localPackage(
    "src/count.h" = "#define COUNT 1", "src/a.c" = countingCode('#include "count.h"'),
    "src/b.cpp" = 'extern "C" const char *file() { return __FILE__; }',
    "src/Makevars" = 'PKG_CPPFLAGS = -I"$(CURDIR)" -MMD -MF $@.d'
  )
  expectBalanced(root)
  expect_identical(compiled(), c("a.c", "b.cpp"))
  expectBalanced(root)
  signatures <- analyzePackage(root)
  module <- compileToIR(root)
  expect_identical(compiled(), character())
  expect_identical(signatures, uncached(analyzePackage(root)))
  expect_identical(as(module, "character"), as(uncached(compileToIR(root)), "character"))
  compiled()

  elsewhere <- withr::local_tempdir()
  file.copy(root, elsewhere, recursive = TRUE)
  root <- file.path(elsewhere, "sample")
  header <- file.path(root, "src", "count.h")
  written <- file.mtime(header)
  writeLines("#define COUNT 0", header)
  Sys.setFileTime(header, written)
  findings <- checkPackage(root)
  expect_identical(compiled(), "a.c")
  expect_identical(findings, uncached(checkPackage(root)))
  expect_identical(findings$rule, "protect-imbalance")
  compiled()

  put(root, "src/count.h", "#define COUNT 1")
  put(root, "src/c.c", "int c;")
  expectBalanced(root)
  expect_identical(compiled(), "c.c")
})

test_that("comments, R code, and files that go or fail count as in a clean run", {
  localCache()
  root <- localPackage("src/a.c" = leakyCode, NAMESPACE = "useDynLib(sample)")
  expectAsClean <- function(rules) {
    findings <- checkPackage(root)
    expect_identical(findings$rule[findings$severity != "note"], rules)
    expect_identical(findings, uncached(checkPackage(root)))
  }
  expectAsClean("protect-imbalance")
  put(root, "src/a.c", sub("return x;", "return x; // llvmr-ignore", leakyCode))
  expectAsClean(character())
  put(root, "R/a.R", 'f <- function() .Call("leak")')
  expectAsClean("call-mismatch")
  unlink(file.path(root, c("R/a.R", "src/a.c")))
  put(root, "src/b.c", countingCode('#include "count.h"'))
  expectAsClean("not-checked")
  expect_match(checkPackage(root)$message, "^b.c:1:10: fatal error: 'count.h' file not found")
  for (run in 1:2) expect_warning(analyzePackage(root), "did not compile")
  put(root, "src/count.h", "#define COUNT 0")
  expectAsClean("protect-imbalance")
  unlink(file.path(root, "src/count.h"))
  expectAsClean("not-checked")
})

test_that("a header that hides another is seen, inside the package and outside", {
  localCache()
  late <- localPackage("deep/count.h" = "#define COUNT 1", folder = "late #1 $headers")
  early <- file.path(withr::local_tempdir(), "not yet")
  flags <- paste0("-I", c(early, late))
  root <- localPackage("src/a.c" = countingCode('#include "deep/count.h"'), "src/deep/other.h" = "")
  expectBalanced(root, flags)
  put(late, "deep/count.h", "#define COUNT 0")
  expectLeak(root, flags)
  put(early, "deep/count.h", "#define COUNT 1")
  expectBalanced(root, flags)
  put(root, "src/deep/count.h", "#define COUNT 0")
  expectLeak(root, flags)
  unlink(file.path(root, "src/deep/count.h"))
  expectBalanced(root, flags)
})

test_that("what __has_include() finds is seen, however it is asked", {
  compiled <- localCache()
  headers <- withr::local_tempdir()
  apart <- withr::local_tempdir()
  questions <- list(
    "#if __has_include(<lib/new.h>)",
    c("#define HAS(x) __has_include(x)", "#define STRING(x) #x", "#if HAS(STRING(lib/new.h))"),
    sprintf('#if __has_include("%s/lib/new.h")', apart),
    c(sprintf('#define NAME "%s/lib/new.h"', apart), "#if __has_include(NAME)")
  )
  for (question in questions) {
    code <- countingCode(question, "#define COUNT 1", "#else", "#define COUNT 0", "#endif")
    root <- localPackage("src/a.c" = code)
    for (folder in c(headers, apart)) put(folder, "lib/old.h", "")
    for (run in 1:2) expectLeak(root, paste0("-I", headers))
    expect_identical(compiled(), "a.c")
    put(if (any(grepl(apart, question, fixed = TRUE))) apart else headers, "lib/new.h", "")
    expectBalanced(root, paste0("-I", headers))
    unlink(file.path(c(headers, apart), "lib/new.h"))
    compiled()
  }
})

test_that("flags count wherever they come from", {
  localCache()
  root <- localPackage("src/a.c" = countingCode("#ifndef COUNT", "#define COUNT 1", "#endif"))
  expectBalanced(root)
  expectLeak(root, "-DCOUNT=0")
  withr::with_envvar(c(PKG_CPPFLAGS = "-DCOUNT=0"), expectLeak(root))
  local({
    localMakevars("CFLAGS += -DCOUNT=0")
    expectLeak(root)
  })
  options <- withr::local_tempfile(lines = "-DCOUNT=1")
  expectBalanced(root, paste0("@", options))
  writeLines("-DCOUNT=0", options)
  expectLeak(root, paste0("@", options))
  put(root, "src/Makevars", sprintf("PKG_CFLAGS = $(shell cat '%s')", options))
  expectLeak(root)
  writeLines("-DCOUNT=1", options)
  expectBalanced(root)

  root <- localPackage("src/a.c" = countingCode("#include <count.h>"))
  zero <- localPackage("count.h" = "#define COUNT 0")
  one <- localPackage("count.h" = "#define COUNT 1")
  withr::with_envvar(c(C_INCLUDE_PATH = zero), expectLeak(root))
  withr::with_envvar(c(C_INCLUDE_PATH = one), expectBalanced(root))
})

test_that("headers that configure or make write are followed", {
  compiled <- localCache()
  outside <- withr::local_tempfile()
  copy <- sprintf("cp '%s' count.h", outside)
  code <- countingCode('#include "count.h"')
  recipe <- c("all: $(SHLIB)", "a.o: made", "made:", paste0("\t", copy))
  roots <- c(
    localPackage("src/a.c" = code, configure = paste("cd src &&", copy)),
    localPackage("src/a.c" = c(code, ""), "src/Makevars" = recipe),
    localPackage(
      "src/a.c" = c(code, "", ""), "src/Makevars" = recipe, "src/count.h" = "#define COUNT 1"
    )
  )
  for (root in roots) {
    writeLines("#define COUNT 1", outside)
    for (run in 1:2) expectBalanced(root)
    expect_identical(compiled(), "a.c")
    writeLines("#define COUNT 0", outside)
    expectLeak(root)
    compiled()
  }
})

test_that("a header that make changes after its use is not taken for what was read", {
  localCache()
  code <- countingCode('#include "count.h"')
  spoil <- c("all: $(SHLIB)", "\techo '#define COUNT 0' > count.h")
  expectBalanced(
    localPackage("src/a.c" = code, "src/count.h" = "#define COUNT 1", "src/Makevars" = spoil)
  )
  expectLeak(localPackage("src/a.c" = code, "src/count.h" = "#define COUNT 0"))
})

test_that("a LinkingTo package counts once it is installed, for stored results too", {
  localCache()
  library <- withr::local_tempdir()
  withr::local_libpaths(library, "prefix")
  root <- localPackage(
    DESCRIPTION = c("Package: sample", "Version: 1.0", "LinkingTo: counter"),
    "src/a.c" = countingCode("#include <count.h>")
  )
  stored <- withr::local_tempdir()
  expectRules <- function(rules) {
    expect_identical(checkPackage(root)$rule, rules)
    expect_identical(checkPackages(root, stored)$result[[1L]]$rule, rules)
  }
  expectRules("not-checked")
  put(library, "counter/DESCRIPTION", "Package: counter", "Version: 1.0")
  put(library, "counter/include/count.h", "#define COUNT 0")
  expectRules("protect-imbalance")
  put(library, "counter/include/count.h", "#define COUNT 1")
  expectRules(character())
})

test_that("a stored result is not used once a missing header is there", {
  localCache()
  headers <- withr::local_tempdir()
  root <- localPackage(
    "src/a.c" = countingCode("#include <count.h>"),
    "src/Makevars" = paste0("PKG_CFLAGS = -I", headers)
  )
  stored <- withr::local_tempdir()
  expect_identical(checkPackages(root, stored)$result[[1L]]$rule, "not-checked")
  put(headers, "count.h", "#define COUNT 0")
  expect_identical(checkPackages(root, stored)$result[[1L]]$rule, "protect-imbalance")
})

test_that("another clang, or a file that tells the time, is compiled again", {
  compiled <- localCache()
  root <- localPackage("src/a.c" = leakyCode, "src/b.c" = "const char *built = __TIME__;")
  expectLeak(root)
  compiled()
  expectLeak(root)
  expect_identical(compiled(), "b.c")
  cat("# A new release\n", file = Sys.getenv("LLVMR_CLANG"), append = TRUE)
  expectLeak(root)
  expect_identical(compiled(), c("a.c", "b.c"))
})

test_that("Fortran's prototypes are kept, and follow modules and included files", {
  skipWithoutGfortran()
  localCache()
  root <- localPackage(
    "src/Makevars" = c("all: $(SHLIB)", "b.o: kinds.o"),
    "src/a.f" = c("      subroutine a(x)", "      integer x", "      end"),
    "src/kinds.f90" = c("module kinds", "integer, parameter :: wp = 8", "end module"),
    "src/b.f90" = c("subroutine b(x)", "use kinds", "real(wp) x", "end"),
    "src/c.f90" = c("subroutine c(x)", "include 'x.inc'", "end"), "src/x.inc" = "integer x"
  )
  prototypes <- function() unname(vapply(fortranRoutines(buildIR(root)), `[[`, "", "params"))
  expected <- c("int *", "double *", "int *")
  for (run in 1:2) expect_identical(prototypes(), expected)
  put(root, "src/kinds.f90", "module kinds", "integer, parameter :: wp = 4", "end module")
  put(root, "src/x.inc", "real x")
  expect_identical(prototypes(), c("int *", "float *", "float *"))
})

test_that("a damaged entry is built again, and a cache that cannot be written is done without", {
  compiled <- localCache()
  root <- localPackage("src/a.c" = leakyCode)
  expected <- checkPackage(root)
  flip <- function(bytes) replace(bytes, length(bytes) - 9L, !bytes[length(bytes) - 9L])
  for (file in cacheFiles()) {
    for (damage in list(flip, function(bytes) bytes[1:20])) {
      writeBin(damage(readBin(file, "raw", 1e7)), file)
      expect_identical(expect_silent(checkPackage(root)), expected)
    }
  }
  compiled()
  expect_identical(checkPackage(root), expected)
  expect_identical(compiled(), character())

  withr::local_envvar(R_USER_CACHE_DIR = file.path(root, "DESCRIPTION"))
  expect_identical(expect_silent(checkPackage(root)), expected)
})

test_that("the cache keeps to its size, least recently used first, and can be off or cleared", {
  compiled <- localCache()
  roots <- lapply(1:3, function(i) {
    code <- sub("leak", paste0("leak", i), leakyCode)
    localPackage(DESCRIPTION = paste0("Package: p", i), "src/a.c" = code, scope = teardown_env())
  })
  uncached(checkPackage(roots[[1L]]))
  expect_length(cacheFiles(), 0L)
  checkPackage(roots[[1L]])
  limit <- 2.2 * sum(file.size(cacheFiles()))
  withr::local_options(llvmr.cache.size = limit / 1e6)
  for (i in c(2L, 1L, 3L)) checkPackage(roots[[i]])
  size <- sum(file.size(cacheFiles()))
  expect_lte(size, limit)
  compiled()
  checkPackage(roots[[1L]])
  expect_identical(compiled(), character())
  checkPackage(roots[[2L]])
  expect_identical(compiled(), "a.c")

  size <- sum(file.size(cacheFiles()))
  expect_identical(clearBuildCache(), size)
  expect_length(cacheFiles(), 0L)
  withr::local_options(llvmr.cache.size = "large")
  expect_error(checkPackage(roots[[1L]]), "llvmr.cache.size", class = "LLVMArgumentError")
})

test_that("runs that share the cache, or are killed, do not disturb each other", {
  localCache()
  roots <- lapply(0:1, function(count) {
    code <- countingCode(paste("#define COUNT", count))
    localPackage("src/a.c" = code, "src/b.c" = "int b;", scope = teardown_env())
  })
  start <- function(root, runs, size) {
    work <- function(root, runs, size) {
      options(llvmr.cache.size = size)
      replicate(runs, nrow(llvmr::checkPackage(root)))
    }
    env <- c(callr::rcmd_safe_env(), TMPDIR = dirname(root))
    callr::r_bg(work, list(root, runs, size), env = env)
  }
  killed <- start(roots[[1L]], 1000L, 0)
  running <- lapply(roots, start, 4L, 1000)
  for (process in running) process$wait()
  killed$kill_tree()
  expect_identical(running[[1L]]$get_result(), rep(1L, 4L))
  expect_identical(running[[2L]]$get_result(), rep(0L, 4L))
  expectLeak(roots[[1L]])
})

test_that("an archive is cached, and so is what has accents in its paths", {
  skip_if_not(l10n_info()[["UTF-8"]])
  compiled <- localCache()
  headers <- localPackage("d\u00e9.h" = "#define COUNT 0", folder = "h \u00e9")
  root <- localPackage("src/\u00e0.c" = countingCode("#include <d\u00e9.h>"))
  archive <- withr::local_tempfile(fileext = ".tar.gz")
  withr::with_dir(dirname(root), utils::tar(archive, "sample", "gzip", tar = "internal"))
  twice <- function(path, flags) lapply(1:2, function(run) llvmr::checkPackage(path, flags)$file)
  env <- c(callr::rcmd_safe_env(), TMPDIR = sub("h \u00e9$", "t\u00e9", headers))
  dir.create(env[["TMPDIR"]])
  env[["R_USER_CACHE_DIR"]] <- file.path(env[["TMPDIR"]], "c \u00e9")
  files <- callr::r(twice, list(archive, paste0("-I", headers)), env = env)
  expect_identical(files, list("src/\u00e0.c", "src/\u00e0.c"))
  expect_length(compiled(), 1L)
})

test_that("R CMD check leaves the user's cache alone", {
  home <- withr::local_tempdir()
  withr::local_envvar(R_USER_CACHE_DIR = NA, XDG_CACHE_HOME = home, `_R_CHECK_PACKAGE_NAME_` = "p")
  expectLeak(localPackage("src/a.c" = leakyCode))
  expect_length(list.files(home), 0L)
})

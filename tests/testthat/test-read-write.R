answer <- c("; caf\u00e9", "define i32 @answer() {", "  ret i32 42", "}")

test_that("IR loads however it was saved", {
  folder <- withr::local_tempdir(pattern = "it's a \"dir\" %s ")
  saved <- list(
    crlf = charToRaw(paste0(answer, "\r\n", collapse = "")),
    bom = c(as.raw(c(0xef, 0xbb, 0xbf)), charToRaw(paste(answer, collapse = "\n"))),
    latin1 = iconv(paste(answer, collapse = "\n"), "UTF-8", "latin1", toRaw = TRUE)[[1L]],
    bitcode = writeBitcode(irModule(answer))
  )
  for (name in names(saved)) {
    writeBin(saved[[name]], file.path(folder, name))
    expect_identical(run(parseIR(file.path(folder, name))$answer), 42L, info = name)
  }
})

test_that("IR with typed pointers loads, and keeps them apart", {
  mod <- irModule(
    "%struct.SEXPREC = type opaque",
    "define double @first(double* %x) { %y = load double, double* %x ret double %y }",
    "define %struct.SEXPREC* @same(%struct.SEXPREC* noundef %x) { ret %struct.SEXPREC* %x }",
    "define i8* @text(i32 %n, i8* %s) { ret i8* %s }"
  )
  expect_identical(run(mod$first, 2:3), 2)
  expect_identical(run(mod$same, c(1, 2)), c(1, 2))
  expect_identical(run(mod$text, 1L, "word"), "word")
})

test_that("a parse error gives file, line and column", {
  file <- withr::local_tempfile(fileext = ".ll", lines = c("define void @f() {", "  rat void", "}"))
  error <- expect_error(parseIR(file), paste0(file, ":2:3"), fixed = TRUE, class = "ParseIRError")
  expect_identical(
    error[c("lineNum", "colNum", "filename")], list(lineNum = 2L, colNum = 2L, filename = file)
  )
  expect_identical(expect_error(irModule("%s"), class = "ParseIRError")$IR, "%s")
  expect_error(parseIR(tempfile()), class = "LLVMFileError")
  expect_error(irModule("@g = global", strrep("[1 x ", 1e5)), class = "LLVMLimitError")
})

test_that("text is added to a module whole or not at all", {
  mod <- irModule(answer)
  expect_error(parseAssembly(I("@g = global i32 0 nonsense"), mod), class = "ParseIRError")
  expect_named(mod, "answer")
  parseAssembly(I("define i32 @again() { %r = call i32 @answer() ret i32 %r }"), mod)
  expect_identical(run(mod$again), 42L)
})

test_that("damaged bitcode loads as a valid module or is a parse error", {
  withr::local_seed(1)
  good <- writeBitcode(compileToIR(system.file("examples", "convolve.c", package = "llvmr")))
  damage <- function(trial) {
    if (trial %% 5 == 0) {
      head(good, sample(length(good), 1))
    } else {
      replace(good, sample(length(good), 3), as.raw(sample(255, 3)))
    }
  }
  outcomes <- vapply(1:60, function(trial) {
    tryCatch(verifyModule(readBitcode(damage(trial))), ParseIRError = \(error) FALSE)
  }, NA)
  expect_gt(sum(!outcomes), 20)
})

test_that("a failed write leaves the file whole", {
  file <- withr::local_tempfile()
  writeBitcode(irModule(answer), file)
  unfinished <- Block(Function("f", VoidType))
  expect_error(writeBitcode(getModule(unfinished), file), class = "ModuleVerificationError")
  expect_named(readBitcode(file), "answer")
  expect_error(writeBitcode(irModule(answer), file.path(file, "below")), class = "LLVMFileError")
})

test_that("a string result is still known after bitcode", {
  fun <- routine(StringType, list(), \(ir) ir$createGlobalString("hello"))
  copy <- readBitcode(writeBitcode(getModule(fun)), LLVMContext())$f
  expect_s4_class(getFunctionReturnType(copy), "StringType")
  expect_s4_class(getReturnType(copy), "PointerType")
})

increment <- function() {
  irModule(
    "@g = global i32 7", "define i32 @f(i32 %n) {", "%r = add i32 %n, 1, !remark !0", "ret i32 %r",
    "}", '!0 = !{!"checked", !"by hand"}'
  )
}

test_that("named metadata keeps its nodes in order, through bitcode too", {
  mod <- Module()
  expect_null(getMetadata(mod, "units"))
  setMetadata(mod, "units", list("metre", "second"))
  setMetadata(getMetadata(mod, "units"), values = "kelvin")
  units <- getMetadata(readBitcode(writeBitcode(mod)), "units")
  expect_identical(getValue(units), list(c('"metre"', '"second"'), '"kelvin"'))
  expect_identical(getName(units), "units")
  expect_identical(as(units[[1]][[2]], "character"), '!"second"')
  expect_identical(units[-1], list(units[[2]]))
  expect_identical(getMetadata(mod), list(units = getMetadata(mod, "units")))
  expect_identical(getParent(getMetadata(mod, "units")), mod)
  expect_length(getMetadata(mod, "empty", create = TRUE), 0)
  expect_error(units[[3]], class = "LLVMArgumentError")
})

test_that("numbers, globals, lists and NULL read back", {
  mod <- increment()
  lone <- setMetadata(mod, "lone", 3L)[[1]]
  expect_s4_class(lone, "MDNode")
  expect_identical(getValue(lone), 3L)
  expect_s4_class(lone[[1]], "ConstantAsMetadata")
  mixed <- setMetadata(mod, "mixed", list(2.5, mod$f, NULL, list("a", "b"), lone))[[1]]
  expect_identical(getValue(mixed), list(2.5, mod$f, NULL, c('"a"', '"b"'), 3L))
  expect_identical(mixed[[5]], lone)
  expect_true(isUsedByMetadata(mod$f) && !isUsedByMetadata(mod[["g"]]))
  expect_true(verifyModule(mod))
})

test_that("attachments are read, replaced and removed", {
  mod <- increment()
  add <- getInstructions(mod$f)[[1]]
  expect_true(hasMetadataOtherThanDebugLoc(add))
  expect_false(hasMetadata(getInstructions(mod$f)[[2]]))
  expect_null(getMetadata(add, "dbg"))
  expect_identical(getAllMetadata(add), list(getMetadata(add, "remark")[]))
  setMetadata(add, "tbaa", "wrong")
  expect_identical(getMetadata(add, 1), getMetadata(add, "tbaa"))
  setMetadata(add, "tbaa", NULL)
  expect_named(getMetadata(add), "remark")
  setMetadata(mod$f, "author", "me")
  expect_identical(getValue(getMetadata(mod$f, "author")), '"me"')
})

test_that("what LLVM would take on trust is refused", {
  mod <- increment()
  add <- getInstructions(mod$f)[[1]]
  before <- as(mod, "character")
  expect_error(setMetadata(add, "dbg", "here"), class = "LLVMArgumentError")
  expect_error(setMetadata(mod$f, "dbg", "here"), class = "LLVMArgumentError")
  expect_error(setMetadata(mod, "llvm.dbg.cu", "unit"), class = "LLVMArgumentError")
  expect_error(setMetadata(mod, "llvm.module.flags", "flag"), class = "LLVMArgumentError")
  expect_error(setMetadata(mod, "", "x"), class = "LLVMArgumentError")
  expect_error(setMetadata(mod, "local", add), class = "LLVMError")
  expect_error(setMetadata(Module(), "other", mod$f), class = "LLVMOwnerError")
  expect_error(setMetadata(Module(), "other", getMetadata(add, "remark")), class = "LLVMOwnerError")
  expect_identical(as(mod, "character"), before)
})

test_that("an item keeps its module, and knows when its global is gone", {
  item <- setMetadata(irModule("@g = internal global i32 7"), "note", "kept")[[1]]
  gc()
  mod <- getModule(item)
  wrapped <- setMetadata(mod, "global", mod[["g"]])[[1]][[1]]
  Optimize(mod, pipeline = "globaldce")
  expect_error(getValue(wrapped), class = "LLVMStaleHandleError")
  expect_error(getValue(unserialize(serialize(item, NULL))), class = "LLVMStaleHandleError")
})

test_that("cycles and exponential sharing do not hang getValue()", {
  cyclic <- getMetadata(irModule("!n = !{!0}", '!0 = distinct !{!0, !"a"}'), "n")[[1]]
  expect_identical(getValue(cyclic), list(cyclic, '"a"'))
  shared <- irModule("!n = !{!0}", sprintf("!%d = !{!%d, !%d}", 0:79, 1:80, 1:80), "!80 = !{}")
  expect_error(getValue(getMetadata(shared, "n")), class = "LLVMLimitError")
})

test_that("metadata as an operand of a call can be read", {
  mod <- irModule(
    "declare i64 @llvm.read_register.i64(metadata)", "define i64 @f() {",
    "%r = call i64 @llvm.read_register.i64(metadata !0)", "ret i64 %r", "}", '!0 = !{!"sp"}'
  )
  expect_identical(getValue(getInstructions(mod$f)[[1]][[1]]), '"sp"')
})

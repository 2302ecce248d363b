skipUnlessX86 <- function() skip_if_not(R.version$arch == "x86_64")

callingAsm <- function(result, parameters, ...) {
  asm <- InlineAsm(functionType(result, parameters), ...)
  routine(result, parameters, function(ir, ...) ir$createCall(asm, ...), Module("m", LLVMContext()))
}

test_that("constraints are parsed", {
  parsed <- parseConstraints("=&r,=*m,%0,{ax}|^Wx|@3abcr,!i,~{memory}")
  expect_identical(parsed$kind, c("output", "output", "input", "input", "label", "clobber"))
  expect_identical(parsed$codes, list("r", "m", "0", "{ax}", "i", "{memory}"))
  expect_identical(
    lapply(parsed[c("earlyClobber", "indirect", "commutative")], which),
    list(earlyClobber = 1L, indirect = 2L, commutative = 3L)
  )
  expect_identical(parsed$matchingInput, c(3L, rep(NA, 5)))
  expect_identical(parsed$alternatives[[4]], list("{ax}", "Wx", c("abc", "r")))
  expect_identical(nrow(parseConstraints("")), 0L)
})

test_that("an alternative is made current", {
  parsed <- parseConstraints("=r|m,0|r,r|0,i")
  second <- selectAlternative(parsed, 2)
  expect_identical(unlist(second$codes), c("m", "r", "0", "i"))
  expect_identical(c(parsed$matchingInput[[1]], second$matchingInput[[1]]), 2:3)
  expect_identical(selectAlternative(second, 1), parsed)
  expect_error(selectAlternative(parsed, 3), class = "LLVMArgumentError")
})

test_that("an error gives the position and the rule", {
  fault <- function(constraints, result = Int32Type, count = 1, ...) {
    type <- functionType(result, rep(list(Int32Type), count), ...)
    error <- tryCatch(InlineAsm(type, "", constraints), LLVMError = identity)
    paste(error$position, error$rule)
  }
  expect_match(fault("r,=r"), "2 outputs come before")
  expect_match(fault("=r,~{cc},r"), "3 .* before clobbers")
  expect_match(fault("=r,1"), "2 .* earlier output")
  expect_match(fault("=r,0,0", count = 2), "3 .* no other input")
  expect_match(fault("=r,@"), "2 @ is followed")
  expect_match(fault("=r,^a"), "2 \\^ is followed")
  expect_match(fault("=r,r,"), "3 .* needs a code")
  expect_match(fault("=r,r,r"), "3 .* one parameter for each")
  expect_match(fault("r"), "must be void")
  expect_match(fault("=r,=r,r"), "2 .* struct of 2")
  expect_match(fault("=r,r", structType(list(Int32Type))), "1 .* cannot be a struct")
  expect_match(fault("=r,r", varArgs = TRUE), "no varargs")
})

test_that("IR text with constraints that would abort LLVM is refused", {
  call <- function(constraints) {
    c(
      "define void @f() {", sprintf("call void asm sideeffect \"\", \"%s\"()", constraints),
      "ret void }"
    )
  }
  for (constraints in c("@", "\\40", "^")) {
    error <- expect_error(irModule(call(constraints)), "constraint 1", class = "ParseIRError")
    expect_identical(error$lineNum, 2L)
  }
  expect_s4_class(irModule("module asm \"\"", "; asm \"\", \"@\"", call("~{memory}")), "Module")
})

test_that("accessors read back what was given, from parsed IR too", {
  asm <- InlineAsm(functionType(VoidType, list()), c("nop", "nop"), "~{cc}", TRUE, TRUE, "intel")
  fun <- routine(VoidType, list(), function(ir) ir$createCall(asm))
  parsed <- getCalledValue(getInstructions(irModule(as(getModule(fun), "character"))$f)[[1]])
  for (x in list(asm, parsed)) {
    fields <- list(
      getAsmString(x), getConstraintString(x), hasSideEffects(x), isAlignStack(x), getDialect(x)
    )
    expect_identical(fields, list("nop\n\tnop", "~{cc}", TRUE, TRUE, "intel"))
    expect_identical(as(getFunctionType(x), "character"), "void ()")
  }
})

test_that("assembly runs", {
  skipUnlessX86()
  pair <- list(Int32Type, Int32Type)
  expect_identical(run(callingAsm(Int32Type, pair, "subl $2, $0", "=r,0,r"), 9L, 2L), 7L)
  expect_identical(
    run(callingAsm(Int32Type, pair, "sub $0, $2", "=r,0,r", dialect = "intel"), 9L, 2L), 7L
  )
  store <- callingAsm(VoidType, list(Int32PtrType, Int32Type), "movl $1, $0", "=*m,r")
  expect_identical(run(store, 0L, 5L, .all = TRUE)$inputs[[1]], 5L)
})

test_that("faults in the instructions and registers are R errors", {
  skipUnlessX86()
  attempt <- function(...) run(callingAsm(Int32Type, list(Int32Type), ...), 1L)
  expect_error(attempt("moov $1, $0", "=r,r"), "moov", class = "LLVMError")
  expect_error(attempt("movl $1, %nosuch", "=r,r"), "register", class = "LLVMError")
  expect_error(attempt("movl $1, $0", "={nosuch},r"), "nosuch", class = "LLVMError")
  expect_error(attempt("movl $5, $0", "=r,r"), class = "LLVMError")
  expect_error(attempt("", "=r,*m"), "pointer", class = "LLVMTypeError")
  expect_error(callingAsm(VoidType, list(), "", "=r"), "void", class = "LLVMTypeError")
  expect_error(callingAsm(VoidType, list(), "", "!i"), class = "LLVMUnsupportedError")
  expect_identical(attempt("movl $1, $0", "=r,r"), 1L)
})

diamond <- function() {
  mod <- irModule(
    "@g = global i32 5", "@h = global i32 6",
    "@table = global ptr getelementptr (i8, ptr @g, i64 1)",
    "define i32 @f(i32 %x) {",
    "entry: %a = add i32 %x, 1", "%b = mul i32 %a, 2", "%unused = sub i32 %a, %x",
    "  %big = icmp sgt i32 %x, 10", "br i1 %big, label %yes, label %end",
    "yes: %c = load i32, ptr @g", "br label %end",
    "end: %r = phi i32 [%c, %yes], [%b, %entry]", "ret i32 %r }",
    "define i32 @other(i32 %y) { start: ret i32 %y }"
  )
  values <- getInstructions(mod$f)
  names(values) <- sapply(values, getName)
  c(values[!is.na(names(values))], getBlocks(mod$f), list(mod = mod, fun = mod$f))
}

expectStale <- function(value) expect_error(getName(value), class = "LLVMStaleHandleError")

test_that("instructions and blocks move", {
  with(diamond(), {
    moveBefore(unused, b)
    insertAfter(a, a)
    insertBefore(a, unused)
    expect_identical(names(entry)[1:3], c("a", "unused", "b"))
    insertAfter(b, a)
    insertAtEnd(yes, fun)
    expect_named(getBlocks(fun), c("entry", "end", "yes"))
    moveAfter(end, yes)
    expect_named(getBlocks(fun), c("entry", "yes", "end"))
    expect_identical(run(fun, 1L), 4L)
    expect_error(insertBefore(a, yes), class = "LLVMTypeError")
  })
})

test_that("no use crosses functions or modules", {
  with(diamond(), {
    elsewhere <- getTerminator(getEntryBlock(mod$other))
    for (value in list(a, c)) expect_error(insertBefore(value, elsewhere), class = "LLVMOwnerError")
    expect_error(insertAtEnd(yes, mod$other), class = "LLVMOwnerError")
    expect_error(replaceAllUsesWith(a, mod$other$y), class = "LLVMOwnerError")
    expect_error(setOperand(b, 1, mod$other$y), class = "LLVMOwnerError")
    expect_error(insertBefore(clone(c), diamond()$a), class = "LLVMOwnerError")
    expect_error(replaceAllUsesWith(mod[["g"]], diamond()$mod[["h"]]), class = "LLVMOwnerError")

    copy <- clone(b)
    expect_error(insertBefore(copy, elsewhere), class = "LLVMOwnerError")
    replaceUsesOfWith(copy, mod$other$y, a)
    setOperand(elsewhere, 1, insertBefore(copy, elsewhere))
    expect_identical(run(mod$other, 4L), 8L)
  })
})

test_that("only what is unused is erased", {
  with(diamond(), {
    before <- as(mod, "character")
    for (value in list(a, yes, mod[["g"]])) {
      expect_error(eraseFromParent(value), "still used", class = "LLVMArgumentError")
    }
    expect_identical(as(mod, "character"), before)
    eraseFromParent(unused)
    expectStale(unused)
    expect_error(eraseFromParent(unused), class = "LLVMStaleHandleError")

    eraseFromParent(getTerminator(entry))
    createBr(IRBuilder(entry), end)
    eraseFromParent(yes)
    expectStale(c)
    expect_identical(blocks(r), list(entry))
    expect_identical(run(fun, 20L), 42L)

    for (name in c("table", "g", "f")) eraseFromParent(mod[[name]])
    expect_identical(names(mod), c("h", "other"))
    expectStale(a)
  })
})

test_that("a removed value can be placed again, and until then stops its module", {
  with(diamond(), {
    removeFromParent(b)
    expect_null(getParent(b))
    expect_identical(b[[1]], a)
    for (use in list(verifyModule, Optimize, clone, writeBitcode)) {
      expect_error(use(mod), "`b`.* was removed", class = "ModuleVerificationError")
    }
    insertAfter(b, a)
    removeFromParent(yes)
    expect_error(run(fun, 1L), class = "ModuleVerificationError")
    insertAfter(yes, entry)
    expect_identical(c(run(fun, 1L), run(fun, 11L)), c(4L, 5L))
  })
})

test_that("a removed value outlasts passes, but not its operands", {
  with(diamond(), {
    eraseFromParent(unused, delete = FALSE)
    loaded <- clone(c)
    phi <- clone(r)
    expect_true(verifyModule(mod))
    expect_identical(unused[], list(a, fun$x))

    replaceAllUsesWith(b, fun$x)
    setOperand(b, 1, 1L)
    eraseFromParent(a)
    expectStale(unused)

    setOperand(getTerminator(entry), 1, FALSE)
    Optimize(mod)
    expectStale(phi)
    last <- getTerminator(getEntryBlock(fun))
    setOperand(last, 1, insertBefore(loaded, last))
    expect_identical(run(fun, 1L), 5L)
  })
})

test_that("what is removed still prints", {
  block <- getEntryBlock(irModule("define void @f() { start: %slot = alloca i8", "ret void }")$f)
  expect_match(as(clone(block[[1]]), "character"), "alloca i8")
  expect_match(as(removeFromParent(block), "character"), "%slot = alloca i8")
  expect_identical(getInstructionTable(block)$text[[2]], "ret void")
  expect_null(getParent(block))
})

test_that("a removed value keeps its module alive, and is freed with it", {
  removed <- with(diamond(), list(removeFromParent(b), removeFromParent(yes)))
  gc()
  expect_identical(getName(removed[[1]][[1]]), "a")
  expect_match(as(getModule(removed[[2]]), "character"), "define i32 @f")
  rm(removed)
  gc()
  expect_identical(run(diamond()$fun, 1L), 4L)
})

test_that("uses are replaced", {
  with(diamond(), {
    expect_error(replaceAllUsesWith(a, big), class = "LLVMTypeError")
    expect_error(replaceAllUsesWith(a[[2]], 3L), "share", class = "LLVMArgumentError")
    expect_error(
      replaceAllUsesWith(mod[["g"]], mod[["table"]][[1]]), "made of", class = "LLVMError"
    )
    expect_error(setOperand(a, 1, a), class = "LLVMArgumentError")
    replaceAllUsesWith(mod[["g"]], mod[["h"]])
    expect_identical(run(fun, 11L), 6L)

    tenfold <- binOp(IRBuilder(b), Mul, a, 10L)
    replaceAllUsesWith(a, tenfold)
    expect_identical(getAllUsers(a), list(tenfold))
    replaceUsesOfWith(b, 3L, b[[2]])
    expect_identical(run(fun, 1L), 60L)
  })
})

test_that("a routine is replaced only by one that its calls suit", {
  mod <- irModule(
    "declare i32 @old(i32)", "declare i32 @wrong()",
    "define fastcc i32 @new(i32 %x) { ret i32 %x }",
    "define i32 @f() { %y = call i32 @old(i32 3)", "ret i32 %y }"
  )
  expect_error(replaceAllUsesWith(mod$old, mod$wrong), class = "LLVMTypeError")
  replaceAllUsesWith(mod$old, mod$new)
  expect_identical(run(mod$f), 3L)
})

test_that("operands of a switch are numbered alike in every version, and its cases are fixed", {
  fun <- irModule(
    "define i32 @f(i32 %x, ptr %p) {", "entry: %q = getelementptr {i8, i8}, ptr %p, i32 0, i32 1",
    "switch i32 %x, label %a [i32 1, label %a i32 2, label %b]", "a: ret i32 1", "b: ret i32 2 }"
  )$f
  bb <- getBlocks(fun)
  switch <- getTerminator(bb$entry)
  use <- getAllUses(bb$b)[[1]]
  expect_identical(list(getUser(use), getOperandNo(use), getValue(use)), list(switch, 6L, bb$b))
  expect_error(setOperand(switch, 3, 5L), class = "LLVMUnsupportedError")
  expect_error(setOperand(bb$entry[["q"]], 3, 9L), class = "LLVMUnsupportedError")
  setOperand(switch, 4, bb$b)
  expect_identical(run(fun, 1L, NULL), 2L)
  eraseFromParent(switch)
  expect_error(getUser(use), class = "LLVMStaleHandleError")
})

test_that("a block is split", {
  with(diamond(), {
    rest <- splitBasicBlock(entry, b, "rest")
    expect_identical(getIncomingBlock(r, 1), rest)
    expect_identical(run(fun, 1L), 4L)
    expect_error(splitBasicBlock(end, 1), class = "LLVMArgumentError")
    expect_error(splitBasicBlock(end, b), class = "LLVMArgumentError")
    expect_identical(getIncomingBlock(setIncomingBlock(r, 1, entry), 1), entry)
    expect_error(setIncomingBlock(r, 2, entry), class = "LLVMArgumentError")
  })
})

test_that("a constant expression becomes an instruction", {
  with(diamond(), {
    address <- as(getInitializer(mod[["table"]]), "Instruction")
    expect_s4_class(address, "GetElementPtrInst")
    expect_identical(address[[1]], mod[["g"]])
    expect_true(verifyModule(mod))
    insertBefore(address, c)
    expect_true(verifyModule(mod))
  })
})

test_that("random edits of compiled C leave a module that prints and verifies or is refused", {
  withr::local_seed(9)
  source <- writeBitcode(compileToIR(system.file("examples", "convolve.c", package = "llvmr")))
  edits <- list(
    insertBefore, insertAfter, insertAtEnd, replaceAllUsesWith, function(x, y) removeFromParent(x),
    function(x, y) eraseFromParent(x), function(x, y) clone(x), function(x, y) setOperand(x, 1, y),
    function(x, y) splitBasicBlock(getParent(x), x), function(x, y) setIncomingBlock(x, 0, y),
    function(x, y) Optimize(getModule(x)), function(x, y) as(x, "character"), setCalledFunction
  )
  classes <- character()
  for (round in 1:40) {
    mod <- readBitcode(source, LLVMContext())
    routines <- getModuleFunctions(mod)
    values <- unlist(c(routines, lapply(routines, getBlocks), getInstructions(mod)))
    for (step in 1:40) {
      outcome <- tryCatch(
        do.call(sample(edits, 1L)[[1L]], unname(sample(values, 2L))), LLVMError = identity
      )
      if (inherits(outcome, "Value")) values <- c(values, rep(list(outcome), 5L))
      classes <- union(classes, class(outcome)[[1L]])
    }
    expect_match(as(mod, "character"), "ModuleID")
  }
  expect_length(intersect(classes, c("LLVMFatalError", "LLVMInternalError")), 0)
})

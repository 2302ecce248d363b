# One call with an attribute of every form, and the same call with none.
twoCalls <- function(attributes = TRUE, context = getGlobalContext()) {
  call <- if (attributes) {
    c(
      "%r = call noundef range(i32 0, 10) i32 (ptr, ptr, double, ...) @g(",
      "  ptr nocapture align 8 dereferenceable(18446744073709551615)",
      "    initializes((0, 4), (8, 12)) %p,",
      '  ptr byval({i32, double}) "note"="x y" %p, double nofpclass(nan inf) 1.0, i8 signext 1)',
      '  nounwind memory(argmem: read) allocsize(3) uwtable alignstack(16) "key"="a\\22b" "flag"'
    )
  } else {
    "%r = call i32 (ptr, ptr, double, ...) @g(ptr %p, ptr %p, double 1.0, i8 1)"
  }
  mod <- parseIR(context = context, I(c(
    "declare i32 @g(ptr, ptr, double, ...) cold", "define void @f(ptr %p) {", call, "ret void }"
  )))
  getInstructions(mod$f)[[1]]
}

moduleText <- function(x) as(getModule(x), "character")

test_that("the list has every attribute of the call itself, with its value", {
  list <- getAttributeList(twoCalls())
  expect_named(list, c("fn", "ret", "params"))
  expect_mapequal(list$fn, list(
    nounwind = TRUE, memory = I("argmem: read"), allocsize = I("3"), uwtable = TRUE,
    alignstack = 16, key = 'a"b', flag = ""
  ))
  expect_mapequal(list$ret, list(noundef = TRUE, range = I("i32 0, 10")))
  expect_identical(list$params[[1]][c("nocapture", "align")], list(nocapture = TRUE, align = 8))
  expect_identical(as(list$params[[2]]$byval, "character"), "{ i32, double }")
  expect_identical(list$params[[4]], list(signext = TRUE))
  none <- list(fn = list(), ret = list(), params = rep(list(list()), 4))
  expect_identical(getAttributeList(twoCalls(FALSE)), none)
})

test_that("setting a list gives the IR that it came from, in any context", {
  full <- twoCalls()
  for (context in list(getGlobalContext(), LLVMContext())) {
    bare <- twoCalls(FALSE, context)
    before <- moduleText(bare)
    setAttributeList(bare, getAttributeList(full))
    expect_identical(moduleText(bare), moduleText(full))
    expect_identical(moduleText(setAttributeList(bare, list())), before)
  }
})

test_that("the lists of clang's optimised routines and calls survive a round trip", {
  mod <- compileToIR(system.file("examples", "convolve.c", package = "llvmr"), optimize = 2)
  before <- as(mod, "character")
  holders <- c(getModuleFunctions(mod), getCalls(mod, names = FALSE))
  lists <- lapply(holders, getAttributeList)
  lapply(holders, setAttributeList, NULL)
  expect_no_match(as(mod, "character"), "noundef %|nounwind")
  Map(setAttributeList, holders, lists)
  expect_identical(as(mod, "character"), before)
})

test_that("a list replaces what was there, or else changes nothing", {
  call <- twoCalls()
  before <- moduleText(call)
  refused <- function(value, message, class = "LLVMArgumentError") {
    expect_error(setAttributeList(call, value), message, class = class)
    expect_identical(moduleText(call), before)
  }
  refused(list(fn = "Cold", params = list(NULL, NULL, "NonNull")), "double", "LLVMTypeError")
  refused(list(params = vector("list", 5)), "5 argument")
  refused(list(function. = "Cold"), "`fn`")
  refused(getAttributes(call), "getAttributeList")
  refused(list(fn = list(memory = I("everywhere"))), "memory\\(everywhere\\)")
  refused(list(fn = list(memory = I("read) %t = type {"))), "character")
  refused(list(fn = list(cold = I("very"))), "no text")
  refused(list(ret = list(range = I("i8 0, 3"))), "another width")

  setAttributeList(call, list(fn = "WriteOnly", params = list(list(Alignment = 4))))
  expect_identical(getAttributeList(call)$fn, list(memory = I("write")))
  expect_identical(getAttributeList(call)$params, c(list(list(align = 4)), rep(list(list()), 3)))
  addRetAttr(call, list(range = I("i32 -1, 2")))
  expect_match(as(call, "character"), "range(i32 -1, 2)", fixed = TRUE)
  expect_true(verifyModule(getModule(call)))
})

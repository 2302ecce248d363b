shapes <- function(env = parent.frame()) {
  file <- withr::local_tempfile(fileext = ".c", .local_envir = env)
  writeLines(c(
    "enum Colour { RED = -1, GREEN = 5 };",
    "typedef struct Point { double x; int flag : 3; enum Colour colour; } Place;",
    "Place origin;",
    "double first(Place *p) {",
    "  return p->x;",
    "}"
  ), file)
  compileToIR(file)
}

test_that("types are described as in the source", {
  types <- lapplyDebugInfoTypes(shapes(), identity)
  members <- getElements(types$Place)
  expect_named(members, c("x", "flag", "colour"))
  expect_identical(sapply(members, getOffsetInBits), c(x = 0, flag = 64, colour = 96))
  expect_identical(sapply(members, isBitField), c(x = FALSE, flag = TRUE, colour = FALSE))
  expect_identical(getBaseType(types$Place), types$Point)
  expect_identical(getSizeInBits(types$Point), 128)
  expect_identical(getTag(types$Place), "DW_TAG_typedef")
  expect_identical(getLine(types$Point), 2L)
  expect_identical(sapply(getElements(types$Colour), getValue), c(-1L, 5L))
  expect_false(isUnsigned(getElements(types$Colour)[[1]]))
  expect_error(getBaseType(types$double), class = "LLVMArgumentError")
})

test_that("units, globals, subprograms and locations are reached", {
  mod <- shapes()
  nodes <- lapplyDebugInfo(mod, identity)
  expect_length(nodes, sum(getDebugCounts(mod)))
  counts <- c(compile_unit = 1L, global_variable = 1L, subprogram = 1L)
  expect_identical(getDebugCounts(mod)[1:3], counts)
  expect_match(getProducer(nodes[[1]]), "clang")
  expect_identical(getEmissionKind(nodes[[1]]), c(FullDebug = 1L))
  expect_identical(isOptimized(nodes[[1]]), grepl("isOptimized: true", as(nodes[[1]], "character")))
  expect_identical(nodes[[2]], getMetadata(mod$first, "dbg"))
  expect_identical(getName(getElements(getType(nodes[[2]]))[[1]]), "double")
  expect_identical(c(getName(nodes[[3]]), getName(getType(nodes[[3]]))), c("origin", "Place"))
  expect_s4_class(as(nodes[[3]], "DIGlobalVariable"), "DIGlobalVariable")

  location <- getMetadata(getTerminator(getEntryBlock(mod$first)), "dbg")
  expect_identical(c(getLine(location), getColumn(location)), c(5L, 3L))
  expect_identical(c(getLine(mod$first), getLine(mod[["origin"]])), c(4L, 3L))
  expect_identical(getScope(location), nodes[[2]])
  expect_match(getFilename(location), "[.]c$")
  expect_error(getProducer(location), class = "LLVMArgumentError")
})

test_that("stripping says whether anything went, and leaves handles usable", {
  mod <- shapes()
  subprogram <- getMetadata(mod$first, "dbg")
  expect_true(stripDebugInfo(mod$first))
  expect_false(stripDebugInfo(mod$first))
  expect_true(stripDebugInfo(mod))
  expect_false(stripDebugInfo(mod))
  expect_identical(sum(getDebugCounts(mod)), 0L)
  expect_length(lapplyDebugInfo(mod, class), 0)
  expect_identical(getFilename(mod$first), NA_character_)
  expect_identical(getName(subprogram), "first")
})

test_that("a DIBuilder makes types that a module can keep", {
  mod <- Module()
  builder <- DIBuilder(mod)
  double <- newDebugBasicType(builder, "double", 64, 64, 4)
  setMetadata(mod, "types", newDebugPointerType(builder, double, "doubles"))
  finalizeDIBuilder(builder)
  pointer <- getMetadata(readBitcode(writeBitcode(mod)), "types")[[1]]
  expect_identical(c(getName(pointer), getName(getBaseType(pointer))), c("doubles", "double"))
  expect_identical(getSDKVersion(mod), "0")
  expect_error(newDebugBasicType(builder, "odd", 8, 8, 99), class = "LLVMArgumentError")
  expect_error(newDebugPointerType(DIBuilder(Module()), double, "p"), class = "LLVMOwnerError")
})

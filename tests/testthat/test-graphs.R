looping <- function() {
  irModule(
    "define void @f(i32 %x, i1 %c) {", "br label %\"a \\22b\\5C.c\"",
    "\"a \\22b\\5C.c\": switch i32 %x, label %end [i32 7, label %1 i32 8, label %1]",
    "1: br i1 %c, label %1, label %\"a \\22b\\5C.c\"", "end: ret void }"
  )$f
}

calling <- function() {
  irModule(
    "declare void @a()", "declare void @b()", "declare void @c()",
    "@table = constant [2 x ptr] [ptr @b, ptr @c]", "@hook = global ptr @a",
    "define void @direct() { call void @b()", "call void @a()", "call void @b()",
    "call void @direct()", "ret void }",
    "define void @chosen(i1 %c) { %slot = alloca ptr", "%p = select i1 %c, ptr @a, ptr @c",
    "  store ptr %p, ptr %slot", "%q = load ptr, ptr %slot", "call void %q()", "ret void }",
    "define void @indexed(i64 %i) { %at = getelementptr ptr, ptr @table, i64 %i",
    "  %p = load ptr, ptr %at", "call void %p()", "ret void }",
    "define void @open(ptr %p) { call void %p()", "%q = load ptr, ptr @hook", "call void %q()",
    "ret void }"
  )
}

test_that("the graph of blocks has an edge per branch", {
  odd <- "a \"b\\.c"
  edges <- getBlockGraph(looping())
  expect_s4_class(edges, "EdgeMatrix")
  expect_identical(edges[, "from"], c("0", odd, odd, odd, "1", "1"))
  expect_identical(edges[, "to"], c(odd, "end", "1", "1", "1", odd))
  expect_identical(unname(getBlockGraph(getBlocks(looping())[1], TRUE)[1, ]), c("0", "a__b__c"))
  expect_identical(nrow(getBlockGraph(calling()$a)), 0L)
  expect_output(print(as(edges, "TikzEdges")), "(0) edge (a__b__c);\n", fixed = TRUE)
  tikz <- drawCFG(looping())
  expect_identical(c(sum(grepl("\\node", tikz, fixed = TRUE)), sum(grepl("edge", tikz))), c(4L, 6L))
  expect_match(tikz, "b\\symbol{92}.c", fixed = TRUE, all = FALSE)
})

test_that("calls are followed through pointers where that is possible", {
  mod <- calling()
  expect_identical(findCalledFunctions(mod$direct), list(mod$b, mod$a, mod$direct))
  expect_identical(
    unclass(mkCallsGraph(mod))[c("a", "chosen", "indexed", "open")],
    list(a = character(), chosen = c("a", "c"), indexed = c("b", "c"), open = c("a", ""))
  )
})

test_that("DOT keeps names as text", {
  dot <- toDOT(looping())
  expect_true("  n2 [label=\"a \\\"b\\\\.c\"];" %in% dot)
  expect_true(all(c("  n2 -> n3 [label=\"7\"];", "  n3 -> n2 [label=\"false\"];") %in% dot))
  expect_match(
    toDOT(looping(), instructions = TRUE), "end:\\lret void\\l", fixed = TRUE, all = FALSE
  )
  file <- withr::local_tempfile()
  toDOT(calling(), file, external = FALSE)
  expect_identical(grep("->", readLines(file), value = TRUE), "  n1 -> n1;")
})

test_that("graphs are plotted with every label, and leave the device as it was", {
  labelsOf <- function(...) {
    file <- withr::local_tempfile()
    withr::with_pdf(file, compress = FALSE, useKerning = FALSE, {
      expect_silent(plot(...))
      expect_identical(graphics::par("family"), "")
    })
    sub(
      ".*\\((.*)\\) Tj", "\\1",
      grep(" Tj$", readLines(file, warn = FALSE), value = TRUE, useBytes = TRUE)
    )
  }
  expect_true(all(c("f", "end", "7, 8", "false") %in% labelsOf(looping())))
  expect_true("ret void" %in% labelsOf(calling()$direct, instructions = TRUE))
  expect_true(all(c(names(getModuleFunctions(calling())), "?") %in% labelsOf(calling())))
  expect_error(plot(calling()$a), "no code", class = "LLVMArgumentError")
})

test_that("the callees of any piece of a module are listed once", {
  mod <- irModule(
    "declare void @a()", "declare void @b()", "declare void @unused()",
    "define void @f() { one: call void @b()", "br label %two", "two: call void @a()", "ret void }",
    "define void @g() { call void @a()", "call void @f()", "ret void }"
  )
  called <- function(x) vapply(findCalledFunctions(x), getName, "")
  expect_identical(called(mod), c("b", "a", "f"))
  expect_identical(called(list(mod$g, mod$f)), c("a", "f", "b"))
  expect_identical(called(getBlocks(mod$f)$two), "a")
  expect_identical(called(getInstructions(mod$g)[[2]]), "f")
  expect_identical(findCalledFunctions(Module()), list())
  expect_error(findCalledFunctions(NULL), class = "LLVMArgumentError")
})

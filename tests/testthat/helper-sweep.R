# Calls every exported function with wrong arguments in each position. The sweep is generated from
# the namespace: it finds a call that works by trying fixtures, and then spoils one argument at a
# time. It runs in its own process; see test-sweep.R.

sweepIR <- c(
  "%pair = type { i32, double }", "@count = global i32 0", "declare i32 @personality(...)",
  "define i32 @g(i32 %x) { ret i32 %x }",
  "define i32 @f(i32 %n, double %d, ptr %p, <2 x i32> %v) personality ptr @personality !dbg !3 {",
  "entry: %slot = alloca %pair %big = icmp sgt i32 %n, 0 br i1 %big, label %loop, label %done",
  "loop: %i = phi i32 [0, %entry], [%next, %again] %next = add nsw i32 %i, 1, !dbg !5",
  "  %at = getelementptr %pair, ptr %slot, i32 0, i32 0 store i32 %i, ptr %at",
  "  %got = load i32, ptr %at %called = call i32 @g(i32 %got), !dbg !5",
  "  %invoked = invoke i32 @g(i32 %i) to label %again unwind label %pad, !dbg !5",
  "again: switch i32 %next, label %loop [i32 3, label %done]",
  "pad: %caught = landingpad { ptr, i32 } cleanup resume { ptr, i32 } %caught",
  "done: ret i32 %n }",
  "!llvm.dbg.cu = !{!0}", "!llvm.module.flags = !{!2}", "!notes = !{!1}",
  "!0 = distinct !DICompileUnit(language: DW_LANG_C, file: !1, emissionKind: FullDebug)",
  '!1 = !DIFile(filename: "f.c", directory: ".")', '!2 = !{i32 2, !"Debug Info Version", i32 3}',
  '!3 = distinct !DISubprogram(name: "f", file: !1, unit: !0, type: !4,',
  "  spFlags: DISPFlagDefinition)",
  "!4 = !DISubroutineType(types: !{!6})", "!5 = !DILocation(line: 1, scope: !3)",
  '!6 = !DIBasicType(name: "int", size: 32, encoding: DW_ATE_signed)'
)

sweepFixtures <- function(context = LLVMContext()) {
  module <- parseIR(I(sweepIR), context)
  fun <- module$f
  bb <- getBlocks(fun)
  analysis <- loopAnalysis(fun)
  list(
    builder = IRBuilder(getTerminator(bb$done)), module = module, fun = module$g, looping = fun,
    integer = fun$n, double = fun$d, pointer = bb$entry[["slot"]], flag = bb$entry[["big"]],
    vector = fun$v, block = bb$loop, type = Int32Type, doubleType = DoubleType,
    functionType = getValueType(module$g), struct = getTypes(module)$pair, one = 1L, name = "g",
    add = Add, predicate = ICMP_EQ, yes = TRUE, types = list(Int32Type), phi = bb$loop[["i"]],
    instruction = bb$loop[["next"]], load = bb$loop[["got"]], call = bb$loop[["called"]],
    invoke = bb$loop[["invoked"]], gep = bb$loop[["at"]], switch = getTerminator(bb$again),
    branch = getTerminator(bb$entry), global = module[["count"]], engine = ExecutionEngine(module),
    constant = createIntegerConstant(1L, context), context = context, attribute = "NoUndef",
    loop = getLoops(analysis)[[1L]], analysis = analysis, tree = DominatorTree(fun),
    node = getMetadata(fun, "dbg"), named = getMetadata(module, "notes"),
    machine = createTargetMachine(), manager = passManager(module), closure = function(x) x,
    expression = quote(1 + 1)
  )
}

wrongArguments <- function() {
  foreign <- sweepFixtures()
  erased <- sweepFixtures()
  Optimize(erased$module, pipeline = "internalize,globaldce")
  restored <- unserialize(
    serialize(foreign[c("module", "integer", "type", "builder", "engine")], NULL)
  )
  c(
    list(
      null = NULL, na = NA, naText = NA_character_, naInteger = NA_integer_, empty = character(),
      emptyList = list(), negative = -1L, zero = 0L, huge = 1e15, largest = .Machine$integer.max,
      infinite = Inf, format = "%s%n%s", blank = "", invalid = "\xff", several = c(1.5, 2),
      nested = list(list(NULL)), environment = emptyenv(), symbol = quote(x), void = VoidType,
      label = LabelType, blankHandle = new("Function")
    ),
    foreign = foreign[c(
      "module", "fun", "integer", "block", "call", "global", "struct", "node", "loop"
    )],
    erased = erased[c("fun", "integer", "block", "instruction", "builder", "global", "loop")],
    restored = restored
  )
}

# The error of the call, or NULL.
attemptCall <- function(name, arguments) {
  tryCatch(error = identity, {
    suppressWarnings(suppressMessages(do.call(name, arguments, quote = TRUE)))
    NULL
  })
}

# Names of fixtures that make a call work, or else those that got furthest. An error says which
# argument to vary next.
workingChoice <- function(name, required, fixtures) {
  choice <- `names<-`(rep(1L, length(required)), required)
  for (step in seq_len(length(fixtures()) * length(required))) {
    error <- attemptCall(name, `names<-`(fixtures()[choice], required))
    blamed <- c(intersect(error$argument, required), required[which.min(choice)])[[1L]]
    if (is.null(error) || choice[[blamed]] == length(fixtures())) break
    choice[[blamed]] <- choice[[blamed]] + 1L
  }
  choice
}

# `...` may go on to the fixture that is a function, whose error is then the caller's own.
isUnclassed <- function(error) {
  !is.null(error) && !inherits(error, "LLVMError") &&
    !startsWith(conditionMessage(error), "unused argument")
}

# Gives a line for each fault. `share` of the wrong arguments are tried, at random.
sweepFunction <- function(name, wrong, share) {
  current <- NULL
  fixtures <- function() {
    if (is.null(current) || revision() != current$revision) {
      current <<- list(objects = sweepFixtures())
      current$revision <<- revision()
      current$text <<- as(current$objects$module, "character")
    }
    current$objects
  }
  revision <- function() .Call(llvmr:::C_module_revision, current$objects$module)
  formals <- formals(get(name))
  required <- setdiff(names(formals)[vapply(formals, \(x) is.name(x) && !nzchar(x), NA)], "...")
  choice <- workingChoice(name, required, fixtures)

  faults <- character()
  for (position in names(formals)) {
    candidates <- c(names(wrong), names(fixtures()))
    for (case in candidates[runif(length(candidates)) < share]) {
      arguments <- `names<-`(fixtures()[choice], required)
      arguments[if (position == "...") length(arguments) + 1L else position] <-
        c(wrong, fixtures())[case]
      label <- sprintf("%s(%s = <%s>)", name, position, case)
      writeLines(label, "last-call")
      error <- attemptCall(name, arguments)
      isChanged <- as(current$objects$module, "character") != current$text
      faults <- c(faults, sprintf("%s: %s", label, c(
        if (isUnclassed(error)) paste("unclassed:", conditionMessage(error)),
        if (inherits(error, "LLVMInternalError")) conditionMessage(error),
        if (isChanged && !is.null(error)) "failed, and changed the module",
        if (isChanged && revision() == current$revision) "changed the module, and not its revision"
      )))
    }
  }
  faults
}

sweepNamespace <- function(share, names = getNamespaceExports("llvmr")) {
  set.seed(1)

  grDevices::pdf(NULL)
  sink(nullfile())
  on.exit(sink())
  isOurs <- function(name) {
    is.function(get(name)) && !name %in% c("lapply", "sapply", "show", "coerce")
  }
  names <- Filter(function(name) isOurs(name) && !is.primitive(get(name)), sort(names))
  unlist(lapply(names, sweepFunction, wrongArguments(), share))
}

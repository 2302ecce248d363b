optimizationLevels <- defineAll(
  c(CodeGenOpt_None = 0L, CodeGenOpt_Less = 1L, CodeGenOpt_Default = 2L, CodeGenOpt_Aggressive = 3L)
)

#' Execution engines
#'
#' An engine holds the compiled code of some modules, and the current values of their globals. It
#' compiles a copy of each module when it first needs code, so the module stays yours to print,
#' change and give to other engines. Later changes do not reach the engine. The code lives for as
#' long as the engine, or any function or address that came from it.
#'
#' Code is optimised for the host's CPU: at `-O3` for `CodeGenOpt_Default` and
#' `CodeGenOpt_Aggressive`, at `-O1` for `CodeGenOpt_Less`, and not at all for `CodeGenOpt_None`.
#' Static constructors run before the first call; static destructors never run.
#'
#' On x86-64, `a * b + c` in C is rounded twice, as in R and in R's usual build of the same code. To
#' allow a fused multiply-add, give [compileToIR()] the flag `-mfma` or `-march=native`.
#'
#' `ee$f` and `findRoutine()` give a routine of the engine's modules, and `ee[["g"]]` a routine or a
#' global. `lljit()` is the same engine under the class `LLJIT`, whose `$` is `jitLookup()`.
#'
#' @param module,...,.modules Modules, or lists of them. They can call each other.
#' @param optimizationLevel One of the `CodeGenOpt_` constants.
#' @param asFunction Whether to return `function(fun, ...)`, which runs a routine by name.
#' @param engine,execEngine,execEng,exec,ee,jit,x An engine.
#' @param fun A `Function`.
#' @param funName,funcName,sym The name of a routine; for `jitLookup()` also of a global.
#' @param var A `GlobalVariable`, or its name.
#' @param addr An address.
#' @param lazy,value A setting that `isCompilingLazily()` reports, and nothing else reads.
#' @param asStub,type Unused.
#' @return `getPointerToFunction()`, `getFunctionAddress()` and `jitLookup()` give a handle with the
#'   address in its slot `ref`, which [.Call()] accepts for a routine that takes and returns R
#'   objects. `getGlobalValue()` gives a global's current value, converted as by [run()].
#'   `finalizeEngine()` compiles now, and raises an `ExecutionEngineError` if any symbol is missing;
#'   `hasError()` says whether the engine's last compilation failed.
#' @examples
#' mod <- Module()
#' mod[["count"]] <- 0L
#' tick <- Function("tick", VoidType, list(), mod)
#' ir <- IRBuilder(tick)
#' ir$createStore(ir$binOp(Add, ir$createLoad(mod[["count"]]), 1L), mod[["count"]])
#' ir$createReturn()
#'
#' ee <- ExecutionEngine(mod)
#' for (i in 1:3) run(tick, .ee = ee)
#' getGlobalValue(mod[["count"]], ee)
#' @eval rdFamily(optimizationLevels)
#' @eval rdCompatibility()
#' @export
ExecutionEngine <- function(module, optimizationLevel = CodeGenOpt_Default, asFunction = FALSE) {
  engine <- addModule(native(.Call(C_new_engine, optimizationLevel)), module)
  if (!checkFlag(asFunction)) {
    return(engine)
  }
  runner <- function(fun, ...) {
    .llvm(if (is.character(fun)) definedIn(engine, fun) else fun, ..., .ee = engine)
  }
  structure(runner, class = c("ExecutionEngineFunction", "function"))
}

#' @rdname ExecutionEngine
#' @export
ExecEng <- ExecutionEngine

#' @rdname ExecutionEngine
#' @export
lljit <- function(lazy = FALSE, ..., .modules = list(...)) {
  if (isS4(lazy)) {
    return(lljit(FALSE, .modules = c(lazy, .modules)))
  }
  withClass(ExecutionEngine(.modules), if (checkFlag(lazy)) "LazyLLJIT" else "LLJIT")
}

#' @rdname ExecutionEngine
#' @export
addModule <- function(engine, ..., .modules = list(...)) {
  modules <- lapply(unlist(list(.modules)), getModule)
  native(.Call(C_add_modules, engine, modules))
  invisible(engine)
}

#' @rdname ExecutionEngine
#' @export
finalizeEngine <- function(engine) {
  compiling(engine, .Call(C_finalize_engine, engine, symbolLibraries()))
  invisible(TRUE)
}

#' @rdname ExecutionEngine
#' @export
findRoutine <- function(funcName, execEngine) {
  routineOrNull(native(.Call(C_engine_lookup, execEngine, funcName)))
}

#' @rdname ExecutionEngine
#' @export
getPointerToFunction <- function(fun, execEngine, asStub = FALSE) {
  compiling(execEngine, .Call(C_global_address, fun, execEngine, symbolLibraries()))
}

#' @rdname ExecutionEngine
#' @export
getPointerToRoutine <- getPointerToFunction

#' @rdname ExecutionEngine
#' @export
getFunctionAddress <- function(funName, execEngine) {
  getPointerToFunction(definedIn(execEngine, funName), execEngine)
}

#' @rdname ExecutionEngine
#' @export
jitLookup <- function(jit, sym) withClass(getFunctionAddress(sym, jit), "LLJITSymbolAddress")

#' @rdname ExecutionEngine
#' @export
getGlobalValue <- function(var, exec, type = NULL) {
  if (is.character(var)) var <- definedIn(exec, var)
  finalizePending(var, exec)
  value <- native(.Call(C_variable_value, var, exec, character()))
  if (length(value) > 0L) value[[1L]] else getValue(var)
}

# Compiles, and runs the constructors, before a variable is read.
finalizePending <- function(var, engine) {
  compiling(engine, .Call(C_variable_value, var, engine, symbolLibraries()))
}

#' @rdname ExecutionEngine
#' @export
getGlobalValueAtAddress <- function(execEng, addr) native(.Call(C_global_at, execEng, addr))

#' @rdname ExecutionEngine
#' @export
hasError <- function(x, ...) isTRUE(engineNote(x, "failed"))

#' @rdname ExecutionEngine
#' @export
DisableLazyCompilation <- function(x, value) invisible(setEngineNote(x, "lazy", !checkFlag(value)))

#' @rdname ExecutionEngine
#' @export
isCompilingLazily <- function(ee) isTRUE(engineNote(ee, "lazy")) || is(ee, "LazyLLJIT")

#' @rdname ExecutionEngine
#' @export
getVerifyModules <- function(ee) is.list(engineModules(ee))

#' @rdname ExecutionEngine
#' @export
isSymbolSearchingDisabled <- function(ee) !is.list(engineModules(ee))

engineModules <- function(engine) native(.Call(C_engine_modules, engine))

# Notes are attributes of the engine's external pointer, which all its handles share.
engineNote <- function(engine, name) {
  engineModules(engine)
  attr(engine@ref, name)
}

setEngineNote <- function(engine, name, value) {
  engineModules(engine)
  pointer <- engine@ref
  attr(pointer, name) <- value
}

definedIn <- function(engine, name) {
  global <- native(.Call(C_engine_lookup, engine, name))
  if (is.null(global)) {
    problem <- paste0("The engine's modules do not define `", name, "`.")
    abortLLVM("ExecutionEngineError", problem, symbol = name)
  }
  global
}

# Takes the result of a native step that may have compiled, and runs the new static constructors.
compiling <- function(engine, result) {
  setEngineNote(engine, "failed", is.expression(result))
  native(result)
  for (constructor in .Call(C_take_constructors, engine)) .Call(C_run_constructor, constructor)
  afterAllocating(result)
}

setMethod("$", "ExecutionEngine", function(x, name) findRoutine(name, x))

setMethod("[[", "ExecutionEngine", function(x, i, j, ...) native(.Call(C_engine_lookup, x, i)))

setMethod("$", "LLJIT", function(x, name) jitLookup(x, name))

#' @export
names.ExecutionEngineFunction <- function(x) {
  unique(unlist(lapply(engineModules(environment(x)[["engine"]]), names)))
}

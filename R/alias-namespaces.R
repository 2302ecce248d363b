# What an alias holds. Its hooks, in inst/aliases/hooks.R, call fillAlias() and attachAlias().

nativeCodeAnalysisNames <- c(
  "callGraph", "compParamType", "compParamTypes", "compReturnType", "findDotCallRoutines",
  "findFunUses", "findInstructions", "findSEXPTypesFromSwitch", "findTerminators",
  "getCalledFunctions", "getCalledRoutines", "getCalls", "getCallsTo", "getCallType",
  "getDefinedRoutines", "getNativeCalls", "getNativeCallsInFile", "getRErrorMessages",
  "getReturnClass", "getReturnInstructions", "getReturnValueNames", "getReturnValues",
  "getRReturnTypes", "inferExternalParamTypes", "inferLength", "inferParamType", "isDotCall",
  "mapRoutineName", "mkRoutineFileTOC", "testType"
)

# The names that import() of an alias brings.
aliasShare <- function(package, names) {
  switch(package,
    # Compilers are what people built on Rllvm, and these are their natural names too.
    Rllvm = setdiff(
      names, c(nativeCodeAnalysisNames, "compileFunction", "compileEnvironment", "evalCompiled")
    ),
    NativeCodeAnalysis = c(nativeCodeAnalysisNames, "getValue", "inferParamTypes")
  )
}

fillAlias <- function(package) {
  alias <- asNamespace(package)
  exports <- getNamespaceExports(topenv())
  objects <- exports[!startsWith(exports, ".__")]
  # `:::` does not look among the imports, so each name is bound in the namespace too.
  importIntoEnv(alias, objects, topenv(), objects)
  share <- aliasShare(package, objects)
  namespaceExport(alias, share)
  # library() and `::` also serve a package's lazy data, which import() leaves alone.
  extras <- setdiff(objects, share)
  importIntoEnv(getNamespaceInfo(alias, "lazydata"), extras, topenv(), extras)
  if (package == "Rllvm") addRllvmQuirks(alias)

  # llvmr's classes are exported from among the imports. In the namespace itself, R would take
  # them for new definitions.
  namespaceExport(alias, exports[startsWith(exports, ".__C__")])
  # importMethodsFrom() looks for a generic's table in the namespace itself. The methods are in
  # force already, and any that a table listed would be removed when the alias is unloaded.
  for (table in exports[startsWith(exports, ".__T__")]) {
    assign(table, new.env(parent = emptyenv()), alias)
  }
}

addRllvmQuirks <- function(alias) {
  readCode <- function(file) {
    definitions <- new.env(parent = topenv())
    eval(parse(aliasSource(file), keep.source = FALSE), definitions)
    list2env(as.list(definitions, all.names = TRUE), alias)
    ls(definitions)
  }
  readCode("Rllvm-internals.R")
  namespaceExport(alias, setdiff(readCode("Rllvm-exports.R"), getNamespaceExports(alias)))
}

aliasSource <- function(file) system.file("aliases", file, package = "llvmr", mustWork = TRUE)

attachAlias <- function(package) {
  own <- paste0("package:", package)
  others <- setdiff(search(), c(own, "package:llvmr"))
  # A name that the old package lacked must not mask another package's.
  extras <- ls(getNamespaceInfo(package, "lazydata"))
  rm(list = intersect(extras, unlist(lapply(setdiff(others, ".GlobalEnv"), ls))), pos = own)

  # library() need not report that isa() masks base R's, on which it falls back, nor that llvmr and
  # its aliases have the same names. Any other conflict it should.
  aliases <- intersect(names(aliasVersions), .packages())
  aliases <- aliases[vapply(path.package(aliases), isAlias, NA)]
  others <- setdiff(others, paste0("package:", c(aliases, "base", "methods")))
  conflictsWith <- function(other) {
    shared <- intersect(ls(own), ls(other))
    !identical(mget(shared, as.environment(own)), mget(shared, as.environment(other)))
  }
  if (!any(vapply(others, conflictsWith, NA))) assign(".conflicts.OK", TRUE, own)
}

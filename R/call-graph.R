#' Who calls whom
#'
#' These functions list the direct calls in IR. A call through a pointer has no name, and is left
#' out of the lists of names.
#'
#' @param x A `Module` or the path of a file of IR. Except for `callGraph()`, also a `Function`,
#'   block, instruction, or list of those; for `callGraph()`, also a folder of such files.
#' @param ids Names of routines.
#' @param external Whether to keep only the routines that the module does not define.
#' @param defs Further names to leave out.
#' @param names Whether to give the names of the callees, and not the calls.
#' @param fun A `Function`, or its name.
#' @param mod The `Module` in which to look that name up.
#' @param recursive Whether to add the routines that use `fun` through others.
#' @param adjacency Whether to give a data frame with the columns `from` and `to`, and not a graph
#'   of the package igraph.
#' @param within Whether to keep only calls to routines that are defined.
#' @param pattern A regular expression for the names of the files in a folder.
#' @param .done,... Have no effect.
#' @return
#' * `getCalls()`: the names of the callees in order, or a list of the calls.
#' * `getCalledRoutines()`: the same names, without LLVM's `memset`, `memcpy` and `memmove`.
#' * `getCalledFunctions()`: each name once, without any of LLVM's intrinsics; for a module, a list
#'   by routine.
#' * `getCallsTo()`: a list of the calls to any of `ids`.
#' * `findFunUses()`: a named list of the routines that call `fun` or take its address.
#' * `callGraph()`: a graph or a data frame.
#' @examples
#' module <- compileToIR(system.file("examples", "tally", package = "llvmr"))
#' getCalledFunctions(module)
#' callGraph(module, adjacency = TRUE)
#' @eval rdCompatibility()
#' @export
callGraph <- function(x, adjacency = FALSE, ..., within = TRUE, pattern = "\\.(ir|ll|bc)$") {
  isFolder <- is.character(x) && length(x) == 1L && dir.exists(x)
  modules <- lapply(
    if (isFolder) filesIn(x, pattern) else if (is.character(x)) x else list(x), asModule
  )
  callees <- do.call(c, lapply(unname(modules), getCalledFunctions, external = FALSE))
  edges <- data.frame(
    from = rep(as.character(names(callees)), lengths(callees)), to = as.character(unlist(callees))
  )
  if (checkFlag(within)) edges <- `rownames<-`(edges[edges$to %in% names(callees), ], NULL)
  if (checkFlag(adjacency)) {
    return(edges)
  }
  if (!requireNamespace("igraph", quietly = TRUE)) {
    abortLLVM(
      "LLVMUnsupportedError",
      "A graph needs the package igraph. Install it, or give `adjacency = TRUE`."
    )
  }
  igraph::graph_from_data_frame(
    edges, vertices = data.frame(name = union(as.character(names(callees)), edges$to))
  )
}

#' @rdname callGraph
#' @export
getCalls <- function(x, ..., names = TRUE) {
  calls <- callsIn(x)
  if (!checkFlag(names)) {
    return(calls)
  }
  callees <- calleeNames(calls)
  callees[!is.na(callees)]
}

#' @rdname callGraph
#' @export
getCalledRoutines <- function(x, ...) {
  grep("^llvm\\.mem(set|cpy|move)\\.", getCalls(x), value = TRUE, invert = TRUE)
}

#' @rdname callGraph
#' @export
getCalledFunctions <- function(x, external = TRUE, ..., defs = character()) {
  if (!is.character(defs)) abortArgument("defs", "names of routines", defs)
  if (!is.character(x) && !inherits(x, "Module")) {
    return(
      setdiff(
        grep("^llvm\\.", getCalls(x), value = TRUE, invert = TRUE), if (checkFlag(external)) defs
      )
    )
  }
  routines <- definedRoutines(asModule(x))
  lapply(routines, getCalledFunctions, checkFlag(external), defs = c(defs, names(routines)))
}

#' @rdname callGraph
#' @export
getCallsTo <- function(x, ids, ...) {
  if (!is.character(ids) || anyNA(ids)) abortArgument("ids", "names of routines", ids)
  calls <- callsIn(x)
  calls[calleeNames(calls) %in% ids]
}

#' @rdname callGraph
#' @export
findFunUses <- function(fun, mod, recursive = TRUE, .done = list()) {
  used <- if (is.character(fun) && !missing(mod)) {
    lookupGlobal(asModule(mod, "mod"), checkString(fun))
  } else {
    fun
  }
  if (!is(used, "Function")) abortArgument("fun", "a Function, or the name of one in `mod`", fun)
  found <- list()
  pending <- list(used)
  while (length(pending) > 0L) {
    users <- Filter(
      function(user) is(user, "Instruction"), do.call(c, lapply(unname(pending), getAllUsers))
    )
    routines <- lapply(users, function(user) getParent(getParent(user)))
    names(routines) <- valueNames(routines)
    pending <- routines[!duplicated(names(routines)) & !names(routines) %in% names(found)]
    found <- c(found, pending)
    if (!checkFlag(recursive)) break
  }
  found
}

asModule <- function(x, argument = "x") {
  if (inherits(x, "Module")) {
    x
  } else if (is.character(x)) {
    parseIR(x)
  } else {
    abortArgument(argument, "a Module or a file of IR", x)
  }
}

callsIn <- function(x) {
  if (is.character(x) || inherits(x, "Module")) x <- definedRoutines(asModule(x))
  instructions <- lapply(if (is.list(x)) unname(unclass(x)) else list(x), function(part) {
    if (is(part, "Instruction")) list(part) else instructionsIn(blockList(part))
  })
  instructions <- as.list(do.call(c, instructions))
  classes <- vapply(instructions, function(instruction) class(instruction)[[1L]], "")
  instructions[classes %in% Filter(function(class) extends(class, "CallBase"), unique(classes))]
}

# NA for a call through a pointer.
calleeNames <- function(calls) {
  callees <- lapply(calls, function(call) call[[length(call)]])
  names <- valueNames(callees)
  names[!vapply(callees, inherits, NA, c("Function", "GlobalAlias"))] <- NA
  names
}

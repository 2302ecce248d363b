# A graph is a list of `nodes`, their labels, and `from` and `to`, the edges by position. To be
# drawn it also has `notes` on the edges, and says which nodes are `external`.

blockGraph <- function(x) {
  native(.Call(C_block_graph, if (inherits(x, "Function")) getBlocks(x) else x))
}

flowGraph <- function(fun, instructions) {
  blocks <- getBlocks(fun)
  graph <- blockGraph(blocks)
  graph$notes <- as.character(unlist(lapply(blocks, edgeNotes)))
  graph$external <- logical(length(graph$nodes))
  if (checkFlag(instructions)) {
    table <- getInstructionTable(fun)
    code <- sub("(, ![a-z][a-z.]* ![0-9]+)+$", "", table$text)
    code <- split(code, factor(match(table$block, graph$nodes), seq_along(graph$nodes)))
    graph$nodes <- paste0(graph$nodes, ":\n", vapply(code, paste, "", collapse = "\n"))
  }
  graph
}

edgeNotes <- function(block) {
  last <- getTerminator(block)
  count <- getNumSuccessors(block)
  switch(class(last)[[1L]],
    BranchInst = if (count == 2L) c("true", "false") else "",
    InvokeInst = c("", "unwind"),
    SwitchInst = {
      cases <- vapply(last[2L * seq_len(count - 1L) + 1L], valueText, "")
      c("default", sub(".* ", "", cases))
    },
    character(count)
  )
}

callsToDraw <- function(module, external) {
  routines <- getModuleFunctions(module)
  defined <- routines[!native(.Call(C_is_declaration, routines))]
  calls <- mkCallsGraph(module, defined)
  callees <- as.character(unlist(calls, use.names = FALSE))
  isShown <- callees %in% names(defined) | (checkFlag(external) & !startsWith(callees, "llvm."))
  nodes <- c(names(defined), setdiff(callees[isShown], names(defined)))
  list(
    nodes = ifelse(nzchar(nodes), demangle(nodes), "?"),
    from = rep(seq_along(calls), lengths(calls))[isShown], to = match(callees[isShown], nodes),
    notes = character(sum(isShown)), external = seq_along(nodes) > length(defined)
  )
}

#' Control-flow graphs and call graphs
#'
#' `plot()` draws the blocks of a function, or the calls among the routines of a module. `toDOT()`
#' writes the same graph for Graphviz, which does better on a large one. `drawCFG()` writes the
#' blocks for TikZ, as does `as(getBlockGraph(fun), "TikzEdges")` for the edges alone.
#'
#' A call through a pointer is followed through phis, selects, variables and tables, whose entries
#' are not told apart. Where it may lead elsewhere, the graph has a node `?`.
#'
#' @param x A `Function`. For `plot()` and `toDOT()` also a `Module`, and for `getBlockGraph()` a
#'   list of blocks. `findCalledFunctions()` takes a module, function, block or instruction, or a
#'   list of them. For `drawCFG()`, the horizontal position of each block.
#' @param instructions Whether to show the code in each block.
#' @param external Whether to show routines that are only declared. Intrinsics are never shown.
#' @param main The title.
#' @param file A file to write to.
#' @param cleanNames Whether to replace all but letters and digits by `_`.
#' @param m A `Module`.
#' @param funs A list of its functions.
#' @param fun A `Function`.
#' @param blocks The blocks to draw.
#' @param ids,text The TikZ name and the label of each block. Labels are escaped for LaTeX.
#' @param y The vertical position of each block.
#' @param range The least and the greatest bend of an edge that skips blocks, in units of 45
#'   degrees.
#' @param ... For `plot()`, graphical parameters of the labels, such as `col`.
#' @return `getBlockGraph()` gives an `EdgeMatrix` of block names, with the columns `from` and `to`.
#'   An unnamed block has its number in the IR text. `findCalledFunctions()` gives a list of each
#'   `Function` that may be called. `mkCallsGraph()` gives their names for each routine, with `""`
#'   for an unknown one. `toDOT()` and `drawCFG()` give lines of text.
#' @examples
#' mod <- parseIR(I(c(
#'   "declare double @sqrt(double)", "define double @f(double %x) {",
#'   "entry: %ok = fcmp oge double %x, 0.0", "br i1 %ok, label %root, label %end",
#'   "root: %y = call double @sqrt(double %x)", "br label %end",
#'   "end: %r = phi double [%y, %root], [0.0, %entry]", "ret double %r }"
#' )))
#' getBlockGraph(mod$f)
#' mkCallsGraph(mod)$f
#' plot(mod$f, instructions = TRUE)
#' plot(mod)
#' writeLines(toDOT(mod$f))
#' @eval rdCompatibility()
#' @name graphs
NULL

#' @rdname graphs
#' @export
plot.Function <- function(x, instructions = FALSE, main = demangle(getName(x)), ...) {
  drawGraph(flowGraph(x, instructions), main, ...)
  invisible(x)
}

#' @rdname graphs
#' @export
plot.Module <- function(x, external = TRUE, main = getName(x), ...) {
  drawGraph(callsToDraw(x, external), main, sideways = TRUE, ...)
  invisible(x)
}

#' @rdname graphs
#' @export
toDOT <- function(x, file = NULL, instructions = FALSE, external = TRUE) {
  isModule <- inherits(x, "Module")
  graph <- if (isModule) callsToDraw(x, external) else flowGraph(x, instructions)
  # Graphviz reads HTML entities in any label. `\l` ends a line and aligns it left.
  quoted <- function(text) {
    text <- gsub("&", "&amp;", gsub("([\\\\\"])", "\\\\\\1", text), fixed = TRUE)
    sprintf("\"%s\"", gsub("\n", "\\l", sub("(\n.*)$", "\\1\n", text), fixed = TRUE))
  }
  lines <- c(
    paste("digraph", quoted(getName(x)), "{"), if (isModule) "  rankdir=LR;",
    "  node [shape=box, fontname=monospace];",
    sprintf(
      "  n%d [label=%s%s];", seq_along(graph$nodes), quoted(graph$nodes),
      ifelse(graph$external, ", style=dashed", "")
    ),
    sprintf(
      "  n%d -> n%d%s;", graph$from, graph$to,
      ifelse(nzchar(graph$notes), paste0(" [label=", quoted(graph$notes), "]"), "")
    ),
    "}"
  )
  if (is.null(file)) {
    return(lines)
  }
  writeBytes(charToRaw(paste0(enc2utf8(lines), "\n", collapse = "")), file, "file")
  invisible(lines)
}

#' @rdname graphs
#' @export
getBlockGraph <- function(x, cleanNames = FALSE, ...) {
  graph <- blockGraph(x)
  names <- if (checkFlag(cleanNames)) plainNames(graph$nodes) else graph$nodes
  new("EdgeMatrix", cbind(from = names[graph$from], to = names[graph$to]))
}

#' @rdname graphs
#' @export
findCalledFunctions <- function(x, ...) {
  native(.Call(C_called_functions, if (is.list(x)) x else list(x)))
}

#' @rdname graphs
#' @export
mkCallsGraph <- function(m, funs = getModuleFunctions(m)) {
  if (!is.list(funs)) funs <- list(funs)
  calls <- lapply(funs, function(fun) native(.Call(C_callee_names, fun)))
  structure(calls, names = valueNames(funs), class = "CallsGraph")
}

plainNames <- function(names) make.unique(gsub("[^A-Za-z0-9]", "_", names, perl = TRUE), sep = "_")

#' @rdname graphs
#' @export
drawCFG <- function(fun, blocks = getBlocks(fun), ids = blockGraph(blocks)$nodes[seq_along(blocks)],
                    x = 2, y = rev(seq_along(blocks)), text = ids, range = c(-1, 1)) {
  if (!is.list(blocks)) abortArgument("blocks", "a list of blocks", blocks)
  graph <- blockGraph(blocks)
  perBlock <- function(values, isValid, what, argument) {
    if (!isValid(values) || anyNA(values) || !length(values) %in% c(1L, length(blocks))) {
      abortArgument(argument, paste("a", what, "for each block"), values)
    }
    rep_len(values, length(blocks))
  }
  if (!is.numeric(range) || length(range) != 2L || !all(is.finite(range))) {
    abortArgument("range", "two numbers", range)
  }
  isText <- function(values) is.character(values) && all(validEnc(values))
  nodes <- plainNames(perBlock(ids, isText, "name", "ids"))
  from <- graph$from[graph$to <= length(blocks)]
  to <- graph$to[graph$to <= length(blocks)]
  bend <- sprintf("[bend left=%g]", 45 * ifelse(to > from, range[[2L]], abs(range[[1L]])))
  route <- ifelse(to == from, "[loop right]", ifelse(to == from + 1L, "", bend))
  c(
    "\\begin{tikzpicture}",
    sprintf(
      "\\node[draw] (%s) at (%g, %g) {%s};", nodes, perBlock(x, is.numeric, "number", "x"),
      perBlock(y, is.numeric, "number", "y"),
      escapeLaTeX(perBlock(text, isText, "label", "text"))
    ),
    sprintf("\\path[->] (%s) edge%s (%s);", nodes[from], route, nodes[to]),
    "\\end{tikzpicture}"
  )
}

escapeLaTeX <- function(text) {
  special <- gregexpr("[][\\\\{}$&#%_^~<>|]", text, perl = TRUE)
  asSymbol <- function(found) sprintf("\\symbol{%d}", vapply(found, utf8ToInt, 0L))
  regmatches(text, special) <- lapply(regmatches(text, special), asSymbol)
  text
}

setAs("EdgeMatrix", "TikzEdges", function(from) {
  blocks <- unique(as.vector(t(from@.Data)))
  ids <- matrix(plainNames(blocks)[match(from@.Data, blocks)], ncol = 2L)
  new("TikzEdges", sprintf("\\path[->] (%s) edge (%s);", ids[, 1L], ids[, 2L]))
})

#' @export
print.TikzEdges <- function(x, ...) {
  writeLines(x@.Data)
  invisible(x)
}

setMethod("show", "TikzEdges", function(object) print.TikzEdges(object))

setMethod("show", "EdgeMatrix", function(object) print(object@.Data))

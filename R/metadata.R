#' Metadata
#'
#' Metadata are notes in the IR that do not change what it computes. A module has named lists of
#' nodes (`NamedMDNode`), and an instruction, function or global variable has at most one node
#' (`MDNode`) of each kind attached. A node's operands are strings, constants, other nodes or
#' `NULL`. `length()`, `[[`, `[`, `lapply()` and [getOperands()] work on both lists and nodes.
#'
#' [getValue()] gives a string in its double quotes, a number as a number and a global as its
#' handle, and maps over the operands of a node as [sapply()] does. `as(x, "character")` gives IR.
#'
#' @param obj,x A module, instruction, function or global variable. `setMetadata()` also takes a
#'   `NamedMDNode`, and then needs no `id`.
#' @param inst An instruction.
#' @param val A value.
#' @param id The name of a module's list, or the kind of an attachment, such as `"dbg"` or
#'   `"llvm.loop"`. `getMetadata()` also takes a kind's number.
#' @param values A node, or what a new node is to hold: strings, numbers, constants, globals and
#'   metadata of the same module. A list within the list becomes a node. `NULL` removes an
#'   attachment.
#' @param create Whether to give a module an empty list if it has none of that name.
#' @param context,... Unused.
#' @return `getMetadata()` gives the list or node, `NULL` if there is none, or without `id` a named
#'   list of them all. `setMetadata()` appends a node to a module's list, or replaces an attachment;
#'   it gives the list or the node, invisibly. `getAllMetadata()` gives the operands of each
#'   attachment.
#' @seealso [debug-info]
#' @examples
#' mod <- parseIR(I("define i32 @f(i32 %x) {\n %y = add i32 %x, 1\n ret i32 %y\n}"))
#' setMetadata(mod, "units", list("metre", "second"))
#' getValue(getMetadata(mod, "units")[[1]])
#'
#' add <- getInstructions(mod$f)[[1]]
#' setMetadata(add, "cost", 3L)
#' hasMetadata(add)
#' getValue(getMetadata(add, "cost"))
#' @eval rdCompatibility()
#' @export
getMetadata <- function(obj, id, create = FALSE, ...) {
  if (inherits(obj, "Module")) {
    return(if (missing(id)) allNamedMetadata(obj) else namedMetadata(obj, id, checkFlag(create)))
  }
  found <- native(.Call(C_attachments, obj))
  if (missing(id)) {
    return(found$nodes)
  }
  if (!(is.character(id) || is.numeric(id)) || length(id) != 1L || is.na(id)) {
    abortArgument("id", "the name or number of a kind of metadata", id)
  }
  position <- match(id, if (is.character(id)) names(found$nodes) else found$numbers)
  if (!is.na(position)) found$nodes[[position]]
}

#' @rdname getMetadata
#' @export
setMetadata <- function(x, id, values, context = NULL, ...) {
  if (inherits(x, "NamedMDNode")) {
    return(setMetadata(getParent(x), x@name, if (missing(values)) id else values))
  }
  checkString(id)
  if (inherits(x, "Module")) {
    native(.Call(C_append_named_node, x, id, values))
  } else {
    native(.Call(C_attach_metadata, x, id, values))
  }
  invisible(getMetadata(x, id))
}

#' @rdname getMetadata
#' @export
getAllMetadata <- function(inst) lapply(unname(attachedNodes(inst)), metadataOperands)

#' @rdname getMetadata
#' @export
hasMetadata <- function(x, ...) length(attachedNodes(x)) > 0L

#' @rdname getMetadata
#' @export
hasMetadataOtherThanDebugLoc <- function(x, ...) any(names(attachedNodes(x)) != "dbg")

#' @rdname getMetadata
#' @export
isUsedByMetadata <- function(val) native(.Call(C_is_used_by_metadata, val))

attachedNodes <- function(x) native(.Call(C_attachments, x))$nodes

allNamedMetadata <- function(module) {
  names <- native(.Call(C_metadata_names, module))
  `names<-`(lapply(names, function(name) new("NamedMDNode", ref = module@ref, name = name)), names)
}

namedMetadata <- function(module, id, create) {
  if (create) native(.Call(C_append_named_node, module, id, NULL))
  if (checkString(id) %in% native(.Call(C_metadata_names, module))) {
    new("NamedMDNode", ref = module@ref, name = unname(id))
  }
}

metadataOperands <- function(x, ...) {
  isNamed <- inherits(x, "NamedMDNode")
  native(if (isNamed) .Call(C_named_nodes, x, x@name) else .Call(C_metadata_contents, x))
}

metadataText <- function(x) native(.Call(C_metadata_text, x))

# Nodes can form cycles, and share parts so that a small graph unfolds into a huge tree.
metadataValue <- function(x, ...) {
  left <- 1e5
  unfold <- function(item, outer) {
    if (is.null(item) || any(vapply(outer, identical, NA, item))) {
      return(item)
    }
    parts <- metadataOperands(item)
    if (inherits(item, "MDString")) {
      return(paste0("\"", parts[[1L]], "\""))
    }
    if (inherits(item, "ValueAsMetadata")) {
      return(if (inherits(parts[[1L]], "ConstantData")) getValue(parts[[1L]]) else parts[[1L]])
    }
    # A debug node leads to most of the program's types.
    if (length(outer) > 0L && !inherits(item, "MDTuple")) {
      return(item)
    }
    left <<- left - 1
    if (left < 0 || length(outer) > 64L) {
      abortLLVM("LLVMLimitError", "The metadata is too large or deep to unfold; walk it with `[[`.")
    }
    sapply(parts, unfold, c(outer, list(item)))
  }
  unfold(x, list())
}

local(for (class in c("MDNode", "NamedMDNode")) {
  method <- function(generic, definition) setMethod(generic, class, definition, where = topenv())
  method("getOperands", metadataOperands)
  method("getNumOperands", function(x, ...) length(metadataOperands(x)))
  method("length", function(x) length(metadataOperands(x)))
  method("[", function(x, i, j, ..., drop = TRUE) {
    if (missing(i)) metadataOperands(x) else pick(metadataOperands(x), i)
  })
  method("[[", function(x, i, j, ...) {
    operands <- metadataOperands(x)
    if (!is.numeric(i) || !isTRUE(i %in% seq_along(operands))) {
      abortArgument("i", paste("a position up to", length(operands)), i)
    }
    operands[[i]]
  })
})

#' @export
as.list.MDNode <- metadataOperands

#' @export
as.list.NamedMDNode <- metadataOperands

setMethod("getValue", "Metadata", metadataValue)
setMethod("getValue", "NamedMDNode", metadataValue)
setMethod("getValue", "MetadataAsValue", function(x, ...) metadataValue(as(x, "Metadata")))
setMethod("getName", "NamedMDNode", function(obj, ...) obj@name)
setMethod("getParent", "NamedMDNode", function(x, ...) getModule(x))
setMethod("getModule", "Metadata", function(obj, ...) native(.Call(C_metadata_module, obj)))

setAs("MetadataAsValue", "Metadata", function(from) native(.Call(C_wrapped_metadata, from)))
setAs("Metadata", "character", function(from) metadataText(from))

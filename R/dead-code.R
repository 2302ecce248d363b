# Telling R code that can never run, such as the body of `if (FALSE)`.

# For each of the `ids` of expressions in the parse data `tokens`.
isDeadCode <- function(ids, tokens) {
  rows <- which(tokens$token != "COMMENT")
  tree <- list(tokens = tokens, children = split(rows, tokens$parent[rows]))
  parents <- match(tokens$parent, tokens$id)
  vapply(match(ids, tokens$id), function(row) {
    while (!is.na(parents[[row]])) {
      if (isSkipped(row, tree)) {
        return(TRUE)
      }
      row <- parents[[row]]
    }
    FALSE
  }, NA)
}

# Whether the expression around that in this row never evaluates it.
isSkipped <- function(row, tree) {
  tokens <- tree$tokens
  parts <- tree$children[[as.character(tokens$parent[[row]])]]
  kinds <- tokens$token[parts]
  place <- match(row, parts)
  truthOf <- function(part) {
    # In parentheses, since the text may break its line before an `else`.
    constantTruth(str2lang(paste0("(", utils::getParseText(tokens, tokens$id[[part]]), "\n)")))
  }
  if (kinds[[1L]] %in% c("IF", "WHILE") && place > 3L) {
    isElse <- kinds[[place - 1L]] == "ELSE"
    identical(truthOf(parts[[3L]]), isElse)
  } else if (place == 3L && kinds[[2L]] %in% c("AND2", "OR2")) {
    identical(truthOf(parts[[1L]]), kinds[[2L]] == "OR2")
  } else if (kinds[[1L]] == "'{'") {
    any(vapply(parts[seq_len(place - 1L)], leavesBlock, NA, tree))
  } else {
    FALSE
  }
}

# Whether a statement is `break`, `next`, or a call of `return()` or `stop()`.
leavesBlock <- function(row, tree) {
  tokens <- tree$tokens
  childrenOf <- function(row) tree$children[[as.character(tokens$id[[row]])]]
  head <- utils::head(childrenOf(row), 1L)
  callee <- if (length(head) > 0L) childrenOf(head)
  any(tokens$token[head] %in% c("BREAK", "NEXT")) ||
    (length(callee) == 1L && tokens$token[[callee]] == "SYMBOL_FUNCTION_CALL" &&
      tokens$text[[callee]] %in% c("return", "stop"))
}

# TRUE or FALSE if a condition always is so, and otherwise NA.
constantTruth <- function(condition) {
  if (is.logical(condition) || is.numeric(condition)) {
    return(as.logical(condition))
  }
  if (is.name(condition)) {
    return(unname(c(`T` = TRUE, `F` = FALSE)[as.character(condition)]))
  }
  operators <- list(`(` = identity, `!` = `!`, `&&` = `&`, `&` = `&`, `||` = `|`, `|` = `|`)
  isNamed <- is.call(condition) && is.name(condition[[1L]])
  operator <- if (isNamed) operators[[as.character(condition[[1L]])]]
  if (is.null(operator)) {
    return(NA)
  }
  operands <- lapply(as.list(condition)[-1L], constantTruth)
  # Written as a call, an operator may have any number of operands.
  tryCatch(do.call(operator, operands), error = function(e) NA)
}

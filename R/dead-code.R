# Telling R code that can never run, such as the body of `if (FALSE)`.

# For each of the `ids` of expressions in the parse data `tokens`.
isDeadCode <- function(ids, tokens) {
  parents <- match(tokens$parent, tokens$id)
  rows <- which(tokens$token != "COMMENT")
  families <- split(rows, parents[rows])
  tree <- list(kinds = tokens$token, texts = tokens$text, children = vector("list", nrow(tokens)))
  tree$children[as.integer(names(families))] <- families
  vapply(match(ids, tokens$id), function(row) {
    while (!is.na(parents[[row]])) {
      if (isSkipped(row, tree$children[[parents[[row]]]], tree)) {
        return(TRUE)
      }
      row <- parents[[row]]
    }
    FALSE
  }, NA)
}

# Whether an expression with these parts never evaluates the one in this row.
isSkipped <- function(row, parts, tree) {
  kinds <- tree$kinds[parts]
  place <- match(row, parts)
  if (kinds[[1L]] %in% c("IF", "WHILE") && place > 3L) {
    isElse <- kinds[[place - 1L]] == "ELSE"
    identical(constantTruth(parts[[3L]], tree), isElse)
  } else if (place == 3L && kinds[[2L]] %in% c("AND2", "OR2")) {
    identical(constantTruth(parts[[1L]], tree), kinds[[2L]] == "OR2")
  } else if (kinds[[1L]] == "'{'") {
    any(vapply(parts[seq_len(place - 1L)], leavesBlock, NA, tree))
  } else {
    FALSE
  }
}

# Whether a statement is `break`, `next`, or a call of `return()` or `stop()`.
leavesBlock <- function(row, tree) {
  head <- tree$children[[row]][1L]
  callee <- if (!is.null(head)) tree$children[[head]]
  any(tree$kinds[head] %in% c("BREAK", "NEXT")) ||
    (length(callee) == 1L && tree$kinds[[callee]] == "SYMBOL_FUNCTION_CALL" &&
      tree$texts[[callee]] %in% c("return", "stop"))
}

# TRUE or FALSE if the condition in this row always is so, and otherwise NA.
constantTruth <- function(row, tree) {
  parts <- tree$children[[row]]
  operand <- function(place) constantTruth(parts[[place]], tree)
  switch(c(setdiff(tree$kinds[parts], "expr"), "")[[1L]],
    NUM_CONST = as.logical(str2lang(tree$texts[[parts]])),
    SYMBOL = if (length(parts) == 1L) unname(c(`T` = TRUE, `F` = FALSE)[tree$texts[parts]]) else NA,
    `'('` = if (tree$kinds[[parts[[1L]]]] == "'('") operand(2L) else NA,
    `'!'` = !operand(2L),
    AND = ,
    AND2 = operand(1L) & operand(3L),
    OR = ,
    OR2 = operand(1L) | operand(3L),
    NA
  )
}

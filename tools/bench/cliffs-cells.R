# The cells of cliffs.R: a few loop bodies, the rows, each spelled in many ways.

# The first of each is the base spelling. A row adds the types and attributes that suit it.
spellingFactors <- list(
  container = c("argument", "global", "list", "column", "environment"),
  loop = c("for", "while", "sapply", "vapply", "recursion"),
  index = c("integer", "double", "character"),
  helper = c("inline", "helper"),
  style = c("scalar", "vector")
)

dataLength <- 500L

# A row makes passes over the data X. VALUE is its `formula`, applied to the `operands` of element i
# or to the `wholeOperands`. A pass is `step` for each i, or `gather` on the VALUES of an apply
# function, or `whole`. Without `gather`, an apply function runs `step` for its effect.
cliffRows <- list(
  squares = list(
    type = c("double", "integer"), attributes = c("none", "dimnames", "ts", "other"), columns = 4L,
    start = quote(total <- 0), eachPass = quote(j <- pass %% 4L + 1L), result = quote(total),
    formula = quote(a^2), operands = alist(a = X[i, j]), wholeOperands = alist(a = X[, j]),
    step = quote(total <- total + VALUE), gather = quote(total <- total + sum(VALUES)),
    whole = quote(total <- total + sum(VALUE))
  ),
  smooth = list(
    type = c("double", "integer"), attributes = c("none", "names", "ts", "other"),
    index = c("integer", "double"), count = quote(length(X) - 1L),
    start = quote(out <- numeric(n)), result = quote(out),
    formula = quote((a + b) / weight), operands = alist(a = X[i], b = X[i + 1L], weight = pass),
    wholeOperands = alist(a = X[1:n], b = X[2:(n + 1L)], weight = pass),
    step = quote(out[i] <- VALUE), gather = quote(out <- VALUES), whole = quote(out <- VALUE)
  ),
  matches = list(
    type = c("double", "integer", "logical", "character"),
    attributes = c("none", "names", "ts", "Date", "factor", "other"),
    start = quote(count <- 0), eachPass = quote(wanted <- X[pass %% n + 1L]), result = quote(count),
    formula = quote(a == b), operands = alist(a = X[i], b = wanted),
    wholeOperands = alist(a = X, b = wanted), prototype = quote(logical(1)),
    step = quote(if (VALUE) count <- count + 1), gather = quote(count <- count + sum(VALUES)),
    whole = quote(count <- count + sum(VALUE))
  ),
  tally = list(
    type = c("integer", "double"), attributes = c("none", "names", "factor", "other"),
    start = quote(counts <- numeric(10)), result = quote(counts),
    formula = quote(a + b), operands = alist(a = counts[X[i]], b = 1),
    wholeOperands = alist(a = counts, b = tabulate(X, 10L)),
    step = quote(counts[X[i]] <- VALUE), whole = quote(counts <- VALUE)
  ),
  update = list(
    type = c("double", "integer"), attributes = c("none", "names", "ts", "Date", "other"),
    eachPass = quote(shift <- pass %% 3L - 1L), result = quote(X),
    formula = quote(a + b), operands = alist(a = X[i], b = shift),
    wholeOperands = alist(a = X, b = shift), step = quote(X[i] <- VALUE), whole = quote(X <- VALUE)
  )
)

`%||%` <- function(x, otherwise) if (is.null(x)) otherwise else x

factorsOf <- function(row) {
  factors <- c(row[c("type", "attributes")], spellingFactors)
  factors$index <- row$index %||% factors$index
  factors
}

isSensible <- function(spelling, row) {
  isNamed <- spelling$attributes %in% c("names", "dimnames")
  isNumber <- spelling$type %in% c("double", "integer")
  all(
    spelling$index != "character" || isNamed && !spelling$loop %in% c("while", "recursion"),
    spelling$style == "scalar" || spelling$loop == "for" && spelling$index == "integer",
    spelling$container != "column" || !isNamed && is.null(row$columns),
    spelling$attributes != "factor" || spelling$type == "integer",
    !spelling$attributes %in% c("ts", "Date") || isNumber
  )
}

# The base, each factor varied alone, and a seeded sample of the other combinations.
spellingsOf <- function(row, combinations = 7L) {
  factors <- factorsOf(row)
  base <- lapply(factors, `[[`, 1L)
  vary <- function(level, factor) {
    spelling <- replace(base, factor, level)
    if (level == "factor") spelling$type <- "integer"
    if (spelling$index == "character") spelling$attributes <- factors$attributes[[2L]]
    spelling
  }
  alone <- Map(function(levels, factor) lapply(levels, vary, factor), factors, names(factors))
  spellings <- Filter(function(it) isSensible(it, row), unique(unlist(alone, FALSE, FALSE)))
  wanted <- length(spellings) + combinations
  while (length(spellings) < wanted) {
    spelling <- lapply(factors, sample, 1L)
    if (isSensible(spelling, row)) spellings <- unique(c(spellings, list(spelling)))
  }
  describe <- function(spelling) {
    changed <- unlist(spelling)[unlist(spelling) != unlist(base)]
    if ("index" %in% names(changed)) changed[["index"]] <- paste0(changed[["index"]], "Index")
    if (length(changed) == 0L) "base" else paste(changed, collapse = ",")
  }
  setNames(spellings, vapply(spellings, describe, ""))
}

cellData <- function(row, spelling) {
  set.seed(1L)
  codes <- sample(10L, dataLength * (row$columns %||% 1L), replace = TRUE)
  x <- switch(spelling$type,
    double = as.numeric(codes), integer = codes, logical = codes > 9L, character = letters[codes]
  )
  if (!is.null(row$columns)) dim(x) <- c(dataLength, row$columns)
  labels <- paste0("id", seq_len(dataLength))
  switch(spelling$attributes,
    none = x,
    names = setNames(x, labels),
    dimnames = `dimnames<-`(x, list(labels, LETTERS[seq_len(ncol(x))])),
    ts = ts(x, start = 2000, frequency = 12),
    Date = .Date(x),
    factor = factor(letters[x], letters[1:10]),
    other = structure(x, unit = "m")
  )
}

filledIn <- function(code, ...) do.call(substitute, list(code, c(list(), ...)))

# The code with `<<-` for each assignment to one of `variables`, or to a part of one.
assigningOutside <- function(code, variables) {
  if (!is.call(code) || identical(code[[1L]], quote(`function`))) {
    return(code)
  }
  if (identical(code[[1L]], quote(`<-`)) && any(all.vars(code[[2L]])[[1L]] == variables)) {
    code[[1L]] <- quote(`<<-`)
  }
  inPart <- function(part) if (missing(part)) part else assigningOutside(part, variables)
  as.call(lapply(code, inPart))
}

# The statements of one pass, with X for the data.
passCode <- function(row, spelling) {
  valueOf <- function(operands) {
    if (spelling$helper == "inline") {
      return(filledIn(row$formula, operands))
    }
    as.call(c(quote(helper), unname(operands)))
  }
  if (spelling$style == "vector") {
    return(list(filledIn(row$whole, VALUE = valueOf(row$wholeOperands))))
  }
  value <- valueOf(row$operands)
  step <- filledIn(row$step, VALUE = value)
  enclosedStep <- assigningOutside(step, all.vars(step))
  one <- if (spelling$index == "integer") 1L else 1
  indices <- switch(spelling$index,
    integer = quote(seq_len(n)),
    double = quote(seq(1, n, by = 1)),
    character = if (is.null(row$columns)) quote(names(X)) else quote(rownames(X))
  )
  lambda <- function(body) call("function", formals(function(i) NULL), body)
  applied <- function(...) {
    each <- lambda(if (is.null(row$gather)) enclosedStep else value)
    values <- as.call(list(as.name(spelling$loop), indices, each, ...))
    filledIn(row$gather %||% quote(VALUES), VALUES = values)
  }
  c(switch(spelling$loop,
    `for` = call("for", quote(i), indices, step),
    `while` = list(
      bquote(i <- .(one)), bquote(while (i <= n) .(call("{", step, bquote(i <- i + .(one)))))
    ),
    sapply = applied(),
    vapply = applied(row$prototype %||% quote(numeric(1))),
    recursion = list(
      call("<-", quote(from), lambda(
        call("{", enclosedStep, bquote(if (i < n) from(i + .(one))))
      )),
      bquote(from(.(one)))
    )
  ))
}

# The definitions of `f`, and of its helper if it has one.
cellCode <- function(row, spelling) {
  pass <- as.call(c(quote(`{`), row$eachPass, passCode(row, spelling)))
  body <- as.call(c(
    quote(`{`), call("<-", quote(n), row$count %||% quote(NROW(X))), row$start,
    bquote(for (pass in seq_len(passes)) .(pass)), row$result
  ))
  if (spelling$container == "global") body <- assigningOutside(body, "X")
  place <- switch(spelling$container, argument = , global = quote(x), quote(data$x))
  parameters <- switch(spelling$container,
    argument = function(passes, x) NULL, global = function(passes) NULL, function(passes, data) NULL
  )
  code <- list(f = call("function", formals(parameters), filledIn(body, X = place)))
  if (spelling$helper == "helper") {
    operands <- rep(as.list(formals(function(a) NULL)), length(row$operands))
    names(operands) <- names(row$operands)
    code$helper <- call("function", as.pairlist(operands), row$formula)
  }
  code
}

# The cell's function after `prepare`; `reset()` gives it fresh data, and `run()` calls it.
instantiate <- function(cell, prepare) {
  world <- new.env(parent = globalenv())
  code <- cellCode(cell$row, cell$spelling)
  if (!is.null(code$helper)) world$helper <- compiler::cmpfun(eval(code$helper, world))
  f <- prepare(eval(code$f, world))
  data <- NULL
  reset <- function() {
    x <- cellData(cell$row, cell$spelling)
    data <<- switch(cell$spelling$container,
      argument = x, global = world$x <- x, list = list(label = "a", x = x),
      column = data.frame(id = seq_along(x), x = x), environment = list2env(list(x = x))
    )
  }
  run <- if (length(formals(f)) == 1L) f else function(passes) f(passes, data)
  list(f = f, reset = reset, run = run)
}

# A spelling asks for more work if it looks elements up by name, or must make names for its result.
extraWork <- function(cell, result) {
  given <- names(cellData(cell$row, cell$spelling))
  if (cell$spelling$index == "character") {
    "looks up by name"
  } else if (length(names(result)) > 1L && !identical(names(result), given)) {
    "makes names"
  } else {
    ""
  }
}

cliffCells <- function() {
  cellsOf <- function(row, rowName) {
    spellings <- spellingsOf(row)
    cells <- lapply(spellings, function(it) list(rowName = rowName, row = row, spelling = it))
    setNames(cells, paste0(rowName, "/", names(spellings)))
  }
  set.seed(13L)
  do.call(c, unname(Map(cellsOf, cliffRows, names(cliffRows))))
}

# The sizes of Fortran's COMMON blocks, from the dump that R/fortran-dump.R reads.

# Whether the dump of a file with this `code` has each member of a block once in a routine.
# EQUIVALENCE lays members over each other, also from an included file, and the members of BLOCK
# DATA or a module are printed within some routine.
hasPlainCommons <- function(code) {
  !any(grepl("equivalence|block\\s*data|^\\s*#?\\s*(use|module|include)\\b", code, perl = TRUE))
}

# A view of each named block in the `lines` of one routine. The dump has its members in order, as
# "static real8 a[6] [value-expr: block.a];". The blank block may differ in size, and is left out.
dumpCommons <- function(lines, locate) {
  pattern <- "^ +static (.*) [\\w$]+((?:\\[[^]]*\\])*) \\[value-expr: ([a-z][\\w$]*)\\.[\\w$]+\\];$"
  members <- capturesOf(pattern, lines)$groups
  describe <- function(block) {
    own <- members[members[, 3L] == block, , drop = FALSE]
    bytes <- commonBytes(own[, 1L], own[, 2L])
    if (!is.na(bytes)) {
      newFortranView(
        paste0(block, "_"), locate(block),
        defined = FALSE, result = "", params = character(), commonBytes = bytes
      )
    }
  }
  Filter(length, lapply(unique(members[, 3L]), describe))
}

# Each member is aligned, as in a C struct. NA if a type is not known, or the size is no integer.
commonBytes <- function(types, extents) {
  if (!all(types %in% setdiff(names(fortranScalars), "void"))) {
    return(NA_integer_)
  }
  alignments <- as.double(sub("^[a-z]+", "", types))
  count <- function(text) {
    prod(as.double(regmatches(text, gregexpr("\\d+(?=\\])", text, perl = TRUE))[[1L]]))
  }
  sizes <- alignments * (1 + startsWith(types, "complex")) * vapply(extents, count, 0)
  roundUp <- function(offset, unit) ceiling(offset / unit) * unit
  end <- 0
  for (i in seq_along(sizes)) end <- roundUp(end, alignments[[i]]) + sizes[[i]]
  end <- roundUp(end, max(alignments))
  if (end >= 1 && end <= .Machine$integer.max) as.integer(end) else NA_integer_
}

# A function that gives the `file` and `line` of a block's first COMMON statement in `source`.
commonLocator <- function(code, source) {
  function(block) {
    line <- grep(paste0("/\\s*\\Q", block, "\\E\\s*/"), code, perl = TRUE)
    list(file = source, line = c(line, NA_integer_)[[1L]])
  }
}

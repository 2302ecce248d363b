asmFields <- function(x) native(.Call(C_inline_asm_fields, x))

asmAccessors <- local({
  fields <- c(
    getAsmString = "asm", getConstraintString = "constraints", hasSideEffects = "hasSideEffects",
    isAlignStack = "isAlignStack", getDialect = "dialect"
  )
  defineAll(lapply(fields, function(field) function(x) asmFields(x)[[field]]))
})

#' Inline assembly
#'
#' `InlineAsm()` makes machine instructions that [createCall()] can call, in any module. The
#' constraints are checked here, and an error about them has the fields `position` and `rule`. The
#' instructions are checked when the module is compiled, and a fault is then an `LLVMFatalError`
#' with the assembler's message. See `vignette("inline-assembly")`.
#'
#' `getAsmString(x)`, `getConstraintString()`, `hasSideEffects()`, `isAlignStack()`, `getDialect()`
#' and [getFunctionType()] read the arguments back, from an `InlineAsm` or a call of one.
#'
#' @section Constraints:
#' Commas part the constraints: first the outputs, then the inputs, then the labels of a
#' [createCallBr()], then the clobbers. With no output the result is void, with one it is that
#' value, and with several a struct of them. Each input is a parameter, and so is each indirect
#' output.
#'
#' | Form | Meaning |
#' |---|---|
#' | `=`, `~`, `!` first | An output, a clobber, a label; anything else is an input |
#' | `*` next | Indirect: the operand is the address of the value |
#' | `&` | An output that is written before all inputs are read |
#' | `%` | May swap places with the next operand |
#' | `r`, `m`, `i`, ... | A register, memory, a constant; other letters depend on the target |
#' | `{eax}` | That register |
#' | `0`, `1`, ... | An input in the same place as that output, counting from 0 |
#' | `^Wx`, `@3abc` | A code of two letters, and one of the given length |
#' | `\|` | Parts alternatives |
#'
#' @param type A [functionType()].
#' @param asm The instructions, as one string or one per line. `$0` is the first operand, and `$$` a
#'   dollar sign.
#' @param constraints A string.
#' @param hasSideEffects Whether the code must run even if its result is unused.
#' @param isAlignStack Whether the stack must be aligned as for a call.
#' @param dialect The syntax, on x86.
#' @param parsed A result of `parseConstraints()`.
#' @param index Which alternative to make current, from 1.
#' @return `parseConstraints()` gives a data frame with a row per constraint:
#'
#'   * `kind`: `"output"`, `"input"`, `"label"` or `"clobber"`;
#'   * `codes`: a list of character vectors, for the current alternative, at first the first;
#'   * `earlyClobber`, `commutative` and `indirect`;
#'   * `matchingInput`: for an output, the row of the input that matches it, or `NA`;
#'   * `alternatives`: a list of the codes of each alternative, empty for a constraint with no `|`.
#' @examples
#' parseConstraints("=&r,0,r|m,~{cc}")
#'
#' if (R.version$arch == "x86_64") {
#'   swap <- InlineAsm(functionType(Int32Type, list(Int32Type)), "bswap $0", "=r,0")
#'   fun <- Function("swapBytes", Int32Type, list(x = Int32Type))
#'   ir <- IRBuilder(fun)
#'   ir$createReturn(ir$createCall(swap, fun$x))
#'   sprintf("%x", run(fun, 0x11223344L))
#' }
#' @eval rdFamily(asmAccessors)
#' @eval rdCompatibility()
#' @export
InlineAsm <- function(type, asm, constraints, hasSideEffects = FALSE, isAlignStack = FALSE,
                      dialect = c("att", "intel")) {
  if (is.character(asm) && length(asm) > 1L && !anyNA(asm)) asm <- paste(asm, collapse = "\n\t")
  if (identical(dialect, c("att", "intel"))) dialect <- "att"
  isIntel <- checkCode(checkString(dialect), c(att = 0L, intel = 1L), "dialect")
  native(.Call(C_new_inline_asm, type, asm, constraints, hasSideEffects, isAlignStack, isIntel))
}

#' @rdname InlineAsm
#' @export
parseConstraints <- function(constraints) {
  if (inherits(constraints, "Value")) constraints <- getConstraintString(constraints)
  columns <- native(.Call(C_parse_constraints, constraints))
  codes <- lapply(columns$alternatives, `[[`, 1L)
  columns$alternatives[lengths(columns$alternatives) == 1L] <- list(list())
  list2DF(c(
    columns["kind"], list(codes = codes), columns[c("earlyClobber", "commutative", "indirect")],
    list(matchingInput = matchingInputs(codes)), columns["alternatives"]
  ))
}

matchingInputs <- function(codes) {
  flat <- as.character(unlist(codes))
  isMatch <- grepl("^[0-9]+$", flat)
  rows <- rep(seq_along(codes), lengths(codes))[isMatch]
  rows[match(seq_along(codes) - 1L, as.numeric(flat[isMatch]))]
}

#' @rdname InlineAsm
#' @export
selectAlternative <- function(parsed, index) {
  if (!is.data.frame(parsed) || !is.list(parsed[["codes"]]) || !is.list(parsed[["alternatives"]])) {
    abortArgument("parsed", "a result of parseConstraints()", parsed)
  }
  counts <- lengths(parsed$alternatives)
  if (!is.numeric(index) || !isTRUE(index %in% seq_len(max(1L, counts)))) {
    abortArgument("index", paste("a position up to", max(1L, counts)), index)
  }
  parsed$codes[counts >= index] <- lapply(parsed$alternatives[counts >= index], `[[`, index)
  parsed$matchingInput <- matchingInputs(parsed$codes)
  parsed
}

# Specialisations: the code for one list of argument types, in the form that src/compile.h reads.

mostSpecialisations <- 32L

specialise <- function(site, arguments) {
  describe <- function(value) if (identical(value, site)) "u" else .Call(C_description, value)
  signature <- vapply(arguments, describe, "")
  known <- .Call(C_specialisations, site, NULL)
  for (other in known) {
    signature <- widenSignature(signature, other$signature[seq_along(signature)])
  }
  code <- linkSpecialisation(newCompiler(stateOf(site), arguments, signature))
  kept <- known[seq_len(min(length(known), mostSpecialisations - 1L))]
  .Call(C_specialisations, site, c(list(code), kept))
  code
}

# An argument that has once had a fraction is no longer taken for whole ("#"), or each mix of whole
# and other numbers would need code of its own.
widenSignature <- function(signature, other) {
  if (!identical(chartr("#", "d", signature), chartr("#", "d", other))) {
    return(signature)
  }
  widen <- function(one, other) intToUtf8(pmax(utf8ToInt(one), utf8ToInt(other)))
  as.character(mapply(widen, signature, other))
}

recompile <- function(site, code, failure) {
  if (code$usesRandom && (RNGkind()[[2L]] == "Box-Muller" || "user-supplied" %in% RNGkind())) {
    reason <- "the call has to start over, which this kind of random number generator cannot"
    abortUnsupported(reason, quote(RNGkind()))
  }
  compiler <- code$compiler
  others <- .Call(C_specialisations, site, NULL)
  others <- others[!vapply(others, function(other) identical(other$compiler, compiler), NA)]
  .Call(C_specialisations, site, others)
  askCompiler(compiler, .Call(C_learn, compiler$pointer, failure$site, failure$observed))
  code <- linkSpecialisation(compiler)
  .Call(C_specialisations, site, c(list(code), others))
  code
}

linkSpecialisation <- function(compiler) {
  code <- askCompiler(compiler, .Call(C_generate_code, compiler$pointer))
  afterAllocating(NULL)
  list(
    entry = code$entry, writeBack = code$writeBack,
    constants = lapply(code$constants, linkConstant, environment(compiler$f)),
    signature = compiler$signature, inputFunctions = compiler$inputFunctions,
    globals = compiler$globals, functions = compiler$functions, unbound = compiler$unbound,
    usesRandom = code$usesRandom, warns = code$warns, compiler = compiler
  )
}

linkConstant <- function(constant, home) {
  if (is.null(constant$source)) {
    return(constant$value)
  }
  head <- str2lang(constant$source)
  meaning <- eval(head, asNamespace("stats"))
  if (is.null(constant$names)) {
    return(meaning)
  }
  # R looks for methods from where the user's function is, so that is where the call is made.
  scope <- list2env(list(`<-` = `<-`, quote = quote), parent = home)
  if (is.name(head)) assign(as.character(head), meaning, scope) else head <- meaning
  makeTemplate(constant, head, scope)
}

# A call with NULL, or the user's own variable, in the place of each value.
makeTemplate <- function(constant, head, scope) {
  if (constant$replaces) head <- as.name(sub("<-$", "", as.character(head)))
  if (constant$replaces && !nzchar(constant$symbols[[1L]])) constant$symbols[[1L]] <- "x"
  arguments <- lapply(constant$symbols, function(symbol) if (nzchar(symbol)) as.name(symbol))
  arguments[constant$empty] <- alist(. = ) # nolint: spaces_inside_linter.
  if (any(nzchar(constant$names))) names(arguments) <- constant$names
  list(as.call(c(head, arguments)), scope, constant$replaces, constant$isOutput, constant$echoes)
}

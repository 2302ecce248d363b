#' Read and write IR
#'
#' `parseIR()` reads a module from IR text or bitcode, and `readBitcode()` from bitcode.
#' `parseAssembly()` can also add text to an existing module. `writeBitcode()` saves a valid
#' module; it is the way to keep one between sessions.
#'
#' IR from older versions of LLVM loads, typed pointers included. Bitcode is first read in a child
#' process, so a damaged file is only an error. Brackets may be nested 500 deep.
#'
#' Bad input raises a `ParseIRError`. For text it has the fields `lineNum` (from 1), `colNum` (from
#' 0; the message counts from 1), and `filename` or `IR`.
#'
#' @param content,code,src The path of a file, or a raw vector of its bytes. With `asText`, lines
#'   of IR.
#' @param context An [LLVMContext()], by default the global one.
#' @param asText Whether the input is IR and not a path: by default, if it is wrapped in [I()] or
#'   has several lines.
#' @param opaquePointers Unused: pointers are always opaque.
#' @param module A `Module`.
#' @param to The path to write. An existing file is replaced only once the new one is complete.
#' @return A `Module`. `writeBitcode()` gives a raw vector, or with `to` that path, invisibly.
#' @examples
#' mod <- parseIR(I("define i32 @answer() { ret i32 42 }"))
#' copy <- readBitcode(writeBitcode(mod))
#' run(copy$answer)
#' @export
parseIR <- function(content, context = NULL, asText = isText(content), opaquePointers = TRUE) {
  readingIR(content, asText, "content", function(bytes, name) {
    .Call(C_read_module, bytes, name, contextOr(context), FALSE)
  })
}

#' @rdname parseIR
#' @export
parseAssembly <- function(code, module = NULL, context = NULL, asText = isText(code)) {
  if (is.null(module)) {
    return(parseIR(code, context, asText))
  }
  readingIR(code, asText, "code", function(bytes, name) .Call(C_extend_module, bytes, name, module))
  module
}

#' @rdname parseIR
#' @export
readBitcode <- function(src, context = NULL) {
  readingIR(src, FALSE, "src", function(bytes, name) {
    .Call(C_read_module, bytes, name, contextOr(context), TRUE)
  })
}

#' @rdname parseIR
#' @export
writeBitcode <- function(module, to = character()) {
  bytes <- native(.Call(C_module_bitcode, getModule(module)))
  if (length(to) == 0L) bytes else writeBytes(bytes, to, "to")
}

isText <- function(x) {
  hasLines <- function() length(x) > 1L || any(grepl("\n", x, useBytes = TRUE))
  is.character(x) && (inherits(x, c("AsIs", "ModuleDisplay")) || hasLines())
}

# Calls `read(bytes, name)`, and adds to a parse error where the input came from.
readingIR <- function(input, asText, argument, read) {
  origin <- list()
  if (is.raw(input)) {
    result <- read(input, "<raw>")
  } else if (checkFlag(asText)) {
    if (!is.character(input) || anyNA(input)) abortArgument(argument, "lines of IR", input)
    origin$IR <- paste(enc2utf8(as.vector(input)), collapse = "\n")
    result <- read(charToRaw(origin$IR), "<text>")
  } else {
    origin$filename <- input
    result <- read(readBytes(input, argument), input)
  }
  if (is.expression(result)) raiseNative(c(result, origin)) else afterAllocating(result)
}

# One module, in a context of its own, from files that clang has just written.
linkBitcodeFiles <- function(files, id) {
  afterAllocating(native(.Call(C_link_bitcode, lapply(files, readBytes, "files"), id)))
}

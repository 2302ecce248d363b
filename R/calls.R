#' Build calls, and handle exceptions
#'
#' `createCall()` builds a call. A routine of another module is first declared in this one; give
#' both modules to the engine.
#'
#' `createInvoke()` builds a call that ends its block: it goes on at `normal`, or at `unwind` if a
#' C++ exception is thrown. That block starts with `createLandingPad()`, and may pass the exception
#' on with `createResume()`. A routine with landing pads needs a personality, which for C++ is
#' `__gxx_personality_v0`. R's errors are not exceptions, and no landing pad sees them.
#'
#' @param builder An [IRBuilder()].
#' @param fun A `Function`, a pointer to one, or [InlineAsm()].
#' @param ...,.args The arguments. An R scalar becomes a constant of its parameter's type, and
#'   `NULL` a null pointer.
#' @param id A name for the result.
#' @param .type The [functionType()] of a pointer whose pointee is not known.
#' @param bundles Operand bundles, as in `list(tag = list(values))`.
#' @param normal,unwind Blocks.
#' @param type The type of the pad's value: by default a struct of the exception and an i32.
#' @param clauses A list of the `type_info` globals to catch, with `NULL` for any exception. A
#'   constant array is a filter.
#' @param cleanup Whether the pad is entered even if no clause takes the exception.
#' @param value The value of a landing pad.
#' @param personality A `Function`.
#' @return The new instruction; see [call-sites]. `getPersonalityFn()` gives `NULL` for none.
#' @examples
#' mod <- Module()
#' cosine <- Function("cos", DoubleType, list(DoubleType), mod)
#' fun <- Function("f", DoubleType, list(x = DoubleType), mod)
#' ir <- IRBuilder(fun)
#' ir$createReturn(ir$createCall(cosine, fun$x))
#' run(fun, 0)
#'
#' # The same, but -1 if the callee throws.
#' careful <- Function("careful", DoubleType, list(x = DoubleType), mod)
#' setPersonalityFn(careful, Function("__gxx_personality_v0", Int32Type, list(), mod, TRUE))
#' bb <- Block(careful, c("entry", "done", "caught"))
#' ir <- IRBuilder(bb$entry)
#' result <- ir$createInvoke(fun, careful$x, normal = bb$done, unwind = bb$caught)
#' ir$setInsertBlock(bb$done)
#' ir$createReturn(result)
#' ir$setInsertBlock(bb$caught)
#' ir$createLandingPad(clauses = list(NULL))
#' ir$createReturn(-1)
#' verifyModule(mod)
#' @eval rdCompatibility()
#' @export
createCall <- function(builder, fun, ..., .args = list(...), id = "", .type = NULL,
                       bundles = NULL) {
  native(if (is.null(bundles)) {
    .Call(C_build_call, builder, fun, .args, id, .type)
  } else {
    .Call(C_build_call_site, builder, fun, .args, id, .type, taggedBundles(bundles), NULL)
  })
}

taggedBundles <- function(bundles) {
  tags <- names(bundles)
  if (length(bundles) > 0L && (!is.list(bundles) || is.null(tags) || !all(nzchar(tags)))) {
    abortArgument("bundles", "a list that is named by tag", bundles)
  }
  Map(list, tags, as.list(bundles))
}

#' @rdname createCall
#' @export
createInvoke <- function(builder, fun, ..., normal = NULL, unwind = NULL, .args = list(...),
                         id = "", .type = NULL, bundles = NULL) {
  targets <- list("invoke", normal, unwind)
  native(.Call(C_build_call_site, builder, fun, .args, id, .type, taggedBundles(bundles), targets))
}

#' @rdname createCall
#' @export
createLandingPad <- function(builder, type = NULL, clauses = list(),
                             cleanup = length(clauses) == 0L, id = "") {
  native(.Call(C_build_landing_pad, builder, type, clauses, cleanup, id))
}

#' @rdname createCall
#' @export
createResume <- function(builder, value) native(.Call(C_build_resume, builder, value))

#' @rdname createCall
#' @export
getPersonalityFn <- function(fun) native(.Call(C_personality, fun))

#' @rdname createCall
#' @export
setPersonalityFn <- function(fun, personality) {
  native(.Call(C_set_personality, fun, personality))
  invisible(fun)
}

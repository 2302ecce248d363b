tailKinds <- c(None = 0L, Tail = 1L, MustTail = 2L, NoTail = 3L)

callTests <- local({
  ofTailKind <- function(...) {
    kinds <- tailKinds[c(...)]
    function(x) getTailCallKind(x) %in% kinds
  }
  defineAll(list(
    isCall = function(x) llvmISA(x, "CallInst"),
    isInvoke = function(x) llvmISA(x, "InvokeInst"),
    isCallBr = function(x) llvmISA(x, "CallBrInst"),
    isInlineAsm = function(x) inherits(getCalledValue(x), "InlineAsm"),
    isIndirectCall = function(x) !inherits(getCalledValue(x), c("Constant", "InlineAsm")),
    isTailCall = ofTailKind("Tail", "MustTail"),
    isMustTailCall = ofTailKind("MustTail"),
    isNoTailCall = ofTailKind("NoTail")
  ))
})

#' Call sites
#'
#' These work alike on the three kinds of `CallBase`: `CallInst`, `InvokeInst` and `CallBrInst`.
#' See also [call-operands], [call-attributes], [createCallBr()] and [getCallingConv()].
#'
#' `isCall(x)`, `isInvoke()` and `isCallBr()` tell the kind of any value. `isInlineAsm()` and
#' `isIndirectCall()` test what a call calls, and `isTailCall()`, `isMustTailCall()` and
#' `isNoTailCall()` its marker.
#'
#' `setCalledFunction()` gives the call the type and the calling convention of its new callee, and
#' declares a routine of another module first. The call keeps its attributes, so remove any that
#' the new callee does not live up to. `mutateFunctionType()` changes only the type. A result that
#' is in use cannot change its type.
#'
#' @param call,obj,x A call. `getFunctionType()` also takes a `Function` or an `InlineAsm`; the
#'   destinations are those of an invoke.
#' @param asFunction Whether to give `NULL`, and not the called value, unless that is a `Function`.
#' @param fun A `Function`, a pointer to one, or an `InlineAsm`.
#' @param check Whether to refuse a callee that takes other arguments. If not, put them right with
#'   [setArgument()]: until then the module does not verify.
#' @param type A [functionType()].
#' @param val Whether the call has the `tail` marker.
#' @param kind `"None"`, `"Tail"`, `"MustTail"` or `"NoTail"`, or their numbers, 0 to 3.
#' @param dest A block.
#' @param block A block, or for `getLandingPadInst()` an invoke.
#' @param ... Unused.
#' @return `getCaller()` gives the `Function` that holds the call, and `getLandingPadInst()` the
#'   `landingpad` that starts a block; each gives `NULL` if there is none.
#' @examples
#' mod <- parseIR(I(c(
#'   "declare double @sin(double)", "declare double @cos(double)",
#'   "define double @f(double %x) { %y = tail call double @sin(double %x)", "ret double %y }"
#' )))
#' call <- getInstructions(mod$f)[[1]]
#' getCalledFunction(call)
#' isTailCall(call)
#' setCalledFunction(call, mod$cos, check = TRUE)
#' run(mod$f, 0)
#' @eval rdFamily(callTests)
#' @eval rdCompatibility()
#' @name call-sites
NULL

#' @rdname call-sites
#' @export
getCalledValue <- function(call) native(.Call(C_callee, call))

#' @rdname call-sites
#' @export
getCalledFunction <- function(obj, asFunction = FALSE, ...) {
  callee <- native(.Call(C_callee, obj))
  if (missing(asFunction) || !checkFlag(asFunction) || inherits(callee, "Function")) callee
}

#' @rdname call-sites
#' @export
setCalledFunction <- function(obj, fun, check = FALSE) {
  native(.Call(C_set_callee, obj, fun, check))
  invisible(obj)
}

#' @rdname call-sites
#' @export
getCaller <- function(call) {
  getCalledValue(call)
  functionOf(call)
}

#' @rdname call-sites
#' @export
getFunctionType <- function(x) {
  switch(class(x)[[1L]],
    Function = signatureOf(x),
    InlineAsm = asmFields(x)$type,
    native(.Call(C_call_signature, x))
  )
}

#' @rdname call-sites
#' @export
mutateFunctionType <- function(call, type) {
  native(.Call(C_set_call_signature, call, type))
  invisible(call)
}

#' @rdname call-sites
#' @export
getTailCallKind <- function(x) native(.Call(C_tail_kind, x))

#' @rdname call-sites
#' @export
setTailCallKind <- function(call, kind) {
  native(.Call(C_set_tail_kind, call, checkCode(kind, tailKinds)))
  invisible(call)
}

#' @rdname call-sites
#' @export
setTailCall <- function(call, val = TRUE) setTailCallKind(call, as.integer(checkFlag(val)))

#' @rdname call-sites
#' @export
getNormalDest <- function(x) native(.Call(C_invoke_targets, x))[[1L]]

#' @rdname call-sites
#' @export
getUnwindDest <- function(x) native(.Call(C_invoke_targets, x))[[2L]]

#' @rdname call-sites
#' @export
setNormalDest <- function(x, dest) {
  native(.Call(C_set_invoke_target, x, FALSE, dest))
  invisible(x)
}

#' @rdname call-sites
#' @export
setUnwindDest <- function(x, dest) {
  native(.Call(C_set_invoke_target, x, TRUE, dest))
  invisible(x)
}

#' @rdname call-sites
#' @export
getLandingPadInst <- function(block, ...) {
  first <- getFirstNonPHI(if (inherits(block, "InvokeInst")) getUnwindDest(block) else block)
  if (inherits(first, "LandingPadInst")) first
}

#' @rdname call-sites
#' @export
isLandingPad <- function(block) !is.null(getLandingPadInst(block))

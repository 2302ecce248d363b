#' Wrap a routine for `.Call()`
#'
#' `mkCallProxy()` adds a routine that takes and returns R objects, and calls `fun`. Use it for IR
#' that you will save or compile into a package; to call a routine now, [makeRFunction()] is simpler
#' and checks more.
#'
#' Numbers are converted as in C. A pointer to double, i32 or i8 takes a double, integer or raw
#' vector, which is not copied; a `StringType` takes a string; and any other pointer takes an
#' external pointer. Anything else is an R error when the proxy runs.
#'
#' @param fun A `Function` whose parameters and result are numbers or pointers.
#' @param name The name of the new routine.
#' @param mod The `Module` to add it to.
#' @return The new `Function`.
#' @examples
#' mod <- parseIR(I("define double @half(double %x) { %y = fmul double %x, 0.5 ret double %y }"))
#' proxy <- mkCallProxy(mod$half)
#' .Call(getPointerToFunction(proxy, ExecutionEngine(mod))@ref, 9)
#' @eval rdCompatibility()
#' @export
mkCallProxy <- function(fun, name = paste0("R_", getName(fun)), mod = getModule(fun)) {
  types <- lapply(getParameters(checkClass(fun, "Function")), getType)
  result <- getFunctionReturnType(fun)
  for (type in c(types, result)) {
    if (!typeKind(type) %in% c("Void", "Float", "Double", "Integer", "Pointer")) {
      abortLLVM("LLVMUnsupportedError", paste0("A proxy cannot pass a ", typeLabel(type), "."))
    }
  }
  if (!is.null(lookupGlobal(mod, name))) abortArgument("name", "a name that is not taken", name)
  proxy <- Function(name, SEXPType, `names<-`(rep(list(SEXPType), length(types)), names(fun)), mod)
  ir <- IRBuilder(Block(proxy, "entry"))
  arguments <- Map(function(object, type) proxyArgument(ir, object, type), proxy[], types)
  createReturn(ir, proxyResult(ir, createCall(ir, fun, .args = unname(arguments)), result))
  proxy
}

# Calls a routine of R's API, which is declared with the types of the arguments if it is new.
callR <- function(ir, name, result, ...) {
  module <- getModule(ir)
  routine <- lookupGlobal(module, name)
  if (is.null(routine)) {
    routine <- Function(name, result, lapply(list(...), getType), module, name == "Rf_error")
  }
  createCall(ir, routine, ...)
}

loadFromR <- function(ir, name) {
  variable <- lookupGlobal(getModule(ir), name)
  if (is.null(variable)) variable <- createGlobalVariable(name, getModule(ir), SEXPType)
  createLoad(ir, variable, type = SEXPType)
}

# Emits `action` for when the condition holds, and goes on in a new block for when it does not.
leaveIf <- function(ir, condition, action) {
  proxy <- as(ir, "Function")
  leave <- Block(proxy, "leave")
  onward <- Block(proxy, "onward")
  createCondBr(ir, condition, leave, onward)
  setInsertBlock(ir, leave)
  force(action)
  setInsertBlock(ir, onward)
}

failIf <- function(ir, condition, expected) {
  leaveIf(ir, condition, {
    callR(ir, "Rf_error", VoidType, createGlobalString(ir, paste("an argument must be", expected)))
    createUnreachable(ir)
  })
}

proxyArgument <- function(ir, object, type) {
  if (!isPointerType(type)) {
    return(proxyNumber(ir, object, type))
  }
  if (inherits(type, "SEXPType")) {
    return(object)
  }
  requireType <- function(code, expected) {
    failIf(ir, createICmp(ir, ICMP_NE, callR(ir, "TYPEOF", Int32Type, object), code), expected)
  }
  if (inherits(type, "StringType")) {
    requireType(16L, "a string")
    failIf(ir, createIsNull(ir, callR(ir, "Rf_length", Int32Type, object)), "a string")
    first <- callR(ir, "STRING_ELT", SEXPType, object, createConstant(ir, 0L, Int64Type))
    return(callR(ir, "Rf_translateCharUTF8", StringType, first))
  }
  pointee <- knownPointee(type)
  access <- switch(if (is.null(pointee)) "unknown" else typeLabel(pointee),
    double = list("REAL", 14L, "a double vector"),
    i32 = list("INTEGER", 13L, "an integer vector"),
    i8 = list("RAW", 24L, "a raw vector"),
    list("R_ExternalPtrAddr", 22L, "an external pointer")
  )
  requireType(access[[2L]], access[[3L]])
  callR(ir, access[[1L]], type, object)
}

proxyNumber <- function(ir, object, type) {
  bits <- if (isIntegerType(type)) getIntegerBitWidth(type) else Inf
  if (bits == 1L) {
    return(createIsNotNull(ir, callR(ir, "Rf_asLogical", Int32Type, object)))
  }
  if (bits <= 32L) {
    return(createIntCast(ir, callR(ir, "Rf_asInteger", Int32Type, object), type))
  }
  number <- callR(ir, "Rf_asReal", DoubleType, object)
  switch(typeKind(type),
    Integer = createFPToSI(ir, number, type),
    Float = createFPTrunc(ir, number, type),
    number
  )
}

proxyResult <- function(ir, value, type) {
  if (isVoidType(type)) {
    return(loadFromR(ir, "R_NilValue"))
  }
  if (inherits(type, "SEXPType")) {
    return(value)
  }
  if (inherits(type, "StringType")) {
    leaveIf(ir, createIsNull(ir, value), createReturn(ir, loadFromR(ir, "R_NilValue")))
    return(callR(ir, "Rf_mkString", SEXPType, value))
  }
  if (isPointerType(type)) {
    null <- loadFromR(ir, "R_NilValue")
    return(callR(ir, "R_MakeExternalPtr", SEXPType, value, null, null))
  }
  bits <- if (isIntegerType(type)) getIntegerBitWidth(type) else Inf
  if (bits <= 32L) {
    maker <- if (bits == 1L) "Rf_ScalarLogical" else "Rf_ScalarInteger"
    return(callR(ir, maker, SEXPType, createIntCast(ir, value, Int32Type, isSigned = bits > 1L)))
  }
  callR(ir, "Rf_ScalarReal", SEXPType, switch(typeKind(type),
    Integer = createSIToFP(ir, value, DoubleType),
    Float = createFPExt(ir, value, DoubleType),
    value
  ))
}

#' Make a routine
#'
#' `Function()` adds a routine to a module. It is a declaration until it has a [Block()]. If the
#' module has a routine of that name, that one is returned. `Routine()` is another name for it.
#' `declareFunction()` declares a routine that is defined elsewhere, and `simpleFunction()` makes a
#' routine along with its first block and a builder.
#'
#' `fun$x`, `fun[["x"]]` and `fun[[1]]` give a parameter, and `names(fun) <- ...` renames them all.
#'
#' @param name,.name The routine's name.
#' @param retType The type of its result. `StringType` is recorded in the module's metadata, as
#'   `addStringTypeReturn()` does for an existing routine.
#' @param paramTypes,.types A type, or a list of types or of values whose types to take. The list's
#'   names name the parameters. A struct is passed by value: its parameter is a `byval` pointer.
#' @param module,mod A `Module`.
#' @param varArgs Whether more arguments may follow.
#' @param ... For `Function()`, attributes as in [setFuncAttributes()]. For `simpleFunction()`, the
#'   parameter types; unnamed ones are called `a`, `b` and so on.
#' @param def `list(result, parameter, ...)` or `list(returnType =, params =)`. An element named
#'   `...` makes the routine variadic.
#' @param linkage See [setLinkage()].
#' @param .createLocalVars Whether to copy each parameter into a local variable, in `vars`.
#' @param fun A `Function`.
#' @return A `Function`. `simpleFunction()` gives `list(ir, params, vars, module, fun, block)`.
#' @examples
#' mod <- Module()
#' Function("scale", VoidType, list(x = DoublePtrType, n = Int32Type), mod, FALSE, "NoUnwind")
#' declareFunction(list(Int32Type, StringType, ... = TRUE), "printf", mod)
#'
#' parts <- simpleFunction("plus", DoubleType, DoubleType, DoubleType)
#' with(parts, ir$createReturn(ir$binOp(FAdd, params$a, params$b)))
#' run(parts$fun, 1, 2)
#' @eval rdCompatibility()
#' @export
Function <- function(name, retType, paramTypes = list(), module = Module(), varArgs = FALSE, ...) {
  names <- if (is.list(paramTypes)) names(paramTypes)
  native(.Call(C_new_function, name, retType, paramTypes, names, module, varArgs, list(...)))
}

#' @rdname Function
#' @export
Routine <- Function

#' @rdname Function
#' @export
declareFunction <- function(def, name, mod, linkage = ExternalLinkage) {
  if (isS4(fromRef(def)) && !is.list(def)) def <- list(def)
  if (!is.list(def) || length(def) == 0L) abortArgument("def", "a list of types", def)
  if ("returnType" %in% names(def)) {
    def <- c(def["returnType"], def[["params"]], def[names(def) == "..."])
  }
  isDots <- seq_along(def) %in% which(names(def) == "...")
  native(.Call(C_check_linkage, linkage))
  fun <- Function(name, def[[1L]], def[!isDots][-1L], mod, any(isDots))
  if (!missing(linkage)) setLinkage(fun, linkage)
  fun
}

#' @rdname Function
#' @export
simpleFunction <- function(.name, retType = VoidType, ..., .types = list(...), module = Module(),
                           .createLocalVars = FALSE) {
  if (!is.list(.types)) .types <- list(.types)
  given <- c(names(.types), character(length(.types)))[seq_along(.types)]
  names(.types) <- ifelse(nzchar(given), given, make.unique(rep_len(letters, length(.types))))
  withLocals <- checkFlag(.createLocalVars)
  fun <- Function(.name, retType, .types, module)
  block <- Block(fun, "entry")
  ir <- IRBuilder(block)
  params <- getParameters(fun)
  copy <- function(param) {
    variable <- createLocalVariable(ir, getType(param), paste0(getName(param), ".addr"))
    createStore(ir, param, variable)
    variable
  }
  vars <- if (withLocals) lapply(params, copy) else list()
  list(ir = ir, params = params, vars = vars, module = module, fun = fun, block = block)
}

#' @rdname Function
#' @export
addStringTypeReturn <- function(fun, mod = getModule(fun)) {
  invisible(native(.Call(C_note_string_result, fun, mod)))
}

callingConventions <- c(
  C = 0L, Fast = 8L, Cold = 9L, GHC = 10L, HiPE = 11L, AnyReg = 13L, PreserveMost = 14L,
  PreserveAll = 15L, Swift = 16L, CXX_FAST_TLS = 17L, Tail = 18L, SwiftTail = 20L,
  PreserveNone = 21L, X86_StdCall = 64L, X86_FastCall = 65L, ARM_APCS = 66L, ARM_AAPCS = 67L,
  ARM_AAPCS_VFP = 68L, X86_ThisCall = 70L, PTX_Kernel = 71L, PTX_Device = 72L, SPIR_FUNC = 75L,
  SPIR_KERNEL = 76L, X86_64_SysV = 78L, Win64 = 79L, X86_VectorCall = 80L, AMDGPU_KERNEL = 91L
)

asCallingConv <- function(conv) {
  number <- if (is.character(conv)) {
    callingConventions[match(tolower(checkString(conv)), tolower(names(callingConventions)))]
  } else if (is.numeric(conv)) {
    as.vector(conv)
  }
  if (length(number) != 1L || !(number %in% 0:1023)) {
    abortArgument("conv", "a calling convention's number or name, such as \"Fast\"", conv)
  }
  name <- c(names(callingConventions)[callingConventions == number], paste0("cc", number))[[1L]]
  withClass(`names<-`(as.integer(number), name), "CallingConv")
}

#' A routine's signature
#'
#' @param fun,obj A `Function` or a function type. `getReturnType()`, `getCallingConv()` and
#'   `setCallingConv()` also take a call.
#' @param addNames Whether to name the list.
#' @param conv A calling convention, by its number in IR (0 C, 8 fast, 9 cold) or its name. A
#'   routine's direct calls change with it.
#' @param ... Unused.
#' @return `getParameters()` and `getFunctionArgs()` give a `ParameterList` of `Argument`s, or the
#'   parameter types of a function type. `getFunctionReturnType()` is `getReturnType()`, but knows
#'   `StringType` from a plain pointer.
#' @examples
#' fun <- Function("greet", StringType, list(name = StringType, times = Int32Type))
#' names(getParameters(fun))
#' getFunctionReturnType(fun)
#' setCallingConv(fun, "Fast")
#' getCallingConv(fun)
#' @eval rdCompatibility()
#' @export
getParameters <- function(fun, addNames = TRUE, ...) {
  if (class(fromRef(fun))[[1L]] == "FunctionType") {
    return(native(.Call(C_signature_parts, fun))[-1L])
  }
  parameters <- native(.Call(C_function_parameters, fun))
  names(parameters) <- if (missing(addNames) || checkFlag(addNames)) valueNames(parameters)
  withClass(parameters, "ParameterList")
}

#' @rdname getParameters
#' @export
getFunctionArgs <- getParameters

signatureOf <- function(fun) {
  if (is(fromRef(fun), "Type")) fun else native(.Call(C_function_signature, fun))
}

#' @rdname getParameters
#' @export
getFunctionReturnType <- function(fun) native(.Call(C_signature_parts, signatureOf(fun)))[[1L]]

#' @rdname getParameters
#' @export
getReturnType <- function(obj, ...) {
  type <- if (is(obj, "CallBase")) getType(obj) else getFunctionReturnType(obj)
  if (is(type, "StringType")) pointerType(getElementType(type)) else type
}

#' @rdname getParameters
#' @export
isVarArg <- function(fun) native(.Call(C_is_variadic_type, signatureOf(fun)))

#' @rdname getParameters
#' @export
getCallingConv <- function(fun) asCallingConv(native(.Call(C_calling_convention, fun)))

#' @rdname getParameters
#' @export
setCallingConv <- function(fun, conv) {
  invisible(native(.Call(C_set_calling_convention, fun, as.vector(asCallingConv(conv)))))
}

parameterAt <- function(fun, i) {
  exact <- if (is.character(i)) native(.Call(C_function_parameter, fun, i))
  if (!is.null(exact)) {
    return(exact)
  }
  parameters <- native(.Call(C_function_parameters, fun))
  position <- if (is.character(i)) pmatch(i, names(parameters)) else if (is.numeric(i)) i
  if (length(position) != 1L || !(position %in% seq_along(parameters))) {
    known <- ifelse(nzchar(names(parameters)), names(parameters), seq_along(parameters))
    abortArgument("i", paste0("a parameter of `", getName(fun), "` (", toString(known), ")"), i)
  }
  parameters[[position]]
}

setMethod("$", "Function", function(x, name) parameterAt(x, name))

setMethod("[[", "Function", function(x, i, j, ...) parameterAt(x, i))

setMethod("[", "Function", function(x, i, j, ..., drop = TRUE) {
  parameters <- native(.Call(C_function_parameters, x))
  if (missing(i)) {
    return(parameters)
  }
  if (is.character(i)) sapply(i, parameterAt, fun = x, simplify = FALSE) else pick(parameters, i)
})

setMethod("names", "Function", function(x) {
  as.character(names(native(.Call(C_function_parameters, x))))
})

setMethod("names<-", "Function", function(x, value) {
  native(.Call(C_rename_parameters, getParameters(x), value))
  x
})

setMethod("names", "ParameterList", function(x) valueNames(x))

setMethod("names<-", "ParameterList", function(x, value) {
  native(.Call(C_rename_parameters, x, value))
  `attr<-`(x, "names", valueNames(x))
})

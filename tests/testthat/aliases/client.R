# Written as for Rllvm. The tests install it with each way of depending on that package.

setClass("Kernel", contains = "Function", representation(label = "character"))

setGeneric("arity", function(x) standardGeneric("arity"))
setMethod("arity", "Function", function(x) length(getParameters(x)))
setMethod("getName", "Kernel", function(obj, ...) paste(obj@label, callNextMethod()))

scaler <- function(factor) {
  type <- Rllvm:::guessType(factor)
  fun <- Function("scale", DoubleType, list(x = type))
  ir <- IRBuilder(Block(fun, deparse(quote(if (x) {
    y
  }))))
  ir$createReturn(ir$binOp(Rllvm::FMul, fun$x, factor))
  new("Kernel", fun, label = "kernel")
}

report <- function() {
  kernel <- scaler(3)
  list(arity(kernel), getName(kernel), run(kernel, 2), names(getBlocks(kernel)))
}

# as() between handles, and to and from R's values.

functionOf <- function(from) native(.Call(C_value_function, from))

for (class in c("Value", "IRBuilder")) setAs(class, "Module", function(from) getModule(from))
for (class in c("Value", "IRBuilder", "Module", "Type")) {
  setAs(class, "LLVMContext", function(from) getContext(from))
}
for (class in c("Argument", "BasicBlock", "Instruction")) setAs(class, "Function", functionOf)
for (class in c("logical", "integer", "numeric")) {
  setAs(class, "Value", function(from) createConstant(NULL, from))
}
for (class in c("character", "integer", "numeric")) {
  setAs(class, "CallingConv", function(from) asCallingConv(from))
}
rm(class)

setAs("IRBuilder", "BasicBlock", function(from) getInsertBlock(from))
setAs("IRBuilder", "Function", function(from) functionOf(getInsertBlock(from)))

setAs("Module", "character", function(from) native(.Call(C_module_text, from)))
setAs("Type", "character", function(from) native(.Call(C_type_text, from)))
setAs("Value", "character", function(from) valueText(from))
setAs("ConstantDataSequential", "character", function(from) getAsCString(from))
setAs("Function", "character", function(from) {
  # A block prints its label first; printing by instruction would number the function each time.
  instructionText <- function(block) sub("^\n?[^ ][^\n]*\n|^\n", "", valueText(block))
  blocks <- unclass(getBlocks(from))
  text <- function(block) sub("\n$", "", instructionText(block))
  vapply(blocks, text, "", USE.NAMES = length(blocks) > 0L)
})
setAs("ConstantInt", "integer", function(from) as.integer(getValue(from)))

setAs("Function", "function", function(from) makeRFunction(from))
setAs("Module", "ExecutionEngine", function(from) ExecutionEngine(from))

setAs("character", "NativeSymbol", function(from) dlsym(from))
setAs("externalptr", "NativeSymbol", function(from) nativeSymbol(from))
setAs("NativeSymbolInfo", "NativeSymbol", function(from) nativeSymbol(symbolAddress(from)))
setAs("NativeSymbolInfo", "character", function(from) from$name)

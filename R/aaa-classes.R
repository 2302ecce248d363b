# Every S4 class, parents first. The aaa- files are read before the others, which add methods.

setClass("RNativeReference", representation(ref = "externalptr"))
setClass("SymbolicConstant", contains = "integer", representation(names = "character"))
setClass("ParameterList", contains = "list")
setClass("ModuleDisplay", contains = "character")
setClass("AssemblerCode", contains = "character")
setClass("IntrinsicID", contains = "integer")
setClass("EdgeMatrix", contains = "matrix")
setClass("TikzEdges", contains = "character")
setOldClass(c("BasicBlockList", "list"))
setOldClass("ExecutionEngineFunction")
setOldClass("NativeSymbol")
setOldClass("NativeSymbolInfo")

subclasses <- list(
  SymbolicConstant = "EnumValue",
  EnumValue = "CallingConv",
  RNativeReference = "RCReference",
  RCReference = "RC++Reference",
  `RC++Reference` = c(
    "LLVMContext", "Module", "Type", "Value", "Use", "IRBuilder", "ExecutionEngine", "LLJIT",
    "LLJITSymbolAddress", "NativeFunctionPointer", "NativeGlobalVariable", "Metadata",
    "DIBuilder", "DominatorTree", "PostDominatorTree", "Loop", "LoopInfo", "ScalarEvolution"
  ),
  LLJIT = "LazyLLJIT",

  Type = c(
    "ArrayType", "DoubleType", "FunctionType", "IntegerType", "PointerType", "StringType",
    "StructType", "VectorType"
  ),
  VectorType = c("FixedVectorType", "ScalableVectorType"),
  PointerType = "SEXPType",
  SEXPType = paste0(c("LGL", "INT", "REAL", "STR", "VEC", "CHAR"), "SXPType"),

  Value = c("Argument", "BasicBlock", "InlineAsm", "MetadataAsValue", "User"),
  User = c("Constant", "Instruction", "Operator"),
  Operator = c("FPMathOperator", "OverflowingBinaryOperator", "PossiblyExactOperator"),
  Constant = c(
    "BlockAddress", "ConstantAggregate", "ConstantData", "ConstantExpr", "ConstantPtrAuth",
    "DSOLocalEquivalent", "GlobalValue", "NoCFIValue"
  ),
  ConstantAggregate = c("ConstantArray", "ConstantStruct", "ConstantVector"),
  ConstantData = c(
    "ConstantAggregateZero", "ConstantDataSequential", "ConstantFP", "ConstantInt",
    "ConstantPointerNull", "ConstantTargetNone", "ConstantTokenNone", "UndefValue"
  ),
  ConstantDataSequential = c("ConstantDataArray", "ConstantDataVector"),
  UndefValue = "PoisonValue",
  GlobalValue = c("GlobalAlias", "GlobalObject"),
  GlobalObject = c("Function", "GlobalIFunc", "GlobalVariable"),

  Instruction = c(
    "AtomicCmpXchgInst", "AtomicRMWInst", "BinaryOperator", "BranchInst", "CallBase",
    "CatchReturnInst", "CatchSwitchInst", "CleanupReturnInst", "CmpInst", "ExtractElementInst",
    "FenceInst", "FuncletPadInst", "GetElementPtrInst", "IndirectBrInst", "InsertElementInst",
    "InsertValueInst", "LandingPadInst", "PHINode", "ResumeInst", "ReturnInst", "SelectInst",
    "ShuffleVectorInst", "StoreInst", "SwitchInst", "UnaryInstruction", "UnreachableInst"
  ),
  CmpInst = c("FCmpInst", "ICmpInst"),
  FuncletPadInst = c("CatchPadInst", "CleanupPadInst"),
  UnaryInstruction = c(
    "AllocaInst", "CastInst", "ExtractValueInst", "FreezeInst", "LoadInst", "UnaryOperator",
    "VAArgInst"
  ),
  CastInst = paste0(c(
    "AddrSpaceCast", "BitCast", "FPExt", "FPToSI", "FPToUI", "FPTrunc", "IntToPtr", "PtrToAddr",
    "PtrToInt", "SExt", "SIToFP", "Trunc", "UIToFP", "ZExt"
  ), "Inst"),
  CallBase = c("CallBrInst", "CallInst", "InvokeInst"),
  CallInst = "IntrinsicInst",
  IntrinsicInst = c(
    "AssumeInst", "BinaryOpIntrinsic", "ConstrainedFPIntrinsic", "GCProjectionInst",
    "InstrProfInstBase", "MemIntrinsic", "MinMaxIntrinsic", "NoAliasScopeDeclInst",
    "PseudoProbeInst", "VACopyInst", "VAEndInst", "VAStartInst", "VPIntrinsic"
  ),
  BinaryOpIntrinsic = c("SaturatingInst", "WithOverflowInst"),
  ConstrainedFPIntrinsic = "ConstrainedFPCmpIntrinsic",
  GCProjectionInst = c("GCRelocateInst", "GCResultInst"),
  InstrProfInstBase = paste0("InstrProf", c("Cover", "Increment", "ValueProfile"), "Inst"),
  InstrProfIncrementInst = "InstrProfIncrementInstStep",
  MemIntrinsic = c("MemSetInst", "MemTransferInst"),
  MemTransferInst = c("MemCpyInst", "MemMoveInst"),
  VPIntrinsic = c("VPCastIntrinsic", "VPCmpIntrinsic", "VPReductionIntrinsic"),

  Metadata = c("MDNode", "MDString", "ValueAsMetadata"),
  ValueAsMetadata = c("ConstantAsMetadata", "LocalAsMetadata"),
  MDNode = c(
    "DIArgList", "DIAssignID", "DIExpression", "DIGlobalVariableExpression", "DILocation",
    "DIMacroNode", "DINode", "MDTuple"
  ),
  DIMacroNode = c("DIMacro", "DIMacroFile"),
  DINode = c(
    "DIEnumerator", "DIGenericSubrange", "DIImportedEntity", "DILabel", "DIObjCProperty",
    "DIScope", "DISubrange", "DITemplateParameter", "DIVariable", "GenericDINode"
  ),
  DIScope = c(
    "DICommonBlock", "DICompileUnit", "DIFile", "DILocalScope", "DIModule", "DINamespace", "DIType"
  ),
  DILocalScope = c("DILexicalBlockBase", "DISubprogram"),
  DILexicalBlockBase = c("DILexicalBlock", "DILexicalBlockFile"),
  DITemplateParameter = c("DITemplateTypeParameter", "DITemplateValueParameter"),
  DIType = c(
    "DIBasicType", "DICompositeType", "DIDerivedType", "DIStringType", "DISubrangeType",
    "DISubroutineType"
  ),
  DIBasicType = "DIFixedPointType",
  DIVariable = c("DIGlobalVariable", "DILocalVariable")
)

local(for (parent in names(subclasses)) {
  for (name in subclasses[[parent]]) setClass(name, contains = parent, where = topenv())
})

setClass("StructTypeWithNames", contains = "StructType", representation(names = "character"))
setClass("NamedMDNode", contains = "RC++Reference", representation(name = "character"))

# The default prototype of an environment would save all the frames that made it with the package.
setClassWithState <- function(name, parent) {
  setClass(
    name,
    contains = parent, slots = c(state = "environment"), prototype = list(state = emptyenv()),
    where = topenv()
  )
}
setClassWithState("ModuleODSigs", "Module")

# These are descriptions that R holds. LLVM's own object is made from one when it is needed.
described <- c("DataLayout", "Pass", "PassManagerBase", "Target", "TargetMachine", "raw_ostream")
lapply(described, setClassWithState, "RC++Reference")
setClass("FunctionPass", contains = "Pass")
setClass("FunctionPassManager", contains = "PassManagerBase")
setClass("LegacyPassManager", contains = "PassManagerBase")
setClass("raw_string_ostream", contains = "raw_ostream")
setClass("raw_svector_ostream", contains = "raw_ostream")
setOldClass(c("LoopAnalysisElements", "list"))
setOldClass(c("LoopIncomingAndBackEdge", "list"))

# R converts to a distant ancestor through each class between, and keeps that code with both
# classes. Loading it all would double the time of library(), so plain handles get one step.
local(for (name in unlist(c("RNativeReference", subclasses[-(1:2)]))) {
  shorten <- function(link) {
    if (identical(names(getSlots(link@subClass)), "ref")) {
      body(link@coerce) <- call("withClass", quote(from), as.vector(link@superClass))
      body(link@replace) <- quote(withReference(from, value))
    }
    link
  }
  definition <- getClassDef(name, topenv())
  definition@contains[] <- lapply(definition@contains, shorten)
  definition@subclasses[] <- lapply(definition@subclasses, shorten)
  assignClassDef(name, definition, topenv())
})

withReference <- function(handle, other) `attr<-`(handle, "ref", other@ref)

# The same object under another class with the same slots; far cheaper than new().
withClass <- function(x, class) {
  attr(x, "class") <- `attr<-`(class, "package", "llvmr")
  asS4(x)
}

newDescription <- function(class, ...) new(class, state = list2env(list(...), parent = emptyenv()))

descriptionOf <- function(x, class, argument = deparse(substitute(x))) {
  checkClass(x, class, argument)@state
}

checkClass <- function(x, class, argument = deparse(substitute(x))) {
  if (!isS4(x) || !inherits(x, class)) {
    abortArgument(argument, paste("an object of class", paste(class, collapse = " or ")), x)
  }
  x
}

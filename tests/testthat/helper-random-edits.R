# Seeded random sequences of building, editing, optimising, collecting and running. Handles are
# kept and used again whatever became of their objects. Gives a line for each fault.
randomEdits <- function(seed, steps) {
  set.seed(seed)
  pool <- sweepFixtures()
  one <- function(items) if (length(items) > 0L) items[[sample.int(length(items), 1L)]]
  a <- function(class) one(Filter(function(x) inherits(x, class), pool))
  operand <- function() if (runif(1L) < 0.2) one(list(0L, 1, TRUE, "text")) else a("Value")
  ir <- function() if (runif(1L) < 0.7) IRBuilder(a("Instruction")) else a("IRBuilder")
  type <- function() one(list(Int32Type, Int64Type, DoubleType, DoublePtrType, Int1Type))
  # Random IR may loop for ever or write anywhere, so it is compiled and something else is called.
  compileAndRun <- function(module) {
    probe <- routine(Int32Type, list(), function(ir) 7L, Module(context = getContext(module)))
    setName(probe, "probe")
    stopifnot(run(probe, .ee = ExecutionEngine(list(module, getModule(probe)))) == 7L)
  }
  actions <- alist(
    binOp(ir(), sample(13:30, 1L), operand(), operand()), binOp(ir(), Add, a("Argument"), 1L),
    createICmp(ir(), ICMP_SLT, operand(), operand()),
    createSelect(ir(), operand(), operand(), operand()),
    createLoad(ir(), operand()), createStore(ir(), operand(), operand()),
    createGEP(ir(), operand(), operand()), createLocalVariable(ir(), type()),
    createIntCast(ir(), operand(), type()), createCall(ir(), a("Function"), operand()),
    createBr(IRBuilder(a("BasicBlock")), a("BasicBlock"), FALSE), createReturn(ir(), operand()),
    createPHI(ir(), type()), addIncoming(a("PHINode"), operand(), a("BasicBlock")),
    addCases(a("SwitchInst"), .cases = a("BasicBlock"), .values = sample(9L, 1L)),
    Block(a("Function")), ir(), Function(one(letters), type(), type(), a("Module")),
    getBlockAddress(a("BasicBlock")), setInitializer(a("GlobalVariable"), operand()),
    eraseFromParent(a("Instruction")), eraseFromParent(a("Value")),
    removeFromParent(a("Instruction")),
    removeFromParent(a("BasicBlock")), insertBefore(a("Instruction"), a("Instruction")),
    insertAfter(a("Instruction"), a("Instruction")), insertAtEnd(a("Instruction"), a("BasicBlock")),
    replaceAllUsesWith(a("Value"), a("Value")),
    replaceUsesOfWith(a("User"), a("Value"), a("Value")),
    setCalledFunction(a("CallBase"), a("Function")), clone(a("Instruction")), clone(a("Module")),
    copyFunction(a("Function"), a("Module"), body = TRUE), setName(a("Value"), one(letters)),
    linkModules(a("Module"), a("Module")), stripDebugInfo(a("Module")),
    setLinkage(a("GlobalValue"), sample(0:10, 1L)),
    setMetadata(a("Module"), "notes", list(a("Constant"))),
    Optimize(a("Module")), Optimize(a("Function")), Optimize(a("Module"), level = 2),
    Optimize(a("Module"), pipeline = "default<O1>"), readBitcode(writeBitcode(a("Module"))),
    one(getAllUsers(a("Value"))), one(getOperands(a("User"))), getParent(a("Value")),
    one(getInstructions(a("Function"))), one(getBlocks(a("Function"))), one(a("Function")[]),
    one(getModuleFunctions(a("Module"))), getType(a("Value")), as(a("Value"), "character"),
    one(getLoops(a("Function"))), getHeader(a("Loop")),
    dominates(a("Instruction"), a("Instruction")),
    getPredecessors(a("BasicBlock")), as(a("Module"), "character"), compileAndRun(a("Module")),
    pool <- c(pool[runif(length(pool)) < 0.5], sweepFixtures(a("LLVMContext"))), gc(full = FALSE)
  )
  faults <- character()
  for (step in seq_len(steps)) {
    action <- one(actions)
    writeLines(paste("seed", seed, "step", step, deparse(action)[[1L]]), "last-call")
    result <- tryCatch(eval(action), error = identity)
    if (isS4(result)) pool <- c(pool, result)
    isFault <- inherits(result, "LLVMInternalError") ||
      (inherits(result, "error") && !inherits(result, "LLVMError")) ||
      (inherits(result, "LLVMFatalError") && grepl("crashed", conditionMessage(result)))
    if (isFault) faults <- c(faults, paste(readLines("last-call"), conditionMessage(result)))
  }
  faults
}

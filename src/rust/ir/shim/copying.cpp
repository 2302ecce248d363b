// Copies of a module, and of a function: within its module, or as a module of its own.

#include <llvm-c/Core.h>
#include <llvm/IR/DebugInfo.h>
#include <llvm/IR/Instructions.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/Module.h>
#include <llvm/Transforms/IPO/GlobalDCE.h>
#include <llvm/Transforms/Utils/Cloning.h>

using namespace llvm;

namespace {

// Every node that the functions and variables lead to.
SmallPtrSet<const MDNode *, 32> reachableNodes(Module &module) {
  std::vector<const Metadata *> pending;
  auto addAttached = [&](auto &holder) {
    SmallVector<std::pair<unsigned, MDNode *>> attached;
    holder.getAllMetadata(attached);
    for (auto &entry : attached) pending.push_back(entry.second);
  };
  for (GlobalObject &global : module.global_objects()) addAttached(global);
  for (Function &function : module)
    for (Instruction &instruction : instructions(function)) {
      addAttached(instruction);
      for (Value *operand : instruction.operand_values())
        if (auto *wrapped = dyn_cast<MetadataAsValue>(operand)) pending.push_back(wrapped->getMetadata());
      for (DbgRecord &record : instruction.getDbgRecordRange()) {
        pending.push_back(record.getDebugLoc().getAsMDNode());
        if (auto *value = dyn_cast<DbgVariableRecord>(&record)) pending.push_back(value->getRawVariable());
      }
    }
  SmallPtrSet<const MDNode *, 32> reached;
  while (!pending.empty()) {
    auto *node = dyn_cast_or_null<MDNode>(pending.back());
    pending.pop_back();
    if (node && reached.insert(node).second) pending.insert(pending.end(), node->op_begin(), node->op_end());
  }
  return reached;
}

// Lists those of `units` that describe what is left in the module, each cut down to that.
void listUnitsInUse(Module &module, ArrayRef<DICompileUnit *> units) {
  SmallVector<DIGlobalVariableExpression *> defined;
  for (GlobalVariable &variable : module.globals())
    if (!variable.isDeclaration()) variable.getDebugInfo(defined);
  SmallPtrSet<Metadata *, 16> isDefined(defined.begin(), defined.end());
  for (DICompileUnit *unit : units) {
    SmallVector<Metadata *> variables;
    for (DIGlobalVariableExpression *variable : unit->getGlobalVariables())
      if (isDefined.contains(variable)) variables.push_back(variable);
    unit->replaceGlobalVariables(variables.empty() ? nullptr : MDTuple::get(module.getContext(), variables));
    // A type that the code needs is reached from the code.
    unit->replaceEnumTypes(nullptr);
    unit->replaceRetainedTypes(nullptr);
    unit->replaceImportedEntities(nullptr);
    unit->replaceMacros(nullptr);
  }
  SmallPtrSet<const MDNode *, 32> reached = reachableNodes(module);
  for (DICompileUnit *unit : units)
    if (reached.contains(unit) || unit->getRawGlobalVariables())
      module.getOrInsertNamedMetadata("llvm.dbg.cu")->addOperand(unit);
}

// Deletes what the exported definitions do not need, and all named metadata but debug information.
void prune(Module &module) {
  SmallVector<DICompileUnit *> units;
  if (NamedMDNode *listed = module.getNamedMetadata("llvm.dbg.cu"))
    for (MDNode *unit : listed->operands()) units.push_back(cast<DICompileUnit>(unit));
  SmallVector<Module::ModuleFlagEntry> flags;
  module.getModuleFlagsMetadata(flags);
  while (!module.named_metadata_empty()) module.eraseNamedMetadata(&*module.named_metadata_begin());

  ModuleAnalysisManager analyses;
  GlobalDCEPass().run(module, analyses);

  listUnitsInUse(module, units);
  if (!module.getNamedMetadata("llvm.dbg.cu")) return;
  // Without this flag, the reader of bitcode drops all debug information.
  module.addModuleFlag(Module::Warning, "Debug Info Version", DEBUG_METADATA_VERSION);
  const StringRef debugFlags[] = {"Dwarf Version", "DWARF64", "CodeView", "debug-info-assignment-tracking"};
  for (Module::ModuleFlagEntry &flag : flags)
    if (is_contained(debugFlags, flag.Key->getString()))
      module.addModuleFlag(flag.Behavior, flag.Key->getString(), flag.Val);
}

// The variables and other functions that hold the address of one of the function's blocks, as the
// table of a computed goto does. Such an address means nothing to any other copy of the function.
SmallPtrSet<const GlobalValue *, 4> labelHolders(Function &function) {
  std::vector<User *> pending;
  for (BasicBlock &block : function)
    if (BlockAddress *label = BlockAddress::lookup(&block)) pending.push_back(label);
  SmallPtrSet<User *, 16> seen;
  SmallPtrSet<const GlobalValue *, 4> holders;
  while (!pending.empty()) {
    User *user = pending.back();
    pending.pop_back();
    if (auto *global = dyn_cast<GlobalValue>(user)) {
      holders.insert(global);
    } else if (auto *instruction = dyn_cast<Instruction>(user)) {
      BasicBlock *block = instruction->getParent();
      if (block && block->getParent()) holders.insert(block->getParent());
    } else if (seen.insert(user).second) {
      pending.insert(pending.end(), user->user_begin(), user->user_end());
    }
  }
  holders.erase(&function);
  return holders;
}

// If CloneModule meets a label before the label's function, it crashes or leaves it pointing into
// the original. So each label has a placeholder until all blocks exist.
std::unique_ptr<Module> cloneWithLabels(Module &module, ValueToValueMapTy &copies,
                                        function_ref<bool(const GlobalValue *)> isCopied) {
  struct Label {
    BasicBlock *block;
    std::unique_ptr<GlobalVariable> placeholder;
  };
  std::vector<Label> labels;
  for (Function &function : module)
    for (BasicBlock &block : function)
      if (BlockAddress *address = BlockAddress::lookup(&block); address && isCopied(&function)) {
        auto placeholder = std::make_unique<GlobalVariable>(
            Type::getInt8Ty(module.getContext()), true, GlobalValue::ExternalLinkage, nullptr, "",
            GlobalValue::NotThreadLocal, function.getAddressSpace());
        copies[address] = placeholder.get();
        labels.push_back({&block, std::move(placeholder)});
      }
  std::unique_ptr<Module> copy = CloneModule(module, copies, isCopied);
  for (Label &label : labels)
    label.placeholder->replaceAllUsesWith(BlockAddress::get(cast<BasicBlock>(copies[label.block])));
  return copy;
}

} // namespace

extern "C" {

// The cloner takes every block to have a terminator, so unfinished ones get one for the while.
LLVMModuleRef llvmr_clone_module(LLVMModuleRef source) {
  Module &module = *unwrap(source);
  std::vector<Instruction *> stopgaps;
  for (Function &function : module)
    for (BasicBlock &block : function)
      if (block.empty() || !block.back().isTerminator())
        stopgaps.push_back(new UnreachableInst(module.getContext(), &block));
  ValueToValueMapTy copies;
  std::unique_ptr<Module> copy = cloneWithLabels(module, copies, [](const GlobalValue *) { return true; });
  for (Instruction *stopgap : stopgaps) {
    cast<Instruction>(copies[stopgap])->eraseFromParent();
    stopgap->eraseFromParent();
  }
  return wrap(copy.release());
}

bool llvmr_shares_labels(LLVMValueRef function) { return !labelHolders(*unwrap<Function>(function)).empty(); }

// `target` is a declaration of the same type, in the same module.
void llvmr_copy_body(LLVMValueRef source, LLVMValueRef target) {
  Function *from = unwrap<Function>(source), *to = unwrap<Function>(target);
  ValueToValueMapTy copies;
  for (auto [original, copy] : zip(from->args(), to->args())) copies[&original] = &copy;
  SmallVector<ReturnInst *> returns;
  to->clearMetadata();
  CloneFunctionInto(to, from, copies, CloneFunctionChangeType::LocalChangesOnly, returns);
}

// A module that exports only a copy of the function. It declares what other modules can refer to,
// and defines the rest of what the function needs. Null if that would part a function from what
// holds its labels.
LLVMModuleRef llvmr_extract_function(LLVMValueRef source, const char *name) {
  Function *function = unwrap<Function>(source);
  auto comesAlong = [&](const GlobalValue *global) { return global == function || global->isDiscardableIfUnused(); };
  SmallPtrSet<const GlobalValue *, 4> parted;
  for (Function &owner : *function->getParent())
    for (const GlobalValue *holder : labelHolders(owner))
      if (comesAlong(holder) != comesAlong(&owner)) parted.insert(holder);
  if (parted.contains(function)) return nullptr;

  ValueToValueMapTy copies;
  auto isNeeded = [&](const GlobalValue *global) { return comesAlong(global) && !parted.contains(global); };
  std::unique_ptr<Module> module = cloneWithLabels(*function->getParent(), copies, isNeeded);
  module->setModuleInlineAsm("");
  for (GlobalVariable &variable : make_early_inc_range(module->globals()))
    if (variable.getName().starts_with("llvm.") && variable.use_empty()) variable.eraseFromParent();

  auto *copy = cast<Function>(copies[function]);
  copy->setLinkage(GlobalValue::ExternalLinkage);
  copy->setComdat(nullptr);
  // What has the name already gives way, and is then unused or local, or else refused by the caller.
  if (GlobalValue *holder = module->getNamedValue(name); holder && holder != copy) {
    copy->takeName(holder);
    holder->setName(name);
  }
  copy->setName(name);
  prune(*module);
  if (any_of(parted, [&](const GlobalValue *holder) { return copies[holder].pointsToAliveValue(); })) return nullptr;
  return wrap(module.release());
}

// Drops the flags that `target` has too, since the linker fails where two disagree.
void llvmr_yield_flags(LLVMModuleRef source, LLVMModuleRef target) {
  SmallVector<Module::ModuleFlagEntry> flags;
  unwrap(source)->getModuleFlagsMetadata(flags);
  if (!flags.empty()) unwrap(source)->getModuleFlagsMetadata()->clearOperands();
  for (Module::ModuleFlagEntry &flag : flags)
    if (!unwrap(target)->getModuleFlag(flag.Key->getString()))
      unwrap(source)->addModuleFlag(flag.Behavior, flag.Key->getString(), flag.Val);
  if (NamedMDNode *left = unwrap(source)->getModuleFlagsMetadata(); left && left->getNumOperands() == 0)
    unwrap(source)->eraseNamedMetadata(left);
}

// A call between two definitions with debug information must have a location. That of a mere
// declaration need not, and linking may since have defined it.
void llvmr_locate_calls(LLVMModuleRef module) {
  for (Function &callee : *unwrap(module)) {
    if (callee.isDeclaration() || !callee.getMetadata(LLVMContext::MD_dbg)) continue;
    for (User *user : callee.users()) {
      auto *call = dyn_cast<CallBase>(user);
      if (!call || call->getDebugLoc()) continue;
      if (auto *scope = dyn_cast_or_null<DISubprogram>(call->getFunction()->getMetadata(LLVMContext::MD_dbg)))
        call->setDebugLoc(DILocation::get(scope->getContext(), 0, 0, scope));
    }
  }
}
}

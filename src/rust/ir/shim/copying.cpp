// Copies of a module, and of a function: within its module, or as a module of its own.

#include <llvm-c/Core.h>
#include <llvm/IR/DebugInfo.h>
#include <llvm/IR/Instructions.h>
#include <llvm/IR/Module.h>
#include <llvm/Transforms/Utils/Cloning.h>

using namespace llvm;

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
  std::unique_ptr<Module> copy = CloneModule(module, copies);
  for (Instruction *stopgap : stopgaps) {
    cast<Instruction>(copies[stopgap])->eraseFromParent();
    stopgap->eraseFromParent();
  }
  return wrap(copy.release());
}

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
// and defines the rest, which the linker takes only if it is needed.
LLVMModuleRef llvmr_extract_function(LLVMValueRef source, const char *name) {
  Function *function = unwrap<Function>(source);
  ValueToValueMapTy copies;
  auto isNeeded = [&](const GlobalValue *global) { return global == function || global->isDiscardableIfUnused(); };
  std::unique_ptr<Module> module = CloneModule(*function->getParent(), copies, isNeeded);
  StripDebugInfo(*module);
  while (!module->named_metadata_empty()) module->eraseNamedMetadata(&*module->named_metadata_begin());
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
  return wrap(module.release());
}
}

// Copies of a function: within its module, and as a module of its own.

#include <llvm-c/Core.h>
#include <llvm/IR/DebugInfo.h>
#include <llvm/IR/Module.h>
#include <llvm/Transforms/Utils/Cloning.h>

using namespace llvm;

extern "C" {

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

// Text: many values at once, and C++ names.

#include <llvm-c/Core.h>
#include <llvm/Demangle/Demangle.h>
#include <llvm/IR/Module.h>
#include <llvm/IR/ModuleSlotTracker.h>
#include <llvm/Support/raw_ostream.h>

using namespace llvm;

extern "C" {

// Prints blocks as operands and instructions in full, numbering each function only once.
void llvmr_print_all(LLVMModuleRef module, LLVMValueRef *values, size_t count, void *data,
                     void (*take)(void *, const char *, size_t)) {
  ModuleSlotTracker slots(unwrap(module), /*ShouldInitializeAllMetadata=*/false);
  std::string text;
  for (Value *value : ArrayRef<Value *>(unwrap(values), count)) {
    text.clear();
    raw_string_ostream stream(text);
    if (auto *block = dyn_cast<BasicBlock>(value)) {
      if (block->getParent()) slots.incorporateFunction(*block->getParent());
      block->printAsOperand(stream, /*PrintType=*/false, slots);
    } else {
      value->print(stream, slots);
    }
    take(data, text.data(), text.size());
  }
}

char *llvmr_demangle(const char *name) { return LLVMCreateMessage(demangle(name).c_str()); }
}

// Object code for the JIT.

#include <llvm-c/TargetMachine.h>
#include <llvm/Object/ObjectFile.h>
#include <llvm/Target/TargetMachine.h>

using namespace llvm;

extern "C" {

// Native thread-local storage needs the dynamic loader, which JIT code bypasses.
void llvmr_emulate_tls(LLVMTargetMachineRef machine) {
  reinterpret_cast<TargetMachine *>(machine)->Options.EmulatedTLS = true;
}

void llvmr_visit_symbols(const char *bytes, size_t length, void *data,
                         void (*visit)(void *, const char *, size_t, bool defined, bool weak)) {
  using object::SymbolRef;
  auto file = expectedToOptional(object::ObjectFile::createObjectFile({{bytes, length}, ""}));
  if (!file) return;
  for (SymbolRef symbol : (*file)->symbols()) {
    auto flags = expectedToOptional(symbol.getFlags());
    auto name = expectedToOptional(symbol.getName());
    if (flags && name && (*flags & SymbolRef::SF_Global))
      visit(data, name->data(), name->size(), !(*flags & SymbolRef::SF_Undefined),
            *flags & SymbolRef::SF_Weak);
  }
}
}

// Parsing and verifying that report to the caller and never to stderr.

#include <llvm-c/Core.h>
#include <llvm/AsmParser/LLParser.h>
#include <llvm/IR/DebugInfo.h>
#include <llvm/IR/Module.h>
#include <llvm/IR/Verifier.h>
#include <llvm/Support/MemoryBuffer.h>
#include <llvm/Support/SourceMgr.h>

using namespace llvm;

extern "C" {

// Gives null, or the message with its place. The column counts from 0.
char *llvmr_parse_into(LLVMModuleRef raw, const char *text, size_t length, int *line, int *column) {
  Module *module = unwrap(raw);
  SourceMgr sources;
  sources.setDiagHandler([](const SMDiagnostic &, void *) {});
  unsigned id = sources.AddNewSourceBuffer(MemoryBuffer::getMemBufferCopy({text, length}), SMLoc());
  SMDiagnostic error;
  // LLVM's own upgrade of debug information aborts on a module that does not verify.
  if (LLParser(sources.getMemoryBuffer(id)->getBuffer(), sources, error, module, nullptr,
               module->getContext()).Run(/*UpgradeDebugInfo=*/false)) {
    *line = error.getLineNo();
    *column = error.getColumnNo();
    return LLVMCreateMessage(error.getMessage().str().c_str());
  }
  bool brokenDebugInfo = false;
  if (!verifyModule(*module, nullptr, &brokenDebugInfo) && brokenDebugInfo) StripDebugInfo(*module);
  return nullptr;
}

// Gives null, or the verifier's complaints. With a function, only that is verified.
char *llvmr_verify(LLVMModuleRef module, LLVMValueRef function) {
  std::string complaints;
  raw_string_ostream stream(complaints);
  bool broken = function ? verifyFunction(*unwrap<Function>(function), &stream)
                         : verifyModule(*unwrap(module), &stream);
  return broken ? LLVMCreateMessage(complaints.c_str()) : nullptr;
}

void llvmr_visit_structs(LLVMModuleRef module, void *data, void (*visit)(void *, LLVMTypeRef)) {
  for (StructType *type : unwrap(module)->getIdentifiedStructTypes())
    if (type->hasName()) visit(data, wrap(type));
}

void llvmr_remove_dead_constant_users(LLVMModuleRef module) {
  for (GlobalValue &global : unwrap(module)->global_values()) global.removeDeadConstantUsers();
}
}

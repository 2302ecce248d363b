// Text: many values at once, and C++ names.

#include <llvm-c/Core.h>
#include <llvm/Demangle/Demangle.h>
#include <llvm/IR/AssemblyAnnotationWriter.h>
#include <llvm/IR/Module.h>
#include <llvm/IR/ModuleSlotTracker.h>
#include <llvm/Support/FormattedStream.h>

using namespace llvm;

namespace {

// Lends a function to what is detached, since parts of the printer look for one without a test.
class Host {
  std::unique_ptr<Module> module;
  Function *function = nullptr;
  std::vector<BasicBlock *> blocks;
  std::vector<Instruction *> instructions;

public:
  void take(Value *value) {
    auto *instruction = dyn_cast<Instruction>(value);
    BasicBlock *block = instruction ? instruction->getParent() : cast<BasicBlock>(value);
    if (block && block->getParent()) return;
    LLVMContext &context = value->getContext();
    if (!module) {
      module = std::make_unique<Module>("", context);
      auto *type = FunctionType::get(Type::getVoidTy(context), false);
      function = Function::Create(type, Function::ExternalLinkage, "", *module);
    }
    if (block) {
      blocks.push_back(block);
      block->insertInto(function);
    } else {
      instructions.push_back(instruction);
      block = BasicBlock::Create(context, "removed", function);
      instruction->insertInto(block, block->end());
    }
  }

  ~Host() {
    for (BasicBlock *block : blocks) block->removeFromParent();
    for (Instruction *instruction : instructions) instruction->removeFromParent();
  }
};

// Notes where the printer puts each instruction.
struct Spans final : AssemblyAnnotationWriter {
  DenseMap<const Value *, std::pair<size_t, size_t>> of;
  void emitInstructionAnnot(const Instruction *it, formatted_raw_ostream &out) override { of[it].first = out.tell(); }
  void printInfoComment(const Value &it, formatted_raw_ostream &out) override { of[&it].second = out.tell(); }
};

using Take = void (*)(void *, const char *, size_t);

} // namespace

extern "C" {

char *llvmr_print_detached(LLVMValueRef value) {
  Host host;
  host.take(unwrap(value));
  return LLVMPrintValueToString(value);
}

// Printing values one by one would go through all of the module's globals for each.
void llvmr_print_instructions(LLVMValueRef *values, size_t count, void *data, Take take) {
  ArrayRef<Instruction *> instructions(unwrap<Instruction>(values, count), count);
  Host host;
  for (Instruction *instruction : instructions) host.take(instruction);
  std::string text;
  raw_string_ostream stream(text);
  Spans spans;
  Function *function = instructions.front()->getFunction();
  if (function == instructions.back()->getFunction()) function->print(stream, &spans);
  else function->getParent()->print(stream, &spans);
  for (Instruction *instruction : instructions) {
    auto [start, end] = spans.of[instruction];
    take(data, text.data() + start, end - start);
  }
}

void llvmr_print_labels(LLVMValueRef *values, size_t count, void *data, Take take) {
  ArrayRef<BasicBlock *> blocks(unwrap<BasicBlock>(values, count), count);
  Host host;
  for (BasicBlock *block : blocks) host.take(block);
  ModuleSlotTracker slots(blocks.front()->getModule(), /*ShouldInitializeAllMetadata=*/false);
  for (BasicBlock *block : blocks) {
    slots.incorporateFunction(*block->getParent());
    std::string number = std::to_string(slots.getLocalSlot(block));
    take(data, number.data(), number.size());
  }
}

char *llvmr_demangle(const char *name) { return LLVMCreateMessage(demangle(name).c_str()); }
}

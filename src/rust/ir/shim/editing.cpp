// Placing, unlinking and deleting. The callers in editing.rs and detached.rs have checked all.

#include <llvm/IR/Constants.h>
#include <llvm/IR/DebugInfoMetadata.h>
#include <llvm/IR/GetElementPtrTypeIterator.h>
#include <llvm/IR/Instructions.h>
#include <llvm/IR/Module.h>
#include <llvm/IR/ValueHandle.h>

using namespace llvm;

namespace {

// An operand, or a block that a phi lists, which was taken from a detached instruction.
struct Parked {
  Instruction *user;
  unsigned index;
  bool isIncomingBlock, wasUndefined;
  WeakTrackingVH value;
};

void forgetDebugUses(Instruction &instruction) {
  if (instruction.isUsedByMetadata())
    ValueAsMetadata::handleRAUW(&instruction, PoisonValue::get(instruction.getType()));
}

// Debug information that came from another function would not verify.
void adaptDebugInfo(Instruction &instruction) {
  Function *function = instruction.getFunction();
  if (!function) return;
  DISubprogram *own = function->getSubprogram();
  auto isOwn = [&](const DebugLoc &at) { return at && at->getInlinedAtScope()->getSubprogram() == own; };
  if (!isOwn(instruction.getDebugLoc()) && (instruction.getDebugLoc() || isa<CallBase>(instruction)))
    instruction.setDebugLoc(own ? DebugLoc(DILocation::get(own->getContext(), 0, 0, own)) : DebugLoc());
  for (DbgRecord &record : make_early_inc_range(instruction.getDbgRecordRange()))
    if (!isOwn(record.getDebugLoc())) record.eraseFromParent();
  auto isElsewhere = [&](DbgVariableRecord *record) { return record->getFunction() != function; };
  if (auto *local = LocalAsMetadata::getIfExists(&instruction))
    if (any_of(local->getAllDbgVariableRecordUsers(), isElsewhere)) forgetDebugUses(instruction);
}

void unlink(Value *value) {
  if (auto *block = dyn_cast<BasicBlock>(value)) {
    if (block->getParent()) block->removeFromParent();
  } else if (auto *instruction = cast<Instruction>(value); instruction->getParent()) {
    // With no instruction to pass to, the records would outlive the block in a table of the context.
    if (!instruction->getNextNode()) instruction->dropDbgRecords();
    instruction->removeFromParent();
  }
}

} // namespace

extern "C" {

void llvmr_unlink(LLVMValueRef value) { unlink(unwrap(value)); }

// Puts an instruction in a block, or a block in a function: before `next`, or last if that is null.
void llvmr_place(LLVMValueRef value, LLVMValueRef parent, LLVMValueRef next) {
  unlink(unwrap(value));
  if (auto *block = dyn_cast<BasicBlock>(unwrap(value))) {
    block->insertInto(unwrap<Function>(parent), cast_or_null<BasicBlock>(unwrap(next)));
    for (Instruction &instruction : *block) adaptDebugInfo(instruction);
    return;
  }
  auto *instruction = unwrap<Instruction>(value);
  auto *block = unwrap<BasicBlock>(parent);
  auto position = next ? unwrap<Instruction>(next)->getIterator() : block->end();
  position.setHeadBit(isa<PHINode>(instruction));
  instruction->insertInto(block, position);
  adaptDebugInfo(*instruction);
}

// Deletes instructions, blocks and globals, of which none holds another. They may use each other.
void llvmr_destroy(LLVMValueRef *raw, size_t count) {
  ArrayRef<Value *> values(unwrap(raw), count);
  std::vector<Instruction *> instructions;
  auto addAll = [&](BasicBlock &block) { for (Instruction &it : block) instructions.push_back(&it); };
  for (Value *value : values) {
    if (auto *instruction = dyn_cast<Instruction>(value)) instructions.push_back(instruction);
    if (auto *block = dyn_cast<BasicBlock>(value)) addAll(*block);
    if (auto *function = dyn_cast<Function>(value)) for_each(*function, addAll);
  }
  for (Instruction *instruction : instructions) instruction->dropAllReferences();
  // Uses are left only where a whole module is about to be freed.
  for (Instruction *instruction : instructions)
    if (!instruction->use_empty()) instruction->replaceAllUsesWith(PoisonValue::get(instruction->getType()));
  for (Value *value : values) {
    if (auto *global = dyn_cast<GlobalValue>(value)) {
      if (auto *function = dyn_cast<Function>(global)) function->dropAllReferences();
      else if (auto *variable = dyn_cast<GlobalVariable>(global)) variable->setInitializer(nullptr);
      global->removeDeadConstantUsers();
      global->eraseFromParent();
      continue;
    }
    for (Use &use : make_early_inc_range(value->uses()))
      if (isa<Instruction>(use.getUser())) use.set(nullptr);
    unlink(value);
    value->deleteValue();
  }
}

// Takes the operands from detached instructions, so that nothing in a module leads to them.
void *llvmr_park(LLVMValueRef *instructions, size_t count) {
  auto *parked = new std::vector<Parked>;
  for (Value *value : ArrayRef<Value *>(unwrap(instructions), count)) {
    auto *user = cast<Instruction>(value);
    forgetDebugUses(*user);
    if (auto *phi = dyn_cast<PHINode>(user))
      for (unsigned at = 0; at < phi->getNumIncomingValues(); at++)
        parked->push_back({user, at, true, false, phi->getIncomingBlock(at)});
    for (Use &use : user->operands())
      if (use.get()) {
        parked->push_back({user, use.getOperandNo(), false, isa<UndefValue>(use.get()), use.get()});
        use.set(nullptr);
      }
  }
  return parked;
}

// Gives the operands back, and reports each instruction of which one has gone meanwhile.
void llvmr_unpark(void *raw, void *data, void (*report)(void *, LLVMValueRef)) {
  std::unique_ptr<std::vector<Parked>> parked(static_cast<std::vector<Parked> *>(raw));
  for (Parked &entry : *parked) {
    Value *value = entry.value;
    if (!value || (isa<UndefValue>(value) && !entry.wasUndefined))
      report(data, wrap(entry.user));
    else if (entry.isIncomingBlock)
      cast<PHINode>(entry.user)->setIncomingBlock(entry.index, cast<BasicBlock>(value));
    else
      entry.user->setOperand(entry.index, value);
  }
}

void llvmr_remove_incoming(LLVMValueRef phi, unsigned index) {
  unwrap<PHINode>(phi)->removeIncomingValue(index, /*DeletePHIIfEmpty=*/false);
}

void llvmr_set_incoming_block(LLVMValueRef phi, unsigned index, LLVMBasicBlockRef block) {
  unwrap<PHINode>(phi)->setIncomingBlock(index, unwrap(block));
}

LLVMValueRef llvmr_split_block(LLVMValueRef first) {
  auto *instruction = unwrap<Instruction>(first);
  Value *tail = instruction->getParent()->splitBasicBlock(instruction->getIterator());
  return wrap(tail);
}

LLVMValueRef llvmr_as_instruction(LLVMValueRef expression) {
  return wrap(unwrap<ConstantExpr>(expression)->getAsInstruction());
}

// A switch counts its case values as operands, in every LLVM version.
unsigned llvmr_operand_number(LLVMUseRef raw) {
  Use *use = unwrap(raw);
  if (auto *choice = dyn_cast<SwitchInst>(use->getUser()); choice && use->getOperandNo() > 1)
    if (choice->getNumOperands() == choice->getNumCases() + 2) return 2 * use->getOperandNo() - 1;
  return use->getOperandNo();
}

bool llvmr_selects_field(LLVMValueRef raw, unsigned operand) {
  auto *gep = dyn_cast<GetElementPtrInst>(unwrap(raw));
  return gep && operand > 0 && std::next(gep_type_begin(gep), operand - 1).isStruct();
}
}

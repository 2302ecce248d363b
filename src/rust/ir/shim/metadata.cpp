// Metadata items, attachments and named nodes.

#include "reply.h"
#include <llvm/IR/DebugInfoMetadata.h>
#include <llvm/IR/Module.h>

using namespace llvm;

namespace {

constexpr StringLiteral boxLabel = "llvmr.box";

} // namespace

extern "C" {

const char *llvmr_metadata_class(const Metadata *item) {
  switch (item->getMetadataID()) {
#define HANDLE_METADATA_LEAF(Class) case Metadata::Class##Kind: return #Class;
#include <llvm/IR/Metadata.def>
  }
  return "Metadata";
}

// As a value, `!{i32 1}` would become `i32 1`, and a deleted constant `!{}`. Such items are boxed.
Value *llvmr_metadata_holder(LLVMContext *context, Metadata *item) {
  auto *holder = MetadataAsValue::get(*context, item);
  if (holder->getMetadata() == item && !isa<ConstantAsMetadata>(item)) return holder;
  return MetadataAsValue::get(*context, MDTuple::get(*context, {MDString::get(*context, boxLabel), item}));
}

// Null if the value holds no metadata, or no longer does.
Metadata *llvmr_held_metadata(Value *value) {
  auto *holder = dyn_cast<MetadataAsValue>(value);
  if (!holder) return nullptr;
  auto *box = dyn_cast<MDTuple>(holder->getMetadata());
  auto *label = box && box->getNumOperands() == 2 ? dyn_cast_or_null<MDString>(box->getOperand(0)) : nullptr;
  return label && label->getString() == boxLabel ? box->getOperand(1).get() : holder->getMetadata();
}

void llvmr_metadata_contents(const Metadata *item, const Reply &reply) {
  if (auto *text = dyn_cast<MDString>(item)) reply.text(text->getString());
  if (auto *value = dyn_cast<ValueAsMetadata>(item)) reply.value(value->getValue());
  if (auto *node = dyn_cast<MDNode>(item))
    for (const MDOperand &operand : node->operands()) reply.metadata(operand);
}

void llvmr_metadata_text(const Metadata *item, const Module *module, const Reply &reply) {
  std::string text;
  raw_string_ostream stream(text);
  item->print(stream, module);
  reply.text(text);
}

// The name of each kind that the context knows, by its number.
void llvmr_metadata_kinds(const LLVMContext *context, const Reply &reply) {
  SmallVector<StringRef> names;
  context->getMDKindNames(names);
  for (StringRef name : names) reply.text(name);
}

// Pairs of a kind's number and its node.
void llvmr_attachments(const Value *value, const Reply &reply) {
  SmallVector<std::pair<unsigned, MDNode *>> attachments;
  if (auto *instruction = dyn_cast<Instruction>(value)) instruction->getAllMetadata(attachments);
  if (auto *global = dyn_cast<GlobalObject>(value)) global->getAllMetadata(attachments);
  for (auto [kind, node] : attachments) {
    reply.number(kind);
    reply.metadata(node);
  }
}

// Null removes the attachment. LLVM takes the class of some kinds on trust.
void llvmr_attach(Value *value, const char *name, MDNode *node, const Reply &reply) {
  unsigned kind = value->getContext().getMDKindID(name);
  auto *instruction = dyn_cast<Instruction>(value);
  if (node && kind == LLVMContext::MD_DIAssignID && !isa<DIAssignID>(node))
    return reply.refuse("`values` must be a DIAssignID for this kind.");
  if (node && kind == LLVMContext::MD_dbg &&
      !(instruction            ? isa<DILocation>(node)
        : isa<Function>(value) ? isa<DISubprogram>(node)
                               : isa<DIGlobalVariableExpression>(node)))
    return reply.refuse("`values` must be the DILocation of an instruction, the DISubprogram of a "
                        "function or the DIGlobalVariableExpression of a variable.");
  if (instruction)
    instruction->setMetadata(kind, node);
  else
    cast<GlobalObject>(value)->setMetadata(kind, node);
}

void llvmr_metadata_names(const Module *module, const Reply &reply) {
  for (const NamedMDNode &named : module->named_metadata()) reply.text(named.getName());
}

void llvmr_named_nodes(const Module *module, const char *name, const Reply &reply) {
  if (NamedMDNode *named = module->getNamedMetadata(name))
    for (const MDNode *node : named->operands()) reply.metadata(node);
}

// With null, only makes the name exist. LLVM takes the shape of some lists on trust.
void llvmr_append_named_node(Module *module, const char *name, MDNode *node, const Reply &reply) {
  if (node && StringRef(name) == "llvm.dbg.cu" && !isa<DICompileUnit>(node))
    return reply.refuse("`values` must be a DICompileUnit for llvm.dbg.cu.");
  Module::ModFlagBehavior behaviour;
  if (node && StringRef(name) == "llvm.module.flags" &&
      !(node->getNumOperands() == 3 && Module::isValidModFlagBehavior(node->getOperand(0), behaviour) &&
        isa_and_nonnull<MDString>(node->getOperand(1)) && node->getOperand(2)))
    return reply.refuse("`values` must be a behaviour from 1L to 8L, a name and a value for llvm.module.flags.");
  NamedMDNode *named = module->getOrInsertNamedMetadata(name);
  if (node) named->addOperand(node);
}

bool llvmr_is_node(const Metadata *item) { return isa<MDNode>(item); }

bool llvmr_is_used_by_metadata(const Value *value) { return value->isUsedByMetadata(); }
}

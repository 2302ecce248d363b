// What debug information says of the types in the source.

#include "reply.h"
#include <llvm/BinaryFormat/Dwarf.h>
#include <llvm/IR/Constants.h>
#include <llvm/IR/DebugInfo.h>
#include <llvm/IR/DebugInfoMetadata.h>
#include <llvm/IR/Function.h>
#include <llvm/IR/GlobalVariable.h>

using namespace llvm;

// Mirrors `PointerChain` in pointee.rs: `pointers` levels of indirection to a base type.
enum SourceBase : int { Other, Integer, Floating, Character, RObject, Unsigned };
struct PointerChain {
  SourceBase base;
  unsigned bits, pointers;
};

namespace {

PointerChain describe(const DIType *type) {
  PointerChain result{Other, 0, 0};
  // The bound stops a cycle in damaged metadata.
  for (int step = 0; type && step < 64; step++) {
    if (auto *derived = dyn_cast<DIDerivedType>(type)) {
      unsigned tag = derived->getTag();
      result.pointers += tag == dwarf::DW_TAG_pointer_type || tag == dwarf::DW_TAG_reference_type ||
                         tag == dwarf::DW_TAG_rvalue_reference_type;
      type = dyn_cast_or_null<DIType>(derived->getRawBaseType());
      continue;
    }
    result.bits = type->getSizeInBits();
    if (auto *basic = dyn_cast<DIBasicType>(type)) {
      unsigned encoding = basic->getEncoding();
      if (encoding == dwarf::DW_ATE_float) result.base = Floating;
      else if (basic->getName() == "char") result.base = Character;
      else if (encoding == dwarf::DW_ATE_unsigned) result.base = Unsigned;
      else if (encoding != dwarf::DW_ATE_complex_float) result.base = Integer;
    } else if (type->getTag() == dwarf::DW_TAG_enumeration_type) {
      result.base = Integer;
    } else if (type->getName() == "SEXPREC") {
      result.base = RObject;
    }
    break;
  }
  return result;
}

MDTuple *declared_types(Function *function) {
  auto *subprogram = dyn_cast_or_null<DISubprogram>(function->getMetadata(LLVMContext::MD_dbg));
  auto *signature = subprogram ? dyn_cast_or_null<DISubroutineType>(subprogram->getRawType()) : nullptr;
  return signature ? dyn_cast_or_null<MDTuple>(signature->getRawTypeArray()) : nullptr;
}

bool isTransparent(const DIType *type) {
  using namespace dwarf;
  return isa<DIDerivedType>(type) &&
         is_contained({DW_TAG_typedef, DW_TAG_const_type, DW_TAG_volatile_type, DW_TAG_restrict_type,
                       DW_TAG_atomic_type}, type->getTag());
}

StringRef sourceKind(const DIType *type) {
  using namespace dwarf;
  if (auto *basic = dyn_cast<DIBasicType>(type)) {
    switch (basic->getEncoding()) {
    case DW_ATE_boolean: return "bool";
    case DW_ATE_signed: case DW_ATE_signed_char: return "signed";
    case DW_ATE_unsigned: case DW_ATE_unsigned_char: case DW_ATE_UTF: return "unsigned";
    case DW_ATE_float: return "float";
    case DW_ATE_complex_float: return "complex";
    case DW_ATE_lo_user: return "complex integer";
    default: return "other";
    }
  }
  switch (type->getTag()) {
  case DW_TAG_pointer_type: case DW_TAG_reference_type: case DW_TAG_rvalue_reference_type: return "pointer";
  case DW_TAG_enumeration_type: return "enum";
  case DW_TAG_array_type: return type->isVector() ? "vector" : "array";
  case DW_TAG_structure_type: case DW_TAG_class_type: case DW_TAG_union_type:
    if (type->isForwardDecl()) return "incomplete";
    return type->getTag() == DW_TAG_union_type ? "union" : "struct";
  default: return "other";
  }
}

// Of an enum, its base type. Of an array, the element and each length. Of a struct or union, whether
// its bytes alone may be copied, and per field its name, offset in bits, width if it is a bit-field,
// alignment and type.
void replyWithParts(const DICompositeType *type, const Reply &reply) {
  bool isRecord = type->getTag() != dwarf::DW_TAG_array_type && type->getTag() != dwarf::DW_TAG_enumeration_type;
  isRecord ? reply.flag(!type->isTypePassByReference()) : reply.metadata(type->getRawBaseType());
  auto *elements = dyn_cast_or_null<MDTuple>(type->getRawElements());
  if (!elements) return;
  for (const MDOperand &element : elements->operands()) {
    if (auto *range = dyn_cast_or_null<DISubrange>(element)) {
      auto *count = mdconst::dyn_extract_or_null<ConstantInt>(range->getRawCountNode());
      reply.number(count && !count->isNegative() ? count->getLimitedValue() : 0);
    }
    auto *field = dyn_cast_or_null<DIDerivedType>(element);
    if (!field || field->isStaticMember() || field->isVirtual()) continue;
    bool isBase = field->getTag() == dwarf::DW_TAG_inheritance;
    auto *held = dyn_cast_or_null<DIType>(field->getRawBaseType());
    if (!held || (!isBase && field->getTag() != dwarf::DW_TAG_member)) continue;
    reply.text(isBase ? held->getName() : field->getName());
    reply.number(field->getOffsetInBits());
    reply.number(field->isBitField() ? field->getSizeInBits() : 0);
    reply.number(field->getAlignInBits() / 8);
    reply.metadata(held);
  }
}

} // namespace

extern "C" {

// The name of the variable that an alloca holds. It is empty without debug information.
const char *llvmr_source_name_of_local(LLVMValueRef raw, size_t *length) {
  auto declarations = findDVRDeclares(unwrap(raw));
  StringRef name = declarations.empty() ? "" : declarations.front()->getVariable()->getName();
  *length = name.size();
  return name.empty() ? "" : name.data();
}

// Position 0 is the result. Nothing is claimed where the ABI split or added parameters.
PointerChain llvmr_source_type_in_signature(LLVMValueRef raw, unsigned position) {
  Function *function = unwrap<Function>(raw);
  MDTuple *types = declared_types(function);
  if (!types || function->hasStructRetAttr() ||
      types->getNumOperands() != 1 + function->arg_size() + function->isVarArg())
    return describe(nullptr);
  return describe(dyn_cast_or_null<DIType>(types->getOperand(position)));
}

// Whether an optimiser has changed the signature since, and then the types of the result and the
// parameters. Nothing, without debug information.
void llvmr_source_signature(LLVMValueRef raw, const Reply &reply) {
  Function *function = unwrap<Function>(raw);
  MDTuple *types = declared_types(function);
  if (!types) return;
  reply.flag(function->getSubprogram()->getType()->getCC() == dwarf::DW_CC_nocall);
  for (const MDOperand &type : types->operands()) reply.metadata(type);
}

// A type without its qualifiers and typedefs, as source_types.rs reads it: its kind, its name, its
// size in bits, the alignment in bytes that it asks for, and then its parts.
void llvmr_source_type(const Metadata *raw, const Reply &reply) {
  const DIType *type = dyn_cast_or_null<DIType>(raw);
  uint64_t alignment = 0;
  bool isRComplex = false;
  for (int step = 0; step < 64 && type; step++) {
    if (alignment == 0) alignment = type->getAlignInBits() / 8;
    if (!isTransparent(type)) break;
    isRComplex |= type->getName() == "Rcomplex";
    type = dyn_cast_or_null<DIType>(cast<DIDerivedType>(type)->getRawBaseType());
  }
  if (!type) return;
  reply.text(isRComplex && type->getSizeInBits() == 128 ? "complex" : sourceKind(type));
  reply.text(type->getName());
  reply.number(type->getSizeInBits());
  reply.number(alignment);
  if (auto *derived = dyn_cast<DIDerivedType>(type)) reply.metadata(derived->getRawBaseType());
  if (auto *composite = dyn_cast<DICompositeType>(type)) replyWithParts(composite, reply);
}

PointerChain llvmr_source_type_of_global(LLVMValueRef global) {
  auto *expression = dyn_cast_or_null<DIGlobalVariableExpression>(
      unwrap<GlobalVariable>(global)->getMetadata(LLVMContext::MD_dbg));
  auto *variable = expression ? dyn_cast_or_null<DIVariable>(expression->getRawVariable()) : nullptr;
  return describe(variable ? dyn_cast_or_null<DIType>(variable->getRawType()) : nullptr);
}
}

// What debug information says that a pointer points to.

#include <llvm/BinaryFormat/Dwarf.h>
#include <llvm/IR/DebugInfoMetadata.h>
#include <llvm/IR/Function.h>
#include <llvm/IR/GlobalVariable.h>

using namespace llvm;

// Mirrors `SourceType` in pointee.rs: `pointers` levels of indirection to a base type.
enum Base : int { Other, Integer, Floating, Character, RObject };
struct SourceType {
  Base base;
  unsigned bits, pointers;
};

namespace {

SourceType describe(const DIType *type) {
  SourceType result{Other, 0, 0};
  // The bound stops a cycle in damaged metadata.
  for (int step = 0; type && step < 64; step++) {
    if (auto *derived = dyn_cast<DIDerivedType>(type)) {
      unsigned tag = derived->getTag();
      result.pointers += tag == dwarf::DW_TAG_pointer_type || tag == dwarf::DW_TAG_reference_type;
      type = dyn_cast_or_null<DIType>(derived->getRawBaseType());
      continue;
    }
    result.bits = type->getSizeInBits();
    if (auto *basic = dyn_cast<DIBasicType>(type)) {
      unsigned encoding = basic->getEncoding();
      if (encoding == dwarf::DW_ATE_float) result.base = Floating;
      else if (basic->getName() == "char") result.base = Character;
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

} // namespace

extern "C" {

// Position 0 is the result. Nothing is claimed where the ABI split or added parameters.
SourceType llvmr_source_type_in_signature(LLVMValueRef raw, unsigned position) {
  Function *function = unwrap<Function>(raw);
  auto *subprogram = dyn_cast_or_null<DISubprogram>(function->getMetadata(LLVMContext::MD_dbg));
  auto *signature = subprogram ? dyn_cast_or_null<DISubroutineType>(subprogram->getRawType()) : nullptr;
  auto *types = signature ? dyn_cast_or_null<MDTuple>(signature->getRawTypeArray()) : nullptr;
  if (!types || function->hasStructRetAttr() ||
      types->getNumOperands() != 1 + function->arg_size() + function->isVarArg())
    return describe(nullptr);
  return describe(dyn_cast_or_null<DIType>(types->getOperand(position)));
}

SourceType llvmr_source_type_of_global(LLVMValueRef global) {
  auto *expression = dyn_cast_or_null<DIGlobalVariableExpression>(
      unwrap<GlobalVariable>(global)->getMetadata(LLVMContext::MD_dbg));
  auto *variable = expression ? dyn_cast_or_null<DIVariable>(expression->getRawVariable()) : nullptr;
  return describe(variable ? dyn_cast_or_null<DIType>(variable->getRawType()) : nullptr);
}
}

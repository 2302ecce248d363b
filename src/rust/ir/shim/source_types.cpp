// What debug information says of the types in the source.

#include <llvm/BinaryFormat/Dwarf.h>
#include <llvm/IR/DebugInfoMetadata.h>
#include <llvm/IR/Function.h>
#include <llvm/IR/GlobalVariable.h>

using namespace llvm;

// Mirrors `SourceType` in pointee.rs: `pointers` levels of indirection to a base type.
enum SourceBase : int { Other, Integer, Floating, Character, RObject, Unsigned, Aggregate };
struct SourceType {
  SourceBase base;
  unsigned bits, pointers;
};

namespace {

SourceType describe(const DIType *type) {
  SourceType result{Other, 0, 0};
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
    } else if (isa<DICompositeType>(type) && !type->isVector()) {
      result.base = Aggregate;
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

} // namespace

extern "C" {

// Position 0 is the result. Nothing is claimed where the ABI split or added parameters.
SourceType llvmr_source_type_in_signature(LLVMValueRef raw, unsigned position) {
  Function *function = unwrap<Function>(raw);
  MDTuple *types = declared_types(function);
  if (!types || function->hasStructRetAttr() ||
      types->getNumOperands() != 1 + function->arg_size() + function->isVarArg())
    return describe(nullptr);
  return describe(dyn_cast_or_null<DIType>(types->getOperand(position)));
}

// Whether the source has a struct by value that the ABI turned into something else.
bool llvmr_recasts_struct(LLVMValueRef raw) {
  Function *function = unwrap<Function>(raw);
  MDTuple *types = declared_types(function);
  int unmatched = 0;
  for (unsigned at = 0; types && at < types->getNumOperands(); at++) {
    SourceType type = describe(dyn_cast_or_null<DIType>(types->getOperand(at)));
    unmatched += type.base == Aggregate && type.pointers == 0;
  }
  for (Argument &argument : function->args())
    unmatched -= argument.hasByValAttr();
  return unmatched > 0;
}

SourceType llvmr_source_type_of_global(LLVMValueRef global) {
  auto *expression = dyn_cast_or_null<DIGlobalVariableExpression>(
      unwrap<GlobalVariable>(global)->getMetadata(LLVMContext::MD_dbg));
  auto *variable = expression ? dyn_cast_or_null<DIVariable>(expression->getRawVariable()) : nullptr;
  return describe(variable ? dyn_cast_or_null<DIType>(variable->getRawType()) : nullptr);
}
}

// The attribute kinds of the LLVM in use.

#include <llvm-c/Core.h>
#include <llvm/Config/llvm-config.h>
#include <llvm/IR/AttributeMask.h>
#include <llvm/IR/Attributes.h>
#include <llvm/IR/Type.h>
#include <llvm/Support/ModRef.h>

using namespace llvm;

// Mirrors `KindInfo` in attributes.rs.
struct KindInfo {
  const char *name, *keyword;
  bool plain, integer, typed, onFunction, onResult, onParameter;
};

extern "C" {

bool llvmr_attribute_kind(unsigned number, KindInfo *info) {
  auto kind = Attribute::AttrKind(number);
  switch (kind) {
#define GET_ATTR_NAMES
#define ATTRIBUTE_ALL(Name, Keyword)
#define ATTRIBUTE_ENUM(Name, Keyword) case Attribute::Name: *info = {#Name, #Keyword}; break;
#include <llvm/IR/Attributes.inc>
  default:
    return false;
  }
  info->plain = Attribute::isEnumAttrKind(kind);
  info->integer = Attribute::isIntAttrKind(kind);
  info->typed = Attribute::isTypeAttrKind(kind);
  info->onFunction = Attribute::canUseAsFnAttr(kind);
  info->onResult = Attribute::canUseAsRetAttr(kind);
  info->onParameter = Attribute::canUseAsParamAttr(kind);
  return true;
}

bool llvmr_attribute_suits(unsigned kind, LLVMTypeRef type) {
#if LLVM_VERSION_MAJOR >= 20
  AttributeMask unsuitable = AttributeFuncs::typeIncompatible(unwrap(type), AttributeSet());
#else
  AttributeMask unsuitable = AttributeFuncs::typeIncompatible(unwrap(type));
#endif
  return !unsuitable.contains(Attribute::AttrKind(kind));
}

// The bits of `memory(...)` that each entry of `MEMORY_KINDS` in attributes.rs allows.
uint64_t llvmr_memory_mask(unsigned index) {
  const MemoryEffects allowed[] = {
      MemoryEffects::none(),       MemoryEffects::readOnly(),
      MemoryEffects::writeOnly(),  MemoryEffects::argMemOnly(),
      MemoryEffects::inaccessibleMemOnly(), MemoryEffects::inaccessibleOrArgMemOnly()};
  return allowed[index].toIntValue();
}
}

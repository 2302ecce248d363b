// The attribute kinds of the LLVM in use, and their text.

#include "reply.h"
#include <llvm-c/Core.h>
#include <llvm/AsmParser/Parser.h>
#include <llvm/Config/llvm-config.h>
#include <llvm/IR/AttributeMask.h>
#include <llvm/IR/Attributes.h>
#include <llvm/IR/ConstantRange.h>
#include <llvm/IR/InstrTypes.h>
#include <llvm/IR/Module.h>
#include <llvm/IR/Type.h>
#include <llvm/Support/ModRef.h>
#include <llvm/Support/SourceMgr.h>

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

void llvmr_attribute_text(LLVMAttributeRef attribute, const Reply &reply) {
  reply.text(unwrap(attribute).getAsString());
}

// The attribute of `kind` that `text` spells, or null. `type` is that of the value which is to have
// it, and null for a function.
LLVMAttributeRef llvmr_parse_attribute(LLVMContextRef context, unsigned kind, const char *text,
                                       LLVMTypeRef type, const Reply &reply) {
  std::string declaration = type ? "declare void @f(i8 " + std::string(text) + ")"
                                 : "declare void @f() " + std::string(text);
  SMDiagnostic error;
  std::unique_ptr<Module> module = parseAssemblyString(declaration, error, *unwrap(context));
  if (!module) return reply.text(error.getMessage()), nullptr;
  unsigned index = type ? AttributeList::FirstArgIndex : AttributeList::FunctionIndex;
  Attribute found = module->getFunction("f")->getAttributeAtIndex(index, Attribute::AttrKind(kind));
  if (found.isConstantRangeAttribute() &&
      found.getRange().getBitWidth() != unwrap(type)->getScalarSizeInBits())
    return reply.text("it is for an integer of another width"), nullptr;
  return wrap(found);
}

bool llvmr_bundles_read(LLVMValueRef call) { return unwrap<CallBase>(call)->hasReadingOperandBundles(); }

bool llvmr_bundles_write(LLVMValueRef call) { return unwrap<CallBase>(call)->hasClobberingOperandBundles(); }

// The bits of `memory(...)` that each entry of `MEMORY_KINDS` in attributes.rs allows.
uint64_t llvmr_memory_mask(unsigned index) {
  const MemoryEffects allowed[] = {
      MemoryEffects::none(),       MemoryEffects::readOnly(),
      MemoryEffects::writeOnly(),  MemoryEffects::argMemOnly(),
      MemoryEffects::inaccessibleMemOnly(), MemoryEffects::inaccessibleOrArgMemOnly()};
  return allowed[index].toIntValue();
}
}

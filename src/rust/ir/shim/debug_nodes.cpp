// The fields of debug-information nodes, and a module's debug information as a whole.

#include "reply.h"
#include <llvm/Config/llvm-config.h>
#include <llvm/IR/DIBuilder.h>
#include <llvm/IR/DebugInfo.h>
#include <llvm/IR/Module.h>

using namespace llvm;

namespace {

unsigned language(const DICompileUnit *unit) {
#if LLVM_VERSION_MAJOR >= 22
  return unit->getSourceLanguage().getName();
#else
  return unit->getSourceLanguage();
#endif
}

} // namespace

extern "C" {

// No answer means that the node has no such field. References are read raw, since the typed
// accessors trust that the node was verified.
void llvmr_debug_field(const Metadata *item, const char *name, const Reply &reply) {
  StringRef field(name);
#define FIELD(Class, name, kind, answer) \
  if (auto *it = dyn_cast<Class>(item); it && field == #name) return reply.kind(answer);
#define NAMED(Class) FIELD(Class, name, text, it->getName())
#define PLACED(Class) FIELD(Class, line, number, it->getLine())
#define SCOPED(Class) FIELD(Class, scope, metadata, it->getRawScope())
#define FILED(Class) FIELD(Class, file, metadata, it->getRawFile())
#define DECLARED(Class) NAMED(Class) PLACED(Class) SCOPED(Class) FILED(Class)
#define FLAG(name) FIELD(DIType, name, flag, it->name())
  DECLARED(DIType) DECLARED(DISubprogram) DECLARED(DIVariable) DECLARED(DILabel)
  DECLARED(DIImportedEntity)
  NAMED(DINamespace) NAMED(DIModule) NAMED(DICommonBlock) NAMED(DIEnumerator)
  NAMED(DITemplateParameter) NAMED(DIObjCProperty) NAMED(DIMacro)
  PLACED(DILocation) PLACED(DILexicalBlock) PLACED(DIMacro) PLACED(DIMacroFile)
  SCOPED(DILocation) SCOPED(DILexicalBlockBase) SCOPED(DINamespace) SCOPED(DIModule)
  FILED(DIScope)
  FIELD(DILocation, column, number, it->getColumn())
  FIELD(DILexicalBlock, column, number, it->getColumn())
  FIELD(DINode, tag, text, dwarf::TagString(it->getTag()))
  FIELD(DIFile, filename, text, it->getFilename())
  FIELD(DIFile, directory, text, it->getDirectory())
  FIELD(DIGlobalVariableExpression, variable, metadata, it->getRawVariable())
  FIELD(DIVariable, type, metadata, it->getRawType())
  FIELD(DISubprogram, type, metadata, it->getRawType())
  FIELD(DITemplateParameter, type, metadata, it->getRawType())
  FIELD(DIDerivedType, baseType, metadata, it->getRawBaseType())
  FIELD(DICompositeType, baseType, metadata, it->getRawBaseType())
  FIELD(DICompositeType, elements, metadata, it->getRawElements())
  FIELD(DISubroutineType, elements, metadata, it->getRawTypeArray())
  FIELD(DIType, size, number, it->getSizeInBits())
  FIELD(DIType, offset, number, it->getOffsetInBits())
  FIELD(DIEnumerator, value, number, it->getValue().roundToDouble(!it->isUnsigned()))
  FIELD(DIEnumerator, isUnsigned, flag, it->isUnsigned())
  FIELD(DICompileUnit, producer, text, it->getProducer())
  FIELD(DICompileUnit, sdk, text, it->getSDK())
  FIELD(DICompileUnit, language, number, language(it))
  FIELD(DICompileUnit, runtimeVersion, number, it->getRuntimeVersion())
  FIELD(DICompileUnit, emissionKind, number, it->getEmissionKind())
  FIELD(DICompileUnit, nameTableKind, number, unsigned(it->getNameTableKind()))
  FIELD(DICompileUnit, isOptimized, flag, it->isOptimized())
  FIELD(DICompileUnit, isDebugDirectivesOnly, flag, it->isDebugDirectivesOnly())
  FLAG(isAppleBlockExtension) FLAG(isArtificial) FLAG(isBigEndian) FLAG(isBitField)
  FLAG(isForwardDecl) FLAG(isLittleEndian) FLAG(isLValueReference) FLAG(isObjcClassComplete)
  FLAG(isObjectPointer) FLAG(isPrivate) FLAG(isProtected) FLAG(isPublic) FLAG(isRValueReference)
  FLAG(isStaticMember) FLAG(isTypePassByReference) FLAG(isTypePassByValue) FLAG(isVector)
  FLAG(isVirtual)
}

// The name of each group, followed by its nodes.
void llvmr_debug_nodes(const Module *module, const Reply &reply) {
  DebugInfoFinder finder;
  finder.processModule(*module);
  auto group = [&](StringRef name, auto nodes) {
    reply.text(name);
    for (const MDNode *node : nodes) reply.metadata(node);
  };
  group("compile_unit", finder.compile_units());
  group("subprogram", finder.subprograms());
  group("global_variable", finder.global_variables());
  group("type", finder.types());
  group("scope", finder.scopes());
}

bool llvmr_strip_debug_info(Module *module, Function *function) {
  return function ? stripDebugInfo(*function) : StripDebugInfo(*module);
}

void llvmr_sdk_version(const Module *module, const Reply &reply) {
  reply.text(module->getSDKVersion().getAsString());
}

void llvmr_debug_basic_type(Module *module, const char *name, uint64_t size, uint32_t alignment,
                            unsigned encoding, const Reply &reply) {
  if (dwarf::AttributeEncodingString(encoding).empty())
    return reply.refuse("`dwarf_type` must be a DWARF encoding, such as 4 (float) or 5 (signed).");
  reply.metadata(DIBasicType::get(module->getContext(), dwarf::DW_TAG_base_type, name, size,
                                  alignment, encoding, DINode::FlagZero));
}

void llvmr_debug_pointer_type(Module *module, Metadata *base, const char *name, const Reply &reply) {
  if (base && !isa<DIType>(base)) return reply.refuse("`baseType` must be a DIType or NULL.");
  uint64_t size = module->getDataLayout().getPointerSizeInBits();
  reply.metadata(DIBuilder(*module).createPointerType(cast_or_null<DIType>(base), size, 0, std::nullopt, name));
}
}

// Triples, data layouts, CPUs and features, checked before LLVM can complain on stderr.

#include "reply.h"
#include <llvm-c/Core.h>
#include <llvm/ADT/StringExtras.h>
#include <llvm/IR/Module.h>
#include <llvm/MC/MCSubtargetInfo.h>
#include <llvm/MC/TargetRegistry.h>
#include <llvm/Target/TargetMachine.h>

using namespace llvm;

namespace {

// `feature` has its sign, as in "+avx2".
bool hasFeature(const TargetMachine &machine, StringRef feature) {
  auto matches = [&](const SubtargetFeatureKV &it) { return feature.drop_front() == it.Key; };
  return (feature.starts_with("+") || feature.starts_with("-")) &&
         any_of(machine.getMCSubtargetInfo()->getAllProcessorFeatures(), matches);
}

// Empty if the machine's back end knows the CPU and every feature.
std::string complaint(const TargetMachine &machine, StringRef cpu, StringRef features) {
  const MCSubtargetInfo &known = *machine.getMCSubtargetInfo();
  std::string target = machine.getTargetTriple().str();
  if (!cpu.empty() && !known.isCPUStringValid(cpu))
    return "\"" + cpu.str() + "\" is not a CPU of " + target + ".";
  SmallVector<StringRef> listed;
  features.split(listed, ',', -1, false);
  for (StringRef feature : listed) {
    if (feature[0] != '+' && feature[0] != '-')
      return "The feature \"" + feature.str() + "\" must start with + or -.";
    if (!hasFeature(machine, feature))
      return "\"" + feature.str() + "\" is not a feature of " + target + ".";
  }
  return "";
}

} // namespace

extern "C" {

bool llvmr_is_triple(const char *triple) {
  return Triple(Triple::normalize(triple)).getArch() != Triple::UnknownArch;
}

// The back end's name and the full triple. `architecture`, unless empty, overrides the triple's.
void llvmr_lookup_target(const char *text, const char *architecture, const Reply &reply) {
  Triple triple(Triple::normalize(text));
  std::string ignored;
  const Target *target = TargetRegistry::lookupTarget(architecture, triple, ignored);
  if (!target || !target->hasTargetMachine()) return;
  reply.text(target->getName());
  reply.text(triple.str());
}

void llvmr_target_names(const Reply &reply) {
  for (const Target &target : TargetRegistry::targets()) reply.text(target.getName());
}

bool llvmr_writes_objects(const TargetMachine *machine) { return machine->getTarget().hasMCAsmBackend(); }

void llvmr_check_processor(const TargetMachine *machine, const char *cpu, const char *features,
                           const Reply &reply) {
  if (std::string why = complaint(*machine, cpu, features); !why.empty()) reply.refuse(why);
}

// Sets a module to be compiled by `machine`. What its functions say of their CPU would override the
// machine's, and their features mean something only to the architecture that they were made for.
// Features come and go between versions of LLVM, so those that this one lacks are left out.
void llvmr_retarget(Module *module, const TargetMachine *machine) {
  Triple::ArchType before = Triple(module->getTargetTriple()).getArch();
  bool keepsFeatures = before == Triple::UnknownArch || before == machine->getTargetTriple().getArch();
  for (Function &function : *module) {
    StringRef own = function.getFnAttribute("target-features").getValueAsString();
    for (StringRef key : {"target-cpu", "tune-cpu", "target-features"}) function.removeFnAttr(key);
    if (own.empty() || !keepsFeatures) continue;
    SmallVector<StringRef> features;
    machine->getTargetFeatureString().split(features, ',', -1, false);
    for (StringRef feature : split(own, ','))
      if (hasFeature(*machine, feature)) features.push_back(feature);
    function.addFnAttr("target-features", join(features, ","));
  }
  LLVMSetTarget(wrap(module), machine->getTargetTriple().str().c_str());
  module->setDataLayout(machine->createDataLayout());
}

// Whether it is little-endian and the size of a pointer; then, with a sized type, that type's size
// and alignment.
void llvmr_measure(const char *text, Type *type, const Reply &reply) {
  Expected<DataLayout> layout = DataLayout::parse(text);
  if (!layout) return reply.refuse("The data layout is not valid: " + toString(layout.takeError()));
  reply.flag(layout->isLittleEndian());
  reply.number(layout->getPointerSize());
  if (!type) return;
  TypeSize size = layout->getTypeAllocSize(type);
  if (size.isScalable()) return reply.refuse("`type` is scalable, and has no fixed size.");
  reply.number(size.getFixedValue());
  reply.number(layout->getABITypeAlign(type).value());
}
}

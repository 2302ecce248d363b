// What LLVM knows of an instruction or call, and its C API does not tell.

#include <llvm-c/Core.h>
#include <llvm/IR/Instructions.h>
#include <llvm/IR/Operator.h>

using namespace llvm;

namespace {

// Mirrors `Predicate` in properties.rs. `holds` may be applied to any value.
struct Predicate {
  const char *name;
  bool (*holds)(const Value *);
};

#define WHERE(Name, Class, Test) \
  {#Name, [](const Value *value) { auto *it = dyn_cast<Class>(value); return it && (Test); }}
#define OF(Class, Name) WHERE(Name, Class, it->Name())
#define PLAIN(Name) OF(Instruction, Name)
#define CLASS(Name) WHERE(Name, Name, true)
#define ACCESS(Name) \
  WHERE(Name, Instruction, isa<LoadInst>(it) ? cast<LoadInst>(it)->Name() \
                                             : isa<StoreInst>(it) && cast<StoreInst>(it)->Name())
#define WRAP(Name) \
  WHERE(Name, Instruction, (isa<OverflowingBinaryOperator>(it) || isa<TruncInst>(it)) && it->Name())

const Predicate predicates[] = {
    PLAIN(isTerminator), PLAIN(isUnaryOp), PLAIN(isBinaryOp), PLAIN(isIntDivRem), PLAIN(isShift),
    PLAIN(isLogicalShift), PLAIN(isArithmeticShift), PLAIN(isBitwiseLogicOp), PLAIN(isCast),
    PLAIN(isFuncletPad), PLAIN(isEHPad), PLAIN(isAssociative), PLAIN(isCommutative),
    PLAIN(isIdempotent), PLAIN(isNilpotent), PLAIN(isLifetimeStartOrEnd), PLAIN(isAtomic),
    PLAIN(isVolatile), PLAIN(isFenceLike), PLAIN(mayReadFromMemory), PLAIN(mayWriteToMemory),
    PLAIN(mayReadOrWriteMemory), PLAIN(mayThrow), PLAIN(mayHaveSideEffects),
    ACCESS(isSimple), ACCESS(isUnordered), WRAP(hasNoSignedWrap), WRAP(hasNoUnsignedWrap),
    OF(PossiblyExactOperator, isExact), OF(GEPOperator, isInBounds),
    OF(FPMathOperator, isFast), OF(FPMathOperator, hasAllowReassoc), OF(FPMathOperator, hasNoNaNs),
    OF(FPMathOperator, hasNoInfs), OF(FPMathOperator, hasNoSignedZeros),
    OF(FPMathOperator, hasAllowReciprocal), OF(FPMathOperator, hasAllowContract),
    OF(FPMathOperator, hasApproxFunc), OF(Value, isSwiftError),
    WHERE(hasAtomicLoad, Instruction, it->isAtomic() && it->hasAtomicLoad()),
    WHERE(hasAtomicStore, Instruction, it->isAtomic() && it->hasAtomicStore()),
    WHERE(isExceptionalTerminator, Instruction, it->isSpecialTerminator() && !isa<CallBrInst>(it)),
    // LLVM's own answer is true for a store.
    WHERE(isSafeToRemove, Instruction, it->isSafeToRemove() && !it->mayHaveSideEffects()),
    CLASS(Operator), CLASS(FPMathOperator), CLASS(OverflowingBinaryOperator),
    CLASS(PossiblyExactOperator), CLASS(GEPOperator), CLASS(BitCastOperator),
    CLASS(PtrToIntOperator), CLASS(AddrSpaceCastOperator),
};

} // namespace

extern "C" {

const Predicate *llvmr_predicates(size_t *count) {
  *count = std::size(predicates);
  return predicates;
}

unsigned llvmr_sync_scope(LLVMValueRef access) {
  return getAtomicSyncScopeID(unwrap<Instruction>(access)).value_or(SyncScope::System);
}

// The C API's setter only adds to the flags.
void llvmr_replace_fast_math_flags(LLVMValueRef operation, unsigned bits) {
  unwrap<Instruction>(operation)->copyFastMathFlags(FastMathFlags());
  LLVMSetFastMathFlags(operation, bits);
}

// The bits of `memory(...)` that hold for a call, given its callee and its operand bundles.
uint64_t llvmr_call_memory(LLVMValueRef call) {
  return unwrap<CallBase>(call)->getMemoryEffects().toIntValue();
}

bool llvmr_argument_has(LLVMValueRef call, unsigned index, unsigned kind) {
  return unwrap<CallBase>(call)->paramHasAttr(index, Attribute::AttrKind(kind));
}

unsigned llvmr_bundle_operand_count(LLVMValueRef call) {
  return unwrap<CallBase>(call)->getNumTotalBundleOperands();
}

// A result of a new type must be unused.
void llvmr_set_callee(LLVMValueRef raw, LLVMTypeRef type, LLVMValueRef callee) {
  auto *call = unwrap<CallBase>(raw);
  auto *signature = unwrap<FunctionType>(type);
  if (Type *result = signature->getReturnType(); result != call->getType()) {
    if (result->isVoidTy()) call->setName("");
    if (call->isUsedByMetadata()) ValueAsMetadata::handleRAUW(call, PoisonValue::get(call->getType()));
    call->dropUnknownNonDebugMetadata();
    call->clearSubclassOptionalData();
    call->setAttributes(call->getAttributes().removeAttributesAtIndex(call->getContext(), AttributeList::ReturnIndex));
    call->mutateType(result);
  }
  call->setCalledFunction(signature, unwrap(callee));
}
}

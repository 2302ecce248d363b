// Values: deletion notices, class names, and what the C API folds away or hides.

#include <llvm/Config/llvm-config.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/IR/Operator.h>
#include <llvm/IR/ValueHandle.h>

using namespace llvm;

namespace {

// Lives until its value is deleted, and then says so.
struct Watch final : CallbackVH {
  void (*notify)(LLVMValueRef);
  Watch(Value *value, void (*notify)(LLVMValueRef)) : CallbackVH(value), notify(notify) {}
  void deleted() override {
    notify(wrap(getValPtr()));
    delete this;
  }
};

const char *intrinsicClass(const IntrinsicInst *call) {
#define TRY(Class) if (isa<Class>(call)) return #Class;
  TRY(MemCpyInst) TRY(MemMoveInst) TRY(MemSetInst) TRY(AssumeInst) TRY(MinMaxIntrinsic)
  TRY(WithOverflowInst) TRY(SaturatingInst) TRY(VAStartInst) TRY(VAEndInst) TRY(VACopyInst)
  TRY(ConstrainedFPCmpIntrinsic) TRY(ConstrainedFPIntrinsic) TRY(NoAliasScopeDeclInst)
  TRY(GCRelocateInst) TRY(GCResultInst) TRY(PseudoProbeInst) TRY(InstrProfCoverInst)
  TRY(InstrProfIncrementInstStep) TRY(InstrProfIncrementInst) TRY(InstrProfValueProfileInst)
  TRY(VPCastIntrinsic) TRY(VPCmpIntrinsic) TRY(VPReductionIntrinsic) TRY(VPIntrinsic)
#undef TRY
  return "IntrinsicInst";
}

} // namespace

extern "C" {

void llvmr_watch(LLVMValueRef value, void (*notify)(LLVMValueRef)) {
  new Watch(unwrap(value), notify);
}

const char *llvmr_class_name(LLVMValueRef raw) {
  Value *value = unwrap(raw);
  if (auto *call = dyn_cast<IntrinsicInst>(value)) return intrinsicClass(call);
  if (auto *instruction = dyn_cast<Instruction>(value)) {
    switch (instruction->getOpcode()) {
#define HANDLE_INST(Number, Opcode, Class) case Number: return #Class;
#include <llvm/IR/Instruction.def>
    }
  }
  switch (value->getValueID()) {
#define HANDLE_VALUE(Class) case Value::Class##Val: return #Class;
#include <llvm/IR/Value.def>
  }
  return "Value";
}

unsigned llvmr_opcode(LLVMValueRef instruction) {
  return unwrap<Instruction>(instruction)->getOpcode();
}

const char *llvmr_opcode_name(LLVMValueRef instruction) {
  return unwrap<Instruction>(instruction)->getOpcodeName();
}

bool llvmr_is_gep(LLVMValueRef value) { return isa<GEPOperator>(unwrap(value)); }

LLVMValueRef llvmr_switch_case_value(LLVMValueRef instruction, unsigned index) {
  return wrap((unwrap<SwitchInst>(instruction)->case_begin() + index)->getCaseValue());
}

bool llvmr_cast_is_valid(const char *mnemonic, LLVMTypeRef from, LLVMTypeRef to) {
  for (unsigned op = Instruction::CastOpsBegin; op < Instruction::CastOpsEnd; op++)
    if (StringRef(mnemonic) == Instruction::getOpcodeName(op))
      return CastInst::castIsValid(Instruction::CastOps(op), unwrap(from), unwrap(to));
  return false;
}

LLVMValueRef llvmr_build_unfolded_bitcast(LLVMBuilderRef builder, LLVMValueRef value) {
  return wrap(unwrap(builder)->Insert(new BitCastInst(unwrap(value), unwrap(value)->getType())));
}

LLVMValueRef llvmr_build_unfolded_gep(LLVMBuilderRef builder, LLVMTypeRef type, LLVMValueRef base,
                                      LLVMValueRef *indices, unsigned count) {
  ArrayRef<Value *> steps(unwrap(indices), count);
  return wrap(unwrap(builder)->Insert(GetElementPtrInst::Create(unwrap(type), unwrap(base), steps)));
}

double llvmr_integer_as_double(LLVMValueRef constant) {
  APFloat result(APFloat::IEEEdouble());
  result.convertFromAPInt(unwrap<ConstantInt>(constant)->getValue(), true, APFloat::rmNearestTiesToEven);
  return result.convertToDouble();
}

// Null if the digits are not a number of that radix, or do not fit.
LLVMValueRef llvmr_parse_integer(LLVMTypeRef type, const char *text, size_t length, unsigned radix) {
  StringRef digits(text, length);
  bool negative = digits.consume_front("-");
  unsigned bits = unwrap(type)->getIntegerBitWidth();
  APInt value;
  if (digits.getAsInteger(radix, value) || value.getActiveBits() > bits) return nullptr;
  value = value.zextOrTrunc(bits);
  if (negative && !value.isZero()) {
    value.negate();
    if (!value.isNegative()) return nullptr;
  }
  return wrap(ConstantInt::get(unwrap(type)->getContext(), value));
}

bool llvmr_block_has_address(LLVMBasicBlockRef block) { return unwrap(block)->hasAddressTaken(); }

void llvmr_clear_dso_local(LLVMValueRef global) { unwrap<GlobalValue>(global)->setDSOLocal(false); }
}

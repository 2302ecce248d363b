// Fits the JIT's copy of a module to a life inside R.

#include <llvm-c/Core.h>
#include <llvm/Analysis/ValueTracking.h>
#include <llvm/Config/llvm-config.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/IR/Module.h>

using namespace llvm;

namespace {

bool mayBeForeign(const Value *pointer) {
  const Value *object = getUnderlyingObject(pointer);
  return !isa<AllocaInst>(object) && !isa<GlobalVariable>(object);
}

// `Holder` is a function or a call. The `align` of a struct by value is part of the ABI.
template <class Holder> void limitParameterAlignment(Holder &holder, unsigned index, Align most) {
  AttributeSet attributes = holder.getAttributes().getParamAttrs(index);
  if (attributes.getAlignment().valueOrOne() <= most || attributes.hasAttribute(Attribute::ByVal) ||
      attributes.hasAttribute(Attribute::StructRet))
    return;
  holder.removeParamAttr(index, Attribute::Alignment);
  holder.addParamAttr(index, Attribute::getWithAlignment(holder.getContext(), most));
}

void limitCallAlignment(CallBase &call, Align most) {
  for (unsigned index = 0; index < call.arg_size(); index++) {
    Value *argument = call.getArgOperand(index);
    if (argument->getType()->isPointerTy() && mayBeForeign(argument)) limitParameterAlignment(call, index, most);
  }
#if LLVM_VERSION_MAJOR < 22
  // These had their alignment as the argument after the pointer.
  Intrinsic::ID id = call.getIntrinsicID();
  if (id == Intrinsic::masked_load || id == Intrinsic::masked_store) {
    unsigned index = id == Intrinsic::masked_load ? 1 : 2;
    auto *bytes = cast<ConstantInt>(call.getArgOperand(index));
    if (bytes->getZExtValue() > most.value())
      call.setArgOperand(index, ConstantInt::get(bytes->getType(), most.value()));
  }
#endif
  if (isa<AssumeInst>(call) && call.countOperandBundlesOfType("align") > 0) call.eraseFromParent();
}

template <class Access> void limitAccessAlignment(Access *access, Align most) {
  if (access && !access->isAtomic() && access->getAlign() > most && mayBeForeign(access->getPointerOperand()))
    access->setAlignment(most);
}

// One of the functions that an ifunc's resolver chooses from.
Function *someVersion(GlobalIFunc &chosen) {
  for (Instruction &instruction : instructions(chosen.getResolverFunction()))
    for (Value *operand : instruction.operands())
      if (auto *version = dyn_cast<Function>(operand))
        if (version->getFunctionType() == chosen.getValueType() && !isa<CallBase>(instruction)) return version;
  return nullptr;
}

} // namespace

extern "C" {

void llvmr_limit_alignment(LLVMValueRef raw, unsigned bytes) {
  Function &function = *unwrap<Function>(raw);
  Align most(bytes);
  for (unsigned index = 0; index < function.arg_size(); index++) limitParameterAlignment(function, index, most);
  for (Instruction &instruction : make_early_inc_range(instructions(function))) {
    limitAccessAlignment(dyn_cast<LoadInst>(&instruction), most);
    limitAccessAlignment(dyn_cast<StoreInst>(&instruction), most);
    if (auto *call = dyn_cast<CallBase>(&instruction)) limitCallAlignment(*call, most);
  }
}

void llvmr_split_multiply_adds(LLVMValueRef function) {
  for (Instruction &instruction : make_early_inc_range(instructions(unwrap<Function>(function)))) {
    auto *call = dyn_cast<IntrinsicInst>(&instruction);
    Intrinsic::ID id = call ? call->getIntrinsicID() : Intrinsic::not_intrinsic;
    if (id != Intrinsic::fmuladd && id != Intrinsic::experimental_constrained_fmuladd) continue;
    IRBuilder<> builder(call);
    builder.setFastMathFlags(call->getFastMathFlags());
    builder.setIsFPConstrained(id != Intrinsic::fmuladd);
    Value *product = builder.CreateFMul(call->getArgOperand(0), call->getArgOperand(1));
    call->replaceAllUsesWith(builder.CreateFAdd(product, call->getArgOperand(2)));
    call->eraseFromParent();
  }
}

void llvmr_replace_ifuncs(LLVMModuleRef module) {
  for (GlobalIFunc &chosen : make_early_inc_range(unwrap(module)->ifuncs())) {
    auto *type = dyn_cast<FunctionType>(chosen.getValueType());
    if (!type) continue;
    Function *resolver = chosen.getResolverFunction(), *version = someVersion(chosen);
    Function *stub = Function::Create(type, chosen.getLinkage(), "", unwrap(module));
    if (version) {
      stub->setCallingConv(version->getCallingConv());
      stub->setAttributes(version->getAttributes().removeFnAttributes(stub->getContext()));
    }
    IRBuilder<> builder(BasicBlock::Create(stub->getContext(), "", stub));
    SmallVector<Value *> hints, arguments(make_pointer_range(stub->args()));
    for (Argument &hint : resolver->args()) hints.push_back(Constant::getNullValue(hint.getType()));
    CallInst *call = builder.CreateCall(type, builder.CreateCall(resolver, hints), arguments);
    call->setCallingConv(stub->getCallingConv());
    call->setAttributes(stub->getAttributes());
    if (type->isVarArg()) call->setTailCallKind(CallInst::TCK_MustTail);
    type->getReturnType()->isVoidTy() ? builder.CreateRetVoid() : builder.CreateRet(call);
    stub->setUWTableKind(UWTableKind::Default);
    stub->takeName(&chosen);
    chosen.replaceAllUsesWith(stub);
    chosen.eraseFromParent();
  }
}

#ifdef __x86_64__
// What __builtin_cpu_supports() needs. Only the compiler's static library has these, and hides them.
extern char __cpu_model[];
extern char __cpu_features2[] __attribute__((weak, visibility("hidden")));
int __cpu_indicator_init();
#endif

const void *llvmr_hidden_support_symbol(const char *name) {
#ifdef __x86_64__
  if (StringRef(name) == "__cpu_model") return __cpu_model;
  if (StringRef(name) == "__cpu_features2") return __cpu_features2;
  if (StringRef(name) == "__cpu_indicator_init") return reinterpret_cast<const void *>(__cpu_indicator_init);
#endif
  return nullptr;
}
}

// The overload types of intrinsics, which LLVM takes on trust.

#include <llvm-c/Core.h>
#include <llvm/Config/llvm-config.h>
#include <llvm/IR/DerivedTypes.h>
#include <llvm/IR/Intrinsics.h>
#include <llvm/IR/LLVMContext.h>

using namespace llvm;
using Descriptor = Intrinsic::IITDescriptor;

namespace {

SmallVector<Descriptor> descriptors(unsigned id) {
  SmallVector<Descriptor> table;
  Intrinsic::getIntrinsicInfoTableEntries(id, table);
  return table;
}

bool isOfKind(Type *type, Descriptor::ArgKind kind) {
  switch (kind) {
  case Descriptor::AK_AnyInteger: return type->isIntOrIntVectorTy();
  case Descriptor::AK_AnyFloat: return type->isFPOrFPVectorTy();
  case Descriptor::AK_AnyVector: return type->isVectorTy();
  case Descriptor::AK_AnyPointer: return type->isPointerTy();
  default: return true;
  }
}

// Whether the type that `part` derives from an overload type exists.
bool canDerive(const Descriptor &part, ArrayRef<Type *> types) {
  auto source = [&] { return types[part.getArgumentNumber()]; };
  auto hasIntegerBits = [&](unsigned factor) {
    unsigned bits = source()->getScalarSizeInBits();
    return source()->isIntOrIntVectorTy() && bits % factor == 0 && bits <= IntegerType::MAX_INT_BITS / 2;
  };
  auto canNarrow = [&](unsigned factor) {
    Type *lane = source()->getScalarType();
    return hasIntegerBits(factor) || (source()->isVectorTy() && (lane->isDoubleTy() || (lane->isFloatTy() && factor == 2)));
  };
  auto hasLanes = [](Type *type, unsigned factor) {
    return type->isVectorTy() && cast<VectorType>(type)->getElementCount().isKnownMultipleOf(factor);
  };
  switch (part.Kind) {
  case Descriptor::Argument: return isOfKind(source(), part.getArgumentKind());
  case Descriptor::VecOfAnyPtrsToElt: return types[part.getOverloadArgNumber()]->isPtrOrPtrVectorTy();
  case Descriptor::ExtendArgument: return hasIntegerBits(1);
  case Descriptor::TruncArgument: return canNarrow(2);
  case Descriptor::VecElementArgument: return source()->isVectorTy();
  case Descriptor::Subdivide2Argument: return source()->isVectorTy() && canNarrow(2);
  case Descriptor::Subdivide4Argument: return source()->isVectorTy() && canNarrow(4);
  case Descriptor::VecOfBitcastsToInt: return source()->isVectorTy() && !source()->isPtrOrPtrVectorTy();
#if LLVM_VERSION_MAJOR >= 21
  case Descriptor::OneNthEltsVecArgument: return hasLanes(types[part.getRefArgNumber()], part.getVectorDivisor());
#else
  case Descriptor::HalfVecArgument: return hasLanes(source(), 2);
#endif
  default: return true;
  }
}

} // namespace

extern "C" {

unsigned llvmr_intrinsic_count() { return Intrinsic::num_intrinsics; }

// Describes the overload type at `index`; null past the last.
const char *llvmr_overload_kind(unsigned id, unsigned index) {
  for (const Descriptor &part : descriptors(id)) {
    if (part.Kind == Descriptor::VecOfAnyPtrsToElt && part.getOverloadArgNumber() == index)
      return "a vector of pointers";
    if (part.Kind != Descriptor::Argument || part.getArgumentNumber() != index) continue;
    switch (part.getArgumentKind()) {
    case Descriptor::AK_MatchType: continue;
    case Descriptor::AK_AnyInteger: return "an integer type";
    case Descriptor::AK_AnyFloat: return "a floating-point type";
    case Descriptor::AK_AnyVector: return "a vector type";
    case Descriptor::AK_AnyPointer: return "a pointer type";
    default: return "any type";
    }
  }
  return nullptr;
}

// Given as many types as the intrinsic needs: its function type, or null if they do not suit it.
LLVMTypeRef llvmr_intrinsic_type(LLVMContextRef context, unsigned id, LLVMTypeRef *raw, size_t count) {
  ArrayRef<Type *> types(unwrap(raw), count);
  SmallVector<Descriptor> table = descriptors(id);
  if (!all_of(table, [&](const Descriptor &part) { return canDerive(part, types); })) return nullptr;
  FunctionType *signature = Intrinsic::getType(*unwrap(context), id, types);
  ArrayRef<Descriptor> rest = table;
  SmallVector<Type *> matched;
  bool suits = Intrinsic::matchIntrinsicSignature(signature, rest, matched) == Intrinsic::MatchIntrinsicTypes_Match;
  return suits ? wrap(signature) : nullptr;
}

const char *llvmr_intrinsic_name(unsigned id, size_t *length) {
  StringRef name = Intrinsic::getBaseName(id);
  *length = name.size();
  return name.data();
}
}

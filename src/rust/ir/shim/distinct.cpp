// The C API can only make metadata nodes that are merged with their equals.

#include <llvm/IR/LLVMContext.h>
#include <llvm/IR/Metadata.h>

using namespace llvm;

// A null operand stands for the node itself.
extern "C" LLVMMetadataRef llvmr_distinct_node(LLVMContextRef context, LLVMMetadataRef *operands,
                                               unsigned count) {
  MDNode *node = MDNode::getDistinct(*unwrap(context), ArrayRef<Metadata *>(unwrap(operands), count));
  for (unsigned at = 0; at < count; at++)
    if (!operands[at]) node->replaceOperandWith(at, node);
  return wrap(node);
}

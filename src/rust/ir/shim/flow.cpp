// Dominators and natural loops of a verified function.

#include "reply.h"
#include <llvm/Analysis/AssumptionCache.h>
#include <llvm/Analysis/LoopInfo.h>
#include <llvm/Analysis/PostDominators.h>
#include <llvm/Analysis/ScalarEvolution.h>
#include <llvm/Analysis/TargetLibraryInfo.h>
#include <llvm/IR/Module.h>
#include <llvm/TargetParser/Triple.h>

using namespace llvm;

// None of these watches the IR, or reads it when freed, so a Flow may outlive its function.
struct Flow {
  DominatorTree dominators;
  PostDominatorTree postDominators;
  LoopInfo loops;
  Flow(Function &function) : dominators(function), postDominators(function), loops(dominators) {}
};

namespace {

BasicBlock *blockOf(Value *value) {
  auto *instruction = dyn_cast<Instruction>(value);
  return instruction ? instruction->getParent() : cast<BasicBlock>(value);
}

BasicBlock *headerOf(const Loop *loop) { return loop ? loop->getHeader() : nullptr; }

// Scalar evolution does watch the IR, so it lasts for one question. It works lazily.
void askEvolution(Flow &flow, Loop &loop, StringRef question, Value *value, const Reply &reply) {
  Function &function = *loop.getHeader()->getParent();
  TargetLibraryInfoImpl knownRoutines{Triple(function.getParent()->getTargetTriple())};
  TargetLibraryInfo library(knownRoutines);
  AssumptionCache assumptions(function);
  ScalarEvolution evolution(function, library, assumptions, flow.dominators, flow.loops);

  if (question == "inductionVariable") return reply.value(loop.getInductionVariable(evolution));
  if (question == "isCanonical") return reply.flag(loop.isCanonical(evolution));
  if (question == "isAuxiliary") {
    auto *phi = dyn_cast_or_null<PHINode>(value);
    if (!phi) return reply.refuse("`phi` must be a PHINode.");
    return reply.flag(loop.isLoopSimplifyForm() && loop.isAuxiliaryInductionVariable(*phi, evolution));
  }
  if (question != "bounds") return;
  if (auto bounds = loop.getBounds(evolution)) {
    reply.number(int(bounds->getDirection()));
    reply.number(bounds->getCanonicalPredicate());
    reply.value(&bounds->getInitialIVValue());
    reply.value(&bounds->getFinalIVValue());
    reply.value(bounds->getStepValue());
    reply.value(&bounds->getStepInst());
  }
}

} // namespace

extern "C" {

Flow *llvmr_flow_new(Function *function) { return new Flow(*function); }

void llvmr_flow_free(Flow *flow) { delete flow; }

// `a` and `b` are blocks or instructions of the function.
bool llvmr_flow_dominates(const Flow *flow, bool post, Value *a, Value *b) {
  auto *first = dyn_cast<Instruction>(a), *second = dyn_cast<Instruction>(b);
  if (post)
    return first && second ? flow->postDominators.dominates(first, second)
                           : flow->postDominators.dominates(blockOf(a), blockOf(b));
  if (first && second) return flow->dominators.dominates(first, second);
  return first ? flow->dominators.dominates(first, blockOf(b))
               : flow->dominators.dominates(blockOf(a), blockOf(b));
}

void llvmr_flow_loops(const Flow *flow, const Reply &reply) {
  for (const Loop *loop : flow->loops.getLoopsInPreorder()) reply.value(loop->getHeader());
}

Value *llvmr_flow_loop_for(const Flow *flow, BasicBlock *block) {
  return headerOf(flow->loops.getLoopFor(block));
}

// `header` heads a loop. `value` is null, a constant, or part of the function.
void llvmr_flow_ask(Flow *flow, BasicBlock *header, const char *name, Value *value, const Reply &reply) {
  Loop &loop = *flow->loops.getLoopFor(header);
  StringRef question(name);
  auto *block = dyn_cast_or_null<BasicBlock>(value);
  auto *instruction = dyn_cast_or_null<Instruction>(value);
  SmallVector<BasicBlock *> blocks;
#define ANSWER(name, kind, answer) if (question == #name) return reply.kind(answer);
#define GATHER(name, method) \
  if (question == #name) { \
    loop.method(blocks); \
    for (BasicBlock *found : blocks) reply.value(found); \
    return; \
  }
  ANSWER(depth, number, loop.getLoopDepth())
  ANSWER(parent, value, headerOf(loop.getParentLoop()))
  ANSWER(latch, value, loop.getLoopLatch())
  ANSWER(preHeader, value, loop.getLoopPreheader())
  ANSWER(predecessor, value, loop.getLoopPredecessor())
  ANSWER(guard, value, loop.getLoopGuardBranch())
  ANSWER(canonicalVariable, value, loop.getCanonicalInductionVariable())
  ANSWER(isGuarded, flag, loop.isGuarded())
  ANSWER(isRotatedForm, flag, loop.isRotatedForm())
  ANSWER(isLoopSimplifyForm, flag, loop.isLoopSimplifyForm())
  ANSWER(isAnnotatedParallel, flag, loop.isAnnotatedParallel())
  ANSWER(contains, flag, instruction ? loop.contains(instruction) : block && loop.contains(block))
  ANSWER(isInvariant, flag, value && loop.isLoopInvariant(value))
  ANSWER(hasInvariantOperands, flag, instruction && loop.hasLoopInvariantOperands(instruction))
  ANSWER(isExiting, flag, block && loop.contains(block) && loop.isLoopExiting(block))
  ANSWER(isLatch, flag, block && loop.contains(block) && loop.isLoopLatch(block))
  GATHER(exitBlocks, getExitBlocks)
  GATHER(exitingBlocks, getExitingBlocks)
  GATHER(latches, getLoopLatches)
  GATHER(nonLatchExitBlocks, getUniqueNonLatchExitBlocks)
  if (question == "blocks") {
    for (BasicBlock *inside : loop.blocks()) reply.value(inside);
  } else if (question == "subLoops") {
    for (Loop *inner : loop) reply.value(inner->getHeader());
  } else if (question == "exitEdges") {
    SmallVector<Loop::Edge> edges;
    loop.getExitEdges(edges);
    for (auto [from, to] : edges) reply.value(from), reply.value(to);
  } else if (question == "headerEdges") {
    BasicBlock *incoming, *backEdge;
    if (loop.getIncomingAndBackEdge(incoming, backEdge)) reply.value(incoming), reply.value(backEdge);
  } else {
    askEvolution(*flow, loop, question, value, reply);
  }
}
}

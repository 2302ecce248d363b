// Pass pipelines on a module or on one function.

#include <llvm-c/Core.h>
#include <llvm-c/TargetMachine.h>
#include <llvm/IR/Module.h>
#include <llvm/Passes/PassBuilder.h>
#include <llvm/Passes/StandardInstrumentations.h>
#include <llvm/Target/TargetMachine.h>

using namespace llvm;

namespace {

// `default<O2>` and its kin are module pipelines; a lone function gets their per-function part.
Error parseForFunction(PassBuilder &builder, FunctionPassManager &passes, StringRef pipeline) {
  if (pipeline == "default<O0>") return Error::success();
  for (auto [name, level] : {std::pair{"default<O1>", OptimizationLevel::O1},
                             std::pair{"default<O2>", OptimizationLevel::O2},
                             std::pair{"default<O3>", OptimizationLevel::O3}})
    if (pipeline == name) {
      passes = builder.buildFunctionSimplificationPipeline(level, ThinOrFullLTOPhase::None);
      return Error::success();
    }
  return builder.parsePassPipeline(passes, pipeline);
}

} // namespace

// Gives null, or why the pipeline could not be parsed. `function` and `machine` may be null.
extern "C" char *llvmr_run_passes(LLVMModuleRef module, LLVMValueRef function, const char *pipeline,
                                  LLVMTargetMachineRef machine) {
  PipelineTuningOptions tuning;
  tuning.SLPVectorization = true;
  PassInstrumentationCallbacks callbacks;
  OptNoneInstrumentation optNone(false);
  optNone.registerCallbacks(callbacks);
  PassBuilder builder(reinterpret_cast<TargetMachine *>(machine), tuning, std::nullopt, &callbacks);

  LoopAnalysisManager loops;
  FunctionAnalysisManager functions;
  CGSCCAnalysisManager components;
  ModuleAnalysisManager modules;
  builder.registerLoopAnalyses(loops);
  builder.registerFunctionAnalyses(functions);
  builder.registerCGSCCAnalyses(components);
  builder.registerModuleAnalyses(modules);
  builder.crossRegisterProxies(loops, functions, components, modules);

  FunctionPassManager functionPasses;
  ModulePassManager modulePasses;
  if (Error error = function ? parseForFunction(builder, functionPasses, pipeline)
                             : builder.parsePassPipeline(modulePasses, pipeline))
    return LLVMCreateMessage(toString(std::move(error)).c_str());
  if (!module)
    return nullptr;
  if (function)
    functionPasses.run(*unwrap<Function>(function), functions);
  else
    modulePasses.run(*unwrap(module), modules);
  return nullptr;
}

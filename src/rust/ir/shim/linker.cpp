// A linker that lasts for many modules. LLVMLinkModules2 makes a new one for each.

#include <llvm-c/Core.h>
#include <llvm/ADT/STLExtras.h>
#include <llvm/ADT/simple_ilist.h>
#include <llvm/IR/Module.h>
#include <llvm/Linker/Linker.h>

using namespace llvm;

namespace {

// Takes a module's functions or variables off its list while it lasts. They keep their parent and
// their names, by which the linker still finds and replaces them.
template <typename Global> class SetAside {
  using Position = typename simple_ilist<Global>::iterator;
  simple_ilist<Global> aside;
  Position end;

public:
  SetAside(Position begin, Position end) : end(end) {
    aside.splice(aside.end(), aside, begin, end);
  }
  // The list is a ring, so its first place comes after its end.
  ~SetAside() { aside.splice(std::next(end), aside); }
};

} // namespace

extern "C" {

Linker *llvmr_new_linker(LLVMModuleRef target) { return new Linker(*unwrap(target)); }

// Frees the source. Gives true if it failed.
bool llvmr_link_in(Linker *linker, LLVMModuleRef into, LLVMModuleRef from) {
  Module &target = *unwrap(into);
  std::unique_ptr<Module> source(unwrap(from));
  // For each source the linker walks the whole target, only to drop the members of comdats that the
  // source replaces. One of the usual kind replaces nothing.
  auto mayReplace = [](auto &entry) { return entry.second.getSelectionKind() != Comdat::Any; };
  if (any_of(source->getComdatSymbolTable(), mayReplace))
    return linker->linkInModule(std::move(source));
  SetAside<Function> functions(target.begin(), target.end());
  SetAside<GlobalVariable> variables(target.global_begin(), target.global_end());
  return linker->linkInModule(std::move(source));
}

void llvmr_free_linker(Linker *linker) { delete linker; }

void llvmr_share_debug_types(LLVMContextRef context, bool shared) {
  if (shared) unwrap(context)->enableDebugTypeODRUniquing();
  else unwrap(context)->disableDebugTypeODRUniquing();
}
}

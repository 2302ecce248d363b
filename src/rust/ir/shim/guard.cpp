// Turns LLVM's diagnostics, fatal errors and crashes into reports.

#include <csignal>
#include <fcntl.h>
#include <unistd.h>
#include <llvm/IR/DiagnosticHandler.h>
#include <llvm/IR/DiagnosticInfo.h>
#include <llvm/IR/DiagnosticPrinter.h>
#include <llvm/IR/Function.h>
#include <llvm/IR/LLVMContext.h>
#include <llvm/Support/CrashRecoveryContext.h>
#include <llvm/Support/ErrorHandling.h>
#include <llvm/Support/raw_ostream.h>

using namespace llvm;

// Mirrors `Report` in guard.rs.
enum Severity : int { Fatal, Failure, Passed, Missed, Analysis };
struct Report {
  Severity severity;
  unsigned line, column;
  const char *message, *pass, *function, *file;
};
using Listener = void (*)(const Report *);

namespace {

struct Handler final : DiagnosticHandler {
  Listener listener;
  bool remarks;
  Handler(Listener listener, bool remarks) : listener(listener), remarks(remarks) {}

  // Counting instructions after every pass is slow and says nothing about the code.
  bool isAnalysisRemarkEnabled(StringRef pass) const override { return remarks && pass != "size-info"; }
  bool isMissedOptRemarkEnabled(StringRef) const override { return remarks; }
  bool isPassedOptRemarkEnabled(StringRef) const override { return remarks; }
  bool isAnyRemarkEnabled() const override { return remarks; }

  bool handleDiagnostics(const DiagnosticInfo &info) override {
    if (auto *remark = dyn_cast<DiagnosticInfoOptimizationBase>(&info)) {
      if (remarks) report(*remark);
    } else if (info.getSeverity() == DS_Error) {
      std::string message;
      raw_string_ostream stream(message);
      DiagnosticPrinterRawOStream printer(stream);
      info.print(printer);
      Report report{Failure, 0, 0, message.c_str(), "", "", ""};
      listener(&report);
    }
    return true;
  }

  void report(const DiagnosticInfoOptimizationBase &remark) const {
    StringRef path;
    unsigned line = 0, column = 0;
    if (remark.isLocationAvailable()) remark.getLocation(path, line, column);
    std::string message = remark.getMsg(), pass = remark.getPassName().str(),
                function = remark.getFunction().getName().str(), file = path.str();
    Severity severity = remark.isPassed() ? Passed : remark.isMissed() ? Missed : Analysis;
    Report report{severity, line, column, message.c_str(), pass.c_str(), function.c_str(), file.c_str()};
    listener(&report);
  }
};

// A handler that returns would let LLVM exit the process.
void leave(void *listener, const char *message, bool) {
  Report report{Fatal, 0, 0, message, "", "", ""};
  reinterpret_cast<Listener>(listener)(&report);
  if (auto *recovery = CrashRecoveryContext::GetCurrent()) recovery->HandleExit(1);
}

// Recovery from a stack overflow has to run on the alternate stack that R sets up.
void handleOverflow() {
  struct sigaction action;
  sigaction(SIGSEGV, nullptr, &action);
  action.sa_flags |= SA_ONSTACK;
  sigaction(SIGSEGV, &action, nullptr);
}

// Some back ends print their warnings, and no handler can catch those.
class MutedStderr {
  int saved = fcntl(STDERR_FILENO, F_DUPFD_CLOEXEC, 0);

public:
  MutedStderr() {
    int null = saved < 0 ? -1 : open("/dev/null", O_WRONLY | O_CLOEXEC);
    if (null >= 0 && dup2(null, STDERR_FILENO) >= 0) close(null);
  }
  ~MutedStderr() {
    if (saved >= 0 && dup2(saved, STDERR_FILENO) >= 0) close(saved);
  }
};

} // namespace

extern "C" {

void llvmr_listen(LLVMContextRef context, Listener listener, bool remarks) {
  unwrap(context)->setDiagnosticHandler(std::make_unique<Handler>(listener, remarks));
}

bool llvmr_is_guarded() { return CrashRecoveryContext::GetCurrent(); }

// The process's handlers are replaced only while `work` runs, so only one thread, R's, may call
// this. LLVM finds the place to jump to in a thread-local variable: a fault on any other thread
// finds none, and goes on to the handler that was there before.
bool llvmr_run_safely(void (*work)(void *), void *data, Listener listener) {
  static thread_local int depth = 0;
  MutedStderr muted;
  if (depth++ == 0) {
    install_fatal_error_handler(leave, reinterpret_cast<void *>(listener));
    install_bad_alloc_error_handler(leave, reinterpret_cast<void *>(listener));
    CrashRecoveryContext::Enable();
    handleOverflow();
  }
  bool finished = CrashRecoveryContext().RunSafely([&] { work(data); });
  if (--depth == 0) {
    CrashRecoveryContext::Disable();
    remove_bad_alloc_error_handler();
    remove_fatal_error_handler();
  }
  return finished;
}
}

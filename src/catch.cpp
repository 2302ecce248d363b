// Stops a C++ exception that JIT code lets out, which would otherwise end the process.

#include <cstdio>
#include <exception>

// Says whether `code` returned; if not, `message` says why. No destructor waits in this frame, so
// an R error may jump over it.
extern "C" bool llvmr_catching(void (*trampoline)(void *, void *), void *code, void *memory,
                               char *message, std::size_t size)
{
    try {
        trampoline(code, memory);
        return true;
    } catch (const std::exception &error) {
        std::snprintf(message, size, "%s", error.what());
    } catch (...) {
        std::snprintf(message, size, "%s", "it is no std::exception");
    }
    return false;
}

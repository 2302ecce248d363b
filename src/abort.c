/* Rust's standard library calls abort() when memory runs out, or on a panic that cannot unwind.
 * This definition takes the C library's place within llvmr, so that R lives on where it can. */

#include <pthread.h>
#include <signal.h>
#include <stdbool.h>
#include <unistd.h>

#define R_NO_REMAP
#include <R_ext/Error.h>
#include <R_ext/Visibility.h>

/* In ir/shim/guard.cpp. */
bool llvmr_is_guarded(void);

static pid_t r_process;
static pthread_t r_thread;

attribute_hidden void llvmr_note_r_thread(void)
{
    r_process = getpid();
    r_thread = pthread_self();
}

attribute_hidden bool llvmr_is_r_thread(void)
{
    return pthread_equal(pthread_self(), r_thread);
}

NORET attribute_hidden void abort(void)
{
    /* The jump runs no destructor of Rust's, so whatever the routine held is leaked. */
    if (getpid() == r_process && llvmr_is_r_thread() && !llvmr_is_guarded())
        Rf_error("llvmr ran out of memory or failed internally. Save your work, and restart R.");
    /* The guard catches this. Another thread or a forked reader has no R to go back to. */
    raise(SIGABRT);
    for (;;)
        raise(SIGKILL);
}

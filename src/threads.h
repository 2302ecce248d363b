/* The pool of threads that help native code with a loop. It is in rust/threads. */

#ifndef LLVMR_THREADS_H
#define LLVMR_THREADS_H

#include <stdbool.h>
#include <stdint.h>

/* The bytes of stack that a helper has. */
#define LLVMR_HELPER_STACK (16 << 20)
#define LLVMR_MOST_THREADS 256

/* How many threads a loop may use, the caller included: the option llvmr.threads, or the default.
 * Only for R's thread. It allocates nothing and raises no error. */
int64_t llvmr_thread_count(void);

/* Opens a job: the pool calls work(argument) up to `count` times, at once if it can, under the
 * caller's floating-point environment. Any of the calls may never happen, so the caller works too,
 * and all take their shares from one queue. `work` must not touch R or jump.
 *
 * Returns at once, with the number of calls asked for. That is 0 if another job is open or no
 * thread can be started, and the caller must then not await. Any thread may call this. */
int64_t llvmr_start_helpers(int64_t count, void (*work)(void *), void *argument);

/* Closes the job, so that a call that has not begun never will, and waits up to that long for the
 * others; for ever if it is negative. Whoever opened the job repeats this until it gives true. The
 * helpers' writes are then visible, `argument` is no longer used, and another job may start. */
bool llvmr_await_helpers(int64_t nanoseconds);

#endif

/* Reading the system's clocks, in nanoseconds. */

#ifndef LLVMR_CLOCK_H
#define LLVMR_CLOCK_H

#include <stdint.h>
#include <time.h>

static inline int64_t read_clock(clockid_t which)
{
    struct timespec time;
    clock_gettime(which, &time);
    return (int64_t)time.tv_sec * 1000000000 + time.tv_nsec;
}

/* Unlike llvmr_now(), it is for any thread, and goes on while that waits. */
static inline int64_t wall_clock(void)
{
    return read_clock(CLOCK_MONOTONIC);
}

#endif

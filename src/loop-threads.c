/* Runs a parallel loop of createLoopNest(), on as many threads as its work pays for. The calls come
 * from the code that loops/src/lower/launch.rs emits. */

#include <math.h>
#include <stdatomic.h>

#define R_NO_REMAP
#include <R_ext/Visibility.h>
#include <Rinternals.h>

#include "clock.h"
#include "threads.h"

/* In abort.c. */
attribute_hidden bool llvmr_is_r_thread(void);

/* The nanoseconds of work that pay for waking a thread and for moving data to its caches. */
#define WORK_PER_THREAD 100e3
/* Small shares even out turns of unequal length, and threads that start late. */
#define SHARES_PER_THREAD 16
/* A loop that should be short is watched for this fraction of its turns, in case it is not. */
#define PROBED_FRACTION 8

/* Runs the turns from `begin` up to, but not including, `end`. */
typedef void Task(void *record, int64_t begin, int64_t end);

typedef struct {
    Task *task;
    void *record;
    int64_t turns, share;
    _Atomic int64_t next;
    /* The turns that R's thread has run, and when it ended the last. */
    int64_t done, ended;
} Queue;

/* Runs shares until none is left, and gives the number of turns in them. */
static int64_t take_shares(Queue *queue)
{
    for (int64_t done = 0;;) {
        int64_t begin = atomic_fetch_add_explicit(&queue->next, queue->share, memory_order_relaxed);
        if (begin >= queue->turns)
            return done;
        int64_t end = queue->turns - begin < queue->share ? queue->turns : begin + queue->share;
        queue->task(queue->record, begin, end);
        done += end - begin;
    }
}

static void help(void *queue)
{
    take_shares(queue);
}

static SEXP lead(void *data)
{
    Queue *queue = data;
    queue->done += take_shares(queue);
    queue->ended = wall_clock();
    return R_NilValue;
}

/* It also runs if R jumps out of a stack overflow: the helpers use the frames that it leaves. */
static void dismiss_helpers(void *data)
{
    Queue *queue = data;
    atomic_store_explicit(&queue->next, queue->turns, memory_order_relaxed);
    llvmr_await_helpers(-1);
}

/* The helpers that `turns` turns pay for, if they take that many nanoseconds in all. */
static int64_t helpers_for(int64_t turns, double nanoseconds)
{
    double paid = fmin(nanoseconds / WORK_PER_THREAD, turns);
    return paid < 2 ? 0 : (int64_t)fmin(paid, llvmr_thread_count()) - 1;
}

/* `statements` is a guess at the loop's work, and above 0. `pace` is the nanoseconds that a
 * statement took at the loop's last run, or 0 before its first. Saved modules call this, so its
 * name and arguments stay. */
attribute_visible void llvmr_share_loop(Task *task, void *record, int64_t turns, double statements,
                                        double *pace)
{
    if (!llvmr_is_r_thread()) {
        task(record, 0, turns);
        return;
    }
    int64_t start = wall_clock();
    int64_t done = 0, helpers = helpers_for(turns, *pace > 0 ? *pace * statements : INFINITY);
    if (helpers == 0) {
        done = (turns + PROBED_FRACTION - 1) / PROBED_FRACTION;
        task(record, 0, done);
        helpers = helpers_for(turns - done, (double)(wall_clock() - start) / done * (turns - done));
    }

    int64_t share = (turns - done) / (SHARES_PER_THREAD * (helpers + 1)) + 1;
    Queue queue = {task, record, turns, share, .next = done, .done = done};
    if (helpers > 0 && llvmr_start_helpers(helpers, help, &queue) > 0) {
        R_ExecWithCleanup(lead, &queue, dismiss_helpers, &queue);
    } else {
        queue.share = turns;
        lead(&queue);
    }
    if (queue.done > 0)
        *pace = (double)(queue.ended - start) / queue.done * turns / statements;
}

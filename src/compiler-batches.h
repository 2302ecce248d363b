/* Running a loop's iterations in batches, on several threads. docs/threads.md has the design. */

#include <pthread.h>
#include <setjmp.h>
#include <stdatomic.h>

#include "clock.h"
#include "compiler.h"

typedef struct {
    _Alignas(CELL_BYTES) union {
        int64_t whole;
        char bytes[CELL_BYTES];
    };
} Cell;

/* The cells that a loop offers start with these, and go on with its totals. */
enum { POSITION_CELL, END_CELL, FIRST_TOTAL_CELL };

/* Gives 0, unless the batch is to be undone. Only the ordered stage has `totals`. */
typedef int64_t Stage(Run *run, Slot *slots, int64_t from, int64_t to, Cell *totals,
                      const Cell *arguments);

typedef struct {
    char *bytes;
    size_t length, capacity;
} Log;

typedef enum { RUNNING, FINISHED, FAILED } BatchState;

/* Some consecutive iterations, and what they have done that is not yet final. */
typedef struct Batch {
    int64_t number, from, to;
    BatchState state;
    Slot *slots;
    /* For each use of a slot, its place among the variables that the batch has defined; or 0. */
    int64_t *ranks, rank_count;
    /* What the ordered stage is sent, the old values of elements, and new elements of lists. */
    Log queue, undo, parcels;
    int64_t fuel, time;
    bool was_too_long;
    /* What it has in memory while it waits for the batches before it. */
    size_t bytes;
    struct Batch *next;
} Batch;

typedef struct Job Job;

/* One thread's part in a job. */
struct Worker {
    Run run;
    Job *job;
    Batch *batch;
    bool is_r_thread;
    /* Where a batch that cannot go on jumps to. Only C and native code lie between. */
    jmp_buf failure;
    Worker *next;
};

/* What the batches that are final have left in a slot. */
typedef struct {
    Slot slot;
    bool is_assigned, is_forced;
    /* It grows with the time of the first assignment. */
    int64_t order;
} Outcome;

/* A vector of R's whose elements batches may assign. */
typedef struct {
    const void *data;
    int64_t length;
} Extent;

/* An element of a list, as batches may read it. */
typedef struct {
    Slot slot;
    SEXP object;
} View;

/* How a job is cut into batches. */
typedef struct {
    /* The iterations in each batch; or 0 to go by their time, and then those in the first. */
    int64_t fixed_size, size;
    bool calls_helpers_at_once;
} Cutting;

/* One run of a loop in batches. Only R's thread touches `run`, or calls R. */
struct Job {
    Run *run;
    const Batching *loop;
    Stage *parallel, *ordered;
    Cell *arguments;
    int64_t first, end, thread_count;
    Cutting cutting;

    /* These are made before any batch, and then only read. Each slot and view is by its use. */
    Slot *initial;
    View **views;
    Extent *extents;
    int64_t extent_count;

    /* The lock covers these. The batches under way are in order, from the oldest. */
    pthread_mutex_t lock;
    pthread_cond_t has_room;
    Batch *oldest, *newest, *spare;
    int64_t position, batch_count, open_count, size;
    size_t waiting_bytes;
    bool is_committing;
    Log parcels;
    Worker *workers;
    /* The end of the first batch that failed, or 0. */
    int64_t failed_until;
    /* The batches from this number on are in vain. */
    _Atomic int64_t limit;

    /* Only the thread that is committing has these. */
    Cell *totals, *new_totals, *earlier_totals;
    Outcome *outcomes;
    /* The last to be committed. That of a reordered loop is undone all the same. */
    Batch *last;
    int64_t done, fuel, time;

    /* These are R's thread's. */
    bool has_called_helpers, has_helpers, has_ended;
    /* Readings of the clock; and the time and the fuel of the batches that R's thread has run. */
    int64_t started, polled, own_time, own_fuel;
    /* The parcels that R's thread is putting in their lists. */
    Log delivery;
};

static inline bool is_assigned_role(SlotRole role)
{
    return role == ROLE_ASSIGNED || role == ROLE_ASSIGNED_IN_ORDER;
}

/* compiler-jobs.c */
void llvmr_run_job(Job *job);
bool llvmr_is_in_job(void);
NORET void llvmr_fail_batch(Worker *worker);

/* compiler-batch-slots.c */
bool llvmr_note_initial_slots(Job *job);
void llvmr_begin_slots(Job *job, Batch *batch);
void llvmr_end_parallel_stage(Worker *worker, Batch *batch);
bool llvmr_defines_in_order(const Job *job, const Batch *batch);
void llvmr_commit_slots(Worker *worker, Batch *batch);
void llvmr_merge_slots(Job *job);

/* compiler-scratch.c */
Buffer *llvmr_borrow(Run *run, Buffer *lender, SEXP object, void *data);
void llvmr_free_scratch(Run *run);

/* compiler-logs.c */
void *llvmr_extend_log(Log *log, size_t bytes);
void llvmr_undo_batch(Batch *batch);

/* compiler-batch-lists.c */
View *llvmr_view_elements(const Slot *list);
void llvmr_deliver(Job *job);

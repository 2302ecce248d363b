/* Runs a job: threads claim batches in the order of the loop, run their parallel stages side by
 * side, and commit them one by one in that order. The first that fails ends the job, and is undone
 * with all after it. */

#include <R_ext/Random.h>
#include <R_ext/Utils.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "compiler-batches.h"
#include "threads.h"
#include <R_ext/GraphicsEngine.h> /* R_interrupts_pending */

enum {
    /* In nanoseconds: what a batch should take, and how often R looks for a time limit. */
    BATCH_TIME = 80000,
    POLLING_INTERVAL = 50000000,
    /* A worker looks more often than R's thread does whether it is still wanted. */
    WORKER_TANK = FULL_TANK / 16,
    /* Past this fuel, a batch may be deep in iterations that R would never have begun. */
    MOST_DOUBTFUL_FUEL = 16 * FULL_TANK,
    /* While one batch takes long, this many for each thread may wait for it, in so much memory. */
    MOST_WAITING = 64,
    MOST_WAITING_BYTES = 1 << 28,
    /* So that the threads end together, no batch has more than this part of one's share. */
    BATCHES_OF_SHARE = 4,
    BATCH_GROWTH = 4
};

static bool is_in_job;

bool llvmr_is_in_job(void) { return is_in_job; }

void llvmr_fail_batch(Worker *worker) { _longjmp(worker->failure, 1); }

static int64_t clamp(int64_t number, int64_t least, int64_t most)
{
    return number > most ? (most > least ? most : least) : number < least ? least : number;
}

static void help(void *job);

static void call_helpers(Job *job)
{
    job->has_called_helpers = true;
    job->has_helpers =
        job->thread_count > 1 && llvmr_start_helpers(job->thread_count - 1, help, job);
}

/* The lock must be held. */
static void give_up_from(Job *job, int64_t number)
{
    if (number < job->limit)
        job->limit = number;
    pthread_cond_broadcast(&job->has_room);
}

static void give_up(Job *job)
{
    pthread_mutex_lock(&job->lock);
    give_up_from(job, 0);
    pthread_mutex_unlock(&job->lock);
}

static SEXP process_events(void *unused)
{
    R_CheckUserInterrupt();
    return R_NilValue;
}

static SEXP delay_error(SEXP condition, void *run)
{
    static char message[256];
    snprintf(message, sizeof message, "%s", CHAR(Rf_asChar(VECTOR_ELT(condition, 0))));
    ((Run *)run)->delayed_error = message;
    return R_NilValue;
}

/* What R's thread does now and then. It may be jumped out of. An interrupt or a time limit is left
 * until the job has ended, so that its handlers find the variables whole. */
static void attend_to_r(Job *job, bool has_more)
{
    int64_t now = wall_clock();
    if (!job->has_called_helpers && has_more && now - job->started > LEAST_JOB / 2)
        call_helpers(job);
    if (!job->loop->is_interruptible)
        return;
    bool is_interrupted = R_interrupts_pending && !R_interrupts_suspended;
    if (!is_interrupted && now - job->polled > POLLING_INTERVAL) {
        job->polled = now;
        bool was_drawing = llvmr_stop_drawing(job->run);
        R_tryCatchError(process_events, NULL, delay_error, job->run);
        llvmr_resume_drawing(job->run, was_drawing);
    }
    if (is_interrupted || job->run->delayed_error)
        give_up(job);
}

int64_t llvmr_poll_worker(Run *run, int64_t fuel)
{
    Worker *worker = run->worker;
    Job *job = worker->job;
    Batch *batch = worker->batch;
    run->tally.saved += WORKER_TANK - fuel;
    run->unpolled = 0;
    if (worker->is_r_thread)
        attend_to_r(job, batch->to < job->end);
    bool is_doubtful =
        job->loop->may_end_early && !job->loop->is_forced && batch->to - batch->from > 1;
    batch->was_too_long = is_doubtful && run->tally.saved > MOST_DOUBTFUL_FUEL;
    if (batch->number >= job->limit || batch->was_too_long)
        llvmr_fail_batch(worker);
    return WORKER_TANK;
}

void llvmr_spend_in_worker(Run *run, int64_t nanoseconds)
{
    if ((run->unpolled += nanoseconds) > WORKER_TANK)
        llvmr_poll_worker(run, WORKER_TANK);
}

static bool run_stage(Worker *worker, Batch *batch, Stage *stage, Cell *totals)
{
    Run *run = &worker->run;
    char *queue = batch->queue.bytes;
    worker->batch = batch;
    run->slots = batch->slots;
    run->meter = (Meter){WORKER_TANK, queue, queue ? queue + batch->queue.capacity : NULL};
    run->tally.saved = 0;
    if (_setjmp(worker->failure))
        return false;
    return !stage(run, batch->slots, batch->from, batch->to, totals, worker->job->arguments);
}

static void free_batches(Batch *batch)
{
    for (Batch *next; batch; batch = next) {
        next = batch->next;
        free(batch->queue.bytes);
        free(batch->undo.bytes);
        free(batch->parcels.bytes);
        free(batch);
    }
}

static Batch *new_batch(Job *job)
{
    Batch *batch = job->spare;
    if (batch) {
        job->spare = batch->next;
        return batch;
    }
    size_t slots = (size_t)job->loop->slot_count * sizeof(Slot);
    size_t ranks = (size_t)job->loop->use_count * sizeof(int64_t);
    if ((batch = calloc(1, sizeof *batch + slots + ranks))) {
        batch->slots = (Slot *)(batch + 1);
        batch->ranks = (int64_t *)(batch->slots + job->loop->slot_count);
    }
    return batch;
}

static int64_t next_size(const Job *job)
{
    int64_t left = job->end - job->position;
    /* The last batch of a reordered loop is run again by the plain one. */
    if (job->cutting.fixed_size)
        return clamp(job->cutting.fixed_size, 1, left - job->loop->is_reordered);
    int64_t share = left / (BATCHES_OF_SHARE * job->thread_count);
    return clamp(clamp(share, job->size / BATCHES_OF_SHARE, job->size), 1, left);
}

/* Waits, with the lock held, for an older batch to be committed. R's thread has other duties. */
static void wait_for_room(Worker *worker)
{
    Job *job = worker->job;
    struct timespec until;
    clock_gettime(CLOCK_REALTIME, &until);
    int64_t nanoseconds = until.tv_nsec + POLLING_INTERVAL / 5;
    until = (struct timespec){until.tv_sec + nanoseconds / 1000000000, nanoseconds % 1000000000};
    pthread_cond_timedwait(&job->has_room, &job->lock, &until);
    if (worker->is_r_thread) {
        pthread_mutex_unlock(&job->lock);
        attend_to_r(job, false);
        pthread_mutex_lock(&job->lock);
    }
}

/* The lock must be held. Gives NULL if no iterations are left to run. */
static Batch *claim(Worker *worker)
{
    Job *job = worker->job;
    while (job->position < job->end && job->limit == INT64_MAX) {
        if (job->open_count >= MOST_WAITING * job->thread_count ||
            job->waiting_bytes > MOST_WAITING_BYTES) {
            wait_for_room(worker);
            continue;
        }
        Batch *batch = new_batch(job);
        if (!batch)
            break;
        batch->number = job->batch_count++;
        batch->from = job->position;
        batch->to = job->position += next_size(job);
        batch->state = RUNNING;
        batch->was_too_long = false;
        batch->bytes = batch->undo.length = batch->parcels.length = 0;
        batch->next = NULL;
        *(job->oldest ? &job->newest->next : &job->oldest) = batch;
        job->open_count++;
        return job->newest = batch;
    }
    return NULL;
}

/* The lock must be held. */
static void note_failure(Job *job, Batch *batch)
{
    batch->state = FAILED;
    if (batch->number < job->limit)
        job->failed_until = batch->was_too_long ? batch->from + 1 : batch->to;
    give_up_from(job, batch->number);
}

/* The lock must be held. Gives false if there is no room. */
static bool hand_in_parcels(Job *job, const Batch *batch)
{
    if (batch->parcels.length == 0)
        return true;
    void *room = llvmr_extend_log(&job->parcels, batch->parcels.length);
    if (room)
        memcpy(room, batch->parcels.bytes, batch->parcels.length);
    return room;
}

/* The lock must be held. */
static void commit(Worker *worker, Batch *batch)
{
    Job *job = worker->job;
    llvmr_commit_slots(worker, batch);
    Cell *unused = job->earlier_totals;
    job->earlier_totals = job->totals;
    job->totals = job->new_totals;
    job->new_totals = unused;
    job->done = batch->to;
    job->fuel += batch->fuel;
    job->time += batch->time;
    job->oldest = batch->next;
    job->open_count--;
    job->waiting_bytes -= batch->bytes;
    batch->next = NULL;
    if (job->last) {
        job->last->next = job->spare;
        job->spare = job->last;
    }
    job->last = batch;
    pthread_cond_broadcast(&job->has_room);
}

/* Whoever finishes the oldest batch commits it, and those that have waited for it. The lock is held
 * before and after. */
static void commit_finished(Worker *worker)
{
    Job *job = worker->job;
    Batch *batch;
    while (!job->is_committing && (batch = job->oldest) && batch->state == FINISHED) {
        job->is_committing = true;
        pthread_mutex_unlock(&job->lock);
        memcpy(job->new_totals, job->totals, (size_t)job->loop->total_count * sizeof(Cell));
        bool holds = run_stage(worker, batch, job->ordered, job->new_totals) &&
                     !llvmr_defines_in_order(job, batch);
        pthread_mutex_lock(&job->lock);
        job->is_committing = false;
        if (holds && hand_in_parcels(job, batch))
            commit(worker, batch);
        else
            note_failure(job, batch);
    }
}

/* The lock must be held. */
static void note_time(Worker *worker, const Batch *batch)
{
    Job *job = worker->job;
    int64_t count = batch->to - batch->from;
    int64_t suited = (int64_t)((double)count * BATCH_TIME / (double)(batch->time + 1));
    job->size = clamp(suited, 1, BATCH_GROWTH * (count > job->size ? count : job->size));
    job->waiting_bytes += batch->bytes;
    if (worker->is_r_thread) {
        job->own_time += batch->time;
        job->own_fuel += batch->fuel;
    }
}

/* The lock must be held. */
static void take_parcels(Job *job)
{
    Log empty = job->delivery;
    job->delivery = job->parcels;
    job->parcels = empty;
}

static void work(Worker *worker)
{
    Job *job = worker->job;
    pthread_mutex_lock(&job->lock);
    for (Batch *batch; (batch = claim(worker));) {
        if (worker->is_r_thread)
            take_parcels(job);
        pthread_mutex_unlock(&job->lock);
        if (worker->is_r_thread) {
            llvmr_deliver(job);
            attend_to_r(job, batch->to < job->end);
        }
        int64_t start = wall_clock();
        llvmr_begin_slots(job, batch);
        bool holds = run_stage(worker, batch, job->parallel, NULL);
        if (holds)
            llvmr_end_parallel_stage(worker, batch);
        batch->fuel = worker->run.tally.saved + WORKER_TANK - worker->run.meter.fuel;
        batch->time = wall_clock() - start;
        pthread_mutex_lock(&job->lock);
        batch->state = FINISHED;
        if (holds)
            note_time(worker, batch);
        else
            note_failure(job, batch);
        commit_finished(worker);
    }
    pthread_mutex_unlock(&job->lock);
}

static Worker *add_worker(Job *job)
{
    Worker *worker = calloc(1, sizeof *worker);
    if (worker) {
        worker->job = job;
        worker->run.worker = worker;
        pthread_mutex_lock(&job->lock);
        worker->next = job->workers;
        job->workers = worker;
        pthread_mutex_unlock(&job->lock);
    }
    return worker;
}

static void help(void *job)
{
    Worker *worker = add_worker(job);
    if (worker)
        work(worker);
}

/* Once the helpers are out: leaves the run as it is after the iterations before `job->done`. */
static void settle(Job *job)
{
    job->has_ended = true;
    for (Batch *batch = job->oldest; batch; batch = batch->next)
        llvmr_undo_batch(batch);
    if (job->loop->is_reordered && job->last) {
        llvmr_undo_batch(job->last);
        job->done = job->last->from;
        job->totals = job->earlier_totals;
    }
    size_t bytes = (size_t)job->loop->total_count * sizeof(Cell);
    memcpy(job->arguments + FIRST_TOTAL_CELL, job->totals, bytes);
    take_parcels(job);
    llvmr_deliver(job);
    llvmr_merge_slots(job);
}

static SEXP lead(void *argument)
{
    Job *job = argument;
    size_t count = (size_t)job->loop->total_count;
    Worker *worker = add_worker(job);
    if (!worker || !llvmr_note_initial_slots(job)) {
        job->has_ended = true;
        return R_NilValue;
    }
    memcpy(job->totals, job->arguments + FIRST_TOTAL_CELL, count * sizeof(Cell));
    worker->is_r_thread = true;
    if (job->cutting.calls_helpers_at_once)
        call_helpers(job);
    work(worker);
    while (job->has_helpers && !llvmr_await_helpers(POLLING_INTERVAL / 5))
        attend_to_r(job, false);
    bool is_interrupted = llvmr_hide_interrupt();
    settle(job);
    if (is_interrupted)
        R_interrupts_pending = true;
    return R_NilValue;
}

static void free_job(Job *job)
{
    for (Worker *worker = job->workers, *next; worker; worker = next) {
        next = worker->next;
        llvmr_free_scratch(&worker->run);
        free(worker);
    }
    free_batches(job->oldest);
    free_batches(job->spare);
    free_batches(job->last);
    for (int64_t at = 0; job->views && at < job->loop->use_count; at++)
        free(job->views[at]);
    void *parts[] = {job->views,   job->initial,       job->outcomes,
                     job->extents, job->parcels.bytes, job->delivery.bytes};
    for (size_t at = 0; at < sizeof parts / sizeof *parts; at++)
        free(parts[at]);
    pthread_mutex_destroy(&job->lock);
    pthread_cond_destroy(&job->has_room);
}

/* If R is leaving, as when it runs out of memory, it finds the variables as far as the loop has got. */
static void clean_up(void *argument, Rboolean leaves)
{
    Job *job = argument;
    bool is_unsettled = leaves && !job->has_ended;
    if (is_unsettled) {
        give_up(job);
        if (job->has_helpers)
            llvmr_await_helpers(-1);
    }
    is_in_job = false;
    if (is_unsettled && job->outcomes)
        settle(job);
    free_job(job);
    if (leaves)
        llvmr_write_out(job->run, false);
}

/* The caller has filled in what the job is to do. Afterwards it has what came of that. */
void llvmr_run_job(Job *job)
{
    /* With no token of its own, R would use the protection stack, where buffers come to lie. */
    static SEXP continuation;
    if (!continuation)
        R_PreserveObject(continuation = R_MakeUnwindCont());
    int64_t count = job->loop->total_count + 1;
    Cell totals[3 * count];
    job->totals = totals;
    job->new_totals = totals + count;
    job->earlier_totals = totals + 2 * count;
    job->done = job->position = job->first;
    job->size = job->cutting.size;
    job->limit = INT64_MAX;
    job->started = job->polled = wall_clock();
    pthread_mutex_init(&job->lock, NULL);
    pthread_cond_init(&job->has_room, NULL);
    is_in_job = true;
    R_UnwindProtect(lead, job, clean_up, job, continuation);
}

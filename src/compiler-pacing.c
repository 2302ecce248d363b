/* Decides, each time that a loop offers its iterations, between a job and a stretch for the plain
 * loop. It goes by the loop's history, so that jobs that do not pay become rare. */

#include "compiler-batches.h"
#include "threads.h"

enum {
    /* Of the short executions of a loop within one run, one in this many is timed. */
    TIMED_OF_SHORT = 64,
    /* A stretch that looks whether the iterations get longer has this multiple of those before. */
    STRETCH_GROWTH = 7,
    /* What jobs may lose, and what timing the plain loop may cost, is one part in this many. */
    TOLERANCE = 40,
    /* In nanoseconds. A job that is longer than the last is not judged by a brief stretch. */
    SHORTEST_TIMING = 10000,
    LONGEST_TIMING = 1000000,
    LONGEST_REST = 1000000000,
    LONGEST_JUDGED = 5000000,
    /* A unit of fuel is taken to be this many times as long as native code needs. */
    FUEL_PER_NANOSECOND = 40,
    /* A reordered nest needs this many iterations to fill its vectors. */
    FEWEST_REORDERED = 16
};

/* One offer. */
typedef struct {
    Run *run;
    Batching *loop;
    History *history;
    int64_t position, left;
} Offer;

static int64_t fuel_used(const Run *run) { return run->tally.saved + FULL_TANK - run->meter.fuel; }

static int64_t at_least_1(double count)
{
    return count < 1 ? 1 : count < 0x1p62 ? (int64_t)count : INT64_MAX;
}

static int64_t fewer(int64_t one, int64_t other) { return one < other ? one : other; }

static int64_t threads_for(Run *run, const Batching *loop)
{
    if (!run->settled.thread_count)
        run->settled.thread_count = llvmr_thread_count();
    return loop->is_parallel ? run->settled.thread_count : 1;
}

/* The plain loop tells its time by offering again, so it is left short of the end. */
static int64_t timed(const Offer *offer, int64_t count)
{
    offer->history->clock = wall_clock();
    return at_least_1((double)fewer(count, offer->left - 1));
}

static void note_stretch(History *history, const Run *run)
{
    double time = (double)(wall_clock() - history->clock);
    double fuel = (double)(fuel_used(run) - history->fuel);
    history->pace = time / (double)(history->to - history->from);
    if (time > SHORTEST_TIMING && fuel > 0)
        history->plain_rate =
            history->plain_rate ? (history->plain_rate + time / fuel) / 2 : time / fuel;
}

/* These two give the iterations that the plain loop is to run, or 0 for a job. */
static int64_t stretch_by_time(const Offer *offer, Cutting *cutting)
{
    History *history = offer->history;
    int64_t done = offer->position - history->first;
    bool is_shared = threads_for(offer->run, offer->loop) > 1;
    if (!is_shared && !(offer->loop->is_reordered && offer->left >= FEWEST_REORDERED))
        return offer->left;
    double expected = history->pace * (double)offer->left;
    if (history->pace > 0 &&
        expected < (is_shared && !offer->loop->is_reordered ? LEAST_JOB : LEAST_JOB / 4)) {
        if (done == 0 && history->skipped++ % TIMED_OF_SHORT != 0)
            return offer->left;
        int64_t count = done == 0 ? offer->left / (STRETCH_GROWTH + 1) : STRETCH_GROWTH * done;
        return count >= offer->left ? offer->left : timed(offer, count);
    }
    int64_t rest = history->rests_until - wall_clock();
    if (rest > 0)
        return timed(offer, history->pace > 0 ? at_least_1((double)rest / history->pace) : 1);
    double timing = expected < LONGEST_TIMING ? expected : LONGEST_TIMING;
    bool is_due = history->untimed > (history->plain_rate ? TOLERANCE : 3) * timing;
    if (is_due && history->pace > 0 && history->pace < LONGEST_TIMING / 4 &&
        expected < LONGEST_JUDGED) {
        history->untimed = 0;
        return timed(offer, at_least_1(timing / history->pace));
    }
    cutting->calls_helpers_at_once = history->pace > 0;
    cutting->size = offer->loop->even_batch / 4;
    return 0;
}

/* Where batches start must follow from the data alone, and fuel does. */
static int64_t stretch_by_fuel(const Offer *offer, Cutting *cutting)
{
    const History *history = offer->history;
    int64_t done = offer->position - history->first;
    if (offer->loop->is_reordered && offer->left < FEWEST_REORDERED)
        return offer->left;
    cutting->calls_helpers_at_once = true;
    if ((cutting->fixed_size = offer->loop->even_batch))
        return offer->left < 2 * cutting->fixed_size ? offer->left : 0;
    if (done == 0 || history->to == history->from)
        return 1;
    double fuel =
        (double)(fuel_used(offer->run) - history->fuel) / (double)(history->to - history->from);
    if (fuel * (double)offer->left < FUEL_PER_NANOSECOND * LEAST_JOB)
        return fewer(STRETCH_GROWTH * done, offer->left);
    int64_t suited = at_least_1(FUEL_PER_NANOSECOND * LEAST_JOB / 2 / fuel);
    cutting->fixed_size = fewer(suited, at_least_1((double)offer->left / TOLERANCE));
    return 0;
}

/* A tile of the outer loop, or less if some threads would have none. */
static int64_t tile_for(const Job *job)
{
    int64_t share = (job->end - job->first + job->thread_count - 2) / job->thread_count;
    if (share > FEWEST_REORDERED)
        share += -share & (FEWEST_REORDERED - 1);
    return job->loop->is_fixed ? TILE : fewer(TILE, share);
}

/* Compares the job with what the plain loop would have taken. */
static void judge(History *history, const Job *job)
{
    int64_t now = wall_clock();
    double time = (double)(now - job->started), fuel = (double)job->fuel;
    double alone = job->own_fuel > 0 ? fuel * (double)job->own_time / (double)job->own_fuel
                                     : (double)job->time;
    double plain = history->plain_rate * fuel;
    bool is_known = plain > 0 && (time < LONGEST_JUDGED || plain > alone);
    /* Until it is timed, the order that a loop was written in is taken to be the slower. */
    plain = is_known ? plain : job->loop->is_reordered ? 2 * alone : alone;
    if (job->done > job->first)
        history->pace = (double)job->time / (double)(job->done - job->first);
    history->untimed += time;
    history->balance += plain - time;
    if (history->balance > 4 * time + LONGEST_TIMING)
        history->balance = 4 * time + LONGEST_TIMING;
    if (history->balance < -LEAST_JOB) {
        history->rests_until = now + fewer((int64_t)(-TOLERANCE * history->balance), LONGEST_REST);
        history->balance = 0;
    }
}

/* The iterations that the plain loop is to run after a job. */
static int64_t stretch_after(History *history, const Job *job)
{
    if (!job->failed_until)
        return job->loop->is_reordered && job->limit == INT64_MAX ? job->end - job->done : 1;
    /* Mostly one iteration is enough to make a vector writable, or to define a variable. */
    int64_t failures = history->failures++;
    if (failures == 0 && job->done == job->first)
        return 1;
    int64_t least = job->loop->is_fixed ? INT64_C(1) << fewer(failures, 40) : 1;
    return job->failed_until - job->done > least ? job->failed_until - job->done : least;
}

static int64_t choose_stretch(const Offer *offer, Cutting *cutting)
{
    if (offer->left < 2 || llvmr_is_in_job())
        return offer->left;
    if (!offer->loop->is_forced)
        return offer->loop->is_fixed ? stretch_by_fuel(offer, cutting)
                                     : stretch_by_time(offer, cutting);
    cutting->calls_helpers_at_once = true;
    cutting->fixed_size = offer->left / 8 + 1;
    return 0;
}

static void run_job(const Offer *offer, Job *job)
{
    History *history = offer->history;
    job->run = offer->run;
    job->loop = offer->loop;
    job->first = offer->position;
    job->end = offer->position + offer->left;
    job->thread_count = threads_for(offer->run, offer->loop);
    if (job->loop->is_reordered)
        job->cutting.fixed_size =
            job->loop->is_forced ? fewer(TILE, offer->left / 3 + 1) : tile_for(job);
    llvmr_run_job(job);
    history->jobs++;
    history->shared_jobs += job->has_helpers && job->done > job->first;
    offer->run->tally.saved += job->fuel;
    judge(history, job);
    history->failed_jobs += job->failed_until && job->done == job->first;
    /* The plain loop must first bring the variables of a reordered nest up to date. The job after
     * that is given up before it has done anything. */
    bool lags = job->loop->is_reordered && job->done > job->first;
    if (job->limit == 0 && !job->failed_until && !lags)
        llvmr_spend(offer->run, FULL_TANK + 1);
}

void llvmr_run_batches(Run *run, Slot *slots, int64_t number, void *cells, void *parallel,
                       void *ordered)
{
    Batching *loop = &run->code->batchings[number];
    History *history = &loop->history;
    Cell *arguments = cells;
    int64_t position = arguments[POSITION_CELL].whole, end = arguments[END_CELL].whole;
    Offer offer = {run, loop, history, position, end - position};
    if (history->run != run->serial)
        history->skipped = 0;
    if (history->run != run->serial || history->to != position || position == history->first) {
        history->first = position;
        history->failures = 0;
    } else if (history->clock) {
        note_stretch(history, run);
    }
    history->clock = 0;

    Cutting cutting = {0};
    int64_t count = choose_stretch(&offer, &cutting);
    if (count == 0) {
        Job job = {.parallel = (Stage *)parallel,
                   .ordered = (Stage *)ordered,
                   .arguments = cells,
                   .cutting = cutting};
        run_job(&offer, &job);
        position = job.done;
        count = fewer(stretch_after(history, &job), end - position);
    }
    history->run = run->serial;
    arguments[POSITION_CELL].whole = history->from = position;
    arguments[END_CELL].whole = history->to = position + count;
    history->fuel = fuel_used(run);
}

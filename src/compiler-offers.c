/* What byte code calls to offer a region. R/compiler-bytecode.R has the other side.
 *
 * A loop that native code does not take goes to byte code a chunk of iterations at a time, so that
 * it is timed, and can still turn native, at no cost in each iteration. */

#include <R_ext/Arith.h>
#include <limits.h>

#include "compiler.h"

enum {
    LONGEST_CHUNK = 1 << 16,
    LONGEST_FIRST_CHUNK = 64,
    CHUNK_GROWTH = 8,
    /* In nanoseconds: what a chunk should take, and a run beside which offers are not free. */
    CHUNK_TIME = 1000000,
    BRIEF_RUN = 30000,
    /* A body that takes this long to reach its first loop has long vectors, or calls slow code. */
    SLOW_PROLOGUE = 100000
};

uint64_t llvmr_progress;

/* Time that is no loop's to count as its own: in native code, in LLVM, or having paid for LLVM. */
static int64_t accounted;

/* The value that a region returns, between the offer that ends and llvmr_take_result(). */
static SEXP result_cell;
static bool result_is_visible;

/* The body that byte code began last. Nothing tells when a body ends, but its first loop tells how
 * long the part before it took. The frame is only ever compared. */
static struct {
    SEXP flag_cell, frame;
    int64_t began_at;
} prologue;

/* One run of a loop. It lies on byte code's stack, as list(raw, sequence). */
typedef struct {
    RegionState *state;
    SEXP flag;
    Entry entry;
    int64_t length;
    /* The iterations that byte code was last given, and when. */
    int64_t chunk, handed_at;
    int64_t time_in_r;
    bool has_begun;
} Cursor;

static int64_t own_time(void) { return llvmr_now() - accounted; }

static double threshold(void)
{
    static SEXP option;
    SEXP value = Rf_GetOption1(option ? option : (option = Rf_install("llvmr.threshold")));
    double number = Rf_isNumeric(value) && XLENGTH(value) == 1 ? Rf_asReal(value) : NA_REAL;
    return number >= 0 ? number : 1;
}

static Advice review(RegionState *state, SEXP flag, Visit visit)
{
    visit.parent = state->outer;
    visit.threshold = threshold();
    int64_t start = llvmr_now();
    Verdict verdict = llvmr_region_review(state->region, &visit);
    accounted += llvmr_now() - start + verdict.spent;
    if (verdict.advice == ADVICE_SLEEP)
        llvmr_sleep(flag);
    llvmr_progress += verdict.advice != ADVICE_SLEEP;
    return verdict.advice;
}

/* A symbol tells byte code that the function returns. */
static SEXP returning(SEXP value, bool visible)
{
    if (!result_cell) {
        PROTECT(value);
        R_PreserveObject(result_cell = Rf_list1(R_NilValue));
        UNPROTECT(1);
    }
    SETCAR(result_cell, value);
    result_is_visible = visible;
    return R_NameSymbol;
}

SEXP llvmr_take_result(SEXP call, SEXP op, SEXP args, SEXP frame)
{
    SEXP value = PROTECT(CAR(result_cell));
    SETCAR(result_cell, R_NilValue);
    if (!result_is_visible) {
        llvmr_eval_quietly(PROTECT(Rf_lang1(Rf_install("invisible"))), R_BaseEnv);
        UNPROTECT(1);
    }
    UNPROTECT(1);
    return value;
}

/* Only .External2 is given the frame. The work is done under .Call, which never has a context that
 * R code beneath it could see, even while R is profiling. */
SEXP llvmr_current_frame(SEXP call, SEXP op, SEXP args, SEXP frame) { return frame; }

static void force_leading(RegionState *state, SEXP frame)
{
    int64_t count;
    const Lookup *lookups = llvmr_region_leading(state->region, frame, &count);
    for (int64_t at = 0; at < count; at++) {
        Found found;
        Lookup lookup = lookups[at];
        lookup.may_peek = false;
        llvmr_resolve(&lookup, frame, frame, NULL, &found);
        if (lookup.purpose == LOOKUP_LEADING && found.origin == ORIGIN_DELAYED_PROMISE)
            Rf_eval(lookup.symbol, frame);
        else if (found.form != FORM_OBJECT ||
                 (lookup.purpose == LOOKUP_BUILTIN && found.value != lookup.expected))
            return;
    }
}

/* Has R evaluate a body, or the rest of it, and then shows the region what variables it left. */
static SEXP finish_body(RegionState *state, SEXP flag, SEXP frame, SEXP code)
{
    bool visible;
    int64_t start = own_time();
    SEXP value = llvmr_eval_beneath(PROTECT(code), frame, &visible);
    PROTECT(value);
    review(state, flag, (Visit){.moment = AT_END, .frame = frame, .elapsed = own_time() - start});
    UNPROTECT(2);
    return returning(value, visible);
}

static Ending run_timed(RegionState *state, Entry *entry)
{
    const Code *newest = llvmr_region_code(state->region, 0);
    if (!newest)
        return ENDING_UNSUITABLE;
    int64_t start = own_time();
    Ending ending = llvmr_run(state, entry);
    if (newest->piece_count == 0 && ending != ENDING_DEOPTIMISED)
        accounted += own_time() - start;
    llvmr_progress++;
    return ending;
}

static void begin_prologue(SEXP flag, SEXP frame)
{
    if (!prologue.flag_cell)
        R_PreserveObject(prologue.flag_cell = Rf_list1(R_NilValue));
    SETCAR(prologue.flag_cell, flag);
    prologue.frame = frame;
    prologue.began_at = own_time();
}

static void end_prologue(SEXP frame)
{
    if (prologue.frame != frame)
        return;
    prologue.frame = NULL;
    SEXP flag = CAR(prologue.flag_cell);
    Visit visit = {.moment = AT_MIDDLE, .frame = frame, .elapsed = own_time() - prologue.began_at};
    if (visit.elapsed > SLOW_PROLOGUE &&
        review(llvmr_region_state(flag), flag, visit) == ADVICE_INTERPRET)
        llvmr_wake(flag);
}

/* Gives NULL if byte code is to run the body. */
SEXP llvmr_offer_body(SEXP frame, SEXP flag)
{
    RegionState *state =
        llvmr_has_room() && !llvmr_is_nested_deeply() ? llvmr_region_state(flag) : NULL;
    if (!state)
        return R_NilValue;
    force_leading(state, frame);
    Entry entry = {.frame = frame};
    Ending ending = run_timed(state, &entry);
    if (ending == ENDING_UNSUITABLE || ending == ENDING_BETWEEN_ITERATIONS) {
        Advice advice =
            review(state, flag, (Visit){.moment = AT_START, .frame = frame, .brief = true});
        if (advice == ADVICE_WATCH)
            return finish_body(state, flag, frame,
                               llvmr_call_own("bodyCode", 2, state->session, frame));
        ending = advice == ADVICE_RUN ? run_timed(state, &entry) : ENDING_UNSUITABLE;
    }
    if (ending == ENDING_UNSUITABLE || ending == ENDING_BETWEEN_ITERATIONS) {
        begin_prologue(flag, frame);
        return R_NilValue;
    }
    if (ending == ENDING_DEOPTIMISED)
        return finish_body(state, flag, frame, entry.result);
    return returning(entry.result, entry.result_is_visible);
}

static Cursor *cursor_in(SEXP handle) { return (Cursor *)RAW(CAR(handle)); }

/* Gives a cursor, or NULL if byte code is to run the whole loop. */
SEXP llvmr_begin_loop(SEXP call, SEXP op, SEXP args, SEXP frame)
{
    SEXP flag = CADR(args);
    if (!llvmr_has_room())
        return R_NilValue;
    end_prologue(frame);
    RegionState *state = llvmr_region_state(flag);
    if (!state)
        return R_NilValue;
    SEXP handle = Rf_list2(PROTECT(Rf_allocVector(RAWSXP, sizeof(Cursor))), R_NilValue);
    *cursor_in(handle) = (Cursor){.state = state, .flag = flag, .entry = {.frame = frame}};
    UNPROTECT(1);
    return handle;
}

/* A copy of some elements, without attributes. */
static SEXP slice(SEXP sequence, int64_t from, int64_t count)
{
    SEXP part = PROTECT(Rf_allocVector((SEXPTYPE)TYPEOF(sequence), count));
    if (TYPEOF(sequence) == REALSXP)
        REAL_GET_REGION(sequence, from, count, REAL(part));
    else if (TYPEOF(sequence) == INTSXP)
        INTEGER_GET_REGION(sequence, from, count, INTEGER(part));
    else
        LOGICAL_GET_REGION(sequence, from, count, LOGICAL(part));
    UNPROTECT(1);
    return part;
}

/* Gives the cursor, or NULL unless the loop is over plain numbers. Each chunk sets the loop's
 * variable to NULL first, which only an active binding could see. */
SEXP llvmr_give_sequence(SEXP sequence, SEXP handle, SEXP variable)
{
    if (handle == R_NilValue)
        return handle;
    Cursor *cursor = cursor_in(handle);
    SEXP frame = cursor->entry.frame;
    int type = TYPEOF(sequence);
    if ((type != LGLSXP && type != INTSXP && type != REALSXP) || Rf_isObject(sequence)) {
        llvmr_sleep(cursor->flag);
        return R_NilValue;
    }
    cursor->length = XLENGTH(sequence);
    if (cursor->length == 0 ||
        (R_existsVarInFrame(frame, variable) && llvmr_is_active(variable, frame)))
        return R_NilValue;
    SETCADR(handle,
            llvmr_attribute_count(sequence) ? slice(sequence, 0, cursor->length) : sequence);
    cursor->entry.sequence = CADR(handle);
    return handle;
}

static Advice review_loop(Cursor *cursor, Moment moment, int64_t elapsed, int64_t iterations)
{
    const Entry *entry = &cursor->entry;
    elapsed = elapsed < 0 ? 0 : elapsed;
    cursor->time_in_r += elapsed;
    Visit visit = {.moment = moment,
                   .frame = entry->frame,
                   .sequence = entry->sequence,
                   .elapsed = elapsed,
                   .iterations = iterations,
                   .remaining = moment == AT_END ? 0 : cursor->length - entry->position,
                   .brief = moment == AT_END && cursor->time_in_r < BRIEF_RUN};
    return review(cursor->state, cursor->flag, visit);
}

/* The cursor's reference to the sequence would make R copy that when it next changes. */
static SEXP end_loop(SEXP handle, SEXP answer)
{
    SETCADR(handle, R_NilValue);
    return answer;
}

/* Byte code has left the loop in the middle of a chunk. */
SEXP llvmr_leave_loop(SEXP handle)
{
    if (handle == R_NilValue)
        return handle;
    Cursor *cursor = cursor_in(handle);
    review_loop(cursor, AT_END, own_time() - cursor->handed_at, (cursor->chunk + 1) / 2);
    return end_loop(handle, R_NilValue);
}

static SEXP hand_chunk(Cursor *cursor, int64_t count)
{
    Entry *entry = &cursor->entry;
    int64_t from = entry->position, left = cursor->length - from;
    cursor->chunk = count = entry->sequence && left < count ? left : count;
    entry->position += entry->sequence ? count : 0;
    SEXP chunk = !entry->sequence          ? Rf_ScalarReal((double)count)
                 : count == cursor->length ? entry->sequence
                                           : slice(entry->sequence, from, count);
    cursor->handed_at = own_time();
    return chunk;
}

static int64_t next_chunk(int64_t last, int64_t elapsed)
{
    int64_t count =
        elapsed * CHUNK_GROWTH <= CHUNK_TIME ? last * CHUNK_GROWTH : last * CHUNK_TIME / elapsed;
    return count < 1 ? 1 : count > LONGEST_CHUNK ? LONGEST_CHUNK : count;
}

static bool is_at_end(const Cursor *cursor)
{
    return cursor->entry.sequence && cursor->entry.position == cursor->length;
}

/* Has R finish an iteration, and gives whether the loop goes on. */
static bool finish_iteration(Cursor *cursor)
{
    int64_t start = own_time();
    bool goes_on =
        Rf_asLogical(llvmr_eval_beneath(PROTECT(cursor->entry.result), cursor->entry.frame, NULL));
    UNPROTECT(1);
    cursor->entry.position += cursor->entry.sequence != NULL;
    goes_on &= !is_at_end(cursor);
    review_loop(cursor, goes_on ? AT_MIDDLE : AT_END, own_time() - start, 1);
    return goes_on;
}

/* Gives NULL when the loop is over, a symbol when the function returns, and otherwise a chunk for
 * byte code: elements of the sequence, a count of iterations, or TRUE for all that are left. */
SEXP llvmr_offer_loop(SEXP handle)
{
    Cursor *cursor = cursor_in(handle);
    RegionState *state = cursor->state;
    Entry *entry = &cursor->entry;
    int64_t count = state->first_chunk;
    if (cursor->has_begun) {
        int64_t elapsed = own_time() - cursor->handed_at;
        Advice advice =
            review_loop(cursor, is_at_end(cursor) ? AT_END : AT_MIDDLE, elapsed, cursor->chunk);
        count = next_chunk(cursor->chunk, elapsed);
        state->first_chunk = count < LONGEST_FIRST_CHUNK ? count : LONGEST_FIRST_CHUNK;
        if (is_at_end(cursor))
            return end_loop(handle, R_NilValue);
        if (advice == ADVICE_DECLINE && state->has_plain_copy && cursor->time_in_r > CHUNK_TIME)
            return Rf_ScalarLogical(TRUE);
    }
    for (bool is_start = !cursor->has_begun;; is_start = false) {
        int64_t from = entry->position;
        cursor->has_begun = true;
        Ending ending = run_timed(state, entry);
        if (ending == ENDING_UNSUITABLE && is_start &&
            review_loop(cursor, AT_START, 0, 0) == ADVICE_RUN)
            continue;
        if (ending == ENDING_UNSUITABLE || ending == ENDING_BETWEEN_ITERATIONS) {
            /* Where there is code, one iteration in R may be all that it needs. */
            bool nearly_ran =
                is_start ? llvmr_region_code(state->region, 0) != NULL : entry->position > from;
            return hand_chunk(cursor, nearly_ran ? 1 : count);
        }
        if (ending == ENDING_FINISHED ||
            (ending == ENDING_DEOPTIMISED && !finish_iteration(cursor)))
            return end_loop(handle, R_NilValue);
        if (ending != ENDING_DEOPTIMISED)
            return end_loop(handle, returning(entry->result, entry->result_is_visible));
        count = 1;
    }
}

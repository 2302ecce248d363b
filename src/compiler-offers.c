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
    /* What a chunk should take, in nanoseconds. */
    CHUNK_TIME = 1000000
};

uint64_t llvmr_progress;
int64_t llvmr_compiling;

/* Time that is no region's to count as its own: in native code, or having paid for that. */
static int64_t accounted, in_optimised_code;

/* The value that a region returns, between the offer that ends and llvmr_take_result(). */
static SEXP result_cell;
static bool result_is_visible;

/* The frame whose body is about to be watched, and so offered again. It is only ever compared. */
static SEXP watched_frame;

/* One run of a loop. It lies on byte code's stack, as list(raw, sequence). */
typedef struct {
    RegionState *state;
    SEXP flag;
    Entry entry;
    int64_t length;
    /* The iterations that byte code was last given, and when. */
    int64_t chunk;
    Times handed_at;
    int64_t time_in_r;
    bool has_begun;
} Cursor;

static Times clocks(void)
{
    int64_t whole = llvmr_now() - llvmr_compiling;
    return (Times){.whole = whole, .own = whole - accounted, .optimised = in_optimised_code};
}

static int64_t at_least_0(int64_t number) { return number < 0 ? 0 : number; }

static Times since(Times start)
{
    Times now = clocks();
    return (Times){.whole = at_least_0(now.whole - start.whole),
                   .own = at_least_0(now.own - start.own),
                   .optimised = now.optimised - start.optimised};
}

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
    bool was_planning = llvmr_is_planning;
    llvmr_is_planning = true;
    Verdict verdict = llvmr_region_review(state->region, &visit);
    llvmr_is_planning = was_planning;
    llvmr_forget_peeked();
    llvmr_compiling += llvmr_now() - start;
    accounted += verdict.spent;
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
static SEXP finish_body(RegionState *state, SEXP flag, SEXP frame, SEXP code, bool is_whole)
{
    bool visible;
    Times start = clocks();
    SEXP value = llvmr_eval_beneath(PROTECT(code), frame, &visible);
    PROTECT(value);
    Visit visit = {.moment = AT_END, .frame = frame, .iterations = is_whole, .brief = true};
    visit.elapsed = since(start);
    review(state, flag, visit);
    UNPROTECT(2);
    return returning(value, visible);
}

/* Nothing tells when byte code ends, unless it runs beneath this. So the function's is run anew. */
static SEXP watch_body(RegionState *state, SEXP flag, SEXP frame)
{
    if (state->is_call) {
        SEXP code = llvmr_call_own("plainCallCode", 2, state->session, frame);
        return finish_body(state, flag, frame, code, true);
    }
    SEXP call = PROTECT(Rf_lang1(Rf_findFun(Rf_install("sys.function"), R_BaseEnv)));
    SEXP closure = PROTECT(Rf_eval(call, frame)), answer = R_NilValue;
    if (llvmr_body_region(closure) == Rf_getAttrib(flag, Rf_install("region"))) {
        watched_frame = frame;
        answer = finish_body(state, flag, frame, llvmr_body(closure), true);
        watched_frame = NULL;
    }
    UNPROTECT(2);
    return answer;
}

/* `length` is that of a `for` loop's sequence, or 0. */
static Ending run_timed(RegionState *state, Entry *entry, int64_t length)
{
    if (!llvmr_region_code(state->region, 0))
        return ENDING_UNSUITABLE;
    Times start = clocks();
    int64_t compiled_before = llvmr_compiling;
    Ending ending = llvmr_run(state, entry);
    Times elapsed = since(start);
    bool goes_on = ending == ENDING_PAUSED;
    int64_t remaining = goes_on ? at_least_0(length - entry->position) : 0;
    Receipt receipt =
        llvmr_region_timed(state->region, &elapsed, llvmr_compiling - compiled_before, remaining);
    accounted += receipt.native;
    in_optimised_code += receipt.optimised;
    if (receipt.has_compiled)
        llvmr_compiling += since(start).whole - elapsed.whole;
    llvmr_progress++;
    return ending;
}

/* Gives NULL if byte code is to run the body. */
SEXP llvmr_offer_body(SEXP frame, SEXP flag)
{
    if (frame == watched_frame) {
        watched_frame = NULL;
        return R_NilValue;
    }
    RegionState *state =
        llvmr_has_room() && !llvmr_is_nested_deeply() ? llvmr_region_state(flag) : NULL;
    if (!state)
        return R_NilValue;
    force_leading(state, frame);
    Entry entry = {.frame = frame};
    Ending ending = run_timed(state, &entry, 0);
    if (ending == ENDING_UNSUITABLE || ending == ENDING_BETWEEN_ITERATIONS) {
        Advice advice =
            review(state, flag, (Visit){.moment = AT_START, .frame = frame, .brief = true});
        if (advice == ADVICE_WATCH)
            return watch_body(state, flag, frame);
        ending = advice == ADVICE_RUN ? run_timed(state, &entry, 0) : ENDING_UNSUITABLE;
    }
    if (ending == ENDING_UNSUITABLE || ending == ENDING_BETWEEN_ITERATIONS)
        return R_NilValue;
    if (ending == ENDING_DEOPTIMISED)
        return finish_body(state, flag, frame, entry.result, false);
    return returning(entry.result, entry.result_is_visible);
}

static Cursor *cursor_in(SEXP handle) { return (Cursor *)RAW(CAR(handle)); }

/* Gives a cursor, or NULL if byte code is to run the whole loop. */
SEXP llvmr_begin_loop(SEXP call, SEXP op, SEXP args, SEXP frame)
{
    SEXP flag = CADR(args);
    if (!llvmr_has_room())
        return R_NilValue;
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
    else if (TYPEOF(sequence) == LGLSXP)
        LOGICAL_GET_REGION(sequence, from, count, LOGICAL(part));
    for (int64_t at = 0; TYPEOF(sequence) == RAWSXP && at < count; at++)
        RAW(part)[at] = RAW_ELT(sequence, from + at);
    for (int64_t at = 0; TYPEOF(sequence) == CPLXSXP && at < count; at++)
        COMPLEX(part)[at] = COMPLEX_ELT(sequence, from + at);
    for (int64_t at = 0; TYPEOF(sequence) == STRSXP && at < count; at++)
        SET_STRING_ELT(part, at, STRING_ELT(sequence, from + at));
    for (int64_t at = 0; TYPEOF(sequence) == VECSXP && at < count; at++)
        SET_VECTOR_ELT(part, at, VECTOR_ELT(sequence, from + at));
    UNPROTECT(1);
    return part;
}

/* Gives the cursor, or NULL unless the loop is over numbers, strings or a list. Each chunk sets the
 * loop's variable to NULL first, which only an active binding could see. */
SEXP llvmr_give_sequence(SEXP sequence, SEXP handle, SEXP variable)
{
    if (handle == R_NilValue)
        return handle;
    Cursor *cursor = cursor_in(handle);
    SEXP frame = cursor->entry.frame;
    bool is_usual = Rf_isVectorAtomic(sequence) || TYPEOF(sequence) == VECSXP;
    if (!is_usual || Rf_inherits(sequence, "factor") || Rf_isS4(sequence)) {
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

static Advice review_loop(Cursor *cursor, Moment moment, Times elapsed, int64_t iterations)
{
    const Entry *entry = &cursor->entry;
    cursor->time_in_r += elapsed.own;
    Visit visit = {.moment = moment,
                   .frame = entry->frame,
                   .sequence = entry->sequence,
                   .elapsed = elapsed,
                   .iterations = iterations,
                   .remaining = moment == AT_END ? 0 : at_least_0(cursor->length - entry->position),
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
    review_loop(cursor, AT_END, since(cursor->handed_at), (cursor->chunk + 1) / 2);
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
    cursor->handed_at = clocks();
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
    Times start = clocks();
    bool goes_on =
        Rf_asLogical(llvmr_eval_beneath(PROTECT(cursor->entry.result), cursor->entry.frame, NULL));
    UNPROTECT(1);
    cursor->entry.position += cursor->entry.sequence != NULL;
    goes_on &= !is_at_end(cursor);
    review_loop(cursor, goes_on ? AT_MIDDLE : AT_END, since(start), 0);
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
    /* A run that returns within its first chunk is never reviewed, so the next one must be. */
    state->first_chunk = 1;
    if (cursor->has_begun) {
        Times elapsed = since(cursor->handed_at);
        Advice advice =
            review_loop(cursor, is_at_end(cursor) ? AT_END : AT_MIDDLE, elapsed, cursor->chunk);
        count = next_chunk(cursor->chunk, elapsed.own);
        state->first_chunk = count < LONGEST_FIRST_CHUNK ? count : LONGEST_FIRST_CHUNK;
        if (is_at_end(cursor))
            return end_loop(handle, R_NilValue);
        if (advice == ADVICE_DECLINE && state->has_plain_copy && cursor->time_in_r > CHUNK_TIME)
            return Rf_ScalarLogical(TRUE);
    }
    for (bool is_start = !cursor->has_begun;; is_start = false) {
        int64_t from = entry->position;
        cursor->has_begun = true;
        Ending ending = run_timed(state, entry, cursor->length);
        if (ending == ENDING_PAUSED || (ending == ENDING_UNSUITABLE && is_start &&
                                        review_loop(cursor, AT_START, (Times){0}, 0) == ADVICE_RUN))
            continue;
        if (ending == ENDING_UNSUITABLE || ending == ENDING_BETWEEN_ITERATIONS) {
            /* Where there is code, one iteration in R may be all that it needs. */
            bool nearly_ran = is_start ? llvmr_region_code(state->region, 0) != NULL
                                       : entry->position > from + !entry->sequence;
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

/* Undoes the assignments and the draws of code that R could not take over in the middle of, such as
 * a call of sapply(). R then runs it from its start. */

#include <R_ext/Random.h>
#include <string.h>

#include "compiler.h"

int64_t llvmr_begin(Run *run, Slot *slots, int64_t draws, int64_t writes_heap)
{
    /* It keeps a number back, which .Random.seed does not have. */
    enum { BOX_MULLER = 2 };
    run->wrote_out_early = false;
    run->heap_log = writes_heap ? R_NilValue : NULL;
    if (!draws)
        return true;
    if (run->is_drawing)
        PutRNGstate();
    SEXP seed = llvmr_ordinary_seed();
    if (!seed || INTEGER(seed)[0] / 100 % 100 == BOX_MULLER)
        return false;
    run->seed_length = LENGTH(seed);
    memcpy(run->annex->seed, INTEGER(seed), (size_t)run->seed_length * sizeof(int));
    return true;
}

void llvmr_save(Run *run, Slot *slots, Slot *slot)
{
    Slot *saved = &run->annex->saved[run->saved_count];
    run->annex->saved_from[run->saved_count++] = slot;
    *saved = *slot;
    saved->buffer = NULL;
    if (form_of(slot) >= FORM_VECTOR)
        llvmr_share(run, slots, saved, slot);
}

/* Notes the value of a variable that is about to change. That reference makes R copy it first. */
void llvmr_log_variable(Run *run, SEXP environment, SEXP symbol)
{
    enum { MOST_SEARCHED = 16 };
    if (!run->heap_log)
        return;
    SEXP entry = run->heap_log;
    for (int at = 0; at < MOST_SEARCHED && entry != R_NilValue; at++, entry = CDDR(entry))
        if (CAR(entry) == environment && TAG(entry) == symbol)
            return;
    SEXP value = llvmr_get(run, environment, symbol, false);
    run->heap_log = Rf_cons(environment, Rf_cons(value, run->heap_log));
    SET_TAG(run->heap_log, symbol);
    REPROTECT(run->heap_log, run->log_protection);
}

static void end_log(Run *run, bool restores)
{
    for (SEXP entry = run->heap_log; entry && entry != R_NilValue; entry = CDDR(entry)) {
        if (restores)
            Rf_defineVar(TAG(entry), CADR(entry), CAR(entry));
        SETCAR(entry, R_NilValue);
        SETCADR(entry, R_NilValue);
    }
    run->heap_log = NULL;
}

void llvmr_commit(Run *run, Slot *slots)
{
    end_log(run, false);
    while (run->saved_count > 0)
        llvmr_release(run, slots, &run->annex->saved[--run->saved_count]);
    run->seed_length = 0;
}

void llvmr_undo(Run *run)
{
    end_log(run, true);
    for (int at = 0; at < run->saved_count; at++) {
        Slot *saved = &run->annex->saved[at], *slot = run->annex->saved_from[at];
        /* A local slot that has never had memory has no buffer to speak of. */
        if (form_of(saved) < FORM_VECTOR)
            saved->buffer = slot->buffer;
        else
            llvmr_release(run, run->slots, slot);
        saved->forced = slot->forced;
        saved->tag &= run->wrote_out_early ? ~TAG_CLEAN : -1;
        *slot = *saved;
    }
    run->saved_count = 0;
    if (run->seed_length) {
        SEXP seed = PROTECT(Rf_allocVector(INTSXP, run->seed_length));
        memcpy(INTEGER(seed), run->annex->seed, (size_t)run->seed_length * sizeof(int));
        Rf_defineVar(R_SeedsSymbol, seed, R_GlobalEnv);
        UNPROTECT(1);
        run->is_drawing = false;
        run->seed_length = 0;
    }
}

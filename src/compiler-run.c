/* Runs a region's native code once, and hands R what it needs to go on from where that left. */

#include <R_ext/Memory.h>
#include <string.h>

#include "compiler.h"

#define ADDRESS(name) (void (*)(void)) name,
void (*const llvmr_routines[])(void) = {EACH_ROUTINE(ADDRESS)};

/* What R/compiler-resume.R is told of a slot. */
enum { HAS_VALUE = 1, IS_ASSIGNED = 2, IS_FORCED = 4 };

enum {
    /* LLVM and R's error handling need this much stack. */
    SPARE_STACK = 1 << 20,
    /* R code beneath native code takes more stack than in place, so only this many such runs nest.
     */
    DEEPEST_NESTING = 24
};

static uintptr_t stack_limit;
/* Where on the stack the runs are that R code is beneath. A jump leaves stale entries. */
static uintptr_t nested_runs[DEEPEST_NESTING];
static int nesting;

/* The stack grows downwards on every platform that llvmr supports. */
static uintptr_t stack_position(void) { return (uintptr_t)__builtin_frame_address(0); }

void llvmr_note_stack(double room)
{
    stack_limit = stack_position() - (uintptr_t)room + SPARE_STACK;
}

bool llvmr_has_room(void) { return stack_position() > stack_limit; }

bool llvmr_is_nested_deeply(void)
{
    while (nesting > 0 && nested_runs[nesting - 1] <= stack_position())
        nesting--;
    return nesting == DEEPEST_NESTING;
}

/* Evaluates byte code in the user's frame. `visible`, if given, gets the value's visibility. */
SEXP llvmr_eval_beneath(SEXP code, SEXP frame, bool *visible)
{
    bool is_counted = !llvmr_is_nested_deeply();
    int outer = nesting;
    if (is_counted)
        nested_runs[nesting++] = stack_position();
    SEXP value = visible ? llvmr_eval_for_result(code, frame, visible) : Rf_eval(code, frame);
    nesting = outer;
    return value;
}

void llvmr_save_locals(Run *run, Slot *slots, Slot *locals, int64_t count, int64_t exit)
{
    if (run->worker)
        return;
    llvmr_undo(run);
    if (!run->saved)
        run->tally.cause = exit;
    SavedLocals *saved =
        (SavedLocals *)R_alloc(1, (int)(sizeof *saved + (size_t)count * sizeof *locals));
    *saved = (SavedLocals){exit, (Slot *)(saved + 1), run->saved};
    memcpy(saved->slots, locals, (size_t)count * sizeof *locals);
    run->saved = saved;
}

/* list(exit, values, states), for the slots that the exit's checkpoint names. */
static SEXP describe_function(Run *run, int64_t exit, Slot *locals)
{
    Region *region = run->state->region;
    int64_t count = llvmr_checkpoint_slot(region, run->code->id, exit, -1);
    SEXP description = PROTECT(Rf_allocVector(VECSXP, 3));
    SET_VECTOR_ELT(description, 0, Rf_ScalarInteger((int)exit));
    SEXP values = SET_VECTOR_ELT(description, 1, Rf_allocVector(VECSXP, count));
    SEXP states = SET_VECTOR_ELT(description, 2, Rf_allocVector(INTSXP, count));
    for (int64_t at = 0; at < count; at++) {
        int64_t index = llvmr_checkpoint_slot(region, run->code->id, exit, at);
        INTEGER(states)[at] = 0;
        /* The region's own loop is the caller's business. */
        if (index < 0)
            continue;
        const Slot *slot = &locals[index];
        SET_VECTOR_ELT(values, at, llvmr_box(run, slot, false));
        INTEGER(states)
        [at] = (form_of(slot) >= FORM_NULL ? HAS_VALUE : 0) | (is_dirty(slot) ? IS_ASSIGNED : 0) |
               (slot->forced == 1 ? IS_FORCED : 0);
    }
    UNPROTECT(1);
    return description;
}

/* The arguments of resumptionCode() that come from the run: its functions, and its helpers. */
static SEXP describe_run(Run *run)
{
    R_xlen_t count = 1;
    for (const SavedLocals *saved = run->saved; saved; saved = saved->callee)
        count++;
    SEXP description = PROTECT(Rf_allocVector(VECSXP, 3));
    SET_VECTOR_ELT(description, 0, Rf_ScalarInteger((int)run->code->id));
    SEXP functions = SET_VECTOR_ELT(description, 1, Rf_allocVector(VECSXP, count));
    SEXP helpers = SET_VECTOR_ELT(description, 2, Rf_allocVector(VECSXP, run->code->lookup_count));
    SET_VECTOR_ELT(functions, 0,
                   describe_function(run, run->tally.exit, run->slots + run->code->variable_count));
    count = 1;
    for (const SavedLocals *saved = run->saved; saved; saved = saved->callee)
        SET_VECTOR_ELT(functions, count++, describe_function(run, saved->exit, saved->slots));
    for (int64_t at = 0; at < run->code->lookup_count; at++)
        if (run->imports[at].closure)
            SET_VECTOR_ELT(helpers, at, run->imports[at].closure->object);
    UNPROTECT(1);
    return description;
}

static int64_t deepest_recursion(const Code *code)
{
    int64_t by_stack = (int64_t)(stack_position() - stack_limit) / code->frame_bytes;
    int64_t by_option = Rf_asInteger(Rf_GetOption1(Rf_install("expressions")));
    return by_stack < by_option ? by_stack : by_option;
}

static void prepare(Run *run, const Entry *entry)
{
    const Code *code = run->code;
    memset(run->slots, 0, (size_t)code->variable_count * sizeof *run->slots);
    memset(run->imports, 0, (size_t)code->lookup_count * sizeof *run->imports);
    /* Backwards, so that of the look-ups for one variable the first is kept. */
    for (int64_t at = code->lookup_count - 1; at >= 0; at--) {
        int64_t place = code->lookups[at].written;
        if (place > 0)
            run->written[place - 1] = at;
        run->written_count = place > run->written_count ? place : run->written_count;
    }
    if (entry->sequence)
        llvmr_load(run, &run->slots[SEQUENCE_SLOT], entry->sequence);
    run->slots[COUNTER_SLOT].payload[0].whole = entry->position;
    run->slots[DEPTH_SLOT].payload[0].whole = code->recurses ? deepest_recursion(code) : 0;
    /* A poll is due when the loop is to pause. What the tank lacks for that has not been saved. */
    run->meter.fuel = code->patience < FULL_TANK ? code->patience : FULL_TANK;
    run->tally.saved = run->meter.fuel - FULL_TANK;
}

static Ending run_code(RegionState *state, const Code *code, Entry *entry)
{
    typedef int64_t NativeCode(Run *, Slot *);
    Slot slots[code->slot_count];
    Import imports[code->lookup_count + 1];
    int64_t written[code->lookup_count + 1], defined[code->lookup_count + 1];
    Annex annex;
    static int64_t run_count;
    Run run = {.meter = {FULL_TANK},
               .serial = ++run_count,
               .code = code,
               .state = state,
               .frame = entry->frame,
               .slots = slots,
               .imports = imports,
               .written = written,
               .defined = defined,
               .result = R_NilValue,
               .annex = &annex,
               .pinned = R_NilValue};
    const void *allocations = vmaxget();
    PROTECT_WITH_INDEX(run.result, &run.result_protection);
    PROTECT_WITH_INDEX(R_NilValue, &run.passing);
    PROTECT_WITH_INDEX(run.pinned, &run.pinned_protection);
    PROTECT_WITH_INDEX(R_NilValue, &run.log_protection);
    prepare(&run, entry);

    NativeCode *native;
    memcpy(&native, &code->entry, sizeof native);
    Tally *tally = &run.tally;
    tally->exit = llvmr_import(&run) ? native(&run, slots) : 0;
    llvmr_undo(&run);
    tally->cause = run.saved ? tally->cause : tally->exit;
    tally->saved += FULL_TANK - run.meter.fuel;
    tally->iterations = slots[COUNTER_SLOT].payload[0].whole - entry->position;
    tally->slots = slots;
    Ending ending = llvmr_region_ran(state->region, code->id, tally);

    if (ending != ENDING_UNSUITABLE) {
        llvmr_write_out(&run, false);
        entry->position += tally->iterations;
    }
    llvmr_raise_delayed_error(&run);
    entry->result_is_visible = ending == ENDING_RETURNED_FROM_R ? run.result_is_visible
                                                                : ending == ENDING_RETURNED_VISIBLY;
    entry->result = ending == ENDING_DEOPTIMISED ? describe_run(&run)
                    : ending == ENDING_RETURNED_FROM_R
                        ? run.result
                        : llvmr_box(&run, &slots[RESULT_SLOT], false);
    UNPROTECT(run.buffer_count + 4);
    vmaxset(allocations);
    llvmr_forget_peeked();
    return ending;
}

/* Tries each version in turn. `entry->result` is not protected. */
Ending llvmr_run(RegionState *state, Entry *entry)
{
    const Code *code;
    for (int64_t at = 0; (code = llvmr_region_code(state->region, at)); at++) {
        if (code->piece_count > 0 && llvmr_is_nested_deeply())
            continue;
        Ending ending = run_code(state, code, entry);
        if (ending == ENDING_DEOPTIMISED) {
            PROTECT(entry->result);
            entry->result =
                llvmr_call_own("resumptionCode", 3, state->session, entry->frame, entry->result);
            UNPROTECT(1);
        }
        if (ending != ENDING_UNSUITABLE)
            return ending;
    }
    return ENDING_UNSUITABLE;
}

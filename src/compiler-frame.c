/* Moves variables between R's environments and slots, around everything that R itself does. */

#include <R_ext/Random.h>
#include <R_ext/Utils.h>

#include "compiler.h"
#include <R_ext/GraphicsEngine.h> /* R_interrupts_pending */

SEXP llvmr_scope(const Run *run, int64_t scope)
{
    return scope == SCOPE_FRAME       ? run->frame
           : scope == SCOPE_METHODS   ? llvmr_methods
           : scope == SCOPE_ENCLOSURE ? llvmr_parent(run->frame)
                                      : run->imports[scope].environment;
}

/* The environment, or the list, that a look-up starts from. */
static SEXP start_of(const Run *run, const Lookup *lookup)
{
    return lookup->reach == REACH_OUTWARDS ? llvmr_scope(run, lookup->scope)
                                           : run->imports[lookup->scope].found.value;
}

static bool import_helper(Run *run, const Lookup *lookup, Import *import)
{
    SEXP closure = import->found.value;
    if (!closure || TYPEOF(closure) != CLOSXP || R_ClosureExpr(closure) != lookup->expected ||
        llvmr_formals(closure) != lookup->formals)
        return false;
    import->environment = llvmr_environment(closure);
    import->closure = llvmr_hold(run, closure, NULL);
    return import->closure && import->environment == llvmr_scope(run, lookup->environment);
}

static bool can_assign(const Lookup *lookup, const Found *found)
{
    if (lookup->reach == REACH_LIST)
        return found->form == FORM_OBJECT && found->value != R_NilValue;
    if (!found->home)
        return false;
    if (found->form == FORM_UNBOUND || found->origin == ORIGIN_INHERITED)
        return lookup->purpose == LOOKUP_LOCAL && !R_EnvironmentIsLocked(found->home);
    return !(found->form == FORM_UNAVAILABLE && llvmr_is_active(lookup->symbol, found->home)) &&
           !R_BindingIsLocked(lookup->symbol, found->home);
}

/* Look-ups that share a slot must find one binding, and one that is assigned must have one slot. */
static bool aliases_as_planned(const Run *run, int64_t index)
{
    const Lookup *lookups = run->code->lookups, *lookup = &lookups[index];
    for (int64_t other = lookup->namesake; other >= 0; other = lookups[other].namesake) {
        bool same_home = run->imports[other].found.home == run->imports[index].found.home;
        bool same_slot = lookup->slot >= 0 && lookups[other].slot == lookup->slot;
        if (same_slot ? !same_home : same_home && (lookup->written || lookups[other].written))
            return false;
    }
    return true;
}

static bool is_missing(SEXP symbol, SEXP frame)
{
    if (!R_existsVarInFrame(frame, symbol))
        return false;
    SEXP call = PROTECT(Rf_lang2(Rf_findFun(Rf_install("missing"), R_BaseEnv), symbol));
    bool missing = Rf_asLogical(llvmr_eval_quietly(call, frame));
    UNPROTECT(1);
    return missing;
}

static bool import_variable(Run *run, const Lookup *lookup, const Found *found)
{
    Slot *slot = &run->slots[lookup->slot];
    if (slot->tag == FORM_UNBOUND) {
        slot->forced = found->origin != ORIGIN_DELAYED_PROMISE;
        if (found->form == FORM_OBJECT)
            llvmr_load(run, slot, found->value);
        else
            slot->tag = found->form;
    }
    run->has_peeked |= found->origin == ORIGIN_DELAYED_PROMISE && found->value;
    return (!lookup->written || can_assign(lookup, found)) &&
           (!lookup->is_supplied || !is_missing(lookup->symbol, run->frame));
}

static void forget_variables(Run *run)
{
    for (int64_t at = RESERVED_SLOTS; at < run->code->variable_count; at++) {
        llvmr_release(run, run->slots, &run->slots[at]);
        run->slots[at].tag = FORM_UNBOUND;
    }
    for (int64_t at = 0; at < run->code->lookup_count; at++) {
        llvmr_let_go(run, run->imports[at].closure);
        run->imports[at] = (Import){0};
    }
    run->defined_count = run->vetted_count = 0;
    llvmr_forget_peeked();
    llvmr_drop_pins(run);
}

/* Makes every look-up, into empty slots. Gives whether all that the code takes for granted holds.
 */
bool llvmr_import(Run *run)
{
    run->settled = (Settled){0};
    for (int64_t at = 0; at < run->code->lookup_count; at++) {
        const Lookup *lookup = &run->code->lookups[at];
        Import *import = &run->imports[at];
        const Found *found = &import->found;
        if (lookup->purpose == LOOKUP_UNUSED)
            continue;
        if (lookup->purpose == LOOKUP_TOP) {
            import->environment = lookup->expected;
            continue;
        }
        run->symbols |= symbol_bit(lookup->symbol);
        if (lookup->purpose == LOOKUP_CAPTURED)
            continue;
        llvmr_resolve(lookup, start_of(run, lookup), run->frame, run->code, &import->found);
        bool holds = lookup->purpose == LOOKUP_HELPER ? import_helper(run, lookup, import)
                     : lookup->purpose == LOOKUP_DOTS
                         ? found->home && llvmr_has_dot_names(found->home, lookup->expected)
                     : lookup->purpose == LOOKUP_BUILTIN || lookup->purpose == LOOKUP_METHOD
                         ? found->form != FORM_UNAVAILABLE && found->value == lookup->expected
                         : import_variable(run, lookup, found);
        if (!holds || !aliases_as_planned(run, at))
            return false;
    }
    return true;
}

void llvmr_note_definitions(Run *run, Slot *slots)
{
    for (int64_t at = 0; at < run->written_count; at++) {
        int64_t index = run->written[at];
        const Slot *slot = &slots[run->code->lookups[index].slot];
        bool is_defined = run->imports[index].found.origin == ORIGIN_INHERITED
                              ? is_dirty(slot)
                              : slot->tag != FORM_UNBOUND;
        if (!run->imports[index].is_ordered && is_defined) {
            run->imports[index].is_ordered = true;
            run->defined[run->defined_count++] = index;
        }
    }
}

/* Whether R would by now have forced the variable that a look-up finds, or finds a part of. */
static bool is_forced(const Run *run, const Lookup *lookup)
{
    while (lookup->reach == REACH_LIST)
        lookup = &run->code->lookups[lookup->scope];
    return run->slots[lookup->slot].forced;
}

/* Brings R's environments up to date. If native code `goes_on`, it keeps its vectors to itself. */
void llvmr_write_out(Run *run, bool goes_on)
{
    llvmr_stop_drawing(run);
    run->wrote_out_early |= goes_on;
    /* These come first, so that they read what they were taken to. */
    for (int64_t at = 0; at < run->code->lookup_count; at++) {
        const Lookup *lookup = &run->code->lookups[at];
        Found *found = &run->imports[at].found;
        if (found->origin == ORIGIN_DELAYED_PROMISE && found->value &&
            run->slots[lookup->slot].forced) {
            found->origin = ORIGIN_FORCED_PROMISE;
            llvmr_eval_quietly(lookup->symbol, found->home);
        }
    }
    llvmr_note_definitions(run, run->slots);
    for (int64_t at = 0; at < run->defined_count; at++) {
        const Lookup *lookup = &run->code->lookups[run->defined[at]];
        Slot *slot = &run->slots[lookup->slot];
        const Buffer *early_copy = run->imports[run->defined[at]].early_copy;
        if (!is_dirty(slot) ||
            (early_copy && slot->buffer == early_copy && !is_forced(run, lookup)))
            continue;
        SEXP value = PROTECT(llvmr_box(run, slot, goes_on));
        if (lookup->reach == REACH_LIST)
            llvmr_write_field(run, run->defined[at], value);
        else
            Rf_defineVar(lookup->symbol, value, run->imports[run->defined[at]].found.home);
        UNPROTECT(1);
        slot->tag |= goes_on ? 0 : TAG_CLEAN;
    }
}

/* Gives the value of `code`, and whether it is visible. withVisible() would add a frame. */
SEXP llvmr_eval_for_result(SEXP code, SEXP frame, bool *visible)
{
    SEXP inner = PROTECT(Rf_lang2(Rf_install("withVisible"), code));
    SEXP call = PROTECT(Rf_lang2(Rf_findFun(Rf_install(".Internal"), R_BaseEnv), inner));
    SEXP both = Rf_eval(call, frame), value = VECTOR_ELT(both, 0);
    *visible = LOGICAL(VECTOR_ELT(both, 1))[0];
    SET_VECTOR_ELT(both, 0, R_NilValue);
    UNPROTECT(2);
    return value;
}

static SEXP piece_code(Run *run, int64_t piece)
{
    SEXP pieces = VECTOR_ELT(run->state->pieces, run->code->id);
    if (pieces == R_NilValue)
        SET_VECTOR_ELT(run->state->pieces, run->code->id,
                       pieces = Rf_allocVector(VECSXP, run->code->piece_count));
    if (VECTOR_ELT(pieces, piece) == R_NilValue) {
        SEXP version = PROTECT(Rf_ScalarInteger((int)run->code->id)),
             index = PROTECT(Rf_ScalarInteger((int)piece));
        SET_VECTOR_ELT(
            pieces, piece,
            llvmr_call_own("pieceCode", 4, run->state->session, run->frame, version, index));
        UNPROTECT(2);
    }
    return VECTOR_ELT(pieces, piece);
}

/* References to the vectors that native code still needs, so that R does not change them. */
static SEXP refer_to_held(const Run *run)
{
    SEXP references = R_NilValue;
    for (Buffer *buffer = run->buffers; buffer; buffer = buffer->next)
        if (buffer->holders > 0)
            references = Rf_cons(buffer->object, references);
    return references;
}

int64_t llvmr_call_r(Run *run, Slot *slots, int64_t piece)
{
    llvmr_write_out(run, false);
    forget_variables(run);
    run->tally.calls++;
    PieceKind kind = llvmr_piece_kind(run->state->region, run->code->id, piece);
    SEXP code = piece_code(run, piece), references = PROTECT(refer_to_held(run));
    SEXP value =
        llvmr_eval_beneath(code, run->frame, kind == PIECE_RESULT ? &run->result_is_visible : NULL);
    for (; references != R_NilValue; references = CDR(references))
        SETCAR(references, R_NilValue);
    UNPROTECT(1);
    if (kind == PIECE_RESULT) {
        REPROTECT(run->result = value, run->result_protection);
        return 0;
    }
    bool truth = kind == PIECE_CONDITION && Rf_asLogical(value);
    return (truth ? CALL_TRUE : 0) | (llvmr_import(run) ? CALL_IMPORTED : 0);
}

/* A collection acts on a pending interrupt, and would cut short what is done to prepare for it. If
 * this gives true, the caller is to make the interrupt pending again. */
bool llvmr_hide_interrupt(void)
{
    if (!R_interrupts_pending)
        return false;
    R_interrupts_pending = false;
    return true;
}

void llvmr_raise_delayed_error(const Run *run)
{
    if (run->delayed_error)
        Rf_error("%s", run->delayed_error);
}

static SEXP check_for_interrupt(void *run)
{
    llvmr_raise_delayed_error(run);
    R_CheckUserInterrupt();
    return R_NilValue;
}

static void write_out_if_leaving(void *run, Rboolean leaves)
{
    if (leaves)
        llvmr_write_out(run, false);
}

/* An interrupt, or a time limit, finds the variables as far as native code has got. */
static void let_r_interrupt(Run *run)
{
    bool was_drawing = llvmr_stop_drawing(run);
    bool is_interrupted = llvmr_hide_interrupt();
    if (is_interrupted || run->delayed_error)
        llvmr_write_out(run, true);
    if (is_interrupted)
        R_interrupts_pending = true;
    R_UnwindProtect(check_for_interrupt, run, write_out_if_leaving, run, NULL);
    llvmr_resume_drawing(run, was_drawing);
    run->unpolled = 0;
}

int64_t llvmr_poll(Run *run, Slot *slots, int64_t fuel)
{
    if (run->worker)
        return llvmr_poll_worker(run, fuel);
    run->tally.saved += FULL_TANK - fuel;
    slots[DEPTH_SLOT].payload[PAUSE_WORD].whole = run->tally.saved > run->code->patience;
    let_r_interrupt(run);
    return FULL_TANK;
}

/* Counts a copy that R might not have made. It fails once such copies have cost a run far more than
 * it has saved, so that the run ends and its code is judged. */
bool llvmr_may_copy(Run *run, int64_t nanoseconds)
{
    enum { ALWAYS_ALLOWED = 8 };
    if (run->worker)
        return true;
    run->tally.overhead += nanoseconds;
    return run->tally.overhead < run->tally.saved + 2 * FULL_TANK + ALWAYS_ALLOWED * nanoseconds;
}

/* For a routine that is about to take long, and has changed nothing yet. */
void llvmr_spend(Run *run, int64_t nanoseconds)
{
    if (run->worker)
        llvmr_spend_in_worker(run, nanoseconds);
    else if ((run->unpolled += nanoseconds) > FULL_TANK)
        let_r_interrupt(run);
}

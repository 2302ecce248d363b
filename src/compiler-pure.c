/* Has R apply one of its own pure functions for native code, which has no frame to show it.
 *
 * Nothing may be seen of the call but its value. So any condition ends it unnoticed, the guard
 * fails, and R makes the call again in its proper place. */

#include <R_ext/Rdynload.h>

#include "compiler-shortcuts.h"
#include <R_ext/GraphicsEngine.h> /* R_interrupts_suspended */

enum {
    /* Interrupts wait for the call, so longer operands are left to R. */
    MOST_ELEMENTS = 1 << 22,
    MOST_OPERANDS = 64,
    /* R raises an error at a much longer symbol. */
    LONGEST_NAME = 256,
    /* In nanoseconds: what the call costs beyond R's own work. */
    OVERHEAD = 250
};

typedef struct {
    SEXP call, value;
    PROTECT_INDEX protection;
} Attempt;

static Attempt *attempt;
/* `(function() .External2(routine))()`, and `.Internal(.addCondHands(...))` as tryCatch() has it.
 */
static SEXP trap, catch_all;

/* The handler makes R return from the frame that this is given. */
static SEXP evaluate(SEXP call, SEXP op, SEXP args, SEXP frame)
{
    Attempt *own = attempt;
    SEXP target = Rf_nthcdr(CADR(catch_all), 4);
    SETCAR(target, frame);
    Rf_eval(catch_all, R_BaseEnv);
    SETCAR(target, R_NilValue);
    SEXP value = Rf_eval(own->call, R_BaseEnv);
    REPROTECT(own->value = value, own->protection);
    return R_NilValue;
}

static void make_trap(void)
{
    R_PreserveObject(
        catch_all = R_ParseEvalString("bquote(.Internal(.addCondHands('condition', .(list(NULL)), "
                                      ".(baseenv()), NULL, FALSE)))",
                                      R_BaseEnv));
    SEXP maker = PROTECT(
        R_ParseEvalString("function(routine) as.call(list(as.function(list(call('.External2', "
                          "routine)), baseenv())))",
                          R_BaseEnv));
    SEXP routine = PROTECT(R_MakeExternalPtrFn((DL_FUNC)(void (*)(void))evaluate,
                                               Rf_install("native symbol"), R_NilValue));
    R_PreserveObject(trap = Rf_eval(PROTECT(Rf_lang2(maker, routine)), R_BaseEnv));
    UNPROTECT(3);
}

/* The value of a call, or NULL if it signalled a condition. It is left under `protection`. */
SEXP llvmr_evaluate_unseen(SEXP call, PROTECT_INDEX protection)
{
    Rboolean suspended = R_interrupts_suspended;
    R_interrupts_suspended = TRUE;
    if (!trap)
        make_trap();
    Attempt own = {call, NULL, protection}, *outer = attempt;
    attempt = &own;
    Rf_eval(trap, R_BaseEnv);
    attempt = outer;
    R_interrupts_suspended = suspended;
    return own.value;
}

/* How many elements an operand has, or -1 if the function might run code for it or look into it. */
static int64_t size_of(const Slot *slot)
{
    Form form = form_of(slot);
    if (class_of(slot->tag) || form > FORM_OBJECT || form == FORM_ENVIRONMENT ||
        form == FORM_FUNCTION || (form == FORM_OBJECT && !Rf_isVectorAtomic(object_of(slot))))
        return -1;
    return form <= FORM_NULL     ? 0
           : form == FORM_OBJECT ? XLENGTH(object_of(slot))
                                 : llvmr_length_of(slot);
}

/* Whether a list has an element with a class, at any depth; or nests too deeply to tell. */
static bool has_objects(SEXP list, int depth)
{
    enum { DEEPEST = 8 };
    bool has = depth == DEEPEST;
    for (R_xlen_t at = 0; !has && at < XLENGTH(list); at++) {
        SEXP element = VECTOR_ELT(list, at);
        has =
            Rf_isObject(element) || (TYPEOF(element) == VECSXP && has_objects(element, depth + 1));
    }
    return has;
}

/* Whether R would replace a small part of a long vector in place, where this call would copy it. A
 * search among its names, or the removal of an element, takes R as long as a copy. */
static bool is_copy_wasteful(const Slot *operands, int64_t count)
{
    enum { MOST_NUMBERS_COPIED = 1024, MOST_OBJECTS_COPIED = 128, SMALL_PART = 8 };
    Slot target = operand_of(operands), value = operand_of(&operands[count - 1]);
    int64_t others = 0, length = size_of(&target);
    for (int64_t at = 1; at < count; at++) {
        Slot operand = operand_of(&operands[at]);
        others += size_of(&operand);
    }
    Form index = form_of(lent_value(&operands[1]));
    bool has_names =
        target.tag & TAG_LABELLED || (form_of(&target) > FORM_TEXT && target.payload[3].whole);
    if (form_of(&value) == FORM_NULL ||
        (count == 3 && has_names && (index == FORM_TEXT || index == FORM_STRINGS)))
        return false;
    return length > (form_of(&target) > FORM_TEXT ? MOST_OBJECTS_COPIED : MOST_NUMBERS_COPIED) &&
           length > SMALL_PART * others;
}

int64_t llvmr_call_pure(Run *run, Slot *slots, Slot *to, Slot *operands, int64_t count,
                        int64_t function, int64_t shortcut, int64_t layout, int64_t habits)
{
    if (habits == PURE_REPLACES && is_copy_wasteful(operands, count))
        return false;
    bool is_received;
    if (llvmr_try_shortcut(
            &(Call){run, to, shortcut, operands, NULL, NULL, count, (uint64_t)layout},
            &is_received))
        return is_received;
    int64_t elements = 0;
    for (int64_t at = 0; at < count; at++) {
        Slot operand = operand_of(&operands[at]);
        if (shortcut == SHORTCUT_INERT && class_of(operand.tag) != OPAQUE_CLASS)
            operand.tag &= (1 << CLASS_SHIFT) - 1;
        if (size_of(&operand) < 0 || (elements += size_of(&operand)) > MOST_ELEMENTS ||
            (habits == PURE_DISPATCHES && form_of(&operand) == FORM_LIST &&
             has_objects(object_of(&operand), 0)))
            return false;
    }
    if (count > MOST_OPERANDS)
        return false;
    llvmr_spend(run, 4 * OVERHEAD + 10 * elements);
    if (!llvmr_may_copy(run, OVERHEAD))
        return false;
    Buffer *lent[MOST_OPERANDS];
    SEXP call = PROTECT(Rf_lcons((SEXP)function, Rf_allocList((int)count))), cell = CDR(call);
    for (int64_t at = 0; at < count; at++, cell = CDR(cell)) {
        Buffer *buffer = operand_of(&operands[at]).buffer;
        lent[at] = buffer && buffer->owned ? buffer : NULL;
        SETCAR(cell, form_of(&operands[at]) == FORM_UNBOUND
                         ? R_MissingArg
                         : llvmr_box_operand(run, &operands[at]));
        SET_TAG(cell, operands[at].name ? operands[at].name : R_NilValue);
    }
    SEXP value = llvmr_evaluate_unseen(call, run->passing);
    for (cell = CDR(call); cell != R_NilValue; cell = CDR(cell))
        SETCAR(cell, R_NilValue);
    UNPROTECT(1);
    /* A vector that R has not kept is native code's own again. */
    for (int64_t at = 0; at < count; at++)
        if (lent[at] && lent[at]->object != value && NO_REFERENCES(lent[at]->object))
            lent[at]->owned = true;
    return value &&
           llvmr_receive(run, to, value, NO_REFERENCES(value) && !llvmr_is_held(run, value, NULL));
}

/* An element that is code would be evaluated, and one with a class might have a method. */
static bool is_inert(SEXP value)
{
    return value == R_NilValue || ((Rf_isVectorAtomic(value) || TYPEOF(value) == VECSXP) &&
                                   !Rf_isObject(value) && !Rf_isS4(value));
}

int64_t llvmr_call_spread(Run *run, Slot *slots, Slot *to, Slot *operands, int64_t function,
                          int64_t shortcut)
{
    const Slot *from = lent_value(operands);
    if (form_of(from) != FORM_LIST || class_of(from->tag) || from->payload[2].whole)
        return false;
    SEXP list = object_of(from);
    int64_t count = from->payload[1].whole, elements = 0;
    bool is_received;
    Vector read;
    if (llvmr_read_vector(from, &read) &&
        llvmr_try_shortcut(&(Call){run, to, shortcut, NULL, read.data, read.names, count, 0},
                           &is_received))
        return is_received;
    for (int64_t at = 0; at < count; at++) {
        SEXP element = VECTOR_ELT(list, at), name = llvmr_name_at(list, at);
        if (!is_inert(element) || (elements += 1 + Rf_xlength(element)) > MOST_ELEMENTS ||
            (name && (name == NA_STRING || !llvmr_is_ascii(name) || LENGTH(name) > LONGEST_NAME)))
            return false;
    }
    llvmr_spend(run, 4 * OVERHEAD + 10 * elements);
    run->tally.overhead += OVERHEAD;
    SEXP call = PROTECT(Rf_lcons((SEXP)function, Rf_allocList((int)count))), cell = CDR(call);
    for (int64_t at = 0; at < count; at++, cell = CDR(cell)) {
        SEXP name = llvmr_name_at(list, at);
        SETCAR(cell, VECTOR_ELT(list, at));
        SET_TAG(cell, name ? Rf_installTrChar(name) : R_NilValue);
    }
    SEXP value = llvmr_evaluate_unseen(call, run->passing);
    UNPROTECT(1);
    return value && llvmr_receive(run, to, value, false);
}

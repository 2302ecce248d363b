/* Which of R's objects native code may change in place, and writing the fields of lists back. */

#include "compiler.h"

/* Whether a slot has the object, which R's count of references does not tell. */
bool llvmr_is_held(const Run *run, SEXP object, const Buffer *besides)
{
    for (const Buffer *buffer = run->buffers; buffer; buffer = buffer->next)
        if (buffer->object == object && buffer->holders > 0 && buffer != besides)
            return true;
    return false;
}

static SEXP base_function(const char *name) { return Rf_findFun(Rf_install(name), R_BaseEnv); }

/* `x[[1]] <<- x[[1]]`, or where that might dispatch or delete, the removal of an attribute that `x`
 * does not have. `inside` is given base's own replacement function. */
static SEXP idle_assignment(SEXP symbol, SEXP value, SEXP inside)
{
    bool by_element = Rf_isVectorAtomic(value) && !Rf_isObject(value) && XLENGTH(value) > 0;
    const char *replacement = by_element ? "[[<-" : "attr<-";
    Rf_defineVar(Rf_install(replacement), base_function(replacement), inside);
    SEXP part = PROTECT(by_element ? Rf_ScalarInteger(1) : Rf_mkString("no attribute of llvmr's"));
    SEXP target = PROTECT(Rf_lang3(Rf_install(by_element ? "[[" : "attr"), symbol, part));
    SEXP source = PROTECT(by_element ? Rf_lang3(base_function("[["), symbol, part) : R_NilValue);
    SEXP call = Rf_lang3(base_function("<<-"), target, source);
    UNPROTECT(3);
    return call;
}

static SEXP bound_value(SEXP symbol, SEXP home)
{
    Lookup lookup = {.purpose = LOOKUP_FIELD, .reach = REACH_ENVIRONMENT, .symbol = symbol};
    Found found;
    llvmr_resolve(&lookup, home, NULL, NULL, &found);
    return found.origin == ORIGIN_DIRECT ? found.value : NULL;
}

static bool is_changeable(SEXP value) { return value && !ALTREP(value) && !MAYBE_SHARED(value); }

/* The value of a binding if it may be changed in place, or else NULL.
 *
 * A count of references does not tell that: the value may also be an operand on R's stack, or the
 * target of an assignment under way. So R is asked, by having it make an assignment that changes
 * nothing. It copies the value if it must. */
SEXP llvmr_vet_binding(Run *run, SEXP symbol, SEXP home)
{
    SEXP value = bound_value(symbol, home);
    if (!is_changeable(value))
        return NULL;
    for (unsigned at = 0; at < VETTED && at < run->vetted_count; at++)
        if (run->vetted[at] == value)
            return value;
    SEXP inside = PROTECT(R_NewEnv(home, FALSE, 0));
    llvmr_eval_quietly(PROTECT(idle_assignment(symbol, value, inside)), inside);
    /* With one more reference to `home`, R would copy each variable that it changed there. */
    llvmr_eval_quietly(PROTECT(Rf_lang3(base_function("parent.env<-"), inside, R_EmptyEnv)),
                       R_BaseEnv);
    UNPROTECT(3);
    run->tally.overhead += 2000;
    value = bound_value(symbol, home);
    return is_changeable(value) ? run->vetted[run->vetted_count++ % VETTED] = value : NULL;
}

static int64_t position_in(SEXP list, const Lookup *lookup)
{
    return llvmr_find_name(NULL, Rf_getAttrib(list, R_NamesSymbol), PRINTNAME(lookup->symbol));
}

/* What a look-up found, if it may be changed in place. If it is a list and `must` be changed, a
 * copy takes its place otherwise. */
static SEXP exclusive(Run *run, int64_t index, bool must)
{
    const Lookup *lookup = &run->code->lookups[index];
    Import *import = &run->imports[index];
    if (import->is_exclusive)
        return import->found.value;
    SEXP value = NULL, list = NULL;
    if (lookup->reach == REACH_LIST) {
        if (!(list = exclusive(run, lookup->scope, must)))
            return NULL;
        value = VECTOR_ELT(list, position_in(list, lookup));
    } else if (import->found.origin == ORIGIN_DIRECT) {
        value = llvmr_vet_binding(run, lookup->symbol, import->found.home);
    }
    if (!is_changeable(value) || llvmr_is_held(run, value, run->slots[lookup->slot].buffer)) {
        if (!must)
            return NULL;
        value = PROTECT(Rf_shallow_duplicate(import->found.value));
        if (list)
            SET_VECTOR_ELT(list, position_in(list, lookup), value);
        else
            Rf_defineVar(lookup->symbol, value, import->found.home);
        UNPROTECT(1);
    }
    import->is_exclusive = TYPEOF(value) == VECSXP;
    return import->found.value = value;
}

/* The object of a variable that native code has not changed yet, if it may be changed in place. */
SEXP llvmr_take_over(Run *run, const Slot *slot)
{
    const Buffer *buffer = slot->buffer;
    for (int64_t at = 0; slot->tag & TAG_CLEAN && at < run->written_count; at++) {
        int64_t index = run->written[at];
        if (slot != &run->slots[run->code->lookups[index].slot])
            continue;
        if (buffer->holders > 1 || run->imports[index].found.value != buffer->object)
            return NULL;
        SEXP taken = exclusive(run, index, false);
        run->imports[index].is_exclusive = false;
        bool is_alike = taken && TYPEOF(taken) == TYPEOF(buffer->object) &&
                        XLENGTH(taken) == slot->payload[1].whole;
        return is_alike ? taken : NULL;
    }
    return NULL;
}

/* Puts a field that native code has held as a variable back in its list. */
void llvmr_write_field(Run *run, int64_t index, SEXP value)
{
    const Lookup *lookup = &run->code->lookups[index];
    SEXP list = exclusive(run, lookup->scope, true);
    SET_VECTOR_ELT(list, position_in(list, lookup), value);
    llvmr_reorder_class(list);
}

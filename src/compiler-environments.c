/* Variables that are found while native code runs, in environments that it holds as values.
 *
 * The run may have the same binding in a slot, where R cannot see it. Then these refuse. */

#include "compiler.h"

enum { LONGEST_KEY = 1000 };

/* The symbol for a string or a symbol, or NULL if R might object to it or treat it specially. */
SEXP llvmr_key_symbol(SEXP key)
{
    if (TYPEOF(key) == CHARSXP) {
        if (LENGTH(key) == 0 || LENGTH(key) > LONGEST_KEY || Rf_getCharCE(key) != CE_NATIVE)
            return NULL;
        key = Rf_installChar(key);
    }
    const char *name = CHAR(PRINTNAME(key));
    return key == R_SeedsSymbol || (name[0] == '.' && name[1] == '.') ? NULL : key;
}

static Found find(SEXP symbol, SEXP environment)
{
    Binding binding = llvmr_inspect(symbol, environment);
    if (binding.kind == DIRECT || binding.kind == FORCED)
        return (Found){.form = FORM_OBJECT, .value = binding.value};
    return (Found){.form = binding.kind == UNBOUND ? FORM_UNBOUND : FORM_UNAVAILABLE};
}

bool llvmr_is_assigned_in_slot(const Run *run, SEXP environment, SEXP symbol)
{
    for (int64_t at = 0; run->symbols & symbol_bit(symbol) && at < run->written_count; at++)
        if (run->code->lookups[run->written[at]].symbol == symbol &&
            run->imports[run->written[at]].found.home == environment)
            return true;
    return false;
}

/* The variable's value, R_UnboundValue if there is none, or NULL if only R can tell. */
SEXP llvmr_get(Run *run, SEXP environment, SEXP symbol, bool inherits)
{
    for (; symbol && environment != R_EmptyEnv; environment = llvmr_parent(environment)) {
        if (llvmr_is_assigned_in_slot(run, environment, symbol))
            return NULL;
        Found found = find(symbol, environment);
        if (found.form != FORM_UNBOUND)
            return found.value;
        if (!inherits)
            break;
    }
    return symbol ? R_UnboundValue : NULL;
}

int64_t llvmr_exists(Run *run, Slot *slots, Slot *from, int64_t access, int64_t key)
{
    SEXP value = llvmr_get(run, object_of(from), llvmr_key_symbol((SEXP)key),
                           access == ACCESS_GET_INHERITED);
    return value ? value != R_UnboundValue : -1;
}

/* Whether a promise that native code has looked into would read a variable of this name. */
static bool is_peeked_at(const Run *run, SEXP symbol)
{
    Lookup assignment = {.purpose = LOOKUP_VARIABLE, .symbol = symbol, .written = 1};
    Code assigning = {.lookups = &assignment, .lookup_count = 1};
    for (int64_t at = 0; at < run->code->lookup_count; at++) {
        Found found = run->imports[at].found;
        if (found.origin != ORIGIN_DELAYED_PROMISE || !found.value)
            continue;
        Lookup again = {
            .purpose = LOOKUP_VARIABLE, .symbol = run->code->lookups[at].symbol, .may_peek = true};
        llvmr_resolve(&again, found.home, run->frame, &assigning, &found);
        if (!found.value)
            return true;
    }
    return false;
}

static bool encloses(SEXP outer, SEXP environment)
{
    while (environment != outer && environment != R_EmptyEnv)
        environment = llvmr_parent(environment);
    return environment == outer;
}

/* Whether some look-up would find something else once the variable was set. One from the top of
 * some closures stands for all their environments, whichever those are. */
static bool is_looked_up(const Run *run, SEXP environment, SEXP symbol, bool stays_data)
{
    for (int64_t at = 0; run->symbols & symbol_bit(symbol) && at < run->code->lookup_count; at++) {
        const Lookup *lookup = &run->code->lookups[at];
        if (lookup->symbol != symbol || lookup->reach == REACH_LIST ||
            (stays_data && wants_function(lookup)))
            continue;
        if (lookup->reach == REACH_OUTWARDS && lookup->scope >= 0 &&
            run->code->lookups[lookup->scope].purpose == LOOKUP_TOP)
            return true;
        SEXP start = lookup->reach == REACH_ENVIRONMENT ? NULL : llvmr_scope(run, lookup->scope);
        if (start ? encloses(environment, start) : run->imports[at].found.home == environment)
            return true;
    }
    return false;
}

bool llvmr_may_set(Run *run, SEXP environment, SEXP symbol, bool to_function)
{
    if (!symbol || environment == R_EmptyEnv || environment == R_BaseEnv ||
        environment == R_BaseNamespace || (run->has_peeked && is_peeked_at(run, symbol)))
        return false;
    Found found = find(symbol, environment);
    bool stays_data = !to_function && !(found.value && Rf_isFunction(found.value));
    if (is_looked_up(run, environment, symbol, stays_data))
        return false;
    /* A new variable may make a hash table grow, which an undo would leave in another order. */
    return found.form == FORM_UNBOUND
               ? environment != run->frame && !run->heap_log && !R_EnvironmentIsLocked(environment)
               : found.form == FORM_OBJECT && !R_BindingIsLocked(symbol, environment);
}

/* Closures whose code native code has built in, and whose environments it meets as it runs. */

#include <string.h>

#include "compiler.h"

static bool receive_environment(Run *run, Slot *to, SEXP environment)
{
    /* Its class has no say in how a closure finds its variables. */
    bool is_held = llvmr_receive(run, to, environment, false);
    to->tag = FORM_ENVIRONMENT;
    return is_held;
}

/* Whether an environment has a name that is looked up from `scope`, which lies beyond it. */
static bool hides_lookup(const Run *run, SEXP environment, int64_t scope)
{
    if (llvmr_is_database(environment))
        return true;
    for (int64_t at = scope + 1; at < run->code->lookup_count; at++) {
        const Lookup *lookup = &run->code->lookups[at];
        if (lookup->scope != scope || lookup->reach != REACH_OUTWARDS ||
            lookup->purpose == LOOKUP_CAPTURED || lookup->purpose == LOOKUP_UNUSED)
            continue;
        SEXP symbol = lookup->dot ? R_DotsSymbol : lookup->symbol;
        if (llvmr_is_assigned_in_slot(run, environment, symbol))
            return true;
        if (!R_existsVarInFrame(environment, symbol))
            continue;
        Binding binding = llvmr_inspect(symbol, environment);
        bool is_data =
            (binding.kind == DIRECT || binding.kind == FORCED) && !Rf_isFunction(binding.value);
        if (!wants_function(lookup) || !is_data)
            return true;
    }
    return false;
}

static bool leads_to(Run *run, SEXP environment, int64_t scope)
{
    Entered *known =
        &run->annex->entered[(address_hash(environment) + (uint64_t)scope) % ENTERED_PLACES];
    if (!run->settled.has_entered)
        memset(run->annex->entered, 0, sizeof run->annex->entered);
    run->settled.has_entered = true;
    if (known->environment == environment && known->scope == scope)
        return true;
    SEXP top = run->imports[scope].environment;
    for (SEXP local = environment; local != top; local = llvmr_parent(local))
        if (local == R_EmptyEnv || local == R_GlobalEnv || hides_lookup(run, local, scope))
            return false;
    *known = (Entered){environment, scope};
    return true;
}

int64_t llvmr_enter_closure(Run *run, Slot *slots, Slot *to, Slot *from, int64_t formals,
                            int64_t body, int64_t scope)
{
    if (form_of(from) != FORM_FUNCTION || class_of(from->tag) == OPAQUE_CLASS)
        return false;
    SEXP closure = object_of(from);
    return TYPEOF(closure) == CLOSXP && R_ClosureExpr(closure) == (SEXP)body &&
           llvmr_formals(closure) == (SEXP)formals &&
           leads_to(run, llvmr_environment(closure), scope) &&
           receive_environment(run, to, llvmr_environment(closure));
}

int64_t llvmr_home(Run *run, Slot *slots, Slot *to, Slot *from, int64_t symbol)
{
    for (SEXP home = object_of(from); home != R_EmptyEnv; home = llvmr_parent(home)) {
        BindingKind kind = llvmr_inspect((SEXP)symbol, home).kind;
        if (kind != UNBOUND)
            return kind != OPAQUE && receive_environment(run, to, home);
    }
    return false;
}

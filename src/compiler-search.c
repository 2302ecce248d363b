/* A short cut along the search path, which each entry of native code would otherwise walk for
 * every builtin. Nothing is ever added to a locked environment, or taken from it, and those of
 * packages are locked. So where a name first is among them holds until the path itself changes. */

#include <string.h>

#include "compiler.h"

enum { LONGEST_PATH = 128, REMEMBERED_NAMES = 512 };

/* The environments after the global one, which `kept` keeps alive so that no address is reused. */
static struct {
    SEXP all[LONGEST_PATH], kept;
    int length;
    /* The positions of those that must be looked in each time. */
    int open[LONGEST_PATH], open_count;
} path;

/* The first closed environment that has the name, or else the last of the path. */
static struct Sighting {
    SEXP symbol;
    int position;
} sightings[REMEMBERED_NAMES];

static bool is_closed(SEXP environment)
{
    return !Rf_isObject(environment) && R_EnvironmentIsLocked(environment);
}

static bool is_path_as_noted(void)
{
    SEXP environment = R_GlobalEnv;
    for (int at = 0; at < path.length; at++)
        if ((environment = llvmr_parent(environment)) != path.all[at])
            return false;
    return path.length > 0;
}

/* The list is made beforehand, since a look-up must not allocate. */
void llvmr_start_search(void)
{
    if (!path.kept)
        R_PreserveObject(path.kept = Rf_allocVector(VECSXP, LONGEST_PATH));
}

static void note_path(void)
{
    memset(sightings, 0, sizeof sightings);
    path.length = path.open_count = 0;
    for (SEXP environment = llvmr_parent(R_GlobalEnv);
         environment != R_EmptyEnv && path.length < LONGEST_PATH;
         environment = llvmr_parent(environment)) {
        if (!is_closed(environment))
            path.open[path.open_count++] = path.length;
        path.all[path.length++] = environment;
    }
    for (int at = 0; at < LONGEST_PATH; at++)
        SET_VECTOR_ELT(path.kept, at, at < path.length ? path.all[at] : R_NilValue);
}

static int first_closed_with(SEXP symbol)
{
    int at = 0;
    while (at < path.length - 1 &&
           !(is_closed(path.all[at]) && R_existsVarInFrame(path.all[at], symbol)))
        at++;
    return at;
}

/* The next environment after `home` that may have `symbol`. */
SEXP llvmr_next_home(SEXP symbol, SEXP home)
{
    if (home != R_GlobalEnv)
        return llvmr_parent(home);
    if (!is_path_as_noted())
        note_path();
    if (path.length == 0)
        return R_EmptyEnv;
    struct Sighting *sighting = &sightings[(uintptr_t)symbol / sizeof(SEXP) % REMEMBERED_NAMES];
    if (sighting->symbol != symbol)
        *sighting = (struct Sighting){symbol, first_closed_with(symbol)};
    for (int at = 0; at < path.open_count && path.open[at] < sighting->position; at++) {
        SEXP environment = path.all[path.open[at]];
        /* The look-ups of an object may be code of a package. */
        if (Rf_isObject(environment) || R_existsVarInFrame(environment, symbol))
            return environment;
    }
    return path.all[sighting->position];
}

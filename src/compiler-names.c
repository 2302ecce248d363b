/* Compares strings, and searches among names, as R does across encodings. */

#include <R_ext/Memory.h>
#include <string.h>

#include "compiler.h"

/* Names get a hash table if they are more than so many, and have been searched so often. */
enum { FEWEST_INDEXED = 16, SEARCHES_BEFORE_INDEXING = 8 };

/* R keeps one object for each string in each encoding, and marks none that is in ASCII. */
int64_t llvmr_same_text(Run *run, Slot *slots, int64_t one, int64_t other)
{
    SEXP x = (SEXP)one, y = (SEXP)other;
    cetype_t first = Rf_getCharCE(x), second = Rf_getCharCE(y);
    if (x == y || first == second || llvmr_is_ascii(x) || llvmr_is_ascii(y))
        return x == y;
    if (first == CE_BYTES || second == CE_BYTES)
        return -1;
    const void *allocations = vmaxget();
    bool same = !strcmp(Rf_translateCharUTF8(x), Rf_translateCharUTF8(y));
    vmaxset(allocations);
    return same;
}

static void build_index(Run *run, NameIndex *index, SEXP owner)
{
    int64_t size = 64;
    while (size < 2 * index->length)
        size *= 2;
    SEXP table = PROTECT(Rf_allocVector(INTSXP, size));
    int *positions = memset(INTEGER(table), -1, (size_t)size * sizeof(int));
    for (int64_t at = 0; at < index->length; at++) {
        uint64_t place = address_hash(index->labels[at]) & (uint64_t)(size - 1);
        while (positions[place] >= 0 && index->labels[positions[place]] != index->labels[at])
            place = (place + 1) & (uint64_t)(size - 1);
        positions[place] = positions[place] < 0 ? (int)at : positions[place];
    }
    REPROTECT(run->pinned = Rf_cons(table, Rf_cons(owner, run->pinned)), run->pinned_protection);
    UNPROTECT(1);
    index->positions = positions;
    index->mask = size - 1;
}

/* The first names to be searched often keep the few tables that a run has. */
static const NameIndex *index_for(Run *run, const SEXP *labels, int64_t length, SEXP owner)
{
    NameIndex *indexes = run->annex->indexes, *spare = NULL;
    if (!run->has_indexes)
        memset(indexes, 0, sizeof run->annex->indexes);
    run->has_indexes = true;
    for (NameIndex *index = indexes; index < indexes + NAME_INDEXES; index++) {
        if (index->labels == labels && index->length == length) {
            if (!index->positions && ++index->searches == SEARCHES_BEFORE_INDEXING)
                build_index(run, index, owner);
            return index->positions ? index : NULL;
        }
        if (!index->positions && (!spare || index->searches < spare->searches))
            spare = index;
    }
    if (spare)
        *spare = (NameIndex){labels, length, 1};
    return NULL;
}

/* The first position of a key; -1 if it has none; -2 if it is empty or only R can tell. */
static int64_t find_label(Run *run, const SEXP *labels, int64_t length, SEXP owner, SEXP key)
{
    if (key == R_BlankString || key == NA_STRING)
        return -2;
    if (!llvmr_is_ascii(key)) {
        if (Rf_getCharCE(key) == CE_BYTES)
            return -2;
        for (int64_t at = 0; at < length; at++) {
            int64_t same = llvmr_same_text(run, NULL, (int64_t)labels[at], (int64_t)key);
            if (same)
                return same > 0 ? at : -2;
        }
        return -1;
    }
    /* Some of R's searches take a missing name for this one. */
    if (!strcmp(CHAR(key), "NA"))
        return -2;
    const NameIndex *index =
        run && length > FEWEST_INDEXED ? index_for(run, labels, length, owner) : NULL;
    if (index) {
        uint64_t place = address_hash(key) & (uint64_t)index->mask;
        while (index->positions[place] >= 0 && labels[index->positions[place]] != key)
            place = (place + 1) & (uint64_t)index->mask;
        return index->positions[place];
    }
    for (int64_t at = 0; at < length; at++)
        if (labels[at] == key)
            return at;
    return -1;
}

int64_t llvmr_find_label(Run *run, Slot *slots, int64_t labels, int64_t length, int64_t key)
{
    int64_t at = labels ? find_label(run, (const SEXP *)labels, length, R_NilValue, (SEXP)key) : -1;
    return at < 0 ? -1 : at;
}

/* As find_label(), among names that may be NULL. `run` may be NULL too. */
int64_t llvmr_find_name(Run *run, SEXP names, SEXP key)
{
    bool has_names = TYPEOF(names) == STRSXP;
    return find_label(run, has_names ? STRING_PTR_RO(names) : NULL, has_names ? XLENGTH(names) : 0,
                      names, key);
}

/* Whether `$` might find an element where `[[` finds none. */
bool llvmr_has_partial_match(SEXP names, SEXP key)
{
    for (R_xlen_t at = 0; TYPEOF(names) == STRSXP && at < XLENGTH(names); at++)
        if (!strncmp(CHAR(STRING_ELT(names, at)), CHAR(key), (size_t)LENGTH(key)))
            return true;
    return !llvmr_is_ascii(key);
}

/* The name of an element of a list, or NULL. */
SEXP llvmr_name_at(SEXP list, int64_t position)
{
    SEXP names = Rf_getAttrib(list, R_NamesSymbol);
    bool has_name = position < Rf_xlength(names) && STRING_ELT(names, position) != R_BlankString;
    return has_name ? STRING_ELT(names, position) : NULL;
}

int64_t llvmr_find_level(Run *run, Slot *slots, int64_t carrier, int64_t key)
{
    SEXP levels = Rf_getAttrib((SEXP)carrier, R_LevelsSymbol);
    int64_t count = TYPEOF(levels) == STRSXP ? XLENGTH(levels) : 0;
    /* R compares a missing level by a name that it makes up. */
    for (int64_t at = 0; at < count; at++)
        if (STRING_ELT(levels, at) == NA_STRING)
            return key ? -1 : 0;
    if (!key || TYPEOF(levels) != STRSXP)
        return key ? -1 : count;
    int64_t position = llvmr_find_name(NULL, levels, (SEXP)key);
    if (position < 0)
        return position + 1;
    const SEXP *later = STRING_PTR_RO(levels) + position + 1;
    bool is_repeated = find_label(NULL, later, count - position - 1, R_NilValue, (SEXP)key) != -1;
    return is_repeated ? -1 : position + 1;
}

#include <stdlib.h>
#include <string.h>
#include <R.h>
#include <Rinternals.h>

struct tally { int count; SEXP totals; SEXP (*report)(struct tally *); };
struct diary { SEXP entries; int count; };

static SEXP report_count(struct tally *tally) { return ScalarInteger(tally->count); }

// returns: externalptr<tally>
SEXP new_tally(void)
{
    struct tally *tally = R_Calloc(1, struct tally);
    SEXP pointer = PROTECT(R_MakeExternalPtr(tally, install("tally"), R_NilValue));
    tally->totals = allocVector(REALSXP, 3);
    tally->report = report_count;
    R_SetExternalPtrProtected(pointer, tally->totals);
    UNPROTECT(1);
    return pointer;
}

// returns: externalptr<diary>
SEXP new_diary(void)
{
    struct diary *diary = malloc(sizeof *diary);
    if (!diary) error("out of memory");
    diary->count = 0;
    diary->entries = allocVector(STRSXP, 0);
    R_PreserveObject(diary->entries);
    return R_MakeExternalPtr(diary, install("diary"), R_NilValue);
}

static struct tally *tally_of(SEXP pointer) { return R_ExternalPtrAddr(pointer); }

// returns: numeric
SEXP tally_totals(SEXP pointer) { return tally_of(pointer)->totals; }

// returns: integer[1]
SEXP tally_report(SEXP pointer)
{
    struct tally *tally = tally_of(pointer);
    return tally->report(tally);
}

// returns: NULL | numeric
SEXP tally_kept(SEXP pointer)
{
    if (!tally_of(pointer)) error("the tally is closed");
    return R_ExternalPtrProtected(pointer);
}

// Any external pointer has a tag.
// returns: ANY
SEXP any_tag(SEXP pointer) { return R_ExternalPtrTag(pointer); }

// A new tally has a zero in the same place.
// returns: NULL | character
SEXP diary_add(SEXP pointer)
{
    struct diary *diary = R_ExternalPtrAddr(pointer);
    SEXP longer = lengthgets(diary->entries, ++diary->count);
    R_PreserveObject(longer);
    diary->entries = longer;
    return diary->entries;
}

struct pair { SEXP first, second; };
static struct pair *pair;

// returns: NULL | integer | character
// call: FALSE
// call: TRUE
SEXP copied_between_members(SEXP copies)
{
    if (!pair) {
        pair = calloc(1, sizeof *pair);
        pair->first = mkString("a");
        R_PreserveObject(pair->first);
    }
    pair->second = ScalarInteger(1);
    if (asLogical(copies)) memcpy(&pair->second, &pair->first, sizeof(SEXP));
    return pair->second;
}

struct job { int used; SEXP values; };

static struct job *new_job(SEXPTYPE type, int n)
{
    struct job *job = (struct job *) R_alloc(1, sizeof *job);
    job->values = allocVector(type, n);
    return job;
}

// returns: integer[length(x)]
// call: 1:3
SEXP job_of_integers(SEXP x) { return new_job(INTSXP, LENGTH(x))->values; }

// returns: logical[length(x)]
// call: 1:3
SEXP job_in_raw_vector(SEXP x)
{
    SEXP bytes = PROTECT(allocVector(RAWSXP, sizeof(struct job)));
    struct job *job = (struct job *) RAW(bytes);
    job->values = allocVector(LGLSXP, LENGTH(x));
    job->used = 0;
    UNPROTECT(1);
    return job->values;
}

// returns: NULL | 1
// call: 1:3
SEXP may_run_out(SEXP x)
{
    struct job *job = malloc(sizeof *job);
    if (job == NULL) return R_NilValue;
    job->values = ScalarReal(1);
    SEXP result = job->values;
    free(job);
    return result;
}

// returns: NULL | pairlist | call
// call: 1:3
// call: integer()
SEXP built_behind_a_head(SEXP x)
{
    SEXP head = PROTECT(CONS(R_NilValue, R_NilValue)), last = head;
    for (int i = 0; i < LENGTH(x); i++) last = SETCDR(last, CONS(x, R_NilValue));
    UNPROTECT(1);
    return CDR(head);
}

// returns: ANY
// call: 1:3
SEXP dotted_pair(SEXP x)
{
    SEXP pair = CONS(R_NilValue, R_NilValue);
    SETCDR(pair, x);
    return CDR(pair);
}

static SEXP element(SEXP list, const char *name)
{
    SEXP found = R_NilValue, names = getAttrib(list, R_NamesSymbol);
    for (int i = 0; i < length(list); i++)
        if (strcmp(CHAR(STRING_ELT(names, i)), name) == 0) {
            found = VECTOR_ELT(list, i);
            break;
        }
    return found;
}

// returns: numeric[control[["n"]][[1]]]
// call: list(tolerance = 0.1, n = 3, n = 4)
SEXP sized_by_name(SEXP control) { return allocVector(REALSXP, asInteger(element(control, "n"))); }

// returns: numeric[0] | numeric[length(data[["y"]])]
// call: list(y = 1:4)
// call: list(x = 1:4)
SEXP as_long_as_named(SEXP data) { return allocVector(REALSXP, length(element(data, "y"))); }

static SEXP last_element(SEXP list, const char *name)
{
    SEXP found = R_NilValue, names = getAttrib(list, R_NamesSymbol);
    for (int i = 0; i < length(list); i++)
        if (!strcmp(CHAR(STRING_ELT(names, i)), name)) found = VECTOR_ELT(list, i);
    return found;
}

// R's `[[` gives the first of a name.
// returns: numeric[control[[1]][[1]]] | numeric
// call: list(n = 3, n = 4)
SEXP sized_by_last(SEXP control) { return allocVector(REALSXP, asInteger(last_element(control, "n"))); }

static int kind(SEXP x) { return TYPEOF(x); }

static void check_text(SEXP x)
{
    if (kind(x) != STRSXP) error("expected text");
}

// returns: character
// call: quote(letters)
SEXP checked_by_helper(SEXP code)
{
    SEXP value = eval(code, R_BaseEnv);
    check_text(value);
    return value;
}

// returns: NULL | list | list[length(x[[1]])]
// call: list(list(), 1)
// call: list(1)
SEXP first_list(SEXP x)
{
    for (int i = 0; i < LENGTH(x); i++) {
        SEXP element = VECTOR_ELT(x, i);
        if (kind(element) == VECSXP) return element;
    }
    return R_NilValue;
}

static SEXP second_if_first_is_text(SEXP x)
{
    check_text(VECTOR_ELT(x, 0));
    return VECTOR_ELT(x, 1);
}

// A test of one element says nothing of the next.
// returns: NULL | ANY
// call: list("a", 1)
SEXP checks_one_of_several(SEXP x)
{
    SEXP copy = PROTECT(allocVector(VECSXP, LENGTH(x)));
    for (int i = LENGTH(x) - 1; i >= 0; i--) SET_VECTOR_ELT(copy, i, VECTOR_ELT(x, i));
    SEXP second = second_if_first_is_text(copy);
    UNPROTECT(1);
    return second;
}

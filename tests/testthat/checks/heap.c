#include <stdlib.h>
#include <R.h>
#include <Rinternals.h>

struct job { int size; SEXP first, second; struct job *next; };

static SEXP box(SEXP x)
{
    PROTECT(x);
    SEXP box = allocVector(VECSXP, 1);
    SET_VECTOR_ELT(box, 0, x);
    UNPROTECT(1);
    return box;
}

SEXP two_fields(void)
{
    struct job *job = R_Calloc(1, struct job);
    job->first = ScalarReal(1);
    job->second = ScalarReal(2); // warning: protect-missing
    SEXP result = list2(job->first, job->second);
    R_Free(job);
    return result;
}

SEXP two_fields_protected(void)
{
    struct job *job = malloc(sizeof *job);
    job->first = ScalarReal(1);
    PROTECT(job->first);
    job->second = ScalarReal(2);
    SEXP result = list2(job->first, job->second);
    UNPROTECT(1);
    free(job);
    return result;
}

static struct job *new_job(void)
{
    struct job *job = (struct job *) R_alloc(1, sizeof *job);
    job->first = ScalarReal(1);
    return job;
}

static void set_first(struct job *job, SEXP x) { job->first = x; }
static void protect_first(struct job *job) { PROTECT(job->first); }
static SEXP first_of(const struct job *job) { return job->first; }

static SEXP finish(struct job *job)
{
    SEXP result = allocVector(VECSXP, 1);
    SET_VECTOR_ELT(result, 0, job->first);
    return result;
}

SEXP made_by_a_helper(void)
{
    return finish(new_job()); // warning: protect-missing
}

SEXP protected_by_a_helper(void)
{
    struct job *job = new_job();
    protect_first(job);
    SEXP result = finish(job);
    UNPROTECT(1);
    return result;
}

SEXP set_by_a_helper(void)
{
    struct job job;
    set_first(&job, ScalarReal(1));
    SEXP other = ScalarReal(2); // warning: protect-missing
    return list2(first_of(&job), other);
}

SEXP protected_through_a_getter(SEXP x)
{
    struct job job;
    set_first(&job, ScalarReal(1));
    PROTECT(first_of(&job));
    SEXP result = PROTECT(finish(&job));
    set_first(&job, x);
    SET_VECTOR_ELT(result, 0, finish(&job));
    UNPROTECT(2);
    return result;
}

SEXP nested(void)
{
    struct job *job = (struct job *) R_alloc(1, sizeof *job);
    job->next = (struct job *) R_alloc(1, sizeof *job);
    job->next->first = ScalarReal(1);
    return finish(job->next); // warning: protect-missing
}

SEXP under_another_name(SEXP which)
{
    int is_first = asLogical(which);
    struct job a, b, *chosen = is_first ? &a : &b;
    a.first = b.first = ScalarReal(1);
    PROTECT(chosen->first);
    SEXP result = finish(&a);
    UNPROTECT(1);
    return result;
}

SEXP array(SEXP count)
{
    int n = asInteger(count);
    SEXP *items = (SEXP *) R_alloc(n, sizeof(SEXP));
    SEXP result = PROTECT(allocVector(VECSXP, n));
    for (int i = 0; i < n; i++)
        items[i] = ScalarReal(i); // warning: protect-missing
    for (int i = 0; i < n; i++)
        SET_VECTOR_ELT(result, i, items[i]);
    UNPROTECT(1);
    return result;
}

SEXP array_protected(SEXP count)
{
    int n = asInteger(count);
    SEXP *items = (SEXP *) R_alloc(n, sizeof(SEXP));
    SEXP result = PROTECT(allocVector(VECSXP, n));
    for (int i = 0; i < n; i++) {
        items[i] = ScalarReal(i);
        PROTECT(items[i]);
    }
    for (int i = 0; i < n; i++) {
        SET_VECTOR_ELT(result, i, duplicate(items[n - 1 - i]));
        UNPROTECT(1);
    }
    UNPROTECT(1);
    return result;
}

SEXP array_used_at_once(SEXP count)
{
    int n = asInteger(count);
    SEXP *items = (SEXP *) R_alloc(n, sizeof(SEXP));
    for (int i = 0; i < n; i++) {
        items[i] = ScalarReal(i);
        box(items[i]);
    }
    return R_NilValue;
}

SEXP open_handle(void)
{
    struct job *job = R_Calloc(1, struct job);
    job->first = PROTECT(ScalarReal(1)); // warning: protect-missing
    SEXP handle = R_MakeExternalPtr(job, R_NilValue, R_NilValue);
    UNPROTECT(1);
    return handle;
}

SEXP open_handle_safely(void)
{
    struct job *job = R_Calloc(1, struct job);
    job->first = PROTECT(ScalarReal(1));
    SEXP handle = PROTECT(R_MakeExternalPtr(job, R_NilValue, job->first));
    R_PreserveObject(job->second = ScalarReal(2));
    UNPROTECT(2);
    return handle;
}

static struct job *job_of(SEXP handle) { return R_ExternalPtrAddr(handle); }

SEXP read_handle(SEXP handle) { return list2(job_of(handle)->first, job_of(handle)->second); }

SEXP update_handle(SEXP handle, SEXP x)
{
    job_of(handle)->second = duplicate(x); // warning: protect-missing
    return R_NilValue;
}

SEXP update_handle_safely(SEXP handle, SEXP x)
{
    job_of(handle)->second = duplicate(x);
    R_SetExternalPtrProtected(handle, job_of(handle)->second);
    return R_NilValue;
}

SEXP close_handle(SEXP handle)
{
    struct job *job = job_of(handle);
    R_ReleaseObject(job->second);
    SEXP result = allocVector(VECSXP, 1); // warning: protect-missing
    SET_VECTOR_ELT(result, 0, job->second);
    job->second = R_NilValue;
    return result;
}

static void push(struct job **top)
{
    struct job *job = (struct job *) R_alloc(1, sizeof *job);
    job->first = PROTECT(ScalarReal(1));
    job->next = *top;
    *top = job;
}

SEXP popped_by_a_list(SEXP x) // note: not-checked
{
    struct job *top = NULL;
    for (int i = 0; i < LENGTH(x); i++)
        push(&top);
    for (; top != NULL; top = top->next)
        UNPROTECT_PTR(top->first);
    return x;
}

static SEXP handle_for(struct job *job) { return R_MakeExternalPtr(job, R_NilValue, job->second); }

SEXP wrapped_by_a_helper(void)
{
    struct job *job = R_Calloc(1, struct job);
    job->first = PROTECT(ScalarReal(1)); // warning: protect-missing
    job->second = PROTECT(ScalarReal(2));
    SEXP handle = handle_for(job);
    UNPROTECT(2);
    return handle;
}

static SEXP finish_copy(struct job job) { return finish(&job); }

SEXP passed_by_value(struct job *start)
{
    struct job job = *start;
    job.first = ScalarReal(1);
    return finish_copy(job); // warning: protect-missing
}

#define FIVE(action, i) action(i) action(i + 1) action(i + 2) action(i + 3) action(i + 4)
#define CLEAR(i) fields[i] = R_NilValue;

void many_fields(SEXP *fields) // note: not-checked
{
    FIVE(CLEAR, 0) FIVE(CLEAR, 5) FIVE(CLEAR, 10) FIVE(CLEAR, 15) FIVE(CLEAR, 20)
    fields[0] = ScalarReal(1);
}

/* What compiled code calls on for R's own functions, interrupts, sampling and sorting. */

#include <math.h>
#include <string.h>

#include "compile.h"
#include <R_ext/Random.h>
#include <R_ext/Utils.h>

/* The elements of a template, as makeTemplate() in R/compile-link.R lists them. */
enum { CALL, SCOPE, REPLACES, IS_OUTPUT, ECHOES };
enum { LARGEST_QUOTED = 1000 };

/* The flags of R_compute_identical() that tell 0 from -0, and each NaN from the others. */
enum { BITWISE = 1 | 2 };

attribute_hidden void llvmr_start_random(Run *run)
{
    GetRNGstate();
    run->random_is_live = true;
}

/* Whatever R does next may draw numbers too, or never come back. */
void llvmr_pause_random(Run *run)
{
    if (run->random_is_live)
        PutRNGstate();
    run->random_is_live = false;
}

attribute_hidden void llvmr_poll(Run *run, int64_t depth)
{
    llvmr_pause_random(run);
    if (depth > 0) {
        if (depth >= Rf_asInteger(Rf_GetOption1(Rf_install("expressions"))))
            Rf_errorcall(R_NilValue, "evaluation nested too deeply: infinite recursion / options(expressions=)?");
        R_CheckStack2(1 << 18);
    }
    run->depth_mark = depth + DEPTH_STEP;
    run->fuel = FUEL;
    R_CheckUserInterrupt();
}

static SEXP constant(const Run *run, int64_t index)
{
    return VECTOR_ELT(VECTOR_ELT(run->specialisation, CONSTANTS), index);
}

attribute_hidden Buffer *llvmr_constant(Run *run, int64_t index)
{
    return llvmr_hold(run, constant(run, index), false);
}

static SEXP quoted(SEXP value)
{
    bool evaluates = TYPEOF(value) == SYMSXP || TYPEOF(value) == LANGSXP;
    return evaluates ? Rf_lang2(Rf_install("quote"), value) : value;
}

static bool option(SEXP template, int element)
{
    return LOGICAL(VECTOR_ELT(template, element))[0];
}

/* Puts a value where a call has a symbol or NULL for it. */
static void supply(SEXP cell, SEXP value, SEXP scope)
{
    if (TYPEOF(CAR(cell)) == SYMSXP && !R_existsVarInFrame(scope, CAR(cell)))
        Rf_defineVar(CAR(cell), value, scope);
    else if (TYPEOF(CAR(cell)) != SYMSXP || !R_compute_identical(Rf_eval(CAR(cell), scope), value, BITWISE))
        SETCAR(cell, quoted(value));
}

/* R counts a reference until it is overwritten, and copies what seems shared. */
static void withdraw(SEXP cell, SEXP scope)
{
    if (TYPEOF(CAR(cell)) == SYMSXP && CAR(cell) != R_MissingArg)
        Rf_defineVar(CAR(cell), R_NilValue, scope);
    else if (Rf_isVector(CAR(cell)) && XLENGTH(CAR(cell)) > LARGEST_QUOTED)
        SETCAR(cell, R_NilValue);
}

/* Does `list[[index]] <- value` in place, if that is all that R would do. */
static bool set_element(Buffer *list, SEXP index, SEXP value)
{
    SEXP object = list->object;
    bool ours = list->references == (REFERENCE | LENT) && list->slot >= 0 && !MAYBE_SHARED(object);
    if (!ours || TYPEOF(object) != VECSXP || Rf_isObject(object) || value == R_NilValue ||
        !Rf_isNumeric(index) || Rf_isObject(index) || XLENGTH(index) != 1)
        return false;
    double position = Rf_asReal(index);
    if (!(position >= 1 && position <= (double)list->length))
        return false;
    SET_VECTOR_ELT(object, (R_xlen_t)position - 1, value);
    return true;
}

/* Whether a change to it shows wherever else it is held. An S4 object, such as one of a Reference
 * Class, may stand for one of these. */
static bool is_reference(SEXP object)
{
    if (TYPEOF(object) == S4SXP)
        object = Rf_getAttrib(object, Rf_install(".xData"));
    return TYPEOF(object) == ENVSXP || TYPEOF(object) == EXTPTRSXP || TYPEOF(object) == WEAKREFSXP;
}

attribute_hidden Buffer *llvmr_call(Run *run, int64_t index, Buffer **args, int64_t count)
{
    SEXP template = constant(run, index), model = VECTOR_ELT(template, CALL);
    if (option(template, REPLACES) && CAR(model) == R_Bracket2Symbol && count == 3 &&
        Rf_length(model) == 3 && set_element(args[2], args[1]->object, args[0]->object)) {
        llvmr_release(run, args[0]);
        llvmr_release(run, args[1]);
        return args[2];
    }
    if (option(template, IS_OUTPUT) && run->outputs++ < run->outputs_to_skip) {
        bool echoes = option(template, ECHOES) && count > 0;
        for (int64_t at = echoes; at < count; at++)
            llvmr_release(run, args[at]);
        return echoes ? args[0] : llvmr_hold(run, R_NilValue, false);
    }
    llvmr_pause_random(run);
    SEXP scope = PROTECT(R_NewEnv(VECTOR_ELT(template, SCOPE), FALSE, 0));
    SEXP call = PROTECT(Rf_shallow_duplicate(model)), cell = CDR(call);
    bool replaces = option(template, REPLACES);
    SEXP whole = PROTECT(replaces ? Rf_lang3(Rf_install("<-"), call, R_NilValue) : call);
    Buffer **next = args;
    if (replaces && is_reference(args[count - 1]->object)) {
        SEXP refusal = PROTECT(Rf_lang2(Rf_install("stopChangingReference"), PROTECT(quoted(CAR(cell)))));
        Rf_eval(refusal, PROTECT(R_FindNamespace(PROTECT(Rf_mkString("llvmr")))));
    }
    if (replaces) {
        supply(cell, args[count - 1]->object, scope);
        supply(CDDR(whole), (*next++)->object, scope);
        cell = CDR(cell);
    }
    for (; cell != R_NilValue; cell = CDR(cell))
        if (CAR(cell) != R_MissingArg)
            supply(cell, (*next++)->object, scope);
    for (int64_t at = 0; at < count; at++)
        llvmr_release(run, args[at]);

    SEXP value = Rf_eval(whole, scope);
    Buffer *result = llvmr_hold(run, replaces ? Rf_eval(CADR(call), scope) : value, true);
    for (cell = CDR(call); cell != R_NilValue; cell = CDR(cell))
        withdraw(cell, scope);
    if (replaces)
        SETCAR(CDDR(whole), R_NilValue);
    UNPROTECT(3);
    return result;
}

attribute_hidden double llvmr_divide(Run *run, double x, double y, int64_t modulo)
{
    SEXP left = PROTECT(Rf_ScalarReal(x)), right = PROTECT(Rf_ScalarReal(y));
    SEXP call = PROTECT(Rf_lang3(Rf_install(modulo ? "%%" : "%/%"), left, right));
    double result = Rf_asReal(Rf_eval(call, R_BaseEnv));
    UNPROTECT(3);
    return result;
}

/* The arm that a selector picks, or 0. The run's tag is TAG_NULL if it was picked by name. */
attribute_hidden int64_t llvmr_switch(Run *run, Buffer *boxed, int64_t labels_index, int64_t site)
{
    SEXP selector = boxed->object, labels = constant(run, labels_index);
    if (boxed->length != 1 || Rf_isObject(selector))
        llvmr_fail(run, site);
    int64_t arm = 0, fallback = 0;
    run->tag = TYPEOF(selector) == STRSXP ? TAG_NULL : TAG_INTEGER;
    if (TYPEOF(selector) == STRSXP) {
        const void *mark = vmaxget();
        const char *name = Rf_translateCharUTF8(STRING_ELT(selector, 0));
        for (R_xlen_t at = XLENGTH(labels); at > 0; at--) {
            const char *label = CHAR(STRING_ELT(labels, at - 1));
            if (!*label && fallback)
                llvmr_fail(run, site);
            if (!*label)
                fallback = at;
            else if (!strcmp(label, name))
                arm = at;
        }
        vmaxset(mark);
    } else if (Rf_isNumeric(selector) && fabs(Rf_asReal(selector)) < INT32_MAX) {
        arm = Rf_asInteger(selector);
    } else {
        llvmr_fail(run, site);
    }
    llvmr_release(run, boxed);
    return arm ? arm : fallback;
}

static Buffer *identity(Run *run, int64_t length)
{
    Buffer *buffer = llvmr_new(run, sizeof(int), length);
    for (int64_t at = 0; at < length; at++)
        ((int *)buffer->data)[at] = (int)at + 1;
    return buffer;
}

/* Draws by inverting the distribution, heaviest first, which is what fixes R's stream. */
static void draw_weighted(Run *run, int *left, int n, int *drawn, int64_t size, bool replace,
                          double *weights, int64_t site)
{
    double total = 0;
    int positive = 0, heavy = 0;
    for (int at = 0; at < n; at++) {
        if (!(weights[at] >= 0 && isfinite(weights[at])))
            llvmr_fail(run, site);
        positive += weights[at] > 0;
        total += weights[at];
    }
    for (int at = 0; at < n; at++)
        heavy += n * (weights[at] /= total) > 0.1;
    /* With many heavy weights R changes to the alias method. */
    if (positive == 0 || !isfinite(total) || heavy > 200 || (!replace && size > positive))
        llvmr_fail(run, site);
    revsort(weights, left, n);
    double mass = 1;
    for (int64_t draw = 0; draw < size; draw++) {
        double target = mass * unif_rand(), sum = weights[0];
        int at = 0;
        while (at < n - 1 && target > sum)
            sum += weights[++at];
        drawn[draw] = left[at];
        if (!replace) {
            mass -= weights[at];
            n--;
            memmove(weights + at, weights + at + 1, (size_t)(n - at) * sizeof *weights);
            memmove(left + at, left + at + 1, (size_t)(n - at) * sizeof *left);
        }
    }
}

/* Positions from 1 to `n`. The weights, if any, are used up. */
attribute_hidden Buffer *llvmr_sample(Run *run, int64_t n, int64_t size, int64_t replace,
                                      double *weights, int64_t site)
{
    /* From a large population R draws with a hash table, which gives other numbers. */
    if (!replace && (size > n || n > 10000000))
        llvmr_fail(run, site);
    Buffer *result = llvmr_new(run, sizeof(int), size);
    int *drawn = result->data;
    if (replace && !weights) {
        for (int64_t draw = 0; draw < size; draw++)
            drawn[draw] = (int)R_unif_index((double)n) + 1;
        return result;
    }
    Buffer *population = identity(run, n);
    int *left = population->data;
    if (weights)
        draw_weighted(run, left, (int)n, drawn, size, replace, weights, site);
    else
        for (int64_t draw = 0; draw < size; draw++) {
            int at = (int)R_unif_index((double)n);
            drawn[draw] = left[at];
            left[at] = left[--n];
        }
    llvmr_release(run, population);
    return result;
}

typedef struct {
    double key;
    int64_t position;
} Ranked;

static void merge_sort(Ranked *items, Ranked *spare, int64_t count)
{
    if (count <= 12) {
        for (int64_t next = 1; next < count; next++) {
            Ranked item = items[next];
            int64_t at = next;
            for (; at > 0 && item.key < items[at - 1].key; at--)
                items[at] = items[at - 1];
            items[at] = item;
        }
        return;
    }
    int64_t half = count / 2, left = 0, right = half;
    merge_sort(items, spare, half);
    merge_sort(items + half, spare, count - half);
    memcpy(spare, items, (size_t)half * sizeof *items);
    while (left < half && right < count) {
        bool takes_right = items[right].key < spare[left].key;
        items[left + right - half] = *(takes_right ? items + right : spare + left);
        right += takes_right;
        left += !takes_right;
    }
    memcpy(items + left + right - half, spare + left, (size_t)(half - left) * sizeof *items);
}

/* A stable order. R's radix sort is the faster and leaner for long vectors. */
attribute_hidden Buffer *llvmr_order(Run *run, const double *keys, int64_t count,
                                     int64_t decreasing, int64_t site)
{
    if (count > 20000)
        llvmr_fail(run, site);
    Buffer *work = llvmr_new(run, sizeof(double), 3 * count + 2), *result = identity(run, count);
    Ranked *items = work->data;
    for (int64_t at = 0; at < count; at++) {
        if (isnan(keys[at]))
            llvmr_fail(run, site);
        items[at] = (Ranked){decreasing ? -keys[at] : keys[at], at + 1};
    }
    merge_sort(items, items + count, count);
    for (int64_t at = 0; at < count; at++)
        ((int *)result->data)[at] = (int)items[at].position;
    llvmr_release(run, work);
    return result;
}

/* Puts the middle number, or the middle two, where a sort would. */
attribute_hidden void llvmr_sort_middle(Run *run, double *numbers, int64_t count, int64_t site)
{
    bool complete = count > 0;
    for (int64_t at = 0; at < count; at++)
        complete &= !isnan(numbers[at]);
    if (!complete)
        llvmr_fail(run, site);
    int upper = (int)(count / 2);
    Rf_rPsort(numbers, (int)count, upper);
    if (count % 2 == 0)
        Rf_rPsort(numbers, upper, upper - 1);
}

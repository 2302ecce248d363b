// Writes that reach an object by a way round. Each call must fit the type, whatever that is.
#include <stddef.h>
#include <stdlib.h>
#include <string.h>
#include <Rinternals.h>

/* R 4.6 no longer has them. */
SEXP (ATTRIB)(SEXP);
void (SET_TYPEOF)(SEXP, int);

static SEXP keep(SEXP x) { R_PreserveObject(x); return x; }
static SEXP number(void) { return keep(ScalarInteger(1)); }
static SEXP text(void) { return keep(mkString("a")); }

static SEXP *top;
static void replace_top(void) { top[-1] = text(); }

// call:
SEXP below_a_stack_pointer(void)
{
    SEXP stack[4] = {number()};
    top = stack + 1;
    replace_top();
    return stack[0];
}

struct item { SEXP value; int link; };

static struct item *item_of(void *link)
{
    return (struct item *) ((char *) link - offsetof(struct item, link));
}

static void fill_item(void *link) { item_of(link)->value = text(); }

// call:
SEXP container_in_a_callback(void)
{
    struct item item = {R_NilValue};
    R_ToplevelExec(fill_item, &item.link);
    return item.value;
}

static void fill_later(int *link, int n)
{
    if (n > 0) fill_later(link, n - 1);
    else item_of(link)->value = text();
}

// call: 2L
SEXP container_in_a_recursion(SEXP n)
{
    struct item item = {R_NilValue};
    fill_later(&item.link, asInteger(n));
    return item.value;
}

struct base { int kind; SEXP value; };
struct derived { int kind; SEXP value; double weight; };
static struct base *current;

// call: FALSE
// call: TRUE
SEXP common_prefix(SEXP is_derived)
{
    if (asLogical(is_derived)) {
        struct derived *derived = malloc(sizeof *derived);
        derived->value = text();
        memcpy(&current, &derived, sizeof current);
    } else {
        current = malloc(sizeof *current);
        current->value = number();
    }
    R_CheckUserInterrupt();
    return current->value;
}

static SEXP left, right;

static void swap(char *a, char *b, size_t bytes)
{
    for (size_t i = 0; i < bytes; i++) {
        char byte = a[i];
        a[i] = b[i];
        b[i] = byte;
    }
}

// call:
SEXP swapped_byte_by_byte(void)
{
    left = number();
    right = text();
    swap((char *) &left, (char *) &right, sizeof left);
    return left;
}

// call:
SEXP shared_tail(void)
{
    SEXP args = keep(list1(number())), call = keep(LCONS(install("f"), args));
    SETCDR(args, list1(R_NilValue));
    return call;
}

// call:
SEXP set_through_the_head(void)
{
    SEXP tail = keep(list1(text())), list = keep(CONS(R_NilValue, tail));
    SETCADR(list, number());
    return CAR(tail);
}

static SEXP cached_call;

// call:
SEXP made_a_call_once_stored(void)
{
    cached_call = keep(list1(install("f")));
    SET_TYPEOF(cached_call, LANGSXP);
    R_CheckUserInterrupt();
    return cached_call;
}

// call:
SEXP classed_by_r_code(void)
{
    SEXP pointer = keep(R_MakeExternalPtr(NULL, R_NilValue, R_NilValue));
    eval(keep(lang3(install("class<-"), pointer, text())), R_BaseEnv);
    return getAttrib(pointer, R_ClassSymbol);
}

// call:
SEXP through_the_attribute_list(void)
{
    SEXP x = number(), units = install("units");
    setAttrib(x, units, text());
    SETCAR(ATTRIB(x), number());
    return getAttrib(x, units);
}

// call:
SEXP names_shared_with_a_list(void)
{
    SEXP x = number();
    setAttrib(x, R_NamesSymbol, text());
    SEXP list = keep(coerceVector(x, VECSXP));
    SET_STRING_ELT(getAttrib(list, R_NamesSymbol), 0, mkChar("z"));
    return x;
}

static SEXP element(SEXP list, const char *name)
{
    SEXP names = getAttrib(list, R_NamesSymbol);
    for (int i = 0; i < length(list); i++)
        if (!strcmp(CHAR(STRING_ELT(names, i)), name)) return VECTOR_ELT(list, i);
    return R_NilValue;
}

// call: list(m = 3L, a = 2L)
SEXP sized_by_a_new_name(SEXP x)
{
    x = keep(duplicate(x));
    setAttrib(x, R_NamesSymbol, text());
    return allocVector(RAWSXP, asInteger(element(x, "a")));
}

// call:
SEXP class_in_latin1(void)
{
    SEXP x = number();
    setAttrib(x, R_ClassSymbol, keep(ScalarString(mkCharCE("\xc3\xa9", CE_LATIN1))));
    return x;
}

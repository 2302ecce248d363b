/* The functions of a complex number that are too long to spell out in native code. */

#include <complex.h>

#include "compiler.h"

typedef union {
    double complex whole;
    double parts[2];
} Pair;

/* Each product is rounded, whether or not the compiler would fuse it with the sum. */
static Pair product(Pair x, Pair y)
{
    volatile double reals = x.parts[0] * y.parts[0], imaginaries = x.parts[1] * y.parts[1];
    volatile double one = x.parts[0] * y.parts[1], other = x.parts[1] * y.parts[0];
    return (Pair){.parts = {reals - imaginaries, one + other}};
}

static Pair power(Pair base, uint32_t times)
{
    if (base.whole == 0)
        return (Pair){.parts = {times == 0, 0}};
    Pair result = {.parts = {1, 0}};
    for (uint32_t left = times; left; left >>= 1) {
        result = left & 1 ? product(result, base) : result;
        base = left > 1 ? product(base, base) : base;
    }
    return times == 1 ? base : result;
}

double llvmr_complex_product(Run *run, Slot *slots, double a, double b, double c, double d,
                             int64_t part)
{
    Pair x = {.parts = {a, b}}, y = {.parts = {c, d}};
    return (Pair){x.whole * y.whole}.parts[part];
}

/* Native code asks for each part in turn, so the last answer is kept. */
double llvmr_complex_part(Run *run, Slot *slots, int64_t function, double re, double im,
                          int64_t times, int64_t part)
{
    static _Thread_local Word asked[4] = {{.whole = -1}};
    static _Thread_local Pair answer;
    Word question[4] = {{.whole = function}, {.real = re}, {.real = im}, {.whole = times}};
    bool is_known = true;
    for (int at = 0; at < 4; at++) {
        is_known &= asked[at].whole == question[at].whole;
        asked[at] = question[at];
    }
    if (!is_known) {
        Pair z = {.parts = {re, im}};
        answer = function == COMPLEX_POWER         ? power(z, (uint32_t)times)
                 : function == COMPLEX_EXPONENTIAL ? (Pair){cexp(z.whole)}
                                                   : (Pair){csqrt(z.whole)};
    }
    return answer.parts[part];
}

#include <cpp11.hpp>
#include <cpp11/declarations.hpp>

/* END_CPP11 returns NULL after an exception whose message is empty. */

// returns: NULL | numeric[length(x)]
extern "C" SEXP doubled(SEXP x)
{
    BEGIN_CPP11
    cpp11::doubles from(x);
    cpp11::writable::doubles to(from.size());
    for (R_xlen_t i = 0; i < from.size(); i++)
        to[i] = 2 * from[i];
    return cpp11::as_sexp(to);
    END_CPP11
}

// returns: NULL | integer[1]
extern "C" SEXP scalar(SEXP n)
{
    BEGIN_CPP11
    return cpp11::as_sexp(cpp11::as_cpp<int>(n) + 1);
    END_CPP11
}

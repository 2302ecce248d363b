#define R_NO_REMAP
#include <cstring>
#include <stdexcept>
#include <Rinternals.h>

double compute();

extern "C" SEXP leaks_when_caught()
{
    try {
        SEXP result = PROTECT(Rf_ScalarReal(0));
        REAL(result)[0] = compute();
        UNPROTECT(1);
        return result;
    } catch (const std::exception &problem) {
        Rf_warning("%s", problem.what());
        return R_NilValue; // error: protect-imbalance
    }
}

extern "C" SEXP pops_twice()
{
    SEXP result = PROTECT(Rf_ScalarReal(0));
    try {
        REAL(result)[0] = compute();
    } catch (...) {
        UNPROTECT(1);
    }
    UNPROTECT(1);
    return result; // error: protect-imbalance
}

extern "C" SEXP counts()
{
    int count = 0;
    SEXP result = R_NilValue;
    try {
        compute();
        result = PROTECT(Rf_ScalarReal(0));
        count++;
        REAL(result)[0] = compute();
    } catch (...) {
    }
    UNPROTECT(count);
    return result;
}

extern "C" SEXP r_does_not_throw()
{
    try {
        double value = compute();
        SEXP result = PROTECT(Rf_ScalarReal(value));
        Rf_PrintValue(result);
        UNPROTECT(1);
        return result;
    } catch (...) {
        return R_NilValue;
    }
}

static SEXP checked(SEXP x)
{
    SEXP copy = PROTECT(Rf_duplicate(x));
    if (Rf_length(copy) == 0)
        throw std::runtime_error("empty");
    UNPROTECT(1);
    return copy;
}

extern "C" SEXP helper_throws_with_one_protected(SEXP x)
{
    try {
        return checked(x);
    } catch (...) {
        return R_NilValue; // error: protect-imbalance
    }
}

extern "C" SEXP raises_later(SEXP x)
{
    char message[80] = "";
    try {
        return checked(x);
    } catch (const std::exception &problem) {
        std::strncpy(message, problem.what(), sizeof message - 1);
    }
    if (message[0] != '\0')
        Rf_error("%s", message);
    return R_NilValue;
}

extern "C" SEXP raises_in_r(SEXP x, SEXP stop)
{
    try {
        return checked(x);
    } catch (...) {
    }
    Rf_eval(stop, R_BaseEnv);
    return R_NilValue;
}

extern "C" SEXP allocates_in_the_handler()
{
    SEXP result = Rf_ScalarReal(0);
    try {
        REAL(result)[0] = compute();
    } catch (...) {
        Rf_warning("failed"); // warning: protect-missing
    }
    return result;
}

extern "C" SEXP may_be_another_type()
{
    try {
        SEXP result = PROTECT(Rf_ScalarReal(0));
        REAL(result)[0] = compute();
        UNPROTECT(1);
        return result;
    } catch (const std::domain_error &) {
        return R_NilValue; // note: protect-imbalance
    }
}

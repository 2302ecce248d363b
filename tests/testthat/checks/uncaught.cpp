#define R_NO_REMAP
#include <Rinternals.h>
#include <stdexcept>
#include <vector>

static int checked(int n, bool strictly) {
    std::vector<int> work(n);
    if (strictly && n > 9) throw std::length_error("too long");
    return n;
}

extern "C" SEXP thrown(SEXP x) {
    if (Rf_isNull(x)) throw 1; // warning: uncaught-exception
    return x;
}

extern "C" SEXP from_helper(SEXP x) {
    return Rf_ScalarInteger(checked(Rf_length(x), true)); // warning: uncaught-exception
}

extern "C" SEXP ruled_out(SEXP x) { return Rf_ScalarInteger(checked(Rf_length(x), false)); }

extern "C" SEXP caught(SEXP x) {
    try {
        checked(Rf_length(x), true);
    } catch (std::exception &) {
        return R_NilValue;
    }
    return x;
}

struct Own : std::domain_error {
    Own() : std::domain_error("own") {}
};

#define ROUTINE(name, thrown, handler)              \
    extern "C" SEXP name(SEXP x) {                  \
        try {                                       \
            if (Rf_isNull(x)) throw thrown;         \
        } handler                                   \
        return x;                                   \
    }

ROUTINE(by_base, Own(), catch (std::logic_error &) {})
ROUTINE(by_second, Own(), catch (std::runtime_error &) {} catch (...) {})
ROUTINE(by_sibling, Own(), catch (std::runtime_error &) {}) // warning: uncaught-exception
ROUTINE(text, "failed", catch (std::exception &) {}) // warning: uncaught-exception
ROUTINE(again, Own(), catch (...) { throw; }) // warning: uncaught-exception

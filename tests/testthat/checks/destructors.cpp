#define R_NO_REMAP
#include <Rinternals.h>
#include <memory>
#include <stdexcept>
#include <string>
#include <vector>

struct Counter {
    int &count;
    ~Counter() { count++; }
};

struct Guard {
    Guard(SEXP x) { Rf_protect(x); }
    ~Guard() { Rf_unprotect(1); }
};

static void require_short(int n) {
    if (n > 9) Rf_error("too long");
}

extern "C" SEXP vector_alive(SEXP x) {
    if (Rf_isNull(x)) Rf_error("before");
    std::vector<double> work(Rf_length(x));
    if (work.size() > 9) Rf_error("too long"); // warning: leak-on-error
    return x;
}

extern "C" SEXP out_of_scope(SEXP x) {
    bool isLong;
    {
        std::vector<double> work(Rf_length(x));
        isLong = work.size() > 9;
    }
    if (isLong) Rf_error("too long");
    return x;
}

extern "C" SEXP message_alive(SEXP x) {
    std::string message = "the value is of no type that is known";
    Rf_error("%s", message.c_str()); // warning: leak-on-error
}

extern "C" SEXP in_helper(SEXP x) {
    std::unique_ptr<double> work(new double);
    require_short(3);
    require_short(Rf_length(x)); // warning: leak-on-error
    return x;
}

extern "C" SEXP nothing_to_release(SEXP x) {
    int count = 0;
    Counter counter{count};
    Guard guard(x);
    require_short(Rf_length(x));
    return x;
}

extern "C" SEXP bare_new(SEXP x) {
    double *work = new double[9];
    require_short(Rf_length(x)); // warning: leak-on-error
    delete[] work;
    return x;
}

extern "C" SEXP thrown(SEXP x) {
    try {
        std::vector<double> work(Rf_length(x));
        if (work.size() > 9) throw std::length_error("too long");
    } catch (std::exception &problem) {
        Rf_error("%s", problem.what()); // note: leak-on-error
    }
    return x;
}

double thrown_past_memory(int n) {
    std::unique_ptr<double> owned(new double);
    double *work = new double[9];
    if (n > 9) throw std::length_error("too long"); // warning: leak-on-error
    delete[] work;
    return n;
}

struct Node {
    Node *next = nullptr;
    ~Node() { delete next; }
};

double thrown_past_owner(int n) {
    Node first;
    first.next = new Node;
    if (n > 9) throw std::length_error("too long");
    return n;
}

double still_empty(int n) {
    std::vector<double> work;
    if (n > 9) Rf_error("too long");
    work.resize(n);
    if (n > 8) Rf_error("still too long"); // warning: leak-on-error
    return n;
}

#define R_NO_REMAP
#include <functional>
#include <memory>
#include <stdexcept>
#include <vector>
#include <Rinternals.h>

struct Source {
    virtual ~Source() {}
    virtual SEXP read() = 0;
};
struct Integers : Source { SEXP read() override { return Rf_ScalarInteger(1); } };
struct Strings : Source { SEXP read() override { return Rf_mkString("a"); } };

// returns: 1L | "a"
// call: TRUE
// call: FALSE
extern "C" SEXP by_virtual(SEXP as_text)
{
    std::unique_ptr<Source> source;
    if (Rf_asLogical(as_text)) source.reset(new Strings);
    else source.reset(new Integers);
    return source->read();
}

// returns: "a"
// call:
extern "C" SEXP by_shared_pointer()
{
    std::shared_ptr<Source> source = std::make_shared<Strings>();
    return source->read();
}

// returns: externalptr
extern "C" SEXP new_source() { return R_MakeExternalPtr(static_cast<Source *>(new Integers), R_NilValue, R_NilValue); }

// returns: 1L
extern "C" SEXP read_source(SEXP pointer) { return static_cast<Source *>(R_ExternalPtrAddr(pointer))->read(); }

class Buffer {
    SEXP data;
public:
    explicit Buffer(int n) : data(Rf_allocVector(RAWSXP, n)) { R_PreserveObject(data); }
    SEXP get() const { return data; }
};

// returns: raw
// call:
extern "C" SEXP member_of_static()
{
    static Buffer buffer(4);
    return buffer.get();
}

// returns: symbol<x>
// call:
extern "C" SEXP local_static()
{
    static SEXP symbol = Rf_install("x");
    return symbol;
}

// returns: numeric[1] | integer | numeric
// call: 1:3
extern "C" SEXP from_vector(SEXP x)
{
    std::vector<SEXP> parts;
    for (int i = 0; i < Rf_length(x); i++) parts.push_back(PROTECT(Rf_ScalarReal(i)));
    UNPROTECT(Rf_length(x));
    return parts[0];
}

// returns: 1L
// call: 1:3
extern "C" SEXP from_short_vector(SEXP x)
{
    std::vector<SEXP> parts;
    parts.push_back(PROTECT(Rf_ScalarReal(1)));
    parts.push_back(PROTECT(Rf_ScalarInteger(1)));
    UNPROTECT(2);
    return parts.back();
}

// returns: integer[length(x)]
// call: 1:3
extern "C" SEXP by_capture(SEXP x)
{
    SEXP result = R_NilValue;
    int n = Rf_length(x);
    auto make = [&result, n] { result = Rf_allocVector(INTSXP, n); };
    make();
    return result;
}

// returns: logical[length(x)]
// call: 1:3
extern "C" SEXP by_std_function(SEXP x)
{
    std::function<SEXP(int)> make = [](int n) { return Rf_allocVector(LGLSXP, n); };
    return make(Rf_length(x));
}

struct Fit {
    SEXP result;
    void run(int n)
    {
        result = Rf_allocVector(INTSXP, 1);
        if (n > 2) throw std::runtime_error("too many");
        result = Rf_allocVector(REALSXP, n);
    }
};

// returns: NULL | numeric[length(x)] | integer
// call: 1:2
// call: 1:3
extern "C" SEXP from_handler(SEXP x)
{
    Fit fit{R_NilValue};
    try {
        fit.run(Rf_length(x));
    } catch (const std::exception &) {
        return fit.result;
    }
    return fit.result;
}

struct Named { SEXP value = R_NilValue; virtual ~Named() {} };
struct Listener { virtual void notify() = 0; };
struct Both : Named, Listener { void notify() override { value = Rf_mkString("a"); } };
static Listener *listener;
static void notify() { listener->notify(); }

// call:
extern "C" SEXP through_second_base()
{
    Both both;
    listener = &both;
    notify();
    return both.value;
}

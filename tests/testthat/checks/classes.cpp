#define R_NO_REMAP
#include <algorithm>
#include <map>
#include <vector>
#include <Rinternals.h>

class Column {
    SEXP data;

public:
    explicit Column(double value) : data(Rf_ScalarReal(value)) {}
    explicit Column(SEXP x) : data(x) {}
    SEXP get() const { return data; }
    SEXP boxed() const
    {
        SEXP box = Rf_allocVector(VECSXP, 1);
        SET_VECTOR_ELT(box, 0, data);
        return box;
    }
};

class Kept {
    SEXP data;

public:
    explicit Kept(SEXP x) : data(x) { R_PreserveObject(data); }
    ~Kept()
    {
        if (data != R_NilValue)
            R_ReleaseObject(data);
    }
    SEXP get() const { return data; }
};

extern "C" SEXP members()
{
    Column first(1.0);
    Column second(2.0); // warning: protect-missing
    return Rf_list2(first.get(), second.get());
}

extern "C" SEXP on_the_heap()
{
    Column *column = new Column(Rf_ScalarReal(1));
    SEXP result = column->boxed(); // warning: protect-missing
    delete column;
    return result;
}

extern "C" SEXP members_protected(SEXP x)
{
    Column first(1.0), given(x);
    PROTECT(first.get());
    Kept second(Rf_ScalarReal(2)), third(given.boxed());
    Kept fourth(first.boxed());
    UNPROTECT(1);
    return Rf_list3(second.get(), third.get(), fourth.get());
}

extern "C" SEXP outlives_its_keeper()
{
    SEXP x;
    {
        Kept kept(Rf_ScalarReal(1));
        x = kept.get();
    }
    return Column(x).boxed(); // warning: protect-missing
}

extern "C" SEXP pushed(SEXP count)
{
    int n = Rf_asInteger(count);
    SEXP result = PROTECT(Rf_allocVector(VECSXP, n));
    std::vector<SEXP> items;
    for (int i = 0; i < n; i++)
        items.push_back(Rf_ScalarReal(i)); // warning: protect-missing
    for (int i = 0; i < n; i++)
        SET_VECTOR_ELT(result, i, items[i]);
    UNPROTECT(1);
    return result;
}

static SEXP as_list(const std::vector<SEXP> &items)
{
    SEXP result = Rf_allocVector(VECSXP, items.size());
    int i = 0;
    for (SEXP item : items)
        SET_VECTOR_ELT(result, i++, item);
    return result;
}

extern "C" SEXP pushed_and_unprotected()
{
    std::vector<SEXP> items;
    SEXP item = PROTECT(Rf_ScalarReal(1));
    items.emplace_back(item);
    UNPROTECT(1);
    return as_list(items); // warning: protect-missing
}

extern "C" SEXP pushed_and_protected(SEXP count)
{
    int n = Rf_asInteger(count);
    std::vector<SEXP> items;
    for (int i = 0; i < n; i++)
        items.push_back(PROTECT(Rf_ScalarReal(i)));
    SEXP result = as_list(items);
    UNPROTECT(n);
    return result;
}

extern "C" SEXP counted_by_the_vector(SEXP count) // note: not-checked
{
    std::vector<SEXP> items;
    for (int i = 0; i < Rf_asInteger(count); i++) {
        items.push_back(Rf_ScalarReal(i));
        PROTECT(items.back());
    }
    SEXP result = as_list(items);
    UNPROTECT(items.size());
    return result;
}

extern "C" SEXP pushed_and_preserved(SEXP count)
{
    std::vector<SEXP> items;
    for (int i = 0; i < Rf_asInteger(count); i++) {
        items.push_back(Rf_ScalarReal(i));
        R_PreserveObject(items.back());
    }
    SEXP result = as_list(items);
    for (SEXP item : items)
        R_ReleaseObject(item);
    return result;
}

extern "C" SEXP cached_in_a_map(SEXP key)
{
    static std::map<int, SEXP> cache;
    int number = Rf_asInteger(key);
    if (cache.count(number) == 0)
        cache[number] = Rf_ScalarReal(number); // warning: protect-missing
    return cache.at(number);
}

extern "C" SEXP initialised_once()
{
    static SEXP label = Rf_mkString("m"); // warning: protect-missing
    return label;
}

#define BOX(x) \
    { SEXP box = Rf_allocVector(VECSXP, 1); SET_VECTOR_ELT(box, 0, x); return box; }

template <class F> static SEXP run(F f) { return f(); }

extern "C" SEXP captured_by_reference()
{
    SEXP one = Rf_ScalarReal(1);
    return run([&] BOX(one)); // warning: protect-missing
}

extern "C" SEXP captured_by_value()
{
    SEXP one = Rf_ScalarReal(1);
    auto box = [one] BOX(one);
    return box(); // warning: protect-missing
}

extern "C" SEXP set_by_a_lambda()
{
    SEXP one = R_NilValue;
    auto make = [&] { one = Rf_ScalarReal(1); };
    make();
    BOX(one) // warning: protect-missing
}

extern "C" SEXP captured_and_protected()
{
    SEXP one = R_NilValue;
    auto box = [&] BOX(one);
    auto protect = [&] { PROTECT(one); };
    one = Rf_ScalarReal(1);
    protect();
    SEXP result = box();
    UNPROTECT(1);
    return result;
}

extern "C" SEXP counted_by_a_lambda() // note: not-checked
{
    int count = 0;
    auto protect = [&](SEXP x) { count++; return PROTECT(x); };
    SEXP one = protect(Rf_ScalarReal(1));
    SEXP result = Column(one).boxed();
    UNPROTECT(count);
    return result;
}

extern "C" SEXP filled_by_for_each()
{
    std::vector<int> places{0, 1};
    SEXP list = Rf_allocVector(VECSXP, 2);
    auto fill = [&](int i) { SET_VECTOR_ELT(list, i, Rf_ScalarReal(i)); };
    std::for_each(places.begin(), places.end(), fill); // warning: protect-missing
    return list;
}

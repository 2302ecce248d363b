#include <Rcpp.h>
using namespace Rcpp;

// returns: numeric[length(x)]
// x: as.numeric
extern "C" SEXP doubled(SEXP x)
{
    BEGIN_RCPP
    NumericVector from(x), to(from.size());
    for (R_xlen_t i = 0; i < from.size(); i++)
        to[i] = 2 * from[i];
    return to;
    END_RCPP
}

// returns: list(count = integer[1], cells = numeric[n[[1]]]) <table>
// n: as.integer {scalar}
extern "C" SEXP named_list(SEXP n)
{
    BEGIN_RCPP
    int count = as<int>(n);
    List list = List::create(Named("count") = count, _["cells"] = NumericVector(count));
    list.attr("class") = "table";
    return list;
    END_RCPP
}

// returns: character[1]
// text: character {scalar}
extern "C" SEXP edited_string(SEXP text)
{
    BEGIN_RCPP
    std::string word("cat");
    word[0] = CHAR(STRING_ELT(text, 0))[0];
    return Rf_mkString(word.c_str());
    END_RCPP
}

#define R_NO_REMAP
#include <string>
#include <Rinternals.h>

static SEXP text(const std::string &string) { return Rf_mkString(string.c_str()); }

// returns: "name"
extern "C" SEXP literal() { return text("name"); }

// returns: "name"
extern "C" SEXP copied()
{
    std::string first("name"), second(first);
    return text(second);
}

// returns: character[1]
extern "C" SEXP changed()
{
    std::string string("a name of 20 letters");
    string[12] = 'x';
    return text(string);
}

// returns: character[1]
extern "C" SEXP appended()
{
    std::string string("name");
    string += "s";
    return text(string);
}

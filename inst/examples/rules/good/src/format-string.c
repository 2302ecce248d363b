#include <Rinternals.h>

SEXP fail_with(SEXP text)
{
    error("%s", CHAR(asChar(text)));
}

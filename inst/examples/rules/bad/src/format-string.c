#include <Rinternals.h>

SEXP fail_with(SEXP text)
{
    error(CHAR(asChar(text)));
}

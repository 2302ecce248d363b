/* Another file has: double scaled(double x, double by) { return x * by; } */
double scaled(double x, int by);

SEXP doubled(SEXP x)
{
    return ScalarReal(scaled(asReal(x), 2));
}

SEXP three_and_four(void)
{
    SEXP three = PROTECT(ScalarReal(3));
    SEXP both = list2(three, ScalarReal(4));
    UNPROTECT(1);
    return both;
}

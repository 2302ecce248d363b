SEXP one_and_two(void)
{
    SEXP one = PROTECT(ScalarReal(1));
    SEXP two = ScalarReal(2);
    SEXP both = list2(one, two); /* list2() protects its arguments */
    UNPROTECT(1);
    return both;
}

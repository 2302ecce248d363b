SEXP one_and_two(void)
{
    SEXP one = ScalarReal(1);
    SEXP two = ScalarReal(2);
    return list2(one, two);
}

SEXP three_and_four(void)
{
    return list2(ScalarReal(3), ScalarReal(4));
}

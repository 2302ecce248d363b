double scaled(double x, double by)
{
    return x * by;
}

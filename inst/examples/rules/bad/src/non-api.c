extern Rboolean R_Visible;

SEXP quietly(SEXP x)
{
    R_Visible = FALSE;
    return x;
}

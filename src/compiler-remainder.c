/* `%%` and `%/%` of fractions. They are here because LLVM vectorises `long double` very badly. */

#include <float.h>

#include "compiler-numbers.h"

/* R rounds the quotient down, and corrects that by what is left over. Versions differ in how, but
 * agree if that is clearly less than the divisor, and either has its sign or is not tiny. */
double llvmr_divide(Run *run, Slot *slots, double x, double y, double whole, int64_t gives_rest,
                    int64_t digits)
{
    long double rest = x - whole * (long double)y;
    double along = copysign(1, y) * (double)rest, spare = copysign(1, y) * (double)(y - rest);
    if (digits != LDBL_MANT_DIG || !(spare > 0.26 * DBL_EPSILON * fabs(y)))
        return R_NaN;
    if (along >= 0)
        return gives_rest ? (double)rest : whole;
    return along > -1e-200 ? R_NaN : gives_rest ? (double)(rest + y) : whole - 1;
}

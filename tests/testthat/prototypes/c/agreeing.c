#include <Rinternals.h>
#include <stdbool.h>
#include <stddef.h>
#include "shared.h"

struct pair { int first; double second; };
struct bits { unsigned low : 3, high : 5; double weight; union { int i; double d; } either; };
struct hidden;

void same(double *x, ptrdiff_t n, int s, double *any, void *object, double (*m)[3]);
struct pair copy(struct pair p, struct bits *b, Rcomplex z);
void opaque(struct hidden *p, void *compare, int *u);
int old_fine();
extern struct bits flags;
extern double open_ended[];
extern void *anything;
extern bool is_on;
int tentative;

double agree(struct pair p, Rcomplex z, float f)
{
    double x[2];
    same(0, 0, 0, 0, 0, 0), copy(p, 0, z), opaque(0, 0, 0), in_header(1);
    old_fine(f, 'c', x), old_fine(1.0, 1, NULL), formats("%d %g", 1, 2.0);
    return flags.weight + open_ended[0] + !anything + is_on + tentative + *in_both;
}

#include <Rinternals.h>
#include "shared.h"

struct pair { double first; int second; };
struct sized { int n[2]; };

void few(int n); // error: prototype-mismatch
void many(int n, int more); // warning: prototype-mismatch
void shifted(int n, double *x); // error: prototype-mismatch
void real(float x); // error: prototype-mismatch
void wide(int n); // error: prototype-mismatch
void narrow(long n); // warning: prototype-mismatch
void sign(int n); // note: prototype-mismatch
void target(int *x); // error: prototype-mismatch
void depth(double *x); // error: prototype-mismatch
void object(double *x); // error: prototype-mismatch
void by_value(int n); // error: prototype-mismatch
void dots(int n, ...); // warning: prototype-mismatch
int result(void); // error: prototype-mismatch
int unused_result(void); // warning: prototype-mismatch
int no_result(void); // error: prototype-mismatch
Rboolean truth(void); // error: prototype-mismatch
void swapped(struct pair p); // error: prototype-mismatch
void small_one(struct sized *s); // error: prototype-mismatch
void small_two(struct sized *s);
void old_count(), old_type(), old_target();
int is_variable(void); // error: prototype-mismatch

/* extern int count; */
extern long count; // error: prototype-mismatch
extern int table[8]; // error: prototype-mismatch
extern int room[4]; // warning: prototype-mismatch
extern int grid[][2]; // error: prototype-mismatch
extern double *weights; // error: prototype-mismatch
extern double values[]; // error: prototype-mismatch
extern int tentative, *typed; // error: prototype-mismatch
extern struct sized settings; // error: prototype-mismatch
extern int is_function; // error: prototype-mismatch
double both; // error: prototype-mismatch

double use(int *n, double *x, struct pair p, struct sized *s)
{
    void in_block(int x); // error: prototype-mismatch
    void dropped(void); // note: prototype-mismatch
    few(1), many(1, 2), shifted(1, x), real(1), wide(1), narrow(1), sign(1), target(n), depth(x);
    object(x), by_value(1), dots(1), unused_result(), swapped(p), small_one(s), small_two(s);
    in_block(1), in_header(1), dropped();
    old_count(1, 2);
    old_count(1); // error: prototype-mismatch
    old_count(2);
    old_type(1); // error: prototype-mismatch
    *n = implicit(); // error: prototype-mismatch
    return result() + no_result() + truth() + is_variable() + count + table[0] + room[0] +
        grid[0][0] + weights[0] + values[0] + *typed + settings.n[0] + is_function + *in_both;
}

void use_pointers(int *n, double *x, SEXP object)
{
    double *data = REAL(object);
    int *alias = n;
    old_target(x), old_target(data);
    old_target(alias); // error: prototype-mismatch
}

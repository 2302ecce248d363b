#include <Rinternals.h>
#include <stdbool.h>

struct pair { int first; double second; };
struct sized { int n[4]; };
struct bits { unsigned low : 3, high : 5; double weight; union { int i; double d; } either; };
typedef enum { OFF, ON } state;

void few(int n, double *x) {}
void many(int n) {}
void shifted(double *x) {}
void real(double x) {}
void wide(long n) {}
void narrow(int n) {}
void sign(unsigned n) {}
void target(double *x) {}
void depth(double **x) {}
void object(SEXP x) {}
void by_value(int *n) {}
void dots(int n) {}
double result(void) { return 1; }
double unused_result(void) { return 1; }
int dropped(void) { return 0; }
void no_result(void) {}
bool truth(void) { return true; }
void swapped(struct pair p) {}
void small_one(struct sized *s) {}
void small_two(struct sized *s) {}
void old_count(int a, int b) {}
void old_type(double a) {}
void old_target(double *a) {}
double *implicit(void) { return 0; }
void in_block(double x) {}
void in_header(long n) {}
void is_function(void) {}
void from_cpp(double x) {}

int count = 1, is_variable = 1, table[4], room[8], grid[2][3], both = 1, in_both[2];
double weights[3], *values, *typed;
struct sized settings;

/* These agree with their declarations. */
void same(const double *x, R_xlen_t n, state s, void *any, SEXP object, double m[][3]) {}
struct pair copy(struct pair p, struct bits *b, Rcomplex z) { return p; }
void opaque(struct pair *p, int (*compare)(int), unsigned *u) {}
int old_fine(f, c, p) float f; char c; double *p; { return 0; }
int formats(const char *format, ...) { return 0; }
struct bits flags = {1, 2, 3, {.i = 4}};
double open_ended[100] = {1}, *anything;
bool is_on;
int tentative;

#include <Rinternals.h>
#include <libintl.h>
#include <stdarg.h>
#include <stdio.h>

void fits(SEXP x, const char *text, int width, size_t bytes, long double wide) {
    Rprintf("%d%% of %5.2f, %s, %-*d, %.*s", width, 1.5, text, width, 1, width, text);
    Rprintf("%zu %lld %c %p %Lg %ld", bytes, (long long) XLENGTH(x), *text, (void *) x, wide, 1L);
    Rprintf("%2$s %1$d", width, text);
    warning(width > 1 ? "many" : "one");
    warning(dgettext("sample", "%d"), width);
}

void too_few(int n) { warning("%d of %d", n); } // error: format-string
void too_many(int n) { warning("failed", n); } // note: format-string
void too_wide(SEXP x) { Rprintf("%d", XLENGTH(x)); } // warning: format-string
void too_narrow(int n) { REprintf("%ld", n); } // warning: format-string
void not_integer(double x) { error(dgettext("sample", "%d"), x); } // error: format-string
void not_double(void) { Rprintf("%g", 1); } // error: format-string
void not_text(SEXP x) { errorcall(x, "%s", STRING_ELT(x, 0)); } // error: format-string
void in_buffer(char *to, int n) { snprintf(to, 9, "%s", n); } // error: format-string
void from_user(SEXP x) { error(CHAR(x)); } // warning: format-string
void from_caller(const char *text) { error(text); } // note: format-string

static void say(int level, const char *format, ...) {
    va_list values;
    va_start(values, format);
    Rvprintf(format, values);
    va_end(values);
}

void through_wrapper(int n) {
    say(1, "%d", n);
    say(1, "%s", n); // error: format-string
}

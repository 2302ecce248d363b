#' The rules of checkPackage()
#'
#' What each rule of [checkPackage()] finds, with a bad example and the same code put right.
#'
#' @section protect-imbalance:
#' A path returns with the protection stack deeper or shallower than it was. The check follows
#' counters, flags and loops, and ignores paths that raise an error. A helper may leave objects
#' protected if a caller unprotects them, and C++ guard classes are understood. A C++ exception is
#' followed into the `catch` block that returns.
#'
#' Bad:
#' ```{c, file = "inst/examples/rules/bad/src/protect-imbalance.c", eval = FALSE}
#' ```
#' Good:
#' ```{c, file = "inst/examples/rules/good/src/protect-imbalance.c", eval = FALSE}
#' ```
#'
#' @section protect-missing:
#' A new object is used after a call that may allocate, and nothing protects it in between. An
#' object is safe while it is on the protection stack, preserved, or inside a container that is
#' safe. Arguments of a routine and symbols are always safe. A pointer to an object's data counts
#' as the object. Helpers are followed across files, both for what they allocate and for whether
#' they protect what they are given.
#'
#' The collector does not look into C memory. So a field of a struct or class, an array, a
#' `std::vector` or a lambda's capture does not make an object safe, and it is a finding to leave
#' one for a later call in a static variable or behind an external pointer. An object also stops
#' being safe when it is released, or when the element or attribute that held it is replaced. Calls
#' through function pointers and virtual methods are followed where the package fixes their targets.
#'
#' The finding is a note where R allocates only for unusual input: `getAttrib()` makes new names for
#' a pairlist, say, and `asInteger()` may give a warning. CRAN's checks report these too.
#'
#' Bad:
#' ```{c, file = "inst/examples/rules/bad/src/protect-missing.c", eval = FALSE}
#' ```
#' Good:
#' ```{c, file = "inst/examples/rules/good/src/protect-missing.c", eval = FALSE}
#' ```
#'
#' @section protect-arguments:
#' One argument of a call is a new object, and computing another may allocate. C computes arguments
#' in any order, so the new object may be freed before the call starts. `install()` allocates too,
#' the first time that it sees a name.
#'
#' Bad:
#' ```{c, file = "inst/examples/rules/bad/src/protect-arguments.c", eval = FALSE}
#' ```
#' Good:
#' ```{c, file = "inst/examples/rules/good/src/protect-arguments.c", eval = FALSE}
#' ```
#'
#' @section type-mismatch:
#' An accessor is used on an object that is known to have another type, as when one `case` of a
#' `switch` runs on into the next. A `CHARSXP` that becomes an attribute, or an element of a list
#' that is returned, is reported too. If the tests of an argument let a type through that its
#' accessor cannot take, that is a warning where a test names the type, and otherwise a note.
#'
#' Bad:
#' ```{c, file = "inst/examples/rules/bad/src/type-mismatch.c", eval = FALSE}
#' ```
#' Good:
#' ```{c, file = "inst/examples/rules/good/src/type-mismatch.c", eval = FALSE}
#' ```
#'
#' @section index-range:
#' An element is set or read beyond the known length of its vector, or the names for `mkNamed()` do
#' not end in `""`.
#'
#' Bad:
#' ```{c, file = "inst/examples/rules/bad/src/index-range.c", eval = FALSE}
#' ```
#' Good:
#' ```{c, file = "inst/examples/rules/good/src/index-range.c", eval = FALSE}
#' ```
#'
#' @section modifies-argument:
#' A routine writes into one of its arguments, which changes every R variable that shares the value.
#' This is a note, because some packages mean it.
#'
#' Bad:
#' ```{c, file = "inst/examples/rules/bad/src/modifies-argument.c", eval = FALSE}
#' ```
#' Good:
#' ```{c, file = "inst/examples/rules/good/src/modifies-argument.c", eval = FALSE}
#' ```
#'
#' @section leak-on-error:
#' An R error is a long jump, so the code after it never runs. This finds memory from `malloc()`,
#' `R_Calloc()`, `new` or a helper, an open file, and a C++ object whose destructor releases
#' something, that are held when `error()` is called, there or in a helper. What is kept in a global
#' or an external pointer, or given to `R_UnwindProtect()`, is taken to be released. A `throw` or
#' `Rcpp::stop()` counts as an error for memory and files, but does run destructors.
#'
#' It is a note where the jump is unlikely or far away: an interrupt, R code that fails, an error
#' several helpers down or behind a test of a struct's field, or `error()` in a `catch` block, which
#' leaks only the exception.
#'
#' Bad:
#' ```{c, file = "inst/examples/rules/bad/src/leak-on-error.c", eval = FALSE}
#' ```
#' Good:
#' ```{c, file = "inst/examples/rules/good/src/leak-on-error.c", eval = FALSE}
#' ```
#'
#' @section uninitialised:
#' R does not clear a new logical, integer, double, complex or raw vector, and neither do `malloc()`
#' and `R_alloc()` clear their memory. This finds a read before any write, and a vector that goes
#' back to R unfilled, with a fixed element unset, or after a loop that passes over some elements.
#' It also finds a `SEXP` that is returned or stored though it was never set or is C's `NULL`.
#'
#' It is a note where the path needs an empty input or a number that no `case` expects, and where a
#' routine only allocates its result. Such a result of length one is taken for a placeholder, and
#' not reported. A write at any other computed index is taken to fill the whole vector. The vectors
#' of Rcpp and cpp11 are not followed.
#'
#' Bad:
#' ```{c, file = "inst/examples/rules/bad/src/uninitialised.c", eval = FALSE}
#' ```
#' Good:
#' ```{c, file = "inst/examples/rules/good/src/uninitialised.c", eval = FALSE}
#' ```
#'
#' @section rng-state:
#' A routine draws a random number, itself or in a helper, with no `GetRNGstate()` before it, and so
#' ignores `set.seed()`. Or it returns, or gets the state again, with no `PutRNGstate()` after a
#' draw, so that the same numbers come twice. Rcpp's `RNGScope` counts as both. Returning without
#' `PutRNGstate()` before any draw is a note. Draws in Fortran are not seen.
#'
#' Bad:
#' ```{c, file = "inst/examples/rules/bad/src/rng-state.c", eval = FALSE}
#' ```
#' Good:
#' ```{c, file = "inst/examples/rules/good/src/rng-state.c", eval = FALSE}
#' ```
#'
#' @section na-comparison:
#' `NA_REAL` and `R_NaN` are equal to nothing, so a comparison with them has one outcome: an error.
#' It is a warning to mix the types: to compare a double element with `NA_INTEGER`, to give an
#' integer element to `ISNA()`, to convert `NA_REAL` to an integer, or to put `NA_INTEGER` in a
#' double vector.
#'
#' Bad:
#' ```{c, file = "inst/examples/rules/bad/src/na-comparison.c", eval = FALSE}
#' ```
#' Good:
#' ```{c, file = "inst/examples/rules/good/src/na-comparison.c", eval = FALSE}
#' ```
#'
#' @section modifies-shared:
#' `ScalarLogical()` gives R's own `TRUE`, `FALSE` or `NA`, so to write to its result, or give it an
#' attribute, changes that value for the whole session. The same goes for `R_BlankScalarString`, and
#' for the text behind `CHAR()`. It is a warning if a helper returns or changes the object.
#'
#' Bad:
#' ```{c, file = "inst/examples/rules/bad/src/modifies-shared.c", eval = FALSE}
#' ```
#' Good:
#' ```{c, file = "inst/examples/rules/good/src/modifies-shared.c", eval = FALSE}
#' ```
#'
#' @section format-string:
#' The values given to `error()`, `warning()`, `Rprintf()`, `snprintf()` or their kin do not fit the
#' format: an error if one is missing or of another kind, and a warning if an integer has another
#' width. Text that is made at run time and used as the format is a warning too.
#'
#' Bad:
#' ```{c, file = "inst/examples/rules/bad/src/format-string.c", eval = FALSE}
#' ```
#' Good:
#' ```{c, file = "inst/examples/rules/good/src/format-string.c", eval = FALSE}
#' ```
#'
#' @section bypasses-r:
#' The code writes to standard output or error, ends the process with `exit()` or `abort()`, or
#' draws from C's own generator. `R CMD check` objects to each.
#'
#' Bad:
#' ```{c, file = "inst/examples/rules/bad/src/bypasses-r.c", eval = FALSE}
#' ```
#' Good:
#' ```{c, file = "inst/examples/rules/good/src/bypasses-r.c", eval = FALSE}
#' ```
#'
#' @section long-input:
#' The size of an allocation is a product of two `int`s, which overflows past `2^31`. Or a loop over
#' a vector protects an object in each lap, which overflows R's stack past 50,000. These are notes,
#' since many routines never see such input.
#'
#' Bad:
#' ```{c, file = "inst/examples/rules/bad/src/long-input.c", eval = FALSE}
#' ```
#' Good:
#' ```{c, file = "inst/examples/rules/good/src/long-input.c", eval = FALSE}
#' ```
#'
#' @section uncaught-exception:
#' A C++ exception that the package throws can leave a routine that R calls, which ends the session.
#' Rcpp and cpp11 catch these for the routines that they export.
#'
#' Bad:
#' ```{c, file = "inst/examples/rules/bad/src/uncaught-exception.cpp", eval = FALSE}
#' ```
#' Good:
#' ```{c, file = "inst/examples/rules/good/src/uncaught-exception.cpp", eval = FALSE}
#' ```
#'
#' @section registration:
#' A routine is registered with another number of arguments than it takes, or is registered for
#' `.Call` or `.External` but does not return a `SEXP`.
#'
#' Bad:
#' ```{c, file = "inst/examples/rules/bad/src/registration.c", eval = FALSE}
#' ```
#' Good:
#' ```{c, file = "inst/examples/rules/good/src/registration.c", eval = FALSE}
#' ```
#'
#' @section call-mismatch:
#' A `.Call`, `.External`, `.C` or `.Fortran` in the package's R code does not fit its routine.
#' Values are followed through assignments, branches, defaults, base functions and the package's
#' own functions, and a finding is at the call that first passes the wrong value on.
#'
#' * **Errors:** the routine does not exist, returns no `SEXP` to `.Call`, or gets the wrong number
#'   of arguments or a type that it cannot take; it writes to an argument that is a constant of the
#'   R code; or `$name` reads an element that its result does not have.
#' * **Warnings:** only some paths of the routine read the value as the wrong type, or only one
#'   branch of the R code gives that type; a function reads an absent element of a result that it is
#'   handed; or an exported function's argument reaches `REAL()` or one of its kin, and neither side
#'   checks or converts it.
#' * **Notes:** only `is.numeric()`, which integers pass, tests such an argument; or nothing calls a
#'   registered routine.
#'
#' Dead code and what cannot be followed, such as `eval()`, give no finding. A call under a test of
#' the platform may name a routine that this build lacks. Here `zero_first` uses `REAL()`, and
#' `seq_len()` gives integers.
#'
#' Bad:
#' ```{r, file = "inst/examples/rules/bad/R/call-mismatch.R", eval = FALSE}
#' ```
#' Good:
#' ```{r, file = "inst/examples/rules/good/R/call-mismatch.R", eval = FALSE}
#' ```
#'
#' @section prototype-mismatch:
#' A function or variable is declared in one file otherwise than it is defined in another, which
#' CRAN's check with link-time optimisation reports. This covers calls of functions that have no
#' prototype, calls between C and Fortran and between Fortran files, the counts of `.Fortran`
#' routines, and tables of `R_NativePrimitiveArgType`. It is an error where the call or the access
#' goes wrong, and a warning where it happens to work, as with a missing `FCONE`. Fortran is checked
#' if R's Fortran compiler is gfortran. The sizes of named `COMMON` blocks are compared, except in
#' files with `EQUIVALENCE`, `BLOCK DATA`, `MODULE`, `USE` or `INCLUDE`. Module variables are not.
#'
#' Bad:
#' ```{c, file = "inst/examples/rules/bad/src/prototype-mismatch.c", eval = FALSE}
#' ```
#' Good:
#' ```{c, file = "inst/examples/rules/good/src/prototype-mismatch.c", eval = FALSE}
#' ```
#'
#' @section non-api:
#' The code uses a function or variable that R does not count as its API, and that `R CMD check`
#' reports. The list is that of the R in use, from 4.2 to 4.6; a later R gets that of 4.6.
#'
#' Bad:
#' ```{c, file = "inst/examples/rules/bad/src/non-api.c", eval = FALSE}
#' ```
#' Good:
#' ```{c, file = "inst/examples/rules/good/src/non-api.c", eval = FALSE}
#' ```
#'
#' @name check-rules
#' @examples
#' checkPackage(system.file("examples", "rules", "bad", package = "llvmr"))
NULL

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
#' A `.Call`, `.External` or `.C` in the package's R code names a routine that does not exist, has
#' the wrong number of arguments, or passes a value of a type that the routine cannot take. The type
#' must be evident from the call, as that of `1L` or `as.double(x)` is. It is a warning if only
#' some paths read the value as the wrong type. Here `zero_first` uses `REAL()`.
#'
#' Bad:
#' ```{r, file = "inst/examples/rules/bad/R/call-mismatch.R", eval = FALSE}
#' ```
#' Good:
#' ```{r, file = "inst/examples/rules/good/R/call-mismatch.R", eval = FALSE}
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

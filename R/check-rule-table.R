# The rules of checkPackage(), each with what it finds and how to put that right. check-rules.R has
# their help page.

newRule <- function(id, summary, advice) {
  data.frame(id = id, summary = summary, advice = advice)
}

ruleTable <- rbind(
  newRule(
    "protect-imbalance",
    "A function returns with the protection stack too deep or too shallow.",
    "Give each PROTECT() its UNPROTECT() on every path that returns."
  ),
  newRule(
    "protect-missing",
    "An unprotected object is used after a call that may allocate.",
    "PROTECT() the object where it is made, or put it in a protected container at once."
  ),
  newRule(
    "protect-arguments",
    "Computing one argument of a call may free another.",
    "Compute the arguments before the call, and PROTECT() each new object."
  ),
  newRule(
    "type-mismatch",
    "An accessor is used on an object of another type.",
    "Use the accessor of the object's type, or convert the object with coerceVector()."
  ),
  newRule(
    "index-range",
    "An element is set or read beyond the length of its vector.",
    "Make the vector long enough. Indices in C run from 0 to the length less one."
  ),
  newRule(
    "modifies-argument",
    "A routine writes into an argument that it has not duplicated.",
    "Write into a copy from duplicate(), and return the copy."
  ),
  newRule(
    "leak-on-error",
    "An R error jumps over the release of memory, a file or a C++ object.",
    "Use R_alloc(), release before the error, or throw a C++ exception and catch it outside."
  ),
  newRule(
    "uninitialised",
    "A new vector or a SEXP is read or returned before it is set.",
    "Fill all of a new vector, and set a SEXP on every path. R's NULL is R_NilValue."
  ),
  newRule(
    "rng-state",
    "Random numbers are drawn outside GetRNGstate() and PutRNGstate().",
    "Call GetRNGstate() before the first draw, and PutRNGstate() on every path after the last."
  ),
  newRule(
    "na-comparison",
    "A test for NA cannot work, or the NA of one type is used as another's.",
    "Test a double with ISNA() or ISNAN(), and compare an integer with NA_INTEGER."
  ),
  newRule(
    "modifies-shared",
    "The code writes to an object that all of R shares.",
    "Make a new object with allocVector() or duplicate(), and write to that."
  ),
  newRule(
    "format-string",
    "The arguments of error(), Rprintf() or their kin do not fit the format.",
    "Give each conversion a value of its type, and pass other text through \"%s\"."
  ),
  newRule(
    "bypasses-r",
    "The code uses the C library's console, exit or random numbers.",
    "Use Rprintf(), error() and unif_rand()."
  ),
  newRule(
    "long-input",
    "A size, or the protection stack, overflows for long input.",
    "Multiply sizes as R_xlen_t, and UNPROTECT() within each lap of a loop."
  ),
  newRule(
    "uncaught-exception",
    "A C++ exception can leave a routine that R calls.",
    "Catch every exception in the routine, and raise an R error after the catch block."
  ),
  newRule(
    "registration",
    "A routine's registration differs from its definition.",
    "Register the routine with the interface and the number of arguments that it has."
  ),
  newRule(
    "call-mismatch",
    "A call in R code does not fit the native routine.",
    "Pass the arguments that the routine takes, converted with as.double() and its kin."
  ),
  newRule(
    "prototype-mismatch",
    "A function or variable is declared differently in two places.",
    "Declare it once, in a header that its definition and all its users include."
  ),
  newRule(
    "non-api",
    "The code uses an entry point that is not part of R's API.",
    "Use the replacement that 'Writing R Extensions' names."
  ),
  newRule(
    "not-checked",
    "A file or function could not be checked.",
    "Mend what stops the file from compiling, or review the code by other means."
  )
)

/* The headers of R's API that the table covers. */
#include <stdarg.h>
#include <stdio.h>
#include <sys/select.h>

#include <R.h>
#include <Rinternals.h>
#include <Rmath.h>
#include <Rversion.h>
#include <R_ext/Altrep.h>
#include <R_ext/Applic.h>
#include <R_ext/Callbacks.h>
#include <R_ext/Connections.h>
#include <R_ext/Parse.h>
#include <R_ext/Rallocators.h>
#include <R_ext/Rdynload.h>
#include <R_ext/Riconv.h>
#include <R_ext/eventloop.h>
#if R_VERSION < R_Version(4, 6, 0)
#include <R_ext/PrtUtil.h>
#endif

# Units and regions. A unit is what one call of compileFunction() makes; a region is a loop, a
# function body or an apply call in it. Both are environments that are saved with the byte code, in
# format 2. What they have in this process only, native code included, hangs on their `state`, and
# is never saved.

compiledFormat <- 2L

newState <- function() .Call(C_new_site, NULL)

startCompiler <- function() {
  stack <- Cstack_info()
  # Without a limit that R knows of, the usual one is assumed.
  room <- if (anyNA(stack[c("size", "current")])) 4e6 else stack[["size"]] - stack[["current"]]
  .Call(C_start_compiler, topenv(), methodsTable(), list(1:2, as.double(1:2)), room)
}

methodsTable <- function() baseenv()[[".__S3MethodsTable__."]]

# `root` is the unit whose calls led to this one, if it is a twin's.
newUnit <- function(fastMath, home, root = NULL) {
  list2env(parent = emptyenv(), list(
    format = compiledFormat, fastMath = fastMath, top = topenv(home, NULL), root = root,
    regions = NULL, callSites = 0L, state = newState()
  ))
}

# Byte code tests a flag before each offer. Its attributes also keep it apart from other constants.
addRegion <- function(unit, fields) {
  region <- list2env(c(fields, unit = unit), parent = emptyenv())
  region$flag <- structure(TRUE, state = newState(), region = region)
  unit$regions <- c(unit$regions, region)
  region
}

# 0 and -0 are different constants, and so are NA and NaN.
isSameCode <- function(x, y) identical(x, y, num.eq = FALSE)

# `definition` is the function of a body that may call Recall().
findRegion <- function(unit, code, kind, definition) {
  isIt <- function(region) {
    region$kind == kind && isSameCode(region$code, code) &&
      isSameCode(region$definition, definition)
  }
  Find(isIt, unit$regions)
}

callSiteFlag <- function(unit) {
  unit$callSites <- unit$callSites + 1L
  structure(TRUE, state = newState(), unit = unit, number = unit$callSites)
}

# NULL until the region's first offer.
sessionOf <- function(region) .Call(C_local_state, attr(region$flag, "state"), FALSE)[[2L]]

# Called from C at a region's first offer.
openRegion <- function(region) {
  if (!identical(region$unit$format, compiledFormat)) {
    return(NULL)
  }
  digits <- if (capabilities("long.double")) .Machine$longdouble.digits else 53L
  kept <- pairlist(region$code, region$definition, builtinFunctions())
  isLoop <- region$kind == "loop"
  made <- native(.Call(
    C_new_region, kept, isLoop, region$unit$fastMath, digits, arithmeticHabits()
  ))
  outer <- if (!is.null(region$outer)) sessionOf(region$outer)
  fields <- c(made, list(region = region, outer = outer, templates = list(), steps = list()))
  session <- list2env(fields, parent = emptyenv())
  list(session, made$address, outer$address, region$hasPlainCopy, region$kind == "call")
}

builtinTable <- function() native(.Call(C_builtin_table))

# R's own function for each builtin, or NULL where a tracer or a mock stands in its place.
builtinFunctions <- function() {
  genuine <- function(name, package) {
    home <- asNamespace(package)
    f <- home[[name]]
    # A registered method may be a promise, which native code would not force.
    get0(name, methodsTable(), inherits = FALSE)
    if (is.primitive(f) || is.function(f) && !isS4(f) && identical(environment(f), home)) f
  }
  if (is.null(process$builtins)) {
    table <- builtinTable()
    process$builtins <- Map(genuine, table$name, table$package)
  }
  process$builtins
}

# Where versions and builds of R compute differently, which ways this one takes. The numbers are
# many enough that each way gives other last digits for some.
arithmeticHabits <- function() {
  if (is.null(process$habits)) {
    z <- seq_len(100L) / 11
    tiny <- z * 1e-9
    process$habits <- as.character(names(which(c(
      seqKeepsIntegers = is.integer(seq(1L, 9, by = 2L)),
      multipliesSmallPowers = identical(z^3, z * z * z),
      roundsToDoubles = all(vapply(
        list(floor(1L), ceiling(1L), trunc(1L), round(1L), sign(1L), floor(TRUE), round(TRUE)),
        is.double, NA
      )),
      hasSeriesNearZero = identical(exp(tiny), 1 + tiny),
      complexHabits()
    ))))
  }
  process$habits
}

complexHabits <- function() {
  a <- c(sin(1:60), 2, -2, 0, -0, 1, -1)
  b <- c(cos(1:60 * 3), -0, 0, 3, -3, 1, 1)
  p <- c(tan(1:60), -3, 0, 2, -0, 1, -1)
  q <- c(sin(1:60 * 7), 0, 2, -0, 5, 1, 1)
  z <- complex(real = a, imaginary = b)
  w <- complex(real = p, imaginary = q)
  same <- function(x, y) identical(x, y, num.eq = FALSE)
  huge <- complex(real = Inf, imaginary = Inf)
  steep <- abs(p) < abs(q)
  ratio <- ifelse(steep, p / q, q / p)
  divisor <- ifelse(steep, p * ratio + q, q * ratio + p)
  c(
    multipliesComplexPlainly =
      same(z * w, complex(real = a * p - b * q, imaginary = a * q + b * p)) &&
      same(c(z^1, z^2, z^3), c(z, (1 + 0i) * (z * z), (1 + 0i) * z * (z * z))),
    multipliesComplexAsC = same(huge * (1 + 0i), huge) && same(huge^2, (1 + 0i) * (huge * huge)) &&
      same(Mod(complex(real = c(Inf, NaN), imaginary = c(NaN, 1))), c(Inf, NaN)),
    dividesComplexByRatio = same(z^-2, 1 / z^2) && same(z / w, complex(
      real = ifelse(steep, a * ratio + b, b * ratio + a) / divisor,
      imaginary = ifelse(steep, b * ratio - a, b - a * ratio) / divisor
    ))
  )
}

unitOf <- function(f) .Call(C_body_region, f)$unit

# R's compiler fails on code that nests very deeply or is malformed. R's interpreter still runs it.
compiledClosure <- function(f, unit) {
  tryCatch(byteCompileClosure(f, unit), error = function(error) f)
}

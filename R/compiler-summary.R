#' What became of a compiled function
#'
#' `summary()` tells, by source line, what has run natively, what went to R and why, and which
#' guards failed. Lines are known where R keeps the source, as it does in an interactive session. A
#' region that has not run for long enough is described as it would be compiled.
#'
#' `getModule(f, region = )` gives the optimised LLVM IR of the region in that row of
#' `summary(f)$regions`. By default that is the first that has run natively, or else the first loop.
#'
#' @param object,x A function from [compileFunction()] that has been called, or for `print()` also
#'   its summary.
#' @param ir Whether to print the mid-level IR too.
#' @param ... Not used.
#' @returns `summary()` gives a list of data frames:
#' * `regions`: each loop and function body that has been reached, and each apply call of a local
#'   function; how many `runs` native code has made of it; and the `reason` if it is byte code now.
#' * `variables`, with their types.
#' * `loops`: whether each was `vectorised`, has run in `parallel`, and has run `reordered`. If it
#'   has not run in parallel, the `reason` names what prevented that, such as a variable that each
#'   iteration needs from the one before.
#' * `delegated`: the statements and conditions that R itself evaluates, with the `reason`.
#' * `guards`: where native code left for R, with the `failure` and its `count`.
#' * `ir`: for each region, the mid-level IR as it was `built` and as it was `optimised`.
#' @examples
#' countTo <- compileFunction(function(n) {
#'   total <- 0
#'   for (i in seq_len(n)) {
#'     total <- total + 1 / i
#'     if (i == n) message("done")
#'   }
#'   total
#' })
#' countTo(1e7)
#' summary(countTo)
#' @export
summary.CompiledFunction <- function(object, ...) {
  regions <- reachedRegions(object, "object")
  detailed <- detailedRegions(regions)
  reports <- lapply(detailed, function(it) c(it, native(.Call(C_region_report, it$owner))))
  irOf <- function(optimised) {
    vapply(detailed, function(it) native(.Call(C_region_ir, it$owner, optimised)), "")
  }
  ownPlace <- function(region) list(list(root = region$region$code, path = integer()))
  structure(class = "CompiledFunctionSummary", list(
    regions = placesTable(regions, ownPlace, runs = "runs", reason = "reason", distinct = FALSE),
    variables = variablesTable(reports),
    loops = loopsTable(reports),
    delegated = placesTable(reports, function(report) report$delegated, reason = "reasons"),
    guards = placesTable(
      regions, function(region) region$guards,
      failure = "failures", count = "counts", distinct = FALSE
    ),
    ir = cbind(
      placesTable(detailed, ownPlace, distinct = FALSE), built = irOf(FALSE), optimised = irOf(TRUE)
    )
  ))
}

# The regions of a function and of the helpers that it has called: their sessions and status.
reachedRegions <- function(compiled, argument) {
  unit <- unitOf(inCurrentFormat(compiled))
  units <- c(unit, if (!is.null(unit)) lapply(twinsOf(unit), `[[`, "unit"))
  sessions <- Filter(Negate(is.null), lapply(unlist(lapply(units, `[[`, "regions")), sessionOf))
  if (length(sessions) == 0L && !is.null(unit) && unit$regions[[1L]]$isOffered) {
    abortLLVM(
      "LLVMArgumentError",
      paste0("`", argument, "` has no code yet. Call it once, so that the types are known.")
    )
  }
  lapply(sessions, function(it) c(as.list(it), native(.Call(C_region_status, it$owner))))
}

# Those that have run natively come first. Of the others, an outermost loop stands for those in it,
# and the loops for their function: its body was planned before it had any variables.
detailedRegions <- function(regions) {
  regions <- Filter(function(region) region$hasPlan, regions)
  hasRun <- vapply(regions, function(region) region$runs > 0, NA)
  isPart <- vapply(regions, function(region) region$region$kind != "body", NA)
  isOutermost <- vapply(regions, function(region) is.null(region$outer), NA)
  hasLoop <- function(region) any(c("for", "while", "repeat") %in% all.names(region$region$code))
  hasLoops <- vapply(regions, hasLoop, NA)
  isCovered <- any(hasRun & !isPart)
  isShown <- !hasRun & !isCovered & ifelse(isPart, isOutermost, !hasLoops | !any(isPart))
  c(regions[hasRun], regions[isShown & isPart], regions[isShown & !isPart])
}

showCode <- function(code) {
  lines <- deparse(code, nlines = 2L)
  paste0(trimws(strtrim(lines[[1L]], 80L)), if (length(lines) > 1L) " ...")
}

lineOf <- function(place, region) {
  srcref <- if (identical(place$root, region$code)) region$srcref
  srcref <- srcrefAt(place$root, place$path, srcref)
  if (is.null(srcref)) NA_integer_ else srcref[[1L]]
}

# A row for each of the `places` of each region. `...` names the other columns' fields.
placesTable <- function(regions, places, ..., distinct = TRUE) {
  column <- function(field) unlist(lapply(regions, `[[`, field))
  each <- function(describe, type) {
    describeAll <- function(region) lapply(places(region), describe, region$region)
    unlist(c(list(type), lapply(regions, describeAll)))
  }
  empty <- list(
    runs = double(), count = double(), vectorised = logical(), parallel = logical(),
    reordered = logical(), reason = character(), failure = character()
  )
  codeOf <- function(place, region) showCode(partAt(place$root, place$path))
  fields <- c(...)
  table <- list2DF(c(
    list(line = each(lineOf, integer()), expression = each(codeOf, character())),
    Map(c, empty[names(fields)], lapply(fields, column))
  ))
  if (distinct) table <- unique(table)
  rownames(table) <- NULL
  table
}

loopsTable <- function(reports) {
  placesTable(
    reports, function(report) report$loops,
    vectorised = "vectorised", parallel = "parallel", reordered = "reordered",
    reason = "whyNotParallel"
  )
}

variablesTable <- function(reports) {
  column <- function(field) as.character(unlist(lapply(reports, `[[`, field)))
  within <- column("within")
  table <- unique(data.frame(
    within = replace(within, within == "", "f"), name = column("variables"), type = column("types")
  ))
  rownames(table) <- NULL
  table
}

setOldClass(c("CompiledFunction", "function"))

setMethod("getModule", "CompiledFunction", function(obj, region = NULL, ...) {
  regions <- reachedRegions(obj, "obj")
  isRow <- is.numeric(region) && length(region) == 1L && region %in% seq_along(regions)
  if (!is.null(region) && !isRow) {
    abortArgument("region", "the number of a row of `summary(obj)$regions`", region)
  }
  hasPlan <- function(it) it$hasPlan
  chosen <- if (isRow) Filter(hasPlan, regions[region]) else detailedRegions(regions)
  if (length(chosen) == 0L) {
    abortLLVM("LLVMArgumentError", "R runs all of that code itself; summary() tells why.")
  }
  afterAllocating(native(.Call(C_region_module, chosen[[1L]]$owner)))
})

#' @rdname summary.CompiledFunction
#' @export
print.CompiledFunctionSummary <- function(x, ir = FALSE, ...) {
  titles <- c(
    regions = "Regions", variables = "Variables", loops = "Loops", delegated = "Evaluated by R",
    guards = "Failed guards"
  )
  for (part in names(titles)[vapply(x[names(titles)], NROW, 0L) > 0L]) {
    cat(titles[[part]], ":\n", sep = "")
    print(x[[part]], right = FALSE, row.names = FALSE)
  }
  if (checkFlag(ir)) cat(sprintf("\n# %s\n%s", x$ir$expression, x$ir$optimised), sep = "")
  invisible(x)
}

#' @rdname summary.CompiledFunction
#' @export
print.CompiledFunction <- function(x, ...) {
  compiled <- source <- inCurrentFormat(x)
  class(source) <- setdiff(oldClass(source), c("CompiledFunction", "function"))
  print(source, ...)
  isFast <- isTRUE(unitOf(compiled)$fastMath)
  cat("<compiled by llvmr", if (isFast) ", with fast maths", ">\n", sep = "")
  invisible(x)
}

#' What has native code
#'
#' @description
#' [compileFunction()] takes any function. This page says which parts of one can run natively.
#'
#' @section Values:
#' * Logical, integer, double, complex and raw scalars and vectors, and arrays of two to four
#'   dimensions. Names, dimnames and other attributes ride along with the first three.
#' * Factors, dates and time series, element by element, with R's methods for their subscripts.
#' * Strings, lists, records, data frames and environments, with every form of subscript and nested
#'   targets such as `s$x[[k]][i] <- v`.
#'
#' @section Functions:
#' Native code runs any control flow, and builds in the functions that it calls if they need nothing
#' else: your own, and short ones of other packages, such as [Filter()]. That includes recursion,
#' defaults, `...`, `<<-`, S3 methods and operators, closures from factories, and the methods of
#' objects that are environments.
#'
#' A callback that you hand to [optim()], [integrate()], [uniroot()] and their kin is compiled too.
#'
#' @section Left to R:
#' Input and output, S4 and reference classes, `POSIXct`, the making of data frames and
#' environments, functions that return closures, and whatever looks at calls or frames, such as
#' [substitute()] and [on.exit()]. R evaluates each statement that has one of these in it, and a
#' loop that is mostly such statements stays byte code. `summary()` of the compiled function shows
#' where.
#' @eval rdCompilable()
#' @seealso [compileFunction()]
#' @name compilable
NULL

rdCompilable <- function() {
  table <- as.data.frame(builtinTable())
  listed <- function(rows) {
    code <- paste0("\\verb{", gsub("([%{}])", "\\\\\\1", rows$name), "}")
    items <- tapply(code, factor(rows$group, unique(rows$group)), paste, collapse = ", ")
    c("\\describe{", paste0("\\item{", names(items), "}{", items, "}"), "}")
  }
  c(
    "@section Base functions with native code:",
    "The less common uses of these are left to R.",
    listed(table[table$isListed & !table$isBorrowed, ]),
    "@section Base functions that native code calls:",
    "The code around these stays native. The commonest have shortcuts that are faster than R's.",
    listed(table[table$isBorrowed, ])
  )
}

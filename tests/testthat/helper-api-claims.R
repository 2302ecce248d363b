# Compares a row of the API table with what its routine was seen to do. Each function takes a
# routine from watchCalls(), and says what contradicts the row.

hasBit <- function(set, position) bitwAnd(as.integer(set), bitwShiftL(1L, position)) != 0L

# The texts of the cases that returned, and of which `test(seen, case)` is true.
casesWhere <- function(routine, test) {
  isSo <- function(seen, case) !is.null(seen) && test(seen, case)
  holds <- Map(isSo, routine$observed, routine$cases)
  vapply(routine$cases[unlist(holds)], `[[`, "", "text")
}

inFirst <- function(fault, cases) if (length(cases) > 0L) paste(fault, "in", cases[[1L]])

returningFaults <- function(routine) {
  returning <- casesWhere(routine, function(seen, case) TRUE)
  if (hasFact(routine$facts, "never", "raises")) {
    inFirst("returns", returning)
  } else if (length(returning) == 0L) {
    "fails in every case"
  }
}

allocationFaults <- function(routine) {
  has <- function(...) hasFact(routine$facts, ...)
  allocating <- casesWhere(routine, function(seen, case) seen$collected == 1)
  sparing <- casesWhere(routine, function(seen, case) !seen$again)
  if (has("rarely")) {
    if (length(sparing) == 0L) "always allocates"
  } else if (!has("gc", "eval", "fresh")) {
    inFirst("allocates", allocating)
  } else if (length(allocating) == 0L) {
    "never allocates"
  }
}

safetyFaults <- function(routine) {
  if (grepl("safe|reads-first", routine$facts)) {
    routine$harm[nzchar(routine$harm)]
  } else if (identical(routine$harm, "")) {
    "never harms an argument"
  }
}

ownerFaults <- function(routine) {
  has <- function(...) hasFact(routine$facts, ...)
  part <- as.integer(unlist(factArguments(routine$facts, "part")))
  if (!has("fresh", "kept") && length(part) == 0L) {
    return(NULL)
  }
  kept <- as.character(if (length(part) > 0L) bitwShiftL(1L, part) else resultBit - 1L)
  isLost <- function(seen, case) {
    after <- seen$after[[kept]]
    !is.null(after) && after$same == 0 && !hasBit(after$alive, 8L)
  }
  lost <- casesWhere(routine, isLost)
  if (has("fresh")) {
    if (length(lost) == 0L) "never gives a fresh result"
  } else if (has("rarely", "->attribute")) {
    if (length(casesWhere(routine, Negate(isLost))) == 0L) "always gives a fresh result"
  } else {
    inFirst("gives a fresh result", lost)
  }
}

holdingFaults <- function(routine) {
  drops <- function(kept, positions) {
    function(seen, case) {
      after <- seen$after[[as.character(kept)]]
      !is.null(after) && !all(hasBit(after$alive, positions))
    }
  }
  stores <- lapply(factArguments(routine$facts, "stores"), as.integer)
  tests <- c(
    lapply(stores, function(pair) drops(bitwShiftL(1L, pair[[1L]]), pair[[2L]])),
    if (hasFact(routine$facts, "holds")) drops(resultBit, 0:7),
    if (hasFact(routine$facts, "preserve")) drops(0L, 0L)
  )
  # A setter of attributes may keep a converted copy.
  mayConvert <- grepl("sets(attribute", routine$facts, fixed = TRUE)
  unlist(lapply(tests, function(test) {
    if (!mayConvert || length(casesWhere(routine, Negate(test))) == 0L) {
      inFirst("does not hold an argument", casesWhere(routine, test))
    }
  }))
}

outputFaults <- function(routine) {
  outputs <- c(
    unlist(factArguments(routine$facts, "out")), unlist(factArguments(routine$facts, "keeps")),
    if (hasFact(routine$facts, "sets(copy)", "sets(fill)")) 0L
  )
  others <- setdiff(0:27, as.integer(outputs))
  unlist(lapply(others[hasBit(writtenByAny(routine), others)], sprintf, fmt = "writes argument %d"))
}

writtenByAny <- function(routine) {
  Reduce(bitwOr, as.integer(unlist(lapply(routine$observed, `[[`, "written"))), 0L)
}

typeTestFaults <- function(routine) {
  sets <- c(
    factArguments(routine$facts, "->is"),
    lapply(factArguments(routine$facts, "->may-be"), function(maybe) c("", maybe))
  )
  isWrong <- function(seen, case) {
    type <- apiGroups$types[case$objects[[1L]]]
    if (hasFact(routine$facts, "->typeof")) {
      seen$number != type
    } else if (seen$number != 0) {
      !type %in% codesOf(sets[[1L]])
    } else {
      type %in% codesOf(sets[[1L]][[1L]])
    }
  }
  if (length(sets) > 0L || hasFact(routine$facts, "->typeof")) {
    inFirst("answers otherwise", casesWhere(routine, isWrong))
  }
}

resultFaults <- function(routine) {
  same <- as.integer(unlist(factArguments(routine$facts, "->arg")))
  members <- lapply(routine$types, llvmr:::membersOf)
  claims <- lapply(routine$types, alternatives)
  isWrong <- function(seen, case) {
    if (!is.na(seen$number)) {
      seen[c("type", "length")] <- list(sexpCodes[["RAW"]], seen$number)
    }
    if (is.na(seen$type) || seen$length < 0) {
      return(FALSE)
    }
    fits <- Map(fitsSeen, claims[[case$variant]], members[[case$variant]], list(seen), list(case))
    !any(unlist(fits)) || !all(hasBit(seen$same, same))
  }
  if (routine$isDescribed) inFirst("gives another result", casesWhere(routine, isWrong))
}

fitsSeen <- function(claim, member, seen, case) {
  twin <- match(claim$typeOf, paste0("a", 0:7))
  dim <- c(seen$rows, seen$columns, rep(NA, 8L))[seq_len(seen$rank)]
  all(
    claim$type == "ANY" || codesOf(sub("SXP$", "", claim$type)) == seen$type,
    apiGroups$types[case$objects[twin]] == seen$type,
    !isTRUE(member$isArgument) || hasBit(seen$same, twin - 1L),
    na.rm = TRUE
  ) && fitsSizes(c(claim$length), seen$length, caseValues(case, claim$length)) &&
    fitsSizes(claim$dim, dim, caseValues(case, claim$dim))
}

# The objects of a case that these sizes speak of.
caseValues <- function(case, sizes) {
  objects <- `names<-`(case$objects, paste0("a", 0:7))[unlist(lapply(c(sizes), all.vars))]
  scope <- list(thing = asS4(list(1)), classed = c(1, 2), newTable = function() list(1))
  lapply(objects, function(name) {
    value <- eval(str2lang(apiObjects[[name]]), scope, globalenv())
    if (is.factor(value)) unclass(value) else value
  })
}

rowFaults <- function(routine) {
  if (!is.list(routine$observed)) {
    return("crashes")
  }
  faults <- returningFaults(routine)
  if (length(faults) > 0L || hasFact(routine$facts, "never", "raises")) {
    return(faults)
  }
  checks <- list(
    allocationFaults, safetyFaults, ownerFaults, holdingFaults, outputFaults, typeTestFaults,
    resultFaults
  )
  unlist(lapply(checks, function(check) check(routine)))
}

# The calls of those of `rows` that R declares. A row may be named `LABEL@ROUTINE`.
declaredCalls <- function(rows, declared) {
  given <- namedLines(readLines(apiPath("arguments.txt")))
  at <- match(sub(".*@", "", names(rows)), declared$name)
  Map(
    function(facts, row) {
      name <- declared$name[[row]]
      routineCalls(name, declared$type[[row]], facts, given[name], declared$isRoutine[[row]])
    },
    rows[!is.na(at)], at[!is.na(at)]
  )
}

# Building a package with what the cache has of earlier builds. docs/building.md has the reasons.
#
# The cache has a list of records for each package. A record is the inputs of a unit, as in
# build-inputs.R, with their state (`sums` and `found`), the unit's `command` and source `path`, and
# the checksum of its `output`.

# The result has name, root, skipped, units (as from compiledUnits()), and key: a checksum of all
# that an analysis of the build can read, or NULL if the cache is off.
buildPackage <- function(path, flags, scope) {
  copy <- configurePackage(path, localWorkspace(scope), summed = isCacheOn())
  if (!isCacheOn()) {
    build <- makePackage(copy, flags)
    build$units <- compiledUnits(build$workspace)
    announceInputs(build, unitInputs(build$units, flags, build$root))
    return(build)
  }
  recordsKey <- checksum(list(copy$name, flags, toolchainSum(copy$workspace)))
  known <- unpackRecords(fetchValue(recordsKey))
  offers <- promisingRecords(known, copy$root)
  # Make may write headers, so only afterwards is it sure that an offer was good. If one was not,
  # the package is built again without it.
  repeat {
    build <- makeWithOffers(copy, flags, offers)
    if (length(build$reused) == build$taken) break
    offers <- build$reused
    copy <- configurePackage(path, localWorkspace(scope), summed = TRUE)
  }
  storeRecords(recordsKey, build, known)
  trimCache()
  announceInputs(build, c(build$reused, build$fresh))
  c(build, list(key = buildKey(build, recordsKey)))
}

# For a caller that keeps results of its own. `inputs` is worked out only if one asks.
announceInputs <- function(build, inputs) {
  fields <- list(linkingTo = build$linkingTo, getInputs = function() inputs)
  signalCondition(structure(fields, class = c("llvmrBuild", "condition")))
}

# With -v clang also says which system headers and configuration files it has chosen.
toolchainSum <- function(workspace) {
  clang <- clangPath()
  arguments <- c("--driver-mode=g++", "-v", "-dM", "-E", "-x", "c++", nullfile())
  said <- suppressWarnings(system2(clang, arguments, stdout = TRUE, stderr = TRUE))
  # The line with the whole command has the working folder.
  said <- said[!grepl("-fdebug-compilation-dir", said, fixed = TRUE, useBytes = TRUE)]
  info <- file.info(clang, extra_cols = FALSE)
  checksum(list(
    said, info$size, floor(as.numeric(info$mtime)), fileSums(compilerScript()), R.version.string,
    getNamespaceVersion("llvmr"), llvmVersion(), recordFormat
  ))
}

# Raise this when records change their meaning.
recordFormat <- 1L

# For each command, the latest record whose files are as they were. Make may yet write those of the
# package that are absent.
promisingRecords <- function(records, root) {
  localBytes()
  files <- unique(as.character(unlist(lapply(records, `[[`, "files"))))
  sums <- fileSums(actualPaths(files, root))
  isAwaited <- is.na(sums) & startsWith(files, ".")
  isPromising <- function(record) {
    read <- match(record$files, files)
    isTRUE(all(isAwaited[read] | sums[read] == record$sums))
  }
  records <- withOutputs(Filter(isPromising, records))
  records[!duplicated(partOf(records, "command"))]
}

withOutputs <- function(records) records[file.exists(cachePath(partOf(records, "output")))]

partOf <- function(records, part) vapply(records, `[[`, "", part)

# Adds to the build: units; taken, the number of offers that make took; reused, those of them that
# were good; and fresh, a record for each unit that was compiled.
makeWithOffers <- function(copy, flags, offers) {
  offerPaths <- writeOffers(offers, copy)
  build <- makePackage(copy, flags)
  localBytes()
  takenAt <- as.numeric(file.mtime(sprintf("%s.taken", offerPaths)))
  isTaken <- !is.na(takenAt)
  taken <- offers[isTaken]
  compiled <- compiledUnits(build$workspace)
  inputs <- unitInputs(compiled, flags, build$root)
  states <- observeInputs(c(taken, inputs), build$root)

  holds <- function(record, state, time) {
    identical(record[c("sums", "found")], state[c("sums", "found")]) && state$changed <= time
  }
  outputs <- sprintf("%s.output", offerPaths[isTaken])
  isGood <- as.logical(Map(holds, taken, states[seq_along(taken)], takenAt[isTaken])) &
    fetchFiles(partOf(taken, "output"), outputs)
  build$taken <- length(taken)
  build$reused <- taken[isGood]
  build$fresh <- lapply(seq_along(inputs), function(i) {
    newRecord(compiled[i, ], inputs[[i]], states[[length(taken) + i]], build)
  })
  build$units <- rbind(compiled, data.frame(
    folder = rep(NA_character_, length(taken)),
    command = actualText(partOf(taken, "command"), build),
    path = actualText(partOf(taken, "path"), build),
    output = outputs
  ))
  build
}

# Gives the path of each offer, which is named as compiler.sh expects.
writeOffers <- function(offers, copy) {
  localBytes()
  names <- basename(partOf(offers, "path"))
  counts <- occurrences(tolower(names))
  paths <- sprintf("%s/offers/%s.%d", asBytes(copy$workspace), names, counts)
  Map(writeLines, actualText(partOf(offers, "command"), copy), paths)
  paths
}

# A command may hold the temporary paths of its build. In a record, marks stand for them.
portableText <- function(text, build) {
  text <- gsub(asBytes(build$root), "\001", text, fixed = TRUE)
  gsub(asBytes(build$workspace), "\002", text, fixed = TRUE)
}

actualText <- function(text, build) {
  text <- gsub("\001", asBytes(build$root), text, fixed = TRUE)
  gsub("\002", asBytes(build$workspace), text, fixed = TRUE)
}

newRecord <- function(unit, inputs, state, build) {
  started <- as.numeric(file.mtime(paste0(unit$folder, "/command")))
  hazards <- c(
    if (is.na(unit$output)) "it did not compile",
    if (anyNA(state$sums) || state$changed > started) "a file has changed since it was read",
    if (any(startsWith(inputs$files, asBytes(build$workspace)))) "a file has a temporary path",
    if (isFortran(unit$path) && namesWorkspace(unit$output, build)) "the output has one"
  )
  inputs$hazards <- c(inputs$hazards, hazards)
  c(inputs, state[c("sums", "found")], list(
    command = portableText(unit$command, build),
    path = portableText(unit$path, build),
    output = fileSums(unit$output)
  ))
}

namesWorkspace <- function(file, build) {
  !is.na(file) && grepl(asBytes(build$workspace), readString(file), fixed = TRUE)
}

# So many records are kept for a source, so that an undone edit or another branch finds its own.
recordsForSource <- 8L

storeRecords <- function(key, build, known) {
  isSafe <- lengths(lapply(build$fresh, `[[`, "hazards")) == 0L
  for (i in which(isSafe)) storeFile(build$units$output[[i]], build$fresh[[i]]$output)
  # The first record of a command is the first to be offered.
  current <- c(build$fresh[isSafe], build$reused)
  latest <- utils::head(known, length(current))
  if (any(isSafe) || !setequal(partOf(current, "output"), partOf(latest, "output"))) {
    records <- withOutputs(unique(c(current, known)))
    ages <- occurrences(partOf(records, "path"))
    storeValue(key, packRecords(records[ages <= recordsForSource]))
  }
}

# Records share most of their strings, so each is stored once.
packRecords <- function(records) {
  strings <- unique(unlist(records, use.names = FALSE))
  list(strings = strings, records = rapply(records, match, how = "replace", table = strings))
}

unpackRecords <- function(packed) {
  rapply(as.list(packed$records), function(places) packed$strings[places], how = "replace")
}

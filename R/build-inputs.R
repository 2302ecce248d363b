# The inputs of a unit: the files that its compiler read, and those it might have found instead.
#
# They are a list of character vectors. A path in the package's copy starts with ".".
# - files: what was read.
# - folders, names: where headers were looked for, and by which names. A file that appears under one
#   of the names in one of the folders may hide a header, or change what __has_include() says.
# - trees: folders in which any file may matter, since a macro hides what __has_include() looks for.
# - hazards: why the files and the command may not decide the output, if they may not.

# Paths are bytes, which need not be valid text. Until the function with frame `scope` returns, R
# treats strings so.
localBytes <- function(scope = parent.frame()) {
  withr::local_locale(c(LC_CTYPE = "C", LC_COLLATE = "C"), .local_envir = scope)
}

asBytes <- function(text) vapply(text, function(x) rawToChar(charToRaw(x)), "", USE.NAMES = FALSE)

# `units` is as from compiledUnits(), and `flags` are those that llvmr added.
unitInputs <- function(units, flags, root) {
  localBytes()
  root <- asBytes(root)
  words <- strsplit(units$command, "\t", fixed = TRUE)
  workingFolders <- vapply(words, `[[`, "", 1L)
  files <- Map(filesRead, units$folder, units$path, workingFolders)
  allFiles <- unique(unlist(files))
  mentions <- lapply(allFiles, scanSource)
  telling <- lengths(mentions) > 0L
  lapply(seq_len(nrow(units)), function(i) {
    arguments <- c(words[[i]][-1L], asBytes(flags))
    said <- unlist(mentions[telling][allFiles[telling] %in% files[[i]]])
    saidAs <- function(kind) unique(as.character(said[names(said) == kind]))
    searched <- fullPaths(searchedFolders(units$folder[[i]]), workingFolders[[i]])
    folders <- unique(c(workingFolders[[i]], searched, sub("/[^/]*$", "", files[[i]])))
    isIndirect <- length(saidAs("indirect")) > 0L
    asked <- c(saidAs("asked"), if (isIndirect) c(saidAs("defined"), definedPaths(arguments)))
    list(
      files = portablePaths(files[[i]], root),
      # A name that starts with a slash is found from the folder "".
      folders = portablePaths(c(folders, if (any(startsWith(asked, "/"))) ""), root),
      names = unique(c(includeNames(folders, files[[i]]), sub("^/+", "", asked))),
      trees = portablePaths(if (isIndirect) outermost(folders) else character(), root),
      hazards = c(
        saidAs("hazard"), grep(untrackedOptions, arguments, value = TRUE),
        if (length(files[[i]]) == 0L) "no list of headers"
      )
    )
  })
}

# These have clang read files that it does not list.
untrackedOptions <- paste0(
  "^(@|--config|-fmodule|-include-pch|-ivfsoverlay|-vfsoverlay|-f(pass-)?plugin|-load|-fprofile)",
  "|__has_include|__DATE__|__TIME"
)

filesRead <- function(folder, source, workingFolder) {
  if (isFortran(source)) {
    return(fullPaths(source, workingFolder))
  }
  path <- paste0(folder, "/headers")
  rule <- if (file.exists(path)) sub("^[^:]*:", "", readString(path)) else ""
  # The space in a name follows a backslash.
  rule <- gsub("\\ ", "\001", gsub("\\\n", " ", rule, fixed = TRUE), fixed = TRUE)
  words <- strsplit(chartr("\n", " ", rule), " ", fixed = TRUE)[[1L]]
  words <- chartr("\001", " ", words[nzchar(words)])
  unique(fullPaths(gsub("\\\\(#)|\\$(\\$)", "\\1\\2", words, perl = TRUE), workingFolder))
}

# With those that do not exist, and those that clang passed over as the same as another.
searchedFolders <- function(folder) {
  lines <- readLines(paste0(folder, "/log"), warn = FALSE)
  lines <- lines[seq_len(match(endOfSearchList, lines, 0L))]
  pattern <- "^ ([^ ].*?)( \\(framework directory\\))?$|^ignoring \\w+ directory \"(.*)\"$"
  sub(pattern, "\\1\\3", grep(pattern, lines, value = TRUE, perl = TRUE), perl = TRUE)
}

# ".." stays, since what it means depends on links.
fullPaths <- function(paths, workingFolder) {
  relative <- !startsWith(paths, "/")
  paths[relative] <- paste0(workingFolder, "/", paths[relative])
  gsub("/\\.?(?=/|$)", "", paths, perl = TRUE)
}

portablePaths <- function(paths, root) {
  inside <- startsWith(paths, paste0(root, "/")) | paths == root
  paths[inside] <- paste0(".", substring(paths[inside], nchar(root) + 1L))
  paths
}

actualPaths <- function(paths, root) {
  inside <- startsWith(paths, ".")
  paths[inside] <- paste0(asBytes(root), substring(paths[inside], 2L))
  paths
}

# Every name by which one of `files` can be included from one of `folders`.
includeNames <- function(folders, files) {
  below <- function(prefix) substring(files[startsWith(files, prefix)], nchar(prefix) + 1L)
  unlist(lapply(paste0(folders, "/"), below))
}

outermost <- function(folders) {
  isBelow <- function(folder) !all(grepl("..", includeNames(folders, folder), fixed = TRUE))
  folders[!vapply(folders, isBelow, NA)]
}

# What a file's text says of its inputs, as strings that are named by their kind:
# - asked: a header that __has_include() looks for.
# - indirect: a use of __has_include() whose header is not written there.
# - defined: a macro's value that may name a header outside the folders that are searched.
# - hazard: see above.
scanSource <- function(path) {
  text <- quietly(readString(path))
  if (is.null(text)) {
    return(c(hazard = path))
  }
  if (isFortran(path)) {
    # The compiler does not list the files and modules that these read and write.
    statement <- "(?im)(^|;)[ \t\\d#]*(include|use|(sub)?module)"
    return(if (grepl(statement, text, perl = TRUE)) c(hazard = path))
  }
  signs <- "__has_(?:include|embed)|__DATE__|__TIME|\\.incbin|[\"<](?:\\.\\.)?/"
  if (!grepl(signs, text, perl = TRUE)) {
    return(NULL)
  }
  text <- gsub("\\\\\r?\n", "", text, perl = TRUE)
  matches <- function(kind, pattern) {
    found <- regmatches(text, gregexpr(pattern, text, perl = TRUE))[[1L]]
    stats::setNames(found, rep(kind, length(found)))
  }
  operator <- "\\b__has_(?:include|include_next|embed)\\b"
  literal <- "\\s*\\(\\s*[\"<]"
  # Comments, and tests for the operator itself, look for nothing.
  comment <- "(?<![\\w\"/])(?://.*|(?s:/\\*.*?\\*/))"
  idle <- paste0("(?:", comment, "|(?:def|define|defined)[\\s(]+", operator, ")(*SKIP)(*FAIL)|")
  c(
    matches("asked", paste0(operator, literal, "\\K[^\">\n]+")),
    matches("indirect", paste0(idle, operator, "(?!", literal, ")")),
    matches("defined", "#[ \t]*(?:define|if|elif)\\b.*?[\"<]\\K(?:\\.\\.)?/[^\">\n]+"),
    matches("hazard", paste0(idle, "\\b__(?:DATE|TIME|TIMESTAMP)__\\b|\\.incbin\\b"))
  )
}

definedPaths <- function(arguments) {
  pattern <- "^.*=[\"<]?((\\.\\.)?/[^\">]+).*$"
  sub(pattern, "\\1", grep(pattern, arguments, value = TRUE))
}

# The present state of each of a list of inputs. Files that several share are looked at once.
# - sums: the checksum of each of its files, or NA.
# - found: one checksum of which of the paths exist that a search may try.
# - changed: when the latest of all these files was changed.
observeInputs <- function(inputs, root) {
  localBytes()
  allOf <- function(part) unique(as.character(unlist(lapply(inputs, `[[`, part))))
  files <- allOf("files")
  sums <- fileSums(actualPaths(files, root))
  existing <- existingPaths(allOf("folders"), allOf("names"), root)
  trees <- vapply(actualPaths(allOf("trees"), root), treeSum, "")
  names(trees) <- allOf("trees")
  fileTimes <- changeTimes(files, root)
  existingTimes <- changeTimes(existing$path, root)
  lapply(inputs, function(input) {
    read <- match(input$files, files)
    found <- existing$folder %in% input$folders & existing$name %in% input$names
    list(
      sums = sums[read],
      found = checksum(list(unique(existing$path[found]), trees[input$trees])),
      changed = max(-Inf, fileTimes[read], existingTimes[found], na.rm = TRUE)
    )
  })
}

# The pairs of a folder and a name that exist, in the order of their `path`. There are far too many
# pairs to try each, so the first part of a name is looked for in the folder's list.
existingPaths <- function(folders, names, root) {
  # Some file systems ignore case, and have several spellings of an accent. NA matches any accent.
  fold <- function(names) tolower(iconv(names, "ASCII", "ASCII"))
  firstParts <- fold(sub("/.*", "", names))
  present <- lapply(paste0(actualPaths(folders, root), "/"), function(folder) {
    candidates <- names[firstParts %in% fold(list.files(folder, all.files = TRUE))]
    candidates[utils::file_test("-f", paste0(folder, candidates, recycle0 = TRUE))]
  })
  pairs <- data.frame(folder = rep(folders, lengths(present)), name = as.character(unlist(present)))
  pairs$path <- paste0(pairs$folder, "/", pairs$name, recycle0 = TRUE)
  pairs[order(pairs$path), ]
}

treeSum <- function(folder) checksum(list.files(folder, recursive = TRUE))

# Unlike the time of modification, the time of change cannot be set back.
changeTimes <- function(paths, root) {
  times <- as.numeric(file.info(actualPaths(paths, root), extra_cols = FALSE)$ctime)
  # Another file system than the copy's may keep whole seconds only.
  times + (times == floor(times) & !startsWith(paths, "."))
}

# The checksum of each file in a folder, named by its path from there.
folderSums <- function(folder) {
  files <- list.files(folder, all.files = TRUE, recursive = TRUE)
  stats::setNames(fileSums(paste0(folder, "/", files, recycle0 = TRUE)), files)
}

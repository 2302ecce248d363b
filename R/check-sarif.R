#' @rdname stopOnFindings
#' @export
writeSARIF <- function(findings, file) {
  requireFindings(findings)
  rows <- seq_len(nrow(findings))
  byRow <- function(table) split(table, factor(table$row, rows))
  plain <- as.data.frame(findings)[findingColumns]
  results <- Map(
    sarifResult, split(plain, rows), byRow(stepsOf(findings)), byRow(othersOf(findings)),
    sarifFingerprints(findings),
    MoreArgs = list(locate = sarifLocator(findings))
  )
  driver <- list(
    name = "llvmr",
    version = getNamespaceVersion("llvmr")[[1L]],
    rules = unname(Map(sarifRule, ruleTable$id, ruleTable$summary, ruleTable$advice))
  )
  run <- list(
    tool = list(driver = driver), columnKind = "unicodeCodePoints", results = unname(results)
  )
  log <- list(
    `$schema` = "https://json.schemastore.org/sarif-2.1.0.json", version = "2.1.0", runs = list(run)
  )
  writeBytes(charToRaw(jsonlite::toJSON(log, auto_unbox = TRUE, pretty = TRUE)), file, "file")
  invisible(findings)
}

sarifRule <- function(id, summary, advice) {
  list(
    id = id,
    shortDescription = list(text = summary),
    fullDescription = list(text = paste(summary, advice)),
    help = list(text = paste(advice, "In R, help(\"check-rules\", \"llvmr\") describes the rule."))
  )
}

# As in a baseline, they do not change when lines move.
sarifFingerprints <- function(findings) {
  identities <- entryIdentities(baselineEntries(findings, attr(findings, "source")))
  numberCopies(substr(cli::hash_sha256(identities), 1L, 16L))
}

sarifResult <- function(finding, steps, others, fingerprint, locate) {
  location <- locate(finding$file, finding$line)
  if (!is.na(finding$routine)) {
    location$logicalLocations <- list(list(name = finding$routine, kind = "function"))
  }
  result <- list(
    ruleId = finding$rule,
    level = finding$severity,
    message = sarifMessage(if (nzchar(finding$message)) finding$message else finding$rule),
    locations = list(location),
    # GitHub reads this one alone.
    partialFingerprints = list(primaryLocationLineHash = fingerprint)
  )
  flow <- lapply(seq_len(nrow(steps)), function(i) {
    step <- steps[i, ]
    list(location = c(locate(step$file, step$line), list(message = sarifMessage(step$text))))
  })
  if (length(flow) > 0L) result$codeFlows <- list(list(threadFlows = list(list(locations = flow))))
  related <- lapply(seq_len(nrow(others)), function(i) {
    other <- others[i, ]
    c(locate(other$file, other$line), list(id = i, message = sarifMessage(other$message)))
  })
  if (length(related) > 0L) result$relatedLocations <- related
  result
}

# A function from a file and line of these findings to a location.
sarifLocator <- function(findings) {
  source <- attr(findings, "source")
  quoted <- placeNames(source)
  repository <- attr(findings, "repository")
  function(file, line) {
    text <- c(stats::na.omit(source$text[quoted == paste(file, line)]), "")[[1L]]
    # GitHub needs a region for a whole file too.
    if (!isTRUE(line > 0L)) line <- 1L
    region <- list(
      startLine = line, startColumn = max(1L, regexpr("\\S", text)),
      endLine = line, endColumn = nchar(text) + 1L
    )
    artifact <- list(uri = fileURI(pathInRepository(file, repository)))
    list(physicalLocation = list(artifactLocation = artifact, region = region))
  }
}

fileURI <- function(path) {
  parts <- strsplit(enc2utf8(path), "/", fixed = TRUE)[[1L]]
  parts <- vapply(parts, utils::URLencode, "", reserved = TRUE, repeated = TRUE)
  paste0(if (startsWith(path, "/")) "file://", paste(parts, collapse = "/"))
}

# In SARIF's messages, square brackets make links and braces make placeholders.
sarifMessage <- function(text) {
  list(text = gsub("([{}])", "\\1\\1", gsub("([][])", "\\\\\\1", text)))
}

# The attribute `repository` of the findings of a build, or NULL.
findRepository <- function(build) {
  if (build$package && !dir.exists(build$sources)) {
    return(NULL)
  }
  # Relative paths start here.
  start <- if (build$package) build$sources else normalizePath(build$root)
  root <- repositoryRoot(if (build$package) start else dirname(build$sources[[1L]]))
  if (!is.null(root)) list(root = pathText(root), prefix = relativePath(paste0(start, "/"), root))
}

repositoryRoot <- function(folder) {
  # Where git is not installed, GitHub Actions checks out the files alone.
  workspace <- normalizePath(Sys.getenv("GITHUB_WORKSPACE"), mustWork = FALSE)
  # In a worktree or a submodule, .git is a file.
  while (!file.exists(paste0(folder, "/.git")) && folder != workspace) {
    if (dirname(folder) == folder) {
      return(NULL)
    }
    folder <- dirname(folder)
  }
  folder
}

pathInRepository <- function(file, repository) {
  if (is.null(repository)) {
    return(file)
  }
  path <- if (startsWith(file, "/")) file else paste0(repository$prefix, file)
  # As in "src/../inst/include/a.h", which GitHub would not find.
  detour <- "(?<![^/])(\\./|(?!\\.\\./)[^/]+/\\.\\./)"
  while (grepl(detour, path, perl = TRUE)) path <- sub(detour, "", path, perl = TRUE)
  relativePath(path, repository$root)
}

#' @rdname stopOnFindings
#' @export
writeSARIF <- function(findings, file) {
  requireFindings(findings)
  rules <- lapply(seq_len(nrow(ruleTable)), function(row) {
    list(id = ruleTable$id[[row]], shortDescription = list(text = ruleTable$summary[[row]]))
  })
  driver <- list(name = "llvmr", version = getNamespaceVersion("llvmr")[[1L]], rules = rules)
  rows <- seq_len(nrow(findings))
  byRow <- function(table) split(table, factor(table$row, rows))
  results <- Map(
    sarifResult, split(findings, rows), byRow(stepsOf(findings)), byRow(othersOf(findings))
  )
  run <- list(tool = list(driver = driver), results = unname(results))
  log <- list(version = "2.1.0", runs = list(run))
  writeBytes(charToRaw(jsonlite::toJSON(log, auto_unbox = TRUE, pretty = TRUE)), file, "file")
  invisible(findings)
}

sarifResult <- function(finding, steps, others) {
  location <- sarifLocation(finding$file, finding$line)
  if (!is.na(finding$routine)) {
    location$logicalLocations <- list(list(name = finding$routine, kind = "function"))
  }
  result <- list(
    ruleId = finding$rule,
    level = finding$severity,
    message = sarifMessage(finding$message),
    locations = list(location)
  )
  flow <- lapply(seq_len(nrow(steps)), function(i) {
    step <- steps[i, ]
    list(location = c(sarifLocation(step$file, step$line), list(message = sarifMessage(step$text))))
  })
  if (length(flow) > 0L) result$codeFlows <- list(list(threadFlows = list(list(locations = flow))))
  related <- lapply(seq_len(nrow(others)), function(i) {
    other <- others[i, ]
    c(sarifLocation(other$file, other$line), list(id = i, message = sarifMessage(other$message)))
  })
  if (length(related) > 0L) result$relatedLocations <- related
  result
}

sarifLocation <- function(file, line) {
  parts <- strsplit(enc2utf8(file), "/", fixed = TRUE)[[1L]]
  parts <- vapply(parts, utils::URLencode, "", reserved = TRUE, repeated = TRUE)
  uri <- paste0(if (startsWith(file, "/")) "file://", paste(parts, collapse = "/"))
  physical <- list(artifactLocation = list(uri = uri))
  if (isTRUE(line > 0L)) physical$region <- list(startLine = line)
  list(physicalLocation = physical)
}

# In SARIF's messages, square brackets make links and braces make placeholders.
sarifMessage <- function(text) {
  list(text = gsub("([{}])", "\\1\\1", gsub("([][])", "\\\\\\1", text)))
}

# The result of checkPackage(): a row for each cause, and these attributes.
# - others: the further places of the causes; steps: the paths that lead to the places.
# - source: the `text` and `context` of each line that these name.
# - baseline, if there is one: `hidden`, its entries that were found; `count`, the findings that it
#   hid whole; and `unused`, the number of its entries that were not found.
# - repository, if the code is in one: its `root`, and the `prefix` that leads from there to the
#   folder that relative paths start from.

findingColumns <- c("rule", "severity", "routine", "file", "line", "message")

# `places` has findingColumns and `cause`. The first place of a cause is the finding, and the rest
# go with it.
newFindings <- function(places, steps, source) {
  isFirst <- !duplicated(places$cause)
  others <- places[c("routine", "file", "line", "message", "severity")]
  others$finding <- findingKeys(places)[match(places$cause, places$cause)]
  structure(
    inSourceOrder(places[isFirst, findingColumns]),
    steps = steps, others = inSourceOrder(others[!isFirst, ]), source = source,
    class = c("NativeFindings", "data.frame")
  )
}

# The reverse of newFindings().
placesOf <- function(findings) {
  others <- othersOf(findings)
  causes <- c(seq_len(nrow(findings)), others$row)
  places <- data.frame(lapply(unclass(findings)[findingColumns], `[`, causes), cause = causes)
  own <- intersect(findingColumns, names(others))
  if (nrow(others) > 0L) places[-seq_len(nrow(findings)), own] <- others[own]
  places
}

inSourceOrder <- function(rows) {
  rows <- rows[order(rows$file, rows$line, method = "radix"), ]
  rownames(rows) <- NULL
  rows
}

# Steps and other places are tied to their finding by its content, so that rows can be dropped and
# sorted.
findingKeys <- function(findings) {
  paste(findings$rule, findings$file, findings$line, findings$message)
}

#' @export
`[.NativeFindings` <- function(x, ...) {
  part <- NextMethod()
  if (is.data.frame(part)) {
    for (name in c("steps", "others", "source", "baseline", "repository")) {
      attr(part, name) <- attr(x, name)
    }
  }
  part
}

stepsOf <- function(findings) {
  attachedTo(findings, "steps", data.frame(finding = "", file = "", line = 0L, text = ""))
}

othersOf <- function(findings) {
  blank <- data.frame(finding = "", routine = "", file = "", line = 0L, message = "")
  attachedTo(findings, "others", blank)
}

# The part of an attached table that is about these findings, with the `row` that each belongs to.
# `blank` stands in where a result has no such table.
attachedTo <- function(findings, name, blank) {
  table <- attr(findings, name)
  if (is.null(table)) table <- blank
  table$row <- match(table$finding, findingKeys(findings))
  table[!is.na(table$row), ]
}

# The findings as the package's maintainer wants them. `baseline` may be NULL.
adjustFindings <- function(findings, settings, baseline) {
  source <- attr(findings, "source")
  places <- applySettings(placesOf(findings), settings)
  if (is.null(baseline)) {
    return(newFindings(places, attr(findings, "steps"), source))
  }
  entries <- baselineEntries(places, source)
  isKnown <- isInBaseline(entries, baseline) & !isFailedCheck(places)
  isInForce <- !baseline$rule %in% names(settings)[settings == "off"]
  structure(newFindings(places[!isKnown, ], attr(findings, "steps"), source), baseline = list(
    hidden = entries[isKnown, ],
    count = length(setdiff(places$cause, places$cause[!isKnown])),
    unused = sum(isInForce) - sum(isKnown)
  ))
}

# The rule prototype-mismatch, which reads each file's own bitcode: the linked module has only one
# view of each symbol.

# Adds the rule's findings to `report`, a list such as nativeFindings() gives.
withPrototypeFindings <- function(report, build) {
  compiled <- build$units[!is.na(build$units$bitcode), ]
  units <- Map(list, compiled$source, lapply(compiled$bitcode, readBytes, "bitcode"))
  folders <- if (!build$package) paste0(pathText(dirname(build$sources)), "/")
  root <- charToRaw(sourcePath(".", build$root))
  found <- native(
    .Call(C_check_prototypes, build$module, units, fortranViews(build), root, folders)
  )
  findings <- as.data.frame(found$findings)
  findings$file <- relativePath(findings$file, build$root)
  steps <- as.data.frame(found$steps)
  steps$file <- relativePath(steps$file, build$root)
  steps$finding <- steps$finding + nrow(report$findings)
  report$causes <- c(report$causes, found$causes + max(0L, report$causes))
  report$findings <- rbind(report$findings, findings)
  report$steps <- rbind(report$steps, steps)
  report
}

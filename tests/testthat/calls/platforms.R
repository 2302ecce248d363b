onWindows <- function() .Platform$OS.type == "windows"
isMac <- Sys.info()[["sysname"]] == "Darwin"
needWindows <- function() if (!onWindows()) stop("no")

tested <- function(x) {
  if (.Platform$OS.type == "windows") .Call("absent")
  if (grepl("linux", R.version$os)) 1 else .Call("absent")
  if (getRversion() < "4.0" && x) .Call("absent")
  capabilities("cairo") && .Call("absent")
  if (is.loaded("absent")) .Call("absent")
  if (onWindows()) windowsOnly()
  if (isMac) callIt("absent")
  system <- Sys.info()[["sysname"]]
  switch(system, Windows = .Call("absent"))
  if (isMac) .Call("takes_double", 1L) # error: call-mismatch
  if (isMac) everywhere()
  everywhere()
  if (x) .Call("absent") # error: call-mismatch
}
windowsOnly <- function() deeper()
deeper <- function() .Call("absent")
everywhere <- function() .Call("absent") # error: call-mismatch
callIt <- function(routine) .Call(routine)

returned <- function() {
  if (!onWindows()) return(NULL)
  .Call("absent")
}
asserted <- function() {
  stopifnot(isMac)
  .Call("absent")
}
refused <- function() {
  needWindows()
  .Call("absent")
}
if (isMac) defined <- function() .Call("absent")

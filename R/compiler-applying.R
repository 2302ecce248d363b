# Which calls of sapply() and its kin are regions of their own. Most are part of a loop or a body.
# But a body is planned at its entry, before the functions that it makes exist, and a script has no
# body at all.

applyingNames <- c(
  "lapply", "sapply", "vapply", "Map", "mapply", "apply", "outer", "Reduce", "Filter", "replicate"
)

isApplyCall <- function(call) is.name(call[[1L]]) && as.character(call[[1L]]) %in% applyingNames

# Whether `call` calls one of the variables in `names`, itself or through a function literal.
# `callbacks` are what callbacksIn() finds in it.
callsAnyOf <- function(call, callbacks, names) {
  called <- c(setdiff(all.names(call), all.vars(call)), callbacks$variables)
  any(called %in% names)
}

# Whether evaluating `code` may leave the function, or a loop, that it is in.
mayLeave <- function(code) {
  jumps <- c("return", "break", "next")
  if (!is.call(code)) {
    return(is.name(code) && as.character(code) %in% jumps)
  }
  !identical(code[[1L]], quote(`function`)) && any(jumps %in% all.names(code)) &&
    any(vapply(as.list(code), mayLeave, NA))
}

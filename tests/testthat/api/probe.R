# Runs in an R of its own: Rscript probe.R LIBRARY PLAN RESULTS. It needs only R's own packages.
paths <- commandArgs(trailingOnly = TRUE)
probes <- dyn.load(paths[[1L]])
invisible(.Call(probes$prepare))
probe <- probes$probe
isExported <- probes$is_exported

methods::setClass("Thing", methods::representation(a = "numeric"))
methods::setClass("Numbers", contains = "numeric")
thing <- methods::new("Thing", a = 1)
classed <- methods::new("Numbers", c(1, 2))
newTable <- function() {
  table <- utils::hashtab()
  utils::sethash(table, "key", c(1, 2))
  table
}

fields <- c(
  "collected", "misused", "type", "length", "rank", "rows", "columns", "number",
  "same", "alive", "written"
)

# What the call did; NULL if it raised an error.
watch <- function(case, allocation = -1L, exposed = 0L, kept = -1L) {
  seen <- tryCatch(
    .Call(probe, case$index, case$codes, case$numbers, allocation, exposed, kept),
    error = function(e) NULL
  )
  if (!is.null(seen)) as.list(`names<-`(seen, fields))
}

# Each case with its arguments protected, and what then survives with each set of `kept`.
observe <- function(routine) {
  lapply(routine$cases, function(case) {
    seen <- watch(case, allocation = 0L)
    if (is.null(seen)) {
      return(NULL)
    }
    # A first call may fill a cache.
    seen$again <- seen$collected && !identical(watch(case, allocation = 0L)$collected, 0)
    seen$after <- lapply(routine$kept, function(set) watch(case, kept = set))
    seen
  })
}

# The first case in which a collection during the call harms an argument that is not protected.
firstHarm <- function(routine, cases) {
  for (case in cases) {
    for (allocation in c(0:5, 8L, 12L, 20L)) {
      seen <- watch(case, allocation, routine$exposed)
      if (is.null(seen)) return(paste("fails on a collected argument in", case$text))
      if (!seen$collected) break
      if (seen$misused) return(paste("uses a collected argument in", case$text))
      if (seen$alive != 255 && routine$keepsArguments) {
        return(paste("lets an argument be collected in", case$text))
      }
    }
  }
  ""
}

# A crash, or a heap that a misuse has spoiled, ends only one fork.
inForks <- function(items, work) {
  parallel::mclapply(items, work, mc.preschedule = FALSE, mc.cores = 2L)
}

plan <- readRDS(paths[[2L]])
plan <- Filter(function(routine) .Call(isExported, routine$cases[[1L]]$index), plan)
invisible(gc())
observed <- inForks(plan, observe)
exposed <- Filter(function(name) plan[[name]]$exposed != 0L, names(plan))
harm <- inForks(`names<-`(exposed, exposed), function(name) {
  allocates <- vapply(observed[[name]], function(seen) isTRUE(seen$collected == 1), NA)
  firstHarm(plan[[name]], utils::head(plan[[name]]$cases[allocates], 6L))
})
saveRDS(list(observed = observed, harm = harm), paths[[3L]])

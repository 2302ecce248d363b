# Closures that are known only as the code runs: methods of many objects, and lists of functions.

newAccount <- function(balance) {
  self <- new.env()
  self$balance <- balance
  self$history <- numeric()
  fee <- 0.5
  count <- 0
  charge <- function(amount) amount + fee
  self$withdraw <- function(amount) {
    self$balance <- self$balance - charge(amount)
    count <<- count + 1
    self$history[count] <- sqrt(self$balance)
    invisible(self)
  }
  self$count <- function() count
  structure(self, class = "Account")
}

newFund <- function(balance) {
  self <- new.env()
  self$balance <- balance
  self$withdraw <- function(amount) self$balance <- self$balance * (1 - amount / 100)
  self$count <- function() 0
  self
}

spend <- function(accounts, n, rate) {
  for (i in seq_len(n)) accounts[[sample.int(length(accounts), 1L)]]$withdraw(i * rate)
}

stateOf <- function(accounts) {
  lapply(accounts, function(it) list(it$balance, it$history, it$count()))
}

# Native code has the callees of `f` built in. It leaves only to have an object's arguments forced.
expectBuiltIn <- function(f, arguments, objects) {
  compiled <- expectLikeR(f, arguments, arguments, arguments)
  failures <- function() sum(summary(compiled)$guards$count)
  before <- failures()
  eagerly(do.call(compiled, arguments))
  testthat::expect_lte(failures() - before, objects)
  testthat::expect_match(summary(compiled)$ir$built, "llvmr_enter_closure", all = FALSE)
}

test_that("the methods of objects in a list are called natively, whichever kind each is", {
  localQuickCode()
  expectBuiltIn(function(n) {
    accounts <- list(newAccount(900), newFund(50), newAccount(800))
    spend(accounts, n, 0.1)
    stateOf(accounts)
  }, list(40), 3)
})

test_that("R finishes a method that has changed its object, and then warns", {
  localQuickCode()
  expectLikeR(function(n) {
    accounts <- list(newAccount(30), newAccount(8))
    spend(accounts, n, 1)
    stateOf(accounts)
  }, list(12), list(12))
})

test_that("changes to objects in an apply function are undone if R must make the call", {
  localQuickCode()
  rounds <- function(accounts, n) {
    for (i in seq_len(n)) left <- sapply(accounts, function(it) it$withdraw(runif(1, 1, 3))$balance)
    left
  }
  compiled <- expectLikeR(function(n) {
    accounts <- list(newAccount(90), newAccount(80), newAccount(8))
    list(rounds(accounts, n), stateOf(accounts))
  }, list(6), list(6), list(6))
  expect_true("sqrt(self$balance)" %in% summary(compiled)$guards$expression)
  expectLikeR(function(keys) {
    seen <- new.env()
    for (i in 1:3) {
      sapply(
        keys, function(key) sqrt(seen[[key]] <- if (is.null(seen[[key]])) 1 else seen[[key]] - 1)
      )
      keys <- c(paste0("new", i), keys)
    }
    as.list(seen)
  }, list(c("a", "b")), list(paste0("key", 1:60)))
})

test_that("functions from factories keep their own variables", {
  localQuickCode()
  counter <- function(by) {
    total <- 0
    function(x) total <<- total + by * x
  }
  expectBuiltIn(function(n) {
    steps <- list(counter(1), counter(10), function(x) -x)
    s <- 0
    for (i in seq_len(n)) for (step in steps) s <- s + step(i)
    s
  }, list(20), 2)
})

test_that("a closure with the same code finds what its own environment hides", {
  localQuickCode()
  make <- function(...) {
    `environment<-`(function(x) sqrt(x) * scale, list2env(list(...), parent = globalenv()))
  }
  withr::defer(rm("scale", envir = globalenv()))
  assign("scale", 3, globalenv())
  run <- function(fs, n) {
    s <- 0
    for (i in seq_len(n)) {
      if (i == 4) fs[[2]] <- make(scale = 100)
      if (i == 6) fs[[3]] <- make(sqrt = abs)
      if (i == 8) fs[[1]] <- exp
      home <- environment(fs[[3]])
      if (i == 2) home$scale <- 7
      for (k in 1:3) s <- s + fs[[k]](i)
    }
    s
  }
  expectLikeR(function(n) run(list(make(), make(), make()), n), list(9), list(9))
})

test_that("a method sees an object that has been put in place of its own", {
  localQuickCode()
  make <- function() {
    state <- list2env(list(n = 0))
    other <- list2env(list(n = 100))
    swap <- function() state <<- other
    list(step = function() {
      swap()
      state$n <- state$n + 1
    })
  }
  run <- function(all) {
    for (i in 1:4) last <- all[[i %% 2 + 1]]$step()
    last
  }
  expectLikeR(function() run(list(make(), make())), list(), list())
})

test_that("a field of an object in a list is assigned in that object", {
  localQuickCode()
  raise <- function(accounts) {
    for (i in seq_along(accounts)) accounts[[i]]$balance <- accounts[[i]]$balance + i
    accounts
  }
  expectLikeR(function() stateOf(raise(list(newFund(1), newFund(2)))), list(), list())
})

test_that("a closure with the same code may have an operator of its own", {
  localQuickCode()
  make <- function(isOdd) {
    if (isOdd) `+` <- function(a, b) a * b * 100
    function(x) x + 2
  }
  fs <- list(make(FALSE), make(TRUE))
  expectLikeR(function() {
    s <- 0
    for (g in fs) s <- s - g(1)
    s
  })
})

# `ir$createX`. Calling a closure is most of the cost of building an instruction, so the method is
# one switch() of copies of the builder functions, with `builder` bound and native() written out.
# This file is read last, when they are all defined.

local({
  inlineNative <- function(code) {
    head <- if (is.call(code)) deparse(code[[1L]])[[1L]] else ""
    switch(head,
      native = bquote(
        if (is.expression(.result <- .(code[[2L]]))) raiseNative(.result) else .result
      ),
      `{` = ,
      invisible = as.call(lapply(as.list(code), inlineNative)),
      code
    )
  }
  package <- topenv()
  # switch() tries its names in order.
  commonest <- c("binOp", "createLoad", "createStore", "createGEP", "createICmp", "createCall")
  functions <- mget(union(commonest, ls(package, pattern = "^(create|[gs]etInsert)")), package)
  isPlain <- function(f) identical(environment(f), package) && names(formals(f))[1L] %in% "builder"
  functions <- Filter(isPlain, functions)
  copies <- lapply(functions, function(f) {
    call("function", as.pairlist(formals(f)[-1L]), inlineNative(body(f)))
  })
  method <- function(x, name) NULL
  body(method, package) <- bquote(splice = TRUE, {
    builder <- x
    switch(name, ..(copies), bindBuilder(builder, name, parent.frame()))
  })
  setMethod("$", "IRBuilder", method, where = package)
})

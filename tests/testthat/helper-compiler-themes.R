# Grammars for random programs on each kind of value, in the notation of helper-compiler-random.R.
# A program uses the common grammar and one or two themes. `variables` are the forms of first
# values. NUMBER is mostly one number, ANY is a value to keep, STEP is a statement, and CHANGE is a
# statement that changes a type. No form doubles a size, so no program needs much memory.

commonGrammar <- list(
  variables = alist(total = one(0, 0L, 0.5), kept = list(), last = NULL, x = DATA, y = DATA),
  leaves = list(
    NUMBER = alist(i, i, k, total, one(1, 2L, 0.5, -1, 3L)),
    TEST = alist(i > 2, k == 1L, i %% 2 == 0, runif(1) < 0.5),
    STEP = alist(total <- total + NUMBER, KEEP)
  ),
  forms = list(
    PLAIN = alist(
      c(1.5, 2, -3, 4), c(4, 1, 3, 2), c(2L, 7L, 1L, 8L), 1:4, runif(4),
      one(c(1, NA, 3, 0), c(NA, 2L, 0L, 5L), c(TRUE, FALSE, TRUE, TRUE), numeric(4))
    ),
    DATA = alist(PLAIN, PLAIN, setNames(PLAIN, c("a", "b", "c", "d"))),
    AT = alist(k, k, 4 - k, one(1L, 2, 3L)),
    NAME = alist(one("a", "b", "c"), c("a", "b", "c")[k], letters[[k]]),
    NUMBER = alist(
      one(`+`, `-`, `*`, `/`, max)(NUMBER, NUMBER), one(x[AT], y[[AT]], length(x), runif(1)),
      if (TEST) NUMBER else NUMBER
    ),
    TEST = alist(isTRUE(NUMBER > NUMBER), one(`&&`, `||`)(TEST, TEST), NUMBER < NUMBER),
    ANY = alist(one(NUMBER, x)),
    KEEP = alist(last <- ANY, kept[[length(kept) + 1L]] <- ANY, kept[[i]] <- ANY),
    CHANGE = alist(one(total <- c(u = 1L), x <- DATA, x[AT] <- one(0.25, NA), names(x) <- NULL)),
    STEP = alist(
      KEEP, KEEP, KEEP, total <- total + NUMBER, if (TEST) STEP, if (i == 3L) CHANGE,
      one(if (TEST) STEP else STEP, for (j in 1:2) STEP, x[AT] <- NUMBER)
    )
  )
)

valueThemes <- list()

valueThemes$attributes <- list(
  variables = alist(u = ADORNED, v = ADORNED, scalar = one(c(a = 2), c(b = 1L), 3, matrix(2))),
  leaves = list(VECTOR = alist(u, u, v, x)),
  forms = list(
    ADORNED = alist(
      setNames(PLAIN, c("a", "b", "c", "d")), setNames(PLAIN, c("c", "a", one("", NA, "a"), "b")),
      ts(PLAIN, start = one(1, 2000), frequency = one(1, 4)), structure(PLAIN, unit = "m"),
      one(array(PLAIN, 4, list(letters[1:4])), matrix(PLAIN, 2, dimnames = list(NULL, 1:2))),
      one(structure(PLAIN, class = "plain"), I(PLAIN), table(c(1, 2, 2, 3, 4)), PLAIN)
    ),
    VECTOR = alist(
      one(`+`, `-`, `*`, `/`, `>`, `&`, pmax)(VECTOR, one(VECTOR, NUMBER, scalar)),
      one(`+`, `^`, `%%`, `==`, pmin)(one(NUMBER, scalar), VECTOR), ifelse(VECTOR > 1, VECTOR, 0),
      one(`-`, `!`, abs, sqrt, exp, round, floor, is.na, cumsum, cummax, rev)(VECTOR),
      one(as.numeric, as.integer, as.vector, unname, unclass, c)(VECTOR), VECTOR[one(4:1, 1:4)]
    ),
    NUMBER = alist(
      VECTOR[AT], u[[AT]], scalar, one(sum, max, mean, length, which.max)(VECTOR),
      one(abs, `-`, floor, exp)(one(u[AT], scalar))
    ),
    ANY = alist(
      VECTOR, VECTOR, one(names, attributes, dim, class, range, sort, diff, t)(VECTOR), u[NAME],
      one(c(a = NUMBER, NUMBER), c(VECTOR, z = NUMBER), c(p = VECTOR), rep(VECTOR, 2)),
      one(which(VECTOR > 1), attr(u, "unit"), names(u)[AT], head(VECTOR, 2), VECTOR[-AT])
    ),
    STEP = alist(
      one(u, v) <- VECTOR, one(u, v)[AT] <- NUMBER, u[[AT]] <- NUMBER, u[] <- VECTOR, v <- u,
      one(scalar <- NUMBER, scalar <- scalar + 1L, names(u)[AT] <- NAME, attr(v, "unit") <- i),
      for (e in VECTOR) total <- total + e
    ),
    CHANGE = alist(u <- ADORNED, one(attributes(u) <- NULL, dim(v) <- c(2, 2), u[i + 2] <- 1))
  )
)

valueThemes$classes <- list(
  variables = alist(
    day = one(.Date(c(0, 10, 10.5, 365)), .Date(c(a = 3L, b = NA, c = 1L, d = 7L))),
    group = one(factor, ordered)(one(c("b", "a", "b", "c"), c("a", NA, "c", "b"))),
    series = ts(PLAIN, start = 2000, frequency = 4), counts = c(a = 0, b = 0, c = 0), spare = NULL
  ),
  forms = list(
    NUMBER = alist(
      as.numeric(day[AT] - day[1]), as.integer(group[AT]), unclass(day)[AT], series[AT],
      counts[group[AT]], one(nlevels(group), frequency(series), sum(series), time(series)[AT])
    ),
    TEST = alist(isTRUE(one(day[AT] < day[AT], group[AT] == NAME, group[AT] != group[AT]))),
    ANY = alist(
      one(day, group, series)[one(AT, -AT, 2:3)], one(day, group, series)[[AT]], day + NUMBER,
      one(max, rev, diff, is.na)(one(day, series)), series * one(NUMBER, series, x), group == NAME,
      one(levels(group)[group[AT]], as.character(group[AT]), group[AT] + 1, group[AT] < "b"),
      one(tabulate(group), group[AT, drop = TRUE], c(day[AT], day[1]), ifelse(TEST, day[1], 0))
    ),
    STEP = alist(
      day[AT] <- day[AT] + NUMBER, group[AT] <- one(NAME, group[AT], "z", NA), day <- day + 1L,
      series[AT] <- NUMBER, counts[group[1]] <- counts[group[1]] + 1,
      spare <- one(day, group, series), for (e in one(day, group, series)) last <- e
    ),
    CHANGE = alist(
      one(day <- unclass(day), levels(group)[1] <- "d", series <- c(series), series[9] <- 1)
    )
  )
)

valueThemes$subscripts <- list(
  variables = alist(z = one(DATA, DATA, as.list(DATA), c(a = "p", b = "q", c = NA, d = "s"))),
  forms = list(
    ODD = alist(0, NA, NA_integer_, i, i + 3, k - 1, -k, 1.9, TRUE, FALSE, NAME, "new", k - 2L),
    PICK = alist(
      ODD, ODD, c(AT, ODD), AT:one(AT, 0, i), -c(AT, one(AT, 0, 9)), seq_len(k - 1), c(NAME, NAME),
      one(c(TRUE, FALSE), c(TRUE, NA), y > NUMBER, rep(TRUE, 5), which(y > 1), order(y)),
      one(NULL, integer(), factor(c("q", "p")), matrix(1:2), c(k, k), c("", NA))
    ),
    NUMBER = alist(sum(x[PICK], na.rm = TRUE), length(z[PICK]), x[one(i, NAME)]),
    ANY = alist(
      one(x, z)[PICK], one(x, z)[ODD], z[PICK][one(1, -1)], z[[one(AT, NAME)]], x[PICK] * NUMBER,
      one(z[], z[PICK, drop = FALSE], head(z, -k), tail(z, k), replace(x, PICK, NUMBER)),
      one(match(NUMBER, x), x %in% y, findInterval(x, c(0, 2, 4)), tabulate(c(k, i)), x %% 0.3)
    ),
    STEP = alist(
      one(x, z)[PICK] <- NUMBER, one(x, z)[ODD] <- NUMBER, x[PICK] <- y[PICK], y <- x[PICK],
      z[[one(AT, i, NAME, "new")]] <- NUMBER, x[NAME] <- x[NAME] + 1, x[-1] <- x[-length(x)],
      one(y <- x, z[length(z) + 1] <- NUMBER, z <- append(z, NUMBER, 1), length(z) <- i)
    ),
    CHANGE = alist(z[AT] <- one("text", 1i, list(1), 0.5))
  )
)

valueThemes$arrays <- list(
  variables = alist(
    m = matrix(one(1:9, 1:9 / 2), 3, dimnames = LABELS), other = matrix(0L, 3, 3),
    cube = array(one(1:27, 0.5), c(3, 3, 3), one(NULL, list(letters[1:3], NULL, letters[1:3]))),
    four = array(1:54, c(3, 1, 3, 6)), five = array(one(1:108, runif(108)), c(3, 2, 3, 2, 3))
  ),
  forms = list(
    LABELS = alist(
      NULL, list(letters[1:3], letters[1:3]), list(NULL, letters[1:3]), list(letters[1:3], NULL),
      list(row = letters[1:3], column = letters[3:1])
    ),
    SOME = alist(AT, AT, AT:AT, -AT, one(NAME, c(NAME, NAME), c(TRUE, FALSE, TRUE), k - 1, NA)),
    CELLS = alist(cbind(AT, AT), cbind(1:3, c(k, one(1, 0, NA), 2)), cbind(NAME, NAME), m > NUMBER),
    NUMBER = alist(
      m[AT, AT], m[[AT, AT]], m[AT, NAME], cube[AT, AT, AT], four[AT, 1, AT, i], m[i],
      five[AT, 2, AT, 1L, AT], sum(one(m[AT, ], cube[, AT, ], five[AT, , , 1, ])), dim(five)[AT]
    ),
    ANY = alist(
      m[SOME, SOME], m[SOME, SOME, drop = one(FALSE, TEST)], one(m[SOME, ], m[, SOME]), m[CELLS],
      one(cube[SOME, , SOME], cube[AT, SOME, AT, drop = FALSE], cube[cbind(AT, 1:2, AT)]),
      one(four[SOME, , AT, ], five[AT, , SOME, 1, AT], five[, 1, AT, 2, , drop = FALSE]),
      one(t, rowSums, colMeans, dimnames, rownames, diag, abs)(m), m * one(other, NUMBER, m[, 1]),
      one(rbind, cbind)(m[AT, ], b = one(NUMBER, m[, AT])), one(aperm(cube), drop(four), cube > k)
    ),
    STEP = alist(
      m[SOME, SOME] <- NUMBER, m[AT, ] <- m[, AT], m[CELLS] <- NUMBER, m[[AT, AT]] <- NUMBER,
      one(other <- m, other[AT, AT] <- NUMBER, m <- m + other, m[] <- t(m), m[, SOME] <- NUMBER),
      one(cube[SOME, AT, SOME] <- NUMBER, cube[, , AT] <- m, m <- cube[, AT, ]),
      one(four[AT, 1, AT, i] <- NUMBER, five[AT, 1, SOME, , AT] <- NUMBER)
    ),
    CHANGE = alist(dimnames(m) <- LABELS, one(m <- rbind(m, 0), colnames(m) <- c("c", "b", "a")))
  )
)

valueThemes$lists <- list(
  variables = alist(
    items = one(list(PLAIN, DATA, PLAIN), list(a = PLAIN, b = 2, c = DATA), rep(list(PLAIN), 3)),
    copy = list(1, 2, 3), item = PLAIN, stack = one(list(), NULL, vector("list", 2))
  ),
  forms = list(
    KEY = alist(AT, AT, AT, NAME),
    ITEM = alist(NUMBER, item, item, x, items[[AT]], c(NUMBER, NUMBER), item * 2L),
    NUMBER = alist(items[[AT]][1], item[AT], sum(items[[KEY]]), length(one(stack, items[[AT]]))),
    TEST = alist(is.null(items[[NAME]]), length(stack) > 1, identical(items, copy)),
    ANY = alist(
      items, item, items[[KEY]], items[one(KEY, -AT, i, AT:AT)], list(item, b = ITEM),
      one(unlist, rev, lengths, names)(one(items, stack)), one(items$a, items[[c(AT, 1)]])
    ),
    STEP = alist(
      items[[KEY]] <- ITEM, items[[AT]][AT] <- NUMBER, item[AT] <- NUMBER, item <- items[[AT]],
      one(copy <- items, items <- copy, copy[[AT]][AT] <- NUMBER, items[1:2] <- items[2:1]),
      `{`(item <- items[[k]], one(item, items[[k]])[AT] <- NUMBER),
      `{`(items[[k]] <- item, one(item, items[[k]])[AT] <- NUMBER),
      `{`(copy <- items, one(copy, items)[[AT]][AT] <- NUMBER),
      one(stack[[length(stack) + 1]] <- ITEM, stack <- c(stack, list(ITEM)), stack[[NAME]] <- ITEM),
      if (length(stack) > 0) one(stack[[length(stack)]] <- NULL, stack <- stack[-1]),
      stack$a <- NULL, for (e in items) `{`(e[1] <- 0, item <- e),
      one(stack[[i]] <- one(ITEM, NULL), stack[i] <- list(NULL), stack[AT:AT] <- one(NULL, NUMBER)),
      for (e in items) one(total <- total + sum(e), items[[AT]][1] <- NUMBER)
    ),
    CHANGE = alist(items[[AT]] <- one(NULL, "a", list(1), items), names(items) <- one(NULL, 1:3))
  )
)

valueThemes$records <- list(
  variables = alist(
    s = one(identity, asRecord)(list(rate = one(2, 2L), v = DATA, x = list(PLAIN, PLAIN, DATA))),
    before = list(rate = 0, v = PLAIN, x = list(1, 2, 3)), part = PLAIN,
    crowd = lapply(1:3, function(id) list(id = id, at = c(0, id), inner = list(hits = 0L)))
  ),
  forms = list(
    RECORD = alist(s, s, before),
    NUMBER = alist(
      RECORD$rate, one(s[["rate"]], s$ra, s[[1]], with(s, rate * k)), RECORD$v[AT],
      RECORD$x[[AT]][1], crowd[[AT]]$at[2], crowd[[AT]]$inner$hits
    ),
    ANY = alist(
      RECORD, RECORD$v, crowd[[AT]], one(s$absent, s[["ra"]], s[["ra", exact = FALSE]], s$x[[AT]]),
      one(s[c("v", "rate")], names(s), modifyList(s, list(rate = NUMBER)), moved(crowd[[AT]], i))
    ),
    STEP = alist(
      RECORD$x[[AT]][one(AT, i)] <- NUMBER, RECORD$v[one(AT, NAME, -AT)] <- NUMBER,
      one(s$rate, s[["rate"]], s$ra, s[[NAME]]) <- NUMBER, one(before <- s, s <- before),
      one(part <- s$v, part <- s$x[[AT]], s$v <- part, s$x[[AT]] <- s$v), part[AT] <- NUMBER,
      `{`(before <- s, RECORD$x[[AT]][AT] <- NUMBER), `{`(part <- s$v, s$v[AT] <- NUMBER),
      one(s$extra <- one(NUMBER, NULL), names(s$v)[AT] <- NAME, s$v[AT] <- s$v[AT] <- NUMBER),
      s$v[AT] <- `{`(one(s$v[1] <- i, before <- s, s <- before), NUMBER),
      s <- list(rate = NUMBER, v = one(part, s$v + 1), x = s$x),
      one(crowd[[AT]]$at[1] <- NUMBER, crowd[[AT]]$inner$hits <- crowd[[AT]]$inner$hits + 1L),
      crowd[[AT]] <- one(crowd[[AT]], moved(crowd[[AT]], NUMBER))
    ),
    CHANGE = alist(s <- rev(s), one(s$rate <- NULL, s <- list2env(s), class(s) <- "logged"))
  )
)

valueThemes$results <- list(
  variables = alist(
    got = outcome(1, 2), held = outcome(0.5, 1L), part = c(a = 1, b = 2), long = as.double(1:9)
  ),
  leaves = list(RESULT = alist(outcome(i, 0.5), outcome(k, i / 2))),
  forms = list(
    RESULT = alist(
      outcome(NUMBER, NUMBER), outcome(NUMBER, NUMBER), list(u = NUMBER, v = PART), one(got, held),
      structure(list(u = NUMBER, v = PART), class = "plain"), Reduce(refine, 1:3, RESULT)
    ),
    PART = alist(RESULT$v, RESULT[[2]], c(a = NUMBER, b = NUMBER), c(k, 2L), part, one(NULL, "a")),
    ENDS = alist(one(1, k, 9, length(long), c(1, 9), c(k, 9), 1:k, seq_len(k - 1L), 9:(6 + k))),
    NUMBER = alist(
      RESULT$u, got$u, held[[1]], sum(RESULT$v), got$v[AT], sum(long[-ENDS]), long[9 - 0:k][2],
      (function(n, sum) if (n < 1) sum else Recall(n - 1, sum + NUMBER))(k, 0)
    ),
    ANY = alist(RESULT, PART, one(rev, unlist, c, names, unclass)(RESULT), long[-ENDS], -(0:k)),
    STEP = alist(
      got <- RESULT, got <- RESULT, held <- got, part <- PART, one(got, held)$u <- NUMBER,
      got$v[AT] <- NUMBER, cat(""), long[-ENDS] <- NUMBER, long[-1] <- long[-9]
    )
  )
)

valueThemes$frames <- list(
  variables = alist(
    d = data.frame(
      a = PLAIN, b = PLAIN, c = 4:1, label = one(identity, factor)(c("a", "b", "a", "c")),
      row.names = one(NULL, NULL, c("a", "b", "c", "d"))
    ),
    old = data.frame(a = 1:4), column = PLAIN
  ),
  forms = list(
    NUMBER = alist(
      d$a[AT], d[AT, one(NAME, AT)], d[[NAME]][AT], d[[AT, NAME]], one(nrow, ncol, length)(d),
      one(sum(d$b), d[AT, ]$b, d[i, "a"], d[NAME, "b"], with(d, a[k] + b[k]), old$a[[AT]])
    ),
    TEST = alist(d$label[AT] == NAME),
    ANY = alist(
      d[one(AT, -AT, d$c > k, 0), ], d[, one(NAME, 1:2)], d[AT, NAME, drop = FALSE], d[NAME],
      one(d, d$label[AT], d[AT, "label"], d$lab, dim(d), rownames(d), d$a * d$b, sapply(d, class))
    ),
    STEP = alist(
      d$a[AT] <- NUMBER, d[one(AT, i), one(NAME, AT)] <- NUMBER, d[[NAME]][AT] <- NUMBER,
      one(old <- d, old$a[AT] <- NUMBER, column <- d$a, column[AT] <- NUMBER),
      `{`(one(old <- d, column <- d$a), one(d$a[AT], d[AT, "a"]) <- NUMBER),
      one(d$b <- one(d$a, x, NUMBER), d$new <- one(d$c * k, NULL), d$label[AT] <- NAME)
    ),
    CHANGE = alist(d <- one(d[-1, ], rbind(d, d[1, ]), as.list(d), d[4:1]), d$a[9] <- 1)
  )
)

valueThemes$environments <- list(
  variables = alist(
    box = list2env(list(a = 1, b = 2L, c = 0.5, v = DATA), new.env(hash = one(TRUE, FALSE))),
    same = list2env(list(a = 0, b = 0, c = 0, v = PLAIN)), cache = new.env(parent = emptyenv()),
    account = newAccount(one(0, 10L)), part = PLAIN
  ),
  forms = list(
    PLACE = alist(box, box, same),
    SLOT = alist(NAME, paste0("key", one(k, i)), as.character(k)),
    NUMBER = alist(
      PLACE$a, PLACE[[NAME]], PLACE$v[AT], get(NAME, envir = PLACE), length(cache),
      get0(SLOT, cache, ifnotfound = 0), account$balance, account$deposit(NUMBER)$balance
    ),
    TEST = alist(
      exists(SLOT, envir = one(cache, box), inherits = one(FALSE, TRUE)), is.null(cache[[SLOT]]),
      identical(box, same)
    ),
    ANY = alist(
      one(PLACE$v, cache[[SLOT]], box$absent, account$history),
      one(ls, as.list, names)(one(cache, box)),
      one(mget(c("a", "v"), PLACE), get(SLOT, cache), list2env(list(a = NUMBER), parent = box))
    ),
    STEP = alist(
      PLACE$a <- PLACE$a + NUMBER, PLACE[[NAME]] <- NUMBER, PLACE$v[one(AT, i)] <- NUMBER,
      one(same <- box, box$self <- box, part <- box$v, box$v <- part, same$v <- box$v),
      `{`(same <- box, same$a <- NUMBER, total <- total + box$a), part[AT] <- NUMBER,
      `{`(part <- box$v, box$v[AT] <- NUMBER), assign(SLOT, NUMBER, envir = cache),
      cache[[SLOT]] <- one(NUMBER, part, c(cache[["a"]], i), NULL),
      one(rm(list = SLOT, envir = cache), raise(PLACE, NUMBER), local(a <- a + 1, box)),
      one(account$deposit(NUMBER), account$deposit(1)$deposit(k), account$balance <- NUMBER),
      `{`(same <- environment(), a <- b <- c <- i, v <- x, same$total <- NUMBER),
      if (i == 3L) CHANGE
    ),
    CHANGE = alist(
      lockBinding(one("a", "v"), box), lockEnvironment(one(box, cache), one(FALSE, TRUE)),
      `{`(rm("a", envir = box), makeActiveBinding("a", ticking, box)),
      delayedAssign("a", noted(7), assign.env = box),
      one(class(box) <- "logged", box <- as.list(box))
    )
  )
)

valueThemes$closures <- list(
  variables = alist(
    tick = newCounter(one(0, 0L)), tock = newCounter(10), pile = newStack(),
    g = one(adder(2), abs, function(value) value * 2), made = lapply(1:3, adder)
  ),
  forms = list(
    FUNCTION = alist(
      g, g, made[[AT]], one(adder, lazyAdder)(NUMBER), one(abs, floor, `-`, noted, tick),
      function(value) value + NUMBER, function(value) total <<- total + value, compose(g, abs)
    ),
    NUMBER = alist(
      one(tick, tock)(), tick(by = NUMBER), g(NUMBER), made[[AT]](NUMBER), twice(FUNCTION, NUMBER),
      one(pile$size(), environment(tick)$count, sumOf(NUMBER, NUMBER), (function(a = k) a * i)())
    ),
    ANY = alist(FUNCTION, one(pile$pop(), pile$all(), passOn(c, a = NUMBER, NUMBER), g(x))),
    STEP = alist(
      one(tock <- tick, tick <- newCounter(NUMBER), environment(tock)$count <- NUMBER), tick(),
      g <- one(adder(NUMBER), lazyAdder(one(i, total)), made[[AT]]), pile$push(one(NUMBER, x)),
      made[[AT]] <- one(adder(i), lazyAdder(i), function(value) value + i),
      (function(at) x[at] <<- NUMBER)(AT), x <- (function(v) `{`(v[AT] <- NUMBER, v))(one(x, y)),
      x[AT] <- (function() `{`(one(y <<- x, x[1] <<- i), NUMBER))()
    ),
    CHANGE = alist(g <- one(sqrt, function(value) c(a = 1L)), adder <- lazyAdder)
  )
)

valueThemes$agents <- list(
  variables = alist(
    herd = lapply(1:3, newAgent), mixed = list(newAgent(1), newTally(), newAgent(0.5)),
    hooks = list(newCounter(0), adder(2), newAgent(2)$eat)
  ),
  forms = list(
    AGENT = alist(herd[[AT]], herd[[AT]], mixed[[AT]], herd[[sample.int(3L, 1L)]]),
    NUMBER = alist(
      AGENT$eat(NUMBER), AGENT$energy, AGENT$meals(), hooks[[AT]](NUMBER), AGENT$meet(AGENT),
      sum(sapply(one(herd, mixed), function(it) it$eat(NUMBER))), try(AGENT$eat(-9), TRUE)[1] == 0
    ),
    ANY = alist(AGENT$log, lapply(hooks, function(hook) hook(NUMBER))),
    STEP = alist(
      AGENT$eat(NUMBER), for (it in one(herd, mixed)) it$eat(NUMBER), AGENT$meet(AGENT),
      for (hook in hooks) total <- total + hook(NUMBER), one(herd, mixed)[[AT]]$energy <- NUMBER,
      one(herd, mixed)[[AT]] <- AGENT, suppressWarnings(AGENT$eat(NUMBER))
    ),
    CHANGE = alist(
      herd[[AT]]$eat <- one(abs, adder(1)), herd[[AT]] <- newTally(),
      assign(one("sqrt", "self", "meals"), one(abs, mixed[[2]]), environment(herd[[1]]$meet)),
      one(lockBinding("energy", herd[[2]]), hooks[[AT]] <- one(sqrt, "abs"))
    )
  )
)

valueThemes$arguments <- list(
  variables = alist(rates = one(c(a = 2, k = 5), list(a = 1L, total = 3), c(b = 0.5))),
  forms = list(
    NUMBER = alist(
      secondFirst(NUMBER, NUMBER), perhaps(TEST, NUMBER), relay(secondFirst, NUMBER, b = NUMBER),
      one(byDefault(NUMBER), byDefault(NUMBER, NUMBER), byDefault(NUMBER, step = NUMBER)),
      relay(one(sum, max, mean), x, na.rm = TRUE), afterCounting(one(count, NUMBER)),
      one(asks(NUMBER), asks(NUMBER, total), relay(asks, NUMBER), asks(k, i)),
      centre(x, one("mean", "max", "me", NULL)), centre(y), dnorm(NUMBER, NUMBER),
      with(one(as.list(c(rates, b = 1)), as.list(c(x, rates)), as.list(rates)), a * k + total)
    ),
    ANY = alist(
      one(Filter, Find, Position)(function(it) it > NUMBER, one(x, as.list(y))),
      cbind(NUMBER, NUMBER), relay(c, p = NUMBER, x), weighted.mean(x, y), prop.table(x),
      Reduce(`-`, x, right = TRUE), mapply(secondFirst, x, MoreArgs = list(b = NUMBER)),
      replicate(2, c(u = NUMBER, v = 1)), sapply(x, function(it) c(n = it * NUMBER))
    )
  )
)

valueThemes$objects <- list(
  variables = alist(
    shape = SHAPE, shapes = list(SHAPE, SHAPE, SHAPE), price = money(one(5, 2L, PLAIN)),
    logged = structure(one(PLAIN, list(a = 1, b = 2, c = 3)), class = "logged")
  ),
  forms = list(
    SHAPE = alist(
      newShape(one("square", "circle", c("tile", "square"), "unknown"), one(2, 3L, 0.5)),
      newShape(one("square", "circle"), 1), one(2, 3L, matrix(1:4, 2))
    ),
    PRICE = alist(price, price, money(NUMBER), price + money(1), price * NUMBER, NUMBER * price),
    NUMBER = alist(
      area(one(shape, shapes[[AT]], NUMBER)), area(shapes[[AT]], scale = NUMBER), logged[[AT]],
      length(logged), unclass(PRICE)[1]
    ),
    TEST = alist(inherits(shapes[[AT]], "square"), isTRUE(one(`<`, `==`)(PRICE, PRICE))),
    ANY = alist(
      one(`+`, `-`, `>`)(PRICE, one(PRICE, NUMBER, logged)), one(`-`, abs, sqrt, max)(PRICE),
      one(logged[AT], logged$a, price[1], class(shape), as.character(price), sapply(shapes, area))
    ),
    STEP = alist(
      price <- PRICE, shape <- one(shapes[[AT]], grow(shape, NUMBER)), size(shape) <- NUMBER,
      shapes[[AT]] <- one(shape, grow(shapes[[AT]], NUMBER)), size(shapes[[AT]]) <- NUMBER,
      one(logged[AT] <- NUMBER, logged[[AT]] <- NUMBER), if (i == 3L) CHANGE,
      for (e in shapes) total <- total + area(e)
    ),
    CHANGE = alist(
      area.square <- function(shape, ...) -1, # nolint: object_name_linter.
      area.unknown <<- function(shape, ...) 7L, # nolint: object_name_linter.
      one(class(shape) <- "circle", price <- unclass(price), `*.money` <- function(e1, e2) e1)
    )
  )
)

valueThemes$functionals <- list(
  variables = alist(
    grid = matrix(one(1:6, 1:6 / 4), 2, dimnames = one(NULL, list(c("a", "b"), NULL))),
    items = one(list(1, 2L, 3), list(a = 1:2, b = c(p = 0.5, q = 1), c = 3:4))
  ),
  forms = list(
    OVER = alist(x, x, 1:3, seq_len(k - 1), seq_along(x), items),
    EFFECT = alist(
      total <<- total + 1, x[AT] <<- NUMBER, count <<- count + 1, kept[[length(kept) + 1]] <<- e,
      if (TEST) warning("odd"), if (i > 3 && TEST) stop("failed"), if (TEST) return(0L), e[1] <- 0
    ),
    RESULT = alist(
      e * NUMBER, sum(e) + NUMBER, sum(e) + rnorm(1), e > 1, if (TEST) 1L else 0.5,
      one(c(low = min(e), high = NUMBER), seq_len(k), NULL, list(e), "a", function() e, e)
    ),
    UNARY = alist(
      function(e) RESULT, function(e) `{`(EFFECT, RESULT), function(e) `{`(EFFECT, sum(e) / 2),
      one(sum, sqrt, length, "max", noted, range)
    ),
    BINARY = alist(
      function(e, b) e + b * NUMBER, function(e, b) `{`(EFFECT, e - b), one(`+`, "*", pmax)
    ),
    NUMBER = alist(
      sum(vapply(OVER, function(e) `{`(EFFECT, sum(e) / 2), 0)), Reduce(BINARY, x, NUMBER),
      do.call(one(sum, "max"), list(NUMBER, NUMBER))
    ),
    ANY = alist(
      one(lapply, sapply)(OVER, UNARY), sapply(OVER, UNARY), sapply(OVER, BINARY, NUMBER),
      vapply(OVER, UNARY, one(numeric(1), numeric(1), integer(1), NA, c(a = 0, b = 0))),
      one(sapply(c("a", "b"), nchar, USE.NAMES = TEST), sapply(OVER, UNARY, simplify = FALSE)),
      one(Map, mapply)(BINARY, OVER, one(y, NUMBER, 1:2)), apply(grid, one(1, 2, c(1, 2)), UNARY),
      Reduce(BINARY, OVER, accumulate = one(TRUE, FALSE), right = one(FALSE, FALSE, TRUE)),
      outer(one(x, 1:2), y, BINARY), replicate(one(k, k - 1), one(runif(1), rnorm(2), NUMBER)),
      one(do.call(one(rbind, cbind, c), items), do.call(BINARY, list(NUMBER, b = NUMBER))),
      one(Filter, Find, Position)(function(e) isTRUE(e[1] > NUMBER), OVER)
    ),
    STEP = alist(
      KEEP, KEEP, x <- sapply(x, function(e) e + NUMBER), lapply(OVER, function(e) EFFECT),
      items <- lapply(items, function(e) `{`(e[1] <- NUMBER, e))
    ),
    CHANGE = alist(items[[AT]] <- one(TRUE, 1:3), sapply <- lapply)
  )
)

valueThemes$conditions <- list(
  forms = list(
    RISK = alist(
      if (TEST) stop("at ", i) else NUMBER, `{`(if (TEST) warning("odd"), NUMBER), sqrt(2 - i),
      `{`(x[AT] <- NUMBER, x[[i + 1]]), checked(NUMBER), .Machine$integer.max - 2L + i,
      `{`(if (TEST) message("note"), NUMBER),
      `{`(if (TEST) stop(errorCondition("own", class = "own")), 1)
    ),
    NUMBER = alist(
      tryCatch(RISK, error = function(e) NUMBER), tryCatch(RISK, condition = function(e) -1L),
      tryCatch(RISK, warning = function(w) total <<- 0, error = function(e) NA, finally = STEP),
      one(suppressWarnings(sqrt(2 - i)), cleaningUp(NUMBER))
    ),
    ANY = alist(
      tryCatch(RISK, own = class, condition = one(conditionMessage, conditionCall)),
      try(one(RISK, cleaningUp(RISK)), silent = TRUE),
      withCallingHandlers(one(sqrt(2 - i), x + 1:3), warning = function(w) x[AT] <<- total)
    ),
    STEP = alist(
      tryCatch(`{`(STEP, RISK, STEP), error = function(e) count <<- count + 1),
      tryCatch(if (TEST) one(next, break), finally = total <- total + 1),
      try(for (j in 1:3) total <- total + RISK, silent = TRUE)
    )
  )
)

valueThemes$strings <- list(
  variables = alist(
    word = TEXT, words = one(c(TEXT, TEXT, TEXT), c(a = TEXT, b = TEXT, c = TEXT)), seen = integer()
  ),
  leaves = list(STRING = alist(word, word, words[AT], words[[AT]], TEXT)),
  forms = list(
    TEXT = alist(
      "a", "b", "abc", "hello world", one("", "NA", "12", NA_character_),
      one(encoded("UTF-8"), encoded("latin1"), "\u4e2d\u6587", "\U{1f600}b"),
      one(encoded("UTF-8"), encoded("latin1"), encoded("unknown"), encoded("bytes"), "a\xff")
    ),
    STRING = alist(
      one(paste, paste0)(STRING, one(TEXT, i, k / 2, 1e5 * k, TEST, NULL)), substr(STRING, AT, AT),
      substr(STRING, one(0, k, i), one(i, 100L, NA)), paste(TEXT, STRING, sep = one("", "-", TEXT)),
      one(toupper, enc2utf8, trimws)(STRING), if (TEST) STRING else STRING,
      one(as.character(i), intToUtf8(one(96, 230) + 1:k), sprintf("%s:%d", STRING, i), letters[i])
    ),
    NUMBER = alist(
      nchar(STRING), nchar(STRING, one("bytes", "chars")), sum(utf8ToInt(STRING)),
      switch(STRING, a = , b = NUMBER, abc = 2L, `NA` = 3, NUMBER), match(STRING, words, 0L)
    ),
    TEST = alist(
      isTRUE(one(`==`, `!=`, `<`)(STRING, STRING)), STRING %in% words, identical(STRING, STRING),
      one(is.na, nzchar)(STRING)
    ),
    ANY = alist(
      STRING, STRING, one(`==`, `!=`)(one(words, STRING), one(STRING, i)), utf8ToInt(STRING),
      one(nchar, rev, unique, is.na)(words), paste(words, one(1:3, TEXT), collapse = one(NULL, "")),
      one(strsplit(STRING, "")[[1]], substring(STRING, 1:2, 2:3), startsWith(STRING, TEXT)),
      one(switch(STRING, a = 1, b = "two"), c(STRING, i), seen[STRING], as.integer(STRING))
    ),
    STEP = alist(
      word <- STRING, words[one(AT, i, NAME)] <- STRING, substr(word, AT, AT) <- TEXT,
      seen[one(word, STRING)] <- i, for (e in words) total <- total + (e == word),
      for (e in strsplit(word, "")[[1]]) last <- switch(e, a = , l = i, paste0(e, k))
    ),
    CHANGE = alist(word <- one(i, words, character()), words <- one(factor, as.list)(words))
  )
)

valueThemes$complex <- list(
  variables = alist(w = POINT, ws = one(c(POINT, POINT, POINT), c(a = 1i, b = POINT, c = 2))),
  leaves = list(COMPLEX = alist(w, w, ws[AT], POINT)),
  forms = list(
    POINT = alist(
      1i, 0.5 - 0.25i, -1.1 + 0.3i, complex(real = runif(1), imaginary = 2),
      one(0i, NA_complex_, complex(real = Inf, imaginary = 1), 1e200 + 1e-200i)
    ),
    COMPLEX = alist(
      one(`+`, `-`, `*`, `/`)(COMPLEX, one(COMPLEX, COMPLEX, NUMBER)), NUMBER / COMPLEX,
      COMPLEX^one(2, 3L, -1, 0, k, 0.5, 1i), one(`-`, Conj, sqrt, exp)(COMPLEX),
      one(complex(real = NUMBER, imaginary = NUMBER), as.complex(NUMBER), sum(ws), prod(ws))
    ),
    NUMBER = alist(one(Re, Im, Mod, abs, Arg)(COMPLEX)),
    TEST = alist(isTRUE(COMPLEX == COMPLEX), is.na(COMPLEX)),
    ANY = alist(COMPLEX, ws * COMPLEX, one(Mod, cumsum, mean, as.numeric)(ws), c(NUMBER, COMPLEX)),
    STEP = alist(w <- COMPLEX, ws[one(AT, i)] <- one(COMPLEX, NUMBER), ws <- ws * ws + COMPLEX),
    CHANGE = alist(w <- Re(w), x[AT] <- w)
  )
)

valueThemes$raw <- list(
  variables = alist(bytes = one(raw(4), charToRaw("llvm"), as.raw(c(255, 0, 128))), spare = NULL),
  leaves = list(
    BYTE = alist(bytes[AT], bytes[[AT]], as.raw(i), bytes[i]),
    BITS = alist(i, k, 255L, one(-1L, 65535, NA_integer_, 2147483647L))
  ),
  forms = list(
    BYTE = alist(one(xor, `&`, `|`)(BYTE, BYTE), !BYTE, as.raw(BITS), rawShift(BYTE, k - 2L)),
    BITS = alist(
      one(bitwAnd, bitwOr, bitwXor)(BITS, BITS), bitwNot(BITS), as.integer(BYTE),
      one(bitwShiftL, bitwShiftR)(BITS, one(k, 8L, 31L, 32L))
    ),
    NUMBER = alist(BITS, sum(as.integer(bytes))),
    TEST = alist(one(`==`, `<`)(BYTE, one(BYTE, i))),
    ANY = alist(BYTE, BITS, one(rev, as.numeric, `!`)(bytes), xor(bytes, BYTE), c(BYTE, i)),
    STEP = alist(bytes[one(AT, i + 1)] <- BYTE, spare <- bytes, for (e in bytes) last <- e),
    CHANGE = alist(bytes <- as.integer(bytes), bytes[AT] <- 1)
  )
)

valueThemes$algebra <- list(
  variables = alist(
    p = one(diag(3) + 0.25, matrix(runif(9), 3) + diag(2, 3), matrix(c(4L, 1:7, 20L), 3)),
    q = matrix(c(2, 1, 0, 1, 3, 1, 0, 1, 4), 3, dimnames = one(NULL, list(1:3, letters[1:3]))),
    h = one(c(1, 2, 0.5), 1:3, c(a = 0.1, b = -1, c = 3))
  ),
  leaves = list(SQUARE = alist(p, p, q), COLUMN = alist(h, h, p[, AT], q[AT, ])),
  forms = list(
    SQUARE = alist(
      SQUARE %*% SQUARE, one(t, crossprod, tcrossprod, solve)(SQUARE), SQUARE + diag(one(3, h)),
      one(outer, tcrossprod, `%o%`)(COLUMN, COLUMN), chol(one(q, crossprod(SQUARE) + diag(3))),
      one(SQUARE * NUMBER, SQUARE - SQUARE, COLUMN %*% t(COLUMN), solve(SQUARE, SQUARE))
    ),
    COLUMN = alist(
      one(drop, c, as.vector)(SQUARE %*% COLUMN), solve(SQUARE, COLUMN), diag(SQUARE),
      one(backsolve, forwardsolve)(q, COLUMN)
    ),
    NUMBER = alist(
      drop(COLUMN %*% COLUMN), sum(diag(SQUARE)), det(SQUARE), SQUARE[AT, AT], crossprod(COLUMN)[1]
    ),
    ANY = alist(
      SQUARE, COLUMN, one(`%*%`, crossprod)(one(SQUARE, COLUMN), one(SQUARE, COLUMN)),
      one(t(COLUMN) %*% SQUARE %*% COLUMN, p[1:2, ] %*% SQUARE, diag(k), chol2inv(chol(q)))
    ),
    STEP = alist(
      p <- SQUARE, h <- COLUMN, p[AT, AT] <- NUMBER, diag(p) <- one(NUMBER, h), p[, AT] <- COLUMN
    ),
    CHANGE = alist(p[AT, ] <- one(0, NA, Inf), q[AT, AT] <- -1, h <- matrix(h))
  )
)

valueThemes$trees <- list(
  variables = alist(
    tree = one(NULL, buildTree(2, 1), buildTree(3, 4L)), branch = buildTree(2, 0.5), chain = NULL
  ),
  forms = list(
    TREE = alist(tree, tree, branch, tree$left, branch[["right"]], buildTree(AT, one(i, 0.5))),
    NUMBER = alist(one(sumTree, depthOf, countLeaves)(TREE), sum(TREE$key), sumChain(chain)),
    TEST = alist(is.null(TREE), identical(TREE, TREE)),
    ANY = alist(TREE, one(inOrder, mirrored, unlist)(TREE), mapTree(TREE, one(sqrt, noted))),
    STEP = alist(
      tree <- insertKey(tree, one(i, k, runif(1))), one(tree, branch) <- TREE,
      one(tree$key, tree$left$key, branch$right$left$key) <- NUMBER, tree$right <- one(NULL, TREE),
      chain <- one(list(head = NUMBER, tail = chain), list(head = i, tail = chain), chain$tail),
      `{`(branch <- tree, while (!is.null(branch$left)) branch <- branch$left, branch$key <- i)
    ),
    CHANGE = alist(tree$key <- one(NA, 1:2, "a"))
  )
)

# The functions that the themes call. They are made afresh for each call of a program.
themeWorld <- compiler::compile(quote({
  newAgent <- function(energy) {
    self <- list2env(list(energy = energy, log = numeric()), parent = emptyenv())
    meals <- 0L
    self$eat <- function(food) {
      meals <<- meals + 1L
      self$energy <- self$energy + food
      self$log[meals] <- sqrt(self$energy)
      self$energy
    }
    self$meet <- function(other) other$eat(1) - self$eat(-1)
    self$meals <- function() meals
    self
  }
  newTally <- function() {
    seen <- c(0, 0)
    eat <- function(food) seen[1 + (food > 1)] <<- seen[2] + food
    list(
      eat = eat, meet = function(other) eat(other$energy), meals = function() sum(seen), energy = 1
    )
  }
  secondFirst <- function(a, b) b - runif(1) * a
  perhaps <- function(wanted, value) if (wanted) value else 0
  relay <- function(f, ...) f(...)
  byDefault <- function(a, size = a * 2, step = -1) {
    a <- a + runif(1)
    if (a > 1) sqrt(size + step) else step
  }
  afterCounting <- function(value) {
    count <<- count + 1
    value
  }
  asks <- function(a, b = 2) if (missing(b)) -a else a * b
  centre <- function(v, type = c("mean", "max")) {
    switch(match.arg(type), mean = mean(v), max = max(v))
  }
  count <- 0
  noted <- function(value) `{`(count <<- count + 1, value)
  ticking <- function(value) count <<- count + if (missing(value)) 1 else 100
  checked <- function(value) `{`(stopifnot(value < 3), value)
  cleaningUp <- function(value) `{`(on.exit(count <<- count + 1), value)
  encoded <- function(encoding) {
    text <- if (encoding == "latin1") "caf\xe9" else "caf\xc3\xa9"
    `Encoding<-`(text, encoding)
  }

  asRecord <- function(fields) structure(fields, class = "record")
  moved <- function(body, by) `{`(body$at[1] <- body$at[1] + by, body)
  raise <- function(place, by) place$a <- place$a + by
  newAccount <- function(balance) {
    self <- structure(new.env(), class = "account")
    self$balance <- balance
    self$deposit <- function(amount) {
      self$history[length(self$history) + 1] <- self$balance <- self$balance + amount
      invisible(self)
    }
    self
  }

  newCounter <- function(count) function(by = 1L) count <<- count + by
  adder <- function(by) `{`(force(by), function(value) value + by)
  lazyAdder <- function(by) function(value) value + by
  compose <- function(f, g) function(...) g(f(...))
  twice <- function(f, value) f(f(value))
  sumOf <- function(...) sum(...) + ...length() + ..1
  passOn <- function(f, ...) f(...)
  newStack <- function() {
    items <- list()
    list(
      push = function(item) items[[length(items) + 1L]] <<- item,
      pop = function() {
        top <- items[length(items)]
        items[length(items)] <<- NULL
        top
      },
      size = function() length(items), all = function() items
    )
  }

  # nolint start: object_name_linter.
  newShape <- function(class, size) structure(list(size = size), class = class)
  area <- function(shape, ...) UseMethod("area")
  area.default <- function(shape, ...) 0L
  area.numeric <- function(shape, scale = 1, ...) shape[1] * scale
  area.matrix <- function(shape, ...) nrow(shape)
  area.square <- function(shape, scale = 1, ...) shape$size^2 * scale
  area.circle <- function(shape, ...) noted(pi * shape$size^2)
  area.tile <- function(shape, ...) `{`(shape$size <- 100, NextMethod() + 1)
  grow <- function(shape, by) UseMethod("grow")
  grow.default <- function(shape, by) `{`(size(shape) <- by, shape)
  grow.circle <- function(shape, by) newShape("square", shape$size + by)
  `size<-` <- function(shape, value) `{`(shape[[1]] <- value, shape)
  money <- function(amount) structure(amount, class = "money")
  `+.money` <- function(e1, e2) money(unclass(e1) + unclass(e2) + 0.5)
  Ops.money <- function(e1, e2) {
    if (nargs() == 1L) return(money(0))
    switch(.Generic, `*` = money(unclass(e1) * unclass(e2)), noted(NextMethod()))
  }
  Math.money <- function(x, ...) get(.Generic)(unclass(x) + 1)
  as.character.money <- function(x, ...) "some money"
  Ops.logged <- function(e1, e2) noted(0)
  length.logged <- function(x) noted(3L)
  `[.logged` <- function(x, i) noted(NextMethod())
  `[[.logged` <- `$.logged` <- function(x, i) noted(.subset2(x, i))
  `[<-.logged` <- function(x, i, value) `{`(value <- noted(value) + 1, NextMethod())
  `$<-.logged` <- function(x, name, value) noted(NextMethod())
  # nolint end

  outcome <- function(a, b) list(u = a + b, v = c(a = a[[1]], b = b[[1]]))
  refine <- function(result, by) outcome(result$u, by)

  buildTree <- function(depth, key) {
    if (depth == 0) return(NULL)
    list(key = key, left = buildTree(depth - 1, key - 1L), right = buildTree(depth - 1, key * 2L))
  }
  insertKey <- function(node, key) {
    if (is.null(node$key)) return(list(key = key, left = NULL, right = NULL))
    side <- if (key < node$key) "left" else "right"
    node[[side]] <- insertKey(node[[side]], key)
    node
  }
  mapTree <- function(node, f) {
    if (is.null(node$key)) return(node)
    node$key <- f(node$key)
    node$left <- mapTree(node$left, f)
    node$right <- mapTree(node$right, f)
    node
  }
  mirrored <- function(node) {
    if (!is.null(node)) list(key = node$key, left = mirrored(node$right), right = node$left)
  }
  sumTree <- function(node) {
    if (is.null(node$key)) 0L else node$key + sumTree(node$left) + sumTree(node$right)
  }
  depthOf <- function(node) {
    if (is.null(node)) 0 else 1 + max(depthOf(node$left), depthOf(node$right))
  }
  inOrder <- function(node) if (!is.null(node)) c(inOrder(node$left), node$key, inOrder(node$right))
  countLeaves <- function(node) if (is.list(node)) sum(vapply(node, countLeaves, 0)) else 1
  sumChain <- function(link) if (is.null(link)) 0 else link$head + sumChain(link$tail)
}))

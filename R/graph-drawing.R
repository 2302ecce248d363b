# A layered drawing of a directed graph, in base graphics. See graphs.R for what a graph is.

mostNodesDrawn <- 1000L
mostBendsDrawn <- 50000L

# Nodes in reverse postorder, in which only the edges that close a cycle lead backwards.
forwardOrder <- function(count, from, to) {
  targets <- split(to, factor(from, seq_len(count)))
  isSeen <- logical(count)
  order <- integer()
  for (root in c(setdiff(seq_len(count), to), seq_len(count))) {
    path <- root[!isSeen[[root]]]
    while (length(path) > 0L) {
      node <- path[[1L]]
      isSeen[[node]] <- TRUE
      unseen <- targets[[node]][!isSeen[targets[[node]]]]
      if (length(unseen) == 0L) order <- c(node, order)
      path <- if (length(unseen) == 0L) path[-1L] else c(unseen[[1L]], path)
    }
  }
  order
}

# The layer of each node, and the `routes` of the edges. An edge gets a node of its own, a bend, in
# each layer that it passes, so that it goes round the real ones.
assignLayers <- function(count, from, to) {
  order <- forwardOrder(count, from, to)
  isBack <- match(from, order) > match(to, order)
  upper <- ifelse(isBack, to, from)
  lower <- ifelse(isBack, from, to)
  layer <- integer(count)
  for (node in order) layer[[node]] <- max(0L, layer[upper[lower == node]]) + 1L
  bends <- layer[lower] - layer[upper] - 1L
  if (sum(bends) > mostBendsDrawn) refuseDrawing()
  route <- function(upper, lower, before, bends, isBack) {
    nodes <- c(upper, count + before + seq_len(bends), lower)
    if (isBack) rev(nodes) else nodes
  }
  list(
    layer = c(layer, rep(layer[upper], bends) + sequence(bends)), isBack = isBack,
    routes = Map(route, upper, lower, cumsum(bends) - bends, bends, isBack)
  )
}

# Positions across the layers: each node moves towards its neighbours, keeping clear of the others.
spreadLayers <- function(layer, routes, breadth) {
  ends <- unlist(lapply(routes, `[`, -1L))
  starts <- unlist(lapply(routes, function(route) route[-length(route)]))
  neighbours <- split(as.integer(c(ends, starts)), factor(c(starts, ends), seq_along(layer)))
  rows <- split(seq_along(layer), layer)
  position <- numeric(length(layer))
  for (direction in c(1L, -1L, 1L, -1L, 1L)) {
    for (row in if (direction > 0L) rows else rev(rows)) {
      wanted <- vapply(row, function(node) {
        guides <- neighbours[[node]][layer[neighbours[[node]]] == layer[[node]] - direction]
        mean(position[if (length(guides) > 0L) guides else node])
      }, 0)
      row <- row[order(wanted)]
      packed <- cumsum(breadth[row]) - breadth[row] / 2
      # The nearest positions that leave room for each node are an isotonic regression.
      position[row] <- packed + stats::isoreg(sort(wanted) - packed)$yf
    }
  }
  position
}

refuseDrawing <- function() {
  abortLLVM("LLVMLimitError", "The graph is too large to draw; give toDOT() of it to Graphviz.")
}

# Layers go down the page or, `sideways`, to the right. Sizes are in inches at full-size text.
drawGraph <- function(graph, main, sideways = FALSE, ...) {
  count <- length(graph$nodes)
  if (count == 0L) abortLLVM("LLVMArgumentError", "There is nothing to draw: `x` has no code.")
  if (count > mostNodesDrawn) refuseDrawing()
  isLoop <- graph$from == graph$to
  pair <- paste(graph$from, graph$to)
  isDrawn <- !isLoop & !duplicated(pair)
  notes <- vapply(split(graph$notes, pair), function(all) toString(unique(all), 20L), "")[pair]
  layers <- assignLayers(count, graph$from[isDrawn], graph$to[isDrawn])

  previous <- graphics::par(mar = c(0.5, 0.5, 2, 0.5), family = "mono", xpd = NA)
  on.exit(graphics::par(previous))
  graphics::plot.new()
  labels <- gsub("([^\n]{70})[^\n]{4,}", "\\1...", graph$nodes)
  size <- cbind(graphics::strwidth(labels, "inches"), graphics::strheight(labels, "inches")) + 0.16
  size <- rbind(size, matrix(0, length(layers$layer) - count, 2L))
  along <- if (sideways) 1L else 2L
  depth <- as.vector(tapply(size[, along], layers$layer, max))
  gap <- if (sideways) c(along = 0.9, across = 0.08) else c(along = 0.45, across = 0.4)
  centre <- size
  centre[, along] <- (cumsum(depth + gap[["along"]]) - depth / 2)[layers$layer]
  centre[, -along] <- spreadLayers(layers$layer, layers$routes, size[, -along] + gap[["across"]])

  low <- centre - size / 2
  high <- centre + size / 2
  scale <- fitWindow(apply(low, 2L, min) - 0.25, apply(high, 2L, max) + 0.25)
  graphics::title(main, family = "")

  for (edge in seq_along(layers$routes)) {
    route <- layers$routes[[edge]]
    points <- edgePoints(
      route, centre, size, depth[layers$layer[route]], along, layers$isBack[[edge]]
    )
    drawEdge(points, notes[isDrawn][[edge]], layers$isBack[[edge]], scale)
  }
  for (edge in which(isLoop & !duplicated(pair))) {
    side <- centre[graph$from[[edge]], ] + c(size[graph$from[[edge]], 1L] / 2, 0)
    points <- cbind(side[[1L]] + c(0, 0.18, 0.18, 0), side[[2L]] + c(1, 1, -1, -1) * 0.07)
    drawEdge(points, "", TRUE, scale)
  }
  real <- seq_len(count)
  graphics::rect(
    low[real, 1L], low[real, 2L], high[real, 1L], high[real, 2L],
    col = ifelse(graph$external, "white", "grey93"),
    border = ifelse(graph$external, "grey60", "grey20")
  )
  # Some devices round the size of text to whole points.
  cex <- max(1, floor(scale * graphics::par("ps"))) / graphics::par("ps")
  style <- utils::modifyList(list(adj = c(0, 0.5), cex = cex), list(...))
  do.call(graphics::text, c(list(low[real, 1L] + 0.08, centre[real, 2L], labels), style))
}

# Centres a box in the plot, shrunk if need be, with y going down. Gives the scale.
fitWindow <- function(low, high) {
  scale <- min(1, graphics::par("pin") / (high - low))
  limits <- (low + high) / 2 + outer(graphics::par("pin") / scale / 2, c(-1, 1))
  graphics::plot.window(limits[1L, ], rev(limits[2L, ]), xaxs = "i", yaxs = "i")
  scale
}

# An edge runs straight through each layer, and slants only in the gaps between them.
edgePoints <- function(route, centre, size, depth, along, isBack) {
  sign <- if (isBack) -1 else 1
  last <- 2L * length(route)
  points <- centre[rep(route, each = 2L), ]
  reach <- rep(depth, each = 2L) * c(-1, 1)
  reach[c(1L, last)] <- size[route[c(1L, length(route))], along] * c(1, -1)
  points[, along] <- points[, along] + sign * reach / 2
  # A back edge keeps to one side, clear of the edge that leads forwards.
  ends <- c(1L, 2L, last - 1L, last)
  breadth <- size[rep(route, each = 2L)[ends], -along]
  points[ends, -along] <- points[ends, -along] + isBack * breadth / 3
  points[c(TRUE, rowSums(abs(diff(points))) > 1e-6), ]
}

drawEdge <- function(points, note, isBack, scale) {
  colour <- if (isBack) "firebrick" else "grey35"
  tip <- points[nrow(points), ]
  back <- points[nrow(points) - 1L, ] - tip
  back <- 0.09 * back / sqrt(sum(back^2))
  aside <- c(-back[[2L]], back[[1L]]) / 3
  graphics::lines(points, col = colour)
  graphics::polygon(rbind(tip, tip + back + aside, tip + back - aside), col = colour, border = NA)
  slant <- c(which(abs(diff(points[, 1L])) > 1e-6), 1L)[[1L]]
  middle <- colMeans(points[slant + 0:1, ])
  graphics::text(
    middle[[1L]], middle[[2L]], note, col = "steelblue4", cex = max(0.1, 0.75 * scale), family = ""
  )
}

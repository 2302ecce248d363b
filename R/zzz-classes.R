# Classes that extend vectors make R cache all of S4's arithmetic when the package loads. That is
# slow, and none of them has such methods.
rm(list = intersect(".requireCachedGenerics", names(topenv())), envir = topenv())

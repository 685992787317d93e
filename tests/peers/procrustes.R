# Makes procrustes.json: synthetic landmarks, and what R's `shapes` (1.2.8) finds in them. Run it in this folder.
options(rgl.useNULL = TRUE)
library(shapes)
set.seed(1)
numbers <- function(x) paste0("[", paste(format(as.vector(x), digits = 13, trim = TRUE), collapse = ","), "]")
cases <- sapply(2:3, function(m) {
  middle <- matrix(rnorm(7 * m, sd = 10), 7)
  x <- round(replicate(16, (middle + rnorm(7 * m)) * runif(1, 0.8, 1.2)), 2)
  x[1, 1, 9:16] <- x[1, 1, 9:16] + 3
  fit <- procGPA(x, tangentcoords = "partial", tol1 = 1e-12, tol2 = 1e-12)
  parts <- list(
    landmarks = aperm(x, c(2, 1, 3)), mean = t(fit$mshape), rho = fit$rho, size = fit$size, variances = fit$pcasd[1:5]^2,
    goodall = testmeanshapes(x[, , 1:8], x[, , 9:16], resamples = 10)$G
  )
  paste0('"', m, '":{', paste0('"', names(parts), '":', sapply(parts, numbers), collapse = ",\n"), "}")
})
writeLines(paste0("{", paste(cases, collapse = ",\n"), "}"), "procrustes.json")

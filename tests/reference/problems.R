# Small problems whose columns differ in centre and scale, so that standardization is tested too.
source("store.R")
set.seed(1)

problem <- function(n, p, rho, slopes, groups = seq_len(p)) {
  Z <- matrix(rnorm(n * p), n) %*% chol(rho^abs(outer(1:p, 1:p, "-")))
  eta <- drop(Z[, seq_along(slopes)] %*% slopes)
  list(
    X = round(t(t(Z) * runif(p, 0.5, 5) + runif(p, -3, 3)), 2),
    y = round(4 + 3 * (eta + rnorm(n)), 2),
    event = rbinom(n, 1, plogis(eta - 0.5)),
    counts = sample(3, n, replace = TRUE),
    groups = groups
  )
}

store(list(
  tall = problem(100, 8, 0.3, c(1, -0.7, 0, 0.4)),
  wide = problem(30, 50, 0.3, c(2, -1.5, 0, 1)),
  correlated = problem(60, 10, 0.95, c(1, 0, -1, 0, 1)),
  # Groups of one to four columns, interleaved. Groups 1 to 3 matter, with zeros inside.
  grouped = problem(300, 12, 0.2, c(0.9, -0.6, 0, 0.5, 0.4, 0, -0.3),
                    groups = c(1, 2, 1, 3, 2, 4, 1, 5, 4, 5, 4, 4))
), "problems.json")

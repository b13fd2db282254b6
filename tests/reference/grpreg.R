# grpreg's paths, with its arguments chosen so that it minimizes the same objectives as robustreg.
# The stored values of lambda are robustreg's.
source("store.R")
library(grpreg)
data <- jsonlite::read_json("problems.json", simplifyVector = TRUE)$grouped

group_path <- function(penalty, loss) {
  ls <- loss == "ls"
  y <- if (ls) data$y else data$event
  # Composite MCP is not homogeneous, and robustreg applies it to a standardized response.
  y_scale <- if (ls && penalty == "cMCP") sqrt(mean((y - mean(y))^2)) else 1
  arguments <- list(
    data$X, y / y_scale, data$groups, family = if (ls) "gaussian" else "binomial",
    nlambda = 20, lambda.min = 0.02, eps = 1e-13, max.iter = 1e7
  )
  path <- if (penalty == "gBridge") {
    sizes <- tabulate(data$groups)
    do.call(gBridge, c(arguments, list(delta = 1e-12, group.multiplier = sqrt(sizes))))
  } else {
    # In a logistic fit, gel's exponent has 4 tau in grpreg and tau / 4 in robustreg.
    do.call(grpreg, c(arguments, penalty = penalty, tau = if (ls) 1 / 3 else 1 / 48))
  }
  lambdas <- path$lambda
  if (penalty == "cMCP") lambdas <- sqrt(lambdas)  # grpreg's lambda is the slope at zero
  if (penalty == "gBridge" && !ls) lambdas <- lambdas / 2  # grpreg halves the logistic bridge
  down <- order(lambdas, decreasing = TRUE)
  list(problem = "grouped", loss = loss, penalty = penalty,
       lambdas = lambdas[down], params = unname(t(path$beta[, down])) * y_scale)
}

penalties <- c("grLasso", "grMCP", "grSCAD", "gel", "cMCP", "gBridge")
paths <- c(lapply(penalties, group_path, "ls"), lapply(penalties, group_path, "logistic"))
store(list(version = format(packageVersion("grpreg")), paths = paths), "grpreg.json")

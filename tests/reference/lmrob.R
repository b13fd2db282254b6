source("store.R")
library(robustbase)
set.seed(1)

mm_estimate <- function(file, formula) {
  data <- read.csv(file.path("../../datasets", file))
  control <- lmrob.control(nResample = 5000, k.max = 5000, max.it = 5000, maxit.scale = 5000,
                           refine.tol = 1e-10, rel.tol = 1e-12)
  model <- lmrob(as.formula(formula), data, control = control)
  stopifnot(model$converged)
  list(formula = formula, params = as.list(coef(model)), scale = model$scale,
       bse = as.list(sqrt(diag(vcov(model)))))
}

store(list(version = format(packageVersion("robustbase")), fits = list(
  stackloss = mm_estimate("stackloss.csv", "stack.loss ~ ."),
  stars = mm_estimate("starsCYG.csv", "log.light ~ ."),
  hbk = mm_estimate("hbk.csv", "Y ~ ."),
  boston = mm_estimate("boston.csv", "medv ~ .")
)), "lmrob.json")

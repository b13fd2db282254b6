source("store.R")
library(glmnet)
problems <- jsonlite::read_json("problems.json", simplifyVector = TRUE)
glmnet.control(fdev = 0, devmax = 1, thresh = 1e-22, maxit = 1e8, epsnr = 1e-14, mxitnr = 1000)

lasso <- function(name, loss, weighted = FALSE, ratio = 0.01) {
  data <- problems[[name]]
  path <- glmnet(
    data$X, if (loss == "ls") data$y else data$event,
    family = if (loss == "ls") "gaussian" else "binomial",
    weights = if (weighted) data$counts, nlambda = 12, lambda.min.ratio = ratio
  )
  list(problem = name, loss = loss, penalty = "lasso", weighted = weighted,
       lambdas = path$lambda, params = unname(t(as.matrix(coef(path)))))
}

store(list(version = format(packageVersion("glmnet")), paths = list(
  lasso("tall", "ls"),
  lasso("wide", "ls", ratio = 0.05),
  lasso("correlated", "ls"),
  lasso("tall", "ls", weighted = TRUE),
  lasso("tall", "logistic"),
  lasso("wide", "logistic", ratio = 0.1),
  lasso("correlated", "logistic"),
  lasso("tall", "logistic", weighted = TRUE)
)), "glmnet.json")

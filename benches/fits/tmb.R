# Time TMB on a study of make.py: Rscript tmb.R FOLDER
# The time runs from the data frame to the standard errors, and leaves out compiling.
suppressMessages({ library(Matrix); library(jsonlite) })
given <- commandArgs(TRUE)
here <- dirname(normalizePath(sub("--file=", "", grep("--file=", commandArgs(), value = TRUE))))
setwd(given[1])
task <- fromJSON("task.json")
data <- read.csv(Sys.glob("data.csv*"))

mesh_parts <- function() {
  obj <- read.table("mesh.obj")
  v <- as.matrix(obj[obj[[1]] == "v", 2:3])
  f <- as.matrix(obj[obj[[1]] == "f", 2:4])
  cross <- function(a, b) a[, 1] * b[, 2] - a[, 2] * b[, 1]
  edge <- lapply(1:3, function(k) v[f[, (k + 1) %% 3 + 1], ] - v[f[, k %% 3 + 1], ])
  twice <- cross(edge[[1]], edge[[2]])
  C <- sparseMatrix(c(f), c(f), x = rep(abs(twice) / 6, 3))
  G <- Reduce(`+`, Map(function(a, b) {
    sparseMatrix(f[, a], f[, b], x = rowSums(edge[[a]] * edge[[b]]) / (2 * abs(twice)), dims = dim(C))
  }, rep(1:3, 3), rep(1:3, each = 3)))
  key <- paste(data$east, data$north)
  points <- data[!duplicated(key), ]
  found <- t(mapply(function(x, y) {
    w <- sapply(1:3, function(k) {
      from <- v[f[, k %% 3 + 1], ]
      cross(edge[[k]], cbind(x - from[, 1], y - from[, 2])) / twice
    })
    inside <- which.max(pmin(w[, 1], w[, 2], w[, 3]))
    c(f[inside, ], w[inside, ])
  }, points$east, points$north))[match(key, unique(key)), ]
  list(M = list(C, G, G %*% Diagonal(x = 1 / diag(C)) %*% G), site = found[, 1:3], weight = found[, 4:6])
}

graph_parts <- function() {
  edges <- read.csv("graph.csv") + 1
  W <- sparseMatrix(c(edges[[1]], edges[[2]]), c(edges[[2]], edges[[1]]), x = 1)
  list(M = list(Diagonal(x = rowSums(W)), W, W), site = data$region + 1, weight = 1)
}

tmb <- function() {
  built <- file.path(R.home(), "gdag-field")
  if (!file.exists(file.path(built, "field.so"))) {
    dir.create(built, FALSE)
    file.copy(file.path(here, "field.cpp"), built)
    capture.output(TMB::compile(file.path(built, "field.cpp"), framework = "TMBad"))
  }
  dyn.load(file.path(built, "field.so"))
  on_mesh <- file.exists("mesh.obj")
  parts <- if (on_mesh) mesh_parts() else graph_parts()
  function() {
    sites <- nrow(parts$M[[1]])
    times <- max(data$time) + 1
    A <- sparseMatrix(rep_len(seq_len(nrow(data)), length(parts$site)), c(parts$site + sites * data$time),
                      x = c(parts$weight), dims = c(nrow(data), sites * times))
    M <- lapply(parts$M, function(m) as(as(m, "generalMatrix"), "TsparseMatrix"))
    unused <- switch(task$family, poisson = c("log_dispersion", "power"), gaussian = "power")
    model <- TMB::MakeADFun(
      list(y = data$y, offset = if (is.null(data$expected)) 0 * data$y else log(data$expected),
           X = cbind(1, data$x), A = A, M0 = M[[1]], M1 = M[[2]], M2 = M[[3]],
           on_mesh = as.integer(on_mesh), family = task$family),
      list(beta = c(0, 0), log_sd = 0, space = if (on_mesh) 2 else 1, time = 0.5,
           log_dispersion = 0, power = 0, u = matrix(0, sites, times)),
      map = sapply(unused, function(name) factor(NA), simplify = FALSE),
      random = c("u", if (task$family == "gaussian") "beta"), DLL = "field", silent = TRUE)
    capture.output(suppressMessages(TMB::runSymbolicAnalysis(model)))
    best <- nlminb(model$par, model$fn, model$gr, control = list(iter.max = 500, eval.max = 800))
    table <- summary(TMB::sdreport(model, skip.delta.method = task$family != "gaussian"))
    list(-best$objective, table[rownames(table) == "beta", ], c("(Intercept)", "x"))
  }
}

work <- tmb()
seconds <- system.time(result <- work())[["elapsed"]]
fixed <- lapply(seq_along(result[[3]]), function(k) list(mean = result[[2]][k, 1], sd = result[[2]][k, 2]))
cat(toJSON(list(seconds = seconds, log_marginal_likelihood = result[[1]], fixed = setNames(fixed, result[[3]])),
           auto_unbox = TRUE, digits = NA), "\n")

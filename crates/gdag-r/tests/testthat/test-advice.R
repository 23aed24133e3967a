test_that("other packages' terms get gdag's spelling", {
  data <- grouped()
  advice <- c(
    `f(g, model = "iid")` = "iid(g)", `INLA::f(g)` = "iid(g)", `te(x, w)` = "spde(x, y)",
    `s(x, bs = "cr")` = "leave out `bs`", `s(g, bs = "re")` = "(1 | g)",
    `s(x, w, bs = "tp")` = "spde",
    `mat(pos + 0 | g)` = "smoothness = \"estimate\"", `exp(pos + 0 | g)` = "smoothness = 0.5"
  )
  for (term in names(advice)) {
    formula <- reformulate(c("x", term), "y")
    expect_error(gdag(formula, data), advice[[term]], fixed = TRUE, class = "gdag_error")
  }
  te <- mgcv::te
  expect_error(gdag(y ~ te(x, w), data), "surface", class = "gdag_error")
  f <- function(x) x^2
  expect_equal(coef(gdag(y ~ f(x) + exp(w), data)), coef(lm(y ~ f(x) + exp(w), data)))
})

test_that("other packages' arguments get gdag's spelling", {
  data <- grouped()
  expect_error(gdag(y ~ x, data, E = w), "offset", class = "gdag_error")
  expect_error(gdag_sample(y ~ x, data, ziformula = ~1), "zero_inflation", class = "gdag_error")
  expect_error(gdag(y ~ x, data, method = "REML"), "REML = TRUE", class = "gdag_error")
  expect_error(gdag(y ~ x, data, colour = 1), "colour", class = "gdag_error")
  fit <- gdag(y ~ x, data)
  expect_error(predict(fit, interval = "prediction"), "reading_lower", class = "gdag_error")
  expect_error(predict(fit, level = 0.9), "95% only", class = "gdag_error")
  expect_error(residuals(fit, "pearson"), "quantile", class = "gdag_error")
})

test_that("the spelling advised for glmmTMB's exponential field is its model", {
  set.seed(6)
  data <- data.frame(x = runif(60), y = runif(60), g = factor(1:2))
  data$z <- sin(5 * data$x + 2 * as.integer(data$g)) + rnorm(60, sd = 0.4)
  data$pos <- glmmTMB::numFactor(data$x, data$y)
  theirs <- glmmTMB::glmmTMB(z ~ exp(pos + 0 | g), data)
  ours <- gdag(z ~ matern(x, y, smoothness = 0.5):iid(g), data, REML = FALSE)
  expect_equal(c(logLik(ours)), c(logLik(theirs)), tolerance = 0.005)
})

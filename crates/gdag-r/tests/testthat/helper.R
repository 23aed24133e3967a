options(gdag.threads = 2)

grouped <- function(rows = 240) {
  set.seed(1)
  data <- data.frame(
    x = runif(rows, 1, 5), w = runif(rows, 0.5, 2), g = sample(sprintf("g%02d", 1:12), rows, TRUE),
    dose = factor(sample(c("none", "low", "high"), rows, TRUE), c("none", "low", "high", "unused"))
  )
  data$eta <- 0.3 * data$x + 0.4 * (data$dose == "high") + rnorm(12, sd = 0.6)[factor(data$g)]
  data$y <- data$eta + rnorm(rows, sd = 0.5)
  data
}

expect_same_fit <- function(ours, theirs, tolerance = 1e-4) {
  effects <- if (inherits(theirs, "glmmTMB")) fixef(theirs)$cond else fixef(theirs)
  testthat::expect_equal(fixef(ours), effects, tolerance = tolerance)
  testthat::expect_equal(c(logLik(ours)), c(logLik(theirs)), tolerance = 1e-6)
  testthat::expect_equal(attr(logLik(ours), "df"), attr(logLik(theirs), "df"))
}

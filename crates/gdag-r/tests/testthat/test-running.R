test_that("a stored fit answers as it did, and a damaged one is refused", {
  data <- grouped()
  fit <- gdag(y ~ splines::bs(x, 4) + (1 | g), data)
  file <- tempfile()
  saveRDS(fit, file)
  stored <- readRDS(file)
  expect_equal(predict(stored, data[1:3, ], "table"), predict(fit, data[1:3, ], "table"))
  expect_equal(ranef(stored), ranef(fit))
  damaged <- readRDS(file)
  damaged$saved <- head(damaged$saved, -1)
  expect_error(fitted(damaged), "damaged", class = "gdag_error")

  fit <- gdag(y ~ log(x) + dose + (1 | g), data)
  gdag_save(fit, file)
  expect_equal(predict(gdag_load(file), data[1:3, ]), predict(fit, data[1:3, ]))
})

test_that("a fit that the first version stored still predicts", {
  stored <- readRDS(test_path("version-1.rds"))
  expect_equal(predict(stored$fit, stored$rows, se.fit = TRUE), stored$predicted, tolerance = 1e-7)
})

test_that("forked children fit and predict after their parent has", {
  data <- grouped()
  fit <- gdag(y ~ x + (1 | g), data)
  work <- function(...) list(logLik(update(fit, data = data)), predict(fit, data[1:2, ]))
  expect_equal(parallel::mclapply(1:2, work, mc.cores = 2), lapply(1:2, work))
})

test_that("an interrupt stops the work, which shows its progress", {
  data <- grouped()
  previous <- options(gdag.progress = TRUE)
  on.exit(options(previous))
  system(sprintf("(sleep 3; kill -INT %d) &", Sys.getpid()))
  shown <- capture.output(type = "message", {
    outcome <- tryCatch(
      gdag_sample(y ~ x + (1 | g), data, warmup = 1e6, chains = 20),
      interrupt = function(condition) "interrupted"
    )
  })
  expect_equal(outcome, "interrupted")
  expect_match(toString(shown), "Sampling")
  expect_equal(nobs(gdag(y ~ x, data)), 240)
})

test_that("samples convert to posterior's draws, and follow R's seed", {
  data <- grouped()
  sample <- function() {
    set.seed(5)
    gdag_sample(y ~ x, data, chains = 3)
  }
  draws <- posterior::as_draws_df(sample())
  expect_equal(posterior::variables(draws), c("(Intercept)", "x", "residual_sd"))
  expect_equal(posterior::nchains(draws), 3)
  expected <- unname(coef(summary(lm(y ~ x, data)))["x", 1:2])
  expect_equal(c(mean(draws$x), sd(draws$x)), expected, tolerance = 0.03)
  expect_identical(as.array(sample()), as.array(sample()))
})

test_that("simulations, groups and figures agree with the predictions", {
  data <- grouped()
  fit <- gdag(y ~ x + (1 | g), data)
  simulated <- simulate(fit, 400, seed = 1)
  expect_equal(rowMeans(simulated), fitted(fit), tolerance = 0.05)
  expect_equal(mean(apply(simulated, 1, sd)), sigma(fit), tolerance = 0.06)
  totals <- predict(fit, data, by = ~g, area = ~w)
  expect_equal(totals$total, c(tapply(fitted(fit) * data$w, data$g, sum)), ignore_attr = TRUE)
  expect_equal(sd(residuals(fit, "quantile", seed = 1)), 1, tolerance = 0.1)
  grDevices::pdf(NULL)
  on.exit(grDevices::dev.off())
  expect_identical(plot(fit), fit)
  expect_output(print(summary(fit)), "y ~ x + (1 | g)", fixed = TRUE)
})

test_that("validation has five folds, as in the shell and Python", {
  expect_equal(gdag_validate(gdag(y ~ x + (1 | g), grouped()), ~g)$folds, 5)
})

test_that("tidy gives ratios at any level, and leaves the parameters alone", {
  fit <- gdag(breaks ~ wool + (1 | tension), warpbreaks, poisson)
  plain <- generics::tidy(fit, conf.int = TRUE)
  ratios <- generics::tidy(fit, conf.int = TRUE, exponentiate = TRUE)
  scaled <- c("estimate", "conf.low", "conf.high")
  expect_equal(ratios[1:2, scaled], exp(plain[1:2, scaled]))
  expect_equal(ratios$std.error[1:2], plain$std.error[1:2] * ratios$estimate[1:2])
  expect_equal(ratios[3, ], plain[3, ])
  expect_equal(generics::tidy(fit, "ran_pars", exponentiate = TRUE)$estimate, plain$estimate[3])
  narrow <- generics::tidy(fit, "fixed", conf.int = TRUE, conf.level = 0.8, exponentiate = TRUE)
  expect_equal(narrow$conf.low, exp(unname(confint(fit, 1:2, 0.8)[, 1])))
  profiled <- generics::tidy(fit, conf.int = TRUE, conf.method = "profile")
  expect_equal(profiled$conf.high, unname(confint(fit, method = "profile")[, 2]))
})

test_that("augment adds to the rows that were fitted, or to new ones", {
  fit <- gdag(breaks ~ wool, warpbreaks, poisson, subset = tension != "M")
  peer <- glm(breaks ~ wool, poisson, warpbreaks, subset = tension != "M")
  rows <- generics::augment(fit)
  expect_equal(rows[1:3], subset(warpbreaks, tension != "M"))
  expect_equal(rows$.fitted, unname(predict(peer)), tolerance = 1e-6)
  expect_equal(rows$.resid, unname(residuals(peer, "response")), tolerance = 1e-5)
  new <- data.frame(wool = "B")
  added <- generics::augment(fit, newdata = new, type.predict = "response", se_fit = TRUE)
  expected <- predict(peer, new, "response", se.fit = TRUE)
  expect_equal(unname(unlist(added[-1])), unname(unlist(expected[1:2])), tolerance = 1e-4)
  expect_error(generics::augment(fit, warpbreaks), "36 rows", class = "gdag_error")
})

test_that("no method ignores an argument that would change its answer", {
  fit <- gdag(y ~ dose + (1 | g), grouped())
  methods <- c(
    summary, coef, ranef, vcov, logLik, fitted, formula, model.matrix,
    generics::tidy, generics::glance, generics::augment
  )
  for (method in methods) expect_error(method(fit, full = TRUE), "full", class = "gdag_error")
  expect_equal(vcov(fit, complete = FALSE), vcov(fit))
  expect_error(generics::tidy(fit, c("fixed", "ran_vals")), "ranef", class = "gdag_error")
  expect_error(confint(fit, 1, level = 90), "between", class = "gdag_error")
  expect_error(predict(fit, area = ~w), "which groups", class = "gdag_error")
  expect_error(predict(fit, by = ~g, draws = 5), "without `by`", class = "gdag_error")
  expect_error(emmeans::emmeans(fit, "dose", vcov. = diag(3)), "vcov", class = "gdag_error")
})

test_that("AIC and BIC warn of the fits that anova refuses", {
  data <- grouped()
  large <- gdag(w ~ x + (1 | g), data)
  small <- update(large, . ~ . - x)
  logged <- update(large, log(w) ~ .)
  expect_warning(table <- AIC(small, large, k = 3), "REML", class = "gdag_not_comparable")
  expect_equal(rownames(table), c("small", "large"))
  expect_equal(table$AIC, c(AIC(logLik(small), k = 3), AIC(logLik(large), k = 3)))
  expect_warning(BIC(large, logged), "different responses", class = "gdag_not_comparable")
  expect_no_warning(BIC(update(small, REML = FALSE), update(large, REML = FALSE), lm(w ~ x, data)))
})

test_that("emmeans says that a walk's means are its first step's, and calls counts a response", {
  data <- grouped()
  data$year <- 2001:2012
  data$y <- data$y + sin(data$year / 2)
  first <- data.frame(dose = c("none", "low", "high"), year = 2001)
  for (formula in c(y ~ dose + rw1(year), y ~ dose + rw2(year))) {
    fit <- gdag(formula, data)
    expect_message(means <- emmeans::emmeans(fit, "dose"), "first step")
    expect_equal(summary(means)$emmean, unname(predict(fit, first)))
  }
  fit <- gdag(breaks ~ wool, warpbreaks, "negative-binomial")
  expect_no_message(means <- emmeans::emmeans(fit, "wool", type = "response"))
  expect_equal(names(summary(means))[2], "response")
})

test_that("new rows are mapped, as cells on a grid and otherwise as dots", {
  cells <- expand.grid(x = seq(1, 87, 6), y = seq(1, 61, 6))
  cells$height <- volcano[as.matrix(cells)]
  set.seed(1)
  sites <- cells[sample(nrow(cells), 60), ]
  sites$x <- jitter(sites$x)
  fit <- gdag(height ~ matern(x / 10, y / 10), sites)
  drawn <- function(...) {
    file <- tempfile()
    grDevices::pdf(file, compress = FALSE, useKerning = FALSE)
    tryCatch(plot(...), finally = grDevices::dev.off())
    readLines(file, warn = FALSE)
  }
  count <- function(pattern, lines) sum(grepl(pattern, lines, useBytes = TRUE))
  map <- drawn(fit, cells)
  expect_gt(count(" re$", map), 2 * nrow(cells))
  expect_equal(count("Expected response|Sd of", map), 2)
  dots <- drawn(fit, newdata = sites, exceeds = 150)
  expect_lt(count(" re$", dots), nrow(sites))
  expect_equal(count("above 150", dots), 1)
  points <- sf::st_as_sf(sites, coords = 1:2)
  expect_equal(count("geometry_x", drawn(gdag(height ~ matern(geometry), points), points)), 2)
  expect_error(drawn(fit, rbind(cells, cells)), "one time", class = "gdag_error")
  expect_error(drawn(gdag(height ~ x, sites), cells), "needs a field", class = "gdag_error")
})

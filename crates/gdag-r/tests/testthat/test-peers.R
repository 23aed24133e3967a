test_that("a linear mixed model is lme4's", {
  formula <- Reaction ~ Days + (Days | Subject)
  ours <- gdag(formula, lme4::sleepstudy)
  theirs <- lme4::lmer(formula, lme4::sleepstudy)
  expect_same_fit(ours, theirs)
  for (method in c(AIC, BIC, nobs, sigma, fitted, residuals, predict)) {
    expect_equal(method(ours), method(theirs), tolerance = 1e-3)
  }
  expect_equal(vcov(ours), as.matrix(vcov(theirs)), tolerance = 1e-3)
  expect_equal(as.matrix(ranef(ours)$Subject), as.matrix(ranef(theirs)$Subject), tolerance = 1e-3)
  expect_equal(coef(summary(ours))[, "df"], c(`(Intercept)` = 17, Days = 17), tolerance = 1e-2)
  new <- data.frame(Days = 0:2)
  expect_equal(predict(ours, new, re.form = NA), predict(theirs, new, re.form = NA))
})

test_that("weights, offsets, subsets and R's own functions mean what they do in lme4", {
  data <- grouped()
  knots <- 3
  formula <- y ~ splines::ns(x, knots) * dose + I(w - mean(w)) + (1 | g)
  ours <- gdag(formula, data, weights = w, offset = log(x), subset = g != "g03")
  theirs <- lme4::lmer(formula, data, weights = w, offset = log(x), subset = g != "g03")
  expect_equal(fixef(ours)[names(fixef(theirs))], fixef(theirs), tolerance = 1e-4)
  expect_equal(logLik(ours)[1], logLik(theirs)[1])
  knots <- 5
  expected <- fitted(theirs)[1:3]
  expect_equal(predict(ours, data[names(expected), ]), expected, tolerance = 1e-4)
  expect_equal(anova(ours)$NumDF, c(1, 6))
})

test_that("likelihood ratios and profiles are lme4's", {
  data <- grouped()
  large <- gdag(y ~ x + dose + (1 | g), data, REML = FALSE)
  peer <- lme4::lmer(y ~ x + dose + (1 | g), data, REML = FALSE)
  expect_same_fit(large, peer)
  ours <- anova(large, update(large, . ~ . - dose))
  theirs <- anova(peer, update(peer, . ~ . - dose))
  expect_equal(as.list(ours)[names(ours)], as.list(theirs)[names(ours)], tolerance = 1e-5)
  expect_equal(
    c(confint(large, "g_sd", method = "profile")), c(confint(peer, ".sig01", quiet = TRUE)),
    tolerance = 2e-3
  )
  reml <- update(large, REML = TRUE)
  expect_error(anova(reml, update(reml, . ~ . - dose)), "REML", class = "gdag_error")
})

test_that("other families are glmmTMB's", {
  data <- grouped()
  data$count <- rnbinom(240, 3, mu = exp(data$eta))
  data$amount <- rgamma(240, 3, 3 / exp(data$eta))
  data$share <- rbeta(240, 8 * plogis(data$eta - 1), 8 * plogis(1 - data$eta))
  data$hits <- rbinom(240, 9, plogis(data$eta - 1))
  responses <- list(
    count = poisson(), count = glmmTMB::nbinom2(), amount = Gamma("log"),
    share = glmmTMB::beta_family(), `cbind(hits, 9 - hits)` = binomial("probit")
  )
  for (at in seq_along(responses)) {
    formula <- as.formula(paste(names(responses)[at], "~ x + dose + (1 | g)"))
    ours <- gdag(formula, data, responses[[at]], laplace = TRUE)
    theirs <- glmmTMB::glmmTMB(formula, data, responses[[at]])
    expect_same_fit(ours, theirs, 1e-3)
    expect_equal(vcov(ours), vcov(theirs)$cond, tolerance = 1e-2)
    expect_equal(fitted(ours), fitted(theirs), tolerance = 1e-3, ignore_attr = TRUE)
    expect_equal(residuals(ours), residuals(theirs), tolerance = 1e-3, ignore_attr = TRUE)
  }
  shares <- hits / 9 ~ x + (1 | g)
  expect_same_fit(
    gdag(shares, data, "binomial", weights = rep(9, 240), laplace = TRUE),
    glmmTMB::glmmTMB(shares, data, binomial, weights = rep(9, 240)), 1e-3
  )
  data$count <- data$count * rbinom(240, 1, 0.7)
  ours <- gdag(count ~ x + (1 | g), data, poisson, zero_inflation = ~w, laplace = TRUE)
  theirs <- glmmTMB::glmmTMB(count ~ x + (1 | g), data, poisson, ziformula = ~w)
  expect_same_fit(ours, theirs, 1e-3)
  expect_equal(fitted(ours), fitted(theirs), tolerance = 0.02, ignore_attr = TRUE)
})

test_that("a smooth is near mgcv's, and a Markov field is the same", {
  data <- grouped()
  data$y <- sin(2 * data$x) + rnorm(240, sd = 0.3)
  theirs <- mgcv::gam(y ~ s(x, bs = "cr", k = 30), data = data, method = "REML")
  expect_lt(max(abs(fitted(gdag(y ~ s(x), data)) - fitted(theirs))), 0.02)

  data$g <- factor(data$g)
  chain <- setNames(lapply(1:12, function(at) intersect(at + c(-1, 1), 1:12)), levels(data$g))
  theirs <- mgcv::gam(eta ~ s(g, bs = "mrf", xt = list(nb = chain)), data = data, method = "REML")
  map <- structure(unname(chain), class = "nb", region.id = names(chain))
  ours <- gdag(eta ~ besag(g, graph = map), data)
  expect_equal(fitted(ours), fitted(theirs), tolerance = 1e-4, ignore_attr = TRUE)
})

test_that("emmeans and tidy give what they do for lme4", {
  data <- grouped()
  formula <- y ~ dose * poly(x, 2) + offset(w) + (1 | g)
  ours <- gdag(formula, data)
  means <- function(fit, ...) summary(emmeans::emmeans(fit, ~ dose | x, at = list(x = 2:3), ...))
  theirs <- means(lme4::lmer(formula, data), lmer.df = "asymptotic")
  expect_equal(means(ours)[1:4], theirs[1:4], tolerance = 1e-4, ignore_attr = TRUE)
  fit <- gdag(y ~ dose + (1 | g), data)
  expect_equal(summary(pairs(emmeans::emmeans(fit, "dose")))$df[1], fit$fixed["doselow", "df"])

  empty <- data[data$dose != "low" | data$x > 3, ]
  cells <- function(fit) summary(emmeans::emmeans(fit, ~ dose * big))$emmean
  empty$big <- factor(empty$x > 3)
  expect_equal(cells(gdag(y ~ dose * big, empty)), cells(lm(y ~ dose * big, empty)))

  table <- generics::tidy(fit, conf.int = TRUE)
  expect_equal(table$term, c("(Intercept)", "doselow", "dosehigh", "g_sd", "residual_sd"))
  expect_equal(table$conf.low, unname(confint(fit)[, 1]))
  expected <- confint(lm(y ~ x, data), 1:2, 0.8)
  expect_equal(confint(gdag(y ~ x, data), 1:2, 0.8), expected, tolerance = 1e-4)
})

# Writes awkward draws, and what R's posterior package (1.6.1) makes of their first chains and draws.
library(posterior)
set.seed(3)
chains <- 3
length <- 101
count <- chains * length
chain <- rep(1:chains, each = length)
series <- function(rho) c(replicate(chains, stats::filter(rnorm(length), rho, "recursive")))
draws <- round(digits = 2, data.frame(
  slow = series(0.95), antithetic = series(-0.9), shifted = rnorm(count) + chain,
  scaled = rnorm(count) * chain^2, count = rpois(count, 1), constant = 2.1,
  one_stuck = ifelse(chain == 1, 0.3, rnorm(count)),
  infinite = replace(rnorm(count), 2, Inf), missing = replace(rnorm(count), 2, NaN)
))
write.csv(draws, "draws.csv", row.names = FALSE, quote = FALSE, na = "NaN")

expected <- NULL
for (shape in list(c(3, 101), c(1, 100), c(2, 21), c(3, 9), c(3, 5))) {
  for (name in names(draws)) {
    x <- matrix(draws[[name]], length, chains)[1:shape[2], 1:shape[1], drop = FALSE]
    expected <- rbind(expected, suppressWarnings(data.frame(
      chains = shape[1], length = shape[2], name, mean = mean(x), sd = sd(x), rhat = rhat(x),
      ess_bulk = ess_bulk(x), ess_tail = ess_tail(x), mcse_mean = mcse_mean(x)
    )))
  }
}
write.csv(expected, "expected.csv", row.names = FALSE, quote = FALSE, na = "NaN")

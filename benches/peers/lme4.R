# Writes lme4's InstEval data to the file given, and fits the formula given at lme4's defaults.
# Prints the median seconds of the fit alone, and its REML log likelihood.
arguments <- commandArgs(trailingOnly = TRUE)
suppressMessages(library(lme4))
data <- InstEval[c("y", "service", "s", "d", "dept")]
write.csv(data, gzfile(arguments[1]), quote = FALSE, row.names = FALSE)
seconds <- numeric(3)
for (run in 1:3) {
  seconds[run] <- system.time(fit <- lmer(as.formula(arguments[2]), data))[["elapsed"]]
}
cat(median(seconds), format(as.numeric(logLik(fit)), digits = 15), "\n")

# Writes trial.csv, an unbalanced synthetic trial, and prints the values that inference.rs expects.
suppressMessages({library(lmerTest); library(emmeans)})
options(digits = 8)
set.seed(7)
d <- expand.grid(day = 0:5, animal = 1:15)
d$diet <- c("a", "b", "c")[1 + d$animal %% 3]
d$pen <- (d$animal + d$day %/% 3) %% 4
d$weight <- round(20 + 3 * (d$diet == "c") + 2 * rnorm(15)[d$animal] +
  (1 + 0.5 * rnorm(15)[d$animal]) * d$day + rnorm(90), 2)
d <- d[-sample(90, 14), ]
write.csv(d, "trial.csv", row.names = FALSE, quote = FALSE)

control <- lmerControl(optimizer = "bobyqa", optCtrl = list(rhoend = 1e-10))
full <- lmer(weight ~ day + diet + (day | animal), d, control = control)
print(coef(summary(full)))
print(vcov(full))
print(anova(full))
print(summary(pairs(emmeans(full, "diet", lmer.df = "satterthwaite"), adjust = "none"), infer = TRUE))
print(contest(full, rbind(c(0, 1, 0, 0), c(0, 0, 1, -1)), rhs = c(1, 0)))
print(anova(update(full, . ~ day + diet + (1 | animal)), full, refit = FALSE))

# lme4 profiles only the ML deviance, so this profiles its REML criterion by brute force.
criterion <- lme4::lmer(weight ~ day + diet + (day | animal), d, devFunOnly = TRUE)
deviance <- function(p) {
  sd <- exp(p[c(1, 2, 4)]); r <- tanh(p[3]); m <- nrow(d) - 4
  profiled <- criterion(c(sd[1], sd[2] * r, sd[2] * sqrt(1 - r^2)) / sd[3])
  state <- environment(criterion)
  squares <- state$resp$wrss() + state$pp$sqrL(1)
  profiled + m * (log(sd[3]^2 * m / squares) - 1) + squares / sd[3]^2
}
best <- optim(c(0.7, -0.7, 0, 0), deviance, control = list(reltol = 1e-14, maxit = 5000))
for (k in 1:4) {
  excess <- function(x) optim(best$par[-k], function(p) deviance(append(p, x, k - 1)),
    control = list(reltol = 1e-12, maxit = 5000))$value - best$value - qchisq(0.95, 1)
  ends <- sapply(c(-1.5, 1.5), function(w) uniroot(excess, best$par[k] + c(0, w), tol = 1e-7)$root)
  print(if (k == 3) tanh(ends) else exp(ends))
}

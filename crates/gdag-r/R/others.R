# Methods for broom and emmeans, which are registered when those are loaded.

tidy.gdag <- function(x, effects = c("fixed", "ran_pars"), conf.int = FALSE, conf.level = 0.95,
                      conf.method = "Wald", exponentiate = FALSE, ...) {
  refuse_others(...)
  if (!all(effects %in% c("fixed", "ran_pars"))) {
    refuse("`effects` may be \"fixed\" and \"ran_pars\"; ranef() gives the random terms' values")
  }
  rows <- function(effect, table, estimate, statistic, df, p) {
    data.frame(
      effect = rep(effect, nrow(table)), term = rownames(table), estimate = estimate,
      std.error = table$sd, statistic = statistic, df = df, p.value = p
    )
  }
  none <- rep(NA_real_, nrow(x$parameters))
  table <- rbind(
    rows("fixed", x$fixed, x$fixed$mean, x$fixed$mean / x$fixed$sd, x$fixed$df, x$fixed$p_value),
    rows("ran_pars", x$parameters, x$parameters$estimate, none, none, none)
  )
  kept <- which(table$effect %in% effects)
  table <- table[kept, ]
  if (conf.int) {
    table[c("conf.low", "conf.high")] <- unname(confint(x, kept, conf.level, conf.method))
  }
  if (exponentiate) {
    # As in broom.mixed, the standard error follows the estimate to its new scale.
    fixed <- table$effect == "fixed"
    scaled <- intersect(c("estimate", "conf.low", "conf.high"), names(table))
    table[fixed, scaled] <- exp(table[fixed, scaled])
    table$std.error[fixed] <- table$std.error[fixed] * table$estimate[fixed]
  }
  rownames(table) <- NULL
  table
}

augment.gdag <- function(x, data = NULL, newdata = NULL, type.predict = c("link", "response"),
                         se_fit = FALSE, ...) {
  predicted <- predict(x, newdata, match.arg(type.predict), se.fit = se_fit, ...)
  if (is.data.frame(predicted)) refuse("augment() adds no table; bind that of predict() instead")
  table <- newdata %||% data %||% fitted_rows(x)
  means <- if (se_fit) predicted$fit else predicted
  if (!is.data.frame(table) || nrow(table) != length(means)) {
    refuse("augment() needs a data frame of the fit's ", length(means), " rows as `data`")
  }
  table$.fitted <- unname(means)
  if (se_fit) table$.se.fit <- unname(predicted$se.fit)
  if (is.null(newdata)) table$.resid <- unname(residuals(x))
  table
}

fitted_rows <- function(fit) {
  if (is.data.frame(fit$given)) fit$given[fit$kept, , drop = FALSE] else list2DF(as.list(fit$data))
}

glance.gdag <- function(x, ...) {
  refuse_others(...)
  data.frame(nobs = nobs(x), sigma = sigma(x), logLik = c(logLik(x)), AIC = AIC(x), BIC = BIC(x))
}

# The formula's fixed effects and offsets.
fixed_terms <- function(fit) {
  random <- c("|", "||", unlist(native("vocabulary")$terms))
  strip <- function(part) {
    name <- function_name(part)
    if (name %in% c("+", "-") && length(part) == 3) {
      return(call(name, strip(part[[2]]), strip(part[[3]])))
    }
    calls <- setdiff(all.names(part), all.vars(part))
    if (name %in% c("(", ":", random) && any(calls %in% random)) quote(NULL) else part
  }
  terms(as.formula(call("~", strip(fit$written[[3]])), environment(fit$formula)))
}

recover_data.gdag <- function(object, data = NULL, ...) {
  if (is.null(object$data) && is.null(data)) {
    return("a fit from gdag_load() needs its `data`")
  }
  terms <- fixed_terms(object)
  if (is.null(data)) {
    used <- object$data[intersect(all.vars(terms), names(object$data))]
    data <- list2DF(used, length(object$rows))[!is.na(residuals(object)), , drop = FALSE]
  }
  # A model frame gives the terms the bases of poly() and its like.
  terms <- terms(model.frame(terms, data))
  call <- call("gdag", object$formula)
  constants <- setdiff(all.vars(terms), names(data))
  emmeans::recover_data(call, terms, NULL, data = droplevels(data), params = constants)
}

emm_basis.gdag <- function(object, trms, xlev, grid, ...) {
  # emmeans passes its own arguments here too, so only these can be refused.
  unheeded <- intersect(...names(), c("vcov.", "component", "mode", "lmer.df"))
  if (length(unheeded)) refuse("emmeans has no `", unheeded[1], "` for a fit of gdag")
  design <- model.matrix(object, grid)
  estimates <- unname(fixef(object)[colnames(design)])
  undetermined <- estimability::all.estble
  if (anyNA(estimates)) undetermined <- estimability::nonest.basis(model.matrix(object))
  degrees <- function(k) freedom(ask(object, "contrast", weights = as.double(k))$df)
  terms <- vapply(object$summary$components, `[[`, "", 1)
  walks <- unique(grep("\\brw[12]\\(", terms, value = TRUE))
  if (length(walks)) {
    message(
      "NOTE: gdag does not centre ", toString(walks), ", so these means are those of its first ",
      "step. For another step, or an average over steps, use predict() with `by`."
    )
  }
  list(
    X = design, bhat = estimates, V = vcov(object), nbasis = undetermined,
    dffun = function(k, dfargs) dfargs$degrees(k), dfargs = list(degrees = degrees),
    misc = link_labels(family(object))
  )
}

link_labels <- function(family) {
  labels <- emmeans::.std.link.labels(family, list())
  # emmeans takes any family with "binomial" in its name for one of probabilities.
  if (family$family == "negative-binomial") labels$inv.lbl <- "response"
  labels
}

# Methods for broom and emmeans, which are registered when those are loaded.

tidy.gdag <- function(x, effects = c("fixed", "ran_pars"), conf.int = FALSE, conf.level = 0.95,
                      ...) {
  effects <- match.arg(effects, several.ok = TRUE)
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
  if (conf.int) table[c("conf.low", "conf.high")] <- unname(confint(x, kept, conf.level))
  rownames(table) <- NULL
  table
}

glance.gdag <- function(x, ...) {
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
  design <- model.matrix(object, grid)
  estimates <- unname(fixef(object)[colnames(design)])
  undetermined <- estimability::all.estble
  if (anyNA(estimates)) undetermined <- estimability::nonest.basis(model.matrix(object))
  degrees <- function(k) freedom(ask(object, "contrast", weights = as.double(k))$df)
  link <- family(object)
  list(
    X = design, bhat = estimates, V = vcov(object), nbasis = undetermined,
    dffun = function(k, dfargs) dfargs$degrees(k), dfargs = list(degrees = degrees),
    misc = if (link$link == "identity") list() else emmeans::.std.link.labels(link, list())
  )
}

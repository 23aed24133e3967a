# What a fit has estimated.

print.gdag <- function(x, ...) {
  writeLines(x$text)
  invisible(x)
}

summary.gdag <- function(object, ...) {
  refuse_others(...)
  fixed <- object$fixed
  coefficients <- cbind(fixed$mean, fixed$sd, fixed$df, fixed$mean / fixed$sd, fixed$p_value)
  headings <- c("Estimate", "Std. Error", "df", "t value", "Pr(>|t|)")
  dimnames(coefficients) <- list(rownames(fixed), headings)
  parts <- c(list(coefficients = coefficients), object[c("parameters", "notes", "text")])
  structure(parts, class = "summary.gdag")
}

print.summary.gdag <- print.gdag

fixef.gdag <- function(object, ...) {
  refuse_others(..., harmless = "complete")
  setNames(object$fixed$mean, rownames(object$fixed))
}

coef.gdag <- fixef.gdag

formula.gdag <- function(x, ...) {
  # as.formula() passes `env`.
  refuse_others(..., harmless = "env")
  x$formula
}

nobs.gdag <- function(object, ...) as.integer(object$summary$observed)

sigma.gdag <- function(object, ...) object$summary$residual_sd

family.gdag <- function(object, ...) {
  link <- make.link(object$summary$link)
  names(link)[names(link) == "name"] <- "link"
  structure(c(list(family = object$summary$family), link), class = "family")
}

logLik.gdag <- function(object, ...) {
  refuse_others(...)
  value <- object$summary$log_marginal_likelihood
  estimates <- round(object$summary$aic / 2 + value)
  structure(value, df = estimates, nobs = nobs(object), class = "logLik")
}

AIC.gdag <- function(object, ..., k = 2) {
  warn_unless_comparable(list(object, ...))
  NextMethod()
}

BIC.gdag <- function(object, ...) {
  warn_unless_comparable(list(object, ...))
  NextMethod()
}

warn_unless_comparable <- function(fits) {
  fits <- Filter(function(fit) inherits(fit, "gdag"), fits)
  if (length(fits) > 1) {
    handles <- lapply(fits, handle)
    tryCatch(native("compare", handles = handles), gdag_error = function(error) {
      warning(warningCondition(conditionMessage(error), class = "gdag_not_comparable"))
    })
  }
}

vcov.gdag <- function(object, ...) {
  refuse_others(..., harmless = "complete")
  names <- rownames(object$fixed)
  matrix(ask(object, "covariance"), length(names), dimnames = list(names, names))
}

confint.gdag <- function(object, parm, level = 0.95, method = c("Wald", "profile"), ...) {
  refuse_others(...)
  if (!isTRUE(level > 0 & level < 1)) refuse("the level must be one number between 0 and 1")
  ends <- c("lower", "upper")
  intervals <- rbind(as.matrix(object$fixed[ends]), as.matrix(object$parameters[ends]))
  if (!missing(parm)) {
    unknown <- if (is.character(parm)) setdiff(parm, rownames(intervals))
    if (length(unknown)) refuse("the fit has no effect or parameter `", unknown[1], "`")
    intervals <- intervals[parm, , drop = FALSE]
  }
  parameters <- intersect(rownames(intervals), rownames(object$parameters))
  tails <- (1 + c(-level, level)) / 2
  if (level != 0.95) {
    if (length(parameters) || object$summary$method == "integrated") {
      refuse("only the fixed effects of a fit that is not integrated have other levels than 0.95")
    }
    fixed <- object$fixed[rownames(intervals), ]
    intervals[] <- fixed$mean + fixed$sd * t(vapply(freedom(fixed$df), qt, tails, p = tails))
  }
  if (match.arg(method) == "profile") {
    for (name in parameters) intervals[name, ] <- ask(object, "profile", text = name)
  }
  colnames(intervals) <- paste(format(100 * tails, trim = TRUE), "%")
  intervals
}

freedom <- function(df) ifelse(is.na(df), Inf, df)

ranef.gdag <- function(object, ...) {
  refuse_others(..., harmless = "condVar")
  components <- ask(object, "components")
  tables <- lapply(components, function(own) {
    if (own$is_field) field_table(own) else group_table(own)
  })
  names <- plain_names(names(components), object$recipes)
  # The terms of (x || g) share their groups.
  lapply(split(unname(tables), factor(names, unique(names))), function(own) {
    sds <- do.call(cbind, lapply(own, attr, "sd"))
    structure(do.call(cbind, own), sd = sds)
  })
}

# A row for each group and a column for each coefficient, as in lme4.
group_table <- function(component) {
  labels <- lapply(component$dimensions, function(own) {
    do.call(paste, c(unname(from_coordinates(own)), sep = ":"))
  })
  shaped <- function(values) matrix(values, length(labels[[1]]), byrow = TRUE, dimnames = labels)
  structure(as.data.frame(shaped(component$mean)), sd = shaped(component$sd))
}

# A row for each value, with the last dimension running fastest.
field_table <- function(component) {
  dimensions <- lapply(component$dimensions, from_coordinates)
  extents <- lapply(dimensions, function(own) seq_along(own[[1]]))
  labels <- Map(take_rows, dimensions, rev(expand.grid(rev(extents))))
  data.frame(c(unlist(labels, FALSE), component[c("mean", "sd")]), check.names = FALSE)
}

anova.gdag <- function(object, ...) {
  if (...length() == 0) {
    return(test_terms(object))
  }
  fits <- list(object, ...)
  if (!all(vapply(fits, inherits, NA, "gdag"))) refuse("anova() compares only fits of gdag")
  comparison <- native("compare", handles = lapply(fits, handle))
  fields <- c("estimates", "aic", "bic", "log_likelihood", "chi_squared", "df", "p_value")
  table <- as_table(comparison$fits, fields)
  names(table) <- c("npar", "AIC", "BIC", "logLik", "Chisq", "Df", "Pr(>Chisq)")
  formulas <- hide_boundary_files(vapply(comparison$fits, `[[`, "", "formula"))
  models <- paste0("Model ", seq_along(formulas), ": ", formulas)
  heading <- c(models, unlist(comparison$notes), "")
  structure(table, heading = heading, class = c("anova", "data.frame"))
}

# Tests each fixed term that is part of no interaction.
test_terms <- function(fit) {
  variable_of <- function(name) {
    own <- Filter(function(recipe) gsub("`", "", name) %in% recipe$names, fit$recipes)
    if (length(own)) own[[1]]$label else name
  }
  terms <- lapply(fit$effect_terms, function(own) vapply(own, variable_of, "", USE.NAMES = FALSE))
  distinct <- setdiff(unique(terms), "(Intercept)")
  is_within <- function(term, other) length(other) > length(term) && all(term %in% other)
  tested <- Filter(function(term) !any(vapply(distinct, is_within, NA, term = term)), distinct)
  tests <- lapply(tested, function(term) {
    effects <- names(fit$summary$fixed)[vapply(terms, identical, NA, term)]
    ask(fit, "test", text = toString(paste0("`", effects, "`")))
  })
  names(tests) <- vapply(tested, paste, "", collapse = ":")
  table <- as_table(tests, c("df", "denominator_df", "f", "p_value"))
  names(table) <- c("NumDF", "DenDF", "F value", "Pr(>F)")
  heading <- "Wald tests of the terms that are part of no interaction\n"
  structure(table, heading = heading, class = c("anova", "data.frame"))
}

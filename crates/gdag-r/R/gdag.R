# Fitting, sampling, saving and opening.

gdag <- function(formula, data = NULL, family = gaussian, weights, subset, offset, REML = NULL,
                 link = NULL, dispersion = NULL, zero_inflation = NULL, noise_sd, censored_below,
                 censored_above, priors = list(), laplace = FALSE, integrate = FALSE, ...) {
  refuse_others(...)
  call <- match.call()
  method <- list(
    method = if (!is.null(REML)) c("ml", "reml")[1 + REML],
    laplace = if (laplace) "true"
  )
  options <- list(
    family = family, link = link, dispersion = dispersion, zero_inflation = zero_inflation,
    priors = priors, method = method
  )
  problem <- prepare(formula, data, call, options, parent.frame())
  found <- run_model("fit", problem$prepared, integrate = integrate)
  fit <- new_fit(found, c(list(call = call), problem))
  if (!fit$converged) {
    warning(warningCondition(
      paste(c("the fit did not converge.", fit$notes), collapse = " "),
      class = "gdag_not_converged"
    ))
  }
  fit
}

new_fit <- function(found, problem) {
  summary <- found$summary
  plain <- function(text) plain_names(as.character(text), problem$recipes)
  fixed <- as_table(summary$fixed, c("mean", "sd", "df", "lower", "upper", "p_value"))
  rownames(fixed) <- plain(rownames(fixed))
  text <- sub(summary$formula, deparse1(problem$written), found$facts$text, fixed = TRUE)
  results <- list(
    fixed = fixed,
    parameters = as_table(summary$parameters, c("estimate", "sd", "lower", "upper", "status")),
    converged = summary$converged, notes = plain(summary$notes), text = plain(text),
    summary = summary, effect_terms = lapply(found$facts$terms, unlist),
    predictors = unlist(found$facts$predictors),
    saved = found$saved, cache = list2env(list(handle = found$handle), parent = emptyenv())
  )
  structure(c(results, problem), class = "gdag")
}

gdag_save <- function(fit, file) {
  invisible(ask(fit, "save", text = path.expand(file)))
}

gdag_load <- function(file) {
  found <- native("open", path = path.expand(file))
  formula <- as.formula(found$summary$formula, baseenv())
  recipe <- function(name) list(label = name, names = name, call = as.name(name), is_rowwise = TRUE)
  recipes <- lapply(found$facts$predictors, recipe)
  rows <- seq_len(found$facts$rows)
  new_fit(found, list(formula = formula, written = formula, recipes = recipes, rows = rows))
}

gdag_validate <- function(fit, hold_out, folds = 5) {
  if (!inherits(hold_out, "formula")) refuse("`hold_out` must be a formula, as in ~station")
  model <- widened_model(fit, all.vars(hold_out), environment(hold_out))
  # Rust validates on the columns that it was fitted with.
  pointer <- if (is.null(model)) handle(fit) else run_model("fit", model, integrate = FALSE)$handle
  text <- as_text(hold_out[[length(hold_out)]])
  data.frame(native("validate", handle = pointer, text = text, folds = folds))
}

gdag_sample <- function(formula, data = NULL, family = gaussian, weights, subset, offset,
                        link = NULL, dispersion = NULL, zero_inflation = NULL, noise_sd,
                        censored_below, censored_above, priors = list(), draws = 1000, chains = 4,
                        warmup = NULL, seed = NULL, checkpoint = NULL, ...) {
  refuse_others(...)
  options <- list(
    family = family, link = link, dispersion = dispersion, zero_inflation = zero_inflation,
    priors = priors
  )
  problem <- prepare(formula, data, match.call(), options, parent.frame())
  sampler <- list(
    draws = draws, chains = chains, warmup = warmup, seed = as_seed(seed),
    checkpoint = if (!is.null(checkpoint)) path.expand(checkpoint)
  )
  run <- run_model("sample", problem$prepared, sampler = sampler)
  plain <- function(text) plain_names(as.character(text), problem$recipes)
  values <- array(run$values, c(length(run$names), draws, chains), list(plain(run$names)))
  samples <- list(
    draws = aperm(values, c(2, 3, 1)), converged = length(run$warnings) == 0,
    warnings = plain(run$warnings), text = plain(c(run$text, run$notes))
  )
  if (!samples$converged) {
    warning(warningCondition(paste(samples$warnings, collapse = " "), class = "gdag_not_converged"))
  }
  structure(samples, class = "gdag_samples")
}

print.gdag_samples <- function(x, ...) {
  writeLines(x$text)
  invisible(x)
}

summary.gdag_samples <- function(object, ...) {
  refuse_others(...)
  object
}

as.array.gdag_samples <- function(x, ...) x$draws

as_draws.gdag_samples <- function(x, ...) posterior::as_draws_array(x$draws)

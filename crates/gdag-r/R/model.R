# What gdag() and gdag_sample() share: from their arguments to a model for Rust.

family_names <- c(
  gaussian = "gaussian", poisson = "poisson", binomial = "binomial", gamma = "gamma",
  beta = "beta", tweedie = "tweedie", student = "student", t = "student",
  `negative-binomial` = "negative-binomial", nbinom2 = "negative-binomial",
  `negative binomial` = "negative-binomial", `beta regression` = "beta", `scaled t` = "student"
)

family_settings <- function(family, link, enclosure) {
  if (is.character(family) && !family %in% names(family_names)) {
    family <- get0(family, enclosure, mode = "function") %||% family
  }
  if (is.function(family)) family <- family()
  if (is.character(family)) family <- list(family = family)
  name <- family_names[tolower(family$family)]
  if (length(name) != 1 || is.na(name)) {
    refuse("there is no family `", family$family, "`; there are ", toString(unique(family_names)))
  }
  list(family = unname(name), link = link %||% family$link)
}

# `call` holds the arguments that are evaluated in the data, and `options` the values of the others.
prepare <- function(formula, data, call, options, caller) {
  formula <- as.formula(formula, caller)
  if (length(formula) != 3) refuse("the formula needs a response, as in y ~ x")
  if (!is.null(data) && !is.list(data)) refuse("`data` must be a data frame or a list")
  enclosure <- environment(formula)
  if ("." %in% all.vars(formula)) {
    named <- Filter(Negate(is.list), as.list(data))
    formula[[3]] <- terms(formula, data = named)[[3]]
  }
  count <- if (is.data.frame(data)) nrow(data) else NROW(eval(formula[[2]], data, enclosure))
  state <- new_translation(as.list(data), enclosure, count)

  written <- formula
  if (!is.null(call$offset)) written[[3]] <- bquote(.(formula[[3]]) + offset(.(call$offset)))
  family <- family_settings(options$family, options$link, caller)
  sides <- translate_response(formula[[2]], call$weights, family$family, state)
  translated <- call("~", sides$response, translate(written[[3]], state))
  by_row <- as.list(call)[intersect(names(call), c("noise_sd", "censored_below", "censored_above"))]
  noise <- c(list(weights = sides$weights), lapply(by_row, translate_variable, state))
  extras <- lapply(options[c("dispersion", "zero_inflation")], function(own) {
    if (!is.null(own)) as_text(translate(own, state))
  })
  priors <- lapply(options$priors, function(own) if (is.character(own)) own else as_text(own))
  names(priors) <- sprintf("prior %s", names(priors))
  settings <- c(family, options$method, lapply(Filter(length, noise), as_text), extras, priors)

  kept <- seq_len(count)
  if (!is.null(call$subset)) {
    subset <- evaluate(call$subset, state)
    kept <- if (is.logical(subset)) kept[subset & !is.na(subset)] else kept[subset]
  }
  named <- unique(unlist(lapply(state$recipes, function(recipe) all.vars(recipe$call))))
  list(
    prepared = list(
      formula = as_text(translated),
      settings = Filter(length, settings),
      columns = native_columns(take_rows(state$columns, kept)),
      unused = enc2utf8(as.character(setdiff(names(data), names(state$columns)))),
      graphs = state$graphs, boundaries = state$boundaries
    ),
    formula = formula, written = written, recipes = state$recipes,
    noise = unlist(lapply(noise, all.vars)),
    data = take_rows(variables(named, state), kept), given = data, kept = kept, count = count,
    rows = if (is.data.frame(data)) attr(data, "row.names")[kept] else kept
  )
}

# R's binomial takes a matrix of counts, or proportions whose weights are the trials.
translate_response <- function(response, weights, family, state) {
  is_binomial <- family == "binomial" && function_name(response) != "cbind"
  value <- if (is_binomial) evaluate(response, state)
  if (NCOL(value) == 2 && is.matrix(value)) {
    response <- bquote(cbind(.(response)[, 1], .(response)[, 2]))
  } else if (!is.null(weights) && is.numeric(value) && any(value %% 1 != 0, na.rm = TRUE)) {
    successes <- bquote(round(.(response) * .(weights), 6))
    response <- bquote(cbind(.(successes), .(weights) - .(successes)))
    weights <- NULL
  }
  translator <- if (function_name(response) == "cbind") translate else translate_variable
  list(response = translator(response, state), weights = translate_variable(weights, state))
}

as_text <- function(expression) {
  enc2utf8(deparse1(expression, backtick = TRUE, control = "digits17"))
}

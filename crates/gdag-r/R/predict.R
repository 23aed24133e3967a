# What a fit says of its own rows, or of new ones.

answer <- function(fit, newdata, query) {
  grouping <- unlist(lapply(query[c("by", "area")], function(own) all.vars(str2lang(own %||% "1"))))
  rows <- if (is.null(newdata)) {
    widened_model(fit, grouping, environment(fit$formula))$columns
  } else {
    new_columns(fit, newdata, grouping)
  }
  query$seed <- query$seed %||% 0
  found <- ask(fit, "answer", rows = rows, query = Filter(length, query))
  notes <- hide_boundary_files(unlist(found$notes))
  if (length(notes)) warning(paste(notes, collapse = " "), call. = FALSE)
  if (length(found$groups)) {
    return(data.frame(c(from_coordinates(found$labels), found$groups), check.names = FALSE))
  }
  labels <- if (is.null(newdata)) fit$rows else attr(newdata, "row.names")
  table <- list2DF(found$rows)
  if (!is.null(labels) && !anyDuplicated(labels)) rownames(table) <- labels
  table
}

predict.gdag <- function(object, newdata = NULL, type = c("link", "response", "table"),
                         se.fit = FALSE, re.form = NULL, without = NULL, exceeds = NULL, draws = 0,
                         by = NULL, area = NULL, seed = NULL, ...) {
  refuse_others(...)
  type <- match.arg(type)
  if (!is.null(by) && draws > 0) refuse("`draws` are of rows, not of groups; ask without `by`")
  if (!is.null(re.form)) {
    if (!identical(re.form, NA) && deparse1(re.form) != "~0") {
      refuse("`re.form` must be NULL, NA or ~0; name the terms to leave out in `without`")
    }
    without <- vapply(object$summary$components, `[[`, "", 1)
  }
  right_side <- function(own) if (inherits(own, "formula")) as_text(own[[length(own)]]) else own
  query <- list(
    without = as.list(without), exceeds = exceeds, by = right_side(by), area = right_side(area)
  )
  if (type == "table" || draws > 0 || length(c(exceeds, by))) {
    is_drawn <- draws > 0 || !is.null(by)
    query <- c(query, list(intervals = TRUE, draws = draws, seed = if (is_drawn) as_seed(seed)))
    return(answer(object, newdata, query))
  }
  is_inflated <- type == "response" && is_inflated(object)
  if (is_inflated && se.fit) refuse("with zero inflation, take the intervals of type = \"table\"")
  table <- answer(object, newdata, c(query, intervals = is_inflated))
  link <- if (type == "link") make.link("identity") else family(object)
  means <- if (is_inflated) table$response else link$linkinv(table$fitted)
  names(means) <- rownames(table)
  errors <- abs(link$mu.eta(table$fitted)) * table$fitted_sd
  if (se.fit) list(fit = means, se.fit = setNames(errors, names(means))) else means
}

# The inverse link then leaves out the extra zeros.
is_inflated <- function(fit) any(startsWith(rownames(fit$parameters), "zero_inflation"))

fitted.gdag <- function(object, ...) {
  refuse_others(...)
  if (is_inflated(object)) {
    return(predict(object, type = "response"))
  }
  setNames(family(object)$linkinv(ask(object, "means")), object$rows)
}

residuals.gdag <- function(object, type = c("response", "quantile"), seed = NULL, ...) {
  refuse_others(...)
  if (isTRUE(type %in% c("pearson", "deviance"))) {
    refuse("there are no ", type, " residuals; type = \"quantile\" checks a fit of any family")
  }
  if (match.arg(type) == "response") {
    return(ask(object, "response") - fitted(object))
  }
  setNames(answer(object, NULL, list(residuals = TRUE, seed = as_seed(seed)))$residual, object$rows)
}

simulate.gdag <- function(object, nsim = 1, seed = NULL, newdata = NULL, ...) {
  refuse_others(...)
  table <- answer(object, newdata, list(replicates = nsim, seed = as_seed(seed)))
  setNames(table[startsWith(names(table), "replicate_")], sprintf("sim_%d", seq_len(nsim)))
}

model.matrix.gdag <- function(object, data = NULL, ...) {
  refuse_others(...)
  columns <- ask(object, "design", rows = if (!is.null(data)) new_columns(object, data))
  design <- do.call(cbind, columns)
  colnames(design) <- plain_names(names(columns), object$recipes)
  design
}

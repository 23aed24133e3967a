# From a formula of R's to one of gdag's, with the columns that it names.
#
# gdag is given the formula's structure, and the plain functions that it knows. R evaluates the
# rest, and keeps a recipe for each column, by which it makes that column of new rows.

formula_operators <- c("~", "+", "-", "*", "/", ":", "^", "(", "|", "||", "%in%", "offset", "cbind")
arithmetic <- c(
  "+", "-", "*", "/", "^", "(", "%%", "%/%", "==", "!=", "<", "<=", ">", ">=", "&", "|", "!"
)

new_translation <- function(data, enclosure, rows) {
  state <- c(native("vocabulary"), data = list(data), enclosure = enclosure, rows = rows)
  list2env(c(state, list(columns = list(), recipes = list(), graphs = list(), boundaries = list())))
}

evaluate <- function(expression, state) {
  eval(expression, state$data, state$enclosure)
}

# The value of an expression that need not have one.
attempt <- function(expression, state) {
  tryCatch(suppressWarnings(evaluate(expression, state)), error = function(error) NULL)
}

function_name <- function(expression) {
  if (is.call(expression)) deparse1(expression[[1]]) else ""
}

map_arguments <- function(call, transform, ...) {
  for (at in seq_along(call)[-1]) {
    is_empty <- is.name(call[[at]]) && !nzchar(as.character(call[[at]]))
    if (!is_empty) call[at] <- list(transform(call[[at]], ...))
  }
  call
}

translate <- function(expression, state) {
  refuse_foreign_term(expression, state)
  name <- function_name(expression)
  if (name %in% c("offset", "cbind")) {
    map_arguments(expression, translate_variable, state)
  } else if (name %in% formula_operators) {
    map_arguments(expression, translate, state)
  } else if (name %in% state$terms) {
    translate_term(expression, state)
  } else {
    translate_variable(expression, state)
  }
}

# A series or a field, whose arguments may be a graph, points, a boundary, or settings from the
# environment.
translate_term <- function(term, state) {
  arguments <- as.list(term)[-1]
  boundary <- attempt(arguments[["boundary"]], state)
  has_boundary <- !is.null(boundary) && !(is.character(boundary) && length(boundary) == 1)
  if (has_boundary) arguments$boundary <- NULL
  translated <- list()
  points <- NULL
  for (at in seq_along(arguments)) {
    is_structure <- function_name(arguments[[at]]) %in% c("|", ":")
    value <- if (!is_structure) attempt(arguments[[at]], state)
    label <- deparse1(arguments[[at]])
    own <- arguments[at]
    if (identical(names(own), "mesh") && !is.character(value)) {
      refuse("gdag makes the mesh; steer it with `edge` and `boundary`, or name a file as `mesh`")
    } else if (function_name(term) %in% graph_terms && is_graph(value)) {
      own[[1]] <- make.unique(c(names(state$graphs), label))[length(state$graphs) + 1]
      regions <- evaluate(arguments[["region"]] %||% arguments[[1]], state)
      state$graphs[[own[[1]]]] <- graph_edges(value, regions)
    } else if (inherits(value, "sfc")) {
      own <- lapply(point_recipes(arguments[[at]], value), add_column, state = state)
      names(own) <- NULL
      points <- value
    } else if (is_structure) {
      own[[1]] <- translate(own[[1]], state)
    } else {
      own[[1]] <- translate_variable(own[[1]], state)
    }
    translated <- c(translated, own)
  }
  if (!is.null(points)) {
    translated$sphere <- translated[["sphere"]] %||% isTRUE(sf::st_is_longlat(points))
  }
  if (has_boundary) {
    name <- paste("boundary", length(state$boundaries) + 1)
    axes <- vapply(axes_of(translated), as_text, "")
    state$boundaries[[name]] <- boundary_table(boundary, axes, points)
    translated$boundary <- name
  }
  as.call(c(term[[1]], translated))
}

# The first two coordinates among the `arguments` of a field.
axes_of <- function(arguments) {
  names <- names(arguments) %||% character(length(arguments))
  names[names == ""] <- c(setdiff(c("x", "y"), names), names)[seq_len(sum(names == ""))]
  arguments[match(intersect(c("x", "y"), names), names)]
}

translate_variable <- function(expression, state) {
  if (is.null(expression)) {
    return(NULL)
  }
  if (is.call(expression) && is_native(expression, state)) {
    return(map_arguments(expression, translate_variable, state))
  }
  if (is.name(expression) && !is_defined(expression, state)) {
    # gdag suggests the column that was meant.
    return(expression)
  }
  value <- evaluate(expression, state)
  if (is.atomic(value) && length(value) == 1 && !any(all.vars(expression) %in% names(state$data))) {
    return(if (is.numeric(value)) as.numeric(value) else value)
  }
  recipe <- freeze(makepredictcall(value, expression), state)
  add_column(list(label = column_label(expression), call = recipe), state, value)
}

column_label <- function(expression) {
  if (is.name(expression)) as.character(expression) else gsub("`", "", deparse1(expression))
}

is_defined <- function(name, state) {
  value <- state$data[[as.character(name)]] %||% get0(as.character(name), state$enclosure)
  !is.null(value) && !is.function(value)
}

# Whether gdag computes this as R does: known functions of plain vectors, without options.
is_native <- function(expression, state) {
  if (is.name(expression)) {
    value <- if (is_defined(expression, state)) evaluate(expression, state) else 0
    return(is.numeric(value) && is.null(dim(value)) && length(value) %in% c(1, state$rows))
  }
  if (!is.call(expression)) {
    return(is.numeric(expression))
  }
  name <- function_name(expression)
  is.null(names(expression)) && length(expression) < 4 &&
    name %in% c(arithmetic, state$functions) &&
    all(vapply(as.list(expression)[-1], is_native, logical(1), state))
}

# Replaces each part that is not one value a row, such as mean(x) or some breaks, by its value.
freeze <- function(expression, state) {
  if (!is.call(expression) || function_name(expression) %in% c("$", "@", "::", "function", "~")) {
    return(expression)
  }
  map_arguments(expression, function(part) {
    value <- attempt(part, state)
    is_summary <- is.atomic(value) && length(value) > 0 && NROW(value) != state$rows
    if (is_summary) value else freeze(part, state)
  })
}

# Adds the column or columns of a recipe, and returns what stands for them in the formula.
add_column <- function(recipe, state, value = evaluate(recipe$call, state)) {
  if (NROW(value) != state$rows) {
    refuse("`", recipe$label, "` has ", NROW(value), " values for ", state$rows, " rows")
  }
  columns <- split_columns(value, recipe$label)
  recipe$names <- names(columns)
  recipe$like <- if (inherits(value, "POSIXt")) as.POSIXct(value)[0]
  recipe$is_rowwise <- is_rowwise(recipe$call, value, state)
  state$recipes[[recipe$label]] <- recipe
  state$columns[names(columns)] <- columns
  sum <- Reduce(function(left, right) call("+", left, right), lapply(names(columns), as.name))
  if (length(columns) > 1) call("(", sum) else sum
}

split_columns <- function(value, label) {
  if (NCOL(value) == 1) {
    return(setNames(list(if (is.matrix(value)) value[, 1] else value), label))
  }
  columns <- lapply(seq_len(ncol(value)), function(at) value[, at])
  setNames(columns, paste0(label, colnames(value) %||% seq_along(columns)))
}

# Whether a row's value is the same whatever other rows there are, which is not so of rank(x).
is_rowwise <- function(call, value, state) {
  if (is.name(call) || state$rows < 2) {
    return(TRUE)
  }
  used <- variables(all.vars(call), state)
  plain <- function(values) if (is.factor(values)) as.character(values) else as.vector(values)
  agrees <- function(rows) {
    again <- eval(call, take_rows(used, rows), state$enclosure)
    isTRUE(all.equal(plain(again), plain(take_rows(list(value), rows)[[1]])))
  }
  # A function may refuse a few rows, as relevel() does those without its level.
  halves <- split(seq_len(state$rows), seq_len(state$rows) > state$rows / 2)
  all(vapply(halves, function(rows) tryCatch(agrees(rows), error = function(error) TRUE), NA))
}

# Those of the `names` that have a value for each row, in the data or in the environment.
variables <- function(names, state) {
  find <- function(name) state$data[[name]] %||% get0(name, state$enclosure)
  Filter(function(value) NROW(value) == state$rows, sapply(names, find, simplify = FALSE))
}

take_rows <- function(columns, rows) {
  lapply(columns, function(own) if (is.null(dim(own))) own[rows] else own[rows, , drop = FALSE])
}

# gdag puts backticks around a name such as ns(x, 3)1, where R has none.
plain_names <- function(text, recipes) {
  for (recipe in Filter(function(recipe) is.call(recipe$call), recipes)) {
    for (name in recipe$names) text <- gsub(paste0("`", name, "`"), name, text, fixed = TRUE)
  }
  hide_boundary_files(text)
}

# R's vectors and points, as the few kinds that Rust takes.

seconds_a_day <- 86400

native_columns <- function(columns) {
  names(columns) <- enc2utf8(as.character(names(columns)))
  Map(native_column, columns, names(columns))
}

native_column <- function(values, name) {
  if (is.character(values) || inherits(values, "integer64") || is.factor(values)) {
    labels <- if (is.factor(values)) droplevels(values) else factor(as.character(values))
    structure(as.integer(labels), levels = enc2utf8(levels(labels)))
  } else if (inherits(values, "Date")) {
    list(seconds = as.numeric(values) * seconds_a_day)
  } else if (inherits(values, "POSIXt")) {
    seconds <- as.numeric(as.POSIXct(values))
    clock <- as.POSIXlt(values)
    local <- as.numeric(as.Date(clock)) * seconds_a_day +
      clock$hour * 3600 + clock$min * 60 + clock$sec
    list(seconds = seconds, offsets = round(local - seconds))
  } else if (is.logical(values)) {
    as.logical(values)
  } else if (is.numeric(values) || inherits(values, "difftime")) {
    as.double(values)
  } else {
    refuse("`", name, "` is a ", class(values)[1], "; expected numbers, text, factors or dates")
  }
}

# The columns of `newdata`, made by the fit's recipes. Those that it cannot make are left out, and
# gdag names any that it needs.
new_columns <- function(fit, newdata, others = character()) {
  newdata <- if (is.data.frame(newdata)) newdata else data.frame(newdata, check.names = FALSE)
  if (nrow(newdata) == 0) refuse("`newdata` has no rows")
  columns <- as.list(newdata)[intersect(others, names(newdata))]
  for (recipe in fit$recipes) {
    needs <- intersect(all.vars(recipe$call), names(fit$data) %||% fit$predictors)
    is_wanted <- any(recipe$names %in% c(fit$predictors, fit$noise))
    if (!is_wanted || !all(needs %in% names(newdata))) next
    value <- eval(recipe$call, newdata, environment(fit$formula))
    if (!recipe$is_rowwise || NROW(value) != nrow(newdata)) {
      refuse("`", recipe$label, "` is no function of one row; make it a column of the data")
    }
    if (!is.null(recipe$like)) {
      value <- as.POSIXct(as.POSIXct(value, attr(recipe$like, "tzone") %||% ""))
      attr(value, "tzone") <- attr(recipe$like, "tzone")
    }
    columns[recipe$names] <- split_columns(value, recipe$label)
  }
  # The last gives `y ~ 1` its number of rows.
  native_columns(c(columns, list(" " = numeric(nrow(newdata)))))
}

# The fit's model with those of the `names` that it lacks, from the data that it was given or else
# from the `enclosure`. It is NULL if there are none to add.
widened_model <- function(fit, names, enclosure) {
  model <- fit$prepared
  if (is.null(model)) {
    return(NULL)
  }
  source <- list(data = as.list(fit$given), enclosure = enclosure, rows = fit$count)
  found <- variables(setdiff(names, names(model$columns)), source)
  found <- native_columns(take_rows(Filter(Negate(is.function), found), fit$kept))
  model$columns <- c(model$columns, found)
  model$unused <- setdiff(model$unused, names(found))
  if (length(found)) model
}

# Two recipes, for the coordinates in the reference system of the data's points.
point_recipes <- function(expression, points) {
  if (!inherits(points, "sfc_POINT")) refuse("a field needs points; take sf::st_centroid() first")
  system <- sf::st_crs(points)
  placed <- expression
  if (!is.na(system)) placed <- bquote(sf::st_transform(.(expression), .(system$wkt)))
  lapply(1:2, function(axis) {
    label <- paste0(column_label(expression), c("_x", "_y")[axis])
    list(label = label, call = bquote(sf::st_coordinates(.(placed))[, .(axis)]))
  })
}

# Times come back as lists of the seconds on their own clock.
from_coordinates <- function(coordinates) {
  lapply(coordinates, function(own) {
    if (!is.list(own)) {
      own
    } else if (all(own$seconds %% seconds_a_day == 0)) {
      as.Date(own$seconds / seconds_a_day)
    } else {
      as.POSIXct(own$seconds, "UTC")
    }
  })
}

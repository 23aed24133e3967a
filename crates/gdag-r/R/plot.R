# A fit's residuals, or maps of its predictions.

plot.gdag <- function(x, newdata = NULL, without = NULL, exceeds = NULL, ...) {
  if (is.null(newdata)) {
    if (length(c(without, exceeds))) refuse("`without` and `exceeds` are for a map of `newdata`")
    plot_residuals(x, ...)
  } else {
    plot_maps(x, newdata, without, exceeds, ...)
  }
  invisible(x)
}

plot_residuals <- function(fit, ...) {
  residuals <- residuals(fit, "quantile", seed = 0)
  previous <- graphics::par(mfrow = c(1, 2))
  on.exit(graphics::par(previous))
  plot(ask(fit, "means"), residuals, xlab = "Linear predictor", ylab = "Quantile residual", ...)
  graphics::abline(h = 0, lty = 2)
  qqnorm(residuals, main = "", xlab = "Normal quantile", ylab = "Quantile residual", ...)
  graphics::abline(0, 1, lty = 2)
}

plot_maps <- function(fit, newdata, without, exceeds, ...) {
  axes <- field_axes(str2lang(fit$summary$formula))
  if (is.null(axes)) {
    refuse("a map needs a field such as matern(x, y); draw predict(fit, newdata) yourself")
  }
  table <- predict(fit, newdata, "table", without = without, exceeds = exceeds)
  if (all(is.na(table$response))) refuse("no row of `newdata` can be predicted")
  places <- list2DF(lapply(axes, eval, new_columns(fit, newdata), baseenv()))
  names(places) <- vapply(axes, column_label, "")
  is_placed <- complete.cases(places)
  places <- places[is_placed, ]
  table <- table[is_placed, ]
  if (anyDuplicated(places)) refuse("`newdata` repeats a place; map one time or group at once")
  previous <- graphics::par(mfrow = c(1, 2), mar = c(4, 4, 3, 6))
  on.exit(graphics::par(previous))
  draw_map(places, table$response, "Expected response", "viridis", ...)
  if (is.null(exceeds)) {
    draw_map(places, table$fitted_sd, "Sd of the linear predictor", "Plasma", ...)
  } else {
    draw_map(places, table$exceeds, paste("Chance of a mean above", exceeds), "Plasma", ...)
  }
}

# The coordinates of the first field in a formula that has two, or NULL.
field_axes <- function(part) {
  if (!is.call(part)) {
    return(NULL)
  }
  arguments <- as.list(part)[-1]
  if (!function_name(part) %in% c("matern", "spde", "diffusion", "star")) {
    return(Find(length, lapply(arguments, field_axes)))
  }
  axes <- axes_of(arguments)
  if (length(axes) == 2) axes
}

# Cells if the places fill a good part of a grid, and otherwise dots.
draw_map <- function(places, values, title, palette, ...) {
  breaks <- pretty(values, 10)
  if (length(breaks) < 2) breaks <- breaks + 0:1
  colours <- grDevices::hcl.colors(length(breaks) - 1, palette)
  classes <- findInterval(values, breaks, all.inside = TRUE)
  frame <- list(places, type = "n", asp = 1, main = title)
  do.call(plot, utils::modifyList(frame, list(...)))
  lines <- lapply(places, function(own) sort(unique(own)))
  if (all(lengths(lines) > 1 & lengths(lines) <= nrow(places) / 2) &&
        prod(lengths(lines)) <= 10 * nrow(places)) {
    half <- vapply(lines, function(own) median(diff(own)) / 2, 0)
    x <- places[[1]]
    y <- places[[2]]
    fill <- colours[classes]
    graphics::rect(x - half[1], y - half[2], x + half[1], y + half[2], col = fill, border = fill)
  } else {
    graphics::points(places, pch = 16, col = colours[classes])
  }
  ends <- format(breaks, trim = TRUE)
  labels <- paste(ends[-length(ends)], "to", ends[-1])
  graphics::legend(
    "topleft", rev(labels),
    fill = rev(colours), inset = c(1, 0), xpd = NA, bty = "n", cex = 0.75
  )
}

# R's graphs and boundaries, as Rust takes them.

graph_terms <- c("besag", "car", "bym2")

is_graph <- function(value) is.list(value) || is.matrix(value) || inherits(value, "Matrix")

# The regions and edges of a graph, labelled as the data's `regions` are.
graph_edges <- function(graph, regions) {
  if (inherits(graph, c("sf", "sfc"))) {
    refuse("polygons are no graph; give their neighbours, as in sf::st_touches(polygons)")
  }
  if (inherits(graph, "listw")) graph <- graph$neighbours
  if (is_edge_table(graph)) {
    return(listed_edges(as.data.frame(graph)))
  }
  if (is.data.frame(graph)) graph <- as.matrix(graph)
  if (is.list(graph)) {
    count <- length(graph)
    labels <- attr(graph, "region.id") %||% names(graph)
    ends <- neighbour_ends(unclass(graph), labels)
  } else {
    if (nrow(graph) != ncol(graph) || is.character(graph)) {
      refuse("a graph's table must be a square matrix of adjacency, or two columns of edges")
    }
    count <- nrow(graph)
    labels <- rownames(graph)
    ends <- if (is.matrix(graph)) which(graph != 0, TRUE) else Matrix::which(graph != 0, TRUE)
  }
  labels <- enc2utf8(region_labels(labels, count, regions))
  list(regions = labels, from = labels[ends[, 1]], to = labels[ends[, 2]])
}

# Two edges differ from the adjacency of two regions in having more than zeros and ones.
is_edge_table <- function(graph) {
  NCOL(graph) == 2 && (is.data.frame(graph) || nrow(graph) != 2 || !all(as.vector(graph) %in% 0:1))
}

# A region alone in its row is an island.
listed_edges <- function(table) {
  ends <- lapply(table, function(own) {
    # as.character() would write the code 100000 as 1e+05.
    labels <- if (is.numeric(own)) sprintf("%.15g", own) else enc2utf8(as.character(own))
    replace(labels, is.na(own) | labels == "", NA)
  })
  is_edge <- !is.na(ends[[1]]) & !is.na(ends[[2]])
  regions <- setdiff(unlist(ends, use.names = FALSE), NA)
  list(regions = regions, from = ends[[1]][is_edge], to = ends[[2]][is_edge])
}

# The positions of each edge's ends. A list names its neighbours by position or by label.
neighbour_ends <- function(graph, labels) {
  to <- unlist(lapply(graph, function(own) if (is.factor(own)) as.character(own) else own))
  if (is.character(to)) to <- match(to, labels)
  if (!all(vapply(graph, function(own) is.null(own) || is.atomic(own), NA)) ||
        !all(to %in% 0:length(graph))) {
    refuse("a graph's list must hold each region's neighbours, by their positions or names in it")
  }
  ends <- cbind(rep(seq_along(graph), lengths(graph)), as.integer(to))
  # An island's only neighbour is 0.
  ends[ends[, 2] > 0, , drop = FALSE]
}

# Numbers are positions in the graph, as in INLA, unless they are its own labels.
region_labels <- function(labels, count, regions) {
  positions <- as.character(seq_len(count))
  labels <- as.character(labels %||% positions)
  if (!is.numeric(regions) || !all(regions %in% c(seq_len(count), NA))) {
    return(labels)
  }
  if (!identical(labels, positions) && all(regions %in% c(labels, NA))) {
    refuse(
      "the regions could be positions in the graph or its labels; ",
      "write as.character(region) for its labels"
    )
  }
  positions
}

# The points of each ring under the names of the term's `axes`, and any columns that tell the rings
# apart. Polygons move to the reference system of the term's `points`.
boundary_table <- function(boundary, axes, points) {
  if (inherits(boundary, c("sf", "sfc", "sfg"))) {
    polygons <- sf::st_zm(sf::st_geometry(boundary))
    if (!all(sf::st_is(polygons, c("POLYGON", "MULTIPOLYGON")))) {
      refuse("a boundary from sf must be polygons")
    }
    if (!is.null(points) && !is.na(sf::st_crs(points)) && !is.na(sf::st_crs(polygons))) {
      polygons <- sf::st_transform(polygons, sf::st_crs(points))
    }
    if (length(polygons) > 1) polygons <- sf::st_union(polygons)
    boundary <- unname(sf::st_coordinates(polygons))
  }
  if (NCOL(boundary) < 2) {
    refuse("a boundary must be two columns of coordinates, sf polygons, or the name of a file")
  }
  table <- as.data.frame(boundary)
  if (!all(axes %in% names(table))) names(table) <- make.unique(c(axes, names(table)[-(1:2)]))
  table
}

# Rust reads a boundary only from a file, whose text the fit then keeps.
run_model <- function(operation, model, ...) {
  files <- vapply(model$boundaries, function(own) tempfile("boundary", fileext = ".csv"), "")
  on.exit(unlink(files))
  for (name in names(files)) {
    utils::write.csv(model$boundaries[[name]], files[[name]], row.names = FALSE)
    settings <- paste("boundary =", c(as_text(name), as_text(files[[name]])))
    model$formula <- gsub(settings[1], settings[2], model$formula, fixed = TRUE)
  }
  native(operation, model = model, ...)
}

# That file is gone by the time that its name would be read.
hide_boundary_files <- function(text) gsub('"[^"]*/boundary[0-9a-f]+\\.csv"', "<given in R>", text)

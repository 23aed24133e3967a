test_that("names are found in the formula's environment, and misspelt ones are corrected", {
  data <- grouped()
  local_fit <- function(response, covariate, degree) gdag(response ~ poly(covariate, degree))
  expect_equal(fitted(local_fit(data$y, data$x, 2)), fitted(lm(y ~ poly(x, 2), data)))
  expect_equal(coef(gdag(y ~ ., tibble::as_tibble(data[c(1, 4, 6)]))), coef(lm(y ~ x + dose, data)))
  expect_error(gdag(y ~ doses, data), "did you mean `dose`", class = "gdag_error")
  expect_error(gdag(y ~ x, data, quasipoisson), "no family", class = "gdag_error")
  expect_error(predict(gdag(y ~ x + w, data), data["w"]), "`x`", class = "gdag_error")
  expect_error(predict(gdag(y ~ rank(x), data), data[1:5, ]), "one row", class = "gdag_error")
})

test_that("a row without a response is predicted, and one without a predictor is left out", {
  data <- grouped()
  data$y[2] <- data$dose[3] <- NA
  data$`is large` <- ifelse(seq_len(240) == 4, NA, data$x > 3)
  fit <- gdag(y ~ dose + `is large`, data)
  peer <- lm(y ~ dose + `is large`, data)
  expect_equal(coef(fit), coef(peer))
  expect_equal(nobs(fit), 237)
  expect_output(print(fit), "lack of a predictor .`dose`, `is large`.: row 3 and 1 more")
  expect_equal(predict(fit), predict(peer, data))
})

test_that("dates and times keep their calendar", {
  set.seed(2)
  data <- data.frame(step = c(1:30, 41:70), y = cumsum(rnorm(60)))
  data$day <- as.Date("2020-02-20") + data$step
  data$time <- as.POSIXct(paste(data$day, "23:30"), "America/New_York")
  plain <- gdag(y ~ ar1(step), data)
  expect_equal(logLik(gdag(y ~ ar1(day), data)), logLik(plain))
  zoned <- gdag(y ~ ar1(time), data)
  expect_equal(logLik(zoned), logLik(plain))
  later <- data.frame(time = as.POSIXct(as.numeric(data$time[60]) + 86400, "Asia/Tokyo"))
  expect_equal(predict(zoned, later), predict(plain, list(step = 71)), tolerance = 1e-5)
  expect_equal(ranef(gdag(y ~ ar1(day), data))[[1]]$day[1], data$day[1])
})

test_that("points stand for their coordinates, in any reference system", {
  set.seed(3)
  data <- data.frame(lon = runif(80, 5, 9), lat = runif(80, 50, 53))
  data$y <- sin(2 * data$lon) + cos(2 * data$lat) + rnorm(80, sd = 0.2)
  points <- sf::st_as_sf(data, coords = c("lon", "lat"), crs = 4326)
  fit <- gdag(y ~ matern(geometry), points)
  expect_equal(logLik(fit), logLik(gdag(y ~ matern(lon, lat), data)))
  projected <- sf::st_transform(points[1:4, ], 3035)
  expect_equal(predict(fit, projected), fitted(fit)[1:4], tolerance = 1e-4)
})

test_that("a graph may be a matrix or a list, and its regions positions or labels", {
  data <- grouped()
  data$index <- as.integer(factor(data$g))
  adjacency <- Matrix::bandSparse(12, k = 1, symmetric = TRUE)
  expected <- logLik(gdag(y ~ besag(index, graph = adjacency), data))
  map <- structure(lapply(1:12, function(at) intersect(at + c(-1, 1), 1:12)), class = "nb")
  map <- structure(map, region.id = 0:11)
  expect_equal(logLik(gdag(y ~ besag(index, map), data)), expected)
  expect_equal(logLik(gdag(y ~ besag(index - 1, map), data)), expected)
  expect_error(gdag(y ~ besag(index, map), data[data$index < 12, ]), "positions")
})

test_that("a column outside the formula can hold rows out or group them", {
  data <- grouped()
  data$y[6] <- NA
  data$sixth <- data$g == "g06"
  fit <- gdag(y ~ splines::ns(x, 2) + (1 | g), data, subset = w < 1.8)
  expect_equal(gdag_validate(fit, ~sixth), gdag_validate(fit, ~ g == "g06"))
  batch <- data$g
  expect_equal(gdag_validate(fit, ~batch), gdag_validate(fit, ~g))
  expect_error(gdag_validate(fit, ~sixt), "did you mean `sixth`", class = "gdag_error")

  expected <- predict(fit, subset(data, w < 1.8), by = ~dose, area = ~w, seed = 1)
  data$dose <- NULL
  expect_equal(predict(fit, by = ~dose, area = ~w, seed = 1), expected)
  file <- tempfile()
  gdag_save(fit, file)
  expect_error(gdag_validate(gdag_load(file), ~dose), "fit again|no column", class = "gdag_error")
})

test_that("a graph may be a table of edges, or a plain list as for mgcv", {
  data <- grouped()
  labels <- sort(unique(data$g))
  data$code <- 1e5 * match(data$g, labels)
  chain <- setNames(lapply(1:12, function(at) intersect(at + c(-1, 1), 1:12)), labels)
  adjacency <- matrix(abs(outer(1:12, 1:12, "-")) == 1, 12, dimnames = list(labels, labels))
  edges <- data.frame(from = factor(labels[-12]), to = labels[-1])
  likelihood <- function(map) logLik(gdag(y ~ besag(g, graph = map), data))
  by_name <- lapply(chain, function(at) labels[at])
  for (map in list(chain, by_name, edges, as.matrix(edges), as.data.frame(adjacency))) {
    expect_equal(likelihood(map), likelihood(adjacency))
  }
  expect_equal(logLik(gdag(y ~ besag(code, 1e5 * cbind(1:11, 2:12)), data)), likelihood(adjacency))
  edges[11, ] <- c(NA, "g12")
  adjacency[11, 12] <- adjacency[12, 11] <- FALSE
  expect_equal(likelihood(edges), likelihood(adjacency))
  expect_error(likelihood(cbind(edges, weight = 1)), "two columns", class = "gdag_error")
  expect_error(likelihood(list(2, 13)), "neighbours", class = "gdag_error")
})

test_that("a boundary may be a table or polygons, and outlives its file", {
  set.seed(4)
  data <- data.frame(east = runif(60, 0, 1000), north = runif(60, 0, 1000), fold = 1:2)
  data$z <- sin(data$east / 200) + rnorm(60, sd = 0.2)
  ring <- cbind(c(-50, 1050, 1050, -50, -50), c(-50, -50, 1050, 1050, -50))
  file <- tempfile()
  write.csv(data.frame(east = ring[, 1], north = ring[, 2]), file, row.names = FALSE)
  within <- function(area) gdag(z ~ spde(east, north, boundary = area, edge = 150), data)
  expected <- within(file)
  polygon <- sf::st_sfc(sf::st_polygon(list(ring)), crs = 3857)
  for (area in list(ring, read.csv(file)[2:1], polygon, sf::st_sf(polygon, name = "a"))) {
    expect_equal(logLik(within(area)), logLik(expected))
  }
  points <- sf::st_as_sf(data, coords = 1:2, crs = 3857)
  moved <- gdag(z ~ spde(geometry, boundary = sf::st_transform(polygon, 4326), edge = 150), points)
  expect_equal(logLik(moved), logLik(expected), tolerance = 0.05)

  stored <- unserialize(serialize(within(ring), NULL))
  expect_output(print(stored), "boundary = area")
  expect_equal(gdag_validate(stored, ~fold), gdag_validate(expected, ~fold))
  expect_error(within(ring / 2), "outside the boundary <given in R>", class = "gdag_error")
  expect_error(within(1:4), "two columns", class = "gdag_error")
  expect_error(gdag(z ~ spde(east, north, mesh = list()), data), "`edge`", class = "gdag_error")
})

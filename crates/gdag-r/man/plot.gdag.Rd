\name{plot.gdag}
\alias{plot.gdag}
\title{Check a fit's residuals, or map its predictions}
\description{
Without \code{newdata}, draws the quantile residuals against the linear predictor and against normal
quantiles. With it, draws two maps: the expected response on the data's scale, and the standard deviation
of the linear predictor. They are \code{response} and \code{fitted_sd} of \code{predict(type = "table")}.
}
\usage{
\method{plot}{gdag}(x, newdata = NULL, without = NULL, exceeds = NULL, ...)
}
\arguments{
\item{x}{From \code{\link{gdag}}.}
\item{newdata}{One row for each place to map, and so of one time. A grid is drawn as cells, and other places as dots.}
\item{without}{Random terms to leave out of the maps, as in \code{\link{predict.gdag}}.}
\item{exceeds}{A limit. The second map is then of the chance that the mean is above it.}
\item{\dots}{Graphical parameters, such as \code{xlim}.}
}
\details{
A map takes its coordinates from the formula's first \code{matern}, \code{spde}, \code{diffusion} or
\code{star} term. For regions, join the table of \code{predict} to their polygons. The shell and Python
also draw each random term, from a fit that \code{\link{gdag_save}} wrote.
}
\value{The fit, invisibly.}
\examples{
cells <- expand.grid(x = seq(1, 87, 2), y = seq(1, 61, 2))
cells$height <- volcano[as.matrix(cells)]
set.seed(1)
fit <- gdag(height ~ matern(x, y), cells[sample(nrow(cells), 150), ])
plot(fit)
plot(fit, cells, exceeds = 160)
}

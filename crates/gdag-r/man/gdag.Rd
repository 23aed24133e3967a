\name{gdag}
\alias{gdag}
\alias{gdag_sample}
\alias{as.array.gdag_samples}
\title{Fit or sample a mixed, time series or spatial model}
\description{
\code{gdag} estimates a regression with random effects, series, smooths and spatial fields.
\code{gdag_sample} draws its fixed effects and parameters from their posterior.
}
\usage{
gdag(formula, data = NULL, family = gaussian, weights, subset, offset,
     REML = NULL, link = NULL, dispersion = NULL, zero_inflation = NULL,
     noise_sd, censored_below, censored_above, priors = list(),
     laplace = FALSE, integrate = FALSE, ...)

gdag_sample(formula, data = NULL, family = gaussian, weights, subset, offset,
            link = NULL, dispersion = NULL, zero_inflation = NULL, noise_sd,
            censored_below, censored_above, priors = list(), draws = 1000,
            chains = 4, warmup = NULL, seed = NULL, checkpoint = NULL, ...)
}
\arguments{
\item{formula}{Fixed effects as in \code{lm}, random effects as in lme4, and the terms below.}
\item{data}{A data frame, tibble, \code{sf} object or list. Other names are found in the formula's
environment.}
\item{family}{A family object or function, or one of \code{"gaussian"}, \code{"poisson"},
\code{"negative-binomial"}, \code{"binomial"}, \code{"gamma"}, \code{"beta"}, \code{"tweedie"} and
\code{"student"}. glmmTMB's \code{nbinom2}, \code{beta_family}, \code{tweedie} and \code{t_family} serve too.}
\item{weights}{Divide each row's residual variance, as in lme4. With binomial proportions they are the trials.}
\item{subset, offset}{As in \code{glm}.}
\item{REML}{By default \code{TRUE} for the Gaussian family, and \code{FALSE} for the others.}
\item{link}{One of \code{"identity"}, \code{"log"}, \code{"logit"}, \code{"probit"} and
\code{"cloglog"}, in place of the family's.}
\item{dispersion}{A one-sided formula for the logarithm of the noise's sd, or of the family's dispersion.}
\item{zero_inflation}{A one-sided formula for the logit of an extra chance of zero.}
\item{noise_sd}{Each row's known noise, as in a meta-analysis.}
\item{censored_below, censored_above}{Where the response is only a limit that the value lies below, or above.}
\item{priors}{By the names in the summary, as in \code{list(residual_sd = "half_normal(2)")}. A fit is
then the posterior mode. A number holds its parameter at that value.}
\item{laplace}{Keeps the plain Laplace approximation of lme4 and glmmTMB, where gdag would correct it.}
\item{integrate}{Averages every answer over the posterior of the parameters, as INLA does.}
\item{draws, chains, warmup}{The draws that each chain keeps, the chains, and the iterations that each discards.}
\item{seed}{Decides every draw. By default it follows \code{set.seed}.}
\item{checkpoint}{A file that the run is saved to, and resumed from if it exists. Give a \code{seed} with it.}
\item{\dots}{Nothing. For another package's argument, such as \code{ziformula}, the error gives gdag's.}
}
\section{Terms}{
\tabular{ll}{
\code{(1 | g)}, \code{(x | g)}, \code{(x || g)}, \code{(1 | a/b)} \tab Random effects\cr
\code{ar1(t)}, \code{ar(t, order = p)} \tab Stationary series\cr
\code{rw1(t)}, \code{rw2(t)}, \code{seasonal(t, period = p)} \tab Random walks and seasons\cr
\code{s(x)}, \code{s(x, period = p)} \tab Smooths\cr
\code{besag(region, graph = g)}, \code{bym2(region, graph = g)} \tab Fields on regions\cr
\code{matern(x, y)}, \code{spde(x, y)}, \code{diffusion(x, y, t)} \tab Fields at points\cr
\code{spde(x, y):ar1(t)}, \code{iid(g):ar1(t)} \tab Separable products
}
Steps follow a column's values, so a gap is a gap. Dates count in days, and times keep their zone's calendar.

A graph is a list of neighbours (from spdep or \code{sf::st_touches}, or plain as for mgcv), an adjacency
matrix, a table of edges in two columns, or the name of a file. In a list or an adjacency matrix, regions
that are numbers are positions, and others are matched to its labels. Edges name regions as the data do,
and one beside \code{NA} is an island.

A column of \code{sf} points stands for both coordinates, as in \code{spde(geometry)}.
\code{spde(x, y, boundary = b)} keeps a field inside \code{b}: \code{sf} polygons, a table of a ring's
points in order, or the name of a file. A table's coordinates are its columns with the term's names, or else
its first two, and any others tell rings apart. They are in the term's units. Polygons are merged, and
move to the reference system of \code{sf} points.

Any other function, such as \code{splines::ns}, is evaluated by R. Its knots, and summaries such as
\code{mean(x)} within it, are kept for new rows. Factors keep the order of their levels, and always
have treatment contrasts, even if they are ordered.
}
\section{Missing values}{
A row without a response is predicted, and one without a predictor is left out, which a note at the end
of \code{print} and \code{summary} says. \code{fitted},
\code{residuals} and \code{predict} have a value or \code{NA} for every row, as with \code{na.exclude}.
}
\section{Options and conditions}{
\code{options(gdag.threads = 2)} sets the threads, on which no result depends; the default is one for
each core. \code{options(gdag.progress = FALSE)} hides the progress of long work. Errors have the class
\code{gdag_error}, and the warning of a run that has not converged has \code{gdag_not_converged}.
}
\value{
A fit, with these \link[=predict.gdag]{methods}. Its elements \code{fixed} and \code{parameters} are
tables of estimates, and \code{converged} and \code{notes} say how far to trust them.
Like a fit of \code{glm}, it keeps all of \code{data}.

Samples print their diagnostics. \code{as.array} gives them by draw, chain and variable, and
\code{posterior::as_draws_df} and its like convert them.
}
\seealso{\code{vignette("translating")}, \code{\link{gdag_save}}}
\examples{
fit <- gdag(weight ~ Time * Diet + (Time | Chick), ChickWeight)
fit

counts <- data.frame(year = c(time(discoveries)), count = c(discoveries))
gdag(count ~ ar1(year), counts, family = poisson)

gdag_sample(extra ~ group + (1 | ID), sleep, seed = 1)
}

\name{tidy.gdag}
\alias{tidy.gdag}
\alias{augment.gdag}
\alias{glance.gdag}
\title{A fit in broom and emmeans}
\description{The estimates, the rows and the whole fit as data frames, and marginal means.}
\usage{
\method{tidy}{gdag}(x, effects = c("fixed", "ran_pars"), conf.int = FALSE,
     conf.level = 0.95, conf.method = "Wald", exponentiate = FALSE, ...)
\method{augment}{gdag}(x, data = NULL, newdata = NULL,
        type.predict = c("link", "response"), se_fit = FALSE, ...)
\method{glance}{gdag}(x, ...)
}
\arguments{
\item{x}{From \code{\link{gdag}}.}
\item{effects}{The fixed effects, the parameters, or both.}
\item{conf.int, conf.level, conf.method}{Whether to add the intervals of \code{\link{confint.gdag}}, and
their level and method. Another level than 0.95 needs \code{effects = "fixed"}.}
\item{exponentiate}{Gives the fixed effects and their intervals as ratios. As in broom.mixed, their
standard errors are multiplied by the ratios, and the tests and parameters stay as they are.}
\item{data}{The fit's rows, to add the columns to. By default those of the data that it was given.}
\item{newdata, type.predict, se_fit}{The \code{newdata}, \code{type} and \code{se.fit} of
\code{\link{predict.gdag}}.}
\item{\dots}{For \code{augment}, \code{re.form} or \code{without}. Any other is an error.}
}
\value{
A data frame. \code{augment} adds \code{.fitted}, any \code{.se.fit}, and for the fit's own rows
\code{.resid}, which is always the response less \code{fitted(x)}.
}
\section{emmeans}{
Marginal means are those of the fixed effects and offsets, with every random term at zero. A walk
of \code{rw1} or \code{rw2} is not centred as in INLA: the intercept takes its first value, so the means are
those of its first step, and a message says so. Contrasts on the scale of the link are the same at every step.
}
\examples{
fit <- gdag(breaks ~ wool + tension, warpbreaks, "negative-binomial")
if (requireNamespace("generics", quietly = TRUE)) {
  print(generics::tidy(fit, conf.int = TRUE, exponentiate = TRUE))
  head(generics::augment(fit, type.predict = "response"))
}
}

\name{predict.gdag}
\alias{predict.gdag}
\alias{residuals.gdag}
\alias{simulate.gdag}
\alias{confint.gdag}
\alias{anova.gdag}
\alias{fixef}
\alias{ranef}
\alias{gdag_validate}
\title{Questions to ask of a fit}
\description{Predictions, intervals, tests and validation. Only the last fits again.}
\usage{
\method{predict}{gdag}(object, newdata = NULL, type = c("link", "response", "table"),
        se.fit = FALSE, re.form = NULL, without = NULL, exceeds = NULL,
        draws = 0, by = NULL, area = NULL, seed = NULL, ...)
\method{residuals}{gdag}(object, type = c("response", "quantile"), seed = NULL, ...)
\method{simulate}{gdag}(object, nsim = 1, seed = NULL, newdata = NULL, ...)
\method{confint}{gdag}(object, parm, level = 0.95, method = c("Wald", "profile"), ...)
\method{anova}{gdag}(object, ...)
gdag_validate(fit, hold_out, folds = 5)
}
\arguments{
\item{object, fit}{From \code{\link{gdag}}.}
\item{newdata}{Rows to predict, which may have new groups, times and places. By default the data's.}
\item{type}{For \code{predict}: the linear predictor, its inverse link (with zero inflation, the
table's \code{response}), or the table described below.
For \code{residuals}: the response less \code{fitted}, or quantile residuals, which are standard normal
if the model is right.}
\item{se.fit}{Whether to give standard errors too. They leave out the noise of a new reading.}
\item{re.form}{\code{NA} or \code{~0} leaves out all random terms.}
\item{without}{The random terms to leave out, by their names in \code{ranef}.}
\item{exceeds}{A limit. The table then has the chances that the mean and a new reading are above it.}
\item{draws}{The number of joint draws of the linear predictor to add to the table.}
\item{by, area}{One-sided formulas of columns of \code{newdata}, or without it of the data that the fit
was given. The result is then the mean and the
total of each group of \code{by}, with the rows weighted by \code{area}. \code{by = ~1} is all rows.}
\item{seed}{Decides every draw. By default it follows \code{set.seed}.}
\item{nsim}{The number of sets of new readings. They are drawn given the data, so groups keep their effects.}
\item{parm, level}{The names or positions of the effects and parameters, and the level. Parameters have only 0.95.}
\item{method}{How the parameters' intervals are found. Those of the fixed effects use Satterthwaite's
degrees of freedom where there are any.}
\item{hold_out}{A one-sided formula of any columns of the data that the fit was given: groups that are held out in turn, as in
\code{~station}, or a condition, as in \code{~ year > 2020}. A column outside the model costs one more fit.}
\item{folds}{The most folds to deal the groups into. Each takes a fit.}
\item{\dots}{For \code{anova}, further fits to compare by their likelihoods. With none, it tests each fixed term.}
}
\details{
A fit also answers \code{print}, \code{summary}, \code{coef} and \code{fixef} (both the fixed effects),
\code{ranef}, \code{vcov}, \code{sigma}, \code{logLik}, \code{AIC}, \code{BIC}, \code{nobs}, \code{fitted},
\code{model.matrix}, \code{family}, \code{update} and \code{\link[=plot.gdag]{plot}}; and \link[=tidy.gdag]{broom and emmeans}.
An argument that a method does not know is an error.

\code{ranef} gives a table for each random term. That of random effects is laid out as in lme4, with
its standard deviations in the attribute \code{sd}. That of a field has its coordinates, \code{mean} and \code{sd}.

\code{anova} refuses fits whose likelihoods cannot be compared, such as REML fits with different fixed effects.
\code{AIC} and \code{BIC} of such fits give the reason in a warning of class \code{gdag_not_comparable}.
}
\value{
The table has \code{fitted} and \code{fitted_sd} for the linear predictor; \code{response}, the
expectation on the data's scale, with its 95\% interval; and the interval of a new reading. Unlike
\code{type = "response"}, that expectation allows for the uncertainty of the predictor, and undoes a
logarithm or a root of the response.

\code{gdag_validate} gives the log score, the CRPS, the error and the coverage on the held-out rows.
}
\examples{
fit <- gdag(weight ~ Time + (Time | Chick), ChickWeight)
predict(fit, data.frame(Time = 22, Chick = c("1", "new")), type = "table", exceeds = 200)
confint(fit)
gdag_validate(fit, ~Chick, folds = 3)
}

\name{gdag_save}
\alias{gdag_save}
\alias{gdag_load}
\title{Share a fit with the shell, Python and Rust}
\description{
Writes or opens the file that every interface of gdag reads. It holds the columns that were fitted.
Within R use \code{saveRDS}, which also keeps the call, the data's other columns and whatever R evaluated.
}
\usage{
gdag_save(fit, file)
gdag_load(file)
}
\arguments{
\item{fit}{From \code{\link{gdag}}.}
\item{file}{The file's name.}
}
\details{The file knows a variable that R evaluated, such as \code{ns(x, 3)1}, only as a column of that name.}
\value{\code{gdag_load} gives the fit, without fitting again.}
\examples{
file <- tempfile()
gdag_save(gdag(extra ~ group + (1 | ID), sleep), file)
predict(gdag_load(file), data.frame(group = "2", ID = "3"))
}

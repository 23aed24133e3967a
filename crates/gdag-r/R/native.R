# Calls into Rust, and the conditions that come back.

refuse <- function(...) {
  stop(errorCondition(paste0(...), class = "gdag_error"))
}

native <- function(operation, ...) {
  job <- list(
    threads = getOption("gdag.threads", 0),
    progress = getOption("gdag.progress", interactive())
  )
  result <- .Call(gdag_dispatch, operation, list(job = job, ...))
  if (inherits(result, "gdag_failure")) refuse(hide_boundary_files(respell(unclass(result))))
  result
}

# Rust's advice, where it names an option that R spells otherwise or lacks.
respell <- function(text) {
  text <- sub("`--laplace`", "`laplace = TRUE`", text, fixed = TRUE)
  sub("`keep` it when fitting", "fit again with gdag(), which keeps the data", text, fixed = TRUE)
}

# A pointer does not survive saveRDS(), so the saved fit beside it is opened when it is next needed.
handle <- function(fit) {
  cache <- fit$cache
  if (!native("is_open", handle = cache$handle)) {
    cache$handle <- native("open", saved = fit$saved)$handle
  }
  cache$handle
}

ask <- function(fit, question, ...) {
  native(question, handle = handle(fit), ...)
}

# Records with the same fields as the rows of a data frame.
as_table <- function(records, fields) {
  column <- function(field) unlist(lapply(records, `[[`, field), use.names = FALSE) %||% numeric()
  data.frame(sapply(fields, column, simplify = FALSE), row.names = names(records))
}

# R's generator picks the seed, so that set.seed() decides the draws.
as_seed <- function(seed) {
  seed %||% sample.int(.Machine$integer.max, 1)
}

# A method ignores only those arguments of other packages that would not change its answer.
refuse_others <- function(..., harmless = NULL) {
  given <- setdiff(...names() %||% character(...length()), harmless)
  if (length(given) == 0) {
    return(invisible())
  }
  known <- intersect(given, names(argument_advice))[1]
  if (!is.na(known)) refuse("there is no argument `", known, "`; ", argument_advice[[known]])
  given[given == ""] <- "one without a name"
  refuse("unknown argument: ", toString(given))
}

# What to write in place of other packages' spellings.

argument_advice <- c(
  E = "write offset(log(E)) in the formula",
  Ntrials = "write the response as cbind(successes, failures)",
  ziformula = "write `zero_inflation`",
  dispformula = "write `dispersion`",
  method = "write REML = TRUE or REML = FALSE in gdag()",
  interval = paste(
    "type = \"table\" gives 95% intervals: `response_lower` and `response_upper` for the mean,",
    "and `reading_lower` and `reading_upper` for a new reading"
  ),
  level = "predict(type = \"table\") gives intervals of 95% only; for others use its `draws`",
  allow.new.levels = "leave it out, since new groups are always allowed"
)

surface_advice <- "write matern(x, y) or spde(x, y) for a surface"

# INLA's and mgcv's.
term_advice <- c(
  f = "name the term after its model, as in rw1(year), iid(g) or bym2(region, graph = g)",
  te = surface_advice, ti = surface_advice, t2 = surface_advice
)

# glmmTMB's, whose argument has a bar.
structure_advice <- c(
  mat = "write matern(x, y, smoothness = \"estimate\"), times iid(g) if there are several groups",
  exp = "write matern(x, y, smoothness = 0.5), times iid(g) if there are several groups",
  gau = "the nearest is matern(x, y, smoothness = 3), times iid(g) if there are several groups",
  ou = "write matern(t, smoothness = 0.5), times iid(g) if there are several groups",
  us = "write (x | g)", diag = "write (x || g)"
)

basis_advice <- c(
  cc = "write s(x, period = p)", cp = "write s(x, period = p)", re = "write (1 | g)",
  mrf = "write besag(region, graph = g)", fs = "write iid(g):s(x)", gp = "write matern(x, y)"
)

refuse_foreign_term <- function(term, state) {
  name <- sub("^(INLA|mgcv)::", "", function_name(term))
  advice <- if (name %in% names(term_advice) && !is_own_function(term[[1]], state)) {
    term_advice[[name]]
  } else if (name %in% names(structure_advice) && function_name(as.list(term)[2][[1]]) == "|") {
    structure_advice[[name]]
  } else if (name == "s" && "bs" %in% names(term)) {
    basis <- toString(attempt(term[["bs"]], state))
    is_surface <- sum(names(term)[-1] == "") > 1
    as.list(basis_advice)[[basis]] %||%
      if (is_surface) surface_advice else "leave out `bs`, since s(x) has one basis"
  }
  if (!is.null(advice)) refuse("gdag has no `", deparse1(term), "`; ", advice)
}

# The user may have a function called `f`.
is_own_function <- function(name, state) {
  found <- if (is.name(name)) get0(as.character(name), state$enclosure, mode = "function")
  !is.null(found) && !environmentName(environment(found)) %in% c("INLA", "mgcv")
}

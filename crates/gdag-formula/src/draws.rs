//! Reads a table of MCMC draws.

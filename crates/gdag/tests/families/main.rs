//! Observations with other likelihoods, against dense algebra, differences and direct integration.

mod fits;
mod hard;
mod marginal;
mod models;
mod responses;

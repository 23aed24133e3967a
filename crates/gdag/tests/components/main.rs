//! Every component against its dense covariance.

mod dense;
mod effects;
mod fields;
mod products;
mod series;

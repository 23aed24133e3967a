//! Every component against its dense covariance.

mod dense;
mod effects;
mod fields;
mod meshes;
mod products;
mod series;
mod smooths;

//! Design matrices with R's columns and names, and their reduction to independent columns.

mod aliasing;
mod cholesky;
mod coding;
mod elimination;
mod products;
mod vector;

pub(crate) use self::aliasing::{Basis, Redundancy};
pub(crate) use self::coding::{Coding, Design, INTERCEPT};
pub(crate) use self::elimination::Dependence;
pub(crate) use self::vector::{ByRow, Vector};

//! gdag's back end for clusters: the factor is distributed by [MUMPS](https://mumps-solver.org)
//! over the ranks of an MPI job. Models, inference code and the accuracy promise stay as they are.
//!
//! Enable the feature `link`, which needs MPI and MUMPS; without it this crate is empty. Then wrap
//! the program in `Mumps::run`, and launch it with `mpirun`.
#![cfg(feature = "link")]

mod backend;
mod codes;
mod factor;
mod ffi;
mod instance;
mod mumps;
mod ranks;
mod rounding;
mod structure;

pub use mumps::Mumps;

//! The native half of the Python package `gdag`.
//!
//! It deals in flat arrays of fixed types. The Python half, in `python/gdag`, converts what users
//! give it, keeps track of shapes and labels the results. `_native.pyi` there lists this interface.

#![cfg(feature = "python")]
#![forbid(unsafe_code)]

mod answer;
mod components;
mod dual;
mod error;
mod evaluate;
mod expressions;
mod family;
mod fit;
mod fitted;
mod formula;
mod frame;
mod matrix;
mod memory;
mod meshes;
mod model;
mod nodes;
mod posterior;
mod precision;
mod prior;
mod runtime;
mod sampling;
mod solver;

/// A NumPy vector that is given to Rust.
type Given<'py, T = f64> = numpy::PyReadonlyArray1<'py, T>;
/// A NumPy vector that is returned to Python.
type Array<'py, T = f64> = pyo3::Bound<'py, numpy::PyArray1<T>>;

#[pyo3::pymodule(gil_used = true)]
mod _native {
    #[pymodule_export]
    use crate::{
        components::{Neighbours, Process},
        dual::Dual,
        evaluate::evaluate,
        expressions::Expressions,
        fit::maximise,
        fitted::Fitted,
        formula::Formula,
        frame::Frame,
        matrix::Matrix,
        meshes::{Mesh, Spline},
        model::Model,
        posterior::Posterior,
        precision::{Factor, FactorPattern, Likelihood, fit_precision, select_precision},
        prior::Prior,
        runtime::{set_threads, threads},
        sampling::{diagnose, sample},
        solver::Solver,
    };

    #[pymodule_export]
    const VERSION: &str = env!("CARGO_PKG_VERSION");
}

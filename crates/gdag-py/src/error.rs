//! Rust's errors as Python's exceptions.

use std::fmt::Display;

use pyo3::exceptions::{PyMemoryError, PyOSError};
use pyo3::prelude::*;

mod exception {
    pyo3::import_exception!(gdag._errors, Error);
}

pub type Result<T> = std::result::Result<T, Error>;

pub enum Error {
    /// Kept apart until its node has been named.
    Model(gdag::Error),
    Python(PyErr),
}

/// Refuses an argument.
pub fn invalid(message: impl Display) -> Error {
    gdag::Error::InvalidArgument(message.to_string()).into()
}

/// The one of `options` that is called `name`.
pub fn choose<T: Copy>(what: &str, name: &str, options: &[(&str, T)]) -> Result<T> {
    let found = options.iter().find(|option| option.0 == name);
    found.map(|option| option.1).ok_or_else(|| {
        let names: Vec<_> = options.iter().map(|option| option.0).collect();
        invalid(format!("the {what} is {name:?}; expected one of {names:?}"))
    })
}

impl From<Error> for PyErr {
    fn from(error: Error) -> Self {
        match error {
            Error::Python(error) => error,
            Error::Model(error @ gdag::Error::OutOfMemory { .. }) => {
                PyMemoryError::new_err(error.to_string())
            }
            Error::Model(error) => {
                exception::Error::new_err((error.to_string(), error.node(), error.is_recoverable()))
            }
        }
    }
}

impl From<PyErr> for Error {
    fn from(error: PyErr) -> Self {
        Self::Python(error)
    }
}

impl From<gdag::Error> for Error {
    fn from(error: gdag::Error) -> Self {
        Self::Model(error)
    }
}

impl From<gdag::precision::Error> for Error {
    fn from(error: gdag::precision::Error) -> Self {
        match error {
            gdag::precision::Error::Resources(error) => gdag::Error::from(error).into(),
            error => invalid(error),
        }
    }
}

impl From<gdag_formula::Error> for Error {
    fn from(error: gdag_formula::Error) -> Self {
        use gdag_formula::Error::{OutOfMemory, Solver, Unreadable};
        match error {
            Solver { error, .. } => (*error).into(),
            OutOfMemory { .. } => PyMemoryError::new_err(error.to_string()).into(),
            Unreadable(_) => PyOSError::new_err(error.to_string()).into(),
            error => invalid(error),
        }
    }
}

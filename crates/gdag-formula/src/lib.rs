//! Formulas, and tables as people save them, read into [`gdag`] models.
//!
//! A [`Formula`] and a [`Frame`] of columns make a [`Regression`], which holds a model for any of
//! gdag's methods. [`Regression::fit`] gives a [`Fitted`] one, with a [`Summary`] and predictions.
//!
//! [`Table`] reads delimited text, whatever its separator, decimal mark and layout.
//! [`NodeTable`] reads a model from such a table, with a row for each node.
//!
//! ```
//! use gdag_formula::NodeTable;
//!
//! let table = NodeTable::parse(
//!     b"name,intercept,precision,value,parents
//!       reading,0,1,14,level:1
//!       level,10,1,,",
//! )?;
//! let model = table.model()?;
//!
//! let mut solver = gdag::Solver::new();
//! let posterior = solver.posterior(&model).map_err(|error| table.explain(error))?;
//! let (name, index) = table.latent().next().unwrap();
//! assert_eq!(name, "level");
//! assert!((posterior.means()[index] - 12.0).abs() < 1e-12);
//! # Ok::<(), gdag_formula::Error>(())
//! ```

mod design;
pub mod draws;
mod error;
mod file;
mod fitted;
mod formula;
mod frame;
mod layout;
pub mod matrix;
mod memory;
mod node_table;
mod prediction;
mod regression;
mod sampled;
mod table;

pub use error::{Error, Result};
pub use file::read_file;
pub use fitted::{
    ComponentEstimates, Fitted, FixedEstimate, LeaveOneOut, Method, ParameterEstimate, Status,
    Summary,
};
pub use formula::Formula;
pub use frame::{Column, Frame};
pub use layout::{Coordinate, Graph, Values};
pub use node_table::NodeTable;
pub use prediction::Prediction;
pub use regression::{Component, FixedEffect, Regression};
pub use sampled::Sampled;
pub use table::{Row, Table};

//! Formulas and their data, turned into [`gdag`] models.
//!
//! A [`Formula`] and a [`Frame`] of columns make a [`Regression`], which holds a model for any of
//! gdag's methods. [`Regression::fit`] gives a [`Fitted`] one, with a [`Summary`] and predictions.
//!
//! The readers of files come from [`gdag_table`].

mod design;
mod fitted;
mod formula;
mod frame;
mod layout;
mod prediction;
mod regression;
mod sampled;

use gdag_table::{error, file, memory, table};

pub use fitted::{
    ComparedFit, Comparison, ComponentEstimates, Fitted, FixedEstimate, Integration, JointTest,
    LeaveOneOut, Method, ParameterEstimate, SecondMaximum, Status, Summary,
};
pub use formula::Formula;
pub use frame::{Column, Frame, Vocabulary};
pub use gdag_table::{Error, NodeTable, Result, Row, Table, draws, matrix, read_file};
pub use layout::{Coordinate, Graph, Values};
pub use prediction::{Answer, Columns, GroupAnswer, Places, Prediction, Query, Scores, Target};
pub use regression::{Component, FixedEffect, Regression};
pub use sampled::Sampled;

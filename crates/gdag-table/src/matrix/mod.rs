//! The files of [precision estimation](gdag::precision): tables of samples, and Matrix Market.
//!
//! ```
//! use gdag::precision::Estimator;
//! use gdag_table::matrix::{MatrixMarket, parse_samples, write_factor};
//!
//! let samples = parse_samples(b"x\n2\n-2\n")?;
//! let file = MatrixMarket::parse(b"%%MatrixMarket matrix coordinate pattern general\n1 1 0\n")?;
//! let estimate = Estimator::new().fit(&file.factor_pattern()?, &samples)?;
//!
//! let mut text = Vec::new();
//! write_factor(&mut text, &estimate.factor)?;
//! assert!(text.ends_with(b"1 1 5e-1\n"));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod read;
mod samples;
mod write;

pub use read::MatrixMarket;
pub use samples::parse_samples;
pub use write::{write_factor, write_precision};

use crate::Error;

/// Starts the comments that list the variable of each row of a reordered factor.
const ORDER_COMMENT: &str = "% gdag order:";

fn refusal(error: gdag::precision::Error) -> Error {
    Error::File(error.to_string())
}

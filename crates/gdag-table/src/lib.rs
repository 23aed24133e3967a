//! Tables as people save them, and the other files that [`gdag`] reads.
//!
//! [`Table`] reads delimited text, whatever its separator, decimal mark and layout.
//! [`NodeTable`] reads a model from such a table, with a row for each node.
//!
//! ```
//! use gdag_table::NodeTable;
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
//! # Ok::<(), gdag_table::Error>(())
//! ```

pub mod draws;
pub mod error;
pub mod file;
pub mod matrix;
pub mod memory;
mod node_table;
pub mod table;

pub use error::{Error, Result};
pub use file::read_file;
pub use node_table::NodeTable;
pub use table::{Row, Table};

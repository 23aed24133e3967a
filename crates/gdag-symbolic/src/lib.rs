//! Everything about a sparse Cholesky factor that does not depend on its values.
//!
//! An [`Elimination`] prices an order in near-linear time. An [`Outline`] then lays the factor out
//! in dense [`Panel`]s, [`Symbolic`] connects them, and its [`Plan`] divides the work into tasks.
//! Nothing here recurses, depends on a thread count or touches a floating-point matrix.

mod elimination;
mod outline;
mod panel;
mod plan;
mod reorder;
mod supernodes;
mod symbolic;
mod tasks;
mod work;

pub use elimination::Elimination;
pub use outline::Outline;
pub use panel::{PANEL_WIDTH, Panel};
pub use plan::{Plan, Stage, TILE_WINDOWS, Update};
pub use symbolic::{Block, Place, Symbolic};
pub use tasks::TaskGraph;

//! Whether chains have converged, and how much their draws are worth (Vehtari et al., 2021).

mod chains;
mod draws;
mod effective_size;
mod ranks;
mod summary;
mod variable;

pub use draws::{Draws, DrawsError};
pub use summary::Summary;
pub use variable::Variable;

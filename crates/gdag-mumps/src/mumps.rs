//! The user's handle on the ranks.

use std::fmt;
use std::sync::Arc;

use gdag_sparse::{Error, Result};

use crate::ranks::Ranks;

/// The most workspace to add to MUMPS's estimate, in percent.
pub const MOST_SPARE: u32 = 100_000;

/// The back end. Its clones share the ranks, and any threads may use them: they take turns.
///
/// ```no_run
/// use gdag::{Model, Sd, Solver};
/// use gdag_mumps::Mumps;
///
/// fn main() -> gdag::Result<()> {
///     Mumps::run(|mumps| {
///         let mut model = Model::new();
///         let level = model.latent(10.0, Sd(2.0));
///         model.observe(14.0, level, Sd(2.0));
///
///         let mut solver = Solver::new().backend(mumps);
///         println!("{}", solver.posterior(&model)?.mean(level)?);
///         Ok(())
///     })
/// }
/// ```
#[derive(Clone)]
pub struct Mumps {
    pub(crate) ranks: Arc<Ranks>,
    pub(crate) spare_workspace: u32,
}

impl Mumps {
    /// Runs `program` on the first rank, while the others serve it.
    ///
    /// Call this first in `main`, since every rank runs what comes before. Only the first rank
    /// returns. The others exit when `program` returns or panics.
    ///
    /// # Errors
    /// Those of `program`, or if this process has started MPI before.
    pub fn run<T, E: From<Error>>(
        program: impl FnOnce(Self) -> std::result::Result<T, E>,
    ) -> std::result::Result<T, E> {
        struct StopOnDrop(Arc<Ranks>);
        impl Drop for StopOnDrop {
            fn drop(&mut self) {
                self.0.stop();
            }
        }
        let job = StopOnDrop(Arc::new(Ranks::start()?));
        program(Self {
            ranks: job.0.clone(),
            spare_workspace: 20,
        })
    }

    /// Sets the workspace that each rank adds to MUMPS's estimate. The default is 20 percent. A
    /// factorisation that runs out starts again with more, so this only saves time or memory.
    #[must_use]
    pub fn spare_workspace(self, percent: u32) -> Self {
        Self {
            spare_workspace: percent.min(MOST_SPARE),
            ..self
        }
    }

    /// The number of ranks.
    pub fn ranks(&self) -> usize {
        self.ranks.count
    }

    /// The most bytes that each rank has had resident so far.
    pub fn peak_memory(&self) -> Result<Vec<u64>> {
        self.ranks.peak_memory()
    }
}

impl fmt::Debug for Mumps {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Mumps")
            .field("ranks", &self.ranks())
            .finish_non_exhaustive()
    }
}

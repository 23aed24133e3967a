//! gdag's back end for clusters: the factor is distributed by [MUMPS](https://mumps-solver.org)
//! over the ranks of an MPI job. Models, inference code and the accuracy promise stay as they are.
//!
//! Enable the feature `link`, which needs MPI and MUMPS; without it this crate is empty. Then wrap
//! the program in `Mumps::run`, and launch it with `mpirun`.
#![cfg(feature = "link")]

mod analysis;
mod codes;
mod factor;
mod ffi;
mod instance;
mod ranks;
mod rounding;

use std::fmt;
use std::sync::Arc;

use gdag_numeric::Native;
use gdag_sparse::{Analysis, Backend, Error, Problem, Result, Settings};

use crate::analysis::Structure;
use crate::ranks::Ranks;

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
    ranks: Arc<Ranks>,
    spare_workspace: u32,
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
            spare_workspace: percent.min(instance::MOST_SPARE),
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

impl Backend for Mumps {
    fn analyse(&self, problem: Problem<'_>, settings: &Settings) -> Result<Arc<dyn Analysis>> {
        // MUMPS refuses a matrix without rows.
        if problem.graph.is_empty() {
            return Native.analyse(problem, settings);
        }
        Ok(Arc::new(Structure::new(self, problem, settings)?))
    }
}

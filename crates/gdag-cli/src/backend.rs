//! `--backend`: whether this process works alone, or is one rank of a cluster.

use anyhow::Result;
use clap::{ArgMatches, ValueEnum};

pub use cluster::{report_ranks, solver};

#[derive(Clone, Copy, ValueEnum)]
pub enum Backend {
    /// gdag's own solver, on this machine's cores
    Native,
    /// MUMPS, on the ranks of `mpirun`; needs a build with the feature `mumps`
    Mumps,
}

impl Backend {
    /// The choice among the solver options of any command.
    pub fn chosen(matches: &ArgMatches) -> Self {
        let command = matches.subcommand();
        let choice = command.and_then(|(_, options)| options.try_get_one("backend").ok()?);
        choice.copied().unwrap_or(Self::Native)
    }

    /// Runs a `command` whose solvers use this back end. On a cluster only the first rank does.
    pub fn run(self, command: impl FnOnce() -> Result<()>) -> Result<()> {
        match self {
            Self::Native => command(),
            Self::Mumps => cluster::run(command),
        }
    }
}

#[cfg(feature = "mumps")]
mod cluster {
    use std::sync::OnceLock;

    use anyhow::Result;
    use bytesize::ByteSize;
    use gdag::Solver;
    use gdag_mumps::Mumps;

    use crate::report::Report;

    /// A process belongs to at most one MPI job.
    static JOB: OnceLock<Mumps> = OnceLock::new();

    pub fn run(command: impl FnOnce() -> Result<()>) -> Result<()> {
        Mumps::run(|mumps| {
            JOB.get_or_init(|| mumps);
            command()
        })
    }

    /// A solver on the chosen back end.
    pub fn solver() -> Solver {
        match JOB.get() {
            Some(mumps) => Solver::new().backend(mumps.clone()),
            None => Solver::new(),
        }
    }

    /// Adds the ranks and their memory to `report`, on a cluster.
    pub fn report_ranks(report: &mut Report) -> Result<()> {
        let Some(mumps) = JOB.get() else {
            return Ok(());
        };
        let peaks = mumps.peak_memory()?;
        let show = |bytes: u64| ByteSize(bytes).display().si().to_string();
        report.field("ranks", "Ranks", mumps.ranks());
        report.row(["Peak memory of the first rank", &show(peaks[0])]);
        if let Some(&most) = peaks[1..].iter().max() {
            report.row(["Peak memory of any other", &show(most)]);
        }
        report.json("peak_bytes", peaks);
        Ok(())
    }
}

#[cfg(not(feature = "mumps"))]
mod cluster {
    use anyhow::{Result, bail};
    use gdag::Solver;

    use crate::report::Report;

    pub fn run(_: impl FnOnce() -> Result<()>) -> Result<()> {
        bail!(
            "this gdag was built without MUMPS; install MPI and MUMPS, and build it again with \
             `cargo install --path crates/gdag-cli --features mumps`"
        )
    }

    pub fn solver() -> Solver {
        Solver::new()
    }

    pub fn report_ranks(_: &mut Report) -> Result<()> {
        Ok(())
    }
}

//! `cargo xtask precision`: the manual's figures, and timings beside SciPy.

mod figures;
#[allow(dead_code)] // Its `main` prints what the figures draw.
#[path = "../../../crates/gdag/examples/precision.rs"]
mod story;
mod timing;

use std::path::PathBuf;

#[derive(clap::Args)]
pub struct Options {
    #[command(subcommand)]
    task: Task,
}

#[derive(clap::Subcommand)]
enum Task {
    /// Draw the figures of docs/precision.md
    Figures,
    /// Time the likelihood and the estimators, beside SciPy where it has them
    Time {
        /// A Python that has SciPy
        #[arg(long, default_value = "python3")]
        python: PathBuf,
        /// The number of variables in the large cases
        #[arg(long, default_value_t = gdag_benches::precision::LARGE, value_parser = crate::positive)]
        variables: usize,
    },
}

pub fn run(options: &Options) -> anyhow::Result<()> {
    match &options.task {
        Task::Figures => figures::draw(&crate::in_workspace("docs/figures")),
        Task::Time { python, variables } => timing::compare(python, *variables),
    }
}

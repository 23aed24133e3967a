//! Long checks and measurements of gdag, run as `cargo xtask NAME`.

mod canvas;
mod cluster;
mod compare;
mod debian;
mod memory;
mod operations;
mod package;
mod portability;
mod precision;
mod python;
mod r;
mod samplers;
mod scale;
mod simulate;
mod stress;
mod table;

use std::path::{Path, PathBuf};

use clap::Parser;

const CARGO: &str = env!("CARGO");

/// Long checks and measurements of gdag.
#[derive(Parser)]
#[command(bin_name = "cargo xtask")]
enum Task {
    /// Hold gdag to its promise on random, defective, concurrent, long-running and huge models
    Stress(stress::Options),
    /// Time gdag beside CHOLMOD, PARDISO and faer, and measure its speed targets
    Compare(compare::Options),
    /// Sweep sizes and thread counts, and fit how the time of a step grows
    Scale(scale::Options),
    /// Replay a step's measured task times for more workers than this machine has
    Simulate(simulate::Options),
    /// Measure the samplers' effective draws per second
    Samplers(samplers::Options),
    /// Time every operation of the library and the command, at three sizes
    Operations(operations::Options),
    /// Draw the figures of precision estimation, and time it beside SciPy
    Precision(precision::Options),
    /// Build the MUMPS back end, and test it under `mpirun`
    Cluster(cluster::Options),
    /// Build the Python package in an environment of its own, and test it
    Python(python::Options),
    /// Build the R package in an environment of its own, and check it
    R(r::Options),
    /// Package the crates, then depend on them and install the command outside the checkout
    Package(package::Options),
    /// Run the cases on emulated processors: with AVX2 alone, and with no wide vectors
    Processors(portability::Options),
    /// Type-check the crates for Arm, macOS and Windows, with the oldest Rust that they support
    Systems,
    /// Run the solver's parallel writes under the thread sanitiser
    Races,
    /// Print the peak bytes of stepping through a node table, and of its variances
    #[command(hide = true)]
    PeakMemory { table: PathBuf },
}

fn main() -> anyhow::Result<()> {
    match Task::parse() {
        Task::Stress(options) => stress::run(&options),
        Task::Compare(options) => compare::run(&options),
        Task::Scale(options) => scale::run(&options),
        Task::Simulate(options) => simulate::run(&options),
        Task::Samplers(options) => samplers::run(&options),
        Task::Precision(options) => precision::run(&options),
        Task::Cluster(options) => cluster::run(&options),
        Task::Python(options) => python::run(&options),
        Task::R(options) => r::run(&options),
        Task::Operations(options) => operations::run(&options),
        Task::Package(options) => package::run(&options),
        Task::Processors(options) => portability::processors(&options),
        Task::Systems => portability::systems(),
        Task::Races => portability::races(),
        Task::PeakMemory { table } => compare::print_peak_memory(&table),
    }
}

/// A path from the root of the workspace.
fn in_workspace(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).with_file_name(path)
}

/// Builds the `gdag` command for release, and returns its path.
fn build_command(shell: &xshell::Shell) -> anyhow::Result<PathBuf> {
    let manifest = in_workspace("Cargo.toml");
    let build = xshell::cmd!(shell, "{CARGO} build --release --workspace --bin gdag");
    build.arg("--manifest-path").arg(manifest).run()?;
    // `cargo xtask` is itself a release build, so the two binaries share a folder.
    Ok(std::env::current_exe()?.with_file_name("../release/gdag"))
}

fn cores() -> usize {
    std::thread::available_parallelism().map_or(1, usize::from)
}

/// Parses a count that must not be zero.
fn positive(text: &str) -> Result<usize, std::num::ParseIntError> {
    text.parse::<std::num::NonZeroUsize>().map(usize::from)
}

//! The solver's settings, as options of a command.

use bytesize::ByteSize;
use clap::{Args, ValueEnum};
use gdag::{Accuracy, Cancellation, Ordering, Solver};

use crate::backend::{self, Backend};
use crate::report::Report;

/// Options left out keep the library's defaults.
#[derive(Args)]
#[command(next_help_heading = "Solver options")]
pub struct SolverOptions {
    /// Largest relative error to accept [default: 1e-6]
    #[arg(long, value_name = "ERROR", value_parser = parse_tolerance)]
    tolerance: Option<f64>,
    /// Refuse work that needs more memory, such as 2G or 500MB [default: what is available]
    #[arg(long, value_name = "SIZE")]
    memory_limit: Option<ByteSize>,
    /// Order in which to eliminate the nodes
    #[arg(long, value_enum, default_value_t = OrderingName::Automatic)]
    ordering: OrderingName,
    /// Number of cores to choose the ordering for; it changes results by rounding only
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u16).range(1..))]
    workers: Option<u16>,
    /// What factorises the model
    // `main` reads this, since the other ranks of a cluster must not reach the command.
    #[arg(long, value_enum, default_value_t = Backend::Native)]
    backend: Backend,
}

#[derive(Clone, Copy, ValueEnum)]
enum OrderingName {
    /// The cheapest of the others
    Automatic,
    /// The model's own order
    Natural,
    /// Approximate minimum degree
    MinimumDegree,
    /// Nested dissection
    Dissection,
}

impl SolverOptions {
    /// A solver with these settings.
    pub fn solver(&self, cancellation: &Cancellation) -> Solver {
        let ordering = match self.ordering {
            OrderingName::Automatic => Ordering::Automatic,
            OrderingName::Natural => Ordering::Natural,
            OrderingName::MinimumDegree => Ordering::MinimumDegree,
            OrderingName::Dissection => Ordering::Dissection,
        };
        let mut solver = backend::solver()
            .ordering(ordering)
            .cancellation(cancellation.clone());
        if let Some(tolerance) = self.tolerance {
            solver = solver.tolerance(tolerance);
        }
        if let Some(bytes) = self.memory_limit() {
            solver = solver.memory_limit(bytes);
        }
        if let Some(workers) = self.workers {
            solver = solver.workers(workers.into());
        }
        solver
    }

    /// The user's limit in bytes, if there is one.
    pub fn memory_limit(&self) -> Option<u64> {
        self.memory_limit.map(|limit| limit.as_u64())
    }
}

/// Adds the estimated error and the arithmetic to `report`.
pub fn report_accuracy(report: &mut Report, accuracy: Accuracy) {
    report.json("estimated_error", accuracy.estimated_error);
    report.row([
        "Estimated error",
        &format!("{:.1e}", accuracy.estimated_error),
    ]);
    report.field("arithmetic", "Arithmetic", accuracy.arithmetic.to_string());
}

fn parse_tolerance(text: &str) -> Result<f64, &'static str> {
    let tolerance = text
        .parse()
        .ok()
        .filter(|&number| 0.0 < number && number < 1.0);
    tolerance.ok_or("expected a number between 0 and 1, such as 1e-8")
}

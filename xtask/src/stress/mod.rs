//! Stress runs. Each section prints a table, and returns its failures with their reproducers.

mod accuracy;
mod calibration;
mod case;
mod coverage;
mod fits;
mod huge;
mod soak;
mod threads;

use std::path::PathBuf;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use clap::{Args, ValueEnum};
use gdag_tests::{DEFECTIVE_FAMILIES, FAMILIES, Family};

use crate::positive;
use case::Case;

#[derive(Args)]
pub struct Options {
    /// The sections to run [default: all]
    sections: Vec<Section>,
    /// Fewer and smaller models, for a run of under a minute
    #[arg(long)]
    short: bool,
    /// Picks the random models
    #[arg(long, default_value_t = 0)]
    seed: u32,
    /// The most random models in a section [default: 44000, or 2200 if short]
    #[arg(long, value_parser = positive)]
    models: Option<usize>,
    /// When a section stops taking new random models [default: 600, or 10 if short]
    #[arg(long)]
    seconds: Option<u64>,
    /// List the proper models that are refused as too ill-conditioned
    #[arg(long)]
    list_refused: bool,
    /// Check one random model, and nothing else
    #[arg(long, value_name = "FAMILY:SEED", conflicts_with = "sections")]
    replay: Option<Case>,
    /// Also write that model as a node table
    #[arg(long, value_name = "FILE", requires = "replay")]
    table: Option<PathBuf>,
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
enum Section {
    /// 10,000 steps in flat memory
    Soak,
    /// Random models of many shapes and extreme scales, against the oracle
    Accuracy,
    /// Improper and malformed models, all of which must be refused
    Defective,
    /// The same bits from 1 to 16 threads, and from many solvers at once
    Threads,
    /// Random formulas, each of which must reach the highest maximum that brute force finds
    Fits,
    /// How often 95% intervals hold the truth in small designs
    Coverage,
    /// Simulation-based calibration of each sampler
    Calibration,
    /// A chain of ten million nodes, a 2000² image and a 100³ cube, in under 20 GB
    Scale,
}

/// What went wrong, and the arguments of `cargo xtask stress` that show it again.
struct Failure {
    problem: String,
    arguments: String,
}

impl Failure {
    fn print(&self) {
        println!("cargo xtask stress {}  # {}", self.arguments, self.problem);
    }
}

pub fn run(options: &Options) -> Result<()> {
    let mut failures = Vec::new();
    if let Some(case) = options.replay {
        failures = case.replay(options.table.as_deref())?;
    } else {
        // The soak comes first: memory that other sections had freed would hide a leak.
        for section in Section::value_variants() {
            if options.sections.is_empty() || options.sections.contains(section) {
                failures.extend(section.run(options));
            }
        }
    }
    failures.iter().for_each(Failure::print);
    ensure!(
        failures.is_empty(),
        "{} of the checks failed",
        failures.len()
    );
    println!("No failures.");
    Ok(())
}

impl Section {
    fn run(self, options: &Options) -> Vec<Failure> {
        let value = self.to_possible_value().expect("no section is hidden");
        println!("## {}\n", value.get_name());
        let outcome = match self {
            Self::Soak => soak::run(options.short),
            Self::Accuracy => accuracy::run(options.cases(FAMILIES), options.list_refused)
                .and_then(|failures| {
                    accuracy::print_cost_on_a_lattice()?;
                    Ok(failures)
                }),
            Self::Defective => accuracy::run(options.cases(DEFECTIVE_FAMILIES), false),
            Self::Threads => threads::run(options.cases(FAMILIES), options.short),
            Self::Fits => fits::run(options),
            Self::Coverage => coverage::run(options.seed, options.short),
            Self::Calibration => calibration::run(options.seed, options.short),
            Self::Scale => huge::run(options.short),
        };
        outcome.unwrap_or_else(|error| {
            let short = if options.short { " --short" } else { "" };
            vec![Failure {
                problem: format!("{error:#}"),
                arguments: format!("{}{short}", value.get_name()),
            }]
        })
    }
}

impl Options {
    /// Rounds of one model from each family, until there are enough or the time is up.
    fn cases(&self, families: &'static [Family]) -> impl Iterator<Item = Vec<Case>> {
        let (models, seconds) = if self.short {
            (2200, 10)
        } else {
            (44_000, 600)
        };
        let rounds = self.models.unwrap_or(models).div_ceil(families.len());
        let (start, limit) = (
            Instant::now(),
            Duration::from_secs(self.seconds.unwrap_or(seconds)),
        );
        let first = u64::from(self.seed) << 32;
        (first..)
            .take(rounds)
            .take_while(move |&seed| seed == first || start.elapsed() < limit)
            .map(|seed| {
                families
                    .iter()
                    .map(|&family| Case { family, seed })
                    .collect()
            })
    }
}

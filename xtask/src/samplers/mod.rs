//! `cargo xtask samplers`: what an effective draw costs by each method.

mod models;

use std::time::Instant;

use anyhow::Result;
use clap::ValueEnum;
use gdag::sampling::{Method, Sampler};
use gdag::{Draw, Model, Solver, seeded};

use crate::table::{self, median, rounded};

/// A gradient takes about so many steps.
const GRADIENT_STEPS: u64 = 3;

#[derive(clap::Args)]
pub struct Options {
    /// The models to sample [default: all]
    models: Vec<Subject>,
    /// Run only the default method
    #[arg(long)]
    default_only: bool,
    /// Of the samplers
    #[arg(long, default_value_t = 1)]
    seed: u64,
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
enum Subject {
    /// Three skewed variance components
    Few,
    /// Sixteen of them
    Many,
    /// GDAGsim's lattice, 16 x 16 x 31
    Lattice,
    /// 16 x 16 x 400, by the default method alone
    Long,
}

impl Subject {
    /// The model, and the draws in each of four chains by each method.
    fn plan(self) -> Result<(Model, Vec<(Method, usize)>)> {
        use Method::{Automatic, Gibbs, Nuts, RandomWalk};
        let small = |automatic| {
            vec![
                (Automatic, automatic),
                (Nuts, 2_000),
                (RandomWalk, 20_000),
                (Gibbs, 20_000),
            ]
        };
        Ok(match self {
            Self::Few => (models::crossed(2), small(5_000)),
            Self::Many => (models::crossed(15), small(2_000)),
            Self::Lattice => {
                let runs = vec![
                    (Automatic, 1_000),
                    (Nuts, 250),
                    (RandomWalk, 2_000),
                    (Gibbs, 2_000),
                ];
                (models::lattice(31)?, runs)
            }
            Self::Long => (models::lattice(400)?, vec![(Automatic, 250)]),
        })
    }
}

pub fn run(options: &Options) -> Result<()> {
    let mut rows = Vec::new();
    for subject in Subject::value_variants() {
        if !(options.models.is_empty() || options.models.contains(subject)) {
            continue;
        }
        let name = subject.to_possible_value().expect("no model is hidden");
        let (model, mut runs) = subject.plan()?;
        runs.retain(|&(method, _)| method == Method::Automatic || !options.default_only);
        let step = step_seconds(&model)?;
        for (method, draws) in runs {
            eprintln!("{} by {method}", name.get_name());
            let sampler = Sampler::new(&model).method(method).seed(options.seed);
            let cells = measure(sampler, method, draws, step)?;
            rows.push([name.get_name().to_owned()].into_iter().chain(cells));
        }
    }
    let header = [
        "Model",
        "Method",
        "Draws",
        "Steps",
        "Least ESS",
        "ESS per 1000 steps",
        "Seconds",
        "Time in steps",
        "Iterations per second",
        "ESS per second",
    ];
    table::print(header, rows);
    Ok(())
}

/// A whole run, with its analysis, search and warm-up.
fn measure(sampler: Sampler<'_>, asked: Method, draws: usize, step: f64) -> Result<[String; 9]> {
    let start = Instant::now();
    let samples = sampler.run(draws)?;
    let seconds = start.elapsed().as_secs_f64();
    let (summary, work, chains) = (
        samples.summary(),
        samples.evaluations(),
        samples.draws().chains(),
    );
    let sizes = summary
        .variables()
        .iter()
        .map(|variable| variable.ess_bulk.unwrap_or(0.0));
    let size = sizes.fold(f64::INFINITY, f64::min);
    let steps = work.likelihoods + GRADIENT_STEPS * work.gradients;
    let default = if asked == Method::Automatic {
        " (default)"
    } else {
        ""
    };
    Ok([
        format!("{}{default}", samples.method()),
        (chains * draws).to_string(),
        steps.to_string(),
        format!("{size:.0}"),
        rounded(1000.0 * size / steps as f64),
        rounded(seconds),
        rounded(seconds / step),
        rounded((chains * (samples.warmup() + draws)) as f64 / seconds),
        rounded(size / seconds),
    ])
}

/// The time of one step with all threads, at the model's starting values.
fn step_seconds(model: &Model) -> Result<f64> {
    let (mut solver, mut draw, mut rng) = (Solver::new(), Draw::default(), seeded(1));
    let time = |_| {
        let start = Instant::now();
        solver.step(model, &mut rng, &mut draw)?;
        Ok(start.elapsed().as_secs_f64())
    };
    let times = rayon::scope(|_| (0..21).map(time).collect::<Result<Vec<f64>>>())?;
    Ok(median(&times).expect("steps were timed"))
}

//! Whether fits reach the highest maximum, judged by searches that share no code with gdag.

mod banded;
mod cases;
mod dense;
mod simplex;

use std::time::Instant;

use anyhow::{Result, ensure};
use gdag::{Solver, seeded};
use gdag_formula::{Regression, Summary};
use rayon::prelude::*;

use self::cases::{KINDS, Kind};
use super::{Failure, Options};
use crate::table;

/// At most this share of the fits may be lower than the reference by over `NOTICEABLE`.
const TOLERATED_SHARE: f64 = 0.002;
const NOTICEABLE: f64 = 0.01;
/// None may be lower by over this.
const INTOLERABLE: f64 = 1.0;

struct Outcome {
    kind: &'static str,
    seed: u64,
    summary: Summary,
    /// By how much the fit is below the reference.
    shortfall: f64,
}

pub fn run(options: &Options) -> Result<Vec<Failure>> {
    let count = options
        .models
        .unwrap_or(if options.short { 120 } else { 2_000 });
    let (first, start) = (u64::from(options.seed) << 32, Instant::now());
    let seeds = (first..).take(count.div_ceil(KINDS.len()));
    let cases = Vec::from_iter(seeds.flat_map(|seed| KINDS.iter().map(move |kind| (kind, seed))));
    let outcomes = cases.into_par_iter().map(|(kind, seed)| judge(kind, seed));
    let outcomes = outcomes.collect::<Result<Vec<_>>>()?;

    let of_kind = |name| Vec::from_iter(outcomes.iter().filter(|own| own.kind == name));
    let rows = KINDS.iter().map(|kind| row(kind.0, &of_kind(kind.0)));
    table::print(
        [
            "Model",
            "Fits",
            "Lower",
            "Worst",
            "Higher",
            "Not converged",
            "Second maximum",
            "Evaluations",
        ],
        rows.chain([row("all", &Vec::from_iter(&outcomes))]),
    );
    println!("That took {:.0} s.\n", start.elapsed().as_secs_f64());

    // A reference that most fits beat is another likelihood, or no search at all.
    let higher = outcomes
        .iter()
        .filter(|own| own.shortfall < -NOTICEABLE)
        .count();
    ensure!(
        10 * higher < outcomes.len(),
        "{higher} fits are above the reference"
    );
    let lower = Vec::from_iter(outcomes.iter().filter(|own| own.shortfall > NOTICEABLE));
    let is_too_many = lower.len() > ((TOLERATED_SHARE * outcomes.len() as f64) as usize).max(1);
    let (mut failures, arguments) = (
        Vec::new(),
        format!("fits --seed {} --models {count}", options.seed),
    );
    for Outcome {
        kind,
        seed,
        summary,
        shortfall,
    } in lower
    {
        let problem = format!(
            "{kind} {seed}, `{}`, is {shortfall:.3} lower",
            summary.formula
        );
        match is_too_many || *shortfall > INTOLERABLE {
            true => failures.push(Failure {
                problem,
                arguments: arguments.clone(),
            }),
            false => println!("Tolerated: {problem}\n"),
        }
    }
    Ok(failures)
}

fn judge(&(kind, build): &Kind, seed: u64) -> Result<Outcome> {
    let mut rng = seeded(
        kind.bytes()
            .fold(seed, |hash, byte| hash.wrapping_mul(31) ^ u64::from(byte)),
    );
    let case = build(&mut rng);
    let (formula, frame) = case.for_gdag()?;
    let fitted = Regression::new(&formula, &frame)?.fit(Solver::new())?;
    let summary = fitted.summary().clone();
    let highest = simplex::highest(&*case.likelihood, &mut rng);
    let shortfall = highest - summary.log_marginal_likelihood;
    if shortfall > NOTICEABLE || !summary.converged {
        let path = crate::in_workspace("target/stress").join(format!("{kind} {seed}.csv"));
        xshell::Shell::new()?.write_file(&path, case.table())?;
        eprintln!(
            "`{}` is {shortfall:.3} lower and {} on {}",
            summary.formula,
            summary.convergence,
            path.display()
        );
    }
    Ok(Outcome {
        shortfall,
        kind,
        seed,
        summary,
    })
}

fn row(name: &str, outcomes: &[&Outcome]) -> [String; 8] {
    let count =
        |test: fn(&Outcome) -> bool| outcomes.iter().filter(|own| test(own)).count().to_string();
    let worst = outcomes.iter().map(|own| own.shortfall).fold(0.0, f64::max);
    let evaluations = Vec::from_iter(outcomes.iter().map(|own| own.summary.evaluations as f64));
    [
        name.into(),
        outcomes.len().to_string(),
        count(|own| own.shortfall > NOTICEABLE),
        format!("{worst:.4}"),
        count(|own| own.shortfall < -NOTICEABLE),
        count(|own| !own.summary.converged),
        count(|own| own.summary.second_maximum.is_some()),
        table::median(&evaluations).unwrap_or(0.0).to_string(),
    ]
}

//! Random models against the oracle.

use std::collections::BTreeMap;
use std::time::Instant;

use anyhow::{Context, Result};
use gdag::{Arithmetic, Solver};
use gdag_benches::Shape;
use gdag_tests::{Answer, Breach, Description, Oracle, Verdict, judge, refuses_too_many};
use rayon::prelude::*;

use super::{Case, Failure};
use crate::table::{self, median, rounded};

/// How many times the overall rate of refusals one family may have.
const HARDEST: usize = 6;

#[derive(Default)]
struct Tally {
    models: usize,
    worst_error: f64,
    refined: usize,
    fallbacks: usize,
    fallback_costs: Vec<f64>,
    ill_conditioned: usize,
    rejected: usize,
    failures: usize,
}

pub fn run(rounds: impl Iterator<Item = Vec<Case>>, list_refused: bool) -> Result<Vec<Failure>> {
    let (mut tallies, mut total) = (BTreeMap::<&str, Tally>::new(), Tally::default());
    let mut failures = Vec::new();
    for cases in rounds {
        // Only the oracles run side by side, so that nothing disturbs the timing of the fallback.
        let descriptions: Vec<Description> = cases.iter().map(Case::generate).collect();
        let truths: Vec<_> = descriptions.par_iter().map(Oracle::new).collect();
        for ((case, description), truth) in cases.iter().zip(&descriptions).zip(&truths) {
            let outcome = judge(&mut Solver::new(), description, truth);
            let cost = needed_fallback(&outcome)
                .then(|| fallback_cost(description))
                .flatten();
            tallies
                .entry(case.family.name)
                .or_default()
                .add(&outcome, cost);
            total.add(&outcome, cost);
            if list_refused && matches!(outcome, Ok(Verdict::IllConditioned)) {
                case.failure("too ill-conditioned, which is no failure")
                    .print();
            }
            failures.extend(outcome.err().map(|breach| case.failure(breach)));
        }
    }
    // One family may be far harder than the rest, but not hopeless.
    let is_hopeless =
        |tally: &Tally| refuses_too_many(tally.ill_conditioned / HARDEST, tally.models);
    let hopeless = tallies.iter().filter(|(_, tally)| is_hopeless(tally));
    let overall = refuses_too_many(total.ill_conditioned, total.models).then_some((&"all", &total));
    failures.extend(hopeless.chain(overall).map(|(name, tally)| Failure {
        problem: format!(
            "{name}: {} of {} models are refused",
            tally.ill_conditioned, tally.models
        ),
        arguments: "accuracy --list-refused".into(),
    }));
    let rows = tallies
        .into_iter()
        .chain([("all", total)])
        .map(|(name, tally)| tally.row(name));
    let header = [
        "Family",
        "Models",
        "Worst error",
        "Refined",
        "Fallback",
        "Its median cost",
        "Too ill-conditioned",
        "Rightly rejected",
        "Failures",
    ];
    table::print(header, rows);
    Ok(failures)
}

/// Small models understate the cost, since they spend little of their time in the dense kernels.
pub fn print_cost_on_a_lattice() -> Result<()> {
    let mut description = Shape::Star([16, 16, 20]).generate();
    description.latent(0.0, 1e16, vec![(0, 0.3), (1, 0.7)]);
    let cost = fallback_cost(&description)
        .context("a lattice with one tight link should need the fallback, and get an answer")?;
    println!(
        "The cost is the time of the posterior and all variances, over that of the same graph with"
    );
    println!(
        "precisions of one. On a 16×16×20 lattice with one nearly exact node it is {}×.\n",
        rounded(cost)
    );
    Ok(())
}

fn needed_fallback(outcome: &Result<Verdict, Breach>) -> bool {
    matches!(outcome, Ok(Verdict::Right { accuracy, .. }) if accuracy.arithmetic == Arithmetic::DoubleDouble)
}

/// A model's time over that of its tame twin, if the model needs the fallback and the twin does not.
fn fallback_cost(description: &Description) -> Option<f64> {
    let mut tame = description.clone();
    tame.nodes
        .iter_mut()
        .filter(|node| node.is_noisy())
        .for_each(|node| node.precision = 1.0);
    Some(seconds(description, Arithmetic::DoubleDouble)? / seconds(&tame, Arithmetic::Double)?)
}

/// The time of an answer, given the analysis, if it is reached in this arithmetic.
fn seconds(description: &Description, arithmetic: Arithmetic) -> Option<f64> {
    let (model, mut solver) = (description.to_model(), Solver::new());
    solver.analyse(&model).ok()?;
    let start = Instant::now();
    let answer = Answer::new(&mut solver, &model).ok()?;
    (answer.accuracy.arithmetic == arithmetic).then(|| start.elapsed().as_secs_f64())
}

impl Tally {
    fn add(&mut self, outcome: &Result<Verdict, Breach>, fallback_cost: Option<f64>) {
        self.models += 1;
        self.fallbacks += usize::from(needed_fallback(outcome));
        self.fallback_costs.extend(fallback_cost);
        self.failures += usize::from(outcome.is_err());
        match outcome {
            Ok(Verdict::Right { error, accuracy }) => {
                self.worst_error = self.worst_error.max(*error);
                self.refined += usize::from(accuracy.refined);
            }
            Ok(Verdict::IllConditioned) => self.ill_conditioned += 1,
            Ok(Verdict::Rejected) => self.rejected += 1,
            Err(Breach::SilentError { error, .. }) => {
                self.worst_error = self.worst_error.max(*error)
            }
            Err(_) => {}
        }
    }

    fn row(&self, name: &str) -> [String; 9] {
        let share = |count| format!("{:.1}%", 100.0 * count as f64 / self.models as f64);
        [
            name.into(),
            self.models.to_string(),
            format!("{:.1e}", self.worst_error),
            share(self.refined),
            share(self.fallbacks),
            median(&self.fallback_costs).map_or(String::new(), |cost| format!("{cost:.1}×")),
            share(self.ill_conditioned),
            share(self.rejected),
            self.failures.to_string(),
        ]
    }
}

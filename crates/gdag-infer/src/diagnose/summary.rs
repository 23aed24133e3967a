//! A table of all variables, and a verdict in words.

use std::fmt;

use super::{Draws, Variable};
use crate::sample::Statistics;

/// The largest R-hat of chains that agree.
const RHAT_LIMIT: f64 = 1.01;
/// The least effective sample size at which the diagnostics themselves are reliable.
const LEAST_SIZE: f64 = 400.0;
/// Proposals far in the tails may fail. More than this share suggests that posterior mass is lost.
const FAILURE_SHARE: f64 = 0.01;
/// A warning names up to this many variables.
const NAMED: usize = 5;

/// Estimates and diagnostics of [`Draws`]. Print it for a table and a verdict.
///
/// # Examples
/// Two chains that never meet:
/// ```
/// use gdag_infer::{Draws, Summary};
///
/// let values = (0..200).map(|index| f64::from(index / 100) + f64::from(index % 7) / 10.0);
/// let summary = Summary::new(&Draws::new(vec!["level".into()], 2, values.collect())?);
/// assert!(summary.get("level").unwrap().rhat.unwrap() > 1.5);
/// assert!(!summary.converged());
/// # Ok::<(), gdag_infer::DrawsError>(())
/// ```
#[derive(Clone, Debug, PartialEq)]
pub struct Summary {
    chains: usize,
    length: usize,
    variables: Vec<Variable>,
    sampling: Option<Totals>,
}

/// Sums of the sampler's statistics.
#[derive(Clone, Copy, Debug, PartialEq)]
struct Totals {
    acceptance: f64,
    evaluations: u64,
    failures: u64,
    divergences: usize,
}

impl Summary {
    /// Summarises every variable, in parallel.
    pub fn new(draws: &Draws) -> Self {
        Self {
            chains: draws.chains(),
            length: draws.length(),
            variables: Variable::all(draws),
            sampling: None,
        }
    }

    /// Also reports and judges the sampler's `statistics` of each draw.
    #[must_use]
    pub fn with_statistics(mut self, statistics: &[Statistics]) -> Self {
        let all = || statistics.iter();
        self.sampling = Some(Totals {
            acceptance: all().map(|one| one.acceptance).sum::<f64>() / all().len() as f64,
            evaluations: all().map(|one| u64::from(one.evaluations)).sum(),
            failures: all().map(|one| u64::from(one.failures)).sum(),
            divergences: all().filter(|one| one.divergent).count(),
        });
        self
    }

    /// The variables, in the order of the draws.
    pub fn variables(&self) -> &[Variable] {
        &self.variables
    }

    /// The variable called `name`.
    pub fn get(&self, name: &str) -> Option<&Variable> {
        self.variables.iter().find(|variable| variable.name == name)
    }

    /// Whether there are no [warnings](Self::warnings).
    pub fn converged(&self) -> bool {
        self.warnings().is_empty()
    }

    /// Each reason not to trust the draws, with what to do about it.
    pub fn warnings(&self) -> Vec<String> {
        let mut warnings = self.variable_warnings();
        if self.variables.iter().all(is_constant) {
            warnings.push("No variable ever changes: the chains are stuck.".into());
        }
        let Some(totals) = self.sampling else {
            return warnings;
        };
        if totals.divergences > 0 {
            warnings.push(format!(
                "{} of the trajectories diverged, so the draws may miss part of the posterior. \
                 Raise the target acceptance, or use firmer priors.",
                totals.divergences
            ));
        }
        if totals.failures as f64 > FAILURE_SHARE * totals.evaluations as f64 {
            warnings.push(format!(
                "The model could not be evaluated at {} of {} proposals, so the draws leave such \
                 values out. Use priors that exclude them.",
                totals.failures, totals.evaluations
            ));
        }
        warnings
    }

    fn variable_warnings(&self) -> Vec<String> {
        let is_small = |size: Option<f64>| size.is_some_and(|size| size < LEAST_SIZE);
        let disagreeing = self.names(|one| one.rhat.is_some_and(|rhat| rhat > RHAT_LIMIT));
        let scarce = self.names(|one| is_small(one.ess_bulk) || is_small(one.ess_tail));
        let broken = self.names(|one| !one.mean.is_finite());
        let short =
            self.names(|one| one.mean.is_finite() && !is_constant(one) && one.ess_bulk.is_none());
        let warnings = [
            disagreeing.map(|names| format!(
                "The chains disagree (R-hat above {RHAT_LIMIT}) on {names}. Run them for longer."
            )),
            scarce.map(|names| format!(
                "There are fewer than {LEAST_SIZE} effective draws of {names}. Take more draws."
            )),
            broken.map(|names| format!("Some draws of {names} are missing or infinite.")),
            short.map(|names| format!("There are too few draws to judge {names}.")),
        ];
        warnings.into_iter().flatten().collect()
    }

    /// A list of the variables that are `faulty`, if there are any.
    fn names(&self, faulty: impl Fn(&Variable) -> bool) -> Option<String> {
        let mut found = self.variables.iter().filter(|variable| faulty(variable));
        let first = found.by_ref().take(NAMED);
        let names: Vec<String> = first
            .map(|one| format!("`{}`", printable(&one.name)))
            .collect();
        match (names.join(", "), found.count()) {
            _ if names.is_empty() => None,
            (names, 0) => Some(names),
            (names, others) => Some(format!("{names} and {others} more")),
        }
    }

    fn write_table(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let header = [
            "variable", "mean", "sd", "5%", "50%", "95%", "mcse", "rhat", "ess_bulk", "ess_tail",
        ];
        let mut rows = vec![header.map(String::from)];
        rows.extend(self.variables.iter().map(cells));
        let width = |column: usize| rows.iter().map(|row| row[column].chars().count()).max();
        let widths: Vec<usize> = (0..header.len()).filter_map(width).collect();
        for row in &rows {
            let padding = " ".repeat(widths[0] - row[0].chars().count());
            write!(f, "{}{padding}", row[0])?;
            for (cell, width) in row.iter().zip(&widths).skip(1) {
                write!(f, "  {cell:>width$}")?;
            }
            writeln!(f)?;
        }
        Ok(())
    }
}

impl fmt::Display for Summary {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.write_table(f)?;
        write!(
            f,
            "\nChains: {}. Draws in each: {}.",
            self.chains, self.length
        )?;
        if let Some(totals) = self.sampling {
            write!(
                f,
                " Accepted: {:.0}%. Divergences: {}. Failed proposals: {}.",
                100.0 * totals.acceptance,
                totals.divergences,
                totals.failures
            )?;
        }
        if let Some(names) = self.names(is_constant) {
            write!(f, "\nConstant, and so not judged: {names}.")?;
        }
        let warnings = self.warnings();
        if warnings.is_empty() {
            return write!(f, "\nThe diagnostics show no problem.");
        }
        write!(f, "\nNOT CONVERGED: do not rely on these estimates.")?;
        warnings
            .iter()
            .try_for_each(|warning| write!(f, "\n- {warning}"))
    }
}

fn is_constant(variable: &Variable) -> bool {
    variable.sd == 0.0
}

/// A name that cannot break the table or drive the terminal.
fn printable(name: &str) -> String {
    name.replace(char::is_control, " ")
}

fn cells(variable: &Variable) -> [String; 10] {
    let estimate = |value| estimate(value, variable.sd);
    let fixed = |value: Option<f64>, decimals: usize| match value {
        Some(value) if value < 1e9 => format!("{value:.decimals$}"),
        Some(value) => format!("{value:.0e}"),
        None => "-".into(),
    };
    [
        printable(&variable.name),
        estimate(variable.mean),
        estimate(variable.sd),
        estimate(variable.q5),
        estimate(variable.median),
        estimate(variable.q95),
        estimate(variable.mcse_mean.unwrap_or(f64::NAN)),
        fixed(variable.rhat, 3),
        fixed(variable.ess_bulk, 0),
        fixed(variable.ess_tail, 0),
    ]
}

/// `value` down to the third digit of `spread`, and to at least two digits of its own.
fn estimate(value: f64, spread: f64) -> String {
    if !value.is_normal() {
        return if value.is_nan() {
            "-".into()
        } else {
            format!("{value:.0}")
        };
    }
    let exponent = |number: f64| number.abs().log10().floor();
    let first = exponent(value);
    let last = (exponent(if spread.is_normal() { spread } else { value }) - 2.0).min(first - 1.0);
    if (-5.0..7.0).contains(&first) {
        format!("{value:.*}", (-last).max(0.0) as usize)
    } else {
        format!("{value:.*e}", (first - last) as usize)
    }
}

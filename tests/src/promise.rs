//! gdag's promise: an answer is right to 1e-6, or the call fails and says why.

use std::panic::{AssertUnwindSafe, catch_unwind};

use gdag::{Accuracy, Error, Model, Solver};

use crate::{Conditional, Defects, Description, Oracle};

/// The largest relative error that an answer may have.
pub const PROMISE: f64 = 1e-6;
/// The share of its neighbours' variance below which exact rows excuse a variance.
const VARIANCE_FLOOR: f64 = 1e-12;

/// Whether too many of so many extreme `models` were `refused` as ill-conditioned. A solver that
/// refused them all would keep the promise. About 1.2% are; the bound is 2%, and three standard
/// deviations of a sample.
pub fn refuses_too_many(refused: usize, models: usize) -> bool {
    let allowed = 0.02 * models as f64;
    refused as f64 > allowed + 3.0 * allowed.sqrt()
}

/// The ways to keep the promise.
#[derive(Clone, Copy, Debug)]
pub enum Verdict {
    /// The likelihood, and every mean and variance, is right.
    Right {
        /// The largest relative error among them.
        error: f64,
        /// What gdag said of its own work.
        accuracy: Accuracy,
    },
    /// The model has a posterior, but was refused as too ill-conditioned.
    IllConditioned,
    /// The model has no posterior, and the error names a node that is really at fault.
    Rejected,
}

/// The ways to break it.
#[derive(Debug, thiserror::Error)]
pub enum Breach {
    /// A number is further from the truth than promised, or a variance is negative.
    #[error("{quantity} is {got:e}, not {expected:e}: a silent error of {error:.1e}")]
    SilentError {
        /// Which number.
        quantity: String,
        /// gdag's value.
        got: f64,
        /// The oracle's.
        expected: f64,
        /// The difference, relative to the promise's scale.
        error: f64,
    },
    /// A model without a posterior was given one.
    #[error("answered, but {0}")]
    Answered(Defects),
    /// The error blames the wrong node, or gives a reason that is not true.
    #[error("refused with \"{0}\", but {1}")]
    FalseReason(Box<Error>, Defects),
    /// A panic reached the caller.
    #[error("panicked")]
    Panicked,
}

/// The numbers that the promise covers.
#[derive(Clone, Debug)]
pub struct Answer {
    /// The log marginal likelihood.
    pub likelihood: f64,
    /// By node.
    pub means: Vec<f64>,
    /// By node.
    pub variances: Vec<f64>,
    /// What gdag said of its own work, once it had done it all.
    pub accuracy: Accuracy,
}

impl Answer {
    /// Asks gdag. The likelihood and means are read first, before variances can improve them.
    pub fn new(solver: &mut Solver, model: &Model) -> gdag::Result<Self> {
        let mut posterior = solver.posterior(model)?;
        Ok(Self {
            likelihood: posterior.log_marginal_likelihood(),
            means: posterior.means(),
            variances: posterior.variances()?,
            accuracy: posterior.accuracy(),
        })
    }

    /// The largest relative error, if that is within the promise.
    pub fn error(&self, description: &Description, oracle: &Oracle) -> Result<f64, Breach> {
        let mut worst = (0.0, String::new(), 0.0, 0.0);
        let mut compare = |quantity: String, got: f64, expected: f64, scale: f64| {
            let error = relative_error(got, expected, scale);
            if error > worst.0 {
                worst = (error, quantity, got, expected);
            }
        };
        let expected = oracle.log_marginal_likelihood;
        compare("the likelihood".into(), self.likelihood, expected, 1.0);
        for (node, floor) in variance_floors(description, &oracle.variances)
            .into_iter()
            .enumerate()
        {
            let (got, expected) = (self.variances[node], oracle.variances[node]);
            let name = |moment| format!("the {moment} of n{node}");
            compare(
                name("mean"),
                self.means[node],
                oracle.means[node],
                expected.sqrt(),
            );
            if got < 0.0 {
                compare(name("variance"), got, expected.max(f64::MIN_POSITIVE), 0.0);
            } else if !(got == 0.0 && expected < floor) {
                compare(name("variance"), got, expected, floor);
            }
        }
        match worst {
            (error, ..) if error <= PROMISE => Ok(error),
            (error, quantity, got, expected) => Err(Breach::SilentError {
                quantity,
                got,
                expected,
                error,
            }),
        }
    }
}

/// The error relative to the larger of `|expected|` and `scale`. That of a NaN is infinite.
pub fn relative_error(got: f64, expected: f64, scale: f64) -> f64 {
    match (got - expected).abs() {
        0.0 => 0.0,
        gap if gap.is_nan() => f64::INFINITY,
        gap => gap / expected.abs().max(scale),
    }
}

/// Each node's floor, its neighbours being the nodes with which it shares a row.
fn variance_floors(description: &Description, variances: &[f64]) -> Vec<f64> {
    let mut floors = vec![0.0f64; variances.len()];
    if description.nodes.iter().any(Conditional::is_exact) {
        for row in (0..floors.len()).filter(|&row| description.nodes[row].precision > 0.0) {
            let members = || description.residual_terms(row).map(|(node, _)| node);
            let largest = members().map(|node| variances[node]).fold(0.0, f64::max);
            for node in members() {
                floors[node] = floors[node].max(VARIANCE_FLOOR * largest);
            }
        }
    }
    floors
}

/// Holds what `solver` makes of a model to the promise, given what the oracle made of it.
pub fn judge(
    solver: &mut Solver,
    description: &Description,
    truth: &Result<Oracle, Defects>,
) -> Result<Verdict, Breach> {
    let ask = AssertUnwindSafe(|| {
        let model = description.to_model();
        // A model without a posterior must fail at once, and not only when asked for variances.
        match truth {
            Ok(_) => Answer::new(solver, &model).map(Some),
            Err(_) => solver.posterior(&model).map(|_| None),
        }
    });
    let defects = || truth.as_ref().err().cloned().unwrap_or_default();
    match (catch_unwind(ask).map_err(|_| Breach::Panicked)?, truth) {
        (Ok(Some(answer)), Ok(oracle)) => Ok(Verdict::Right {
            error: answer.error(description, oracle)?,
            accuracy: answer.accuracy,
        }),
        (Ok(_), _) => Err(Breach::Answered(defects())),
        (Err(Error::IllConditioned { .. }), Ok(_)) => Ok(Verdict::IllConditioned),
        (Err(error), Err(defects)) if is_true_of(&error, defects) => Ok(Verdict::Rejected),
        (Err(error), _) => Err(Breach::FalseReason(error.into(), defects())),
    }
}

fn is_true_of(error: &Error, defects: &Defects) -> bool {
    let culprits = match error {
        Error::Unidentified { .. } => &defects.undetermined,
        Error::DependentExactRows { .. } => &defects.dependent,
        Error::InvalidPrecision { .. } | Error::NotFinite { .. } | Error::ForeignHandle { .. } => {
            &defects.malformed
        }
        _ => return false,
    };
    error.node().is_some_and(|node| culprits.contains(&node))
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Whether the promise still holds after `spoil`, where an exact row pins the first of two nodes.
    fn survives(spoil: impl Fn(&mut Answer)) -> bool {
        let mut description = Description::default();
        let pinned = description.latent(0.0, 1.0, vec![]);
        description.latent(0.0, 1.0, vec![(pinned, 1.0)]);
        description.observe(2.0, f64::INFINITY, vec![(pinned, 1.0)]);
        let mut answer = Answer::new(&mut Solver::new(), &description.to_model()).unwrap();
        spoil(&mut answer);
        answer
            .error(&description, &Oracle::new(&description).unwrap())
            .is_ok()
    }

    #[test]
    fn refusing_is_no_way_to_pass() {
        assert!(!refuses_too_many(26, 2200) && refuses_too_many(70, 2200));
    }

    #[test]
    fn errors_are_judged_on_the_promised_scales() {
        assert!(survives(|answer| answer.means[1] += 1.9e-6));
        assert!(survives(|answer| answer.variances[0] = 0.9e-18));
        assert!(!survives(|answer| answer.means[1] += 2.1e-6));
        assert!(!survives(|answer| answer.means[1] = f64::NAN));
        assert!(!survives(|answer| answer.likelihood *= 1.0 + 1.1e-6));
        assert!(!survives(|answer| answer.variances[1] += 1.1e-6));
        assert!(!survives(|answer| answer.variances[0] = 1.1e-18));
        assert!(!survives(|answer| answer.variances[0] = -1e-30));
    }
}

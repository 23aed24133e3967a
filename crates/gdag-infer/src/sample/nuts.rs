//! The no-U-turn sampler of nuts-rs, in the standard space of an ellipsoid.
//!
//! nuts-rs cannot save a chain. But a chain is decided by its seed and by the densities that it is
//! given, so a journal of those brings a new chain to the same state without any evaluation.

use std::cell::RefCell;
use std::collections::HashMap;
use std::rc::Rc;

use nuts_rs::{Chain, CpuLogpFunc, CpuMath, CpuMathError, DiagNutsSettings, HasDims, Settings};
use rand::{Rng, SeedableRng};
use rand_xoshiro::Xoshiro256PlusPlus;
use serde::{Deserialize, Serialize};

use super::{Ellipsoid, Priors, Statistics};
use crate::LogDensity;

/// What decides a chain of [`Nuts`], besides the density.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct NutsSettings {
    /// The rough shape of the posterior. It takes out the correlations, and the warm-up the scales.
    pub ellipsoid: Ellipsoid,
    /// The first position.
    pub start: Vec<f64>,
    /// The iterations that adapt the step size and the scales.
    pub warmup: usize,
    /// The mean acceptance probability that the step size aims at.
    pub target_acceptance: f64,
    /// Starts the chain's random generator.
    pub seed: u64,
}

/// Every evaluation that a chain of [`Nuts`] has asked for.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Journal(Vec<Entry>);

#[derive(Clone, Debug, Serialize, Deserialize)]
struct Entry {
    /// Of the bits of the point, to notice a replay that strays.
    digest: u64,
    /// `None` if the evaluation failed.
    log_density: Option<f64>,
    gradient: Vec<f64>,
}

/// Why a chain of [`Nuts`] cannot go on.
#[derive(Debug, thiserror::Error)]
pub enum NutsError<E> {
    /// The likelihood failed beyond recovery.
    #[error(transparent)]
    Density(E),
    /// The chain asked for another point than its journal holds, as other arithmetic can cause.
    #[error("the chain does not retrace its journal")]
    Strayed,
    /// nuts-rs refused the settings or the start.
    #[error("NUTS cannot run: {0}")]
    Refused(String),
}

/// A chain of the no-U-turn sampler (Hoffman and Gelman, 2014).
pub struct Nuts<D: LogDensity> {
    chain: <DiagNutsSettings as Settings>::Chain<CpuMath<Handle<D>>>,
    target: Rc<RefCell<Target<D>>>,
    standard: Box<[f64]>,
    log_density: f64,
}

impl<D: LogDensity> Nuts<D> {
    /// Starts a chain on the posterior. Given a `journal`, it takes its first evaluations from there
    /// and appends the later ones.
    ///
    /// # Errors
    /// If the start cannot be evaluated.
    pub fn new(
        likelihood: D,
        priors: Priors,
        settings: &NutsSettings,
        journal: Option<Journal>,
    ) -> Result<Self, NutsError<D::Error>> {
        let target = Rc::new(RefCell::new(Target {
            likelihood,
            priors,
            ellipsoid: settings.ellipsoid.clone(),
            journal,
            asked: 0,
            recent: Vec::new(),
            fatal: None,
        }));
        let mut options = DiagNutsSettings {
            num_tune: settings.warmup as u64,
            ..DiagNutsSettings::default()
        };
        options.adapt_options.step_size_settings.target_accept = settings.target_acceptance;
        let math = CpuMath::new(Handle(target.clone()));
        let mut rng = Xoshiro256PlusPlus::seed_from_u64(settings.seed);
        let standard = settings.ellipsoid.standardise(&settings.start);
        let chain = options.new_chain(0, math, &mut rng);
        let chain = chain.and_then(|mut chain| chain.set_position(&standard).map(|()| chain));
        let chain = target.borrow_mut().explain(chain)?;
        let log_density = target.borrow().recall(&standard).unwrap_or(f64::NAN);
        Ok(Self {
            chain,
            target,
            standard: standard.into(),
            log_density,
        })
    }

    /// Makes one iteration, and returns the position after it.
    ///
    /// # Errors
    /// After an error, only the [journal](Self::journal) is of any use.
    pub fn advance(&mut self) -> Result<(Vec<f64>, Statistics), NutsError<D::Error>> {
        let outcome = self.chain.draw();
        let mut target = self.target.borrow_mut();
        let (standard, progress) = target.explain(outcome)?;
        self.log_density = target.recall(&standard).unwrap_or(self.log_density);
        let recent = std::mem::take(&mut target.recent);
        let statistics = Statistics {
            log_density: self.log_density,
            acceptance: f64::from(standard != self.standard),
            evaluations: recent.len() as u32,
            failures: recent.iter().filter(|(_, found)| found.is_none()).count() as u32,
            divergent: progress.diverging,
            step_size: Some(progress.step_size),
        };
        self.standard = standard;
        Ok((target.ellipsoid.place(&self.standard), statistics))
    }

    /// The evaluations so far, if the chain was given a journal.
    pub fn journal(&self) -> Option<Journal> {
        self.target.borrow().journal.clone()
    }
}

/// The posterior in the standard space.
struct Target<D: LogDensity> {
    likelihood: D,
    priors: Priors,
    ellipsoid: Ellipsoid,
    journal: Option<Journal>,
    asked: usize,
    /// The digest and the log density of each point of this iteration.
    recent: Vec<(u64, Option<f64>)>,
    /// Kept here since nuts-rs would lose its type.
    fatal: Option<NutsError<D::Error>>,
}

impl<D: LogDensity> Target<D> {
    fn entry(&mut self, standard: &[f64]) -> Result<Entry, NutsError<D::Error>> {
        let journal = self.journal.as_ref();
        let entry = match journal.and_then(|journal| journal.0.get(self.asked)) {
            Some(entry) if entry.digest == digest(standard) => entry.clone(),
            Some(_) => return Err(NutsError::Strayed),
            None => {
                let entry = self.evaluate(standard).map_err(NutsError::Density)?;
                if let Some(journal) = &mut self.journal {
                    journal.0.push(entry.clone());
                }
                entry
            }
        };
        self.asked += 1;
        self.recent.push((entry.digest, entry.log_density));
        Ok(entry)
    }

    fn evaluate(&mut self, standard: &[f64]) -> Result<Entry, D::Error> {
        let (position, mut gradient) = (self.ellipsoid.place(standard), vec![0.0; standard.len()]);
        let outcome = (self.priors).posterior(&mut self.likelihood, &position, &mut gradient);
        self.ellipsoid.pull_back(&mut gradient);
        let log_density = match outcome {
            Ok(log_density) => Some(log_density),
            Err(error) if D::is_recoverable(&error) => None,
            Err(error) => return Err(error),
        };
        Ok(Entry {
            digest: digest(standard),
            log_density,
            gradient,
        })
    }

    /// The log density of a point of this iteration.
    fn recall(&self, standard: &[f64]) -> Option<f64> {
        let wanted = digest(standard);
        self.recent.iter().find(|(digest, _)| *digest == wanted)?.1
    }

    fn explain<T>(&mut self, outcome: Result<T, impl ToString>) -> Result<T, NutsError<D::Error>> {
        match self.fatal.take() {
            Some(error) => Err(error),
            None => outcome.map_err(|error| NutsError::Refused(error.to_string())),
        }
    }
}

fn digest(point: &[f64]) -> u64 {
    let mix = |digest: u64, coordinate: &f64| digest.rotate_left(7) ^ coordinate.to_bits();
    point.iter().fold(0, mix)
}

/// The target, as nuts-rs wants it.
struct Handle<D: LogDensity>(Rc<RefCell<Target<D>>>);

#[derive(Debug, thiserror::Error)]
#[error("the density cannot be evaluated")]
struct Failure {
    recoverable: bool,
}

impl nuts_rs::LogpError for Failure {
    fn is_recoverable(&self) -> bool {
        self.recoverable
    }
}

impl<D: LogDensity> HasDims for Handle<D> {
    fn dim_sizes(&self) -> HashMap<String, u64> {
        HashMap::from([("unconstrained_parameter".into(), self.dim() as u64)])
    }
}

impl<D: LogDensity> CpuLogpFunc for Handle<D> {
    type LogpError = Failure;
    type FlowParameters = ();
    type ExpandedVector = Vec<f64>;

    fn dim(&self) -> usize {
        self.0.borrow().ellipsoid.dimension()
    }

    fn logp(&mut self, standard: &[f64], gradient: &mut [f64]) -> Result<f64, Failure> {
        let mut target = self.0.borrow_mut();
        if target.fatal.is_none() {
            match target.entry(standard) {
                Ok(entry) => {
                    gradient.copy_from_slice(&entry.gradient);
                    return entry.log_density.ok_or(Failure { recoverable: true });
                }
                Err(error) => target.fatal = Some(error),
            }
        }
        Err(Failure { recoverable: false })
    }

    fn expand_vector<R: Rng + ?Sized>(
        &mut self,
        _: &mut R,
        standard: &[f64],
    ) -> Result<Vec<f64>, CpuMathError> {
        Ok(standard.to_vec())
    }
}

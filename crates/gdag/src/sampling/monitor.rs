//! What the chains of a run tell the user and each other.

use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::sync::{Mutex, PoisonError};

use crate::{Error, Result};

/// How far a run has come.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Progress {
    /// How often the model has been evaluated since the run started or resumed.
    pub evaluations: usize,
    /// The iterations that all chains together have made, warm-up included.
    pub iterations: usize,
    /// How many they will make. `None` during the search for the mode and a proposal.
    pub total: Option<usize>,
}

pub(super) type Report<'a> = Box<dyn FnMut(Progress) + Send + 'a>;

pub(super) struct Monitor<'a> {
    listener: Option<Mutex<(Progress, Report<'a>)>>,
    failed: AtomicBool,
    /// Without and with the gradient.
    evaluations: [AtomicU64; 2],
}

impl<'a> Monitor<'a> {
    pub fn new(report: Option<Report<'a>>) -> Self {
        Self {
            listener: report.map(|report| Mutex::new((Progress::default(), report))),
            failed: AtomicBool::new(false),
            evaluations: Default::default(),
        }
    }

    pub fn report(&self, change: impl FnOnce(&mut Progress)) {
        if let Some(listener) = &self.listener {
            let (progress, report) = &mut *listener.lock().unwrap_or_else(PoisonError::into_inner);
            change(progress);
            report(*progress);
        }
    }

    /// Reports an evaluation that is about to be made, and refuses it if the run has failed.
    pub fn count(&self, has_gradient: bool) -> Result<()> {
        self.evaluations[usize::from(has_gradient)].fetch_add(1, Ordering::Relaxed);
        self.report(|progress| progress.evaluations += 1);
        self.check()
    }

    /// The counts so far, without and with the gradient.
    pub fn evaluations(&self) -> [u64; 2] {
        self.evaluations
            .each_ref()
            .map(|count| count.load(Ordering::Relaxed))
    }

    /// Stops the other chains, whose work could not be returned.
    pub fn fail(&self) {
        self.failed.store(true, Ordering::Relaxed);
    }

    pub fn check(&self) -> Result<()> {
        match self.failed.load(Ordering::Relaxed) {
            true => Err(Error::Cancelled),
            false => Ok(()),
        }
    }
}

//! What can go wrong, in the user's own terms.

use std::fmt;
use std::path::PathBuf;

/// The result of a call that can fail.
pub type Result<T> = std::result::Result<T, Error>;

/// The node that an error is about.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Label {
    /// The node's position in its model, from 0.
    pub index: usize,
    /// The node's name, if it has one.
    pub name: Option<String>,
}

impl fmt::Display for Label {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.name {
            Some(name) => write!(f, "`{name}`"),
            None => write!(f, "node {}", self.index),
        }
    }
}

/// Why a model was refused.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs)] // Each message documents its fields.
pub enum Error {
    /// A precision, variance or standard deviation is out of range.
    #[error("{node} has {measure} {value:?}; expected {expected}")]
    InvalidPrecision {
        node: Label,
        measure: &'static str,
        value: f64,
        expected: &'static str,
    },
    /// A value, intercept or coefficient is infinite or not a number.
    #[error("{node} has {what} {value}; expected a finite number")]
    NotFinite {
        node: Label,
        what: &'static str,
        value: f64,
    },
    /// An observation's value, or an argument of its family, is out of range.
    #[error("{node} {problem}")]
    InvalidObservation { node: Label, problem: String },
    /// The likelihood rises for ever as a flat node goes to infinity.
    #[error(
        "{node} has no finite estimate: the further it goes, the better it predicts {observation} and \
         others, as when a level has only zeros or a covariate separates the outcomes; give it a \
         proper prior, merge the level or drop the term"
    )]
    Separation { node: Label, observation: Label },
    /// The approximation of a model with families did not converge.
    #[error(
        "the posterior has no smooth peak that could be found, least of all around {node}: check that \
         the link keeps each mean within its family's range, or use firmer priors"
    )]
    NoMode { node: Label },
    /// A node or parameter was used with a model that did not make it.
    #[error(
        "{} mentions a node or parameter of another model; use the handles that this model returned",
        node.as_ref().map_or("the call".into(), Label::to_string)
    )]
    ForeignHandle { node: Option<Label> },
    /// The posterior is improper.
    #[error("nothing determines {node}: give it a proper prior, a constraint or more data")]
    Unidentified { node: Label },
    /// An exact observation or constraint says nothing new, or something impossible.
    #[error(
        "the exact value of {node} repeats or contradicts what is already exact: \
         remove it, or give it some noise"
    )]
    DependentExactRows { node: Label },
    /// Not even double-double arithmetic reaches the tolerance.
    #[error(
        "the model is too ill-conditioned around {node} to answer to {tolerance:e} (the error \
         could be {estimated_error:.1e}): make vague priors flat or firmer, and nearly exact nodes exact"
    )]
    IllConditioned {
        node: Label,
        estimated_error: f64,
        tolerance: f64,
    },
    /// The work would not fit in memory.
    #[error(
        "{what} needs {} of memory, but {} is available; use a smaller or sparser model, or more memory",
        Bytes(*needed), Bytes(*available)
    )]
    OutOfMemory {
        what: String,
        needed: u64,
        available: u64,
    },
    /// The model is past a limit of gdag's 32-bit indices.
    #[error("the model is too large: it has over {limit} {what}")]
    TooLarge { what: &'static str, limit: u64 },
    /// The solver's [`Cancellation`](crate::Cancellation) was triggered.
    #[error("the computation was cancelled")]
    Cancelled,
    /// A back end that relies on other software or other machines could not do its work.
    #[error("{0}")]
    Backend(String),
    /// A parameter has a bad prior or value.
    #[error("parameter `{name}`: {problem}")]
    InvalidParameter { name: String, problem: String },
    /// A derived value has no finite derivative at these values of the parameters.
    #[error("the likelihood has no finite derivative by `{name}` here; move it off this value")]
    NoGradient { name: String },
    /// A sampler's checkpoint cannot be read, written or resumed.
    #[error("the checkpoint {} {problem}", path.display())]
    Checkpoint { path: PathBuf, problem: String },
    /// A call was given something that it cannot use.
    #[error("{0}")]
    InvalidArgument(String),
}

impl From<gdag_mesh::Error> for Error {
    fn from(error: gdag_mesh::Error) -> Self {
        Self::InvalidArgument(error.to_string())
    }
}

impl From<gdag_sparse::Error> for Error {
    fn from(error: gdag_sparse::Error) -> Self {
        match error {
            gdag_sparse::Error::OutOfMemory {
                what,
                needed,
                available,
            } => Self::OutOfMemory {
                what,
                needed,
                available,
            },
            gdag_sparse::Error::TooLarge { what, limit } => Self::TooLarge { what, limit },
            gdag_sparse::Error::Cancelled => Self::Cancelled,
            gdag_sparse::Error::Backend(message) => Self::Backend(message),
        }
    }
}

macro_rules! label {
    ($error:expr) => {
        match $error {
            Error::InvalidPrecision { node, .. }
            | Error::NotFinite { node, .. }
            | Error::ForeignHandle { node: Some(node) }
            | Error::InvalidObservation { node, .. }
            | Error::Separation { node, .. }
            | Error::NoMode { node }
            | Error::Unidentified { node }
            | Error::DependentExactRows { node }
            | Error::IllConditioned { node, .. } => Some(node),
            _ => None,
        }
    };
}

impl Error {
    /// Whether other parameter values might succeed, so that a sampler may reject this proposal
    /// and continue.
    pub fn is_recoverable(&self) -> bool {
        match self {
            Self::ForeignHandle { .. } => false,
            Self::NoGradient { .. } => true,
            _ => self.node().is_some(),
        }
    }

    /// The index of the node that the error is about.
    pub fn node(&self) -> Option<usize> {
        label!(self).map(|label| label.index)
    }

    /// Names the error's node from its index, for callers that keep the names themselves.
    #[must_use]
    pub fn with_node_name(mut self, name: impl FnOnce(usize) -> String) -> Self {
        if let Some(label) = label!(&mut self) {
            label.name = Some(name(label.index));
        }
        self
    }
}

struct Bytes(u64);

impl fmt::Display for Bytes {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let units = [(1e12, "TB"), (1e9, "GB"), (1e6, "MB"), (1e3, "kB")];
        match units.iter().find(|(size, _)| self.0 as f64 >= *size) {
            Some((size, unit)) => write!(f, "{:.1} {unit}", self.0 as f64 / size),
            None => write!(f, "{} bytes", self.0),
        }
    }
}

//! What gdag's end-to-end tests and stress runs are made of.
//!
//! A [`Family`] turns a seed into a plain [`Description`] of a model. The [`Oracle`] solves that in
//! high precision, sharing no code with gdag, and [`judge`] holds gdag's answer to the promise.

pub mod backend;
mod description;
mod families;
mod oracle;
mod promise;
mod threads;

pub use description::{Conditional, Description, Terms, with_handles};
pub use families::{DEFECTIVE_FAMILIES, FAMILIES, Family};
pub use oracle::{Defects, Oracle};
pub use promise::{Answer, Breach, PROMISE, Verdict, judge, refuses_too_many, relative_error};
pub use threads::{fingerprint, with_threads};

/// Runs the examples in the manual.
#[cfg(doctest)]
mod manual {
    #[doc = include_str!("../../README.md")]
    struct Readme;
    #[doc = include_str!("../../docs/tutorial.md")]
    struct Tutorial;
    #[doc = include_str!("../../docs/fitting.md")]
    struct Fitting;
    #[doc = include_str!("../../docs/sampling.md")]
    struct Sampling;
    #[doc = include_str!("../../docs/models.md")]
    struct Models;
    #[doc = include_str!("../../docs/formulas.md")]
    struct Formulas;
    #[doc = include_str!("../../docs/families.md")]
    struct Families;
    #[doc = include_str!("../../docs/fields.md")]
    struct Fields;
    #[doc = include_str!("../../docs/inference.md")]
    struct Inference;
    #[doc = include_str!("../../docs/precision.md")]
    struct Precision;
}

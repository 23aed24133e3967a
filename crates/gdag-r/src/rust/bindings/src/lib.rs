//! The native half of the R package `gdag`.
//!
//! R calls one function with the name of an operation and a list. It has by then evaluated the
//! formula's variables, and it labels the results.

#![cfg(feature = "r")]
// The one export is savvy's wrapper of `dispatch`.
#![allow(missing_docs, clippy::undocumented_unsafe_blocks)]

mod convert;
mod fitted;
mod job;
mod model;
mod sampling;

use savvy::{ListSexp, Result, Sexp, savvy};

use crate::convert::{Arguments, to_r};

#[savvy]
fn dispatch(name: &str, arguments: ListSexp) -> Result<Sexp> {
    let arguments = Arguments(arguments);
    match name {
        "vocabulary" => to_r(&gdag_formula::Formula::vocabulary()),
        "fit" => fitted::fit(&arguments),
        "open" => fitted::open(&arguments),
        "is_open" => to_r(&fitted::Handle::of(&arguments.get("handle")?).is_ok()),
        "compare" => fitted::compare(&arguments),
        "sample" => sampling::sample(&arguments),
        question => fitted::ask(question, &arguments),
    }
}

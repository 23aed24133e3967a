//! `gdag fit`.

use anyhow::{Result, bail};
use gdag::Cancellation;

use crate::report::Report;

#[derive(clap::Args)]
pub struct Arguments {}

pub fn run(_: &Arguments, _: &Cancellation) -> Result<Report> {
    bail!("`gdag fit` is not available yet")
}

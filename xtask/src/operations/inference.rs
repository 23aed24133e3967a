//! Formulas, fits, samplers and diagnostics.

use std::time::Duration;

use anyhow::Result;
use gdag::sampling::{Draws, Method, Sampler, Summary};
use gdag::{Fit, Solver};
use gdag_formula::{Fitted, Formula, Frame, Regression};

use super::data::{self, LINEAR, MULTILEVEL, SERIES, STATIONS};
use super::{Operation, timed, timed_ok};

/// The text of a table.
pub struct Input(String);

impl Input {
    pub fn new(rows: usize) -> Result<Self> {
        data::table(rows).map(Self)
    }

    fn frame(&self, formula: &Formula) -> gdag_formula::Result<Frame> {
        Frame::read(&formula.table(self.0.as_bytes())?, formula)
    }

    fn regression(&self, formula: &str) -> gdag_formula::Result<Regression> {
        let formula = Formula::parse(formula)?;
        Regression::new(&formula, &self.frame(&formula)?)
    }

    fn lower_and_fit(&self, formula: &str) -> Result<Duration> {
        let formula = Formula::parse(formula)?;
        let frame = self.frame(&formula)?;
        timed(|| Regression::new(&formula, &frame)?.fit(Solver::new()))
    }

    fn ask<T>(&self, question: fn(&mut Fitted) -> gdag_formula::Result<T>) -> Result<Duration> {
        let mut fitted = self.regression(MULTILEVEL)?.fit(Solver::new())?;
        timed(|| question(&mut fitted))
    }

    /// A run that is short, since its iterations all cost the same.
    fn sample(&self, configure: fn(Sampler<'_>) -> Sampler<'_>) -> Result<Duration> {
        let regression = self.regression(MULTILEVEL)?;
        let sampler = Sampler::new(regression.model()).chains(2).warmup(20);
        timed(|| configure(sampler).run(20))
    }
}

pub const FORMULAS: &[(&str, Operation<Input>)] = &[
    ("read a table", |input| {
        timed(|| input.frame(&Formula::parse(MULTILEVEL)?))
    }),
    (LINEAR, |input| input.lower_and_fit(LINEAR)),
    (MULTILEVEL, |input| input.lower_and_fit(MULTILEVEL)),
    (SERIES, |input| input.lower_and_fit(SERIES)),
    (STATIONS, |input| input.lower_and_fit(STATIONS)),
    ("means", |input| input.ask(Fitted::means)),
    ("sds", |input| input.ask(Fitted::sds)),
    ("components", |input| input.ask(Fitted::components)),
    ("leave_one_out", |input| input.ask(Fitted::leave_one_out)),
    ("sample_and_predict", |input| {
        let regression = input.regression(MULTILEVEL)?;
        timed(|| regression.sample_and_predict(20, |sampler| sampler.chains(2).warmup(20)))
    }),
];

pub const FITS: &[(&str, Operation<Input>)] = &[
    ("maximise_likelihood of a series", |input| {
        let regression = input.regression(SERIES)?;
        timed(|| Fit::new(regression.model()).maximise_likelihood())
    }),
    ("maximise_posterior of a multilevel model", |input| {
        let regression = input.regression(MULTILEVEL)?;
        timed(|| Fit::new(regression.model()).maximise_posterior())
    }),
];

pub const SAMPLERS: &[(&str, Operation<Input>)] = &[
    ("automatic", |input| input.sample(|sampler| sampler)),
    ("independence", |input| {
        input.sample(|sampler| sampler.method(Method::Independence))
    }),
    ("random walk", |input| {
        input.sample(|sampler| sampler.method(Method::RandomWalk))
    }),
    ("NUTS", |input| {
        input.sample(|sampler| sampler.method(Method::Nuts))
    }),
    ("Gibbs", |input| {
        input.sample(|sampler| sampler.method(Method::Gibbs))
    }),
    ("average_nodes", |input| {
        input.sample(|sampler| sampler.average_nodes())
    }),
    ("checkpoint", |input| {
        let (regression, folder) = (input.regression(MULTILEVEL)?, tempfile::tempdir()?);
        let sampler = Sampler::new(regression.model()).chains(2).warmup(20);
        timed(|| sampler.checkpoint(folder.path().join("run")).run(20))
    }),
];

pub const DIAGNOSTICS: &[(&str, Operation<Draws>)] = &[
    ("read draws", |draws| {
        let text = data::draws_table(draws)?;
        timed(|| gdag_formula::draws::parse(text.as_bytes()))
    }),
    ("summary", |draws| timed_ok(|| Summary::new(draws))),
];

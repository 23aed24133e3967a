//! Precision estimation. There is a variable for every ten of the size, each with 100 samples.

use anyhow::Result;
use gdag::precision::{Estimator, Factor, FactorPattern, Graph, Likelihood, Mean, Order, Samples};
use gdag::seeded;
use gdag_benches::precision::{Regressions, lattice};

use super::{Operation, timed, timed_ok};

pub struct Input {
    /// A band, with its samples.
    factor: Factor,
    samples: Samples,
    lattice: (Graph, Samples),
}

impl Input {
    pub fn new(size: usize) -> Result<Self> {
        let [band, _] = Regressions::fitted(size / 10);
        let (factor, samples) = Regressions {
            samples: 100,
            ..band
        }
        .generate()?;
        Ok(Self {
            factor,
            samples,
            lattice: lattice(size / 10, 1.0)?,
        })
    }

    fn likelihood(&self) -> gdag::precision::Result<Likelihood> {
        Likelihood::new(self.factor.pattern(), &self.samples)
    }
}

pub const OPERATIONS: &[(&str, Operation<Input>)] = &[
    ("pattern from positions", |input| {
        let pattern = input.factor.pattern();
        timed(|| FactorPattern::new(pattern.variables(), pattern.positions()))
    }),
    ("pattern from a lattice", |input| {
        timed(|| FactorPattern::from_graph(&input.lattice.0, Order::FillReducing))
    }),
    ("theta", |input| timed_ok(|| input.factor.theta())),
    ("factor to matrix", |input| {
        timed(|| input.factor.precision())
    }),
    ("matrix to factor", |input| {
        let matrix = input.factor.precision()?;
        timed(|| matrix.factor(input.factor.pattern()))
    }),
    ("sample", |input| {
        timed(|| input.factor.sample(100, &mut seeded(1)))
    }),
    ("standardise", |input| {
        timed(|| input.factor.standardise(&input.samples))
    }),
    ("model", |input| {
        let variables = input.samples.variables();
        let (mean, known) = (vec![0.0; variables], vec![None; variables]);
        timed(|| input.factor.model::<gdag::Model>(&mean, &known))
    }),
    ("new likelihood", |input| timed(|| input.likelihood())),
    ("value_and_gradient", |input| {
        let (mut likelihood, theta) = (input.likelihood()?, input.factor.theta());
        let mut gradient = theta.clone();
        timed(|| likelihood.value_and_gradient(&theta, &mut gradient))
    }),
    ("check_gradient", |input| {
        let (likelihood, theta) = (input.likelihood()?, input.factor.theta());
        timed(|| likelihood.check_gradient(&theta, &theta))
    }),
    ("fit", |input| {
        let estimator = Estimator::new().mean(Mean::Estimated);
        timed(|| estimator.fit(input.factor.pattern(), &input.samples))
    }),
    ("select on a lattice", |input| {
        let (graph, samples) = &input.lattice;
        timed(|| Estimator::new().select(graph, Order::FillReducing, samples))
    }),
];

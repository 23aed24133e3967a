//! Building and conditioning a model, and the questions that its posterior answers.

use std::time::Duration;

use anyhow::Result;
use gdag::{Draw, Expression, Model, Node, Posterior, Solver, seeded};
use gdag_benches::Varying;
use gdag_formula::NodeTable;
use gdag_tests::Description;

use super::{Operation, data, timed, timed_ok};

pub struct Input {
    description: Description,
    model: Model,
    latent: Vec<Node>,
    /// It has analysed the model, and holds its memory.
    solver: Solver,
}

impl Input {
    pub fn new(size: usize) -> Result<Self> {
        let description = data::lattice(size);
        let model = Varying::Coefficients.model(&description);
        let mut solver = Solver::new();
        solver.posterior(&model)?;
        Ok(Self {
            latent: model.nodes().take(model.latent_count()).collect(),
            description,
            model,
            solver,
        })
    }

    /// Times a `question` to a new posterior, which has kept no earlier answer.
    fn ask<T>(
        &mut self,
        question: fn(&mut Posterior<'_>, &[Node]) -> gdag::Result<T>,
    ) -> Result<Duration> {
        let mut posterior = self.solver.posterior(&self.model)?;
        timed(|| question(&mut posterior, &self.latent))
    }
}

fn total(nodes: &[Node]) -> Expression {
    nodes.iter().map(|&node| 1.0 * node).sum()
}

pub const MODEL: &[(&str, Operation<Input>)] = &[
    ("latent and observe", |input| {
        timed_ok(|| input.description.to_model())
    }),
    ("the same with parameters", |input| {
        timed_ok(|| Varying::Coefficients.model(&input.description))
    }),
    ("prior", |input| timed_ok(|| input.model.prior())),
    ("simulate", |input| {
        timed(|| input.model.simulate(&mut seeded(1)))
    }),
    ("from a node table", |input| {
        let mut text = Vec::new();
        input.description.write_table(&mut text)?;
        timed(|| NodeTable::parse(&text)?.model())
    }),
];

pub const SOLVER: &[(&str, Operation<Input>)] = &[
    ("analyse", |input| {
        timed(|| Solver::new().analyse(&input.model))
    }),
    ("posterior", |input| {
        timed(|| input.solver.posterior(&input.model))
    }),
    ("step", |input| {
        let (mut rng, mut draw) = (seeded(1), Draw::default());
        timed(|| input.solver.step(&input.model, &mut rng, &mut draw))
    }),
    ("first posterior with a constraint on the total", |input| {
        let mut model = input.model.clone();
        model.constrain(total(&input.latent), 0.0);
        timed(|| Solver::new().posterior(&model).map(drop))
    }),
];

pub const POSTERIOR: &[(&str, Operation<Input>)] = &[
    ("means", |input| {
        input.ask(|posterior, _| Ok(posterior.means()))
    }),
    ("mean of each node", |input| {
        input.ask(|posterior, nodes| {
            nodes
                .iter()
                .map(|&node| posterior.mean(node))
                .sum::<gdag::Result<f64>>()
        })
    }),
    ("variances", |input| {
        input.ask(|posterior, _| posterior.variances())
    }),
    ("variance of one node", |input| {
        input.ask(|posterior, nodes| posterior.variance(nodes[0]))
    }),
    ("variance of the total", |input| {
        input.ask(|posterior, nodes| posterior.variance(total(nodes)))
    }),
    ("expected_square of each node", |input| {
        input.ask(|posterior, nodes| {
            nodes
                .iter()
                .map(|&node| posterior.expected_square(node))
                .sum::<gdag::Result<f64>>()
        })
    }),
    ("variances_of each change in time", |input| {
        input.ask(|posterior, nodes| {
            posterior.variances_of(nodes.len() - 25, |i| nodes[i + 25] - nodes[i])
        })
    }),
    ("covariance of distant nodes", |input| {
        input.ask(|posterior, nodes| posterior.covariance(nodes[0], nodes[nodes.len() - 1]))
    }),
    ("estimate_variances from 16 draws", |input| {
        input.ask(|posterior, _| posterior.estimate_variances(16, &mut seeded(1)))
    }),
    ("sample", |input| {
        input.ask(|posterior, _| posterior.sample(&mut seeded(1)))
    }),
    ("16 samples", |input| {
        input.ask(|posterior, _| posterior.samples(16, &mut seeded(1)))
    }),
    ("log_density of the means", |input| {
        input.ask(|posterior, _| posterior.log_density(&posterior.means()))
    }),
    ("gradient", |input| {
        input.ask(|posterior, _| posterior.gradient())
    }),
];

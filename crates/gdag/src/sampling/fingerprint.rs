//! Hashes that tell whether a checkpoint is this run's.

use serde::Serialize;
use xxhash_rust::xxh3::Xxh3;

use super::Sampler;
use crate::{Model, Result};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Fingerprint {
    /// Of the graph, the data, the priors and the starting values.
    pub model: u64,
    /// Of the settings, and of what is recorded.
    pub settings: u64,
}

impl Fingerprint {
    pub fn new(sampler: &Sampler<'_>) -> Result<Self> {
        let mut settings = Hasher::default();
        settings.add((sampler.options, &sampler.records));
        for update in &sampler.updates {
            settings.add(
                update
                    .parameters
                    .iter()
                    .map(|own| own.index())
                    .collect::<Vec<_>>(),
            );
        }
        Ok(Self {
            model: of_model(sampler.model)?,
            settings: settings.0.digest(),
        })
    }
}

fn of_model(model: &Model) -> Result<u64> {
    let (mut hasher, mut elsewhere) = (Hasher::default(), Vec::new());
    for node in &model.nodes {
        hasher.add((node.value, node.intercept, node.precision));
        hasher.add((node.scale, node.edges_end(), node.role() as u8));
    }
    for edge in &model.edges {
        hasher.add((edge.coefficient, edge.parent, edge.slot));
    }
    hasher.add(&model.normalisers);
    for parameter in model.parameters() {
        let (prior, value) = (model.parameter_prior(parameter)?, model.get(parameter)?);
        hasher.add((model.parameter_name(parameter)?, prior.to_string()));
        let shift = 1.0 / (3.0 + parameter.index() as f64);
        elsewhere.push(
            prior
                .support()
                .constrain(prior.support().unconstrain(value) + shift)
                .value,
        );
    }
    // A derived function is known only by its values, and the start is often a special case.
    for values in [&model.parameter_values, &elsewhere] {
        let mut slots = Vec::new();
        model.slots.evaluate(values, &mut slots);
        hasher.add(slots);
    }
    Ok(hasher.0.digest())
}

/// Hashes values in a checkpoint's encoding, which is the same on all platforms.
#[derive(Default)]
struct Hasher(Xxh3);

impl Hasher {
    fn add(&mut self, value: impl Serialize) {
        postcard::to_io(&value, &mut self.0).expect("numbers and text can be hashed");
    }
}

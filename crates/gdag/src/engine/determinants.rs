//! The determinants in a model's normaliser. Each has an engine of its own, with the user's back end,
//! memory limit and cancellation.

use std::f64::consts::TAU;
use std::sync::Arc;

use gdag_sparse::{Pattern, Settings};

use super::{Engine, Request};
use crate::Result;
use crate::model::{Determinant, Revision};
use crate::rows::Structure;

/// A determinant is asked for this much more accurately than a likelihood, which may hold many.
const EXTRA_ACCURACY: f64 = 1e-2;

#[derive(Default)]
pub(crate) struct Determinants(Vec<Option<Field>>);

struct Field {
    engine: Engine,
    /// The field that was conditioned, with the values of its inputs.
    conditioned: Option<(Revision, Vec<f64>)>,
}

fn of_field<'a>(request: Request<'a>, of: &'a Determinant, settings: &'a Settings) -> Request<'a> {
    Request {
        model: &of.field,
        settings,
        tolerance: (request.tolerance * EXTRA_ACCURACY).max(1e-12),
        ..request
    }
}

impl Determinants {
    pub fn bytes(&self) -> u64 {
        self.0
            .iter()
            .flatten()
            .map(|field| field.engine.bytes())
            .sum()
    }

    /// Puts the logarithm of each determinant in its slot: NaN if its matrix is not positive definite.
    pub fn fill(&mut self, request: Request<'_>, held: u64, slots: &mut [f64]) -> Result<()> {
        self.0
            .resize_with(request.model.determinants.len(), || None);
        for (index, determinant) in request.model.determinants.iter().enumerate() {
            let own = self.0[index].take();
            let mut settings = request.settings.clone();
            settings.memory = settings.memory.holding(held + self.bytes());
            let request = of_field(request, determinant, &settings);
            let revision = Some(request.model.revision());
            let is_current = |own: &Field| {
                own.engine.numbers.revision == revision || own.engine.structure.fits(request.model)
            };
            let field = match own.filter(is_current) {
                Some(field) => field,
                None => Field::new(request)?,
            };
            let field = self.0[index].insert(field);
            slots[determinant.slot as usize] = match field.evaluate(request, determinant, slots) {
                Err(error) if error.is_recoverable() => f64::NAN,
                result => result?,
            };
        }
        Ok(())
    }

    /// Passes the derivatives by the determinants' slots on to their inputs.
    pub fn pull_back(&self, request: Request<'_>, adjoints: &mut [f64]) -> Result<()> {
        for (determinant, field) in request
            .model
            .determinants
            .iter()
            .zip(self.0.iter().flatten())
        {
            let request = of_field(request, determinant, request.settings);
            // The field's log likelihood is half of `Σ log w − log det`, and a constant.
            let (slots, mut own) = (&field.engine.numbers.slots, vec![0.0; adjoints.len()]);
            field.engine.differentiate(request, &mut own)?;
            for row in request.model.nodes.iter().filter(|node| node.is_random()) {
                own[row.scale as usize] -= 0.5 / slots[row.scale as usize];
            }
            for &input in &determinant.inputs {
                adjoints[input as usize] -=
                    2.0 * adjoints[determinant.slot as usize] * own[input as usize];
            }
        }
        Ok(())
    }
}

impl Field {
    fn new(request: Request<'_>) -> Result<Self> {
        let Request {
            model,
            backend,
            settings,
            ..
        } = request;
        let structure = Structure::new(model, &Pattern::default(), backend, settings)?;
        Ok(Self {
            engine: Engine::new(Arc::new(structure), settings)?,
            conditioned: None,
        })
    }

    fn evaluate(&mut self, request: Request<'_>, of: &Determinant, slots: &[f64]) -> Result<f64> {
        let inputs = of.inputs.iter().map(|&slot| slots[slot as usize]);
        let wanted = Some((request.model.revision(), inputs.collect()));
        if self.conditioned != wanted {
            self.conditioned = None;
            slots.clone_into(&mut self.engine.numbers.slots);
            self.engine.condition(request, None, None)?;
            self.conditioned = wanted;
        }
        Ok(2.0 * self.engine.summary().log_peak + self.engine.structure.dimension * TAU.ln())
    }
}

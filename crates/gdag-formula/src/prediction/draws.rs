//! Joint draws of the rows' linear predictors, a few at a time.

use gdag::{Expression, Solver};
use rayon::prelude::*;

use super::Target;
use crate::regression::Outcomes;
use crate::{Regression, Result};

/// So many draws cost the solver what one does.
const BATCH: usize = 8;

/// Receives a draw for every row, with the readings that go with its parameters.
type Visit<'a> = &'a mut dyn FnMut(&[f64], &Outcomes) -> Result<()>;

impl Regression {
    /// Makes `count` draws, which the `points` share by their weights.
    pub(super) fn for_each_draw(
        &self,
        target: &Target,
        points: &[(f64, Vec<f64>)],
        count: usize,
        solver: &mut Solver,
        visit: Visit<'_>,
    ) -> Result<()> {
        let Some(rows) = target.rows.as_ref().filter(|_| count > 0) else {
            return Ok(());
        };
        let total: f64 = points.iter().map(|point| point.0).sum();
        let (mut rng, mut weight, mut done) = (gdag::seeded(target.query.seed), 0.0, 0);
        let mut all = vec![f64::NAN; target.len()];
        for (own, values) in points {
            weight += own;
            let end = (weight / total * count as f64).round() as usize;
            if end == done {
                continue;
            }
            let means = rows.at(self, values)?;
            let mut held = Vec::from_iter(rows.rows.iter().map(|row| means.expression(row.1)));
            self.model.substitute(values, &mut held)?;
            let (prior, noise) = means.joint_noise(values)?;
            let outcomes = self.outcomes(&target.frame, values)?;
            // Only an undirected field needs a factorisation to be drawn from without data.
            let (simulate, mut prior_solver) = (prior.simulator()?, solver.clone());
            let undirected = (prior.observed_count() > 0).then(|| prior_solver.posterior(&prior));
            let mut undirected = undirected.transpose()?;
            let mut posterior = solver.posterior_at(&self.model, values)?;
            while done < end {
                let draws = posterior.samples(BATCH.min(end - done), &mut rng)?;
                let fresh = match &mut undirected {
                    Some(prior) => prior.samples(draws.len(), &mut rng)?,
                    None => draws
                        .iter()
                        .map(|_| simulate(&mut rng))
                        .collect::<gdag::Result<_>>()?,
                };
                for (draw, fresh) in draws.iter().zip(&fresh) {
                    let value = |(held, row): (&Expression, &(usize, usize))| {
                        Ok(draw.value(held)? + fresh.value(&noise[row.1])?)
                    };
                    let pairs = held.par_iter().zip(&rows.rows).with_min_len(1024);
                    let found: gdag::Result<Vec<f64>> = pairs.map(value).collect();
                    rows.rows
                        .iter()
                        .zip(found?)
                        .for_each(|(row, own)| all[row.0] = own);
                    visit(&all, &outcomes)?;
                    done += 1;
                }
            }
        }
        Ok(())
    }
}

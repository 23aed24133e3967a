//! What can be asked of a posterior about the observations that have families.

use super::Posterior;
use crate::blocks::{Noise, Point, Sums};
use crate::engine::on_system;
use crate::rows::Site;
use crate::{Draw, Error, Node, Result};

/// An observation as the others predict it.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct LeftOut {
    /// The observation.
    pub node: Node,
    /// The mean of its predictor, given all other observations.
    pub mean: f64,
    /// The variance of that, which is infinite if they do not determine it.
    pub variance: f64,
    /// The log density of its value, given all other observations.
    pub log_score: f64,
}

impl Posterior<'_> {
    /// Leaves out each observation that has a [`Family`](crate::Family) in turn, by taking its part
    /// out of the normal approximation. They are in the order of their nodes, without missing ones.
    ///
    /// This costs as much as all [variances](Self::variances).
    pub fn leave_one_out(&mut self) -> Result<Vec<LeftOut>> {
        let (engine, model) = (self.engine, self.request.model);
        let variances = engine.ask(self.request, |either, context| {
            on_system!(either, |system| {
                system.variances(context)?;
                Ok(context
                    .blocks
                    .predictor_variances(system.moments(context)?.covariances))
            })
        })?;
        let means = engine
            .context(self.request)
            .blocks
            .predictors(engine.means());
        let all = engine.observations.map(|index, own| {
            let (site, variance) = (engine.quadratic.sites[index], variances[index].max(0.0));
            let node = model.node(engine.observations.nodes[index] as usize)?;
            let unexplained = 1.0 - site.weight * variance;
            if unexplained < self.request.tolerance {
                let (mean, variance, log_score) = (means[index], f64::INFINITY, f64::NEG_INFINITY);
                return Some(LeftOut {
                    node,
                    mean,
                    variance,
                    log_score,
                });
            }
            let variance = variance / unexplained;
            let mean =
                means[index] - variance * (site.slope - site.weight * (means[index] - site.centre));
            let log_score = own.response.log_predictive(own.value, mean, variance);
            Some(LeftOut {
                node,
                mean,
                variance,
                log_score,
            })
        });
        let mut all: Vec<LeftOut> = all.into_iter().flatten().collect();
        all.sort_by_key(|own| own.node.index());
        Ok(all)
    }

    /// Writes the `draw` from the normal approximation that this `noise` gives, and returns the log
    /// ratio `r` that makes it exact: the true joint density of the data and the noise is
    /// `exp(log_marginal_likelihood + r)` times the standard normal density of the noise.
    ///
    /// The noise has an entry for each node, by [index](Node::index); those of flat and exact nodes are
    /// not used. `gradient`, if given, takes the derivatives of `r` by the noise, for a second solve.
    /// Without families `r` is 0. Where a likelihood overflows it is minus infinity.
    pub fn exact_draw(
        &mut self,
        noise: &[f64],
        draw: &mut Draw,
        gradient: Option<&mut [f64]>,
    ) -> Result<f64> {
        let (engine, model) = (self.engine, self.request.model);
        if model.maximises()
            || noise.len() != model.len()
            || gradient
                .as_ref()
                .is_some_and(|own| own.len() != model.len())
        {
            return Err(Error::InvalidArgument(format!(
                "an exact draw takes a number for each of the {} nodes, and a model that maximises over none",
                model.len()
            )));
        }
        let (either, context) = engine.for_draws(self.request)?;
        let (blocks, size, mut x) = (context.blocks, engine.structure.size(), Vec::new());
        on_system!(either, |system| system.deviations(
            context,
            Noise::Given(noise),
            &mut |deviation| {
                self.write(draw, Some(deviation));
                let means = engine.means();
                x = crate::rows::tabulate(size, |column| {
                    means.get::<f64>(column) + deviation.get::<f64>(column)
                });
            }
        ))?;
        let site = |centre| Site {
            centre,
            ..Site::default()
        };
        let mut exact: Vec<Site> = blocks
            .predictors(Point::new(&x))
            .into_iter()
            .map(site)
            .collect();
        let mut log_ratio = engine.observations.expand(&mut exact) + engine.observations.constant
            - blocks.sites.log_density
            + (on_system!(either, |system| system.summary.log_marginal_likelihood)
                - self.log_marginal_likelihood());
        let mut slopes = Vec::with_capacity(exact.len());
        for (exact, site) in exact.iter().zip(blocks.sites.all) {
            let (distance, weight) = (exact.centre - site.centre, site.weight.max(0.0));
            log_ratio -= distance * (site.slope - weight * distance / 2.0);
            slopes.push(exact.slope - site.slope + weight * distance);
        }
        if let Some(gradient) = gradient {
            gradient.fill(0.0);
            if log_ratio.is_finite() && !slopes.is_empty() {
                let mut sums = Sums::new(size, &engine.structure.layout.vector)?;
                blocks.spread(&slopes, &mut sums);
                let side = sums.get_mut().as_flattened_mut();
                on_system!(either, |system| system.solve(context, side))?;
                blocks.project(Point::new(side), gradient);
            }
        }
        Ok(if log_ratio.is_nan() {
            f64::NEG_INFINITY
        } else {
            log_ratio
        })
    }
}

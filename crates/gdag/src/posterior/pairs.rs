//! The leading error of expectation propagation.
//!
//! It treats each observation exactly, but not each pair. With `κ` the standardised cumulants of the
//! tilted distributions and `ρ` the correlation of two predictors, the log likelihood lacks
//! `½ Σᵢ≠ⱼ Σₗ κₗᵢ κₗⱼ ρᵢⱼˡ / l!` (Opper, Paquet and Winther, 2013). The mean of a product of Hermite
//! polynomials is `l! ρˡ`, so draws estimate the terms of order 3 and 4.

use gdag_sparse::{mix, parallel};

use super::Posterior;
use crate::Result;
use crate::approximation::grid::Grid;
use crate::engine::on_system;

/// Only pairs within a run of so many sites count. Sites are sorted by their first variable, so the
/// other pairs would add more noise than signal.
const NEIGHBOURS: usize = 256;

/// The number of draws times that of the sites, and the least and the most draws.
const SAMPLES: usize = 2_000_000;
const DRAWS: (usize, usize) = (16, 1024);

impl Posterior<'_> {
    /// An estimate of what the log likelihood lacks. Its draws are always the same, so it is a smooth
    /// function of the parameters.
    pub(crate) fn propagation_error(&self) -> Result<f64> {
        let (engine, (either, context)) = (self.engine, self.engine.for_draws(self.request)?);
        let blocks = context.blocks;
        let variances = on_system!(either, |system| blocks
            .predictor_variances(system.moments(context)?.covariances));
        let (means, origins) = (
            blocks.predictors(engine.means()),
            blocks.predictors(crate::blocks::Point::new(&vec![
                0.0;
                blocks.structure.size()
            ])),
        );
        let cumulants = engine.observations.map(|index, own| {
            let (site, sd) = (
                engine.quadratic.sites[index],
                variances[index].max(0.0).sqrt(),
            );
            let (mut sums, mut at_origin) = ([0.0; 5], None);
            Grid::new(&[own.response.resolution() / sd]).scan(&mut |[z, ..]| {
                let distance = means[index] + sd * z - site.centre;
                let log_weight = own.kernel(site.centre + distance).re
                    - distance * (site.slope - site.weight * distance / 2.0)
                    - z * z / 2.0;
                let weight = (log_weight - *at_origin.get_or_insert(log_weight))
                    .exp()
                    .max(0.0);
                (0..)
                    .zip(&mut sums)
                    .for_each(|(power, sum)| *sum += weight * z.powi(power));
                log_weight
            });
            let [_, m1, m2, m3, m4] = sums.map(|sum| sum / sums[0]);
            let variance = m2 - m1 * m1;
            let third = m3 - 3.0 * m1 * m2 + 2.0 * m1.powi(3);
            let fourth = m4 - 4.0 * m1 * m3 + 6.0 * m1 * m1 * m2
                - 3.0 * m1.powi(4)
                - 3.0 * variance * variance;
            [sd.recip(), third / 6.0, fourth / 24.0].map(|own| if sd > 0.0 { own } else { 0.0 })
        });
        let (draws, mut seeds, mut sum) = (
            (SAMPLES / means.len().max(1)).clamp(DRAWS.0, DRAWS.1),
            1..,
            0.0,
        );
        self.for_each_deviation(
            draws,
            &mut || mix(seeds.next().unwrap_or(0)),
            &mut |deviation| {
                let predictors = blocks.predictors(deviation);
                let runs = predictors
                    .chunks(NEIGHBOURS)
                    .zip(origins.chunks(NEIGHBOURS))
                    .zip(cumulants.chunks(NEIGHBOURS));
                let pairs = parallel::map(runs, |((predictors, origins), cumulants)| {
                    let (mut sums, mut pairs) = ([0.0; 2], 0.0);
                    for ((predictor, origin), [scale, third, fourth]) in
                        predictors.iter().zip(origins).zip(cumulants)
                    {
                        let z = (predictor - origin) * scale;
                        let terms = [
                            third * z * (z * z - 3.0),
                            fourth * (z * z * (z * z - 6.0) + 3.0),
                        ];
                        pairs += sums[0] * terms[0] + sums[1] * terms[1];
                        sums = [sums[0] + terms[0], sums[1] + terms[1]];
                    }
                    pairs
                });
                sum += pairs.iter().sum::<f64>();
            },
        )?;
        Ok(sum / draws as f64)
    }
}

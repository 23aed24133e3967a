//! Expectation propagation (Minka, 2001), with all sites updated at once.
//!
//! Each site is changed until its predictor has the mean and the variance that it would have with the
//! true likelihood in the site's place. The result is stationary in the sites, so its gradient is that
//! of the normal model (Seeger, 2005), and fixed effects are best at their mean in that model.

use super::Problem;
use super::expectations::{Excess, Expectations};
use super::observations::Scores;
use super::tilted::Member;
use crate::blocks::{Fixed, worse};
use crate::engine::{Quadratic, Systems, on_system};
use crate::rows::Site;
use crate::system::Outcome;

const SWEEPS: usize = 300;

/// What a sweep found for a run of observations.
#[derive(Default)]
struct Sweep {
    /// Each site as it is, centred on its predictor's mean, and the changes of its slope and weight.
    updates: Vec<(Site, [f64; 2])>,
    log_mass: f64,
    /// About twice the divergence that each update brings: their sum, the largest and its site.
    divergence: f64,
    largest: (f64, usize),
    scores: Scores,
}

impl Problem<'_> {
    pub(super) fn propagate(
        &self,
        main: &mut Systems,
        mut joint: Option<&mut Systems>,
        sites: Vec<Site>,
    ) -> Outcome<(Quadratic, Expectations)> {
        let (structure, log_density) = (self.context.blocks.structure, self.observations.constant);
        let estimates_at =
            |x: &[f64]| Vec::from_iter(structure.fixed.iter().map(|&column| x[column as usize]));
        let mut quadratic = Quadratic {
            sites,
            log_density,
            estimates: self.last_mode.map(estimates_at).unwrap_or_default(),
        };
        // Sites that share a variable overshoot, and then take only a share of their updates.
        let (mut damping, mut last, mut worst) = (1.0, f64::INFINITY, 0);
        let zeros = vec![0.0; structure.size()];
        for _ in 0..if self.is_sketch { SWEEPS / 10 } else { SWEEPS } {
            // Near the end, the last joint factor serves for the steps in the fixed effects.
            let is_near = self.last_mode.is_some() && damping == 1.0;
            if let Some(joint) = joint.as_mut().filter(|_| last > 1.0 && !is_near) {
                joint.factorise(
                    self.context(&quadratic.sites, Fixed::Tilted(self.pull)),
                    self.check,
                )?;
                quadratic.estimates = estimates_at(&self.solution(joint));
            }
            main.condition(self.context_of(&quadratic), None, self.check)?;
            let means = self
                .context
                .blocks
                .predictors(on_system!(main.first(), |system| system.means()));
            let variances = self.predictor_variances(main, &quadratic)?;
            let sweep = |with_scores| {
                self.observations.by_runs(|run| {
                    self.sweep(run, &quadratic.sites, [&means, &variances], with_scores)
                })
            };
            let runs = sweep(false);
            let mut divergence = worse(runs.iter().map(|run| run.divergence).sum(), 0.0);
            let updates = runs.iter().flat_map(|run| &run.updates);
            let update = |&(own, [slope, weight]): &(Site, [f64; 2])| Site {
                slope: own.slope + damping * slope,
                weight: own.weight + damping * weight,
                ..own
            };
            let (sites, mut step): (Vec<Site>, _) = (updates.map(update).collect(), zeros.clone());
            if let Some(joint) = joint.as_ref().filter(|_| divergence <= 1.0 || is_near) {
                let gradient = self.gradient_at(main, &zeros, &sites, Fixed::Tilted(self.pull))?;
                step.clone_from(&gradient);
                joint.solve(self.context, &mut step)?;
                let fixed = structure.fixed.iter().map(|&column| column as usize);
                let gain: f64 = fixed.map(|column| gradient[column] * step[column]).sum();
                divergence = worse(divergence, gain.abs().min(1.0));
            }
            // Sites that share a variable err together, by far more than the sum of their divergences.
            let enough = 10.0 * self.context.tolerance.max(1e-7).powi(2);
            if divergence <= enough.max(self.latitude.slack / 30.0) && divergence.is_finite() {
                let mut scores = self.observations.scores(self.model, |_, _, _| 0.0);
                if self.model.has_varying_arguments() {
                    scores.extend(sweep(true).into_iter().flat_map(|run| run.scores));
                }
                let expectations = Expectations {
                    correction: runs.iter().map(|run| run.log_mass).sum(),
                    shift: zeros,
                    sites: quadratic.sites.clone(),
                    excess: Excess::None,
                    scores,
                };
                return Ok((quadratic, expectations));
            }
            worst = runs
                .iter()
                .map(|run| run.largest)
                .max_by(|a, b| a.0.total_cmp(&b.0))
                .map_or(0, |own| own.1);
            if divergence.is_infinite() {
                break;
            }
            if divergence > 0.25 * last && damping > 0.9 || divergence > 0.8 * last && damping > 0.2
            {
                damping *= 0.8;
            }
            (quadratic.sites, last) = (sites, divergence);
            for (estimate, &column) in quadratic.estimates.iter_mut().zip(&structure.fixed) {
                *estimate += step[column as usize];
            }
        }
        Err(self.no_mode(worst))
    }

    fn sweep(
        &self,
        run: std::ops::Range<usize>,
        sites: &[Site],
        [means, variances]: [&[f64]; 2],
        with_scores: bool,
    ) -> Sweep {
        let mut sweep = Sweep::default();
        for index in run {
            if self.observations.get(index).is_none() {
                sweep.updates.push(Default::default());
                continue;
            }
            let (old, mean, variance) = (sites[index], means[index], variances[index].max(0.0));
            let mut member = [Member {
                site: index,
                mean,
                loading: [variance.sqrt(), 0.0, 0.0],
                ..Member::default()
            }];
            let scores = with_scores.then_some(&mut sweep.scores);
            sweep.log_mass += self
                .tilt(usize::from(variance > 0.0), sites, &mut member, scores)
                .log_mass;
            // By Stein's identity the mean moves by `v E R'` and the variance by `v² c`, which do not
            // cancel however small `v` is.
            let (slope, c) = (member[0].slope, member[0].second - member[0].slope.powi(2));
            let change = [slope, -c].map(|own| own / (1.0 + variance * c));
            let moved = mean - old.centre;
            sweep.updates.push((
                Site {
                    centre: mean,
                    slope: old.slope - old.weight * moved,
                    weight: old.weight,
                },
                change,
            ));
            // A site that holds only fixed effects has no variance, and is judged by its own weight.
            let scale = if variance > 0.0 {
                variance
            } else {
                (old.weight.abs() + c.abs() + f64::MIN_POSITIVE)
                    .recip()
                    .min(1e6)
            };
            let divergence = worse(scale * slope * slope + (variance * c).powi(2) / 2.0, 0.0);
            sweep.divergence += divergence;
            if divergence > sweep.largest.0 {
                sweep.largest = (divergence, index);
            }
        }
        sweep
    }
}

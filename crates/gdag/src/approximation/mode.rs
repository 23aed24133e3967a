//! The mode of the latent nodes, by Newton's method with a line search.
//!
//! The steps are taken from the gradient, so no pseudo-observation can overflow. A factor is reused
//! for as long as the solves that it needs cost less than a new one.

use gdag_sparse::{NONE, parallel};

use super::Problem;
use super::secants::{Secants, dot, plus};
use crate::Error;
use crate::blocks::{Blocks, Fixed, Point, Sums};
use crate::engine::{Systems, on_system};
use crate::rows::{Site, Sites, runs};
use crate::system::{Context, Failure, Outcome};

const ITERATIONS: usize = 500;

/// Below this squared Newton decrement, a step that still changes the curvature leads to infinity.
const FLAT: f64 = 1e-8;

/// The share of its promise that a step must gain (Armijo, 1966).
const SUFFICIENT: f64 = 1e-4;

/// A point, with each observation's expansion about it.
pub(super) struct Iterate {
    pub x: Vec<f64>,
    pub sites: Vec<Site>,
    /// The sum of the kernels.
    pub kernels: f64,
    /// The log density without its constants, which is NaN outside its support, and its gradient.
    pub value: f64,
    gradient: Vec<f64>,
}

/// How the sites' weights changed in a step.
pub(super) struct Change {
    /// The largest relative change, and the site that has it.
    pub largest: (f64, usize),
    /// The relative change of their curvature along the step.
    along: f64,
}

impl Change {
    pub fn between(old: &[Site], new: &[Site]) -> Self {
        let of_runs = parallel::map(runs(new.len()), |run| {
            let weights = new[run].iter().map(|site| site.weight);
            weights.fold((0.0, false), |(sum, is_negative), own| {
                (sum + own.abs(), is_negative | (own < 0.0))
            })
        });
        let typical = of_runs.iter().map(|run| run.0).sum::<f64>() / new.len() as f64;
        // A weight that passes through zero is no measure of itself.
        let least = typical
            * if of_runs.iter().any(|run| run.1) {
                1.0
            } else {
                1e-6
            };
        let of_runs = parallel::map(runs(new.len()), |run| {
            let (mut largest, mut changed, mut curvature) = ((0.0, 0), 0.0, 0.0);
            for (index, (old, new)) in run.clone().zip(old[run.clone()].iter().zip(&new[run])) {
                let (change, size) = (
                    (new.weight - old.weight).abs(),
                    old.weight.abs().max(new.weight.abs()),
                );
                if change > largest.0 * size.max(least) {
                    largest = (change / size.max(least), index);
                }
                let square = (new.centre - old.centre).powi(2);
                (changed, curvature) = (changed + change * square, curvature + size * square);
            }
            (largest, changed, curvature)
        });
        let larger = |a: (f64, usize), b: (f64, usize)| if b.0 > a.0 { b } else { a };
        let curvature = of_runs.iter().map(|run| run.2).sum::<f64>() + f64::MIN_POSITIVE;
        Self {
            largest: of_runs.iter().map(|run| run.0).fold((0.0, 0), larger),
            along: of_runs.iter().map(|run| run.1).sum::<f64>() / curvature,
        }
    }
}

/// Whether a step gained enough. Where rounding hides the gain, the slopes decide (Hager and Zhang, 2005).
pub(super) fn is_ascent(
    [old, new]: [f64; 2],
    [old_slope, new_slope]: [f64; 2],
    noise: f64,
) -> bool {
    new >= old + SUFFICIENT * old_slope
        || new >= old - noise * (1.0 + old.abs()) && new_slope >= -0.9 * old_slope
}

impl<'a> Problem<'a> {
    pub(super) fn context<'b>(&'b self, sites: &'b [Site], fixed: Fixed<'b>) -> Context<'b> {
        let sites = Sites {
            all: sites,
            log_density: 0.0,
            negative: 1.0,
        };
        let mut context = self.context;
        (context.blocks.sites, context.blocks.fixed) = (sites, fixed);
        context
    }

    /// The sites about the predictors at `x`, and the sum of the kernels.
    pub(super) fn expand(&self, x: Point<'_>) -> (Vec<Site>, f64) {
        let site = |centre| Site {
            centre,
            ..Site::default()
        };
        let mut sites: Vec<Site> = self
            .context
            .blocks
            .predictors(x)
            .into_iter()
            .map(site)
            .collect();
        let kernels = self.observations.expand(&mut sites);
        (sites, kernels)
    }

    pub(super) fn iterate(&self, x: Vec<f64>, fixed: Fixed<'_>) -> crate::Result<Iterate> {
        self.context.cancellation.check()?;
        let mut gradient =
            Sums::<f64, 1>::new(x.len(), &self.context.blocks.structure.layout.vector)?;
        let blocks = Blocks {
            fixed,
            ..self.context.blocks
        };
        let expand = |first: usize, sites: &mut [Site]| self.observations.expand_from(first, sites);
        let (sites, kernels, misfit) = blocks.expand(&mut gradient, Point::new(&x), &expand);
        let (value, gradient) = (
            kernels - misfit / 2.0,
            gradient.get().as_flattened().to_vec(),
        );
        let value = if value.is_finite() { value } else { f64::NAN };
        Ok(Iterate {
            x,
            sites,
            kernels,
            value,
            gradient,
        })
    }

    /// Factorises with these `sites`, whose negative weights are reflected if they would spoil that.
    pub(super) fn factorise(
        &self,
        systems: &mut Systems,
        sites: &[Site],
        fixed: Fixed<'_>,
    ) -> Outcome<()> {
        let mut context = self.context(sites, fixed);
        if sites.iter().any(|site| site.weight < 0.0) {
            match systems.factorise(
                Context {
                    allows_precise: false,
                    ..context
                },
                self.check,
            ) {
                Err(Failure::Inaccurate { .. }) => context.blocks.sites.negative = -1.0,
                outcome => return outcome,
            }
        }
        systems.factorise(context, self.check)
    }

    /// The mode under the quadratics of these `sites`. It meets every exact row, as all later steps do.
    pub(super) fn first_iterate(
        &self,
        systems: &mut Systems,
        sites: &[Site],
        fixed: Fixed<'_>,
    ) -> Outcome<Iterate> {
        let mut sites = std::borrow::Cow::from(sites);
        for _ in 0..8 {
            self.factorise(systems, &sites, fixed)?;
            let iterate = self.iterate(self.solution(systems), fixed)?;
            if !iterate.value.is_nan() {
                return Ok(iterate);
            }
            // The prior has drawn some predictor so far that its density overflows.
            for site in sites.to_mut() {
                (site.slope, site.weight) = (0.0, 1e3 * site.weight.abs());
            }
        }
        let sites = self.expand(Point::new(&self.solution(systems))).0;
        let is_bad = |site: &Site| !(site.slope + site.weight).is_finite();
        Err(self.no_mode(sites.iter().position(is_bad).unwrap_or(0)))
    }

    pub(super) fn solution(&self, systems: &Systems) -> Vec<f64> {
        let means = on_system!(systems.first(), |system| system.means());
        (0..self.context.blocks.structure.size())
            .map(|column| means.get(column))
            .collect()
    }

    /// Climbs from `iterate` until no weight changes by the tolerance. The `systems` hold a factor from
    /// nearby, and are left with another.
    pub(super) fn find_mode(
        &self,
        systems: &mut Systems,
        mut iterate: Iterate,
        fixed: Fixed<'_>,
    ) -> Outcome<Iterate> {
        let tolerance = self.context.tolerance;
        let (mut secants, mut is_fresh, mut last) = (Secants::default(), false, (f64::INFINITY, 0));
        for _ in 0..ITERATIONS {
            let direction =
                secants.direction(&iterate.gradient, |side| systems.solve(self.context, side))?;
            let decrement = dot(&iterate.gradient, &direction);
            let Some((next, length)) = self.search(&iterate, &direction, decrement, fixed)? else {
                // Rounding hides any further gain. Certifying will tell whether that matters.
                if is_fresh || decrement.abs() < tolerance.powi(3) {
                    return Ok(iterate);
                }
                self.factorise(systems, &iterate.sites, fixed)?;
                (secants, is_fresh) = (Secants::default(), true);
                continue;
            };
            let change = Change::between(&iterate.sites, &next.sites);
            if decrement < FLAT && change.along > 0.2 && is_fresh {
                self.check_separation(systems, &direction, decrement, [&iterate, &next])?;
            }
            if change.largest.0 <= tolerance && change.along < 0.01 && decrement < 100.0 * tolerance
            {
                return Ok(next);
            }
            let (excess, rate) = (change.largest.0 / tolerance, (decrement / last.0).sqrt());
            let remaining = if rate < 1.0 {
                excess.max(3.0).ln() / -rate.ln()
            } else {
                f64::INFINITY
            };
            is_fresh = length != 1.0
                || change.along > 0.2
                || !is_fresh && remaining > 3.0 + self.factor_price();
            if is_fresh {
                self.factorise(systems, &next.sites, fixed)?;
                secants = Secants::default();
            } else {
                secants.push(direction, &iterate.gradient, &next.gradient);
            }
            (iterate, last) = (next, (decrement, change.largest.1));
        }
        Err(self.no_mode(last.1))
    }

    /// A better point along `direction`, in which the slope is `decrement`, and the step's length.
    fn search(
        &self,
        from: &Iterate,
        direction: &[f64],
        decrement: f64,
        fixed: Fixed<'_>,
    ) -> Outcome<Option<(Iterate, f64)>> {
        let (at, mut length) = (
            |length| self.iterate(plus(&from.x, length, direction), fixed),
            1.0,
        );
        // Only an overflow calls for a very short step.
        while decrement > 0.0 && length * decrement.max(1.0) > 1e-6 && decrement.is_finite() {
            let mut next = at(length)?;
            let slopes = [decrement, dot(&next.gradient, direction)].map(|slope| slope * length);
            if !is_ascent([from.value, next.value], slopes, 1e-11) {
                length *= if next.value > from.value - 10.0 * slopes[0] {
                    0.5
                } else {
                    0.1
                };
                continue;
            }
            // Newton's method comes down an exponential by only 1 a step.
            while length >= 1.0
                && decrement > 100.0
                && dot(&next.gradient, direction) > 0.3_f64.powf(length) * decrement
            {
                match at(2.0 * length)? {
                    further if further.value > next.value + 1.0 => {
                        (next, length) = (further, 2.0 * length)
                    }
                    _ => break,
                }
            }
            return Ok(Some((next, length)));
        }
        Ok(None)
    }

    /// What a factorisation costs, in iterations. The weights are in flops, and only their ratios count.
    fn factor_price(&self) -> f64 {
        let structure = self.context.blocks.structure;
        let (cost, entries) = (
            structure.analysis.cost(),
            structure.layout.columns.len() as f64,
        );
        let products = entries * entries / structure.layout.nodes.len().max(1) as f64 / 2.0;
        let solve = 64.0 * cost.entries as f64 + 2000.0 * structure.size() as f64;
        let passes = 100.0 * entries + 2000.0 * self.observations.nodes.len() as f64;
        (cost.flops as f64 + solve + 60.0 * products) / (solve + passes)
    }

    /// Fails if a flat node carries a step that gains nothing more, yet goes on changing the weights.
    fn check_separation(
        &self,
        systems: &Systems,
        direction: &[f64],
        decrement: f64,
        [old, new]: [&Iterate; 2],
    ) -> Outcome<()> {
        let structure = self.context.blocks.structure;
        let share = |column: u32| {
            let position = structure.analysis.lower().starts()[column as usize];
            on_system!(systems.first(), |system| system.entry(position))
                * direction[column as usize].powi(2)
        };
        let moving = structure
            .flat_nodes()
            .filter(|&(_, column)| column != NONE && share(column) > 1e-3 * decrement);
        let step = |of: &(u32, u32)| direction[of.1 as usize].abs();
        let Some((node, _)) = moving.max_by(|a, b| step(a).total_cmp(&step(b))) else {
            return Ok(());
        };
        let loss = |site: usize| {
            (old.sites[site].weight - new.sites[site].weight)
                * (old.sites[site].centre - new.sites[site].centre).powi(2)
        };
        let site = crate::blocks::worst(old.sites.len(), loss).1 as usize;
        let observation = self.model.label(self.observations.nodes[site]);
        Err(Error::Separation {
            node: self.model.label(node),
            observation,
        }
        .into())
    }

    pub(super) fn no_mode(&self, site: usize) -> Failure {
        Error::NoMode {
            node: self.model.label(self.observations.nodes[site]),
        }
        .into()
    }
}

//! Each method against the posterior on a grid, from likelihoods in closed form.

use gdag::components::{Neighbours, Process};
use gdag::rand_distr::{Distribution, Gamma};
use gdag::sampling::{Method, Sampler};
use gdag::{Model, Precision, Prior, Sd};

use crate::models::{GROUPS, OneWay};
use crate::{METHODS, assert_moments};

/// The midpoints of a grid, with their posterior probabilities.
pub struct Grid<const N: usize>(Vec<([f64; N], f64)>);

impl<const N: usize> Grid<N> {
    pub fn new(
        ranges: [(f64, f64); N],
        steps: usize,
        log_density: impl Fn([f64; N]) -> f64,
    ) -> Self {
        let point = |index: usize| {
            std::array::from_fn(|axis| {
                let (step, (low, high)) = (index / steps.pow(axis as u32) % steps, ranges[axis]);
                low + (high - low) * (step as f64 + 0.5) / steps as f64
            })
        };
        let points = (0..steps.pow(N as u32)).map(point);
        let mut cells: Vec<_> = points
            .map(|point| (point, log_density(point).exp()))
            .collect();
        let total: f64 = cells.iter().map(|cell| cell.1).sum();
        cells.iter_mut().for_each(|cell| cell.1 /= total);
        Self(cells)
    }

    /// The mean and variance of a quantity, from those `given` each point.
    fn moments(&self, given: impl Fn([f64; N]) -> (f64, f64)) -> (f64, f64) {
        let (mut first, mut second) = (0.0, 0.0);
        for &(point, weight) in &self.0 {
            let (mean, variance) = given(point);
            first += weight * mean;
            second += weight * (variance + mean * mean);
        }
        (first, second - first * first)
    }

    pub fn marginal(&self, axis: usize) -> (f64, f64) {
        self.moments(|point| (point[axis], 0.0))
    }
}

fn group_means() -> ([f64; 4], f64) {
    let means = GROUPS.map(|group| group.iter().sum::<f64>() / 3.0);
    (means, means.iter().sum::<f64>() / 4.0)
}

/// The variance of a group's mean.
fn between([spread, precision]: [f64; 2]) -> f64 {
    spread * spread + 1.0 / (3.0 * precision)
}

fn one_way_grid() -> Grid<2> {
    let (means, overall) = group_means();
    let squares =
        |values: &[f64], mean: f64| values.iter().map(|y| (y - mean).powi(2)).sum::<f64>();
    let within: f64 = GROUPS
        .iter()
        .zip(means)
        .map(|(group, mean)| squares(group, mean))
        .sum();
    Grid::new(
        [(0.0, 6.0), (0.0, 8.0)],
        400,
        |point @ [spread, precision]| {
            let prior = -spread * spread / 2.0 + precision.ln() - precision;
            let of_means =
                -1.5 * between(point).ln() - squares(&means, overall) / between(point) / 2.0;
            prior + of_means + 4.0 * precision.ln() - precision * within / 2.0
        },
    )
}

#[test]
fn a_variance_whose_mode_is_zero_and_its_latent_nodes() {
    let (grid, (means, overall), one_way) = (one_way_grid(), group_means(), OneWay::new(&GROUPS));
    let level = grid.moments(|point| (overall, between(point) / 4.0));
    let effect = grid.moments(|point @ [spread, _]| {
        let shrinkage = spread * spread / between(point);
        (
            shrinkage * (means[2] - overall),
            spread * spread * (1.0 - 0.75 * shrinkage),
        )
    });
    for method in METHODS {
        let sampler = one_way.sampler(method).warmup(500);
        let samples = sampler
            .record("effect", one_way.effects[2])
            .run(6_000)
            .unwrap();
        assert_moments(&samples, "spread", grid.marginal(0));
        assert_moments(&samples, "precision", grid.marginal(1));
        assert_moments(&samples, "level", level);
        assert_moments(&samples, "effect", effect);

        // The level's conditional mean is constant, so averaging it has no Monte Carlo error.
        let (nodes, expressions) = (samples.node_averages(), samples.expression_averages());
        let node = one_way.level.index();
        assert!((nodes.means[node] - level.0).abs() < 1e-9);
        assert!(
            (nodes.variances[node] / level.1 - 1.0).abs() < 0.08,
            "{method}"
        );
        assert!((expressions.means[2] - effect.0).abs() < 0.01, "{method}");
        assert!(
            (expressions.variances[2] / effect.1 - 1.0).abs() < 0.1,
            "{method}"
        );
    }
}

#[test]
fn an_intercept_a_coefficient_and_a_derived_precision() {
    let series = [1.9, 2.6, 3.1, 2.2, 0.7, 1.1, 0.2, 1.4, 2.8, 2.3, 3.4, 1.8];
    let mut model = Model::new();
    let mean = model.parameter("mean", Prior::normal(1.0, 1.0));
    let rho = model.parameter("rho", Prior::uniform(-1.0, 1.0));
    let tau = model.parameter("tau", Prior::gamma(3.0, 2.0));
    let first = model.derive([rho, tau], |[rho, tau]| tau * (-rho * rho + 1.0));
    let mut state = model.latent(0.0, Precision(first));
    for value in series {
        state = model.latent(rho * state, Precision(tau));
        model.observe(value, mean + state, Sd(0.5));
    }
    let ranges = [(-3.0, 5.0), (-1.0, 1.0), (0.0, 9.0)];
    let grid = Grid::new(ranges, 70, |[mean, rho, tau]| {
        let mut log_density = -(mean - 1.0).powi(2) / 2.0 + 2.0 * tau.ln() - 2.0 * tau;
        let (mut state, mut variance) = (0.0, 1.0 / (tau * (1.0 - rho * rho)));
        for value in series {
            let (error, total) = (value - mean - state, variance + 0.25);
            log_density -= (total.ln() + error * error / total) / 2.0;
            state = rho * (state + variance / total * error);
            variance = rho * rho * variance * 0.25 / total + 1.0 / tau;
        }
        log_density
    });
    for method in METHODS {
        let sampler = Sampler::new(&model).method(method).record("first", first);
        let samples = sampler
            .run(if method == Method::Nuts { 1_500 } else { 6_000 })
            .unwrap();
        for (axis, name) in ["mean", "rho", "tau"].into_iter().enumerate() {
            assert_moments(&samples, name, grid.marginal(axis));
        }
        let first = grid.moments(|[_, rho, tau]| (tau * (1.0 - rho * rho), 0.0));
        assert_moments(&samples, "first", first);
    }
}

/// A cycle has one edge more than its rank, so counting its rows would overstate the precision.
#[test]
fn an_undirected_field_with_its_normaliser() {
    let (values, mut model) = ([1.5, -0.3, -1.2], Model::new());
    let tau = model.parameter("tau", Prior::gamma(2.0, 2.0));
    let triangle = Neighbours::new(3, [(0, 1), (1, 2), (2, 0)]).unwrap();
    let field = model
        .field("field", &Process::besag(&triangle).unwrap(), Precision(tau))
        .unwrap();
    for (&node, value) in field.nodes().iter().zip(values) {
        model.observe(value, node, Sd(0.5));
    }
    let squares: f64 = values.iter().map(|value| value * value).sum();
    let grid = Grid::new([(0.0, 12.0)], 4_000, |[tau]| {
        let variance = 1.0 / (3.0 * tau) + 0.25;
        tau.ln() - 2.0 * tau - variance.ln() - squares / variance / 2.0
    });
    for method in METHODS {
        let samples = Sampler::new(&model).method(method).run(3_000).unwrap();
        assert_moments(&samples, "tau", grid.marginal(0));
    }
}

#[test]
fn without_data_every_prior_is_its_own_posterior() {
    let half = 2.0 / std::f64::consts::PI;
    let priors = [
        (Prior::normal(3.0, 2.0), (3.0, 4.0)),
        (
            Prior::half_normal(2.0),
            (2.0 * half.sqrt(), 4.0 * (1.0 - half)),
        ),
        (
            Prior::log_normal(0.0, 0.4),
            (0.08_f64.exp(), 0.32_f64.exp() - 0.16_f64.exp()),
        ),
        (Prior::uniform(-1.0, 5.0), (2.0, 3.0)),
        (Prior::beta(0.5, 1.5), (0.25, 0.0625)),
        (Prior::gamma(3.0, 2.0), (1.5, 0.75)),
        (Prior::exponential(4.0), (0.25, 0.0625)),
    ];
    let mut model = Model::new();
    model.latent(0.0, Sd(1.0));
    for (prior, _) in &priors {
        model.parameter(prior.to_string(), prior.clone());
    }
    for method in METHODS {
        let draws = if method == Method::Nuts {
            1_500
        } else {
            10_000
        };
        let samples = Sampler::new(&model).method(method).run(draws).unwrap();
        for (prior, moments) in &priors {
            assert_moments(&samples, &prior.to_string(), *moments);
        }
    }
}

#[test]
fn conjugate_precisions_are_drawn_exactly() {
    let mut model = Model::new();
    let tau = model.parameter("tau", Prior::gamma(2.0, 1.0));
    for value in [1.0, -2.0, 0.5, 1.5] {
        model.observe(value, 0.5, Precision(2.0 * tau));
    }
    let samples = Sampler::new(&model)
        .method(Method::Gibbs)
        .warmup(0)
        .run(2_000)
        .unwrap();
    let (shape, rate) = (2.0 + 2.0, 1.0 + 7.5);
    assert_moments(&samples, "tau", (shape / rate, shape / rate / rate));
    assert!(samples.statistics().iter().all(|one| one.acceptance == 1.0));
}

#[test]
fn an_update_of_the_users_own() {
    let one_way = OneWay::new(&GROUPS);
    let [spread, precision] = [0, 1].map(|index| one_way.model.parameters().nth(index).unwrap());
    let sampler = Sampler::new(&one_way.model).method(Method::Gibbs);
    let sampler = sampler.update([precision], |given, rng| {
        let mut squares = 0.0;
        // After the level, each group is its standard effect and three observations.
        for group in given.nodes()[1..].chunks(4) {
            let mean = given[one_way.level] + given[spread] * group[0];
            squares += group[1..].iter().map(|y| (y - mean).powi(2)).sum::<f64>();
        }
        [Gamma::new(2.0 + 6.0, 1.0 / (1.0 + squares / 2.0))
            .unwrap()
            .sample(rng)]
    });
    let (samples, grid) = (sampler.run(4_000).unwrap(), one_way_grid());
    assert_moments(&samples, "spread", grid.marginal(0));
    assert_moments(&samples, "precision", grid.marginal(1));
}

#[test]
fn proposals_that_cannot_be_evaluated_are_rejected_and_counted() {
    // A negative precision is no model, which cuts the prior off at zero.
    let mut model = Model::new();
    let tau = model.parameter("tau", Prior::normal(0.5, 1.0));
    let level = model.latent(0.0, Sd(1.0));
    model.observe(3.0, level, Precision(tau));
    let grid = Grid::new([(0.0, 8.0)], 4_000, |[tau]| {
        let variance = 1.0 + 1.0 / tau;
        -((tau - 0.5).powi(2) + variance.ln() + 9.0 / variance) / 2.0
    });
    for method in METHODS {
        let samples = Sampler::new(&model).method(method).run(4_000).unwrap();
        assert_moments(&samples, "tau", grid.marginal(0));
        let summary = samples.summary();
        assert!(samples.statistics().iter().any(|one| one.failures > 0));
        assert!(
            summary.to_string().contains("could not be evaluated"),
            "{method}: {summary}"
        );
    }
}

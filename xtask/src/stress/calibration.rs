//! Simulation-based calibration (Talts et al., 2018). If the truth comes from the prior and the data
//! from the truth, then the truth's rank among posterior draws is uniform.

use anyhow::{Result, ensure};
use gdag::rand_distr::{Gamma, StandardNormal};
use gdag::sampling::{Method, Sampler};
use gdag::{DualNum, Family, Linear, Model, Node, Noise, Precision, Prior, Sd, seeded};
use rand::{Rng, RngExt};
use rayon::prelude::*;

use super::Failure;
use crate::table;

/// The thinned draws among which the truth is ranked.
const DRAWS: usize = 19;
/// A sound sampler passes this in one of a run's 200 scores about once in 700 runs.
const LIMIT: f64 = 4.5;
/// Each method, and the iterations between two draws that count as independent.
const METHODS: [(Method, usize); 4] = [
    (Method::Automatic, 10),
    (Method::RandomWalk, 40),
    (Method::Nuts, 4),
    (Method::Gibbs, 100),
];

/// Builds a model, and returns a latent node to rank beside its parameters.
type Build = fn(&mut Builder<'_>) -> Node;

pub fn run(seed: u32, short: bool) -> Result<Vec<Failure>> {
    let replications = if short { 30 } else { 1_000 };
    let seeds = u64::from(seed) << 32..(u64::from(seed) << 32) + replications;
    let (mut rows, mut worst) = (Vec::new(), 0.0_f64);
    // Gibbs sampling, which comes last, takes no families.
    let models = [
        ("groups", groups as Build, 4),
        ("series", series, 4),
        ("counts", counts, 3),
        ("binary pairs", pairs, 3),
    ];
    for (name, build, methods) in models {
        for &(method, thinning) in &METHODS[..methods] {
            let ranks = seeds
                .clone()
                .into_par_iter()
                .map(|seed| replicate(build, method, thinning, seed));
            let score = largest_score(&ranks.collect::<Result<Vec<_>>>()?);
            worst = worst.max(score);
            rows.push([
                name.into(),
                method.to_string(),
                replications.to_string(),
                format!("{score:.2}"),
            ]);
        }
    }
    table::print(["Model", "Method", "Data sets", "Largest score"], rows);
    ensure!(
        worst < LIMIT,
        "with --seed {seed}, ranks are {worst:.1} standard errors from uniform"
    );
    Ok(Vec::new())
}

/// A model whose parameters are set to a draw from their priors.
struct Builder<'a> {
    model: Model,
    rng: &'a mut dyn Rng,
    truth: Vec<f64>,
    /// The value of every node, once they have been simulated.
    data: &'a [f64],
}

impl Builder<'_> {
    fn parameter(&mut self, prior: Prior, truth: f64) -> gdag::Parameter {
        self.truth.push(truth);
        self.model
            .parameter(format!("parameter {}", self.truth.len()), prior)
    }

    fn normal(&mut self) -> f64 {
        self.rng.sample(StandardNormal)
    }

    fn precision(&mut self) -> gdag::Parameter {
        let truth = self
            .rng
            .sample(Gamma::new(3.0, 0.5).expect("the numbers are positive"));
        self.parameter(Prior::gamma(3.0, 2.0), truth)
    }

    fn observe(&mut self, mean: impl Linear, noise: impl Noise) {
        let value = self.data.get(self.model.len()).copied().unwrap_or(0.0);
        self.model.observe(value, mean, noise);
    }

    fn observe_with(&mut self, predictor: impl Linear, family: &Family) {
        let value = self.data.get(self.model.len()).copied().unwrap_or(0.0);
        self.model.observe_with(value, predictor, family);
    }
}

/// Four groups, whose spread is often near zero.
fn groups(builder: &mut Builder<'_>) -> Node {
    let truth = builder.normal().abs();
    let (spread, noise) = (
        builder.parameter(Prior::half_normal(1.0), truth),
        builder.precision(),
    );
    let level = builder.model.latent(0.0, Sd(2.0));
    for _ in 0..4 {
        let standard = builder.model.latent(0.0, Sd(1.0));
        (0..3).for_each(|_| builder.observe(level + spread * standard, Precision(noise)));
    }
    level
}

/// A stationary autoregression about an unknown mean, seen with noise.
fn series(builder: &mut Builder<'_>) -> Node {
    let truths = [
        builder.normal(),
        builder.rng.random_range(-0.9..0.9),
        builder.normal(),
    ];
    let mean = builder.parameter(Prior::normal(0.0, 1.0), truths[0]);
    let rho = builder.parameter(Prior::uniform(-0.9, 0.9), truths[1]);
    let sigma = builder.parameter(Prior::log_normal(0.0, 0.5), (0.5 * truths[2]).exp());
    let noise = builder.precision();
    let start = builder.model.derive([rho, sigma], |[rho, sigma]| {
        sigma / (-rho * rho + 1.0).sqrt()
    });
    let mut state = builder.model.latent(0.0, Sd(start));
    for _ in 0..12 {
        state = builder.model.latent(rho * state, Sd(sigma));
        builder.observe(mean + state, Precision(noise));
    }
    state
}

/// Small Poisson counts about a random walk.
fn counts(builder: &mut Builder<'_>) -> Node {
    let truth = 0.5 * builder.normal().abs();
    let step = builder.parameter(Prior::half_normal(0.5), truth);
    let mut level = builder.model.latent(0.0, Sd(1.0));
    for _ in 0..8 {
        level = builder.model.latent(level, Sd(step));
        builder.observe_with(level, &Family::poisson());
    }
    level
}

/// Pairs of binary readings, of which Laplace's approximation understates the spread.
fn pairs(builder: &mut Builder<'_>) -> Node {
    let truth = 3.0 * builder.normal().abs();
    let spread = builder.parameter(Prior::half_normal(3.0), truth);
    let (level, mut standard) = (builder.model.latent(0.0, Sd(1.0)), None);
    for _ in 0..12 {
        let own = *standard.insert(builder.model.latent(0.0, Sd(1.0)));
        (0..2).for_each(|_| builder.observe_with(level + spread * own, &Family::binomial(1.0)));
    }
    standard.expect("there are pairs")
}

/// The rank of each true value in one simulated data set, spread uniformly over the unit interval.
fn replicate(build: Build, method: Method, thinning: usize, seed: u64) -> Result<Vec<f64>> {
    let make = |data: &[f64]| {
        let (model, rng, truth) = (Model::new(), &mut seeded(seed), Vec::new());
        let mut builder = Builder {
            model,
            rng,
            truth,
            data,
        };
        let node = build(&mut builder);
        (builder.model, builder.truth, node)
    };
    let (mut world, mut truth, node) = make(&[]);
    for parameter in world.parameters().collect::<Vec<_>>() {
        world.set(parameter, truth[parameter.index()])?;
    }
    let mut rng = seeded(!seed);
    let data = world.simulate(&mut rng)?;
    truth.push(data[node]);

    let (model, _, node) = make(data.values());
    let sampler = Sampler::new(&model)
        .method(method)
        .chains(1)
        .seed(rng.next_u64());
    let samples = sampler.record("node", node).run(DRAWS * thinning)?;
    let rank = |(index, &value): (usize, &f64)| {
        let below = samples
            .draws()
            .rows()
            .step_by(thinning)
            .filter(|row| row[index] < value);
        (below.count() as f64 + rng.random::<f64>()) / (DRAWS + 1) as f64
    };
    Ok(truth.iter().enumerate().map(rank).collect())
}

/// The largest of each variable's first four Legendre components, which are standard normal for
/// uniform ranks (Neyman's smooth test). They show bias, a wrong spread, skew and wrong tails.
fn largest_score(ranks: &[Vec<f64>]) -> f64 {
    let score = |variable: usize, degree: usize| {
        let terms = ranks
            .iter()
            .map(|row| legendre(degree, 2.0 * row[variable] - 1.0));
        terms.sum::<f64>().abs() * ((2 * degree + 1) as f64 / ranks.len() as f64).sqrt()
    };
    let scores =
        (0..ranks[0].len()).flat_map(|variable| (1..=4).map(move |degree| (variable, degree)));
    scores
        .map(|(variable, degree)| score(variable, degree))
        .fold(0.0, f64::max)
}

fn legendre(degree: usize, x: f64) -> f64 {
    let next = |(before, last): (f64, f64), n: f64| {
        (last, ((2.0 * n + 1.0) * x * last - n * before) / (n + 1.0))
    };
    (0..degree).map(|n| n as f64).fold((0.0, 1.0), next).1
}

#[test]
fn the_score_tells_uniform_ranks_from_those_of_a_narrow_posterior() {
    let score = |warp: fn(f64) -> f64| {
        let ranks = (0..1_000).map(|index| vec![warp((f64::from(index) + 0.5) / 1_000.0)]);
        largest_score(&ranks.collect::<Vec<_>>())
    };
    assert!(score(|rank| rank) < 0.01);
    // A logistic posterior whose scale is a fifth too small.
    assert!(score(|rank| 1.0 / (1.0 + (1.0 / rank - 1.0).powf(1.25))) > LIMIT);
}

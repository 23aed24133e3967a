//! The default method on posteriors that are easy and hard for its proposals.

use gdag::rand::RngExt;
use gdag::rand_distr::StandardNormal;
use gdag::sampling::{Method, Sampler};
use gdag::{Flat, Model, Prior, Sd, seeded};

use crate::assert_moments;

/// Crossed effects of three groups each, of which only every third factor matters.
fn variance_components(factors: usize) -> Model {
    let (mut model, mut rng) = (Model::new(), seeded(1));
    let noise = model.parameter("noise", Prior::half_normal(2.0));
    let level = model.latent(0.0, Flat);
    let mut rows = vec![(0.0, gdag::Expression::new() + level); 40];
    for factor in 0..factors {
        let spread = model.parameter(format!("spread {factor}"), Prior::half_normal(2.0));
        let effects = [0; 3].map(|_| spread * model.latent(0.0, Sd(1.0)));
        for (value, mean) in &mut rows {
            let group = rng.random_range(0..3);
            *value += f64::from(factor % 3 == 0) * group as f64;
            *mean += effects[group];
        }
    }
    for (value, mean) in rows {
        model.observe(
            value + rng.sample::<f64, _>(StandardNormal),
            mean,
            Sd(noise),
        );
    }
    model
}

#[test]
fn many_skewed_variances_converge_with_the_defaults() {
    for factors in [2, 14] {
        let samples = Sampler::new(&variance_components(factors))
            .run(1_000)
            .unwrap();
        assert!(samples.summary().converged(), "{}", samples.summary());
    }
}

#[test]
fn very_many_parameters_go_to_nuts() {
    let mut model = Model::new();
    for index in 0..45 {
        let weight = model.parameter(format!("weight {index}"), Prior::gamma(2.0, 2.0));
        model.observe(1.0, 0.0, gdag::Precision(weight));
    }
    let samples = Sampler::new(&model).run(500).unwrap();
    assert_eq!(samples.method(), Method::Nuts);
    // The posterior is gamma, with shape and rate 2.5.
    assert_moments(&samples, "weight 7", (1.0, 0.4));
    let acceptance: f64 = samples
        .statistics()
        .iter()
        .map(|draw| draw.acceptance)
        .sum();
    assert!((acceptance / 2_000.0 - 0.9).abs() < 0.05, "{acceptance}");
}

#[test]
fn two_distant_modes_get_their_shares() {
    // The square is seen closely, and the prior favours the positive root by a factor of e.
    let mut model = Model::new();
    let root = model.parameter("root", Prior::uniform(-2.0, 2.0));
    model.set(root, -0.5).unwrap();
    model.observe(1.0, root * root, Sd(0.05));
    model.observe(2.0, root, Sd(2.0));
    let samples = Sampler::new(&model).run(1_000).unwrap();
    let roots = samples.draws().variable("root").unwrap();
    let share = roots.iter().filter(|&&root| root > 0.0).count() as f64 / 4_000.0;
    assert!((share - 0.731).abs() < 0.035, "{share}");
}

#[test]
fn a_funnel_between_two_parameters() {
    // Only the product of the two is seen, and not at all well.
    let mut model = Model::new();
    let scale = model.parameter("scale", Prior::log_normal(0.0, 1.0));
    let slope = model.parameter("slope", Prior::normal(0.0, 1.0));
    model.observe(0.0, scale * slope, Sd(1.0));
    // Given the scale, the slope is normal with variance 1 / (1 + scale²).
    let cells = (-800..800)
        .map(|step| f64::from(step) / 100.0)
        .map(|log: f64| {
            let variance = 1.0 / (1.0 + (2.0 * log).exp());
            ((-log * log / 2.0).exp() * variance.sqrt(), variance)
        });
    let (total, sum) = cells.fold((0.0, 0.0), |sums, (weight, variance)| {
        (sums.0 + weight, sums.1 + weight * variance)
    });
    let samples = Sampler::new(&model).run(4_000).unwrap();
    assert_moments(&samples, "slope", (0.0, sum / total));
}

#[test]
fn a_large_series_takes_few_evaluations_and_averages_well() {
    let (mut model, mut rng) = (Model::new(), seeded(2));
    let mean = model.parameter("mean", Prior::normal(0.0, 10.0));
    let rho = model.parameter("rho", Prior::uniform(-1.0, 1.0));
    let [innovation, noise] =
        ["innovation", "noise"].map(|name| model.parameter(name, Prior::half_normal(3.0)));
    let (mut state, mut truth) = (model.latent(0.0, Sd(1.0)), 0.0);
    let mut normal = || rng.sample::<f64, _>(StandardNormal);
    for _ in 0..6_000 {
        (state, truth) = (
            model.latent(rho * state, Sd(innovation)),
            0.8 * truth + normal(),
        );
        model.observe(4.0 + truth + normal(), mean + state, Sd(noise));
    }
    let sampler = Sampler::new(&model).average_nodes().record("last", state);
    let samples = sampler.run(250).unwrap();
    let (summary, work) = (samples.summary(), samples.evaluations());
    assert!(work.likelihoods + 3 * work.gradients < 1_500, "{work:?}");
    assert!(
        summary
            .variables()
            .iter()
            .all(|one| one.ess_bulk.unwrap() > 400.0),
        "{summary}"
    );
    let averages = samples.node_averages();
    let moments = (
        averages.means[state.index()],
        averages.variances[state.index()],
    );
    assert_moments(&samples, "last", moments);
}

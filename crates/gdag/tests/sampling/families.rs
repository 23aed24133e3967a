//! Exact draws where the likelihood is not Gaussian, and Laplace's approximation is poor.

use gdag::sampling::{Method, Sampler};
use gdag::{Family, Flat, Model, Node, Prior, Sd, Solver};
use tempfile::TempDir;

use crate::quadrature::Grid;
use crate::refusals::assert_refused;
use crate::{assert_moments, with_threads};

/// How many pairs have no, one and two successes.
const PAIRS: [usize; 3] = [14, 8, 28];

/// With its level, and a number of `spare` nodes that change nothing.
fn binary_pairs(spare: usize) -> (Model, Node) {
    let mut model = Model::new();
    let spread = model.parameter("spread", Prior::half_normal(2.5));
    (0..spare).for_each(|_| _ = model.latent(0.0, Sd(1.0)));
    let level = model.latent(0.0, Sd(2.0));
    for (successes, count) in PAIRS.into_iter().enumerate() {
        for _ in 0..count {
            let predictor = level + spread * model.latent(0.0, Sd(1.0));
            for trial in 0..2 {
                model.observe_with(
                    f64::from(trial < successes),
                    &predictor,
                    &Family::binomial(1.0),
                );
            }
        }
    }
    (model, level)
}

fn exact_pairs() -> Grid<2> {
    Grid::new([(0.0, 12.0), (-3.0, 7.0)], 80, |[spread, level]| {
        let probability = |successes: usize| -> f64 {
            let term = |effect: f64| {
                let chance = 1.0 / (1.0 + (-level - spread * effect).exp());
                (-effect * effect / 2.0).exp()
                    * chance.powi(successes as i32)
                    * (1.0 - chance).powi(2 - successes as i32)
            };
            (-70..=70)
                .map(|step| term(f64::from(step) / 10.0) / 25.0)
                .sum()
        };
        let likelihood: f64 = (0..3)
            .map(|successes| PAIRS[successes] as f64 * probability(successes).ln())
            .sum();
        likelihood - ((spread / 2.5).powi(2) + (level / 2.0).powi(2)) / 2.0
    })
}

#[test]
fn binary_pairs_match_quadrature_where_laplace_does_not() {
    let ((model, level), exact) = (binary_pairs(0), exact_pairs());
    let laplace = Grid::new([(0.0, 12.0)], 100, |[spread]| {
        let likelihood = Solver::new()
            .posterior_at(&model, &[spread])
            .unwrap()
            .log_marginal_likelihood();
        likelihood - (spread / 2.5).powi(2) / 2.0
    });
    for (method, draws) in [
        (Method::Automatic, 700),
        (Method::RandomWalk, 2_500),
        (Method::Nuts, 1_000),
    ] {
        let sampler = Sampler::new(&model)
            .method(method)
            .warmup(100)
            .record("level", level);
        let samples = sampler.average([level]).average_nodes().run(draws).unwrap();
        assert_moments(&samples, "spread", exact.marginal(0));
        assert_moments(&samples, "level", exact.marginal(1));
        let summary = samples.summary();
        let spread = summary.get("spread").unwrap();
        assert!(
            (spread.mean - laplace.marginal(0).0).abs() > 5.0 * spread.mcse_mean.unwrap(),
            "{summary}"
        );
        for (averages, index) in [
            (samples.expression_averages(), 0),
            (samples.node_averages(), level.index()),
        ] {
            let drawn = summary.get("level").unwrap();
            assert!((averages.means[index] - drawn.mean).abs() < 1e-9);
            assert!((averages.variances[index].sqrt() / drawn.sd - 1.0).abs() < 1e-3);
        }
    }
}

#[test]
fn a_rare_count_has_its_gamma_posterior_even_if_a_fit_would_maximise() {
    let mut model = Model::new();
    let rate = model.latent(0.0, Flat);
    model.maximise_over(rate);
    for count in [0.0, 2.0, 0.0] {
        model.observe_with(count, rate, &Family::poisson());
    }
    let samples = Sampler::new(&model)
        .record("rate", rate)
        .run(2_000)
        .unwrap();
    // The digamma and trigamma functions at 2.
    assert_moments(&samples, "rate", (0.422_784_3 - 3.0_f64.ln(), 0.644_934_1));
}

#[test]
fn a_familys_own_parameter_and_rows_that_curve_the_wrong_way() {
    const VALUES: [f64; 7] = [-0.4, 0.1, 0.3, 0.9, 1.2, 7.0, -5.0];
    let mut model = Model::new();
    let scale = model.parameter("scale", Prior::half_normal(2.0));
    let level = model.latent(0.0, Sd(3.0));
    for value in VALUES {
        model.observe_with(value, level, &Family::student(scale, 3.0));
    }
    let exact = Grid::new([(0.0, 10.0), (-8.0, 8.0)], 300, |[scale, level]| {
        let term =
            |value: &f64| -scale.ln() - 2.0 * (((value - level) / scale).powi(2) / 3.0).ln_1p();
        VALUES.iter().map(term).sum::<f64>() - ((scale / 2.0).powi(2) + (level / 3.0).powi(2)) / 2.0
    });
    let samples = Sampler::new(&model)
        .record("level", level)
        .run(2_000)
        .unwrap();
    assert_moments(&samples, "scale", exact.marginal(0));
    assert_moments(&samples, "level", exact.marginal(1));
}

#[test]
fn a_seed_decides_the_draws_whatever_the_threads_or_the_stops() {
    let (folder, [plain, rewritten]) = (TempDir::new().unwrap(), [0, 1].map(binary_pairs));
    let path = folder.path().join("run");
    fn sampler((model, level): &(Model, Node)) -> Sampler<'_> {
        Sampler::new(model).chains(2).record("level", *level)
    }
    let whole = with_threads(1, || sampler(&plain).run(30).unwrap());
    sampler(&plain).checkpoint(&path).run(10).unwrap();
    assert_eq!(
        with_threads(3, || sampler(&plain).checkpoint(&path).run(30).unwrap()),
        whole
    );

    let extended = sampler(&rewritten).checkpoint(&path).run(40).unwrap();
    assert_eq!(
        extended.draws().values()[..60],
        whole.draws().values()[..60]
    );
    assert_refused(
        sampler(&plain).checkpoint(&path).average_nodes(),
        40,
        "or output",
    );
    assert_refused(
        sampler(&plain).method(Method::Gibbs),
        10,
        "needs Gaussian observations",
    );
}

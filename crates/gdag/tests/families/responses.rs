//! Each family by itself.

use gdag::{Family, Link, Model, Response, seeded};
use statrs::distribution::{
    Beta, Binomial, Continuous, ContinuousCDF, Discrete, Gamma, NegativeBinomial, Normal, Poisson,
    StudentsT,
};

use crate::models::*;

fn response(family: Family) -> Response {
    Model::new().responses(&[family], &[]).unwrap().remove(0)
}

#[test]
fn densities_are_those_of_another_library() {
    let (mean, chance) = (0.7_f64.exp(), 1.0 / (1.0 + (-0.7_f64).exp()));
    let normal = Normal::new(0.7, 2.0).unwrap();
    let binomial = |chance| Binomial::new(chance, 9).unwrap().ln_pmf(4);
    let poisson = Poisson::new(mean).unwrap();
    let cases = [
        (Family::poisson(), 3.0, poisson.ln_pmf(3)),
        (Family::poisson(), 1500.0, poisson.ln_pmf(1500)),
        (
            Family::negative_binomial(2.5),
            6.0,
            NegativeBinomial::new(2.5, 2.5 / (2.5 + mean))
                .unwrap()
                .ln_pmf(6),
        ),
        (Family::negative_binomial(1e13), 6.0, poisson.ln_pmf(6)),
        (Family::binomial(9.0), 4.0, binomial(chance)),
        (
            Family::binomial(9.0).link(Link::Probit),
            4.0,
            binomial(Normal::standard().cdf(0.7)),
        ),
        (
            Family::binomial(9.0).link(Link::Cloglog),
            4.0,
            binomial(1.0 - (-mean).exp()),
        ),
        (
            Family::gamma(0.4),
            1.3,
            Gamma::new(0.4, 0.4 / mean).unwrap().ln_pdf(1.3),
        ),
        (
            Family::beta(30.0),
            0.2,
            Beta::new(30.0 * chance, 30.0 * (1.0 - chance))
                .unwrap()
                .ln_pdf(0.2),
        ),
        (
            Family::student(2.0, 3.5),
            -4.0,
            StudentsT::new(0.7, 2.0, 3.5).unwrap().ln_pdf(-4.0),
        ),
        (Family::student(2.0, 1e14), -4.0, normal.ln_pdf(-4.0)),
        (Family::censored_below(2.0), -1.0, normal.cdf(-1.0).ln()),
        (Family::censored_above(2.0), 45.0, normal.sf(45.0).ln()),
        (
            Family::poisson().zero_inflated(0.3),
            0.0,
            (0.3 + 0.7 * poisson.pmf(0)).ln(),
        ),
        (
            Family::poisson().zero_inflated(0.3),
            2.0,
            (0.7 * poisson.pmf(2)).ln(),
        ),
        (Family::gamma(2.0).zero_inflated(0.3), 0.0, 0.3_f64.ln()),
    ];
    for (family, value, expected) in cases {
        assert_near(
            &family,
            response(family.clone()).log_density(value, 0.7),
            expected,
            1e-9,
        );
    }
}

#[test]
fn distribution_functions_add_up_the_densities() {
    let counts = [
        Family::poisson(),
        Family::negative_binomial(0.8),
        Family::negative_binomial(1e12),
        Family::binomial(12.0).zero_inflated(0.2),
    ];
    for own in counts.map(response) {
        let sum = |end: u32| {
            (0..end)
                .map(|y| own.log_density(f64::from(y), 0.9).exp())
                .sum::<f64>()
        };
        assert_near(&own, own.cdf(4.0, 0.9)[0], sum(4), 1e-9);
        assert_near(&own, own.cdf(4.0, 0.9)[1], sum(5), 1e-9);
    }
    let amounts = [
        (Family::gamma(3.0), 1.5, 3.0),
        (Family::gamma(5000.0), 2.4, 2.5),
        (Family::beta(7.0), 0.3, 0.8),
        (Family::beta(1e5), 0.708, 0.712),
        (Family::tweedie(1.2, 1.3), 0.5, 4.0),
        (Family::tweedie(0.001, 1.7), 2.4, 2.5),
        (Family::student(0.7, 2.0), -1.0, 1.5),
    ];
    for (own, from, to) in amounts.map(|own| (response(own.0), own.1, own.2)) {
        let step = (to - from) / 2000.0;
        let sum: f64 = (0..2000)
            .map(|i| {
                own.log_density(from + (f64::from(i) + 0.5) * step, 0.9)
                    .exp()
            })
            .sum();
        assert_near(
            &own,
            own.cdf(to, 0.9)[0] - own.cdf(from, 0.9)[1],
            sum * step,
            2e-5,
        );
    }
    let tweedie = response(Family::tweedie(1.2, 1.3));
    assert_near(
        "no amount",
        tweedie.cdf(0.0, 0.9)[1],
        tweedie.log_density(0.0, 0.9).exp(),
        1e-12,
    );
}

#[test]
fn draws_have_the_mean_and_uniform_quantile_residuals() {
    for (index, recipe) in RECIPES
        .iter()
        .enumerate()
        .filter(|own| ![10, 11, 16].contains(&own.0))
    {
        let (own, mut rng) = (response(recipe(1.1.into(), 1.4.into())), seeded(1));
        let draws: Vec<f64> = (0..4000).map(|_| own.simulate(0.4, &mut rng)).collect();
        assert_near(
            index,
            draws.iter().sum::<f64>() / 4000.0,
            own.mean(0.4),
            0.08,
        );
        let middles = draws
            .iter()
            .map(|&y| own.cdf(y, 0.4))
            .map(|[below, at]| below.midpoint(at));
        assert_near(index, middles.sum::<f64>() / 4000.0, 0.5, 0.015);
    }
}

#[test]
fn an_uncertain_predictor_is_averaged_over() {
    for (index, variance) in (0..RECIPES.len()).flat_map(|index| [(index, 0.01), (index, 4.0_f64)])
    {
        let own = response(RECIPES[index](1.1.into(), 1.4.into()));
        let average = |of: &dyn Fn(f64) -> f64| {
            let points = (-2400..2400).map(|step| 0.005 * f64::from(step));
            0.005
                * points
                    .map(|z| of(0.3 + variance.sqrt() * z) * log_normal(z, 1.0).exp())
                    .sum::<f64>()
        };
        let value = if index == 6 { 0.9 } else { 1.0 };
        assert_near(
            index,
            own.expected(0.3, variance),
            average(&|at| own.mean(at)),
            1e-6,
        );
        let expected = average(&|at| own.log_density(value, at).exp()).ln();
        assert_near(
            index,
            own.log_predictive(value, 0.3, variance),
            expected,
            1e-5,
        );
    }
}

#[test]
fn a_bad_value_or_argument_names_its_node() {
    let cases = [
        (
            Family::poisson(),
            -1.0,
            "has the value -1; expected a count",
        ),
        (
            Family::negative_binomial(1.0),
            0.5,
            "has the value 0.5; expected a count",
        ),
        (
            Family::binomial(3.0),
            4.0,
            "has more successes than trials: 4 of 3",
        ),
        (Family::binomial(2.5), 1.0, "has 2.5 trials"),
        (
            Family::gamma(1.0),
            0.0,
            "has the value 0; expected a positive amount",
        ),
        (
            Family::beta(1.0),
            1.0,
            "has the value 1; expected a proportion",
        ),
        (
            Family::tweedie(1.0, 2.0),
            1.0,
            "has the power 2; expected one between 1 and 2",
        ),
        (Family::student(-1.0, 3.0), 1.0, "has the scale -1"),
        (
            Family::poisson().zero_inflated(1.0),
            1.0,
            "has the chance of an extra zero 1",
        ),
        (Family::poisson().weighted(0.0), 1.0, "has the weight 0"),
        (Family::poisson(), f64::NAN, "has the value NaN"),
    ];
    for (family, value, problem) in cases {
        let mut model = Model::new();
        let level = model.latent(0.0, gdag::Sd(1.0));
        let reading = model.observe_with(value, level, &family);
        model.name(reading, "reading");
        let error = gdag::Solver::new()
            .posterior(&model)
            .unwrap_err()
            .to_string();
        assert!(
            error.starts_with(&format!("`reading` {problem}")),
            "{error}"
        );
    }
}

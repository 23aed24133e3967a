//! `ℓ` and its gradient.

use gdag::precision::{Estimator, Likelihood};
use proptest::proptest;

use super::*;

/// Few enough to be read at each evaluation, or so many that roots replace them.
const COUNTS: [usize; 5] = [1, 7, 10, 60, 700];

fn evaluate(likelihood: &mut Likelihood, theta: &[f64]) -> (f64, Vec<f64>) {
    let mut gradient = vec![0.0; theta.len()];
    let value = likelihood.value_and_gradient(theta, &mut gradient).unwrap();
    (value, gradient)
}

proptest! {
    #![proptest_config(cases(60))]

    #[test]
    fn value_and_gradient_match_the_dense_density(size in 1usize..20, count in 0usize..5, seed: u64) {
        let (rng, count) = (&mut seeded(seed), COUNTS[count]);
        let samples = random_factor(size, rng).sample(count, rng).unwrap();
        let pattern = random_pattern(size, rng);
        let theta = random_theta(&pattern, rng);
        let oracle = |theta: &[f64]| {
            let root = dense_factor(&Factor::from_theta(&pattern, theta).unwrap());
            dense_likelihood(&(root.transpose() * &root), &samples)
        };
        let mut likelihood = Likelihood::new(&pattern, &samples).unwrap();
        let (value, gradient) = evaluate(&mut likelihood, &theta);
        assert_close(&[value], &[oracle(&theta)], 1e-12);
        assert_eq!(likelihood.value(&theta).unwrap(), value);

        for (parameter, slope) in gradient.iter().enumerate() {
            let [above, below] = [1e-5, -1e-5].map(|step| {
                let mut moved = theta.clone();
                moved[parameter] += step;
                oracle(&moved)
            });
            assert_close(&[slope / value], &[(above - below) / 2e-5 / value], 1e-8);
        }
    }

    #[test]
    fn the_check_passes_the_gradient_and_finds_a_fault(size in 1usize..20, count in 0usize..5, seed: u64) {
        let rng = &mut seeded(seed);
        let factor = random_factor(size, rng);
        let (samples, theta) = (factor.sample(COUNTS[count], rng).unwrap(), factor.theta());
        let mut likelihood = Likelihood::new(factor.pattern(), &samples).unwrap();
        let (_, mut gradient) = evaluate(&mut likelihood, &theta);
        let check = likelihood.check_gradient(&theta, &gradient).unwrap();
        assert!(check.error < 1e-8, "{check:?}");

        let faulty = rng.random_range(0..theta.len());
        gradient[faulty] += 1.0;
        let check = likelihood.check_gradient(&theta, &gradient).unwrap();
        assert!(check.parameter == faulty && check.error > 1e-6, "{check:?}");
    }
}

/// Cross-products in `f64` would lose every digit of the residuals here.
#[test]
fn many_samples_far_from_zero_keep_their_digits() {
    let samples = changed(&noise(2_000, 3, 1), |variable, x| 1e8 + x[variable]);
    let estimate = Estimator::new().fit(&complete(3), &samples).unwrap();
    let mut likelihood = Likelihood::new(&complete(3), &samples).unwrap();
    let value = likelihood.value(&estimate.factor.theta()).unwrap();

    let residuals = table(&samples) * dense_factor(&estimate.factor).transpose();
    let logarithms: f64 = estimate.factor.theta()[..3].iter().sum();
    let constant = 3_000.0 * std::f64::consts::TAU.ln();
    let expected = constant - 2_000.0 * logarithms + 0.5 * residuals.squared_norm_l2();
    assert_close(
        &[value, estimate.negative_log_likelihood],
        &[expected; 2],
        1e-8,
    );
}

#[test]
fn singular_samples_still_have_a_likelihood() {
    let samples = changed(&noise(500, 3, 1), |variable, x| x[variable.min(1)]);
    let theta = random_theta(&complete(3), &mut seeded(1));
    let precision = Factor::from_theta(&complete(3), &theta)
        .unwrap()
        .precision();
    let expected = dense_likelihood(&dense(&precision.unwrap()), &samples);
    let mut likelihood = Likelihood::new(&complete(3), &samples).unwrap();
    assert_close(&[likelihood.value(&theta).unwrap()], &[expected], 1e-13);
}

#[test]
fn overflow_is_infinite_and_bad_parameters_are_refused() {
    let mut likelihood = Likelihood::new(&complete(2), &noise(3, 2, 1)).unwrap();
    assert_eq!(likelihood.value(&[1e3, 0.0, 0.0]).unwrap(), f64::INFINITY);
    let refusal = likelihood.value(&[0.0, 0.0, f64::NAN]).unwrap_err();
    assert!(refusal.to_string().contains("parameter 2 is NaN"));
    assert!(likelihood.value(&[0.0]).is_err());
    assert!(Likelihood::new(&complete(3), &noise(3, 2, 1)).is_err());
}

#[test]
fn no_bit_depends_on_the_threads() {
    let graph = lattice(30);
    let answers = || {
        let rng = &mut seeded(1);
        let pattern = FactorPattern::from_graph(&graph, Order::FillReducing).unwrap();
        let truth = PrecisionMatrix::random(&graph, rng)
            .factor(&pattern)
            .unwrap();
        let samples = truth.sample(300, rng).unwrap();
        let mut likelihood = Likelihood::new(&pattern, &samples).unwrap();
        let fitted = Estimator::new().fit(&pattern, &samples).unwrap();
        let selected = Estimator::new().select(&graph, Order::FillReducing, &samples);
        (
            evaluate(&mut likelihood, &truth.theta()),
            (fitted.negative_log_likelihood, fitted.factor),
            selected.unwrap().factor,
        )
    };
    assert!(with_threads(1, answers) == with_threads(3, answers));
}

//! The closed form, with and without a prior.

use gdag::precision::{Error, Estimator, Likelihood, Mean};
use gdag::{Cancellation, Convergence};
use proptest::proptest;

use super::*;

/// Each row from the inverse of its variables' `covariance`.
fn dense_estimate(pattern: &FactorPattern, covariance: &Mat<f64>) -> Mat<f64> {
    let order: Vec<_> = pattern.order().collect();
    let mut factor = Mat::zeros(order.len(), order.len());
    for row in 0..order.len() {
        let columns = pattern.positions().filter(|position| position.0 == row);
        let family: Vec<_> = columns.map(|position| order[position.1]).collect();
        let size = family.len();
        let local = inverse(&Mat::from_fn(size, size, |a, b| {
            covariance[(family[a], family[b])]
        }));
        for (k, &variable) in family.iter().enumerate() {
            factor[(order[row], variable)] = local[(0, k)] / local[(0, 0)].sqrt();
        }
    }
    factor
}

proptest! {
    #![proptest_config(cases(100))]

    #[test]
    fn the_closed_form_matches_dense_regressions(
        size in 1usize..40,
        is_centred: bool,
        has_prior: bool,
        seed: u64,
    ) {
        let rng = &mut seeded(seed);
        let pattern = random_pattern(size, rng);
        let count = rng.random_range(2..300) + if has_prior { 0 } else { size + 5 };
        let samples = random_factor(size, rng).sample(count, rng).unwrap();
        let samples = changed(&samples, |variable, x| x[variable] + 0.7);
        let prior = if has_prior { rng.random_range(0.5..5.0) } else { 0.0 };
        let mean = if is_centred { Mean::Estimated } else { Mean::Zero };
        let estimate = Estimator::new().mean(mean).prior(prior).fit(&pattern, &samples).unwrap();

        let average = |variable| samples.variable(variable).iter().sum::<f64>() / count as f64;
        let means: Vec<_> = (0..size).map(|variable| f64::from(is_centred) * average(variable)).collect();
        assert_close(&estimate.mean, &means, 1e-14);
        let deviations = changed(&samples, |variable, x| x[variable] - means[variable]);
        let mut sums = cross_products(&deviations);
        (0..size).for_each(|index| sums[(index, index)] *= 1.0 + prior / count as f64);
        let root = dense_estimate(&pattern, &(sums / (count as f64 + prior)));
        assert_matrices_close(&dense_factor(&estimate.factor), &root, 1e-11);
        let expected = dense_likelihood(&(root.transpose() * &root), &deviations);
        assert_close(&[estimate.negative_log_likelihood], &[expected], 1e-10);
    }
}

proptest! {
    #![proptest_config(cases(20))]

    #[test]
    fn a_general_optimiser_arrives_at_the_closed_form(size in 1usize..12, seed: u64) {
        let rng = &mut seeded(seed);
        let truth = random_factor(size, rng);
        let (pattern, samples) = (truth.pattern(), truth.sample(100, rng).unwrap());
        let estimate = Estimator::new().fit(pattern, &samples).unwrap();
        let mut likelihood = Likelihood::new(pattern, &samples).unwrap();
        let search = likelihood.minimise(&vec![0.0; pattern.parameters()], 5_000).unwrap();
        assert_eq!(search.convergence, Convergence::Converged);
        assert_close(&search.theta, &estimate.factor.theta(), 1e-5);
        let least = search.trace[search.trace.len() - 1];
        assert_close(&[least], &[estimate.negative_log_likelihood], 1e-11);
    }
}

#[test]
fn a_complete_pattern_inverts_the_covariance() {
    let samples = noise(600, 150, 1);
    let estimate = Estimator::new().fit(&complete(150), &samples).unwrap();
    let expected = inverse(&(cross_products(&samples) / 600.0));
    assert_matrices_close(&dense(&estimate.precision().unwrap()), &expected, 1e-13);
}

#[test]
fn too_few_samples_are_counted_exactly() {
    let pattern = complete(6);
    for (mean, enough) in [(Mean::Zero, 6), (Mean::Estimated, 7)] {
        let fit = |count| {
            Estimator::new()
                .mean(mean)
                .fit(&pattern, &noise(count, 6, 1))
        };
        assert_eq!(pattern.samples_needed(mean), enough);
        assert!(fit(enough).is_ok());
        let Err(Error::TooFewSamples { rows, needed, .. }) = fit(enough - 2) else {
            panic!("the likelihood is unbounded");
        };
        assert_eq!((rows.indices(), needed), (&[0, 1][..], enough));
    }
}

#[test]
fn an_optimiser_does_not_converge_on_too_few_samples() {
    let mut likelihood = Likelihood::new(&complete(4), &noise(3, 4, 1)).unwrap();
    let search = likelihood.minimise(&[0.0; 10], 1_000).unwrap();
    assert_ne!(search.convergence, Convergence::Converged);
    assert!(search.theta[0] > 5.0, "{:?}", search.theta);
}

#[test]
fn a_prior_gives_an_estimate_from_anything() {
    let constants = Samples::from_fn(3, 5, |_, variable| [0.0, 0.1, 0.1, 1e15, -1e-9][variable]);
    for samples in [noise(1, 5, 1), constants.unwrap()] {
        for (mean, prior) in [
            (Mean::Zero, 1e-9),
            (Mean::Zero, 1.0),
            (Mean::Estimated, 1e-9),
        ] {
            let estimate = Estimator::new()
                .mean(mean)
                .prior(prior)
                .fit(&complete(5), &samples);
            assert!(estimate.unwrap().negative_log_likelihood.is_finite());
        }
    }
    for prior in [-1.0, f64::NAN, f64::INFINITY] {
        let refusal = Estimator::new()
            .prior(prior)
            .fit(&complete(2), &noise(9, 2, 1));
        assert!(matches!(refusal, Err(Error::InvalidArgument(_))));
    }
}

#[test]
fn cancellation_stops_all_long_work() {
    let cancellation = Cancellation::new();
    cancellation.cancel();
    let estimator = Estimator::new().cancellation(cancellation.clone());
    let (pattern, samples) = (complete(9), noise(200, 9, 1));
    let factor = Estimator::new().fit(&pattern, &samples).unwrap().factor;
    let mut likelihood = Likelihood::new(&pattern, &samples).unwrap();
    for outcome in [
        estimator.fit(&pattern, &samples).map(drop),
        estimator
            .select(&lattice(3), Order::Given, &samples)
            .map(drop),
        factor
            .sample_until(5, &mut gdag::seeded(1), &cancellation)
            .map(drop),
        Likelihood::new_until(&pattern, &samples, &cancellation).map(drop),
        likelihood
            .minimise_until(&factor.theta(), 10, &cancellation)
            .map(drop),
    ] {
        assert!(matches!(
            outcome,
            Err(Error::Resources(gdag::precision::ResourceError::Cancelled))
        ));
    }
}

//! Priors against quadrature and numerical derivatives.

use gdag_infer::{Prior, Support};

/// Proper priors, each with its mean.
fn priors() -> Vec<(Prior, f64)> {
    let half_normal_mean = 3.0 * std::f64::consts::FRAC_2_PI.sqrt();
    vec![
        (Prior::normal(1.0, 2.0), 1.0),
        (Prior::half_normal(3.0), half_normal_mean),
        (Prior::log_normal(0.5, 0.4), 0.58_f64.exp()),
        (Prior::uniform(-1.0, 4.0), 1.5),
        (Prior::beta(2.5, 1.5), 0.625),
        (Prior::gamma(0.8, 2.0), 0.4),
        (Prior::exponential(4.0), 0.25),
    ]
}

fn derivative(function: impl Fn(f64) -> f64, at: f64) -> f64 {
    (function(at + 1e-6) - function(at - 1e-6)) / 2e-6
}

#[test]
fn densities_integrate_to_one_and_to_their_means_on_the_unconstrained_line() {
    for (prior, mean) in priors() {
        let (mut mass, mut moment) = (0.0, 0.0);
        for step in -3000..3000 {
            let image = prior.support().constrain(0.01 * f64::from(step));
            let weight = 0.01 * (prior.log_density(image.value) + image.log_jacobian).exp();
            mass += weight;
            moment += weight * image.value;
        }
        assert!((mass - 1.0).abs() < 1e-8, "{prior} has mass {mass}");
        assert!((moment - mean).abs() < 1e-8, "{prior} has mean {moment}");
    }
}

#[test]
fn derivatives_and_inverses_agree_with_the_functions() {
    for (prior, _) in priors() {
        let support = prior.support();
        for free in [-2.0, -0.3, 0.0, 1.7] {
            let image = support.constrain(free);
            let pairs = [
                (support.unconstrain(image.value), free),
                (
                    image.jacobian,
                    derivative(|free| support.constrain(free).value, free),
                ),
                (
                    image.log_jacobian_derivative,
                    derivative(|free| support.constrain(free).log_jacobian, free),
                ),
                (
                    prior.log_density_derivative(image.value),
                    derivative(|value| prior.log_density(value), image.value),
                ),
            ];
            for (found, expected) in pairs {
                assert!((found - expected).abs() < 1e-6, "{prior} at {free}");
            }
        }
    }
}

#[test]
fn supports_are_closed_and_hold_the_centre() {
    for (prior, _) in priors() {
        assert_eq!(prior.check(), Ok(()));
        assert!(prior.support().unconstrain(prior.centre()).is_finite());
        assert!(!prior.contains(f64::NAN) && !prior.contains(f64::INFINITY));
    }
    assert_eq!(Prior::exponential(1.0).log_density(0.0), 0.0);
    assert_eq!(Prior::beta(1.0, 1.0).log_density(1.0), 0.0);
    assert_eq!(
        Prior::log_normal(0.0, 1.0).log_density(0.0),
        f64::NEG_INFINITY
    );
    assert_eq!(Prior::flat_positive().log_density(-1.0), f64::NEG_INFINITY);
    assert_eq!(Prior::flat().support(), Support::Real);
}

#[test]
fn bad_numbers_are_named() {
    for (prior, problem) in [
        (Prior::normal(f64::NAN, 1.0), "mean"),
        (Prior::log_normal(0.0, 0.0), "standard deviation"),
        (Prior::half_normal(f64::INFINITY), "scale"),
        (Prior::uniform(1.0, 1.0), "bounds"),
        (Prior::uniform(0.0, f64::INFINITY), "bounds"),
        (Prior::beta(1.0, -1.0), "shapes"),
        (Prior::gamma(0.0, 1.0), "shape"),
        (Prior::exponential(-1.0), "rate"),
    ] {
        assert!(prior.check().unwrap_err().contains(problem), "{prior}");
    }
}

#[test]
fn penalised_priors_have_the_tails_that_they_state() {
    let weight = Prior::pc_weight(0.3, 0.6, |weight| {
        Ok::<_, ()>(weight / (1.0 - weight).sqrt())
    });
    for (prior, (lower, upper), probability) in [
        (Prior::pc_sd(2.0, 0.01), (2.0, f64::INFINITY), 0.01),
        (Prior::pc_range(5.0, 0.05), (0.0, 5.0), 0.05),
        (Prior::pc_cor0(0.5, 0.2), (-0.5, 0.5), 0.8),
        (Prior::pc_cor1(0.0, 0.9), (0.0, 1.0), 0.9),
        (weight.unwrap(), (0.0, 0.3), 0.6),
    ] {
        assert_eq!(prior.check(), Ok(()));
        let (mut mass, mut tail) = (0.0, 0.0);
        for step in -70_000..70_000 {
            let free = (f64::from(step) + 0.5) / 2_000.0;
            let weight = prior.unconstrained_log_density(free).exp() / 2_000.0;
            mass += weight;
            tail +=
                weight * f64::from((lower..upper).contains(&prior.support().constrain(free).value));
        }
        assert!(
            (mass - 1.0).abs() + (tail - probability).abs() < 5e-4,
            "{prior}: {mass}, {tail}"
        );
        for value in [0.2, 0.55, 0.9] {
            let expected = derivative(|value| prior.log_density(value), value);
            assert!(
                (prior.log_density_derivative(value) - expected).abs() < 1e-5,
                "{prior} at {value}"
            );
        }
    }
    for bad in [
        Prior::pc_sd(-1.0, 2.0),
        Prior::pc_range(1.0, 1.0),
        Prior::pc_cor0(0.0, 0.5),
        Prior::pc_cor1(0.0, 0.7),
    ] {
        assert!(bad.check().is_err(), "{bad}");
    }
}

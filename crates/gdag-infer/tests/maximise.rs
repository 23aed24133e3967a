//! The maximiser on surfaces whose maxima are known, the awkward ones above all.

use gdag_infer::Support::{Interval, Positive, Real};
use gdag_infer::{Convergence, LogDensity, MaximiseError, Maximiser, Maximum, Standing, Support};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

#[derive(Debug, PartialEq)]
enum Trouble {
    Here,
    Everywhere,
}

type Evaluation<const N: usize> = Result<(f64, [f64; N]), Trouble>;

struct Function<F, const N: usize>(F);

impl<F: FnMut([f64; N]) -> Evaluation<N>, const N: usize> LogDensity for Function<F, N> {
    type Error = Trouble;

    fn evaluate(&mut self, values: &[f64], gradient: &mut [f64]) -> Result<f64, Trouble> {
        let (height, slopes) = self.0(values.try_into().unwrap())?;
        gradient.copy_from_slice(&slopes);
        Ok(height)
    }

    fn is_recoverable(error: &Trouble) -> bool {
        *error == Trouble::Here
    }
}

fn attempt<const N: usize>(
    start: [(Support, f64); N],
    function: impl FnMut([f64; N]) -> Evaluation<N>,
) -> Result<Maximum, MaximiseError<Trouble>> {
    Maximiser::default().maximise(&mut Function(function), &start)
}

#[track_caller]
fn converge<const N: usize>(
    start: [(Support, f64); N],
    function: impl FnMut([f64; N]) -> Evaluation<N>,
) -> Maximum {
    let maximum = attempt(start, function).unwrap();
    assert_eq!(maximum.convergence, Convergence::Converged, "{maximum:?}");
    maximum
}

#[track_caller]
fn assert_close(found: f64, expected: f64) {
    let error = (found / expected - 1.0).abs();
    assert!(error < 2e-3, "found {found}, expected {expected}");
}

/// The log likelihood of `count` centred normal values, and its derivative in their variance.
fn normal(count: f64, mean_square: f64, variance: f64) -> (f64, f64) {
    let ratio = mean_square / variance;
    let height = -0.5 * count * (variance.ln() + ratio);
    (height, 0.5 * count * (ratio - 1.0) / variance)
}

/// Two samples, of variance `within²` and `within² + between²`.
fn components(small: f64, large: f64) -> impl Fn([f64; 2]) -> Evaluation<2> {
    move |[within, between]| {
        let first = normal(400.0, small, within * within);
        let second = normal(100.0, large, within * within + between * between);
        let slopes = [
            2.0 * within * (first.1 + second.1),
            2.0 * between * second.1,
        ];
        Ok((first.0 + second.0, slopes))
    }
}

#[test]
fn a_mean_and_sd_are_found_at_any_scale() {
    for (mean, sd) in [
        (3.0, 2.0),
        (1e6, 10.0),
        (2e-7, 1e-7),
        (-5e8, 1e9),
        (1.0, 1e4),
    ] {
        let maximum = converge([(Real, 0.0), (Positive, 1.0)], |[centre, spread]| {
            let miss = mean - centre;
            let (height, slope) = normal(200.0, sd * sd + miss * miss, spread * spread);
            Ok((
                height,
                [200.0 * miss / spread.powi(2), 2.0 * spread * slope],
            ))
        });
        assert!((maximum.values[0] - mean).abs() < 1e-3 * sd);
        assert_close(maximum.values[1], sd);
        assert_close(maximum.standard_error(0).unwrap(), sd / 200_f64.sqrt());
        assert_close(maximum.standard_error(1).unwrap(), sd / 20.0);
    }
}

#[test]
fn a_large_noisy_objective_takes_few_evaluations() {
    let maximum = converge([(Positive, 1.0), (Positive, 1.0)], |values| {
        let (height, slopes) = components(0.01, 0.1)(values)?;
        let noise = 1e-8 * (1e12 * (values[0] + values[1])).sin();
        Ok((
            200.0 * height + noise,
            slopes.map(|slope| 200.0 * slope + noise),
        ))
    });
    assert_close(maximum.values[1], 0.3);
    assert!(maximum.evaluations <= 25, "{}", maximum.evaluations);
}

#[test]
fn a_variance_may_go_to_zero() {
    let maximum = converge([(Positive, 1.0), (Positive, 1.0)], components(5.0, 2.5));
    assert_eq!(
        maximum.standings,
        [Standing::Interior, Standing::LowerBound]
    );
    assert!(maximum.values[1] < 1e-3);
    assert_eq!(maximum.standard_error(1), None);
    assert_close(maximum.values[0], 4.5_f64.sqrt());
    assert_close(maximum.standard_error(0).unwrap(), 0.0045_f64.sqrt());
}

#[test]
fn a_precision_may_go_to_infinity_and_a_correlation_to_its_bound() {
    let correlation = Interval {
        lower: -1.0,
        upper: 1.0,
    };
    let maximum = converge([(Positive, 1.0), (correlation, 0.0)], |[precision, rho]| {
        let height = -30.0 / precision - 50.0 * (rho + 1.2).powi(2);
        Ok((height, [30.0 / precision.powi(2), -100.0 * (rho + 1.2)]))
    });
    assert_eq!(
        maximum.standings,
        [Standing::UpperBound, Standing::LowerBound]
    );
    assert!((maximum.log_density + 2.0).abs() < 1e-5);
}

#[test]
fn the_plateau_of_a_negligible_variance_is_no_maximum() {
    for (scale, start) in [(1.0, 1e-9), (1e7, 1.0), (1e-6, 1.0), (1.0, 1e8)] {
        let function = components(scale * scale, 5.0 * scale * scale);
        let maximum = converge([(Positive, 1.0), (Positive, start)], function);
        assert_close(maximum.values[0], scale);
        assert_close(maximum.values[1], 2.0 * scale);
    }
}

#[test]
fn level_ground_is_crossed_quickly_and_a_hill_beyond_it_is_found() {
    let unused = converge([(Positive, 1.0)], |_| Ok((0.0, [0.0])));
    assert_eq!(unused.standings, [Standing::Undetermined]);
    assert!(unused.evaluations < 30, "{unused:?}");

    // Just beyond the top, the ground falls below the plateau for good.
    for top in (8..20).map(f64::from) {
        let maximum = converge([(Positive, 1.0)], |[value]| {
            let rise = (2.0 * (value.ln() - top)).exp();
            let slope = 4.0 * rise * (1.0 - rise) / value;
            Ok((rise * (2.0 - rise), [slope]))
        });
        assert_close(maximum.values[0], top.exp());
    }
}

#[test]
fn a_saddle_is_no_maximum() {
    let maximum = converge([(Real, 0.0), (Real, 0.0)], |[x, y]| {
        let height = 30.0 * x * y - 10.0 * (x * x + y * y) - 100.0 * (x.powi(4) + y.powi(4));
        let slope = |x: f64, y: f64| 30.0 * y - 20.0 * x - 400.0 * x.powi(3);
        Ok((height, [slope(x, y), slope(y, x)]))
    });
    assert_close(maximum.log_density, 0.125);
}

#[test]
fn a_curved_valley_is_followed_to_its_end() {
    let maximum = converge([(Real, -1.2), (Real, 1.0)], |[x, y]| {
        let bend = y - x * x;
        let slopes = [400.0 * x * bend + 2.0 * (1.0 - x), -200.0 * bend];
        Ok((-100.0 * bend * bend - (1.0 - x).powi(2), slopes))
    });
    assert_close(maximum.values[1], 1.0);
    assert!((maximum.covariance(0, 1).unwrap() - 1.0).abs() < 0.02);
}

#[test]
fn a_ridge_and_an_unused_parameter_have_no_standard_errors() {
    let start = [
        (Positive, 1.0),
        (Positive, 0.3),
        (Real, 0.0),
        (Positive, 1.0),
    ];
    let maximum = converge(start, |[a, b, mean, _]| {
        let (height, slope) = normal(100.0, 9.0, a * a + b * b);
        let slopes = [2.0 * a * slope, 2.0 * b * slope, 4.0 * (2.0 - mean), 0.0];
        Ok((height - 2.0 * (2.0 - mean).powi(2), slopes))
    });
    assert_close(maximum.values[0].hypot(maximum.values[1]), 3.0);
    for index in [0, 1, 3] {
        assert_eq!(maximum.standings[index], Standing::Undetermined);
    }
    assert_close(maximum.standard_error(2).unwrap(), 0.5);
}

#[test]
fn points_that_cannot_be_evaluated_are_avoided() {
    let failures: [fn() -> Evaluation<2>; 3] = [
        || Err(Trouble::Here),
        || Ok((f64::NEG_INFINITY, [0.0; 2])),
        || Ok((1e9, [f64::NAN; 2])),
    ];
    for failure in failures {
        let mut failed = 0;
        let maximum = converge([(Positive, 1.0), (Positive, 1.0)], |values| {
            if values[0] < 0.45 {
                failed += 1;
                return failure();
            }
            components(0.25, 1.25)(values)
        });
        assert!(failed > 0);
        assert_close(maximum.values[0], 0.5);
    }
}

#[test]
fn a_slope_that_ends_at_a_wall_or_never_is_not_convergence() {
    let walled = attempt([(Positive, 1.0), (Positive, 1.0)], |values| {
        match values[0] < 0.6 {
            true => Err(Trouble::Here),
            false => components(0.25, 1.25)(values),
        }
    });
    let unbounded = attempt([(Positive, 1.0)], |[sd]| Ok((-sd.ln(), [-1.0 / sd])));
    for (maximum, reason) in [
        (walled.unwrap(), Convergence::Stalled),
        (unbounded.unwrap(), Convergence::Unbounded),
    ] {
        assert_eq!(maximum.convergence, reason, "{maximum:?}");
        assert_eq!(maximum.standard_error(0), None);
    }
}

#[test]
fn the_evaluation_limit_is_kept() {
    let maximiser = Maximiser {
        evaluation_limit: 3,
        ..Maximiser::default()
    };
    let mut function = Function(components(50.0, 900.0));
    let maximum = maximiser
        .maximise(&mut function, &[(Positive, 1.0); 2])
        .unwrap();
    assert_eq!(maximum.convergence, Convergence::EvaluationLimit);
    assert_eq!(maximum.evaluations, 3);
}

#[test]
fn without_parameters_the_start_is_the_maximum() {
    let maximum = converge([], |[]| Ok((-3.0, [])));
    assert_eq!((maximum.log_density, maximum.evaluations), (-3.0, 1));
}

#[test]
fn bad_starts_and_fatal_errors_are_errors() {
    let outside = attempt([(Positive, 1.0), (Positive, 0.0)], components(1.0, 2.0));
    assert!(matches!(
        outside,
        Err(MaximiseError::StartOutside { index: 1 })
    ));
    let not_finite = attempt([(Real, 0.0)], |_| Ok((f64::NAN, [0.0])));
    assert!(matches!(not_finite, Err(MaximiseError::StartNotFinite)));
    let failing = attempt([(Real, 0.0)], |_| Err(Trouble::Here));
    assert!(matches!(
        failing,
        Err(MaximiseError::Density(Trouble::Here))
    ));
    let fatal = attempt([(Real, 0.0)], |[x]| match x == 0.0 {
        true => Ok((0.0, [1.0])),
        false => Err(Trouble::Everywhere),
    });
    assert!(matches!(
        fatal,
        Err(MaximiseError::Density(Trouble::Everywhere))
    ));
}

/// The best increasing variances for samples of these sizes and mean squares: isotonic regression.
fn increasing_variances(counts: [f64; 4], squares: [f64; 4]) -> [f64; 4] {
    let pooled = |first: usize, last: usize| {
        let total: f64 = (first..=last).map(|k| counts[k] * squares[k]).sum();
        total / counts[first..=last].iter().sum::<f64>()
    };
    std::array::from_fn(|level| {
        let least = |first| {
            (level..4)
                .map(|last| pooled(first, last))
                .fold(f64::MAX, f64::min)
        };
        (0..=level).map(least).fold(0.0, f64::max)
    })
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 2_000,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    /// Each component adds to the variance of every later sample, as in a nested design. It is
    /// written as a standard deviation, a variance or a precision.
    #[test]
    fn nested_variance_components_reach_the_exact_maximum(
        log_counts in prop::array::uniform4(1.0..10.0_f64),
        log_squares in prop::array::uniform4(-3.0..3.0_f64),
        log_scale in -12.0..12.0_f64,
        power in prop::sample::select(&[2, 1, -1][..]),
    ) {
        let counts = log_counts.map(f64::exp);
        let squares = log_squares.map(|log_square| (log_square + log_scale).exp());
        let maximum = converge([(Positive, 1.0); 4], |values| {
            let (mut height, mut slopes, mut variance) = (0.0, [0.0; 4], 0.0);
            for level in 0..4 {
                variance += values[level].powi(power);
                let (term, slope) = normal(counts[level], squares[level], variance);
                height += term;
                for inner in 0..=level {
                    slopes[inner] += slope * f64::from(power) * values[inner].powi(power - 1);
                }
            }
            Ok((height, slopes))
        });
        let variances = increasing_variances(counts, squares);
        let best: f64 = (0..4).map(|k| normal(counts[k], squares[k], variances[k]).0).sum();
        prop_assert!(best - maximum.log_density < 1e-5, "{best} against {maximum:?}");
    }
}

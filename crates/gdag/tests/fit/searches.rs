//! How a search ends, and what it reports.

use gdag::{
    Cancellation, Convergence, Error, Fit, Flat, Model, Parameter, Precision, Prior, Solver,
    Standing, Variance,
};

use crate::{anova, assert_close, converge, groups, normals, sum_of_squares};

/// A sample whose variance is its parameter less one half, and so negative for some values.
fn shifted_variance(values: &[f64]) -> (Model, Parameter) {
    let mut model = Model::new();
    let total = model.parameter("total", Prior::flat_positive());
    let variance = model.derive([total], |[total]| total - 0.5);
    let level = model.latent(0.0, Flat);
    for &value in values {
        model.observe(value, level, Variance(variance));
    }
    (model, total)
}

#[test]
fn a_trial_point_where_the_model_fails_is_reported_and_avoided() {
    let values: Vec<f64> = normals(50, 6).iter().map(|value| 0.1 * value).collect();
    let (model, total) = shifted_variance(&values);
    let mut trials = Vec::new();
    let fit = Fit::new(&model)
        .progress(|trial| trials.push(trial.log_marginal_likelihood))
        .maximise_likelihood()
        .unwrap();
    assert!(fit.converged() && trials.contains(&None), "{fit}");
    assert_eq!(trials.len(), fit.evaluations());
    assert_close(fit[total] - 0.5, sum_of_squares(&values) / 49.0);
}

#[test]
fn a_likelihood_without_a_maximum_does_not_converge() {
    let (model, [_, within]) = anova(&[vec![1.0; 2], vec![2.5], vec![4.0; 2]]);
    let fit = Fit::new(&model).maximise_likelihood().unwrap();
    assert_eq!(fit.convergence(), Convergence::Unbounded, "{fit}");
    assert!(fit.evaluations() < 60, "{fit}");
    // The lone reading, node 5, is not predicted by any other.
    let exact = fit.exact_observations().iter().map(|node| node.index());
    assert_eq!(Vec::from_iter(exact), [2, 3, 7, 8]);
    assert_eq!(fit.standing(within), Some(Standing::LowerBound));
    assert_eq!(fit.standard_error(within), None);
}

#[test]
fn a_fit_stops_at_its_limit_or_when_cancelled() {
    let (model, _) = anova(&groups(2.0));
    let fit = Fit::new(&model)
        .evaluation_limit(3)
        .maximise_likelihood()
        .unwrap();
    assert_eq!(
        (fit.convergence(), fit.evaluations()),
        (Convergence::EvaluationLimit, 3)
    );

    let (cancellation, mut best) = (Cancellation::new(), f64::MIN);
    let mut solver = Solver::new().cancellation(cancellation.clone());
    let fit = Fit::new(&model).solver(&mut solver).progress(|trial| {
        best = best.max(trial.log_marginal_likelihood.unwrap_or(best));
        if trial.evaluations == 3 {
            cancellation.cancel();
        }
    });
    let fit = fit.maximise_likelihood().unwrap();
    assert_eq!(
        (fit.convergence(), fit.log_marginal_likelihood()),
        (Convergence::Cancelled, best)
    );
    let too_late = Fit::new(&model).solver(&mut solver).maximise_likelihood();
    assert_eq!(too_late.unwrap_err(), Error::Cancelled);
}

/// Three large groups that agree, and two lone readings `gap` away. With the variance within groups
/// known to be 1, returns the model and its restricted log likelihood but for a constant.
fn lopsided(gap: f64) -> (Model, Parameter, impl Fn(f64) -> f64) {
    let groups = [
        (0.0, 60.0),
        (0.05, 60.0),
        (-0.05, 60.0),
        (gap, 1.0),
        (-gap, 1.0),
    ];
    let mut model = Model::new();
    let precision = model.parameter("precision", Prior::flat_positive());
    let level = model.latent(0.0, Flat);
    for (mean, size) in groups {
        let effect = model.latent(0.0, Precision(precision));
        model.observe(mean, level + effect, Precision(size));
    }
    let likelihood = move |precision: f64| {
        let weights = groups.map(|(_, size)| (1.0 / precision + 1.0 / size).recip());
        let terms = groups
            .iter()
            .zip(weights)
            .map(|((mean, _), weight)| weight.ln() - weight * mean * mean);
        (terms.sum::<f64>() - weights.iter().sum::<f64>().ln()) / 2.0
    };
    (model, precision, likelihood)
}

#[test]
fn the_higher_of_two_maxima_is_found_from_either_and_the_other_is_reported() {
    for (gap, start) in [2.8, 3.4, 5.0]
        .into_iter()
        .flat_map(|gap| [(gap, 0.3), (gap, 1e3)])
    {
        let (mut model, precision, likelihood) = lopsided(gap);
        model.set(precision, start).unwrap();
        let inside = (-400..100).map(|step| likelihood((f64::from(step) / 100.0).exp()));
        let (inside, at_zero) = (inside.fold(f64::MIN, f64::max), likelihood(f64::INFINITY));
        let fit = converge(&model);
        assert!(
            (likelihood(fit[precision]) - inside.max(at_zero)).abs() < 1e-4,
            "{gap}: {fit}"
        );
        let is_close = (inside - at_zero).abs() < 2.0;
        assert_eq!(
            fit.to_string().contains("A second maximum"),
            is_close,
            "{gap}: {fit}"
        );
        if is_close {
            assert!((fit.lower_maxima()[0].shortfall - (inside - at_zero).abs()).abs() < 1e-3);
        }
    }
}

#[test]
fn a_fit_on_another_thread_can_leave_out_standard_errors() {
    let (model, [between, _]) = anova(&groups(2.0));
    let (full, fit) = (converge(&model), Fit::new(&model).standard_errors(false));
    let bare = std::thread::scope(|scope| scope.spawn(|| fit.maximise_likelihood()).join());
    let bare = bare.unwrap().unwrap();
    assert!(bare.converged() && bare.standard_error(between).is_none());
    assert_close(bare[between], full[between]);
    assert_eq!(bare.evaluations() + 2, full.evaluations());
}

#[test]
fn estimates_serialise_by_name() {
    let (model, [between, _]) = anova(&groups(2.0));
    let fit = converge(&model);
    let stored = serde_json::to_value(&fit).unwrap();
    assert_eq!(stored["convergence"], "converged");
    let own = &stored["parameters"]["between"];
    assert_eq!(own["standard_error"].as_f64(), fit.standard_error(between));

    let (mut rebuilt, [between, _]) = anova(&groups(2.0));
    let found = rebuilt.parameter_named("between").unwrap();
    rebuilt
        .set(found, own["estimate"].as_f64().unwrap())
        .unwrap();
    assert_eq!(rebuilt.get(between), Ok(fit.values()[0]));
}

#[test]
fn a_total_has_a_standard_error_although_its_parts_have_none() {
    let values = normals(50, 3);
    let mut model = Model::new();
    let parts = ["first", "second"].map(|name| model.parameter(name, Prior::flat_positive()));
    for &value in &values {
        let own = model.latent(0.0, Variance(parts[0]));
        model.observe(value, own, Variance(parts[1]));
    }
    let fit = converge(&model);
    let total = values.iter().map(|value| value * value).sum::<f64>() / 50.0;
    assert_close(fit.standard_error_of(&[1.0, 1.0]).unwrap(), total / 5.0);
    assert_eq!(
        fit.standard_error_of(&[1.0, 0.0]),
        Err(Standing::Undetermined)
    );
}

#[test]
fn bad_starts_settings_and_handles_are_refused() {
    let (mut model, total) = shifted_variance(&[1.0, 2.0]);
    let error = |model: &Model| Fit::new(model).maximise_likelihood().unwrap_err();
    let refused = Fit::new(&model).tolerance(f64::NAN).maximise_likelihood();
    assert!(matches!(refused, Err(Error::InvalidArgument(_))));
    model.set(total, 0.2).unwrap();
    assert!(matches!(error(&model), Error::InvalidPrecision { .. }));
    model.set(total, 0.0).unwrap();
    assert!(
        error(&model)
            .to_string()
            .contains("`total`: a fit cannot start on a bound")
    );
    model.parameter("odd", Prior::uniform(1.0, 0.0));
    assert!(
        error(&model)
            .to_string()
            .contains("`odd`: the prior uniform(1, 0)")
    );

    let other = converge(&anova(&groups(2.0)).0);
    assert_eq!(
        (other.get(total), other.standard_error(total)),
        (None, None)
    );
    assert!(other.assign_to(&mut shifted_variance(&[1.0]).0).is_err());
}

/// Precisions with gamma priors have gamma posteriors. A model with few readings is integrated by
/// weighing draws, and one with many on its axes.
#[test]
fn integration_gives_the_conjugate_posterior_and_evidence() {
    for (count, is_normal) in [(6, false), (12_000, true)] {
        let (mut model, mut evidence, mut posteriors) = (Model::new(), 0.0, Vec::new());
        let held = model.parameter("held", Prior::flat());
        for seed in [1, 2] {
            let precision = model.parameter(format!("precision {seed}"), Prior::gamma(1.0, 1.0));
            let values = normals(count, seed);
            values
                .iter()
                .for_each(|&value| _ = model.observe(value + 3.0, held, Precision(precision)));
            let (shape, rate) = (
                1.0 + count as f64 / 2.0,
                1.0 + values.iter().map(|value| value * value).sum::<f64>() / 2.0,
            );
            let log_gamma: f64 = (1..=count / 2).map(|factor| (factor as f64).ln()).sum();
            evidence +=
                log_gamma - shape * rate.ln() - count as f64 / 2.0 * std::f64::consts::TAU.ln();
            posteriors.push((precision.index(), shape / rate, shape.sqrt() / rate));
        }
        let (_, design) = Fit::new(&model).hold(held, 3.0).integrate().unwrap();
        assert!(design.is_reliable() && design.effective_draws.is_none() == is_normal);
        assert!(
            (design.log_evidence - evidence).abs() < 0.03,
            "{}",
            design.log_evidence - evidence
        );
        for (index, mean, sd) in posteriors {
            for weighed in [&design.points, &design.draws] {
                let moment = |power| {
                    weighed
                        .iter()
                        .map(|(weight, at)| weight * ((at[index] - mean) / sd).powi(power))
                        .sum::<f64>()
                };
                assert!(
                    moment(1).abs() < 0.06 && (moment(2).sqrt() - 1.0).abs() < 0.05,
                    "{count}: {}, {}",
                    moment(1),
                    moment(2)
                );
            }
        }
    }
}

#[test]
fn an_ascent_that_takes_too_long_ends_the_search() {
    let (model, _) = anova(&groups(2.0));
    let fit = Fit::new(&model).ascent_limit(2);
    let fit = fit.maximise_likelihood().unwrap();
    assert_eq!(fit.convergence(), Convergence::EvaluationLimit);
    assert_eq!(fit.evaluations(), 2);
}

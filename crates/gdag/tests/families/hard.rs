//! Modes that are far away, and ones that do not exist.

use gdag::{Error, Family, Flat, Link, Model, Precision, Sd, Solver, WarmStart};

use crate::models::*;

#[test]
fn the_mode_is_found_for_counts_of_any_size_and_from_any_prior() {
    for count in [0.0_f64, 1.0, 3e6, 1e13] {
        for (mean, sd) in [(0.0, 10.0), (-200.0, 5.0), (900.0, 1.0), (30.0, 1e-3)] {
            let mut model = Model::new();
            let level = model.latent(mean, Sd(sd));
            model.observe_with(count, level, &Family::poisson());
            let mode = Solver::new()
                .posterior(&model)
                .and_then(|own| own.mean(level));
            let (mut below, mut above) = (-1000.0_f64, 700.0);
            for _ in 0..100 {
                let middle = below.midpoint(above);
                *if count - middle.exp() > (middle - mean) / (sd * sd) {
                    &mut below
                } else {
                    &mut above
                } = middle;
            }
            assert_near((count, mean), mode.unwrap(), below, 1e-9);
        }
    }
}

#[test]
fn a_start_from_quite_other_data_does_no_harm() {
    let (mut model, mut solver, mut start) = (Model::new(), Solver::new(), WarmStart::default());
    let level = model.latent(0.0, Flat);
    let reading = model.observe_with(1.0, level, &Family::poisson());
    for count in [1.0, 1e15, 2.0, 1e6] {
        model.set_value(reading, count).unwrap();
        let posterior = solver.posterior_from(&model, &[], &mut start).unwrap();
        assert_near(count, posterior.mean(level).unwrap(), count.ln(), 1e-9);
    }
}

#[test]
fn one_event_in_a_billion_trials_is_no_separation() {
    for link in [Link::Logit, Link::Probit, Link::Cloglog] {
        let mut model = Model::new();
        let level = model.latent(0.0, Flat);
        for successes in [0.0, 0.0, 1.0, 0.0] {
            model.observe_with(successes, level, &Family::binomial(2.5e8).link(link));
        }
        let mode = Solver::new()
            .posterior(&model)
            .unwrap()
            .mean(level)
            .unwrap();
        assert_near(link, link.inverse(mode) * 1e9, 1.0, 1e-8);
    }
}

#[test]
fn a_nearly_exact_prior_is_met_in_double_double() {
    let [tight, exact] = [1e17, f64::INFINITY].map(|precision| {
        let mut model = Model::new();
        let first = model.latent(0.0, Sd(2.0));
        let second = model.latent(first + 1.0, Precision(precision));
        model.observe_with(3.0, first, &Family::poisson());
        model.observe_with(1.0, second, &Family::binomial(1.0));
        Solver::new()
            .posterior(&model)
            .unwrap()
            .log_marginal_likelihood()
    });
    assert_near("the likelihood", tight, exact, 1e-7);
}

#[test]
fn separation_and_levels_of_zeros_are_named() {
    let families = [
        Family::poisson(),
        Family::negative_binomial(2.0),
        Family::tweedie(1.0, 1.5),
        Family::binomial(5.0),
        Family::binomial(5.0).link(Link::Probit),
        Family::binomial(5.0).link(Link::Cloglog),
    ];
    for (family, maximises) in families
        .iter()
        .flat_map(|family| [(family, false), (family, true)])
    {
        let mut model = Model::new();
        let effects = model
            .fixed_effects(["intercept", "fine", "empty"])
            .nodes()
            .to_vec();
        effects
            .iter()
            .filter(|_| maximises)
            .for_each(|&node| model.maximise_over(node));
        let groups: Vec<_> = (0..5).map(|_| model.latent(0.0, Sd(1.0))).collect();
        for row in 0..60 {
            let value = if row % 3 == 2 { 0.0 } else { (row % 4) as f64 };
            model.observe_with(
                value,
                effects[0] + f64::from(row % 3 > 0) * effects[row % 3] + groups[row % 5],
                family,
            );
        }
        let error = Solver::new().posterior(&model).unwrap_err();
        assert!(
            error
                .to_string()
                .starts_with("`empty` has no finite estimate"),
            "{family:?}: {error}"
        );
    }

    let mut model = Model::new();
    let effects = model.fixed_effects(["intercept", "dose"]);
    for dose in [-2.0, -1.0, -0.1, 0.1, 0.5, 3.0] {
        model.observe_with(
            f64::from(dose > 0.0),
            effects.dot(&[1.0, dose]),
            &Family::binomial(1.0),
        );
    }
    let error = Solver::new().posterior(&model).unwrap_err();
    assert!(
        error
            .to_string()
            .starts_with("`dose` has no finite estimate"),
        "{error}"
    );
}

#[test]
fn aliased_effects_are_still_unidentified() {
    let mut model = Model::new();
    let (a, b) = (model.latent(0.0, Flat), model.latent(0.0, Flat));
    for count in [1.0, 4.0] {
        model.observe_with(count, a + b, &Family::poisson());
    }
    assert!(matches!(
        Solver::new().posterior(&model),
        Err(Error::Unidentified { .. })
    ));
}

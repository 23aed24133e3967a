//! Fits that are large enough to take their short cuts, against closed forms.

use std::f64::consts::TAU;

use gdag::{Arithmetic, Estimates, Fit, Flat, Model, Node, Prior, Sd, Solver, Standing};

use crate::{assert_close, mean, normals, sum_of_squares};

const LENGTH: usize = 60_000;

fn fit_watching(model: &Model, nodes: &[Node]) -> Estimates {
    let fit = Fit::new(model).watch(nodes).maximise_likelihood().unwrap();
    assert!(fit.converged(), "{fit}");
    fit
}

/// The model itself can be answered at the estimates, and has the likelihood that they claim.
fn assert_answered(model: &Model, fit: &Estimates, expected: f64) {
    let mut solver = Solver::new();
    let mut posterior = solver.posterior_of(model, fit).unwrap();
    posterior.variances().unwrap();
    assert_eq!(posterior.accuracy().arithmetic, Arithmetic::DoubleDouble);
    for found in [
        fit.log_marginal_likelihood(),
        posterior.log_marginal_likelihood(),
    ] {
        assert!((found - expected).abs() < 1e-3, "{found} is not {expected}");
    }
}

/// The REML likelihood of independent `values` about an unknown mean, at its maximum, and their variance.
fn about_a_mean(values: &[f64]) -> (f64, f64) {
    let (count, freedom) = (values.len() as f64, values.len() as f64 - 1.0);
    let variance = sum_of_squares(values) / freedom;
    (
        -(freedom * ((TAU * variance).ln() + 1.0) + count.ln()) / 2.0,
        variance,
    )
}

#[test]
fn watched_effects_have_the_degrees_of_freedom_of_their_stratum() {
    let (groups, noise) = (normals(20, 1), normals(2 * LENGTH, 2));
    let mut model = Model::new();
    let [between, within] =
        ["between", "within"].map(|name| model.parameter(name, Prior::flat_positive()));
    let (level, mut means) = (model.latent(0.0, Flat), Vec::new());
    for (effect, noise) in groups.iter().zip(noise.chunks(noise.len() / groups.len())) {
        let group = model.latent(0.0, Sd(between));
        noise
            .iter()
            .for_each(|noise| _ = model.observe(effect + noise, level + group, Sd(within)));
        means.push(effect + mean(noise));
    }
    let fit = fit_watching(&model, &[level]);
    // A solver that could evaluate nothing shows that nothing is evaluated.
    let effect = Solver::new()
        .memory_limit(0)
        .effects(&model, &fit, &[2.0 * level + 1.0])
        .unwrap()[0];
    assert_close(effect.mean, 2.0 * mean(&means) + 1.0);
    assert_close(effect.sd, 2.0 * (about_a_mean(&means).1 / 20.0).sqrt());
    assert!(
        (effect.degrees_of_freedom.unwrap() - 19.0).abs() < 0.05,
        "{effect:?}"
    );
}

#[test]
fn noise_that_vanishes_leaves_the_walk_that_was_seen() {
    // Steps that are correlated, as noise would never make them.
    let steps = Vec::from_iter(
        normals(LENGTH + 1, 3)
            .windows(2)
            .map(|pair| 0.1 + pair[0] + 0.3 * pair[1]),
    );
    let mut model = Model::new();
    let [sd, noise] = ["sd", "noise"].map(|name| model.parameter(name, Prior::flat_positive()));
    let (drift, mut walk, mut value) = (model.latent(0.0, Flat), model.latent(0.0, Flat), 0.0);
    model.observe(0.0, 2.0 * walk, Sd(noise));
    for (time, step) in (1..).zip(&steps) {
        (walk, value) = (model.latent(walk, Sd(sd)), value + step);
        model.observe(value, 2.0 * walk + f64::from(time) * drift, Sd(noise));
    }
    let (fit, (likelihood, variance)) = (fit_watching(&model, &[drift]), about_a_mean(&steps));
    assert_eq!(fit.standing(noise), Some(Standing::LowerBound));
    assert_close(2.0 * fit[sd], variance.sqrt());
    assert_answered(&model, &fit, likelihood - 2_f64.ln());
    let effect = Solver::new().effects(&model, &fit, &[drift]).unwrap()[0];
    assert_close(effect.mean, mean(&steps));
    assert_close(effect.sd, (variance / LENGTH as f64).sqrt());
}

#[test]
fn a_walk_that_vanishes_leaves_its_level() {
    // Differences of noise have no slow part at all.
    let values = Vec::from_iter(
        normals(LENGTH + 1, 4)
            .windows(2)
            .map(|pair| 5.0 + pair[0] - 0.5 * pair[1]),
    );
    let mut model = Model::new();
    let [sd, noise] = ["sd", "noise"].map(|name| model.parameter(name, Prior::flat_positive()));
    let start = model.latent(0.0, Flat);
    let mut walk = start;
    for &value in &values {
        model.observe(value, walk, Sd(noise));
        walk = model.latent(walk, Sd(sd));
    }
    let (fit, (likelihood, variance)) = (fit_watching(&model, &[start]), about_a_mean(&values));
    assert_eq!(fit.standing(sd), Some(Standing::LowerBound));
    assert_close(fit[noise], variance.sqrt());
    assert_answered(&model, &fit, likelihood);
}

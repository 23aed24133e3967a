//! Fits against closed forms and dense algebra.

mod large;
mod searches;

use gdag::{
    DualNum, Estimates, Fit, Flat, Model, Parameter, Precision, Prior, Sd, Solver, Standing,
    Variance, seeded,
};
use rand_distr::{Distribution, StandardNormal};

const GROUPS: usize = 12;
const REPLICATES: usize = 5;

fn normals(count: usize, seed: u64) -> Vec<f64> {
    StandardNormal
        .sample_iter(seeded(seed))
        .take(count)
        .collect()
}

fn mean(values: &[f64]) -> f64 {
    values.iter().sum::<f64>() / values.len() as f64
}

fn sum_of_squares(values: &[f64]) -> f64 {
    let centre = mean(values);
    values.iter().map(|value| (value - centre).powi(2)).sum()
}

#[track_caller]
fn assert_close(found: f64, expected: f64) {
    let error = (found / expected - 1.0).abs();
    assert!(error < 1e-3, "found {found}, expected {expected}");
}

#[track_caller]
fn converge(model: &Model) -> Estimates {
    let fit = Fit::new(model).maximise_likelihood().unwrap();
    assert!(fit.converged(), "{fit}");
    fit
}

/// A balanced layout whose group means are scattered about 10 by `spread`, with no noise of their own.
fn groups(spread: f64) -> Vec<Vec<f64>> {
    let group = |(noise, effect): (&[f64], f64)| {
        let shift = 10.0 + spread * effect - mean(noise);
        noise.iter().map(|value| value + shift).collect()
    };
    let noise = normals(GROUPS * REPLICATES, 1);
    noise
        .chunks(REPLICATES)
        .zip(normals(GROUPS, 2))
        .map(group)
        .collect()
}

/// The mean squares between and within groups, each with its degrees of freedom.
fn mean_squares(groups: &[Vec<f64>]) -> [(f64, f64); 2] {
    let means: Vec<f64> = groups.iter().map(|group| mean(group)).collect();
    let between = REPLICATES as f64 * sum_of_squares(&means);
    let within: f64 = groups.iter().map(|group| sum_of_squares(group)).sum();
    [(between, GROUPS - 1), (within, GROUPS * (REPLICATES - 1))]
        .map(|(squares, freedom)| (squares / freedom as f64, freedom as f64))
}

/// One-way analysis of variance, with the variances between and within groups as parameters.
fn anova(groups: &[Vec<f64>]) -> (Model, [Parameter; 2]) {
    let mut model = Model::new();
    let [between, within] =
        ["between", "within"].map(|name| model.parameter(name, Prior::flat_positive()));
    let level = model.latent(0.0, Flat);
    for group in groups {
        let effect = model.latent(0.0, Variance(between));
        for &value in group {
            model.observe(value, level + effect, Variance(within));
        }
    }
    (model, [between, within])
}

#[test]
fn balanced_anova_gives_the_classical_reml_estimates_and_their_covariance() {
    for scale in [1.0, 1e-4, 1e5] {
        let mut groups = groups(2.0);
        groups
            .iter_mut()
            .flatten()
            .for_each(|value| *value *= scale);
        let (model, [between, within]) = anova(&groups);
        let fit = converge(&model);

        let squares = mean_squares(&groups);
        let [(upper, _), (lower, _)] = squares;
        let [upper_variance, lower_variance] =
            squares.map(|(square, freedom)| 2.0 * square * square / freedom);
        let size = REPLICATES as f64;
        assert_close(fit[within], lower);
        assert_close(fit[between], (upper - lower) / size);
        assert_close(fit.standard_error(within).unwrap(), lower_variance.sqrt());
        assert_close(
            fit.standard_error(between).unwrap(),
            (upper_variance + lower_variance).sqrt() / size,
        );
        assert_close(
            fit.covariance(between, within).unwrap(),
            -lower_variance / size,
        );

        let term =
            |(square, freedom): (f64, f64)| freedom * ((std::f64::consts::TAU * square).ln() + 1.0);
        let deviance = term(squares[0]) + term(squares[1]) + (size * GROUPS as f64).ln();
        assert!((fit.log_marginal_likelihood() + deviance / 2.0).abs() < 1e-6);
    }
}

#[test]
fn groups_too_alike_give_a_variance_of_zero_without_a_standard_error() {
    let groups = groups(0.1);
    let pooled = sum_of_squares(&groups.concat()) / (GROUPS * REPLICATES - 1) as f64;
    let (model, [between, within]) = anova(&groups);
    let fit = converge(&model);
    assert!(fit[between] < 1e-6);
    assert_eq!(fit.standing(between), Some(Standing::LowerBound));
    assert_eq!(fit.standard_error(between), None);
    assert_close(fit[within], pooled);
    let freedom = (GROUPS * REPLICATES - 1) as f64;
    assert_close(
        fit.standard_error(within).unwrap(),
        pooled * (2.0 / freedom).sqrt(),
    );
    assert!(fit.to_string().contains("at its lower bound"), "{fit}");
}

#[test]
fn two_variances_that_only_add_have_no_standard_errors() {
    let singles: Vec<Vec<f64>> = normals(40, 3)
        .iter()
        .map(|&value| vec![3.0 * value])
        .collect();
    let (model, [between, within]) = anova(&singles);
    let fit = converge(&model);
    assert_close(
        fit[between] + fit[within],
        sum_of_squares(&singles.concat()) / 39.0,
    );
    assert_eq!(fit.standard_error(between), None);
    assert_eq!(fit.standard_error(within), None);
}

/// The log density, less its constant, of a centred normal vector with a dense covariance.
fn dense_log_density(values: &[f64], covariance: impl Fn(usize, usize) -> f64) -> f64 {
    let indices = 0..values.len();
    let row = |row| {
        indices
            .clone()
            .map(|column| covariance(row, column))
            .collect()
    };
    let mut matrix: Vec<Vec<f64>> = indices.clone().map(row).collect();
    let (mut residuals, mut deviance) = (values.to_vec(), 0.0);
    for pivot in indices {
        let known = matrix[pivot].clone();
        deviance += known[pivot].ln() + residuals[pivot].powi(2) / known[pivot];
        for later in pivot + 1..values.len() {
            let slope = known[later] / known[pivot];
            residuals[later] -= slope * residuals[pivot];
            matrix[later]
                .iter_mut()
                .zip(&known)
                .for_each(|(entry, part)| *entry -= slope * part);
        }
    }
    -0.5 * deviance
}

/// The central difference of `function` in one of its arguments.
fn difference(function: &dyn Fn(&[f64]) -> f64, at: &[f64], index: usize) -> f64 {
    let shifted = |step: f64| {
        let mut values = at.to_vec();
        values[index] += step;
        function(&values)
    };
    (shifted(1e-4) - shifted(-1e-4)) / 2e-4
}

#[test]
fn a_noisy_autoregression_has_the_maximum_and_curvature_of_its_dense_likelihood() {
    let mut state = 0.0;
    let observe = |shocks: &[f64]| {
        state = 0.8 * state + shocks[0];
        5.0 + state + shocks[1]
    };
    let series: Vec<f64> = normals(300, 4).chunks(2).map(observe).collect();

    let mut model = Model::new();
    let level = model.parameter("level", Prior::flat());
    let rho = model.parameter("rho", Prior::uniform(-1.0, 1.0));
    let [sigma, noise] =
        ["sigma", "noise"].map(|name| model.parameter(name, Prior::flat_positive()));
    let stationary = model.derive([rho, sigma], |[rho, sigma]| {
        sigma / (-rho * rho + 1.0).sqrt()
    });
    let mut state = model.latent(0.0, Sd(stationary));
    for &value in &series {
        state = model.latent(rho * state, Sd(sigma));
        model.observe(value, level + state, Sd(noise));
    }
    let fit = converge(&model);

    let dense = |values: &[f64]| {
        let [level, rho, sigma, noise] = values.try_into().unwrap();
        let centred: Vec<f64> = series.iter().map(|value| value - level).collect();
        dense_log_density(&centred, |row, column| {
            let signal =
                sigma * sigma / (1.0 - rho * rho) * f64::powi(rho, row.abs_diff(column) as i32);
            signal + f64::from(row == column) * noise * noise
        })
    };
    for row in model.parameters() {
        let slope = |values: &[f64]| difference(&dense, values, row.index());
        assert!(slope(fit.values()).abs() * fit.standard_error(row).unwrap() < 5e-3);
        for column in model.parameters() {
            let term = |inner: Parameter| {
                -difference(&slope, fit.values(), inner.index())
                    * fit.covariance(inner, column).unwrap()
            };
            let product: f64 = model.parameters().map(term).sum();
            assert!(
                (product - f64::from(row == column)).abs() < 2e-3,
                "{product}"
            );
        }
    }
}

#[test]
fn the_posterior_mode_of_a_precision_is_that_of_its_conjugate_gamma() {
    let values = normals(20, 5);
    let mut model = Model::new();
    let precision = model.parameter("precision", Prior::gamma(3.0, 8.0));
    let level = model.latent(0.0, Flat);
    for &value in &values {
        model.observe(value, level, Precision(precision));
    }
    let fit = Fit::new(&model).maximise_posterior().unwrap();
    let (shape, rate) = (3.0 + 19.0 / 2.0, 8.0 + sum_of_squares(&values) / 2.0);
    assert_close(fit[precision], (shape - 1.0) / rate);
    assert_close(
        fit.standard_error(precision).unwrap(),
        f64::sqrt(shape - 1.0) / rate,
    );

    fit.assign_to(&mut model).unwrap();
    let likelihood = Solver::new()
        .posterior(&model)
        .unwrap()
        .log_marginal_likelihood();
    assert!((fit.log_marginal_likelihood() - likelihood).abs() < 1e-9);
}

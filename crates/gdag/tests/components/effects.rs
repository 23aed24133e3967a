use faer::Mat;
use gdag::components::Effects;
use gdag::{Expression, Model, Sd};

use crate::dense::*;

#[test]
fn fixed_and_independent_effects_down_to_zero_variance() {
    for sd in [1.5, 0.0] {
        let mut model = Model::new();
        let handle = parameter(&mut model, sd);
        let fixed = model.fixed_effects(["intercept", "x"]);
        let groups = Effects::independent(&mut model, "group", 3, Sd(handle)).unwrap();
        let value = |i: usize| groups.of(i % 3) + fixed.dot(&[1.0, i as f64]);
        let covariance = Mat::from_fn(8, 8, |i, j| sd * sd * f64::from(i % 3 == j % 3));
        let design = Mat::from_fn(8, 2, |i, j| (i as f64).powi(j as i32));
        check_values(
            model,
            &(0..8).map(value).collect::<Vec<_>>(),
            &covariance,
            &design,
        );
    }
}

#[test]
fn correlated_effects() {
    let mut model = Model::new();
    let sds = [1.0, 2.0, 0.5];
    let [handles, partials] =
        [sds, [0.6, -0.8, 0.5]].map(|values| values.map(|value| parameter(&mut model, value)));
    let effects = Effects::correlated(&mut model, "group", 2, &handles, &partials).unwrap();
    // The third is 0.6 × −0.8 + 0.5 × 0.8 × 0.6.
    let correlations = faer::mat![[1.0, 0.6, -0.8], [0.6, 1.0, -0.24], [-0.8, -0.24, 1.0]];
    let values: Vec<f64> = model
        .parameters()
        .map(|handle| model.get(handle).unwrap())
        .collect();
    let found = model.values_at(effects.correlations(), &values).unwrap();
    found
        .iter()
        .zip([0.6, -0.8, -0.24])
        .for_each(|(&found, expected)| assert_close(found, expected, 1e-15));

    let covariates = |i: usize| [1.0, i as f64, (i as f64).cos()];
    let design = Mat::from_fn(9, 6, |i, j| {
        covariates(i)[j % 3] * sds[j % 3] * f64::from(i % 2 == j / 3)
    });
    let covariance = &design * identity(2).kron(&correlations) * design.transpose();
    let values: Vec<Expression> = (0..9).map(|i| effects.dot(i % 2, &covariates(i))).collect();
    check_values(model, &values, &covariance, &Mat::zeros(9, 0));
}

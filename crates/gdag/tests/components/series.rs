use faer::{Mat, mat};
use gdag::components::Process;
use gdag::{Coefficient, Model, Sd, Solver};

use crate::dense::*;

/// The covariance of an ARMA series, from its response to one innovation.
fn arma(len: usize, ar: &[f64], ma: &[f64]) -> Matrix {
    let mut response = vec![1.0];
    for t in 1..2000 {
        let earlier: f64 = ar
            .iter()
            .zip(response.iter().rev())
            .map(|(a, b)| a * b)
            .sum();
        response.push(earlier + ma.get(t - 1).unwrap_or(&0.0));
    }
    stationary(len, |lag| {
        response
            .iter()
            .zip(&response[lag..])
            .map(|(a, b)| a * b)
            .sum()
    })
}

#[test]
fn first_order_autoregressions() {
    for rho in [0.8f64, -0.6, 0.0] {
        let mut model = Model::new();
        let handle = parameter(&mut model, rho);
        let regular = Process::ar1(&mut model, 9, handle);
        let steps = [-3, -2, 0, 1, 4, 6, 1 << 40];
        let gappy = Process::ar1_at(&mut model, &steps, handle).unwrap();
        check(
            model.clone(),
            &regular,
            &stationary(9, |lag| rho.powi(lag as i32)),
        );
        check(
            model,
            &gappy,
            &Mat::from_fn(7, 7, |i, j| rho.powf(steps[i].abs_diff(steps[j]) as f64)),
        );
    }
    assert!(Process::ar1_at(&mut Model::new(), &[1, 1], 0.5).is_err());
}

#[test]
fn an_autoregression_from_partial_autocorrelations() {
    // Those of 0.5, −0.3 and 0.2 give these coefficients.
    let covariance = arma(10, &[0.71, -0.43, 0.2], &[]);
    for len in [10, 2] {
        let mut model = Model::new();
        let partials = [0.5, -0.3, 0.2].map(|value| parameter(&mut model, value));
        let process = Process::autoregression(&mut model, len, &partials);
        check(
            model,
            &process,
            &(covariance.submatrix(0, 0, len, len) / covariance[(0, 0)]),
        );
    }
}

#[test]
fn moving_averages() {
    let cases: [(&[f64], &[f64]); 4] = [
        (&[0.6, -0.3], &[0.4, 0.5]),
        (&[], &[-0.9]),
        (&[0.5, 0.1, -0.2], &[]),
        (&[0.7], &[1.5]),
    ];
    for (ar, ma) in cases {
        let mut model = Model::new();
        let [a, b] = [ar, ma].map(|values| {
            values
                .iter()
                .map(|&value| parameter(&mut model, value))
                .collect::<Vec<_>>()
        });
        let process = Process::arma(&mut model, 12, &a, &b);
        check(model, &process, &arma(12, ar, ma));
    }
}

#[test]
fn an_explosive_series_is_refused() {
    let mut model = Model::new();
    let process = Process::arma(&mut model, 5, &[1.2], &[0.3]);
    model.field("x", &process, Sd(1.0)).unwrap();
    let message = Solver::new().posterior(&model).unwrap_err().to_string();
    assert!(message.contains("`x`"), "{message}");
}

#[test]
fn walks_and_seasons() {
    let cases: [(Process, &[f64]); 4] = [
        (Process::random_walk(11, 1), &[1.0]),
        (Process::random_walk(11, 2), &[2.0, -1.0]),
        (Process::random_walk(11, 3), &[3.0, -3.0, 1.0]),
        (Process::seasonal(11, 4).unwrap(), &[-1.0; 3]),
    ];
    for (process, weights) in cases {
        let (covariance, flat) = recurrence(11, weights);
        check_intrinsic(Model::new(), &process, &covariance, &flat);
        assert_eq!(process.starts().count(), weights.len());
        for (start, direction) in process.starts() {
            let mut expected = flat.col(start).to_owned();
            direction
                .iter()
                .for_each(|&(t, value)| expected[t] -= value);
            assert!(expected.norm_max() < 1e-9);
        }
        let rest = flat.subcols(1, weights.len() - 1).to_owned();
        assert!(process.clone().pin([weights.len()]).is_err());
        check_intrinsic(Model::new(), &process.pin([0]).unwrap(), &covariance, &rest);
    }
}

/// The responses of all states to the first, and their covariance given the first.
fn states(len: usize, transition: &Matrix, covariance: &Matrix) -> (Matrix, Matrix) {
    let size = transition.nrows();
    let shift = Mat::from_fn(len, len, |t, s| f64::from(t == s + 1));
    let responses = inverse(&(identity(len * size) - shift.kron(transition)));
    let (first, later) = responses.split_at_col(size);
    (
        first.to_owned(),
        later * identity(len - 1).kron(covariance) * later.transpose(),
    )
}

fn rows(matrix: &Matrix) -> Vec<Vec<Coefficient>> {
    matrix
        .row_iter()
        .map(|row| row.iter().map(|&entry| entry.into()).collect())
        .collect()
}

#[test]
fn dynamic_linear_models() {
    let transition = mat![[0.9, 0.4, 0.0], [0.0, 0.7, 0.0], [0.2, 0.0, -0.5]];
    let initial = mat![[2.0, 0.5, 0.0], [0.5, 1.0, 0.0], [0.0, 0.0, 3.0]];
    let covariances = [
        mat![[1.0, 0.0, 0.3], [0.0, 0.5, -0.2], [0.3, -0.2, 0.8]],
        mat![[0.0, 0.0, 0.0], [0.0, 0.5, 0.0], [0.0, 0.0, 0.8]],
        mat![[1.0, 0.3, 0.0], [0.3, 0.09, 0.0], [0.0, 0.0, 0.8]],
    ];
    for (case, covariance) in covariances.iter().enumerate() {
        let mut model = Model::new();
        let (mut g, mut w) = (rows(&transition), rows(covariance));
        if case < 2 {
            g[0][1] = parameter(&mut model, 0.4).into();
            w[2][2] = parameter(&mut model, 0.8).into();
        }
        let (first, later) = states(5, &transition, covariance);
        let diffuse = Process::dynamic(&mut model, 5, &g, &w, None).unwrap();
        let proper = Process::dynamic(&mut model, 5, &g, &w, Some(&rows(&initial))).unwrap();
        assert_eq!(proper.shape(), [5, 3]);
        check_intrinsic(model.clone(), &diffuse, &later, &first);
        check(
            model,
            &proper,
            &(&first * &initial * first.transpose() + later),
        );
    }
}

#[test]
fn bad_system_matrices_are_refused() {
    let attempt = |covariance: [[f64; 2]; 2]| {
        let mut model = Model::new();
        let unit = [[1.0, 0.0], [0.0, 1.0]];
        let process = Process::dynamic(&mut model, 3, &unit, &covariance, Some(&unit))?;
        model.field("state", &process, Sd(1.0))?;
        Solver::new().posterior(&model).map(|_| ())
    };
    assert!(attempt([[1.0, 0.5], [0.5, 1.0]]).is_ok());
    for bad in [
        [[1.0, 0.5], [0.4, 1.0]],
        [[1.0, 2.0], [2.0, 1.0]],
        [[0.0, 1.0], [1.0, 1.0]],
        [[1.0, 1.0], [1.0, 0.0]],
        [[-1.0, 0.0], [0.0, 1.0]],
    ] {
        assert!(attempt(bad).is_err(), "{bad:?}");
    }
}

#[test]
fn a_long_season_has_the_law_of_a_short_one() {
    let process = Process::seasonal(90, 35).unwrap();
    let (covariance, flat) = recurrence(90, &[-1.0; 34]);
    check_intrinsic(Model::new(), &process, &covariance, &flat);
    let rest = flat.subcols(1, 33).to_owned();
    check_intrinsic(
        Model::new(),
        &process.clone().pin([0]).unwrap(),
        &covariance,
        &rest,
    );
    let next = &process.forecast(&Model::new(), &[90]).unwrap()[0];
    assert_eq!(next.weights, Vec::from_iter((56..90).map(|t| (t, -1.0))));
}

//! Dense algebra on covariances, which shares nothing with the components' rows.

use std::f64::consts::TAU;

use faer::linalg::solvers::DenseSolveCore;
use faer::{Mat, Side};
use gdag::components::Process;
use gdag::{Expression, Model, Parameter, Prior, Sd, Solver};

pub type Matrix = Mat<f64>;

const SCALE: f64 = 1.3;
const NOISE: f64 = 0.7;

pub fn parameter(model: &mut Model, value: f64) -> Parameter {
    let parameter = model.parameter("p", Prior::flat());
    model.set(parameter, value).unwrap();
    parameter
}

pub fn inverse(matrix: &Matrix) -> Matrix {
    matrix.partial_piv_lu().inverse()
}

fn log_determinant(matrix: &Matrix) -> f64 {
    let eigenvalues = matrix.self_adjoint_eigenvalues(Side::Lower).unwrap();
    eigenvalues.iter().map(|value| value.ln()).sum()
}

pub fn identity(len: usize) -> Matrix {
    Mat::identity(len, len)
}

pub fn stationary(len: usize, covariance: impl Fn(usize) -> f64) -> Matrix {
    Mat::from_fn(len, len, |i, j| covariance(i.abs_diff(j)))
}

pub fn pseudo_inverse(matrix: &Matrix) -> Matrix {
    let eigen = matrix.self_adjoint_eigen(Side::Lower).unwrap();
    let reciprocal = |value: f64| if value > 1e-9 { value.recip() } else { 0.0 };
    let len = matrix.nrows();
    let diagonal = Mat::from_fn(len, len, |i, j| {
        if i == j {
            reciprocal(eigen.S()[i])
        } else {
            0.0
        }
    });
    eigen.U() * diagonal * eigen.U().transpose()
}

/// Checks `process`, at the scale of a parameter, against a covariance of unit scale.
pub fn check(model: Model, process: &Process, covariance: &Matrix) {
    check_intrinsic(
        model,
        process,
        covariance,
        &Mat::zeros(covariance.nrows(), 0),
    );
}

/// The same, where the field also has flat multiples of the columns of `flat`.
pub fn check_intrinsic(mut model: Model, process: &Process, covariance: &Matrix, flat: &Matrix) {
    let scale = parameter(&mut model, SCALE);
    let field = model.field("field", process, Sd(scale)).unwrap();
    let values: Vec<Expression> = field.nodes().iter().map(|&node| node.into()).collect();
    check_values(model, &values, &(SCALE * SCALE * covariance), flat);
}

/// Observes each of `values` with noise, and checks the likelihood, its gradient and the posterior.
pub fn check_values(mut model: Model, values: &[Expression], covariance: &Matrix, flat: &Matrix) {
    let len = covariance.nrows();
    assert_eq!(values.len(), len);
    let data = Mat::from_fn(len, 1, |i, _| (1.0 + (i * i) as f64).sin() * 2.0);
    for (i, value) in values.iter().enumerate() {
        model.observe(data[(i, 0)], value, Sd(NOISE));
    }
    let marginal = covariance + NOISE * NOISE * identity(len);
    let (mut projection, mut log_determinant) =
        (inverse(&marginal), self::log_determinant(&marginal));
    if flat.ncols() > 0 {
        let (weighted, information) = (&projection * flat, flat.transpose() * &projection * flat);
        projection -= &weighted * inverse(&information) * weighted.transpose();
        log_determinant += self::log_determinant(&information);
    }
    let misfit = (data.transpose() * &projection * &data)[(0, 0)];
    let likelihood = -((len - flat.ncols()) as f64 * TAU.ln() + log_determinant + misfit) / 2.0;
    let means = &data - NOISE * NOISE * &projection * &data;
    let covariances = NOISE * NOISE * identity(len) - NOISE.powi(4) * &projection;

    let mut solver = Solver::new();
    let mut posterior = solver.posterior(&model).unwrap();
    assert_close(posterior.log_marginal_likelihood(), likelihood, 1e-9);
    for (i, value) in values.iter().enumerate() {
        assert_close(posterior.mean(value).unwrap(), means[(i, 0)], 1e-8);
        for j in [i, (7 * i + 3) % len] {
            assert_close(
                posterior.covariance(value, &values[j]).unwrap(),
                covariances[(i, j)],
                1e-8,
            );
        }
    }
    let gradient = posterior.gradient().unwrap();
    for parameter in model.parameters() {
        let mut at = |shift: f64| {
            let value =
                |other| model.get(other).unwrap() + if other == parameter { shift } else { 0.0 };
            let values: Vec<f64> = model.parameters().map(value).collect();
            solver
                .posterior_at(&model, &values)
                .unwrap()
                .log_marginal_likelihood()
        };
        assert_close(gradient[parameter], (at(1e-5) - at(-1e-5)) / 2e-5, 1e-6);
    }
}

#[track_caller]
pub fn assert_close(found: f64, expected: f64, tolerance: f64) {
    assert!(
        (found - expected).abs() <= tolerance * expected.abs().max(1.0),
        "{found} is not {expected}"
    );
}

/// The covariance of a series with its starts at zero, and what each start adds.
pub fn recurrence(len: usize, weights: &[f64]) -> (Matrix, Matrix) {
    let order = weights.len();
    let rows = Mat::from_fn(len, len, |t, s| match t.checked_sub(s) {
        Some(0) => 1.0,
        Some(lag) if t >= order && lag <= order => -weights[lag - 1],
        _ => 0.0,
    });
    let responses = inverse(&rows);
    let (flat, random) = responses.split_at_col(order);
    (random * random.transpose(), flat.to_owned())
}

/// A triangle with a tail, an island, and a pair.
pub const EDGES: [(usize, usize); 6] = [(0, 1), (1, 2), (2, 0), (2, 4), (4, 2), (6, 5)];
pub const SITES: usize = 7;

pub fn adjacency() -> Matrix {
    Mat::from_fn(SITES, SITES, |a, b| {
        f64::from(EDGES.contains(&(a, b)) || EDGES.contains(&(b, a)))
    })
}

/// `D − ρ A`, with `island` on the diagonal of a site without neighbours.
pub fn laplacian(rho: f64, island: f64) -> Matrix {
    let adjacency = adjacency();
    Mat::from_fn(SITES, SITES, |a, b| match a == b {
        true => adjacency.row(a).sum().max(island),
        false => -rho * adjacency[(a, b)],
    })
}

pub fn points(count: usize) -> Vec<[f64; 2]> {
    (1..=count)
        .map(|i| {
            [
                (i as f64 * 0.754_877_666).fract(),
                (i as f64 * 0.569_840_291).fract(),
            ]
        })
        .collect()
}

/// The Matérn correlation of smoothness `half_integer + ½`.
pub fn matern(points: &[[f64; 2]], half_integer: usize, range: f64) -> Matrix {
    Mat::from_fn(points.len(), points.len(), |i, j| {
        let distance = (points[i][0] - points[j][0]).hypot(points[i][1] - points[j][1]);
        let s = (8.0 * half_integer as f64 + 4.0).sqrt() * distance / range;
        [1.0, 1.0 + s, 1.0 + s + s * s / 3.0][half_integer] * (-s).exp()
    })
}

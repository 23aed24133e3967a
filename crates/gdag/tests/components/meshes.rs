//! Fields on meshes, against finite elements assembled densely and against the Matérn function.

use std::f64::consts::PI;

use faer::Mat;
use gdag::components::Process;
use gdag::mesh::{Mesh, Point, Region, Surface};
use gdag::{Expression, Model, Sd, Solver};

use crate::dense::{Matrix, check, identity, inverse, parameter, stationary};

/// Some of its angles are obtuse, inside and at the rim.
const POINTS: [Point; 7] = [
    [0.0, 0.0],
    [1.0, 0.1],
    [2.1, 0.0],
    [0.1, 1.0],
    [0.9, 0.4],
    [2.0, 1.2],
    [1.1, 1.3],
];
const TRIANGLES: [[usize; 3]; 7] = [
    [0, 1, 4],
    [0, 4, 3],
    [1, 2, 4],
    [2, 5, 4],
    [4, 6, 5],
    [3, 4, 6],
    [0, 2, 1],
];

fn small() -> Mesh {
    Mesh::new(Surface::Plane, &POINTS, TRIANGLES.into()).unwrap()
}

/// The lumped mass, the stiffness by cotangents, and the advection by `drift`.
fn elements(points: [Point; 7], drift: Point) -> [Matrix; 3] {
    let [mut mass, mut stiffness, mut advection] = [0; 3].map(|_| Mat::zeros(7, 7));
    for [a, b, c] in TRIANGLES {
        for [apex, i, j] in [[a, b, c], [b, c, a], [c, a, b]] {
            let [u, v] =
                [i, j].map(|end| [0, 1].map(|axis| points[end][axis] - points[apex][axis]));
            let twice = u[0] * v[1] - u[1] * v[0];
            mass[(apex, apex)] += twice.abs() / 6.0;
            for (row, column, sign) in [(i, i, 1.0), (j, j, 1.0), (i, j, -1.0), (j, i, -1.0)] {
                stiffness[(row, column)] += sign * (u[0] * v[0] + u[1] * v[1]) / twice.abs() / 2.0;
            }
            let flux = drift[0] * (u[1] - v[1]) + drift[1] * (v[0] - u[0]);
            [apex, i, j]
                .into_iter()
                .for_each(|row| advection[(row, apex)] += flux * twice.signum() / 6.0);
        }
    }
    [mass, stiffness, advection]
}

fn covariance(points: [Point; 7], range: f64) -> Matrix {
    let ([mass, stiffness, _], square) = (elements(points, [0.0; 2]), 8.0 / (range * range));
    let smoother = inverse(&(square * &mass + stiffness));
    4.0 * PI * square * &smoother * mass * &smoother
}

#[test]
fn spde_alone_and_in_a_product() {
    let mut model = Model::new();
    let (range, rho) = (parameter(&mut model, 1.7), parameter(&mut model, 0.6));
    let (space, time) = (
        Process::spde(&mut model, &small(), range),
        Process::ar1(&mut model, 3, rho),
    );
    check(model.clone(), &space, &covariance(POINTS, 1.7));
    let times = stationary(3, |lag| 0.6_f64.powi(lag as i32));
    check(
        model.clone(),
        &space.by(&time),
        &covariance(POINTS, 1.7).kron(&times),
    );
    check(
        model,
        &time.by(&space),
        &times.kron(covariance(POINTS, 1.7)),
    );
}

#[test]
fn an_anisotropic_field_is_an_isotropic_one_on_a_squeezed_mesh() {
    for (ratio, angle) in [(3.0_f64, 0.4_f64), (1.0, 0.0)] {
        let mut model = Model::new();
        let range = parameter(&mut model, 1.7);
        let stretch = [(2.0 * angle).cos(), (2.0 * angle).sin()]
            .map(|own| parameter(&mut model, ratio.ln() * own));
        let process = Process::anisotropic_spde(&mut model, &small(), range, stretch);
        let (sine, cosine) = angle.sin_cos();
        let squeeze = |[x, y]: Point| {
            [
                (cosine * x + sine * y) / ratio.sqrt(),
                (cosine * y - sine * x) * ratio.sqrt(),
            ]
        };
        check(model, &process, &covariance(POINTS.map(squeeze), 1.7));
    }
}

/// `s K₁(s)`, by the trapezoidal rule on an integral for `K₁`.
fn matern(distance: f64, range: f64) -> f64 {
    let scaled = 8.0_f64.sqrt() * distance / range;
    let integrand = |step: i32| (f64::from(step) / 20.0).cosh();
    let sum: f64 = (-300..300)
        .map(integrand)
        .map(|own| own * (-scaled * own).exp())
        .sum();
    if distance == 0.0 {
        1.0
    } else {
        scaled * sum / 40.0
    }
}

/// The prior covariances of `process` between the first of `points` and each.
fn covariances(mut model: Model, process: &Process, mesh: &Mesh, points: &[Point]) -> Vec<f64> {
    let field = model.field("field", process, Sd(1.0)).unwrap();
    let last = field.nodes().len() - mesh.vertices();
    let at = |point| -> Expression {
        let weights = mesh.locate(point).unwrap().weights;
        weights
            .iter()
            .map(|&(vertex, weight)| weight * field[last + vertex])
            .sum()
    };
    let mut solver = Solver::new();
    let mut posterior = solver.posterior(&model).unwrap();
    points
        .iter()
        .map(|&point| posterior.covariance(at(points[0]), at(point)).unwrap())
        .collect()
}

#[test]
fn on_a_fine_mesh_the_covariance_is_materns_even_at_the_regions_edge() {
    // On the sphere, a degree along a meridian is the unit.
    let sphere = Surface::Sphere { radius: 180.0 / PI };
    let near = [[0.0, 0.0], [0.0, 30.0], [20.0, 14.0]];
    let far = [[0.0, 0.0], [120.0, 60.0], [-120.0, -60.0]];
    for (surface, corners, range) in [
        (Surface::Plane, near, 10.0),
        (sphere, near, 10.0),
        (sphere, far, 25.0),
    ] {
        let mesh = Region::around(surface, &corners)
            .unwrap()
            .mesh(range / 12.0)
            .unwrap();
        let mut model = Model::new();
        let process = Process::spde(&mut model, &mesh, range);
        let points = [0.0, 0.2, 0.5, 1.0, 2.0].map(|share| [0.0, share * range]);
        for (found, point) in covariances(model, &process, &mesh, &points)
            .into_iter()
            .zip(points)
        {
            let expected = matern(point[1], range);
            assert!(
                (found - expected).abs() < 0.04,
                "{surface:?}: {found} at {point:?} is not {expected}"
            );
        }
    }
}

#[test]
fn nothing_leaks_across_land() {
    let bay = [
        [0.0, 0.0],
        [6.0, 0.0],
        [6.0, 2.1],
        [0.0, 2.1],
        [0.0, 1.1],
        [5.0, 1.1],
        [5.0, 1.0],
        [0.0, 1.0],
    ];
    let mesh = Region::within(Surface::Plane, &[bay.into()])
        .unwrap()
        .mesh(0.1)
        .unwrap();
    let mut model = Model::new();
    let process = Process::spde(&mut model, &mesh, 1.0);
    let found = covariances(
        model,
        &process,
        &mesh,
        &[[1.0, 0.9], [1.3, 0.9], [1.0, 1.2]],
    );
    assert!(
        found[1] > 0.6 * found[0] && found[2].abs() < 1e-6,
        "{found:?}"
    );
}

#[test]
fn a_diffusion_is_its_state_space_model_and_is_stationary_without_drift() {
    let (range, duration) = (1.7, 2.5_f64);
    for drift in [None, Some([0.2, -0.1])] {
        let [mass, stiffness, advection] = elements(POINTS, drift.unwrap_or_default());
        let (operator, spread) = (&mass + range * range / 8.0 * stiffness, inverse(&mass));
        let tau =
            (1.0 - (1.0 + 2.0 * duration).ln() / (2.0 * duration)) * 2.0 / (PI * range * range);
        let step = inverse(&(identity(7) + &spread * (&operator / duration + advection)));
        let noise = &step * inverse(&(tau * duration / 2.0 * &operator)) * step.transpose();
        let first = inverse(
            &(tau
                * &operator
                * &spread
                * (&mass + &operator / (2.0 * duration))
                * &spread
                * &operator),
        );
        let mut own = vec![first];
        (0..2).for_each(|time| own.push(&step * &own[time] * step.transpose() + &noise));
        assert_eq!((&own[2] - &own[0]).norm_max() < 1e-12, drift.is_none());
        let block = |later: usize, earlier: usize| {
            (earlier..later).fold(own[earlier].clone(), |block, _| &step * block)
        };
        let whole = Mat::from_fn(21, 21, |i, j| {
            block(i.max(j) / 7, i.min(j) / 7)[(i.max(j) % 7, i.min(j) % 7)]
        });

        let mut model = Model::new();
        let scales = [range, duration].map(|value| parameter(&mut model, value));
        let drift = drift.map(|drift| drift.map(|value| parameter(&mut model, value).into()));
        let process = Process::diffusion(&mut model, &small(), 3, scales, drift).unwrap();
        check(model, &process, &whole);
    }
}

#[test]
fn a_diffusion_has_a_variance_of_one_however_quickly_it_fades() {
    let mesh = Region::around(Surface::Plane, &[[0.0, 0.0], [3.0, 0.0], [1.0, 3.0]])
        .unwrap()
        .mesh(0.12)
        .unwrap();
    for duration in [0.3, 5.0] {
        let mut model = Model::new();
        let process = Process::diffusion(&mut model, &mesh, 2, [1.2, duration], None).unwrap();
        let variance = covariances(model, &process, &mesh, &[[1.2, 1.2]])[0];
        assert!((variance - 1.0).abs() < 0.05, "{variance}");
    }
}

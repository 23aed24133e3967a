//! Splines and BYM2, against their definitions.

use faer::Mat;
use gdag::Model;
use gdag::components::{Neighbours, Process, Spline};

use crate::dense::{
    EDGES, Matrix, SITES, assert_close, check, check_intrinsic, identity, laplacian, parameter,
    pseudo_inverse, stationary,
};

const VALUES: [f64; 8] = [2.0, 2.4, 3.9, 3.9, 5.0, 8.5, 9.0, 12.0];

/// Takes the values at the knots to their deviations from the mean over [`VALUES`].
fn centring(knots: &[f64]) -> Matrix {
    let share =
        |knot: usize| VALUES.iter().filter(|&&value| value == knots[knot]).count() as f64 / 8.0;
    Mat::from_fn(knots.len(), knots.len(), |i, j| {
        f64::from(i == j) - share(j)
    })
}

#[test]
fn a_smooth_is_integrated_brownian_motion_and_a_flat_line_centred() {
    let spline = Spline::new(&VALUES, 40, None).unwrap();
    let (process, centring) = (Process::smooth(&spline), centring(spline.knots()));
    let time = |knot: usize| (spline.knots()[knot] - 2.0) / 10.0;
    let motion = Mat::from_fn(7, 7, |i, j| {
        420.0 * time(i.min(j)).powi(2) * (3.0 * time(i.max(j)) - time(i.min(j))) / 6.0
    });
    let line = &centring * Mat::from_fn(7, 1, |knot, _| time(knot));
    let line = &line / line[(0, 0)];
    for (knot, value) in process.starts().next().unwrap().1 {
        assert_close(value, line[(knot, 0)], 1e-12);
    }
    check_intrinsic(
        Model::new(),
        &process,
        &(&centring * motion * centring.transpose()),
        &line,
    );
}

#[test]
fn a_cyclic_smooth_has_bernoullis_polynomial_for_its_covariance() {
    let spline = Spline::new(&VALUES, 40, Some(13.0)).unwrap();
    let (knots, centring) = (spline.knots(), centring(spline.knots()));
    let cycle = Mat::from_fn(7, 7, |i, j| {
        let lag = (knots[i] - knots[j]).abs() / 13.0;
        1.0 - 30.0 * (lag * (1.0 - lag)).powi(2)
    });
    check(
        Model::new(),
        &Process::smooth(&spline),
        &(&centring * cycle * centring.transpose()),
    );
}

#[test]
fn a_spline_interpolates_smoothly_and_goes_on_straight_or_round() {
    let values = Vec::from_iter((0..500).map(|step| (f64::from(step) / 200.0).powi(2)));
    let at = |spline: &Spline, function: fn(f64) -> f64, value: f64| -> f64 {
        spline
            .weights(value)
            .iter()
            .map(|&(knot, weight)| weight * function(spline.knots()[knot]))
            .sum()
    };
    let [open, closed] =
        [None, Some(std::f64::consts::TAU)].map(|period| Spline::new(&values, 40, period).unwrap());
    for value in (-100..200).map(|step| f64::from(step) / 17.0) {
        assert_close(
            at(&open, |x| 3.0 - 2.0 * x, value),
            3.0 - 2.0 * value,
            1e-11,
        );
        assert_close(at(&closed, f64::cos, value), value.cos(), 3e-4);
    }
    assert!(Spline::new(&[1.0, 2.0, 2.0], 9, None).is_err());
}

/// Besag's covariance, scaled in each piece, with 1 for the island.
fn scaled() -> Matrix {
    let besag = pseudo_inverse(&laplacian(1.0, 0.0));
    let scale = |site: usize| {
        let piece: &[usize] = if site < 5 { &[0, 1, 2, 4] } else { &[5, 6] };
        piece
            .iter()
            .map(|&own| besag[(own, own)])
            .product::<f64>()
            .powf(1.0 / piece.len() as f64)
    };
    Mat::from_fn(SITES, SITES, |i, j| {
        if (i, j) == (3, 3) {
            1.0
        } else {
            besag[(i, j)] / scale(i)
        }
    })
}

#[test]
fn bym2_alone_and_in_a_product() {
    let mut model = Model::new();
    let (phi, rho) = (parameter(&mut model, 0.7), parameter(&mut model, -0.4));
    let regions = Process::bym2(&mut model, &Neighbours::new(SITES, EDGES).unwrap(), phi).unwrap();
    let (time, covariance) = (
        Process::ar1(&mut model, 3, rho),
        0.7 * scaled() + 0.3 * identity(SITES),
    );
    check(model.clone(), &regions, &covariance);
    check(
        model,
        &regions.by(&time),
        &covariance.kron(stationary(3, |lag| (-0.4_f64).powi(lag as i32))),
    );
}

#[test]
fn the_prior_of_phi_is_exponential_in_the_distance_that_eigenvalues_give() {
    let prior =
        Process::bym2_prior(&Neighbours::new(SITES, EDGES).unwrap(), 0.5, 2.0 / 3.0).unwrap();
    let eigenvalues = scaled()
        .self_adjoint_eigenvalues(faer::Side::Lower)
        .unwrap();
    let distance = |phi: f64| {
        eigenvalues
            .iter()
            .map(|own| phi * (own - 1.0) - (phi * (own - 1.0)).ln_1p())
            .sum::<f64>()
            .sqrt()
    };
    let rate = 3.0_f64.ln() / distance(0.5);
    for phi in [1e-3, 0.1, 0.5, 0.9, 0.999] {
        let slope = (distance(phi + 1e-6) - distance(phi - 1e-6)) / 2e-6;
        assert_close(
            prior.log_density(phi),
            (rate * slope).ln() - rate * distance(phi),
            5e-3,
        );
    }
}

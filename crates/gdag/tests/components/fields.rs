use faer::Mat;
use gdag::components::{Correlation, Lag, Matern, Neighbours, Process, Readings, Smoothness};
use gdag::{Flat, Model, Sd, Solver};

use crate::dense::*;

fn graph() -> Neighbours {
    Neighbours::new(SITES, EDGES).unwrap()
}

/// The filter `I + Σ lags[k] B^(k+1)` on `times` layers.
fn filter(times: usize, sites: usize, lags: &[Matrix]) -> Matrix {
    let shifted = |(k, lag): (usize, &Matrix)| {
        Mat::from_fn(times, times, |t, s| f64::from(t == s + k + 1)).kron(lag)
    };
    lags.iter()
        .enumerate()
        .map(shifted)
        .fold(identity(times * sites), |sum, term| sum + term)
}

fn averaging(weights: &Matrix) -> Matrix {
    Mat::from_fn(weights.nrows(), weights.ncols(), |a, b| {
        weights[(a, b)] / weights.row(a).sum().max(1.0)
    })
}

#[test]
fn besag_with_an_island_and_two_pieces() {
    check(
        Model::new(),
        &Process::besag(&graph()).unwrap(),
        &pseudo_inverse(&laplacian(1.0, 0.0)),
    );
    check(
        Model::new(),
        &Process::besag(&Neighbours::new(2, []).unwrap()).unwrap(),
        &Mat::zeros(2, 2),
    );
}

#[test]
fn the_prior_of_an_undirected_field_keeps_its_rows() {
    let mut model = Model::new();
    let field = model
        .field("u", &Process::besag(&graph()).unwrap(), Sd(1.0))
        .unwrap();
    model.observe(3.0, field[0], Sd(1.0));
    let (prior, mut solver) = (model.prior(), Solver::new());
    let mut posterior = solver.posterior(&prior).unwrap();
    assert_close(posterior.log_marginal_likelihood(), 0.0, 1e-12);
    assert_close(posterior.variance(field[5]).unwrap(), 0.25, 1e-12);
    assert!(model.simulate(&mut gdag::seeded(1)).is_err());
}

#[test]
fn proper_conditional_autoregressions() {
    for rho in [0.9, 0.0, -0.7] {
        let mut model = Model::new();
        let handle = parameter(&mut model, rho);
        let process = Process::car(&mut model, &graph(), handle);
        check(model, &process, &inverse(&laplacian(rho, 1.0)));
    }
}

#[test]
fn a_precision_of_ones_own() {
    let entries = |matrix: &Matrix, keep: fn(usize, usize) -> bool| {
        let all = (0..SITES).flat_map(|i| (0..SITES).map(move |j| (i, j, matrix[(i, j)])));
        all.filter(|&(i, j, value)| value != 0.0 && keep(i, j))
            .collect::<Vec<_>>()
    };
    let precision = laplacian(0.8, 2.0);
    for keep in [|_, _| true, |i, j| i <= j, |i, j| i >= j] {
        check(
            Model::new(),
            &Process::from_precision(SITES, entries(&precision, keep)).unwrap(),
            &inverse(&precision),
        );
    }
    for bad in [
        entries(&(0.1 * laplacian(1.0, 1.0)), |_, _| true),
        entries(&precision, |i, j| (i, j) != (0, 1)),
        vec![(0, SITES, 1.0)],
        vec![],
    ] {
        assert!(Process::from_precision(SITES, bad).is_err());
    }
}

#[test]
fn star_on_a_masked_lattice() {
    let cells = [
        [0, 0],
        [1, 0],
        [2, 0],
        [0, 1],
        [2, 1],
        [1, 2],
        [2, 2],
        [7, 7],
    ];
    let weight =
        |a: usize, b: usize| match [0, 1].map(|axis| i64::abs(cells[a][axis] - cells[b][axis])) {
            [0, 0] => 4.0,
            [0, 1] | [1, 0] => 2.0,
            [1, 1] => 1.0,
            _ => 0.0,
        };
    let responses = inverse(&filter(
        3,
        8,
        &[-0.9 * averaging(&Mat::from_fn(8, 8, weight))],
    ));
    let mut model = Model::new();
    let process = Process::star(3, &cells, parameter(&mut model, 0.9)).unwrap();
    check(model, &process, &(&responses * responses.transpose()));
    assert_eq!(
        Neighbours::lattice(&cells),
        Neighbours::new(8, [(0, 1), (1, 2), (0, 3), (2, 4), (4, 6), (5, 6)])
    );
}

#[test]
fn starma_on_a_graph() {
    let mut model = Model::new();
    let mut lag = |own: f64, around: f64| {
        let lag = Lag::new(parameter(&mut model, own), parameter(&mut model, around));
        (
            lag,
            own * identity(SITES) + around * averaging(&adjacency()),
        )
    };
    let (first, second, average) = (lag(0.4, 0.3), lag(-0.2, 0.1), lag(0.5, -0.3));
    let process = Process::starma(4, &graph(), &[first.0, second.0], &[average.0]);
    let responses =
        inverse(&filter(4, SITES, &[-first.1, -second.1])) * filter(4, SITES, &[average.1]);
    check(model, &process, &(&responses * responses.transpose()));
}

#[test]
fn a_matern_field_with_all_its_neighbours_is_exact() {
    let mut points = points(12);
    points.extend([points[3], [0.5, 0.5], [0.5, 0.501]]);
    for (k, smoothness) in [
        Smoothness::Half,
        Smoothness::ThreeHalves,
        Smoothness::FiveHalves,
    ]
    .into_iter()
    .enumerate()
    {
        let mut model = Model::new();
        let range = parameter(&mut model, 0.8);
        let process = Process::matern_with(
            &mut model,
            &points,
            range,
            Matern {
                smoothness,
                neighbours: 15,
            },
        )
        .unwrap();
        check(model, &process, &matern(&points, k, 0.8));
    }
}

#[test]
fn a_stretched_matern_field_is_a_plain_one_in_other_coordinates() {
    let (points, mut model) = (points(12), Model::new());
    // The longest range is along the diagonal, and is e^0.6 times the shortest.
    let moved = points
        .iter()
        .map(|[x, y]| [(x + y) * (-0.3_f64).exp(), (x - y) * 0.3_f64.exp()]);
    let correlation = Correlation::from(0.8).stretch([0.0, 0.6]);
    let process = Process::matern(&mut model, &points, correlation).unwrap();
    check(
        model,
        &process,
        &matern(&Vec::from_iter(moved), 1, 0.8 * 2_f64.sqrt()),
    );
}

#[test]
fn readings_with_all_their_neighbours_have_the_field_s_likelihood_and_gradient() {
    let mut points = points(21);
    points.push(points[3]);
    let column = |value: fn(f64) -> f64| Vec::from_iter((0..22).map(|row| value(f64::from(row))));
    let (values, slope, noise) = (
        column(|i| (i * i).sin()),
        column(f64::cos),
        column(|i| 1.0 + i / 9.0),
    );
    let choices = Matern {
        neighbours: 30,
        ..Matern::default()
    };
    let answer = |is_collapsed: bool, at: [f64; 6]| {
        let mut model = Model::new();
        let all = at.map(|value| parameter(&mut model, value));
        let [sd, noise_sd, range, smoothness, along, across] = all;
        let correlation = Correlation::from(range)
            .smoothness(smoothness)
            .stretch([along, across]);
        let effect = model.latent(0.0, Flat);
        if is_collapsed {
            let covariates = &[(effect, slope.clone())];
            let readings = Readings {
                points: &points,
                values: &values,
                covariates,
                noise: &noise,
            };
            choices
                .observe(
                    &mut model,
                    readings,
                    correlation,
                    [sd.into(), noise_sd.into()],
                )
                .unwrap();
        } else {
            let process = Process::matern_with(&mut model, &points, correlation, choices).unwrap();
            let field = model.field("x", &process, Sd(sd)).unwrap();
            for row in 0..22 {
                model.observe(
                    values[row],
                    slope[row] * effect + field[row],
                    Sd(noise[row] * noise_sd),
                );
            }
        }
        let mut solver = Solver::new();
        let mut posterior = solver.posterior(&model).unwrap();
        let gradient = posterior.gradient().unwrap();
        (
            posterior.log_marginal_likelihood(),
            all.map(|own| gradient[own]),
        )
    };
    let at = [0.9, 0.3, 0.7, 0.8, 0.2, 0.4];
    let (whole, collapsed) = (answer(false, at), answer(true, at));
    assert_close(collapsed.0, whole.0, 1e-5);
    for index in 0..6 {
        let moved = |step: f64| {
            answer(
                false,
                std::array::from_fn(|own| at[own] + step * f64::from(own == index)),
            )
            .0
        };
        let difference = (moved(1e-3) - moved(-1e-3)) / 2e-3;
        assert_close(whole.1[index], difference, 1e-3);
        assert_close(collapsed.1[index], difference, 1e-3);
    }
}

#[test]
fn a_matern_field_may_lie_on_a_line() {
    let places = [0.3, 2.0, 0.1, 1.1, 0.7];
    let mut model = Model::new();
    let process = Process::matern(&mut model, &places.map(|x| [x]), 0.8).unwrap();
    check(model, &process, &matern(&places.map(|x| [x, 0.0]), 1, 0.8));
}

#[test]
fn a_matern_field_is_close_to_exact_in_any_order_and_with_points_that_nearly_coincide() {
    let mut points = points(400);
    points.extend([[0.5, 0.5], [0.5, 0.5 + 1e-7], [0.5 + 1e-7, 0.5]]);
    let exact = matern(&points, 1, 0.4);
    let covariances = |reversed: bool| {
        let place = |i: usize| if reversed { points.len() - 1 - i } else { i };
        let (mut model, mut solver) = (Model::new(), Solver::new());
        let listed: Vec<_> = (0..points.len()).map(|i| points[place(i)]).collect();
        let process = Process::matern(&mut model, &listed, 0.4).unwrap();
        let field = model.field("x", &process, Sd(1.0)).unwrap();
        let mut posterior = solver.posterior(&model).unwrap();
        (0..points.len())
            .step_by(6)
            .map(|i| {
                posterior
                    .covariance(field[place(400)], field[place(i)])
                    .unwrap()
            })
            .collect::<Vec<_>>()
    };
    let found = covariances(false);
    assert_eq!(found, covariances(true));
    found
        .iter()
        .enumerate()
        .for_each(|(i, &covariance)| assert_close(covariance, exact[(400, 6 * i)], 0.03));
}

#[test]
fn points_to_predict_leave_the_likelihood_as_it_is() {
    // A grid is full of ties among neighbours.
    let mut all: Vec<_> = (0..100)
        .map(|cell| [cell % 10, cell / 10].map(|step| f64::from(step) / 8.0))
        .collect();
    all.extend(points(150));
    let likelihood = |count: usize| {
        let mut model = Model::new();
        let process = Process::matern_predicting(
            &mut model,
            &all[..count],
            |point| point >= 100,
            0.7,
            Matern::default(),
        )
        .unwrap();
        let field = model.field("x", &process, Sd(1.0)).unwrap();
        for point in 0..100 {
            model.observe((point as f64).sin(), field[point], Sd(0.3));
        }
        Solver::new()
            .posterior(&model)
            .unwrap()
            .log_marginal_likelihood()
    };
    assert_close(likelihood(250), likelihood(100), 1e-9);
}

use faer::Mat;
use gdag::components::{Neighbours, Process};
use gdag::{Error, Model, Sd};

use crate::dense::*;

/// One process of each form, with its covariance.
fn proper(model: &mut Model) -> Vec<(Process, Matrix)> {
    let graph = Neighbours::new(SITES, EDGES).unwrap();
    let [rho, range, theta] = [0.6, 0.9, 0.4].map(|value| parameter(model, value));
    let unit = [[1.0, 0.0], [0.0, 1.0]];
    let lagged = Process::dynamic(
        model,
        2,
        &[[0.0, 0.0], [1.0, 0.0]],
        &[[1.0, 0.0], [0.0, 0.0]],
        Some(&unit),
    );
    vec![
        (Process::independent(2), identity(2)),
        (
            Process::ar1(model, 3, rho),
            stationary(3, |lag| 0.6f64.powi(lag as i32)),
        ),
        (
            Process::arma(model, 3, &[0.0; 0], &[theta]),
            stationary(3, |lag| [1.16, 0.4, 0.0][lag]),
        ),
        (
            lagged.unwrap(),
            stationary(4, |lag| f64::from(lag % 3 == 0)),
        ),
        (
            Process::matern(model, &points(4), range).unwrap(),
            matern(&points(4), 1, 0.9),
        ),
        (
            Process::besag(&graph).unwrap(),
            pseudo_inverse(&laplacian(1.0, 0.0)),
        ),
        (
            Process::car(model, &graph, rho),
            inverse(&laplacian(0.6, 1.0)),
        ),
    ]
}

#[test]
fn any_two_processes_multiply() {
    let mut model = Model::new();
    let all = proper(&mut model);
    for (a, b) in all.iter().flat_map(|a| all.iter().map(move |b| (a, b))) {
        check(model.clone(), &a.0.by(&b.0), &a.1.kron(&b.1));
    }
}

#[test]
fn so_do_three_intrinsic_fields_and_five_series() {
    let path = Process::besag(&Neighbours::new(3, [(0, 1), (1, 2)]).unwrap()).unwrap();
    let covariance = pseudo_inverse(&faer::mat![
        [1.0, -1.0, 0.0],
        [-1.0, 2.0, -1.0],
        [0.0, -1.0, 1.0]
    ]);
    let mut model = Model::new();
    let (besag, middle) = proper(&mut model).swap_remove(5);
    check(
        model,
        &path.by(&besag).by(&path),
        &covariance.kron(&middle).kron(&covariance),
    );

    let (mut model, mut product, mut covariance) =
        (Model::new(), Process::independent(1), identity(1));
    for rho in [0.1, 0.3, -0.5, 0.7, 0.4] {
        let handle = parameter(&mut model, rho);
        product = product.by(&Process::ar1(&mut model, 2, handle));
        covariance = covariance.kron(stationary(2, |lag| rho.powi(lag as i32)));
    }
    check(model, &product, &covariance);
}

#[test]
fn a_walk_has_a_flat_start_at_each_position_of_another_process() {
    let mut model = Model::new();
    let all = proper(&mut model);
    let (walk, start) = recurrence(4, &[2.0, -1.0]);
    for (other, covariance) in [&all[1], &all[4], &all[6]] {
        let product = Process::random_walk(4, 2).by(other);
        let flat = start.kron(identity(covariance.nrows()));
        check_intrinsic(model.clone(), &product, &walk.kron(covariance), &flat);
        check_intrinsic(
            model.clone(),
            &product,
            &walk.kron(covariance),
            &directions(&product),
        );
        let pinned = product.pin([1]).unwrap();
        check_intrinsic(
            model.clone(),
            &pinned,
            &walk.kron(covariance),
            &directions(&pinned),
        );
    }
    // On a Besag field the starts are flat within its subspace, of which this is an orthonormal basis.
    let eigen = all[5].1.self_adjoint_eigen(faer::Side::Lower).unwrap();
    let flat = start.kron(eigen.U().subcols(3, SITES - 3));
    check_intrinsic(
        model,
        &Process::random_walk(4, 2).by(&all[5].0),
        &walk.kron(&all[5].1),
        &flat,
    );
}

#[test]
fn a_product_of_a_walk_and_a_season_lists_its_starts() {
    let product = Process::random_walk(4, 1).by(&Process::seasonal(5, 3).unwrap());
    let covariance = recurrence(4, &[1.0]).0.kron(recurrence(5, &[-1.0; 2]).0);
    assert_eq!(product.starts().count(), 5 + 3 * 2);
    check_intrinsic(Model::new(), &product, &covariance, &directions(&product));
}

fn directions(process: &Process) -> Matrix {
    let starts: Vec<_> = process.starts().collect();
    let entry = |i: usize, j: usize| {
        starts[j]
            .1
            .iter()
            .filter(|entry| entry.0 == i)
            .map(|entry| entry.1)
            .sum()
    };
    Mat::from_fn(process.shape().iter().product(), starts.len(), entry)
}

#[test]
fn an_enormous_product_is_refused_at_once() {
    let axis = Process::random_walk(1 << 30, 1);
    let outcome = Model::new().field("x", &axis.by(&axis).by(&axis), Sd(1.0));
    assert!(matches!(outcome, Err(Error::OutOfMemory { .. })));
}

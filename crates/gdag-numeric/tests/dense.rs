//! The back end and the stand-alone solver against dense algebra.

use faer::linalg::solvers::DenseSolveCore;
use faer::sparse::{SparseColMat, Triplet};
use faer::{Mat, Side};
use gdag_numeric::{Cholesky, Error, Native, Settings};
use gdag_tests::backend::{cases, random_matrix, side};
use gdag_tests::with_threads;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

fn lower_triangle(matrix: &Mat<f64>) -> SparseColMat<usize, f64> {
    let entries =
        (0..matrix.nrows()).flat_map(|i| (0..=i).map(move |j| Triplet::new(i, j, matrix[(i, j)])));
    let entries: Vec<_> = entries.filter(|entry| entry.val != 0.0).collect();
    SparseColMat::try_new_from_triplets(matrix.nrows(), matrix.nrows(), &entries).unwrap()
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 60, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn the_stand_alone_solver_agrees_with_dense_algebra(seed: u64, size in 1..200usize, reach in 1..200usize) {
        let (_, matrix) = random_matrix(seed, size, reach, 0);
        let mut cholesky = Cholesky::new(lower_triangle(&(&matrix * 3.0)).as_ref(), &Settings::default()).unwrap();
        prop_assert!(cholesky.refactorise(lower_triangle(&-&matrix).as_ref()).is_err());
        cholesky.refactorise(lower_triangle(&matrix).as_ref()).unwrap();
        let (lower, old) = (cholesky.lower().unwrap().to_dense(), cholesky.order().old_of_new());
        let permuted = Mat::from_fn(size, size, |i, j| matrix[(old[i] as usize, old[j] as usize)]);
        prop_assert!((&lower - permuted.llt(Side::Lower).unwrap().L()).norm_max() < 1e-12);

        let mut solutions = Mat::from_fn(size, 11, side);
        cholesky.solve(solutions.as_mut()).unwrap();
        prop_assert!((&matrix * solutions - Mat::from_fn(size, 11, side)).norm_max() < 1e-11);

        let mut halves = Mat::from_fn(size, 11, side);
        cholesky.solve_lower(halves.as_mut()).unwrap();
        prop_assert!((&lower * &halves - Mat::from_fn(size, 11, |i, j| side(old[i] as usize, j))).norm_max() < 1e-11);
        cholesky.solve_upper(halves.as_mut()).unwrap();
        prop_assert!((&matrix * halves - Mat::from_fn(size, 11, side)).norm_max() < 1e-11);

        let (inverse, selected) = (matrix.partial_piv_lu().inverse(), cholesky.selected_inverse().unwrap());
        prop_assert_eq!(selected.row_idx().to_vec(), lower_triangle(&matrix).row_idx().to_vec());
        prop_assert!(selected.triplet_iter().all(|entry| (entry.val - inverse[(entry.row, entry.col)]).abs() < 1e-12));
    }
}

#[test]
fn the_native_back_end_agrees_with_dense_algebra_at_any_thread_count() {
    for case in cases() {
        let alone = with_threads(1, || case.check(&Native));
        for threads in [2, 7] {
            let shared = with_threads(threads, || case.answers(&Native));
            assert!(shared == alone, "{threads} threads change bits in {case:?}");
        }
    }
}

#[test]
fn the_stand_alone_solver_refuses_what_it_cannot_do() {
    let new = |matrix| Cholesky::new(lower_triangle(&matrix).as_ref(), &Settings::default());
    assert_eq!(
        new(faer::mat![[1.0, 0.0], [0.0, -1.0]]).err(),
        Some(Error::NotPositiveDefinite { column: 1 })
    );
    let mut diagonal = new(Mat::identity(2, 2)).unwrap();
    assert_eq!(
        diagonal.solve(Mat::zeros(3, 1).as_mut()),
        Err(Error::WrongSize {
            rows: 3,
            expected: 2
        })
    );
    let full = lower_triangle(&faer::mat![[2.0, 1.0], [1.0, 2.0]]);
    assert_eq!(
        diagonal.refactorise(full.as_ref()).err(),
        Some(Error::NewEntry { row: 1, column: 0 })
    );
    assert_eq!(diagonal.log_determinant(), 0.0, "the old factor remains");

    let indefinite = lower_triangle(&faer::mat![[1.0, 0.0], [0.0, f64::NAN]]);
    assert!(diagonal.refactorise(indefinite.as_ref()).is_err());
    assert!(diagonal.log_determinant().is_nan());
    assert_eq!(
        diagonal.solve(Mat::zeros(2, 1).as_mut()),
        Err(Error::NoFactor)
    );
    assert_eq!(diagonal.lower().err(), Some(Error::NoFactor));
    assert_eq!(diagonal.selected_inverse().err(), Some(Error::NoFactor));
}

#[test]
fn a_matrix_needs_its_lower_triangle() {
    let matrix = |off_diagonal: &[(usize, usize)]| {
        let mut entries = vec![Triplet::new(0, 0, 2.0), Triplet::new(1, 1, 2.0)];
        entries.extend(off_diagonal.iter().map(|&(i, j)| Triplet::new(i, j, 1.0)));
        SparseColMat::<usize, f64>::try_new_from_triplets(2, 2, &entries).unwrap()
    };
    let (upper, both) = (matrix(&[(0, 1)]), matrix(&[(0, 1), (1, 0)]));
    let refusal = Some(Error::UpperTriangle { row: 0, column: 1 });
    assert_eq!(
        Cholesky::new(upper.as_ref(), &Settings::default()).err(),
        refusal
    );
    let mut cholesky = Cholesky::new(both.as_ref(), &Settings::default()).unwrap();
    assert_eq!(cholesky.refactorise(upper.as_ref()).err(), refusal);
    assert!((cholesky.log_determinant() - 3f64.ln()).abs() < 1e-15);
}

#[test]
fn many_threads_may_ask_one_factor() {
    let matrix = lower_triangle(&random_matrix(1, 900, 900, 0).1);
    let cholesky = Cholesky::new(matrix.as_ref(), &Settings::default()).unwrap();
    let ask = || {
        let mut sides = Mat::from_fn(900, 3, side);
        cholesky.solve(sides.as_mut()).unwrap();
        (sides, cholesky.selected_inverse().unwrap().val().to_vec())
    };
    let alone = ask();
    std::thread::scope(|scope| {
        for thread in [(); 6].map(|()| scope.spawn(ask)) {
            assert!(thread.join().unwrap() == alone);
        }
    });
}

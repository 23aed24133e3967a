//! Patterns, and the round trips between `θ`, `R` and `Q`.

use gdag::Solver;
use gdag::precision::Error;
use proptest::proptest;

use super::*;

proptest! {
    #![proptest_config(cases(100))]

    #[test]
    fn theta_factor_and_precision_round_trip(size in 1usize..25, seed: u64) {
        let rng = &mut seeded(seed);
        let pattern = random_pattern(size, rng);
        let theta = random_theta(&pattern, rng);
        let factor = Factor::from_theta(&pattern, &theta).unwrap();
        assert_close(&factor.theta(), &theta, 1e-15);
        assert_eq!(Factor::from_entries(&pattern, factor.entries()).unwrap(), factor);
        assert_eq!(pattern.gather(pattern.scatter(&theta).unwrap()).unwrap(), theta);
        for (parameter, (row, column)) in pattern.positions().enumerate() {
            assert_eq!(pattern.parameter(row, column), Some(parameter));
        }

        let (precision, root) = (factor.precision().unwrap(), dense_factor(&factor));
        assert_matrices_close(&dense(&precision), &(root.transpose() * &root), 1e-15);
        assert_close(&precision.factor(&pattern).unwrap().theta(), &theta, 1e-10);
        assert_eq!(PrecisionMatrix::new(size, precision.entries()).unwrap(), precision);
    }

    #[test]
    fn the_pattern_of_a_graph_is_that_of_its_dense_factor(size in 1usize..30, seed: u64) {
        let rng = &mut seeded(seed);
        let graph = random_graph(size, rng);
        let matrix = PrecisionMatrix::random(&graph, rng);
        let pattern = FactorPattern::from_graph(&graph, random_order(rng)).unwrap();
        let order: Vec<_> = pattern.order().collect();
        let reordered = Mat::from_fn(size, size, |a, b| matrix.get(order[a], order[b]));
        let lower = reordered.llt(faer::Side::Lower).unwrap().L().to_owned();

        let nonzeros = lower.col_iter().flat_map(|column| column.iter()).filter(|&&x| x != 0.0);
        assert_eq!(pattern.parameters(), nonzeros.count());
        for (row, column, value) in matrix.factor(&pattern).unwrap().entries() {
            assert_close(&[value], &[lower[(column, row)]], 1e-13);
        }
    }

    #[test]
    fn the_model_conditions_as_dense_algebra_does(size in 2usize..15, seed: u64) {
        let rng = &mut seeded(seed);
        let factor = random_factor(size, rng);
        let mean: Vec<f64> = (0..size).map(|_| rng.random_range(-5.0..5.0)).collect();
        let known: Vec<_> = (0..size).map(|index| (index % 2 == 1).then(|| rng.random())).collect();
        let (model, nodes) = factor.model(&mean, &known).unwrap();
        let mut solver = Solver::new();
        let mut posterior = solver.posterior(&model).unwrap();

        let (precision, hidden) = (dense(&factor.precision().unwrap()), size.div_ceil(2));
        let covariance = inverse(&Mat::from_fn(hidden, hidden, |a, b| precision[(2 * a, 2 * b)]));
        let pull = precision * Mat::from_fn(size, 1, |a, _| known[a].map_or(0.0, |x| mean[a] - x));
        let shift = &covariance * Mat::from_fn(hidden, 1, |a, _| pull[(2 * a, 0)]);
        for (a, &node) in nodes.iter().step_by(2).enumerate() {
            let found = [posterior.mean(node).unwrap(), posterior.variance(node).unwrap()];
            assert_close(&found, &[mean[2 * a] + shift[(a, 0)], covariance[(a, a)]], 1e-10);
        }
    }
}

#[test]
fn theta_runs_down_each_column_in_turn() {
    let factor = Factor::from_theta(&complete(4), &[0., 0., 0., 0., 1., 2., 3., 4., 5., 6.]);
    let expected = faer::mat![
        [1., 1., 2., 4.],
        [0., 1., 3., 5.],
        [0., 0., 1., 6.],
        [0., 0., 0., 1.]
    ];
    assert_eq!(dense_factor(&factor.unwrap()), expected);
}

#[test]
fn samples_have_the_inverse_as_their_covariance() {
    let (rng, count) = (&mut seeded(3), 100_000);
    let graph = Graph::new(6, (1..6).map(|leaf| (0, leaf))).unwrap();
    let matrix = PrecisionMatrix::random(&graph, rng);
    let pattern = FactorPattern::from_graph(&graph, Order::FillReducing).unwrap();
    assert_eq!(pattern.parameters(), 11, "a star needs no fill-in");
    let factor = matrix.factor(&pattern).unwrap();
    let samples = factor.sample(count, rng).unwrap();
    let covariance = cross_products(&samples) / count as f64;
    assert_matrices_close(&covariance, &inverse(&dense(&matrix)), 0.02);

    let expected = table(&samples) * dense_factor(&factor).transpose();
    let standardised = factor.standardise(&samples).unwrap();
    assert_matrices_close(&table(&standardised), &expected, 1e-15);
}

#[test]
fn bad_patterns_and_matrices_are_refused() {
    let refusal = FactorPattern::new(3, [(2, 1)]).unwrap_err();
    assert!(matches!(
        refusal,
        Error::NotTriangular { row: 2, column: 1 }
    ));
    let refusal = Graph::new(3, [(0, 3)]).unwrap_err();
    assert!(matches!(refusal, Error::OutOfRange { column: 3, .. }));
    let refusal = FactorPattern::new(usize::MAX, []).unwrap_err();
    assert!(matches!(refusal, Error::Resources(_)));
    let refusal = Factor::from_theta(&complete(2), &[0.0]).unwrap_err();
    assert!(matches!(refusal, Error::SizeMismatch { expected: 3, .. }));
    let refusal = Factor::from_entries(&complete(2), [(0, 0, 1.0)]).unwrap_err();
    assert!(refusal.to_string().contains("entry (1, 1)"));
    let refusal = PrecisionMatrix::new(2, [(0, 1, 1.0), (1, 0, 2.0)]).unwrap_err();
    assert!(refusal.to_string().contains("symmetric"));

    let star = |weight| {
        let diagonal = (0..3).map(|index| (index, index, 1.0));
        PrecisionMatrix::new(3, diagonal.chain([(0, 1, weight), (2, 0, weight)])).unwrap()
    };
    let refusal = star(0.9).factor(&complete(3)).unwrap_err();
    assert!(matches!(
        refusal,
        Error::NotPositiveDefinite { variable: 2 }
    ));
    let unfilled = FactorPattern::new(3, [(0, 1), (0, 2)]).unwrap();
    let refusal = star(0.5).factor(&unfilled).unwrap_err();
    assert!(matches!(
        refusal,
        Error::OutsidePattern { row: 1, column: 2 }
    ));
}

#[test]
fn bad_samples_are_refused() {
    let message = |values: &[f64]| Samples::from_rows(2, values).unwrap_err().to_string();
    assert!(message(&[1.0, 2.0, f64::NAN, 4.0]).contains("variable 0 is NaN in sample 1"));
    assert!(message(&[1.0, 2.0, 3.0]).contains("whole samples"));
    assert!(message(&[1.0, 1e200]).contains("rescale"));
    assert!(message(&[]).contains("at least one sample"));
    let refusal = Samples::from_fn(1 << 40, 1 << 40, |_, _| 0.0).unwrap_err();
    assert!(matches!(refusal, Error::Resources(_)));
}

//! The one randomised test that every back end must pass: agreement with dense algebra.

use std::sync::Arc;

use faer::Mat;
use faer::linalg::solvers::DenseSolveCore;
use gdag_sparse::{
    Analysis, Backend, Cancellation, Factor, Graph, NONE, Ordering, Pattern, Problem, Scalar,
    Settings,
};
use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};
use rand_xoshiro::Xoshiro256PlusPlus;

const ORDERINGS: [Ordering; 4] = [
    Ordering::Automatic,
    Ordering::Natural,
    Ordering::MinimumDegree,
    Ordering::Dissection,
];

/// `[K C'; C 0]` from the rows of a random DAG, of which the first `exact` are also rows of `C`.
pub fn random_matrix(seed: u64, variables: usize, reach: usize, exact: usize) -> (Graph, Mat<f64>) {
    let mut rng = Xoshiro256PlusPlus::seed_from_u64(seed);
    let size = variables + exact;
    let (mut matrix, mut cliques) = (Mat::zeros(size, size), Pattern::default());
    for node in 0..variables {
        let mut row = vec![(node, 1.0)];
        for _ in 0..rng.random_range(0..6).min(node) {
            row.push((
                node - 1 - rng.random_range(0..node.min(reach)),
                rng.random_range(-0.25..0.25),
            ));
        }
        let weight = rng.random_range(0.5..2.0);
        row.iter().for_each(|&(i, a)| {
            row.iter()
                .for_each(|&(j, b)| matrix[(i, j)] += weight * a * b)
        });
        let multiplier = (node % 3 == 0 && node / 3 < exact).then_some(variables + node / 3);
        for (multiplier, &(i, a)) in multiplier
            .iter()
            .flat_map(|&multiplier| row.iter().map(move |entry| (multiplier, entry)))
        {
            matrix[(multiplier, i)] += a;
            matrix[(i, multiplier)] += a;
        }
        cliques.push(
            row.iter()
                .map(|&(i, _)| i)
                .chain(multiplier)
                .map(|i| i as u32),
        );
    }
    (
        Graph::from_cliques(size, &cliques, &Settings::default()).unwrap(),
        matrix,
    )
}

/// An entry of some fixed right-hand sides.
pub fn side(row: usize, column: usize) -> f64 {
    ((row * 7 + column * 13) % 11) as f64 - 5.0
}

/// The log determinant, ten solutions and the selected inverse, in the analysis's numbering.
fn answers<T: Scalar>(
    analysis: &dyn Analysis,
    mut factor: Box<dyn Factor<T>>,
    matrix: &Mat<f64>,
) -> Vec<f64> {
    let (old, proceed) = (analysis.numbering().old_of_new(), &Cancellation::new());
    let entry =
        |(a, b): (u32, u32)| T::from(matrix[(old[a as usize] as usize, old[b as usize] as usize)]);
    let mut values: Vec<T> = analysis.lower().pairs().map(entry).collect();
    let mut pairs: Vec<[T; 2]> = old
        .iter()
        .map(|&row| [0, 1].map(|n| side(row as usize, n).into()))
        .collect();
    let mut lanes: Vec<[T; 8]> = old
        .iter()
        .map(|&row| std::array::from_fn(|n| side(row as usize, n + 2).into()))
        .collect();
    // Nothing may be left over from an earlier factorisation.
    let doubled: Vec<T> = values.iter().map(|&value| value + value).collect();
    factor
        .refactorise(&doubled, &mut pairs.clone(), proceed)
        .unwrap();
    let outcome = factor.refactorise(&values, &mut pairs, proceed).unwrap();
    assert_eq!(outcome.failed_pivot, None);
    factor.solve(&mut lanes, proceed).unwrap();
    factor
        .invert(&mut values, &mut vec![0.0; old.len()], proceed)
        .unwrap();
    let solutions = pairs
        .iter()
        .zip(&lanes)
        .flat_map(|(pair, lanes)| pair.iter().chain(lanes));
    [outcome.log_determinant]
        .into_iter()
        .chain(solutions.chain(&values).map(|value| value.rounded()))
        .collect()
}

fn dense_answers(analysis: &dyn Analysis, matrix: &Mat<f64>) -> Vec<f64> {
    let (old, lu) = (analysis.numbering().old_of_new(), matrix.partial_piv_lu());
    let inverse = lu.inverse();
    let solutions = &inverse * Mat::from_fn(old.len(), 10, side);
    let mut answers = vec![(0..old.len()).map(|i| lu.U()[(i, i)].abs().ln()).sum()];
    answers.extend(
        old.iter()
            .flat_map(|&row| solutions.row(row as usize).iter()),
    );
    answers.extend(
        analysis
            .lower()
            .pairs()
            .map(|(a, b)| inverse[(old[a as usize] as usize, old[b as usize] as usize)]),
    );
    answers
}

/// What decides a random matrix and its order.
#[derive(Clone, Copy, Debug)]
pub struct Case {
    seed: u64,
    variables: usize,
    reach: usize,
    exact: usize,
    ordering: Ordering,
}

/// Sixty random cases, the smallest ones, and two whose fronts have many tiles.
pub fn cases() -> Vec<Case> {
    let mut rng = Xoshiro256PlusPlus::seed_from_u64(1);
    let mut case = |seed: u64| {
        let variables = if seed < 4 {
            seed as usize
        } else {
            rng.random_range(4..400)
        };
        Some(Case {
            seed,
            variables,
            reach: *[1, 5, 40, 400].choose(&mut rng)?,
            exact: variables * [0, 0, 1, 30].choose(&mut rng)? / 100,
            ordering: *ORDERINGS.choose(&mut rng)?,
        })
    };
    let large = [
        (1, 1300, 0, Ordering::Natural),
        (2, 1500, 100, Ordering::Automatic),
    ];
    let large = large.map(|(seed, variables, exact, ordering)| Case {
        seed,
        variables,
        reach: variables,
        exact,
        ordering,
    });
    (0..64).filter_map(&mut case).chain(large).collect()
}

impl Case {
    /// Returns the answers of `backend` in both arithmetics.
    ///
    /// # Panics
    /// Unless they agree with dense algebra.
    pub fn check(self, backend: &dyn Backend) -> [Vec<f64>; 2] {
        let (analysis, matrix, both) = self.solve(backend);
        let expected = dense_answers(&*analysis, &matrix);
        for answers in &both {
            assert_eq!(answers.len(), expected.len(), "{self:?}");
            for (index, (got, expected)) in answers.iter().zip(&expected).enumerate() {
                assert!(
                    (got - expected).abs() < 1e-10 * expected.abs().max(1.0),
                    "answer {index} is {got}, not {expected}, in {self:?}"
                );
            }
        }
        both
    }

    /// The answers alone, to compare with those that were [checked](Self::check).
    pub fn answers(self, backend: &dyn Backend) -> [Vec<f64>; 2] {
        self.solve(backend).2
    }

    fn solve(self, backend: &dyn Backend) -> (Arc<dyn Analysis>, Mat<f64>, [Vec<f64>; 2]) {
        let (graph, matrix) = random_matrix(self.seed, self.variables, self.reach, self.exact);
        let subjects: Vec<u32> = (0..self.exact as u32)
            .map(|row| if row % 2 == 0 { 3 * row } else { NONE })
            .collect();
        let problem = Problem {
            graph: &graph,
            subjects: &subjects,
            depth: None,
            order: None,
        };
        let settings = Settings {
            ordering: self.ordering,
            ..Settings::default()
        };
        let analysis = backend.analyse(problem, &settings).unwrap();
        let double = answers(&*analysis, analysis.clone().factor().unwrap(), &matrix);
        let precise = analysis.clone().precise_factor().unwrap();
        let precise = answers(&*analysis, precise, &matrix);
        (analysis, matrix, [double, precise])
    }
}

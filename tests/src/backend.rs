//! The one randomised test that every back end must pass: agreement with dense algebra.

use std::array::from_fn;
use std::sync::Arc;

use faer::Mat;
use faer::linalg::solvers::DenseSolveCore;
use gdag_sparse::{
    Analysis, Backend, Cancellation, DoubleDouble, Factor, Graph, LANES, NONE, Ordering, Pattern,
    Problem, Scalar, Settings,
};
use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};
use rand_xoshiro::Xoshiro256PlusPlus;

use crate::promise::relative_error;

/// For `f64`, and for double-double.
const TOLERANCES: [f64; 2] = [1e-10, 1e-24];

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
        // The two triangles were rounded differently.
        Mat::from_fn(size, size, |i, j| matrix[(i.max(j), i.min(j))]),
    )
}

/// An entry of some fixed right-hand sides.
pub fn side(row: usize, column: usize) -> f64 {
    ((row * 7 + column * 13) % 11) as f64 - 5.0
}

/// What a factor gives, in the analysis's numbering.
#[derive(Clone, PartialEq)]
pub struct Answers {
    log_determinant: f64,
    /// For ten right-hand sides.
    solutions: Vec<[DoubleDouble; 10]>,
    /// For the sides that [`sparse_side`] gives.
    forms: [DoubleDouble; LANES],
    selected_inverse: Vec<DoubleDouble>,
}

/// An entry of right-hand sides that have few nonzeros, or in the last column none.
fn sparse_side(row: usize, column: usize) -> f64 {
    let is_listed = column < LANES - 1 && row % 397 == column * column;
    if is_listed { side(row, column) } else { 0.0 }
}

impl Answers {
    fn new<T: Scalar>(
        analysis: &dyn Analysis,
        mut factor: Box<dyn Factor<T>>,
        matrix: &Mat<f64>,
    ) -> Self {
        let (old, proceed) = (analysis.numbering().old_of_new(), &Cancellation::new());
        let rows = || old.iter().map(|&row| row as usize);
        let entry = |(a, b): (u32, u32)| {
            T::from(matrix[(old[a as usize] as usize, old[b as usize] as usize)])
        };
        let mut values: Vec<T> = analysis.lower().pairs().map(entry).collect();
        let mut pairs: Vec<[T; 2]> = rows().map(|row| from_fn(|n| side(row, n).into())).collect();
        let mut lanes: Vec<_> = rows()
            .map(|row| from_fn(|n| side(row, n + 2).into()))
            .collect();
        let mut sparse: Vec<_> = rows()
            .map(|row| from_fn(|n| sparse_side(row, n).into()))
            .collect();
        // Nothing may be left over from an earlier factorisation.
        let doubled: Vec<T> = values.iter().map(|&value| value + value).collect();
        factor
            .refactorise(&doubled, &mut pairs.clone(), proceed)
            .unwrap();
        let outcome = factor.refactorise(&values, &mut pairs, proceed).unwrap();
        assert_eq!(outcome.failed_pivot, None);
        factor.solve(&mut lanes, proceed).unwrap();
        let forms = factor.quadratic_forms(&mut sparse, proceed).unwrap();
        factor
            .invert(&mut values, &mut vec![0.0; old.len()], proceed)
            .unwrap();
        let joined = |(pair, lanes): (&[T; 2], &[T; LANES])| {
            from_fn(|n| if n < 2 { pair[n] } else { lanes[n - 2] }.widened())
        };
        Self {
            log_determinant: outcome.log_determinant,
            solutions: pairs.iter().zip(&lanes).map(joined).collect(),
            forms: forms.map(T::widened),
            selected_inverse: values.into_iter().map(T::widened).collect(),
        }
    }

    /// By dense algebra in `f64`, refined once with residuals in double-double.
    fn dense(analysis: &dyn Analysis, matrix: &Mat<f64>) -> Self {
        let (size, lu) = (matrix.nrows(), matrix.partial_piv_lu());
        let old: Vec<usize> = analysis
            .numbering()
            .old_of_new()
            .iter()
            .map(|&old| old as usize)
            .collect();
        let inverse = Refined::new(matrix, lu.inverse());
        let times = |row: usize, side: &dyn Fn(usize) -> f64| {
            let terms = (0..size).filter(|&k| side(k) != 0.0);
            terms.fold(DoubleDouble::ZERO, |sum, k| {
                sum + inverse.entry(row, k) * DoubleDouble::from(side(k))
            })
        };
        let form = |n| {
            let rows = (0..size).filter(|&row| sparse_side(row, n) != 0.0);
            rows.fold(DoubleDouble::ZERO, |sum, row| {
                sum + times(row, &|k| sparse_side(k, n)) * DoubleDouble::from(sparse_side(row, n))
            })
        };
        let entries = analysis.lower().pairs();
        Self {
            log_determinant: (0..size).map(|i| lu.U()[(i, i)].abs().ln()).sum(),
            solutions: old
                .iter()
                .map(|&row| from_fn(|n| times(row, &|k| side(k, n))))
                .collect(),
            forms: from_fn(form),
            selected_inverse: entries
                .map(|(a, b)| inverse.entry(old[a as usize], old[b as usize]))
                .collect(),
        }
    }

    /// The largest relative error of all but the determinant, which is an `f64` in any arithmetic.
    fn error(&self, expected: &Self) -> f64 {
        let [got, expected] = [self, expected].map(|answers| {
            [
                answers.solutions.as_flattened(),
                &answers.forms,
                &answers.selected_inverse,
            ]
            .concat()
        });
        assert_eq!(got.len(), expected.len());
        let errors = got.iter().zip(&expected).map(|(&got, &expected)| {
            (got - expected).rounded().abs() / expected.rounded().abs().max(1.0)
        });
        errors.max_by(f64::total_cmp).unwrap_or(0.0)
    }
}

/// An inverse `X` and its correction `X (I − M X)`, which squares its relative error.
struct Refined {
    inverse: Mat<f64>,
    correction: Mat<f64>,
}

impl Refined {
    fn new(matrix: &Mat<f64>, inverse: Mat<f64>) -> Self {
        let size = matrix.nrows();
        let nonzeros = |i| (0..size).filter(|&k| matrix[(i, k)] != 0.0).collect();
        let rows: Vec<Vec<usize>> = (0..size).map(nonzeros).collect();
        let residual = Mat::from_fn(size, size, |i, j| {
            let term = |&k: &usize| {
                DoubleDouble::from(matrix[(i, k)]) * DoubleDouble::from(inverse[(k, j)])
            };
            let unit = DoubleDouble::from(f64::from(i == j));
            rows[i]
                .iter()
                .map(term)
                .fold(unit, |rest, term| rest - term)
                .rounded()
        });
        Self {
            correction: &inverse * residual,
            inverse,
        }
    }

    fn entry(&self, i: usize, j: usize) -> DoubleDouble {
        DoubleDouble::from(self.inverse[(i, j)]) + DoubleDouble::from(self.correction[(i, j)])
    }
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
    pub fn check(self, backend: &dyn Backend) -> [Answers; 2] {
        let (analysis, matrix, both) = self.solve(backend);
        let expected = Answers::dense(&*analysis, &matrix);
        for (answers, tolerance) in both.iter().zip(TOLERANCES) {
            let (error, truth) = (answers.error(&expected), expected.log_determinant);
            assert!(error < tolerance, "an error of {error:e} in {self:?}");
            let error = relative_error(answers.log_determinant, truth, 1.0);
            assert!(
                error < TOLERANCES[0],
                "the determinant is off by {error:e} in {self:?}"
            );
        }
        assert!(
            self.variables < 4 || both[0].error(&expected) > TOLERANCES[1],
            "`f64` passes for double-double in {self:?}"
        );
        both
    }

    /// The answers alone, to compare with those that were [checked](Self::check).
    pub fn answers(self, backend: &dyn Backend) -> [Answers; 2] {
        self.solve(backend).2
    }

    fn solve(self, backend: &dyn Backend) -> (Arc<dyn Analysis>, Mat<f64>, [Answers; 2]) {
        let (graph, matrix) = random_matrix(self.seed, self.variables, self.reach, self.exact);
        let solved_for: Vec<u32> = (0..self.exact as u32)
            .map(|row| if row % 2 == 0 { 3 * row } else { NONE })
            .collect();
        let problem = Problem {
            graph: &graph,
            solved_for: &solved_for,
            depth: None,
            order: None,
        };
        let settings = Settings {
            ordering: self.ordering,
            ..Settings::default()
        };
        let analysis = backend.analyse(problem, &settings).unwrap();
        let double = Answers::new(&*analysis, analysis.clone().factor().unwrap(), &matrix);
        let precise = analysis.clone().precise_factor().unwrap();
        let precise = Answers::new(&*analysis, precise, &matrix);
        (analysis, matrix, [double, precise])
    }
}

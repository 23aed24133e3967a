//! The function that covariance selection minimises, on gdag's sparse solver.

use gdag_numeric::Native;
use gdag_sparse::{Backend, Cancellation, Factor, LANES, Memory, Permutation, Problem, Settings};

use crate::triangle::Triangle;
use crate::{Graph, Result};

/// A positive definite matrix, with the function's value and gradient there.
pub(super) struct Point {
    pub matrix: Vec<f64>,
    pub value: f64,
    pub gradient: Vec<f64>,
}

/// `tr(S Q) − log det Q`.
pub(super) struct Objective<'a> {
    pub rows: &'a Triangle,
    /// `S`.
    pub target: Vec<f64>,
    /// How often each entry occurs in the whole matrix.
    pub copies: Vec<f64>,
    factor: Box<dyn Factor<f64>>,
    numbering: Permutation,
    /// The solver's position for each entry, and the values in its order.
    positions: Vec<usize>,
    values: Vec<f64>,
    cancellation: &'a Cancellation,
}

impl<'a> Objective<'a> {
    pub fn new(graph: &'a Graph, target: Vec<f64>, cancellation: &'a Cancellation) -> Result<Self> {
        let settings = Settings {
            cancellation: cancellation.clone(),
            ..Settings::default()
        };
        let problem = Problem {
            graph: &graph.adjacency(&settings)?,
            solved_for: &[],
            depth: None,
            order: None,
        };
        let analysis = Native.analyse(problem, &settings)?;
        let (cost, history) = (analysis.cost(), super::direction::BYTES_PER_ENTRY);
        let bytes = cost.bytes + cost.inverse_bytes + history * target.len() as u64;
        Memory::default().check(bytes, || "covariance selection".into())?;
        let (numbering, rows) = (analysis.numbering().clone(), &*graph.0);
        let position = |(row, column): (u32, u32)| {
            let [a, b] = [row, column].map(|index| numbering.new_of_old()[index as usize]);
            (analysis.lower().position(a.min(b) as usize, a.max(b)))
                .expect("the analysis holds the graph's entries")
        };
        Ok(Self {
            rows,
            copies: (rows.pairs().map(|(a, b)| if a == b { 1.0 } else { 2.0 })).collect(),
            positions: rows.pairs().map(position).collect(),
            values: vec![0.0; analysis.lower().indices().len()],
            factor: analysis.factor()?,
            target,
            numbering,
            cancellation,
        })
    }

    /// `tr(A B)`.
    pub fn inner(&self, a: &[f64], b: &[f64]) -> f64 {
        let mut sums = [0.0; LANES];
        let ((a, a_rest), (b, b_rest)) = (a.as_chunks::<LANES>(), b.as_chunks::<LANES>());
        let (copies, rest) = self.copies.as_chunks::<LANES>();
        for ((a, b), copies) in a.iter().zip(b).zip(copies) {
            (0..LANES).for_each(|lane| sums[lane] += a[lane] * b[lane] * copies[lane]);
        }
        (0..rest.len()).for_each(|lane| sums[lane] += a_rest[lane] * b_rest[lane] * rest[lane]);
        sums.iter().sum()
    }

    /// The point at `matrix`, if that is positive definite and its value is below `ceiling`.
    pub fn evaluate(&mut self, matrix: Vec<f64>, ceiling: f64) -> Result<Option<Point>> {
        self.values.fill(0.0);
        (self.positions.iter().zip(&matrix)).for_each(|(&at, &value)| self.values[at] = value);
        let mut sides = vec![[0.0; 2]; self.rows.len()];
        let outcome = (self.factor).refactorise(&self.values, &mut sides, self.cancellation)?;
        let value = self.inner(&self.target, &matrix) - outcome.log_determinant;
        if !(outcome.failed_pivot.is_none() && value < ceiling) {
            return Ok(None);
        }
        let mut sums = vec![0.0; self.rows.len()];
        (self.factor).invert(&mut self.values, &mut sums, self.cancellation)?;
        let entries = self.target.iter().zip(&self.positions);
        Ok(Some(Point {
            gradient: (entries.map(|(target, &at)| target - self.values[at])).collect(),
            matrix,
            value,
        }))
    }

    /// The whole inverse of the last matrix that was evaluated.
    pub fn dense_inverse(&mut self) -> Result<faer::Mat<f64>> {
        let (size, new) = (self.rows.len(), self.numbering.new_of_old());
        let mut inverse = faer::Mat::zeros(size, size);
        for first in (0..size).step_by(LANES) {
            let columns = (first..size.min(first + LANES)).enumerate();
            let mut sides = vec![[0.0; LANES]; size];
            (columns.clone()).for_each(|(lane, column)| sides[new[column] as usize][lane] = 1.0);
            self.factor.solve(&mut sides, self.cancellation)?;
            for (lane, column) in columns {
                (0..size).for_each(|row| inverse[(row, column)] = sides[new[row] as usize][lane]);
            }
        }
        Ok(inverse)
    }

    /// A minimum exists if `S` can be completed to a positive definite matrix. `Q⁻¹` plus the
    /// gradient `G` is a completion, and is positive definite if `‖Q‖ ‖G‖ < 1` in any units.
    pub fn proves_existence(&self, point: &Point) -> bool {
        let unit = |index: u32| point.matrix[self.rows.diagonal(index as usize)].sqrt();
        let largest_row_sum = |matrix: &[f64], power: i32| {
            let mut sums = vec![0.0; self.rows.len()];
            for ((a, b), value) in self.rows.pairs().zip(matrix) {
                let size = value.abs() * (unit(a) * unit(b)).powi(power);
                sums[a as usize] += size;
                sums[b as usize] += if a == b { 0.0 } else { size };
            }
            sums.into_iter().fold(0.0, f64::max)
        };
        largest_row_sum(&point.matrix, -1) * largest_row_sum(&point.gradient, 1) < 0.1
    }
}

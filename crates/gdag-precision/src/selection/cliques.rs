//! Cliques that cover the graph. Each alone has a closed form, and together they guide the search.

use gdag_sparse::Pattern;

use crate::moments::{Moments, Scratch};
use crate::triangle::check_room;
use crate::{Error, Graph, Result, Variables};

/// For each clique, the dense inverse `K` of its part of `S`.
pub(super) struct Cliques {
    /// Each clique's whole matrix, as positions among the graph's entries.
    positions: Pattern,
    inverses: Vec<f64>,
    entries: usize,
}

impl Cliques {
    /// Fails if the samples are singular on a clique, for then there is no estimate.
    pub fn new(
        graph: &Graph,
        moments: &Moments<'_>,
        norms: &[f64],
        lost: Option<usize>,
    ) -> Result<Self> {
        let (members, positions) = cover(graph, moments)?;
        if let Some(lost) = lost {
            check_count(&members, moments, lost)?;
        }
        let (mut scratch, mut unbounded) = (Scratch::default(), Vec::new());
        let mut inverses = vec![0.0; positions.indices().len()];
        for (clique, members) in members.iter().enumerate() {
            moments.cancellation.check()?;
            let (decomposition, size) = (moments.decompose(members, &mut scratch)?, members.len());
            unbounded.extend(
                decomposition
                    .dependent
                    .iter()
                    .map(|k| members[size - 1 - k]),
            );
            // The decomposition runs from the last member to the first.
            let inverse = &mut inverses[positions.range(clique)];
            let norm = |k: usize| norms[members[size - 1 - k] as usize];
            for regression in (0..size).map(|k| decomposition.regression(k)) {
                for (i, a) in regression.iter().enumerate() {
                    for (j, b) in regression.iter().enumerate() {
                        inverse[i * size + j] += (a * norm(i)) * (b * norm(j));
                    }
                }
            }
            inverse.reverse();
        }
        if !unbounded.is_empty() {
            let rows = Variables::new(unbounded, &moments.deviations);
            return Err(Error::Unbounded { rows });
        }
        Ok(Self {
            positions,
            inverses,
            entries: graph.0.entries(),
        })
    }

    /// `Σ K`, which is positive definite and has roughly the shape of the estimate.
    pub fn sum_of_inverses(&self) -> Vec<f64> {
        let mut sum = vec![0.0; self.entries];
        for (size, positions, inverse) in self.each() {
            for at in upper(size) {
                sum[positions[at] as usize] += inverse[at];
            }
        }
        sum
    }

    /// `Σ K G K`: the sum of the Newton steps that each clique would take alone at the minimum.
    pub fn precondition(&self, gradient: &[f64]) -> Vec<f64> {
        let (mut sum, mut half) = (vec![0.0; self.entries], Vec::new());
        for (size, positions, inverse) in self.each() {
            half.resize(size, 0.0);
            for (i, left) in inverse.chunks_exact(size).enumerate() {
                for (product, positions) in half.iter_mut().zip(positions.chunks_exact(size)) {
                    let terms = positions.iter().zip(left);
                    *product = terms.map(|(&at, k)| gradient[at as usize] * k).sum();
                }
                for (j, right) in inverse.chunks_exact(size).enumerate().skip(i) {
                    let terms = half.iter().zip(right).map(|(a, b)| a * b);
                    sum[positions[i * size + j] as usize] += terms.sum::<f64>();
                }
            }
        }
        sum
    }

    fn each(&self) -> impl Iterator<Item = (usize, &[u32], &[f64])> {
        self.positions
            .iter()
            .enumerate()
            .map(|(clique, positions)| {
                let inverse = &self.inverses[self.positions.range(clique)];
                (positions.len().isqrt(), positions, inverse)
            })
    }
}

/// The places of the upper triangle in a dense matrix of this `size`.
fn upper(size: usize) -> impl Iterator<Item = usize> {
    (0..size).flat_map(move |row| row * size + row..(row + 1) * size)
}

/// Grows each entry that no clique holds yet into a maximal one. Returns members and positions.
fn cover(graph: &Graph, moments: &Moments<'_>) -> Result<(Pattern, Pattern)> {
    let rows = &graph.0;
    let adjacency = graph.adjacency(&Default::default())?;
    let position = |a: u32, b: u32| rows.position(a.min(b) as usize, a.max(b));
    let mut is_covered = vec![false; rows.entries()];
    let (mut members, mut positions) = (Pattern::default(), Pattern::default());
    let mut checked = rows.entries();
    for (entry, (a, b)) in rows.pairs().enumerate() {
        let (of_a, of_b) = (adjacency.neighbours(a), adjacency.neighbours(b));
        if is_covered[entry] || a == b && !of_a.is_empty() {
            continue;
        }
        moments.cancellation.check()?;
        let mut clique = if a == b { vec![a] } else { vec![a, b] };
        for &candidate in std::cmp::min_by_key(of_a, of_b, |list| list.len()) {
            let is_joined = |&one: &u32| one != candidate && position(one, candidate).is_some();
            if clique.iter().all(is_joined) {
                clique.push(candidate);
            }
        }
        clique.sort_unstable();
        let pairs = (clique.iter()).flat_map(|&a| clique.iter().map(move |&b| (a, b)));
        let held = pairs
            .filter_map(|(a, b)| position(a, b))
            .map(|at| at as u32);
        (positions.push(held).iter()).for_each(|&at| is_covered[at as usize] = true);
        members.push(clique);
        if positions.indices().len() > 2 * checked {
            checked = positions.indices().len();
            check_room(checked as u64)?;
        }
    }
    Ok((members, positions))
}

fn check_count(cliques: &Pattern, moments: &Moments<'_>, lost: usize) -> Result<()> {
    let samples = moments.deviations.count();
    let needed = cliques.iter().map(<[u32]>::len).max().unwrap_or(0) + lost;
    if samples >= needed {
        return Ok(());
    }
    let large = cliques
        .iter()
        .filter(|clique| clique.len() + lost > samples);
    Err(Error::TooFewSamples {
        rows: Variables::new(large.flatten().copied(), &moments.deviations),
        samples,
        needed,
    })
}

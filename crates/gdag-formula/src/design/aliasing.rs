//! Removing what has a flat prior and no data: aliased fixed effects, and redundant starts.

use std::borrow::Cow;
use std::cmp::Reverse;
use std::ops::Range;

use foldhash::HashMap;
use rayon::prelude::*;

use super::elimination::{Elimination, Mixture};
use super::{Design, Vector};
use crate::Result;

/// R's tolerance for aliasing. Here it applies after centring, so offsets do not matter.
const ALIASED: f64 = 1e-7;

/// Starts are exact, and those of a long second-order walk are nearly parallel.
const REDUNDANT: f64 = 1e-10;

/// Independent, well-conditioned columns that span a design.
pub(crate) struct Basis {
    pub columns: Vec<BasisColumn>,
    /// The names of the design's columns that earlier ones span.
    pub aliased: Vec<String>,
    /// The positions of the rows whose fixed part the observed rows do not determine.
    pub unpredictable: Vec<u32>,
    /// The response less its least-squares fit, unless nothing is left.
    pub residuals: Option<Vec<f64>>,
}

/// A column of a design, less some of the earlier ones.
pub(crate) struct BasisColumn {
    pub name: String,
    pub vector: Vector,
    /// The design's coefficient is this, plus `multiples` of the basis's coefficients.
    pub least_squares: f64,
    pub multiples: Vec<(usize, f64)>,
    size: f64,
}

impl Basis {
    /// Reduces `design`, and fits it to the first `observed` values of `response`.
    pub fn new(mut design: Design, response: Vec<f64>, observed: usize) -> Result<Self> {
        let sizes: Vec<_> = design
            .columns
            .par_iter()
            .map(|column| column.vector.norm(observed))
            .collect();
        let means = design.centre(observed);
        let (names, vectors): (Vec<_>, Vec<_>) = (design.columns.into_iter())
            .map(|column| (column.name, column.vector))
            .unzip();
        let mixtures = vectors.into_iter().zip(sizes).enumerate();
        let mixtures = mixtures
            .map(|(index, (vector, size))| Mixture::original(index, Cow::Owned(vector), size));
        let mut elimination = Elimination::new(mixtures.collect(), observed);
        eliminate(&mut elimination, &means)?;

        let residual = elimination.residual(Vector::dense(response));
        let fit = residual
            .as_ref()
            .map_or(Vec::new(), |left| left.recipe.to_dense(names.len()));
        let (mut columns, mut aliased, mut places) = (Vec::new(), Vec::new(), HashMap::default());
        let mut recipes = Vec::new();
        for (index, (name, mixture)) in names.into_iter().zip(elimination.columns).enumerate() {
            if elimination.dependent.binary_search(&index).is_ok() {
                aliased.push(name);
                continue;
            }
            places.insert(index, columns.len());
            recipes.push(mixture.recipe);
            columns.push(BasisColumn {
                name,
                vector: mixture.vector.into_owned(),
                least_squares: fit.get(index).map_or(0.0, |multiple| -multiple),
                multiples: Vec::new(),
                size: mixture.size,
            });
        }
        for (place, recipe) in recipes.iter().enumerate() {
            for (original, multiple) in recipe.entries().filter(|entry| entry.1 != 0.0) {
                columns[places[&original]].multiples.push((place, multiple));
            }
        }
        Ok(Self {
            columns,
            aliased,
            unpredictable: [design.unseen, elimination.unpredictable].concat(),
            residuals: residual.and_then(|left| left.vector.into_owned().into_dense()),
        })
    }
}

impl<'a> Mixture<'a> {
    fn original(index: usize, vector: Cow<'a, Vector>, size: f64) -> Self {
        let recipe = Vector::sparse(vec![(index as u32, 1.0)]);
        Self {
            vector,
            recipe,
            size,
        }
    }
}

/// Settles the columns, which were centred by these `means`, dropping the later of any aliased.
fn eliminate(elimination: &mut Elimination<'_>, means: &[Option<(usize, f64)>]) -> Result<()> {
    // If nothing is in doubt then the order is free, and sparse columns first make the least fill.
    let mut is_clear = true;
    for column in sparsest_first(elimination, 0..means.len()) {
        is_clear = is_clear && elimination.try_accept(column)?;
    }
    if !is_clear {
        elimination.restart();
    }
    for (column, mean) in means.iter().enumerate() {
        if let &Some((indicator, mean)) = mean {
            let mut recipe = vec![(column as u32, 1.0), (indicator as u32, -mean)];
            // An indicator that was dropped has to be written in terms of the others.
            if elimination.dependent.binary_search(&indicator).is_ok() {
                let vanishing = elimination.columns[indicator].recipe.entries();
                recipe.extend(vanishing.map(|(other, multiple)| (other as u32, mean * multiple)));
            }
            elimination.columns[column].recipe = Vector::sparse(recipe);
        }
        if !is_clear {
            elimination.settle(column, ALIASED)?;
        }
    }
    Ok(())
}

/// Runs of sparse columns that share no row, such as a factor's, longest first; then dense columns.
fn sparsest_first(elimination: &Elimination<'_>, columns: Range<usize>) -> Vec<usize> {
    let mut runs: Vec<Vec<usize>> = Vec::new();
    for column in columns {
        match runs.last_mut() {
            Some(run) if !elimination.overlaps(column, run[0]..column) => run.push(column),
            _ => runs.push(vec![column]),
        }
    }
    runs.sort_by_key(|run| Reverse(run.len()));
    runs.concat()
}

/// The flat starts that the fixed effects and the other starts already span.
#[derive(Default)]
pub(crate) struct Redundancy {
    /// For each term, the positions of these among its starts.
    pub pins: Vec<Vec<usize>>,
    /// The positions of the rows that depend on a start which no observed row determines.
    pub unpredictable: Vec<u32>,
}

impl Redundancy {
    /// `starts` holds, for each term, what each of its starts adds to the rows.
    pub fn new(basis: &Basis, starts: &[Vec<Vector>], observed: usize) -> Result<Self> {
        let owners = starts.iter().enumerate();
        let owners: Vec<_> = owners
            .flat_map(|(term, own)| (0..own.len()).map(move |start| (term, start)))
            .collect();
        let mut pins = vec![Vec::new(); starts.len()];
        if owners.is_empty() {
            return Ok(Self {
                pins,
                ..Self::default()
            });
        }
        let flat = starts
            .iter()
            .flatten()
            .map(|vector| (vector, vector.norm(observed)));
        let all: Vec<_> = flat
            .chain(
                basis
                    .columns
                    .iter()
                    .map(|column| (&column.vector, column.size)),
            )
            .collect();
        let mixtures = all
            .iter()
            .enumerate()
            .map(|(index, &(vector, size))| Mixture::original(index, Cow::Borrowed(vector), size));
        let mut elimination = Elimination::new(mixtures.collect(), observed);
        // A term with a start for each group has almost no fill if it comes first.
        let mut order: Vec<_> = (0..owners.len()).collect();
        order.sort_by_key(|&column| Reverse(starts[owners[column].0].len()));
        order.extend(sparsest_first(&elimination, owners.len()..all.len()));
        for column in order {
            elimination.settle(column, REDUNDANT)?;
        }
        let vanishing = elimination
            .dependent
            .iter()
            .map(|&column| &elimination.columns[column].recipe);
        for column in choose_pins(vanishing, &owners, |column| all[column].1) {
            pins[owners[column].0].push(owners[column].1);
        }
        let unpredictable = elimination.unpredictable;
        Ok(Self {
            pins,
            unpredictable,
        })
    }
}

/// One start from each `vanishing` combination of columns, by Gaussian elimination: the first of
/// the last term that takes part.
fn choose_pins<'a>(
    vanishing: impl Iterator<Item = &'a Vector>,
    owners: &[(usize, usize)],
    size: impl Fn(usize) -> f64,
) -> Vec<usize> {
    let mut pivots: Vec<(usize, Vector)> = Vec::new();
    for combination in vanishing {
        let mut left = combination.clone();
        for (pivot, earlier) in &pivots {
            if let (Some(own), Some(theirs)) = (left.get(*pivot), earlier.get(*pivot)) {
                left = Vector::combination(&[(&left, 1.0), (earlier, -own / theirs)]);
            }
        }
        let starts = left.entries().filter(|entry| entry.0 < owners.len());
        let shares = starts.map(|(start, multiple)| (start, multiple.abs() * size(start)));
        let largest = shares
            .clone()
            .fold(0.0, |largest, share| share.1.max(largest));
        let candidates = shares
            .filter(|share| share.1 >= 1e-7 * largest)
            .map(|share| share.0);
        let pivot = candidates.min_by_key(|&start| (Reverse(owners[start].0), owners[start].1));
        pivots.extend(pivot.map(|pivot| (pivot, left)));
    }
    pivots.into_iter().map(|(pivot, _)| pivot).collect()
}

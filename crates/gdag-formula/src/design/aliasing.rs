//! Removing what has a flat prior and no data: aliased fixed effects, and redundant starts.

use std::borrow::Cow;
use std::collections::BTreeMap;

use foldhash::HashMap;

use super::elimination::{Dependence, Elimination};
use super::{Coding, Design, Vector};
use crate::{Error, Result};

/// R's tolerance for aliasing. Here it applies after centring, so offsets do not matter.
const ALIASED: f64 = 1e-7;

/// Starts are exact, and those of a long second-order walk are nearly parallel.
const REDUNDANT: f64 = 1e-10;

/// Beyond so many covariates, having more than there are rows is refused without a search.
const WIDE: usize = 1_000;

/// Independent, well-conditioned columns that span a design. Each recipe is in the design's
/// centred columns.
#[derive(Clone)]
pub(crate) struct Basis {
    pub coding: Coding,
    pub names: Vec<String>,
    pub columns: Vec<BasisColumn>,
    /// For each of the design's columns that earlier ones span, a recipe that ends with it.
    aliased: BTreeMap<usize, Vector>,
    pub dependences: Vec<Dependence>,
    /// The recipe of the least-squares fit and the response less that, unless nothing is left.
    pub least_squares: Option<(Vector, Vec<f64>)>,
    rows: usize,
}

/// A column of a design, less some of the others.
#[derive(Clone)]
pub(crate) struct BasisColumn {
    /// Its index in the design.
    pub index: usize,
    pub vector: Vector,
    pub recipe: Vector,
    size: f64,
}

impl Basis {
    /// Reduces `design`, dropping the later of any aliased columns, and fits it to `response`.
    pub fn new(mut design: Design, response: Vec<f64>) -> Result<Self> {
        let rows = response.len();
        check_width(&design, rows)?;
        let sizes = Vec::from_iter(design.columns.iter().map(|column| column.vector.norm()));
        design.centre();
        let (names, mut vectors): (Vec<_>, Vec<_>) = (design.columns.into_iter())
            .map(|column| (column.name, column.vector))
            .unzip();
        let norms = Vec::from_iter(vectors.iter().map(Vector::norm));
        let (mut aliased, mut dependences) = (BTreeMap::new(), Vec::new());
        // The elimination has an order of its own, so it runs again if it dropped other columns.
        let mut elimination = loop {
            let kept = (0..vectors.len()).filter(|index| !aliased.contains_key(index));
            let kept = kept.map(|index| (index, &vectors[index], sizes[index]));
            let elimination = Elimination::new(kept.collect(), rows, ALIASED)?;
            let dependent = &elimination.dependent;
            aliased.extend(echelon(dependent, &norms, ALIASED));
            dependences.extend(dependent.iter().map(|found| found.1.clone()));
            let is_dropped = |(index, _): &(usize, _)| aliased.contains_key(index);
            if !elimination.accepted.iter().any(is_dropped) {
                for (index, dependence) in dependent {
                    aliased
                        .entry(*index)
                        .or_insert_with(|| dependence.recipe.clone());
                }
                break elimination;
            }
        };
        let least_squares = elimination
            .residual(Vector::dense(response))
            .and_then(|left| {
                let fit = Vector::combination(&[(&left.recipe, -1.0)]);
                Some((fit, left.vector.into_owned().into_dense()?))
            });
        let changed = |vector| match vector {
            Cow::Owned(vector) => Some(vector),
            Cow::Borrowed(_) => None,
        };
        let accepted = elimination.accepted.into_iter();
        let accepted = accepted.map(|(at, own)| (at, changed(own.vector), own.recipe, own.size));
        let accepted = Vec::from_iter(accepted);
        let column = |(index, vector, recipe, size): (usize, Option<_>, _, _)| BasisColumn {
            vector: vector.unwrap_or_else(|| std::mem::take(&mut vectors[index])),
            index,
            recipe,
            size,
        };
        let mut columns = Vec::from_iter(accepted.into_iter().map(column));
        columns.sort_by_key(|column| column.index);
        Ok(Self {
            coding: design.coding,
            names,
            columns,
            aliased,
            dependences,
            least_squares,
            rows,
        })
    }

    /// The names of the design's columns that earlier ones span.
    pub fn aliased(&self) -> Vec<String> {
        Vec::from_iter(self.aliased.keys().map(|&index| self.names[index].clone()))
    }

    /// `recipe` in the design's columns as they were before centring, without any aliased one.
    pub fn uncentred(&self, recipe: &Vector) -> Vector {
        let mut left = BTreeMap::from_iter(recipe.entries());
        let mut entries = Vec::new();
        while let Some((index, multiple)) = left.pop_last() {
            if let Some(vanishing) = self.aliased.get(&index) {
                let own = vanishing.get(index).unwrap_or(1.0);
                for (other, theirs) in vanishing.entries().filter(|entry| entry.0 < index) {
                    *left.entry(other).or_default() -= multiple * theirs / own;
                }
                continue;
            }
            entries.push((index as u32, multiple));
            let centres = &self.coding.centres;
            if let Ok(at) = centres.binary_search_by_key(&index, |centre| centre.0) {
                *left.entry(centres[at].1).or_default() -= multiple * centres[at].2;
            }
        }
        Vector::sparse(entries)
    }
}

fn check_width(design: &Design, rows: usize) -> Result<()> {
    let columns = design.columns.iter();
    match columns
        .filter(|own| own.vector.as_dense().is_some())
        .count()
    {
        covariates if covariates > rows.max(WIDE) => Err(Error::Data(format!(
            "{covariates} fixed effects cannot be estimated from {rows} rows; use fewer columns"
        ))),
        _ => Ok(()),
    }
}

/// The flat starts that the fixed effects and the other starts already span.
#[derive(Default)]
pub(crate) struct Redundancy {
    /// Their positions among the starts. Of several that depend on each other, it is the last.
    pub pins: Vec<usize>,
    /// Combinations of the design's centred columns, and then of the starts.
    pub dependences: Vec<Dependence>,
}

impl Redundancy {
    /// `starts` holds what each start adds to the rows.
    pub fn new(basis: &Basis, starts: &[&Vector]) -> Result<Self> {
        if starts.is_empty() {
            return Ok(Self::default());
        }
        let fixed = basis.columns.iter().map(|own| (&own.vector, own.size));
        let all = fixed.chain(starts.iter().map(|start| (*start, start.norm())));
        let all = Vec::from_iter(all.enumerate().map(|(at, (own, size))| (at, own, size)));
        let norms = Vec::from_iter(all.iter().map(|column| column.1.norm()));
        let dependent = Elimination::new(all, basis.rows, REDUNDANT)?.dependent;
        let pins = echelon(&dependent, &norms, REDUNDANT).into_keys();
        let in_design = |(_, Dependence { recipe, slack }): (usize, Dependence)| {
            let mut entries = Vec::new();
            for (at, multiple) in recipe.entries() {
                match basis.columns.get(at) {
                    Some(column) => entries.extend(
                        (column.recipe.entries()).map(|(at, own)| (at as u32, multiple * own)),
                    ),
                    None => entries.push((
                        (at - basis.columns.len() + basis.names.len()) as u32,
                        multiple,
                    )),
                }
            }
            let recipe = Vector::sparse(entries);
            Dependence { recipe, slack }
        };
        Ok(Self {
            pins: pins
                .filter_map(|at| at.checked_sub(basis.columns.len()))
                .collect(),
            dependences: dependent.into_iter().map(in_design).collect(),
        })
    }
}

/// Vanishing combinations that each end with another column, by Gaussian elimination, under those
/// columns. A part that is within ten times the `tolerance` of the dependent column does not count.
fn echelon(
    dependent: &[(usize, Dependence)],
    norms: &[f64],
    tolerance: f64,
) -> HashMap<usize, Vector> {
    let mut pivots: HashMap<usize, Vector> = HashMap::default();
    for (own, dependence) in dependent {
        let (mut left, mut end) = (dependence.recipe.clone(), usize::MAX);
        let counts = |&(at, multiple): &(usize, f64)| {
            at == *own || multiple.abs() * norms[at] > 10.0 * tolerance * norms[*own]
        };
        while let Some((last, multiple)) =
            (left.entries().filter(|entry| entry.0 < end).filter(counts)).last()
        {
            let Some(earlier) = pivots.get(&last) else {
                pivots.insert(last, left);
                break;
            };
            let ratio = multiple / earlier.get(last).unwrap_or(1.0);
            (left, end) = (
                Vector::combination(&[(&left, 1.0), (earlier, -ratio)]),
                last,
            );
        }
    }
    pivots
}

//! The states of a dynamic linear model, from its system matrices.

use std::sync::Arc;

use super::Process;
use super::factor::{Factor, Spread, Terms};
use crate::{Coefficient, Dual, DualNum, Error, Model, Result};

/// A conditional variance below this share of the marginal one is rounding, and so zero.
const SINGULAR: f64 = 1e-14;

type Matrix = Vec<Vec<Coefficient>>;

impl Process {
    /// The states `x[t] = G x[t−1] + N(0, W)` of a dynamic linear model, indexed by time and element.
    /// Observe them through any rows `F` with [`Model::observe`].
    ///
    /// `transition` is `G` and `covariance` is `W`, by rows. The first state has the `initial`
    /// covariance, or else a flat prior. Entries that are the number 0 make the model sparse, and on
    /// a diagonal make an element deterministic.
    ///
    /// # Errors
    /// If the matrices are not square and of one size, or a covariance is not symmetric.
    pub fn dynamic<Row: AsRef<[C]>, C: Into<Coefficient> + Copy>(
        model: &mut Model,
        len: usize,
        transition: &[Row],
        covariance: &[Row],
        initial: Option<&[Row]>,
    ) -> Result<Self> {
        let states = transition.len();
        let later = conditionals(
            model,
            &square(covariance, states, "covariance")?,
            &square(transition, states, "transition")?,
        )?;
        let first = match initial {
            Some(initial) => conditionals(
                model,
                &square(initial, states, "initial covariance")?,
                &vec![vec![0.0.into(); states]; states],
            )?,
            None => vec![(Terms::new(), Spread::Flat); states],
        };
        Ok(Self::new(Factor::directed(
            &[len, states],
            move |variable, parents| {
                let (t, element) = (variable / states, variable % states);
                let (terms, spread) = &if t == 0 { &first } else { &later }[element];
                parents.extend(
                    terms
                        .iter()
                        .map(|&(parent, weight)| (t * states + parent - states, weight)),
                );
                *spread
            },
        )))
    }
}

fn square<C: Into<Coefficient> + Copy>(
    rows: &[impl AsRef<[C]>],
    size: usize,
    name: &str,
) -> Result<Matrix> {
    if rows.len() != size || rows.iter().any(|row| row.as_ref().len() != size) {
        return Err(Error::InvalidArgument(format!(
            "the {name} matrix must have {size} rows of {size} entries"
        )));
    }
    Ok(rows
        .iter()
        .map(|row| super::series::coefficients(row.as_ref()))
        .collect())
}

/// Each element given the previous state and the earlier elements of its own, which are numbered
/// in that order.
fn conditionals(
    model: &mut Model,
    covariance: &Matrix,
    transition: &Matrix,
) -> Result<Vec<(Terms, Spread)>> {
    let states = covariance.len();
    let mut pairs = (0..states).flat_map(|i| (0..i).map(move |j| (i, j)));
    if let Some((i, j)) = pairs.find(|&(i, j)| covariance[i][j] != covariance[j][i]) {
        return Err(Error::InvalidArgument(format!(
            "entries ({i}, {j}) and ({j}, {i}) of a covariance matrix differ; make it symmetric"
        )));
    }
    let is_stray =
        |i: usize| covariance[i][i].is_zero() && !covariance[i].iter().all(Coefficient::is_zero);
    if let Some(i) = (0..states).find(|&i| is_stray(i)) {
        return Err(Error::InvalidArgument(format!(
            "element {i} has no variance, so its covariances must be 0 too"
        )));
    }
    // Only the entries that depend on parameters are differentiated by.
    let entries: Arc<Vec<Coefficient>> =
        Arc::new([covariance.concat(), transition.concat()].concat());
    let varies = |entry: &Coefficient| entry.factors[0] != 0;
    let varying: Vec<Coefficient> = entries.iter().copied().filter(varies).collect();
    let function = move |inputs: &[Dual]| {
        let mut inputs = inputs.iter().copied();
        let mut value = |entry: &Coefficient| {
            varies(entry)
                .then(|| inputs.next())
                .flatten()
                .unwrap_or(entry.constant.into())
        };
        regressions(states, &entries.iter().map(&mut value).collect::<Vec<_>>())
    };
    let known = varying.is_empty().then(|| function(&[]));
    let derived = match &known {
        Some(values) => values.iter().map(|value| value.re.into()).collect(),
        None => model.derive_all(&varying, function),
    };
    // Noise links an element to the earlier ones of its connected block.
    let mut block: Vec<usize> = (0..states).collect();
    let conditional = |(i, own): (usize, &[Coefficient])| {
        for j in (0..i).filter(|&j| !covariance[i][j].is_zero()) {
            let (from, to) = (block[j], block[i]);
            block
                .iter_mut()
                .filter(|label| **label == from)
                .for_each(|label| *label = to);
        }
        let linked = (0..=i).filter(|&j| block[j] == block[i]);
        let previous = (0..states).filter(|&k| linked.clone().any(|j| !transition[j][k].is_zero()));
        let parents = previous.chain(linked.clone().filter(|&j| j < i).map(|j| states + j));
        let exact = covariance[i][i].is_zero() || own[0].constant == f64::INFINITY;
        (
            parents.map(|parent| (parent, own[1 + parent])).collect(),
            if exact {
                Spread::Exact
            } else {
                Spread::Precision(own[0])
            },
        )
    };
    Ok(derived
        .chunks(1 + 2 * states)
        .enumerate()
        .map(conditional)
        .collect())
}

/// For each element its precision and its weights on both states, given `W` and then `G`. Gaussian
/// elimination turns `[W G I]` into `[D L'  L⁻¹G  L⁻¹]`, and `L⁻¹ (x[t] − G x[t−1])` has variances `D`.
fn regressions(states: usize, entries: &[Dual]) -> Vec<Dual> {
    let (covariance, transition) = entries.split_at(states * states);
    let mut rows: Vec<Vec<Dual>> = Vec::new();
    for i in 0..states {
        let own = i * states..(i + 1) * states;
        let mut row = [
            &covariance[own.clone()],
            &transition[own],
            &vec![0.0.into(); states],
        ]
        .concat();
        row[2 * states + i] = (-1.0).into();
        for (j, pivot) in rows.iter().enumerate() {
            let rounding = SINGULAR * covariance[i * states + i].re * covariance[j * states + j].re;
            // A covariance with a deterministic element is indefinite, and divides by zero.
            if pivot[j].re != 0.0 || row[j].re.powi(2) > rounding {
                let multiple = row[j] / pivot[j];
                row.iter_mut()
                    .zip(pivot)
                    .for_each(|(entry, &above)| *entry -= multiple * above);
            }
        }
        if row[i].re.abs() < SINGULAR * covariance[i * states + i].re {
            row[i] = 0.0.into();
        }
        rows.push(row);
    }
    let regression = |(i, row): (usize, &Vec<Dual>)| [&[row[i].recip()], &row[states..]].concat();
    rows.iter().enumerate().flat_map(regression).collect()
}

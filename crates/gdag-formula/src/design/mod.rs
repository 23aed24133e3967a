//! Design matrices with R's columns and names, and their reduction to independent columns.

mod aliasing;
mod cholesky;
mod elimination;
mod products;
mod vector;

use foldhash::HashMap;
use rayon::prelude::*;

use crate::error::excerpt;
use crate::formula::{Expansion, Syntax};
use crate::frame::{Factor, Frame, Rows, Variable, lookalikes};
use crate::{Result, memory};

pub(crate) use self::aliasing::{Basis, Redundancy};
pub(crate) use self::vector::{ByRow, Vector};

pub(crate) const INTERCEPT: &str = "(Intercept)";

const MOST_COLUMNS: usize = 200_000;

/// The columns that some terms make of the chosen rows.
#[derive(Default)]
pub(crate) struct Design {
    pub columns: Vec<DesignColumn>,
    /// The positions of rows to predict that have a level which no observed row has.
    pub unseen: Vec<u32>,
    pub notes: Vec<String>,
}

pub(crate) struct DesignColumn {
    pub name: String,
    pub vector: Vector,
    /// The variables and levels whose rows it picks out.
    cell: Vec<(usize, usize)>,
    has_covariates: bool,
}

/// A variable, and whether as a factor it leaves out its first level.
type Coded = (usize, bool);

impl Design {
    pub fn new(expansion: &Expansion, frame: &Frame, rows: &Rows) -> Result<Self> {
        let mut design = Self::default();
        let mut variables: Vec<_> = expansion.variables.iter().map(|_| None).collect();
        for &index in expansion.terms.iter().flatten() {
            if variables[index].is_none() {
                variables[index] =
                    Some(design.prepare(&expansion.variables[index], frame, rows)?);
            }
        }
        let is_factor = |index: usize| matches!(variables[index], Some(Variable::Factor(_)));
        if expansion.has_intercept {
            design
                .columns
                .push(DesignColumn::ones(rows.len(), INTERCEPT));
        }
        for term in codings(expansion, is_factor) {
            let mut columns = Vec::new();
            for (place, (index, has_baseline)) in term.into_iter().enumerate() {
                let (syntax, variable) = (&expansion.variables[index], variables[index].as_ref());
                let variable = variable.expect("each variable of a term was prepared");
                if place == 0 {
                    columns.push(DesignColumn::ones(rows.len(), ""));
                }
                if design.columns.len() + columns.len().saturating_mul(variable.width())
                    > MOST_COLUMNS
                {
                    return Err(syntax.error(format!(
                        "this makes over {MOST_COLUMNS} columns; \
                         make the factor random, as in `(1 | group)`"
                    )));
                }
                columns = cross(&columns, variable, (index, has_baseline), syntax, rows)?;
            }
            design.columns.extend(columns);
        }
        Ok(design)
    }

    /// The values of `syntax`. A factor is restricted to `rows` and the levels observed there.
    fn prepare<'a>(
        &mut self,
        syntax: &Syntax,
        frame: &'a Frame,
        rows: &Rows,
    ) -> Result<Variable<'a>> {
        let factor = match frame.variable(syntax, &mut self.notes)? {
            Variable::Factor(factor) => factor.at(rows.all(), rows.observed()),
            numbers => return Ok(numbers),
        };
        if let [only] = &factor.levels[..] {
            return Err(syntax.error(format!(
                "`{syntax}` has only one level, `{}`, in the rows with a response; \
                 remove it from the formula",
                excerpt(only)
            )));
        }
        self.notes.extend(lookalikes(&factor.levels, syntax));
        let positions = rows.observed() as u32..rows.len() as u32;
        self.unseen
            .extend(positions.filter(|&at| factor.codes[at as usize] == Factor::MISSING));
        Ok(Variable::Factor(factor))
    }

    /// Centres each column of covariates where another column can take up its mean, so that years
    /// and epoch seconds cost no accuracy. Returns each column's mean and that other column.
    pub fn centre(&mut self, observed: usize) -> Vec<Option<(usize, f64)>> {
        let indicators = self
            .columns
            .iter()
            .enumerate()
            .filter(|(_, column)| !column.has_covariates);
        let indicators: HashMap<_, _> = indicators
            .map(|(index, column)| (column.cell.clone(), index))
            .collect();
        let centre = |(index, column): (usize, &mut DesignColumn)| {
            let &indicator = indicators
                .get(&column.cell)
                .filter(|&&other| other < index && column.has_covariates)?;
            Some((indicator, column.vector.centre(observed)))
        };
        self.columns
            .par_iter_mut()
            .enumerate()
            .map(centre)
            .collect()
    }
}

impl DesignColumn {
    fn ones(rows: usize, name: &str) -> Self {
        Self {
            name: name.into(),
            vector: Vector::dense(vec![1.0; rows]),
            cell: Vec::new(),
            has_covariates: false,
        }
    }

    /// This column times a covariate, or within a `level` of a factor.
    fn times(&self, name: String, vector: Vector, level: Option<(usize, usize)>) -> Self {
        Self {
            name: if self.name.is_empty() {
                name
            } else {
                format!("{}:{name}", self.name)
            },
            vector,
            cell: self.cell.iter().copied().chain(level).collect(),
            has_covariates: self.has_covariates || level.is_none(),
        }
    }
}

/// R's rule: a factor has a baseline if the term without it is part of an earlier term.
fn codings(expansion: &Expansion, is_factor: impl Fn(usize) -> bool) -> Vec<Vec<Coded>> {
    let terms = &expansion.terms;
    let code = |(position, term): (usize, &Vec<usize>)| {
        let has_baseline = |variable: usize| {
            let covers = |earlier: &Vec<usize>| {
                term.iter()
                    .all(|other| *other == variable || earlier.contains(other))
            };
            is_factor(variable) && (term.len() == 1 || terms[..position].iter().any(covers))
        };
        term.iter()
            .map(|&variable| (variable, has_baseline(variable)))
            .collect()
    };
    let mut codings: Vec<Vec<Coded>> = terms.iter().enumerate().map(code).collect();
    // Without an intercept, the first factor stands in for it.
    let first = codings
        .iter_mut()
        .flatten()
        .find(|coded| is_factor(coded.0));
    if let Some(coded) = first.filter(|_| !expansion.has_intercept) {
        coded.1 = false;
    }
    codings
}

/// The products of `columns` with those of `variable`, the former varying fastest.
fn cross(
    columns: &[DesignColumn],
    variable: &Variable<'_>,
    (index, has_baseline): Coded,
    syntax: &Syntax,
    rows: &Rows,
) -> Result<Vec<DesignColumn>> {
    let entries: usize = columns.iter().map(|column| column.vector.len()).sum();
    let mut crossed = Vec::new();
    match variable {
        Variable::Numbers(covariates) => {
            memory::ensure_room(12 * entries * covariates.len())?;
            for (suffix, values) in covariates {
                crossed.extend(columns.iter().map(|column| {
                    let vector = column
                        .vector
                        .times(|position| values[rows.all()[position] as usize]);
                    column.times(format!("{syntax}{suffix}"), vector, None)
                }));
            }
        }
        Variable::Factor(factor) => {
            memory::ensure_room(24 * entries)?;
            let mut parts: Vec<_> = columns
                .iter()
                .map(|column| column.vector.split(factor))
                .collect();
            for (level, label) in factor.levels.iter().enumerate().skip(has_baseline.into()) {
                crossed.extend(columns.iter().zip(&mut parts).map(|(column, parts)| {
                    let vector = std::mem::take(&mut parts[level]);
                    column.times(format!("{syntax}{label}"), vector, Some((index, level)))
                }));
            }
        }
    }
    Ok(crossed)
}

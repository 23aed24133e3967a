//! From terms to columns, in a way that the observed rows fix and that any others follow.

use foldhash::HashMap;

use super::{ByRow, Vector};
use crate::error::excerpt;
use crate::formula::{Expansion, Syntax};
use crate::frame::{Factor, Frame, Variable, lookalikes};
use crate::{Result, memory};

pub(crate) const INTERCEPT: &str = "(Intercept)";

const MOST_COLUMNS: usize = 500_000;

/// The columns that some terms make of the observed rows.
pub(crate) struct Design {
    pub columns: Vec<DesignColumn>,
    pub coding: Coding,
}

pub(crate) struct DesignColumn {
    pub name: String,
    pub vector: Vector,
    /// Its term's position in the expansion, unless it is the intercept.
    term: Option<usize>,
    /// The variables and levels whose rows it picks out.
    cell: Vec<(usize, usize)>,
    has_covariates: bool,
}

/// How to make the columns of a [`Design`] of other rows.
#[derive(Clone, Debug)]
pub(crate) struct Coding {
    expansion: Expansion,
    /// The levels of each variable that is a factor.
    levels: HashMap<usize, Vec<String>>,
    /// The term of each column.
    terms: Vec<Option<usize>>,
    /// For each centred column: its index, that of the column which takes up its mean, and the mean.
    pub centres: Vec<(usize, usize, f64)>,
}

/// A variable, and whether as a factor it leaves out its first level.
type Coded = (usize, bool);

impl Design {
    pub fn new(expansion: &Expansion, frame: &Frame, notes: &mut Vec<String>) -> Result<Self> {
        let (mut variables, mut levels) = (HashMap::default(), HashMap::default());
        for index in expansion.used_indices() {
            let syntax = &expansion.variables[index];
            let variable = frame.variable(syntax, notes)?;
            if let Variable::Factor(factor) = &variable {
                if let [only] = &factor.levels[..] {
                    return Err(syntax.error(format!(
                        "`{syntax}` has only one level, `{}`, in the rows with a response; \
                         remove it from the formula",
                        excerpt(only)
                    )));
                }
                notes.extend(lookalikes(&factor.levels, syntax));
                levels.insert(index, factor.levels.clone());
            }
            variables.insert(index, variable);
        }
        let mut coding = Coding {
            terms: Vec::new(),
            expansion: expansion.clone(),
            levels,
            centres: Vec::new(),
        };
        let columns = coding.columns(&variables, frame.len())?;
        coding.terms = columns.iter().map(|column| column.term).collect();
        Ok(Self { columns, coding })
    }

    /// Centres each column of covariates where another column can take up its mean, so that years
    /// and epoch seconds cost no accuracy.
    pub fn centre(&mut self) {
        let mut indicators = HashMap::default();
        for (index, column) in self.columns.iter_mut().enumerate() {
            if !column.has_covariates {
                indicators.insert(column.cell.clone(), index);
            } else if let Some(&indicator) = indicators.get(&column.cell) {
                let mean = column.vector.mean();
                column.vector.lower(mean);
                self.coding.centres.push((index, indicator, mean));
            }
        }
    }
}

impl Coding {
    /// The variables whose interaction a `column` belongs to.
    pub fn term_of(&self, column: usize) -> Vec<String> {
        let variables = |term: usize| self.expansion.variables_of(&self.expansion.terms[term]);
        let variables = self.terms[column].map(variables);
        variables.map_or(vec![INTERCEPT.into()], |own| {
            own.iter().map(ToString::to_string).collect()
        })
    }

    /// The design of the rows of `frame`, and those that have a level which no observed row has.
    pub fn rows(&self, frame: &Frame) -> Result<(ByRow, Vec<usize>)> {
        let (mut columns, unseen) = self.columns_of(frame)?;
        for &(index, _, mean) in &self.centres {
            columns[index].vector.lower(mean);
        }
        let vectors = columns.iter().map(|column| &column.vector).enumerate();
        Ok((ByRow::new(vectors, frame.len()), unseen))
    }

    /// The named columns of `frame`, dense and not centred. A row with an unseen level is NaN.
    pub fn matrix(&self, frame: &Frame) -> Result<Vec<(String, Vec<f64>)>> {
        let (columns, unseen) = self.columns_of(frame)?;
        memory::ensure_room(columns.len().saturating_mul(frame.len() * size_of::<f64>()))?;
        let dense = |column: DesignColumn| {
            let mut values = column.vector.to_dense(frame.len());
            unseen.iter().for_each(|&row| values[row] = f64::NAN);
            (column.name, values)
        };
        Ok(columns.into_iter().map(dense).collect())
    }

    fn columns_of(&self, frame: &Frame) -> Result<(Vec<DesignColumn>, Vec<usize>)> {
        let (mut variables, mut unseen) = (HashMap::default(), Vec::new());
        for index in self.expansion.used_indices() {
            let syntax = &self.expansion.variables[index];
            let Some(levels) = self.levels.get(&index) else {
                variables.insert(index, Variable::Numbers(frame.covariates(syntax)?));
                continue;
            };
            let labels = frame.labels(syntax)?;
            let known = frame.recognise(&labels, levels, syntax)?.into_iter();
            let codes = Vec::from_iter(known.map(|code| code.unwrap_or(Factor::MISSING)));
            let factor = labels.recoded(levels.clone(), &codes);
            unseen.extend((0..frame.len()).filter(|&row| factor.codes[row] == Factor::MISSING));
            variables.insert(index, Variable::Factor(factor));
        }
        Ok((self.columns(&variables, frame.len())?, unseen))
    }

    fn columns(
        &self,
        variables: &HashMap<usize, Variable<'_>>,
        rows: usize,
    ) -> Result<Vec<DesignColumn>> {
        let intercept = self.expansion.has_intercept;
        let mut all = Vec::from_iter(intercept.then(|| DesignColumn::ones(rows, INTERCEPT)));
        let terms = codings(&self.expansion, |index| self.levels.contains_key(&index));
        for (position, term) in terms.into_iter().enumerate() {
            let mut columns = vec![DesignColumn::ones(rows, "")];
            for (index, has_baseline) in term {
                let (syntax, variable) = (&self.expansion.variables[index], &variables[&index]);
                if all.len() + columns.len().saturating_mul(variable.width()) > MOST_COLUMNS {
                    return Err(syntax.error(format!(
                        "this makes over {MOST_COLUMNS} columns; add nested factors with `+`, \
                         or make one random, as in `(1 | group)`"
                    )));
                }
                columns = cross(&columns, variable, (index, has_baseline), syntax)?;
            }
            columns
                .iter_mut()
                .for_each(|column| column.term = Some(position));
            all.extend(columns);
        }
        Ok(all)
    }
}

impl DesignColumn {
    fn ones(rows: usize, name: &str) -> Self {
        Self {
            name: name.into(),
            vector: Vector::dense(vec![1.0; rows]),
            term: None,
            cell: Vec::new(),
            has_covariates: false,
        }
    }

    /// This column times a covariate, or within a `level` of a factor.
    fn times(&self, name: String, vector: Vector, level: Option<(usize, usize)>) -> Self {
        Self {
            term: None,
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
) -> Result<Vec<DesignColumn>> {
    let entries: usize = columns.iter().map(|column| column.vector.len()).sum();
    let (mut crossed, syntax) = (Vec::new(), syntax.to_string());
    match variable {
        Variable::Numbers(covariates) => {
            memory::ensure_room(12 * entries * covariates.len())?;
            for (number, values) in (1..).zip(covariates) {
                let suffix = Some(number).filter(|_| covariates.len() > 1);
                let suffix = suffix.map_or(String::new(), |number| number.to_string());
                crossed.extend(columns.iter().map(|column| {
                    let vector = column.vector.times(|row| values[row]);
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

//! Sorting a formula's terms into fixed effects, offsets, random effects and fields.

use super::algebra::Expansion;
use super::process::ProcessTerm;
use super::syntax::{Kind, Syntax};
use crate::Result;

/// The right-hand side of a formula.
#[derive(Clone, Debug)]
pub(crate) struct Terms {
    pub fixed: Expansion,
    pub offsets: Vec<Syntax>,
    pub effects: Vec<EffectsTerm>,
    pub fields: Vec<FieldTerm>,
}

/// Correlated coefficients for each combination of some factors, as in `(1 + x | a:b)`.
#[derive(Clone, Debug)]
pub(crate) struct EffectsTerm {
    pub coefficients: Expansion,
    pub groups: Vec<Syntax>,
}

/// A separable product of processes, times any covariates.
#[derive(Clone, Debug)]
pub(crate) struct FieldTerm {
    pub processes: Vec<ProcessTerm>,
    pub multipliers: Vec<Syntax>,
}

impl Terms {
    /// The terms of `syntax`, in which `.` stands for the columns `others`.
    pub fn new(syntax: &Syntax, others: &[&str]) -> Result<Self> {
        let all = Expansion::new(syntax, others)?;
        let mut terms = Self {
            fixed: all.with_terms(all.has_intercept, Vec::new()),
            offsets: Vec::new(),
            effects: Vec::new(),
            fields: Vec::new(),
        };
        for term in &all.terms {
            match all.variables_of(term)[..] {
                [only] if only.function() == Some("offset") => {
                    let ([offset], []) = only.arguments(["x"], [])?;
                    terms.offsets.push(offset.clone());
                }
                [
                    Syntax {
                        kind: Kind::Parentheses(bar),
                        ..
                    },
                ] => terms.add_bar(bar)?,
                _ => terms.add_interaction(&all, term)?,
            }
        }
        Ok(terms)
    }

    /// Every expression that a row's mean depends on, bar those of some random terms. These count
    /// through the effects and then the fields.
    pub fn predictors(&self, omitted: &[usize]) -> Vec<&Syntax> {
        let effects = self
            .effects
            .iter()
            .map(|term| Vec::from_iter(term.coefficients.used().into_iter().chain(&term.groups)));
        let fields = self.fields.iter().map(|term| {
            let coordinates = term.processes.iter().flat_map(ProcessTerm::coordinates);
            let extents = term.processes.iter().flat_map(|process| &process.extent);
            Vec::from_iter(coordinates.chain(extents).chain(&term.multipliers))
        });
        let random = effects.chain(fields).enumerate();
        let mut all = self.fixed.used();
        all.extend(&self.offsets);
        all.extend(
            random
                .filter(|own| !omitted.contains(&own.0))
                .flat_map(|own| own.1),
        );
        all
    }

    /// The expressions that name groups and regions.
    pub fn groups(&self) -> impl Iterator<Item = &Syntax> {
        let processes = self.fields.iter().flat_map(|field| &field.processes);
        let labelled = processes.filter(|process| process.has_labels());
        let effects = self.effects.iter().flat_map(|term| &term.groups);
        effects.chain(labelled.flat_map(ProcessTerm::coordinates))
    }

    fn add_interaction(&mut self, all: &Expansion, term: &[usize]) -> Result<()> {
        let (mut processes, mut covariates) = (Vec::new(), Vec::new());
        for &index in term {
            let variable = &all.variables[index];
            if is_whole_term(variable) {
                return Err(
                    variable.error("this cannot be part of an interaction; add it with `+`")
                );
            }
            match ProcessTerm::all_of(variable)? {
                own if own.is_empty() => covariates.push(index),
                own => processes.extend(own),
            }
        }
        let groups = processes.iter().map(ProcessTerm::independent_groups);
        match groups.collect::<Option<Vec<_>>>() {
            _ if processes.is_empty() => self.fixed.terms.push(covariates),
            // Only the combinations that occur need an effect.
            Some(groups) => {
                let slopes = Vec::from_iter((!covariates.is_empty()).then_some(covariates));
                self.effects.push(EffectsTerm {
                    coefficients: all.with_terms(slopes.is_empty(), slopes),
                    groups: groups.concat(),
                });
            }
            None => {
                let multipliers = all.variables_of(&covariates).into_iter().cloned().collect();
                let mut field = FieldTerm {
                    processes,
                    multipliers,
                };
                self.fields.push(field.clone());
                if field.processes.iter_mut().any(ProcessTerm::lengthen) {
                    self.fields.push(field);
                }
            }
        }
        Ok(())
    }

    fn add_bar(&mut self, bar: &Syntax) -> Result<()> {
        let (left, operator, right) = match &bar.kind {
            Kind::Chain(left, rest) if rest.len() == 1 => (left, rest[0].0, &rest[0].1),
            _ => return Err(bar.error("a random effect has one bar; nest groups as `(1 | a/b)`")),
        };
        let (coefficients, groups) = (plain_expansion(left)?, plain_expansion(right)?);
        if !coefficients.has_intercept && coefficients.terms.is_empty() {
            return Err(left.error("nothing is left to vary by group; write `(1 | group)`"));
        }
        if groups.terms.is_empty() {
            return Err(right.error("expected the column of groups, as in `(1 | group)`"));
        }
        let mut parts = vec![coefficients.clone()];
        if operator == "||" {
            let intercept = (coefficients.has_intercept).then_some((true, Vec::new()));
            let slopes = (coefficients.terms.iter()).map(|term| (false, vec![term.clone()]));
            let part = |(has_intercept, terms)| coefficients.with_terms(has_intercept, terms);
            parts = intercept.into_iter().chain(slopes).map(part).collect();
        }
        for group in &groups.terms {
            self.effects.extend(parts.iter().map(|part| EffectsTerm {
                coefficients: part.clone(),
                groups: groups.variables_of(group).into_iter().cloned().collect(),
            }));
        }
        Ok(())
    }
}

fn is_whole_term(variable: &Syntax) -> bool {
    matches!(variable.kind, Kind::Parentheses(_)) || variable.function() == Some("offset")
}

/// One side of a bar, which holds only covariates and factors.
pub(super) fn plain_expansion(syntax: &Syntax) -> Result<Expansion> {
    let expansion = Expansion::new(syntax, &[])?;
    for variable in expansion.variables.iter() {
        if is_whole_term(variable) || !ProcessTerm::all_of(variable)?.is_empty() {
            return Err(variable.error(
                "this cannot be inside a random effect; for a series in each group, \
                 write `iid(group):ar1(time)`",
            ));
        }
    }
    Ok(expansion)
}

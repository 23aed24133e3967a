//! Random effects, such as `(1 + x | group)`.

use gdag::Parameter;
use gdag::components::Effects;

use super::component::Nodes;
use super::moments::size;
use super::{Builder, Component, Link};
use crate::design::{Design, INTERCEPT};
use crate::formula::{EffectsTerm, Noise, Syntax};
use crate::frame::{Factor, lookalikes};
use crate::{Coordinate, Result, Values};

/// The number of correlations grows with the square of this.
const MOST_COEFFICIENTS: usize = 30;

/// The names of a term's parameters.
struct Names {
    sds: Vec<String>,
    /// Below the diagonal, by rows.
    correlations: Vec<String>,
}

impl Builder<'_> {
    pub(super) fn add_effects(&mut self, term: &EffectsTerm) -> Result<Component> {
        let (name, groups) = self.groups(&term.groups)?;
        let mut design = Design::new(&term.coefficients, self.frame, self.rows)?;
        self.check_effects(term, &name, &groups, &design)?;
        self.unpredictable.append(&mut design.unseen);
        self.notes.append(&mut design.notes);
        let labels: Vec<_> = design
            .columns
            .iter()
            .map(|column| column.name.clone())
            .collect();
        let names = self.names(&name, &labels);
        let picks = self.centre(&mut design, &names);
        let columns: Vec<_> = (design.columns.iter())
            .map(|column| column.vector.to_dense(self.rows.len()))
            .collect();

        let (mut sds, mut partials) = (Vec::new(), Vec::new());
        for (column, name) in columns.iter().zip(&names.sds) {
            sds.push(self.effect_sd(name, column, &groups)?);
        }
        for name in &names.correlations {
            partials.push(self.parameters.correlation(&mut self.model, name)?);
        }
        let effects =
            Effects::correlated(&mut self.model, &name, groups.levels.len(), &sds, &partials)?;
        self.report_effects(&effects, [sds, partials], names, picks.clone());

        let by_rows =
            (0..self.rows.len()).flat_map(|at| columns.iter().map(move |column| column[at]));
        Ok(Component {
            covariates: if labels == [INTERCEPT] {
                Vec::new()
            } else {
                by_rows.collect()
            },
            description: self.counted("groups", groups.levels.len(), &groups.codes),
            dimensions: vec![
                vec![Coordinate::new(&name, Values::Labels(groups.levels))],
                vec![Coordinate::new("coefficient", Values::Labels(labels))],
            ],
            cells: groups.codes,
            nodes: Nodes::Effects(effects, picks),
            name,
        })
    }

    /// The name and the levels of the interaction of `factors`.
    pub(super) fn groups(&mut self, factors: &[Syntax]) -> Result<(String, Factor)> {
        let mut at_rows = |syntax| -> Result<Factor> {
            let factor = self.frame.factor(syntax)?;
            self.notes.extend(lookalikes(&factor.levels, syntax));
            Ok(factor.at(self.rows.all(), self.rows.len()))
        };
        let mut groups = at_rows(&factors[0])?;
        for factor in &factors[1..] {
            groups = groups.crossed(&at_rows(factor)?);
        }
        Ok((
            Vec::from_iter(factors.iter().map(Syntax::to_string)).join(":"),
            groups,
        ))
    }

    fn check_effects(
        &self,
        term: &EffectsTerm,
        name: &str,
        groups: &Factor,
        design: &Design,
    ) -> Result<()> {
        let observed = self.rows.observed();
        let seen = groups.occurring(observed).len();
        let vanishing = design
            .columns
            .iter()
            .find(|column| column.vector.norm(observed) == 0.0);
        let problem = if seen == 1 {
            format!(
                "`{name}` has only one level in the rows with a response; remove this random effect"
            )
        } else if seen == observed
            && matches!(self.noise, Noise::Equal)
            && term.coefficients.has_intercept
        {
            format!(
                "`{name}` has a level for each row, so its effects cannot be told from the \
                 noise; remove this random effect, whose part `residual_sd` plays"
            )
        } else if design.columns.len() > MOST_COEFFICIENTS {
            format!(
                "each `{name}` would have {} correlated effects, and {MOST_COEFFICIENTS} is the \
                 most; \
                 for a factor `f`, write `(1 | {name}:f)`",
                design.columns.len()
            )
        } else if let Some(column) = vanishing {
            format!(
                "`{}` is zero in every row with a response, so it cannot vary by `{name}`",
                column.name
            )
        } else {
            return Ok(());
        };
        Err(term.groups[0].error(problem))
    }

    fn names(&self, group: &str, labels: &[String]) -> Names {
        let sd = |label: &String| match &label[..] {
            INTERCEPT => self.parameters.name(&[group, "sd"]),
            label => self.parameters.name(&[group, label, "sd"]),
        };
        let correlation = |(i, j): (usize, usize)| {
            self.parameters
                .name(&[group, &labels[j], &labels[i], "cor"])
        };
        Names {
            sds: labels.iter().map(sd).collect(),
            correlations: pairs(labels.len()).map(correlation).collect(),
        }
    }

    /// Centres the covariates, which changes the parameters but not the model, unless the user's
    /// priors are about the original ones. Returns the centred covariates that pick out each effect.
    fn centre(&self, design: &mut Design, names: &Names) -> Vec<Vec<f64>> {
        let count = design.columns.len();
        let mut picks = Vec::from_iter(
            (0..count).map(|i| Vec::from_iter((0..count).map(|j| f64::from(i == j)))),
        );
        if !names
            .sds
            .iter()
            .chain(&names.correlations)
            .any(|name| self.parameters.has_prior(name))
        {
            let means = design.centre(self.rows.observed()).into_iter().enumerate();
            for (column, (indicator, mean)) in
                means.filter_map(|(column, mean)| Some((column, mean?)))
            {
                picks[indicator][column] = -mean;
            }
        }
        picks
    }

    fn effect_sd(&mut self, name: &str, covariate: &[f64], groups: &Factor) -> Result<Parameter> {
        // A covariate that is constant has nothing left once it is centred.
        let unit = Some(size(covariate[..self.rows.observed()].iter().copied()))
            .filter(|&unit| unit > 0.0)
            .unwrap_or(1.0);
        let guess = self
            .moments
            .effect_sd(&groups.codes, groups.levels.len(), |at| {
                covariate[at] / unit
            });
        let sd = self
            .parameters
            .sd(&mut self.model, name, self.moments.spread / unit)?;
        self.parameters.guess(sd, guess / unit);
        Ok(sd)
    }

    /// Reports the standard deviations and correlations of the effects that `picks` pick out.
    fn report_effects(
        &mut self,
        effects: &Effects,
        [sds, partials]: [Vec<Parameter>; 2],
        names: Names,
        picks: Vec<Vec<f64>>,
    ) {
        if let [sd] = sds[..] {
            return self.parameters.report(sd, Link::Log);
        }
        let sd_names = names.sds.into_iter().map(|name| (name, Link::Log));
        let outputs = sd_names.chain(
            names
                .correlations
                .into_iter()
                .map(|name| (name, Link::Fisher)),
        );
        let (count, inputs) = (sds.len(), [&sds[..], &partials].concat());
        let correlations = effects.correlations().to_vec();
        self.parameters
            .report_as(inputs, outputs.collect(), move |model, values| {
                let correlations = model.values_at(&correlations, values)?;
                let covariance = |a: usize, b: usize| {
                    let scaled =
                        |effect: usize, i: usize| picks[effect][i] * values[sds[i].index()];
                    let own: f64 = (0..count).map(|i| scaled(a, i) * scaled(b, i)).sum();
                    let shared = pairs(count)
                        .zip(&correlations)
                        .map(|((i, j), correlation)| {
                            correlation
                                * (scaled(a, i) * scaled(b, j) + scaled(a, j) * scaled(b, i))
                        });
                    own + shared.sum::<f64>()
                };
                let sds = Vec::from_iter((0..count).map(|i| covariance(i, i).max(0.0).sqrt()));
                let correlation = |(i, j): (usize, usize)| {
                    (covariance(i, j) / (sds[i] * sds[j]).max(f64::MIN_POSITIVE)).clamp(-1.0, 1.0)
                };
                Ok(sds
                    .iter()
                    .copied()
                    .chain(pairs(count).map(correlation))
                    .collect())
            });
    }
}

/// The places below the diagonal of a matrix, by rows.
fn pairs(count: usize) -> impl Iterator<Item = (usize, usize)> {
    (0..count).flat_map(|i| (0..i).map(move |j| (i, j)))
}

//! Random effects, such as `(1 + x | group)`.

use std::sync::Arc;

use gdag::Parameter;
use gdag::components::Effects;

use super::component::{Grouped, Nodes};
use super::moments::size;
use super::{Builder, Component, Link};
use crate::design::{Design, INTERCEPT};
use crate::formula::EffectsTerm;
use crate::layout::{Groups, Layout};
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
        let (groups, codes) = Groups::new(&term.groups, self.frame, &mut self.notes)?;
        let (name, rows) = (groups.name(), codes.len());
        let mut design = Design::new(&term.coefficients, self.frame, &mut self.notes)?;
        self.check_effects(term, &name, groups.len(), &design)?;
        let labels = Vec::from_iter(design.columns.iter().map(|column| column.name.clone()));
        let names = self.names(&name, &labels);
        let picks = self.centre(&mut design, &names);
        let columns = Vec::from_iter(design.columns.iter().map(|own| own.vector.to_dense(rows)));

        let (mut sds, mut partials) = (Vec::new(), Vec::new());
        for (column, name) in columns.iter().zip(&names.sds) {
            sds.push(self.effect_sd(name, column, &codes, groups.len())?);
        }
        for (name, (_, earlier)) in names.correlations.iter().zip(pairs(sds.len())) {
            if earlier > 0 && self.parameters.is_to_be_held(name) {
                return Err(term.groups[0].error(format!(
                    "`{name}` cannot be held, since only correlations with the term's first effect \
                     can; put one of its effects first, or give them terms of their own"
                )));
            }
            partials.push(self.parameters.correlation(&mut self.model, name)?);
        }
        let effects = Effects::correlated(&mut self.model, &name, groups.len(), &sds, &partials)?;
        self.report_effects(
            &effects,
            [sds.clone(), partials.clone()],
            names,
            picks.clone(),
        );

        let stored = if labels == [INTERCEPT] { 0 } else { rows };
        let by_rows = (0..stored).flat_map(|row| columns.iter().map(move |column| column[row]));
        let mut dimensions =
            Vec::from_iter(groups.dimensions().into_iter().map(|own| own.coordinates));
        dimensions.push(vec![Coordinate::new("coefficient", Values::Labels(labels))]);
        Ok(Component {
            name,
            description: groups.description(),
            dimensions,
            placement: codes.into(),
            nodes: Nodes::Effects(Arc::new(Grouped {
                covariates: by_rows.collect(),
                groups,
                coding: design.coding,
                effects,
                sds,
                partials,
                picks,
            })),
        })
    }

    fn check_effects(
        &self,
        term: &EffectsTerm,
        name: &str,
        seen: usize,
        design: &Design,
    ) -> Result<()> {
        let vanishing = design
            .columns
            .iter()
            .find(|column| column.vector.norm() == 0.0);
        let problem = if seen == 1 {
            format!(
                "`{name}` has only one level in the rows with a response; remove this random effect"
            )
        } else if seen == self.frame.len()
            && self.has_equal_noise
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
            design.centre();
        }
        for &(column, indicator, mean) in &design.coding.centres {
            picks[indicator][column] = -mean;
        }
        picks
    }

    fn effect_sd(
        &mut self,
        name: &str,
        covariate: &[f64],
        codes: &[u32],
        groups: usize,
    ) -> Result<Parameter> {
        // A covariate that is constant has nothing left once it is centred.
        let unit = Some(size(covariate.iter().copied()))
            .filter(|&unit| unit > 0.0)
            .unwrap_or(1.0);
        let guess = self
            .moments
            .effect_sd(codes, groups, |at| covariate[at] / unit);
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
pub(super) fn pairs(count: usize) -> impl Iterator<Item = (usize, usize)> {
    (0..count).flat_map(|i| (0..i).map(move |j| (i, j)))
}

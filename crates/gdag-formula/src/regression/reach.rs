//! What one random term adds to rows that were not observed.

use std::sync::Arc;

use gdag::components::Effects;
use gdag::{Expression, Model};

use super::Component;
use super::component::{Field, Grouped, Nodes};
use super::effects::pairs;
use super::fields::multiply;
use crate::frame::Factor;
use crate::layout::{Layout, Located, Tables, UNDETERMINED};
use crate::{Frame, Result};

/// Where the rows lie in a [`Component`], whatever the parameters are.
#[derive(Debug)]
pub(super) enum Reach {
    Omitted,
    Effects {
        grouped: Arc<Grouped>,
        groups: Vec<u32>,
        /// By rows.
        covariates: Vec<f64>,
    },
    Field {
        field: Arc<Field>,
        located: Located,
        multipliers: Vec<f64>,
    },
}

/// What a [`Reach`] needs of the parameters. The default serves the rows that need nothing.
#[derive(Default)]
pub(super) struct Given {
    /// The standard deviations and the correlations of a new group's effects.
    effects: Option<(Vec<f64>, Vec<f64>)>,
    /// A field's values at the rows' sites, and its standard deviation.
    tables: Option<Tables>,
    scale: f64,
}

impl Reach {
    /// Adds to `unseen` the rows that have a level for which the groups have no effect.
    pub fn new(
        component: &Component,
        frame: &Frame,
        unseen: &mut Vec<usize>,
        notes: &mut Vec<String>,
    ) -> Result<Self> {
        Ok(match &component.nodes {
            Nodes::Effects(grouped) => {
                let (width, (design, lacking)) = (grouped.sds.len(), grouped.coding.rows(frame)?);
                unseen.extend(lacking);
                let mut covariates = vec![0.0; frame.len() * width];
                for (row, own) in covariates.chunks_mut(width).enumerate() {
                    design
                        .at(row)
                        .iter()
                        .for_each(|&(at, value)| own[at as usize] = value);
                }
                Self::Effects {
                    groups: grouped.groups.locate(frame, notes)?,
                    grouped: grouped.clone(),
                    covariates,
                }
            }
            Nodes::Field(field) => Self::Field {
                located: field.product.locate(frame, notes)?,
                multipliers: multiply(&field.multipliers, frame)?,
                field: field.clone(),
            },
        })
    }

    pub fn given(&self, model: &Model, values: &[f64]) -> Result<Given> {
        let mut given = Given::default();
        match self {
            Self::Omitted => {}
            Self::Effects { grouped, .. } => {
                let sds = grouped.sds.iter().map(|sd| values[sd.index()]).collect();
                let correlations = match grouped.effects.correlations() {
                    [] => Vec::new(),
                    all => model.values_at(all, values)?,
                };
                given.effects = Some((sds, correlations));
            }
            Self::Field { field, located, .. } => {
                given.scale = values[field.sd.index()];
                given.tables = Some(field.product.extend(located, values)?);
            }
        }
        Ok(given)
    }

    /// The variance of the noise that the term adds to `row`, or why it has no value there.
    pub fn noise(&self, given: &Given, row: usize) -> std::result::Result<f64, String> {
        match self {
            Self::Omitted => Ok(0.0),
            Self::Effects {
                grouped, groups, ..
            } if (groups[row] as usize) < grouped.groups.len() => Ok(0.0),
            Self::Effects { covariates, .. } => {
                let (sds, correlations) = given.effects.as_ref().ok_or(UNDETERMINED)?;
                let scaled = |effect: usize| sds[effect] * covariates[row * sds.len() + effect];
                let own: f64 = (0..sds.len()).map(|effect| scaled(effect).powi(2)).sum();
                let shared = pairs(sds.len())
                    .zip(correlations)
                    .map(|((i, j), own)| own * scaled(i) * scaled(j));
                Ok((own + 2.0 * shared.sum::<f64>()).max(0.0))
            }
            Self::Field { multipliers, .. } if multipliers[row] == 0.0 => Ok(0.0),
            Self::Field {
                field,
                located,
                multipliers,
            } => {
                let tables = given.tables.as_ref().unwrap_or(&located.held);
                Ok(field.product.noise(located, tables, row)?
                    * (multipliers[row] * given.scale).powi(2))
            }
        }
    }

    /// The noise of each of these `rows`, in nodes that it adds to `model`.
    pub fn joint_noise(
        &self,
        given: &Given,
        values: &[f64],
        rows: &[usize],
        model: &mut Model,
    ) -> Result<Vec<Expression>> {
        Ok(match self {
            Self::Omitted => Vec::new(),
            Self::Effects {
                grouped,
                groups,
                covariates,
            } => {
                let new = Factor::of_keys(rows.iter().map(|&row| Some(groups[row])));
                let [sds, partials] = [&grouped.sds, &grouped.partials]
                    .map(|all| Vec::from_iter(all.iter().map(|own| values[own.index()])));
                let effects = Effects::correlated(model, "new", new.levels.len(), &sds, &partials)?;
                let of_row = |(&row, group): (&usize, u32)| {
                    effects.dot(group as usize, &covariates[row * sds.len()..][..sds.len()])
                };
                rows.iter().zip(new.codes).map(of_row).collect()
            }
            Self::Field {
                field,
                located,
                multipliers,
            } => {
                let tables = given.tables.as_ref().unwrap_or(&located.held);
                let sums = field
                    .product
                    .joint_noise(located, tables, values, rows, model)?;
                let scaled =
                    |(&row, sum): (&usize, Expression)| sum * (multipliers[row] * given.scale);
                rows.iter().zip(sums).map(scaled).collect()
            }
        })
    }

    /// The offsets and the weights of a field's values in `row`.
    pub fn weights(&self, given: &Given, row: usize) -> Vec<(usize, f64)> {
        let Self::Field {
            field,
            located,
            multipliers,
        } = self
        else {
            return Vec::new();
        };
        let tables = given.tables.as_ref().unwrap_or(&located.held);
        let mut weights = field.product.weights(located, tables, row);
        weights
            .iter_mut()
            .for_each(|entry| entry.1 *= multipliers[row]);
        weights
    }

    /// Adds to `sum` the part of `row` that depends on nodes.
    pub fn add_to(&self, sum: &mut Expression, given: &Given, row: usize) {
        match self {
            Self::Omitted => {}
            Self::Effects {
                grouped,
                groups,
                covariates,
            } => {
                let (group, width) = (groups[row] as usize, grouped.sds.len());
                if group < grouped.groups.len() {
                    *sum += grouped
                        .effects
                        .dot(group, &covariates[row * width..][..width]);
                }
            }
            Self::Field { field, .. } => {
                for (offset, weight) in self.weights(given, row) {
                    *sum += weight * field.nodes[offset];
                }
            }
        }
    }
}

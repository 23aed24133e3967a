//! Fields: separable products of processes, with one standard deviation.

use std::sync::Arc;

use gdag::components::Process;
use gdag::{Model, Sd};

use super::component::{Field, Nodes};
use super::moments::{Lags, size};
use super::{Builder, Component, Link};
use crate::design::{ByRow, Vector};
use crate::formula::{FieldTerm, Syntax};
use crate::frame::Variable;
use crate::layout::{Placement, Product, Tuning};
use crate::{Frame, Result};

/// A field whose redundant starts are yet to be pinned.
pub(super) struct PlannedField {
    name: String,
    /// It has no nodes yet.
    field: Field,
    placement: Placement,
    /// Each piece's process, with the offset of its first value.
    processes: Vec<(usize, Process)>,
}

/// A value with a flat prior.
pub(super) struct Start {
    pub offset: usize,
    /// What it adds to the field's values, and to the rows.
    pub values: Vec<(usize, f64)>,
    pub rows: Vector,
}

impl Builder<'_> {
    pub(super) fn plan_field(&mut self, term: &FieldTerm) -> Result<PlannedField> {
        let parts = term.multipliers.iter().map(Syntax::to_string);
        let parts = parts.chain(term.processes.iter().map(|process| process.name()));
        let name = Vec::from_iter(parts).join(":");
        self.check_multipliers(&term.multipliers)?;
        let multipliers = multiply(&term.multipliers, self.frame)?;
        let unit = size(multipliers.iter().copied());
        if unit == 0.0 {
            return Err(term.multipliers[0].error("this is zero in every row with a response"));
        }
        let sd_name = self.parameters.name(&[&name, "sd"]);
        let sd = (self.parameters).sd(&mut self.model, &sd_name, self.moments.spread / unit)?;
        self.parameters.report(sd, Link::Log);

        let factors = term
            .processes
            .iter()
            .map(|process| self.place(process, term));
        let factors = factors.collect::<Result<Vec<_>>>()?;
        let (product, mut placement) = Product::place(term, factors, self.frame)?;
        let processes = product.processes(&mut self.model)?;
        let cells = placement.cells();
        if !term.multipliers.is_empty() {
            let scale = Placement {
                weights: multipliers.clone(),
                ..vec![0; cells.len()].into()
            };
            placement = placement.by(&scale, 1);
        }
        let multiplier = |row: usize| multipliers[row] / unit;
        let (stationary, lags) = self.moments.field(&cells, &product.shape(), multiplier);
        let guess = self.tune(&product, &lags).unwrap_or(stationary) / unit;
        self.parameters.guess(sd, guess);
        let field = Field {
            product,
            sd,
            multipliers: term.multipliers.clone(),
            nodes: Vec::new(),
        };
        Ok(PlannedField {
            name,
            field,
            placement,
            processes,
        })
    }

    fn check_multipliers(&mut self, covariates: &[Syntax]) -> Result<()> {
        for syntax in covariates {
            let variable = self.frame.variable(syntax, &mut self.notes)?;
            if !matches!(variable, Variable::Numbers(columns) if columns.len() == 1) {
                return Err(syntax.error(format!(
                    "only a number can multiply a field; \
                     for a field in each group, write `iid({syntax})`"
                )));
            }
        }
        Ok(())
    }

    /// Guesses the correlations, and the sd of the innovations if any dimension is not stationary.
    /// Where pieces follow each other along one dimension, its `lags` serve for all.
    fn tune(&mut self, product: &Product, lags: &[Lags]) -> Option<f64> {
        let mut innovation = None;
        for (dimension, lags) in product.dimensions().iter().zip(lags.iter().cycle()) {
            match dimension.tuning {
                Tuning::None => {}
                Tuning::Correlation { parameter, gap } => {
                    // Only an odd gap can show a negative correlation.
                    let sign = if gap % 2 == 1 {
                        lags.correlation.signum()
                    } else {
                        1.0
                    };
                    let per_step = lags.correlation.abs().powf(1.0 / gap as f64);
                    self.parameters.guess(parameter, sign * per_step);
                }
                Tuning::Innovations { share } => {
                    innovation = Some(share * lags.semivariance.sqrt())
                }
            }
        }
        innovation
    }
}

/// The product of `covariates` in each row of `frame`.
pub(super) fn multiply(covariates: &[Syntax], frame: &Frame) -> Result<Vec<f64>> {
    let mut product = vec![1.0; frame.len()];
    for syntax in covariates {
        (product.iter_mut().zip(&*frame.numbers(syntax)?))
            .for_each(|(product, own)| *product *= own);
    }
    Ok(product)
}

impl PlannedField {
    pub fn starts(&self) -> Vec<Start> {
        let starts = self.processes.iter().flat_map(|(first, process)| {
            let shifted = move |(offset, value): (usize, f64)| (first + offset, value);
            (process.starts())
                .map(move |(at, values)| (first + at, values.into_iter().map(shifted).collect()))
        });
        let starts: Vec<(usize, Vec<_>)> = starts.collect();
        if starts.is_empty() {
            return Vec::new();
        }
        let placement = &self.placement;
        let entries = (0..placement.rows()).flat_map(|row| {
            placement
                .of(row)
                .map(move |(at, weight)| (at, row as u32, weight))
        });
        let by_offset = ByRow::gather(entries, self.field.product.len());
        let in_rows = |&(offset, value): &(usize, f64)| {
            (by_offset.at(offset).iter()).map(move |&(row, weight)| (row, value * weight))
        };
        let start = |(offset, values): (usize, Vec<_>)| Start {
            offset,
            rows: Vector::sparse(values.iter().flat_map(in_rows).collect()),
            values,
        };
        starts.into_iter().map(start).collect()
    }

    /// Adds the nodes, with the starts at the ascending offsets `pins` held at zero.
    pub fn add(mut self, model: &mut Model, mut pins: &[usize]) -> Result<Component> {
        for (first, process) in self.processes {
            let end = first + process.shape().into_iter().product::<usize>();
            let own = pins.split_off(..pins.partition_point(|&pin| pin < end));
            let process = process.pin(own.unwrap_or_default().iter().map(|pin| pin - first))?;
            let added = model.field(&self.name, &process, Sd(self.field.sd))?;
            self.field.nodes.extend(added.nodes());
        }
        Ok(Component {
            name: self.name,
            description: self.field.product.description(),
            dimensions: self.field.product.coordinates(),
            placement: self.placement,
            nodes: Nodes::Field(Arc::new(self.field)),
        })
    }
}

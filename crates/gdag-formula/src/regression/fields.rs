//! Fields: separable products of processes, with one standard deviation.

use gdag::components::Process;
use gdag::{Model, Parameter, Sd};

use super::component::Nodes;
use super::moments::{Lags, size};
use super::processes::{Dimension, Placed, Tuning};
use super::{Builder, Component, Link};
use crate::design::{ByRow, Vector};
use crate::formula::{FieldTerm, Syntax};
use crate::frame::Variable;
use crate::{Coordinate, Result};

/// A field may always have this many cells, or else so many for each row.
const ALWAYS_ALLOWED: usize = 5_000_000;
const MOST_PER_ROW: usize = 20;

/// A field whose redundant starts are yet to be pinned.
pub(super) struct PlannedField {
    name: String,
    description: String,
    dimensions: Vec<Vec<Coordinate>>,
    cells: Vec<u32>,
    multipliers: Vec<f64>,
    process: Process,
    sd: Parameter,
}

impl Builder<'_> {
    pub(super) fn plan_field(&mut self, term: &FieldTerm) -> Result<PlannedField> {
        let parts = term.multipliers.iter().map(Syntax::to_string);
        let name = Vec::from_iter(parts.chain(term.processes.iter().map(|process| process.name())))
            .join(":");
        let multipliers = self.multipliers(&term.multipliers)?;
        let unit = match multipliers.get(..self.rows.observed()) {
            Some(observed) => size(observed.iter().copied()),
            None => 1.0,
        };
        if unit == 0.0 {
            return Err(term.multipliers[0].error("this is zero in every row with a response"));
        }
        let sd_name = self.parameters.name(&[&name, "sd"]);
        let sd = self
            .parameters
            .sd(&mut self.model, &sd_name, self.moments.spread / unit)?;
        self.parameters.report(sd, Link::Log);

        let (mut process, mut dimensions) = (None::<Process>, Vec::new());
        for factor in &term.processes {
            let placed: Placed = self.place(factor)?;
            process = Some(process.map_or(placed.process.clone(), |product| {
                product.by(&placed.process)
            }));
            dimensions.extend(placed.dimensions);
        }
        let process = process.expect("a field has a process");
        let cells = self.cells(term, &dimensions)?;
        let multiplier =
            |position: usize| multipliers.get(position).map_or(1.0, |value| value / unit);
        let (stationary, lags) = self.moments.field(&cells, &process.shape(), multiplier);
        let guess = self.tune(&dimensions, &lags).unwrap_or(stationary) / unit;
        self.parameters.guess(sd, guess);
        Ok(PlannedField {
            description: Vec::from_iter(dimensions.iter().map(|own| &own.description[..]))
                .join("; "),
            dimensions: dimensions.into_iter().map(|own| own.coordinates).collect(),
            name,
            cells,
            multipliers,
            process,
            sd,
        })
    }

    /// The product of `covariates` at each position, or nothing if there are none.
    fn multipliers(&mut self, covariates: &[Syntax]) -> Result<Vec<f64>> {
        let mut product = Vec::new();
        for syntax in covariates {
            let values = match self.frame.variable(syntax, &mut self.notes)? {
                Variable::Numbers(columns) if columns.len() == 1 => self.rows.select(&columns[0].1),
                _ => {
                    return Err(syntax.error(format!(
                        "only a number can multiply a field; \
                     for a field in each group, write `iid({syntax})`"
                    )));
                }
            };
            product.resize(values.len(), 1.0);
            product
                .iter_mut()
                .zip(values)
                .for_each(|(product, value)| *product *= value);
        }
        Ok(product)
    }

    /// The offset in the field of each position.
    fn cells(&self, term: &FieldTerm, dimensions: &[Dimension]) -> Result<Vec<u32>> {
        let count = dimensions
            .iter()
            .fold(1, |count, own| own.len().saturating_mul(count));
        if count
            > ALWAYS_ALLOWED
                .max(MOST_PER_ROW * self.rows.len())
                .min(u32::MAX as usize)
        {
            let extents =
                Vec::from_iter(dimensions.iter().map(|own| own.len().to_string())).join(" × ");
            return Err(term.processes[0].syntax.error(format!(
                "this field would have {extents} cells for only {} rows; \
                 use coarser coordinates, or `matern` for scattered points",
                self.rows.len()
            )));
        }
        let mut cells = vec![0; self.rows.len()];
        for dimension in dimensions {
            let len = dimension.len() as u32;
            cells
                .iter_mut()
                .zip(&dimension.indices)
                .for_each(|(cell, index)| *cell = *cell * len + index);
        }
        Ok(cells)
    }

    /// Guesses the correlations, and the sd of the innovations if any dimension is not stationary.
    fn tune(&mut self, dimensions: &[Dimension], lags: &[Lags]) -> Option<f64> {
        let mut innovation = None;
        for (dimension, lags) in dimensions.iter().zip(lags) {
            match dimension.tuning {
                Tuning::None => {}
                Tuning::Correlation { parameter, gap } => {
                    // Only an odd gap can show a negative correlation.
                    let sign = if gap % 2 == 1 {
                        lags.correlation.signum()
                    } else {
                        1.0
                    };
                    let per_step = |correlation: f64| correlation.powf(1.0 / gap as f64);
                    let guess = sign * per_step(lags.correlation.abs());
                    self.parameters.guess(parameter, guess);
                }
                Tuning::Innovations { share } => {
                    innovation = Some(share * lags.semivariance.sqrt())
                }
            }
        }
        innovation
    }
}

impl PlannedField {
    /// The offset of each flat start, and what each adds to the positions.
    pub fn starts(&self) -> (Vec<usize>, Vec<Vector>) {
        let mut starts = self.process.starts().peekable();
        if starts.peek().is_none() {
            return Default::default();
        }
        let by_cell = ByRow::gather(
            self.cells.iter().zip(0..).map(|(&cell, at)| {
                (
                    cell as usize,
                    at,
                    *self.multipliers.get(at as usize).unwrap_or(&1.0),
                )
            }),
            self.process.shape().into_iter().product(),
        );
        let at_positions = |(cell, value): (usize, f64)| {
            by_cell
                .at(cell)
                .iter()
                .map(move |&(at, multiplier)| (at, value * multiplier))
        };
        let vector = |direction: Vec<_>| {
            Vector::sparse(direction.into_iter().flat_map(at_positions).collect())
        };
        starts
            .map(|(offset, direction)| (offset, vector(direction)))
            .unzip()
    }

    pub fn add(self, model: &mut Model, pins: impl Iterator<Item = usize>) -> Result<Component> {
        let field = model.field(&self.name, &self.process.pin(pins)?, Sd(self.sd))?;
        Ok(Component {
            name: self.name,
            description: self.description,
            dimensions: self.dimensions,
            cells: self.cells,
            covariates: self.multipliers,
            nodes: Nodes::Field(field),
        })
    }
}

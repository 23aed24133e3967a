//! The knots of a smooth function.

use std::sync::Arc;

use gdag::Model;
use gdag::components::{Extension, Process, Spline};

use super::{Coordinate, Dimension, Layout, Marginal, Number, Placed, Placement, Site, Values};
use crate::formula::{Smooth, Syntax};
use crate::frame::label_of;
use crate::{Frame, Result};

#[derive(Debug)]
pub(crate) struct Knots {
    term: Smooth,
    spline: Spline,
}

impl Knots {
    pub fn place(call: &Syntax, term: &Smooth, frame: &Frame) -> Result<Placed> {
        let values = frame.numbers(&term.covariate)?;
        let spline = Spline::new(&values, term.knots, term.period)
            .map_err(|error| call.error(error.to_string()))?;
        let placement = Placement::gather(
            4,
            values.iter().flat_map(|&value| spline.weights(value)),
            true,
        );
        Ok((
            Arc::new(Self {
                term: term.clone(),
                spline,
            }),
            placement,
        ))
    }
}

impl Layout for Knots {
    fn len(&self) -> usize {
        self.spline.knots().len()
    }

    fn dimensions(&self) -> Vec<Dimension> {
        let knots = Values::Numbers(self.spline.knots().to_vec());
        vec![Dimension::unordered(vec![Coordinate::new(
            &self.term.covariate,
            knots,
        )])]
    }

    fn description(&self) -> String {
        let cycle = self
            .term
            .period
            .map(|period| format!(" with the period {}", label_of(period)));
        format!(
            "a centred spline of {} knots{}",
            self.len(),
            cycle.unwrap_or_default()
        )
    }

    fn process(&self, _: &mut Model, _: Number<'_>) -> Result<Process> {
        Ok(Process::smooth(&self.spline))
    }

    fn marginal(&self) -> Marginal {
        self.term
            .period
            .map_or(Marginal::Infinite, |_| Marginal::Varying)
    }

    fn sites(&self, frame: &Frame, _: &mut Vec<String>) -> Result<Vec<Site>> {
        let values = frame.numbers(&self.term.covariate)?;
        Ok(values.iter().map(|&value| [value, 0.0, 0.0]).collect())
    }

    fn weights(&self, &[value, ..]: &Site) -> Option<Vec<(usize, f64)>> {
        (self.spline.variance_beyond(value) == 0.0).then(|| self.spline.weights(value).to_vec())
    }

    fn extend(&self, sites: &[Site], _: &[f64]) -> Result<Vec<Option<Extension>>> {
        let beyond = |&[value, ..]: &Site| Extension {
            weights: self.spline.weights(value).to_vec(),
            variance: self.spline.variance_beyond(value),
        };
        Ok(sites.iter().map(beyond).map(Some).collect())
    }
}

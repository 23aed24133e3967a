//! Faults in how a model was built, and the errors that name their nodes.

use std::cmp::Ordering;

use super::expression::ANY_MODEL;
use super::noise::Measure;
use super::{CONSTANT, Coefficient, LIMIT, Model, Role, Term};
use crate::{Error, Result};

impl Model {
    /// Whether all the handles in `term` are this model's.
    #[inline]
    pub(crate) fn owns(&self, term: &Term) -> bool {
        let Coefficient { model, factors, .. } = term.coefficient;
        model == ANY_MODEL
            || model == self.tag
                && (term.node == CONSTANT || (term.node as usize) < self.len())
                && (factors[0] == 0 || (factors[0] as usize) < self.slots.len())
    }

    #[cold]
    pub(crate) fn handle_error(&self, overfull: bool, node: Option<u32>) -> Error {
        let node = node.map(|index| self.label(index));
        if !overfull {
            return Error::ForeignHandle { node };
        }
        let subject = node.map_or("the call".into(), |label| label.to_string());
        Error::InvalidArgument(format!(
            "{subject} multiplies more than four parameters, or a node by a node; a mean is linear in the nodes, and `Model::derive` forms longer products of parameters"
        ))
    }

    #[cold]
    pub(super) fn check_unusual(
        &self,
        index: u32,
        value: f64,
        measure: Measure,
        noise: f64,
    ) -> Result<()> {
        let label = self.label(index);
        let flat = match measure {
            Measure::Precision => noise == 0.0,
            _ => noise == f64::INFINITY,
        };
        if self.len().max(self.edges.len()) >= LIMIT {
            return Err(Error::TooLarge {
                what: "nodes or edges",
                limit: LIMIT as u64,
            });
        }
        if !value.is_finite() {
            return Err(Error::NotFinite {
                node: label,
                what: "the value",
                value,
            });
        }
        if !flat && measure.precision(noise).partial_cmp(&0.0) != Some(Ordering::Greater) {
            return Err(Error::InvalidPrecision {
                node: label,
                measure: measure.name(),
                value: noise,
                expected: if noise > 0.0 {
                    "less, or a flat prior"
                } else {
                    "zero or more"
                },
            });
        }
        Ok(())
    }

    #[cold]
    pub(super) fn not_finite(&self, index: u32, parent: u32, value: f64) -> Error {
        let what = if parent == CONSTANT {
            "the intercept"
        } else {
            "the coefficient"
        };
        Error::NotFinite {
            node: self.label(index),
            what,
            value,
        }
    }

    #[cold]
    pub(super) fn refuse(&mut self, error: Error) {
        self.error.get_or_insert(error);
    }

    /// The first fault in the building, under the name that its node has by now.
    pub(crate) fn check(&self) -> Result<()> {
        let Some(error) = self.error.clone() else {
            return Ok(());
        };
        Err(match error.node().and_then(|index| self.names.get(index)) {
            Some(name) => error.with_node_name(|_| name),
            None => error,
        })
    }

    /// Finds the first number that these values of the slots make invalid.
    pub(crate) fn check_values(&self, slots: &[f64]) -> Result<()> {
        for (index, node) in (0..).zip(&self.nodes) {
            if node.is_random()
                && let precision = node.precision * slots[node.scale as usize]
                && !(precision > 0.0 && precision.is_normal())
            {
                return Err(Error::InvalidPrecision {
                    node: self.label(index),
                    measure: "precision",
                    value: precision,
                    expected: "a positive, finite one at all values of its parameters",
                });
            }
            for edge in &self.edges[self.edge_range(index)] {
                if !edge.value(slots).is_finite() {
                    return Err(self.not_finite(index, edge.parent, edge.value(slots)));
                }
            }
        }
        Ok(())
    }

    /// The terms of the log density that belong to no node.
    pub(crate) fn log_normaliser(&self, slots: &[f64]) -> Result<f64> {
        let term = |&(constant, slot): &(f64, u32)| constant * slots[slot as usize];
        let value: f64 = self.normalisers.iter().map(term).sum();
        if value.is_finite() {
            return Ok(value);
        }
        self.check_values(slots)?;
        let first = self
            .nodes
            .iter()
            .position(|node| node.role() == Role::Potential);
        Err(Error::NotFinite {
            node: self.label(first.unwrap_or(0) as u32),
            what: "an undirected prior with the log normaliser",
            value,
        })
    }
}

//! The regions of a graph.

use std::sync::Arc;

use gdag::components::{Extension, Process};
use gdag::{Model, Parameter};

use super::{Coordinate, Dimension, Graph, Layout, Marginal, Number, Placed, Site, Values};
use super::{independent, only};
use crate::error::{listed, suggestion};
use crate::formula::{Areal, Syntax};
use crate::frame::{Factor, Match, find_labels, lookalikes};
use crate::{Frame, Result};

#[derive(Debug)]
pub(crate) struct Regions {
    areal: Areal,
    graph: Graph,
    /// A proper field's correlation, or a mixed one's spatial share. Besag's has neither.
    parameter: Option<Parameter>,
    /// How many regions have no observed row.
    unobserved: usize,
}

impl Regions {
    pub fn place(
        areal: &Areal,
        parameter: Option<Parameter>,
        frame: &Frame,
        notes: &mut Vec<String>,
    ) -> Result<Placed> {
        let mut regions = Self {
            areal: areal.clone(),
            graph: frame.graph(&areal.graph)?,
            parameter,
            unobserved: 0,
        };
        notes.extend(lookalikes(regions.graph.regions(), &areal.graph));
        let (offsets, islands) = regions.locate(frame, notes)?;
        regions.graph.add_islands(islands);
        regions.unobserved = regions.len() - Factor::of_keys(offsets.iter().map(Some)).levels.len();
        Ok((Arc::new(regions), offsets.into()))
    }

    /// The region of each row, and the islands that the graph lacks, which count on from its last.
    fn locate(&self, frame: &Frame, notes: &mut Vec<String>) -> Result<(Vec<u32>, Vec<String>)> {
        let labels = frame.labels(&self.areal.region)?;
        let (mut offsets, mut islands, mut first) = (Vec::new(), Vec::new(), None);
        for (level, found) in find_labels(&labels.levels, self.graph.regions())
            .into_iter()
            .enumerate()
        {
            offsets.push(match found {
                Match::Known(offset) => offset,
                _ => {
                    first.get_or_insert(level);
                    islands.push(labels.levels[level].clone());
                    (self.len() + islands.len() - 1) as u32
                }
            });
        }
        match first {
            Some(level) if !self.areal.adds_islands => {
                let problem = not_in_graph(&islands, &self.graph, &self.areal.graph);
                return Err(frame.error(labels.first_row_of(level), problem));
            }
            Some(_) => notes.push(format!("Taken as islands: {}.", listed(&islands))),
            None => {}
        }
        Ok((labels.spread(&offsets, 0), islands))
    }
}

impl Layout for Regions {
    fn len(&self) -> usize {
        self.graph.regions().len()
    }

    fn dimensions(&self) -> Vec<Dimension> {
        let labels = Values::Labels(self.graph.regions().to_vec());
        vec![Dimension::unordered(vec![Coordinate::new(
            &self.areal.region,
            labels,
        )])]
    }

    fn description(&self) -> String {
        match self.unobserved {
            0 => format!("{} regions", self.len()),
            lacking => format!(
                "{} regions, {lacking} of them without a response",
                self.len()
            ),
        }
    }

    fn process(&self, model: &mut Model, number: Number<'_>) -> Result<Process> {
        let neighbours = self.graph.neighbours()?;
        Ok(match self.parameter {
            Some(phi) if self.areal.is_mixed => Process::bym2(model, &neighbours, number(phi))?,
            Some(rho) => Process::car(model, &neighbours, number(rho)),
            None => Process::besag(&neighbours)?,
        })
    }

    fn marginal(&self) -> Marginal {
        Marginal::Varying
    }

    fn sites(&self, frame: &Frame, notes: &mut Vec<String>) -> Result<Vec<Site>> {
        let offsets = self.locate(frame, notes)?.0.into_iter();
        Ok(offsets.map(|offset| [offset.into(), 0.0, 0.0]).collect())
    }

    fn weights(&self, &[region, ..]: &Site) -> Option<Vec<(usize, f64)>> {
        ((region as usize) < self.len()).then(|| only(region as usize))
    }

    fn extend(&self, islands: &[Site], _: &[f64]) -> Result<Vec<Option<Extension>>> {
        let variance = f64::from(self.parameter.is_some());
        Ok(vec![Some(independent(variance)); islands.len()])
    }

    fn covering(
        &self,
        held: &[usize],
        islands: &[Site],
        model: &mut Model,
        values: &[f64],
    ) -> Result<(Process, Vec<usize>)> {
        let mut all = Self {
            areal: self.areal.clone(),
            graph: self.graph.clone(),
            ..*self
        };
        all.graph.add_islands(vec![String::new(); islands.len()]);
        let offsets = held.iter().copied().chain(self.len()..all.len()).collect();
        Ok((
            all.process(model, &|own| values[own.index()].into())?,
            offsets,
        ))
    }
}

fn not_in_graph(names: &[String], graph: &Graph, source: &Syntax) -> String {
    // Codes are all one digit from another, so only words get a suggestion.
    let near = suggestion(&names[0], graph.regions())
        .filter(|_| names[0].contains(char::is_alphabetic))
        .map_or(String::new(), |near| format!(" ({near})"));
    format!(
        "the graph {source} lacks {}{near}; correct any misspelt region, \
         and add `islands = TRUE` if the rest have no neighbours",
        listed(names)
    )
}

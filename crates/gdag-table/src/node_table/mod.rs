//! A model written as a table, with a row for each node.

mod names;
mod rows;
mod sort;

use std::path::Path;

use gdag::{Model, Noise, Parameter, Precision, Prior};
use rayon::prelude::*;

use self::names::{Index, Names, UNKNOWN};
use self::rows::{Record, Rows};
use self::sort::Cycle;
use crate::error::excerpt;
use crate::{Error, Result, memory, read_file};

/// Scattered reads are made this many at a time, stage by stage, so that their cache misses overlap.
const BATCH: usize = 256;

/// Makes `reads` with nothing to wait for, only to bring what they touch into the cache.
fn fetch<T>(reads: impl IntoIterator<Item = T>) {
    for value in reads {
        std::hint::black_box(value);
    }
}

/// A model written as a table with the columns `name`, `intercept`, `precision`, `value` and
/// `parents`. Each row says `node ~ N(intercept + Σ coefficient · parent, 1/precision)`.
///
/// Rows come in any order. A filled `value` makes the node observed. `parents` holds
/// `name:coefficient` pairs separated by spaces. Precision `0` is a flat prior, and `inf` makes
/// the node deterministic.
#[derive(Debug)]
pub struct NodeTable {
    rows: Rows,
    /// Every row's parents, each as its index in the model.
    parents: Vec<u32>,
    row_of_node: Vec<u32>,
    node_of_row: Vec<u32>,
}

impl NodeTable {
    /// Reads the node table in a `.csv` or `.csv.gz` file.
    ///
    /// # Errors
    /// Those of [`read_file`] and [`NodeTable::parse`].
    pub fn read(path: impl AsRef<Path>) -> Result<Self> {
        let rows = Rows::parse(&read_file(path)?)?;
        Self::link(rows)
    }

    /// Reads a node table from the bytes of its text, in the caller's rayon pool.
    ///
    /// # Errors
    /// [`Error::Line`], naming the node, for a malformed row, a negative or NaN precision, a
    /// number that is not finite, a repeated name, an unknown parent or a cycle.
    pub fn parse(bytes: &[u8]) -> Result<Self> {
        Self::link(Rows::parse(bytes)?)
    }

    /// The table's model. Its nodes keep the file's order if that has parents before children.
    ///
    /// # Errors
    /// [`Error::OutOfMemory`] if there is no room for it.
    pub fn model(&self) -> Result<Model> {
        self.add_nodes(Model::new(), |record| Precision(record.precision))
    }

    /// The table's model with two parameters, both set to 1. The first multiplies the precisions
    /// of the latent nodes, and the second those of the observed nodes.
    ///
    /// # Errors
    /// [`Error::OutOfMemory`] if there is no room for it.
    pub fn scaled_model(&self) -> Result<(Model, [Parameter; 2])> {
        let mut model = Model::new();
        let scales = ["latent_scale", "observed_scale"]
            .map(|name| model.parameter(name, Prior::log_normal(0.0, 1.0)));
        let noise = |record: &Record| {
            Precision(record.precision * scales[usize::from(record.is_observed())])
        };
        Ok((self.add_nodes(model, noise)?, scales))
    }

    /// The name of each latent node and its index in the model, in the file's order.
    pub fn latent(&self) -> impl Iterator<Item = (&str, usize)> {
        let rows =
            (0..self.rows.records.len()).filter(|&row| !self.rows.records[row].is_observed());
        rows.map(|row| (self.rows.names.get(row), self.node_of_row[row] as usize))
    }

    /// Gives a solver's error about this table's model the name and line of the node at fault.
    pub fn explain(&self, error: gdag::Error) -> Error {
        let row = error.node().and_then(|node| self.row_of_node.get(node));
        let (line, error) = match row.map(|&row| row as usize) {
            Some(row) => (
                Some(self.rows.lines[row] as usize),
                error.with_node_name(|_| excerpt(self.rows.names.get(row))),
            ),
            None => (None, error),
        };
        Error::Solver {
            line,
            error: Box::new(error),
        }
    }

    fn link(mut rows: Rows) -> Result<Self> {
        memory::ensure_room(40 * rows.records.len() + 4 * rows.coefficients.len())?;
        let mut parents = find_parents(&rows)?;
        rows.parent_names = Names::default();
        let row_of_node = sort::parents_first(&rows.records, &parents)
            .map_err(|cycle| cycle_error(&rows, cycle))?;
        let mut node_of_row = vec![0; row_of_node.len()];
        for (node, &row) in (0..).zip(&row_of_node) {
            node_of_row[row as usize] = node;
        }
        parents
            .par_iter_mut()
            .for_each(|parent| *parent = node_of_row[*parent as usize]);
        Ok(Self {
            rows,
            parents,
            row_of_node,
            node_of_row,
        })
    }

    fn add_nodes<N: Noise>(&self, mut model: Model, noise: impl Fn(&Record) -> N) -> Result<Model> {
        model
            .reserve(self.row_of_node.len(), self.parents.len())
            .map_err(|error| self.explain(error))?;
        let (mut records, mut edges, mut terms) = (Vec::new(), Vec::new(), Vec::new());
        for rows in self.row_of_node.chunks(BATCH) {
            records.clear();
            records.extend(rows.iter().map(|&row| self.rows.records[row as usize]));
            edges.clear();
            for record in &records {
                edges.extend(
                    record
                        .parents()
                        .map(|at| (self.parents[at], self.rows.coefficients[at])),
                );
            }
            let mut edges = edges.iter();
            for record in &records {
                terms.clear();
                terms.extend(edges.by_ref().take(record.parents().len()).map(
                    |&(parent, coefficient)| {
                        (
                            model.node(parent as usize).expect("parents come first"),
                            coefficient,
                        )
                    },
                ));
                let mean = (record.intercept, &terms[..]);
                if record.is_observed() {
                    model.observe(record.value, mean, noise(record));
                } else {
                    model.latent(mean, noise(record));
                }
            }
        }
        Ok(model)
    }
}

/// The row of each parent.
fn find_parents(rows: &Rows) -> Result<Vec<u32>> {
    let (index, repeat) = Index::new(&rows.names);
    if let Some(row) = repeat {
        let first = (0..row).find(|&other| rows.names.get(other) == rows.names.get(row));
        let line = rows.lines[first.unwrap_or(row)];
        let problem = format!("line {line} has the same name; rename or remove one of the two");
        return Err(rows.error(row, &problem));
    }
    let parents = index.find_all(&rows.parent_names);
    if let Some(at) = parents.iter().position(|&parent| parent == UNKNOWN) {
        let row = rows
            .records
            .partition_point(|record| record.parents().end <= at);
        let name = excerpt(rows.parent_names.get(at));
        let advice = if name.contains([' ', ':']) {
            "write each parent as name:coefficient, with spaces between parents"
        } else {
            "add one, or correct the name"
        };
        return Err(rows.error(row, &format!("its parent `{name}` has no row; {advice}")));
    }
    Ok(parents)
}

fn cycle_error(rows: &Rows, Cycle(cycle): Cycle) -> Error {
    const MOST_SHOWN: usize = 8;
    let name = |&row: &usize| format!("`{}`", excerpt(rows.names.get(row)));
    let mut path: Vec<_> = cycle.iter().take(MOST_SHOWN).map(name).collect();
    if cycle.len() > MOST_SHOWN {
        path.push(format!("{} more", cycle.len() - MOST_SHOWN));
    }
    path.push(name(&cycle[0]));
    let path = path.join(" -> ");
    let problem =
        format!("it is its own ancestor, through the cycle {path}; remove one of these edges");
    rows.error(cycle[0], &problem)
}

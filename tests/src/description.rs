//! A model as plain numbers.

use std::io::{self, Write};

use gdag::{Flat, Model, Node, Precision, Prior};

/// A linear combination: the index of each node, and its coefficient.
pub type Terms = Vec<(usize, f64)>;

/// One node, distributed as `N(intercept + Σ coefficient · parent, 1 / precision)`.
#[derive(Clone, Debug, PartialEq)]
pub struct Conditional {
    /// The constant in the mean.
    pub intercept: f64,
    /// Zero is a flat prior, and infinity makes the node deterministic.
    pub precision: f64,
    /// What was observed, unless the node is latent.
    pub value: Option<f64>,
    /// Earlier nodes. One that is named twice has its coefficients added.
    pub parents: Terms,
}

impl Conditional {
    /// Whether the node is a function of its parents.
    pub fn is_exact(&self) -> bool {
        self.precision == f64::INFINITY
    }

    /// Whether the node has a density: it is neither flat nor exact.
    pub fn is_noisy(&self) -> bool {
        self.precision > 0.0 && !self.is_exact()
    }

    /// The conditional mean, given the values of all earlier nodes.
    pub fn mean(&self, values: &[f64]) -> f64 {
        let terms = self.parents.iter().map(|&(parent, c)| c * values[parent]);
        self.intercept + terms.sum::<f64>()
    }
}

/// A model as a list of nodes, parents first.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Description {
    /// The nodes, in the order of their indices in a [`Model`].
    pub nodes: Vec<Conditional>,
    /// Whether the model declares a parameter, unused, so that gdag prepares for many steps.
    pub has_parameter: bool,
}

impl Description {
    /// Adds a latent node and returns its index.
    pub fn latent(&mut self, intercept: f64, precision: f64, parents: Terms) -> usize {
        self.nodes.push(Conditional {
            intercept,
            precision,
            value: None,
            parents,
        });
        self.nodes.len() - 1
    }

    /// Adds an observed node with no intercept and returns its index.
    pub fn observe(&mut self, value: f64, precision: f64, parents: Terms) -> usize {
        let index = self.latent(0.0, precision, parents);
        self.nodes[index].value = Some(value);
        index
    }

    /// The indices of the latent nodes.
    pub fn latent_nodes(&self) -> impl Iterator<Item = usize> {
        (0..self.nodes.len()).filter(|&node| self.nodes[node].value.is_none())
    }

    /// The terms of a node's residual, `node − Σ coefficient · parent`, without its intercept.
    pub fn residual_terms(&self, node: usize) -> impl Iterator<Item = (usize, f64)> {
        let parents = self.nodes[node].parents.iter();
        parents
            .map(|&(parent, c)| (parent, -c))
            .chain([(node, 1.0)])
    }

    /// The same model in gdag.
    pub fn to_model(&self) -> Model {
        let mut model = Model::new();
        self.rebuild(&mut model, |node| node.precision);
        model
    }

    /// Clears `model` and adds the nodes again, with the precisions given.
    ///
    /// gdag's only way to name an unknown parent is a handle from another model, so it becomes one.
    pub fn rebuild(&self, model: &mut Model, precision: impl Fn(&Conditional) -> f64) {
        model.clear();
        if self.has_parameter {
            model.parameter("unused", Prior::flat());
        }
        let mut parents = Vec::new();
        for node in &self.nodes {
            parents.clear();
            parents.extend(with_handles(model, &node.parents));
            let (mean, noise) = ((node.intercept, &parents[..]), Precision(precision(node)));
            match node.value {
                Some(value) => model.observe(value, mean, noise),
                None => model.latent(mean, noise),
            };
        }
    }

    /// Writes the node table, in which node `k` is named `nk`.
    pub fn write_table(&self, out: impl Write) -> io::Result<()> {
        self.write_rows(0..self.nodes.len(), out)
    }

    /// Writes the node table with its rows in the order given.
    pub fn write_rows(
        &self,
        order: impl IntoIterator<Item = usize>,
        out: impl Write,
    ) -> io::Result<()> {
        let mut out = io::BufWriter::new(out);
        writeln!(out, "name,intercept,precision,value,parents")?;
        for index in order {
            let node = &self.nodes[index];
            write!(out, "n{index},{:?},{:?},", node.intercept, node.precision)?;
            if let Some(value) = node.value {
                write!(out, "{value:?}")?;
            }
            let parents = node
                .parents
                .iter()
                .map(|(parent, c)| format!("n{parent}:{c:?}"));
            writeln!(out, ",{}", parents.collect::<Vec<_>>().join(" "))?;
        }
        out.flush()
    }
}

/// `terms` with the model's handles for indices. An index that it lacks becomes a foreign handle.
pub fn with_handles(model: &Model, terms: &[(usize, f64)]) -> impl Iterator<Item = (Node, f64)> {
    let foreign = || Model::new().latent(0.0, Flat);
    terms
        .iter()
        .map(move |&(index, c)| (model.node(index).unwrap_or_else(foreign), c))
}

//! The model as the user writes it: nodes that are normal about a linear function of earlier ones.

mod checks;
mod conditional;
mod determinant;
mod display;
mod expression;
mod families;
mod growth;
mod influence;
mod limit;
mod names;
mod noise;
mod observations;
mod operators;
mod parameters;
mod simulate;
mod slots;
mod substitution;

use std::ops::Range;
use std::sync::atomic::{AtomicU64, Ordering};

pub(crate) use conditional::{Conditional, Edge, Role};
pub(crate) use determinant::Determinant;
pub(crate) use expression::CONSTANT;
pub use expression::{Coefficient, Expression, Linear, Node, Parameter, Term};
pub(crate) use families::StoredFamily;
pub(crate) use limit::Limit;
pub use noise::{Exact, Flat, Noise, Precision, Sd, Variance};
pub(crate) use slots::Jacobian;

use crate::Error;

use conditional::LIMIT;
use names::Names;
use noise::Measure;
use parameters::Declaration;
use slots::Tape;

/// A linear Gaussian DAG: each node is normal about a linear function of earlier nodes.
///
/// Building never fails. The first bad number, foreign handle or lack of memory is reported when
/// the model is used. A clone accepts the same handles as its original, by position.
///
/// ```
/// use gdag::{Flat, Model, Sd};
///
/// let mut model = Model::new();
/// let (intercept, slope) = (model.latent(0.0, Flat), model.latent(0.0, Sd(10.0)));
/// for (x, y) in [(1.0, 2.1), (2.0, 3.9), (3.0, 6.2)] {
///     model.observe(y, intercept + x * slope, Sd(0.2));
/// }
/// assert_eq!((model.latent_count(), model.observed_count()), (2, 3));
/// ```
#[derive(Clone, Debug)]
pub struct Model {
    /// What this model's handles carry.
    tag: u32,
    lineage: Lineage,
    pub(crate) nodes: Vec<Conditional>,
    pub(crate) edges: Vec<Edge>,
    pub(crate) slots: Tape,
    /// Terms of the log density that belong to no node, as undirected fields have. Each is a
    /// constant times the value of a slot.
    pub(crate) normalisers: Vec<(f64, u32)>,
    pub(crate) determinants: Vec<Determinant>,
    pub(crate) families: Vec<StoredFamily>,
    /// The ascending flat nodes that the likelihood is maximised over.
    pub(crate) maximised: Vec<u32>,
    pub(crate) parameter_values: Vec<f64>,
    parameters: Vec<Declaration>,
    /// Values that the slots have had, on which to count a function's outputs.
    trial_values: Vec<f64>,
    names: Names,
    latent: usize,
    observed: usize,
    missing: usize,
    error: Option<Error>,
}

/// Shared by two states of a model only if the later one came by appending to the earlier.
#[derive(Debug)]
struct Lineage(u64);

impl Lineage {
    fn new() -> Self {
        static NEXT: AtomicU64 = AtomicU64::new(0);
        Self(NEXT.fetch_add(1, Ordering::Relaxed))
    }
}

impl Clone for Lineage {
    fn clone(&self) -> Self {
        Self::new()
    }
}

/// Equal revisions mean equal nodes and edges.
pub(crate) type Revision = (u64, usize);

impl Default for Model {
    fn default() -> Self {
        let lineage = Lineage::new();
        Self {
            // The first and last tags are reserved.
            tag: 1 + (lineage.0 % u64::from(u32::MAX - 1)) as u32,
            lineage,
            nodes: Vec::new(),
            edges: Vec::new(),
            slots: Tape::default(),
            normalisers: Vec::new(),
            determinants: Vec::new(),
            families: Vec::new(),
            maximised: Vec::new(),
            parameter_values: Vec::new(),
            parameters: Vec::new(),
            trial_values: Vec::new(),
            names: Names::default(),
            latent: 0,
            observed: 0,
            missing: 0,
            error: None,
        }
    }
}

impl Model {
    /// A model without nodes.
    pub fn new() -> Self {
        Self::default()
    }

    /// Removes all nodes and parameters, keeping the memory. If the same graph is then added again
    /// with other numbers, earlier handles are valid again and a solver keeps its analysis.
    pub fn clear(&mut self) {
        self.nodes.clear();
        self.edges.clear();
        *self = Self {
            tag: self.tag,
            nodes: std::mem::take(&mut self.nodes),
            edges: std::mem::take(&mut self.edges),
            ..Self::default()
        };
    }

    /// Adds an unobserved node. The coefficients of a repeated parent are added.
    #[inline]
    pub fn latent(&mut self, mean: impl Linear, noise: impl Noise) -> Node {
        self.push(Role::Latent, 0.0, mean, noise.measured())
    }

    /// Adds a node that was seen to be `value`. It may have children.
    #[inline]
    pub fn observe(&mut self, value: f64, mean: impl Linear, noise: impl Noise) -> Node {
        self.push(Role::Observed, value, mean, noise.measured())
    }

    /// Requires `expression` to equal `value`, as in a sum to zero. This is an exact observation
    /// that also holds in the [prior](Model::prior).
    pub fn constrain(&mut self, expression: impl Linear, value: f64) -> Node {
        let exact = (Measure::Precision, f64::INFINITY.into());
        self.push(Role::Constraint, value, expression, exact)
    }

    /// Says that the variance of `expression` will be asked for at many steps. It can then be looked
    /// up like that of an observation's mean. The distribution stays as it is.
    pub fn announce(&mut self, expression: impl Linear) {
        self.potential(expression, Flat);
    }

    /// Multiplies the prior by the normal density of `mean` at 0.
    pub(crate) fn potential(&mut self, mean: impl Linear, noise: impl Noise) -> Node {
        self.push(Role::Potential, 0.0, mean, noise.measured())
    }

    /// Gives `node` the name that errors call it by.
    pub fn name(&mut self, node: Node, name: impl Into<String>) -> Node {
        if self.owns(&node.into()) {
            if let Err(error) = self.names.insert(node.index, name.into()) {
                self.refuse(error);
            }
        } else {
            self.refuse(Error::ForeignHandle { node: None });
        }
        node
    }

    /// The number of nodes.
    pub fn len(&self) -> usize {
        self.nodes.len()
    }

    /// Whether there are no nodes.
    pub fn is_empty(&self) -> bool {
        self.nodes.is_empty()
    }

    /// The number of unobserved nodes.
    pub fn latent_count(&self) -> usize {
        self.latent
    }

    /// The number of observations and constraints, with the rows of undirected fields.
    pub fn observed_count(&self) -> usize {
        self.observed
    }

    /// The nodes, in the order in which they were added.
    pub fn nodes(&self) -> impl ExactSizeIterator<Item = Node> + use<> {
        let model = self.tag;
        (0..self.len() as u32).map(move |index| Node { model, index })
    }

    /// The node with this [index](Node::index).
    pub fn node(&self, index: usize) -> Option<Node> {
        (index < self.len()).then_some(Node {
            model: self.tag,
            index: index as u32,
        })
    }

    /// Whether `node` is one of this model's observations or constraints.
    pub fn is_observed(&self, node: Node) -> bool {
        self.owns(&node.into()) && self.nodes[node.index()].role() != Role::Latent
    }

    /// The model before its data were seen: the same handles, with observed nodes made latent.
    /// Its posterior is this model's prior. Observations with a [family](crate::Family) become
    /// [missing](Self::set_missing) instead.
    #[must_use]
    pub fn prior(&self) -> Self {
        let mut prior = self.clone();
        prior.missing = 0;
        prior.maximised.clear();
        for node in prior
            .nodes
            .iter_mut()
            .filter(|node| node.role() == Role::Observed)
        {
            if node.has_family() {
                (node.value, prior.missing) = (f64::NAN, prior.missing + 1);
                continue;
            }
            (node.packed, node.value) = (Role::Latent.with(node.edges_end()), 0.0);
            prior.latent += 1;
            prior.observed -= 1;
        }
        prior
    }

    #[inline(always)]
    fn push(
        &mut self,
        role: Role,
        value: f64,
        mean: impl Linear,
        noise: (Measure, Coefficient),
    ) -> Node {
        let index = self.len() as u32;
        let mut intercept = 0.0;
        mean.for_each_term(&mut inlined(
            #[inline(always)]
            |term| self.push_term(term, &mut intercept),
        ));
        let (measure, noise) = noise;
        let precision = measure.precision(noise.constant);
        let node = Conditional {
            value,
            intercept,
            precision,
            scale: self.slot(noise, measure, Some(index)),
            packed: role.with(self.edges.len() as u32),
        };
        let fits = self.len().max(self.edges.len()) < LIMIT;
        if !(fits && value.is_finite() && precision > 0.0)
            && let Err(error) = self.check_unusual(index, value, measure, noise.constant)
        {
            self.refuse(error);
        }
        if fits && (self.nodes.len() < self.nodes.capacity() || self.grow(1, 0)) {
            self.latent += usize::from(role == Role::Latent);
            self.observed +=
                usize::from(role != Role::Latent && !(role == Role::Potential && node.is_flat()));
            self.nodes.push(node);
        }
        Node {
            model: self.tag,
            index,
        }
    }

    #[inline(always)]
    fn push_term(&mut self, term: Term, intercept: &mut f64) {
        let coefficient = term.coefficient.constant;
        if !self.owns(&term) {
            return self.refuse(
                self.handle_error(term.coefficient.is_overfull(), Some(self.len() as u32)),
            );
        }
        if !coefficient.is_finite() {
            return self.refuse(self.not_finite(self.len() as u32, term.node, coefficient));
        }
        // Only the first constant is stored as such: adding others to it would round.
        if term.node == CONSTANT && term.coefficient.factors[0] == 0 && *intercept == 0.0 {
            *intercept = coefficient;
        } else if self.edges.len() < self.edges.capacity().min(LIMIT) || self.grow(0, 1) {
            let slot = self
                .slots
                .product(term.coefficient.factors, Measure::Precision);
            self.edges.push(Edge {
                coefficient,
                parent: term.node,
                slot,
            });
        }
    }

    /// The slot that holds the parameters' part of `coefficient`, for use by `node`.
    #[inline(always)]
    fn slot(&mut self, coefficient: Coefficient, measure: Measure, node: Option<u32>) -> u32 {
        let term = Term {
            coefficient,
            node: CONSTANT,
        };
        if self.owns(&term) {
            return self.slots.product(coefficient.factors, measure);
        }
        self.refuse(self.handle_error(coefficient.is_overfull(), node));
        0
    }

    pub(crate) fn revision(&self) -> Revision {
        (self.lineage.0, self.len())
    }

    /// The value of an observed parent, or 1 for a constant.
    #[inline]
    pub(crate) fn known(&self, parent: u32) -> f64 {
        match parent {
            CONSTANT => 1.0,
            _ => self.nodes[parent as usize].value,
        }
    }

    #[inline]
    pub(crate) fn edge_range(&self, node: u32) -> Range<usize> {
        let start = node
            .checked_sub(1)
            .map_or(0, |last| self.nodes[last as usize].edges_end());
        start as usize..self.nodes[node as usize].edges_end() as usize
    }
}

/// Attributes on closures are stable only in arguments.
fn inlined<F: FnMut(Term)>(closure: F) -> F {
    closure
}

impl Coefficient {
    /// Whether this is 0 whatever the parameters are.
    pub(crate) fn is_zero(&self) -> bool {
        self.constant == 0.0
    }

    pub(crate) fn value(&self, slots: &[f64]) -> f64 {
        self.constant * slots::multiply(&self.factors, slots)
    }
}

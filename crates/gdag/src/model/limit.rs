//! The model that is left when the noise of some nodes is zero.
//!
//! Such a node is an equation, which defines one latent node: itself or, if it is observed, a parent.
//! Putting those definitions into the other nodes leaves a smaller model with no large precision in it.

use super::{CONSTANT, Conditional, Edge, Model, Role};

/// A limit may have so many times the edges of its model.
const GROWTH: usize = 8;

/// A model's limit, whose likelihood is that of the model but for a constant.
pub(crate) struct Limit {
    pub model: Model,
    /// For each slot, whether the precisions with it are infinite.
    pub vanish: Vec<bool>,
    /// Where the nodes that had to be kept went.
    pub kept: Vec<u32>,
    /// What the model's log likelihood has besides.
    pub log_jacobian: f64,
}

/// Multiples of the limit's nodes, and of [`CONSTANT`].
type Definition = Vec<(u32, f64)>;

impl Model {
    /// The limit in which the precisions with the slots that `vanish` are infinite. The ascending flat
    /// nodes that are `kept`, and those that are maximised over, stay in it.
    ///
    /// There is none unless each equation has plain numbers for coefficients, and each observed one has
    /// a parent of its own.
    pub(crate) fn limit(&self, vanish: Vec<bool>, kept: &[u32]) -> Option<Limit> {
        let vanishes = |node: &Conditional| node.is_random() && vanish[node.scale as usize];
        let mut slots = self
            .edges
            .iter()
            .map(|edge| edge.slot)
            .chain(self.normalisers.iter().map(|own| own.1));
        if self.has_families()
            || slots.any(|slot| vanish[slot as usize])
            || !self.nodes.iter().any(vanishes)
        {
            return None;
        }
        let equations = Vec::from_iter(
            (0..)
                .zip(&self.nodes)
                .filter(|(_, node)| vanishes(node) && !node.is_missing()),
        );
        let pivots = self.pivots(&equations, kept)?;
        let mut limit = Self {
            tag: self.tag,
            slots: self.slots.clone(),
            normalisers: self.normalisers.clone(),
            determinants: self.determinants.clone(),
            parameter_values: self.parameter_values.clone(),
            parameters: self.parameters.clone(),
            ..Self::default()
        };
        let mut is_defined = vec![false; self.len()];
        pivots
            .iter()
            .for_each(|&pivot| is_defined[pivot as usize] = true);
        let define = |(node, is_defined): (&Conditional, bool)| match node.role() {
            Role::Latent if is_defined => Definition::new(),
            Role::Latent => vec![(limit.latent(0.0, crate::Flat).index, 1.0)],
            _ => vec![(CONSTANT, node.value)],
        };
        let mut definitions = Vec::from_iter(self.nodes.iter().zip(is_defined).map(define));
        let (mut log_jacobian, mut room) = (0.0, GROWTH * (self.edges.len() + self.len()));
        // A latent equation comes after those of its parents, and an observed one may need any of them.
        for role in [Role::Latent, Role::Observed] {
            for (&(index, _), &pivot) in equations
                .iter()
                .zip(&pivots)
                .filter(|own| own.0.1.role() == role)
            {
                let (definition, multiple) = self.solve_for(index, pivot, &definitions)?;
                room = room.checked_sub(definition.len())?;
                definitions[pivot as usize] = definition;
                log_jacobian -= multiple.abs().ln();
            }
        }
        for (index, node) in (0..).zip(&self.nodes) {
            if !(node.is_flat() || node.is_missing() || vanishes(node)) {
                let edges = Vec::from_iter(
                    self.residual(index)
                        .flat_map(|edge| substituted(edge, &definitions)),
                );
                room = room.checked_sub(edges.len())?;
                limit.reserve(1, edges.len()).ok()?;
                limit.edges.extend(edges);
                let packed = Role::Observed.with(limit.edges.len() as u32);
                limit.nodes.push(Conditional {
                    value: 0.0,
                    intercept: 0.0,
                    packed,
                    ..*node
                });
                limit.observed += 1;
            }
        }
        let place = |&node: &u32| definitions[node as usize][0].0;
        limit.maximised = self.maximised.iter().map(place).collect();
        Some(Limit {
            kept: kept.iter().map(place).collect(),
            model: limit,
            log_jacobian,
            vanish,
        })
    }

    /// The latent node that each of the `equations` defines. An observation takes a parent that is in no other equation.
    fn pivots(&self, equations: &[(u32, &Conditional)], kept: &[u32]) -> Option<Vec<u32>> {
        let parents = |index: u32| self.residual(index).filter(|edge| edge.parent != CONSTANT);
        let mut uses = vec![0_u8; self.len()];
        for &node in kept.iter().chain(&self.maximised) {
            uses[node as usize] = 2;
        }
        for edge in equations.iter().flat_map(|own| parents(own.0)) {
            uses[edge.parent as usize] = uses[edge.parent as usize].saturating_add(1);
        }
        let is_free = |edge: &Edge| {
            let parent = edge.parent as usize;
            uses[parent] == 1
                && self.nodes[parent].role() == Role::Latent
                && edge.coefficient != 0.0
        };
        let pivot = |&(index, node): &(u32, &Conditional)| match node.role() {
            Role::Latent => Some(index),
            Role::Observed => Some(parents(index).find(is_free)?.parent),
            _ => None,
        };
        equations.iter().map(pivot).collect()
    }

    /// A node's mean less the node.
    fn residual(&self, index: u32) -> impl Iterator<Item = Edge> {
        let ends = [
            (CONSTANT, self.nodes[index as usize].intercept),
            (index, -1.0),
        ];
        let ends = ends.map(|(parent, coefficient)| Edge {
            coefficient,
            parent,
            slot: 0,
        });
        self.edges[self.edge_range(index)]
            .iter()
            .copied()
            .chain(ends)
    }

    /// What makes the residual of a node zero, and the `pivot`'s multiple in that.
    fn solve_for(
        &self,
        index: u32,
        pivot: u32,
        definitions: &[Definition],
    ) -> Option<(Definition, f64)> {
        let multiple = self
            .residual(index)
            .find(|edge| edge.parent == pivot)
            .filter(|edge| edge.slot == 0)?
            .coefficient;
        let others = self
            .residual(index)
            .filter(|edge| edge.parent != pivot)
            .flat_map(|edge| substituted(edge, definitions));
        let term =
            |edge: Edge| (edge.slot == 0).then_some((edge.parent, -edge.coefficient / multiple));
        let mut terms = others.map(term).collect::<Option<Definition>>()?;
        terms.sort_by_key(|term| term.0);
        let sums = terms
            .chunk_by(|a, b| a.0 == b.0)
            .map(|same| (same[0].0, same.iter().map(|term| term.1).sum()));
        Some((sums.filter(|term| term.1 != 0.0).collect(), multiple))
    }
}

/// An `edge` in the nodes of the limit.
fn substituted(edge: Edge, definitions: &[Definition]) -> impl Iterator<Item = Edge> {
    let terms = definitions
        .get(edge.parent as usize)
        .map_or(&[(CONSTANT, 1.0)][..], Vec::as_slice);
    let term = move |&(parent, multiple): &(u32, f64)| Edge {
        coefficient: edge.coefficient * multiple,
        parent,
        ..edge
    };
    terms
        .iter()
        .map(term)
        .filter(|edge| edge.coefficient != 0.0)
}

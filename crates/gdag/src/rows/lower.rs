//! From nodes to the pattern of their rows.

use gdag_sparse::{NONE, Pattern};

use super::long::LONG;
use crate::Model;
use crate::model::{CONSTANT, Conditional, Role};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Kind {
    Random,
    /// An observation with another likelihood.
    Site,
    Exact,
    /// An exact row that defines a partial sum of a long row.
    PartialSum,
    /// The row of weight −1 on a multiplier.
    Multiplier,
}

impl Kind {
    pub const ALL: [Self; 5] = [
        Self::Random,
        Self::Site,
        Self::Exact,
        Self::PartialSum,
        Self::Multiplier,
    ];

    pub fn is_exact(self) -> bool {
        matches!(self, Self::Exact | Self::PartialSum)
    }
}

/// Where an entry of a row gets its coefficient: a fixed number, or minus the sum of a list of the
/// model's edges.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Source(pub u32);

impl Source {
    pub const ONE: Self = Self(NONE - 1);
    pub const MINUS_ONE: Self = Self(NONE - 2);

    #[inline]
    pub fn edge(self) -> Option<u32> {
        (self.0 < Self::MINUS_ONE.0).then_some(self.0)
    }
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Origin {
    pub node: u32,
    /// The list of edges whose parent is known, which add to `b`.
    pub constants: u32,
    pub kind: Kind,
}

/// Rows in the order of their nodes.
#[derive(Default)]
pub(super) struct Rows {
    pub origins: Vec<Origin>,
    /// The distinct variables of each row.
    pub variables: Pattern,
    pub sources: Vec<Source>,
}

impl Rows {
    fn with_capacity(rows: usize, entries: usize) -> Self {
        Self {
            origins: Vec::with_capacity(rows),
            variables: Pattern::with_capacity(rows, entries),
            sources: Vec::with_capacity(entries),
        }
    }

    #[inline]
    pub fn push(&mut self, origin: Origin, entries: impl IntoIterator<Item = (u32, Source)>) {
        self.origins.push(origin);
        self.variables
            .push(entries.into_iter().map(|(variable, source)| {
                self.sources.push(source);
                variable
            }));
    }

    #[inline]
    pub fn entries(&self, row: usize) -> impl Iterator<Item = (u32, Source)> {
        let sources = &self.sources[self.variables.range(row)];
        self.variables[row]
            .iter()
            .copied()
            .zip(sources.iter().copied())
    }

    /// For each exact row, an entry whose variable it can be solved for: a deterministic node's own,
    /// or one that no other exact row mentions and whose edge is [plain](is_plain).
    pub fn solved_for(
        &self,
        model: &Model,
        (variable_of, next_edge): (&[u32], &[u32]),
        variables: usize,
    ) -> Vec<Option<(u32, Source)>> {
        let exact = || (0..self.origins.len()).filter(|&row| self.origins[row].kind.is_exact());
        let mut rows_of = vec![0u32; variables];
        for &variable in exact().flat_map(|row| &self.variables[row]) {
            rows_of[variable as usize] += 1;
        }
        // A fixed effect may be held, and then cannot give way.
        for &node in &model.maximised {
            rows_of[variable_of[node as usize] as usize] = 0;
        }
        let find = |row: usize| {
            let Origin { node, kind, .. } = self.origins[row];
            let serves = |&(variable, source): &(u32, Source)| match variable_of[node as usize] {
                NONE => source.edge().is_some_and(|edge| {
                    rows_of[variable as usize] == 1
                        && next_edge[edge as usize] == NONE
                        && is_plain(model, edge)
                }),
                own => variable == own,
            };
            self.entries(row)
                .find(serves)
                .filter(|_| kind == Kind::Exact)
        };
        exact().map(find).collect()
    }

    /// Gives each exact row its multiplier, numbered from `variables`, and returns the new count.
    pub fn add_multipliers(&mut self, variables: usize) -> usize {
        if !self.origins.iter().any(|origin| origin.kind.is_exact()) {
            return variables;
        }
        let (rows, mut next) = (std::mem::take(self), variables as u32);
        for (row, &origin) in rows.origins.iter().enumerate() {
            let multiplier = origin.kind.is_exact().then_some((next, Source::ONE));
            self.push(origin, rows.entries(row).chain(multiplier));
            if multiplier.is_some() {
                self.push(
                    Origin {
                        kind: Kind::Multiplier,
                        constants: NONE,
                        ..origin
                    },
                    multiplier,
                );
                next += 1;
            }
        }
        next as usize
    }
}

/// Whether an edge's coefficient is a number other than 0.
pub(super) fn is_plain(model: &Model, edge: u32) -> bool {
    let edge = &model.edges[edge as usize];
    edge.slot == 0 && edge.coefficient != 0.0
}

/// The kind of a node's row, if it has one.
#[inline]
pub(super) fn kind_of(node: &Conditional) -> Option<Kind> {
    match node {
        _ if node.is_random() => Some(Kind::Random),
        _ if node.has_family() => Some(Kind::Site),
        _ if node.is_exact() && !node.is_missing() => Some(Kind::Exact),
        _ => None,
    }
}

pub(super) struct Lowered {
    pub rows: Rows,
    /// The variables of each announced expression.
    pub announced: Pattern,
    /// The variable of each node, or [`NONE`] if it is observed.
    pub variable_of: Vec<u32>,
    /// The next edge in each edge's list, or [`NONE`].
    pub next_edge: Vec<u32>,
    /// The longest chain of ancestors of each variable.
    pub depth: Vec<u32>,
}

/// Lowers all nodes, with no rows for the ascending `omitted` ones.
pub(super) fn lower(model: &Model, omitted: &[u32]) -> Lowered {
    let mut omitted = omitted.iter().peekable();
    let (nodes, latent) = (model.len(), model.latent_count());
    // Pages that only omitted rows would use are never touched.
    let mut rows = Rows::with_capacity(nodes, model.edges.len() + latent);
    let mut variable_of = Vec::with_capacity(nodes);
    let mut next_edge = vec![0; model.edges.len()];
    let (mut node_depth, mut depth) =
        (Vec::<u32>::with_capacity(nodes), Vec::with_capacity(latent));
    let (mut entries, mut announced) = (Vec::<(u32, Source)>::new(), Pattern::default());
    for (index, node) in (0..).zip(&model.nodes) {
        let (mut constants, mut own_depth) = (NONE, 0);
        entries.clear();
        let has_row = omitted.next_if_eq(&&index).is_none();
        if !has_row && node.role() != Role::Latent {
            node_depth.push(0);
            variable_of.push(NONE);
            continue;
        }
        for edge in model.edge_range(index) {
            next_edge[edge] = NONE;
            let (parent, mut variable) = (model.edges[edge].parent, NONE);
            if parent != CONSTANT {
                own_depth = own_depth.max(node_depth[parent as usize] + 1);
                variable = variable_of[parent as usize];
            }
            match variable {
                NONE => next_edge[edge] = std::mem::replace(&mut constants, edge as u32),
                _ => entries.push((variable, Source(edge as u32))),
            }
        }
        entries.sort_unstable_by_key(|&(variable, source)| (variable, source.0));
        entries.dedup_by(|repeat, kept| {
            if repeat.0 == kept.0 {
                next_edge[repeat.1.0 as usize] = std::mem::replace(&mut kept.1.0, repeat.1.0);
            }
            repeat.0 == kept.0
        });
        node_depth.push(own_depth);
        variable_of.push(if node.role() == Role::Latent {
            depth.len() as u32
        } else {
            NONE
        });
        if node.role() == Role::Latent {
            entries.push((depth.len() as u32, Source::ONE));
            depth.push(own_depth);
        }
        if node.is_flat() && node.role() == Role::Potential && entries.len() <= LONG {
            announced.push(entries.iter().map(|entry| entry.0));
        }
        if let Some(kind) = kind_of(node).filter(|_| has_row) {
            rows.push(
                Origin {
                    node: index,
                    constants,
                    kind,
                },
                entries.iter().copied(),
            );
        }
    }
    Lowered {
        rows,
        announced,
        variable_of,
        next_edge,
        depth,
    }
}

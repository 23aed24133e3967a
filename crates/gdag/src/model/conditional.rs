//! How a node is stored: its distribution given its parents, and the edges from those.

/// The most nodes, and the most edges, that a model may have.
pub(super) const LIMIT: usize = (1 << INDEX_BITS) - 1;
const INDEX_BITS: u32 = 30;

/// What stands in place of the precision of a node that is not normal.
pub(super) const FAMILY: f64 = -1.0;

/// A node's distribution given its parents.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Conditional {
    /// What an observed node was seen to be, or NaN if it is missing; 0 for a latent one.
    pub value: f64,
    pub intercept: f64,
    /// The precision is this times the value of slot `scale`. For an observation with another
    /// likelihood it is [`FAMILY`], and `scale` counts among the model's families.
    pub precision: f64,
    pub scale: u32,
    /// [`Self::edges_end`], with [`Self::role`] above its bits. Two nodes then fill a cache line.
    pub(super) packed: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Role {
    Latent,
    Observed,
    Constraint,
    /// Part of the prior that is held at 0: a row of an undirected field or, with flat noise, a
    /// pinned variable or an announced expression.
    Potential,
}

/// A term of a node's mean: `coefficient` times the value of `slot` times `parent`, which may be
/// [`CONSTANT`](super::CONSTANT).
#[derive(Clone, Copy, Debug)]
pub(crate) struct Edge {
    pub coefficient: f64,
    pub parent: u32,
    pub slot: u32,
}

impl Role {
    #[inline]
    pub(super) fn with(self, edges_end: u32) -> u32 {
        (self as u32) << INDEX_BITS | edges_end
    }
}

impl Conditional {
    /// Where the node's edges end, and the next node's begin.
    #[inline]
    pub fn edges_end(&self) -> u32 {
        self.packed & LIMIT as u32
    }

    #[inline]
    pub fn role(&self) -> Role {
        match self.packed >> INDEX_BITS {
            0 => Role::Latent,
            1 => Role::Observed,
            2 => Role::Constraint,
            _ => Role::Potential,
        }
    }

    #[inline]
    pub fn is_flat(&self) -> bool {
        self.precision == 0.0
    }

    #[inline]
    pub fn is_exact(&self) -> bool {
        self.precision == f64::INFINITY
    }

    /// Whether the node is normal, with a positive and finite variance.
    #[inline]
    pub fn is_random(&self) -> bool {
        self.precision > 0.0 && !self.is_exact()
    }

    #[inline]
    pub fn has_family(&self) -> bool {
        self.precision == FAMILY
    }

    #[inline]
    pub fn is_missing(&self) -> bool {
        self.value.is_nan()
    }
}

impl Edge {
    #[inline]
    pub fn value(&self, slots: &[f64]) -> f64 {
        self.coefficient * slots[self.slot as usize]
    }
}

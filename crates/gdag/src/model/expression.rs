//! Handles, and the linear expressions that they form.

use smallvec::SmallVec;

/// The tag of a number that belongs to no model.
pub(crate) const ANY_MODEL: u32 = 0;
/// The tag of a product of handles from different models.
const MIXED_MODELS: u32 = u32::MAX;
/// The node of a term that multiplies no node.
pub(crate) const CONSTANT: u32 = u32::MAX;
/// Marks a product of more parameters than a [`Coefficient`] holds, or of two nodes.
const TOO_MANY_FACTORS: u32 = u32::MAX;

/// A scalar variable of a [`Model`](crate::Model).
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Node {
    pub(crate) model: u32,
    pub(crate) index: u32,
}

impl Node {
    /// The node's position in its model, from 0.
    pub fn index(self) -> usize {
        self.index as usize
    }
}

/// An unknown number that coefficients, intercepts and noise can depend on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Parameter {
    pub(crate) model: u32,
    pub(crate) index: u32,
    pub(crate) slot: u32,
}

impl Parameter {
    /// The parameter's position among its model's parameters, from 0.
    pub fn index(self) -> usize {
        self.index as usize
    }
}

/// A number times up to four parameters or [derived](crate::Model::derive) values.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Coefficient {
    pub(crate) constant: f64,
    pub(crate) model: u32,
    /// Slots in descending order, padded with slot 0, whose value is 1.
    pub(crate) factors: [u32; 4],
}

impl Coefficient {
    #[inline]
    pub(crate) fn of_slot(model: u32, slot: u32) -> Self {
        Self {
            constant: 1.0,
            model,
            factors: [slot, 0, 0, 0],
        }
    }

    /// Whether this is a product of too many parameters.
    #[inline]
    pub(crate) fn is_overfull(self) -> bool {
        self.factors[0] == TOO_MANY_FACTORS
    }

    #[inline]
    pub(super) fn times(self, other: Self) -> Self {
        Self {
            constant: self.constant * other.constant,
            model: common_model(self.model, other.model),
            factors: match (self.factors[0], other.factors[0]) {
                (0, _) => other.factors,
                (_, 0) => self.factors,
                _ => merge(self.factors, other.factors),
            },
        }
    }
}

#[inline]
fn common_model(a: u32, b: u32) -> u32 {
    match (a, b) {
        (ANY_MODEL, model) | (model, ANY_MODEL) => model,
        _ if a == b => a,
        _ => MIXED_MODELS,
    }
}

fn merge(a: [u32; 4], b: [u32; 4]) -> [u32; 4] {
    let mut all = [a, b];
    let all = all.as_flattened_mut();
    all.sort_unstable_by(|a, b| b.cmp(a));
    match *all {
        [a, b, c, d, 0, ..] => [a, b, c, d],
        _ => [TOO_MANY_FACTORS; 4],
    }
}

impl From<f64> for Coefficient {
    #[inline]
    fn from(constant: f64) -> Self {
        Self {
            constant,
            model: ANY_MODEL,
            factors: [0; 4],
        }
    }
}

impl From<Parameter> for Coefficient {
    #[inline]
    fn from(parameter: Parameter) -> Self {
        Self::of_slot(parameter.model, parameter.slot)
    }
}

/// A coefficient times a node, or a coefficient alone.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Term {
    pub(crate) coefficient: Coefficient,
    pub(crate) node: u32,
}

impl Term {
    #[inline]
    pub(super) fn times(self, factor: Coefficient) -> Self {
        Self {
            coefficient: self.coefficient.times(factor),
            ..self
        }
    }

    /// The product of two terms, which no model accepts if both hold a node.
    pub(super) fn times_term(self, other: Self) -> Self {
        let mut product = self.times(other.coefficient);
        product.node = self.node.min(other.node);
        if self.node.max(other.node) != CONSTANT {
            product.coefficient.factors = [TOO_MANY_FACTORS; 4];
        }
        product
    }
}

impl From<Node> for Term {
    #[inline]
    fn from(node: Node) -> Self {
        Self {
            coefficient: Coefficient::of_slot(node.model, 0),
            node: node.index,
        }
    }
}

/// A sum of terms, such as `1.0 + rho * x - 0.5 * y`. Up to eight terms need no allocation.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Expression(pub(super) SmallVec<[Term; 8]>);

impl Expression {
    /// The expression 0.
    #[inline]
    pub fn new() -> Self {
        Self::default()
    }

    /// Makes the expression 0, keeping its memory.
    #[inline]
    pub fn clear(&mut self) {
        self.0.clear();
    }
}

/// Anything that is linear in the nodes: a number, a parameter, a node, an [`Expression`], a slice
/// of `(node, coefficient)` pairs, or a pair `(intercept, any of these)`.
pub trait Linear {
    /// Visits each term of the sum.
    fn for_each_term(&self, visit: &mut impl FnMut(Term));
}

macro_rules! linear {
    ($($type:ty: |$this:ident| $term:expr;)*) => {$(
        impl Linear for $type {
            #[inline(always)]
            fn for_each_term(&self, visit: &mut impl FnMut(Term)) {
                let $this = *self;
                visit($term);
            }
        }
    )*};
}

linear! {
    f64: |number| Term { coefficient: number.into(), node: CONSTANT };
    Parameter: |parameter| Term { coefficient: parameter.into(), node: CONSTANT };
    Coefficient: |coefficient| Term { coefficient, node: CONSTANT };
    Node: |node| node.into();
    Term: |term| term;
}

impl Linear for Expression {
    #[inline(always)]
    fn for_each_term(&self, visit: &mut impl FnMut(Term)) {
        self.0.iter().for_each(|&term| visit(term));
    }
}

impl<C: Into<Coefficient> + Copy> Linear for [(Node, C)] {
    #[inline(always)]
    fn for_each_term(&self, visit: &mut impl FnMut(Term)) {
        for &(node, coefficient) in self {
            visit(Term::from(node).times(coefficient.into()));
        }
    }
}

impl<C: Into<Coefficient> + Copy, const N: usize> Linear for [(Node, C); N] {
    #[inline(always)]
    fn for_each_term(&self, visit: &mut impl FnMut(Term)) {
        self[..].for_each_term(visit);
    }
}

impl<C: Into<Coefficient> + Copy> Linear for Vec<(Node, C)> {
    #[inline(always)]
    fn for_each_term(&self, visit: &mut impl FnMut(Term)) {
        self[..].for_each_term(visit);
    }
}

/// The intercept comes first, so that `(node, 2.0)` is never read as a sum.
impl<A: Into<Coefficient> + Copy, B: Linear> Linear for (A, B) {
    #[inline(always)]
    fn for_each_term(&self, visit: &mut impl FnMut(Term)) {
        self.0.into().for_each_term(visit);
        self.1.for_each_term(visit);
    }
}

impl<L: Linear + ?Sized> Linear for &L {
    #[inline(always)]
    fn for_each_term(&self, visit: &mut impl FnMut(Term)) {
        (**self).for_each_term(visit);
    }
}

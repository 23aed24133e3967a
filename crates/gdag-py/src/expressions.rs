//! Vectors of linear expressions, and their arithmetic.

use gdag::{Coefficient, Linear, Node};
use numpy::IntoPyArray;
use pyo3::exceptions::{PyIndexError, PyTypeError};
use pyo3::prelude::*;

use crate::error::{Result, invalid};
use crate::matrix::Matrix;
use crate::memory::{collected, copied, with_room};
use crate::{Array, Given};

/// A coefficient times a node, or alone. Unlike gdag's own, it can be taken apart.
#[derive(Clone, Copy)]
pub struct Term {
    pub coefficient: Coefficient,
    pub node: Option<Node>,
}

/// A vector of linear expressions. In arithmetic, one of length 1 repeats to any length.
#[pyclass(frozen, module = "gdag._native")]
pub struct Expressions(pub Storage);

/// Numbers and nodes are the common case, and take a sixth of the memory of terms.
pub enum Storage {
    Numbers(Vec<f64>),
    Nodes(Vec<Node>),
    Sums {
        starts: Vec<usize>,
        terms: Vec<Term>,
    },
}

#[pymethods]
impl Expressions {
    #[staticmethod]
    fn number(value: f64) -> Self {
        Self(Storage::Numbers(vec![value]))
    }

    #[staticmethod]
    fn numbers(values: Given) -> Result<Self> {
        Ok(Self(Storage::Numbers(copied(&values)?)))
    }

    #[staticmethod]
    fn concatenate(parts: Vec<PyRef<Self>>) -> Result<Self> {
        if let Some(nodes) = parts
            .iter()
            .map(|part| part.nodes())
            .collect::<Option<Vec<_>>>()
        {
            let mut all = with_room(nodes.iter().map(|part| part.len()).sum())?;
            all.extend(nodes.into_iter().flatten());
            return Ok(Self(Storage::Nodes(all)));
        }
        let mut elements = parts.iter().flat_map(|part| part.elements());
        let len = parts.iter().map(|part| part.len()).sum();
        let size = parts.iter().map(|part| part.size(part.len())).sum();
        Self::sums(len, size, |_, terms| {
            terms.extend(elements.next().into_iter().flat_map(Element::terms));
        })
    }

    fn take(&self, positions: Given<usize>) -> Result<Self> {
        let positions = positions.as_array();
        if positions.iter().any(|&position| position >= self.len()) {
            return Err(PyIndexError::new_err("a position is out of range").into());
        }
        let positions = positions.iter();
        match &self.0 {
            Storage::Numbers(all) => Ok(Self(Storage::Numbers(collected(
                positions.map(|&at| all[at]),
            )?))),
            Storage::Nodes(all) => Ok(Self(Storage::Nodes(collected(
                positions.map(|&at| all[at]),
            )?))),
            Storage::Sums { .. } => {
                let mut elements = positions.map(|&position| self.at(position));
                let size = elements.clone().map(Element::size).sum();
                Self::sums(elements.len(), size, |_, terms| {
                    terms.extend(elements.next().into_iter().flat_map(Element::terms));
                })
            }
        }
    }

    fn plus(&self, other: &Self) -> Result<Self> {
        let len = self.common_len(other)?;
        Self::sums(len, self.size(len) + other.size(len), |index, terms| {
            terms.extend(self.at(index).terms());
            terms.extend(other.at(index).terms());
        })
    }

    fn times(&self, other: &Self) -> Result<Self> {
        let len = self.common_len(other)?;
        if self.has_nodes() && other.has_nodes() {
            return Err(PyTypeError::new_err("a product of two nodes is not linear").into());
        }
        let sizes = (0..len).map(|index| self.at(index).size() * other.at(index).size());
        Self::sums(len, sizes.sum(), |index, terms| {
            for left in self.at(index).terms() {
                terms.extend(other.at(index).terms().map(|right| Term {
                    coefficient: left.coefficient * right.coefficient,
                    node: left.node.or(right.node),
                }));
            }
        })
    }

    /// The product of `matrix` and this vector.
    fn transformed(&self, matrix: &Matrix) -> Result<Self> {
        self.expect_len(matrix.width)?;
        let sizes = matrix.entries().map(|entry| self.at(entry.1).size());
        Self::sums(matrix.height(), sizes.sum(), |row, terms| {
            for (column, value) in matrix.row(row) {
                terms.extend(self.at(column).terms().map(|term| Term {
                    coefficient: term.coefficient * value,
                    ..term
                }));
            }
        })
    }

    fn indices<'py>(&self, py: Python<'py>) -> Result<Array<'py, i64>> {
        let nodes = self
            .nodes()
            .ok_or_else(|| invalid("only nodes have indices"))?;
        let indices = nodes.iter().map(|node| node.index() as i64);
        Ok(collected(indices)?.into_pyarray(py))
    }

    fn has_nodes(&self) -> bool {
        let mut terms = self.elements().flat_map(Element::terms);
        terms.any(|term| term.node.is_some())
    }

    fn are_nodes(&self) -> bool {
        self.nodes().is_some()
    }
}

impl Expressions {
    /// Builds `len` sums of `size` terms in all, which `fill` appends one sum at a time.
    pub fn sums(
        len: usize,
        size: usize,
        mut fill: impl FnMut(usize, &mut Vec<Term>),
    ) -> Result<Self> {
        let (mut starts, mut terms) = (with_room(len + 1)?, with_room(size)?);
        starts.push(0);
        for index in 0..len {
            fill(index, &mut terms);
            starts.push(terms.len());
        }
        Ok(Self(Storage::Sums { starts, terms }))
    }

    pub fn of_coefficients(coefficients: &[Coefficient]) -> Result<Self> {
        Self::sums(coefficients.len(), coefficients.len(), |index, terms| {
            terms.push(coefficients[index].into());
        })
    }

    pub fn len(&self) -> usize {
        match &self.0 {
            Storage::Numbers(numbers) => numbers.len(),
            Storage::Nodes(nodes) => nodes.len(),
            Storage::Sums { starts, .. } => starts.len() - 1,
        }
    }

    /// The number of terms once the vector has been repeated to length `len`.
    pub fn size(&self, len: usize) -> usize {
        match &self.0 {
            Storage::Sums { terms, .. } if self.len() == 1 => terms.len().saturating_mul(len),
            Storage::Sums { terms, .. } => terms.len(),
            _ => len,
        }
    }

    #[inline]
    pub fn at(&self, index: usize) -> Element<'_> {
        let index = if self.len() == 1 { 0 } else { index };
        match &self.0 {
            Storage::Numbers(numbers) => Element::One(Coefficient::from(numbers[index]).into()),
            Storage::Nodes(nodes) => Element::One(Term {
                coefficient: 1.0.into(),
                node: Some(nodes[index]),
            }),
            Storage::Sums { starts, terms } => {
                Element::Sum(&terms[starts[index]..starts[index + 1]])
            }
        }
    }

    pub fn elements(&self) -> impl Iterator<Item = Element<'_>> {
        (0..self.len()).map(|index| self.at(index))
    }

    pub fn nodes(&self) -> Option<&[Node]> {
        match &self.0 {
            Storage::Nodes(nodes) => Some(nodes),
            _ => None,
        }
    }

    pub fn coefficients(&self) -> Result<Vec<Coefficient>> {
        let mut coefficients = with_room(self.len())?;
        for element in self.elements() {
            coefficients.push(element.coefficient()?);
        }
        Ok(coefficients)
    }

    pub fn coefficient(&self) -> Result<Coefficient> {
        match self.len() {
            1 => self.at(0).coefficient(),
            len => Err(invalid(format!(
                "expected one number or parameter, not {len}"
            ))),
        }
    }

    pub fn expect_len(&self, len: usize) -> Result<()> {
        match self.len() {
            own if own == len || own == 1 => Ok(()),
            own => Err(invalid(format!(
                "expected {len} values, but there are {own}"
            ))),
        }
    }

    pub fn common_len(&self, other: &Self) -> Result<usize> {
        let len = if self.len() == 1 { other } else { self }.len();
        other.expect_len(len).map(|()| len)
    }
}

impl From<Coefficient> for Term {
    #[inline]
    fn from(coefficient: Coefficient) -> Self {
        Self {
            coefficient,
            node: None,
        }
    }
}

/// One of [`Expressions`].
#[derive(Clone, Copy)]
pub enum Element<'a> {
    One(Term),
    Sum(&'a [Term]),
}

impl Element<'_> {
    #[inline]
    pub fn terms(self) -> impl Iterator<Item = Term> {
        (0..self.size()).map(move |index| match self {
            Self::One(term) => term,
            Self::Sum(terms) => terms[index],
        })
    }

    #[inline]
    fn size(self) -> usize {
        match self {
            Self::One(_) => 1,
            Self::Sum(terms) => terms.len(),
        }
    }

    #[inline]
    pub fn coefficient(self) -> Result<Coefficient> {
        match self {
            Self::One(term) | Self::Sum(&[term]) if term.node.is_none() => Ok(term.coefficient),
            _ => Err(PyTypeError::new_err(
                "expected a number or a product of parameters, not a sum or a node; \
                 make other functions of parameters with `Model.derive`",
            )
            .into()),
        }
    }
}

impl Linear for Element<'_> {
    #[inline]
    fn for_each_term(&self, visit: &mut impl FnMut(gdag::Term)) {
        for Term { coefficient, node } in self.terms() {
            match node {
                Some(node) => visit(node * coefficient),
                None => coefficient.for_each_term(visit),
            }
        }
    }
}

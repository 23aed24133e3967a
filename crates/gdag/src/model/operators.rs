//! Arithmetic on handles. Products must stay linear in the nodes.

use std::iter::{Product, Sum};
use std::ops::{Add, AddAssign, Div, Mul, Neg, Sub, SubAssign};

use super::expression::{Coefficient, Expression, Linear, Node, Parameter, Term};

impl<L: Linear> AddAssign<L> for Expression {
    #[inline]
    fn add_assign(&mut self, other: L) {
        other.for_each_term(&mut |term| self.0.push(term));
    }
}

impl<L: Linear> SubAssign<L> for Expression {
    #[inline]
    fn sub_assign(&mut self, other: L) {
        other.for_each_term(&mut |term| self.0.push(-term));
    }
}

impl<L: Linear> Sum<L> for Expression {
    fn sum<I: Iterator<Item = L>>(terms: I) -> Self {
        let mut sum = Self::new();
        terms.for_each(|term| sum += term);
        sum
    }
}

impl<C: Into<Coefficient>> Product<C> for Coefficient {
    fn product<I: Iterator<Item = C>>(factors: I) -> Self {
        factors.fold(1.0.into(), |product, factor| product.times(factor.into()))
    }
}

impl Expression {
    #[inline]
    fn times(mut self, factor: Coefficient) -> Self {
        self.0
            .iter_mut()
            .for_each(|term| *term = term.times(factor));
        self
    }
}

/// The operators of `$type`, whose multiples have the type `$scaled`.
macro_rules! operators {
    ($($type:ty => $scaled:ty),*) => {$(
        impl<L: Linear> Add<L> for $type {
            type Output = Expression;
            #[inline]
            fn add(self, other: L) -> Expression {
                let mut sum = Expression::from(self);
                sum += other;
                sum
            }
        }

        impl<L: Linear> Sub<L> for $type {
            type Output = Expression;
            #[inline]
            fn sub(self, other: L) -> Expression {
                let mut difference = Expression::from(self);
                difference -= other;
                difference
            }
        }

        impl Add<$type> for f64 {
            type Output = Expression;
            #[inline]
            fn add(self, other: $type) -> Expression {
                other + self
            }
        }

        impl Sub<$type> for f64 {
            type Output = Expression;
            #[inline]
            fn sub(self, other: $type) -> Expression {
                Coefficient::from(self) - other
            }
        }

        impl Neg for $type {
            type Output = $scaled;
            #[inline]
            fn neg(self) -> $scaled {
                self * -1.0
            }
        }

        impl Div<f64> for $type {
            type Output = $scaled;
            #[inline]
            fn div(self, divisor: f64) -> $scaled {
                self * (1.0 / divisor)
            }
        }

        impl<C: Into<Coefficient>> Mul<C> for $type {
            type Output = $scaled;
            #[inline]
            fn mul(self, factor: C) -> $scaled {
                <$scaled>::from(self).times(factor.into())
            }
        }

        impl Mul<$type> for f64 {
            type Output = $scaled;
            #[inline]
            fn mul(self, other: $type) -> $scaled {
                other * self
            }
        }
    )*};
}

operators!(
    Parameter => Coefficient,
    Coefficient => Coefficient,
    Node => Term,
    Term => Term,
    Expression => Expression
);

macro_rules! scale_from_the_left {
    ($($factor:ty, $type:ty => $scaled:ty;)*) => {$(
        impl Mul<$type> for $factor {
            type Output = $scaled;
            #[inline]
            fn mul(self, other: $type) -> $scaled {
                other * self
            }
        }
    )*};
}

scale_from_the_left! {
    Parameter, Node => Term;
    Parameter, Term => Term;
    Parameter, Expression => Expression;
    Coefficient, Node => Term;
    Coefficient, Term => Term;
    Coefficient, Expression => Expression;
}

/// Products with a sum, as in `(1.0 - k) * node`. The type does not say whether a sum holds nodes, so
/// a node times a node is refused only when it is used.
macro_rules! distribute {
    ($($left:ty, $right:ty;)*) => {$(
        impl Mul<$right> for $left {
            type Output = Expression;
            fn mul(self, other: $right) -> Expression {
                let mut product = Expression::new();
                self.for_each_term(&mut |a| other.for_each_term(&mut |b| product += a.times_term(b)));
                product
            }
        }
    )*};
}

distribute! {
    Expression, Node;
    Expression, Term;
    Expression, Expression;
    Node, Expression;
    Term, Expression;
}

macro_rules! one_term {
    ($($type:ty),*) => {$(
        impl From<$type> for Expression {
            #[inline]
            fn from(term: $type) -> Self {
                let mut expression = Self::new();
                expression += term;
                expression
            }
        }
    )*};
}

one_term!(f64, Parameter, Coefficient, Node, Term);

//! Expanding `*`, `/`, `^` and the rest into a list of interactions, by R's rules
//! (Wilkinson and Rogers, 1973).

use std::sync::Arc;

use foldhash::{HashMap, HashSet};

use super::syntax::{Kind, Syntax};
use crate::Result;

/// The most terms that an operator may produce.
const MOST_TERMS: usize = 100_000;

/// Positions in [`Expansion::variables`], in ascending order.
pub(crate) type Interaction = Vec<usize>;

/// One side of a formula as a sum of interactions.
#[derive(Clone, Debug)]
pub(crate) struct Expansion {
    pub has_intercept: bool,
    /// Whatever the algebra does not look into, in order of first appearance.
    pub variables: Arc<[Syntax]>,
    /// Main effects, then interactions of two, and so on.
    pub terms: Vec<Interaction>,
}

impl Expansion {
    /// Expands `syntax`, in which `.` stands for the columns `others`.
    pub fn new(syntax: &Syntax, others: &[&str]) -> Result<Self> {
        let mut expander = Expander {
            others,
            has_intercept: true,
            variables: Vec::new(),
            positions: HashMap::default(),
        };
        let mut terms = expander.expand(syntax, true)?;
        terms.sort_by_key(Vec::len);
        Ok(Self {
            has_intercept: expander.has_intercept,
            variables: expander.variables.into(),
            terms,
        })
    }

    pub fn variables_of(&self, term: &[usize]) -> Vec<&Syntax> {
        term.iter().map(|&index| &self.variables[index]).collect()
    }

    /// The variables that some term has.
    pub fn used(&self) -> Vec<&Syntax> {
        self.variables_of(&self.used_indices())
    }

    pub fn used_indices(&self) -> Vec<usize> {
        union(&self.terms)
    }

    /// The same variables, with other terms.
    pub fn with_terms(&self, has_intercept: bool, terms: Vec<Interaction>) -> Self {
        Self {
            has_intercept,
            variables: self.variables.clone(),
            terms,
        }
    }
}

struct Expander<'a> {
    others: &'a [&'a str],
    has_intercept: bool,
    variables: Vec<Syntax>,
    positions: HashMap<String, usize>,
}

impl Expander<'_> {
    /// The terms of `syntax`, which is being added or else removed.
    fn expand(&mut self, syntax: &Syntax, is_added: bool) -> Result<Vec<Interaction>> {
        match &syntax.kind {
            Kind::Number(number @ (0.0 | 1.0)) => {
                self.has_intercept = (*number == 1.0) == is_added;
                Ok(Vec::new())
            }
            Kind::Number(_) => Err(syntax
                .error("the only numbers among terms are 0 and 1; put arithmetic inside `I()`")),
            Kind::Text(text) => Err(syntax.error(format!(
                "put a column's name between backticks, not quotes: `{text}`"
            ))),
            Kind::Name(name) if name == "." => {
                let column = |name: &&str| Syntax {
                    kind: Kind::Name(name.to_string()),
                    place: syntax.place.clone(),
                };
                let columns = self.others.iter().map(column);
                Ok(columns.map(|column| self.variable(&column)).collect())
            }
            Kind::Parentheses(inner) if !is_bar(inner) => self.expand(inner, is_added),
            Kind::Name(_) | Kind::Call(..) | Kind::Parentheses(_) => {
                Ok(vec![self.variable(syntax)])
            }
            Kind::Prefix("+", inner) => self.expand(inner, is_added),
            Kind::Prefix("-", inner) => self.expand(inner, !is_added).map(|_| Vec::new()),
            Kind::Prefix(..) => Err(syntax.error("put a condition inside `I()`")),
            Kind::Chain(..) if is_bar(syntax) => Err(syntax
                .error("a random effect needs parentheses of its own, as in `x + (1 | group)`")),
            Kind::Chain(first, rest) => {
                let mut terms = self.expand(first, is_added)?;
                for (operator, next) in rest {
                    terms = self.combine(terms, operator, next, is_added)?;
                }
                Ok(distinct(terms))
            }
        }
    }

    fn combine(
        &mut self,
        mut left: Vec<Interaction>,
        operator: &str,
        next: &Syntax,
        is_added: bool,
    ) -> Result<Vec<Interaction>> {
        if operator == "^" {
            return power(&left, next);
        }
        let right = self.expand(next, is_added != (operator == "-"))?;
        let whole = |terms: &[Interaction]| [union(terms.iter())];
        match operator {
            "+" => left.extend(right),
            "-" => {
                let removed: HashSet<_> = right.into_iter().collect();
                left.retain(|term| !removed.contains(term));
            }
            ":" => left = cross(&left, &right, next)?,
            "*" => {
                let crossed = cross(&left, &right, next)?;
                left = distinct([left, right, crossed].concat());
            }
            "/" => left.extend(cross(&whole(&left), &right, next)?),
            "%in%" => left = cross(&left, &whole(&right), next)?,
            _ => {
                let problem = format!("`{operator}` does not join terms; put it inside `I()`");
                return Err(next.error(problem));
            }
        }
        Ok(left)
    }

    fn variable(&mut self, syntax: &Syntax) -> Interaction {
        let position = self.positions.entry(syntax.to_string()).or_insert_with(|| {
            self.variables.push(syntax.clone());
            self.variables.len() - 1
        });
        vec![*position]
    }
}

fn is_bar(syntax: &Syntax) -> bool {
    matches!(&syntax.kind, Kind::Chain(_, rest) if matches!(rest[0].0, "|" | "||"))
}

fn power(base: &[Interaction], exponent: &Syntax) -> Result<Vec<Interaction>> {
    let mut terms = base.to_vec();
    for _ in 1..exponent.count(1, 20)? {
        terms = cross(base, &terms, exponent)?;
    }
    Ok(terms)
}

fn cross(left: &[Interaction], right: &[Interaction], place: &Syntax) -> Result<Vec<Interaction>> {
    if left.len().saturating_mul(right.len()) > MOST_TERMS {
        let problem = format!("this makes over {MOST_TERMS} terms; use fewer interactions");
        return Err(place.error(problem));
    }
    let pairs = left.iter().flat_map(|a| right.iter().map(move |b| [a, b]));
    Ok(distinct(pairs.map(union).collect()))
}

fn union<'a>(terms: impl IntoIterator<Item = &'a Interaction>) -> Interaction {
    let mut variables: Vec<_> = terms.into_iter().flatten().copied().collect();
    variables.sort_unstable();
    variables.dedup();
    variables
}

fn distinct(mut terms: Vec<Interaction>) -> Vec<Interaction> {
    let mut seen = HashSet::default();
    terms.retain(|term| seen.insert(term.clone()));
    terms
}

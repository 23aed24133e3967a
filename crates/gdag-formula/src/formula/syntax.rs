//! The tree of a formula or an expression, which prints as R would print it.

use std::fmt;
use std::ops::Range;
use std::sync::Arc;

use super::tokens::is_plain_name;
use crate::Error;

/// A stretch of the text that the user wrote.
#[derive(Clone, Debug)]
pub(crate) struct Place {
    source: Arc<str>,
    bytes: Range<usize>,
}

impl Place {
    pub(super) fn new(source: &Arc<str>, bytes: Range<usize>) -> Self {
        let source = source.clone();
        Self { source, bytes }
    }

    /// From the start of this place to the end of `last`.
    pub(super) fn to(&self, last: &Self) -> Self {
        Self::new(&self.source, self.bytes.start..last.bytes.end)
    }

    /// All of the text that this is a stretch of.
    pub(super) fn source(&self) -> &str {
        &self.source
    }

    /// The offset of the byte after it.
    pub(super) fn end(&self) -> usize {
        self.bytes.end
    }

    /// An error that points here.
    pub fn error(&self, problem: impl Into<String>) -> Error {
        Error::Formula {
            text: self.source.to_string(),
            bytes: self.bytes.clone(),
            problem: problem.into(),
        }
    }
}

#[derive(Clone, Debug)]
pub(crate) struct Syntax {
    pub kind: Kind,
    pub place: Place,
}

#[derive(Clone, Debug)]
pub(crate) enum Kind {
    Number(f64),
    Text(String),
    Name(String),
    Call(String, Vec<Argument>),
    Parentheses(Box<Syntax>),
    Prefix(&'static str, Box<Syntax>),
    /// Operators of one precedence, applied from the left. A long sum is thus not a deep tree.
    Chain(Box<Syntax>, Vec<(&'static str, Syntax)>),
}

#[derive(Clone, Debug)]
pub(crate) struct Argument {
    pub name: Option<String>,
    pub value: Syntax,
}

impl Syntax {
    pub fn error(&self, problem: impl Into<String>) -> Error {
        self.place.error(problem)
    }

    /// Calls `visit` with this and each expression inside it.
    pub fn for_each<'a>(&'a self, visit: &mut dyn FnMut(&'a Self)) {
        visit(self);
        match &self.kind {
            Kind::Number(_) | Kind::Text(_) | Kind::Name(_) => {}
            Kind::Call(_, arguments) => {
                (arguments.iter()).for_each(|argument| argument.value.for_each(visit));
            }
            Kind::Parentheses(inner) | Kind::Prefix(_, inner) => inner.for_each(visit),
            Kind::Chain(first, rest) => {
                first.for_each(visit);
                rest.iter().for_each(|(_, next)| next.for_each(visit));
            }
        }
    }

    /// Each name that is not a function's or an argument's.
    pub fn names(&self) -> Vec<&str> {
        let mut names = Vec::new();
        self.for_each(&mut |inner| {
            if let Kind::Name(name) = &inner.kind {
                names.push(&name[..]);
            }
        });
        names
    }
}

impl fmt::Display for Syntax {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.kind {
            Kind::Number(number) => f.write_str(&number_as_in_r(*number)),
            // Strings have no escapes, so one kind of quote encloses the other.
            Kind::Text(text) if text.contains('"') => write!(f, "'{text}'"),
            Kind::Text(text) => write!(f, "\"{text}\""),
            Kind::Name(name) => write_name(f, name),
            Kind::Call(function, arguments) => {
                write_name(f, function)?;
                let arguments: Vec<_> = arguments.iter().map(Argument::to_string).collect();
                write!(f, "({})", arguments.join(", "))
            }
            Kind::Parentheses(inner) => write!(f, "({inner})"),
            Kind::Prefix(operator, inner) => write!(f, "{operator}{inner}"),
            Kind::Chain(first, rest) => {
                first.fmt(f)?;
                rest.iter()
                    .try_for_each(|(operator, next)| match *operator {
                        "/" | "^" | ":" | "%%" | "%/%" => write!(f, "{operator}{next}"),
                        _ => write!(f, " {operator} {next}"),
                    })
            }
        }
    }
}

impl fmt::Display for Argument {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(name) = &self.name {
            write_name(f, name)?;
            f.write_str(" = ")?;
        }
        self.value.fmt(f)
    }
}

fn write_name(f: &mut fmt::Formatter<'_>, name: &str) -> fmt::Result {
    let quote = if is_plain_name(name) { "" } else { "`" };
    write!(f, "{quote}{name}{quote}")
}

/// `number` to 15 significant digits, with an exponent if that is shorter.
pub(crate) fn number_as_in_r(number: f64) -> String {
    let rounded: f64 = format!("{number:.14e}").parse().unwrap_or(number);
    let (plain, scientific) = (format!("{}", rounded + 0.0), format!("{rounded:e}"));
    let Some((digits, exponent)) = scientific.split_once('e') else {
        return plain;
    };
    let scientific = format!("{digits}e{:+03}", exponent.parse().unwrap_or(0));
    if scientific.len() < plain.len() {
        scientific
    } else {
        plain
    }
}

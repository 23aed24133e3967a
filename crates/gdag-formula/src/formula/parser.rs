//! From tokens to a tree, with R's precedence.

use super::syntax::{Argument, Kind, Place, Syntax};
use super::tokens::{Token, tokens};
use crate::{Error, Result};

/// The deepest nesting, which bounds every recursion over the tree.
const DEEPEST: usize = 64;

/// Infix operators, from the loosest to the tightest.
const INFIX: [&[&str]; 8] = [
    &["|", "||"],
    &["&"],
    &["==", "!=", "<", "<=", ">", ">="],
    &["+", "-"],
    &["*", "/"],
    &["%in%", "%%", "%/%"],
    &[":"],
    &["^"],
];
const COMPARISON: usize = 2;
const POWER: usize = 7;

/// The two sides of `response ~ terms`.
pub(super) fn parse_formula(text: &str) -> Result<(Syntax, Syntax)> {
    const SHAPE: &str = "a formula is a response, `~` and terms, as in `y ~ x + (1 | group)`";
    let mut parser = Parser::new(text)?;
    if matches!(parser.peek(), Token::Symbol("~") | Token::End) {
        return Err(parser.error(format!("the response is missing; {SHAPE}")));
    }
    let response = parser.expression(0)?;
    if matches!(parser.peek(), Token::Symbol("=") | Token::End) {
        return Err(parser.error(format!("expected `~`; {SHAPE}")));
    }
    parser.expect(Token::Symbol("~"), "`~`")?;
    Ok((response, parser.finish()?))
}

/// An expression without a `~`.
pub(crate) fn parse_expression(text: &str) -> Result<Syntax> {
    Parser::new(text)?.finish()
}

struct Parser {
    tokens: Vec<(Token, Place)>,
    next: usize,
    depth: usize,
}

impl Parser {
    fn new(text: &str) -> Result<Self> {
        Ok(Self {
            tokens: tokens(text)?,
            next: 0,
            depth: 0,
        })
    }

    fn peek(&self) -> &Token {
        &self.tokens[self.next].0
    }

    fn error(&self, problem: impl Into<String>) -> Error {
        self.tokens[self.next].1.error(problem)
    }

    /// Moves past the next token if it is one of `symbols`.
    fn accept(&mut self, symbols: &[&str]) -> Option<&'static str> {
        match *self.peek() {
            Token::Symbol(symbol) if symbols.contains(&symbol) => {
                self.next += 1;
                Some(symbol)
            }
            _ => None,
        }
    }

    fn expect(&mut self, token: Token, description: &str) -> Result<()> {
        let advice = match self.peek() {
            found if *found == token => {
                self.next += usize::from(token != Token::End);
                return Ok(());
            }
            Token::Name(_) | Token::Number(_) | Token::Symbol("(") => {
                "; join terms with `+`, and put a name that has spaces between backticks"
            }
            Token::Symbol(")") => "; this parenthesis was never opened",
            _ => "",
        };
        Err(self.error(format!("expected {description}{advice}")))
    }

    fn finish(&mut self) -> Result<Syntax> {
        let syntax = self.expression(0)?;
        self.expect(Token::End, "an operator or the end")?;
        Ok(syntax)
    }

    /// The tree whose tokens run from `first` to the last one taken.
    fn since(&self, first: usize, kind: Kind) -> Syntax {
        let place = self.tokens[first].1.to(&self.tokens[self.next - 1].1);
        Syntax { kind, place }
    }

    /// An expression whose operators are at least as tight as `INFIX[loosest]`.
    fn expression(&mut self, loosest: usize) -> Result<Syntax> {
        if self.depth == DEEPEST {
            return Err(self.error("the formula is nested too deeply; simplify it"));
        }
        self.depth += 1;
        let first = self.next;
        let mut left = self.operand()?;
        for level in (loosest..INFIX.len()).rev() {
            let mut rest = Vec::new();
            while let Some(operator) = self.accept(INFIX[level]) {
                // Only powers group from the right.
                rest.push((operator, self.expression(POWER.min(level + 1))?));
            }
            if !rest.is_empty() {
                left = self.since(first, Kind::Chain(left.into(), rest));
            }
        }
        self.depth -= 1;
        Ok(left)
    }

    fn operand(&mut self) -> Result<Syntax> {
        let (first, token) = (self.next, self.peek().clone());
        self.next += 1;
        let kind = match token {
            Token::Number(number) => Kind::Number(number),
            Token::Text(text) => Kind::Text(text),
            Token::Name(name) if self.accept(&["("]).is_some() => {
                Kind::Call(name, self.arguments()?)
            }
            Token::Name(name) => Kind::Name(name),
            Token::Symbol("!") => Kind::Prefix("!", self.expression(COMPARISON)?.into()),
            Token::Symbol(sign @ ("+" | "-")) => Kind::Prefix(sign, self.expression(POWER)?.into()),
            Token::Symbol("(") => {
                let inner = self.expression(0)?;
                self.close(first, "`)`")?;
                Kind::Parentheses(inner.into())
            }
            Token::Symbol(_) | Token::End => {
                self.next = first;
                return Err(self.error("expected a column, a number or a term here"));
            }
        };
        Ok(self.since(first, kind))
    }

    fn arguments(&mut self) -> Result<Vec<Argument>> {
        let (opening, mut arguments) = (self.next - 1, Vec::new());
        let mut has_more = *self.peek() != Token::Symbol(")");
        while has_more {
            let name = match &self.tokens[self.next..] {
                [(Token::Name(name), _), (Token::Symbol("="), _), ..] => Some(name.clone()),
                _ => None,
            };
            self.next += 2 * usize::from(name.is_some());
            let value = self.expression(0)?;
            arguments.push(Argument { name, value });
            has_more = self.accept(&[","]).is_some();
        }
        self.close(opening, "`,` or `)`")?;
        Ok(arguments)
    }

    fn close(&mut self, opening: usize, description: &str) -> Result<()> {
        if *self.peek() == Token::End {
            return Err((self.tokens[opening].1).error("this parenthesis is never closed"));
        }
        self.expect(Token::Symbol(")"), description)
    }
}

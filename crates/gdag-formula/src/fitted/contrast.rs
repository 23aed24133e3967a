//! Reading a contrast: a sum of multiples of fixed effects, such as `dietC - dietB = 2`.
//!
//! Effects have names like `factor(dose)0.5:sexF`, which no grammar could pick out of arithmetic.
//! So at each operand the longest name that the text begins with is taken.

use gdag::Expression;

use crate::error::choices;
use crate::{Error, FixedEffect, Result};

/// The deepest nesting of parentheses.
const DEEPEST: usize = 32;

/// The contrasts of a list with commas between them. Each has its right side, if any, subtracted.
pub(super) fn parse(text: &str, effects: &[FixedEffect]) -> Result<Vec<Expression>> {
    let mut reader = Reader {
        text,
        rest: text,
        effects,
    };
    let mut contrasts = Vec::new();
    loop {
        let mut contrast = reader.sum(0)?;
        if reader.accept('=') {
            contrast = contrast.plus(reader.sum(0)?.times(-1.0));
        }
        match contrast {
            Operand::Effects(expression) => contrasts.push(*expression),
            Operand::Number(_) => {
                return Err(reader.error("expected a fixed effect in the contrast"));
            }
        }
        if !reader.accept(',') {
            break;
        }
    }
    match reader.rest.trim() {
        "" => Ok(contrasts),
        _ => Err(reader.error("expected `+`, `-`, `*`, `/`, `=` or `,`")),
    }
}

enum Operand {
    Number(f64),
    Effects(Box<Expression>),
}

impl Operand {
    fn times(self, factor: f64) -> Self {
        match self {
            Self::Number(number) => Self::Number(number * factor),
            Self::Effects(expression) => Self::Effects(Box::new(*expression * factor)),
        }
    }

    fn plus(self, other: Self) -> Self {
        match (self, other) {
            (Self::Number(a), Self::Number(b)) => Self::Number(a + b),
            (Self::Effects(a), Self::Effects(b)) => Self::Effects(Box::new(*a + *b)),
            (Self::Effects(a), Self::Number(b)) | (Self::Number(b), Self::Effects(a)) => {
                Self::Effects(Box::new(*a + b))
            }
        }
    }
}

struct Reader<'a> {
    text: &'a str,
    rest: &'a str,
    effects: &'a [FixedEffect],
}

impl Reader<'_> {
    fn error(&self, problem: impl Into<String>) -> Error {
        let start = self.text.len() - self.rest.trim_start().len();
        Error::Formula {
            text: self.text.into(),
            bytes: start..self.text.len(),
            problem: problem.into(),
        }
    }

    fn accept(&mut self, symbol: char) -> bool {
        let rest = self.rest.trim_start().strip_prefix(symbol);
        rest.inspect(|rest| self.rest = rest).is_some()
    }

    fn sum(&mut self, depth: usize) -> Result<Operand> {
        let (mut sum, mut sign) = (
            Operand::Number(0.0),
            if self.accept('-') { -1.0 } else { 1.0 },
        );
        loop {
            sum = sum.plus(self.product(depth)?.times(sign));
            sign = if self.accept('+') {
                1.0
            } else if self.accept('-') {
                -1.0
            } else {
                return Ok(sum);
            };
        }
    }

    fn product(&mut self, depth: usize) -> Result<Operand> {
        let mut product = self.operand(depth)?;
        loop {
            let divides = self.accept('/');
            if !divides && !self.accept('*') {
                return Ok(product);
            }
            let not_linear = self.error("an effect can only be multiplied or divided by a number");
            product = match (product, self.operand(depth)?) {
                (left, Operand::Number(number)) if divides && number != 0.0 => {
                    left.times(number.recip())
                }
                (other, Operand::Number(number)) | (Operand::Number(number), other) if !divides => {
                    other.times(number)
                }
                _ => return Err(not_linear),
            };
        }
    }

    fn operand(&mut self, depth: usize) -> Result<Operand> {
        let is_quoted = self.accept('`');
        self.rest = self.rest.trim_start();
        let is_in_word = |c: char| c.is_alphanumeric() || matches!(c, '_' | '.' | ':');
        let named = self.effects.iter().filter_map(|effect| {
            let rest = self.rest.strip_prefix(&effect.name)?;
            (!rest.starts_with(is_in_word)).then_some((rest, effect))
        });
        if let Some((rest, effect)) = named.min_by_key(|(rest, _)| rest.len()) {
            self.rest = rest.strip_prefix('`').filter(|_| is_quoted).unwrap_or(rest);
            return Ok(Operand::Effects(effect.value.clone().into()));
        }
        if depth < DEEPEST && self.accept('(') {
            let inner = self.sum(depth + 1)?;
            return if self.accept(')') {
                Ok(inner)
            } else {
                Err(self.error("expected `)`"))
            };
        }
        let (word, rest) = self.rest.split_at(
            self.rest
                .find(|c| !is_in_word(c))
                .unwrap_or(self.rest.len()),
        );
        match word.parse::<f64>() {
            Ok(number) if number.is_finite() => {
                self.rest = rest;
                Ok(Operand::Number(number))
            }
            _ => {
                let advice = choices(
                    word,
                    &Vec::from_iter(self.effects.iter().map(|effect| &effect.name)),
                );
                Err(self.error(format!("expected a number or a fixed effect, of which a baseline level has none; {advice}")))
            }
        }
    }
}

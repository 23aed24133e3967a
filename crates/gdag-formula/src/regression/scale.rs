//! How a response such as `log(y + 1)` turns back into the data's own column.

use std::f64::consts::{LN_2, LN_10};

use crate::formula::{Kind, Syntax};

#[derive(Clone, Copy)]
pub(super) enum Scale {
    Plain,
    Logarithm { of_base: f64, shift: f64 },
    Root { shift: f64 },
}

impl Scale {
    pub fn of(response: &Syntax) -> Self {
        let (Some(function), Ok(([x], []))) = (response.function(), response.arguments(["x"], []))
        else {
            return Self::Plain;
        };
        let shift = match &x.kind {
            Kind::Chain(_, rest) if rest.len() == 1 && rest[0].0 == "+" => {
                rest[0].1.number().unwrap_or(0.0)
            }
            _ => 0.0,
        };
        let logarithm = |of_base, shift| Self::Logarithm { of_base, shift };
        match function {
            "log" => logarithm(1.0, shift),
            "log1p" => logarithm(1.0, shift + 1.0),
            "log2" => logarithm(LN_2, shift),
            "log10" => logarithm(LN_10, shift),
            "sqrt" => Self::Root { shift },
            _ => Self::Plain,
        }
    }

    /// The mean on the data's scale of a normal response.
    pub fn expected(self, mean: f64, variance: f64) -> f64 {
        match self {
            Self::Plain => mean,
            Self::Logarithm { of_base, shift } => {
                (of_base * mean + of_base * of_base * variance / 2.0).exp() - shift
            }
            Self::Root { shift } => mean.max(0.0).powi(2) + variance - shift,
        }
    }
}

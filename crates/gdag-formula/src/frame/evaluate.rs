//! The value of an expression in every row.

use std::borrow::Cow;
use std::f64::consts::PI;

use super::dates::read_dates;
use super::{Cells, Factor, Frame, label_of, polynomial, time_label};
use crate::Result;
use crate::error::{choices, excerpt};
use crate::formula::{Kind, PROCESSES, Syntax, arithmetic};

/// The squares of larger numbers, summed over rows and multiplied by precisions, could overflow.
const LARGEST: f64 = 1e100;

type Elementwise = (&'static str, fn(f64) -> f64);

const ELEMENTWISE: [Elementwise; 11] = [
    ("log2", f64::log2),
    ("log10", f64::log10),
    ("log1p", f64::ln_1p),
    ("exp", f64::exp),
    ("sqrt", f64::sqrt),
    ("abs", f64::abs),
    ("sin", f64::sin),
    ("cos", f64::cos),
    ("tan", f64::tan),
    ("floor", f64::floor),
    ("ceiling", f64::ceil),
];

const OTHER_FUNCTIONS: [&str; 12] = [
    "I",
    "log",
    "pmin",
    "pmax",
    "scale",
    "poly",
    "factor",
    "as.factor",
    "relevel",
    "as.numeric",
    "as.Date",
    "offset",
];

/// What a variable brings to a design.
pub(crate) enum Variable<'a> {
    /// Columns, each with what it adds to the variable's name.
    Numbers(Vec<(String, Cow<'a, [f64]>)>),
    Factor(Factor),
}

impl Variable<'_> {
    /// The most columns that it makes.
    pub fn width(&self) -> usize {
        match self {
            Self::Numbers(columns) => columns.len(),
            Self::Factor(factor) => factor.levels.len(),
        }
    }
}

impl Frame {
    /// `syntax` as a covariate or a factor, whichever its values make it. Dates add to the `notes`.
    pub(crate) fn variable(
        &self,
        syntax: &Syntax,
        notes: &mut Vec<String>,
    ) -> Result<Variable<'_>> {
        if syntax.function() == Some("poly") {
            let columns = self.polynomials(syntax)?;
            let is_alone = columns.len() == 1;
            let suffix = |degree: usize| {
                if is_alone {
                    String::new()
                } else {
                    degree.to_string()
                }
            };
            let named = (1..)
                .zip(columns)
                .map(|(degree, column)| (suffix(degree), column.into()));
            return Ok(Variable::Numbers(named.collect()));
        }
        let cells = self.typed(syntax, true)?;
        if let Cells::Times(times) = &*cells {
            notes.push(format!(
                "`{syntax}` counts {}s since the start of 1970; for an effect of each date, write `factor({syntax})`.",
                times.unit()
            ));
        }
        Ok(match &*cells {
            Cells::Numbers(_) | Cells::Times(_) => {
                Variable::Numbers(vec![(String::new(), self.to_numbers(cells, syntax)?)])
            }
            _ => Variable::Factor(to_factor(&cells)),
        })
    }

    /// `syntax` as numbers, each finite or missing.
    pub(crate) fn numbers(&self, syntax: &Syntax) -> Result<Cow<'_, [f64]>> {
        self.to_numbers(self.measured(syntax)?, syntax)
    }

    /// `syntax` as labels.
    pub(crate) fn factor(&self, syntax: &Syntax) -> Result<Factor> {
        Ok(to_factor(&*self.evaluate(syntax)?))
    }

    /// `syntax` as numbers or times, which any text must spell.
    pub(crate) fn measured(&self, syntax: &Syntax) -> Result<Cow<'_, Cells>> {
        self.typed(syntax, false)
    }

    pub(crate) fn to_numbers<'a>(
        &self,
        cells: Cow<'a, Cells>,
        syntax: &Syntax,
    ) -> Result<Cow<'a, [f64]>> {
        let values: Cow<'_, [f64]> = match cells {
            Cow::Borrowed(Cells::Numbers(values) | Cells::Flags(values)) => values.into(),
            Cow::Owned(Cells::Numbers(values) | Cells::Flags(values)) => values.into(),
            cells => match &*cells {
                Cells::Times(times) => times.numbers().into(),
                _ => return Err(syntax.error("expected numbers, but these are categories")),
            },
        };
        match values.iter().position(|value| value.abs() > LARGEST) {
            Some(row) => Err(self.not_finite(row, syntax, values[row])),
            None => Ok(values),
        }
    }

    fn not_finite(&self, row: usize, syntax: &Syntax, value: f64) -> crate::Error {
        let value = if value.is_nan() {
            "undefined".into()
        } else {
            format!("{value:e}")
        };
        let name = excerpt(&syntax.to_string());
        self.error(
            row,
            format!("`{name}` is {value}; correct this row, or leave its cell empty"),
        )
    }

    /// Like [`Self::evaluate`], with any text interpreted.
    fn typed(&self, syntax: &Syntax, may_be_factor: bool) -> Result<Cow<'_, Cells>> {
        let cells = self.evaluate(syntax)?;
        match &*cells {
            Cells::Text(text) => self.interpret(text, syntax, may_be_factor).map(Cow::Owned),
            _ => Ok(cells),
        }
    }

    fn evaluate(&self, syntax: &Syntax) -> Result<Cow<'_, Cells>> {
        let constant = |value| Cells::Numbers(vec![value; self.len()]);
        Ok(Cow::Owned(match &syntax.kind {
            Kind::Name(name) => match (self.column(name, syntax), &name[..]) {
                (Err(_), "pi") => constant(PI),
                (Err(_), "TRUE" | "FALSE") => constant(f64::from(name == "TRUE")),
                (column, _) => return column.map(Cow::Borrowed),
            },
            Kind::Number(value) => constant(*value),
            Kind::Text(text) => Cells::Text(Factor {
                levels: vec![text.clone()],
                codes: vec![0; self.len()],
            }),
            Kind::Parentheses(inner) | Kind::Prefix("+", inner) => return self.evaluate(inner),
            Kind::Prefix("-", inner) => Cells::Numbers(self.map(inner, syntax, |x| -x)?),
            Kind::Prefix(_, inner) => {
                Cells::Flags(self.map(inner, syntax, |x| f64::from(x == 0.0))?)
            }
            Kind::Chain(first, rest) => self.chain(first, rest, syntax)?,
            Kind::Call(function, _) => return self.call(function, syntax),
        }))
    }

    fn chain(&self, first: &Syntax, rest: &[(&str, Syntax)], whole: &Syntax) -> Result<Cells> {
        if let [(operator @ ("==" | "!="), second)] = rest
            && let Kind::Text(label) = &second.kind
        {
            let (factor, level) = self.level(first, label, second)?;
            let holds = |other| f64::from((other == level) == (*operator == "=="));
            let by_level: Vec<_> = (0..factor.levels.len()).map(holds).collect();
            return Ok(Cells::Flags(factor.spread(&by_level, f64::NAN)));
        }
        let mut values = self.numbers(first)?.into_owned();
        for (operator, next) in rest {
            let apply = arithmetic(operator)
                .or_else(|| condition(operator))
                .ok_or_else(|| {
                    whole.error(format!(
                        "`{operator}` joins terms, and cannot be inside a function"
                    ))
                })?;
            values = self.combine(&values, &self.numbers(next)?, whole, apply)?;
        }
        Ok(match arithmetic(rest[0].0) {
            Some(_) => Cells::Numbers(values),
            None => Cells::Flags(values),
        })
    }

    fn call(&self, function: &str, call: &Syntax) -> Result<Cow<'_, Cells>> {
        let only = || call.arguments(["x"], []).map(|([x], [])| x);
        let two = |a, b, apply| self.combine(&self.numbers(a)?, &self.numbers(b)?, call, apply);
        Ok(Cow::Owned(match function {
            "I" => return self.evaluate(only()?),
            "factor" | "as.factor" => Cells::Categories(self.factor(only()?)?),
            "as.numeric" => Cells::Numbers(self.numbers(only()?)?.into_owned()),
            "log" => {
                let ([x], [base]) = call.arguments(["x"], ["base"])?;
                let divisor = base.map_or(Ok(1.0), |base| base.number().map(f64::ln))?;
                Cells::Numbers(self.map(x, call, |x| x.ln() / divisor)?)
            }
            "pmin" | "pmax" => {
                let ([a, b], []) = call.arguments(["x", "y"], [])?;
                Cells::Numbers(two(
                    a,
                    b,
                    if function == "pmin" {
                        f64::min
                    } else {
                        f64::max
                    },
                )?)
            }
            "scale" => {
                let ([x], options) = call.arguments(["x"], ["center", "scale"])?;
                let [centres, scales] = options.map(|option| option.map_or(Ok(true), Syntax::flag));
                Cells::Numbers(polynomial::standardised(
                    &self.numbers(x)?,
                    centres?,
                    scales?,
                ))
            }
            "relevel" => {
                let ([x, baseline], []) = call.arguments(["x", "ref"], [])?;
                let (factor, level) = self.level(x, &baseline.text()?, baseline)?;
                let mut order: Vec<_> = (0..factor.levels.len()).collect();
                order[..=level].rotate_right(1);
                Cells::Categories(factor.with_levels(&order))
            }
            "as.Date" => self.dates(call)?,
            _ => {
                let apply = elementwise(function, call)?;
                Cells::Numbers(self.map(only()?, call, apply)?)
            }
        }))
    }

    fn dates(&self, call: &Syntax) -> Result<Cells> {
        let ([x], [format]) = call.arguments(["x"], ["format"])?;
        let (text, format) = (self.factor(x)?, format.map(Syntax::text).transpose()?);
        let fault = |(level, problem): (usize, String)| self.bad_cell(&text, level, x, &problem);
        let times = read_dates(&text, format.as_deref()).map_err(fault)?;
        let problem = "these are not dates; give their form, as in `as.Date(day, \"%d/%m/%Y\")`";
        times.map(Cells::Times).ok_or_else(|| x.error(problem))
    }

    fn polynomials(&self, call: &Syntax) -> Result<Vec<Vec<f64>>> {
        let ([x], [degree, raw]) = call.arguments(["x"], ["degree", "raw"])?;
        let degree = degree.map_or(Ok(1), |degree| degree.count(1, 25))?;
        if raw.map_or(Ok(false), Syntax::flag)? {
            let power = |power| self.map(x, call, |x| x.powi(power));
            return (1..=degree as i32).map(power).collect();
        }
        let values = self.numbers(x)?;
        let distinct = Factor::distinct(&values).levels.len();
        if degree >= distinct {
            let problem = format!("the degree must be less than the {distinct} distinct values");
            return Err(call.error(problem));
        }
        Ok(polynomial::orthogonal(&values, degree))
    }

    /// `syntax` as a factor, and the position of the level `label`, which was written at `place`.
    fn level(&self, syntax: &Syntax, label: &str, place: &Syntax) -> Result<(Factor, usize)> {
        let factor = self.factor(syntax)?;
        let level = factor
            .levels
            .iter()
            .position(|level| level == label)
            .ok_or_else(|| {
                let advice = choices(label, &factor.levels);
                place.error(format!("`{syntax}` has no level `{label}`; {advice}"))
            })?;
        Ok((factor, level))
    }

    fn map(&self, input: &Syntax, whole: &Syntax, apply: impl Fn(f64) -> f64) -> Result<Vec<f64>> {
        let values = self.numbers(input)?;
        self.combine(&values, &values, whole, |x, _| apply(x))
    }

    /// Missing values stay missing. Any other must give a number, so that no row is lost unseen.
    fn combine(
        &self,
        a: &[f64],
        b: &[f64],
        whole: &Syntax,
        apply: impl Fn(f64, f64) -> f64,
    ) -> Result<Vec<f64>> {
        let result = |(row, (&a, &b)): (usize, (&f64, &f64))| match apply(a, b) {
            _ if a.is_nan() || b.is_nan() => Ok(f64::NAN),
            value if value.abs() <= LARGEST => Ok(value),
            value => Err(self.not_finite(row, whole, value)),
        };
        a.iter().zip(b).enumerate().map(result).collect()
    }
}

fn to_factor(cells: &Cells) -> Factor {
    match cells {
        Cells::Numbers(values) => Factor::of_numbers(values, label_of),
        Cells::Flags(values) => {
            Factor::of_numbers(values, |flag| (flag != 0.0).to_string().to_uppercase())
        }
        Cells::Text(text) => text.sorted(),
        Cells::Categories(factor) => factor.clone(),
        Cells::Times(times) => Factor::of_numbers(&times.seconds, |time| match time_label(time) {
            label if times.counts_months => label.strip_suffix("-01").unwrap_or(&label).to_owned(),
            label => label,
        }),
    }
}

fn elementwise(function: &str, call: &Syntax) -> Result<fn(f64) -> f64> {
    let found = ELEMENTWISE.iter().find(|(name, _)| *name == function);
    found.map(|&(_, apply)| apply).ok_or_else(|| {
        let names = [
            &PROCESSES[..],
            &OTHER_FUNCTIONS,
            &ELEMENTWISE.map(|(name, _)| name),
        ]
        .concat();
        call.error(match names.contains(&function) {
            true => {
                format!("`{function}` makes a term, and cannot stand where one value is needed")
            }
            false => format!(
                "there is no term or function `{function}`; {}",
                choices(function, &names)
            ),
        })
    })
}

fn condition(operator: &str) -> Option<fn(f64, f64) -> f64> {
    Some(match operator {
        "==" => |a, b| f64::from(a == b),
        "!=" => |a, b| f64::from(a != b),
        "<" => |a, b| f64::from(a < b),
        "<=" => |a, b| f64::from(a <= b),
        ">" => |a, b| f64::from(a > b),
        ">=" => |a, b| f64::from(a >= b),
        "&" => |a, b| f64::from(a != 0.0 && b != 0.0),
        "|" => |a, b| f64::from(a != 0.0 || b != 0.0),
        _ => return None,
    })
}

//! The kinds of column.

use super::dates::{Times, month_start};
use super::factor::{Factor, FactorBuilder};
use crate::{Error, Result};

/// The values of one variable, some of which may be missing.
#[derive(Clone, Debug)]
pub struct Column(pub(super) Cells);

#[derive(Clone, Debug)]
pub(crate) enum Cells {
    /// NaN where missing.
    Numbers(Vec<f64>),
    /// 0, 1 or NaN.
    Flags(Vec<f64>),
    /// Text that may yet prove to be dates, or numbers with a typing mistake.
    Text(Factor),
    Categories(Factor),
    Times(Times),
}

impl Column {
    /// Numbers, with NaN for a missing one.
    pub fn numbers(values: impl Into<Vec<f64>>) -> Self {
        Self(Cells::Numbers(values.into()))
    }

    /// A factor with the levels `FALSE` and `TRUE`, which counts as 0 and 1 in arithmetic.
    pub fn booleans(values: impl IntoIterator<Item = Option<bool>>) -> Self {
        let number = |value: Option<bool>| value.map_or(f64::NAN, f64::from);
        Self(Cells::Flags(values.into_iter().map(number).collect()))
    }

    /// A factor with sorted levels, unless all of the text is dates.
    pub fn text(values: impl IntoIterator<Item = Option<impl AsRef<str>>>) -> Self {
        let mut builder = FactorBuilder::default();
        for value in values {
            builder.push(value.as_ref().map(AsRef::as_ref));
        }
        Self(Cells::Text(builder.finish()))
    }

    /// A factor whose levels keep their order. Each code is a position in `levels`.
    ///
    /// # Errors
    /// If a code has no level.
    pub fn categories(
        levels: impl IntoIterator<Item = impl Into<String>>,
        codes: impl IntoIterator<Item = Option<usize>>,
    ) -> Result<Self> {
        let levels: Vec<String> = levels.into_iter().map(Into::into).collect();
        let check = |(row, code): (usize, Option<usize>)| match code {
            None => Ok(Factor::MISSING),
            Some(code) if code < levels.len() => Ok(code as u32),
            Some(code) => Err(Error::Row {
                row: row + 1,
                problem: format!("the code {code} is past the {} levels", levels.len()),
            }),
        };
        let codes = (codes.into_iter().enumerate().map(check)).collect::<Result<_>>()?;
        Ok(Self(Cells::Categories(Factor { levels, codes })))
    }

    /// Dates or times as seconds since 1970, with NaN for a missing one. They count in days.
    pub fn times(seconds: impl Into<Vec<f64>>) -> Self {
        Self(Cells::Times(Times {
            seconds: seconds.into(),
            counts_months: false,
        }))
    }

    /// Calendar months, with January 1970 as 0.
    pub fn months(months: impl IntoIterator<Item = Option<i32>>) -> Self {
        let start = |month: Option<i32>| month.map_or(f64::NAN, |month| month_start(month.into()));
        Self(Cells::Times(Times {
            seconds: months.into_iter().map(start).collect(),
            counts_months: true,
        }))
    }
}

impl Cells {
    pub fn len(&self) -> usize {
        match self {
            Self::Numbers(values) | Self::Flags(values) => values.len(),
            Self::Times(times) => times.seconds.len(),
            Self::Text(factor) | Self::Categories(factor) => factor.codes.len(),
        }
    }

    pub(super) fn strike_missing(&self, is_complete: &mut [bool]) {
        let rows = is_complete.iter_mut();
        match self {
            Self::Numbers(values)
            | Self::Flags(values)
            | Self::Times(Times {
                seconds: values, ..
            }) => {
                rows.zip(values)
                    .for_each(|(row, value)| *row &= !value.is_nan());
            }
            Self::Text(factor) | Self::Categories(factor) => {
                rows.zip(&factor.codes)
                    .for_each(|(row, &code)| *row &= code != Factor::MISSING);
            }
        }
    }
}

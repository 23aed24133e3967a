//! The kinds of column.

use super::factor::{Factor, FactorBuilder};
use super::times::{Times, month_start};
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
    /// A file's text, which is numbers if it can be but keeps its spelling for use as labels.
    Spelt(Factor),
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
            local: seconds.into(),
            ..Times::default()
        }))
    }

    /// Times in a zone: the seconds since 1970 in Greenwich, and those by which the local clock was
    /// ahead. Dates and weekdays are then the local ones.
    pub fn zoned_times(times: impl IntoIterator<Item = (f64, f64)>) -> Self {
        let local = |(seconds, offset)| (seconds + offset, offset);
        let (local, offsets) = times.into_iter().map(local).unzip();
        Self(Cells::Times(Times {
            local,
            offsets,
            counts_months: false,
        }))
    }

    /// Calendar months, with January 1970 as 0.
    pub fn months(months: impl IntoIterator<Item = Option<i32>>) -> Self {
        let start = |month: Option<i32>| month.map_or(f64::NAN, |month| month_start(month.into()));
        Self(Cells::Times(Times {
            local: months.into_iter().map(start).collect(),
            offsets: Vec::new(),
            counts_months: true,
        }))
    }
}

/// What a column holds for each row.
enum Entries<'a> {
    Values(&'a [f64]),
    Codes(&'a [u32]),
}

impl Cells {
    fn entries(&self) -> Entries<'_> {
        match self {
            Self::Numbers(values) | Self::Flags(values) => Entries::Values(values),
            Self::Times(times) => Entries::Values(&times.local),
            Self::Text(factor) | Self::Spelt(factor) | Self::Categories(factor) => {
                Entries::Codes(&factor.codes)
            }
        }
    }

    pub fn len(&self) -> usize {
        match self.entries() {
            Entries::Values(values) => values.len(),
            Entries::Codes(codes) => codes.len(),
        }
    }

    /// The numbers or the seconds, which labels lack.
    pub fn values(&self) -> &[f64] {
        match self.entries() {
            Entries::Values(values) => values,
            Entries::Codes(_) => &[],
        }
    }

    pub(super) fn is_missing(&self, row: usize) -> bool {
        match self.entries() {
            Entries::Values(values) => super::evaluate::is_missing(values[row]),
            Entries::Codes(codes) => codes[row] == Factor::MISSING,
        }
    }

    pub(super) fn select(&self, rows: &[u32]) -> Self {
        let at = |values: &[f64]| {
            let present = rows.iter().filter_map(|&row| values.get(row as usize));
            present.copied().collect()
        };
        match self {
            Self::Numbers(values) => Self::Numbers(at(values)),
            Self::Flags(values) => Self::Flags(at(values)),
            Self::Text(factor) => Self::Text(factor.select(rows)),
            Self::Spelt(factor) => Self::Spelt(factor.select(rows)),
            Self::Categories(factor) => Self::Categories(factor.select(rows)),
            Self::Times(times) => Self::Times(Times {
                local: at(&times.local),
                offsets: at(&times.offsets),
                counts_months: times.counts_months,
            }),
        }
    }
}

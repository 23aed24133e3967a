//! Weighted means and totals of the rows in each group, on the data's scale.

use super::{Columns, Query};
use crate::formula::{Expansion, Syntax, parse_expression};
use crate::layout::{Groups, Layout};
use crate::{Coordinate, Error, Frame, Result, Values, memory};

/// The means and totals of some groups of rows.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct GroupAnswer {
    /// The label of each group in each of the columns that make them.
    pub labels: Vec<Coordinate>,
    /// `mean` and `total`, each with its `_sd`, `_lower` and `_upper`, and the chance that the mean
    /// `exceeds` any limit. A group has none if any of its rows cannot be predicted.
    pub columns: Columns,
}

#[derive(Debug)]
pub(super) struct Grouping {
    labels: Vec<Coordinate>,
    /// The group and the area of each row.
    codes: Vec<u32>,
    areas: Vec<f64>,
    /// The area of each group.
    sums: Vec<f64>,
}

/// The groups that `expression`, such as `a:b`, makes of the rows of `frame`, and that of each row.
pub(super) fn groups_of(expression: &Syntax, frame: &Frame) -> Result<(Option<Groups>, Vec<u32>)> {
    let factors = Vec::from_iter(Expansion::new(expression, &[])?.used().into_iter().cloned());
    if factors.is_empty() {
        return Ok((None, vec![0; frame.len()]));
    }
    factors
        .iter()
        .try_for_each(|factor| require(factor, frame))?;
    let (groups, codes) = Groups::new(&factors, frame, &mut Vec::new())?;
    Ok((Some(groups), codes))
}

pub(super) fn require(syntax: &Syntax, frame: &Frame) -> Result<()> {
    let mut is_complete = vec![true; frame.len()];
    frame.strike_missing(syntax, &mut is_complete)?;
    match is_complete.iter().position(|is| !is) {
        Some(row) => Err(frame.error(row, format!("`{syntax}` is missing; fill it in"))),
        None => Ok(()),
    }
}

impl Grouping {
    pub fn new(query: &Query, frame: &Frame) -> Result<Option<Self>> {
        let Some(by) = &query.by else {
            let problem =
                "an area weighs the rows of groups; say which groups, or `1` for all rows";
            return query
                .area
                .as_ref()
                .map_or(Ok(None), |_| Err(Error::Data(problem.into())));
        };
        let (groups, codes) = groups_of(&parse_expression(by)?, frame)?;
        let area = parse_expression(query.area.as_deref().unwrap_or("1"))?;
        require(&area, frame)?;
        let areas = frame.numbers(&area)?.into_owned();
        if let Some(row) = areas.iter().position(|&area| area < 0.0) {
            return Err(frame.error(row, format!("`{area}` is negative, which no area is")));
        }
        let mut sums = vec![0.0; groups.as_ref().map_or(1, Groups::len)];
        codes
            .iter()
            .zip(&areas)
            .for_each(|(&code, area)| sums[code as usize] += area);
        let labels = groups.iter().flat_map(|groups| {
            groups.names().enumerate().map(|(factor, name)| {
                let labels = (0..groups.len()).map(|group| groups.labels(group)[factor].into());
                Coordinate::new(name, Values::Labels(labels.collect()))
            })
        });
        Ok(Some(Self {
            labels: labels.collect(),
            codes,
            areas,
            sums,
        }))
    }

    fn totals(&self, value: impl Fn(usize) -> f64) -> Vec<f64> {
        let mut totals = vec![0.0; self.sums.len()];
        for (row, (&code, &area)) in self.codes.iter().zip(&self.areas).enumerate() {
            totals[code as usize] += if area > 0.0 { area * value(row) } else { 0.0 };
        }
        totals
    }
}

/// The groups' totals in one draw after another.
pub(super) struct Totals<'a> {
    grouping: &'a Grouping,
    draws: Vec<f64>,
}

impl<'a> Totals<'a> {
    pub fn new(grouping: &'a Grouping) -> Self {
        let draws = Vec::new();
        Self { grouping, draws }
    }

    pub fn add(&mut self, value: impl Fn(usize) -> f64) -> Result<()> {
        memory::extend(&mut self.draws, self.grouping.totals(value).into_iter())
    }

    /// The estimates are sums of the rows' `expected` values, and so have no Monte Carlo error.
    pub fn finish(self, expected: &[f64], limit: Option<f64>) -> GroupAnswer {
        let (sums, estimates) = (
            &self.grouping.sums,
            self.grouping.totals(|row| expected[row]),
        );
        let mut names =
            Vec::from_iter(["mean", "total"].iter().flat_map(|kind| {
                ["", "_sd", "_lower", "_upper"].map(|part| format!("{kind}{part}"))
            }));
        names.extend(limit.map(|_| "exceeds".into()));
        let mut columns = Vec::from_iter(names.into_iter().map(|name| (name, Vec::new())));
        for (group, (&area, estimate)) in sums.iter().zip(estimates).enumerate() {
            let mut draws = Vec::from_iter(self.draws[group..].iter().step_by(sums.len()).copied());
            draws.sort_by(f64::total_cmp);
            let count = draws.len() as f64;
            let squares: f64 = draws.iter().map(|draw| (draw - estimate).powi(2)).sum();
            let [lower, upper] = [0.025, 0.975].map(|share| draws[(share * count) as usize]);
            let total = [estimate, (squares / count).sqrt(), lower, upper];
            let above = draws
                .iter()
                .filter(|&draw| Some(draw / area) > limit)
                .count() as f64;
            let chance = above / count + 0.0 * (estimate / area);
            let row = total
                .map(|own| own / area)
                .into_iter()
                .chain(total)
                .chain([chance]);
            columns
                .iter_mut()
                .zip(row)
                .for_each(|(column, value)| column.1.push(value));
        }
        GroupAnswer {
            labels: self.grouping.labels.clone(),
            columns,
        }
    }
}

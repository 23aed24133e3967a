//! Questions about rows: their options, and the files and tables that answer them.

use std::path::PathBuf;

use anyhow::Result;
use gdag::Cancellation;
use gdag_formula::{Answer, Error, Formula, GroupAnswer, Query, Regression, Target};
use serde_json::{Map, Value};

use super::fitted_table;
use crate::output;
use crate::report::{Report, rounded};
use crate::write_table::push_name;

/// More groups than this are left to the file and the JSON.
const MOST_PRINTED: usize = 40;

#[derive(clap::Args)]
#[command(next_help_heading = "Predictions")]
pub struct QueryOptions {
    /// Leave a random term out of the predictions, such as 'station'; may be repeated
    #[arg(long, value_name = "TERM", requires = "fitted_rows")]
    without: Vec<String>,
    /// Add the mean on the data's scale, and 95% intervals of it and of a new reading
    #[arg(long, requires = "fitted_rows")]
    intervals: bool,
    /// Add the chances that the mean and a new reading exceed this, on the data's scale
    #[arg(
        long,
        value_name = "LIMIT",
        allow_negative_numbers = true,
        requires = "fitted_rows"
    )]
    exceeds: Option<f64>,
    /// Add quantile residuals, which are standard normal if the model is right
    #[arg(long, requires = "fitted_rows")]
    residuals: bool,
    /// Add so many joint draws of new readings
    #[arg(long, value_name = "N", default_value_t = 0, requires = "fitted_rows")]
    replicates: usize,
    /// Give the rows' mean and total in each group, such as 'region:year', or 1 for all rows
    #[arg(long, value_name = "COLUMNS", group = "fitted_rows")]
    by: Option<String>,
    /// Column or expression that weighs each row in those
    #[arg(long, value_name = "COLUMN", requires = "by")]
    area: Option<String>,
    /// Write the groups' means and totals
    #[arg(long, value_name = "FILE", requires = "by")]
    pub groups: Option<PathBuf>,
}

/// Joint draws of the rows' means.
#[derive(clap::Args)]
pub struct DrawOptions {
    /// Add so many joint draws of `fitted`
    #[arg(long, value_name = "N", default_value_t = 0, requires = "out")]
    pub draws: usize,
    /// Seed, which decides every draw
    #[arg(long, value_name = "S", default_value_t = 0)]
    pub seed: u64,
}

impl QueryOptions {
    pub fn query(&self, draws: usize, seed: u64) -> Query {
        let mut query = Query::default();
        query.without = self.without.clone();
        query.intervals = self.intervals;
        query.exceeds = self.exceeds;
        query.residuals = self.residuals;
        query.replicates = self.replicates;
        (query.by, query.area) = (self.by.clone(), self.area.clone());
        (query.draws, query.seed) = (draws, seed);
        query
    }

    pub fn has_groups(&self) -> bool {
        self.by.is_some()
    }
}

/// The rows that are answered for. Their text is kept, since a pipe cannot be read twice.
pub struct Shown {
    formula: Formula,
    text: Vec<u8>,
    pub target: Target,
    pub is_new: bool,
}

impl Shown {
    /// The rows of the table in `text`, which is the regression's own unless it `is_new`.
    pub fn new(
        regression: &Regression,
        text: Vec<u8>,
        is_new: bool,
        query: &Query,
    ) -> gdag_formula::Result<Self> {
        let formula = regression.formula().clone();
        let read =
            || regression.read_rows(&formula.table(&text).map_err(Error::in_new_rows)?, query);
        let new = is_new.then(read).transpose()?;
        let target = regression.target(new.as_ref(), query)?;
        if is_new && target.predicted() == 0 {
            let problem = format!("no row can be predicted. {}", target.notes().join(" "));
            return Err(Error::Data(problem).in_new_rows());
        }
        Ok(Self {
            formula,
            text,
            target,
            is_new,
        })
    }

    /// Writes the `answer` to those of the files that are asked for, and reports any groups.
    pub fn write(
        &self,
        answer: &Answer,
        [rows, groups]: [&Option<PathBuf>; 2],
        report: &mut Report,
        cancellation: &Cancellation,
    ) -> Result<()> {
        if let Some(path) = rows {
            let table = self.formula.table(&self.text)?;
            output::write_whole(path, cancellation, |file| {
                fitted_table::write(file, &table, &answer.columns)
            })?;
        }
        let Some(answer) = &answer.groups else {
            return Ok(());
        };
        report_groups(answer, report);
        let text = |path| {
            let lines = cells(answer, |number| {
                if number.is_nan() {
                    String::new()
                } else {
                    number.to_string()
                }
            });
            let mut text = String::new();
            for line in lines {
                for (index, cell) in line.iter().enumerate() {
                    push_name(&mut text, cell);
                    text.push(if index + 1 == line.len() { '\n' } else { ',' });
                }
            }
            output::write_whole(path, cancellation, |file| file.write_all(text.as_bytes()))
        };
        groups.as_deref().map_or(Ok(()), text)
    }
}

/// The header, and then a line for each group.
fn cells(answer: &GroupAnswer, number: fn(f64) -> String) -> impl Iterator<Item = Vec<String>> {
    let GroupAnswer {
        labels, columns, ..
    } = answer;
    let names = labels
        .iter()
        .map(|own| &own.name)
        .chain(columns.iter().map(|own| &own.0));
    let line = move |group: usize| {
        let numbers = columns.iter().map(|own| number(own.1[group]));
        labels
            .iter()
            .map(|own| own.values.label(group))
            .chain(numbers)
            .collect()
    };
    [names.cloned().collect()]
        .into_iter()
        .chain((0..columns[0].1.len()).map(line))
}

fn report_groups(answer: &GroupAnswer, report: &mut Report) {
    let count = answer.columns[0].1.len();
    report.row([""]);
    cells(answer, rounded)
        .take(1 + MOST_PRINTED)
        .for_each(|line| report.row(line));
    if count > MOST_PRINTED {
        report.row([format!("... and {} more", count - MOST_PRINTED)]);
    }
    let object = |group: usize| {
        let labels = answer
            .labels
            .iter()
            .map(|own| (own.name.clone(), own.values.label(group).into()));
        let numbers = answer
            .columns
            .iter()
            .map(|own| (own.0.clone(), own.1[group].into()));
        Value::Object(Map::from_iter(labels.chain(numbers)))
    };
    report.json("groups", Vec::from_iter((0..count).map(object)));
}

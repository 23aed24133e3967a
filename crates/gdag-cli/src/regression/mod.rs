//! What `fit` and `sample` share: a table and a formula as options, and the files of results.

pub mod components_table;
mod fitted_table;
mod likelihood;
mod query;

use std::path::PathBuf;

use anyhow::{Context, Result};
use gdag_formula::{Error, Formula, Frame, Query, Regression, read_file};

use crate::{output, progress};

use self::likelihood::LikelihoodOptions;

pub use self::query::{DrawOptions, QueryOptions, Shown};

#[derive(clap::Args)]
pub struct FormulaOptions {
    /// Table with a header, as .csv or .csv.gz; rows without a response are predicted
    data: PathBuf,
    /// The model, such as 'y ~ x + (1 | group) + ar1(day)'
    #[arg(long, allow_hyphen_values = true)]
    formula: String,
    /// Column or expression that divides each row's residual variance
    #[arg(long, value_name = "COLUMN")]
    weights: Option<String>,
    /// Column, expression or number that is each row's known noise sd
    #[arg(long, value_name = "COLUMN", conflicts_with = "weights")]
    noise_sd: Option<String>,
    /// A parameter's prior, such as 'residual_sd=half_normal(2)'; may be repeated
    #[arg(long, value_name = "NAME=PRIOR", value_parser = split_prior)]
    prior: Vec<(String, String)>,
    /// A parameter to hold at a value, such as 'ar1_day_rho=0.9'; may be repeated
    #[arg(long, value_name = "NAME=VALUE", value_parser = split_hold)]
    hold: Vec<(String, f64)>,
    /// Table of new rows to predict, which are written in place of the data's
    #[arg(long, value_name = "TABLE", requires = "fitted_rows")]
    predict: Option<PathBuf>,
    #[command(flatten)]
    likelihood: LikelihoodOptions,
}

impl FormulaOptions {
    fn formula(&self) -> Result<Formula> {
        let mut formula = Formula::parse(&self.formula).context("--formula")?;
        if let Some(weights) = &self.weights {
            formula = formula.weights(weights).context("--weights")?;
        }
        if let Some(sd) = &self.noise_sd {
            formula = formula.noise_sd(sd).context("--noise-sd")?;
        }
        for (name, prior) in &self.prior {
            formula = formula.prior(name, prior).context("--prior")?;
        }
        for (name, value) in &self.hold {
            formula = formula.hold(name, *value).context("--hold")?;
        }
        self.likelihood.added_to(formula)
    }

    /// The model, and the rows that any `query` is about. It refuses, before any long work, `outputs`
    /// that cannot be written or that are inputs. The columns of what is `kept` are read too.
    pub fn build(
        &self,
        outputs: &[&Option<PathBuf>],
        query: Option<&Query>,
        kept: Option<&str>,
    ) -> Result<(Regression, Option<Shown>)> {
        let check = |input: &PathBuf| output::check_all(outputs, input);
        [&self.data]
            .into_iter()
            .chain(&self.predict)
            .try_for_each(check)?;
        let mut formula = kept.into_iter().try_fold(self.formula()?, Formula::keep)?;
        if let (Some(query), None) = (query, &self.predict) {
            formula = query.added_to(formula)?;
        }
        let _reading = progress::spinner("Reading");
        let built = self
            .read(&formula, query)
            .map_err(|error| self.blame(error))?;
        built.0.frame().files().iter().try_for_each(check)?;
        Ok(built)
    }

    /// `error`, after the name of the file at fault.
    pub fn blame(&self, error: Error) -> anyhow::Error {
        let new = self
            .predict
            .as_ref()
            .filter(|_| matches!(error, Error::NewRows(_)));
        anyhow::Error::new(error).context(new.unwrap_or(&self.data).display().to_string())
    }

    fn read(
        &self,
        formula: &Formula,
        query: Option<&Query>,
    ) -> gdag_formula::Result<(Regression, Option<Shown>)> {
        let data = read_file(&self.data)?;
        let new = self.predict.as_ref().map(read_file).transpose();
        let new = new.map_err(Error::in_new_rows)?;
        let mut frame = Frame::read(&formula.table(&data)?, formula)?;
        if let Some(folder) = self.data.parent() {
            frame.look_for_graphs_in(folder);
        }
        let (is_new, text) = (new.is_some(), query.map(|_| new.unwrap_or(data)));
        let regression = Regression::new(formula, &frame)?;
        let shown = query
            .zip(text)
            .map(|(query, text)| Shown::new(&regression, text, is_new, query));
        let shown = shown.transpose()?;
        Ok((regression, shown))
    }
}

/// Splits at the last `=` or `~` outside parentheses, since both sides may have others inside.
fn split_prior(text: &str) -> Result<(String, String), &'static str> {
    let mut depth = 0;
    let is_divider = |character| {
        depth += i32::from(character == ')') - i32::from(character == '(');
        depth == 0 && matches!(character, '=' | '~')
    };
    let at = text
        .rfind(is_divider)
        .ok_or("expected a name and a prior, such as 'residual_sd=half_normal(2)'")?;
    Ok((text[..at].to_owned(), text[at + 1..].to_owned()))
}

fn split_hold(text: &str) -> Result<(String, f64), &'static str> {
    let parts = text.rsplit_once('=');
    let hold = parts.and_then(|(name, value)| Some((name.to_owned(), value.trim().parse().ok()?)));
    hold.ok_or("expected a name and a number, such as 'ar1_day_rho=0.9'")
}

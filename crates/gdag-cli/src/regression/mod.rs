//! What `fit` and `sample` share: a table and a formula as options, and the files of results.

pub mod components_table;
mod fitted_table;

use std::ops::Range;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use gdag::Cancellation;
use gdag_formula::{Error, Formula, Frame, Prediction, Regression, read_file};

use crate::{output, progress};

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
    /// Table of new rows to predict, which are written in place of the data's
    #[arg(long, value_name = "TABLE", requires = "fitted_rows")]
    predict: Option<PathBuf>,
}

/// The rows that are written with their fitted values. A pipe cannot be read twice.
pub struct Shown {
    pub formula: Formula,
    pub text: Vec<u8>,
    pub rows: Range<usize>,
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
        Ok(formula)
    }

    /// The model, and the rows to write if any `are_shown`. It refuses, before any long work,
    /// `outputs` that cannot be written or that are inputs.
    pub fn build(
        &self,
        outputs: &[&Option<PathBuf>],
        are_shown: bool,
    ) -> Result<(Regression, Option<Shown>)> {
        let check = |input: &PathBuf| output::check_all(outputs, input);
        [&self.data]
            .into_iter()
            .chain(&self.predict)
            .try_for_each(check)?;
        let formula = self.formula()?;
        let _reading = progress::spinner("Reading");
        let (frame, text) = self.read(&formula).map_err(|error| self.blame(error))?;
        let rows = match self.predict {
            Some(_) => frame.new_rows(),
            None => 0..frame.len(),
        };
        let shown = are_shown.then(|| Shown {
            formula: formula.clone(),
            text,
            rows,
        });
        let regression = Regression::new(&formula, &frame).map_err(|error| self.blame(error))?;
        regression.frame().files().iter().try_for_each(check)?;
        Ok((regression, shown))
    }

    /// `error`, after the name of the file at fault.
    pub fn blame(&self, error: Error) -> anyhow::Error {
        let new = self
            .predict
            .as_ref()
            .filter(|_| matches!(error, Error::NewRows(_)));
        anyhow::Error::new(error).context(new.unwrap_or(&self.data).display().to_string())
    }

    /// The frame, and the text of the new rows or else of the data.
    fn read(&self, formula: &Formula) -> gdag_formula::Result<(Frame, Vec<u8>)> {
        let in_new = |error: Error| Error::NewRows(error.into());
        let data = read_file(&self.data)?;
        let new = self
            .predict
            .as_ref()
            .map(read_file)
            .transpose()
            .map_err(in_new)?;
        let table = new
            .as_ref()
            .map(|new| formula.table(new))
            .transpose()
            .map_err(in_new)?;
        let mut frame = Frame::read_with_new_rows(&formula.table(&data)?, table.as_ref(), formula)?;
        if let Some(folder) = self.data.parent() {
            frame.look_for_graphs_in(folder);
        }
        Ok((frame, new.unwrap_or(data)))
    }
}

impl Shown {
    /// Writes the rows with their `prediction`.
    pub fn write(
        &self,
        path: &Path,
        prediction: &Prediction,
        cancellation: &Cancellation,
    ) -> Result<()> {
        let table = self.formula.table(&self.text)?;
        let columns = [&prediction.means[..], &prediction.sds];
        output::write_whole(path, cancellation, |file| {
            fitted_table::write(file, &table, columns)
        })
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

//! A table and a formula, as options of a command.

use std::path::PathBuf;

use anyhow::{Context, Result};
use gdag_formula::{Formula, Frame, Regression, read_file};

use crate::progress;

#[derive(clap::Args)]
pub struct FormulaOptions {
    /// Table with a header, as .csv or .csv.gz; rows without a response are predicted
    pub data: PathBuf,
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
}

impl FormulaOptions {
    pub fn formula(&self) -> Result<Formula> {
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

    /// The model, and the table's bytes if it `keeps_text`: a pipe cannot be read twice.
    pub fn build(&self, keeps_text: bool) -> Result<(Regression, Vec<u8>)> {
        let formula = self.formula()?;
        let _reading = progress::spinner("Reading");
        let build = || -> gdag_formula::Result<_> {
            let bytes = read_file(&self.data)?;
            let mut frame = Frame::read(&formula.table(&bytes)?, &formula)?;
            let kept = Some(bytes).filter(|_| keeps_text).unwrap_or_default();
            if let Some(folder) = self.data.parent() {
                frame.look_for_graphs_in(folder);
            }
            Ok((Regression::new(&formula, &frame)?, kept))
        };
        build().with_context(|| self.data.display().to_string())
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

//! What `gdag fit` can be asked beyond its summary, and `gdag compare`.

use std::path::PathBuf;

use anyhow::{Context, Result};
use gdag::Cancellation;
use gdag_formula::{Fitted, FixedEstimate};
use serde_json::{Map, Value, json, to_value};

use crate::progress;
use crate::report::{Report, rounded};
use crate::solver_options::SolverOptions;

#[derive(clap::Args)]
pub struct Questions {
    /// Estimate a function of the fixed effects, such as 'dietC - dietB'; may be repeated
    #[arg(long, value_name = "SUM", allow_hyphen_values = true)]
    contrast: Vec<String>,
    /// Test a whole term, or contrasts with commas between them; may be repeated
    #[arg(long, value_name = "HYPOTHESIS", allow_hyphen_values = true)]
    test: Vec<String>,
    /// Give the profile interval of a parameter, or of all; may be repeated
    #[arg(long, value_name = "NAME", num_args = 0..=1, default_missing_value = ALL)]
    profile: Vec<String>,
    /// Give the covariance matrix of the fixed effects
    #[arg(long)]
    covariance: bool,
}

/// No parameter has this name, since each ends in its role.
const ALL: &str = "all";

impl Questions {
    pub fn answer(&self, fitted: &mut Fitted, report: &mut Report) -> Result<()> {
        let _stage = progress::spinner("Testing");
        if !self.contrast.is_empty() {
            let found = self.contrast.iter().map(|text| fitted.contrast(text));
            let found = found.collect::<Result<Vec<_>, _>>().context("--contrast")?;
            let named = found
                .iter()
                .map(|own| Ok((own.name.clone(), to_value(own)?)));
            report.json("contrasts", named.collect::<Result<Map<_, _>>>()?);
            report.row([""]);
            let table = FixedEstimate::table("Contrasts", &found).to_string();
            table.lines().for_each(|line| report.row([line]));
        }
        let mut tests = Map::new();
        for hypothesis in &self.test {
            let test = fitted.test(hypothesis).context("--test")?;
            report.row([test.to_string()]);
            tests.insert(test.hypothesis.clone(), to_value(test)?);
        }
        if !tests.is_empty() {
            report.json("tests", tests);
        }
        if !self.profile.is_empty() {
            self.profile(fitted, report).context("--profile")?;
        }
        if self.covariance {
            covariance(fitted, report)?;
        }
        Ok(())
    }

    fn profile(&self, fitted: &mut Fitted, report: &mut Report) -> Result<()> {
        let names = match self.profile.iter().any(|name| name == ALL) {
            true => fitted
                .regression()
                .parameter_names()
                .map(String::from)
                .collect(),
            false => self.profile.clone(),
        };
        let mut intervals = Map::new();
        report.row([""]);
        report.row(["Profile intervals", "2.5%", "97.5%"]);
        for name in names {
            let _stage = progress::spinner("Profiling");
            let [lower, upper] = fitted.profile(&name)?;
            report.row([name.clone(), rounded(lower), rounded(upper)]);
            intervals.insert(name, json!({"lower": lower, "upper": upper}));
        }
        report.json("profiles", intervals);
        Ok(())
    }
}

fn covariance(fitted: &mut Fitted, report: &mut Report) -> Result<()> {
    let matrix = fitted.covariance()?;
    let names = || {
        fitted
            .summary()
            .fixed
            .iter()
            .map(|effect| effect.name.clone())
    };
    report.row([""]);
    report.row(["Covariance".to_owned()].into_iter().chain(names()));
    let mut rows = Map::new();
    for (name, row) in names().zip(matrix) {
        report.row(
            [name.clone()]
                .into_iter()
                .chain(row.iter().copied().map(rounded)),
        );
        rows.insert(name, Value::from_iter(names().zip(row)));
    }
    report.json("covariance", rows);
    Ok(())
}

#[derive(clap::Args)]
pub struct Comparison {
    /// Files from `gdag fit --save`
    #[arg(value_name = "FIT", num_args = 2.., required = true)]
    fits: Vec<PathBuf>,
    #[command(flatten)]
    solver: SolverOptions,
}

pub fn compare(arguments: &Comparison, cancellation: &Cancellation) -> Result<Report> {
    let open = |path: &PathBuf| {
        Fitted::open(path, arguments.solver.solver(cancellation))
            .with_context(|| path.display().to_string())
    };
    let fits = arguments
        .fits
        .iter()
        .map(open)
        .collect::<Result<Vec<_>>>()?;
    let comparison = Fitted::compare(&Vec::from_iter(&fits))?;
    Ok(Report::of(
        &comparison.to_string().trim_end(),
        to_value(&comparison)?,
    ))
}

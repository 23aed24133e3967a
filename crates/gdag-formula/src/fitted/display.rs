//! A summary as a table for people.

use std::fmt;

use super::{FixedEstimate, Method, ParameterEstimate, Status, Summary};

/// More fixed effects than this are left to the JSON.
const MOST_SHOWN: usize = 60;

impl fmt::Display for Summary {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let method = match self.method {
            Method::Reml => "REML fit",
            Method::PosteriorMode => "Posterior mode",
        };
        writeln!(f, "{method} of {}", printable(&self.formula))?;
        writeln!(
            f,
            "Rows: {} observed, {} predicted",
            self.observed, self.predicted
        )?;
        let mut components = self.components.clone();
        components.dedup();
        for (name, description) in components {
            writeln!(f, "{}: {}", printable(&name), printable(&description))?;
        }

        let mut rows = vec![heading("Fixed effects", "z")];
        rows.extend(self.fixed.iter().take(MOST_SHOWN).map(fixed_row));
        write_table(f, &rows)?;
        if self.fixed.len() > MOST_SHOWN {
            writeln!(f, "... and {} more", self.fixed.len() - MOST_SHOWN)?;
        }
        let mut rows = vec![heading("Parameters", "")];
        rows.extend(self.parameters.iter().map(parameter_row));
        write_table(f, &rows)?;

        writeln!(
            f,
            "\nLog marginal likelihood: {:.4}",
            self.log_marginal_likelihood
        )?;
        match self.converged {
            true => write!(f, "Converged after {} evaluations.", self.evaluations)?,
            false => write!(
                f,
                "NOT CONVERGED after {} evaluations: these are only the best values found.",
                self.evaluations
            )?,
        }
        self.notes
            .iter()
            .try_for_each(|note| write!(f, "\n{}", printable(note)))
    }
}

type Row = [String; 6];

fn heading(title: &str, last: &str) -> Row {
    [title, "Estimate", "Std. error", "2.5%", "97.5%", last].map(String::from)
}

fn fixed_row(effect: &FixedEstimate) -> Row {
    let [mean, sd, lower, upper] = [effect.mean, effect.sd, effect.lower, effect.upper]
        .map(|number| rounded(number, effect.sd));
    [
        printable(&effect.name),
        mean,
        sd,
        lower,
        upper,
        format!("{:.2}", effect.mean / effect.sd),
    ]
}

fn parameter_row(parameter: &ParameterEstimate) -> Row {
    let scale = parameter
        .sd
        .unwrap_or(f64::INFINITY)
        .min(parameter.estimate.abs());
    let scale = if scale > 0.0 { scale } else { 1.0 };
    let numbers = [
        Some(parameter.estimate),
        parameter.sd,
        parameter.lower,
        parameter.upper,
    ];
    let [estimate, sd, lower, upper] =
        numbers.map(|number| number.map_or(String::new(), |number| rounded(number, scale)));
    let status = match parameter.status {
        Status::Interior => "",
        Status::Boundary => "at a boundary",
        Status::Undetermined => "undetermined",
    };
    [
        printable(&parameter.name),
        estimate,
        sd,
        lower,
        upper,
        status.into(),
    ]
}

/// `number` as far as the third significant digit of `scale`.
pub(super) fn rounded(number: f64, scale: f64) -> String {
    let last = scale.log10().floor() - 2.0;
    let first = number.abs().log10().floor();
    if last >= -6.0 && first < 9.0 {
        format!("{number:.*}", (-last).max(0.0) as usize)
    } else {
        format!("{number:.*e}", (first - last).clamp(2.0, 9.0) as usize)
    }
}

/// Writes names to the left and numbers to the right, unless there is only a heading.
fn write_table(f: &mut fmt::Formatter<'_>, rows: &[Row]) -> fmt::Result {
    if rows.len() == 1 {
        return Ok(());
    }
    let width = |column: usize| {
        rows.iter()
            .map(|row| row[column].chars().count())
            .max()
            .unwrap_or(0)
    };
    writeln!(f)?;
    rows.iter().try_for_each(|row| {
        let numbers =
            (1..row.len()).map(|column| format!("  {:>1$}", row[column], width(column).min(1000)));
        let line = format!(
            "{:2$}{}",
            row[0],
            numbers.collect::<String>(),
            width(0).min(1000)
        );
        writeln!(f, "{}", line.trim_end())
    })
}

fn printable(text: &str) -> String {
    text.replace(char::is_control, " ")
}

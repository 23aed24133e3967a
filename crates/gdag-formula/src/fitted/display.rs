//! A summary as a table for people.

use std::fmt;

use super::{FixedEstimate, Method, ParameterEstimate, Status, Summary};

/// More fixed effects than this are left to the JSON.
const MOST_SHOWN: usize = 60;

impl fmt::Display for Summary {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let method = match self.method {
            Method::Reml => "REML fit",
            Method::Ml => "ML fit",
            Method::PosteriorMode => "Posterior mode",
            Method::Integrated => "Posterior",
        };
        writeln!(f, "{method} of {}", printable(&self.formula))?;
        if [self.family, self.link] != ["gaussian", "identity"] {
            writeln!(f, "Family: {}, with the {} link", self.family, self.link)?;
        }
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

        writeln!(f)?;
        if !self.fixed.is_empty() {
            write!(f, "{}", EffectsTable("Fixed effects", &self.fixed))?;
        }
        if !self.parameters.is_empty() {
            f.write_str(if self.fixed.is_empty() { "" } else { "\n" })?;
            let [centre, spread] = if self.integration.is_some() {
                ["Mean", "Std. dev."]
            } else {
                ["Estimate", "Std. error"]
            };
            let heading = ["Parameters", centre, spread, "2.5%", "97.5%", ""];
            write_table(f, &heading, self.parameters.iter().map(parameter_row))?;
        }
        self.write_outcome(f)?;
        if let Some(approximation) = self.approximation {
            let advice = if approximation.trusted {
                ""
            } else {
                " with `gdag sample`"
            };
            write!(f, "\n{approximation}{advice}.")?;
        }
        self.notes
            .iter()
            .try_for_each(|note| write!(f, "\n{}", printable(note)))
    }
}

impl Summary {
    fn write_outcome(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(integration) = &self.integration {
            writeln!(f, "\nLog evidence: {:.2}", integration.log_evidence)?;
            let verdict = if integration.reliable {
                "Integrated"
            } else {
                "NOT RELIABLY integrated"
            };
            return write!(
                f,
                "{verdict} over {} values of the parameters.",
                integration.points
            );
        }
        writeln!(
            f,
            "\nLog marginal likelihood: {:.4}",
            self.log_marginal_likelihood
        )?;
        if let Some(aic) = self.aic {
            writeln!(f, "AIC: {aic:.1}")?;
        }
        match self.converged {
            true => write!(f, "Converged after {} evaluations.", self.evaluations),
            false if self.convergence == gdag::Convergence::Converged => {
                write!(f, "NOT RELIABLE, although the search converged.")
            }
            false => write!(
                f,
                "NOT CONVERGED after {} evaluations: these are only the best values found.",
                self.evaluations
            ),
        }
    }
}

impl FixedEstimate {
    /// Some effects or contrasts as a table with this `title`.
    pub fn table<'a>(title: &'a str, effects: &'a [Self]) -> impl fmt::Display + 'a {
        EffectsTable(title, effects)
    }
}

struct EffectsTable<'a>(&'a str, &'a [FixedEstimate]);

impl fmt::Display for EffectsTable<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self(title, effects) = *self;
        let heading: &[&str] = if effects.iter().any(|effect| effect.df.is_some()) {
            &[
                title,
                "Estimate",
                "Std. error",
                "2.5%",
                "97.5%",
                "t",
                "p",
                "df",
            ]
        } else if effects.iter().any(|effect| effect.p_value.is_some()) {
            &[title, "Estimate", "Std. error", "2.5%", "97.5%", "z", "p"]
        } else {
            &[title, "Mean", "Std. dev.", "2.5%", "97.5%"]
        };
        write_table(f, heading, effects.iter().take(MOST_SHOWN).map(fixed_row))?;
        match effects.len().saturating_sub(MOST_SHOWN) {
            0 => Ok(()),
            more => writeln!(f, "... and {more} more"),
        }
    }
}

fn fixed_row(effect: &FixedEstimate) -> Vec<String> {
    let [mean, sd, lower, upper] = [effect.mean, effect.sd, effect.lower, effect.upper]
        .map(|number| rounded(number, effect.sd));
    vec![
        printable(&effect.name),
        mean,
        sd,
        lower,
        upper,
        format!("{:.2}", effect.mean / effect.sd),
        effect.p_value.map_or(String::new(), p_value),
        effect.df.map_or(String::new(), |df| {
            format!("{df:.*}", usize::from(df < 100.0))
        }),
    ]
}

pub(super) fn p_value(chance: f64) -> String {
    match chance {
        1e-4.. => format!("{chance:.4}"),
        1e-16.. => format!("{chance:.0e}"),
        _ => "<1e-16".into(),
    }
}

fn parameter_row(parameter: &ParameterEstimate) -> Vec<String> {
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
        Status::Held => "held",
    };
    vec![
        printable(&parameter.name),
        estimate,
        sd,
        lower,
        upper,
        status.into(),
    ]
}

/// `number` as far as the third significant digit of `scale`.
pub(crate) fn rounded(number: f64, scale: f64) -> String {
    let last = scale.log10().floor() - 2.0;
    let first = number.abs().log10().floor();
    if last >= -6.0 && first < 9.0 {
        format!("{number:.*}", (-last).max(0.0) as usize)
    } else {
        format!("{number:.*e}", (first - last).clamp(2.0, 9.0) as usize)
    }
}

/// Writes names to the left and numbers to the right, in as many columns as the `heading` has.
pub(super) fn write_table(
    f: &mut fmt::Formatter<'_>,
    heading: &[&str],
    rows: impl Iterator<Item = Vec<String>>,
) -> fmt::Result {
    let first = Vec::from_iter(heading.iter().map(|&title| title.to_owned()));
    let rows = Vec::from_iter([first].into_iter().chain(rows));
    let width = |column: usize| {
        rows.iter()
            .map(|row| row[column].chars().count())
            .max()
            .unwrap_or(0)
    };
    rows.iter().try_for_each(|row| {
        let numbers = (1..heading.len())
            .map(|column| format!("  {:>1$}", row[column], width(column).min(1000)));
        let line = format!(
            "{:2$}{}",
            row[0],
            numbers.collect::<String>(),
            width(0).min(1000)
        );
        writeln!(f, "{}", line.trim_end())
    })
}

pub(super) fn printable(text: &str) -> String {
    text.replace(char::is_control, " ")
}

//! The response with its offsets and noise, and the rows that have all that the formula needs.

use crate::formula::{Expansion, Kind, Noise, Syntax, Terms};
use crate::frame::{Rows, label_of};
use crate::{Error, Formula, Frame, Result};

pub(super) struct Response {
    pub rows: Rows,
    /// By row of the frame.
    pub values: Vec<f64>,
    /// By position, the response less the offsets, and 0 for a row to predict.
    pub adjusted: Vec<f64>,
    /// The standard deviation of the observed part of `adjusted`.
    pub spread: f64,
    /// The noise of each observed position, but for a common factor. Empty if all are equal.
    pub noise: Vec<f64>,
    offsets: Vec<f64>,
}

impl Response {
    pub fn new(formula: &Formula, terms: &Terms, frame: &Frame) -> Result<Self> {
        let name = &formula.response;
        let mut values = frame.numbers(name)?.into_owned();
        values[frame.new_rows()].fill(f64::NAN);
        let noise = relative_noise(&formula.noise, frame)?;
        let is_weighed = |row: usize| noise.get(row).is_none_or(|sd| sd.is_finite());
        let has_response =
            Vec::from_iter((0..values.len()).map(|row| !values[row].is_nan() && is_weighed(row)));
        let rows = Rows::new(&complete_rows(terms, frame, &has_response)?, &has_response);
        let observed = rows.observed();
        if observed == 0 {
            return Err(name.error("no row has both this response and every predictor"));
        }
        let mut offsets = vec![0.0; rows.len()];
        for offset in &terms.offsets {
            let own = rows.select(&frame.numbers(offset)?);
            offsets
                .iter_mut()
                .zip(own)
                .for_each(|(sum, own)| *sum += own);
        }
        let mut adjusted = rows.select(&values);
        if adjusted[..observed]
            .iter()
            .all(|&value| value == adjusted[0])
        {
            let only = label_of(adjusted[0]);
            return Err(name.error(format!(
                "the response is constant: `{name}` is {only} in every row used"
            )));
        }
        adjusted
            .iter_mut()
            .zip(&offsets)
            .for_each(|(value, offset)| *value -= offset);
        adjusted[observed..].fill(0.0);
        let mean = adjusted.iter().sum::<f64>() / observed as f64;
        let squares: f64 = adjusted[..observed]
            .iter()
            .map(|value| (value - mean).powi(2))
            .sum();
        Ok(Self {
            noise: rows.all()[..observed]
                .iter()
                .map_while(|&row| noise.get(row as usize).copied())
                .collect(),
            spread: (squares / observed as f64).sqrt(),
            rows,
            values,
            adjusted,
            offsets,
        })
    }

    /// The offsets plus the fit that left these `residuals`.
    pub fn less(&self, residuals: &[f64]) -> Vec<f64> {
        let parts = self.adjusted.iter().zip(residuals).zip(&self.offsets);
        parts
            .map(|((value, residual), offset)| value - residual + offset)
            .collect()
    }
}

/// By row, what is known of the noise's sd. It is not finite where the weight is zero or missing.
fn relative_noise(noise: &Noise, frame: &Frame) -> Result<Vec<f64>> {
    let Some(syntax) = noise.syntax() else {
        return Ok(Vec::new());
    };
    let sd = |(row, &value): (usize, &f64)| match noise {
        Noise::Weights(_) if value < 0.0 => Err((row, "a weight cannot be negative")),
        Noise::Weights(_) => Ok(value.sqrt().recip()),
        _ if value <= 0.0 => Err((row, "a noise sd must be positive")),
        _ => Ok(value),
    };
    let values = frame.numbers(syntax)?;
    let sds: std::result::Result<_, _> = values.iter().enumerate().map(sd).collect();
    sds.map_err(|(row, rule)| frame.error(row, format!("`{syntax}` is {}; {rule}", values[row])))
}

/// Whether each row has every predictor.
fn complete_rows(terms: &Terms, frame: &Frame, has_response: &[bool]) -> Result<Vec<bool>> {
    // A misspelt name after a minus would otherwise leave its column in the model.
    for variable in &terms.fixed.variables {
        if let Kind::Name(name) = &variable.kind {
            frame.column(name, variable)?;
        }
    }
    let mut is_complete = vec![true; frame.len()];
    let is_any_left =
        |is_complete: &[bool]| is_complete.iter().zip(has_response).any(|(a, b)| a & b);
    let had_any = is_any_left(&is_complete);
    for predictor in predictors(terms) {
        frame.strike_missing(predictor, &mut is_complete);
        if had_any && !is_any_left(&is_complete) {
            return Err(no_rows(predictor));
        }
    }
    Ok(is_complete)
}

fn no_rows(predictor: &Syntax) -> Error {
    predictor.error(format!(
        "`{predictor}` is missing in every row that has a response and the earlier predictors"
    ))
}

fn predictors(terms: &Terms) -> Vec<&Syntax> {
    fn used(expansion: &Expansion) -> Vec<&Syntax> {
        let mut indices = expansion.terms.concat();
        indices.sort_unstable();
        indices.dedup();
        expansion.variables_of(&indices)
    }
    let mut all = used(&terms.fixed);
    all.extend(&terms.offsets);
    for effects in &terms.effects {
        all.extend(
            used(&effects.coefficients)
                .into_iter()
                .chain(&effects.groups),
        );
    }
    for field in &terms.fields {
        all.extend(
            field
                .processes
                .iter()
                .flat_map(|process| process.coordinates()),
        );
        all.extend(&field.multipliers);
    }
    all
}

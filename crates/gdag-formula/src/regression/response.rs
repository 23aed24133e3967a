//! The observed rows, which alone fix the model, and their response with its offsets and noise.

use crate::formula::{Kind, Noise, Syntax, Terms};
use crate::frame::label_of;
use crate::{Formula, Frame, Result};

pub(super) struct Response {
    /// The observed rows, as a frame from which expressions learn.
    pub frame: Frame,
    /// Their positions in the data.
    pub rows: Vec<u32>,
    /// The response less the offsets.
    pub adjusted: Vec<f64>,
    pub offsets: Vec<f64>,
    /// The standard deviation of `adjusted`.
    pub spread: f64,
    /// The noise of each row, but for a common factor. Empty if all are equal.
    pub noise: Vec<f64>,
}

impl Response {
    pub fn new(formula: &Formula, terms: &Terms, data: &Frame) -> Result<Self> {
        let (name, rows) = (&formula.response, observed_rows(formula, terms, data)?);
        let frame = data.select(&rows).learning();
        let values = frame.numbers(name)?;
        if values.iter().all(|&value| value == values[0]) {
            let only = label_of(values[0]);
            return Err(name.error(format!(
                "the response is constant: `{name}` is {only} in every row used"
            )));
        }
        let offsets = add_offsets(&terms.offsets, &frame)?;
        let adjusted = Vec::from_iter(values.iter().zip(&offsets).map(|(value, own)| value - own));
        let mean = adjusted.iter().sum::<f64>() / rows.len() as f64;
        let squares: f64 = adjusted.iter().map(|value| (value - mean).powi(2)).sum();
        Ok(Self {
            noise: relative_noise(&formula.noise, &frame)?,
            spread: (squares / rows.len() as f64).sqrt(),
            frame,
            rows,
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

pub(super) fn add_offsets(offsets: &[Syntax], frame: &Frame) -> Result<Vec<f64>> {
    let mut sums = vec![0.0; frame.len()];
    for offset in offsets {
        (sums.iter_mut().zip(&*frame.numbers(offset)?)).for_each(|(sum, own)| *sum += own);
    }
    Ok(sums)
}

/// By row, what is known of the noise's sd. It is not finite where the weight is zero or missing.
pub(super) fn relative_noise(noise: &Noise, frame: &Frame) -> Result<Vec<f64>> {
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

/// The rows of `data` that have a response, a weight and every predictor.
fn observed_rows(formula: &Formula, terms: &Terms, data: &Frame) -> Result<Vec<u32>> {
    let data = data.clone().learning();
    let mut is_answered = vec![true; data.len()];
    data.strike_missing(&formula.response, &mut is_answered)?;
    // A misspelt name after a minus would otherwise leave its column in the model.
    for variable in terms.fixed.variables.iter() {
        if let Kind::Name(name) = &variable.kind {
            data.column(name, variable)?;
        }
    }
    let noise = relative_noise(&formula.noise, &data)?;
    (is_answered.iter_mut().zip(noise)).for_each(|(is, sd)| *is &= sd.is_finite());
    let answered = positions_of(&is_answered);
    if answered.is_empty() {
        return Err(formula.response.error("no row has this response"));
    }
    let (frame, mut is_complete) = (
        data.select(&answered).learning(),
        vec![true; answered.len()],
    );
    for predictor in terms.predictors(&[]) {
        frame.strike_missing(predictor, &mut is_complete)?;
        if !is_complete.contains(&true) {
            return Err(predictor.error(format!(
                "`{predictor}` is missing in every row that has a response and the earlier predictors"
            )));
        }
    }
    Ok(Vec::from_iter(
        positions_of(&is_complete)
            .iter()
            .map(|&at| answered[at as usize]),
    ))
}

/// The positions of the `flags` that are set.
pub(crate) fn positions_of(flags: &[bool]) -> Vec<u32> {
    (0..)
        .zip(flags)
        .filter(|flag| *flag.1)
        .map(|flag| flag.0)
        .collect()
}

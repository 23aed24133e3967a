//! The observed rows, which alone fix the model, and their response with its offsets and noise.

use super::readings::{Readings, labels, relative_noise};
use crate::error::excerpt;
use crate::formula::{Kind, Syntax, Terms};
use crate::frame::label_of;
use crate::{Formula, Frame, Result};

/// Counts below this are far from normal, on any scale.
const SMALL_COUNT: f64 = 10.0;

pub(super) struct Response {
    /// The observed rows, as a frame from which expressions learn.
    pub frame: Frame,
    /// Their positions in the data.
    pub rows: Vec<u32>,
    /// The response on the scale of the linear predictor, less the offsets.
    pub adjusted: Vec<f64>,
    pub offsets: Vec<f64>,
    /// The standard deviation of `adjusted`.
    pub spread: f64,
    pub readings: Readings,
    /// The failure and the success of a binomial response that is text.
    pub labels: Vec<String>,
}

impl Response {
    pub fn new(formula: &Formula, terms: &Terms, data: &Frame) -> Result<Self> {
        let (name, rows) = (&formula.response, observed_rows(formula, terms, data)?);
        let (frame, likelihood) = (data.select(&rows).learning(), &formula.likelihood);
        let labels = labels(formula, &frame)?;
        let readings = Readings::new(formula, &frame, &labels)?;
        readings.check(formula, &frame)?;
        let first = readings.values[0];
        if likelihood.has_dispersion() && readings.values.iter().all(|&value| value == first) {
            let only = label_of(first);
            return Err(name.error(format!(
                "the response is constant: `{name}` is {only} in every row used"
            )));
        }
        let (offsets, mut adjusted) = (
            add_offsets(&terms.offsets, &frame)?,
            readings.linked(likelihood),
        );
        adjusted
            .iter_mut()
            .zip(&offsets)
            .for_each(|(value, own)| *value -= own);
        let mean = adjusted.iter().sum::<f64>() / rows.len() as f64;
        let squares: f64 = adjusted.iter().map(|value| (value - mean).powi(2)).sum();
        // Effects on the scale of a logarithm or a logit may be of size 1, however rare the events.
        let least = f64::from(likelihood.link() != gdag::Link::Identity);
        Ok(Self {
            spread: (squares / rows.len() as f64).sqrt().max(least),
            frame,
            rows,
            adjusted,
            offsets,
            readings,
            labels,
        })
    }

    /// What a reader should know of how the response was taken.
    pub fn note(&self, formula: &Formula) -> Option<String> {
        if let [failure, success] = &self.labels[..] {
            return Some(format!(
                "`{}` is success, and `{}` is failure.",
                excerpt(success),
                excerpt(failure)
            ));
        }
        let mut column = None;
        formula.response.for_each(&mut |own| {
            column = column.or(matches!(own.kind, Kind::Name(_)).then_some(own))
        });
        let column = column.filter(|_| !formula.likelihood.is_chosen())?;
        let values = self.frame.numbers(column).ok()?;
        let are_counts = values
            .iter()
            .all(|&value| value >= 0.0 && value.fract() == 0.0);
        let small = values.iter().filter(|&&value| value < SMALL_COUNT).count();
        let family = if values.iter().all(|&value| value <= 1.0) {
            "binomial"
        } else {
            "poisson"
        };
        (are_counts && values.contains(&0.0) && 2 * small >= values.len()).then(|| {
            format!("`{column}` holds small counts, which a Gaussian fit may misjudge; try `--family {family}`.")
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

/// The rows of `data` that have a response, a weight and every predictor.
fn observed_rows(formula: &Formula, terms: &Terms, data: &Frame) -> Result<Vec<u32>> {
    let data = data.clone().learning();
    let mut is_answered = vec![true; data.len()];
    for part in formula.response_parts()? {
        data.strike_missing(part, &mut is_answered)?;
    }
    // A misspelt name after a minus would otherwise leave its column in the model.
    for variable in terms.fixed.variables.iter() {
        if let Kind::Name(name) = &variable.kind {
            data.column(name, variable)?;
        }
    }
    let noise = relative_noise(&formula.likelihood.noise, &data)?;
    (is_answered.iter_mut().zip(noise)).for_each(|(is, sd)| *is &= sd.is_finite());
    let answered = positions_of(&is_answered);
    if answered.is_empty() {
        return Err(formula.response.error("no row has this response"));
    }
    let (frame, mut is_complete) = (
        data.select(&answered).learning(),
        vec![true; answered.len()],
    );
    for predictor in terms
        .predictors(&[])
        .into_iter()
        .chain(formula.likelihood.covariates())
    {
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

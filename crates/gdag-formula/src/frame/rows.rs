//! The rows that a model uses.

/// The observed rows of a frame, and then those to predict. A *position* counts in this order.
#[derive(Clone, Debug)]
pub(crate) struct Rows {
    all: Vec<u32>,
    observed: usize,
}

impl Rows {
    /// The rows that have every predictor, of which some also have a response.
    pub fn new(has_predictors: &[bool], has_response: &[bool]) -> Self {
        let rows = (0..).zip(has_predictors.iter().zip(has_response));
        let with = |kind| {
            rows.clone()
                .filter(move |row| row.1 == (&true, kind))
                .map(|row| row.0)
        };
        let mut all: Vec<u32> = with(&true).collect();
        let observed = all.len();
        all.extend(with(&false));
        Self { all, observed }
    }

    pub fn all(&self) -> &[u32] {
        &self.all
    }

    pub fn len(&self) -> usize {
        self.all.len()
    }

    pub fn observed(&self) -> usize {
        self.observed
    }

    /// The entries of a frame's column, by position.
    pub fn select(&self, column: &[f64]) -> Vec<f64> {
        self.all.iter().map(|&row| column[row as usize]).collect()
    }
}

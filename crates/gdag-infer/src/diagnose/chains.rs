//! One variable's draws, as chains of equal length.

/// The values of one chain after another.
pub(super) struct Chains {
    pub values: Vec<f64>,
    pub length: usize,
}

impl Chains {
    pub fn iter(&self) -> impl ExactSizeIterator<Item = &[f64]> {
        self.values.chunks(self.length)
    }

    pub fn map(&self, function: impl Fn(f64) -> f64) -> Self {
        Self {
            values: self.values.iter().copied().map(function).collect(),
            length: self.length,
        }
    }

    /// Each half as a chain of its own, so that a trend shows as disagreement. An odd chain loses
    /// its middle draw.
    pub fn split(&self) -> Self {
        if self.length == 1 {
            return self.map(|value| value);
        }
        let length = self.length / 2;
        let halves = self
            .iter()
            .flat_map(|chain| [&chain[..length], &chain[self.length - length..]]);
        Self {
            values: halves.flatten().copied().collect(),
            length,
        }
    }

    /// Whether the values are finite and differ, without which no diagnostic is defined.
    pub fn varies(&self) -> bool {
        let values = || self.values.iter().copied();
        let range = values().fold(f64::MIN, f64::max) - values().fold(f64::MAX, f64::min);
        values().all(f64::is_finite) && range >= f64::EPSILON
    }

    /// The mean variance within a chain, and an estimate of the posterior variance that also counts
    /// how the chains differ.
    pub fn variances(&self) -> (f64, f64) {
        let within = mean(&self.iter().map(variance).collect::<Vec<_>>());
        let means: Vec<f64> = self.iter().map(mean).collect();
        (
            within,
            within * (1.0 - 1.0 / self.length as f64) + variance(&means),
        )
    }

    /// The potential scale reduction. It is infinite for chains that are stuck apart.
    pub fn rhat(&self) -> Option<f64> {
        let (within, pooled) = self.variances();
        Some((pooled / within).sqrt()).filter(|rhat| self.varies() && !rhat.is_nan())
    }
}

pub(super) fn mean(values: &[f64]) -> f64 {
    let average = |origin: f64| {
        origin + values.iter().map(|value| value - origin).sum::<f64>() / values.len() as f64
    };
    // A second pass takes out the rounding of the first, so that a constant has no variance.
    match average(0.0) {
        rough if rough.is_finite() => average(rough),
        rough => rough,
    }
}

pub(super) fn variance(values: &[f64]) -> f64 {
    let centre = mean(values);
    let squares: f64 = values.iter().map(|value| (value - centre).powi(2)).sum();
    squares / (values.len() as f64 - 1.0)
}

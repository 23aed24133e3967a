//! Rough estimates from the least-squares residuals, at which a fit or a chain starts.

/// No variance starts below this part of the residuals', where the likelihood would be flat.
const LEAST_SHARE: f64 = 0.01;

pub(super) struct Moments<'a> {
    /// The standard deviation of the response or of the residuals, whichever is larger.
    pub spread: f64,
    residuals: &'a [f64],
    variance: f64,
    /// The variance that the terms so far seem to account for.
    explained: f64,
    /// The least that any one term leaves unexplained.
    left: f64,
}

/// How the means of a field's cells vary along one of its dimensions.
#[derive(Clone, Copy)]
pub(super) struct Lags {
    /// The correlation of the field between neighbours, without the noise.
    pub correlation: f64,
    /// Half of the mean squared difference of neighbours.
    pub semivariance: f64,
}

impl<'a> Moments<'a> {
    pub fn new(residuals: &'a [f64], spread: f64) -> Self {
        let variance = residuals.iter().map(|r| r * r).sum::<f64>() / residuals.len() as f64;
        Self {
            spread: spread.max(variance.sqrt()),
            residuals,
            variance,
            explained: 0.0,
            left: variance,
        }
    }

    pub fn noise_sd(&self) -> f64 {
        (self.variance - self.explained)
            .clamp(0.3 * self.left, self.left)
            .sqrt()
    }

    /// The sd of the groups' coefficients of `covariate`, whose mean square is 1, from the
    /// covariance of distinct rows in one group.
    pub fn effect_sd(
        &mut self,
        groups: &[u32],
        count: usize,
        covariate: impl Fn(usize) -> f64,
    ) -> f64 {
        let sums = self.sums(groups, count, &covariate);
        let (mut products, mut pairs) = (0.0, 0.0);
        for (position, residual) in self.residuals.iter().enumerate() {
            let (z, (weighted, weight)) = (covariate(position), sums[groups[position] as usize]);
            // A large group is still only one effect.
            let share = 1.0 / (10.0 + weight).powi(2);
            products += share * z * residual * (weighted - z * residual);
            pairs += share * z * z * (weight - z * z);
        }
        let estimate = if pairs > 0.0 {
            products / pairs
        } else {
            self.variance / 2.0
        };
        let variance = estimate.clamp(LEAST_SHARE * self.variance, self.variance);
        self.explained += variance;
        variance.sqrt()
    }

    /// The sd of a stationary field, and the lags along each dimension of its `shape`.
    pub fn field(
        &mut self,
        cells: &[u32],
        shape: &[usize],
        multiplier: impl Fn(usize) -> f64,
    ) -> (f64, Vec<Lags>) {
        let sums = self.sums(cells, shape.iter().product(), &multiplier);
        let means: Vec<_> = sums
            .iter()
            .map(|(weighted, weight)| weighted / weight)
            .collect();
        let lags = (0..shape.len()).map(|axis| {
            let stride = shape[axis + 1..].iter().product();
            let [near, far] = [1, 2].map(|lag| pair_means(&means, shape[axis], stride, lag));
            let size = (far.0 / near.0.abs()).max(near.0.abs() / self.variance);
            let semivariance = if near.1 > 0.0 { near.1 } else { self.variance };
            self.bound_noise(0.7 * semivariance);
            Lags {
                correlation: if size.is_finite() {
                    size.clamp(0.2, 0.95).copysign(near.0)
                } else {
                    0.5
                },
                semivariance,
            }
        });
        let lags = lags.collect();
        let variance = (self.variance - self.left).max(0.3 * self.variance);
        self.explained += variance;
        (variance.sqrt(), lags)
    }

    /// For each cell, the sums of `covariate` times the residual and times itself.
    fn sums(
        &mut self,
        cells: &[u32],
        count: usize,
        covariate: impl Fn(usize) -> f64,
    ) -> Vec<(f64, f64)> {
        let mut sums = vec![(0.0, 0.0); count];
        for (position, (residual, &cell)) in self.residuals.iter().zip(cells).enumerate() {
            let (z, sum) = (covariate(position), &mut sums[cell as usize]);
            *sum = (sum.0 + z * residual, sum.1 + z * z);
        }
        let filled = sums.iter().filter(|sum| sum.1 > 0.0);
        let (rows, repeats) = (
            self.residuals.len(),
            self.residuals.len() - filled.clone().count(),
        );
        let between: f64 = filled
            .map(|(weighted, weight)| weighted * weighted / weight)
            .sum();
        if repeats >= 5 {
            self.bound_noise((self.variance * rows as f64 - between) / repeats as f64);
        }
        sums
    }

    fn bound_noise(&mut self, variance: f64) {
        self.left = self.left.min(variance.max(1e-6 * self.variance));
    }
}

/// The mean product and half the mean squared difference of `values` that are `lag` apart along a
/// dimension of `len` indices. Pairs with a NaN do not count.
fn pair_means(values: &[f64], len: usize, stride: usize, lag: usize) -> (f64, f64) {
    let (mut count, mut products, mut squares) = (0.0, 0.0, 0.0);
    for line in values.chunks(len * stride) {
        let pairs = line.iter().zip(line.iter().skip(lag * stride));
        for (a, b) in pairs.filter(|(a, b)| (*a + *b).is_finite()) {
            (count, products, squares) =
                (count + 1.0, products + a * b, squares + (a - b) * (a - b));
        }
    }
    (products / count, squares / count / 2.0)
}

/// The root mean square of `values`.
pub(super) fn size(values: impl ExactSizeIterator<Item = f64>) -> f64 {
    let count = values.len() as f64;
    (values.map(|value| value * value).sum::<f64>() / count).sqrt()
}

//! How many independent draws would estimate a mean as well as the chains do.

use rustfft::FftPlanner;
use rustfft::num_complex::Complex;

use super::chains::{Chains, mean};

/// The effective sample size of two or more chains.
pub(super) fn effective_size(chains: &Chains, planner: &mut FftPlanner<f64>) -> Option<f64> {
    if chains.length < 3 || !chains.varies() {
        return None;
    }
    let (within, pooled) = chains.variances();
    let mut correlations = autocovariances(chains, planner);
    for correlation in &mut correlations {
        *correlation = 1.0 - (within - *correlation) / pooled;
    }
    correlations[0] = 1.0;
    let count = chains.values.len() as f64;
    // The cap steadies the estimate for antithetic chains.
    let time = autocorrelation_time(&correlations).max(count.log10().recip());
    pooled.is_finite().then_some(count / time)
}

/// Geyer's (1992) initial monotone sequence: sums the correlations in pairs of lags, for as long as
/// the pairs are positive, and lets no pair exceed the one before.
fn autocorrelation_time(correlations: &[f64]) -> f64 {
    let pair = |lag: usize| correlations[lag] + correlations[lag + 1];
    let (mut lag, mut least, mut sum) = (0, f64::INFINITY, 0.0);
    while lag + 5 < correlations.len() && pair(lag) > 0.0 {
        least = least.min(pair(lag));
        sum += least;
        lag += 2;
    }
    if lag == 0 {
        // Without a single pair, R's `posterior` counts lag 0 in the sum as well as at its end.
        sum = 1.0;
    }
    let last = correlations[lag];
    2.0 * sum - 1.0
        + if pair(lag) >= 0.0 {
            last
        } else {
            last.max(0.0)
        }
}

/// The autocovariance at each lag, averaged over the chains, from their mean power spectrum.
fn autocovariances(chains: &Chains, planner: &mut FftPlanner<f64>) -> Vec<f64> {
    // The padding keeps the ends of a chain from meeting.
    let size = (2 * chains.length).next_power_of_two();
    let transform = planner.plan_fft_forward(size);
    let mut power = vec![Complex::ZERO; size];
    for chain in chains.iter() {
        let centre = mean(chain);
        let mut spectrum: Vec<Complex<f64>> =
            chain.iter().map(|value| (value - centre).into()).collect();
        spectrum.resize(size, Complex::ZERO);
        transform.process(&mut spectrum);
        for (power, amplitude) in power.iter_mut().zip(spectrum) {
            power.re += amplitude.norm_sqr();
        }
    }
    // The power is real and even, so its transform is also its inverse transform.
    transform.process(&mut power);
    let scale = size as f64 * chains.values.len() as f64;
    let lags = power[..chains.length].iter();
    lags.map(|sum| sum.re / scale).collect()
}

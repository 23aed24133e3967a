//! Smooth estimates of the density of each chain's draws.

use std::ops::Range;

const BINS: usize = 300;

/// For each of the `chains`, points on a normal kernel estimate over `range`. They share one bandwidth
/// and one scale of heights, so that chains that agree look alike.
pub fn estimate<'a>(
    chains: impl Iterator<Item = &'a [f64]>,
    range: &Range<f64>,
) -> Vec<Vec<(f64, f64)>> {
    let width = (range.end - range.start) / BINS as f64;
    let sort_into_bins = |draws: &[f64]| {
        let inside = draws
            .iter()
            .filter(|&&draw| range.start <= draw && draw <= range.end);
        let bin = |draw: &f64| (((draw - range.start) / width) as usize).min(BINS - 1);
        let mut bins: Vec<usize> = inside.map(bin).collect();
        bins.sort_unstable();
        bins
    };
    let chains: Vec<Vec<usize>> = chains.map(sort_into_bins).collect();
    let total: f64 = chains.iter().map(|bins| bandwidth(bins)).sum();
    let centres = || (0..BINS).map(|bin| range.start + (bin as f64 + 0.5) * width);
    let curve = |bins: &Vec<usize>| {
        centres()
            .zip(smooth(bins, total / chains.len() as f64))
            .collect()
    };
    chains.iter().map(curve).collect()
}

/// Silverman's rule on the interquartile range of sorted `bins`, and at least one bin.
fn bandwidth(bins: &[usize]) -> f64 {
    let quartile = |number: usize| {
        bins.get(number * bins.len() / 4)
            .map_or(0.0, |&bin| bin as f64)
    };
    (0.8 * (quartile(3) - quartile(1)) * (bins.len() as f64).powf(-0.2)).max(1.0)
}

/// The height over each bin.
fn smooth(bins: &[usize], bandwidth: f64) -> Vec<f64> {
    let mut heights = vec![0.0; BINS];
    for equal in bins.chunk_by(|a, b| a == b) {
        let from = equal[0] as f64;
        // Mirrors at both ends keep the density from sagging at a bound, such as a variance's zero.
        for image in [from, -1.0 - from, (2 * BINS - 1) as f64 - from] {
            for (bin, height) in heights.iter_mut().enumerate() {
                let distance = (bin as f64 - image) / bandwidth;
                *height += equal.len() as f64 * (-distance * distance / 2.0).exp();
            }
        }
    }
    heights
}

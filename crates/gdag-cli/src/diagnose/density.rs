//! A smooth estimate of the density of one chain's draws.

use std::ops::Range;

const BINS: usize = 300;

/// Points on a normal kernel estimate over `range`, with heights on a scale that depends only on the
/// range and the number of draws.
pub fn estimate(draws: &[f64], range: &Range<f64>) -> Vec<(f64, f64)> {
    let width = (range.end - range.start) / BINS as f64;
    let inside = draws
        .iter()
        .filter(|&&draw| range.start <= draw && draw <= range.end);
    let mut bins: Vec<usize> = inside
        .map(|draw| (((draw - range.start) / width) as usize).min(BINS - 1))
        .collect();
    bins.sort_unstable();
    let quartile = |number: usize| {
        bins.get(number * bins.len() / 4)
            .map_or(0.0, |&bin| bin as f64)
    };
    // Silverman's rule, on the interquartile range.
    let bandwidth = (0.8 * (quartile(3) - quartile(1)) * (bins.len() as f64).powf(-0.2)).max(1.0);
    let counts: Vec<(f64, f64)> = bins
        .chunk_by(|a, b| a == b)
        .map(|equal| (equal[0] as f64, equal.len() as f64))
        .collect();
    let kernel = |distance: f64| (-(distance / bandwidth).powi(2) / 2.0).exp() / bandwidth;
    let point = |bin: usize| {
        let at = bin as f64;
        // Mirrors at both ends keep the density from sagging at a bound, such as a variance's zero.
        let images = |from: f64| [from, -1.0 - from, (2 * BINS - 1) as f64 - from];
        let share = |&(from, count): &(f64, f64)| {
            count
                * images(from)
                    .map(|image| kernel(at - image))
                    .iter()
                    .sum::<f64>()
        };
        (
            range.start + (at + 0.5) * width,
            counts.iter().map(share).sum(),
        )
    };
    (0..BINS).map(point).collect()
}

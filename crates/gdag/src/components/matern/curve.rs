//! One minus the Matérn correlation of any smoothness, as a table.
//!
//! With `q` the squared scaled distance, that is the mean of `1 − exp(−q/4T)` over a gamma variable
//! `T` of shape ν. Every term is positive, so close points lose no digits, and the trapezoid rule in
//! `log T` converges geometrically.

use std::f64::consts::LN_2;

use crate::{Dual, DualNum};

/// Each power of two of `q` has 2⁵ cubic pieces, which keeps about eight digits. The bits of a double
/// then give its piece.
const BITS: u32 = 5;
const PIECES: usize = 1 << BITS;
/// The table runs from 2⁻⁸⁰, below the closest distinct points, to 2¹², where the correlation is nil.
const LEAST: i32 = -80;
const OCTAVES: usize = 92;

/// `T` runs down from 2⁷ by half octaves, to where its weight is lost beside the least value.
const LARGEST_MIXER: i32 = 7;

pub(super) struct Curve {
    pub smoothness: f64,
    /// The coefficients of each piece, and their derivatives by the smoothness.
    pieces: Vec<[f64; 4]>,
    by_smoothness: Vec<[f64; 4]>,
}

impl Curve {
    pub fn new(smoothness: f64) -> Self {
        let nu = Dual::new(smoothness, 1.0);
        let count = (2.0 * (f64::from(LARGEST_MIXER - LEAST) + 35.0 / smoothness)) as usize;
        let mixer = |index: usize| f64::from(LARGEST_MIXER) - index as f64 / 2.0;
        let weight = |index| (nu * (LN_2 * mixer(index)) - mixer(index).exp2()).exp();
        let weights = Vec::from_iter((0..count).map(weight));
        // What is left from each weight on, all of which counts once `T` is far below `q`.
        let mut tails = vec![Dual::from(0.0); count + 1];
        (0..count)
            .rev()
            .for_each(|at| tails[at] = tails[at + 1] + weights[at]);

        // The value and the slope in `log q` at the start of each piece.
        let mut knots = vec![[Dual::from(0.0); 2]; (OCTAVES + 1) * PIECES];
        for piece in 0..PIECES {
            // An octave higher is two mixers lower, so all octaves share their terms.
            let least = (1.0 + piece as f64 / PIECES as f64) * f64::from(LEAST - 2).exp2();
            let ratios = (0..).map(|index| least / mixer(index).exp2());
            let terms = ratios
                .take_while(|&x| x < 45.0)
                .map(|x| [-(-x).exp_m1(), x * (-x).exp()]);
            let terms = Vec::from_iter(terms);
            for octave in 0..=OCTAVES {
                let own = terms.get(2 * octave..).unwrap_or_default();
                let mut sums = [tails[own.len()], Dual::from(0.0)];
                for (term, &weight) in own.iter().zip(&weights) {
                    sums = [sums[0] + weight * term[0], sums[1] + weight * term[1]];
                }
                knots[octave * PIECES + piece] = sums.map(|sum| sum / tails[0]);
            }
        }
        let hermite = |index: usize| {
            let ([start, rise], [end, fall]) = (knots[index], knots[index + 1]);
            let steps = (PIECES + index % PIECES) as f64;
            let (rise, fall, gain) = (rise / steps, fall / (steps + 1.0), end - start);
            [
                start,
                rise,
                gain * 3.0 - rise * 2.0 - fall,
                rise + fall - gain * 2.0,
            ]
        };
        let cubics = (0..OCTAVES * PIECES).map(hermite);
        let (pieces, by_smoothness) = cubics
            .map(|own| (own.map(|c| c.re), own.map(|c| c.eps)))
            .unzip();
        Self {
            smoothness,
            pieces,
            by_smoothness,
        }
    }

    /// The value at `q`, and its change if `log q` and the smoothness change by so much.
    #[inline(always)]
    pub fn at(&self, q: f64, stretching: f64, smoothing: f64) -> Dual {
        const REST: u32 = f64::MANTISSA_DIGITS - 1 - BITS;
        const FIRST: u64 = ((f64::MAX_EXP - 1 + LEAST) as u64) << BITS;
        let index = (q.to_bits() >> REST).wrapping_sub(FIRST) as usize;
        let Some(&[a, b, c, d]) = self.pieces.get(index) else {
            return if q.is_nan() { q } else { f64::from(q > 1.0) }.into();
        };
        let x = (q.to_bits() & ((1 << REST) - 1)) as i64 as f64 / (1_u64 << REST) as f64;
        let steps = (PIECES + index % PIECES) as i32 as f64 + x;
        let mut change = stretching * steps * (b + x * (2.0 * c + 3.0 * x * d));
        if smoothing != 0.0 {
            let [a, b, c, d] = self.by_smoothness[index];
            change += smoothing * (a + x * (b + x * (c + x * d)));
        }
        Dual::new(a + x * (b + x * (c + x * d)), change)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_table_has_the_closed_forms_and_bessel_s_values() {
        let (rough, smooth) = (Curve::new(0.5), Curve::new(1.5));
        for s in (-200..35).map(|power| 1.11_f64.powi(power)) {
            let (found, expected) = (rough.at(s * s, 1.0, 0.0), -(-s).exp_m1());
            assert!((found.re / expected - 1.0).abs() < 1e-8, "{s}");
            assert!(
                (found.eps - s * (-s).exp() / 2.0).abs() < 1e-5 * expected,
                "{s}"
            );
            let expected = if s < 1e-4 {
                s * s * (0.5 - s / 3.0)
            } else {
                expected - s * (-s).exp()
            };
            assert!(
                (smooth.at(s * s, 0.0, 0.0).re / expected - 1.0).abs() < 3e-8,
                "{s}"
            );
        }
        // K₁(1) and K₁(2), from Abramowitz and Stegun's table 9.8.
        let [below, one, above] = [0.999, 1.0, 1.001].map(Curve::new);
        for (s, bessel) in [(1.0, 0.601_907_230_2), (2.0, 0.139_865_881_8)] {
            let (found, value) = (one.at(s * s, 0.0, 1.0), |curve: &Curve| {
                curve.at(s * s, 0.0, 0.0).re
            });
            assert!((found.re - (1.0 - s * bessel)).abs() < 1e-8);
            assert!((found.eps - (value(&above) - value(&below)) / 0.002).abs() < 1e-6);
        }
    }
}

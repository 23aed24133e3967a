//! Values that a process does not hold, in terms of those that it does.

use std::collections::BTreeMap;

use super::Process;
use super::factor::{Factor, Spread};
use crate::{Error, Model, Result};

/// A further value of a process, such as one at a new place or time: a weighted sum of the values
/// that it holds, plus noise. No data bear on that noise, so a prediction needs no further node.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Extension {
    /// Offsets in the process's array, with their weights.
    pub weights: Vec<(usize, f64)>,
    /// The variance of the noise.
    pub variance: f64,
}

impl Process {
    /// The values that follow the last of a random walk, season, autoregression or `star` field,
    /// at the current values of the parameters of `model`. Their `offsets` continue the array's.
    ///
    /// ```
    /// use gdag::Model;
    /// use gdag::components::Process;
    ///
    /// let ahead = Process::random_walk(10, 2).forecast(&Model::new(), &[11])?;
    /// assert_eq!(ahead[0].weights, [(8, -2.0), (9, 3.0)]);
    /// assert_eq!(ahead[0].variance, 5.0);
    /// # Ok::<(), gdag::Error>(())
    /// ```
    ///
    /// # Errors
    /// If the process is of another kind, or an offset is within it.
    pub fn forecast(&self, model: &Model, offsets: &[usize]) -> Result<Vec<Extension>> {
        let plain = self
            .factors
            .iter()
            .map(|own| own.plain.as_deref().unwrap_or(own));
        let factor = match Vec::from_iter(plain)[..] {
            [only] if only.recurs && offsets.iter().all(|&at| at >= only.variables) => only,
            _ => {
                return Err(Error::InvalidArgument(
                    "only the values after the last of one regular series can be forecast".into(),
                ));
            }
        };
        let mut slots = Vec::new();
        model.evaluate(&model.parameter_values, &mut slots)?;
        let layer = factor.variables / factor.shape[0];
        let mut order = Vec::from_iter(0..offsets.len());
        order.sort_by_key(|&index| (offsets[index] % layer, offsets[index]));
        let mut forecasts = vec![Extension::default(); offsets.len()];
        for site in order.chunk_by(|&a, &b| offsets[a] % layer == offsets[b] % layer) {
            // The rule is the same at all times, so the way back from the furthest passes the others.
            let furthest = offsets[site[site.len() - 1]];
            let mut sum = Substitution::of(furthest);
            for &index in site {
                let shift = furthest - offsets[index];
                sum.back_to(factor.variables + shift, factor, &slots);
                forecasts[index] = Extension {
                    weights: Vec::from_iter(sum.weights.iter().map(|(at, w)| (at - shift, *w))),
                    variance: sum.variance,
                };
            }
        }
        Ok(forecasts)
    }
}

/// A variable as a weighted sum of earlier ones, plus noise.
struct Substitution {
    weights: BTreeMap<usize, f64>,
    variance: f64,
}

impl Substitution {
    fn of(variable: usize) -> Self {
        Self {
            weights: [(variable, 1.0)].into(),
            variance: 0.0,
        }
    }

    /// Replaces each variable from `first` on by its parents and its noise.
    fn back_to(&mut self, first: usize, factor: &Factor, slots: &[f64]) {
        let mut parents = Vec::new();
        while let Some(last) = self
            .weights
            .last_entry()
            .filter(|last| *last.key() >= first)
        {
            let (variable, weight) = last.remove_entry();
            if let Spread::Precision(precision) = (factor.conditional)(variable, &mut parents) {
                self.variance += weight * weight / precision.value(slots);
            }
            for (parent, coefficient) in parents.drain(..) {
                *self.weights.entry(parent).or_default() += weight * coefficient.value(slots);
            }
        }
    }
}

//! Quasi-Newton directions, which improve a stale factor by what the last steps showed (Nocedal, 1980).

use crate::Result;

/// The most steps that are remembered.
const MEMORY: usize = 12;

/// Each step, the fall of the gradient along it, and their product.
#[derive(Default)]
pub(super) struct Secants(Vec<(Vec<f64>, Vec<f64>, f64)>);

pub(super) fn dot(a: &[f64], b: &[f64]) -> f64 {
    crate::blocks::total(a.len(), |index| a[index] * b[index])
}

/// `a + factor × b`.
pub(super) fn plus(a: &[f64], factor: f64, b: &[f64]) -> Vec<f64> {
    a.iter().zip(b).map(|(a, b)| a + factor * b).collect()
}

impl Secants {
    /// Remembers a `step`, unless the objective did not curve downwards along it.
    pub fn push(&mut self, step: Vec<f64>, old_gradient: &[f64], new_gradient: &[f64]) {
        let fall = plus(old_gradient, -1.0, new_gradient);
        let product = dot(&step, &fall);
        if product.is_normal() && product > 0.0 {
            self.0.drain(..self.0.len().saturating_sub(MEMORY - 1));
            self.0.push((step, fall, product));
        }
    }

    /// The direction for a `gradient`, given how to `solve` with about the negative Hessian.
    pub fn direction(
        &self,
        gradient: &[f64],
        solve: impl FnOnce(&mut [f64]) -> Result<()>,
    ) -> Result<Vec<f64>> {
        let (mut direction, mut shares) = (gradient.to_vec(), Vec::new());
        for (step, fall, product) in self.0.iter().rev() {
            let share = dot(step, &direction) / product;
            direction = plus(&direction, -share, fall);
            shares.push(share);
        }
        solve(&mut direction)?;
        for ((step, fall, product), share) in self.0.iter().zip(shares.iter().rev()) {
            direction = plus(&direction, share - dot(fall, &direction) / product, step);
        }
        Ok(direction)
    }
}

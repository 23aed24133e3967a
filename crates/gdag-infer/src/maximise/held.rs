//! A density with some of its parameters held at given values.

use super::{Landscape, Maximum, Probe, Role, Standing};
use crate::LogDensity;

/// A `density` as a function of its free parameters alone.
#[derive(Debug)]
pub struct Held<D> {
    /// Its probes must leave the held parameters where they are.
    pub density: D,
    /// The value of each parameter that is held.
    values: Vec<Option<f64>>,
    free: Vec<usize>,
}

impl<D> Held<D> {
    /// Holds each parameter that has one of the `values`.
    pub fn new(density: D, values: Vec<Option<f64>>) -> Self {
        let free = (0..values.len())
            .filter(|&index| values[index].is_none())
            .collect();
        Self {
            density,
            values,
            free,
        }
    }

    /// The holds without the density.
    pub fn holds(&self) -> Held<()> {
        Held::new((), self.values.clone())
    }

    /// Of one item for each parameter, those of the free ones.
    pub fn select<T: Clone>(&self, all: &[T]) -> Vec<T> {
        self.free.iter().map(|&index| all[index].clone()).collect()
    }

    /// The values of all parameters, given those of the `free` ones.
    pub fn complete(&self, free: &[f64]) -> Vec<f64> {
        self.spread(free, |value| value)
    }

    /// A `maximum` of the free parameters, as one of all.
    pub fn restore(&self, mut maximum: Maximum) -> Maximum {
        let zeros = |free: &Vec<f64>| self.spread(free, |_| 0.0);
        maximum.values = self.complete(&maximum.values);
        maximum.standings = self.spread(&maximum.standings, |_| Standing::Held);
        if !maximum.covariance.is_empty() {
            let rows = Vec::from_iter(maximum.covariance.iter().map(zeros));
            maximum.covariance = self.spread(&rows, |_| vec![0.0; self.values.len()]);
        }
        (maximum.open.iter_mut()).for_each(|(_, step)| *step = zeros(step));
        (maximum.lower_maxima.iter_mut()).for_each(|own| own.values = self.complete(&own.values));
        maximum
    }

    fn spread<T: Clone>(&self, free: &[T], held: impl Fn(f64) -> T) -> Vec<T> {
        let mut free = free.iter().cloned();
        let item = |value: &Option<f64>| value.map(&held).or_else(|| free.next());
        self.values.iter().filter_map(item).collect()
    }
}

impl<D: LogDensity> LogDensity for Held<D> {
    type Error = D::Error;

    fn evaluate(&mut self, values: &[f64], gradient: &mut [f64]) -> Result<f64, D::Error> {
        let mut whole = vec![0.0; self.values.len()];
        let log_density = self.density.evaluate(&self.complete(values), &mut whole)?;
        gradient.copy_from_slice(&self.select(&whole));
        Ok(log_density)
    }

    fn evaluate_informed(
        &mut self,
        values: &[f64],
        gradient: &mut [f64],
        information: &mut Vec<f64>,
    ) -> Result<f64, D::Error> {
        let (values, count) = (self.complete(values), self.values.len());
        let (mut whole, mut matrix) = (vec![0.0; count], Vec::new());
        let log_density = self
            .density
            .evaluate_informed(&values, &mut whole, &mut matrix)?;
        gradient.copy_from_slice(&self.select(&whole));
        if !matrix.is_empty() {
            information.extend(
                self.free
                    .iter()
                    .flat_map(|row| self.select(&matrix[row * count..])),
            );
        }
        Ok(log_density)
    }

    fn landscape(&mut self, values: &[f64]) -> Result<Option<Landscape>, D::Error> {
        let Some(whole) = self.density.landscape(&self.complete(values))? else {
            return Ok(None);
        };
        let place = |index: usize| self.free.binary_search(&index).ok();
        let renumber = |role| match role {
            Role::Shape {
                scale,
                is_deceptive,
            } => Role::Shape {
                scale: scale.and_then(place),
                is_deceptive,
            },
            scale => scale,
        };
        let waves = whole
            .waves
            .iter()
            .filter_map(|wave| Some([place(wave[0])?, place(wave[1])?]));
        Ok(Some(Landscape {
            roles: self
                .select(&whole.roles)
                .into_iter()
                .map(renumber)
                .collect(),
            waves: waves.collect(),
            noise: whole.noise.and_then(place),
            ..whole
        }))
    }

    fn probe(&mut self, values: &mut [f64]) -> Result<Probe, D::Error> {
        let mut whole = self.complete(values);
        let probe = self.density.probe(&mut whole)?;
        values.copy_from_slice(&self.select(&whole));
        Ok(probe)
    }

    fn loosen(&mut self, error: f64) {
        self.density.loosen(error);
    }

    fn was_rough(&self) -> bool {
        self.density.was_rough()
    }

    fn least_difference(&self) -> f64 {
        self.density.least_difference()
    }

    fn is_recoverable(error: &D::Error) -> bool {
        D::is_recoverable(error)
    }

    fn is_cancellation(error: &D::Error) -> bool {
        D::is_cancellation(error)
    }
}

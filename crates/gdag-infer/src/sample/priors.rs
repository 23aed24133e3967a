//! The priors of all parameters, seen from the unconstrained space in which chains move.

use super::{Approximation, Ellipsoid};
use crate::{Constrained, LogDensity, MaximiseError, Maximiser, Prior, Standing};

/// The search may leave this much log density. The chains forgive a tenth of a standard deviation.
const MODE_TOLERANCE: f64 = 0.01;

/// Two modes are one if they are within this many standard deviations.
const SAME_MODE: f64 = 1.0;

/// Independent priors, and the map from a position to the parameters' values.
#[derive(Clone, Debug)]
pub struct Priors(pub Vec<Prior>);

/// The peak of the posterior density of the position.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Mode {
    /// The mode, and the covariance that the curvature implies. A coordinate that the curvature
    /// says nothing about has the variance 1.
    pub ellipsoid: Ellipsoid,
    /// A parameter with a flat prior, along which the density never falls.
    pub improper: Option<usize>,
    /// The log density at the mode.
    pub log_density: f64,
}

impl Mode {
    /// A mixture around the `modes`, in proportion to their masses.
    ///
    /// # Panics
    /// If there are none.
    pub fn mixture(modes: &[Self]) -> Approximation {
        let part = |mode: &Self| {
            (
                (mode.log_mass() - modes[0].log_mass()).exp(),
                mode.ellipsoid.clone(),
            )
        };
        Approximation::new(modes.iter().map(part).collect())
    }

    /// By Laplace's approximation, up to a constant.
    pub(super) fn log_mass(&self) -> f64 {
        self.log_density + self.ellipsoid.log_volume()
    }
}

impl Priors {
    /// The parameters' values at `position`.
    pub fn values(&self, position: &[f64]) -> Vec<f64> {
        self.images(position)
            .map(|(_, image)| image.value)
            .collect()
    }

    /// The inverse of [`Self::values`].
    pub fn position(&self, values: &[f64]) -> Vec<f64> {
        let pairs = self.0.iter().zip(values);
        pairs
            .map(|(prior, &value)| prior.support().unconstrain(value))
            .collect()
    }

    /// The log prior density of `position`, with the Jacobian.
    pub fn log_density(&self, position: &[f64]) -> f64 {
        let pairs = self.0.iter().zip(position);
        pairs
            .map(|(prior, &free)| prior.unconstrained_log_density(free))
            .sum()
    }

    /// The distinct modes of the position that these `starts` lead to, the one with the most mass
    /// first. Thanks to the Jacobian, they are finite even where the mode of a variance is zero.
    ///
    /// # Errors
    /// As for [`Maximiser::maximise`] from the first of the `starts`, which are the parameters'
    /// values. The others need not be ones that can be evaluated.
    pub fn modes<D: LogDensity>(
        &self,
        likelihood: &mut D,
        starts: &[Vec<f64>],
    ) -> Result<Vec<Mode>, MaximiseError<D::Error>> {
        let mut modes: Vec<Mode> = Vec::new();
        for start in starts {
            let mode = match self.mode(likelihood, start) {
                Ok(mode) => mode,
                Err(MaximiseError::Density(error)) if !D::is_recoverable(&error) => {
                    return Err(MaximiseError::Density(error));
                }
                Err(error) if modes.is_empty() => return Err(error),
                Err(_) => continue,
            };
            let square = |known: &Mode| {
                known
                    .ellipsoid
                    .square(mode.ellipsoid.centre(), &mut Vec::new())
            };
            if modes.iter().all(|known| square(known) > SAME_MODE.powi(2)) {
                modes.push(mode);
            }
        }
        modes.sort_by(|a, b| b.log_mass().total_cmp(&a.log_mass()));
        Ok(modes)
    }

    fn mode<D: LogDensity>(
        &self,
        likelihood: &mut D,
        start: &[f64],
    ) -> Result<Mode, MaximiseError<D::Error>> {
        let maximiser = Maximiser {
            tolerance: MODE_TOLERANCE,
            ..Maximiser::default()
        };
        let supports = self.0.iter().map(Prior::support);
        let start: Vec<_> = supports.zip(start.iter().copied()).collect();
        let maximum = maximiser.maximise(&mut ByValues(self, likelihood), &start)?;
        let centre = self.position(&maximum.values);
        let jacobians: Vec<f64> = self
            .images(&centre)
            .map(|(_, image)| image.jacobian)
            .collect();
        let unit = |row, column| f64::from(row == column);
        let covariance = |row, column| match maximum.covariance(row, column) {
            Some(covariance) => covariance / jacobians[row] / jacobians[column],
            None => unit(row, column),
        };
        let ellipsoid = Ellipsoid::new(centre.clone(), covariance)
            .or_else(|| Ellipsoid::new(centre, unit))
            .expect("the identity is positive definite");
        let is_improper = |(prior, standing): (&Prior, Standing)| {
            !prior.is_proper() && matches!(standing, Standing::LowerBound | Standing::UpperBound)
        };
        Ok(Mode {
            ellipsoid,
            log_density: maximum.log_density,
            improper: self.0.iter().zip(maximum.standings).position(is_improper),
        })
    }

    /// The log posterior density of `position`, and its `gradient` by the position.
    pub(super) fn posterior<D: LogDensity>(
        &self,
        likelihood: &mut D,
        position: &[f64],
        gradient: &mut [f64],
    ) -> Result<f64, D::Error> {
        let log_prior = self.log_density(position);
        if log_prior == f64::NEG_INFINITY {
            return Ok(log_prior);
        }
        let log_likelihood = likelihood.evaluate(&self.values(position), gradient)?;
        for (slope, (prior, image)) in gradient.iter_mut().zip(self.images(position)) {
            let by_value = *slope + prior.log_density_derivative(image.value);
            *slope = by_value * image.jacobian + image.log_jacobian_derivative;
        }
        Ok(log_likelihood + log_prior)
    }

    /// [`Self::posterior`], or `None` where the likelihood fails recoverably.
    pub(super) fn try_posterior<D: LogDensity>(
        &self,
        likelihood: &mut D,
        position: &[f64],
        gradient: &mut [f64],
    ) -> Result<Option<f64>, D::Error> {
        match self.posterior(likelihood, position, gradient) {
            Err(error) if D::is_recoverable(&error) => Ok(None),
            outcome => outcome.map(Some),
        }
    }

    fn images(&self, position: &[f64]) -> impl Iterator<Item = (&Prior, Constrained)> {
        let pairs = self.0.iter().zip(position);
        pairs.map(|(prior, &free)| (prior, prior.support().constrain(free)))
    }
}

impl Prior {
    /// The log density of the unconstrained coordinate `free`, with the Jacobian. It is minus
    /// infinity so far out that the value is rounded onto a bound.
    pub fn unconstrained_log_density(&self, free: f64) -> f64 {
        let (image, (lower, upper)) = (self.support().constrain(free), self.support().bounds());
        if lower < image.value && image.value < upper {
            self.log_density(image.value) + image.log_jacobian
        } else {
            f64::NEG_INFINITY
        }
    }
}

/// The posterior density of the position as a function of the values, which the maximiser takes.
struct ByValues<'a, D>(&'a Priors, &'a mut D);

impl<D: LogDensity> LogDensity for ByValues<'_, D> {
    type Error = D::Error;

    fn evaluate(&mut self, values: &[f64], gradient: &mut [f64]) -> Result<f64, D::Error> {
        let position = self.0.position(values);
        let log_density = self.0.posterior(self.1, &position, gradient)?;
        for (slope, (_, image)) in gradient.iter_mut().zip(self.0.images(&position)) {
            *slope /= image.jacobian;
        }
        Ok(log_density)
    }

    fn is_recoverable(error: &D::Error) -> bool {
        D::is_recoverable(error)
    }
}

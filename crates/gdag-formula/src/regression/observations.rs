//! The parameters of the likelihood, and each observed row's node.

use gdag::{Coefficient, Expression, Parameter, Prior, Sd};

use super::readings::{Arguments, Censoring};
use super::response::Response;
use super::submodel::Submodel;
use super::{Builder, Link, Predictors, RESIDUAL_SD};
use crate::formula::{Distribution, Expansion, Likelihood, Noise};
use crate::{Frame, Result};

/// The sd of the logarithm of a dispersion, by its default prior.
const LOG_SD: f64 = 2.5;

/// The arguments of the rows' families.
#[derive(Clone, Debug)]
pub(super) struct Observations {
    /// The index of the first row's node.
    pub first: usize,
    pub dispersion: Argument,
    pub shape: Coefficient,
    pub extra_zeros: Option<Argument>,
}

#[derive(Clone, Debug)]
pub(super) enum Argument {
    One,
    Estimated(Parameter),
    Modelled(Box<Submodel>, Expansion),
}

impl Argument {
    /// Its value in each row of `frame`, or NaN where the row does not tell.
    pub fn at(&self, frame: &Frame, values: &[f64]) -> Result<Vec<f64>> {
        match self {
            Self::One => Ok(vec![1.0; frame.len()]),
            Self::Estimated(own) => Ok(vec![values[own.index()]; frame.len()]),
            Self::Modelled(own, terms) if terms.used().iter().all(|used| frame.has(used)) => {
                own.at(frame, values)
            }
            Self::Modelled(..) => Ok(vec![f64::NAN; frame.len()]),
        }
    }
}

impl Builder<'_> {
    /// The least-squares fit to the linked response left these `residuals`.
    pub(super) fn observe(
        &mut self,
        likelihood: &Likelihood,
        response: &Response,
        predictors: &Predictors,
        residuals: &[f64],
    ) -> Result<Observations> {
        let (readings, rows) = (&response.readings, residuals.len());
        let (dispersion, dispersions) = self.dispersion(likelihood, response, predictors)?;
        let shape = self.shape(likelihood.distribution)?;
        let zeros = readings
            .values
            .iter()
            .filter(|&&value| value == 0.0)
            .count() as f64;
        let guess = (zeros / rows as f64 / 2.0).max(0.01);
        let inflation = likelihood.zero_inflation.as_ref();
        let inflation = inflation
            .map(|terms| self.modelled("zero_inflation", terms, guess, true))
            .transpose()?;

        self.model.reserve(rows, predictors.terms(rows))?;
        let first = self.model.len();
        for (row, &residual) in residuals.iter().enumerate() {
            let dispersion = readings.noise(row) * dispersions[row.min(dispersions.len() - 1)];
            if likelihood.is_normal() && readings.censoring(row) == Censoring::None {
                self.model
                    .observe(residual, predictors.unknown(row), Sd(dispersion));
                continue;
            }
            let extra_zeros = inflation.as_ref().map(|own| own.1[row]);
            let family = readings.observed_family(
                likelihood,
                row,
                Arguments {
                    dispersion,
                    shape,
                    extra_zeros,
                },
            );
            let predictor = Expression::from(predictors.known[row]) + predictors.unknown(row);
            self.model
                .observe_with(readings.values[row], predictor, &family);
        }
        let extra_zeros = inflation.map(|own| own.0);
        Ok(Observations {
            first,
            dispersion,
            shape,
            extra_zeros,
        })
    }

    fn modelled(
        &mut self,
        what: &str,
        terms: &Expansion,
        guess: f64,
        is_chance: bool,
    ) -> Result<(Argument, Vec<Coefficient>)> {
        let (submodel, values) = Submodel::new(self, what, terms, guess, is_chance)?;
        Ok((Argument::Modelled(submodel.into(), terms.clone()), values))
    }

    /// The dispersion, with its value in each row or else in all.
    fn dispersion(
        &mut self,
        likelihood: &Likelihood,
        response: &Response,
        predictors: &Predictors,
    ) -> Result<(Argument, Vec<Coefficient>)> {
        let one = || Ok((Argument::One, vec![1.0.into()]));
        let (readings, rows) = (&response.readings, predictors.known.len());
        let mean = |value: &dyn Fn(usize) -> f64| (0..rows).map(value).sum::<f64>() / rows as f64;
        // The noise of the linked response, and what a unit of that is on the data's scale.
        let (linked, link) = (self.moments.noise_sd(), likelihood.link());
        let level = mean(&|row| predictors.known[row]);
        let slope = match link {
            gdag::Link::Identity => 1.0,
            _ => link.inverse(level + 0.5) - link.inverse(level - 0.5),
        };
        let (variance, centre) = ((linked * slope).powi(2), link.inverse(level));
        let unit = slope / mean(&|row| readings.noise(row).ln()).exp();
        let vague = |name, guess: f64| (name, guess, Prior::log_normal(guess.ln(), LOG_SD));
        let sd = |name| {
            (
                name,
                linked * unit,
                Prior::half_normal(super::parameters::PRIOR_WIDTH * self.moments.spread * unit),
            )
        };
        let (name, guess, prior) = match likelihood.distribution {
            _ if matches!(likelihood.noise, Noise::KnownSd(_)) => return one(),
            Distribution::Poisson | Distribution::Binomial => return one(),
            Distribution::Gaussian => sd(RESIDUAL_SD),
            Distribution::Student => sd("scale"),
            Distribution::NegativeBinomial => vague("size", centre * centre / variance),
            Distribution::Gamma => vague("shape", centre * centre / variance),
            Distribution::Beta => vague("precision", centre * (1.0 - centre) / variance),
            Distribution::Tweedie => vague("dispersion", variance / centre.powf(1.5)),
        };
        if let Some(terms) = &likelihood.dispersion {
            return self.modelled("dispersion", terms, guess, false);
        }
        let parameter = self.parameters.declare(&mut self.model, name, prior)?;
        self.parameters.guess(parameter, guess);
        self.parameters.report(parameter, Link::Log);
        Ok((Argument::Estimated(parameter), vec![parameter.into()]))
    }

    fn shape(&mut self, distribution: Distribution) -> Result<Coefficient> {
        let (name, guess, prior, link) = match distribution {
            Distribution::Tweedie => ("power", 1.5, Prior::uniform(1.0, 2.0), Link::Identity),
            // The prior of Juárez and Steel (2010).
            Distribution::Student => ("degrees", 6.0, Prior::gamma(2.0, 0.1), Link::Log),
            _ => return Ok(1.0.into()),
        };
        let parameter = self.parameters.declare(&mut self.model, name, prior)?;
        self.parameters.guess(parameter, guess);
        self.parameters.report(parameter, link);
        Ok(parameter.into())
    }
}

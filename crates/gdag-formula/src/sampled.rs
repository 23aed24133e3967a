//! Draws from the posterior of a regression's parameters and fixed effects.

use gdag::Solver;
use gdag::sampling::{Draws, Sampler, Samples, Summary};

use crate::{Error, Regression, Result};

/// The columns that a table of draws starts with.
const RESERVED: [&str; 2] = ["chain", "draw"];

/// Predictions are exact given the parameters, so a few hundred draws of those leave little Monte
/// Carlo error. A small model can afford more, up to this many nodes in all.
const FEWEST_POINTS: usize = 200;
const MOST_NODES: usize = 2_000_000;

/// The result of [`Regression::sample`].
#[derive(Clone, Debug)]
pub struct Sampled {
    draws: Draws,
    samples: Samples,
    /// The numbers of the model's parameters and nodes.
    parameters: usize,
    nodes: usize,
    means: Vec<f64>,
    sds: Vec<f64>,
}

impl Regression {
    /// Makes so many `draws` in each chain, with the [`Sampler`] that `configure` returns.
    ///
    /// # Errors
    /// As for [`Sampler::run`]. Failure to converge is no error: see [`Sampled::summary`].
    ///
    /// # Examples
    /// ```
    /// use gdag_formula::{Formula, Frame, Regression};
    ///
    /// let formula = Formula::parse("y ~ 1")?;
    /// let table = formula.table(b"y\n8.1\n10.4\n12\n9.3\n10.9\n9.3\n")?;
    /// let regression = Regression::new(&formula, &Frame::read(&table, &formula)?)?;
    /// let summary = regression.sample(1_000, |sampler| sampler.seed(1))?.summary();
    ///
    /// assert!(summary.converged());
    /// assert!((summary.get("(Intercept)").unwrap().mean - 10.0).abs() < 0.1);
    /// # Ok::<(), gdag_formula::Error>(())
    /// ```
    pub fn sample<'a>(
        &'a self,
        draws: usize,
        configure: impl FnOnce(Sampler<'a>) -> Sampler<'a>,
    ) -> Result<Sampled> {
        if !self.parameters.holds.is_empty() {
            let problem =
                "a chain cannot hold a parameter; give it a narrow prior, or integrate the fit";
            return Err(Error::Data(problem.into()));
        }
        let mut sampler = Sampler::new(self.model());
        for (index, effect) in self.fixed_effects().iter().enumerate() {
            // No parameter's name has a space.
            sampler = sampler.record(format!("fixed effect {index}"), &effect.value);
        }
        let samples = configure(sampler).run(draws)?;
        Ok(Sampled {
            draws: self.translate(samples.draws())?,
            samples,
            parameters: self.model().parameters().len(),
            nodes: self.model().len(),
            means: Vec::new(),
            sds: Vec::new(),
        })
    }

    /// [`Self::sample`], and then [`Self::predict_over`] its [points](Sampled::points) for each row.
    pub fn sample_and_predict<'a>(
        &'a self,
        draws: usize,
        configure: impl FnOnce(Sampler<'a>) -> Sampler<'a>,
    ) -> Result<Sampled> {
        let mut sampled = self.sample(draws, configure)?;
        let rows = 0..self.response().len();
        let prediction = self.predict_over(&sampled.points(), rows, &mut Solver::new())?;
        (sampled.means, sampled.sds) = (prediction.means, prediction.sds);
        Ok(sampled)
    }

    /// The [notes](Self::notes), and those that the parameters deserve at their posterior medians.
    pub fn notes_on(&self, sampled: &Sampled) -> Vec<String> {
        let median = |parameter: usize| {
            let mut values =
                Vec::from_iter(sampled.samples.draws().rows().map(|row| row[parameter]));
            let middle = values.len() / 2;
            *values.select_nth_unstable_by(middle, f64::total_cmp).1
        };
        let medians = Vec::from_iter((0..sampled.parameters).map(median));
        let cautions = self.parameters.cautions_at(&medians);
        self.notes().iter().cloned().chain(cautions).collect()
    }

    /// Puts the model's `draws` in the user's terms, with the fixed effects first.
    fn translate(&self, draws: &Draws) -> Result<Draws> {
        let (parameters, effects) = (self.model().parameters().len(), self.fixed_effects());
        let is_taken = |name: &str| {
            RESERVED
                .iter()
                .any(|taken| name.eq_ignore_ascii_case(taken))
                || self.parameter_names().any(|taken| name == taken)
        };
        let name = |name: &str| {
            if is_taken(name) {
                format!("`{name}`")
            } else {
                name.into()
            }
        };
        let mut names: Vec<String> = effects.iter().map(|effect| name(&effect.name)).collect();
        names.extend(self.parameter_names().map(String::from));
        names.extend_from_slice(&draws.names()[parameters + effects.len()..]);
        let mut values = Vec::new();
        for row in draws.rows() {
            let (own, recorded) = row.split_at(parameters);
            values.extend(&recorded[..effects.len()]);
            values.extend(self.parameters_at(own)?);
            values.extend(&recorded[effects.len()..]);
        }
        Draws::new(names, draws.chains(), values).map_err(|error| Error::Data(error.to_string()))
    }
}

impl Sampled {
    /// The draws of the fixed effects, of the [named parameters](Regression::parameter_names), and of
    /// anything else that was recorded. An effect whose name is taken gets backticks.
    pub fn draws(&self) -> &Draws {
        &self.draws
    }

    /// Computes estimates and diagnostics of the [draws](Self::draws), and a verdict on the run.
    pub fn summary(&self) -> Summary {
        Summary::new(&self.draws).with_statistics(self.samples.statistics())
    }

    /// The run in the model's own terms, with its method and statistics.
    pub fn samples(&self) -> &Samples {
        &self.samples
    }

    /// Evenly spaced draws of the model's own parameters with their weights, for
    /// [`Regression::predict_over`].
    pub fn points(&self) -> Vec<(f64, Vec<f64>)> {
        let draws = self.samples.draws();
        let most = FEWEST_POINTS.max(MOST_NODES / self.nodes);
        let stride = (draws.chains() * draws.length()).div_ceil(most);
        let rows = draws.rows().step_by(stride);
        rows.map(|row| (1.0, row[..self.parameters].to_vec()))
            .collect()
    }

    /// The posterior mean of each row, or NaN if it cannot be predicted.
    /// It is empty unless [asked for](Regression::sample_and_predict).
    pub fn means(&self) -> &[f64] {
        &self.means
    }

    /// The standard deviation of each of the [means](Self::means). It includes the uncertainty of
    /// the parameters, but not the noise of a new response.
    pub fn sds(&self) -> &[f64] {
        &self.sds
    }
}

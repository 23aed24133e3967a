//! A regression at the estimates of its parameters, and what follows from them.

mod cautions;
mod comparison;
mod contrast;
mod display;
mod hypotheses;
mod integrated;
mod intervals;
mod leave_one_out;
mod linear;
mod profile;
mod saved;
mod search;
mod summary;

use std::ops::Range;

use gdag::{Linear, Posterior, Solver};

use crate::{Answer, Frame, Prediction, Regression, Result, Target};

pub use self::comparison::{ComparedFit, Comparison};
pub(crate) use self::display::rounded;
pub use self::hypotheses::JointTest;
pub use self::integrated::Integration;
pub use self::leave_one_out::LeaveOneOut;
pub use self::summary::{FixedEstimate, Method, ParameterEstimate, SecondMaximum, Status, Summary};

/// A [`Regression`] at the estimates of its parameters.
///
/// # Examples
/// ```
/// use gdag::Solver;
/// use gdag_formula::{Formula, Frame, Regression};
///
/// let formula = Formula::parse("y ~ (1 | batch)")?;
/// let table = formula.table(b"batch,y\na,1\na,3\nb,7\nb,9\nb,\nc,\n")?;
/// let regression = Regression::new(&formula, &Frame::read(&table, &formula)?)?;
/// let mut fitted = regression.fit(Solver::new())?;
///
/// assert!((fitted.summary().residual_sd.unwrap() - 2_f64.sqrt()).abs() < 1e-2);
/// let (means, sds) = (fitted.means()?, fitted.sds()?);
/// assert!((means[5] - 5.0).abs() < 1e-9 && sds[5] > sds[4]);
/// # Ok::<(), gdag_formula::Error>(())
/// ```
#[derive(Debug)]
pub struct Fitted {
    regression: Regression,
    solver: Solver,
    summary: Summary,
    values: Vec<f64>,
    estimates: gdag::Estimates,
    /// If it was integrated.
    design: Option<gdag::Design>,
    prediction: Option<Prediction>,
}

/// The posterior of each of a [`Component`](crate::Component)'s values, in their order.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct ComponentEstimates {
    /// The means, which lme4 calls conditional modes.
    pub means: Vec<f64>,
    /// The standard deviations, which include the uncertainty of the fixed effects.
    pub sds: Vec<f64>,
}

/// The means and the standard deviations of `count` expressions.
fn moments<L: Linear>(
    posterior: &mut Posterior<'_>,
    count: usize,
    value: impl Fn(usize) -> L + Sync,
) -> Result<(Vec<f64>, Vec<f64>)> {
    // The variances come first, since they may move the whole posterior to finer arithmetic.
    let sds = posterior
        .variances_of(count, &value)?
        .into_iter()
        .map(f64::sqrt)
        .collect();
    let means = (0..count).map(|index| posterior.mean(value(index)));
    Ok((means.collect::<gdag::Result<_>>()?, sds))
}

impl Fitted {
    /// The estimates, to print or to serialise.
    pub fn summary(&self) -> &Summary {
        &self.summary
    }

    /// The regression, whose model now has the estimates for its values.
    pub fn regression(&self) -> &Regression {
        &self.regression
    }

    /// The estimates in the model's own terms, for [`Regression::predict`] on more rows.
    pub fn values(&self) -> &[f64] {
        &self.values
    }

    /// The weighted values of the model's parameters that every answer is averaged over: the
    /// estimates alone, unless the fit was [integrated](Regression::integrate).
    pub fn points(&self) -> Vec<(f64, Vec<f64>)> {
        linear::points(&self.estimates, self.design.as_ref())
    }

    fn inference(&mut self) -> linear::Inference<'_> {
        (self.regression).inference(&self.estimates, self.design.as_ref(), &mut self.solver)
    }

    /// The fitted or predicted mean of each row of the frame, with its standard deviation.
    pub fn predict(&mut self) -> Result<Prediction> {
        let rows = 0..self.regression.response().len();
        let prediction = match self.prediction.take() {
            Some(known) => known,
            None => self.predict_range(rows)?,
        };
        Ok(self.prediction.insert(prediction).clone())
    }

    /// [`Self::predict`] for these `rows` of the frame alone, such as its [new](Frame::new_rows) ones.
    pub fn predict_range(&mut self, rows: Range<usize>) -> Result<Prediction> {
        self.regression
            .predict_over(&self.points(), rows, &mut self.solver)
    }

    /// [`Self::predict`] for the rows of another `frame`, which needs only the predictors. They may
    /// have new groups, times and places, and nothing is fitted again.
    pub fn predict_rows(&mut self, frame: &Frame) -> Result<Prediction> {
        let point = self.points();
        self.regression
            .predict_rows(&point, frame, &mut self.solver)
    }

    /// All that the query of `target` asks of its rows, at the estimates.
    pub fn answer(&mut self, target: &Target) -> Result<Answer> {
        let point = self.points();
        self.regression.answer(target, &point, &mut self.solver)
    }

    /// The means of [`Self::predict`] alone, which cost far less.
    pub fn means(&mut self) -> Result<Vec<f64>> {
        if self.design.is_some() {
            return Ok(self.predict()?.means);
        }
        let values = self.values.clone();
        let (regression, mut posterior) = self.posterior()?;
        let rows = regression.wanted(0..regression.response().len())?;
        let moments = regression.moments(&mut posterior, &values, &rows, false)?;
        Ok(moments.into_iter().map(|(mean, _)| mean).collect())
    }

    /// The standard deviations of [`Self::predict`].
    pub fn sds(&mut self) -> Result<Vec<f64>> {
        Ok(self.predict()?.sds)
    }

    /// The random effects and the fields, in the order of [`Regression::components`].
    pub fn components(&mut self) -> Result<Vec<ComponentEstimates>> {
        let (points, components) = (self.points(), self.regression.components());
        let mut starts = vec![0];
        for component in components {
            starts
                .push(starts[starts.len() - 1] + component.shape().into_iter().product::<usize>());
        }
        let value = |index: usize| {
            let component = starts.partition_point(|&start| start <= index) - 1;
            components[component].value(index - starts[component])
        };
        let (model, count) = (self.regression.model(), starts[components.len()]);
        let (means, sds) = linear::average(model, &mut self.solver, &points, count, value)?;
        let estimates = |ends: &[usize]| ComponentEstimates {
            means: means[ends[0]..ends[1]].to_vec(),
            sds: sds[ends[0]..ends[1]].to_vec(),
        };
        Ok(starts.windows(2).map(estimates).collect())
    }

    /// The regression, and the posterior of its nodes given the estimates, for any other question.
    pub fn posterior(&mut self) -> Result<(&Regression, Posterior<'_>)> {
        Ok((
            &self.regression,
            self.solver
                .posterior_of(&self.regression.model, &self.estimates)?,
        ))
    }
}

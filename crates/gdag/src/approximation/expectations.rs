//! The posterior expectations that an approximation's gradient is made of.

use gdag_sparse::{DoubleDouble, Scalar};

use super::Problem;
use super::grid::Vector;
use super::observations::Scores;
use crate::Result;
use crate::blocks::{Blocks, Fixed, Moments, Point, Sums};
use crate::engine::{Quadratic, Systems, on_system};
use crate::rows::Site;
use crate::system::Context;

pub(crate) struct Expectations {
    /// What the approximation adds to the log marginal likelihood of its quadratic.
    pub correction: f64,
    /// The mean less that of the quadratic.
    pub shift: Vec<f64>,
    /// Sites whose slopes at that mean are the observations' expected ones.
    pub(super) sites: Vec<Site>,
    pub(super) excess: Excess,
    /// The expected derivatives of the log densities by their arguments' slots.
    pub(super) scores: Scores,
}

/// How the second moments differ from those of the quadratic.
pub(super) enum Excess {
    None,
    /// Each predictor's variance, and the slope of `−½ log det K` in it. The scores are still to be found.
    Laplace {
        variances: Vec<f64>,
        skews: Vec<f64>,
    },
    /// The covariances on the matrix's pattern; the [excess](Moments::excess) of each site with each
    /// column of its group; and each column's place in its group.
    Quadrature {
        covariances: Vec<f64>,
        excess: Vec<Vector>,
        places: Vec<u8>,
    },
}

impl Expectations {
    /// A likelihood that has no gradient, for systems that were not certified and so add nothing.
    pub(super) fn only(log_likelihood: f64) -> Self {
        Self {
            correction: log_likelihood,
            shift: Vec::new(),
            sites: Vec::new(),
            excess: Excess::None,
            scores: Vec::new(),
        }
    }
}

fn shifted(main: &Systems, shift: &[f64]) -> Vec<DoubleDouble> {
    let means = on_system!(main.first(), |system| system.means());
    crate::rows::tabulate(shift.len(), |column| {
        let sum = means
            .get::<DoubleDouble>(column)
            .add_accurate(shift[column].into());
        [sum.0, sum.1]
    })
    .into_iter()
    .map(bytemuck::cast)
    .collect()
}

impl Problem<'_> {
    pub(super) fn context_of<'b>(&'b self, quadratic: &'b Quadratic) -> Context<'b> {
        let Blocks {
            structure, numbers, ..
        } = self.context.blocks;
        Context {
            blocks: quadratic.blocks(structure, numbers),
            ..self.context
        }
    }

    pub(super) fn predictor_variances(
        &self,
        main: &Systems,
        quadratic: &Quadratic,
    ) -> Result<Vec<f64>> {
        let context = self.context_of(quadratic);
        on_system!(main.first(), |system| Ok(context
            .blocks
            .predictor_variances(system.moments(context)?.covariances)))
    }

    /// The gradient of the quadratic with these `sites`, at the mean plus a `shift`.
    pub(super) fn gradient_at(
        &self,
        main: &Systems,
        shift: &[f64],
        sites: &[Site],
        fixed: Fixed<'_>,
    ) -> Result<Vec<f64>> {
        fn find<T: Scalar>(blocks: Blocks<'_>, x: Point<'_>) -> Result<Vec<f64>> {
            let mut sums =
                Sums::<T, 1>::new(blocks.structure.size(), &blocks.structure.layout.vector)?;
            blocks.gradient(&mut sums, x);
            Ok(sums.get().iter().map(|[sum]| sum.rounded()).collect())
        }
        let (blocks, x) = (self.context(sites, fixed).blocks, shifted(main, shift));
        // A mean that needed refining has precise rows, whose residuals cancel.
        match main.accuracies().any(|accuracy| accuracy.refined) {
            true => find::<DoubleDouble>(blocks, Point::new(&x)),
            false => find::<f64>(blocks, Point::new(&x)),
        }
    }

    /// Adds the derivative of the approximation by each slot.
    pub fn differentiate(
        &self,
        main: &Systems,
        quadratic: &Quadratic,
        expectations: Option<&Expectations>,
        adjoints: &mut [f64],
    ) -> Result<()> {
        let Some(Expectations {
            shift,
            sites,
            excess,
            scores,
            ..
        }) = expectations
        else {
            return self.differentiate(
                main,
                quadratic,
                Some(&self.laplace(main, quadratic)?),
                adjoints,
            );
        };
        let (context, means) = (self.context_of(quadratic), shifted(main, shift));
        let (blocks, means) = (self.context(sites, Fixed::Free).blocks, Point::new(&means));
        let mut add = |scores: &Scores| {
            scores
                .iter()
                .for_each(|&(slot, score)| adjoints[slot as usize] += score)
        };
        add(scores);
        match excess {
            Excess::None => on_system!(main.first(), |system| {
                blocks.differentiate(
                    Moments {
                        means,
                        ..system.moments(context)?
                    },
                    adjoints,
                );
            }),
            Excess::Quadrature {
                covariances,
                excess,
                places,
            } => {
                let excess = &|site: usize, column: usize| {
                    excess[site]
                        .get(places[column] as usize)
                        .copied()
                        .unwrap_or(0.0)
                };
                blocks.differentiate(
                    Moments {
                        means,
                        covariances,
                        excess,
                    },
                    adjoints,
                );
            }
            Excess::Laplace { variances, skews } => {
                let predictors = match self.model.has_varying_arguments() {
                    true => blocks.predictors(means),
                    false => Vec::new(),
                };
                add(&self
                    .observations
                    .scores(self.model, |index, own, argument| {
                        let centre = sites[index].centre;
                        let [value, slope, curvature] =
                            own.response.kernel_by(argument, own.value, centre);
                        value
                            + slope * (predictors[index] - centre)
                            + curvature * variances[index] / 2.0
                    }));
                let excess = &|site: usize, column: usize| -skews[site] * shift[column];
                on_system!(main.first(), |system| {
                    let covariances =
                        &downdated(blocks, system.moments(context)?.covariances, shift);
                    blocks.differentiate(
                        Moments {
                            means,
                            covariances,
                            excess,
                        },
                        adjoints,
                    );
                });
            }
        }
        Ok(())
    }
}

/// `Σ − s s'` on the pattern of the matrix.
fn downdated<T: Scalar>(blocks: Blocks<'_>, covariances: &[T], s: &[f64]) -> Vec<T> {
    let pairs = blocks.structure.analysis.lower().pairs().zip(covariances);
    let downdate =
        |((i, j), &own): ((u32, u32), &T)| own - T::from(s[i as usize]) * T::from(s[j as usize]);
    pairs.map(downdate).collect()
}

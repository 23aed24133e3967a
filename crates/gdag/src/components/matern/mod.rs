//! A Matérn field at scattered points, as a nearest-neighbour DAG (Vecchia, 1988).

mod correlation;
mod curve;
mod kriging;
mod maximin;
mod readings;
mod regression;
mod tree;

use std::sync::Arc;

use rayon::prelude::*;

use self::correlation::{Curves, Kernel};
use self::regression::Regression;
use self::tree::Tree;
use super::Process;
use super::factor::{Factor, Spread};
use crate::{Dual, Error, Model, Result};

pub use self::correlation::Correlation;
pub use self::readings::Readings;

/// More neighbours cost their cube, and gain nothing that data could show.
const MOST_NEIGHBOURS: usize = 100;

/// The parameter ν of a Matérn correlation.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Smoothness {
    /// The exponential correlation, whose fields are rough.
    Half,
    /// Fields with one derivative.
    #[default]
    ThreeHalves,
    /// Fields with two.
    FiveHalves,
}

impl Smoothness {
    fn value(self) -> f64 {
        match self {
            Self::Half => 0.5,
            Self::ThreeHalves => 1.5,
            Self::FiveHalves => 2.5,
        }
    }
}

/// The choices of [`Process::matern_with`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Matern {
    /// 3/2 by default.
    pub smoothness: Smoothness,
    /// The number of parents of a point, from 1 to 100 and 15 by default. The field is exact if there
    /// are no more other points.
    pub neighbours: usize,
}

impl Default for Matern {
    fn default() -> Self {
        Self {
            smoothness: Smoothness::default(),
            neighbours: 15,
        }
    }
}

impl Matern {
    fn check<const D: usize>(self, points: &[[f64; D]]) -> Result<()> {
        if !(1..=MOST_NEIGHBOURS).contains(&self.neighbours) {
            return Err(Error::InvalidArgument(format!(
                "a Matérn field has {} neighbours; expected 1 to {MOST_NEIGHBOURS}",
                self.neighbours
            )));
        }
        // Squared distances must be finite too.
        let is_finite = |point: &[f64; D]| point.iter().all(|x| x.abs() < 1e150);
        match points.iter().position(|point| !is_finite(point)) {
            Some(index) => Err(Error::InvalidArgument(format!(
                "point {index} is {:?}; expected finite coordinates",
                points[index]
            ))),
            None => Ok(()),
        }
    }
}

impl Process {
    /// A Matérn field with variance 1 at `points` in any number of dimensions. The correlation falls to
    /// about 0.14 at the distance `range`, which is `√(8ν) / κ`. Points that are equal, or
    /// differ only by rounding, share a node. A [`Correlation`] in place of the range gives any
    /// smoothness, and anisotropy.
    ///
    /// # Errors
    /// If a coordinate is not finite.
    pub fn matern<const D: usize>(
        model: &mut Model,
        points: &[[f64; D]],
        range: impl Into<Correlation>,
    ) -> Result<Self> {
        Self::matern_with(model, points, range, Matern::default())
    }

    /// [`Self::matern`], with another smoothness or number of neighbours.
    pub fn matern_with<const D: usize>(
        model: &mut Model,
        points: &[[f64; D]],
        range: impl Into<Correlation>,
        choices: Matern,
    ) -> Result<Self> {
        Self::matern_predicting(model, points, |_| false, range, choices)
    }

    /// [`Self::matern_with`], where the points whose index `is_predicted` have no data. They follow the
    /// others in the DAG, which is then the same for those as if they were alone.
    pub fn matern_predicting<const D: usize>(
        model: &mut Model,
        points: &[[f64; D]],
        is_predicted: impl Fn(usize) -> bool,
        range: impl Into<Correlation>,
        choices: Matern,
    ) -> Result<Self> {
        choices.check(points)?;
        let (later, earlier) = (0..points.len()).partition(|&index| is_predicted(index));
        let (ordered, variables) = arrange(points, earlier, later);
        Ok(Self::new(
            graph(model, ordered, range.into(), choices).selecting(variables),
        ))
    }
}

/// The distinct points, coarse to fine with the `later` ones last, and where each point went.
fn arrange<const D: usize>(
    points: &[[f64; D]],
    earlier: Vec<usize>,
    later: Vec<usize>,
) -> (Vec<[f64; D]>, Vec<usize>) {
    let (mut ordered, rounding) = (Vec::new(), maximin::rounding(points));
    for indices in [earlier, later] {
        let tree = Tree::new(&ordered);
        let is_apart = |point: &[f64; D]| {
            let nearest = tree.nearest(point, ordered.len(), 1);
            nearest.first().is_none_or(|near| near.0 > rounding)
        };
        let own = Vec::from_iter(indices.iter().map(|&index| points[index]).filter(is_apart));
        let order = maximin::Order::new(&own);
        ordered.extend(order.points.iter().map(|&index| own[index]));
    }
    let tree = Tree::new(&ordered);
    let variable = |point| tree.nearest(point, ordered.len(), 1)[0].1;
    let variables = points.par_iter().with_min_len(64).map(variable).collect();
    (ordered, variables)
}

/// Each of the `ordered` points given its nearest earlier ones.
fn graph<const D: usize>(
    model: &mut Model,
    ordered: Vec<[f64; D]>,
    correlation: Correlation,
    choices: Matern,
) -> Factor {
    let parents = Arc::new(maximin::nearest_earlier(&ordered, choices.neighbours));
    let (width, sets) = (1 + choices.neighbours.min(ordered.len()), parents.clone());
    let curves = Curves::default();
    let derived = model.derive_many(correlation.inputs(choices.smoothness), move |inputs| {
        let kernel = Kernel::new(inputs, &curves, false);
        let mut all = vec![Dual::from(0.0); width * ordered.len()];
        let each = all.par_chunks_mut(width).zip(&ordered).zip(&*sets);
        (each.with_min_len(64)).for_each_init(
            Regression::default,
            |regression, ((found, point), parents)| {
                let around = parents.iter().map(|&parent| &ordered[parent]);
                regression.solve(around, point, &kernel, found);
            },
        );
        all
    });
    Factor::directed(&[parents.len()], move |variable, terms| {
        let own = &derived[variable * width..][..width];
        let weights = own[1..].iter().copied();
        terms.extend(parents[variable].iter().copied().zip(weights));
        Spread::Precision(own[0])
    })
}

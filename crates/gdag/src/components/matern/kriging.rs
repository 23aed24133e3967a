//! A Matérn field at new points, given its values at the old.

use rayon::prelude::*;

use super::correlation::{Curves, Kernel};
use super::regression::Regression;
use super::tree::Tree;
use super::{Correlation, Matern, maximin};
use crate::components::Extension;
use crate::{Dual, Model, Result};

impl Matern {
    /// Each of the `new` points in terms of the field at `points`, with a `correlation` of plain numbers.
    ///
    /// A new point has its nearest old ones for neighbours. In a gap those may all lie to one side,
    /// so it also has those that it would have had in the field's own coarse-to-fine order.
    ///
    /// # Errors
    /// As for [`Process::matern_with`](crate::components::Process::matern_with).
    pub fn krige<const D: usize>(
        self,
        points: &[[f64; D]],
        new: &[[f64; D]],
        correlation: impl Into<Correlation>,
    ) -> Result<Vec<Extension>> {
        self.check(points)?;
        self.check(new)?;
        let numbers = Model::new().values_at(&correlation.into().inputs(self.smoothness), &[])?;
        let kernel = Kernel::new(
            std::array::from_fn(|at| numbers[at].into()),
            &Curves::default(),
            false,
        );
        let order = maximin::Order::new(points);
        let ordered = Vec::from_iter(order.points.iter().map(|&index| points[index]));
        let tree = Tree::new(&ordered);
        let krige = |regression: &mut Regression, point: &[f64; D]| {
            let nearest = tree.nearest(point, ordered.len(), self.neighbours);
            let gap = nearest.first().map_or(0.0, |first| first.0);
            let coarser = order.gaps.partition_point(|&other| other >= gap);
            let mut parents = Vec::from_iter(nearest.iter().map(|near| near.1));
            for (_, coarse) in tree.nearest(point, coarser, self.neighbours) {
                parents.extend((!parents.contains(&coarse)).then_some(coarse));
            }
            let mut found = vec![Dual::from(0.0); 1 + parents.len()];
            let around = parents.iter().map(|&parent| &ordered[parent]);
            regression.solve(around, point, &kernel, &mut found);
            let weights = parents.iter().zip(&found[1..]);
            Extension {
                weights: Vec::from_iter(weights.map(|(&at, weight)| (order.points[at], weight.re))),
                variance: found[0].re.recip(),
            }
        };
        let each = new.par_iter().with_min_len(64);
        Ok(each.map_init(Regression::default, krige).collect())
    }
}

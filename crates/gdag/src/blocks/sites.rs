//! Passes over the rows of observations with other likelihoods. Results are by site.

use gdag_sparse::{Scalar, parallel, vectorised};

use super::rows::Rows;
use super::{Blocks, Point, Sums};
use crate::rows::{Chunk, ChunkNumbers, Kind, Site, front};

impl Blocks<'_> {
    /// Each linear predictor at `x`.
    pub fn predictors(self, x: Point<'_>) -> Vec<f64> {
        self.rows().by_site(|_, chunk, own, predictors| {
            vectorised(
                #[inline(always)]
                || {
                    for (row, predictor) in chunk.rows_of(Kind::Site..Kind::Exact).zip(predictors) {
                        *predictor = -own.plus_combination(-own.offset::<f64>(row), row, x);
                    }
                },
            )
        })
    }

    /// The [gradient](Self::gradient) and the misfit at `x`, with new sites about the predictors there.
    /// Given the index of the first, `expand` fills in some that have only their centres, and returns a
    /// number that is summed. It is all one pass, since passes are bound by memory.
    pub fn expand(
        self,
        gradient: &mut Sums<f64, 1>,
        x: Point<'_>,
        expand: &(dyn Fn(usize, &mut [Site]) -> f64 + Sync),
    ) -> (Vec<Site>, f64, f64) {
        let parts = self.rows().combine(gradient, |chunk, own, (slots, sums)| {
            let mut sites = Vec::with_capacity(chunk.sites.len());
            vectorised(
                #[inline(always)]
                || {
                    for row in chunk.rows_of(Kind::Site..Kind::Exact) {
                        let centre = -own.plus_combination(-own.offset::<f64>(row), row, x);
                        sites.push(Site {
                            centre,
                            ..Site::default()
                        });
                    }
                },
            );
            let (sum, mut misfit) = (expand(chunk.sites.start, &mut sites), 0.0);
            vectorised(
                #[inline(always)]
                || {
                    chunk.for_each_row(
                        #[inline(always)]
                        |row| {
                            let descent = own.site_index(row).map_or_else(
                                #[inline(always)]
                                || {
                                    let residual = own.residual::<f64>(row, x);
                                    misfit += own.weight(row) * residual * residual;
                                    own.weight(row) * residual
                                },
                                |index| sites[index].slope,
                            );
                            own.add(row, [-descent], (slots, sums));
                        },
                    )
                },
            );
            (sites, sum, misfit)
        });
        let misfit =
            parts.iter().map(|part| part.2).sum::<f64>() + self.gradient_beside_rows(gradient, x);
        let sites = Vec::from_iter(parts.iter().map(|part| &part.0[..])).concat();
        (sites, parts.iter().map(|part| part.1).sum(), misfit)
    }

    /// The variance of each, given the `covariances` on the pattern of the matrix.
    pub fn predictor_variances<T: Scalar>(self, covariances: &[T]) -> Vec<f64> {
        let held = self.fixed.held_end(self.structure);
        self.rows().by_site(|index, chunk, own, variances| {
            let mut scratch = vec![T::ZERO; chunk.longest_row()];
            self.structure
                .layout
                .matrix
                .gather(index, covariances, |entries| {
                    vectorised(
                        #[inline(always)]
                        || {
                            for (row, variance) in
                                chunk.rows_of(Kind::Site..Kind::Exact).zip(variances)
                            {
                                *variance =
                                    own.covariances(row, &held, entries, &mut scratch).rounded();
                            }
                        },
                    )
                })
        })
    }

    /// The transpose of [`Self::predictors`]: fills in the gradient of the sum of `slopes` times them.
    pub fn spread(self, slopes: &[f64], gradient: &mut Sums<f64, 1>) {
        self.rows().combine(gradient, |chunk, own, (slots, sums)| {
            vectorised(
                #[inline(always)]
                || {
                    let rows = chunk.rows_of(Kind::Site..Kind::Exact);
                    for (row, slope) in rows.zip(&slopes[chunk.sites.clone()]) {
                        own.add(row, [-slope], (slots, sums));
                    }
                },
            )
        });
    }
}

impl Rows<'_> {
    /// Has each chunk that has sites fill in a number for each.
    fn by_site(
        self,
        fill: impl Fn(usize, &Chunk, ChunkNumbers<'_>, &mut [f64]) + Sync,
    ) -> Vec<f64> {
        let mut values = vec![0.0; self.sites.all.len()];
        let mut rest = &mut values[..];
        let parts = self
            .chunks()
            .map(|(chunk, own)| (chunk, own, front(&mut rest, chunk.sites.len())));
        parallel::for_each(parts.enumerate(), |(index, (chunk, own, values))| {
            if !values.is_empty() {
                fill(index, chunk, own, values);
            }
        });
        values
    }
}

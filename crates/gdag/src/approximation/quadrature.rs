//! Adaptive quadrature, for a model that falls apart into small groups once its fixed effects are held.
//!
//! Each group is integrated on a grid that is centred on its mode and scaled by its curvature (Liu and
//! Pierce, 1994). The gradient is then the posterior mean of that of the joint density.

use std::ops::Range;

use gdag_sparse::{NONE, Pattern, parallel};

use super::Problem;
use super::expectations::{Excess, Expectations};
use super::grid::{DIMENSIONS, Vector};
use super::observations::Scores;
use super::tilted::{Member, Tilted, inner};
use crate::engine::{Quadratic, Systems, on_system};
use crate::rows::Structure;

/// Parallel loops over groups take this many at a time.
const RUN: usize = 32;

/// The connected pieces of the matrix without its fixed effects.
pub(crate) struct Groups {
    columns: Pattern,
    /// A site that has no column in any piece is a group of its own.
    sites: Pattern,
    /// Each site's entries in the layout, and each column's place in its group.
    entries: Vec<Range<usize>>,
    places: Vec<u8>,
}

impl Groups {
    /// `None` if a piece is too large, or there are exact rows.
    pub fn new(structure: &Structure) -> Option<Self> {
        let (lower, layout) = (structure.analysis.lower(), &structure.layout);
        let mut group_of: Vec<u32> = (0..lower.len() as u32).collect();
        structure
            .fixed
            .iter()
            .for_each(|&column| group_of[column as usize] = NONE);
        // Each pass spreads the least label one edge further, so it settles in a piece that is small.
        let is_joined =
            |labels: &[u32], (a, b): (u32, u32)| labels[a as usize].max(labels[b as usize]) != NONE;
        for pair in (1..DIMENSIONS).flat_map(|_| lower.pairs()) {
            if is_joined(&group_of, pair) {
                let least = group_of[pair.0 as usize].min(group_of[pair.1 as usize]);
                (group_of[pair.0 as usize], group_of[pair.1 as usize]) = (least, least);
            }
        }
        let is_settled = |(a, b): (u32, u32)| {
            !is_joined(&group_of, (a, b)) || group_of[a as usize] == group_of[b as usize]
        };
        let entries = structure.site_entries();
        let groups = lower.len() + entries.len();
        let columns = Pattern::from_pairs(
            groups,
            group_of
                .iter()
                .copied()
                .zip(0..)
                .filter(|pair| pair.0 != NONE),
        );
        if !layout.exact.is_empty()
            || !lower.pairs().all(is_settled)
            || columns.iter().any(|own| own.len() > DIMENSIONS)
        {
            return None;
        }
        let of_site = |(site, entries): (u32, &Range<usize>)| {
            let groups = layout.columns[entries.clone()]
                .iter()
                .map(|&column| group_of[column as usize]);
            (groups.fold(lower.len() as u32 + site, u32::min), site)
        };
        let sites = Pattern::from_pairs(groups, (0..).zip(&entries).map(of_site));
        let mut places = vec![u8::MAX; lower.len()];
        for (place, &column) in columns.iter().flat_map(|own| (0..).zip(own)) {
            places[column as usize] = place;
        }
        let used =
            || (0..groups).filter(|&group| !(columns[group].is_empty() && sites[group].is_empty()));
        Some(Self {
            columns: used().map(|group| columns[group].iter().copied()).collect(),
            sites: used().map(|group| sites[group].iter().copied()).collect(),
            entries,
            places,
        })
    }
}

/// The rows of `F`, where `F F'` is the inverse of a small positive definite matrix.
fn inverse_root(size: usize, entry: impl Fn(usize, usize) -> f64) -> [Vector; DIMENSIONS] {
    // The columns are the unit vectors, made orthonormal in the matrix's inner product.
    let product = |a: Vector, b: Vector| {
        (0..size * size)
            .map(|k| a[k / size] * entry(k / size, k % size) * b[k % size])
            .sum::<f64>()
    };
    let mut columns = [[0.0; DIMENSIONS]; DIMENSIONS];
    for j in 0..size {
        let mut own: Vector = std::array::from_fn(|i| f64::from(i == j));
        for &earlier in &columns[..j] {
            let share = product(own, earlier);
            own = std::array::from_fn(|i| own[i] - share * earlier[i]);
        }
        let norm = product(own, own).sqrt();
        columns[j] = own.map(|value| value / norm);
    }
    std::array::from_fn(|i| columns.map(|column| column[i]))
}

impl Problem<'_> {
    pub(super) fn quadrature(
        &self,
        main: &Systems,
        quadratic: &Quadratic,
        groups: &Groups,
    ) -> crate::Result<Expectations> {
        let (blocks, lower) = (
            self.context.blocks,
            self.context.blocks.structure.analysis.lower(),
        );
        let position = |a: u32, b: u32| lower.position(a.min(b) as usize, a.max(b));
        let predictors = blocks.predictors(on_system!(main.first(), |system| system.means()));
        let has_scores = self.model.has_varying_arguments();
        let integrate = |group: usize, scores: &mut Scores| {
            let columns = &groups.columns[group];
            let entry = |i: usize, j: usize| {
                position(columns[i], columns[j]).map_or(0.0, |at| {
                    on_system!(main.first(), |system| system.entry(at))
                })
            };
            let root = inverse_root(columns.len(), entry);
            let member = |site: usize| {
                let mut member = Member {
                    site,
                    mean: predictors[site],
                    ..Member::default()
                };
                for entry in groups.entries[site].clone() {
                    let place = groups.places[blocks.structure.layout.columns[entry] as usize];
                    for (loading, root) in member
                        .loading
                        .iter_mut()
                        .zip(root.get(place as usize).into_iter().flatten())
                    {
                        *loading -= blocks.numbers.coefficients[entry] * root;
                    }
                }
                member
            };
            let sites = groups.sites[group].iter().map(|&site| site as usize);
            let mut members: Vec<Member> = sites
                .filter(|&site| self.observations.get(site).is_some())
                .map(member)
                .collect();
            let tilted = self.tilt(
                columns.len(),
                &quadratic.sites,
                &mut members,
                has_scores.then_some(scores),
            );
            (group, root, tilted, members)
        };
        let count = groups.columns.len();
        let runs = parallel::map((0..count).step_by(RUN), |start| {
            let mut scores = Scores::new();
            self.context.cancellation.check()?;
            let found: Vec<_> = (start..count.min(start + RUN))
                .map(|group| integrate(group, &mut scores))
                .collect();
            crate::Result::Ok((found, scores))
        });

        let (mut shift, mut sites) = (vec![0.0; lower.len()], quadratic.sites.clone());
        let (mut covariances, mut excess) = (
            vec![0.0; lower.indices().len()],
            vec![Vector::default(); sites.len()],
        );
        let mut correction = self.observations.constant - quadratic.log_density;
        let mut scores = self.observations.scores(self.model, |_, _, _| 0.0);
        for run in runs {
            let (found, own_scores) = run?;
            scores.extend(own_scores);
            for (
                group,
                root,
                Tilted {
                    log_mass,
                    mean,
                    squares,
                },
                members,
            ) in found
            {
                correction += log_mass;
                let (columns, means) = (&groups.columns[group], root.map(|row| inner(row, mean)));
                for (i, &column) in columns.iter().enumerate() {
                    shift[column as usize] = means[i];
                    for (j, at) in (0..=i).filter_map(|j| Some((j, position(column, columns[j])?)))
                    {
                        covariances[at] = inner(root[i], squares.map(|row| inner(row, root[j])))
                            - means[i] * means[j];
                    }
                }
                for member in members {
                    sites[member.site].slope += member.slope;
                    excess[member.site] = std::array::from_fn(|i| {
                        inner(root[i], member.slope_with) - member.slope * means[i]
                    });
                }
            }
        }
        let excess = Excess::Quadrature {
            covariances,
            excess,
            places: groups.places.clone(),
        };
        Ok(Expectations {
            correction,
            shift,
            sites,
            excess,
            scores,
        })
    }
}

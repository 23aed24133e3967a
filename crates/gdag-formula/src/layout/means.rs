//! Rows that are means of a process: over a period, or over a square footprint.

use std::collections::BTreeMap;
use std::sync::Arc;

use gdag::Model;
use gdag::components::{Extension, Process};
use gdag::mesh::Mesh;

use super::{
    Dimension, Grid, Layout, Marginal, Number, Placed, Placement, Site, Triangles, Tuning, whole,
};
use crate::formula::Syntax;
use crate::{Frame, Result};

/// The observed rows may have so many weights, counting each row as the widest.
const MOST_WEIGHTS: usize = 200_000_000;

/// The last coordinate of a site is its extent: a period's last step, or a footprint's side.
#[derive(Debug)]
pub(crate) struct Means {
    inner: Arc<dyn Layout>,
    column: Syntax,
    over: Over,
}

#[derive(Debug)]
pub(super) enum Over {
    Periods(Arc<Grid>),
    Footprints(Arc<Triangles>),
}

impl Means {
    pub fn over_footprints(triangles: Triangles, side: &Syntax, frame: &Frame) -> Result<Placed> {
        let triangles = Arc::new(triangles);
        Self::place(triangles.clone(), side, Over::Footprints(triangles), frame)
    }

    /// `inner` holds all that the rows of `frame` need.
    pub(super) fn place(
        inner: Arc<dyn Layout>,
        column: &Syntax,
        over: Over,
        frame: &Frame,
    ) -> Result<Placed> {
        let means = Self {
            inner,
            column: column.clone(),
            over,
        };
        let (mut rows, mut width) = (Vec::new(), 1);
        for (row, site) in means.sites(frame, &mut Vec::new())?.iter().enumerate() {
            let own = means
                .weights(site)
                .ok_or_else(|| frame.error(row, format!("`{column}` reaches beyond its term")))?;
            width = width.max(own.len());
            if width.saturating_mul(frame.len()) > MOST_WEIGHTS {
                return Err(column.error(format!("a row is the mean of {width} values, which is too many; use a coarser `step =` or `edge =`")));
            }
            rows.push(own);
        }
        Ok((Arc::new(means), Placement::padded(rows.iter())))
    }
}

/// The last step of each row's period, which must be on the `grid` and not before its first.
pub(super) fn last_steps(grid: &Grid, until: &Syntax, frame: &Frame) -> Result<Vec<f64>> {
    let (firsts, lasts) = (grid.locate(frame)?, grid.locate_column(until, frame)?);
    let is_bad = |(first, last): (&f64, &f64)| {
        last < first || last != first && whole(*last).and(whole(*first)).is_none()
    };
    match firsts.iter().zip(&lasts).position(is_bad) {
        None => Ok(lasts),
        Some(row) => Err(frame.error(row, format!(
            "`{until}` is not a whole number of steps on from `{}`; correct it, or set a finer `step =`",
            grid.axis.column
        ))),
    }
}

impl Layout for Means {
    fn len(&self) -> usize {
        self.inner.len()
    }

    /// Neighbouring means say nothing of how a series starts.
    fn dimensions(&self) -> Vec<Dimension> {
        let untuned = |own: Dimension| match own.tuning {
            Tuning::Correlation { .. } => Dimension::unordered(own.coordinates),
            _ => own,
        };
        self.inner.dimensions().into_iter().map(untuned).collect()
    }

    fn description(&self) -> String {
        let extent = match self.over {
            Over::Periods(_) => "until",
            Over::Footprints(_) => "over a square of side",
        };
        format!(
            "{}; each row is a mean {extent} {}",
            self.inner.description(),
            self.column
        )
    }

    fn process(&self, model: &mut Model, number: Number<'_>) -> Result<Process> {
        self.inner.process(model, number)
    }

    fn marginal(&self) -> Marginal {
        match self.inner.marginal() {
            Marginal::Unit => Marginal::Varying,
            other => other,
        }
    }

    fn sites(&self, frame: &Frame, notes: &mut Vec<String>) -> Result<Vec<Site>> {
        let extents = match &self.over {
            Over::Periods(grid) => last_steps(grid, &self.column, frame)?,
            Over::Footprints(_) => {
                let sides = frame.numbers(&self.column)?.into_owned();
                if let Some(row) = sides.iter().position(|&side| side < 0.0) {
                    return Err(
                        frame.error(row, format!("the footprint `{}` is negative", self.column))
                    );
                }
                sides
            }
        };
        let sites = self.inner.sites(frame, notes)?.into_iter().zip(extents);
        Ok(sites.map(|([x, y, _], extent)| [x, y, extent]).collect())
    }

    fn weights(&self, site: &Site) -> Option<Vec<(usize, f64)>> {
        let parts: Vec<Vec<(usize, f64)>> = match &self.over {
            Over::Periods(_) => {
                let step = |step: i64| self.inner.weights(&[step as f64, 0.0, 0.0]);
                (whole(site[0])?..=whole(site[2])?)
                    .map(step)
                    .collect::<Option<_>>()?
            }
            Over::Footprints(triangles) => triangles.across(site, site[2]),
        };
        let mut sums = BTreeMap::new();
        for &(offset, weight) in parts.iter().flatten() {
            *sums.entry(offset).or_insert(0.0) += weight / parts.len() as f64;
        }
        (!sums.is_empty()).then(|| sums.into_iter().collect())
    }

    /// Only a single step can be forecast, since an extension has no covariance with another.
    fn extend(&self, sites: &[Site], values: &[f64]) -> Result<Vec<Option<Extension>>> {
        let is_step = |site: &Site| matches!(self.over, Over::Periods(_)) && site[0] == site[2];
        let steps = Vec::from_iter(sites.iter().copied().filter(is_step));
        let mut found = self.inner.extend(&steps, values)?.into_iter();
        Ok(sites
            .iter()
            .map(|site| {
                if is_step(site) {
                    found.next().flatten()
                } else {
                    None
                }
            })
            .collect())
    }

    fn reach(&self) -> String {
        match self.over {
            Over::Periods(_) => format!(
                "its period reaches beyond the observed ones, or {}",
                self.inner.reach()
            ),
            Over::Footprints(_) => self.inner.reach(),
        }
    }

    fn mesh(&self) -> Option<&Mesh> {
        self.inner.mesh()
    }

    fn finer_edge(&self, values: &[f64]) -> Option<(&Syntax, f64)> {
        self.inner.finer_edge(values)
    }
}

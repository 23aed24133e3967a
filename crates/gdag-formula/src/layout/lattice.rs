//! The sites and times of GDAGsim's lattice model.

use std::sync::Arc;

use gdag::components::{Extension, Process};
use gdag::{Model, Parameter};

use super::{Dimension, Grid, Layout, Marginal, Number, Placed, Site, Tuning, only, whole};
use crate::frame::Factor;
use crate::{Frame, Result};

/// A forecast goes at most so many steps, since each is a sum over more sites than the last.
const FURTHEST: i64 = 1_000;

#[derive(Debug)]
pub(crate) struct Lattice {
    /// Across, up and in time.
    grids: [Grid; 3],
    /// Those that have an observed row, in ascending order.
    cells: Vec<[i64; 2]>,
    alpha: Parameter,
}

impl Lattice {
    /// From each grid with the index among its steps of each row.
    pub fn place([x, y, time]: [(Grid, Vec<u32>); 3], alpha: Parameter) -> Result<Placed> {
        time.0.check_filled()?;
        let sites = Factor::pairs(&x.1, &y.1);
        let count = sites.levels.len();
        if count.saturating_mul(time.0.span() as usize) > u32::MAX as usize {
            let problem = "this lattice would have billions of cells; use coarser coordinates";
            return Err(time.0.axis.column.error(problem));
        }
        let offset = |(&index, site)| time.0.steps[index as usize] as u32 * count as u32 + site;
        let offsets = Vec::from_iter(time.1.iter().zip(sites.codes).map(offset));
        let cell = |(i, j): (u32, u32)| [x.0.steps[i as usize], y.0.steps[j as usize]];
        let lattice = Self {
            cells: sites.levels.into_iter().map(cell).collect(),
            grids: [x.0, y.0, time.0],
            alpha,
        };
        Ok((Arc::new(lattice), offsets.into()))
    }

    fn times(&self) -> usize {
        self.grids[2].span() as usize
    }

    /// The offset of `site`, were there no end to the times.
    fn offset(&self, &[x, y, time]: &Site) -> Option<usize> {
        let cell = self.cells.binary_search(&[whole(x)?, whole(y)?]).ok()?;
        let time =
            whole(time).filter(|time| (0..self.grids[2].span() + FURTHEST).contains(time))?;
        Some(time as usize * self.cells.len() + cell)
    }
}

impl Layout for Lattice {
    fn len(&self) -> usize {
        self.times() * self.cells.len()
    }

    fn dimensions(&self) -> Vec<Dimension> {
        let along =
            |axis: usize| self.grids[axis].coordinate(self.cells.iter().map(|cell| cell[axis]));
        let times = Dimension {
            coordinates: vec![self.grids[2].coordinate(0..self.grids[2].span())],
            tuning: Tuning::Correlation {
                parameter: self.alpha,
                gap: 1,
            },
        };
        vec![times, Dimension::unordered(vec![along(0), along(1)])]
    }

    fn description(&self) -> String {
        let [x, y, time] = self.grids.each_ref().map(Grid::description);
        format!("{time}; {} sites, with {x} and {y}", self.cells.len())
    }

    fn process(&self, _: &mut Model, number: Number<'_>) -> Result<Process> {
        Ok(Process::star(
            self.times(),
            &self.cells,
            number(self.alpha),
        )?)
    }

    fn marginal(&self) -> Marginal {
        Marginal::Varying
    }

    fn sites(&self, frame: &Frame, _: &mut Vec<String>) -> Result<Vec<Site>> {
        let [x, y, time] = self.grids.each_ref().map(|grid| grid.locate(frame));
        let (x, y, time) = (x?, y?, time?);
        Ok((0..frame.len())
            .map(|row| [x[row], y[row], time[row]])
            .collect())
    }

    fn weights(&self, site: &Site) -> Option<Vec<(usize, f64)>> {
        self.offset(site).filter(|&at| at < self.len()).map(only)
    }

    fn extend(&self, sites: &[Site], values: &[f64]) -> Result<Vec<Option<Extension>>> {
        let mut model = Model::new();
        let process = self.process(&mut model, &|own| values[own.index()].into())?;
        let offsets = sites.iter().map(|site| self.offset(site));
        let forecasts = process.forecast(&model, &Vec::from_iter(offsets.clone().flatten()))?;
        let mut forecasts = forecasts.into_iter();
        Ok(offsets
            .map(|offset| offset.and_then(|_| forecasts.next()))
            .collect())
    }

    fn covering(
        &self,
        held: &[usize],
        sites: &[Site],
        _: &mut Model,
        values: &[f64],
    ) -> Result<(Process, Vec<usize>)> {
        let later = sites.iter().filter_map(|site| self.offset(site));
        let offsets = Vec::from_iter(held.iter().copied().chain(later));
        let times = 1 + offsets.iter().max().unwrap_or(&0) / self.cells.len();
        Ok((
            Process::star(times, &self.cells, values[self.alpha.index()])?,
            offsets,
        ))
    }

    fn reach(&self) -> String {
        "`star` holds only the sites that have a response, from the first time on; \
         a product of `ar1` terms reaches any"
            .into()
    }
}

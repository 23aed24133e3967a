//! The times and vertices of a diffusion.

use std::sync::Arc;

use gdag::components::{Extension, Process};
use gdag::mesh::Mesh;
use gdag::{Model, Parameter};

use super::{Dimension, Grid, Layout, Marginal, Number, Placed, Placement, Site, Triangles, whole};
use crate::formula::Syntax;
use crate::{Frame, Result};

#[derive(Debug)]
pub(crate) struct Diffusion {
    times: Grid,
    triangles: Triangles,
    duration: Parameter,
    drift: Option<[Parameter; 2]>,
}

impl Diffusion {
    /// From the grid with each row's index among its steps, and the mesh with each row's place.
    pub fn place(
        (times, indices): (Grid, Vec<u32>),
        (triangles, places): (Triangles, Placement),
        duration: Parameter,
        drift: Option<[Parameter; 2]>,
    ) -> Result<Placed> {
        times.check_filled()?;
        let steps = Vec::from_iter(
            indices
                .iter()
                .map(|&index| times.steps[index as usize] as u32),
        );
        let placement = Placement::from(steps).by(&places, triangles.len());
        Ok((
            Arc::new(Self {
                times,
                triangles,
                duration,
                drift,
            }),
            placement,
        ))
    }

    fn at_time(&self, time: f64, mut weights: Vec<(usize, f64)>) -> Option<Vec<(usize, f64)>> {
        let time = whole(time).filter(|time| (0..self.times.span()).contains(time))?;
        weights
            .iter_mut()
            .for_each(|own| own.0 += time as usize * self.triangles.len());
        Some(weights)
    }
}

impl Layout for Diffusion {
    fn len(&self) -> usize {
        self.times.span() as usize * self.triangles.len()
    }

    fn dimensions(&self) -> Vec<Dimension> {
        let times = Dimension::unordered(vec![self.times.coordinate(0..self.times.span())]);
        [times]
            .into_iter()
            .chain(self.triangles.dimensions())
            .collect()
    }

    fn description(&self) -> String {
        format!(
            "{}; {}",
            self.times.description(),
            self.triangles.description()
        )
    }

    fn process(&self, model: &mut Model, number: Number<'_>) -> Result<Process> {
        let (Triangles { mesh, range, .. }, times) = (&self.triangles, self.times.span() as usize);
        let drift = self.drift.map(|drift| drift.map(number));
        Ok(Process::diffusion(
            model,
            mesh,
            times,
            [*range, self.duration].map(number),
            drift,
        )?)
    }

    fn marginal(&self) -> Marginal {
        Marginal::Varying
    }

    fn sites(&self, frame: &Frame, notes: &mut Vec<String>) -> Result<Vec<Site>> {
        let sites = self
            .triangles
            .sites(frame, notes)?
            .into_iter()
            .zip(self.times.locate(frame)?);
        Ok(sites.map(|([x, y, _], time)| [x, y, time]).collect())
    }

    fn weights(&self, site: &Site) -> Option<Vec<(usize, f64)>> {
        self.at_time(site[2], self.triangles.weights(site)?)
    }

    fn extend(&self, sites: &[Site], values: &[f64]) -> Result<Vec<Option<Extension>>> {
        let timed = |(extension, site): (Option<Extension>, &Site)| {
            let Extension { weights, variance } = extension?;
            Some(Extension {
                weights: self.at_time(site[2], weights)?,
                variance,
            })
        };
        Ok(self
            .triangles
            .extend(sites, values)?
            .into_iter()
            .zip(sites)
            .map(timed)
            .collect())
    }

    fn reach(&self) -> String {
        "`diffusion` holds only its mesh, at the steps from the first response to the last; \
         `spde(x, y):ar1(time)` reaches any time"
            .into()
    }

    fn finer_edge(&self, values: &[f64]) -> Option<(&Syntax, f64)> {
        self.triangles.finer_edge(values)
    }

    fn mesh(&self) -> Option<&Mesh> {
        self.triangles.mesh()
    }
}

//! Meshes and splines, which give a process's value at any point as weights of those that it holds.

use gdag::components;
use gdag::mesh::{self, Region, Surface};
use numpy::{IntoPyArray, PyReadonlyArray2};
use pyo3::prelude::*;

use crate::components::rows;
use crate::error::{Result, invalid};
use crate::memory::copied;
use crate::runtime::Job;
use crate::{Array, Given};

/// Offsets and their weights, the same number for each point.
type Weights<'py> = (Array<'py, usize>, Array<'py>);

#[pyclass(frozen, module = "gdag._native")]
pub struct Mesh(pub mesh::Mesh);

#[pymethods]
impl Mesh {
    #[new]
    fn new(
        points: PyReadonlyArray2<f64>,
        triangles: PyReadonlyArray2<usize>,
        sphere: bool,
    ) -> Result<Self> {
        let (points, triangles) = (rows(points.as_array())?, rows(triangles.as_array())?);
        Ok(Self(
            mesh::Mesh::new(surface(sphere), &points, triangles).map_err(invalid)?,
        ))
    }

    #[staticmethod]
    fn around(
        py: Python<'_>,
        points: PyReadonlyArray2<f64>,
        edge: f64,
        sphere: bool,
        equilateral: bool,
    ) -> Result<Self> {
        let region = Region::around(surface(sphere), &rows(points.as_array())?).map_err(invalid)?;
        Self::of(
            py,
            &if equilateral {
                region.equilateral()
            } else {
                region
            },
            edge,
        )
    }

    #[staticmethod]
    fn within(
        py: Python<'_>,
        rings: Vec<PyReadonlyArray2<f64>>,
        edge: f64,
        sphere: bool,
    ) -> Result<Self> {
        let rings = rings
            .iter()
            .map(|ring| rows(ring.as_array()))
            .collect::<Result<Vec<_>>>()?;
        Self::of(
            py,
            &Region::within(surface(sphere), &rings).map_err(invalid)?,
            edge,
        )
    }

    #[staticmethod]
    fn from_wavefront(text: &str, sphere: bool) -> Result<Self> {
        Ok(Self(
            mesh::Mesh::from_wavefront(text, surface(sphere)).map_err(invalid)?,
        ))
    }

    fn wavefront(&self) -> PyResult<Vec<u8>> {
        let mut bytes = Vec::new();
        self.0.write_wavefront(&mut bytes)?;
        Ok(bytes)
    }

    fn vertices(&self) -> usize {
        self.0.vertices()
    }

    fn points<'py>(&self, py: Python<'py>) -> Array<'py> {
        Vec::from_iter((0..self.0.vertices()).flat_map(|vertex| self.0.point(vertex)))
            .into_pyarray(py)
    }

    fn triangles<'py>(&self, py: Python<'py>) -> Array<'py, usize> {
        Vec::from_iter(self.0.triangles().flatten()).into_pyarray(py)
    }

    fn weights<'py>(&self, py: Python<'py>, points: PyReadonlyArray2<f64>) -> Result<Weights<'py>> {
        let locate = |(index, point): (usize, mesh::Point)| {
            let outside = || invalid(format!("point {index}, at {point:?}, is outside the mesh"));
            Ok(self.0.locate(point).ok_or_else(outside)?.weights)
        };
        let found = rows(points.as_array())?.into_iter().enumerate().map(locate);
        Ok(split(py, found.collect::<Result<Vec<_>>>()?.as_flattened()))
    }
}

impl Mesh {
    fn of(py: Python<'_>, region: &Region, edge: f64) -> Result<Self> {
        Job::new("Making the mesh").run(py, || Ok(Self(region.mesh(edge).map_err(invalid)?)))
    }
}

#[pyclass(frozen, module = "gdag._native")]
pub struct Spline(pub components::Spline);

#[pymethods]
impl Spline {
    #[new]
    fn new(values: Given, knots: usize, period: Option<f64>) -> Result<Self> {
        Ok(Self(components::Spline::new(
            &copied(&values)?,
            knots,
            period,
        )?))
    }

    fn knots(&self) -> Vec<f64> {
        self.0.knots().to_vec()
    }

    fn weights<'py>(&self, py: Python<'py>, values: Given) -> Result<Weights<'py>> {
        let weights = copied(&values)?
            .into_iter()
            .flat_map(|value| self.0.weights(value));
        Ok(split(py, &Vec::from_iter(weights)))
    }
}

fn surface(is_sphere: bool) -> Surface {
    if is_sphere {
        Surface::EARTH
    } else {
        Surface::Plane
    }
}

fn split<'py>(py: Python<'py>, pairs: &[(usize, f64)]) -> Weights<'py> {
    let (offsets, weights): (Vec<_>, Vec<_>) = pairs.iter().copied().unzip();
    (offsets.into_pyarray(py), weights.into_pyarray(py))
}

//! Processes and their graphs.

use gdag::components::{self, Correlation, Lag, Matern};
use numpy::PyReadonlyArray2;
use numpy::ndarray::ArrayView2;
use pyo3::prelude::*;

use crate::error::{Result, invalid};
use crate::expressions::Expressions;
use crate::matrix::Matrix;
use crate::memory::copied;
use crate::meshes::{Mesh, Spline};
use crate::model::Model;
use crate::runtime::Job;

#[pyclass(frozen, module = "gdag._native")]
pub struct Neighbours(components::Neighbours);

#[pymethods]
impl Neighbours {
    #[new]
    fn new(adjacency: &Matrix) -> Result<Self> {
        Ok(Self(components::Neighbours::new(
            adjacency.side()?,
            adjacency.positions(),
        )?))
    }

    #[staticmethod]
    fn lattice(cells: PyReadonlyArray2<i64>) -> Result<Self> {
        Ok(Self(components::Neighbours::lattice(&rows(
            cells.as_array(),
        )?)?))
    }

    fn sites(&self) -> usize {
        self.0.sites()
    }
}

#[pyclass(frozen, module = "gdag._native")]
pub struct Process(pub components::Process);

type Inner = components::Process;

#[pymethods]
impl Process {
    fn shape(&self) -> Vec<usize> {
        self.0.shape()
    }

    fn by(&self, other: &Self) -> Self {
        Self(self.0.by(&other.0))
    }

    fn starts(&self) -> Vec<usize> {
        self.0.starts().map(|(offset, _)| offset).collect()
    }

    fn pin(&self, starts: Vec<usize>) -> Result<Self> {
        Ok(Self(self.0.clone().pin(starts)?))
    }

    #[staticmethod]
    fn independent(len: usize) -> Self {
        Self(Inner::independent(len))
    }

    #[staticmethod]
    fn random_walk(len: usize, order: usize) -> Self {
        Self(Inner::random_walk(len, order))
    }

    #[staticmethod]
    fn seasonal(len: usize, period: usize) -> Result<Self> {
        Ok(Self(Inner::seasonal(len, period)?))
    }

    #[staticmethod]
    fn ar1(py: Python<'_>, model: &mut Model, len: usize, rho: &Expressions) -> Result<Self> {
        model.build(py, |model| {
            Ok(Self(Inner::ar1(model, len, rho.coefficient()?)))
        })
    }

    #[staticmethod]
    fn ar1_at(
        py: Python<'_>,
        model: &mut Model,
        steps: crate::Given<i64>,
        rho: &Expressions,
    ) -> Result<Self> {
        let steps = copied(&steps)?;
        model.build(py, |model| {
            Ok(Self(Inner::ar1_at(model, &steps, rho.coefficient()?)?))
        })
    }

    #[staticmethod]
    fn autoregression(
        py: Python<'_>,
        model: &mut Model,
        len: usize,
        partials: &Expressions,
    ) -> Result<Self> {
        let partials = partials.coefficients()?;
        model.build(py, |model| {
            Ok(Self(Inner::autoregression(model, len, &partials)))
        })
    }

    #[staticmethod]
    fn arma(
        py: Python<'_>,
        model: &mut Model,
        len: usize,
        ar: &Expressions,
        ma: &Expressions,
    ) -> Result<Self> {
        let (ar, ma) = (ar.coefficients()?, ma.coefficients()?);
        model.build(py, |model| Ok(Self(Inner::arma(model, len, &ar, &ma))))
    }

    /// Each matrix comes row by row.
    #[staticmethod]
    fn dynamic(
        py: Python<'_>,
        model: &mut Model,
        len: usize,
        transition: Vec<PyRef<Expressions>>,
        covariance: Vec<PyRef<Expressions>>,
        initial: Option<Vec<PyRef<Expressions>>>,
    ) -> Result<Self> {
        let matrix = |rows: Vec<PyRef<Expressions>>| -> Result<Vec<_>> {
            rows.iter().map(|row| row.coefficients()).collect()
        };
        let (transition, covariance) = (matrix(transition)?, matrix(covariance)?);
        let initial = initial.map(matrix).transpose()?;
        model.build(py, |model| {
            Ok(Self(Inner::dynamic(
                model,
                len,
                &transition,
                &covariance,
                initial.as_deref(),
            )?))
        })
    }

    #[staticmethod]
    fn star(times: usize, cells: PyReadonlyArray2<i64>, alpha: &Expressions) -> Result<Self> {
        Ok(Self(Inner::star(
            times,
            &rows(cells.as_array())?,
            alpha.coefficient()?,
        )?))
    }

    /// Each lag is two elements: the weight of a site's own value, and that of its neighbours'.
    #[staticmethod]
    fn starma(
        times: usize,
        neighbours: &Neighbours,
        ar: &Expressions,
        ma: &Expressions,
    ) -> Result<Self> {
        let lags = |weights: &Expressions| -> Result<Vec<Lag>> {
            let weights = weights.coefficients()?;
            Ok(weights
                .chunks_exact(2)
                .map(|pair| Lag::new(pair[0], pair[1]))
                .collect())
        };
        Ok(Self(Inner::starma(
            times,
            &neighbours.0,
            &lags(ar)?,
            &lags(ma)?,
        )))
    }

    #[staticmethod]
    fn matern(
        py: Python<'_>,
        model: &mut Model,
        points: PyReadonlyArray2<f64>,
        range: &Expressions,
        shape: [PyRef<'_, Expressions>; 3],
        neighbours: usize,
    ) -> Result<Self> {
        let choices = Matern {
            neighbours,
            ..Matern::default()
        };
        let [smoothness, along, across] = shape.map(|own| own.coefficient());
        let range = Correlation::from(range.coefficient()?)
            .smoothness(smoothness?)
            .stretch([along?, across?]);
        let points = points.as_array().to_owned();
        model.build(py, |model| {
            Ok(Self(match points.ncols() {
                2 => Inner::matern_with::<2>(model, &rows(points.view())?, range, choices)?,
                3 => Inner::matern_with::<3>(model, &rows(points.view())?, range, choices)?,
                other => {
                    return Err(invalid(format!(
                        "the points have {other} coordinates; expected 1 to 3"
                    )));
                }
            }))
        })
    }

    #[staticmethod]
    fn spde(
        py: Python<'_>,
        model: &mut Model,
        mesh: &Mesh,
        range: &Expressions,
        stretch: Option<&Expressions>,
    ) -> Result<Self> {
        let (range, stretch) = (range.coefficient()?, stretch.map(pair).transpose()?);
        model.build(py, |model| {
            Ok(Self(match stretch {
                Some(stretch) => Inner::anisotropic_spde(model, &mesh.0, range, stretch),
                None => Inner::spde(model, &mesh.0, range),
            }))
        })
    }

    /// The `scales` are the range and the duration.
    #[staticmethod]
    fn diffusion(
        py: Python<'_>,
        model: &mut Model,
        mesh: &Mesh,
        times: usize,
        scales: &Expressions,
        drift: Option<&Expressions>,
    ) -> Result<Self> {
        let (scales, drift) = (pair(scales)?, drift.map(pair).transpose()?);
        model.build(py, |model| {
            Ok(Self(Inner::diffusion(
                model, &mesh.0, times, scales, drift,
            )?))
        })
    }

    #[staticmethod]
    fn smooth(spline: &Spline) -> Self {
        Self(Inner::smooth(&spline.0))
    }

    #[staticmethod]
    fn bym2(
        py: Python<'_>,
        model: &mut Model,
        neighbours: &Neighbours,
        phi: &Expressions,
    ) -> Result<Self> {
        model.build(py, |model| {
            Ok(Self(Inner::bym2(model, &neighbours.0, phi.coefficient()?)?))
        })
    }

    #[staticmethod]
    fn besag(py: Python<'_>, neighbours: &Neighbours) -> Result<Self> {
        Job::new("Factorising the graph").run(py, || Ok(Self(Inner::besag(&neighbours.0)?)))
    }

    #[staticmethod]
    fn car(
        py: Python<'_>,
        model: &mut Model,
        neighbours: &Neighbours,
        rho: &Expressions,
    ) -> Result<Self> {
        model.build(py, |model| {
            Ok(Self(Inner::car(model, &neighbours.0, rho.coefficient()?)))
        })
    }

    #[staticmethod]
    fn from_precision(py: Python<'_>, precision: &Matrix) -> Result<Self> {
        Job::new("Factorising the precision").run(py, || {
            Ok(Self(Inner::from_precision(
                precision.side()?,
                precision.entries(),
            )?))
        })
    }
}

fn pair(numbers: &Expressions) -> Result<[gdag::Coefficient; 2]> {
    let refuse = |all: Vec<_>| {
        invalid(format!(
            "expected two numbers or parameters, not {}",
            all.len()
        ))
    };
    numbers.coefficients()?.try_into().map_err(refuse)
}

pub fn rows<T: Copy, const WIDTH: usize>(array: ArrayView2<T>) -> Result<Vec<[T; WIDTH]>> {
    if array.ncols() != WIDTH {
        return Err(invalid(format!(
            "expected {WIDTH} columns, but there are {}",
            array.ncols()
        )));
    }
    let rows = array.rows().into_iter();
    Ok(rows
        .map(|row| std::array::from_fn(|column| row[column]))
        .collect())
}

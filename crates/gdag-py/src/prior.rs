//! The prior of one parameter.

use pyo3::prelude::*;

use crate::error::{Result, invalid};

#[pyclass(frozen, module = "gdag._native")]
pub struct Prior(pub gdag::Prior);

#[pymethods]
impl Prior {
    #[new]
    fn new(family: &str, numbers: Vec<f64>) -> Result<Self> {
        let prior = match (family, &numbers[..]) {
            ("normal", &[mean, sd]) => gdag::Prior::normal(mean, sd),
            ("half_normal", &[scale]) => gdag::Prior::half_normal(scale),
            ("log_normal", &[mean, sd]) => gdag::Prior::log_normal(mean, sd),
            ("uniform", &[lower, upper]) => gdag::Prior::uniform(lower, upper),
            ("beta", &[alpha, beta]) => gdag::Prior::beta(alpha, beta),
            ("gamma", &[shape, rate]) => gdag::Prior::gamma(shape, rate),
            ("exponential", &[rate]) => gdag::Prior::exponential(rate),
            ("pc_sd", &[above, probability]) => gdag::Prior::pc_sd(above, probability),
            ("pc_range", &[below, probability]) => gdag::Prior::pc_range(below, probability),
            ("pc_cor0", &[beyond, probability]) => gdag::Prior::pc_cor0(beyond, probability),
            ("pc_cor1", &[above, probability]) => gdag::Prior::pc_cor1(above, probability),
            ("flat", []) => gdag::Prior::flat(),
            ("flat_positive", []) => gdag::Prior::flat_positive(),
            _ => return Err(invalid(format!("there is no prior {family}{numbers:?}"))),
        };
        prior.check().map_err(invalid)?;
        Ok(Self(prior))
    }

    fn bounds(&self) -> (f64, f64) {
        self.0.support().bounds()
    }

    fn log_density(&self, value: f64) -> f64 {
        self.0.log_density(value)
    }
}

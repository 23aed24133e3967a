//! The demo's model: a smooth field in space and time, seen with noise and gaps.

use gdag::components::{Field, Process};
use gdag::{Flat, Model, Node, Prior, Result, Sd};
use ndarray::Array3;

/// Temperature is a constant level plus a stationary anomaly, whose correlation is the product of
/// a first-order autoregression along each axis. `readings` is indexed by month, latitude and
/// longitude, and so is the anomaly. Returns the model, the level and the anomaly.
pub fn sea_temperature(readings: &Array3<Option<f64>>) -> Result<(Model, Node, Field)> {
    let mut model = Model::new();
    let mut axis = |name, len| {
        let rho = model.parameter(name, Prior::uniform(0.0, 1.0));
        Process::ar1(&mut model, len, rho)
    };
    let (months, latitudes, longitudes) = readings.dim();
    let process = axis("rho_month", months)
        .by(&axis("rho_latitude", latitudes))
        .by(&axis("rho_longitude", longitudes));
    let sd = model.parameter("anomaly_sd", Prior::half_normal(1.0));
    let noise = model.parameter("noise_sd", Prior::half_normal(0.1));

    let level = model.latent(0.0, Flat);
    let anomaly = model.field("anomaly", &process, Sd(sd))?;
    for (reading, &cell) in readings.iter().zip(anomaly.nodes()) {
        match *reading {
            Some(value) => _ = model.observe(value, level + cell, Sd(noise)),
            None => model.announce(level + cell),
        }
    }
    Ok((model, level, anomaly))
}

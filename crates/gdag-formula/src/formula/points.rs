//! The arguments of `matern`.

use gdag::components::Matern;

use super::{Kind, Syntax};
use crate::Result;

const SMOOTHNESS: f64 = 1.5;

/// The bounds of a smoothness. Data cannot tell greater ones apart.
pub(crate) const SMOOTHNESSES: [f64; 2] = [0.1, 3.0];

/// A Matérn field at scattered points.
#[derive(Clone, Debug)]
pub(crate) struct PointsTerm {
    pub axes: Vec<Syntax>,
    /// Unless it is to be estimated.
    pub smoothness: Option<f64>,
    pub neighbours: usize,
    pub is_anisotropic: bool,
    /// Whether the first two axes are a longitude and a latitude, if the formula says.
    pub sphere: Option<bool>,
}

impl PointsTerm {
    pub(super) fn new(call: &Syntax) -> Result<Self> {
        let optional = [
            "y",
            "z",
            "smoothness",
            "neighbours",
            "sphere",
            "anisotropic",
        ];
        let ([x], [y, z, smoothness, neighbours, sphere, anisotropic]) =
            call.arguments(["x"], optional)?;
        let axes: Vec<_> = [Some(x), y, z].into_iter().flatten().cloned().collect();
        if let Some(number) = axes
            .iter()
            .find(|axis| matches!(axis.kind, Kind::Number(_)))
        {
            return Err(number.error("name this setting, as in `smoothness = 1.5`"));
        }
        Ok(Self {
            smoothness: smoothness.map_or(Ok(Some(SMOOTHNESS)), smoothness_of)?,
            neighbours: neighbours
                .map_or(Ok(Matern::default().neighbours), |own| own.count(1, 100))?,
            is_anisotropic: anisotropic.map_or(Ok(false), Syntax::flag)?,
            sphere: sphere.map(Syntax::flag).transpose()?,
            axes,
        })
    }
}

fn smoothness_of(syntax: &Syntax) -> Result<Option<f64>> {
    let [least, most] = SMOOTHNESSES;
    match syntax.number() {
        Ok(number) if (least..=most).contains(&number) => Ok(Some(number)),
        _ if syntax.text().is_ok_and(|text| text == "estimate") => Ok(None),
        _ => Err(syntax.error(format!(
            "the smoothness is from {least} to {most}, or \"estimate\""
        ))),
    }
}
